"""Paths, files, text and errors."""
