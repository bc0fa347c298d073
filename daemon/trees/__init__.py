"""The state of one working tree."""
