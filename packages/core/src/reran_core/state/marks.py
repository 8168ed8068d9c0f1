"""Proof that nothing in a tree has changed since a moment, for no cost at that moment.

Every write, rename, chmod and link sets a ctime to the present, and no program can set it back. So the
tree is as it was if all its ctimes are older than the mark, and the clock has not been stepped since.
"""

import os
import stat
import sys
import time
from operator import attrgetter
from typing import NamedTuple

from reran_core.state.roots import git_folders, is_within, read_pointer
from reran_core.state.timestamps import COARSEST_TICK, file_clock, is_local, is_racy, read_mounts

_CLOCK_TOLERANCE = 2_000_000
# macOS slews the wall clock but not the monotonic one, by up to this share of the time that passes.
_FASTEST_SLEW = 500e-6
_MOST_LINKS_IN_A_PATH = 40
_BATCH = 4096

_ctime = attrgetter("st_ctime_ns")
_device = attrgetter("st_dev")
_owner = attrgetter("st_uid")


class Mark(NamedTuple):
    time_ns: int
    # The wall clock less the monotonic one: it moves when the clock is stepped or slewed, and in sleep.
    clock_offset_ns: int
    # The boot, the root folder's identity and what is mounted below it.
    place: str


class _ChangedError(Exception):
    pass


def take_mark(root: str) -> Mark:
    """Note the present. Writes nothing, and takes the same time for any size of tree."""
    return Mark(file_clock() - _CLOCK_TOLERANCE, _clock_offset(), _place(os.path.realpath(root)))


def first_change(root: str, mark: Mark, *, budget_s: float, owner: int | None = None) -> str | None:
    """None if nothing under `root` has changed since the mark; else the path that has, or the doubt.

    Ignored files count and links are followed. The git folder is left to `git_state`. With `owner`, a file in
    the tree that belongs to anyone else is a doubt.
    """
    root = os.path.realpath(root)
    if _place(root) != mark.place:
        return "the machine was restarted, or the project folder was replaced"
    # A clock that has fallen behind may have stamped a later write with an earlier time.
    drift = _clock_offset() - mark.clock_offset_ns
    if abs(drift) > _CLOCK_TOLERANCE + (time.time_ns() - mark.time_ns) * _FASTEST_SLEW:
        return "the clock was changed"
    try:
        _ChangeSearch(root, mark.time_ns + min(drift, 0), time.monotonic() + budget_s, owner).run()
    except _ChangedError as change:
        return str(change)
    except OSError as error:
        return f"{error.filename or root} could not be examined ({error.strerror})"
    was_stepped = abs(_clock_offset() - mark.clock_offset_ns - drift) > _CLOCK_TOLERANCE
    return "the clock was changed" if was_stepped or time.time_ns() < mark.time_ns else None


def _clock_offset() -> int:
    # Being descheduled between two readings would look like a step, so take the tightest of a few.
    readings = [(time.monotonic_ns(), time.time_ns(), time.monotonic_ns()) for _ in range(3)]
    before, wall, _ = min(readings, key=lambda reading: reading[2] - reading[0])
    return wall - before


def _place(root: str) -> str:
    try:
        status = os.stat(root)
    except OSError:
        return os.urandom(8).hex()
    place = f"{status.st_dev}:{status.st_ino}"
    if sys.platform == "linux":
        below = sorted(point for point in read_mounts() if is_within(point, root))
        place += f":{read_pointer('/proc/sys/kernel/random/boot_id')}:{below!a}"
    return place


class _ChangeSearch:
    def __init__(self, root: str, since_ns: int, deadline: float, owner: int | None) -> None:
        self.owner = owner
        self.root = root
        self.since_ns = since_ns
        self.deadline = deadline
        self.mounts = read_mounts()
        self.local_devices: set[int] = set()
        self.resolved: dict[tuple[str, str], str | None] = {}
        self.seen = {root}
        self.pending = [root]
        folders = git_folders(root)
        self.submodule_records = os.path.join(folders[0], "modules") if folders else None

    def run(self) -> None:
        while self.pending:
            folder = self.pending.pop()
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                self.examine_folder(folder, descriptor)
            finally:
                os.close(descriptor)

    def examine_folder(self, folder: str, descriptor: int) -> None:
        with os.scandir(descriptor) as listing:
            entries = list(listing)
        files = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
        self.check(folder, os.fstat(descriptor))
        self.check_budget()
        for start in range(0, len(files), _BATCH):
            names = files[start : start + _BATCH]
            found = [os.lstat(name, dir_fd=descriptor) for name in names]
            if (
                self.owner is not None
                and set(map(_owner, found)) != {self.owner}
                and is_within(folder, self.root)
            ):
                raise _ChangedError(f"{self.name(folder)} holds another user's files")
            recent = max(map(_ctime, found)) + COARSEST_TICK >= self.since_ns
            if recent or not self.local_devices.issuperset(map(_device, found)):
                for name, status in zip(names, found, strict=True):
                    if status.st_dev not in self.local_devices or is_racy(status.st_ctime_ns, self.since_ns):
                        self.check(os.path.join(folder, name), status)
            self.check_budget()
        if folder != self.root and ".git" in files:
            self.enter_git_folders(folder)
        if len(files) == len(entries):
            return
        for entry in entries:
            if entry.is_file(follow_symlinks=False) or (entry.name == ".git" and folder == self.root):
                continue
            if entry.is_dir(follow_symlinks=False):
                self.enter(os.path.join(folder, entry.name))
            else:
                self.follow(folder, entry.name)

    def enter(self, folder: str) -> None:
        if folder not in self.seen:
            self.seen.add(folder)
            self.pending.append(folder)

    def enter_git_folders(self, checkout: str) -> None:
        """`git_state` covers submodules. The records of any other nested checkout count as plain files."""
        for folder in git_folders(checkout) or ():
            if not (self.submodule_records and is_within(folder, self.submodule_records)):
                self.enter(folder)

    def follow(self, folder: str, name: str) -> None:
        self.check_budget()
        target = self.resolve(folder, name, _MOST_LINKS_IN_A_PATH)
        if target is None or target == os.devnull or target in self.seen:
            return
        status = os.lstat(target)
        if stat.S_ISDIR(status.st_mode):
            self.enter(target)
        elif stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode):
            raise _ChangedError(f"{self.name(target)} is a device")
        else:
            self.check(target, status)

    def resolve(self, folder: str, path: str, links_left: int) -> str | None:
        """The real path that `path` leads to, if every step of the way is as it was. None: nowhere."""
        place: str | None = "/" if path.startswith("/") else folder
        for name in path.split("/"):
            if place is None:
                break
            if name == "..":
                place = os.path.dirname(place)
            elif name not in ("", "."):
                if (place, name) not in self.resolved:
                    self.resolved[place, name] = self.step(place, name, links_left)
                place = self.resolved[place, name]
        return place

    def step(self, folder: str, name: str, links_left: int) -> str | None:
        path = os.path.join(folder, name)
        if path in ("/dev", os.devnull):
            return path
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            self.check(folder, os.lstat(folder))
            return None
        if stat.S_ISLNK(status.st_mode):
            self.check(path, status)
            return self.resolve(folder, os.readlink(path), links_left - 1) if links_left else None
        self.check_device(path, status)
        # Putting something else under this name stamps both it and its folder; a busy /tmp stamps only one.
        is_new = is_racy(status.st_ctime_ns, self.since_ns)
        if is_new and is_racy(os.lstat(folder).st_ctime_ns, self.since_ns):
            raise _ChangedError(self.name(path))
        return path

    def check(self, path: str, status: os.stat_result) -> None:
        self.check_device(path, status)
        if is_racy(status.st_ctime_ns, self.since_ns):
            raise _ChangedError(self.name(path))

    def check_device(self, path: str, status: os.stat_result) -> None:
        if status.st_dev not in self.local_devices:
            if not is_local(path, self.mounts):
                raise _ChangedError(f"{self.name(path)} is on a file system whose timestamps prove nothing")
            self.local_devices.add(status.st_dev)

    def check_budget(self) -> None:
        if time.monotonic() >= self.deadline:
            raise _ChangedError("the project is too large to examine in the time allowed")

    def name(self, path: str) -> str:
        return os.path.relpath(path, self.root) if is_within(path, self.root) else path
