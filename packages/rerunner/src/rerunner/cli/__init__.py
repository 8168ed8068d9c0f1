"""One module for each command. Each defers its heavy imports, so that the others start quickly."""
