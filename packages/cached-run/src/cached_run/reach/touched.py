"""The paths that a traced run used, and that neither the snapshot nor a scanned tree covers.

A run answers for a repeat only if each of them still stands as the run found it. That also settles what it
wrote: if it changed a path that it had looked at, the next run would find something else there.
"""

import contextlib
import os
import re
import stat
from functools import cache
from typing import NamedTuple

from cached_run.reach.zones import NO_FILE, Zone, Zones
from cached_run.tracing.report import READS, Touch, Trace
from cached_run.tracing.states import ABSENT, CONTENT, KIND, NAMES, TEXT, digest, state
from reran_core.state.roots import ancestors
from reran_core.state.timestamps import SECOND

_OF_TOOLS = (Zone.IGNORED, Zone.SET_ASIDE)
_PYTHONS_FILES = (".py", ".pyi", ".pyc", ".meta.json", ".meta.ff", ".db")
_KEPT_BY_SECONDS = re.compile(r"/(__pycache__|\.mypy_cache)/")


class Footprint(NamedTuple):
    states: dict[str, tuple[int, int]]
    """Each path with a depth, and its state at that depth."""
    changed: list[str]
    """What something else changed after the run had used it."""
    altered: list[str]
    """What the run changed or removed after it had used it."""
    made: list[str]
    """What it made and left, and would find the next time, unless it chooses a new name then."""
    read: list[str]
    """What was there before the run, and was read."""
    in_caches: dict[str, int]
    """The files that it only read in tools' caches, with their stat signatures."""
    only_asked: dict[str, int]
    """The source files that it asked after and never read, with theirs."""
    code: list[str]
    """The files whose code it may have run."""
    locked: list[str]
    written: list[str]
    goes_by_times: bool


def footprint(trace: Trace, zones: Zones, *, runs_code: bool) -> Footprint:
    """A linter or a compiler, which doesn't `run_code`, goes the same way whatever it has built before."""
    # The system's own settings have no times that tell of a change.
    settings = {path: (TEXT, state(path, TEXT)) for path in trace.touches if path.startswith("/proc/sys/")}
    touches = _by_real_path(trace.touches)
    written = [path for path, touch in touches.items() if touch.is_output]
    read = (path for path, touch in touches.items() if touch.ways & READS and touch.kind)
    files = {
        path: touch for path, touch in touches.items() if stat.S_ISREG(touch.mode) and not touch.is_output
    }
    # Python only asks after a module whose bytecode it has.
    used = {path for path, touch in files.items() if touch.ways & READS or path.endswith(".py")}
    unread = zones.source_among(files.keys() - used) if runs_code else ()
    found = Footprint(
        settings,
        changed=[],
        altered=[],
        made=[],
        read=[path for path in read if zones.special(path) is not Zone.IGNORED],
        in_caches={
            path: touch.content
            for path, touch in files.items()
            if touch.ways & READS and zones.is_cache(path)
        },
        only_asked={path: files[path].content for path in unread},
        code=[path for path in sorted(used) if runs_code and zones.special(path) is not Zone.IGNORED],
        locked=[path for path in trace.locked if zones.special(path) is not Zone.IGNORED],
        written=written,
        goes_by_times=_may_have_met_a_stale_cache(touches, zones.places.root),
    )
    for path in _counted_paths(touches, zones):
        touch, zone = touches[path], zones.of(path)
        is_new = touch.is_output and touch.kind == ABSENT
        if zone is Zone.IGNORED:
            if touch.names and path.endswith("/__pycache__"):
                found.states[path] = NAMES, state(path, NAMES)
        elif zone is Zone.COVERED:
            if runs_code and is_new and _is_left_to_find(path, touch):
                found.made.append(path)
        elif zone is Zone.BEYOND:
            if is_new and _is_listed(os.path.dirname(path), touches) and os.path.lexists(path):
                found.altered.append(os.path.dirname(path))
            _count(found, path, touch)
        elif zone is Zone.SET_ASIDE:
            _count_set_aside(found, path, touches)
        elif not touch.is_output:
            # Git's part of the key has its folders' entries.
            depth = KIND if touch.names else _depth(touch)
            found.states[path] = depth, state(path, depth)
    return found


def _counted_paths(touches: dict[str, Touch], zones: Zones) -> list[str]:
    """All but those in a folder that the run made, for which that folder stands."""
    new = {path for path, touch in touches.items() if touch.is_output and touch.kind == ABSENT}
    # A tool's first run makes folders such as `~/.cache` on the way to its own.
    own = (path for path in new if zones.of(path) in _OF_TOOLS and "/__pycache__" not in path)
    on_the_way = new.intersection(
        each for folder in {*map(os.path.dirname, own)} for each in ancestors(folder)
    )
    new -= on_the_way

    @cache
    def is_in_new_folder(path: str) -> bool:
        folder = os.path.dirname(path)
        return folder != path and (folder in new or is_in_new_folder(folder))

    return [path for path in touches if not (path in on_the_way or is_in_new_folder(path))]


def _count_set_aside(found: Footprint, path: str, touches: dict[str, Touch]) -> None:
    """A file that the run read in a report or another worktree needs no state: that place counts whole."""
    touch = touches[path]
    if touch.is_output and touch.ways & READS and os.path.isfile(path):
        _count(found, path, touch)
    elif touch.names:
        found.states[path] = NAMES, state(path, NAMES)
    elif not (touch.is_output or (touch.ways & READS and touch.kind)):
        # A search asks after all that it comes upon.
        depth = KIND if _is_listed(os.path.dirname(path), touches) else _depth(touch)
        found.states[path] = depth, state(path, depth)


def _may_have_met_a_stale_cache(touches: dict[str, Touch], root: str) -> bool:
    """Python and mypy tell a file's versions apart by whole seconds, and so can miss a quick second edit.

    Their answer then changes when the file is next touched.
    """
    cached: dict[tuple[str, int], int] = {}
    edited = []
    for path, touch in touches.items():
        is_own = path.startswith(f"{root}/") and "/site-packages/" not in path
        if is_own and path.endswith(_PYTHONS_FILES) and stat.S_ISREG(touch.mode):
            with contextlib.suppress(OSError):
                module, mtime = os.path.basename(path).partition(".")[0], os.stat(path).st_mtime_ns
                if _KEPT_BY_SECONDS.search(path):
                    cached["*" if path.endswith(".db") else module, mtime // SECOND] = mtime
                else:
                    edited += [(module, mtime), ("*", mtime)]
    return any(mtime >= cached.get((module, mtime // SECOND), mtime + 1) for module, mtime in edited)


def _count(found: Footprint, path: str, touch: Touch) -> None:
    depth = _depth(touch)
    found.states[path] = depth, (now := state(path, depth))
    # Of a file that it only asked after and then wrote, the next run need only find one there.
    if touch.is_output and not touch.ways & READS:
        depth, now = KIND, state(path, KIND)
    if not touch.is_input or now == (touch.kind, touch.content, touch.names)[depth]:
        return
    if not touch.is_output:
        found.changed.append(path)
    elif touch.kind != ABSENT:
        found.altered.extend([] if touch.digest and touch.digest == digest(path) else [path])
    elif _is_left_to_find(path, touch):
        found.made.append(path)


def _is_left_to_find(path: str, touch: Touch) -> bool:
    return touch.is_input and os.path.lexists(path)


def _is_listed(folder: str, touches: dict[str, Touch]) -> bool:
    return folder in touches and bool(touches[folder].names)


def _depth(touch: Touch) -> int:
    """A folder's times move with every file in it, and a device's with its use."""
    if touch.names:
        return NAMES
    return CONTENT if touch.is_input and stat.S_ISREG(touch.mode) else KIND


def _by_real_path(touches: dict[str, Touch]) -> dict[str, Touch]:
    """With one spelling for each path. The links on the way are among them, and the folders written to."""
    merged: dict[str, Touch] = {}
    written: set[str] = set()

    def asked_now(path: str) -> None:
        merged.setdefault(path, Touch(0, state(path, KIND), ABSENT))

    @cache
    def real(folder: str) -> str:
        if not os.path.islink(path := in_real_folder(folder)):
            return path
        asked_now(path)
        return os.path.realpath(path)

    def in_real_folder(path: str) -> str:
        folder, _, name = path.rpartition("/")
        above = real(folder) if folder else "/"
        # No `..` leads out of a folder that isn't there, but the run may have removed one of its own.
        if not name or (name in (".", "..") and (os.path.isdir(above) or above in written)):
            return os.path.dirname(above) if name == ".." else above
        return os.path.join(above, name)

    for spelt, touch in touches.items():
        if not NO_FILE.match(spelt):
            first = merged.get(path := in_real_folder(spelt))
            first = first if first and first.ways else touch
            merged[path] = first.then(touch.ways)._replace(names=first.names or touch.names)
            written.update([path] if touch.is_output else [])
    for path in written:
        asked_now(os.path.dirname(path))
    return merged
