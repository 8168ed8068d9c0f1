"""What reran keeps on disk: originals, history, and each session's live state."""
