"""The walk that makes a snapshot. It reads only the folders whose earlier record is out of date."""

import contextlib
import os
import stat
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from hashlib import blake2b
from typing import TYPE_CHECKING, NamedTuple

from reran_core.errors import UserError
from reran_core.state import conventions
from reran_core.state.checkouts import Checkout
from reran_core.state.records import (
    DECLARED,
    DEPENDENCIES,
    HASH_SIZE,
    IGNORED,
    NARROWED,
    SOURCE,
    SURROUNDING,
    WHOLE,
    FolderRecord,
    Scope,
    Snapshot,
    Visit,
)
from reran_core.state.timestamps import (
    is_racy,
    pack_stamps,
    signature,
)

_MOST_ENTRIES = 2_000_000
_MOST_ENTRIES_OUTSIDE = 200_000
if TYPE_CHECKING:
    from reran_core.state.inputs import Inputs

# Larger files count by their stat signature: reading them would cost more than most checks do.
_LARGEST_HASHED = 64 * 1024 * 1024
_CHUNK = 256 * 1024


class Scan:
    def __init__(self, scope: Scope, env: Mapping[str, str], clock_ns: int) -> None:
        inputs = None
        if scope.inputs:
            from reran_core.state.inputs import Inputs  # Its glob library is slow to import.

            inputs = Inputs(scope.inputs)
        self.scope = scope
        self.rules = _ScanRules(
            root=os.fsencode(scope.root),
            inputs=inputs,
            excluded=frozenset(map(os.fsencode, scope.excluded)),
            checkout=cache(lambda root: Checkout(root, env)),
            clock_ns=clock_ns,
        )
        self.racy_ctimes: list[int] = []

    def snapshot(self, previous: Snapshot | None, stale: set[int]) -> Snapshot:
        earlier = [FolderRecord(*fields) for fields in previous.folders] if previous else []
        # Whether a file is source can change with no change in its folder.
        sorted_alike = previous and previous.listings == self.describe(earlier, "listing")
        current = {folder.visit for at, folder in enumerate(earlier) if sorted_alike and at not in stale}
        folders = list(self.folders({folder.visit: folder for folder in earlier}, current))
        return Snapshot(
            scope=tuple(self.scope),
            source=_combine(b"".join(folder.source for folder in folders)),
            surroundings=_combine(b"".join(folder.surroundings for folder in folders)),
            heads=self.describe(folders, "head"),
            staged=self.describe(folders, "staged"),
            listings=self.describe(folders, "listing"),
            folders=tuple(map(tuple, folders)),
        )

    def describe(self, folders: list[FolderRecord], aspect: str) -> str:
        roots = (folder.visit[0] for folder in folders if folder.is_checkout)
        return _combine(
            ascii([(root, getattr(self.rules.checkout(root), aspect)) for root in roots]).encode()
        )

    def folders(self, earlier: dict[Visit, FolderRecord], current: set[Visit]) -> Iterator[FolderRecord]:
        root, inputs = self.rules.root, self.rules.inputs
        pending: deque[Visit] = deque([(root, NARROWED if inputs else WHOLE, b"")])
        for base in inputs.bases if inputs else ():
            pending.append((os.path.dirname(base), DECLARED, os.path.basename(base)))
        seen: set[tuple[bytes, int]] = set()
        entries = outside = 0
        while pending:
            visit = path, mode, _ = pending.popleft()
            stronger = (WHOLE, NARROWED, IGNORED) if mode == IGNORED else (mode,)
            if mode != DECLARED and (path in self.rules.excluded or any((path, m) in seen for m in stronger)):
                continue
            seen.add((path, mode))
            folder = earlier[visit] if visit in current else self.read(visit, earlier.get(visit))
            yield folder
            # Links wait until the end, when it is known whether the walk reached their targets anyway.
            pending.extendleft(folder.children)
            pending.extend(folder.linked)
            entries += len(folder.roles) + 1
            outside += 0 if (path + b"/").startswith(root + b"/") else len(folder.roles) + 1
            if entries > _MOST_ENTRIES or outside > _MOST_ENTRIES_OUTSIDE:
                limits = f"{_MOST_ENTRIES:,} files, or links to more than {_MOST_ENTRIES_OUTSIDE:,} elsewhere"
                raise UserError(f"holds more than {limits}", file=self.scope.root)

    def read(self, visit: Visit, earlier: FolderRecord | None) -> FolderRecord:
        reader = _FolderReader(visit, self.rules, earlier)
        folder = reader.read()
        self.racy_ctimes += reader.racy_ctimes
        return folder


def _combine(data: bytes) -> str:
    return blake2b(data, digest_size=HASH_SIZE).hexdigest()


class _ScanRules(NamedTuple):
    root: bytes
    inputs: "Inputs | None"
    excluded: frozenset[bytes]
    checkout: Callable[[bytes], Checkout]
    clock_ns: int


class _FolderReader:
    """Makes the record of one folder."""

    def __init__(self, visit: Visit, rules: _ScanRules, earlier: FolderRecord | None) -> None:
        self.visit = visit
        self.path, self.mode, self.checkout_root = visit
        self.rules = rules
        self.checkout: Checkout | None = None
        self.earlier_clock_ns = earlier.clock_ns if earlier else 0
        self.earlier = {entry[0]: entry[1:] for entry in earlier.entries()} if earlier else {}
        self.entries: dict[bytes, tuple[int, bytes, bytes]] = {}
        self.watched: dict[bytes, int] = {}
        self.children: list[Visit] = []
        self.linked: list[Visit] = []
        self.racy_ctimes: list[int] = []

    def read(self) -> FolderRecord:
        status = self.stat(self.path)
        stamp = signature(status) if status else 0
        listing = self.list_entries()
        if self.mode == DECLARED:
            self.add_declared(listing)
        else:
            self.recognise(listing)
            for name in sorted(listing):
                self.add(listing[name], listing)
        counts = self.mode not in (NARROWED, DECLARED) or self.selects(self.path)
        presence = [b"%o" % status.st_mode] if status and counts and self.mode != DECLARED else []
        return FolderRecord(
            visit=self.visit,
            stamp=None if self.racy_ctimes else stamp,
            names=b"".join(name + b"\0" for name in self.entries),
            stamps=b"".join(entry[2] for entry in self.entries.values()),
            watched=tuple(self.watched.items()),
            roles=bytes(entry[0] for entry in self.entries.values()),
            hashes=b"".join(entry[1] for entry in self.entries.values()),
            clock_ns=self.rules.clock_ns,
            children=tuple(self.children),
            linked=tuple(self.linked),
            is_checkout=self.checkout is not None and self.checkout_root == self.path,
            source=self.summarise(SOURCE, []),
            surroundings=self.summarise(SURROUNDING, presence),
        )

    def list_entries(self) -> dict[bytes, os.DirEntry[bytes]]:
        try:
            with os.scandir(self.path) as listing:
                return {entry.name: entry for entry in listing}
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except PermissionError:
            # A folder that can't be entered hides its files from the check too.
            if os.access(self.path, os.X_OK):
                raise UserError("can be entered but not listed", file=os.fsdecode(self.path)) from None
            return {}

    def recognise(self, listing: dict[bytes, os.DirEntry[bytes]]) -> None:
        """Notice that this folder starts a checkout, or holds installed packages."""
        if self.mode in (WHOLE, NARROWED):
            self.checkout = self.rules.checkout(self.checkout_root) if self.checkout_root else None
            if b".git" in listing and self.is_source(self.path):
                self.checkout_root, self.checkout = self.path, self.rules.checkout(self.path)
                for file in self.checkout.depends_on:
                    self.watch(file)
            if b".gitignore" in listing:
                self.watch(listing[b".gitignore"].path)
        is_top = self.path in (self.rules.root, self.checkout_root)
        if not is_top and conventions.holds_dependencies(self.path, listing) and not self.tracks(self.path):
            self.mode = DEPENDENCIES

    def add(self, entry: os.DirEntry[bytes], listing: dict[bytes, os.DirEntry[bytes]]) -> None:
        name, path = entry.name, entry.path
        folder_name = self.path.rpartition(b"/")[2]
        if name == b".git" or path in self.rules.excluded:
            return
        if conventions.is_tool_cache(folder_name, name, listing) and not self.tracks(path):
            return
        if entry.is_dir(follow_symlinks=False):
            if self.mode != DEPENDENCIES or conventions.leads_to_packages(name):
                self.children.append((path, self.mode, self.checkout_root))
            elif name in conventions.GENERATED_PACKAGES:
                self.children.append((path, IGNORED, b""))
            elif conventions.is_install_marker(folder_name, name):
                self.record(name, path, SURROUNDING)
        elif self.mode in (IGNORED, DEPENDENCIES):
            self.record(name, path, SURROUNDING)
        elif not self.is_source(path):
            self.record(name, path, SOURCE if conventions.is_env_file(name) else SURROUNDING)
        elif self.mode == WHOLE or self.selects(path, is_link=entry.is_symlink()):
            self.record(name, path, SOURCE)

    def add_declared(self, listing: dict[bytes, os.DirEntry[bytes]]) -> None:
        """A declared input counts even where the walk would not go."""
        path = os.path.join(self.path, self.visit[2])
        if os.path.isdir(path) and not os.path.islink(path):
            real = os.path.realpath(path)
            inside = (real + b"/").startswith(self.rules.root + b"/")
            self.linked.append((real, IGNORED if inside else WHOLE, b""))
        elif listing and os.path.lexists(path):
            self.record(self.visit[2], path, SOURCE)

    def is_source(self, path: bytes) -> bool:
        return self.checkout is None or self.checkout.is_source(path)

    def tracks(self, path: bytes) -> bool:
        return self.checkout is not None and self.checkout.tracks(path)

    def selects(self, path: bytes, *, is_link: bool = False) -> bool:
        inputs = self.rules.inputs
        return inputs is None or inputs.selects(path) or (is_link and inputs.may_lead_to_input(path))

    def record(self, name: bytes, path: bytes, role: int) -> None:
        status = self.stat(path, follow=False)
        if status is None:
            return
        stamp = pack_stamps([signature(status)])
        if stat.S_ISLNK(status.st_mode):
            digest = _hash(os.readlink(path), self.follow(path, role))
        elif not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            role, digest = SURROUNDING, _hash(b"%o" % status.st_mode)
        elif role == SURROUNDING or status.st_size > _LARGEST_HASHED:
            digest = _hash(stamp)
        else:
            was_role, digest, was_stamp = self.earlier.get(name, (0, b"", b""))
            if (was_role, was_stamp) != (role, stamp) or is_racy(status.st_ctime_ns, self.earlier_clock_ns):
                digest = _hash_content(path, status.st_mode) or _hash(stamp)
        if role == SOURCE or name not in self.entries:
            self.entries[name] = (role, digest, stamp)

    def follow(self, link: bytes, role: int) -> bytes:
        """Take in what a link leads to, and return its real path."""
        status = self.watch(link)
        if status is None:
            return b""
        real = os.path.realpath(link)
        if stat.S_ISDIR(status.st_mode):
            # Of the links among installed packages, only those to packages under development lead further.
            if self.mode != DEPENDENCIES or (b"/node_modules/" in link and b"/node_modules/" not in real):
                self.linked.append((real, WHOLE if role == SOURCE else IGNORED, b""))
        elif not os.path.islink(real):
            self.record(real, real, role)
        return real

    def watch(self, path: bytes) -> os.stat_result | None:
        status = self.stat(path)
        self.watched[path] = signature(status) if status else 0
        return status

    def stat(self, path: bytes, *, follow: bool = True) -> os.stat_result | None:
        try:
            status = os.stat(path, follow_symlinks=follow)
        except OSError:
            return None
        if is_racy(status.st_ctime_ns, self.rules.clock_ns):
            self.racy_ctimes.append(status.st_ctime_ns)
        return status

    def summarise(self, role: int, parts: list[bytes]) -> bytes:
        parts += (name + b"\0" + entry[1] for name, entry in self.entries.items() if entry[0] == role)
        return _hash(self.path, *parts) if parts else b""


def _hash(*parts: bytes) -> bytes:
    return blake2b(b"\0".join(parts), digest_size=HASH_SIZE).digest()


def _hash_content(path: bytes, mode: int) -> bytes | None:
    with contextlib.suppress(OSError):
        # The file may have become a named pipe since it was examined, and opening one would wait.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        try:
            digest = blake2b(b"%o\0" % mode, digest_size=HASH_SIZE)
            for _ in range(_LARGEST_HASHED // _CHUNK + 1):
                if not (chunk := os.read(descriptor, _CHUNK)):
                    return digest.digest()
                digest.update(chunk)
        finally:
            os.close(descriptor)
    return None
