"""Hits, runs and seconds saved, for each pattern of the config."""

import contextlib
from typing import NamedTuple

from cached_run.store.folder import CacheFolder, locked


class Counts(NamedTuple):
    hits: int = 0
    misses: int = 0
    seconds_saved: float = 0
    """Net: our own time is taken off, on misses too."""


def read_stats(cache: CacheFolder) -> dict[str, Counts]:
    saved = cache.load("stats", any_version=True) or {}
    return {pattern: Counts._make(fields) for pattern, fields in saved.items()}


def count(cache: CacheFolder, pattern: str, *, hit: bool, seconds_saved: float) -> None:
    with contextlib.suppress(OSError), locked(cache.path, "stats", waits=lambda seconds: seconds < 2):
        stats = read_stats(cache)
        old = stats.get(pattern, Counts())
        stats[pattern] = Counts(old.hits + hit, old.misses + (not hit), old.seconds_saved + seconds_saved)
        cache.save("stats", {name: tuple(tally) for name, tally in stats.items()}, any_version=True)
