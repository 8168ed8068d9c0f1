"""Whether a run may have used a server that it did not start. No key covers what such a server holds.

Nobody tells whose connection it was, so another program's costs a hit. A closed TCP connection stays in
the system's table for a minute. One to a socket file shows only while it is open, but moves the file's atime.
"""

import contextlib
import os
import re
import threading
import time
from collections.abc import Iterable, Iterator
from glob import glob
from pathlib import Path
from stat import S_ISSOCK

from cached_run.reach import servers
from cached_run.reach.places import Places
from cached_run.reach.servers import Socket
from reran_core.state.roots import is_within
from reran_core.state.timestamps import file_clock, is_racy, path_signature

_PAUSE_S = 0.02
# The tables of a busy machine are long, and reading them may take this share of a core.
_MOST_LOAD = 0.05
# Browsers, mail and ssh keep other machines' ports below this busy all day.
_FIRST_UNRESERVED_PORT = 1024
_SCCACHE_PORT = "4226"
# These serve the system, the desktop, a build or one window, and hold nothing that a test could change.
_HOLDS_NO_DATA = re.compile(
    r"""(?x) /(systemd|nscd|sss|dbus|avahi-daemon|cups|udev|uuidd|at-spi|pulse|keyring|gcr|\.?gnupg|ibus|WSL)/
    | /(bus|wayland-\d+|pipewire-\d+\S*|snapd\S*|fsmonitor--daemon\.ipc|SingletonSocket)$
    | /\.(X11|ICE)-unix/ | watchman | /(ssh|tmux|dbus)-\w+(/|$) | [\da-f]{8}[^/]*$ | ^@[\da-f]{5}$"""
)
_AGENTS_API = re.compile(r"(ANTHROPIC|COPILOT|GOOGLE_GEMINI|OPENAI)_\w*BASE_URL")


class ConnectionWatch:
    """Made just before a run, once `before` is listed."""

    def __init__(self, before: set[Socket], places: Places) -> None:
        self.places, self.before, self.seen = places, before, set(before)
        waiting = [each for each in before if each.is_listening]
        self.ports = {each.place: each for each in waiting if each.place.isdecimal()}
        files = {*(each.place for each in waiting), *_socket_files(places)} - self.ports.keys()
        files = {file for file in files if not _HOLDS_NO_DATA.search(file)}
        # New times on one in the project would look like a change to its files.
        self.atimes = _armed(
            file for file in files if os.path.isabs(file) and not is_within(file, places.root)
        )
        places.files |= {file: path_signature(file) for file in places.data_files & files}
        self.sampled = files - self.atimes.keys()
        self.first = self.last = _tcp_counts()
        self.stopped = threading.Event()
        self.thread = threading.Thread(target=self.keep_up, daemon=True)
        self.thread.start()

    def keep_up(self) -> None:
        pause = _PAUSE_S
        while not self.stopped.wait(pause):
            began = time.thread_time()
            self.look()
            pause = max(_PAUSE_S, (time.thread_time() - began) / _MOST_LOAD)
        self.look()

    def look(self) -> None:
        if self.sampled:
            self.seen.update(each for each in servers.file_sockets() if each.place in self.sampled)
        if (counts := _tcp_counts()).get("ActiveOpens") != self.last.get("ActiveOpens"):
            self.seen.update(servers.port_sockets(servers.TCP))
        self.last = counts

    def stop(self) -> None:
        self.stopped.set()
        self.thread.join()

    def used_server(self) -> str | None:
        """The port or the socket file of one that the run may have used."""
        return min((*filter(self.may_hold_data, self.used_ports()), *self.used_files()), default=None)

    def used_files(self) -> Iterator[str]:
        places = self.places
        # Between two looks, a brief connection would go unseen.
        yield from (file for file in self.sampled if servers.is_projects(file, places.root, places.files))
        yield from (each.place for each in self.seen - self.before if not each.host)
        for file, atime in self.atimes.items():
            with contextlib.suppress(OSError):
                yield from [file] if os.stat(file).st_atime_ns != atime else []

    def used_ports(self) -> set[str]:
        # A TCP socket loses its id and its owner as it closes.
        known = {each._replace(id="", user="") for each in self.before}
        waiting = {each.place for each in self.seen if each.is_listening}
        used = set()
        for each in (each for each in self.seen if each.host and not each.is_listening):
            if each._replace(id="", user="") in known:
                continue
            if each.host == each.peer_host or _is_loopback(each.peer_host):
                used |= {each.place, each.peer_port} & self.ports.keys()
            elif each.place not in waiting and int(each.peer_port) >= _FIRST_UNRESERVED_PORT:
                used.add(each.peer_port)
        was_reset = all(
            self.first.get(name) != self.last.get(name) for name in ("ActiveOpens", "EstabResets")
        )
        if was_reset or not servers.ARE_LISTED:
            # A connection may have left no trace.
            used |= self.ports.keys() & {*map(str, self.places.signs.ports)}
        return used

    def may_hold_data(self, port: str) -> bool:
        """Editors and agents talk among themselves all day, on ports that the system has handed out."""
        places = self.places
        named = {pointer.word for pointer in places.signs.variables}
        gateways = (name for name in filter(_AGENTS_API.fullmatch, os.environ) if f"${name}" not in named)
        if port == _SCCACHE_PORT or any(re.search(rf":{port}\b", os.environ[name]) for name in gateways):
            return False
        if servers.is_findable(port, places.root, places.signs.ports, ()):
            return True
        return port in self.ports and not servers.is_proxy_port(port) and _was_chosen(self.ports[port])


def _socket_files(places: Places) -> list[str]:
    """The system lists no socket of a server in a container, though a shared folder has its file."""
    values = (re.findall(r"(?:^|host=)(/[^&:\s]+)", value) for value in os.environ.values())
    named = {path for paths in values for path in paths}
    found = [*places.data_files, *named]
    for folder in ({*named, *places.tops, *glob("/run/*/")} - {places.home}) if servers.ARE_LISTED else ():
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            found += (
                each.path for each in entries if not (each.is_symlink() or each.is_file() or each.is_dir())
            )
    return [file for file in found if S_ISSOCK(_mode(file))]


def _mode(file: str) -> int:
    with contextlib.suppress(OSError, ValueError):
        return os.stat(file).st_mode
    return 0


def _armed(files: Iterable[str]) -> dict[str, int]:
    """The atime of each socket file on which the next connection will move it.

    By default Linux moves an atime only if that is no later than the file's other times.
    """
    atimes = {}
    for file in files if servers.ARE_LISTED else ():
        with contextlib.suppress(OSError):
            if os.statvfs(file).f_flag & (os.ST_NOATIME | os.ST_RDONLY):
                continue
            if (status := os.stat(file)).st_atime_ns > status.st_ctime_ns:
                os.utime(file)
            atimes[file] = os.stat(file).st_atime_ns
    # Within one tick of the system's clock, a connection would set the same time again.
    for _ in range(10):
        if any(is_racy(atime, file_clock()) for atime in atimes.values()):
            time.sleep(0.002)
    return atimes


def _was_chosen(listener: Socket) -> bool:
    """Whether a port is another user's, as a container's is, or stands on its program's command line."""
    if listener.user != str(os.geteuid()):
        return True
    for file in glob("/proc/[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if re.search(rf"\b{listener.place}\b".encode(), Path(file).read_bytes()):
                descriptors = glob(file.replace("cmdline", "fd/*"))
                if f"socket:[{listener.id}]" in (os.path.basename(os.path.realpath(d)) for d in descriptors):
                    return True
    return False


def _tcp_counts() -> dict[str, str]:
    rows = [line.split() for line in servers.table("snmp").splitlines() if line.startswith("Tcp:")]
    return dict(zip(*rows, strict=True))


def _is_loopback(host: str) -> bool:
    """The system writes 127.0.0.1 as `0100007F`, and likewise at the end of an IPv6 address that maps it."""
    return host.endswith("7F") and (len(host) == 8 or host.startswith("0000000000000000FFFF0000"))
