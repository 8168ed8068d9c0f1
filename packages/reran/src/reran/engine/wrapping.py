"""Joining a run that a shell function saw to the tool call that started it. The shell knows no call id."""

import os
from collections.abc import Sequence
from typing import Annotated

import msgspec

from reran.engine import calls, policy
from reran.engine.answers import size_of
from reran.engine.calls import OpenCall
from reran.engine.session import Session
from reran_core.clients.events import Origin


class WrappedRun(msgspec.Struct, frozen=True, kw_only=True):
    """A digested run is recorded twice: with its digest, and later with just its status."""

    argv: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    exit_status: int | None
    """None if the run did not finish."""
    output: str = ""
    digest: str | None = None
    """The text that the model gets in place of `output`."""


def record_run(session: Session, origin: Origin, run: WrappedRun) -> None:
    """Everything that a wrapped run leaves behind. For a run in a sandbox, the hook calls this later."""
    starters = possible_starters(session, run.argv)
    if run.digest is None:
        _note_status(session, starters, run.exit_status)
        return
    session.world.keep(starters[0].cwd if starters else origin.cwd, run.output)
    if len(starters) == 1:
        saved = size_of(run.output) - size_of(run.digest)
        starters[0].withheld_bytes = (starters[0].withheld_bytes or 0) + saved
        calls.save(session.db, starters[0])


def possible_starters(session: Session, argv: Sequence[str]) -> list[OpenCall]:
    """The unfinished calls that may have started this program."""
    program = os.path.basename(argv[0])
    naming = [each for each in calls.unfinished(session.db) if program in each.call.command]
    naming = [each for each in naming if each.call.tool == "shell"]
    return [each for each in naming if all(word in each.call.command for word in argv[1:])] or naming


def _note_status(session: Session, starters: Sequence[OpenCall], exit_status: int | None) -> None:
    for starter in starters:
        starter.statuses.append(exit_status if len(starters) == 1 else None)
        if len(starters) == 1 and starter.stage == "background" and _is_one_run(session, starter):
            # Or it would count as a possible starter of every later run of this program.
            starter.stage = "delivered"
        calls.save(session.db, starter)


def _is_one_run(session: Session, starter: OpenCall) -> bool:
    verdict = session.verdict(starter.call, starter.cwd)
    return verdict is not None and verdict.status_is_own and len(verdict.invocations) == 1


def must_stay_raw(session: Session, origin: Origin, starters: Sequence[OpenCall]) -> bool:
    """Whether a digest is ruled out. A background run's output may have been read in part already."""
    for starter in starters:
        reader = session.ledger(msgspec.structs.replace(origin, agent=starter.agent)).reader
        is_paused = policy.is_paused(reader.recall_turns, starter.turn)
        if starter.stage == "background" or is_paused or session.why_left_alone(starter.call):
            return True
    return False
