"""Finding a project's files of credentials, in whichever of its folders they lie."""

import os
import time
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from reran_core.secrets.storing import credential_files_among
from reran_core.state.conventions import WORKTREE_FOLDERS, holds_dependencies, is_tool_cache
from reran_core.state.roots import is_within

MOST_FOLDERS = 20_000  # those nearest to the root
_TEMPLATES = ("example", "sample", "template", "dist")
_NOT_ENTERED = (b".git", b".hg", b".jj", b".svn", b"node_modules", b"site-packages", *WORKTREE_FOLDERS)
# A folder that changed this recently may change again and keep its time.
_SETTLED_NS = 2 * 10**9


class Listing(NamedTuple):
    files: list[str]
    folders: list[str]


def credential_files(root: str) -> Listing:
    """Those of a project, with the folders that were searched. Installed packages and caches are not."""
    # A home folder is no project, and macOS asks its user before it lets a program list parts of it.
    most = 1 if is_within(os.path.realpath(os.path.expanduser("~")), root) else MOST_FOLDERS
    files, folders = [], [root]
    for folder in islice(folders, most):
        found = in_folder(folder)
        files += found.files
        folders += found.folders
    return Listing(files, folders[:most])


def in_folder(folder: str) -> Listing:
    try:
        changed = os.stat(folder).st_ctime_ns
        return _list(folder) if time.time_ns() - changed < _SETTLED_NS else _list_once(folder, changed)
    except OSError:
        return Listing([], [])


@lru_cache(maxsize=2 * MOST_FOLDERS)
def _list_once(folder: str, changed: int) -> Listing:
    return _list(folder)


def _list(folder: str) -> Listing:
    files: list[str] = []
    folders: list[str] = []
    with os.scandir(folder) as listed:
        for entry in listed:
            (folders if entry.is_dir(follow_symlinks=False) else files).append(entry.name)
    found = Listing(
        [each for each in credential_files_among(folder, files) if not each.endswith(_TEMPLATES)], []
    )
    names = set(map(os.fsencode, (*files, *folders))) if folders else set()
    if not holds_dependencies(os.fsencode(folder), names) and b"CACHEDIR.TAG" not in names:
        for name in folders:
            if (encoded := os.fsencode(name)) not in _NOT_ENTERED and not is_tool_cache(b"", encoded, names):
                found.folders.append(os.path.join(folder, name))
    return found
