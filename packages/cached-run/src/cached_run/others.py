"""The machine's other processes as a run began: their servers, their locks and the files in their memory."""

import os
import re
import threading
from collections.abc import Collection, Iterable

from cached_run import servers
from cached_run.inotify import OpenWatch
from cached_run.leftovers import STATE
from cached_run.lookup import Miss
from cached_run.reach import connections, locks
from cached_run.reach.places import Places
from cached_run.store.reach import Servers
from cached_run.tracing.report import Trace
from reran_core.state.mappings import mapped_for_writing

_IS_FOR_LOCKING = re.compile(rf"(?i)lock|{STATE.pattern}$")


class OtherProcesses:
    """The system is slow to list all this, so that goes on beside other work."""

    def __init__(self, *, is_traced: bool) -> None:
        self.listeners: set[servers.Listener] = set()
        self.network = ""
        self.locked: frozenset[int] = frozenset()
        self.mapped: set[str] = set()
        self.listing = threading.Thread(target=self.list_servers_and_locks)
        self.mapping = threading.Thread(target=self.mapped.update, args=[mapped_for_writing()], daemon=True)
        self.listing.start()
        if is_traced:
            self.mapping.start()

    def list_servers_and_locks(self) -> None:
        self.listeners, self.network = set(servers.listed()), servers.network()
        self.locked = locks.locked_inodes()

    def finish_listing(self, places: Places) -> None:
        """Call this before the run starts."""
        self.listing.join()
        self.listeners |= servers.listening(connections.places_of(None, places), ())

    def servers_tried(self, trace: Trace | None, places: Places) -> Servers:
        tried = connections.places_of(trace, places)
        listening = frozenset(each for each in self.listeners if each[0] in tried)
        return Servers(listening, tried, connections.claimed(trace), self.network)

    def used(self, trace: Trace | None, places: Places, programs: set[str]) -> Miss | None:
        """`programs` are those that the check may start."""
        if server := connections.used_server(trace, places, self.servers_tried(trace, places).listening):
            return Miss("server", f"it may have used the server on {server}, whose data can change")
        if connections.looks_at_processes(trace, programs):
            return Miss("server", "it looks at the machine's processes, which can change")
        return None

    def in_memory(self, files: Collection[str]) -> Miss | None:
        self.mapping.join()
        for file in sorted(self.mapped.intersection(files)):
            return Miss("server", f"another process has {file} in its memory, and can change it unseen", file)
        return None

    def lock_files(
        self, places: Places, watch: OpenWatch | None, old_files: Collection[str], tried: Iterable[str]
    ) -> dict[str, bool]:
        """The files that the run may have tried to lock, and whether each was held as it began.

        `old_files` lie beyond the source and were there before the run. `tried` are those that a trace shows.
        """
        beyond_source = {*places.data_files, *old_files}
        opened = {*watch.opened, *watch.read, *watch.written, *places.data_files} if watch else beyond_source
        opened = {path for path in opened if not places.is_excluded(path.rstrip("/"))}
        likely = {path for path in opened & beyond_source if _IS_FOR_LOCKING.search(os.path.basename(path))}
        likely.update(filter(os.path.exists, tried))
        # A new file may have got the inode of a deleted one, which was locked.
        new = {*places.data_files, *(watch.new if watch else ())}.difference(old_files)
        held = locks.locked_among((opened | likely) - new, self.locked)
        return dict.fromkeys(likely, False) | dict.fromkeys(held, True)
