"""The servers on this machine, and its place on the network."""

import contextlib
import errno
import os
import re
from collections.abc import Collection, Iterable, Iterator

ARE_LISTED = os.path.exists("/proc/net/tcp")
_WAITING = ("0A", "07")  # TCP_LISTEN, and TCP_CLOSE for a datagram socket that has no peer.
_LISTENING_ON_A_FILE = "00010000"
_ADDRESSES = {"fib_trie": r"(\S+)\s+/32 host", "if_inet6": r"(?m)^\w+", "dev": r"(?m)^ *(\S+):"}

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
        return frozenset((port, "") for port in places if port.isdecimal() and _is_taken(int(port)))
    return frozenset(each for each in listeners if each[0] in places) if places else frozenset()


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
    """The machine's interfaces and addresses, which tell of a lost connection or of a VPN."""
    return " ".join(
        sorted({each for name, own in _ADDRESSES.items() for each in re.findall(own, _table(name))})
    )


def in_words(place: str) -> str:
    return f"port {place}" if place.isdecimal() else place


def _table(name: str) -> str:
    """Empty where the system has no such table."""
    with contextlib.suppress(OSError), open(f"/proc/net/{name}", errors="surrogateescape") as lines:
        return lines.read()
    return ""
