"""Moved to `rerunner.clients`."""

from rerunner.clients import agents_in, load_context

__all__ = ["agents_in", "load_context"]
