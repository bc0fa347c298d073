"""What one conversation has been told, and what it must be told next."""
