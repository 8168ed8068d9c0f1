"""The servers on this machine, and its place on the network."""

import contextlib
import errno
import os
import re
from collections.abc import Collection, Container, Iterator
from typing import NamedTuple

from reran_core.state.roots import is_within

ARE_LISTED = os.path.exists("/proc/net/tcp")
TCP, UDP = ("tcp", "tcp6"), ("udp", "udp6")
_WAITING = ("0A", "07")  # TCP_LISTEN, and TCP_CLOSE for a datagram socket that has no peer.
_LISTENING_ON_A_FILE = "00010000"
# The system hands these out to any program that asks, and they come and go all the time.
_RANDOM_PORTS = range(32768, 61000)
# The defaults of MySQL's X protocol, Db2, gRPC and Supabase lie among them.
_USUAL_PORTS = (33060, 50000, 50051, 54321, 54322)
# PostgreSQL's clients are told only the folder.
_USUAL_SOCKET = re.compile(r"(/var)?/run/(?!user/)|.*/\.s\.PGSQL\.\d+$")
# Editors, agents and browsers put an id in the names of their sockets. A server's name stays the same.
_HOLDS_AN_ID = re.compile(r"(?=[a-zA-Z]*\d)[a-zA-Z\d]{6}|^@[\da-f]{5}$")
_ADDRESSES = {"fib_trie": r"(\S+)\s+/32 host", "if_inet6": r"(?m)^\w+"}


class Socket(NamedTuple):
    place: str
    """Its own port, or its file."""
    id: str
    is_listening: bool
    host: str = ""
    """In the system's own spelling, as is `peer_host`."""
    peer_host: str = ""
    peer_port: str = ""
    user: str = ""


def table(name: str) -> str:
    """Empty where the system has no such table."""
    with contextlib.suppress(OSError), open(f"/proc/net/{name}", errors="surrogateescape") as lines:
        return lines.read()
    return ""


def port_sockets(tables: Collection[str]) -> Iterator[Socket]:
    for row in (line.split() for name in tables for line in table(name).splitlines()[1:]):
        port, peer_port = (int(address[-4:], 16) for address in row[1:3])
        is_listening = row[3] in _WAITING and not peer_port
        yield Socket(str(port), row[9], is_listening, row[1][:-5], row[2][:-5], str(peer_port), user=row[7])


def file_sockets() -> Iterator[Socket]:
    """A server's end of each connection bears the name of its socket too."""
    rows = (line.split(None, 7) for line in table("unix").split("\n")[1:])
    # A socket's name may hold a line break, and what follows it is no row.
    return (Socket(row[7], row[6], row[3] == _LISTENING_ON_A_FILE) for row in rows if len(row) == 8)


def all_sockets() -> set[Socket]:
    return {*port_sockets((*TCP, *UDP)), *file_sockets()}


def unlisted_sockets(named_ports: Collection[int]) -> set[Socket]:
    """Where the system lists no sockets, a port that can't be bound shows a server."""
    return set() if ARE_LISTED else {Socket(str(port), "", True) for port in named_ports if _is_taken(port)}


def _is_taken(port: int) -> bool:
    import socket  # No hit on Linux needs it.

    # macOS refuses only the very address that a server has.
    for host in ("127.0.0.1", "0.0.0.0", "::1", "::") if port < 1 << 16 else ():
        try:
            with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind((host, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
    return False


def network() -> str:
    """The machine's addresses, which tell of a lost connection or of a VPN."""
    return " ".join(
        sorted({each for name, own in _ADDRESSES.items() for each in re.findall(own, table(name))})
    )


def listening(
    sockets: Collection[Socket], root: str, ports: Container[int], files: Collection[str]
) -> frozenset[tuple[str, str]]:
    """Each server that a check could find, with the id of its socket, which a restart renews."""
    waiting = (each for each in sockets if each.is_listening)
    return frozenset((each.place, each.id) for each in waiting if is_findable(each.place, root, ports, files))


def is_findable(place: str, root: str, ports: Container[int], files: Collection[str]) -> bool:
    """Whether this is a fixed port or name, a place in the project, or one of the named ports and files."""
    if place.isdecimal():
        is_fixed = int(place) not in _RANDOM_PORTS or int(place) in _USUAL_PORTS
        return (is_fixed and not is_proxy_port(place)) or int(place) in ports
    return _has_a_fixed_name(place) or bool(_USUAL_SOCKET.match(place)) or is_projects(place, root, files)


def is_proxy_port(port: str) -> bool:
    """A sandbox starts its proxy anew for each command."""
    proxies = " ".join(value for name, value in os.environ.items() if "PROXY" in name.upper())
    return bool(re.search(rf":{port}\b", proxies))


def is_projects(socket: str, root: str, files: Collection[str]) -> bool:
    """Whether this socket file lies in the project, or is one of the named files."""
    if os.path.isabs(socket):
        return is_within(socket, root) or socket in files
    # The system doesn't tell which folder it counts from.
    return os.path.exists(f"{root}/{socket}") or any(file.endswith(f"/{socket}") for file in files)


def in_words(place: str) -> str:
    return f"port {place}" if place.isdecimal() else place


def _has_a_fixed_name(socket: str) -> bool:
    """Whether this may be a server's socket, which a client finds by its name.

    One in a subfolder of the temporary folder is taken to be a running program's private one.
    """
    home, (folder, name) = os.path.expanduser("~"), os.path.split(socket)
    if folder in ("/tmp", "/var/tmp", os.path.normpath(os.environ.get("TMPDIR") or "/tmp")):
        return not _HOLDS_AN_ID.search(name)
    is_users = socket.startswith(("@", f"{home}/", "/run/user/"))
    return is_users and not _HOLDS_AN_ID.search(socket.removeprefix(home))
