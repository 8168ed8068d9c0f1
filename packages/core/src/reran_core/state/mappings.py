"""The files that are mapped into memory for writing. Such a write can leave a file's times alone."""

import contextlib
import os
import re
from collections.abc import Iterator

_SHARED_WRITABLE_MAPPING = re.compile(rb" .w.s \S+ \S+ \d+ +(/.*)")


def mapped_for_writing() -> Iterator[str]:
    """By their real paths. Only Linux tells, and only of the user's own processes."""
    with contextlib.suppress(FileNotFoundError):
        for process in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError), open(f"/proc/{process}/maps", "rb") as table:
                yield from map(os.fsdecode, _SHARED_WRITABLE_MAPPING.findall(table.read()))
