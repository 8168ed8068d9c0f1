"""Files that changed during a run and are no source: the check's own output, or what a watcher built.

Only a trace tells who wrote a file. If it was read before that, the run saw what is no longer there.
"""

import contextlib
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from cached_run.inotify import OpenWatch
from cached_run.key import State
from cached_run.leftovers import STATE, Leftovers
from cached_run.lookup import Miss
from cached_run.reach.bounds import temporary_folder
from cached_run.reach.survey import Survey
from cached_run.reach.texts import CODE
from cached_run.reach.touched import Footprint
from cached_run.store.folder import fingerprint
from reran_core.state.records import DEPENDENCIES, SURROUNDING, Snapshot, differences
from reran_core.state.roots import is_within
from reran_core.state.timestamps import path_signature

_MOST_TRACED_FOLDERS = 2000
_MOST_MEASURED_FILES = 300
_TAIL_SIZE = 256
# These are no logs, even if they are new or have only grown.
_DATA = re.compile(rf"{STATE.pattern}|.*\.(bin|csv|ini|json|np[yz]|parquet|pickle|pkl|toml|ya?ml)|.*[.-]wal")
# What editors and tools make for a moment. No runner collects a file with such a name.
_SCRATCH = re.compile(
    r"^[.#]|^\d+$|\d{6}|^(pytest-cache-files-|sed|target|tmp)\w{6,8}$|(~|[.-](journal|lock|shm|tmp|wal))$"
)
# The names that `mktemp`, Python's `tempfile` and Rust's give.
_MADE_UP = re.compile(r"(tmp\.[a-zA-Z\d]{10}|tmp[a-z\d_]{8}|\.tmp[a-zA-Z\d]{6})(\.\w+)?")


def _less_its_numbers(path: str) -> str:
    """Names often hold a hash or a number that differs from run to run."""
    return re.sub(r"[\w-]*\d[\w-]*", "*", path)


def _less_its_end(path: str) -> str:
    """A temporary name has a fixed start, and a long run of letters and digits that is made up."""
    folder, name = os.path.split(path)
    return os.path.join(folder, re.sub(r"[\da-f]{8}-[\da-f-]{27}|\w{6,8}(?=(\.\w+)?$)|\d{6,}", "*", name))


class Rewrites:
    """Made just before a run."""

    def __init__(self, survey: Survey) -> None:
        self.check, self.before, self.places = survey.check, survey.state, survey.places
        snapshot = self.before.snapshot
        # A linter or a compiler goes the same way whatever it has built before.
        self.leftovers = Leftovers(survey.definition, snapshot) if survey.runs_code else None
        ignored = (
            each for each in snapshot.folders if SURROUNDING in each.roles and each.visit.mode != DEPENDENCIES
        )
        near = sorted(
            (each for each in ignored if b"/node_modules/" not in each.path), key=lambda each: len(each.path)
        )
        self.folders = [os.fsdecode(each.path) for each in near[:_MOST_TRACED_FOLDERS]]
        self.temporary = {temporary_folder()} & self.places.loose_starts - {self.before.root}
        """The temporary folder, if the check's code puts names together there."""
        self.source_folders = {os.fsdecode(each.path) for each in snapshot.folders if each.source}
        files = (os.fsdecode(path) for each in near for path in each.paths(SURROUNDING))
        measured = (*self.places.data_files, *islice(files, _MOST_MEASURED_FILES))
        self.ends = {path: _end_of(path) for path in measured if os.path.isfile(path)}

    def traceable(self) -> list[str]:
        return [*self.places.data_files & self.ends.keys(), *self.folders]

    def doubt(
        self,
        after: State,
        watch: OpenWatch | None,
        found: Footprint | None,
        failure_text: str,
        stirred: list[str],
    ) -> Miss | None:
        """`stirred` are the installed and outside folders in which something came and went."""
        changes = dict(self.ignored_changes(after.snapshot))
        # Without a trace, the order of reads and writes tells of a file that was there before.
        doubtful = {path.rstrip("/") for path, how in changes.items() if found or how == "added"}
        return (
            self.add_outside_changes(changes, watch, found.replaced if found else ())
            or self.changed_under_it(changes, watch, failure_text, stirred)
            or next(map(self.rebuilt, sorted(self.work_of_others("ignored", doubtful, found))), None)
            or self.left_for_a_repeat(changes, watch, after.snapshot)
        )

    def work_of_others(self, topic: str, changed: set[str], found: Footprint | None) -> set[str]:
        """Those of these paths that the run can't be shown to have changed itself, or through its server."""
        others = found.work_of_others(changed) if found else changed
        is_known = not others or (found and not self.check.rule.cache_with_servers)
        return others if is_known or not self.are_own(topic, sorted(others)) else set()

    def doubt_beyond(self, footprint: Footprint, *, failed: bool) -> Miss | None:
        # tsc ends with 2 for an error that is new, and with 1 once it has that on record.
        for path in (each for each in footprint.written if failed and each.endswith(".tsbuildinfo")):
            return self.left(path, "changed")
        if footprint.changed:
            return Miss("wrote-outside", f"{footprint.changed[0]} changed while it ran", footprint.changed[0])
        if footprint.altered:
            return self.left(footprint.altered[0], "changed")
        # A name that the project spells is no made-up one, however much it looks so.
        for path in filter(self.leftovers.spells, footprint.made) if self.leftovers else ():
            return self.left(path, "added")
        made = [path for path in footprint.made if not _MADE_UP.fullmatch(os.path.basename(path))]
        if made and not self.are_own("made", made, must_be_new=True, kind_of=_less_its_end):
            return self.left(made[0], "added")
        return None

    def add_outside_changes(
        self, changes: dict[str, str], watch: OpenWatch | None, own: Container[str]
    ) -> Miss | None:
        """This also brings the signatures of the files outside up to date, and drops the logs among them.

        `own` are those that a trace shows the run to have written anew.
        """
        places = self.places
        for path, stamp in list(places.files.items()):
            if (now := path_signature(path)) == stamp:
                continue
            if path in own and path not in places.data_files:
                places.files[path] = now
                continue
            if path not in places.data_files:
                return Miss("wrote-outside", f"{path} changed while it ran", path)
            changes[path] = "added" if not stamp else "changed" if now else "removed"
            is_read = watch and path in watch.read
            if _DATA.fullmatch(path) or is_read or (stamp and not self.was_appended_to(path)):
                places.files[path] = now
            else:
                del places.files[path]
                if stamp:
                    del changes[path]
        return None

    def changed_under_it(
        self, changes: dict[str, str], watch: OpenWatch | None, failure_text: str, stirred: list[str]
    ) -> Miss | None:
        unseen = []
        for path, how in sorted(changes.items()):
            is_traced = watch and not watch.traced.isdisjoint((path, os.path.dirname(path)))
            if path.endswith("/"):
                continue
            if how == "added" and _is_missed_in(failure_text, path):
                return self.rebuilt(path)
            if not (watch and is_traced) or watch.lost_events:
                unseen += [] if how == "added" else [path]
            elif path in watch.written_after_read or (path in watch.read and path not in watch.written):
                return self.rebuilt(path)
            elif path in watch.read and path in self.ends and self.was_appended_to(path):
                return self.left(path, "added to")
        passing = sorted({*stirred, *self.came_and_went(watch.created if watch else ())})
        # Agents add a test and take it out again, or switch branches, too often for a repeat to be proof.
        for path in filter(self.is_source_or_code, passing):
            return self.was_there_for_a_while(path)
        if passing and not self.are_own("passing", passing, by_key=False):
            return self.was_there_for_a_while(passing[0])
        return self.rebuilt(unseen[0]) if unseen and not self.are_own("rewritten", unseen) else None

    def left_for_a_repeat(
        self, changes: dict[str, str], watch: OpenWatch | None, after: Snapshot
    ) -> Miss | None:
        if not self.leftovers:
            return None
        before = self.before.snapshot
        reports = sorted(after.reports.keys() - before.reports.keys())
        left = [*self.leftovers.noticed(changes), *filter(self.leftovers.is_asked_for, reports)]
        caches = sorted(after.tool_caches - before.tool_caches)
        left += filter(os.path.lexists, self.places.signs.named_in(caches))
        if self.places.signs.lists_folders:
            left += (each for each in caches if self.leftovers.may_list(os.path.dirname(each)))
        made = (path for path in (watch.created if watch else ()) if os.path.dirname(path) in self.temporary)
        left += sorted(path for path in made if os.path.lexists(path) and self.leftovers.works_out(path))
        if left and not self.are_own("leftovers", left, must_be_new=True):
            return self.left(left[0], changes.get(left[0], "added"))
        return None

    def came_and_went(self, created: Iterable[str]) -> Iterator[str]:
        """Each folder that was away for a while, and each kind of file that was there only for a while."""
        for path in created:
            folder, name = os.path.split(path)
            if path in self.source_folders:
                yield path
            elif not (
                folder in self.temporary
                or os.path.lexists(path)
                or _SCRATCH.search(name)
                or os.path.exists(f"{folder}/.cargo-lock")
            ):
                yield f"{folder}/*{os.path.splitext(name)[1]}"

    def is_source_or_code(self, path: str) -> bool:
        is_among_source = os.path.dirname(path) in self.source_folders
        return path in self.source_folders or (is_among_source and bool(CODE.fullmatch(path)))

    def ignored_changes(self, after: Snapshot) -> Iterator[tuple[str, str]]:
        """A folder ends in a slash."""
        if after is self.before.snapshot:
            return
        # Cargo holds a lock on its builds, so nothing else builds while it does.
        locked = [os.fsdecode(each.path) for each in after.folders if b".cargo-lock\0" in each.names]
        for found in differences(self.before.snapshot, after):
            path = os.path.join(after.scope.root, found.path)
            is_package = not path.endswith("/") and os.path.isdir(path)
            if not is_package and not any(is_within(path, each) for each in locked):
                yield path, found.how

    def was_appended_to(self, path: str) -> bool:
        size, tail = self.ends.get(path, (0, b""))
        return os.path.isfile(path) and os.path.getsize(path) > size and _end_of(path, size) == (size, tail)

    def are_own(
        self,
        topic: str,
        paths: list[str],
        *,
        must_be_new: bool = False,
        by_key: bool = True,
        kind_of: Callable[[str], str] = _less_its_numbers,
    ) -> bool:
        """Whether two runs in a row with one key have done this to paths of these kinds.

        Where reads can't be seen, a watcher builds once for an edit, and the check writes on every run.
        With `must_be_new`, the second run must have used other paths, as when each names its log by the time.
        Without `by_key`, any two runs will do: a build makes its passing files only after an edit.
        """
        cache, name = self.check.cache, f"{fingerprint((topic, self.check.name))}.memo"
        kinds = {path: kind_of(os.path.relpath(path, self.before.root)) for path in paths}
        last: _Rewritten = cache.load(name) or _Rewritten("", {}, set())
        again = {kind for path, kind in kinds.items() if not must_be_new or path not in last.kinds}
        own = last.own | (
            again & {*last.kinds.values()} if last.key == self.before.name or not by_key else set()
        )
        with contextlib.suppress(OSError):
            cache.save(name, _Rewritten(self.before.name, kinds, own))
        return own.issuperset(kinds.values())

    def rebuilt(self, path: str) -> Miss:
        name = path.removeprefix(f"{self.before.root}/")
        return Miss("rebuilt", f"{name} changed while it ran, and may have been read before that", name)

    def was_there_for_a_while(self, path: str) -> Miss:
        """`path` is a folder, or a pattern for the files of one kind in a folder."""
        folder, _, suffix = path.partition("/*")
        name = os.path.relpath(folder, self.before.root) if is_within(folder, self.before.root) else folder
        files = f"{suffix} files".lstrip()
        return Miss("rebuilt", f"{files} came and went in {name}/ while it ran, and may have been read", name)

    def left(self, path: str, how: str) -> Miss:
        name = path.removeprefix(f"{self.before.root}/")
        return Miss("leftover", f"it {how} {name}, which the next run may notice", name)


class _Rewritten(NamedTuple):
    key: str
    kinds: dict[str, str]
    """What the latest run, which had this key, wrote: each path with its kind."""
    own: set[str]
    """The kinds that two runs in a row with one key have written."""


def _end_of(file: str, size: int | None = None) -> tuple[int, bytes]:
    """A file's size and its last bytes, or those that it has before `size`."""
    try:
        with open(file, "rb") as stream:
            size = os.fstat(stream.fileno()).st_size if size is None else size
            return size, os.pread(stream.fileno(), min(size, _TAIL_SIZE), max(size - _TAIL_SIZE, 0))
    except OSError:
        return -1, b""


def _is_missed_in(failure_text: str, path: str) -> bool:
    """Whether a failure may be for want of this file, which came too late."""
    stem = os.path.basename(path).partition(".")[0] or os.path.basename(path)
    lacks = re.search(
        r"(?i)no such file|cannot find|can't find|not found|no module|ENOENT|resolve", failure_text
    )
    return bool(lacks and re.search(rf"\b{re.escape(stem)}\b", failure_text))
