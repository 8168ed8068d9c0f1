"""Whether a run may have used a server that it did not start. No key covers what such a server holds.

Nobody tells whose connection it was, so another program's costs a hit. A closed TCP connection stays
in the system's table for a minute; one to a socket file shows only while it is open.
"""

import os
import re
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from cached_run.reach import servers
from cached_run.reach.places import Places
from cached_run.reach.servers import Socket

_PAUSE_S = 0.02
# The tables of a busy machine are long, and reading them may take this share of a core.
_MOST_LOAD = 0.05
# Browsers, mail and ssh keep other machines' ports below this busy all day.
_FIRST_UNRESERVED_PORT = 1024
_SCCACHE_PORT = "4226"
# These serve the system, the desktop or a build, and hold nothing that a test could change.
_HOLDS_NO_DATA = re.compile(
    r"""(?x) /(systemd|nscd|sss|dbus|avahi-daemon|cups|udev|uuidd|at-spi|pulse|keyring|gcr|gnupg|ibus|WSL)/
    | /(bus|wayland-\d+|pipewire-\d+\S*|snapd\S*|fsmonitor--daemon\.ipc)$ | /\.(X11|ICE)-unix/ | watchman"""
)
_AGENTS_API = re.compile(r"(ANTHROPIC|COPILOT|GOOGLE_GEMINI|OPENAI)_\w*BASE_URL")


class ConnectionWatch:
    """Made just before a run, once `before` is listed."""

    def __init__(self, before: set[Socket], places: Places) -> None:
        self.places = places
        self.seen, self.before = set(before), before
        self.servers = {each.place for each in before if each.is_listening and self.counts(each.place)}
        self.first = self.last = _tcp_counts()
        self.stopped = threading.Event()
        self.thread = threading.Thread(target=self.keep_up, daemon=True)
        self.thread.start()

    def counts(self, place: str) -> bool:
        places = self.places
        if place.isdecimal():
            named = {pointer.word for pointer in places.signs.variables}
            names = (name for name in filter(_AGENTS_API.fullmatch, os.environ) if f"${name}" not in named)
            if place == _SCCACHE_PORT or any(re.search(rf":{place}\b", os.environ[name]) for name in names):
                return False
        is_findable = servers.is_findable(place, places.root, places.signs.ports, places.files)
        return is_findable and not _HOLDS_NO_DATA.search(place)

    def keep_up(self) -> None:
        pause = _PAUSE_S
        while not self.stopped.wait(pause):
            began = time.thread_time()
            self.look()
            pause = max(_PAUSE_S, (time.thread_time() - began) / _MOST_LOAD)
        self.look()

    def look(self) -> None:
        if not all(map(str.isdecimal, self.servers)):
            self.seen.update(each for each in servers.file_sockets() if each.place in self.servers)
        if (counts := _tcp_counts()).get("ActiveOpens") != self.last.get("ActiveOpens"):
            self.seen.update(servers.port_sockets(servers.TCP))
        self.last = counts

    def stop(self) -> None:
        self.stopped.set()
        self.thread.join()

    def used_server(self) -> str | None:
        """The port or the socket file of one that the run may have used."""
        return min((*self.connected(), *self.presumed()), default=None)

    def connected(self) -> Iterator[str]:
        # A TCP socket loses its id as it closes.
        known = {each._replace(id="") for each in self.before if each.host}
        waiting = {each.place for each in self.seen if each.is_listening}
        for each in self.seen - self.before:
            if each.is_listening or each._replace(id="") in known:
                continue
            if each.host == each.peer_host or _is_loopback(each.peer_host):
                yield from {each.place, each.peer_port} & self.servers
            elif each.place not in waiting and int(each.peer_port) >= _FIRST_UNRESERVED_PORT:
                yield from filter(self.counts, [each.peer_port])

    def presumed(self) -> Iterator[str]:
        """The project's own servers, where a connection may have left no trace."""
        places, (first, last) = self.places, (self.first, self.last)
        was_reset = all(first.get(name) != last.get(name) for name in ("ActiveOpens", "EstabResets"))
        if was_reset or not servers.ARE_LISTED:
            yield from self.servers & {*map(str, places.signs.ports)}
        files = (place for place in self.servers if not place.isdecimal())
        yield from (file for file in files if servers.is_projects(file, places.root, places.files))
        if not servers.ARE_LISTED:
            yield from (file for file in places.data_files if Path(file).is_socket())


def _tcp_counts() -> dict[str, str]:
    rows = [line.split() for line in servers.table("snmp").splitlines() if line.startswith("Tcp:")]
    return dict(zip(*rows, strict=True))


def _is_loopback(host: str) -> bool:
    """The system writes 127.0.0.1 as `0100007F`, and likewise at the end of an IPv6 address that maps it."""
    return host.endswith("7F") and (len(host) == 8 or host.startswith("0000000000000000FFFF0000"))
