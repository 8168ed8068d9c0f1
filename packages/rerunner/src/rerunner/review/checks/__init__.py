"""What can be wrong with a set-up, and whether it blocks."""
