"""What any process does to the files in some folders, from Linux's inotify. It needs no privileges."""

import contextlib
import os
import struct
import sys
import threading
from collections.abc import Iterable

_IN_OPEN = 0x20
_READS = 0x1 | 0x10  # IN_ACCESS, IN_CLOSE_NOWRITE
_WRITES = 0x8 | 0x80 | 0x200  # IN_CLOSE_WRITE, IN_MOVED_TO, IN_DELETE
_CREATES = 0x80 | 0x100  # IN_MOVED_TO, IN_CREATE
_IN_Q_OVERFLOW = 0x4000
_IN_MASK_ADD = 0x20000000
_IN_ISDIR = 0x40000000
_EVENT = struct.Struct("iIII")
_MOST_WATCHES = 4000
_PAUSE_S = 0.02


class OpenWatch:
    """Raises OSError where the system has no inotify, or has no watch left for one of the paths."""

    def __init__(self, paths: Iterable[str]) -> None:
        if sys.platform != "linux":
            raise OSError("this system has no inotify")
        try:
            import ctypes
        except ImportError as error:
            raise OSError(error) from None
        self.library = ctypes.CDLL(None)
        self.descriptor: int = self.library.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self.descriptor < 0:
            raise OSError("inotify could not start")
        self.paths: dict[int, str] = {}
        self.opened: set[str] = set()
        """A folder ends in a slash."""
        self.traced: set[str] = set()
        """The files and folders whose reads and writes are seen as well."""
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.written_after_read: set[str] = set()
        self.new: set[str] = set()
        """What was made in any watched folder, or moved there."""
        self.awaiting: set[str] = set()
        """The folders that were given to `notice_new_files`."""
        self.lost_events = False
        self.stopped, self.taking = threading.Event(), threading.Lock()
        for path in paths:
            if not self.add(path, _IN_OPEN) and os.path.exists(path):
                os.close(self.descriptor)
                raise OSError(f"{path} can't be watched")
        threading.Thread(target=self.keep_up, daemon=True).start()

    def add(self, path: str, mask: int) -> bool:
        if len(self.paths) > _MOST_WATCHES:
            return False
        with self.taking:
            watch = self.library.inotify_add_watch(self.descriptor, os.fsencode(path), mask | _IN_MASK_ADD)
            if watch >= 0:
                self.paths.setdefault(watch, path)
        return bool(watch >= 0)

    def trace(self, paths: Iterable[str]) -> None:
        self.traced.update(path for path in paths if self.add(path, _READS | _WRITES))

    def notice_opens(self, folders: Iterable[str]) -> None:
        for folder in folders:
            self.add(folder, _IN_OPEN | _CREATES)

    def notice_new_files(self, folders: Iterable[str]) -> None:
        for folder in folders:
            self.awaiting.add(folder)
            self.add(folder, _CREATES)

    @property
    def created(self) -> set[str]:
        """The part of `new` that lies in a traced or an awaiting folder."""
        folders = self.awaiting | self.traced
        return {path for path in self.new if os.path.dirname(path) in folders}

    def keep_up(self) -> None:
        """The system's queue is short. Closing it is slow, so that is done here too."""
        while not self.stopped.wait(_PAUSE_S):
            self.take_events()
        os.close(self.descriptor)

    def take_events(self) -> None:
        with self.taking, contextlib.suppress(BlockingIOError):
            while not self.stopped.is_set() and (data := os.read(self.descriptor, 1 << 16)):
                at = 0
                while at < len(data):
                    watch, mask, _, size = _EVENT.unpack_from(data, at)
                    name = os.fsdecode(data[at + _EVENT.size : at + _EVENT.size + size].rstrip(b"\0"))
                    at += _EVENT.size + size
                    if mask & _IN_Q_OVERFLOW:
                        self.lost_events = True
                    else:
                        self.note(os.path.join(self.paths[watch], name).rstrip("/"), mask)

    def note(self, path: str, mask: int) -> None:
        if mask & _CREATES:
            self.new.add(path)
        if mask & _IN_OPEN:
            self.opened.add(f"{path}/" if mask & _IN_ISDIR else path)
        elif mask & _READS and not mask & _IN_ISDIR:
            self.read.add(path)
        elif mask & _WRITES:
            self.written.add(path)
            if path in self.read:
                self.written_after_read.add(path)

    def stop(self) -> None:
        self.take_events()
        with self.taking:
            self.stopped.set()
