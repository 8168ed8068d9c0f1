"""`cached-run hook CLIENT`. It runs no check and no config code, and on any fault it says nothing."""

import contextlib
import json
import os
import sys
from collections.abc import Sequence
from typing import Any

from cached_run.config.finding import config_for_hook
from cached_run.patterns import may_appear_in
from reran_core.clients.facts import Client
from reran_core.clients.registry import client_named, rewriter_for

_LARGEST_PAYLOAD = 4 * 1024 * 1024


def main(words: Sequence[str]) -> int:
    """Always returns 0, since clients take other statuses, 2 above all, as an order to block the call."""
    with contextlib.suppress(Exception):
        if reply := respond(client_named(words[0]), json.loads(sys.stdin.buffer.read(_LARGEST_PAYLOAD))):
            print(json.dumps(reply), flush=True)
    return 0


def respond(client: Client, payload: dict[str, Any]) -> dict[str, Any] | None:
    """Define the shell functions when a session starts, or wrap a check before it runs."""
    if env_file := client.env_file(payload, os.environ):
        from cached_run.agents.functions import define_functions

        define_functions(env_file, payload.get("cwd") or os.getcwd())
        return None
    rewriter = rewriter_for(client.name)
    asked = rewriter.read(payload, os.environ)
    config = asked and config_for_hook(asked.cwd)
    if not (asked and config and any(may_appear_in(rule.pattern, asked.command) for rule in config.rules)):
        return None

    from cached_run.agents.rewriting import rewritten  # Most calls never need the shell parser.

    line = rewritten(asked.command, config, to_model=asked.to_model)
    if not line or rewriter.is_ruled(
        payload, asked._replace(wrapped=line, config_folder=config.folder), os.environ
    ):
        return None
    return rewriter.reply(payload, line)
