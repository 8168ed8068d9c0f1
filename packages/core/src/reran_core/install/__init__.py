"""Puts a product's hooks into a client's settings, takes them out again, and checks that they work."""
