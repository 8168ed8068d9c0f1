"""Whether a run used a server or a process that it did not start. No key covers what such a one holds."""

import contextlib
import os
import re
import stat
from collections.abc import Collection, Iterator
from ipaddress import ip_address
from pathlib import Path

from cached_run.reach.places import Places
from cached_run.servers import Listener, in_words
from cached_run.tracing.report import ASKS, READS, Address, Trace
from cached_run.tracing.states import KIND, mode_in, state

_SCCACHE_PORT = "4226"
# These serve the system, the desktop or a build, and hold nothing that a test could change.
_HOLDS_NO_DATA = re.compile(
    r"""(?x) /(nscd|sss|avahi-daemon|uuidd|at-spi|pulse|systemd/(journal|resolve|userdb)|\.(X11|ICE)-unix)/
    | /(wayland-\d+|pipewire-\d+|fsmonitor--daemon\.ipc)$ | ^/dev/log$ | watchman"""
)
# These only start a script, and go to the network to learn of their own updates or to report their use.
_LAUNCHERS = re.compile(r"npm (exec|run|run-script|t|test)( .*)?|.*/turbo")
_AGENTS_API = re.compile(r"(ANTHROPIC|COPILOT|GOOGLE_GEMINI|OPENAI)_\w*BASE_URL")
_LISTS_SOCKETS = re.compile(r"/proc/(self/)?net/(tcp|udp|unix)6?")
_PROCESS_LISTERS = ("fuser", "killall", "lsof", "pgrep", "pidof", "pkill", "ps")
_OF_A_PROCESS = re.compile(r"/proc/(\d+)")


def places_of(trace: Trace | None, places: Places) -> frozenset[str]:
    """The ports and socket files that a run tried. Without a trace, those that its project names."""
    if trace is None:
        named = {*map(str, places.signs.ports), *filter(_is_socket, places.data_files)}
        return frozenset(named - _gateway_ports(places))
    return frozenset(each.place for each in trace.called | trace.bound if _may_hold_data(each)) - {"0"}


def claimed(trace: Trace | None) -> frozenset[tuple[str, str, bool]]:
    """The ports, and the names without a file, that a run took for servers of its own."""
    bound = filter(_may_hold_data, trace.bound if trace else ())
    fixed = (each for each in bound if each.place != "0" and not each.place.startswith("/"))
    return frozenset((each.host, each.place, each.is_reused) for each in fixed)


def _gateway_ports(places: Places) -> set[str]:
    """An agent's gateway to its model is no test's server, unless the project names its variable."""
    named = {pointer.word for pointer in places.signs.variables}
    gateways = (name for name in filter(_AGENTS_API.fullmatch, os.environ) if f"${name}" not in named)
    return {port for name in gateways for port in re.findall(r":(\d+)", os.environ[name])}


def used_server(trace: Trace | None, places: Places, at_start: Collection[Listener]) -> str | None:
    """One that the run used, in words. Without a trace, any that its project names is taken to be used."""
    if trace is None:
        used = [*(place for place, _ in at_start), *filter(_is_socket, places.data_files)]
        return min(map(in_words, used), default=None)
    seen = _used_servers(trace, {place for place, _ in at_start} | trace.answered)
    return min((each for each in seen if not places.is_excluded(each)), default=None)


def _used_servers(trace: Trace, waiting: set[str]) -> Iterator[str]:
    for host, place, *_ in filter(_may_hold_data, trace.called):
        if host and not ((address := ip_address(host)).is_loopback or address.is_unspecified):
            yield f"{host}, port {place}"
        elif place in waiting:
            yield in_words(place)
        elif (touch := trace.touches.get(place)) and not _is_own(trace, place):
            # The system lists no socket of a server in a container.
            yield from [place] if stat.S_ISSOCK(touch.mode) else []
    for path, touch in trace.touches.items():
        is_pipe = touch.ways != ASKS and stat.S_ISFIFO(touch.mode)
        if is_pipe and not path.startswith(("/dev/", "/proc/")) and state(path, KIND):
            yield path


def _is_own(trace: Trace, file: str) -> bool:
    """Whether the run bound this socket file under any spelling, or the file is gone again."""
    bound = {os.path.realpath(each.place) for each in trace.bound if not each.host}
    return not _is_socket(file) or os.path.realpath(file) in bound


def _may_hold_data(address: Address) -> bool:
    is_launchers = address.host and _LAUNCHERS.fullmatch(address.caller)
    return not (is_launchers or address.place == _SCCACHE_PORT or _HOLDS_NO_DATA.search(address.place))


def _is_socket(file: str) -> bool:
    return stat.S_ISSOCK(mode_in(state(file, KIND)))


def looks_at_processes(trace: Trace | None, programs: set[str]) -> bool:
    """`programs` are those that the check may start, which is all that tells without a trace."""
    if trace is None:
        return not programs.isdisjoint(_PROCESS_LISTERS)
    in_proc = {path: touch for path, touch in trace.touches.items() if path.startswith("/proc")}
    read = (path for path, touch in in_proc.items() if touch.ways & READS)
    if any(_LISTS_SOCKETS.fullmatch(path) or (path == "/proc" and in_proc[path].names) for path in read):
        return True
    asked = {*trace.asked_after, *(int(found[1]) for path in in_proc if (found := _OF_A_PROCESS.match(path)))}
    # Programs ask after their parents and the first process to learn where they run.
    others = {pid for pid in asked if pid > 1} - trace.processes
    return bool(others and others.difference(_ancestors()))


def _ancestors() -> Iterator[int]:
    pid = os.getpid()
    with contextlib.suppress(OSError):
        while pid > 1:
            yield pid
            pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
