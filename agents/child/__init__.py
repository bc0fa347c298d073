"""Runs a child Pi."""
