"""Keeps a repository's summary equal to `git status`."""
