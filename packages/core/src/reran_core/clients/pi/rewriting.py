"""Rewriting a command in pi. An extension that guards commands might see the wrapped line instead."""

import os
from functools import partial

from reran_core.clients import plugins
from reran_core.clients.events import Environment, Payload
from reran_core.clients.pi import CLIENT
from reran_core.clients.pi.settings import other_extensions
from reran_core.clients.rewriting import Rewriter, ShellCall


def _is_ruled(payload: Payload, call: ShellCall, env: Environment) -> bool:
    return bool(other_extensions("tool_call", call.cwd, env, payload.get("extensions", ())))


def _obstacles(project: str | None, env: Environment) -> list[str]:
    return [
        f"the extension {place} may guard commands, so none is rewritten. Remove it if you can."
        for place in other_extensions("tool_call", project or os.getcwd(), env)
    ]


REWRITER = Rewriter(
    read=partial(plugins.shell_call, CLIENT.name),
    is_ruled=_is_ruled,
    reply=plugins.rewrite,
    obstacles=_obstacles,
)
