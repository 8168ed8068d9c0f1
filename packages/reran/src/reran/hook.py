"""One hook call: a client's payload in, its reply out. Whatever goes wrong, the agent's call goes ahead."""

import contextlib
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial

import msgspec

from reran.bootstrap import LARGEST_PAYLOAD
from reran.config import Settings, load_settings
from reran.engine.handling import handle
from reran.engine.session import Session
from reran.invocation import own_command
from reran.machine import Resident, open_session
from reran.relay.sandbox_notes import enter_notes, wrapper_variables
from reran.store import pruning, sessions
from reran.store.home import data_folder
from reran.store.project import ProjectData
from reran_core.clients.events import (
    Adapter,
    Delivered,
    Emptied,
    Environment,
    Event,
    Origin,
    Payload,
    Prompted,
    Received,
    Reply,
    Retained,
    Shared,
)
from reran_core.clients.registry import adapter_for, find_client
from reran_core.dispatch.session import Layer, add_to_session
from reran_core.dispatch.triggers import triggers_for_carriers, triggers_for_checks
from reran_core.errors import UserError

Handler = Callable[[Session, Event], Reply | None]
_ChangeOfContext = Delivered | Emptied | Prompted | Received | Retained | Shared
_NO_CHECK = ("* --version *", "* --help *", "* --watch *", "* --watchAll *")


def respond(client: str, payload: bytes, env: Environment, resident: Resident | None = None) -> bytes:
    """The reply to print, which is empty when reran has nothing to say. Never raises."""
    try:
        adapter = adapter_for(client)
        message = msgspec.json.decode(payload, type=Payload) if len(payload) <= LARGEST_PAYLOAD else {}
        events = adapter.read_events(message, env)
        if events and (facts := find_client(client)) and (env_file := facts.env_file(message, env)):
            with contextlib.suppress(OSError, UserError):
                _add_shell_functions(env_file, events[0].origin, env)
        reply = answer_events(adapter, events, env, resident, _handler_for(adapter, message, env))
        return b"" if reply is None else msgspec.json.encode(adapter.write_reply(message, reply))
    except Exception:
        _report_fault(env)
        return b""


def try_events(adapter: Adapter, *events: Event) -> Reply | None:
    """`answer_events` for a caller in the agent's own process. Never raises."""
    try:
        return answer_events(adapter, events, os.environ)
    except Exception:
        _report_fault(os.environ)
        return None


def _report_fault(env: Environment) -> None:
    if env.get("RERAN_DEBUG"):
        sys.excepthook(*sys.exc_info())


def _add_shell_functions(env_file: str, origin: Origin, env: Environment) -> None:
    """Give the agent's shell a function before whatever may run a check, and one for `reran` itself."""
    settings, variables = load_settings(origin.cwd, env), wrapper_variables(origin, env)
    if settings.enabled:
        layer = Layer("outer", "reran.wrap.layer", variables=variables, never=_NO_CHECK)
        triggers = [*triggers_for_checks(), *triggers_for_carriers()] if settings.shell_functions else ()
        # `reran show` must work where the environment that holds reran is not on the agent's PATH.
        add_to_session(env_file, layer, triggers, extra=f'reran() {{ {own_command()} "$@"; }}\n')


def _handler_for(adapter: Adapter, payload: Payload, env: Environment) -> Handler:
    if not adapter.abilities.code_mode:
        return handle
    from reran.relay.outside import handle_with_relay

    return partial(handle_with_relay, payload, env)


def answer_events(
    adapter: Adapter,
    events: Sequence[Event],
    env: Environment,
    resident: Resident | None = None,
    handler: Handler = handle,
) -> Reply | None:
    """Handle the events of one session in order, and return the last reply."""
    if not events or not events[0].origin.session or not os.path.isabs(events[0].origin.cwd):
        return None
    origin = events[0].origin
    must_not_be_missed = any(isinstance(event, _ChangeOfContext) for event in events)
    is_handled, file = False, sessions.session_file(data_folder(env), origin.client, origin.session)
    try:
        settings = load_settings(origin.cwd, env)
        if not settings.enabled:
            return None
        size_before = pruning.size_on_disk(file)
        with open_session(adapter, origin, settings, env, resident, events) as session:
            enter_notes(session, origin, env)
            replies = [handler(session, event) for event in events]
        is_handled = True
        with contextlib.suppress(OSError):
            project = ProjectData(data_folder(env), session.world.locate(origin.cwd)[1])
            _note_session_and_prune(origin, project, settings, pruning.size_on_disk(file) - size_before)
        return next(filter(None, reversed(replies)), None)
    finally:
        # A ledger that has missed a compaction or a result would lie.
        if must_not_be_missed and not is_handled:
            sessions.discard(file)


def _note_session_and_prune(origin: Origin, project: ProjectData, settings: Settings, grown: int) -> None:
    name = f"{origin.client} {origin.session}"
    if project.read_note("latest-session") != name:
        project.write_note("latest-session", name)
    pruning.prune_if_due(project.home, grown, *settings.limits_on_storage())
