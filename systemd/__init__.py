"""User service units and their installer."""
