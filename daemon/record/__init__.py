"""Writes the one record of who changed what."""
