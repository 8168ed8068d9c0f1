"""Before a call runs: give it a turn, and skip it if its answer is known."""

import msgspec

from reran.engine import answers, calls, gaps, policy, repeats
from reran.engine.answers import digest_of, size_of, status_words
from reran.engine.calls import OpenCall
from reran.engine.ledger import Ledger
from reran.engine.session import Session, Tally
from reran.store.project import HANDLE_LENGTH
from reran_core.clients.events import (
    Call,
    Origin,
    Skip,
)
from reran_core.shell import Verdict

# Within the time that a client gives a hook.
LONGEST_SCAN_S = 3.0


def start(
    session: Session, origin: Origin, call: Call, ledger: Ledger, *, may_skip: bool = True
) -> Skip | None:
    opened = calls.find(session.db, origin.agent, call) if call.id else None
    # With reran in both the user's and the project's settings, every event comes twice.
    if opened is None or opened.call != call or opened.stage not in ("running", "skipped"):
        opened = calls.begin(session.db, origin.agent, origin.cwd, call)
    verdict = session.verdict(call, origin.cwd)
    if policy.is_write(call, verdict):
        session.world.note_write(origin.cwd)
    reply = None
    if verdict and may_skip and _may_ever_skip(session, call, verdict, origin.cwd):
        if not policy.is_paused(ledger.reader.recall_turns, opened.turn):
            gaps.forget_outdated(session, origin, ledger, opened.turn)
            reply = _skip(session, origin, opened, verdict, ledger)
        if reply is None and not opened.proof:
            # If this run's end is never reported, the one before must not speak for it.
            repeats.forget(session.db, call.command, origin.cwd)
            opened.proof = session.world.take_proof(verdict, origin.cwd)
    opened.stage = "skipped" if reply else "background" if call.background else "running"
    calls.save(session.db, opened)
    return reply


def _may_ever_skip(session: Session, call: Call, verdict: Verdict, cwd: str) -> bool:
    if session.settings.skip == "never" or not session.adapter.abilities.skips or call.background:
        return False
    return not session.why_never_skipped(verdict, cwd) and not session.why_left_alone(call)


def _skip(
    session: Session, origin: Origin, opened: OpenCall, verdict: Verdict, ledger: Ledger
) -> Skip | None:
    repeat = repeats.look_up(session.db, ledger, opened.call.command, origin.cwd)
    if isinstance(repeat, str):
        return None
    past, abilities = repeat.past, session.adapter.abilities
    if not policy.is_worth_skipping(session.settings, abilities, past.seconds):
        return None
    output = repeats.output_of(repeat, session.world, origin.cwd) or ""
    earlier, recall = repeat.earlier, session.world.recall(past.whole[:HANDLE_LENGTH])
    # A client that can't replace output has had the whole log, and its summary still says most.
    if not earlier.summary and (log := digest_of(verdict, output, past.exit_status, recall)):
        earlier = msgspec.structs.replace(earlier, summary=log.summary)
    text = answers.repeat_text(
        earlier,
        status_words(opened.call, past.exit_status),
        lines=answers.count_lines(output),
        recall=recall,
        room=len(output),
    )
    # Where a replacement would say the same, a proof that takes longer than the run gains nothing.
    only_saves_time = session.settings.skip == "auto" and abilities.replaces
    budget_s = min(past.seconds, LONGEST_SCAN_S) if only_saves_time else LONGEST_SCAN_S
    if text is None or repeats.refute(repeat, session.world, verdict, origin.cwd, budget_s):
        return None
    session.world.keep(origin.cwd, output)
    if opened.stage != "skipped":
        size = session.adapter.visible_bytes(size_of(output), False)
        saved = size - size_of(text) - abilities.skip_frame
        session.record(origin, opened, Tally("hit", "skip", past.exit_status, size, saved, past.seconds))
    return Skip(text)
