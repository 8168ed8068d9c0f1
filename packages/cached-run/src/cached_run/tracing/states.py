"""How a path stands, in as much detail as a run has learnt of it."""

import contextlib
import os
import re
import stat
from zlib import crc32

from cached_run.store.folder import fingerprint
from reran_core.errors import UserError
from reran_core.files import read_bytes
from reran_core.state.timestamps import signature

KIND, CONTENT, NAMES, TEXT, MOUNT, SIZE, FAILURES = range(7)
"""What is there, if anything, and whose; a file's times and size; a folder's entries; what a file says; the
options of a file system, such as `noexec`; a folder's own size.

The last is for Jest's and Vitest's record of their last run: the files that failed, which they run first.
"""
ABSENT = 0
_LARGEST_DIGESTED = 1 << 20
_FAILED_FILE = rb'"([^"]+)"(?::\[0,|,\{[^}]*"failed":true)'


def look_at(path: str) -> tuple[int, int, int, int]:
    """A path's states at the depths KIND and CONTENT, which tell where a link leads, its ctime and size."""
    link = 0
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            link = (crc32(os.fsencode(os.path.realpath(path))) + 1) << 16
            status = os.stat(path)
    except (OSError, ValueError):
        return link, link, 0, 0
    owner = status.st_uid << 32 | status.st_gid
    # No mode tells of an access list, or of a file that is marked immutable.
    owner |= os.access(path, os.W_OK) << 64
    return owner << 64 | link | status.st_mode, link ^ signature(status), status.st_ctime_ns, status.st_size


def mode_in(kind: int) -> int:
    """The file's mode, which is the part of a KIND state below the link's and the owner's."""
    return kind & 0xFFFF


def is_link_in(kind: int) -> bool:
    return kind % 2**64 != mode_in(kind)


def names(folder: str) -> frozenset[bytes]:
    """A folder's entries with their types, `.` among them, less the bytecode that any import leaves."""
    try:
        with os.scandir(os.fsencode(folder)) as listing:
            entries = (each.name + _type_of(each) for each in listing if each.name != b"__pycache__")
            return frozenset([b".", *entries])
    except OSError:
        return frozenset()


def checksum(entries: frozenset[bytes]) -> int:
    return crc32(b"\0".join(sorted(entries)))


def _type_of(entry: os.DirEntry[bytes]) -> bytes:
    return b"/link" if entry.is_symlink() else b"/" if entry.is_dir() else b""


def digest(file: str) -> str:
    """Empty for all but a small file."""
    try:
        return fingerprint(read_bytes(file, _LARGEST_DIGESTED))
    except UserError:
        return ""


def state(path: str, depth: int) -> int:
    if depth == TEXT:
        return crc32(digest(path).encode())
    if depth in (MOUNT, SIZE):
        with contextlib.suppress(OSError):
            return os.statvfs(path).f_flag if depth == MOUNT else os.stat(path).st_size
        return ABSENT
    if depth == FAILURES:
        with contextlib.suppress(OSError), open(path, "rb") as record:
            return crc32(b"\0".join(sorted(re.findall(_FAILED_FILE, record.read()))))
        return ABSENT
    return checksum(names(path)) if depth == NAMES else look_at(path)[depth]
