"""What a traced run has left in another state than it saw it in, so that a repeat could go another way."""

import os
import re
import stat
from collections.abc import Collection, Iterator
from functools import cache

from cached_run.reach.mentions import MEASURES_AN_OPEN_FILE, USES_LISTINGS, first_using
from cached_run.reach.zones import Zone, Zones
from cached_run.tracing.report import APPENDS, ASKS, MOVES, READS, REPLACES, SEARCHES, Touch
from cached_run.tracing.states import ABSENT, CONTENT, state
from reran_core.state.roots import ancestors, is_within


def measured_logs(touches: dict[str, Touch], zones: Zones) -> list[str]:
    """The files that the run added to and whose size it may have learnt. The next run finds them longer."""
    appended = (path for path, each in touches.items() if each.ways & (APPENDS | REPLACES) == APPENDS)
    grown = (
        path for path in appended if os.path.isfile(path) and state(path, CONTENT) != touches[path].content
    )
    logs = [path for path in grown if zones.special(path) is not Zone.IGNORED]
    if logs and re.search(MEASURES_AN_OPEN_FILE, zones.own_code):
        return logs
    return [path for path in logs if touches[path].ways & ASKS and touches[path].kind]


def altered_listings(
    touches: dict[str, Touch], zones: Zones, code: Collection[str], *, runs_code: bool
) -> Iterator[str]:
    """What the run made or removed in a folder that more than a test runner may have listed.

    `code` are the files that it may have run.
    """
    own_code_lists = cache(lambda: bool(re.search(USES_LISTINGS, zones.own_code)))
    any_code_lists = cache(lambda: bool(first_using(USES_LISTINGS, code, zones.places.root)))

    def is_noticed(path: str, folder: str) -> bool:
        if zones.special(folder) is Zone.IGNORED or _was_cleared(folder, touches):
            # A tool lists such a folder to manage it.
            is_in_project = is_within(folder, zones.places.root) and not zones.places.is_excluded(folder)
            return is_in_project and own_code_lists() and zones.is_named(os.path.basename(folder))
        if zones.of(path) is Zone.BEYOND and path not in zones.tops:
            return True
        if touches[folder].ways & SEARCHES:
            return runs_code
        # Most libraries can list a folder, but none looks for tools' caches and reports.
        return own_code_lists() if path in zones.tops else any_code_lists()

    for path, touch in touches.items():
        listing = touches.get(folder := os.path.dirname(path))
        if touch.is_output and listing and listing.names and "/__pycache__" not in path:
            has_come_or_gone = (touch.kind == ABSENT) == os.path.lexists(path)
            yield from [path] if has_come_or_gone and is_noticed(path, folder) else []


def numbered_on(made: Collection[str], touches: dict[str, Touch]) -> list[str]:
    """Those of these new paths whose number the run may have found by trying the older ones."""
    folders = {*map(os.path.dirname, made)}
    tried = (path for path, each in touches.items() if each.is_input and each.kind != ABSENT)
    series = {re.sub(r"\d+", "", path) for path in tried if os.path.dirname(path) in folders}
    return [path for path in made if re.sub(r"\d+", "", path) in series]


def is_consumed(path: str, touches: dict[str, Touch]) -> bool:
    """Whether the run removed this path, and did so for more than to clear the folder."""
    touch = touches[path]
    was_read = touch.ways & READS and stat.S_ISREG(touch.mode)
    is_gone = touch.is_output and touch.kind != ABSENT and not os.path.lexists(path)
    return is_gone and bool(was_read or not _was_cleared(os.path.dirname(path), touches))


def _was_cleared(folder: str, touches: dict[str, Touch]) -> bool:
    """Whether the run removed it or one above it, and so makes it anew each time."""
    return any(each in touches and touches[each].ways & (MOVES | REPLACES) for each in ancestors(folder))
