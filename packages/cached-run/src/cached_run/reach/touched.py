"""The paths that a traced run used, and that neither the snapshot nor a scanned tree covers.

A run answers for a repeat only if each of them still stands as the run found it. That also settles what it
wrote: if it changed a path that it had looked at, the next run would find something else there.
"""

import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from glob import glob
from typing import NamedTuple

from cached_run.reach import alterations
from cached_run.reach.bytecode import doubtful_bytecode, module_of, warns_when_compiled
from cached_run.reach.mentions import ASKS_A_SIZE, KEEPS_A_STATUS
from cached_run.reach.places import Places
from cached_run.reach.texts import AMONG_PACKAGES, CODE, SETTINGS
from cached_run.reach.zones import NO_FILE, Zone, Zones
from cached_run.tracing.report import ASKS, MOVES, READS, REPLACES, SEARCHES, Touch, Trace
from cached_run.tracing.states import (
    ABSENT,
    CONTENT,
    FAILURES,
    KIND,
    MOUNT,
    NAMES,
    SIZE,
    TEXT,
    checksum,
    digest,
    state,
)
from reran_core.state.records import Snapshot
from reran_core.state.roots import ancestors
from reran_core.state.timestamps import read_mounts

_OF_TOOLS = (Zone.IGNORED, Zone.SET_ASIDE)
_ORDERS_TESTS = re.compile(r"/perf-cache-[\w-]+$|/\.?vitest/([^/]+/)?results\.json$")
# All but a process's own files and the machine's load. A gauge that this doesn't know only costs hits.
_SYSTEM_SETTING = re.compile(
    r"""(?x) /proc/(?! (?:\d+|self|thread-self|net|pressure)\b | (?:cpuinfo|meminfo|loadavg|stat|uptime)$ ).+
    | /sys/(?! .* (?: cur_freq | [./](?:current|stat|usage\w*|(?:mem|num|vm)(?:info|astat|stat)) )$ ).+"""
)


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
    """The stat signatures of the files that it only read in tools' caches."""
    asked_after: dict[str, int]
    """The stat signatures of the source files that it asked after, less the code that it loaded."""
    listed: dict[str, bool]
    """The project's folders that it listed, and whether it may have done so only in a test runner."""
    timed: list[str]
    """What else counts if the run goes by times: folders that it used, git's index, renewed caches."""
    code: list[str]
    """The files whose code it may have run."""
    locked: list[str]
    written: list[str]
    replaced: set[str]
    """The written paths that it emptied, removed or moved, or moved something to."""
    goes_by_times: bool
    own_code: bytes
    """The text of the project's code that it may have run, less a linter's or a compiler's settings."""

    def work_of_others(self, changed: Iterable[str]) -> set[str]:
        """Those of these paths, which changed during the run, that it did not write, or write anything in."""
        own = _folders_above(self.written).union(self.written)
        return {path for path in changed if path not in own and self.replaced.isdisjoint(ancestors(path))}


def footprint(
    trace: Trace, places: Places, snapshots: Collection[Snapshot], *, minds_git: bool, runs_code: bool
) -> Footprint:
    """A linter or a compiler, which doesn't `run_code`, goes the same way whatever it has built before."""
    touches = _by_real_path(trace.touches)
    written = [path for path, touch in touches.items() if touch.is_output]
    read = (
        os.path.realpath(path) if touch.is_link else path
        for path, touch in touches.items()
        if touch.ways & READS and touch.kind
    )
    files = {
        path: touch for path, touch in touches.items() if stat.S_ISREG(touch.mode) and not touch.is_output
    }
    # Python only asks after a module whose bytecode it has.
    used = {path for path, touch in files.items() if touch.ways & READS or path.endswith(".py")}
    code = [path for path in _code_among(used, touches) if runs_code or _is_part_of_a_tool(path)]
    zones = Zones(places, snapshots, code, minds_git=minds_git)
    # Every tool asks after what it loads. One that leaves a file unread may have gone by its time.
    loaded = filter(CODE.fullmatch, used) if runs_code else used
    asked = {path for path, each in files.items() if each.ways & ASKS}.difference(loaded)
    depths = (*_depths_in_system(trace, touches), *_depths_in_caches(written, used, zones))
    found = Footprint(
        {path: (depth, state(path, depth)) for path, depth in depths},
        changed=[*alterations.changed_by_others(touches, zones)],
        altered=[],
        made=[],
        read=[path for path in read if zones.special(path) is not Zone.IGNORED],
        in_caches={
            path: touch.content
            for path, touch in files.items()
            if touch.ways & READS and zones.is_cache(path)
        },
        asked_after={path: files[path].content for path in asked & zones.source},
        listed={
            path: not each.ways & SEARCHES
            for path, each in touches.items()
            if each.names and zones.is_projects(path)
        },
        timed=[path for path in written if touches[path].ways & READS and zones.keeps_verdicts(path)],
        code=[path for path in code if zones.special(path) is not Zone.IGNORED],
        locked=[path for path in trace.locked if zones.special(path) is not Zone.IGNORED],
        written=written,
        replaced={path for path in written if touches[path].ways & (MOVES | REPLACES)},
        goes_by_times=zones.own_code_has(KEEPS_A_STATUS) or _may_have_fooled_mypy(touches, zones),
        own_code=zones.own_code if runs_code else b"",
    )
    _count_by_zone(found, touches, zones, runs_code=runs_code)
    if runs_code:
        compiled = (path for path in written if module_of(path) in zones.source)
        found.altered.extend(path for path in compiled if warns_when_compiled(module_of(path)))
        found.altered.extend(
            [*alterations.altered_inputs(touches, zones), *alterations.measured_logs(touches, zones)]
        )
    found.altered.extend(alterations.altered_listings(touches, zones, found.code, runs_code=runs_code))
    found.altered.extend(alterations.numbered_on(found.made, touches))
    # A hit leaves a file as it is, where the run would have written it anew.
    outputs = (path for path in found.replaced if zones.of(path) is Zone.BEYOND and os.path.isfile(path))
    found.states.update({path: (CONTENT, state(path, CONTENT)) for path in outputs})
    if zones.own_code_has(ASKS_A_SIZE):
        folders = filter(os.path.isdir, found.timed)
        found.states.update({f"{folder}/": (SIZE, state(folder, SIZE)) for folder in folders})
    return found


def _code_among(used: Iterable[str], touches: dict[str, Touch]) -> list[str]:
    """Less the modules that a search only came upon: Python reads either a module or its bytecode."""
    read = {path for path, touch in touches.items() if touch.ways & READS}
    compiled = {_stem(path) for path in read if path.endswith(".pyc")}
    return sorted(path for path in used if path in read or _stem(path) in compiled)


def _stem(file: str) -> str:
    return os.path.basename(file).partition(".")[0]


def _is_part_of_a_tool(file: str) -> bool:
    """A linter or a compiler runs its plugins and its settings, and only reads the rest."""
    is_in_package = AMONG_PACKAGES.search(file) and not file.endswith((".ts", ".pyi"))
    is_settings = SETTINGS.fullmatch(os.path.basename(file)) and not file.endswith(".py")
    return bool(CODE.fullmatch(file) and (is_in_package or is_settings))


def _depths_in_system(trace: Trace, real_paths: Iterable[str]) -> Iterator[tuple[str, int]]:
    """The system's settings and its mounts' options, which have no times that tell of a change."""
    for path, touch in trace.touches.items():
        if _SYSTEM_SETTING.fullmatch(path):
            yield path, NAMES if touch.names else TEXT if touch.ways & READS else KIND
    if any(address.host for address in trace.bound | trace.called):
        # The system goes by these itself, as when it chooses a port.
        yield from ((path, TEXT) for path in glob("/proc/sys/net/ipv[46]/*") + glob("/proc/sys/net/core/*"))
    # The dot keeps a mount apart from its folder, which may count at another depth.
    yield from ((f"{point}/.", MOUNT) for point in _folders_above(real_paths).intersection(read_mounts()))


def _depths_in_caches(written: list[str], used: set[str], zones: Zones) -> Iterator[tuple[str, int]]:
    """What counts in tools' caches after all."""
    for path in written:
        if _ORDERS_TESTS.search(path):
            yield path, FAILURES
        elif zones.is_projects_cache(path) and "/__pycache__" not in path and os.path.isfile(path):
            # A tool warns or fails if it can't write there again, as after a run with `sudo`.
            yield path, KIND
    for module in used & zones.source:
        if bytecode := doubtful_bytecode(module):
            yield from ((path, CONTENT) for path in (module, *bytecode))


def _count_by_zone(found: Footprint, touches: dict[str, Touch], zones: Zones, *, runs_code: bool) -> None:
    written_to = {*map(os.path.dirname, found.written)}
    for path in _counted_paths(touches, zones):
        touch, zone, name = touches[path], zones.of(path), os.path.basename(path)
        if stat.S_ISDIR(touch.mode) and touch.is_input and zones.counts_by_time(path):
            found.timed.append(path)
        match zone:
            case Zone.IGNORED if touch.names and path.endswith("/__pycache__"):
                found.states[path] = NAMES, checksum(touch.names)
            case Zone.IGNORED if zones.is_top_of_a_cache(path) and os.path.isdir(path):
                found.states[path] = KIND, state(path, KIND)
            case Zone.IGNORED if zones.is_cache(path) and not touch.is_output and zones.spells(name):
                _count(found, path, touch)
            case Zone.COVERED | Zone.SET_ASIDE if (
                runs_code and touch.is_new and _is_left_to_find(path, touch)
            ):
                (found.altered if path in zones.tops else found.made).append(path)
            case Zone.COVERED if touch.kind == ABSENT and not (touch.is_output or zones.is_scanned(path)):
                # The snapshot would set aside a report or a worktree that came there.
                _count(found, path, touch)
            case Zone.COVERED if path in written_to:
                found.states[path] = KIND, state(path, KIND)
            case Zone.BEYOND:
                _count_beyond(found, path, touch)
            case Zone.SET_ASIDE:
                _count_set_aside(found, path, touches)
            case Zone.GIT if not touch.is_output:
                _count_in_git(found, path, touch, zones)


def _counted_paths(touches: dict[str, Touch], zones: Zones) -> list[str]:
    """All but those in a folder that the run made, for which that folder stands."""
    new = {path for path, touch in touches.items() if touch.is_new}
    # A tool's first run makes folders such as `~/.cache` on the way to its own.
    own = (path for path in new if zones.of(path) in _OF_TOOLS and "/__pycache__" not in path)
    on_the_way = new & _folders_above(own)
    new -= on_the_way

    @cache
    def is_in_new_folder(path: str) -> bool:
        folder = os.path.dirname(path)
        return folder != path and (folder in new or is_in_new_folder(folder))

    return [path for path in touches if not (path in on_the_way or is_in_new_folder(path))]


def _count_beyond(found: Footprint, path: str, touch: Touch) -> None:
    if touch.is_output and stat.S_ISREG(touch.mode) and touch.mode & stat.S_IXUSR:
        # No program can be written to while it runs.
        found.altered.append(path)
    _count(found, path, touch)


def _count_in_git(found: Footprint, path: str, touch: Touch, zones: Zones) -> None:
    """Git's part of the key has its folders' entries."""
    found.timed.extend([path] if path.endswith("/index") else [])
    if touch.names or zones.is_restless(path):
        found.states[path] = KIND, state(path, KIND)
    else:
        _count(found, path, touch)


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


def _may_have_fooled_mypy(touches: dict[str, Touch], zones: Zones) -> bool:
    """Whether mypy left unread a file that is newer than its cache, which goes by size and whole seconds.

    Its answer may then change when that file is next touched.
    """
    cached = [
        each.ctime_ns for path, each in touches.items() if "/.mypy_cache/" in path and each.ways & READS
    ]
    if not (renewed := max(cached, default=0)):
        return False
    newer = (path for path, each in touches.items() if each.ctime_ns >= renewed and not each.ways & READS)
    return any(path.endswith((".py", ".pyi")) for path in zones.source.intersection(newer))


def _count(found: Footprint, path: str, touch: Touch) -> None:
    depth = _depth(touch)
    found.states[path] = depth, (now := state(path, depth))
    if touch.ways & MOVES and stat.S_ISDIR(touch.mode):
        # What the folder held may have been read under another name.
        found.altered.append(path)
    # Of a file that it only asked after and then wrote, the next run need only find one there.
    if touch.is_output and not touch.ways & READS:
        depth, now = KIND, state(path, KIND)
    if not (touch.is_input and touch.is_output) or now == _as_found(touch, depth):
        return
    if touch.kind != ABSENT:
        found.altered.extend([] if touch.digest and touch.digest == digest(path) else [path])
    elif _is_left_to_find(path, touch):
        found.made.append(path)


def _is_left_to_find(path: str, touch: Touch) -> bool:
    return touch.is_input and os.path.lexists(path)


def _folders_above(paths: Iterable[str]) -> set[str]:
    return {each for folder in {*map(os.path.dirname, paths)} for each in ancestors(folder)}


def _is_listed(folder: str, touches: dict[str, Touch]) -> bool:
    return folder in touches and bool(touches[folder].names)


def _as_found(touch: Touch, depth: int) -> int:
    return (touch.kind, touch.content, checksum(touch.names))[depth]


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
