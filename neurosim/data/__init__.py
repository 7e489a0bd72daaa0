"""Data sets: the user's files, and synthetic streams."""
