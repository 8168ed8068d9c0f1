"""A hook that no helper answered: the engine runs here, and a helper is started for the next one."""

import _socket
import contextlib

from reran.config import wants_helper
from reran.helper import control
from reran.hook import respond
from reran.store.home import data_folder
from reran_core.clients.events import Environment


def answer_here(client: str, payload: bytes, env: Environment, hung: _socket.socket | None) -> bytes:
    home = data_folder(env)
    if hung is not None:
        # It has the event, and must not wake up later and act on it out of turn.
        control.kill(hung, home)
    reply = respond(client, payload, env)
    with contextlib.suppress(OSError):
        if wants_helper(env):
            control.provide(home, env)
    return reply
