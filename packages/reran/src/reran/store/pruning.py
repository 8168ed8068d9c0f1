"""Removing old originals and old sessions' state. The history stays."""

import contextlib
import glob
import os
import time
from typing import NamedTuple

from reran.store import sessions
from reran.store.home import PRIVATE_FILE
from reran.store.project import PROJECTS
from reran_core.files import write_atomically

_HOUR = 3600


class Pruned(NamedTuple):
    files: int
    size: int


class _Stored(NamedTuple):
    used: float
    size: int
    path: str


def prune(home: str, *, keep_for: float, keep_size: int | None) -> Pruned:
    """Remove what is older than `keep_for` seconds, then the oldest of what is over `keep_size` bytes."""
    patterns = (f"{PROJECTS}/*/outputs/*", f"{PROJECTS}/*/stat-cache", f"{sessions.SESSIONS}/*.sqlite")
    found = (_examine(path) for pattern in patterns for path in glob.iglob(f"{glob.escape(home)}/{pattern}"))
    oldest_kept = time.time() - keep_for
    total, removed = 0, []
    for stored in sorted(filter(None, found), reverse=True):
        total += stored.size
        if (keep_size is not None and total > keep_size) or stored.used < oldest_kept:
            sessions.discard(stored.path)
            removed.append(stored.size)
    return Pruned(len(removed), sum(removed))


def is_due(home: str) -> bool:
    """Whether it is time to prune, which is about once an hour."""
    stamp = os.path.join(home, "last-pruned")
    with contextlib.suppress(FileNotFoundError):
        if abs(time.time() - os.stat(stamp).st_mtime) < _HOUR:
            return False
    write_atomically(stamp, b"", PRIVATE_FILE)
    return True


def _examine(path: str) -> _Stored | None:
    parts = []
    for name in (path, f"{path}-wal"):
        with contextlib.suppress(FileNotFoundError):
            parts.append(os.stat(name))
    if not parts:
        return None
    return _Stored(max(part.st_mtime for part in parts), sum(part.st_size for part in parts), path)
