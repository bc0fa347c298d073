"""Private working trees for a cast, and the way from them back to the user's."""
