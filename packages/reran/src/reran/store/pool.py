"""Stores kept open between calls, which spares each one the set-up and checkpoint of SQLite's log."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Iterator

from reran.store import store

_MOST_KEPT = 32


class Pool:
    def __init__(self) -> None:
        self._idle: dict[str, tuple[tuple[int, ...], sqlite3.Connection]] = {}
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def borrow(self, path: str) -> Iterator[sqlite3.Connection]:
        with self._lock:
            left_as, db = self._idle.pop(path, ((), None))
        # Whatever another process did to the file, from pruning it to cutting it short, must be seen.
        if db is not None and left_as != _signature(path):
            db.close()
            db = None
        db = db or store.connect(path)
        opened_as = _signature(path)
        try:
            yield db
        except BaseException:
            db.close()
            raise
        signature = _signature(path)
        with self._lock:
            if signature and signature[0] == opened_as[0] and path not in self._idle:
                self._idle[path] = (signature, db)
                db = self._idle.pop(next(iter(self._idle)))[1] if len(self._idle) > _MOST_KEPT else None
        if db is not None:
            db.close()


def _signature(path: str) -> tuple[int, ...]:
    try:
        main, log = os.stat(path), os.stat(f"{path}-wal")
    except OSError:
        return ()
    return main.st_ino, main.st_size, log.st_ino, log.st_size
