"""The stat signatures of all files below some folders: installed packages, and dependencies outside."""

import os
import stat
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from cached_run.tracing.states import KIND, state
from reran_core.state import conventions
from reran_core.state.records import STAMP_SIZE
from reran_core.state.timestamps import fields_without_ctime, pack_stamps, path_signature, signature

_A_MOMENT_NS = 100_000_000


class TreeFolder(NamedTuple):
    """One folder's files, in columns."""

    path: bytes
    stamp: int
    names: bytes
    stamps: bytes
    watched: tuple[tuple[bytes, int], ...]
    """The links that lead out of the tree to a file or to nothing, with the signature of that."""
    stamps_without_ctime: bytes
    link_counts: bytes
    subfolders: bytes
    kind: int
    """The folder's own mode and owner, and where it leads if it is a link."""

    def file_names(self) -> list[bytes]:
        return self.names.split(b"\0")[:-1]


class FolderScan(NamedTuple):
    record: TreeFolder
    onward: list[bytes]
    """Its subfolders, and the real paths of folders outside the tree that it links to."""
    newest_ctime: int


def scan_folder(path: bytes, top: bytes, excluded: Collection[bytes]) -> FolderScan:
    """A folder that can't be listed has no files, and counts by its own signature."""
    kind = state(os.fsdecode(path), KIND)
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            status = os.fstat(descriptor)
            with os.scandir(path) as listing:
                is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
            left_out = _left_out(path, is_folder, excluded)
            counted = sorted(is_folder.keys() - left_out)
            files = {name: os.lstat(name, dir_fd=descriptor) for name in counted if not is_folder[name]}
            # A cache that was made during a run explains a new time on its folder.
            made = (os.lstat(name, dir_fd=descriptor).st_ctime_ns + _A_MOMENT_NS for name in left_out)
            newest = 0 if max(made, default=0) >= status.st_ctime_ns else status.st_ctime_ns
        finally:
            os.close(descriptor)
    except OSError:
        # If it is there, a file went while it was being read, and no later scan may match this one.
        stamp = -1 if os.access(path, os.R_OK | os.X_OK) else path_signature(path)
        return FolderScan(TreeFolder(path, stamp, b"", b"", (), b"", b"", b"", kind), [], 0)
    subfolders = [name for name in counted if is_folder[name]]
    onward = [path + b"/" + name for name in subfolders]
    watched = []
    for link in (path + b"/" + name for name, each in files.items() if stat.S_ISLNK(each.st_mode)):
        if os.path.normpath(os.path.join(path, os.readlink(link))).startswith(top + b"/"):
            continue
        if os.path.isdir(link):
            onward.append(os.path.realpath(link))
        else:
            watched.append((link, path_signature(link)))
    record = TreeFolder(
        path=path,
        stamp=signature(status),
        names=b"".join(name + b"\0" for name in files),
        stamps=pack_stamps(list(map(signature, files.values()))),
        watched=tuple(watched),
        stamps_without_ctime=pack_stamps([hash(fields_without_ctime(each)) for each in files.values()]),
        link_counts=bytes(each.st_nlink % 256 for each in files.values()),
        subfolders=b"\0".join(subfolders),
        kind=kind,
    )
    return FolderScan(record, onward, max([newest, *(each.st_ctime_ns for each in files.values())]))


def _left_out(path: bytes, is_folder: dict[bytes, bool], excluded: Collection[bytes]) -> set[bytes]:
    folder_name, above = os.path.basename(path), path + b"/"
    names = {b".git", *(each.removeprefix(above) for each in excluded)} & is_folder.keys()
    for name in conventions.possible_caches(is_folder):
        is_note = not is_folder[name] and conventions.is_installers_note(folder_name, name)
        if is_note or conventions.is_tool_cache(folder_name, name, is_folder):
            names.add(name)
    return names


def walk(
    top: bytes, seen: set[bytes], excluded: Collection[bytes], enters: Callable[[bytes, bytes], bool]
) -> Iterator[FolderScan]:
    """Scan the folders from `top` down that are not in `seen`, and add them to it.

    `enters` is asked about each further folder, and is told the top of the tree that leads there.
    """
    pending = [(top, top)]
    while pending:
        path, top = pending.pop()
        if path in seen:
            continue
        seen.add(path)
        yield (scan := scan_folder(path, top, excluded))
        for each in (each for each in scan.onward if enters(each, top)):
            # A package in a store finds its dependencies beside itself.
            store = b"".join(each.rpartition(b"/node_modules/")[:2]).rstrip(b"/") or each
            pending.append((each, top) if each.startswith(top + b"/") else (store, store))


def first_difference(
    old: TreeFolder, new: TreeFolder, is_as_it_was: Callable[[bytes, int], bool]
) -> tuple[str, bytes] | None:
    """How the first entry that differs does so, and its path.

    uv and pnpm link files from a store, so another project's install moves their ctime. That is no change
    if the count of links has moved too, and size, mtime, inode, mode and content have not.
    """
    was, now = ({*each.file_names(), *filter(None, each.subfolders.split(b"\0"))} for each in (old, new))
    if was != now:
        name = min(was ^ now)
        return "added" if name in now else "removed", old.path + b"/" + name
    if (old.names, old.kind) != (new.names, new.kind) or not (old.stamp and new.stamp):
        return "changed", old.path
    for at, name in enumerate(old.file_names()):
        column = slice(at * STAMP_SIZE, (at + 1) * STAMP_SIZE)
        looks_alike = old.stamps_without_ctime[column] == new.stamps_without_ctime[column]
        was_linked = looks_alike and old.link_counts[at] != new.link_counts[at]
        if old.stamps[column] == new.stamps[column]:
            continue
        file = old.path + b"/" + name
        if not (was_linked and is_as_it_was(file, memoryview(old.stamps).cast("q")[at])):
            return "changed", file
    return next((("changed", link) for link, stamp in old.watched if path_signature(link) != stamp), None)
