"""Capturing a wrapped command's output, so that a digest can replace it and a kill loses none of it."""

import contextlib
import fcntl
import os
import select
import stat
import sys
import time
from collections.abc import Callable

from reran_core.process import write_all

LARGEST_LOG = 32 * 1024 * 1024
# Under the two minutes after which clients stop waiting and show what there is.
LONGEST_HOLD_S = 100.0
_GRACE_S = 0.1
_CHUNK = 1 << 16

Shorten = Callable[[bytes, int], bytes | None]
"""Takes the output and the exit status, and returns the text that replaces the output, or None."""
Settle = Callable[[int | None], None]
"""Call it after the run with the exit status, or with None if the run did not finish."""


def capture_output(shorten: Shorten) -> Settle:
    return _capture_in_file(shorten) or _capture_in_process(shorten)


def _capture_in_file(shorten: Shorten) -> Settle | None:
    """Let the command write to the client's file and rewrite that later. None if there is no such file."""
    before = os.fstat(1)
    if not stat.S_ISREG(before.st_mode) or not os.path.samestat(before, os.fstat(2)):
        return None
    try:
        file = os.open(_path_of_output(), os.O_RDWR)
    except OSError:
        return None
    if not os.path.samestat(before, os.fstat(file)):
        return None
    start = before.st_size

    def settle(exit_status: int | None) -> None:
        end = os.fstat(1).st_size
        if exit_status is None or not start < end <= start + LARGEST_LOG:
            return
        text = shorten(os.pread(file, end - start, start), exit_status)
        # A process that the command left behind may have written on.
        if text is not None and os.fstat(1).st_size == end:
            os.lseek(file, start, os.SEEK_SET)
            write_all(file, text)
            os.ftruncate(file, start + len(text))
            os.lseek(1, 0, os.SEEK_END)

    return settle


def _path_of_output() -> bytes:
    if sys.platform == "darwin":
        return fcntl.fcntl(1, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0")
    return b"/proc/self/fd/1"


def _capture_in_process(shorten: Shorten) -> Settle:
    """Hold output for a pipe in a detached process, which lets it through if we die or the run is long."""
    targets = (1,) if os.path.samestat(os.fstat(1), os.fstat(2)) else (1, 2)
    pipes = {target: os.pipe() for target in targets}
    status_in, status_out = os.pipe()
    done_in, done_out = os.pipe()
    if (parent := os.fork()) == 0:
        try:
            os.setsid()
            if os.fork() == 0:
                for descriptor in (0, status_out, done_in, *(writer for _, writer in pipes.values())):
                    with contextlib.suppress(OSError):
                        os.close(descriptor)
                streams = {reader: target for target, (reader, _) in pipes.items()}
                _Holder(streams).serve(status_in, done_out, shorten)
        finally:
            os._exit(0)
    os.waitpid(parent, 0)
    for descriptor in (status_in, done_out, *(reader for reader, _ in pipes.values())):
        os.close(descriptor)
    if not os.read(done_in, 1):
        raise ChildProcessError
    originals = {target: os.dup(target) for target in (1, 2)}
    for target in originals:
        os.dup2(pipes.get(target, pipes[1])[1], target)
    for _, writer in pipes.values():
        os.close(writer)

    def settle(exit_status: int | None) -> None:
        for target, original in originals.items():
            os.dup2(original, target)
        os.write(status_out, b"-" if exit_status is None else str(exit_status).encode())
        os.read(done_in, 1)

    return settle


class _Holder:
    def __init__(self, streams: dict[int, int]) -> None:
        self.streams = streams
        self.held: list[tuple[int, bytes]] | None = []
        self.size = 0

    def serve(self, status_in: int, done_out: int, shorten: Shorten) -> None:
        os.write(done_out, b"!")
        try:
            status = self.wait_for_status(status_in)
            deadline = time.monotonic() + _GRACE_S
            while self.streams and self.pump([], max(0, deadline - time.monotonic())):
                if time.monotonic() > deadline + _GRACE_S:
                    break
            if status.isdigit() and self.held and not self.streams:
                with contextlib.suppress(Exception):
                    if text := shorten(b"".join(data for _, data in self.held), int(status)):
                        self.held = [(1, text)]
        finally:
            self.release()
            os.close(done_out)
        while self.streams:
            self.pump([], None)

    def wait_for_status(self, status_in: int) -> bytes:
        deadline = time.monotonic() + LONGEST_HOLD_S
        while status_in not in self.pump([status_in], 1.0):
            if self.size > LARGEST_LOG or time.monotonic() > deadline:
                self.release()
        return os.read(status_in, 16)

    def pump(self, others: list[int], timeout: float | None) -> list[int]:
        ready: list[int] = select.select([*self.streams, *others], [], [], timeout)[0]
        for reader in set(ready) - set(others):
            data = os.read(reader, _CHUNK)
            self.size += len(data)
            if not data or not self.take(self.streams[reader], data):
                del self.streams[reader]
                os.close(reader)
        return ready

    def take(self, target: int, data: bytes) -> bool:
        """False if whoever read this stream has gone."""
        if self.held is not None:
            self.held.append((target, data))
            return True
        try:
            write_all(target, data)
        except OSError:
            return False
        return True

    def release(self) -> None:
        held, self.held = self.held or [], None
        for target, data in held:
            self.take(target, data)
