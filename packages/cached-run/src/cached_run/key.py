"""Everything that must be the same for a stored run to answer a call."""

import contextlib
import os
import resource
from typing import NamedTuple

from cached_run import __version__, environment
from cached_run.command import Command
from cached_run.config.model import Config, Rule, cache_place
from cached_run.store.folder import CacheFolder, fingerprint, open_cache
from reran_core.errors import UserError
from reran_core.process import inherited_environment
from reran_core.state.records import DECLARED, DEPENDENCIES, Scope, Snapshot
from reran_core.state.roots import project_root
from reran_core.state.snapshots import take_snapshot

_LIMITS = (resource.RLIMIT_AS, resource.RLIMIT_CPU, resource.RLIMIT_NOFILE, resource.RLIMIT_STACK)


class Key(NamedTuple):
    """What is known before a run. `lookup.py` also compares git-ignored files with what the run left."""

    version: str
    argv: tuple[str, ...]
    cwd: tuple[str, str]
    """The real path, and the one that the shell shows."""
    user: tuple[int, ...]
    """User id, umask and resource limits."""
    config: str
    programs: environment.Signatures
    packages: environment.Signatures
    named_files: environment.Signatures
    variables: tuple[tuple[str, str], ...]
    heads: str
    staged: str
    source: str


class State(NamedTuple):
    key: Key
    snapshot: Snapshot

    @property
    def name(self) -> str:
        return fingerprint(tuple(self.key))


class Check(NamedTuple):
    """A matching command, in one folder."""

    command: Command
    cwd: str
    config: Config
    rule: Rule
    cache: CacheFolder

    @property
    def name(self) -> str:
        return fingerprint((self.command.argv, self.cwd))


def read_state(check: Check, earlier: State | None = None, *, may_save: bool = True) -> State:
    """The command's key as things stand. Raises UserError where no key could vouch for the command."""
    scope = scope_of(check)
    named_files = environment.named_files(check.command, scope.root, check.cwd)
    snapshot = _snapshot(check.cache, scope, earlier and earlier.snapshot, may_save)
    _require_coverage(check, snapshot)
    env = inherited_environment()
    shown = env.get("PWD", "")
    umask = os.umask(0o077)
    os.umask(umask)
    key = Key(
        version=__version__,
        argv=check.command.argv,
        cwd=(check.cwd, shown if shown and os.path.realpath(shown) == check.cwd else check.cwd),
        user=(os.geteuid(), umask, *(resource.getrlimit(limit)[0] for limit in _LIMITS)),
        config=fingerprint(check.config),
        programs=environment.programs(check.command),
        packages=environment.installed_packages(check.command, scope.root, env),
        named_files=named_files,
        variables=environment.hashed_variables(env, check.config.ignore_env, check.cache.salt),
        heads=snapshot.heads,
        staged=snapshot.staged,
        source=snapshot.source,
    )
    return State(key, snapshot)


def scope_of(check: Check) -> Scope:
    folder = check.config.folder
    root = project_root(folder)
    inputs = [_absolute(folder, pattern) for pattern in check.rule.inputs]
    if inputs and all(pattern.startswith("!") for pattern in inputs):
        inputs.append(root)
    elif inputs and check.cwd != folder:
        # `npm test` in another package is another check, whatever the inputs say.
        inputs.append(check.cwd)
    excluded = {check.cache.path, *(_absolute(folder, path) for path in check.config.ignore_paths)}
    if beside_config := open_cache(cache_place(check.config.file)):
        excluded.add(beside_config.path)
    return Scope(root, tuple(inputs), tuple(sorted(excluded)))


def idle_inputs(check: Check, snapshot: Snapshot) -> list[str]:
    """The `inputs` that match no file. One may be optional, but a misspelt one would hide edits."""
    if not check.rule.inputs:
        return []
    from reran_core.state.inputs import Inputs  # Slow to import.

    paths = list(snapshot.source_paths())
    wanted = (pattern for pattern in check.rule.inputs if not pattern.startswith("!"))
    folder = check.config.folder
    return [each for each in wanted if not any(map(Inputs([_absolute(folder, each)]).selects, paths))]


def _absolute(folder: str, pattern: str) -> str:
    negation = "!" if pattern.startswith("!") else ""
    return negation + os.path.normpath(os.path.join(folder, os.path.expanduser(pattern.removeprefix("!"))))


def _snapshot(cache: CacheFolder, scope: Scope, previous: Snapshot | None, may_save: bool) -> Snapshot:
    record = f"{fingerprint(tuple(scope))}.tree"
    if previous is None and (fields := cache.load(record)):
        previous = Snapshot._make(fields)
    snapshot = take_snapshot(scope, previous, scratch=cache.path if may_save else None, may_fork=True)
    if may_save and snapshot is not previous:
        with contextlib.suppress(OSError):  # It only saves time.
            cache.save(record, tuple(snapshot))
    return snapshot


def _require_coverage(check: Check, snapshot: Snapshot) -> None:
    if check.rule.inputs and not snapshot.has_source():
        inputs = ", ".join(check.rule.inputs)
        raise UserError(f"its `inputs` match no file, or only git-ignored folders: {inputs}")
    cwd = os.fsencode(check.cwd)
    walked = any(
        visit[0] == cwd and visit[1] not in (DEPENDENCIES, DECLARED) for visit, *_ in snapshot.folders
    )
    if not walked:
        raise UserError(
            "it runs among installed packages, in a cache or in `ignorePaths`, where edits don't count"
        )
