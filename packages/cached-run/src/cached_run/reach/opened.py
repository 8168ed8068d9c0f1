"""The files outside the project that are opened during a run, where people and installers put such files.

A library may work out a name that no text spells. A watch can't tell who opened a file, so this only adds.
"""

import contextlib
import os
from collections.abc import Iterable, Iterator
from itertools import islice

from cached_run.reach.places import Places
from reran_core.state.roots import ancestors
from reran_core.state.timestamps import is_racy, signature

_OF_THE_MACHINE = ("/etc", "/opt", "/usr/local/etc", "/usr/local/lib", "/usr/local/share")
# Each folder takes a watch, and a miss waits for all of them.
_DEPTH, _MOST_FOLDERS = 3, 400


def usual_folders(places: Places) -> set[str]:
    """The home folder, the project's parent, and the nearest folders of settings, data and libraries."""
    counted = {places.root, *places.installed, *places.tops}

    def is_new(folder: str) -> bool:
        return counted.isdisjoint(ancestors(folder)) and not (
            places.is_busy(folder) or places.is_excluded(folder)
        )

    hidden = (each for each in _subfolders(places.home) if os.path.basename(each).startswith("."))
    level: Iterable[str] = [*hidden, *_OF_THE_MACHINE]
    found: list[str] = []
    for _ in range(_DEPTH):
        new = list(islice(filter(is_new, level), _MOST_FOLDERS - len(found)))
        found += new
        level = (each for folder in new for each in _subfolders(folder))
    return {places.home, os.path.dirname(places.root), *found}


def count_opened(places: Places, opened: Iterable[str], folders: set[str], began_ns: int) -> None:
    """A folder ends in a slash. What changed during the run is a log or some program's own state."""
    for path in opened:
        folder, name = os.path.split(path)
        if folder in folders and (name or not (places.is_shared(folder) or places.is_above(folder))):
            with contextlib.suppress(OSError):
                status = os.stat(path)
                if not (
                    is_racy(status.st_ctime_ns, began_ns) or places.is_busy(path) or places.is_covered(path)
                ):
                    places.files.setdefault(path.rstrip("/"), signature(status))


def _subfolders(folder: str) -> Iterator[str]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        yield from (each.path for each in entries if each.is_dir(follow_symlinks=False))
