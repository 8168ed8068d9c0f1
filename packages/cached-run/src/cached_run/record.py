"""A miss: run the command, and store the run with its digest if it can answer a later call."""

import contextlib
import os
import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from cached_run.key import Check, State, idle_inputs, read_state
from cached_run.lookup import outside_paths
from cached_run.store.pruning import keep_within
from cached_run.store.runs import LogWriter, StoredRun, forget_run, now, save_run
from reran_core import process
from reran_core.digest import Elided, digest, headline, marker, strip_ansi
from reran_core.errors import UserError
from reran_core.state.records import first_touched

_TIMED_OUT = 124
# make, cargo, go and others report a killed child in words, and then exit like any failure.
_STOPPED_CHILD = re.compile(
    r"\b(Killed|Terminated|SIGKILL|SIGTERM|signal: (killed|terminated))\b|\] Error (124|137|143)\b"
)
# Digesting takes many times a log's size in memory. Counts from a part of it would be wrong.
_LARGEST_DIGESTED = 2 * 1024 * 1024
_TAIL_BYTES = 64 * 1024
_CHUNK = 1 << 20
_LINES_OF_A_SUCCESS = 6
_LINES_OF_A_FAILURE = 40
_LONGEST_LINE = 300
_BY = "cached-run"


class Recorded(NamedTuple):
    outcome: process.Outcome
    notice: str = ""
    """What the user could mend: mostly, why the run was not stored."""


def prepare(check: Check, before: State) -> LogWriter:
    """Drop the run stored for this state, and open a new log. Raises OSError if that can't be written."""
    forget_run(check.cache, before.name)
    return LogWriter(check.cache, check.config.max_size)


def run_and_store(check: Check, before: State, writer: LogWriter, *, merged: bool) -> Recorded:
    """Run the command, passing its output on. A fault of the cache becomes a notice, never an exception."""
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
    if refusal := _reason_not_to_store(check, outcome):
        _note_last(check, before, refusal)
        return ""
    after = read_state(check, before)
    if touched := _touched(before, after):
        _note_last(check, after, f"{touched} changed while it ran")
        return f"not cached: {touched} changed while the command ran"

    summary = _digest_log(writer.file, os.path.basename(check.command.words[0]), outcome.status)
    if outcome.status and _STOPPED_CHILD.search(summary.text):
        _note_last(check, after, "its log says that a process was killed")
        return ""
    stored = StoredRun(
        key=after.name,
        surroundings=after.snapshot.surroundings,
        status=outcome.status,
        seconds=outcome.seconds,
        ended=ended,
        error_count=summary.error_count,
        digest=summary.text,
        log=writer.keep(merged=merged, in_order=outcome.in_order),
    )
    save_run(check.cache, stored)
    _note_last(check, after, "")
    with contextlib.suppress(OSError):
        keep_within(check.cache, check.config.max_size, {stored.log.name, f"{stored.key}.entry"})
    idle = ", ".join(idle_inputs(check, after.snapshot))
    return idle and f"no file matches {idle} in this command's `inputs`; if that is a slip, edits go unseen"


def _reason_not_to_store(check: Check, outcome: process.Outcome) -> str:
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
    return next(iter(outside_paths(before.key, after.key)), "git's index")


def _note_last(check: Check, state: State, refusal: str) -> None:
    with contextlib.suppress(OSError):
        last = (tuple(state.key), tuple(state.snapshot), refusal)
        check.cache.save(f"{check.name}.last", last, any_version=True)


class LogSummary(NamedTuple):
    text: str
    error_count: int


def _digest_log(file: str, program: str, status: int) -> LogSummary:
    output, lines_before = _read_log(file)
    try:
        found = None if lines_before is not None else digest(output, programs=[program], exit_status=status)
    except Exception:  # A fault in a grammar must not cost the run.
        found = None
    if found:
        first, body = headline(found, status), found.body
    else:
        first = f"FAILED (exit {status})" if status else "exit 0"
        lines = strip_ansi(output).removesuffix("\n").split("\n") if output else []
        body = (Elided(lines_before), *lines) if lines_before else (*lines,)
    most = _LINES_OF_A_FAILURE if status else _LINES_OF_A_SUCCESS
    return LogSummary(
        "\n".join([first, *map(_shown, _shortened(body, most))]), found.error_count if found else 0
    )


def _read_log(file: str) -> tuple[str, int | None]:
    """The whole log; or the end of a large one, and the number of lines before that."""
    with open(file, "rb") as log:
        size = os.fstat(log.fileno()).st_size
        if size <= _LARGEST_DIGESTED:
            return log.read().decode(errors="replace"), None
        start, lines = size - _TAIL_BYTES, 1
        while chunk := log.read(min(_CHUNK, start - log.tell())):
            lines += chunk.count(b"\n")
        return log.read().partition(b"\n")[2].decode(errors="replace"), lines


def _shortened(body: Sequence[str | Elided], most: int) -> Sequence[str | Elided]:
    """Cut out the middle: the start shows the first error, and the end the totals."""
    if len(body) <= most + 1:
        return body
    head = 0 if isinstance(body[0], Elided) and len(body) > 10 * most else most // 2
    middle = body[head : head - most]
    count = sum(part.count if isinstance(part, Elided) else 1 for part in middle)
    return [*body[:head], Elided(count), *body[head - most :]]


def _shown(part: str | Elided) -> str:
    if isinstance(part, Elided):
        return marker(part.count, _BY)
    over = len(part) - _LONGEST_LINE
    return f"{part[:_LONGEST_LINE]}[+{over} characters elided by {_BY}]" if over > 40 else part
