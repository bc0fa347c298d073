"""Kept equal to pyproject.toml and the extension by a test: reading package metadata takes longer than a whole sync."""

VERSION = "0.2.0"
STATE_VERSION = 1
