"""The process that notes each stopped call and lets it go on.

A filtered call fails if no tracer answers it. So this process lives as long as any that the run started,
goes on after any fault of its own, and takes them with it if it is killed.
"""

import contextlib
import ctypes
import errno
import os
import re
import signal
import stat
import struct
import time
from collections.abc import Callable

from cached_run.tracing import states
from cached_run.tracing.calls import (
    ASKS_AFTER_A_PROCESS,
    CALLS,
    ON_SOCKETS,
    SHARED_BY_KEY,
    PathArgument,
    ways_of_open,
)
from cached_run.tracing.processes import AT_CURRENT_FOLDER, Processes, gains_privileges
from cached_run.tracing.report import ASKS, CHANGES, READS, SEARCHES, Touch, Trace
from cached_run.tracing.sockets import Sockets

_CONTINUE, _SET_OPTIONS, _SEIZE, _INTERRUPT, _LISTEN, _GET_CALL = 7, 0x4200, 0x4206, 0x4207, 0x4208, 0x420E
_CONTINUE_TO_RESULT, _MARKS_RESULTS, _AT_RESULT = 24, 1, signal.SIGTRAP | 0x80
_ON_FORK, _ON_VFORK, _ON_CLONE, _ON_EXEC, _ON_FILTER, _ON_STOP = 1, 2, 3, 4, 7, 128
_KILL_ON_EXIT = 1 << 20
_OPTIONS = sum(1 << each for each in (_ON_FORK, _ON_VFORK, _ON_CLONE, _ON_EXEC, _ON_FILTER)) | _KILL_ON_EXIT
_THREADS_TOO = 0x40000000
_GET_NO_NEW_PRIVILEGES = 39
_REMOVES_FOLDER = 0x200
# The end of `ptrace_syscall_info`: a call's six arguments, and the number that the filter gave it.
_STOPPED_CALL = struct.Struct("32x6QI")
# The same record once the call has ended: what it returned.
_ENDED_CALL = struct.Struct("24xq")
# Of `siginfo_t`: how the signal came about, and from which process.
_SIGNAL, _GET_SIGNAL, _SENT_BY_KILL = struct.Struct("8xi4xi"), 0x4202, 0
_USUAL_PATH, _LONGEST_PATH = 256, 4096
_MOST_PATHS = 1_000_000
# libuv, and so node, sets up a ring of this size only to wait on descriptors.
_LIBUVS_RING = 256
# esbuild, and so vitest, lists every folder above its own, however busy, only to find these.
_ESBUILD_LOOKS_FOR = (".pnp.cjs", "jsconfig.json", "node_modules", "package.json", "tsconfig.json")
_MAY_BE_A_RUNNER = re.compile(r"(python|pypy)[\d.]*t?|node(js)?|bun|cargo|deno|esbuild|go|pnpm|uv")

libc = ctypes.CDLL(None, use_errno=True)


class Tracer:
    """Made before the command's process is forked, which so has our buffer at the same address."""

    def __init__(self, on_disturbed: Callable[[str], None]) -> None:
        """`on_disturbed` is told of anything that the run does and that fails under a tracer."""
        self.on_disturbed = on_disturbed
        self.ptrace, self.copy = libc.ptrace, libc.process_vm_readv
        self.ptrace.argtypes = [ctypes.c_long] * 4
        self.copy.argtypes = [ctypes.c_long] * 6
        # Of a process that doesn't exist, this fails in another way only where a sandbox forbids it.
        if self.ptrace(_CONTINUE, 0, 0, 0) and ctypes.get_errno() != errno.ESRCH:
            raise OSError("tracing is forbidden here")
        self.buffer = ctypes.create_string_buffer(_LONGEST_PATH)
        self.address = ctypes.addressof(self.buffer)
        self.vectors = (ctypes.c_uint64 * 4)(self.address, _LONGEST_PATH)
        self.vectors_address = ctypes.addressof(self.vectors)
        self.could_gain_privileges = not libc.prctl(_GET_NO_NEW_PRIVILEGES, 0, 0, 0, 0)
        self.link_names: set[str] = set()
        self.wants_result = self.has_killed = False
        self.trace = Trace({}, set(), set(), set(), set(), set(), set(), set(), False, "", "", 0)

    def attach(self, pid: int) -> bool:
        """False where the system forbids any part of tracing."""
        self.processes = Processes()
        self.sockets = Sockets(self.trace, self.processes, self.read)
        if (
            not self.processes.own_numbers
            or self.ptrace(_SEIZE, pid, 0, 0)
            or self.ptrace(_INTERRUPT, pid, 0, 0)
        ):
            return False
        os.waitpid(pid, _THREADS_TOO)
        try:
            self.read(pid, self.address, 1)
        except OSError:
            return False
        return (
            self.ptrace(_GET_CALL, pid, _STOPPED_CALL.size, self.address) > 0
            and not self.ptrace(_SET_OPTIONS, pid, 0, _OPTIONS | _MARKS_RESULTS)
            and not self.ptrace(_CONTINUE, pid, 0, 0)
        )

    def follow(self, command: int) -> Trace:
        """Note all calls until the command's own process has ended."""
        while (stop := os.waitpid(-1, _THREADS_TOO))[0] != command or os.WIFSTOPPED(stop[1]):
            try:
                self.note(*stop)
            except Exception:
                self.lose_sight("ran a program that can't be looked into")
            self.resume(*stop)
        # The stopped process spends about as long on each call as we do.
        return self.trace._replace(seconds=2 * time.process_time())

    def outlast(self, flags: int = 0) -> bool:
        """Serve the processes that are left, such as a daemon. With `WNOHANG`, say whether there are any."""
        with contextlib.suppress(ChildProcessError):
            while (stop := os.waitpid(-1, _THREADS_TOO | flags))[0]:
                self.resume(*stop)
                if flags and os.WIFSTOPPED(stop[1]):
                    break
            return True
        return False

    def resume(self, pid: int, status: int) -> None:
        if os.WIFSTOPPED(status):
            event, number = status >> 16, os.WSTOPSIG(status)
            is_suspended = event == _ON_STOP and number != signal.SIGTRAP
            request = _LISTEN if is_suspended else _CONTINUE_TO_RESULT if self.wants_result else _CONTINUE
            self.ptrace(request, pid, 0, 0 if event or number == _AT_RESULT else number)
        self.wants_result = False

    def note(self, pid: int, status: int) -> None:
        self.trace.processes.add(pid)
        event = status >> 16
        # A process may be killed while it is stopped, and then makes no call.
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            if event == _ON_FILTER and self.ptrace(_GET_CALL, pid, _STOPPED_CALL.size, self.address) > 0:
                *arguments, at = _STOPPED_CALL.unpack_from(self.buffer)
                self.note_call(pid, at, arguments)
            elif event == _ON_EXEC and self.trace.touches:
                self.note_program(pid)
            elif not os.WIFSTOPPED(status):
                self.processes.forget(pid)
                self.note_signal(pid, status)
            elif not event and os.WSTOPSIG(status) == signal.SIGTRAP:
                self.on_disturbed("stops for a debugger")
            elif os.WSTOPSIG(status) == _AT_RESULT:
                self.note_result(pid)
            elif not event:
                self.note_signal(pid, status)

    def note_result(self, pid: int) -> None:
        """Another process may hold an address or a lock for a moment, and no later look would show that."""
        has_ended = self.ptrace(_GET_CALL, pid, _ENDED_CALL.size, self.address) > 0
        error = -_ENDED_CALL.unpack_from(self.buffer)[0] if has_ended else errno.ESRCH
        if error in (errno.EADDRINUSE, errno.EAGAIN):
            self.trace = self.trace._replace(accident="found an address or a lock taken")
        self.sockets.note_result(pid, has_failed=bool(error))

    def note_signal(self, pid: int, status: int) -> None:
        """No stop comes before SIGKILL, so the sender is taken for a stranger if the run has sent none."""
        if os.WIFSIGNALED(status):
            is_strangers = os.WTERMSIG(status) == signal.SIGKILL and not self.has_killed
        else:
            is_known = os.WIFSTOPPED(status) and not self.ptrace(_GET_SIGNAL, pid, 0, self.address)
            code, sender = _SIGNAL.unpack_from(self.buffer)
            is_strangers = is_known and code == _SENT_BY_KILL and sender not in self.trace.processes
        if is_strangers:
            self.trace = self.trace._replace(accident="had a process killed or signalled from outside")

    def note_call(self, pid: int, at: int, arguments: list[int]) -> None:
        name, paths, _ = CALLS[at]
        # A link that is renamed is a link under its new name too.
        makes_link = name.startswith("symlink")
        for argument in paths:
            if path := self.path(pid, argument, arguments):
                if name == "rmdir" or (name == "unlinkat" and arguments[2] & _REMOVES_FOLDER):
                    # It learns whether the folder is empty.
                    self.note_listing(pid, path)
                self.touch_through_own_links(path, self.ways(pid, name, argument, arguments))
                if makes_link := makes_link or path.rpartition("/")[2] in self.link_names:
                    self.link_names.add(path.rpartition("/")[2])
        if paths:
            return
        self.wants_result = name in ("bind", "fcntl", "flock", "getsockname")
        if name.startswith("getdents"):
            self.note_listing(pid, self.processes.path_of(pid, _as_int(arguments[0])))
        elif name in ON_SOCKETS:
            address = self.sockets.note_call(pid, name, _as_int(arguments[0]), arguments)
            if address and address.place.startswith("/"):
                self.touch(address.place, ASKS | (CHANGES if name == "bind" else 0))
        elif name in ("fcntl", "flock"):
            self.trace.locked.add(self.processes.path_of(pid, _as_int(arguments[0])))
        elif name == "ioctl":
            self.trace = self.trace._replace(measures_stdin=self.trace.measures_stdin or not arguments[0])
        elif name == "socket":
            # `ss` asks the system in this way for what that table holds.
            self.touch("/proc/net/tcp", READS)
        elif name in ASKS_AFTER_A_PROCESS:
            self.trace.asked_after.add(_as_int(arguments[ASKS_AFTER_A_PROCESS[name]]))
            self.has_killed |= name == "kill" and arguments[1] == signal.SIGKILL
        elif name in ("clone", "ptrace"):
            self.on_disturbed("traces a process, as debuggers and leak checkers do")
        elif name in ("chroot", "mount", "move_mount", "setns"):
            self.lose_sight("enters a container or a sandbox")
        elif name in SHARED_BY_KEY:
            self.lose_sight("uses memory, a queue or a key that the system shares between programs")
        elif name != "io_uring_setup":
            self.lose_sight("ran a program for another kind of machine")
        elif arguments[0] != _LIBUVS_RING:
            self.lose_sight("uses io_uring")

    def ways(self, pid: int, name: str, argument: PathArgument, arguments: list[int]) -> int:
        if not name.startswith("open"):
            return argument.ways
        flags = arguments[argument.path + 1]
        return ways_of_open(struct.unpack("Q", self.read(pid, flags, 8))[0] if name == "openat2" else flags)

    def note_listing(self, pid: int, folder: str) -> None:
        program = os.path.basename(self.processes.program(pid))
        is_esbuild = program == "esbuild"
        if is_esbuild and self.processes.path_of(pid, AT_CURRENT_FOLDER).startswith(f"{folder.rstrip('/')}/"):
            for name in _ESBUILD_LOOKS_FOR:
                self.touch(os.path.join(folder, name), ASKS)
            return
        self.touch(folder, READS if _MAY_BE_A_RUNNER.fullmatch(program) else READS | SEARCHES)
        if (touch := self.trace.touches.get(folder)) and not (touch.names or self.trace.unseen):
            self.trace.touches[folder] = touch._replace(names=states.names(folder))

    def note_program(self, pid: int) -> None:
        """The system itself opens a script's interpreter, and puts its path first among the arguments."""
        # A thread that starts a program takes its process's number.
        self.processes.forget(pid)
        program, first = self.processes.program(pid), self.processes.first_argument(pid)
        self.trace.programs.add(program)
        for path in filter(os.path.isabs, (program, first)):
            self.touch(path, READS)
        if self.could_gain_privileges and (not program or gains_privileges(program)):
            self.on_disturbed(f"starts {program or first}, which needs privileges")

    def path(self, pid: int, argument: PathArgument, arguments: list[int]) -> str:
        """Empty if the call names none, and acts on a descriptor."""
        if not (pointer := arguments[argument.path]):
            return ""
        spelt, end, _ = self.read(pid, pointer, _USUAL_PATH).partition(b"\0")
        if not end:
            spelt = self.read(pid, pointer, _LONGEST_PATH).partition(b"\0")[0]
        folder = AT_CURRENT_FOLDER if argument.folder is None else _as_int(arguments[argument.folder])
        return self.processes.absolute(pid, folder, spelt.rstrip(b"/") or b"/") if spelt else ""

    def touch_through_own_links(self, path: str, ways: int) -> None:
        """A link that the run has made may be gone when it ends, so it is followed at once."""
        self.touch(path, ways)
        if self.link_names and not (self.trace.unseen or self.link_names.isdisjoint(path.split("/"))):
            folder, name = os.path.split(path)
            follows_last = ways == ASKS or ways & READS
            self.touch(os.path.realpath(path) if follows_last else f"{os.path.realpath(folder)}/{name}", ways)

    def touch(self, path: str, ways: int) -> None:
        touches = self.trace.touches
        if self.trace.unseen:
            # The run may have mounted a file system that it serves itself, and can't while it waits for us.
            return
        if len(touches) > _MOST_PATHS:
            self.lose_sight(f"uses more than {_MOST_PATHS:,} paths")
        elif (old := touches.get(path)) is None or old.ways & ways != ways:
            new = old.then(ways) if old else Touch(ways, *states.look_at(path))
            begins_rewrite = new.is_output and new.ways & READS and not (old and old.is_output)
            is_file = stat.S_ISREG(new.mode)
            touches[path] = new._replace(digest=states.digest(path)) if begins_rewrite and is_file else new

    def read(self, pid: int, pointer: int, size: int) -> bytes:
        """Less than `size` where the process's memory ends before that."""
        self.vectors[2:4] = [pointer, size]
        count = self.copy(pid, self.vectors_address, 1, self.vectors_address + 16, 1, 0)
        if count < 0:
            os.stat(f"{self.processes.folder(pid)}/cwd")
            raise PermissionError
        return ctypes.string_at(self.address, count)

    def lose_sight(self, cause: str) -> None:
        self.trace = self.trace._replace(unseen=self.trace.unseen or cause)


def _as_int(argument: int) -> int:
    """An argument fills 64 bits, of which a C `int` has the lower half."""
    return ctypes.c_int(argument).value
