"""What the engine would do with a command now, and why."""

import contextlib
import os
from typing import Literal, NamedTuple

import msgspec

from reran import proof
from reran.config import load_settings
from reran.engine import calls, policy, skipping
from reran.engine.ledger import latest_prompt
from reran.engine.session import Session
from reran.machine import Machine, open_session
from reran.store import sessions
from reran.store.project import ProjectData
from reran_core.clients.events import Call, Environment, Origin
from reran_core.clients.registry import ADAPTER_NAMES, adapter_for
from reran_core.errors import UserError
from reran_core.shell import Verdict

_LONGEST_SCAN_S = 60
_UNTOUCHED = "it runs, and its output arrives as it is"
_LOOKED_AT = "it runs; lines that the agent already has, and the noise of a log, are then left out"

Outcome = Literal["hit", "miss", "bypass"]


class Explanation(NamedTuple):
    outcome: Outcome
    reason: str
    answer: str
    command: str
    kind: str
    kind_reason: str
    client: str
    session: str


def explain_command(
    command: str, cwd: str, project: ProjectData, session_id: str | None, env: Environment
) -> Explanation:
    settings = load_settings(cwd, env)
    client, name = _find_session(project, session_id)
    adapter, origin = adapter_for(client), Origin(client=client, session=name, cwd=cwd)
    call = Call(id="", tool="shell", command=command)
    with contextlib.ExitStack() as stack:
        if name:
            session = stack.enter_context(open_session(adapter, origin, settings, env))
        else:
            db = stack.enter_context(contextlib.closing(sessions.connect(":memory:")))
            session = Session(db, Machine(adapter, origin, env, db), adapter, settings)
        verdict = policy.judge(command, *session.world.locate(cwd))
        finding = _decide(session, origin, call, verdict, project, env)
    return Explanation(*finding, command, str(verdict.kind), verdict.reason, client, name)


def _find_session(project: ProjectData, wanted: str | None) -> tuple[str, str]:
    latest_client, _, latest = project.read_note("latest-session").partition(" ")
    name = wanted or latest
    for client in sorted(ADAPTER_NAMES, key=lambda each: each != latest_client):
        if name and os.path.exists(sessions.session_file(project.home, client, name)):
            return client, name
    if wanted:
        raise UserError(f"no session {wanted!r} is on record", remedy="`reran gain --by session` lists them.")
    return ADAPTER_NAMES[0], ""


def _decide(
    session: Session, origin: Origin, call: Call, verdict: Verdict, project: ProjectData, env: Environment
) -> tuple[Outcome, str, str]:
    if not session.settings.enabled:
        return "bypass", "reran is turned off by RERAN_DISABLE or the setting `enabled`", _UNTOUCHED
    if reason := session.why_left_alone(call):
        return "bypass", reason, _UNTOUCHED
    otherwise = _LOOKED_AT if session.adapter.abilities.replaces else _UNTOUCHED
    if reason := session.why_never_skipped(verdict, origin.cwd):
        return "bypass", reason, otherwise
    with sessions.rolled_back(session.db):
        ledger = session.ledger(msgspec.structs.replace(origin, prompt=latest_prompt(session.db)))
        turn = calls.latest_turn(session.db) + 1
        session.forget_outdated(origin, ledger, turn)
        repeat = skipping.look_up(session.db, ledger, call.command, origin.cwd)
    if policy.is_paused(ledger.reader.recall_turns, turn):
        return "bypass", "the agent has lately asked for several originals", _UNTOUCHED
    if isinstance(repeat, str):
        return "miss", repeat, otherwise
    since = f"since turn {repeat.earlier.turn}"
    # This shell's variables are not the ones that the client gives its hooks.
    change = proof.refute(repeat.past.proof, project, verdict, env, _LONGEST_SCAN_S, ignore=proof.ENVIRONMENT)
    if change is not None:
        return "miss", f"changed {since}: {change}", otherwise
    is_skipped = policy.is_worth_skipping(session.settings, session.adapter.abilities, repeat.past.seconds)
    how = "it is skipped" if is_skipped else "it runs, and its output is replaced"
    return "hit", f"unchanged {since}", f"{how}, unless the output is shorter than that answer"
