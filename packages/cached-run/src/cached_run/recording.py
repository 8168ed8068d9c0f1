"""A miss: run the command, and store the run if it can stand for the next."""

import contextlib
import os
import re
from functools import partial
from typing import NamedTuple

from cached_run.key import Check, State, idle_inputs, read_state
from cached_run.store.entries import Entry, forget_entry, now, save_entry
from cached_run.store.logs import LogWriter
from cached_run.store.pruning import keep_within
from cached_run.streams import output_is_merged
from reran_core import process
from reran_core.errors import UserError
from reran_core.state.records import first_touched

_TIMED_OUT = 124
# make, cargo, go and others report a killed child in words, and then exit like any failure.
_STOPPED_CHILD = re.compile(
    r"\b(Killed|Terminated|SIGKILL|SIGTERM|signal: (killed|terminated))\b|\] Error (124|137|143)\b"
)


class Recorded(NamedTuple):
    outcome: process.Outcome
    notice: str = ""
    """What the user could mend: mostly, why the run was not stored."""


def prepare(check: Check, before: State) -> LogWriter:
    """Raises OSError if the cache can't be written. Whatever this run does, the earlier one is outdated."""
    forget_entry(check.cache, before.name)
    return LogWriter(check.cache, check.config.max_size)


def record(check: Check, before: State, writer: LogWriter) -> Recorded:
    """Never raises once the command has started: its outcome comes first."""
    merged = output_is_merged()
    faults: list[OSError] = []

    def pass_on(stream: int, data: bytes) -> None:
        writer.add(stream, data)
        try:
            process.write_all(stream, data)
        except OSError as error:
            faults.append(error)
            raise BrokenPipeError from None

    argv = check.command.argv
    outcome = process.run(argv, on_stdout=partial(pass_on, 1), on_stderr=partial(pass_on, 2), merge=merged)
    notice = ""
    try:
        if faults and not isinstance(faults[0], BrokenPipeError | ConnectionResetError):
            # Writing there itself, the command would have failed.
            outcome = outcome._replace(status=outcome.status or 1)
            notice = f"the output could not be written ({faults[0].strerror})"
        elif writer.fault:
            notice = f"not cached: the log could not be kept in {check.cache.path} ({writer.fault})"
        else:
            notice = _store(check, before, writer, outcome, merged)
    except Exception as error:
        notice = f"not cached: {describe_fault(error, check.cache.path)}"
    finally:
        writer.discard()
    return Recorded(outcome, notice)


def describe_fault(error: Exception, cache_path: str) -> str:
    if isinstance(error, OSError):
        return f"the cache in {cache_path} can't be written ({error.strerror})"
    return str(error) if isinstance(error, UserError) else f"an internal error ({error!r})"


def _store(check: Check, before: State, writer: LogWriter, outcome: process.Outcome, merged: bool) -> str:
    ended = now()
    if refusal := _unfit(check, outcome):
        _note_last(check, before, refusal)
        return ""
    after = read_state(check, before)
    if touched := _touched(before, after):
        _note_last(check, after, f"{touched} changed while it ran")
        return f"not cached: {touched} changed while the command ran"

    from cached_run.digesting import digest_log  # Slow to import, and not needed for a run that isn't kept.

    digested = digest_log(writer.file, os.path.basename(check.command.words[0]), outcome.status)
    if outcome.status and _STOPPED_CHILD.search(digested.text):
        _note_last(check, after, "its log says that a process was killed")
        return ""
    entry = Entry(
        key=after.name,
        surroundings=after.snapshot.surroundings,
        status=outcome.status,
        seconds=outcome.seconds,
        ended=ended,
        error_count=digested.error_count,
        digest=digested.text,
        log=writer.keep(merged=merged, in_order=outcome.in_order),
    )
    save_entry(check.cache, entry)
    _note_last(check, after, "")
    with contextlib.suppress(OSError):
        keep_within(check.cache, check.config.max_size, {entry.log.name, f"{entry.key}.entry"})
    idle = ", ".join(idle_inputs(check, after.snapshot))
    return idle and f"no file matches {idle} in this command's `inputs`; if that is a slip, edits go unseen"


def _unfit(check: Check, outcome: process.Outcome) -> str:
    # A runner reports a child that was killed as 128 + N. Programs' own statuses stay clear of this range.
    if outcome.interrupted or (128 < outcome.status <= 128 + 31 and not outcome.cut_short):
        return "it was interrupted"
    if outcome.status == _TIMED_OUT:
        return "it timed out"
    if outcome.cut_short:
        return "its reader went away before the end"
    if outcome.lingering:
        return "it left a process running"
    if not outcome.started or outcome.status in (process.CANNOT_EXECUTE, process.NOT_FOUND):
        return "a program could not be started"
    if outcome.status and not check.rule.cache_failures:
        return "it failed, and `cacheFailures` is false"
    return ""


def _touched(before: State, after: State) -> str | None:
    if path := first_touched(before.snapshot, after.snapshot):
        return path
    if before.key == after.key:
        return None
    from cached_run.differences import outside_paths

    return next(iter(outside_paths(before.key, after.key)), "git's index")


def _note_last(check: Check, state: State, refusal: str) -> None:
    with contextlib.suppress(OSError):
        last = (tuple(state.key), tuple(state.snapshot), refusal)
        check.cache.save(f"{check.name}.last", last, any_version=True)
