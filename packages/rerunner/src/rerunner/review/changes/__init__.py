"""What an agent sees differently on the two sides of a change."""
