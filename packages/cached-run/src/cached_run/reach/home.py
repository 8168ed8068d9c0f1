"""The folders and settings that programs have made at home. An untraced test may ask for any."""

import os
from collections.abc import Callable
from itertools import islice

from cached_run.reach.bounds import FOR_ALL_PROJECTS, SHARED_IN_HOME
from cached_run.reach.changes import COMES_AND_GOES, list_folder, subfolders
from cached_run.reach.places import Places
from cached_run.store.reach import Listing

# Busy as a whole, but applications keep their downloads there.
_KEPT_BY_PROGRAMS = (".cache", ".local/state", "Library/Caches")
_MOST_FOLDERS = 500


def installed_at_home(places: Places) -> tuple[Listing, ...]:
    tops = [places.home, *(f"{places.home}/{name}" for name in (*SHARED_IN_HOME, *_KEPT_BY_PROGRAMS))]
    own = [f"{places.home}/{name}" for name in subfolders(places.home) if name.startswith(".")]
    shared = (f"{places.home}/{top}" for top in (".config", *_KEPT_BY_PROGRAMS))
    own += (f"{top}/{name}" for top in shared for name in subfolders(top))
    own = [each for each in own if not COMES_AND_GOES.match(os.path.basename(each))]
    folders = [*tops, *islice(filter(_quiet_at_home(places), own), _MOST_FOLDERS)]
    # Beside the project, other projects and worktrees come and go.
    return tuple(list_folder(each) for each in folders if each != os.path.dirname(places.root))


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
