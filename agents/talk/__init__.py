"""Animate files and their maintainers."""
