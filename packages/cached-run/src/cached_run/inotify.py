"""Which files any process opens in some folders, from Linux's inotify. It needs no privileges."""

import contextlib
import os
import struct
import sys
from collections.abc import Iterable

_IN_OPEN = 0x20
_IN_Q_OVERFLOW = 0x4000
_IN_ISDIR = 0x40000000
_EVENT = struct.Struct("iIII")
_MOST_WATCHES = 4000


class OpenWatch:
    """Raises OSError where the system has no inotify, or has no watch left for one of the paths."""

    def __init__(self, paths: Iterable[str]) -> None:
        if sys.platform != "linux":
            raise OSError("this system has no inotify")
        try:
            import ctypes
        except ImportError as error:
            raise OSError(error) from None
        library = ctypes.CDLL(None)
        self.descriptor = library.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self.descriptor < 0:
            raise OSError("inotify could not start")
        self.paths: dict[int, str] = {}
        for path in paths:
            watch = library.inotify_add_watch(self.descriptor, os.fsencode(path), _IN_OPEN)
            if (watch < 0 and os.path.exists(path)) or len(self.paths) > _MOST_WATCHES:
                self.close()
                raise OSError(f"{path} can't be watched")
            self.paths[watch] = path

    def opened(self) -> set[str] | None:
        """What was opened since the last call; a folder ends in a slash. None if events were lost."""
        found = set()
        with contextlib.suppress(BlockingIOError):
            while data := os.read(self.descriptor, 1 << 16):
                at = 0
                while at < len(data):
                    watch, mask, _, size = _EVENT.unpack_from(data, at)
                    name = os.fsdecode(data[at + _EVENT.size : at + _EVENT.size + size].rstrip(b"\0"))
                    at += _EVENT.size + size
                    if mask & _IN_Q_OVERFLOW:
                        return None
                    if mask & _IN_OPEN:
                        path = os.path.join(self.paths[watch], name).rstrip("/")
                        found.add(f"{path}/" if mask & _IN_ISDIR else path)
        return found

    def close(self) -> None:
        os.close(self.descriptor)
