"""Making a client run another command line, without changing what the user's permission rules decide.

The hook that uses this runs before every command, so it imports no library.
"""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from reran_core.clients.facts import Environment

# What wrapping adds to a command line, and the shells through which a client may present it.
_WRAPPING = "cached-run run --replay --shell -- bash zsh sh -lc -c"


class ShellCall(NamedTuple):
    command: str
    cwd: str
    to_model: bool = True
    """False if a script may read the output."""
    wrapped: str = ""
    """The line that would run in its place."""
    config_folder: str = ""
    """The folder whose config asks for that."""


class Rewriter(NamedTuple):
    read: Callable[[dict[str, Any], Environment], ShellCall | None]
    """None for anything but this client's foreground shell call, before it runs."""
    is_ruled: Callable[[dict[str, Any], ShellCall, Environment], bool]
    """Whether the user's permission rules might decide otherwise about the wrapped command."""
    reply: Callable[[dict[str, Any], str], dict[str, Any]]


def could_match(pattern: Iterable[str], command: str) -> bool:
    """Whether each word of a rule's pattern occurs in the command, or in what is wrapped around it."""
    line = f"{_unquoted(command)} {_WRAPPING}"
    return all(_occurs(os.path.basename(_unquoted(word)), line) for word in pattern)


def _unquoted(text: str) -> str:
    return re.sub(r"""["'\\]""", "", text)


def _occurs(word: str, line: str) -> bool:
    if not word or "*" in word or "?" in word:
        return all(part in line for part in re.split(r"[*?]", word))
    return re.search(rf"(?<!\w){re.escape(word)}(?!\w)", line) is not None
