"""Why a call missed, in words, and what would safely cure it. For `explain` and `stats`."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from cached_run.check import Check
from cached_run.key import Key, State
from cached_run.lookup import Miss, variable_differences
from cached_run.store.runs import load_run
from reran_core.state.records import Snapshot, differences

NOT_STORED = "the last run was not stored: "

# Whatever hides a file, a variable or git from the cache could make a result stale, and is no cure.
_CURES = {
    "first": "run it twice with the same words; an argument that varies, such as a dated report name, "
    "makes a new command each time",
    "rebuilt": "if the check itself builds it and no other check reads it, list it in `outputs`",
    "report": "give each check a report file of its own",
    "stdin": "if it reads no input, add </dev/null",
    "streams": "put `2>&1` before the pipe; an agent's plain run keeps both streams in one log",
    "unfollowed": "run `cached-run init CLIENT` again, and start a new session",
    "variable": "give it the same value each time. A client sets some itself, such as AI_AGENT, "
    "so an agent and a terminal keep separate runs",
    "wrote": "if the check writes it and never reads it, list it in .gitignore; "
    "if git tracks it, also run `git rm --cached` on it",
    "wrote-outside": "if the check itself writes it, move it to a git-ignored path in the project",
}
_RIGHT = ("agent", "definition", "file", "installed", "leftover", "outside", "retry", "server")
_KEY_PARTS = {
    "config": ("config", "the config changed"),
    "cwd": ("cwd", "the folder is reached by another path"),
    "user": ("user", "the user, the umask, the priority, an ignored signal or a resource limit changed"),
    "machine": ("user", "the machine's name or system changed, or what a process inherits from it"),
    "descriptors": ("descriptor", "a file that it inherits for reading changed"),
    "checkouts": ("checkout", "a git checkout was added or removed, or its info/exclude changed"),
}


class _LastRun(NamedTuple):
    key: Key
    snapshot: Snapshot
    refusal: Miss | None


def cure(kind: str) -> str | None:
    return _CURES.get(kind)


def is_right(kind: str) -> bool:
    """Whether a miss of this kind follows a real change, so that a hit could have been wrong."""
    return kind in _RIGHT


def note_run(check: Check, state: State, refusal: Miss | None) -> None:
    """Keep what `why_missed` compares with: the command's latest run, and the files around a stored one."""
    with contextlib.suppress(OSError):
        check.cache.save(f"{check.name}.last", _LastRun(state.key, state.snapshot, refusal))
        around = _around(state.snapshot.surroundings)
        if not refusal and not os.path.exists(check.cache.file(around)):
            check.cache.save(around, state.snapshot)


def why_missed(check: Check, state: State, miss: Miss) -> list[Miss]:
    """The particulars of a miss. Why the last run was not stored comes first, under the kind of its cause."""
    if miss.kind == "surroundings":
        stored = load_run(check.cache, state.name)
        left = stored and check.cache.load(_around(stored.conditions.surroundings))
        found = _file_differences(left, state.snapshot) if left else ()
        return [each for each in found if each.kind == "surroundings"] or [miss]
    if miss.kind != "entry":
        return [miss]
    last: _LastRun | None = check.cache.load(f"{check.name}.last")
    if last is None:
        return [Miss("first", "no earlier run of this command in this folder is on record")]
    earlier, version = last.key, state.key.version
    if earlier.version != version:
        return [Miss("version", f"cached-run's version changed from {earlier.version} to {version}")]
    if earlier.config != state.key.config:
        # The config decides what counts, so the rest would show differences where nothing has changed.
        return [Miss(*_KEY_PARTS["config"])]
    reasons = []
    if cause := last.refusal:
        reasons.append(cause._replace(reason=NOT_STORED + cause.reason))
    reasons += key_differences(earlier, state.key, state.root)
    reasons += _file_differences(last.snapshot, state.snapshot)
    return reasons or [Miss("entry", "the stored run was removed or is damaged")]


def key_differences(old: Key, new: Key, root: str) -> Iterator[Miss]:
    for field, (kind, words) in _KEY_PARTS.items():
        if getattr(old, field) != getattr(new, field):
            yield Miss(kind, words)
    yield from variable_differences(old.variables, new.variables)
    for path in sorted({path for path, _ in {*old.definitions} ^ {*new.definitions}}):
        name = os.path.relpath(path, root)
        yield Miss("definition", f"file that defines the command changed: {name}", name)


def _around(surroundings: str) -> str:
    return f"{surroundings[:24]}.tree"


def _file_differences(old: Snapshot, new: Snapshot) -> Iterator[Miss]:
    if old.scope.root != new.scope.root:
        return
    changes = [found for found in differences(old, new) if found.how != "touched"]
    edits = [found for found in changes if found.is_source]
    yield from (Miss("file", f"file {found.how}: {found.path}", found.path) for found in edits)
    # A folder that came or went with source files is part of that edit, and nothing to ignore.
    edited_folders = {f"{folder}/" for found in edits for folder in PurePath(found.path).parents}
    for found in changes:
        if not found.is_source and found.path not in edited_folders:
            what = "folder" if found.path.endswith("/") else "git-ignored file"
            yield Miss("surroundings", f"{what} {found.how}: {found.path}", found.path)
