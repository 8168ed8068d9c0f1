"""A miss: run the command, and store the run if it can answer a later call."""

import contextlib
import os
import re
from functools import partial
from typing import NamedTuple

from cached_run.check import Check
from cached_run.key import State, read_state
from cached_run.key.git import git_fingerprint
from cached_run.key.scope import idle_inputs
from cached_run.lookup import Miss, changed_processes
from cached_run.misses import is_right, key_differences, note_run, why_missed
from cached_run.observe import Observer
from cached_run.reach.definition import CheckDefinition
from cached_run.refusals import (
    log_holds,
    may_have_failed_by_delay,
    stop_caching,
    stop_tracing,
    tracing_for,
    why_never_cached,
    why_not_stored,
    why_unrepeatable,
    why_untraceable,
)
from cached_run.store import stats
from cached_run.store.folder import describe_fault
from cached_run.store.journal import read_journal
from cached_run.store.pruning import keep_within
from cached_run.store.runs import LogWriter, StoredRun, forget_run, now, save_run
from cached_run.summary import summarise_log
from cached_run.tracing.session import Tracing
from reran_core import process
from reran_core.errors import UserError
from reran_core.state.records import first_touched

_CACHED_BY_GO = re.compile(rb"(?:\t|\\t)\(cached\)")
# One tracer serves all of a run's processes, so one that keeps many cores busy with files waits for it.
_DEAR_SECONDS, _DEAR_SHARE = 5, 0.5
_DELAYED = "may have failed because tracing slows it"
# The failure may as well be a true one, which is soon mended.
_UNCACHED_AFTER_DELAY_S = 3600


class Recorded(NamedTuple):
    outcome: process.ProcessOutcome
    notice: str = ""
    """What the user could mend: mostly, why the run was not stored."""
    tracing_seconds: float = 0
    is_spoilt: bool = False
    """Something in it may fail under a tracer, so this was not the real run."""
    must_run_again: bool = False


class Recording:
    def __init__(self, check: Check, before: State, miss: Miss) -> None:
        """Raises UserError for a command that is never cached, and OSError if the cache can't be written."""
        self.check, self.before = check, before
        self.tracing: Tracing | None = None
        self.tracing_seconds = 0.0
        if refusal := why_untraceable(check) or self.start_observer():
            stats.count_causes(check.cache, check.rule.pattern, [refusal[:2]])
            raise UserError(refusal.reason)
        causes = why_missed(check, before, miss)
        # Beside a real edit, no other cause has cost a hit.
        self.causes = [cause for cause in causes if is_right(cause.kind)] or causes
        self.epoch: str | None = None
        if self.observer.scan.survey.runs_code:
            self.epoch = read_journal(check.cache).settled_epoch if check.is_followed else ""
        # Whatever this run does, the earlier one is outdated.
        forget_run(check.cache, before.name)
        self.writer = LogWriter(check.cache, check.config.max_size)

    def start_observer(self) -> Miss | None:
        """Returns why the command is never cached, if it isn't."""
        definition = CheckDefinition(self.check, self.before)
        if refusal := why_never_cached(self.check, self.before, definition):
            return refusal
        self.tracing = tracing_for(self.check, self.before)
        try:
            self.observer = Observer(self.check, self.before, definition, is_traced=bool(self.tracing))
        except UserError as error:
            return Miss("uncacheable", str(error))
        return None

    def run(self, *, merged: bool) -> Recorded:
        """Run the command, passing its output on. A fault of the cache becomes a notice, not an exception."""
        check, writer, tracing = self.check, self.writer, self.tracing
        faults: list[OSError] = []

        def pass_on(stream: int, data: bytes) -> None:
            if tracing and tracing.disturbance:
                return
            writer.add(stream, data)
            try:
                process.write_all(stream, data)
            except OSError as error:
                faults.append(error)
                raise BrokenPipeError from None

        sinks = partial(pass_on, 1), partial(pass_on, 2)
        argv, env = check.command.argv, self.observer.env
        spawn = tracing.spawn if tracing else None
        outcome = process.run(
            argv, on_stdout=sinks[0], on_stderr=sinks[1], merge=merged, env=env, spawn=spawn
        )
        if tracing and tracing.disturbance:
            stop_caching(check, tracing.disturbance)
            writer.discard()
            may_repeat = not (outcome.status and self.has_changed_something(deeply=False))
            return _spoilt(outcome, tracing.disturbance, may_repeat=may_repeat)
        notice = ""
        try:
            trace = tracing.finish() if tracing else None
            self.observer.stop(outcome.seconds, trace)
            self.tracing_seconds = min(trace.seconds if trace else 0, outcome.seconds)
            has_failed = outcome.status and not (outcome.interrupted or faults or writer.fault)
            if trace and has_failed and may_have_failed_by_delay(writer, self.before, self.tracing_seconds):
                stop_caching(check, _DELAYED, _UNCACHED_AFTER_DELAY_S)
                return _spoilt(outcome, _DELAYED, may_repeat=not self.has_changed_something(deeply=True))
            if self.tracing_seconds > max(_DEAR_SECONDS, _DEAR_SHARE * outcome.seconds):
                stop_caching(check, "uses files so fast that the tracer holds it up")
            if faults and not isinstance(faults[0], BrokenPipeError | ConnectionResetError):
                # Writing there itself, the command would have failed.
                outcome = outcome._replace(status=outcome.status or 1)
                notice = f"the output could not be written ({faults[0].strerror})"
            elif writer.fault:
                notice = f"not cached: the log could not be kept in {check.cache.path} ({writer.fault})"
            else:
                notice = self.store(outcome, merged)
        except Exception as error:
            notice = f"not cached: {describe_fault(error, check.cache.path)}"
        finally:
            writer.discard()
        stats.count_causes(
            check.cache, check.rule.pattern, (cause[:2] for cause in self.causes), outcome.seconds
        )
        return Recorded(outcome, notice, self.tracing_seconds)

    def has_changed_something(self, *, deeply: bool) -> bool:
        """Whether a repeat would find other source, or `deeply`, anything else that the trace shows.

        A check that fails and mends what it found would then pass.
        """
        try:
            after = read_state(self.check, self.before)
            return bool(_touched(self.before, after) or (deeply and self.observer.doubt(after, "")))
        except (OSError, UserError):
            return True

    def store(self, outcome: process.ProcessOutcome, merged: bool) -> str:
        check, before, ended = self.check, self.before, now()
        if not os.path.isdir(check.cache.path):
            return f"not cached: {check.cache.path} was removed while the command ran"
        refusal = stop_tracing(check, before) if self.tracing and not self.observer.trace else None
        if refusal := refusal or why_not_stored(check, outcome, self.writer):
            note_run(check, before, refusal)
            return ""
        after = read_state(check, before)
        if touched := _touched(before, after):
            kind = "wrote-outside" if os.path.isabs(touched) else "wrote"
            note_run(check, after, Miss(kind, f"{touched} changed while it ran", touched))
            return f"not cached: {touched} changed while the command ran"
        git = git_fingerprint(after.snapshot, check.cache) if self.observer.depends_on_git() else ""
        if git is None or (git and git != self.observer.git_before):
            doubt = "changed while it ran" if git else "can't be vouched for, as with a temporary index"
            note_run(check, after, Miss("git", f"it looks at git, whose state {doubt}"))
            return ""

        summary = summarise_log(self.writer, check.command.text, outcome.status)
        refusal = self.observer.doubt(after, summary.text if outcome.status else "")
        if not refusal and (trace := self.observer.trace) and (found := self.observer.footprint):
            refusal = why_unrepeatable(check, trace, found, after.root)
        if refusal:
            note_run(check, after, refusal)
            return "" if refusal.kind in ("slow", "leftover") else f"not cached: {refusal.reason}"
        failure_text = summary.text if outcome.status else None
        go_used_cache = log_holds(self.writer, _CACHED_BY_GO)
        conditions = self.observer.conditions(after, git, failure_text, go_used_cache=go_used_cache)
        # The conditions hold these as the run began, and a change since then may be undone later.
        if refusal := changed_processes(conditions.reach, after):
            note_run(check, after, refusal)
            return ""
        stored = StoredRun(
            key=after.name,
            status=outcome.status,
            seconds=outcome.seconds,
            tracing_seconds=self.tracing_seconds,
            ended=ended,
            error_count=summary.error_count,
            digest=summary.text,
            conditions=conditions,
            log=self.writer.keep(merged=merged, in_order=outcome.in_order),
            ttl=check.rule.ttl,
            epoch=self.epoch,
        )
        save_run(check.cache, stored)
        note_run(check, after, None)
        spared = {stored.log.name, f"{stored.key}.entry", stored.conditions.reach.trees}
        with contextlib.suppress(OSError):
            keep_within(check.cache, check.config.max_size, spared)
        idle = ", ".join(idle_inputs(check, after.snapshot))
        warning = f"no file matches {idle} in this command's `inputs`; if that is a slip, edits go unseen"
        return warning if idle else ""


def _spoilt(outcome: process.ProcessOutcome, cause: str, *, may_repeat: bool) -> Recorded:
    if may_repeat and not outcome.interrupted:
        notice = f"it {cause}, so it runs again from the start, untraced and uncached"
        return Recorded(outcome, notice, outcome.seconds, is_spoilt=True, must_run_again=True)
    notice = f"it {cause}. It may have changed something, so it is not repeated. Its next run is untraced"
    return Recorded(outcome, notice, is_spoilt=True)


def _touched(before: State, after: State) -> str | None:
    """What changed between the start of a run and its end."""
    if path := first_touched(before.snapshot, after.snapshot):
        return path
    if before.key == after.key:
        return None
    change = next(key_differences(before.key, after.key, after.root), None)
    return (change and change.subject) or "the project"
