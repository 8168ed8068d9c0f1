"""Rewriting a command in OpenCode, which then checks permissions on the new line."""

from functools import partial
from typing import Any

from reran_core.clients import plugins
from reran_core.clients.events import Environment, Payload
from reran_core.clients.opencode import CLIENT
from reran_core.clients.rewriting import Rewriter, ShellCall, could_match


def _is_ruled(payload: Payload, call: ShellCall, env: Environment) -> bool:
    """`permissions` has the resolved config's rules, and those of each agent."""
    permissions = payload.get("permissions")
    return permissions is None or any(_decides(each, call.command) for each in permissions if each)


def _decides(permission: Any, command: str) -> bool:
    tools = permission if isinstance(permission, dict) else {"*": permission}
    for tool, rules in tools.items():
        if tool == "bash" or "*" in tool:
            for pattern, action in (rules if isinstance(rules, dict) else {"*": rules}).items():
                # Answering "always" to a question about the wrapper would allow every command behind it.
                if action == "ask" if pattern == "*" else could_match(pattern.split(), command):
                    return True
    return False


REWRITER = Rewriter(read=partial(plugins.shell_call, CLIENT.name), is_ruled=_is_ruled, reply=plugins.rewrite)
