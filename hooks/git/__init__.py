"""Git hook scripts and their installer."""
