"""What each client loads from a tree, when and why."""
