"""A stored run, and whether it can answer a call."""

import os
import sys
import time
from typing import NamedTuple

from cached_run.store.folder import CacheFolder

# It counts time asleep, and nobody can set it.
_STEADY_CLOCK = time.CLOCK_BOOTTIME if sys.platform == "linux" else time.CLOCK_MONOTONIC


class Log(NamedTuple):
    name: str
    size: int
    modified_ns: int
    stderr_spans: bytes | None
    """Offsets at which the stream switches, starting with stdout. None if the two can't be told apart."""
    in_order: bool
    """The two streams alternate exactly as they were written."""


class Entry(NamedTuple):
    key: str
    surroundings: str
    status: int
    seconds: float
    ended: tuple[float, float]
    """By the wall clock and by the steady one."""
    error_count: int
    digest: str
    log: Log

    def age(self) -> float:
        """Negative if the clock was set back past the run. Setting it back by less gains no time."""
        wall, steady = (current - then for current, then in zip(now(), self.ended, strict=True))
        return wall if wall < 0 else max(wall, steady)


def now() -> tuple[float, float]:
    return time.time(), time.clock_gettime(_STEADY_CLOCK)


def load_entry(cache: CacheFolder, key: str) -> Entry | None:
    fields = cache.load(f"{key}.entry")
    if not fields or fields[0] != key:
        return None
    return Entry._make((*fields[:-1], Log._make(fields[-1])))


def save_entry(cache: CacheFolder, entry: Entry) -> None:
    cache.save(f"{entry.key}.entry", (*entry[:-1], tuple(entry.log)))


def forget_entry(cache: CacheFolder, key: str) -> None:
    cache.remove(f"{key}.entry")


def open_log(cache: CacheFolder, log: Log) -> int | None:
    """A descriptor, if the log is as it was stored. Holding it keeps a `clean` from taking the log away."""
    try:
        descriptor = os.open(cache.file(log.name), os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    status = os.fstat(descriptor)
    if (status.st_size, status.st_mtime_ns) == (log.size, log.modified_ns):
        return descriptor
    os.close(descriptor)
    return None
