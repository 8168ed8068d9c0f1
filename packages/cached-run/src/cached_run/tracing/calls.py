"""The system calls that name a path or an address, and the filter that stops a process at each of them.

libseccomp knows each machine's numbers for the calls. A stop carries the call's place in `CALLS`.
"""

import ctypes
import os
import termios
from collections.abc import Iterator
from typing import NamedTuple

from cached_run.tracing.report import APPENDS, ASKS, CHANGES, MOVES, READS, REPLACES

_ALLOW, _TRACE = 0x7FFF0000, 0x7FF00000
_ON_OTHER_MACHINES, _KEEPS_SPECULATION = 2, 7  # SCMP_FLTATR_ACT_BADARCH, SCMP_FLTATR_CTL_SSB
_DIFFERS, _MASKED_EQUALS = 1, 7
_AT_EMPTY_PATH, _CLONE_UNTRACED = 0x1000, 0x800000
_TRIES_A_LOCK = (5, 6, 7, 36, 37, 38)  # F_GETLK, F_SETLK, F_SETLKW, and their F_OFD forms
_LISTS_SOCKETS = 4  # NETLINK_SOCK_DIAG
_REUSES_ADDRESS = 2  # SO_REUSEADDR
_UNKNOWN_NAME = -1
ON_SOCKETS = ("bind", "connect", "getsockname", "sendmmsg", "sendmsg", "sendto", "setsockopt")
SHARED_BY_KEY = ("add_key", "keyctl", "mq_open", "msgget", "request_key", "semget", "shmget")
ASKS_AFTER_A_PROCESS = {
    **dict.fromkeys(("getpgid", "getsid", "kill", "pidfd_open", "prlimit64"), 0),
    **dict.fromkeys(("sched_getaffinity", "sched_getparam", "sched_getscheduler"), 0),
    **dict.fromkeys(("getpriority", "ioprio_get", "setpriority"), 1),
}
"""Each with the argument that names the process, in which 0 stands for the caller."""


class Condition(ctypes.Structure):
    """libseccomp's `scmp_arg_cmp`."""

    _fields_ = (
        ("argument", ctypes.c_uint),
        ("comparison", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


class PathArgument(NamedTuple):
    folder: int | None
    """The argument with the descriptor from which a relative path counts."""
    path: int
    ways: int


class Call(NamedTuple):
    name: str
    paths: tuple[PathArgument, ...] = ()
    only_if: Condition | None = None


def _plain(names: str, *ways: int) -> Iterator[Call]:
    paths = tuple(PathArgument(None, at, each) for at, each in enumerate(ways) if each)
    return (Call(name, paths) for name in names.split())


def _in_folder(names: str, *ways: int) -> Iterator[Call]:
    paths = tuple(PathArgument(2 * at, 2 * at + 1, each) for at, each in enumerate(ways))
    return (Call(name, paths) for name in names.split())


_ALTERS = ASKS | CHANGES
CALLS = (
    Call("a call of another kind of machine"),
    *_plain("access chdir getxattr lgetxattr listxattr llistxattr lstat readlink stat statfs", ASKS),
    *_in_folder("faccessat faccessat2 name_to_handle_at readlinkat", ASKS),
    *_plain("inotify_add_watch", 0, ASKS),
    # The C library makes these calls for `fstat` too, which names no path.
    Call("newfstatat", (PathArgument(0, 1, ASKS),), Condition(3, _MASKED_EQUALS, _AT_EMPTY_PATH, 0)),
    Call("statx", (PathArgument(0, 1, ASKS),), Condition(2, _MASKED_EQUALS, _AT_EMPTY_PATH, 0)),
    *_plain("execve open", READS),
    *_in_folder("execveat openat openat2", READS),
    *_plain("creat", REPLACES),
    *_plain("chmod chown lchown mkdir mknod truncate utime utimes", _ALTERS),
    *_plain("lremovexattr lsetxattr removexattr setxattr", _ALTERS),
    *_in_folder("fchmodat fchownat futimesat mkdirat mknodat utimensat", _ALTERS),
    *_plain("rmdir unlink", ASKS | REPLACES),
    *_in_folder("unlinkat", ASKS | REPLACES),
    *_plain("rename", _ALTERS | MOVES, REPLACES),
    *_in_folder("renameat", _ALTERS | MOVES, REPLACES),
    *_in_folder("renameat2", _ALTERS | MOVES, ASKS | REPLACES),
    *_plain("link", READS | CHANGES, _ALTERS),
    *_in_folder("linkat", READS | CHANGES, _ALTERS),
    *_plain("symlink", 0, _ALTERS),
    Call("symlinkat", (PathArgument(1, 2, _ALTERS),)),
    *_plain("bind connect flock getdents getdents64 getsockname sendmmsg sendmsg"),
    *(Call(name, only_if=Condition(at, _DIFFERS, 0, 0)) for name, at in ASKS_AFTER_A_PROCESS.items()),
    *_plain("chroot io_uring_setup mount move_mount ptrace setns"),
    # The key IPC_PRIVATE, which is 0, makes something new.
    *(Call(name, only_if=Condition(0, _DIFFERS, 0, 0)) for name in SHARED_BY_KEY),
    Call("clone", only_if=Condition(0, _MASKED_EQUALS, _CLONE_UNTRACED, _CLONE_UNTRACED)),
    *(Call("fcntl", only_if=Condition(1, _MASKED_EQUALS, 0xFFFF, command)) for command in _TRIES_A_LOCK),
    Call("ioctl", only_if=Condition(1, _MASKED_EQUALS, 0xFFFF_FFFF, termios.TIOCGWINSZ)),
    Call("socket", only_if=Condition(2, _MASKED_EQUALS, 0xFFFF, _LISTS_SOCKETS)),
    Call("setsockopt", only_if=Condition(2, _MASKED_EQUALS, 0xFFFF, _REUSES_ADDRESS)),
    Call("sendto", only_if=Condition(4, _DIFFERS, 0, 0)),
)


def ways_of_open(flags: int) -> int:
    if flags & os.O_PATH or flags & os.O_TMPFILE == os.O_TMPFILE:
        return ASKS
    if flags & os.O_CREAT and flags & os.O_EXCL:
        return _ALTERS
    needs_file = 0 if flags & os.O_CREAT else ASKS
    if flags & os.O_TRUNC:
        return needs_file | REPLACES
    if flags & os.O_ACCMODE == os.O_WRONLY:
        return needs_file | CHANGES | (APPENDS if flags & os.O_APPEND else 0)
    return READS | (CHANGES if flags & (os.O_RDWR | os.O_CREAT) else 0)


class Filter:
    """Raises OSError where libseccomp is missing or too old."""

    def __init__(self) -> None:
        self.library = library = ctypes.CDLL("libseccomp.so.2")
        library.seccomp_init.restype = ctypes.c_void_p
        self.rules = ctypes.c_void_p(library.seccomp_init(_ALLOW))
        faults = [library.seccomp_attr_set(self.rules, _ON_OTHER_MACHINES, _TRACE)]
        # Before Linux 5.16 a filter would otherwise slow down all of a program's work.
        library.seccomp_attr_set(self.rules, _KEEPS_SPECULATION, 1)
        for at, call in enumerate(CALLS[1:], 1):
            number = library.seccomp_syscall_resolve_name(call.name.encode())
            # Any other negative number stands for a call that this kind of machine lacks.
            if number >= _UNKNOWN_NAME:
                conditions = (1, ctypes.byref(call.only_if)) if call.only_if else (0, None)
                faults.append(library.seccomp_rule_add_array(self.rules, _TRACE | at, number, *conditions))
        if any(faults):
            raise OSError("libseccomp is older than 2.5")

    def load(self) -> None:
        """From here on, this process and its children need the tracer, and can gain no privileges."""
        self.library.seccomp_load(self.rules)
