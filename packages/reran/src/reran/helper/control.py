"""Finding, starting and stopping the helper. A signal is the only protocol, so any version can stop any."""

import _socket
import contextlib
import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys
import time
from typing import Literal, NamedTuple

from reran import bootstrap
from reran.store.home import PRIVATE_FILE, make_private_folder
from reran_core.clients.events import Environment
from reran_core.files import write_atomically

STARTING = "helper/starting"
# Where a helper can't run, hooks must not pay for one attempt each.
_RETRY_AFTER_S = 30
_LONGEST_START_S = 10
_LEAVING_WAIT_S = 2
_DARWIN_LOCAL_PEERPID = (0, 2)
# The helper outlives the session that started it, and gets each hook's environment with the call.
_INHERITED = ("HOME", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "PATH", "TMPDIR")

State = Literal["ours", "older", "foreign", "hung"]


class Found(NamedTuple):
    pid: int
    """0 if it runs in another process namespace."""
    state: State
    """`foreign`: installed later than this copy, or with another view of the files."""


def find(home: str) -> Found | None:
    try:
        with contextlib.closing(bootstrap.connect(home)) as link:
            pid = _peer(link)
            try:
                greeting = link.recv(256)
            except TimeoutError:
                return Found(pid, "hung")
    except OSError:
        return None
    return Found(pid, _compare(greeting.split(), bootstrap.identity().split())) if greeting else None


def _compare(theirs: list[bytes], ours: list[bytes]) -> State:
    if theirs == ours:
        return "ours"
    is_older = theirs[0].isdigit() and int(theirs[0]) < int(ours[0])
    return "older" if is_older and theirs[-1] == ours[-1] else "foreign"


def _peer(link: _socket.socket) -> int:
    if sys.platform == "linux":
        credentials = link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        return int(struct.unpack("3i", credentials)[0])
    return link.getsockopt(*_DARWIN_LOCAL_PEERPID)


def ensure_started(home: str, env: Environment) -> None:
    """Start a helper, unless a fit one runs or is starting. Doesn't wait for it."""
    stamp = os.path.join(home, STARTING)
    folder = os.open(make_private_folder(os.path.dirname(stamp)), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if _age(stamp) < _RETRY_AFTER_S or ((found := find(home)) and found.state in ("ours", "foreign")):
            return
        _kill_listener(home)
        write_atomically(stamp, b"", PRIVATE_FILE)
    finally:
        os.close(folder)
    subprocess.Popen(
        [sys.executable, "-IS", bootstrap.HOOK_SCRIPT, "--serve", home],
        env={name: env[name] for name in _INHERITED if name in env},
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def stop(home: str) -> int | None:
    """End the helper, also one that is only just starting. Returns its process id, if there was one."""
    while _age(os.path.join(home, STARTING)) < _LONGEST_START_S:
        time.sleep(0.02)
    return _kill_listener(home)


def kill(link: _socket.socket, home: str) -> None:
    """End the helper behind a connection, and wait until it can do no more. It has nothing to tidy up."""
    with contextlib.suppress(OSError):
        if (pid := _peer(link)) > 0:
            os.kill(pid, signal.SIGKILL)
            link.settimeout(_LEAVING_WAIT_S)
            while link.recv(1 << 16):
                pass
        else:
            # Out of a signal's reach, it leaves when it sees its socket gone.
            os.unlink(os.path.join(home, bootstrap.SOCKET))


def _kill_listener(home: str) -> int | None:
    with contextlib.suppress(OSError), contextlib.closing(bootstrap.connect(home)) as link:
        pid = _peer(link)
        kill(link, home)
        return pid
    return None


def _age(file: str) -> float:
    try:
        return abs(time.time() - os.stat(file).st_mtime)
    except OSError:
        return float("inf")
