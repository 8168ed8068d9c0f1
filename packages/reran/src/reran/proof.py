"""Proof that a command would print the same again: all that it may depend on is as it was."""

import contextlib
import hashlib
import os
import sys
import time
from collections.abc import Sequence

import msgspec

from reran.engine.policy import SLOW_S
from reran.store.home import PRIVATE_FILE, fingerprint, make_private_folder
from reran.store.project import ProjectData
from reran_core.clients.events import Environment
from reran_core.errors import UserError
from reran_core.files import write_atomically
from reran_core.shell import Verdict
from reran_core.shell.names import SEARCHERS
from reran_core.state.gitconfig import prints_relative_dates
from reran_core.state.gitstate import git_state
from reran_core.state.mappings import mapped_for_writing
from reran_core.state.marks import Mark, first_change, take_mark
from reran_core.state.records import Scope, Snapshot, first_touched
from reran_core.state.roots import is_within, project_root
from reran_core.state.snapshots import decode_snapshot, encode_snapshot, take_snapshot
from reran_core.state.timestamps import is_racy

ENVIRONMENT = "the environment"
WRITING_CALL = "a call that may have written"

# A write through a memory map can leave a file's times as they are, and only Linux tells what is mapped.
SEES_MAPPINGS = sys.platform == "linux"

_LISTERS = ("cd", "echo", "fd", "fdfind", "find", "ls", "pwd", "tree")
_MOST_HASHED_BYTES = 1 << 20
_VARIABLES = frozenset(
    {"CI", "COLUMNS", "FORCE_COLOR", "HOME", "LANG", "LANGUAGE", "NO_COLOR", "PATH", "POSIXLY_CORRECT",
     "SHELL", "TERM", "TIME_STYLE", "TZ", "VIRTUAL_ENV", "XDG_CONFIG_HOME"}
)  # fmt: skip
_IGNORE_FILE_READERS = SEARCHERS | {"fd", "fdfind", "git", "tree"}
_VARIABLE_FAMILIES = (
    "CARGO_",
    "GIT_",
    "GO",
    "GREP_",
    "JQ_",
    "LC_",
    "LS_",
    "NODE_",
    "PYTEST_",
    "PYTHON",
    "RIPGREP_",
)


class Proof(msgspec.Struct, frozen=True):
    facts: dict[str, str]
    """Fingerprints that are quick to take, each under the words that say what has changed."""
    mark: Mark
    snapshot: bytes = b""
    """For tests, which write caches of their own: the files before the run, then a fingerprint after it."""


_decode = msgspec.msgpack.Decoder(Proof).decode


def take(project: ProjectData, verdict: Verdict, env: Environment) -> bytes:
    """Note the project's state before a run. Empty if nothing could be proved about this command."""
    # A nested repository's config and refs are beyond `git_state` of this one.
    git_folders = [place.path for place in verdict.folders if place.path and "git" in verdict.programs]
    if any(project_root(folder) != project.root for folder in git_folders):
        return b""
    if any(map(_may_print_dates, verdict.invocations)) and prints_relative_dates(project.root, env):
        return b""
    if not (SEES_MAPPINGS or verdict.runs_tests) and _rests_on_times(verdict):
        return b""
    mark = take_mark(project.root)
    try:
        before = encode_snapshot(snapshot(project, env)) if verdict.runs_tests else b""
    except UserError:
        return b""
    return msgspec.msgpack.encode(Proof(_facts(project, verdict, env), mark, before))


def seal(data: bytes, project: ProjectData, verdict: Verdict, env: Environment) -> bytes:
    """Complete a proof after the run. Empty if the project changed meanwhile."""
    proof = _decode(data)
    if proof.facts != _facts(project, verdict, env) or _unstamped_write(project, verdict):
        return b""
    if not verdict.runs_tests:
        return data
    try:
        before, after = decode_snapshot(proof.snapshot), snapshot(project, env)
    except UserError:
        return b""
    if before is None or before.source != after.source or first_touched(before, after):
        return b""
    return msgspec.msgpack.encode(Proof(proof.facts, proof.mark, _key(after)))


def refute(
    data: bytes,
    project: ProjectData,
    verdict: Verdict,
    env: Environment,
    budget_s: float,
    *,
    ignore: str = "",
    suspects: Sequence[str] = (),
) -> str | None:
    """What has changed, or None. `ignore` is a fact that the caller can't know; `suspects` are seen first."""
    proof = _decode(data)
    facts = _facts(project, verdict, env)
    if changed := next(
        (name for name in facts if name != ignore and facts[name] != proof.facts.get(name)), None
    ):
        return changed
    if budget_s < SLOW_S and _named_files(verdict):
        # Their content is among the facts, so a quick command needn't wait for a scan.
        return None
    if mapped := _unstamped_write(project, verdict):
        return f"{os.path.relpath(mapped, project.root)} is mapped into memory for writing"
    if verdict.runs_tests:
        try:
            return None if _key(snapshot(project, env)) == proof.snapshot else "the project's files"
        except UserError as error:
            return str(error)
    if touched := next((path for path in suspects if _is_touched(path, proof.mark)), None):
        return os.path.relpath(touched, project.root)
    deadline = time.monotonic() + budget_s
    # Only root sees what other users' processes have mapped, as a container's database does.
    owner = os.getuid() if os.getuid() != 0 and _rests_on_times(verdict) else None
    change = first_change(project.root, proof.mark, budget_s=budget_s, owner=owner)
    git_folder = os.path.join(project.root, ".git")
    walks_hidden = any(step.effect.walks_hidden for step in verdict.steps)
    if change is None and walks_hidden and os.path.isdir(git_folder):
        mark = proof.mark._replace(place=take_mark(git_folder).place)
        inside = first_change(git_folder, mark, budget_s=deadline - time.monotonic())
        return None if inside is None else os.path.join(".git", inside)
    return change


def _rests_on_times(verdict: Verdict) -> bool:
    """Whether the line reads the content of files, and only their times can say that it is the same."""
    only_lists = all(
        step.program in _LISTERS or (step.is_filter and not step.reads) for step in verdict.steps
    )
    return not only_lists and not _named_files(verdict)


def _named_files(verdict: Verdict) -> list[str]:
    """All that the line reads, if that is a few small files. Else empty."""
    looks_further = any(step.effect.metadata or step.entered for step in verdict.steps)
    if looks_further or verdict.has_check or "git" in verdict.programs:
        return []
    paths = [place.path or "" for step in verdict.steps for place in step.reads]
    try:
        is_small = all(map(os.path.isfile, paths)) and sum(map(os.path.getsize, paths)) <= _MOST_HASHED_BYTES
    except OSError:
        return []
    return paths if is_small else []


def _content(path: str) -> str:
    """With its identity, since a program may also tell a file's mode, or where a link leads."""
    try:
        with open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return ascii((os.path.realpath(path), os.stat(path).st_ctime_ns, os.lstat(path).st_ctime_ns, digest))
    except OSError as error:
        return str(error.errno)


def _unstamped_write(project: ProjectData, verdict: Verdict) -> str | None:
    """A file that the line may read, and that could change without a trace in its times."""
    if _named_files(verdict):
        return None
    scopes = {os.path.realpath(place.path) for step in verdict.steps for place in step.reads if place.path}
    if "git" in verdict.programs or verdict.has_check:
        scopes.add(project.root)
    mapped = (path for path in mapped_for_writing() if any(is_within(path, each) for each in scopes))
    return next(mapped, None)


def _may_print_dates(argv: tuple[str, ...]) -> bool:
    return argv[0] == "git" and argv[1:2] not in (("status",), ("diff",), ("ls-files",), ("grep",))


def _is_touched(path: str, mark: Mark) -> bool:
    times = _times(path) or _times(os.path.dirname(path))
    return bool(times) and is_racy(times[1], mark.time_ns)


def _facts(project: ProjectData, verdict: Verdict, env: Environment) -> dict[str, str]:
    names = sorted(name for name in env if name in _VARIABLES or name.startswith(_VARIABLE_FAMILIES))
    facts = {
        WRITING_CALL: project.read_note("last-write"),
        ENVIRONMENT: fingerprint(repr([os.getuid(), *((name, env[name]) for name in names)])),
    }
    facts |= {os.path.relpath(path, project.root): _content(path) for path in _named_files(verdict)}
    # Searches read git's ignore files, and a check may ask git anything.
    if verdict.has_check or not _IGNORE_FILE_READERS.isdisjoint(verdict.programs):
        facts["git's refs, index or config"] = git_state(
            project.root, env, memo_dir=make_private_folder(project.folder)
        )
    if any(step.effect.metadata for step in verdict.steps):
        # `ls -la` shows these two, and `stat` shows access times; none of that moves a ctime in the project.
        unwalked = (os.path.join(project.root, ".git"), os.path.dirname(project.root))
        times = [_times(path)[1:] for path in unwalked]
        listed = [place for step in verdict.steps if step.program == "stat" for place in step.reads]
        times += [_times(place.path) for place in listed if place.path]
        facts["the times of a listed file"] = fingerprint(repr(times))
    return facts


def _times(path: str) -> tuple[int, ...]:
    try:
        status = os.lstat(path)
    except OSError:
        return ()
    return status.st_atime_ns, status.st_ctime_ns, status.st_size


def snapshot(project: ProjectData, env: Environment) -> Snapshot:
    cache = os.path.join(make_private_folder(project.folder), "stat-cache")
    previous = None
    with contextlib.suppress(FileNotFoundError), open(cache, "rb") as stream:
        previous = decode_snapshot(stream.read())
    current = take_snapshot(Scope(project.root), previous, env=env)
    if current is not previous:
        write_atomically(cache, encode_snapshot(current), PRIVATE_FILE)
    return current


def _key(taken: Snapshot) -> bytes:
    return repr((taken.source, taken.surroundings, taken.heads, taken.staged)).encode()
