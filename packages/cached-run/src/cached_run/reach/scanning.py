"""Making the record of what a run could reach, and making sure that none of it changed under the run."""

import os
import re
import threading
import time
from collections.abc import Iterable

from cached_run.reach import trees
from cached_run.reach.contents import Contents
from cached_run.reach.opened import installed_at_home
from cached_run.reach.survey import Survey
from cached_run.reach.touched import Footprint
from cached_run.store.folder import fingerprint
from cached_run.store.reach import Servers, StoredReach
from reran_core.state import conventions
from reran_core.state.timestamps import COARSEST_TICK, file_clock, is_racy, path_signature

# What a hit pays for each file or folder that it looks at.
_SECONDS_FOR_AN_ENTRY = 3e-6
# Nobody notices a scan this short, however quick the check is.
_UNNOTICED_S = 0.075
# On a slow disk the scan may outlast the check by this much before it is given up.
_LONGEST_WAIT_S = 10
# Its packages count by themselves where they are in use, and no check imports the rest.
_BESIDE_PYTHONS_LIBRARY = re.compile(rb"/lib/python3\.\w+/(\w+-packages|config-[^/]+|idlelib|test)$")


class TreeScan:
    """Scans the installed packages while the check runs, so that a miss doesn't wait for it.

    A file that is older than the run is as the check found it, whenever the scan comes by.
    """

    def __init__(self, survey: Survey, installed: Iterable[str]) -> None:
        self.survey, self.places = survey, survey.places
        self.scans = list(self.places.scans)
        self.entries = sum(len(scan.record.link_counts) + 1 for scan in self.scans)
        self.most_entries = float("inf")
        self.is_complete = self.has_ended = False
        tops = sorted({*installed, *self.places.installed})
        self.began_ns = file_clock()
        self.thread = threading.Thread(target=self.scan_and_hash, args=[tops], daemon=True)
        self.thread.start()

    def scan_and_hash(self, tops: Iterable[str]) -> None:
        self.add(tops)
        if self.is_complete and self.scans:
            folders = [scan.record for scan in self.scans]
            Contents(self.survey.check.cache).learn(folders, has_time=lambda: not self.has_ended)

    def add(self, tops: Iterable[str]) -> None:
        self.is_complete = False
        try:
            for top in map(os.fsencode, tops):
                for scan in trees.walk(top, self.places.scanned, self.places.excluded, self.enters):
                    self.scans.append(scan)
                    self.entries += len(scan.record.link_counts) + 1
                    if self.entries > self.most_entries:
                        return
        except OSError:
            return
        self.is_complete = True

    def enters(self, path: bytes, top: bytes) -> bool:
        if not path.startswith(top + b"/"):
            folder = os.fsdecode(path)
            is_projects = (folder + "/").startswith(self.places.root + "/")
            return not (is_projects or self.places.is_excluded(folder) or self.places.is_shared(folder))
        parent, _, name = path.rpartition(b"/")
        if parent == top and _BESIDE_PYTHONS_LIBRARY.search(path):
            return False
        # The snapshot has the packages that are generated from the project's source, as the run left them.
        return not (
            parent.endswith(b"/node_modules") and conventions.is_generated_package(b"node_modules", name)
        )

    def finish(self, seconds: float) -> bool:
        """Wait for the scan. False if looking at all these files would take longer than the check does."""
        self.most_entries = max(seconds, _UNNOTICED_S) / _SECONDS_FOR_AN_ENTRY
        self.has_ended = True
        self.thread.join(max(seconds, _LONGEST_WAIT_S))
        is_quick = self.is_complete and self.entries <= self.most_entries
        self.most_entries = self.most_entries if is_quick else 0
        return is_quick

    def written_since_start(self) -> str | None:
        # A time far ahead means that the clock was set back.
        latest = time.time_ns() + COARSEST_TICK
        new = (
            each
            for each in self.scans
            if each.newest_ctime < latest and is_racy(each.newest_ctime, self.began_ns)
        )
        return next((os.fsdecode(each.record.path) for each in new), None)

    def stirred(self) -> dict[str, bool]:
        """The folders in which more than a tool's cache came or went, and whether each is back as it was."""
        moved = (each.record for each in self.scans if path_signature(each.record.path) != each.record.stamp)
        again = ((old, trees.scan_folder(old.path, old.path, self.places.excluded)) for old in moved)
        found = {}
        for old, new in again:
            is_back = (old.names, old.subfolders) == (new.record.names, new.record.subfolders)
            if not is_back or is_racy(new.newest_ctime, self.began_ns):
                found[os.fsdecode(old.path)] = is_back
        return found

    def record(self, found: Footprint | None, servers: Servers | None, locks: dict[str, bool]) -> StoredReach:
        """`found` is None for a run that has no trace."""
        cache, places, name = self.survey.check.cache, self.places, ""
        if folders := [scan.record for scan in self.scans]:
            # Most runs of a project share one such record.
            contents = (each.path + each.names + each.stamps + each.subfolders for each in folders)
            others = [(each.kind, each.watched) for each in folders]
            name = f"{fingerprint((fingerprint(b''.join(contents)), others))}.tree"
            try:
                os.utime(cache.file(name))
            except FileNotFoundError:
                cache.save(name, folders)
        return StoredReach(
            places.files,
            found.states if found else {},
            found.in_caches if found else {},
            found.asked_after if found else {},
            b"".join(os.fsencode(file) + b"\0" for file in (found.code if found else ())),
            places.links,
            tuple(places.searches),
            installed_at_home(places) if self.survey.runs_code and not found else (),
            self.survey.exempt_variables(),
            name,
            servers,
            locks,
        )
