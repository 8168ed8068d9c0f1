"""One package for each client: its loader says what it loads, and its driver runs it."""
