"""Running a child as the shell would have: same input, same signals, same exit status.

Wrappers start through this module before every check, so it imports next to nothing.
"""

import contextlib
import errno
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, NoReturn

CANNOT_EXECUTE = 126
NOT_FOUND = 127

Sink = Callable[[bytes], object]
Spawn = Callable[[Sequence[str], Mapping[str, str], list[tuple[int, int]]], int]
"""Starts a child with these arguments and variables, and each descriptor copied to its partner."""

_FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
# Python ignores these for itself, and a child would inherit that.
_RESTORED = (signal.SIGPIPE, signal.SIGXFSZ)
_HIDDEN = "__WRAP_"
_CHUNK = 1 << 16
_GRACE_SECONDS = 0.1
_LARGEST_PIPE = 1 << 20


class ProcessOutcome(NamedTuple):
    status: int
    """As a shell reports it: 128+N after signal N, 126 or 127 if the program could not start."""
    seconds: float
    started: bool = True
    killed_by: int | None = None
    interrupted: bool = False
    """A signal reached us or ended the child. The status may still be 0."""
    cut_short: bool = False
    """Whoever read the output went away, as `| head` does."""
    lingering: bool = False
    """A process that the child left behind still holds the output; the sinks miss what it writes."""
    in_order: bool = True
    """The sinks were called in the order of the child's writes. Two pipes with data at once hide it."""

    @property
    def finished(self) -> bool:
        """The command came to its own end, and the sinks have all its output."""
        return self.started and not (self.interrupted or self.cut_short or self.lingering)


def write_all(descriptor: int, data: bytes) -> None:
    """Write without a buffer, also to a pipe that another process has made non-blocking."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            select.select([], [descriptor], [])


def inherited_environment() -> dict[str, str]:
    """The environment as our caller set it, without what the shell functions and Python itself changed.

    A shell function keeps a variable that it changes for us as `__WRAP_NAME`: `=VALUE`, or empty if unset.
    """
    environment = dict(os.environ)
    # Under the C locale, Python adds an LC_CTYPE of its own.
    if environment.get("LC_CTYPE") in ("C.UTF-8", "C.utf8", "UTF-8"):
        with contextlib.suppress(OSError), open("/proc/self/environ", "rb") as file:
            given = [entry[9:] for entry in file.read().split(b"\0") if entry.startswith(b"LC_CTYPE=")]
            del environment["LC_CTYPE"]
            environment.update(("LC_CTYPE", os.fsdecode(value)) for value in given)
    for hidden in [name for name in environment if name.startswith(_HIDDEN)]:
        name, value = hidden.removeprefix(_HIDDEN), environment.pop(hidden)
        if value:
            environment[name] = value[1:]
        else:
            environment.pop(name, None)
    return environment


def run(
    argv: Sequence[str],
    *,
    on_stdout: Sink | None = None,
    on_stderr: Sink | None = None,
    merge: bool = False,
    env: Mapping[str, str] | None = None,
    spawn: Spawn | None = None,
) -> ProcessOutcome:
    """Run a program to its end, in our directory and process group and on our stdin.

    A stream with a sink is handed over in chunks as it comes; one without stays ours. `merge` sends
    stderr wherever stdout goes, which keeps their order exact. A sink that raises BrokenPipeError
    closes its stream, so the child meets the closed pipe just as it would have without us. A program
    that can't start is reported on its stderr. Call this from the main thread.
    """
    began = time.monotonic()
    streams: dict[int, tuple[int, Sink]] = {}
    child_ends: dict[int, int] = {}
    for target, sink in ((1, on_stdout), (2, None if merge else on_stderr)):
        if sink:
            ours, child_ends[target] = os.pipe()
            streams[ours] = (target, sink)
    copies = [(end, target) for target, end in child_ends.items()] + ([(1, 2)] if merge else [])

    with _caught_signals() as signals:
        try:
            pid = (spawn or _spawn)(argv, _environment_for(argv[0], env), copies)
        except OSError as error:
            for ours in streams:
                os.close(ours)
            status, message = _start_failure(argv[0], error)
            ((on_stdout if merge else on_stderr) or (lambda data: write_all(2, data)))(message)
            return ProcessOutcome(status, time.monotonic() - began, started=False)
        finally:
            for end in child_ends.values():
                os.close(end)
        child = _Child(pid, streams, signals)
        code = child.wait()
        seconds = time.monotonic() - began
        child.drain()

    killed_by = -code if code < 0 else None
    return ProcessOutcome(
        status=128 - code if code < 0 else code,
        seconds=seconds,
        killed_by=killed_by,
        interrupted=child.signalled or killed_by not in (None, signal.SIGPIPE),
        cut_short=child.cut_short or killed_by == signal.SIGPIPE,
        lingering=child.lingering,
        in_order=child.in_order,
    )


def become(argv: Sequence[str], env: Mapping[str, str] | None = None) -> NoReturn:
    """Replace this process with the program, so that nothing of ours is left around it."""
    for number in _RESTORED:
        signal.signal(number, signal.SIG_DFL)
    environment = _environment_for(argv[0], None) if env is None else env
    try:
        try:
            if not argv[0]:
                raise FileNotFoundError
            os.execvpe(argv[0], list(argv), environment)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            os.execve("/bin/sh", _through_shell(argv), environment)
    except OSError as error:
        status, message = _start_failure(argv[0], error)
        write_all(2, message)
        sys.exit(status)


def exit_like(outcome: ProcessOutcome) -> NoReturn:
    """End as the child did. A shell stops a loop only for a child that really died of Ctrl-C."""
    if outcome.killed_by:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if outcome.killed_by != signal.SIGKILL:
            signal.signal(outcome.killed_by, signal.SIG_DFL)
        os.kill(os.getpid(), outcome.killed_by)
    sys.exit(outcome.status)


def _environment_for(program: str, env: Mapping[str, str] | None) -> Mapping[str, str]:
    """bash and zsh tell a program its own path in `_`, where it would otherwise find ours."""
    env = inherited_environment() if env is None else env
    if "_" not in env:
        return env
    from shutil import which

    return {**env, "_": which(program, path=env.get("PATH")) or program}


def _spawn(argv: Sequence[str], env: Mapping[str, str], copies: list[tuple[int, int]]) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, source, target) for source, target in copies]
    if not argv[0]:
        raise FileNotFoundError
    try:
        return os.posix_spawnp(argv[0], list(argv), env, file_actions=actions, setsigdef=_RESTORED)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        return os.posix_spawn("/bin/sh", _through_shell(argv), env, file_actions=actions, setsigdef=_RESTORED)


def _through_shell(argv: Sequence[str]) -> list[str]:
    """Only a shell runs a script that has no `#!` line."""
    return ["sh", "-c", 'exec "$0" "$@"', *argv]


def _start_failure(program: str, error: OSError) -> tuple[int, bytes]:
    if isinstance(error, FileNotFoundError):
        return NOT_FOUND, os.fsencode(f"{program}: command not found\n")
    return CANNOT_EXECUTE, os.fsencode(f"{program}: {error.strerror}\n")


@contextlib.contextmanager
def _caught_signals() -> Iterator[int]:
    """A descriptor from which signals are read as bytes. One that is ignored (`nohup`) stays ignored."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    earlier_writer = signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    wanted = [number for number in _FORWARDED if signal.getsignal(number) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, lambda *_: None) for number in (*wanted, signal.SIGCHLD)}
    try:
        yield reader
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(earlier_writer)
        os.close(reader)
        os.close(writer)


def _came_from_keyboard(number: int) -> bool:
    """The terminal signals its whole foreground group. A second Ctrl-C would skip the child's clean-up."""
    if number in (signal.SIGINT, signal.SIGQUIT):
        for descriptor in (0, 1, 2):
            with contextlib.suppress(OSError):
                return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


class _Child:
    def __init__(self, pid: int, streams: dict[int, tuple[int, Sink]], signals: int) -> None:
        self.pid: int | None = pid
        self.streams = streams
        self.signals = signals
        self.signalled = self.cut_short = self.lingering = False
        self.in_order = True
        self.waiting: list[int] = []

    def wait(self) -> int:
        assert self.pid
        while True:
            # The time limit serves a caller that started us with SIGCHLD blocked.
            self.pump(1.0)
            ended, status = os.waitpid(self.pid, os.WNOHANG)
            if ended:
                self.pid = None
                return os.waitstatus_to_exitcode(status)

    def drain(self) -> None:
        """Take what the child left in the pipes, and leave a `cat` to serve processes that outlive it."""
        deadline = time.monotonic() + _GRACE_SECONDS
        taken = 0
        while self.streams:
            left = deadline - time.monotonic()
            size = self.pump(max(left, 0))
            taken += size or 0
            if left <= 0 and (size is None or taken > 2 * _LARGEST_PIPE):
                break
        self.pump(0)  # a signal to the whole group may have ended the child before we read ours
        for ours, (target, _) in self.streams.items():
            self.lingering = True
            with contextlib.suppress(OSError):
                _spawn(["/bin/cat"], {}, [(ours, 0), (target, 1)])
            os.close(ours)

    def pump(self, timeout: float) -> int | None:
        """Handle what is ready. Returns the number of bytes of output, or None if nothing was ready."""
        ready = select.select([self.signals, *self.streams], [], [], timeout)[0]
        size = 0
        for descriptor in ready:
            data = os.read(descriptor, _CHUNK)
            if descriptor == self.signals:
                self.forward(data)
            else:
                size += len(data)
                if data and self.in_order:
                    self.check_order(descriptor)
                self.deliver(descriptor, data)
        return size if ready else None

    def check_order(self, just_read: int) -> None:
        """Data that was waiting while the other pipe was read may have been written before that."""
        self.in_order = just_read not in self.waiting
        if others := [ours for ours in self.streams if ours != just_read]:
            self.waiting = select.select(others, [], [], 0)[0]

    def forward(self, numbers: bytes) -> None:
        for number in numbers:
            if number in _FORWARDED:
                self.signalled = True
                if self.pid and not _came_from_keyboard(number):
                    with contextlib.suppress(PermissionError):
                        os.kill(self.pid, number)

    def deliver(self, descriptor: int, data: bytes) -> None:
        if data:
            try:
                self.streams[descriptor][1](data)
                return
            except (BrokenPipeError, ConnectionResetError):
                self.cut_short = True
        del self.streams[descriptor]
        os.close(descriptor)
