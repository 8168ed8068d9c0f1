"""What a snapshot holds, and how two of them differ. Paths are bytes, as the system has them."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

HASH_SIZE = 16
STAMP_SIZE = 8

# What an entry counts as: source by its content, surroundings by its stat signature, or part of a report.
SOURCE, SURROUNDING, REPORT = b"sir"
# Besides reports, what a folder may hold that is neither source nor surroundings.
TOOL_CACHE, WORKTREE, UNCOUNTED = b"cwu"

# How a folder is read.
#   WHOLE         files that git doesn't ignore are source, and the others are surroundings
#   NARROWED      the same, but only the declared inputs are source
#   IGNORED       every file is surroundings
#   DEPENDENCIES  it holds installed packages, which count by their install markers
#   DECLARED      only one name in it counts, which `inputs` declares
WHOLE, NARROWED, IGNORED, DEPENDENCIES, DECLARED = range(5)

# A real path, how to read it, the checkout that sorts its files (for DECLARED, the name), and the report
# folder that it lies in.
Visit = tuple[bytes, int, bytes, bytes]


class Scope(NamedTuple):
    """What a snapshot covers. All paths are absolute."""

    root: str
    # Paths or globs that narrow the source. One that starts with `!` takes files out; the last match decides.
    inputs: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    # Only what git tracks counts in these.
    tracked_only: tuple[str, ...] = ()
    # Keep reports, and other worktrees in ignored folders, out of the surroundings.
    sets_aside: bool = False
    # Paths or globs of further reports.
    outputs: tuple[str, ...] = ()
    # For part of a workspace: the packages that count, and those that don't. Prose counts only in the former.
    packages: tuple[str, ...] = ()
    other_packages: tuple[str, ...] = ()


class FolderRecord(NamedTuple):
    """One folder's entries. They are held in columns, which load without an object for each file."""

    visit: Visit
    # None if something here was too new to vouch for.
    stamp: int | None
    names: bytes
    stamps: bytes
    # Other paths that the record depends on (links, ignore files, git's files), with their signatures.
    watched: tuple[tuple[bytes, int], ...]
    roles: bytes
    hashes: bytes
    clock_ns: int
    children: tuple[Visit, ...]
    linked: tuple[Visit, ...]
    is_checkout: bool
    source: bytes
    surroundings: bytes
    # A kind such as REPORT, a path, and for a report the hash of its entries here.
    set_aside: tuple[tuple[int, bytes, bytes], ...]

    def entries(self) -> Iterable[tuple[bytes, int, bytes, bytes]]:
        """Each entry's name, role, hash and stat signature."""
        for at, name in enumerate(self.names.split(b"\0")[:-1]):
            digest = self.hashes[at * HASH_SIZE : (at + 1) * HASH_SIZE]
            yield name, self.roles[at], digest, self.stamps[at * STAMP_SIZE : (at + 1) * STAMP_SIZE]


class Snapshot(NamedTuple):
    scope: tuple[Any, ...]
    # Content, type, mode and link target of tracked and untracked files.
    source: str
    # Stat signatures of git-ignored files, and which folders exist.
    surroundings: str
    # HEAD and the staged entries, of the checkout and of those nested in it.
    heads: str
    staged: str
    listings: str
    # Each checkout's root, with a hash of its `info/exclude`.
    checkouts: tuple[tuple[str, str], ...]
    # Each report, a file or a folder, with a hash of its files' stat signatures.
    reports: dict[str, str]
    tool_caches: frozenset[str]
    worktrees: tuple[str, ...]
    # Folders that hold only what is set aside, so that their existence doesn't count either.
    hollow: frozenset[bytes]
    # The fields of each FolderRecord, as a plain tuple.
    folders: tuple[tuple[Any, ...], ...]

    def has_source(self) -> bool:
        return any(FolderRecord(*fields).source for fields in self.folders)

    def source_paths(self) -> Iterable[bytes]:
        for folder in (FolderRecord(*fields) for fields in self.folders):
            names = (name for name, role, _, _ in folder.entries() if role == SOURCE)
            yield from (os.path.join(folder.visit[0], name) for name in names)


class Difference(NamedTuple):
    path: str
    how: str
    is_source: bool


def differences(old: Snapshot, new: Snapshot) -> list[Difference]:
    """Files that were added, removed or changed, and those "touched": written, but the same again."""
    shared = set(old.folders) & set(new.folders)
    before, after = _entries(old, shared), _entries(new, shared)
    found = []
    for path, role in sorted(before.keys() | after.keys()):
        was, now = before.get((path, role)), after.get((path, role))
        if was == now or (was and now and was[0] == now[0] and role != SOURCE):
            continue
        how = "added" if not was else "removed" if not now else "changed" if was[0] != now[0] else "touched"
        name = os.fsdecode(path).removeprefix(new.scope[0].rstrip("/") + "/")
        found.append(Difference(name or "./", how, role == SOURCE))
    return found


def first_touched(before: Snapshot, after: Snapshot) -> str | None:
    """A source file that was written between two snapshots, even if it now holds what it held."""
    if after is before:
        return None
    touched = next((found.path for found in differences(before, after) if found.is_source), None)
    return touched or ("HEAD" if before.heads != after.heads else None)


def _entries(
    snapshot: Snapshot, shared: set[tuple[Any, ...]]
) -> dict[tuple[bytes, int], tuple[bytes, bytes]]:
    entries = {}
    for folder in (FolderRecord(*fields) for fields in snapshot.folders if fields not in shared):
        path = folder.visit[0]
        if folder.surroundings and path not in snapshot.hollow:
            entries[os.path.join(path, b""), SURROUNDING] = (b"", b"")
        for name, role, digest, stamp in folder.entries():
            if role != REPORT:
                entries[os.path.join(path, name), role] = (digest, stamp)
    return entries
