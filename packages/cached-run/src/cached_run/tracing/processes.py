"""What `/proc` says of a traced process or thread."""

import contextlib
import os
import re
import stat
from pathlib import Path

AT_CURRENT_FOLDER = -100
_LONGEST_ARGUMENT = 4096
_THROUGH_OWN_LINK = re.compile(r"/(?:proc/(?:self|thread-self)|dev)/(fd/\d+|cwd|root)(?=/)")


class Processes:
    """In a sandbox, `/proc` may belong to an outer namespace, which has other numbers for the processes."""

    def __init__(self) -> None:
        self.own_numbers = _numbers("/proc/self", "NSpid")
        self.folders: dict[int, str] = {}

    def folder(self, pid: int) -> str:
        if len(self.own_numbers) == 1:
            return f"/proc/{pid}"
        if pid not in self.folders:
            self.folders[pid] = self.search(pid)
        return self.folders[pid]

    def search(self, pid: int) -> str:
        known, level = {*self.folders.values()}, len(self.own_numbers) - 1
        for process in _newest_first("/proc"):
            for task in (each for each in _newest_first(f"{process}/task") if each not in known):
                is_ours = _numbers(task, "TracerPid") == self.own_numbers[:1]
                if is_ours and _numbers(task, "NSpid")[level : level + 1] == [pid]:
                    return task
        raise LookupError

    def forget(self, pid: int) -> None:
        self.folders.pop(pid, None)

    def absolute(self, pid: int, descriptor: int, spelt: bytes) -> str:
        path = os.fsdecode(spelt)
        if link := _THROUGH_OWN_LINK.match(path):
            return os.readlink(f"{self.folder(pid)}/{link[1]}").rstrip("/") + path[link.end() :]
        return path if path.startswith("/") else f"{self.path_of(pid, descriptor)}/{path}"

    def path_of(self, pid: int, descriptor: int) -> str:
        link = "cwd" if descriptor == AT_CURRENT_FOLDER else f"fd/{descriptor}"
        return os.readlink(f"{self.folder(pid)}/{link}")

    def first_argument(self, pid: int) -> str:
        with open(f"{self.folder(pid)}/cmdline", "rb") as arguments:
            return os.fsdecode(arguments.read(_LONGEST_ARGUMENT).partition(b"\0")[0])

    def program(self, pid: int) -> str:
        """Empty for one that may be run but not read, as `sudo` is on some systems."""
        link = f"{self.folder(pid)}/exe"
        return os.readlink(link) if os.access(link, os.R_OK) else ""


def gains_privileges(program: str) -> bool:
    with contextlib.suppress(OSError):
        is_set_id = os.stat(program).st_mode & (stat.S_ISUID | stat.S_ISGID)
        return bool(is_set_id or os.getxattr(program, "security.capability"))
    return False


def _newest_first(folder: str) -> list[str]:
    with contextlib.suppress(OSError):
        numbers = sorted(filter(str.isdecimal, os.listdir(folder)), key=int, reverse=True)
        return [f"{folder}/{number}" for number in numbers]
    return []


def _numbers(folder: str, field: str) -> list[int]:
    with contextlib.suppress(OSError):
        found = re.findall(rf"(?m)^{field}:(.*)".encode(), Path(folder, "status").read_bytes())
        return [int(number) for line in found for number in line.split()]
    return []
