"""What is known and where it lives."""
