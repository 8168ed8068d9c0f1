"""A tool call's way through the engine: it starts, it finishes, and its result is delivered.

Each event is handled in one transaction, or not at all.
"""

import os

import msgspec

from reran.engine import calls, credentials, logs, policy, skipping, wording
from reran.engine.answers import size_of
from reran.engine.calls import Awaited, OpenCall
from reran.engine.choice import Case, Choice, choose, with_hidden_status
from reran.engine.ledger import Delivery, Ledger
from reran.engine.lines import LARGEST_SEARCHED
from reran.engine.session import CREDENTIAL, LEFT_ALONE, Session, Tally
from reran.store.history import Answer, Outcome
from reran.store.home import fingerprint
from reran.store.project import HANDLE_LENGTH
from reran.store.sessions import transaction
from reran_core.clients.events import (
    ClientCall,
    Delivered,
    Emptied,
    Event,
    Finished,
    Origin,
    Prompted,
    Received,
    Reply,
    Result,
    Retained,
    Shared,
    Skip,
    Starting,
    Trim,
)
from reran_core.dispatch.protocol import CACHED_SUMMARY
from reran_core.secrets import mask
from reran_core.shell import Verdict

# More than is searched for the names of files that an edit failed in.
_START_OF_ERROR = 4000


def handle(session: Session, event: Event) -> Reply | None:
    with transaction(session.db):
        ledger = session.ledger(event.origin)
        reply: Reply | None = None
        match event:
            case Emptied():
                ledger.empty()
            case Prompted():
                ledger.reader.unnamed_prompt = os.urandom(8).hex()
            case Retained(_, call_ids):
                ledger.retain(call_ids)
            case Shared():
                ledger.reader.is_shared = True
                ledger.empty()
            case Starting(origin, call, may_skip):
                reply = _start(
                    session, origin, _storable(session, origin, call, ledger), ledger, may_skip=may_skip
                )
            case Finished(origin, call, result):
                reply = _finish(session, origin, _storable(session, origin, call, ledger), result, ledger)
            case Delivered(origin, call, text, was_hooked):
                call = _storable(session, origin, call, ledger)
                opened = calls.find(session.db, origin.agent, call)
                if opened is None and was_hooked:
                    # No hook has told of this call, so it may have been a newer run of any command.
                    ledger.empty()
                opened = opened or calls.begin(session.db, origin.agent, origin.cwd, call)
                if opened.stage != "delivered" or not call.id:
                    _deliver(session, origin, opened, text, ledger)
            case Received(origin):
                for opened in calls.finished(session.db, origin.agent):
                    text = opened.awaited.expected if opened.awaited and not opened.awaited.is_cut else ""
                    _deliver(session, origin, opened, text, ledger)
        ledger.save()
        return reply


def _storable(session: Session, origin: Origin, call: ClientCall, ledger: Ledger) -> ClientCall:
    """The call with its credentials masked, and without any of its text if it is excluded."""
    masked = session.masked(call, origin.cwd)
    if not policy.is_excluded(call, session.settings):
        return masked
    ledger.forget_latest(masked.command, before=calls.latest_turn(session.db) + 1)
    return ClientCall(id=call.id, tool=call.tool, command=policy.EXCLUDED, background=call.background)


def _start(
    session: Session, origin: Origin, call: ClientCall, ledger: Ledger, *, may_skip: bool
) -> Skip | None:
    """Before the run: give the call a turn, and skip it if its answer is known."""
    opened = calls.find(session.db, origin.agent, call) if call.id else None
    # With reran in both the user's and the project's settings, every event comes twice.
    if opened is None or opened.call != call or opened.stage not in ("running", "skipped"):
        opened = calls.begin(session.db, origin.agent, origin.cwd, call)
    opened.origin = origin
    verdict = session.verdict(call, origin.cwd)
    if policy.is_write(call, verdict):
        session.world.note_write(origin.cwd)
    # One line may write a test and run it.
    ledger.reader.recent.note_written(call, verdict)
    may_skip = may_skip and not credentials.is_masked(call)
    reply = (
        skipping.skip_or_prepare(session, origin, opened, verdict, ledger) if verdict and may_skip else None
    )
    opened.stage = "skipped" if reply else "background" if call.background else "running"
    calls.save(session.db, opened)
    return reply


def _finish(
    session: Session, origin: Origin, call: ClientCall, result: Result, ledger: Ledger
) -> Reply | None:
    """After the run: choose the answer, and count the call."""
    opened = calls.find(session.db, origin.agent, call)
    if opened is None or (not call.id and opened.stage != "running"):
        unrewritten = msgspec.structs.replace(call, command=calls.without_rewrite(call.command))
        opened = calls.begin(session.db, origin.agent, origin.cwd, call if call.id else unrewritten)
    # Another hook may have rewritten the command into an excluded one.
    asked = call if call.command == policy.EXCLUDED else opened.call
    is_counted = opened.stage == "finished"
    verdict = session.verdict(opened.call, opened.cwd)
    if policy.is_write(opened.call, verdict):
        session.world.note_write(opened.cwd)
    skipping.forget(session.db, opened.call.command, opened.cwd)
    opened.awaited, reply = None, None
    size = size_of(result.output) if result.visible_bytes is None else result.visible_bytes
    if not result.finished or opened.call.background:
        tally = Tally("not-completed", output_bytes=size)
    elif policy.is_recall(opened.call):
        recent = {*ledger.reader.recall_turns, opened.turn}
        ledger.reader.recall_turns = sorted(recent)[-policy.RECALLS_BEFORE_PAUSE :]
        tally = Tally("bypass", "recall", result.exit_status, saved_bytes=-size)
    elif reason := _why_left_alone(session, opened, asked, call, result):
        left_alone = LEFT_ALONE.get(reason, "")
        tally = Tally("bypass", exit_status=result.exit_status, output_bytes=size, left_alone=left_alone)
    else:
        reply, tally = _answer(session, origin, opened, _case(session, opened, call, verdict, result), ledger)
    _forget_last_runs(session, opened, ledger)
    keeps_error = result.exit_status and not policy.is_excluded(asked, session.settings)
    error = mask(result.output[:_START_OF_ERROR]) if keeps_error else ""
    ledger.reader.recent.note_finished(opened.call, verdict, failed=bool(result.exit_status), output=error)
    opened.stage = "background" if result.still_running or opened.call.background else "finished"
    calls.save(session.db, opened)
    if not is_counted and opened.call.tool not in ("edit", "other"):
        session.record(origin, opened, tally)
    return reply


def _why_left_alone(
    session: Session, opened: OpenCall, asked: ClientCall, ran: ClientCall, result: Result
) -> str | None:
    if reason := session.why_left_alone(asked):
        return reason
    if session.shows_credential(ran, result.output, opened.cwd):
        return CREDENTIAL
    return "cached-run has summarised it" if _has_cached_summary(result.output) else None


def _answer(
    session: Session, origin: Origin, opened: OpenCall, case: Case, ledger: Ledger
) -> tuple[Reply | None, Tally]:
    session.forget_outdated(origin, ledger, opened.turn)
    is_paused = policy.is_paused(ledger.reader.recall_turns, opened.turn)
    choice = Choice() if is_paused else choose(case, ledger, session.settings)
    if choice.shortened and session.finds_late_loss(origin, ledger, opened):
        choice = choose(case, ledger, session.settings)
    if session.settings.digest:
        choice = with_hidden_status(case, choice)
    shortened = choice.shortened
    if shortened:
        session.world.keep(origin.cwd, case.result.output)
    tally = _tally(session, opened, case, choice)
    opened.awaited, opened.elided = _awaited(opened, case, choice, tally), choice.elided
    if choice.check and opened.awaited:
        opened.checks = [(choice.check, opened.awaited.expected)]
    skipping.remember(session, opened, case)
    return shortened.reply if shortened else None, tally


def _check_keys(session: Session, opened: OpenCall, verdict: Verdict | None) -> list[str]:
    if verdict is None or policy.is_reading(verdict):
        return []
    return logs.check_keys(verdict, session.world.locate(opened.cwd)[0])


def _forget_last_runs(session: Session, opened: OpenCall, ledger: Ledger) -> None:
    """This call's checks have a newer run now, which counts once it has been delivered."""
    if ledger.reader.last_checks:
        for key in _check_keys(session, opened, session.verdict(opened.call, opened.cwd)):
            ledger.reader.last_checks.pop(key, None)


def _has_cached_summary(output: str) -> bool:
    return output.startswith(CACHED_SUMMARY) or f"\n{CACHED_SUMMARY}" in output


def _case(
    session: Session, opened: OpenCall, ran: ClientCall, verdict: Verdict | None, result: Result
) -> Case:
    verdicts = [each for each in (verdict, session.verdict(ran, opened.cwd)) if each]
    whole = fingerprint(result.output)
    return Case(
        call=opened.call,
        verdict=verdict,
        result=result,
        status=policy.real_status(result.exit_status, verdicts, opened.statuses),
        noted=opened.statuses,
        check_key="".join(_check_keys(session, opened, verdict)[:1]),
        whole=whole,
        recall=session.world.recall(whole[:HANDLE_LENGTH]),
        is_shortened=opened.withheld_bytes is not None or wording.SIGNATURE in result.output,
        may_be_skipped=bool(opened.proof),
    )


def _tally(session: Session, opened: OpenCall, case: Case, choice: Choice) -> Tally:
    answer: Answer = "repeat" if choice.is_repeat else "none"
    size = delivered = case.room
    given, handles = "", []
    if choice.shortened and not case.result.has_copy:
        frame = session.adapter.abilities.note_frame if isinstance(choice.shortened.reply, Trim) else 0
        answer, delivered = choice.shortened.answer, choice.shortened.size + frame
        given, handles = choice.shortened.text, [case.whole[:HANDLE_LENGTH]]
    if opened.withheld_bytes is not None:
        unwrapped = size_of(case.result.output) + opened.withheld_bytes
        answer, size = "digest", session.adapter.visible_bytes(unwrapped, bool(case.result.exit_status))
        given, handles = given or case.result.output, opened.digested
    outcome: Outcome
    if case.status:
        outcome = "failure"
    elif choice.is_repeat or answer == "refer":
        outcome = "hit"
    elif case.result.exit_status is None:
        outcome = "no-exit-code"
    else:
        outcome = "miss" if policy.is_reading(case.verdict) or opened.proof else "bypass"
    return Tally(outcome, answer, case.status, size, size - delivered, handles=tuple(handles), given=given)


def _awaited(opened: OpenCall, case: Case, choice: Choice, tally: Tally) -> Awaited | None:
    result, shortened = case.result, choice.shortened
    expected = shortened.shown if shortened else result.output
    if len(expected) > LARGEST_SEARCHED:
        return None
    is_whole = (shortened is None or shortened.is_whole) and not result.partial and not case.has_failed
    delivery = Delivery(
        turn=opened.turn,
        call_id=opened.call.id,
        command=opened.call.command,
        text=shortened.held if shortened else expected,
        numbering=int(policy.numbering_of(opened.call)),
        summary=shortened.summary if shortened else "",
        is_abridged=shortened is not None and shortened.answer in ("digest", "fold"),
    )
    return Awaited(
        expected=expected,
        delivery=delivery,
        whole=case.whole if is_whole else "",
        is_cut=shortened is None and result.visible_bytes is not None,
        printed="" if case.has_failed else case.whole,
        saved_bytes=tally.saved_bytes if shortened else 0,
    )


def _deliver(session: Session, origin: Origin, opened: OpenCall, text: str, ledger: Ledger) -> None:
    """The client says that the model got `text`. Only now does a result enter the ledger."""
    ledger.advance(size_of(text))
    ledger.reader.recent.count_call(opened.elided)
    if opened.call.tool == "edit" and opened.stage == "running":
        # A client that refuses an edit, as when its text is not in the file, reports no end of the call.
        ledger.reader.recent.note_failed_edit(
            opened.call, "" if opened.call.command == policy.EXCLUDED else mask(text[:_START_OF_ERROR])
        )
    awaited = opened.awaited
    is_as_expected = awaited is not None and _opens_with(text, awaited.expected)
    if opened.stage != "skipped":
        ledger.supersede(opened.call.command, awaited.printed if awaited and is_as_expected else "")
        # An earlier run in the same batch was delivered only after this one had finished.
        _forget_last_runs(session, opened, ledger)
    if awaited:
        delivery, whole = awaited.delivery, awaited.whole
        if not is_as_expected:
            # Cut by the client or replaced by another hook: only what really arrived counts.
            if _was_changed(session, opened, awaited, text):
                session.world.note_unseen_hook(opened.call.tool)
            text = "" if session.shows_credential(opened.call, text, opened.cwd) else text
            delivery, whole = msgspec.structs.replace(delivery, text=text, summary=""), ""
            if awaited.saved_bytes > 0:
                session.record(origin, opened, Tally("adjustment", saved_bytes=-awaited.saved_bytes))
        checks = tuple(check for check, digest in opened.checks if digest.strip() in text)
        delivery = msgspec.structs.replace(delivery, checks=checks)
        if delivery.text or whole:
            ledger.add(delivery, whole=whole, delivered=text, now=session.world.now())
    opened.awaited, opened.proof, opened.checks, opened.elided = None, b"", [], b""
    opened.stage = "background" if opened.stage == "background" else "delivered"
    calls.save(session.db, opened)


def _was_changed(session: Session, opened: OpenCall, awaited: Awaited, delivered: str) -> bool:
    """Whether the model got an output's lines with other words in them, which is what a mask does."""
    is_verbatim = session.adapter.delivers_verbatim and opened.call.tool == "shell"
    if not is_verbatim or awaited.is_cut or not awaited.printed:
        return False
    got, expected = delivered.strip(), awaited.expected.strip()
    return got.count("\n") == expected.count("\n") > 0 and got.split() != expected.split()


def _opens_with(delivered: str, expected: str) -> bool:
    """Clients trim blank ends, and may add notes of their own below a result."""
    delivered, expected = delivered.strip(), expected.strip()
    rest = delivered[len(expected) :].lstrip(" \t")
    return delivered.startswith(expected) and rest[:1] in ("", "\n")
