"""What a snapshot holds, and how two of them differ. Paths are bytes, as the system has them."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

HASH_SIZE = 16
STAMP_SIZE = 8

# What an entry counts as: source by its content, or surroundings by its stat signature.
SOURCE, SURROUNDING = b"si"

# How a folder is read.
#   WHOLE         files that git doesn't ignore are source, and the others are surroundings
#   NARROWED      the same, but only the declared inputs are source
#   IGNORED       every file is surroundings
#   DEPENDENCIES  it holds installed packages, which count by their install markers
#   DECLARED      only one name in it counts, which `inputs` declares
WHOLE, NARROWED, IGNORED, DEPENDENCIES, DECLARED = range(5)

# A real path, how to read it, and the checkout that sorts its files (for DECLARED, the name).
Visit = tuple[bytes, int, bytes]


class Scope(NamedTuple):
    root: str
    # Absolute paths or globs that narrow the source. One that starts with `!` takes files out again.
    inputs: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()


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
        path, mode, _ = folder.visit
        if mode not in (NARROWED, DECLARED):
            entries[os.path.join(path, b""), SURROUNDING] = (b"", b"")
        for name, role, digest, stamp in folder.entries():
            entries[os.path.join(path, name), role] = (digest, stamp)
    return entries
