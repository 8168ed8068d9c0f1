"""Writing a run's output to its log, and playing it back. Neither holds more than a chunk in memory."""

import contextlib
import os
import struct

from cached_run.store.entries import Log
from cached_run.store.folder import CacheFolder
from reran_core.process import write_all

_CHUNK = 1 << 20
_OFFSET = struct.Struct("<Q")
_MOST_SWITCHES = 250_000


class LogWriter:
    """A log that can't be written is dropped, and `fault` says why. The command never notices."""

    def __init__(self, cache: CacheFolder, max_size: int) -> None:
        self.cache = cache
        self.max_size = max_size
        self.stem = os.urandom(12).hex()
        self.file = cache.file(f"{self.stem}.part")
        self.descriptor: int | None = os.open(self.file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        self.fault = ""
        self.size = 0
        self.stream = 1
        self.switches: bytearray | None = bytearray()

    def add(self, stream: int, data: bytes) -> None:
        if self.descriptor is None:
            return
        if stream != self.stream and self.switches is not None:
            self.stream = stream
            self.switches += _OFFSET.pack(self.size)
            if len(self.switches) > _MOST_SWITCHES * _OFFSET.size:
                self.switches = None
        self.size += len(data)
        try:
            if self.size > self.max_size:
                raise OSError(0, "the output is larger than `maxSize`")
            write_all(self.descriptor, data)
        except OSError as error:
            self.fault = error.strerror or str(error)
            self.discard()

    def keep(self, *, merged: bool, in_order: bool) -> Log:
        assert self.descriptor is not None
        descriptor, self.descriptor = self.descriptor, None
        os.close(descriptor)
        name = f"{self.stem}.log"
        os.replace(self.file, self.cache.file(name))
        spans = None if self.switches is None or (merged and self.size) else bytes(self.switches)
        return Log(name, self.size, os.stat(self.cache.file(name)).st_mtime_ns, spans, in_order)

    def discard(self) -> None:
        descriptor, self.descriptor = self.descriptor, None
        with contextlib.suppress(OSError):
            os.unlink(self.file)
        if descriptor is not None:
            with contextlib.suppress(OSError):
                os.close(descriptor)


def can_replay(log: Log, *, merged: bool) -> bool:
    """One destination needs the order of the writes; two need to know which bytes were stderr."""
    return log.in_order if merged else log.stderr_spans is not None


def replay(descriptor: int, log: Log) -> None:
    ends = [end for (end,) in _OFFSET.iter_unpack(log.stderr_spans or b"")]
    at = 0
    for number, end in enumerate((*ends, log.size)):
        while at < end:
            data = os.pread(descriptor, min(_CHUNK, end - at), at)
            if not data:
                raise OSError(0, "the log was cut short while it was being read")
            write_all(1 + number % 2, data)
            at += len(data)
