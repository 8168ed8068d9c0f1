"""Whether a stored run answers a call, and if none does, what has changed since the last run."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from cached_run.key import Check, Key, State
from cached_run.store.runs import StoredRun, can_replay, load_run, open_log
from reran_core.state.records import Snapshot, differences
from reran_core.units import format_duration


class Hit(NamedTuple):
    stored: StoredRun
    log: int
    """An open descriptor."""


class Miss(NamedTuple):
    kind: str
    reason: str


def is_forced() -> bool:
    return os.environ.get("CACHED_RUN_FORCE", "").lower() not in ("", "0", "false", "no", "off")


def look_up(check: Check, state: State, *, replay_merged: bool | None = None) -> Hit | Miss:
    """`replay_merged` is None for a summary; else whether stdout and stderr have one destination."""
    stored = load_run(check.cache, state.name)
    if stored is None:
        return Miss("entry", "no run is stored for this state")
    if stored.surroundings != state.snapshot.surroundings:
        return Miss("surroundings", "git-ignored files or folders are not as the run left them")
    age = stored.age()
    if age < 0:
        return Miss("age", "the clock was set back since the run")
    if age >= check.rule.ttl:
        ttl = format_duration(check.rule.ttl)
        return Miss("age", f"the run's age is {format_duration(age)}, and `ttl` is {ttl}")
    if replay_merged is not None and not can_replay(stored.log, merged=replay_merged):
        return Miss("streams", "stdout and stderr were connected differently")
    log = open_log(check.cache, stored.log)
    return Miss("log", "the run's log is missing or was changed") if log is None else Hit(stored, log)


def why_missed(check: Check, state: State, miss: Miss) -> list[Miss]:
    if miss.kind not in ("entry", "surroundings"):
        return [miss]
    last = check.cache.load(f"{check.name}.last", any_version=True)
    if not last:
        return [Miss("first", "no earlier run of this command in this folder is on record")]
    key, snapshot, refusal = last
    if key[0] != state.key.version:
        return [Miss("version", f"cached-run's version changed from {key[0]} to {state.key.version}")]
    reasons = [Miss("unstored", f"the last run was not stored: {refusal}")] if refusal else []
    reasons += _key_differences(Key._make(key), state.key)
    reasons += _file_differences(Snapshot._make(snapshot), state.snapshot)
    if miss.kind == "entry" and not reasons:
        return [Miss("entry", "the stored run was removed or is damaged")]
    return reasons or [miss]


def outside_paths(old: Key, new: Key) -> list[str]:
    before, after = ({*key.programs, *key.packages, *key.named_files} for key in (old, new))
    return sorted({path for path, _ in before ^ after})


def _key_differences(old: Key, new: Key) -> Iterator[Miss]:
    plain = {
        "config": "the config changed",
        "cwd": "the folder is reached by another path",
        "user": "the user, the umask or a resource limit changed",
        "heads": "HEAD moved",
        "staged": "git's index changed",
    }
    for field, words in plain.items():
        if getattr(old, field) != getattr(new, field):
            yield Miss("git" if field in ("heads", "staged") else field, words)
    before, after = dict(old.variables), dict(new.variables)
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            how = "set" if name not in before else "unset" if name not in after else "changed"
            yield Miss("variable", f"variable {how}: {name}")
    for path in outside_paths(old, new):
        yield Miss("program", f"program, packages or named file changed: {path}")


def _file_differences(old: Snapshot, new: Snapshot) -> Iterator[Miss]:
    if old.scope != new.scope:
        return
    for found in sorted(differences(old, new), key=lambda found: not found.is_source):
        if found.how == "touched":
            continue
        if found.is_source:
            yield Miss("file", f"file {found.how}: {found.path}")
        elif found.path.endswith("/"):
            yield Miss("surroundings", f"folder {found.how}: {found.path}")
        else:
            yield Miss("surroundings", f"git-ignored file {found.how}: {found.path}")
