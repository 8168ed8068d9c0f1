"""The `reran` command line."""
