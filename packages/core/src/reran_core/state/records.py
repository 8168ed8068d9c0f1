"""What a snapshot holds, and how two of them differ. Paths are bytes, as the system has them."""

import os
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

HASH_SIZE = 16
STAMP_SIZE = 8

# What an entry counts as: source by its content, surroundings by its stat signature, or part of a report.
SOURCE, SURROUNDING, REPORT = range(3)
# Besides reports, what a folder may hold that is neither source nor surroundings.
TOOL_CACHE, WORKTREE, UNCOUNTED = range(3, 6)

# How a folder is read.
#   WHOLE         files that git doesn't ignore are source, and the others are surroundings
#   NARROWED      the same, but only the declared inputs are source
#   IGNORED       every file is surroundings
#   DEPENDENCIES  it holds installed packages, which count by their install markers
#   DECLARED      only one name in it counts, which `inputs` declares
WHOLE, NARROWED, IGNORED, DEPENDENCIES, DECLARED = range(5)


def hash_parts(*parts: bytes) -> bytes:
    return blake2b(b"\0".join(parts), digest_size=HASH_SIZE).digest()


class Visit(NamedTuple):
    """A folder by its real path, and how to read it."""

    path: bytes
    mode: int
    # The checkout that sorts its files, and the report folder that it lies in.
    checkout: bytes = b""
    report: bytes = b""
    declared_name: bytes = b""


class FolderEntry(NamedTuple):
    role: int
    digest: bytes
    stamp: bytes


class SetAside(NamedTuple):
    kind: int
    path: bytes
    # For a report, the hash of its entries in one folder.
    digest: bytes = b""


class Scope(NamedTuple):
    """What a snapshot covers. All paths are absolute."""

    root: str
    # Paths or globs that narrow the source. One that starts with `!` takes files out; the last match decides.
    inputs: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    # Only what git tracks counts in these.
    tracked_only: tuple[str, ...] = ()
    # Keep reports, and other worktrees, out of the surroundings.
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
    starts_installed: bool
    source: bytes
    surroundings: bytes
    set_aside: tuple[SetAside, ...]

    @property
    def path(self) -> bytes:
        return self.visit.path

    def entries(self) -> dict[bytes, FolderEntry]:
        return {
            name: FolderEntry(
                role=self.roles[at],
                digest=self.hashes[at * HASH_SIZE : (at + 1) * HASH_SIZE],
                stamp=self.stamps[at * STAMP_SIZE : (at + 1) * STAMP_SIZE],
            )
            for at, name in enumerate(self.names.split(b"\0")[:-1])
        }

    def paths(self, role: int) -> list[bytes]:
        names = zip(self.names.split(b"\0"), self.roles, strict=False)
        return [os.path.join(self.path, name) for name, its_role in names if its_role == role]


class Snapshot(NamedTuple):
    scope: Scope
    # Content, type, mode, owner and link target of tracked and untracked files.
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
    # The top folders of installed packages, of which only the install markers are in the surroundings.
    installed: tuple[str, ...]
    # Folders that hold only what is set aside, so that their existence doesn't count either.
    hollow: frozenset[bytes]
    folders: tuple[FolderRecord, ...]

    def source_paths(self) -> Iterable[bytes]:
        return (path for folder in self.folders for path in folder.paths(SOURCE))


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
        if not (was and now):
            how = "removed" if was else "added"
        elif was.digest != now.digest:
            how = "changed"
        elif was.stamp != now.stamp and role == SOURCE:
            how = "touched"
        else:
            continue
        name = os.fsdecode(path).removeprefix(new.scope.root.rstrip("/") + "/")
        found.append(Difference(name or "./", how, role == SOURCE))
    return found


def first_touched(before: Snapshot, after: Snapshot) -> str | None:
    """A source file that was written between two snapshots, even if it now holds what it held."""
    if after is before:
        return None
    touched = next((found.path for found in differences(before, after) if found.is_source), None)
    return touched or ("HEAD" if before.heads != after.heads else None)


def _entries(snapshot: Snapshot, shared: set[FolderRecord]) -> dict[tuple[bytes, int], FolderEntry]:
    entries = {}
    for folder in (each for each in snapshot.folders if each not in shared):
        path = folder.path
        if folder.surroundings and path not in snapshot.hollow:
            entries[os.path.join(path, b""), SURROUNDING] = FolderEntry(SURROUNDING, b"", b"")
        for name, entry in folder.entries().items():
            if entry.role != REPORT:
                entries[os.path.join(path, name), entry.role] = entry
    return entries
