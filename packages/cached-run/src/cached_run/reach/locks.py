"""The files that other processes hold, which a test may meet. Only Linux lists them."""

import contextlib
import os
from collections.abc import Collection, Iterator


def locked_inodes() -> frozenset[int]:
    """The files that some process holds a lock on. An overlay file system misreports their devices."""
    with contextlib.suppress(OSError), open("/proc/locks") as lines:
        places = (word for word in lines.read().split() if word.count(":") == 2)
        return frozenset(int(place.rpartition(":")[2]) for place in places)
    return frozenset()


def locked_among(files: Collection[str], inodes: Collection[int]) -> Iterator[str]:
    """The files that another process holds. A pid file is held while its process is alive."""
    for file in files:
        with contextlib.suppress(OSError):
            is_locked = inodes and os.stat(file).st_ino in inodes
            if is_locked or (file.endswith(".pid") and _names_a_process(file)):
                yield file


def _names_a_process(file: str) -> bool:
    from cached_run.reach.texts import read_small_text  # Few hits come this far.

    pid = read_small_text(file).partition("\n")[0].strip()
    return pid.isdecimal() and os.path.exists(f"/proc/{pid}")
