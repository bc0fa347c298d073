"""Reads the timeline, and puts files back: restore, undo and redo."""
