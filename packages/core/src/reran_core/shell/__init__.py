"""Parse a command line, and say what running it would do."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reran_core.shell.classifier import classify, classify_argv
    from reran_core.shell.parser import parse
    from reran_core.shell.verdict import Kind, Verdict
else:
    # Loaded on first use, so that a caller who only names a tool pays for no parser.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(name)
        module = {"Kind": "verdict", "Verdict": "verdict", "parse": "parser"}.get(name, "classifier")
        return getattr(import_module(f"{__name__}.{module}"), name)


__all__ = ["Kind", "Verdict", "classify", "classify_argv", "parse"]
