"""Hits, runs and seconds saved, for each pattern of the config, and the causes of misses."""

import contextlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from cached_run.store.folder import CacheFolder, locked

_MOST_CAUSES = 500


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


def read_causes(cache: CacheFolder) -> Counter[tuple[str, str, str]]:
    """How many calls missed, for each pattern, kind of cause and its words."""
    return Counter(cache.load("misses", any_version=True) or {})


def count_causes(cache: CacheFolder, pattern: str, causes: Iterable[tuple[str, str]]) -> None:
    """Count one miss under the first cause of each kind."""
    with contextlib.suppress(OSError), locked(cache.path, "stats", waits=lambda seconds: seconds < 2):
        counted = Counter(dict(read_causes(cache).most_common(_MOST_CAUSES)))
        counted.update((pattern, kind, words) for kind, words in dict(reversed([*causes])).items())
        cache.save("misses", dict(counted), any_version=True)
