"""How a path stands, in as much detail as a run has learnt of it."""

import os
import stat
from zlib import crc32

from cached_run.store.folder import fingerprint
from reran_core.errors import UserError
from reran_core.files import read_bytes
from reran_core.state.timestamps import signature

KIND, CONTENT, NAMES = range(3)
"""Whether it is there and what it is; a file's times and size as well; a folder's entries as well."""
ABSENT = 0
_LARGEST_DIGESTED = 1 << 20


def kind_and_content(path: str) -> tuple[int, int]:
    """The first is a mode in its lowest 16 bits. Both also tell where a link leads."""
    link = 0
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            link = (crc32(os.fsencode(os.path.realpath(path))) + 1) << 16
            status = os.stat(path)
    except (OSError, ValueError):
        return link, link
    return link | status.st_mode, link ^ signature(status)


def names(folder: str) -> int:
    """Python makes its folder for bytecode wherever any command imports a module."""
    try:
        return crc32(b"/".join(sorted({*os.listdir(os.fsencode(folder))} - {b"__pycache__"}))) + 1
    except OSError:
        return ABSENT


def digest(file: str) -> str:
    """Empty for all but a small file."""
    try:
        return fingerprint(read_bytes(file, _LARGEST_DIGESTED))
    except UserError:
        return ""


def state(path: str, depth: int) -> int:
    return names(path) if depth == NAMES else kind_and_content(path)[depth]
