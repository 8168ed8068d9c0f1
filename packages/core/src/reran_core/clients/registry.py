"""The table of clients. One more client is one more package beside this file, and its row here.

In a client's package, `__init__` has its facts (`CLIENT`), `events` has its payloads and replies
(`ADAPTER`), `rewriting` has its permission rules (`REWRITER`), and `replay` reads its transcripts (`FORMAT`).
All but the facts are imported on demand, so that a hook pays for its own client alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from reran_core.clients import claude_code, codex, copilot, cursor, gemini, opencode, pi, zcode
from reran_core.clients.facts import Client
from reran_core.errors import UserError

if TYPE_CHECKING:
    from reran_core.clients.events import Adapter, Sample
    from reran_core.clients.rewriting import Rewriter
    from reran_core.clients.transcripts import TranscriptFormat

CLIENTS = {
    each.CLIENT.name: each.CLIENT
    for each in (claude_code, codex, copilot, cursor, gemini, opencode, pi, zcode)
}
GENERIC = "generic"
"""The protocol for a user's own agent. It has an adapter, but no facts and nothing to install."""
ADAPTER_NAMES = (*CLIENTS, GENERIC)
NAMES_IN_WORDS = " or ".join(", ".join(CLIENTS).rsplit(", ", 1))

_BY_ANY_NAME = {name: client for client in CLIENTS.values() for name in (client.name, *client.aliases)}


def find_client(name: str) -> Client | None:
    """The client of this name or alias, in any letter case."""
    return _BY_ANY_NAME.get(name.lower())


def client_named(name: str) -> Client:
    """`find_client` for a name that a user typed."""
    if client := find_client(name):
        return client
    from reran_core.documents import did_you_mean  # Only a mistake pays for the parsers.

    guess = did_you_mean(name, _BY_ANY_NAME)
    remedy = f"Did you mean `{_BY_ANY_NAME[guess].name}`?" if guess else f"Name one of {NAMES_IN_WORDS}."
    raise UserError(f"unknown client {name!r}", remedy=remedy)


def adapter_for(name: str) -> "Adapter":
    """Raises a KeyError for an unknown name."""
    return cast("Adapter", import_module(f"{_package(name)}.events").ADAPTER)


def rewriter_for(name: str) -> "Rewriter":
    return cast("Rewriter", import_module(f"{_package(name)}.rewriting").REWRITER)


def transcript_formats() -> "dict[str, TranscriptFormat]":
    """By name, for each client whose transcripts can be replayed."""
    names = [name for name, client in CLIENTS.items() if client.transcript_folder]
    return {name: import_module(f"{_package(name)}.replay").FORMAT for name in names}


def sample_call(name: str, project: str, call_id: str, command: str, output: str = "") -> "Sample":
    """A client's payloads for one successful shell call. `project` must be a scratch folder."""
    sample = adapter_for(name).sample
    assert sample
    return sample(project, call_id, command, output)


def _package(name: str) -> str:
    own_name = name if name == GENERIC else _BY_ANY_NAME[name.lower()].name
    return f"{__package__}.{own_name.replace('-', '_')}"
