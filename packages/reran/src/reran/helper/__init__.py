"""The resident helper: the engine, kept loaded behind an owner-only socket. All state is in the store."""
