"""Whether a stored run answers a call. `run` and `explain` both ask here."""

import os
from typing import NamedTuple

from cached_run.key import Check, State
from cached_run.store.entries import Entry, load_entry, open_log
from cached_run.store.logs import can_replay
from reran_core.units import format_duration


class Hit(NamedTuple):
    entry: Entry
    log: int
    """An open descriptor."""


class Miss(NamedTuple):
    kind: str
    reason: str


def is_forced() -> bool:
    return os.environ.get("CACHED_RUN_FORCE", "").lower() not in ("", "0", "false", "no", "off")


def look_up(check: Check, state: State, *, replay_merged: bool | None = None) -> Hit | Miss:
    """`replay_merged` is None for a summary; else whether stdout and stderr have one destination."""
    entry = load_entry(check.cache, state.name)
    if entry is None:
        return Miss("entry", "no run is stored for this state")
    if entry.surroundings != state.snapshot.surroundings:
        return Miss("surroundings", "git-ignored files or folders are not as the run left them")
    age = entry.age()
    if age < 0:
        return Miss("age", "the clock was set back since the run")
    if age >= check.rule.ttl:
        ttl = format_duration(check.rule.ttl)
        return Miss("age", f"the run's age is {format_duration(age)}, and `ttl` is {ttl}")
    if replay_merged is not None and not can_replay(entry.log, merged=replay_merged):
        return Miss("streams", "stdout and stderr were connected differently")
    log = open_log(check.cache, entry.log)
    return Miss("log", "the run's log is missing or was changed") if log is None else Hit(entry, log)
