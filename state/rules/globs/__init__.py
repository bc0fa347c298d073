"""Matches paths against many globs in one pass."""
