"""Reads a command line without running it."""
