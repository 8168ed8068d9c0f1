"""Learning from a run what else it depends on: other files, servers, git's records, reports and caches."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from cached_run.check import Check
from cached_run.command import bare_words
from cached_run.inotify import OpenWatch
from cached_run.key import State
from cached_run.key.git import git_fingerprint
from cached_run.key.scope import absolute
from cached_run.key.variables import STEER_GIT, points_git_elsewhere
from cached_run.lookup import Miss
from cached_run.others import OtherProcesses
from cached_run.reach import cargo, exemptions, stores
from cached_run.reach.changes import is_exempt, may_come_upon, source_times
from cached_run.reach.definition import CheckDefinition
from cached_run.reach.opened import count_opened, usual_folders
from cached_run.reach.pointers import Pointer
from cached_run.reach.scanning import TreeScan
from cached_run.reach.survey import Survey
from cached_run.reach.touched import Footprint, footprint
from cached_run.rewrites import Rewrites
from cached_run.store.reach import Exemptions, StoredReach
from cached_run.store.runs import Conditions, tool_cache_stamp
from cached_run.tracing.report import Trace
from reran_core.process import inherited_environment
from reran_core.state.conventions import MANIFESTS, is_report
from reran_core.state.inputs import Inputs
from reran_core.state.records import WHOLE
from reran_core.state.roots import ancestors, git_folders, is_within
from reran_core.state.timestamps import path_signature

_MOST_LIKELY_PARENTS = 1000
_MOST_CACHE_FILES = 20_000
# A hook has another copy of git on PATH, with its helper programs.
_GITS_PROGRAM = re.compile(r"/(bin|git-core)/git(-[^/]+)?$")
# Linters open these to learn what git ignores, which the key covers.
_NO_LOOK_AT_GIT = ("/info/exclude", "/commondir")
# Nothing in these means anything without a ref or the index.
_UNWATCHED_IN_GIT = ("objects", "lfs", "annex")
# These keep what they read from git in a daemon, so that a run may show no sign of it.
_REMEMBER_GIT = frozenset(["bazel", "bazelisk", "gradle", "gradlew", "nx", "pants", "sbt"])
# Where opens can't be seen, only these are taken not to look. None runs the project's code.
_IGNORES_GIT = re.compile(
    r"black|cd|echo|flake8|go vet|gofmt|mypy|pyright|ruff( .*)?|rustfmt|set|shellcheck|true|tsc|tsgo"
)
# inotify reports no `stat`, which is all that `test -e` or a prerequisite in a Makefile takes.
_NAMES_GIT_FILE = r"\.git/(?!hooks\b|info\b|\*)\w"
_TESTS_GIT_FILE = rf"(\s-(?:[defs]|[no]t|newer)|\bstat\b.*?)\s+\S*{_NAMES_GIT_FILE}"
_READS_REPORTS = r"""(?x) \b(coverage|c8|nyc)\ (report|xml|html|json|lcov|combine|merge|check-coverage)\b
    | \b(diff-cover|genhtml|gcovr|lcov|allure|codecov|coveralls|junit2html|show-report|llvm-cov\ report)\b
    | \bgo\ tool\ cover\b | --merge-reports"""


class Observer:
    """Made just before a run."""

    def __init__(self, check: Check, before: State, definition: CheckDefinition, *, is_traced: bool) -> None:
        """Raises UserError if the check is sent to a place that can't be followed."""
        self.others = OtherProcesses(is_traced=is_traced)
        survey = Survey(check, before, definition, is_traced=is_traced)
        self.rewrites = Rewrites(survey)
        self.known_to_skip = exemptions.known_to_skip(
            definition, code_lists_folders=survey.places.signs.lists_folders
        )
        self.parents = sorted({*exemptions.likely_parents(before.snapshot)}, key=len)[:_MOST_LIKELY_PARENTS]
        self.check, self.before, self.definition = check, before, definition
        self.env = inherited_environment()
        """What the command is to run with."""
        self.git_before = None if check.rule.git is False else git_fingerprint(before.snapshot, check.cache)
        folders = (git_folders(root) or () for root, _ in before.snapshot.checkouts)
        # With the `git` setting, there is nothing to learn about git.
        self.git_folders = sorted({each for pair in folders for each in pair if check.rule.git is None})
        self.opened: set[str] | None = None
        caches = filter(os.path.isdir, before.snapshot.tool_caches)
        self.caches = [each for each in caches if may_come_upon(each, self.known_to_skip, before.snapshot)]
        self.outside = set() if is_traced else usual_folders(survey.places, before.snapshot.tool_caches)
        self.trace: Trace | None = None
        self.footprint: Footprint | None = None
        self.watch = self.start_watch()
        self.scan = TreeScan(survey, before.snapshot.installed)
        self.is_quick = False
        self.others.finish_listing(survey.places)

    def start_watch(self) -> OpenWatch | None:
        snapshot = self.before.snapshot
        paths = [path for top in (*self.git_folders, *snapshot.reports) for path in _watchable(top)]
        try:
            watch = OpenWatch([*paths, *snapshot.worktrees, *self.parents, *self.caches])
        except OSError:
            return None
        # Some file systems report nothing. Silence proves something only once our own open has come back.
        probes = {f"{self.before.root}/", *(f"{folder}/HEAD" for folder in self.git_folders)}
        for probe in probes:
            with contextlib.suppress(OSError):
                os.close(os.open(probe, os.O_RDONLY | os.O_NONBLOCK))
        watch.take_events()
        if probes <= watch.opened:
            watch.opened.clear()
            watch.trace(self.rewrites.traceable())
            watch.notice_new_files([*self.rewrites.folders, *self.rewrites.temporary])
            watch.notice_new_files(
                os.fsdecode(each.path) for each in snapshot.folders if each.visit.mode == WHOLE
            )
            watch.notice_opens(self.outside)
            return watch
        watch.stop()
        return None

    def stop(self, seconds: float, trace: Trace | None) -> None:
        """Call this as soon as the command has ended, since we open git's files ourselves."""
        self.trace = trace
        if self.watch:
            self.watch.stop()
            self.opened = None if self.watch.lost_events else self.watch.opened
        self.is_quick = self.scan.finish(seconds)
        if self.is_quick and (worktrees := self.looked_into(self.before.snapshot.worktrees)):
            self.scan.add(worktrees)
            self.is_quick = self.scan.finish(seconds)

    def doubt(self, after: State, failure_text: str) -> Miss | None:
        """Why the run should not be stored, for what lies beyond the source."""
        if self.trace and self.trace.unseen:
            return Miss("untraced", f"it {self.trace.unseen}, which hides what it depends on")
        if self.trace and self.trace.accident:
            return Miss("unstored", f"it {self.trace.accident}, which may not happen again")
        places = self.scan.places
        minds_others = self.may_meet_others() and not self.check.rule.cache_with_servers
        programs = places.signs.started | self.definition.tools
        if minds_others and (refusal := self.others.used(self.trace, places, programs)):
            return refusal
        stirred = self.scan.stirred() if self.is_quick else {}
        if self.is_quick:
            changed = (folder for folder, is_back in stirred.items() if not is_back)
            if folder := self.scan.written_since_start() or next(changed, None):
                return Miss("installed", f"files in {folder} changed while it ran", folder)
            self.scan.add(stores.own_environments(self.scan.survey.tools))
        if not (self.is_quick and self.scan.is_complete):
            wide = "".join(f", {top} among them," for top in sorted(self.scan.survey.mentioned)[:1])
            return Miss(
                "slow", f"looking at all the files that it can reach{wide} takes longer than running it"
            )
        if "cargo" in self.definition.tools:
            cargo.add_shared_builds(self.scan.survey.tools)
        if not self.trace:
            return self.rewrites.doubt(after, self.watch, None, failure_text, list(stirred))
        snapshots = (self.before.snapshot, after.snapshot)
        minds_git, runs_code = self.check.rule.git is not False, self.scan.survey.runs_code
        self.footprint = found = footprint(
            self.trace, places, snapshots, minds_git=minds_git, runs_code=runs_code
        )
        return (
            self.rewrites.doubt(after, self.watch, found, failure_text, list(stirred))
            or self.others.in_memory(found.read)
            or self.rewrites.doubt_beyond(found, failed=bool(failure_text))
        )

    def may_meet_others(self) -> bool:
        """A plugin or a macro may take a linter or a compiler to a server, but only a trace shows that."""
        return bool(self.trace) or self.scan.survey.runs_code

    def used_git(self, found: Footprint) -> bool:
        """Whether the run sought git or a part of it, or a library opened another repository."""
        heads = (path for path in (*found.read, *found.written) if path.endswith("/HEAD"))
        is_elsewhere = any(not any(is_within(path, top) for top in self.git_folders) for path in heads)
        return is_elsewhere or any(map(_GITS_PROGRAM.search, (*found.states, *found.read)))

    def record_reach(self, *, go_used_cache: bool) -> StoredReach:
        places, found = self.scan.places, self.footprint
        # Git and its libraries go by a hook's variables, and so may Go's cache, which hid the tests from us.
        if go_used_cache or (found and self.check.rule.git is not False and self.used_git(found)):
            places.signs.variables.update(Pointer(f"${name}") for name in STEER_GIT)
        if not self.may_meet_others():
            return self.scan.record(found, None, {})
        held = self.others.lock_files(places, self.watch, self.rewrites.ends, found.locked if found else ())
        return self.scan.record(found, self.others.servers_tried(self.trace, places), held)

    def looked_into(self, places: Iterable[str]) -> list[str]:
        """Those among these reports or worktrees that the run may have entered."""
        if self.opened is not None:
            opened = self.opened
            return [path for path in places if any(each.startswith(f"{path}/") for each in opened)]
        return [path for path in places if not is_exempt(path, self.known_to_skip, self.before.snapshot)]

    def listed_caches(self) -> list[str]:
        """The tools' caches that the run may have searched, as it does the project's own folders."""
        return [each for each in self.caches if self.opened is None or f"{each}/" in self.opened]

    def exemptions(self, after: State, changed_reports: set[str]) -> Exemptions:
        known, opened = self.known_to_skip, self.opened
        # Our own folder is hidden too. Whatever went in there, such as a test, goes everywhere.
        if known.skips_hidden_folders and f"{after.root}/.cache/" in (opened or ()):
            known = Exemptions()
        unlisted = () if opened is None else (each for each in self.parents if f"{each}/" not in opened)
        # The run may have come by too early or too late for these, so they count as changed after it.
        others = self.rewrites.work_of_others("reports", changed_reports, self.footprint)
        there = frozenset([*(after.snapshot.reports.keys() ^ others), *self.before.snapshot.worktrees])
        return known._replace(passed_over=there, unlisted=frozenset(unlisted))

    def depends_on_git(self) -> bool:
        """In doubt, it does."""
        if self.check.rule.git is not None:
            return self.check.rule.git
        text, shell_text = self.definition.text, self.definition.shell_text
        programs = self.definition.programs
        if points_git_elsewhere(self.env, self.before.root) or programs & _REMEMBER_GIT:
            return True
        if re.search(_NAMES_GIT_FILE, text) or re.search(_TESTS_GIT_FILE, shell_text):
            return True
        if self.watch is None and self.git_folders:
            names = (step.apparent.row or step.program for step in self.definition.steps if step.words)
            # A Makefile may ask git outside any recipe.
            return "make" in programs or not all(map(_IGNORES_GIT.fullmatch, names))
        # Cargo runs a build script again when a file that it named has a new time, and HEAD is a common one.
        if "cargo" in programs and any(p.endswith(b"/build.rs") for p in self.before.snapshot.source_paths()):
            return True
        looks = (path for path in self.opened or () if not path.endswith(_NO_LOOK_AT_GIT))
        if "jest" in self.definition.tools:
            # Its search for tests lists every folder, and leaves git's out only afterwards.
            looks = (path for path in looks if not path.endswith("/"))
        are_lost = self.watch is not None and self.opened is None
        return are_lost or any(is_within(p, top) for p in looks for top in self.git_folders)

    def conditions(
        self, after: State, git: str, failure_text: str | None, *, go_used_cache: bool
    ) -> Conditions:
        """`failure_text` is the digest of a run that failed."""
        was, now = self.before.snapshot.reports, after.snapshot.reports
        own = {path for path in was.keys() | now.keys() if was.get(path) != now.get(path)}
        exempt = self.exemptions(after, own)
        own.update(self.declared_outputs(now))
        paths = set(self.definition.paths)
        if failure_text is not None:
            # It may have failed for want of a report, and then nothing was there to be seen opening.
            words = bare_words(f"{failure_text} {self.definition.shell_text}")
            paths.update(os.path.normpath(os.path.join(self.check.cwd, word.rstrip(".:,"))) for word in words)
        named = {report for path in paths for report in self.reports_around(path, after)}
        named.update(() if exempt.skips_reports else self.looked_into(now))
        files = (path for path in self.opened or () if not path.endswith(("/", "/.gitignore")))
        read = {folder for path in files for folder in ancestors(path) if folder in was} - own
        in_inputs = any(_has_report_name(part) for each in self.check.rule.inputs for part in each.split("/"))
        is_reader = in_inputs or bool(re.search(_READS_REPORTS, self.definition.text))
        reads_reports = bool(read) or is_reader or (self.watch is not None and self.opened is None)
        caches = after.snapshot.tool_caches
        come_or_gone = caches ^ self.before.snapshot.tool_caches
        places, runs_code = self.scan.places, self.scan.survey.runs_code
        # Python renews its bytecode whenever any command imports a module.
        met = (
            each
            for each in caches
            if runs_code and places.signs.lists_folders and not each.endswith("/__pycache__")
        )
        strays = (each for each in met if not _is_top(os.path.dirname(each), after.root))
        # The run may have made the cache, and a named path in it may come later.
        counted = (*strays, *places.signs.named_in(caches), *self.listed_caches())
        places.files |= {path: path_signature(path) for each in counted for path in _all_below(each)}
        if self.watch:
            count_opened(places, self.watch.opened, self.outside, self.scan.began_ns)
        # Go didn't run the tests that it answered from its cache, so our run ends when that answer does.
        for path in stores.go_test_cache_paths(self.scan.survey.tools) if go_used_cache else ():
            places.files[path] = path_signature(path)
        places.sign_mentioned(failure_text or "", self.check.cwd)
        cache_files = () if failure_text is None else islice(_tool_cache_files(caches), _MOST_CACHE_FILES)
        started, seen = (
            places.signs.started if runs_code else set(),
            self.trace.programs if self.trace else (),
        )
        goes_by_times = (
            go_used_cache
            or places.signs.asks_times
            or exemptions.goes_by_times(self.definition, started, seen)
            or bool(self.footprint and self.footprint.goes_by_times)
        )
        if goes_by_times and self.footprint:
            places.files |= {path: path_signature(path) for path in self.footprint.timed}
        listed = self.footprint.listed if runs_code and self.footprint else {}
        return Conditions(
            surroundings=after.snapshot.surroundings,
            git=git,
            reports=now if reads_reports else {path: now.get(path) for path in own | named},
            reads_reports=reads_reports,
            tool_caches=caches ^ (self.footprint.work_of_others(come_or_gone) if self.footprint else set()),
            tool_cache_files={path: tool_cache_stamp(path) for path in cache_files},
            caller=after.environment.caller,
            reach=self.record_reach(go_used_cache=go_used_cache),
            exemptions=exempt,
            times=source_times(after.snapshot),
            goes_by_times=goes_by_times,
            measures_terminal=bool(self.trace and self.trace.measures_stdin),
            lists_folders=runs_code and places.signs.lists_folders,
            listed={each: by_runner and _is_top(each, after.root) for each, by_runner in listed.items()},
            named_caches=frozenset(path.partition("/")[0] for path in places.signs.in_caches),
        )

    def declared_outputs(self, reports: Iterable[str]) -> list[str]:
        if not self.check.rule.outputs:
            return []
        outputs = Inputs([absolute(self.check.config.folder, each) for each in self.check.rule.outputs])
        return [path for path in reports if outputs.selects(os.fsencode(path))]

    def reports_around(self, path: str, state: State) -> Iterator[str]:
        """The reports that a named path is or lies in, or would if it existed."""
        config = self.check.config
        declared = {absolute(config.folder, each) for rule in config.rules for each in rule.outputs}
        for each in ancestors(path):
            could_be = each in declared or _has_report_name(os.path.basename(each))
            if each in state.snapshot.reports or (could_be and is_within(each, state.root)):
                yield each


def _has_report_name(name: str) -> bool:
    return is_report(name.encode(errors="replace"), (b"package.json",))


def _watchable(top: str) -> Iterator[str]:
    """A file, or a folder and those below it."""
    if not os.path.isdir(top):
        yield top
    for folder, below, files in os.walk(top):
        yield folder
        if "HEAD" in files and "refs" in below:
            below[:] = [name for name in below if name not in _UNWATCHED_IN_GIT]


def _is_top(folder: str, root: str) -> bool:
    """Whether it is the top of a package or of its builds, where tools leave their caches and reports."""
    folder = re.sub(r"/(node_modules|\.next|\.angular)$", "", folder)
    marks = (*MANIFESTS, b".cargo-lock", b"CACHEDIR.TAG")
    return folder == root or any(os.path.exists(f"{folder}/{name.decode()}") for name in marks)


def _all_below(top: str) -> Iterator[str]:
    yield top
    for folder, below, files in os.walk(top):
        yield from (f"{folder}/{name}" for name in (*below, *files))


def _tool_cache_files(caches: Iterable[str]) -> Iterator[str]:
    for cache in sorted(caches):
        try:
            yield from (os.path.join(cache, name) for name in os.listdir(cache))
        except OSError:
            yield cache
