"""Named locks, as bytes of one file. The system frees them when a process ends, however it ends."""

import contextlib
import errno
import fcntl
import os
import time
from collections.abc import Callable, Iterator

from cached_run.hashing import fingerprint

_LONGEST_PAUSE_S = 0.05

# Closing any descriptor of a file would free all this process's locks on it, so each is opened once.
_descriptors: dict[str, int] = {}


@contextlib.contextmanager
def locked(folder: str, name: str, *, waits: Callable[[float], bool]) -> Iterator[bool]:
    """Yields whether it had to wait. `waits` is asked with the seconds so far.

    Once it says no, or where locks don't work, this goes on without the lock.
    """
    if folder not in _descriptors:
        flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
        _descriptors[folder] = os.open(os.path.join(folder, "lock"), flags, 0o600)
    descriptor, offset = _descriptors[folder], int(fingerprint(name), 16) % 2**31
    began = time.monotonic()
    pause = 0.0
    while _is_held_elsewhere(descriptor, offset) and waits(time.monotonic() - began):
        pause = min(pause + 0.002, _LONGEST_PAUSE_S)
        time.sleep(pause)
    try:
        yield bool(pause)
    finally:
        with contextlib.suppress(OSError):
            fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, offset)


def _is_held_elsewhere(descriptor: int, offset: int) -> bool:
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EAGAIN)
    return False
