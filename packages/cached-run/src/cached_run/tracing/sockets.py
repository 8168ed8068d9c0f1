"""The addresses that a traced run binds and calls."""

import os
import struct
from collections.abc import Callable
from ipaddress import ip_address

from cached_run import servers
from cached_run.tracing.processes import AT_CURRENT_FOLDER, Processes
from cached_run.tracing.report import Address, Trace

_SOCKET_FILE, _IPV4, _IPV6 = 1, 2, 10
# The start of `msghdr`: where the address lies, and its size.
_ADDRESSED_MESSAGE = struct.Struct("QI")
# The start of `sockaddr_in` and `sockaddr_in6`: the family, and the port in the network's byte order.
_FAMILY_AND_PORT = struct.Struct("H2s")
_LONGEST_ADDRESS = 128


class Sockets:
    def __init__(self, trace: Trace, processes: Processes, read: Callable[[int, int, int], bytes]) -> None:
        """`read` gives a process's memory. The addresses are added to the sets in `trace`."""
        self.trace, self.processes, self.read = trace, processes, read
        self.reusing: set[str] = set()
        self.own_ports: set[str] = set()
        self.asking: dict[int, int] = {}
        """The processes that are in `getsockname`, each with the place for its answer."""

    def note_call(self, pid: int, name: str, descriptor: int, arguments: list[int]) -> Address | None:
        """Returns the address that the call names."""
        if name == "setsockopt":
            self.reusing.add(self.processes.path_of(pid, descriptor))
            return None
        if name == "getsockname":
            self.asking[pid] = arguments[1]
            return None
        pointer, size = arguments[4:6] if name == "sendto" else arguments[1:3]
        if name.endswith("msg"):
            pointer, size = _ADDRESSED_MESSAGE.unpack(self.read(pid, pointer, _ADDRESSED_MESSAGE.size))
        raw = self.read(pid, pointer, min(size, _LONGEST_ADDRESS)) if pointer else b""
        address = self.address_in(pid, raw)
        if address and name == "bind":
            is_reused = self.processes.path_of(pid, descriptor) in self.reusing
            self.trace.bound.add(address._replace(is_reused=is_reused))
            self.own_ports.add(address.place)
        elif address:
            self.trace.called.add(address)
            if address.host:
                self.look_for_server(address.place)
        return address

    def note_result(self, pid: int, *, has_failed: bool) -> None:
        """A server that leaves its port to the system learns it from `getsockname`, and so do we."""
        if (pointer := self.asking.pop(pid, 0)) and not has_failed:
            family, port = _FAMILY_AND_PORT.unpack(self.read(pid, pointer, _FAMILY_AND_PORT.size))
            self.own_ports.update([str(int.from_bytes(port))] if family in (_IPV4, _IPV6) else [])

    def look_for_server(self, port: str) -> None:
        """One that starts and stops within the run is in no list that is made before or after it."""
        if port not in self.own_ports and port not in self.trace.answered:
            self.trace.answered.update(place for place, _ in servers.listed() if place == port)

    def address_in(self, pid: int, raw: bytes) -> Address | None:
        family, port = _FAMILY_AND_PORT.unpack_from(raw.ljust(_FAMILY_AND_PORT.size))
        if family == _SOCKET_FILE and raw[2:3] == b"\0":
            host, place = "", "@" + os.fsdecode(raw[3:].rstrip(b"\0"))
        elif family == _SOCKET_FILE:
            host, place = "", self.processes.absolute(pid, AT_CURRENT_FOLDER, raw[2:].partition(b"\0")[0])
        elif family in (_IPV4, _IPV6):
            address = ip_address(raw[4:8] if family == _IPV4 else raw[8:24])
            host, place = str(getattr(address, "ipv4_mapped", None) or address), str(int.from_bytes(port))
        else:
            return None
        return Address(host, place, self.processes.first_argument(pid))
