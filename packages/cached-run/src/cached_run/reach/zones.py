"""How a path that a traced run used is to count, by the kind of place in which it lies."""

import os
import re
from collections.abc import Collection, Iterable
from enum import Enum, auto
from functools import cache

from cached_run.reach.bounds import FOR_ALL_PROJECTS, temporary_folder
from cached_run.reach.mentions import USES_TIMES, own_code
from cached_run.reach.places import Places
from reran_core.state.records import Snapshot
from reran_core.state.roots import ancestors, git_folders, is_within

# The run's own processes and terminal, and the machine's load.
NO_FILE = re.compile(r"/+(proc|sys|dev/(fd|pts|stdin|stdout|stderr|tty))(/|$)")
# Tools keep logs here, and results that they would work out alike without them.
_DERIVED = re.compile(
    r"""(?x) / (?: __pycache__ | \.(?:mypy|pytest|ruff|import_linter)_cache | \.(?:es|style)lintcache
    | \.(?:prettier|cspell)cache | \.(?:ccache|dmypy\.json|nx|swc|turbo|zig-cache|rustc_info\.json)
    | [^/]+\.tsbuildinfo | \.hypothesis/(?:constants|tmp|unicode_data|\.gitignore)
    | node_modules/\.(?:vite|vite-temp|vitest) | \.(?:next|angular)/cache
    | node_modules/\.cache/(?:@?babel[\w-]* | ava | eslint | jiti | nyc | prettier | tsx? | turbo | xo[\w-]*)
    | \.npm/_(?:cacache|logs|update-notifier-last-checked) | pnpm(?:-state\.json|/store)
    | \.cache/go-build | go/telemetry | \.(?:global-cache|package-cache)[\w-]*
    | \.cache/(?: black | s?ccache | deno | fontconfig | golangci-lint | mesa_shader_cache\w* | pip | pylint
        | staticcheck | uv(?!/archive-|/environments-) )
    ) (?:/|$)"""
)
_DERIVED_IN_TEMPORARY = re.compile(
    r"(node|v8)-compile-cache.*|(jest_|pytest-of-|hsperfdata_).+|(go-build|tsx-|yarn--)\d.*|uv-\w+\.lock"
)
# What tests keep from run to run in Python's and pytest's folders.
_KEPT_BY_TESTS = re.compile(
    r"""(?x) (?: /\.pytest_cache/[dv]/(?!cache$) | /pytest-of-[^/]+/(?!pytest-(?:\d+|current)$|garbage-)
    | /__pycache__/(?![^/]*\.pyc) ) [^/]+$"""
)
# Git rewrites these with no change to what they say, and its own part of the key has what they do say.
_RESTLESS_IN_GIT = re.compile(r"(shared)?index.*|fsmonitor.*|.*\.lock")
_NAME_DERIVED = ("CCACHE_DIR", "GOCACHE", "MYPY_CACHE_DIR", "PYTHONPYCACHEPREFIX", "RUFF_CACHE_DIR")


class Zone(Enum):
    IGNORED = auto()
    COVERED = auto()
    """The snapshot or a scanned tree has it, as the run left it."""
    SET_ASIDE = auto()
    """A report or another worktree, which counts as a whole once it is opened."""
    GIT = auto()
    BEYOND = auto()


class Zones:
    def __init__(
        self, places: Places, snapshots: Collection[Snapshot], ran: Iterable[str], *, minds_git: bool
    ) -> None:
        """`ran` are the files whose code may have run."""
        self.places, self.temporary = places, ("/tmp", temporary_folder())
        self.source = {os.fsdecode(path) for each in snapshots for path in each.source_paths()}
        self.own_code = own_code(self.source.intersection(ran), places.root)
        in_git = (git_folders(root) or () for each in snapshots for root, _ in each.checkouts)
        self.tops = {
            **{path: Zone.BEYOND for each in snapshots for path in each.tool_caches},
            **{path: Zone.SET_ASIDE for each in snapshots for path in (*each.reports, *each.worktrees)},
            **dict.fromkeys(places.scope.tracked_only, Zone.BEYOND),
            **{path: Zone.GIT if minds_git else Zone.IGNORED for pair in in_git for path in pair},
            **dict.fromkeys(places.scope.excluded, Zone.IGNORED),
        }
        for moved in filter(None, map(os.environ.get, _NAME_DERIVED)):
            self.tops[os.path.realpath(moved)] = Zone.IGNORED
        self.special, self.own_code_has = cache(self._special), cache(self._own_code_has)
        self.is_scanned = cache(self._is_scanned)

    def of(self, path: str) -> Zone:
        if zone := self.special(path):
            return zone
        return Zone.COVERED if self.is_scanned(path) or self.places.is_covered(path) else Zone.BEYOND

    def is_projects(self, path: str) -> bool:
        """Whether it lies among the project's own files, and not in installed packages, caches or reports."""
        return is_within(path, self.places.root) and not (self.special(path) or self.is_scanned(path))

    def counts_by_time(self, folder: str) -> bool:
        """Whether a run that goes by times may go by this folder's.

        Files keep coming and going in home, `/tmp`, `.git` and a sandbox's project folder, and every tool
        asks after those. So their times count only if the project's own code asks for a time.
        """
        places, zone = self.places, self.special(folder)
        is_busy = places.is_above(folder) or places.is_shared(folder) or places.is_busy(folder)
        is_tools = zone is Zone.GIT or folder in self.tops or FOR_ALL_PROJECTS.fullmatch(folder)
        return zone is not Zone.IGNORED and (not (is_busy or is_tools) or self.own_code_has(USES_TIMES))

    def is_restless(self, path: str) -> bool:
        """Whether it may change at any time with no effect on a run."""
        zone = self.special(path)
        return zone is Zone.IGNORED or bool(
            zone is Zone.GIT and _RESTLESS_IN_GIT.fullmatch(os.path.basename(path))
        )

    def keeps_verdicts(self, path: str) -> bool:
        """Whether it is a file of a cache in the project, and not pytest's, which keeps no test's result."""
        return "/.pytest_cache/" not in path and self.is_projects_cache(path) and os.path.isfile(path)

    def is_top_of_a_cache(self, path: str) -> bool:
        """Whether a tool's cache starts here. Bytecode is left out, since Python runs as well without it."""
        is_top = self.special(os.path.dirname(path)) is not Zone.IGNORED
        return is_top and self.is_cache(path) and not path.endswith("/__pycache__")

    def is_projects_cache(self, path: str) -> bool:
        return is_within(path, self.places.root) and self.is_cache(path)

    def is_cache(self, path: str) -> bool:
        """Whether it is ignored as a tool's own work, and not by the config or as one of git's."""
        return self.special(path) is Zone.IGNORED and not ("/.git/" in path or self.places.is_excluded(path))

    def is_named(self, path: str) -> bool:
        """Whether the project's code spells the report or cache that holds it, or else it or its folder."""
        tops = [each for each in ancestors(path) if each in self.tops]
        parts = (each for each in tops or (path, os.path.dirname(path)) if each != self.places.root)
        return any(map(self.spells, map(os.path.basename, parts)))

    def spells(self, name: str) -> bool:
        """Whether the project's code that ran has this name as a string, or as a part of a path."""
        return self.own_code_has(rb"""["'`/]%b["'`/]""" % re.escape(os.fsencode(name)))

    def _own_code_has(self, sign: bytes) -> bool:
        return bool(re.search(sign, self.own_code))

    def _special(self, path: str) -> Zone | None:
        """The zone of a place that the snapshot leaves out."""
        folder = path.rpartition("/")[0]
        above = self.special(folder) if folder else None
        if above and _KEPT_BY_TESTS.search(path) and not self.places.is_excluded(path):
            return Zone.BEYOND
        if above is Zone.IGNORED:
            return Zone.IGNORED
        if NO_FILE.match(path) or self._is_derived(path):
            return Zone.IGNORED
        if zone := self.tops.get(path):
            is_cargos = zone is Zone.BEYOND and os.path.exists(f"{folder}/.cargo-lock")
            return Zone.IGNORED if is_cargos else zone
        return above

    def _is_derived(self, path: str) -> bool:
        """Whether the path is in a tool's cache.

        One outside the project doesn't count as such if the project's code names it, and so may write there.
        """
        folder, _, name = path.rpartition("/")
        found = _DERIVED.search("/" + "/".join(path.rsplit("/", 3)[1:]))
        found = found or (_DERIVED_IN_TEMPORARY.fullmatch(name) if folder in self.temporary else None)
        if not found or "/.pytest_cache/" in path or self.places.is_above(path):
            return False
        cache_name = os.path.basename(found[0].rstrip("/"))
        if cache_name == "__pycache__" or is_within(path, self.places.root):
            return True
        return not self.spells(cache_name)

    def _is_scanned(self, path: str) -> bool:
        if os.fsencode(path) in self.places.scanned:
            return True
        return not os.path.isdir(path) and self.is_scanned(os.path.dirname(path))
