"""After a call has run: answer it, count it, and enter what was delivered in the ledger."""

import msgspec

from reran.engine import calls, gaps, policy, repeats, wording
from reran.engine.answers import LARGEST_SEARCHED, Case, Choice, choose, size_of
from reran.engine.calls import Awaited, OpenCall
from reran.engine.ledger import Delivery, Ledger
from reran.engine.session import Session, Tally
from reran.store.history import Answer, Outcome
from reran.store.home import fingerprint
from reran.store.project import HANDLE_LENGTH
from reran_core.clients.events import (
    Call,
    Origin,
    Reply,
    Result,
    Trim,
)
from reran_core.dispatch.protocol import CACHED_SUMMARY
from reran_core.shell import Verdict


def finish(session: Session, origin: Origin, call: Call, result: Result, ledger: Ledger) -> Reply | None:
    opened = calls.find(session.db, origin.agent, call)
    if opened is None or (not call.id and opened.stage != "running"):
        asked = Call(id=call.id, tool=call.tool, command=calls.without_rewrite(call.command))
        opened = calls.begin(session.db, origin.agent, origin.cwd, call if call.id else asked)
    is_counted = opened.stage == "finished"
    verdict = session.verdict(opened.call, opened.cwd)
    if policy.is_write(opened.call, verdict):
        session.world.note_write(opened.cwd)
    repeats.forget(session.db, opened.call.command, opened.cwd)
    opened.awaited, reply = None, None
    size = size_of(result.output) if result.visible_bytes is None else result.visible_bytes
    if not result.finished or opened.call.background:
        tally = Tally("not-completed", output_bytes=size)
    elif policy.is_recall(opened.call):
        recent = {*ledger.reader.recall_turns, opened.turn}
        ledger.reader.recall_turns = sorted(recent)[-policy.RECALLS_BEFORE_PAUSE :]
        tally = Tally("bypass", "recall", result.exit_status, saved_bytes=-size)
    elif session.why_left_alone(opened.call) or _has_cached_summary(result.output):
        tally = Tally("bypass", exit_status=result.exit_status, output_bytes=size)
    else:
        gaps.forget_outdated(session, origin, ledger, opened.turn)
        case = _case(session, opened, call, verdict, result)
        is_paused = policy.is_paused(ledger.reader.recall_turns, opened.turn)
        choice = Choice() if is_paused else choose(case, ledger, session.settings)
        if choice.shortened:
            reply = choice.shortened.reply
            if choice.shortened.answer != "regroup":
                session.world.keep(origin.cwd, result.output)
        tally = _tally(session, opened, case, choice, size)
        _remember(session, opened, case, choice, tally)
    opened.stage = "background" if result.still_running or opened.call.background else "finished"
    calls.save(session.db, opened)
    if not is_counted and opened.call.tool not in ("edit", "other"):
        session.record(origin, opened, tally)
    return reply


def _case(session: Session, opened: OpenCall, ran: Call, verdict: Verdict | None, result: Result) -> Case:
    verdicts = [each for each in (verdict, session.verdict(ran, opened.cwd)) if each]
    whole = fingerprint(result.output)
    return Case(
        call=opened.call,
        verdict=verdict,
        result=result,
        status=policy.real_status(result.exit_status, verdicts, opened.statuses),
        whole=whole,
        recall=session.world.recall(whole[:HANDLE_LENGTH]),
        is_shortened=opened.withheld_bytes is not None or wording.SIGNATURE in result.output,
    )


def _tally(session: Session, opened: OpenCall, case: Case, choice: Choice, size: int) -> Tally:
    answer: Answer = "repeat" if choice.is_repeat else "none"
    delivered = size
    if choice.shortened and not case.result.has_copy:
        frame = session.adapter.abilities.note_frame if isinstance(choice.shortened.reply, Trim) else 0
        answer, delivered = choice.shortened.answer, choice.shortened.size + frame
    if opened.withheld_bytes is not None:
        unwrapped = size_of(case.result.output) + opened.withheld_bytes
        answer, size = "digest", session.adapter.visible_bytes(unwrapped, bool(case.result.exit_status))
    outcome: Outcome
    if case.status:
        outcome = "failure"
    elif choice.is_repeat or answer == "refer":
        outcome = "hit"
    elif case.result.exit_status is None:
        outcome = "no-exit-code"
    else:
        outcome = "miss" if policy.is_reading(case.verdict) or opened.proof else "bypass"
    return Tally(outcome, answer, case.status, size, size - delivered)


def _remember(session: Session, opened: OpenCall, case: Case, choice: Choice, tally: Tally) -> None:
    result, shortened = case.result, choice.shortened
    is_whole = (shortened is None or shortened.is_whole) and not result.partial and not case.status
    expected = shortened.shown if shortened else result.output
    delivery = Delivery(
        turn=opened.turn,
        call_id=opened.call.id,
        command=opened.call.command,
        text=shortened.held if shortened else expected,
        numbering=int(policy.numbering_of(opened.call)),
        summary=shortened.summary if shortened else "",
    )
    if len(expected) <= LARGEST_SEARCHED:
        opened.awaited = Awaited(
            expected=expected,
            delivery=delivery,
            whole=case.whole if is_whole else "",
            printed="" if case.status else case.whole,
            saved_bytes=tally.saved_bytes if shortened else 0,
        )
    verdict = case.verdict
    if not verdict or not opened.proof or result.exit_status != 0 or result.partial:
        return
    # Behind a pipe, a read shows its own trouble in its text; a check might have failed unseen.
    if case.status == 0 or (case.status is None and not verdict.has_check):
        proof = session.world.seal_proof(opened.proof, verdict, opened.cwd)
        past = repeats.PastRun(whole=case.whole, proof=proof, exit_status=case.status, seconds=result.seconds)
        if proof:
            repeats.remember(session.db, opened.call.command, opened.cwd, opened.turn, past)


def deliver(session: Session, origin: Origin, call: Call, text: str, ledger: Ledger) -> None:
    opened = calls.find(session.db, origin.agent, call) or calls.begin(
        session.db, origin.agent, origin.cwd, call
    )
    if opened.stage == "delivered" and call.id:
        return
    ledger.advance(size_of(text))
    awaited = opened.awaited
    is_as_expected = awaited is not None and _opens_with(text, awaited.expected)
    if opened.stage != "skipped":
        ledger.supersede(opened.call.command, awaited.printed if awaited and is_as_expected else "")
    if awaited:
        delivery, whole = awaited.delivery, awaited.whole
        if not is_as_expected:
            # Cut by the client or replaced by another hook: only what really arrived counts.
            delivery, whole = msgspec.structs.replace(delivery, text=text, summary=""), ""
            if awaited.saved_bytes > 0:
                session.record(origin, opened, Tally("adjustment", saved_bytes=-awaited.saved_bytes))
        if delivery.text or whole:
            ledger.add(delivery, whole=whole, delivered=text, now=session.world.now())
    opened.awaited, opened.proof = None, b""
    opened.stage = "background" if opened.stage == "background" else "delivered"
    calls.save(session.db, opened)


def _has_cached_summary(output: str) -> bool:
    return output.startswith(CACHED_SUMMARY) or f"\n{CACHED_SUMMARY}" in output


def _opens_with(delivered: str, expected: str) -> bool:
    """Clients trim blank ends, and may add notes of their own below a result."""
    delivered, expected = delivered.strip(), expected.strip()
    rest = delivered[len(expected) :].lstrip(" \t")
    return delivered.startswith(expected) and rest[:1] in ("", "\n")
