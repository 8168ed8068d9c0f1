"""The servers and the locks of other processes, which a test may meet. Only Linux lists them."""

import contextlib
import os
import re
from collections.abc import Collection, Container, Iterator

from reran_core.state.roots import is_within

_LISTENING = {"tcp": "0A", "tcp6": "0A", "udp": "07", "udp6": "07"}
_LISTENING_ON_A_FILE = "00010000"
# The system hands these out to any program that asks, and they come and go all the time.
_RANDOM_PORTS = range(32768, 61000)
# The defaults of MySQL's X protocol, Db2, gRPC and Supabase lie among them.
_USUAL_PORTS = (33060, 50000, 50051, 54321, 54322)
_SYSTEMS_SOCKET = re.compile(r"(/var)?/run/(?!user/)")
# Editors, agents and browsers put an id in the names of their sockets. A server's name stays the same.
_HOLDS_AN_ID = re.compile(r"(?=[a-zA-Z]*\d)[a-zA-Z\d]{6}|^@[\da-f]{5}$")
_ADDRESSES = {"fib_trie": r"(\S+)\s+/32 host", "if_inet6": r"(?m)^\w+"}
NETWORK = "network"


def servers() -> dict[str, str]:
    """Each port or socket file with the ids of its listening sockets, which a restart renews.

    `NETWORK` has the machine's addresses, which tell of a lost connection or of a VPN.
    """
    found: dict[str, str] = {}
    for table, own in _ADDRESSES.items():
        with contextlib.suppress(OSError), open(f"/proc/net/{table}", errors="replace") as lines:
            found[NETWORK] = found.get(NETWORK, "") + " ".join(sorted(set(re.findall(own, lines.read()))))
    for table, listening in _LISTENING.items():
        for _, address, _, _, *rest in (row for row in _rows(f"/proc/net/{table}") if row[3] == listening):
            port = str(int(address.rpartition(":")[2], 16))
            # A row comes twice if another socket opens while the table is read.
            found[port] = " ".join(sorted({*found.get(port, "").split(), rest[5]}))
    for _, _, _, flags, _, _, socket, *words in _rows("/proc/net/unix"):
        if flags == _LISTENING_ON_A_FILE and words:
            found[" ".join(words)] = socket
    return found


def reachable(
    listening: dict[str, str], root: str, ports: Container[int], files: Collection[str]
) -> dict[str, str]:
    """Those at a fixed port or name, in the project, or at one of the named ports and files."""
    # A sandbox starts its proxy anew for each command.
    proxies = " ".join(value for name, value in os.environ.items() if "PROXY" in name.upper())

    def counts(place: str) -> bool:
        if place.isdecimal():
            is_fixed = int(place) not in _RANDOM_PORTS or int(place) in _USUAL_PORTS
            return (is_fixed and not re.search(rf":{place}\b", proxies)) or int(place) in ports
        if place == NETWORK or _has_a_fixed_name(place):
            return True
        if not os.path.isabs(place):
            # The system doesn't tell which folder it counts from.
            return os.path.exists(f"{root}/{place}") or any(file.endswith(f"/{place}") for file in files)
        return is_within(place, root) or place in files or bool(_SYSTEMS_SOCKET.match(place))

    return {place: sockets for place, sockets in listening.items() if counts(place)}


def _has_a_fixed_name(socket: str) -> bool:
    """Whether this may be a server's socket, which a client finds by its name.

    One in a subfolder of the temporary folder is taken to be a running program's private one.
    """
    home, (folder, name) = os.path.expanduser("~"), os.path.split(socket)
    if folder in ("/tmp", "/var/tmp", os.path.normpath(os.environ.get("TMPDIR") or "/tmp")):
        return not _HOLDS_AN_ID.search(name)
    is_users = socket.startswith(("@", f"{home}/", "/run/user/"))
    return is_users and not _HOLDS_AN_ID.search(socket.removeprefix(home))


def locked_inodes() -> frozenset[int]:
    """The files that some process holds a lock on. An overlay file system misreports their devices."""
    places = (word for row in _rows("/proc/locks") for word in row if word.count(":") == 2)
    return frozenset(int(place.rpartition(":")[2]) for place in places)


def locked_among(files: Collection[str], inodes: Collection[int]) -> Iterator[str]:
    """The files that another process holds. A pid file is held while its process is alive."""
    for file in files:
        with contextlib.suppress(OSError):
            is_locked = inodes and os.stat(file).st_ino in inodes
            if is_locked or (file.endswith(".pid") and _names_a_process(file)):
                yield file


def _names_a_process(file: str) -> bool:
    if not os.path.isfile(file):
        return False
    with open(file, errors="replace") as lines:
        pid = lines.readline(20).strip()
    return pid.isdecimal() and os.path.exists(f"/proc/{pid}")


def _rows(table: str) -> Iterator[list[str]]:
    with contextlib.suppress(OSError), open(table, errors="surrogateescape") as lines:
        # A socket's name may hold a line break, and what follows it is no row.
        yield from (row for row in map(str.split, lines) if len(row) >= 7)
