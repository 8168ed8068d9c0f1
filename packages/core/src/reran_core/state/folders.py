"""Reading one folder into its record: what each entry counts as, and its hash."""

import contextlib
import os
import stat
from collections.abc import Mapping, Sequence
from functools import cache
from glob import escape, glob
from hashlib import blake2b

from reran_core.errors import UserError
from reran_core.state import conventions
from reran_core.state.checkouts import Checkout
from reran_core.state.inputs import Inputs
from reran_core.state.records import (
    DECLARED,
    DEPENDENCIES,
    HASH_SIZE,
    IGNORED,
    NARROWED,
    REPORT,
    SOURCE,
    SURROUNDING,
    TOOL_CACHE,
    UNCOUNTED,
    WHOLE,
    WORKTREE,
    FolderEntry,
    FolderRecord,
    Scope,
    SetAside,
    Visit,
    hash_parts,
)
from reran_core.state.roots import is_linked_worktree
from reran_core.state.timestamps import fields_without_ctime, is_racy, pack_stamps, signature

# Larger files count by their stat signature: reading them would cost more than most checks do.
_LARGEST_HASHED = 64 * 1024 * 1024
_CHUNK = 256 * 1024

_Listing = dict[bytes, os.DirEntry[bytes]]


class ScanRules:
    """A `Scope` in the form that reading needs. The tuples hold paths that end in a slash."""

    def __init__(self, scope: Scope, env: Mapping[str, str], clock_ns: int) -> None:
        self.root = os.fsencode(scope.root)
        self.inputs = Inputs(scope.inputs) if scope.inputs else None
        self.excluded = frozenset(map(os.fsencode, scope.excluded))
        self.tracked_only = _prefixes(scope.tracked_only)
        self.sets_aside = scope.sets_aside
        self.outputs = Inputs(scope.outputs) if scope.outputs else None
        self.packages = _prefixes(scope.packages)
        self.other_packages = _prefixes(scope.other_packages)
        self.checkout = cache(lambda root: Checkout(root, env))
        self.clock_ns = clock_ns
        # Filled while reading: the times that were too new to vouch for.
        self.racy_ctimes: list[int] = []


class FolderReader:
    def __init__(self, visit: Visit, rules: ScanRules, earlier: FolderRecord | None) -> None:
        self.visit = visit
        self.path, self.mode, self.report = visit.path, visit.mode, visit.report
        self.checkout_root = visit.checkout
        self.name = os.path.basename(self.path)
        self.rules = rules
        self.checkout: Checkout | None = None
        self.is_outside_packages = bool(rules.packages) and not (self.path + b"/").startswith(rules.packages)
        self.earlier_clock_ns = earlier.clock_ns if earlier else 0
        self.earlier = earlier.entries() if earlier else {}
        self.entries: dict[bytes, FolderEntry] = {}
        self.watched: dict[bytes, int] = {}
        self.children: list[Visit] = []
        self.linked: list[Visit] = []
        self.set_aside: list[SetAside] = []
        self.is_racy = False

    def read(self) -> FolderRecord:
        status = self.stat(self.path)
        stamp = signature(status) if status else 0
        listing = self.list_entries()
        if self.mode == DECLARED:
            self.add_declared(listing)
        elif self.rules.sets_aside and b".git" in listing and self.is_other_worktree():
            self.set_aside.append(SetAside(WORKTREE, self.path))
        else:
            self.recognise(listing)
            self.add_all(listing)
        counts = self.mode != DECLARED and (self.mode != NARROWED or self.selects(self.path))
        presence = [_access(status)] if status and counts else []
        return FolderRecord(
            visit=self.visit,
            stamp=None if self.is_racy else stamp,
            names=b"".join(name + b"\0" for name in self.entries),
            stamps=b"".join(entry.stamp for entry in self.entries.values()),
            watched=tuple(self.watched.items()),
            roles=bytes(entry.role for entry in self.entries.values()),
            hashes=b"".join(entry.digest for entry in self.entries.values()),
            clock_ns=self.rules.clock_ns,
            children=tuple(self.children),
            linked=tuple(self.linked),
            is_checkout=self.checkout is not None and self.checkout_root == self.path,
            starts_installed=self.mode == DEPENDENCIES and self.visit.mode != DEPENDENCIES,
            source=self.summarise(SOURCE, []),
            surroundings=self.summarise(SURROUNDING, presence),
            set_aside=tuple(self.set_aside),
        )

    def list_entries(self) -> _Listing:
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

    def recognise(self, listing: _Listing) -> None:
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

    def add_all(self, listing: _Listing) -> None:
        for name in sorted(listing):
            self.add(listing[name], listing)
        if self.report:
            self.set_aside.append(SetAside(REPORT, self.report, self.summarise(REPORT, [b""])))
        elif self.rules.sets_aside and (self.name in conventions.WORKTREE_FOLDERS or self.leads_to_output()):
            self.set_aside.append(SetAside(UNCOUNTED, self.path))

    def is_other_worktree(self) -> bool:
        if not self.checkout_root or self.rules.checkout(self.checkout_root).tracks(self.path):
            return False
        return is_linked_worktree(os.fsdecode(self.path), os.fsdecode(self.checkout_root))

    def add(self, entry: os.DirEntry[bytes], listing: _Listing) -> None:
        name, path = entry.name, entry.path
        if name == b".git":
            return
        if self.is_left_out(path):
            self.set_aside.append(SetAside(UNCOUNTED, path))
        elif conventions.is_tool_cache(self.name, name, listing) and not self.tracks(path):
            self.set_aside.append(SetAside(TOOL_CACHE, path))
        elif entry.is_dir(follow_symlinks=False):
            self.add_folder(name, path, listing)
        elif self.is_ignored(name, path):
            self.add_ignored(name, path, listing)
        elif self.is_outside_packages and conventions.is_prose(name):
            self.set_aside.append(SetAside(UNCOUNTED, path))
        elif self.mode == WHOLE or not self.is_source(path) or self.selects(path, is_link=entry.is_symlink()):
            self.record(name, path, SOURCE)

    def is_ignored(self, name: bytes, path: bytes) -> bool:
        if self.mode in (IGNORED, DEPENDENCIES) or (self.is_output(path) and not self.tracks(path)):
            return True
        return not self.is_source(path) and not conventions.is_env_file(name)

    def is_left_out(self, path: bytes) -> bool:
        below = path + b"/"
        if below.startswith(self.rules.tracked_only) and not self.tracks(path):
            return True
        return path in self.rules.excluded or below in self.rules.other_packages

    def add_folder(self, name: bytes, path: bytes, listing: _Listing) -> None:
        if self.mode != DEPENDENCIES:
            is_report = not self.report and self.is_report(name, path, listing) and not self.tracks(path)
            report = path if is_report else self.report
            self.children.append(Visit(path, self.mode, self.checkout_root, report))
        elif conventions.is_generated_package(self.name, name):
            self.children.append(Visit(path, IGNORED, b"", self.report))
        elif conventions.leads_to_packages(name):
            self.children.append(Visit(path, self.mode, self.checkout_root, self.report))
        elif conventions.is_install_marker(self.name, name):
            self.record(name, path, REPORT if self.report else SURROUNDING)
            if conventions.is_package_store(self.name, name):
                self.add_package_store(path)

    def add_package_store(self, store: bytes) -> None:
        """Find the generated packages in a store such as pnpm's, for one stat of each package on a hit."""
        for folder in (store + b"/node_modules", *sorted(glob(escape(store) + b"/*/node_modules"))):
            self.watch(folder)
            names = sorted(glob(b"*", root_dir=folder, include_hidden=True))
            generated = (name for name in names if conventions.is_generated_package(b"node_modules", name))
            self.children += (Visit(os.path.join(folder, n), IGNORED, b"", self.report) for n in generated)

    def add_ignored(self, name: bytes, path: bytes, listing: _Listing) -> None:
        if self.report:
            is_code = conventions.is_collected(name) and not self.is_output(path)
            self.record(name, path, SURROUNDING if is_code else REPORT)
        elif self.mode != DEPENDENCIES and self.is_report(name, path, listing):
            self.record(name, path, REPORT)
            digest = self.entries[name].digest if name in self.entries else b""
            self.set_aside.append(SetAside(REPORT, path, digest))
        else:
            self.record(name, path, SURROUNDING)

    def add_declared(self, listing: _Listing) -> None:
        """A declared input counts even where the walk would not go."""
        path = os.path.join(self.path, self.visit.declared_name)
        if os.path.isdir(path) and not os.path.islink(path):
            real = os.path.realpath(path)
            inside = (real + b"/").startswith(self.rules.root + b"/")
            self.linked.append(Visit(real, IGNORED if inside else WHOLE))
        elif listing and os.path.lexists(path):
            self.record(self.visit.declared_name, path, SOURCE)

    def is_report(self, name: bytes, path: bytes, listing: _Listing) -> bool:
        """Only within a checkout is a name enough: a report's files must be ones that git ignores."""
        by_name = self.rules.sets_aside and bool(self.checkout_root) and conventions.is_report(name, listing)
        return by_name or self.is_output(path)

    def leads_to_output(self) -> bool:
        bases = self.rules.outputs.bases if self.rules.outputs else ()
        return any((base + b"/").startswith(self.path + b"/") for base in bases)

    def is_output(self, path: bytes) -> bool:
        return self.rules.outputs is not None and self.rules.outputs.selects(path)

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
        if role == REPORT:
            digest = hash_parts(stamp)
        elif stat.S_ISLNK(status.st_mode):
            digest = hash_parts(os.readlink(path), self.follow(path, role))
        elif not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            role, digest = SURROUNDING, hash_parts(b"%o" % status.st_mode)
        elif self.mode == DEPENDENCIES:
            # A new hard link to a package's file moves its ctime.
            digest = hash_parts(pack_stamps([hash(fields_without_ctime(status))]))
        elif role == SURROUNDING or status.st_size > _LARGEST_HASHED:
            digest = hash_parts(stamp)
        else:
            was = self.earlier.get(name)
            is_settled = not is_racy(status.st_ctime_ns, self.earlier_clock_ns)
            if was and was.role == role and was.stamp == stamp and is_settled:
                digest = was.digest
            else:
                digest = _hash_content(path, status) or hash_parts(stamp)
        if role == SOURCE or name not in self.entries:
            self.entries[name] = FolderEntry(role, digest, stamp)

    def follow(self, link: bytes, role: int) -> bytes:
        """Take in what a link leads to, and return its real path."""
        status = self.watch(link)
        if status is None:
            return b""
        real = os.path.realpath(link)
        if self.mode == DEPENDENCIES and (real + b"/").startswith(self.rules.other_packages):
            return real
        if stat.S_ISDIR(status.st_mode):
            # Of the links among installed packages, only those to packages under development lead further.
            if self.mode != DEPENDENCIES or (b"/node_modules/" in link and b"/node_modules/" not in real):
                self.linked.append(Visit(real, WHOLE if role == SOURCE else IGNORED))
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
            self.is_racy = True
            self.rules.racy_ctimes.append(status.st_ctime_ns)
        return status

    def summarise(self, role: int, parts: list[bytes]) -> bytes:
        parts += (name + b"\0" + entry.digest for name, entry in self.entries.items() if entry.role == role)
        return hash_parts(self.path, *parts) if parts else b""


def _prefixes(paths: Sequence[str]) -> tuple[bytes, ...]:
    return tuple(os.fsencode(path) + b"/" for path in paths)


def _access(status: os.stat_result) -> bytes:
    return b"%o %d %d\0" % (status.st_mode, status.st_uid, status.st_gid)


def _hash_content(path: bytes, status: os.stat_result) -> bytes | None:
    with contextlib.suppress(OSError):
        # The file may have become a named pipe since it was examined, and opening one would wait.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        try:
            digest = blake2b(_access(status), digest_size=HASH_SIZE)
            for _ in range(_LARGEST_HASHED // _CHUNK + 1):
                if not (chunk := os.read(descriptor, _CHUNK)):
                    return digest.digest()
                digest.update(chunk)
        finally:
            os.close(descriptor)
    return None
