"""`cached-run explain`."""

import json
import os
from typing import Annotated, Any

import typer

from cached_run.cli.options import Json, Shell, current_config, shown
from cached_run.command import Command, from_argv, from_shell
from cached_run.config.model import Config, Rule, cache_place
from cached_run.key import Check, read_state
from cached_run.lookup import Hit, Miss, is_forced, look_up, why_missed
from cached_run.store.folder import open_cache
from reran_core.errors import UserError
from reran_core.units import format_duration

_MOST_REASONS_SHOWN = 20


def explain(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="COMMAND", help="One quoted line, or a program and its arguments."),
    ] = None,
    shell: Shell = None,
    as_json: Json = False,
) -> None:
    """Say whether a command would be a hit and, if not, what has changed. It runs nothing."""
    if bool(words) == bool(shell) or not "".join(words or [shell or ""]).strip():
        raise UserError("give one command", remedy='Write `cached-run explain "npm test"`.')
    command = from_argv(words) if words and len(words) > 1 else from_shell(shell or "".join(words or ()))
    config = current_config()
    rule = config and config.rule_for(command)
    facts: dict[str, Any] = {
        "version": 1,
        "command": command.text,
        "config": config and config.file,
        "pattern": rule and rule.pattern,
        "result": "uncached",
        "reasons": [],
    }
    if config and rule:
        facts |= _outcome(command, config, rule)
    print(json.dumps(facts, indent=2) if as_json else _in_words(facts, config))


def _outcome(command: Command, config: Config, rule: Rule) -> dict[str, Any]:
    cache = open_cache(cache_place(config.file, config.cache_dir))
    if is_forced():
        return _because("miss", [Miss("forced", "CACHED_RUN_FORCE is set")])
    if cache is None:
        return _because("miss", [Miss("first", "nothing is stored yet")])
    check = Check(command, os.getcwd(), config, rule, cache)
    try:
        state = read_state(check, may_save=False)
    except UserError as error:
        return _because("uncached", [Miss("uncacheable", str(error))])
    found = look_up(check, state)
    if not isinstance(found, Hit):
        return _because("miss", why_missed(check, state, found))
    os.close(found.log)
    stored = found.stored
    run = {
        "exitCode": stored.status,
        "seconds": round(stored.seconds, 3),
        "errorCount": stored.error_count,
        "ageSeconds": round(stored.age(), 3),
        "ttlSeconds": rule.ttl,
        "log": cache.file(stored.log.name),
    }
    return {"result": "hit", "run": run}


def _because(result: str, reasons: list[Miss]) -> dict[str, Any]:
    return {"result": result, "reasons": [{"kind": kind, "text": text} for kind, text in reasons]}


def _in_words(facts: dict[str, Any], config: Config | None) -> str:
    lines = [f"command: {facts['command']}"]
    if config is None:
        lines.append("matches: no, there is no config; `cached-run init` writes one")
    elif facts["pattern"] is None:
        lines.append(f"matches: no, none of the `commands` in {shown(config.file)}:")
        lines += (f"  {rule.pattern}" for rule in config.rules)
    else:
        lines.append(f"matches: yes, `{facts['pattern']}` in {shown(config.file)}")
    lines.append(f"result:  {facts['result']}")
    if run := facts.get("run"):
        took, age, ttl = (format_duration(run[name]) for name in ("seconds", "ageSeconds", "ttlSeconds"))
        lines += (f"  exit {run['exitCode']} after {took}, {age} ago; `ttl` is {ttl}", f"LOG: {run['log']}")
    reasons = facts["reasons"]
    lines += (f"  {reason['text']}" for reason in reasons[:_MOST_REASONS_SHOWN])
    if len(reasons) > _MOST_REASONS_SHOWN:
        lines.append(f"  and {len(reasons) - _MOST_REASONS_SHOWN:,} more; --json lists them all")
    # A file's name may hold bytes that no encoding has, or a terminal's control codes.
    return "\n".join(line if line.isprintable() else repr(line)[1:-1] for line in lines)
