"""Fingerprints of a project's source and surroundings.

An earlier snapshot is the stat cache of the next. Checking it against the disk is nearly all the work of a
cache hit, so the code that reads files (`scan.py`) is imported only when something has changed.
"""

import contextlib
import os
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from reran_core.errors import UserError
from reran_core.state.records import HASH_SIZE, Scope, Snapshot
from reran_core.state.sealed import seal, unseal
from reran_core.state.timestamps import (
    COARSEST_TICK,
    SECOND,
    file_clock,
    is_local,
    is_racy,
    pack_stamps,
    path_signature,
    read_mounts,
    signature,
    stat_fields,
)

_FORMAT = 2
# A fork costs about as much as looking at 25 folders.
_FOLDERS_FOR_A_PROCESS = 50
_MOST_PROCESSES = 4


def take_snapshot(
    scope: Scope,
    previous: Snapshot | None = None,
    *,
    env: Mapping[str, str] | None = None,
    scratch: str | None = None,
    may_fork: bool = False,
) -> Snapshot:
    """Returns `previous` itself if stat calls prove it still true; then no file is read and git is not run.

    `scratch` is a folder in which to read the clock of a network file system. Only a process without
    threads may pass `may_fork`. Raises UserError for a tree that can't be fingerprinted.
    """
    if previous and previous.scope != scope:
        previous = None
    stale = stale_folders(previous.folders, may_fork=may_fork) if previous else set()
    if previous and not stale:
        return previous
    return _scan(scope, previous, stale, os.environ if env is None else env, scratch)


def _scan(
    scope: Scope, previous: Snapshot | None, stale: set[int], env: Mapping[str, str], scratch: str | None
) -> Snapshot:
    """If something is too new to vouch for, wait for the clock's next tick and look at it once more."""
    from reran_core.state.scan import Scan

    try:
        walk = Scan(scope, env, _read_clock(scope.root, scratch))
        snapshot = walk.snapshot(previous, stale)
        deadline = time.monotonic() + COARSEST_TICK / SECOND
        # A time far ahead means that the clock was set back. Such files are read again at every scan.
        recent = [ctime for ctime in walk.racy_ctimes if ctime <= time.time_ns() + COARSEST_TICK]
        if not recent:
            return snapshot
        while (
            is_racy(max(recent), clock_ns := _read_clock(scope.root, scratch)) and time.monotonic() < deadline
        ):
            time.sleep(0.004)
        return Scan(scope, env, clock_ns).snapshot(snapshot, stale_folders(snapshot.folders, may_fork=False))
    except OSError as error:
        place = os.fsdecode(error.filename or scope.root)
        raise UserError(f"can't be examined ({error.strerror})", file=place) from None


def _read_clock(root: str, scratch: str | None) -> int:
    if is_local(root, read_mounts()):
        return file_clock()
    if scratch is None or os.stat(scratch).st_dev != os.stat(root).st_dev:
        return file_clock() - COARSEST_TICK
    probe = os.path.join(scratch, f"{os.urandom(HASH_SIZE).hex()}.tmp")
    with open(probe, "xb") as file:
        now = os.fstat(file.fileno()).st_ctime_ns
    os.unlink(probe)
    return now


def encode_snapshot(snapshot: Snapshot, secret: bytes = b"") -> bytes:
    """The snapshot as bytes. Pass a `secret` if they are kept where others can write."""
    return seal((_FORMAT, *snapshot), secret)


def decode_snapshot(data: bytes, secret: bytes = b"") -> Snapshot | None:
    fields = unseal(data, secret)
    return Snapshot(*fields[1:]) if fields and fields[0] == _FORMAT else None


def stale_folders(folders: Sequence[tuple[Any, ...]], *, may_fork: bool) -> set[int]:
    """The positions of the records that no longer match the disk.

    Large trees are shared among processes, since threads would only queue for the interpreter.
    """
    wanted = min(os.cpu_count() or 1, _MOST_PROCESSES, len(folders) // _FOLDERS_FOR_A_PROCESS)
    count = max(wanted, 1) if may_fork else 1
    helpers = {first: _start_helper(folders[first::count]) for first in range(1, count)}
    stale = set()
    for first in range(count):
        share = folders[first::count]
        answers = _read_answers(helpers.get(first))
        if len(answers) != len(share):
            answers = bytes(map(_is_current, share))
        stale |= {first + at * count for at, current in enumerate(answers) if not current}
    return stale


def _is_current(fields: tuple[Any, ...]) -> bool:
    (path, _, _, _), stamp, names, stamps, watched = fields[:5]
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return bool(not names and stamp == path_signature(path))
    try:
        found = map(partial(os.lstat, dir_fd=descriptor), names.split(b"\0")[:-1])
        return (
            signature(os.fstat(descriptor)) == stamp
            and pack_stamps(list(map(hash, map(stat_fields, found)))) == stamps
            and all(path_signature(other) == was for other, was in watched)
        )
    except OSError:
        return False
    finally:
        os.close(descriptor)


def _start_helper(share: Sequence[tuple[Any, ...]]) -> tuple[int, int] | None:
    reading, writing = os.pipe()
    try:
        pid = os.fork()
    except OSError:
        pid = None
    if pid == 0:
        try:
            os.close(reading)
            with open(writing, "wb") as pipe:
                pipe.write(bytes(map(_is_current, share)))
        finally:
            os._exit(0)
    os.close(writing)
    if pid is None:
        os.close(reading)
        return None
    return pid, reading


def _read_answers(helper: tuple[int, int] | None) -> bytes:
    if helper is None:
        return b""
    with open(helper[1], "rb") as pipe:
        answers = pipe.read()
    # With SIGCHLD ignored, the system has reaped the helper already.
    with contextlib.suppress(ChildProcessError):
        os.waitpid(helper[0], 0)
    return answers
