"""What must be the same for a stored run to answer a call.

`Key` is all that is known before the command runs, and names the stored run. `Conditions`, in
`store/runs.py`, is the rest: what `reach/` finds, `observe.py` learns from the run, and `lookup.py` checks.

scope.py       which files count as source
variables.py   the environment, less what a session, a sandbox or a git hook adds
git.py         HEAD, refs and the index, for a check that looks at them
"""

import contextlib
import os
import resource
import signal
import stat
import sys
from collections.abc import Iterator
from typing import NamedTuple

from cached_run import __version__
from cached_run.check import Check
from cached_run.key.scope import defining_files, require_coverage, scope_of
from cached_run.key.variables import KeyedEnvironment, inherited_descriptors, read_environment
from cached_run.store.folder import CacheFolder, fingerprint
from reran_core.state.records import Scope, Snapshot
from reran_core.state.snapshots import take_snapshot
from reran_core.state.timestamps import signature

_SIGNALS = (signal.SIGALRM, signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_LIMITS = ("AS", "CORE", "CPU", "DATA", "FSIZE", "MEMLOCK", "NPROC", "STACK")
_OF_A_PROCESS = {"status": ("Cap", "Cpus_allowed:", "SigBlk"), "personality": ("",), "oom_score_adj": ("",)}
# node raises this limit for all that it starts, a git hook's check too. No system begins with a lower one.
_ENOUGH_OPEN_FILES = 256


class Key(NamedTuple):
    version: str
    argv: tuple[str, ...]
    cwd: tuple[str, str]
    """The real path, and the one that the shell shows."""
    user: tuple[int, ...]
    """User and groups, umask, processors and scheduling, ignored signals and resource limits."""
    machine: tuple[str, ...]
    """The system's names, and what else Linux hands on to a child, such as its capabilities."""
    config: str
    descriptors: tuple[tuple[int, int], ...]
    """Each file that the command inherits for reading, as with `3<file`, with its stat signature."""
    variables: tuple[tuple[str, str], ...]
    """Each name with a salted hash of its value. No value is ever stored."""
    checkouts: tuple[tuple[str, str], ...]
    """Where git checkouts start, and what their `info/exclude` says. Linters read that."""
    definitions: tuple[tuple[str, str], ...]
    """With `inputs`, the files that say what the command does."""
    source: str


class State(NamedTuple):
    key: Key
    snapshot: Snapshot
    environment: KeyedEnvironment
    packages: tuple[str, ...]
    """The names of the workspace packages that count, if not all do."""

    @property
    def name(self) -> str:
        return fingerprint(self.key)

    @property
    def root(self) -> str:
        return self.snapshot.scope.root


def read_state(check: Check, earlier: State | None = None, *, may_save: bool = True) -> State:
    """The command's key as things stand. Raises UserError where no key could vouch for the command."""
    scope, packages = scope_of(check, may_save=may_save)
    snapshot = _snapshot(check.cache, scope, earlier and earlier.snapshot, may_save)
    require_coverage(check, snapshot)
    environment = read_environment(check, scope.root)
    shown = environment.values.get("PWD", "")
    key = Key(
        version=__version__,
        argv=check.command.argv,
        cwd=(check.cwd, shown if shown and os.path.realpath(shown) == check.cwd else check.cwd),
        user=_process_settings(),
        machine=(*os.uname(), *_handed_on_by_linux()),
        config=fingerprint(check.config),
        descriptors=tuple(_inherited_files()),
        variables=environment.hashed,
        checkouts=snapshot.checkouts,
        definitions=defining_files(check, scope, snapshot),
        source=snapshot.source,
    )
    return State(key, snapshot, environment, packages)


def _process_settings() -> tuple[int, ...]:
    umask = os.umask(0o077)
    os.umask(umask)
    scheduling = (len(os.sched_getaffinity(0)), os.sched_getscheduler(0)) if sys.platform == "linux" else ()
    ignored = (signal.getsignal(each) is signal.SIG_IGN for each in _SIGNALS)
    limits = (resource.getrlimit(getattr(resource, f"RLIMIT_{name}"))[0] for name in _LIMITS)
    open_files = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], _ENOUGH_OPEN_FILES)
    priority = os.getpriority(os.PRIO_PROCESS, 0)
    return (
        os.geteuid(),
        umask,
        *scheduling,
        priority,
        *ignored,
        *limits,
        open_files,
        os.getegid(),
        *os.getgroups(),
    )


def _handed_on_by_linux() -> Iterator[str]:
    for name, lines in _OF_A_PROCESS.items():
        with contextlib.suppress(OSError), open(f"/proc/self/{name}", errors="replace") as file:
            yield from (line for line in file if line.startswith(lines))


def _inherited_files() -> Iterator[tuple[int, int]]:
    for descriptor, mode, file in inherited_descriptors():
        if stat.S_ISREG(file.st_mode) and mode != os.O_WRONLY:
            yield descriptor, signature(file)


def _snapshot(cache: CacheFolder, scope: Scope, previous: Snapshot | None, may_save: bool) -> Snapshot:
    record = f"{fingerprint((__version__, scope))}.tree"
    previous = previous or cache.load(record)
    snapshot = take_snapshot(scope, previous, scratch=cache.path if may_save else None, may_fork=True)
    if may_save and snapshot is not previous:
        with contextlib.suppress(OSError):  # It only saves time.
            cache.save(record, snapshot)
    return snapshot
