"""Joining a run that a shell function saw to the tool call that started it. The shell knows no call id."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated

import msgspec

from reran.engine import calls, logs, policy
from reran.engine.answers import Shortened, as_digest, size_of
from reran.engine.calls import OpenCall
from reran.engine.ledger import CheckRun
from reran.engine.session import Session
from reran.store.project import handle_of
from reran_core.clients.events import Origin
from reran_core.digest import Digest, Note, plain
from reran_core.shell import Verdict, classify, classify_argv
from reran_core.shell.carriers import git_subcommand

# For the client's own words around a failure.
FRAME = 500


class WrappedRun(msgspec.Struct, frozen=True, kw_only=True):
    """A digested run is recorded twice: with its digest, and later with just its status."""

    argv: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    exit_status: int | None
    """None if the run did not finish."""
    output: str = ""
    digest: str | None = None
    """The text that the model gets in place of `output`."""
    check: CheckRun | None = None


def answer_run(
    session: Session,
    origin: Origin,
    starters: Sequence[OpenCall],
    verdict: Verdict,
    log: Digest | None,
    run: WrappedRun,
    recall: str,
) -> Shortened | None:
    """The log as its reader gets it: compared with its last run, and in a size that the client won't cut."""
    limit = _room_for_digest(session, starters[0])
    if log is None and limit is not None:
        log = plain(run.output) if size_of(run.output) > limit else None
    if log is None:
        return None
    if log.error_count and run.exit_status and _is_commit(verdict):
        # git itself says nothing when a hook stops it.
        log = log._replace(body=(*log.body, Note("`git commit` failed, and no commit was made")))
    key, since = logs.check_keys(verdict, session.world.locate(origin.cwd)[0])[0], logs.NO_LAST_RUN
    if log.summary and len(starters) == 1 and (reader := starters[0].origin):
        ledger = session.ledger(reader)
        session.finds_late_loss(reader, ledger, starters[0])
        since = logs.since_last_run(log, key, ledger, session.settings)
    return as_digest(log, run.output, run.exit_status, recall, limit, key, since)


def _is_commit(verdict: Verdict) -> bool:
    return [(step.program, git_subcommand(step.argv)) for step in verdict.steps] == [("git", "commit")]


def _room_for_digest(session: Session, starter: OpenCall) -> int | None:
    """The checks of one line share the room. Beside other output, only the half at either end is safe."""
    longest = session.adapter.visible_bytes(sys.maxsize, True)
    line = session.verdict(starter.call, starter.cwd)
    if longest == sys.maxsize or line is None:
        return None
    commands = sum(program != "cd" for program in line.programs)
    return (longest - FRAME) // max(len(logs.checks_in(line)), min(commands, 2), 1)


def record_run(session: Session, origin: Origin, run: WrappedRun) -> None:
    """Everything that a wrapped run leaves behind. For a run in a sandbox, the hook calls this later."""
    starters = possible_starters(session, run.argv)
    if run.digest is None:
        _note_status(session, starters, run)
        return
    session.world.keep(starters[0].cwd if starters else origin.cwd, run.output)
    if len(starters) == 1:
        saved = size_of(run.output) - size_of(run.digest)
        starters[0].withheld_bytes = (starters[0].withheld_bytes or 0) + saved
        starters[0].digested.append(handle_of(run.output))
        starters[0].checks += [(run.check, run.digest)] if run.check else []
        calls.save(session.db, starters[0])


def possible_starters(session: Session, argv: Sequence[str]) -> list[OpenCall]:
    """The unfinished calls that may have started this program."""
    program = os.path.basename(argv[0])
    naming = [each for each in calls.unfinished(session.db) if program in each.call.command]
    naming = [each for each in naming if each.call.tool == "shell"]
    return [each for each in naming if all(word in each.call.command for word in argv[1:])] or naming


def _note_status(session: Session, starters: Sequence[OpenCall], run: WrappedRun) -> None:
    is_job = any(step.is_job for step in classify_argv(run.argv).steps)
    for starter in starters:
        # Beside the line's own checks, a script's status could be taken for one of theirs.
        if not is_job and logs.checks_in(classify(starter.call.command)):
            continue
        starter.statuses.append(run.exit_status if len(starters) == 1 else None)
        if len(starters) == 1 and starter.stage == "background" and _is_one_run(session, starter):
            # Or it would count as a possible starter of every later run of this program.
            starter.stage = "delivered"
        calls.save(session.db, starter)


def _is_one_run(session: Session, starter: OpenCall) -> bool:
    verdict = session.verdict(starter.call, starter.cwd)
    return verdict is not None and verdict.status_is_own and len(verdict.invocations) == 1


def must_stay_raw(session: Session, origin: Origin, starters: Sequence[OpenCall]) -> bool:
    """Whether a digest is ruled out. A background run's output may have been read in part already."""
    unfinished = calls.unfinished(session.db)
    if any(each.stage == "running" and each.call.command == policy.EXCLUDED for each in unfinished):
        # Its line is not stored, so it may be the one that started this run.
        return True
    for starter in starters:
        reader = session.ledger(msgspec.structs.replace(origin, agent=starter.agent)).reader
        is_paused = policy.is_paused(reader.recall_turns, starter.turn)
        if starter.stage == "background" or is_paused or session.why_left_alone(starter.call):
            return True
    return False
