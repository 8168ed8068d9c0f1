"""The former name of `settings`."""

from reran_core.clients.codex import SHELL_TOOL
from reran_core.clients.codex.settings import all_settings, reviews_needed

__all__ = ["SHELL_TOOL", "all_settings", "reviews_needed"]
