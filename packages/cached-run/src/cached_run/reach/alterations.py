"""What no longer stands as a traced run found it, by its own work or another program's."""

import os
import re
import stat
from collections.abc import Collection, Iterator
from functools import cache

from cached_run.reach.mentions import (
    ASKS_A_SIZE,
    MEASURES_AN_OPEN_FILE,
    USES_LISTINGS,
    USES_TIMES,
    first_using,
)
from cached_run.reach.zones import Zone, Zones
from cached_run.tracing.report import APPENDS, ASKS, MOVES, READS, REPLACES, SEARCHES, Touch
from cached_run.tracing.states import ABSENT, CONTENT, look_at, names, state
from reran_core.state.roots import ancestors, is_within


def changed_by_others(touches: dict[str, Touch], zones: Zones) -> Iterator[str]:
    """What the run used without writing it, and is now otherwise.

    The snapshots before and after the run miss a change that was made and undone in between.
    """
    for path, touch in touches.items():
        if touch.is_output or not touch.is_input or zones.is_restless(path):
            continue
        kind, content, *_ = look_at(path)
        if kind != touch.kind or (stat.S_ISREG(touch.mode) and content != touch.content):
            changed = [path]
        else:
            changed = _entries_of_others(path, touches, zones) if touch.names else []
        if changed and not (_was_cleared(path, touches) or _is_in_new_folder(path, touches)):
            yield from changed


def _entries_of_others(folder: str, touches: dict[str, Touch], zones: Zones) -> list[str]:
    """What came to a folder or went after the run had listed it."""
    entries = (os.fsdecode(each.partition(b"/")[0]) for each in touches[folder].names ^ names(folder))
    paths = {os.path.join(folder, entry) for entry in entries}
    # A report or a cache that is still there counts when the run is looked up.
    paths = paths.difference(zones.tops) if zones.is_projects(folder) else paths
    own = {path for path in paths if path in touches and touches[path].is_output}
    return sorted(path for path in paths - own if not zones.is_restless(path))


def altered_inputs(touches: dict[str, Touch], zones: Zones) -> Iterator[str]:
    """What the run asked after and then changed, in a way that the answer may have shown."""
    for path, touch in touches.items():
        if not (touch.is_input and touch.is_output and touch.kind) or zones.special(path) is Zone.IGNORED:
            continue
        kind, content, _, size = look_at(path)
        is_file, was_cleared = stat.S_ISREG(touch.mode), _was_cleared(os.path.dirname(path), touches)
        if kind != touch.kind:
            is_noticed = not was_cleared or (is_file and touch.ways & READS) or zones.is_named(path)
        else:
            is_rewritten = is_file and content != touch.content and not was_cleared and zones.is_named(path)
            is_noticed = is_rewritten and (
                zones.own_code_has(USES_TIMES) or (size != touch.size and zones.own_code_has(ASKS_A_SIZE))
            )
        if is_noticed:
            yield path


def measured_logs(touches: dict[str, Touch], zones: Zones) -> list[str]:
    """The files that the run added to and whose size it may have learnt. The next run finds them longer."""
    appended = (path for path, each in touches.items() if each.ways & (APPENDS | REPLACES) == APPENDS)
    grown = (
        path for path in appended if os.path.isfile(path) and state(path, CONTENT) != touches[path].content
    )
    logs = [path for path in grown if zones.special(path) is not Zone.IGNORED]
    if logs and zones.own_code_has(MEASURES_AN_OPEN_FILE):
        return logs
    return [path for path in logs if touches[path].ways & ASKS and touches[path].kind]


def altered_listings(
    touches: dict[str, Touch], zones: Zones, code: Collection[str], *, runs_code: bool
) -> Iterator[str]:
    """What the run made or removed in a folder that more than a test runner may have listed.

    `code` are the files that it may have run.
    """
    any_code_lists = cache(lambda: bool(first_using(USES_LISTINGS, code, zones.places.root)))

    def is_noticed(path: str, folder: str) -> bool:
        if zones.special(folder) is Zone.IGNORED or _was_cleared(folder, touches):
            # A tool lists such a folder to manage it.
            is_in_project = is_within(folder, zones.places.root) and not zones.places.is_excluded(folder)
            return is_in_project and zones.own_code_has(USES_LISTINGS) and zones.is_named(folder)
        if zones.of(path) is Zone.BEYOND and path not in zones.tops:
            return True
        if not runs_code:
            return False
        if touches[folder].ways & SEARCHES:
            return True
        # Most libraries can list a folder, but none looks for tools' caches and reports.
        return zones.own_code_has(USES_LISTINGS) if path in zones.tops else any_code_lists()

    for path, touch in touches.items():
        listing = touches.get(folder := os.path.dirname(path))
        is_listed = touch.is_output and listing and listing.names and "/__pycache__" not in path
        if is_listed and (touch.kind == ABSENT) == os.path.lexists(path) and is_noticed(path, folder):
            yield path


def numbered_on(made: Collection[str], touches: dict[str, Touch]) -> list[str]:
    """Those of these new paths whose number the run may have found by trying the older ones."""
    folders = {*map(os.path.dirname, made)}
    tried = (path for path, each in touches.items() if each.is_input and each.kind != ABSENT)
    series = {re.sub(r"\d+", "", path) for path in tried if os.path.dirname(path) in folders}
    return [path for path in made if re.sub(r"\d+", "", path) in series]


def _is_in_new_folder(path: str, touches: dict[str, Touch]) -> bool:
    return any(each in touches and touches[each].is_new for each in ancestors(path))


def _was_cleared(folder: str, touches: dict[str, Touch]) -> bool:
    """Whether the run removed it or one above it, and so makes it anew each time."""
    return any(each in touches and touches[each].ways & (MOVES | REPLACES) for each in ancestors(folder))
