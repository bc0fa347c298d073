"""What we install into git and Pi."""
