"""Reads a client's settings on a hook's behalf: quickly, leniently, and without ever raising."""

import functools
import os
import re
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from reran_core.clients.events import OtherHook
from reran_core.documents import Syntax, read_document
from reran_core.errors import UserError

_LARGEST_FILE = 16 * 1024 * 1024
_SETTLED_AFTER_S = 2
_OURS = ("reran", "cached-run")
_OURS_BY_HAND = r"""(?:\S*/|["'][^"']*/)?(?:reran|cached-run)["']? hook [\w-]+"""


class Settings(NamedTuple):
    file: str
    values: dict[str, Any] | None
    """None if the file exists but can't be understood. Shared between callers: don't change it."""


def signed(command: str, product: str) -> str:
    """A hook line that names its product: one command with no comment.

    Cursor, which also runs Claude Code's hooks, appends its payload as a here-document. Behind a comment,
    the payload itself would be run as shell code.
    """
    return f"{{ : {product}; {command}; }}"


def signer(command: object) -> str | None:
    """The product whose installer wrote this hook."""
    match = re.match(r"(?:sh -c ')?\{ : ([a-z-]+); ", command) if isinstance(command, str) else None
    return match[1] if match else None


def existing(files: Iterable[str]) -> list[Settings]:
    return [found for file in dict.fromkeys(files) if (found := read_settings(file))]


def foreign_hooks(sources: Iterable[Settings], event: str, tool: str) -> list[OtherHook]:
    """Hooks that aren't ours, and that can change this tool's input or output."""
    return [
        OtherHook(source.file, str(next(filter(None, map(handler.get, ("command", "url", "tool"))), "")))
        for source in sources
        for group in tables_in(member(source.values, "hooks", event))
        if _matches(group.get("matcher"), tool)
        for handler in tables_in(group.get("hooks"))
        if _can_replace(handler) and not _is_ours(handler.get("command"))
    ]


def strings_in(value: Any) -> list[str]:
    return [item for item in as_list(value) if isinstance(item, str)]


def member(value: Any, *keys: str) -> Any:
    """The value under these keys, or None where the shape is another."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def tables_in(value: Any) -> list[dict[str, Any]]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _matches(matcher: Any, tool: str) -> bool:
    if not isinstance(matcher, str) or matcher in ("", "*"):
        return True
    if re.fullmatch(r"[\w|, -]+", matcher):
        return tool in re.split(r"[|, ]+", matcher)
    try:
        return re.search(matcher, tool) is not None
    except (re.error, RecursionError, OverflowError):
        return True  # JavaScript may understand it


def _can_replace(handler: dict[str, Any]) -> bool:
    return handler.get("async") is not True and handler.get("type") not in ("prompt", "agent")


def _is_ours(command: Any) -> bool:
    return isinstance(command, str) and (
        signer(command) in _OURS or bool(re.fullmatch(_OURS_BY_HAND, command))
    )


def read_settings(file: str) -> Settings | None:
    try:
        stat = os.stat(file)
    except (OSError, ValueError):
        return None
    # A file written within one tick of the clock could change again and keep its signature.
    parse = _parse if time.time() - stat.st_ctime > _SETTLED_AFTER_S else _parse.__wrapped__
    return parse(file, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


@functools.lru_cache(maxsize=256)
def _parse(file: str, signature: tuple[int, ...]) -> Settings:
    """More lenient than the client: a rule in a file with a stray comma is still the user's wish."""
    if not signature[1]:
        return Settings(file, {})
    try:
        syntax: Syntax = "toml" if file.endswith(".toml") else "jsonc"
        value = read_document(file, syntax, allow_duplicates=True, limit=_LARGEST_FILE).value
    except UserError:
        value = None
    return Settings(file, value if isinstance(value, dict) else None)
