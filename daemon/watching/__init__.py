"""File events, and the barrier that proves none is outstanding."""
