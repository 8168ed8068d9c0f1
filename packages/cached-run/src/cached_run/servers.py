"""The servers on this machine, and its place on the network."""

import contextlib
import errno
import fcntl
import os
import re
import socket
from collections.abc import Collection, Iterable, Iterator

ARE_LISTED = os.path.exists("/proc/net/tcp")
_WAITING = ("0A", "07")  # TCP_LISTEN, and TCP_CLOSE for a datagram socket that has no peer.
_LISTENING_ON_A_FILE = "00010000"
_ADDRESSES = {
    "fib_trie": r"(\S+)\s+/32 host",
    "if_inet6": r"(?m)^\w+",
    "route": r"(?m)^\S+\t\w+\t\w+",
}
_OF_AN_INTERFACE = (0x8913, 0x8921, 0x8927)  # SIOCGIFFLAGS, SIOCGIFMTU, SIOCGIFHWADDR
# macOS refuses only the very address that a server has.
_OWN_HOSTS = ("127.0.0.1", "0.0.0.0", "::1", "::")

Listener = tuple[str, str]
"""A port or a socket file, with the id of its socket, which a restart renews."""


def listed() -> Iterator[Listener]:
    """All that the system lists."""
    for name in ("tcp", "tcp6", "udp", "udp6"):
        for row in (line.split() for line in _table(name).splitlines()[1:]):
            if row[3] in _WAITING and row[2].endswith(":0000"):
                yield str(int(row[1][-4:], 16)), row[9]
    # A socket's name may hold a line break, and what follows it is no row.
    rows = (line.split(None, 7) for line in _table("unix").split("\n")[1:])
    yield from ((row[7], row[6]) for row in rows if len(row) == 8 and row[3] == _LISTENING_ON_A_FILE)


def listening(places: Collection[str], listeners: Iterable[Listener]) -> frozenset[Listener]:
    """The servers at these places. Where the system lists none, a port that can't be bound shows one."""
    if not ARE_LISTED:
        ports = (each for each in places if each.isdecimal() and int(each) < 1 << 16)
        return frozenset((port, "") for port in ports for host in _OWN_HOSTS if is_taken(host, port, True))
    return frozenset(each for each in listeners if each[0] in places) if places else frozenset()


def is_taken(host: str, place: str, is_reused: bool) -> bool:
    """Whether binding this port, or this name that has no file, would fail. No table lists all that do."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET if host else socket.AF_UNIX
    try:
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, is_reused)
            probe.bind((host, int(place)) if host else "\0" + place[1:])
    except OSError as error:
        return error.errno == errno.EADDRINUSE
    return False


def network() -> str:
    """The machine's interfaces, addresses and routes, which tell of a lost connection or of a VPN."""
    addresses = {each for name, own in _ADDRESSES.items() for each in re.findall(own, _table(name))}
    return " ".join(sorted({*addresses, *_interfaces()}))


def _interfaces() -> Iterator[str]:
    """Each one's name and settings. `/sys` may show those of another namespace."""
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        for name in re.findall(r"(?m)^ *(\S+):", _table("dev")):
            request = os.fsencode(name).ljust(40, b"\0")
            yield from (fcntl.ioctl(probe, each, request).hex() for each in _OF_AN_INTERFACE)


def in_words(place: str) -> str:
    return f"port {place}" if place.isdecimal() else place


def _table(name: str) -> str:
    """Empty where the system has no such table."""
    with contextlib.suppress(OSError), open(f"/proc/net/{name}", errors="surrogateescape") as lines:
        return lines.read()
    return ""
