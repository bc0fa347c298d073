"""Reminder rules."""
