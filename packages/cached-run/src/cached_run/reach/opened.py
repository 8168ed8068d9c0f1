"""The files that no snapshot has and that are opened during a run, in the places where such files lie.

A library may work out a name that no text spells. A watch can't tell who opened a file, so this only adds.
"""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from cached_run.reach.places import Places
from reran_core.state.roots import ancestors
from reran_core.state.timestamps import is_racy, signature

_OF_THE_MACHINE = ("/etc", "/opt", "/usr/local/etc", "/usr/local/lib", "/usr/local/share")
# These don't count as a whole, but frameworks also generate code there that the project imports.
_HOLD_GENERATED_CODE = ("/node_modules/.cache", "/node_modules/.tmp")
# Each folder takes a watch, and a miss waits for all of them.
_DEPTH, _MOST_FOLDERS = 3, 400


def usual_folders(places: Places, tool_caches: Iterable[str]) -> set[str]:
    """The home folder, the project's parent, and the nearest folders of settings, data and libraries."""
    counted = {places.root, *places.installed, *places.tops}

    def is_new(folder: str) -> bool:
        return counted.isdisjoint(ancestors(folder)) and not places.is_busy(folder)

    hidden = (each for each in _subfolders(places.home) if os.path.basename(each).startswith("."))
    outside = _nearest([*hidden, *_OF_THE_MACHINE], is_new, _DEPTH)
    generated = _nearest(
        (each for each in tool_caches if each.endswith(_HOLD_GENERATED_CODE)), bool, _MOST_FOLDERS
    )
    folders = {places.home, os.path.dirname(places.root), *outside, *generated}
    return {folder for folder in folders if not places.is_excluded(folder)}


def _nearest(tops: Iterable[str], is_wanted: Callable[[str], bool], depth: int) -> list[str]:
    found: list[str] = []
    for _ in range(depth):
        if not (level := list(islice(filter(is_wanted, tops), _MOST_FOLDERS - len(found)))):
            break
        found += level
        tops = (each for folder in level for each in _subfolders(folder))
    return found


def count_opened(places: Places, opened: Iterable[str], folders: set[str], began_ns: int) -> None:
    """A folder ends in a slash. What changed during the run is a log or some program's own state."""

    def is_crowded(folder: str) -> bool:
        return places.is_shared(folder) or places.is_above(folder) or places.is_covered(folder)

    for path in opened:
        folder, name = os.path.split(path)
        if folder in folders and (name or not is_crowded(folder)):
            with contextlib.suppress(OSError):
                status = os.stat(path)
                if not (
                    is_racy(status.st_ctime_ns, began_ns) or places.is_busy(path) or places.is_excluded(path)
                ):
                    places.files.setdefault(path.rstrip("/"), signature(status))


def _subfolders(folder: str) -> Iterator[str]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        yield from (each.path for each in entries if each.is_dir(follow_symlinks=False))
