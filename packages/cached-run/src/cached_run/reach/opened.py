"""For a run that has no trace: the places where a library may look for a file that no text names.

What is opened there during a run counts. A watch can't tell who opened a file, so this only ever adds.
"""

import contextlib
import os
from collections.abc import Callable, Iterable
from itertools import islice

from cached_run.reach.bounds import FOR_ALL_PROJECTS, SHARED_IN_HOME, temporary_folder
from cached_run.reach.changes import COMES_AND_GOES, OF_AN_AGENT, list_folder, subfolders
from cached_run.reach.places import SYSTEM, Places
from cached_run.store.reach import Listing
from reran_core.state.timestamps import is_racy, signature

_OF_THE_MACHINE = ("/etc", "/opt", "/srv", "/usr/local", "/usr/share", "/usr/include")
# Busy as a whole, but applications keep their downloads there.
_KEPT_BY_PROGRAMS = (".cache", ".local/state", "Library/Caches")
# These don't count as a whole, but frameworks also generate code there that the project imports.
_HOLD_GENERATED_CODE = ("/node_modules/.cache", "/node_modules/.tmp")
# In each kind of place. Each folder takes a watch, and a miss waits for all of them.
_MOST_FOLDERS = 500


def usual_folders(places: Places, tool_caches: Iterable[str]) -> set[str]:
    """The parent and the temporary folder, and the topmost ones at home, on the machine and in caches."""
    # A search from the top never comes below a folder that it leaves out.
    counted = {places.root, *places.installed, *places.tops, *places.scope.excluded}
    is_quiet = _quiet_at_home(places)
    at_home = _nearest([places.home], lambda folder: folder not in counted and is_quiet(folder))
    # A sandbox makes its agent's folder in `/etc` for each command, and takes it away again.
    on_the_machine = _nearest(
        (*_beside_programs(places), *_OF_THE_MACHINE),
        lambda folder: folder not in counted and not OF_AN_AGENT.match(os.path.basename(folder)),
    )
    generated = _nearest((each for each in tool_caches if each.endswith(_HOLD_GENERATED_CODE)), bool)
    beside = {os.path.dirname(places.root), temporary_folder()} - {places.root}
    return {*beside, *at_home, *on_the_machine, *generated}


def _beside_programs(places: Places) -> list[str]:
    """Where the launchers on PATH keep what they start. A library may run any of them."""
    tops = (os.path.dirname(each.rstrip("/")) for each in os.get_exec_path() if os.path.isabs(each))
    return [
        top
        for top in dict.fromkeys(tops)
        if not (SYSTEM.match(top) or FOR_ALL_PROJECTS.fullmatch(top) or os.path.exists(f"{top}/pyvenv.cfg"))
        and not (
            places.is_shared(top) or places.is_above(top) or places.is_covered(top) or places.is_busy(top)
        )
    ]


def _quiet_at_home(places: Places) -> Callable[[str], bool]:
    """Not another project, in which people work, nor an agent's folder or a package manager's."""
    kept = {f"{places.home}/{top}" for top in _KEPT_BY_PROGRAMS}
    busy = set(places.busy()) - kept

    def is_quiet(folder: str) -> bool:
        parent, _, name = folder.rpartition("/")
        if (
            folder in busy
            or FOR_ALL_PROJECTS.fullmatch(folder)
            or (parent in kept and COMES_AND_GOES.match(name))
        ):
            return False
        return folder == places.home or not os.path.lexists(f"{folder}/.git")

    return is_quiet


def _nearest(tops: Iterable[str], is_wanted: Callable[[str], bool]) -> list[str]:
    found: list[str] = []
    while level := list(islice(filter(is_wanted, tops), _MOST_FOLDERS - len(found))):
        found += level
        tops = (f"{folder}/{name}" for folder in level for name in subfolders(folder))
    return found


def count_opened(places: Places, opened: Iterable[str], folders: set[str], began_ns: int) -> None:
    """A folder ends in a slash. What changed during the run is a log or some program's own state."""
    for path in opened:
        folder, name = os.path.split(path)
        if folder not in folders or places.is_excluded(path):
            continue
        is_crowded = places.is_shared(folder) or places.is_above(folder)
        if (is_crowded and places.is_busy(path.rstrip("/"))) or (
            not name and (is_crowded or folder in _OF_THE_MACHINE or places.is_covered(folder))
        ):
            continue
        with contextlib.suppress(OSError):
            if not is_racy((status := os.stat(path)).st_ctime_ns, began_ns):
                places.files.setdefault(path.rstrip("/"), signature(status))


def installed_at_home(places: Places) -> tuple[Listing, ...]:
    """Where programs make their folders and settings. No watch sees a check ask whether one exists."""
    tops = [places.home, *(f"{places.home}/{name}" for name in (*SHARED_IN_HOME, *_KEPT_BY_PROGRAMS))]
    own = [f"{places.home}/{name}" for name in subfolders(places.home) if name.startswith(".")]
    shared = (f"{places.home}/{top}" for top in (".config", *_KEPT_BY_PROGRAMS))
    own += (f"{top}/{name}" for top in shared for name in subfolders(top))
    own = [each for each in own if not COMES_AND_GOES.match(os.path.basename(each))]
    folders = [*tops, *islice(filter(_quiet_at_home(places), own), _MOST_FOLDERS)]
    # Beside the project, other projects and worktrees come and go.
    return tuple(list_folder(each) for each in folders if each != os.path.dirname(places.root))
