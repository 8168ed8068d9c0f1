"""The command line of the client that started a hook. Its flags can bring hooks that no settings file has."""

import functools
import os
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from reran_core.clients.facts import Environment
from reran_core.shell.names import SHELLS

HOOK_PARENT = "RERAN_HOOK_PARENT"
"""A hook's process puts its parent's id into the environment that it hands on, under this name."""
_SHELLS = SHELLS | {"fish"}


class ClientProcess(NamedTuple):
    pid: str
    parent: str
    words: Sequence[str]


def client_words(env: Environment, pid_variable: str = "") -> Sequence[str] | None:
    """The client's arguments. None if it is known to have started us, and they can't be read."""
    pid = env.get(pid_variable) or env.get(HOOK_PARENT)
    if not pid:
        return ()
    client = _client(pid)
    return client.words[1:] if client else None


def client_environment(env: Environment, pid_variable: str = "") -> Environment | None:
    """The variables that the client was started with, before its settings added any. None as above."""
    pid = env.get(pid_variable) or env.get(HOOK_PARENT)
    if not pid:
        return env
    if not (client := _client(pid)):
        return None
    if os.path.exists("/proc/self/environ"):
        try:
            with open(f"/proc/{client.pid}/environ", "rb") as file:
                entries: Sequence[str] = os.fsdecode(file.read()).split("\0")
        except OSError:
            return None
    else:
        listed = _listed_by_ps(client.pid, _minute(), "eww")
        entries = listed.words[len(client.words) :] if listed else ()
    return {name: value for name, _, value in (each.partition("=") for each in entries) if name} or None


def _client(pid: str) -> ClientProcess | None:
    """The nearest process from this one upwards that is no shell."""
    while (process := _process(pid)) and os.path.basename(process.words[0]).lstrip("-") in _SHELLS:
        pid = process.parent
    return process


def ancestry(pid: str) -> Iterator[Sequence[str]]:
    """The words of a process, of its parent and so on, as far as they can be read."""
    while process := _process(pid):
        yield process.words
        pid = process.parent


def flag_values(words: Sequence[str], *flags: str) -> list[str]:
    """What is given for these flags, as `--flag VALUE` or as `--flag=VALUE`."""
    joined = [word.partition("=") for word in words]
    return [
        *(value for word, value in pairwise(words) if word in flags),
        *(value for word, equals, value in joined if equals and word in flags),
    ]


def _process(pid: str) -> ClientProcess | None:
    if not pid.isdecimal() or pid == "0":
        return None
    if not os.path.exists("/proc/self/cmdline"):
        return _listed_by_ps(pid, _minute())
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat, open(f"/proc/{pid}/cmdline", "rb") as line:
            parent = stat.read().rpartition(b")")[2].split()[1].decode()
            return ClientProcess(pid, parent, os.fsdecode(line.read()).split("\0"))
    except (OSError, IndexError):
        return None


def _minute() -> int:
    return int(time.time() // 60)


@functools.lru_cache(maxsize=64)
def _listed_by_ps(pid: str, minute: int, style: str = "-ww") -> ClientProcess | None:
    """`ps` drops the quoting, so a value with a space in it comes in parts and counts as unreadable."""
    import subprocess  # Slow to import, and Linux has no need of it.

    try:
        listed = subprocess.run(["/bin/ps", style, "-o", "ppid=,args=", "-p", pid], capture_output=True)
    except OSError:
        return None
    words = os.fsdecode(listed.stdout).split()
    return ClientProcess(pid, words[0], words[1:]) if len(words) > 1 else None
