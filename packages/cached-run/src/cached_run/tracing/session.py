"""Starting a command under the tracer, and taking its report."""

import contextlib
import gc
import mmap
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

from cached_run.tracing.report import Trace
from reran_core import process

# With Yama, a process is traced only by its ancestors, or by one that it names and that one's children.
_SET_TRACER = 0x59616D61
_LONGEST_CAUSE = 1024
# What the tracer tells us: the first at its start, and one of the others once its report is written.
_ATTACHED, _ENDS, _STAYS = b"a", b"e", b"s"


def is_traced() -> bool:
    """Whether this process has a tracer, as one has that another check started. It can have no second."""
    with contextlib.suppress(OSError), open("/proc/self/status", "rb") as status:
        return b"\nTracerPid:\t0\n" not in status.read()
    return False


def can_trace() -> bool:
    with contextlib.suppress(OSError):
        tracing = Tracing()
        process.run(["/bin/sh", "-c", ":"], spawn=tracing.spawn)
        return tracing.finish() is not None
    return False


class Tracing:
    """Raises OSError where the system has no means to trace."""

    def __init__(self) -> None:
        if sys.platform != "linux" or os.uname().machine not in ("x86_64", "aarch64"):
            raise OSError("this system lets no program trace another")
        try:
            from cached_run.tracing.calls import Filter
            from cached_run.tracing.tracer import Tracer
        except ImportError as error:
            raise OSError("this Python has no ctypes") from error
        self.cause = mmap.mmap(-1, _LONGEST_CAUSE)
        self.filter, self.tracer = Filter(), Tracer(self.set_disturbance)
        self.report = os.memfd_create("trace")
        self.tracer_pid = self.reported = -1

    @property
    def disturbance(self) -> str:
        """What the run has done so far that fails under a tracer. From then on it is not the real run."""
        return os.fsdecode(self.cause[: self.cause.find(b"\0", 0)])

    def set_disturbance(self, cause: str) -> None:
        if not self.disturbance:
            self.cause.write(os.fsencode(cause)[: _LONGEST_CAUSE - 1])

    def spawn(self, argv: Sequence[str], env: Mapping[str, str], copies: list[tuple[int, int]]) -> int:
        """For `process.run`. If the tracer can't attach, the command runs without it."""
        from cached_run.tracing.tracer import libc

        (is_ready, say_ready), (is_attached, say_attached) = os.pipe(), os.pipe()
        self.reported, say_reported = os.pipe()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())

        def become_command() -> None:
            for source, target in copies:
                os.dup2(source, target)
            os.close(say_attached)
            libc.prctl(_SET_TRACER, os.getppid(), 0, 0, 0)
            os.write(say_ready, b"1")
            if os.read(is_attached, 1):
                self.filter.load()
            for number in (each for each in signal.valid_signals() if callable(signal.getsignal(each))):
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            process.become(argv, env)

        def become_tracer() -> None:
            _leave_caller(keep=(is_ready, say_attached, say_reported, self.report))
            if os.read(is_ready, 1) and self.tracer.attach(command):
                with contextlib.suppress(OSError):
                    os.write(say_reported, _ATTACHED)
                os.write(say_attached, b"1")
                trace = self.tracer.follow(command)
                with contextlib.suppress(OSError):
                    process.write_all(self.report, pickle.dumps(trace))
                with contextlib.suppress(OSError):
                    os.write(say_reported, _STAYS if self.tracer.outlast(os.WNOHANG) else _ENDS)
                self.tracer.outlast()

        try:
            command = _fork(become_command)
            with contextlib.suppress(OSError):
                self.tracer_pid = _fork(become_tracer)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            for descriptor in (is_ready, say_ready, is_attached, say_attached, say_reported):
                os.close(descriptor)
        return command

    def finish(self) -> Trace | None:
        """Call this once the command has ended. None if the system didn't let it be traced."""
        was_attached = os.read(self.reported, 1) == _ATTACHED
        if self.tracer_pid > 0 and os.read(self.reported, 1) != _STAYS:
            # The system has reaped it already if our caller ignores SIGCHLD.
            with contextlib.suppress(ChildProcessError):
                os.waitpid(self.tracer_pid, 0)
        if not was_attached:
            return None
        if not (data := os.pread(self.report, os.fstat(self.report).st_size, 0)):
            return self.tracer.trace._replace(unseen="lost its tracer")
        trace: Trace = pickle.loads(data)
        # The filter stops at the command's own start, so without a call of that there was no filter.
        return trace if trace.touches else None


def _fork(work: Callable[[], None]) -> int:
    # Python warns that a thread may hold a lock, but ours take none that the child needs.
    with warnings.catch_warnings(action="ignore"):
        pid = os.fork()
    if not pid:
        _work_and_exit(work)
    return pid


def _work_and_exit(work: Callable[[], None]) -> NoReturn:
    status = process.CANNOT_EXECUTE
    try:
        work()
    except SystemExit as error:
        status = error.code if isinstance(error.code, int) else status
    finally:
        os._exit(status)


def _leave_caller(keep: Sequence[int]) -> None:
    """Hold nothing that the caller waits for, and be out of reach of what is sent to its group."""
    gc.disable()
    os.setsid()
    os.chdir("/")
    for descriptor in {*map(int, os.listdir("/proc/self/fd"))}.difference(keep):
        with contextlib.suppress(OSError):
            os.close(descriptor)
