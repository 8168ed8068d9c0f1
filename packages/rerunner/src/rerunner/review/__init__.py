"""What a change does to the set-up, and what is wrong with it."""
