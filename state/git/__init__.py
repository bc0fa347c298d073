"""Running git, and what git and our hooks record."""
