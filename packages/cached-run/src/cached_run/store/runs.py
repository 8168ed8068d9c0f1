"""A stored run and its log: writing them, loading them, and playing the log back in chunks."""

import contextlib
import os
import struct
import sys
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cached_run.store.folder import CacheFolder
from cached_run.store.reach import Exemptions, StoredReach
from reran_core.process import write_all
from reran_core.state.timestamps import path_signature

# It counts time asleep, and nobody can set it.
_STEADY_CLOCK = time.CLOCK_BOOTTIME if sys.platform == "linux" else time.CLOCK_MONOTONIC
_CHUNK = 1 << 20
_OFFSET = struct.Struct("<Q")
_MOST_SWITCHES = 250_000


class StoredLog(NamedTuple):
    name: str
    size: int
    modified_ns: int
    stderr_spans: bytes | None
    """Offsets at which the stream switches, starting with stdout. None if the two can't be told apart."""
    in_order: bool
    """The two streams alternate exactly as they were written."""


TERMINAL = "the terminal"
"""The name under which its presence and size stand among a caller's variables."""


class Caller(NamedTuple):
    """What tells a call in a git hook from the same call in a shell."""

    in_git_hook: bool
    adds_programs: bool
    """The hook put programs on PATH that the shell doesn't have."""
    variables: tuple[tuple[str, str], ...]
    """Those that a hook may set, hashed. They count only between two calls outside hooks."""
    left_out: tuple[tuple[str, str], ...]
    """A hook's, a shell's and a session's variables, hashed. Each counts for code that names it."""


class Conditions(NamedTuple):
    """What must hold, besides the key, for a stored run to answer."""

    surroundings: str
    """Git-ignored files, as the run left them."""
    git: str
    """HEAD, refs and the index. Empty for a run that didn't look at them."""
    reports: Mapping[str, str | None]
    """The reports that it wrote or names, as it left them."""
    reads_reports: bool
    """It reads the reports of other checks, so all of them count."""
    tool_caches: frozenset[str]
    """The tools' own caches, which must still be there."""
    tool_cache_files: Mapping[str, int]
    """For a failure, also what those held."""
    caller: Caller
    reach: StoredReach
    exemptions: Exemptions
    times: str
    """The times of the source files."""
    goes_by_times: bool
    measures_terminal: bool
    lists_folders: bool
    """It runs code that lists folders, and so may meet a report or a tool's cache that comes later."""
    listed: Mapping[str, bool]
    """The folders that a traced test listed, and whether each is a top that any runner lists."""
    named_caches: frozenset[str]
    """The names of the tools' caches that its code reads from."""


class Moment(NamedTuple):
    wall: float
    steady: float


class StoredRun(NamedTuple):
    key: str
    status: int
    seconds: float
    tracing_seconds: float
    """The part of `seconds` that the command would not have taken without us."""
    ended: Moment
    error_count: int
    digest: str
    conditions: Conditions
    log: StoredLog
    ttl: float
    epoch: str | None
    """The journal's, when the run began. None for a check that depends only on files."""

    @property
    def began(self) -> float:
        return self.ended.wall - self.seconds

    def age(self) -> float:
        """Seconds since the run; negative if the clock was set back past it. A smaller step gains no time."""
        present = now()
        wall, steady = present.wall - self.ended.wall, present.steady - self.ended.steady
        return wall if wall < 0 else max(wall, steady)


def now() -> Moment:
    return Moment(time.time(), time.clock_gettime(_STEADY_CLOCK))


def tool_cache_stamp(path: str) -> int:
    """A file's stat signature, or for a folder just that it is there."""
    return 1 if os.path.isdir(path) else path_signature(path)


def load_run(cache: CacheFolder, key: str) -> StoredRun | None:
    stored: StoredRun | None = cache.load(f"{key}.entry")
    return stored if stored and stored.key == key else None


def save_run(cache: CacheFolder, stored: StoredRun) -> None:
    cache.save(f"{stored.key}.entry", stored)


def forget_run(cache: CacheFolder, key: str) -> None:
    cache.remove(f"{key}.entry")


def open_log(cache: CacheFolder, log: StoredLog) -> int | None:
    """A descriptor, if the log is as it was stored. Holding it keeps a `clean` from taking the log away."""
    try:
        descriptor = os.open(cache.file(log.name), os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    status = os.fstat(descriptor)
    if (status.st_size, status.st_mtime_ns) == (log.size, log.modified_ns):
        return descriptor
    os.close(descriptor)
    return None


class LogWriter:
    """Writes a run's output as it comes. A log that can't be written is dropped, and `fault` says why.

    The file has no name until it is kept, so a log with a credential is not left behind even by a crash.
    """

    def __init__(self, cache: CacheFolder, max_size: int) -> None:
        self.cache = cache
        self.max_size = max_size
        self.stem = os.urandom(12).hex()
        self.descriptor: int | None = self._create()
        cache.remove(f"{self.stem}.part")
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

    def chunks(self, start: int = 0) -> Iterator[bytes]:
        assert self.descriptor is not None
        while chunk := os.pread(self.descriptor, _CHUNK, start):
            yield chunk
            start += len(chunk)

    def keep(self, *, merged: bool, in_order: bool) -> StoredLog:
        with open(self._create(), "wb") as copy:
            copy.writelines(self.chunks())
        name = f"{self.stem}.log"
        os.replace(self.cache.file(f"{self.stem}.part"), self.cache.file(name))
        spans = None if self.switches is None or (merged and self.size) else bytes(self.switches)
        return StoredLog(name, self.size, os.stat(self.cache.file(name)).st_mtime_ns, spans, in_order)

    def discard(self) -> None:
        descriptor, self.descriptor = self.descriptor, None
        with contextlib.suppress(OSError):
            if descriptor is not None:
                os.close(descriptor)
            self.cache.remove(f"{self.stem}.part")

    def _create(self) -> int:
        return os.open(self.cache.file(f"{self.stem}.part"), os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)


def can_replay(log: StoredLog, *, merged: bool) -> bool:
    """Whether a replay is exact. One destination needs the writes' order; two need to know the streams."""
    return log.in_order if merged else log.stderr_spans is not None


def replay(descriptor: int, log: StoredLog) -> None:
    ends = [end for (end,) in _OFFSET.iter_unpack(log.stderr_spans or b"")]
    at = 0
    for number, end in enumerate((*ends, log.size)):
        while at < end:
            data = os.pread(descriptor, min(_CHUNK, end - at), at)
            if not data:
                raise OSError(0, "the log was cut short while it was being read")
            write_all(1 + number % 2, data)
            at += len(data)
