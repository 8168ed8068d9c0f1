"""The cache: files in one folder."""
