"""`cached-run explain`."""

import json
import os
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from cached_run.check import Check, in_session
from cached_run.cli.options import Json, Shell, current_config, printable, shown
from cached_run.command import CommandWords, from_argv, from_shell
from cached_run.config.model import Config, Rule, cache_place
from cached_run.key import read_state
from cached_run.lookup import Hit, Miss, is_forced, look_up
from cached_run.misses import NOT_STORED, cure, why_missed
from cached_run.reach.definition import CheckDefinition
from cached_run.reach.survey import Survey
from cached_run.refusals import tracing_for, why_never_cached, why_untraceable
from cached_run.store.folder import CacheFolder, open_cache
from reran_core.errors import UserError
from reran_core.shell import classify
from reran_core.shell.syntax import Word
from reran_core.units import format_duration

_MOST_REASONS_SHOWN = 20
_SET_THE_SCENE = ("cd", "export", "unset", "source", ".")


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
    elif config and command.is_script:
        facts["askInstead"] = list(dict.fromkeys(_questions(command.text, config)))
    print(json.dumps(facts, indent=2) if as_json else _in_words(facts, config))


def _questions(line: str, config: Config) -> Iterator[str]:
    """A call of `explain` for each listed check in a longer line, with the folder and variables it gets."""

    def typed(word: Word) -> str:
        return line[word.span.start : word.span.end]

    scene: list[tuple[int, str]] = []
    for step in classify(line).steps:
        if step.in_new_shell:
            continue
        command = step.source
        # What a group has set ends with the group.
        scene = [(depth, text) for depth, text in scene if depth <= step.depth - len(step.wrappers)]
        variables = [f"{name}={typed(value)}" for name, value in command.env]
        words = list(map(typed, command.words))
        if not words or words[0] in _SET_THE_SCENE:
            scene += [(step.depth, " ".join([*variables, *words]))] if variables or words else []
        elif config.rule_for(from_argv(command.argv)):
            setting = [text for _, text in scene]
            question = " ".join([*variables, "cached-run explain --", *words])
            yield f"({' && '.join([*setting, question])})" if setting else question


def _outcome(command: CommandWords, config: Config, rule: Rule) -> dict[str, Any]:
    place = cache_place(config.file, config.cache_dir)
    # Where there is no cache yet, one that holds nothing stands in: `explain` makes no folder.
    cache = open_cache(place) or CacheFolder(place, b"none")
    check = in_session(Check(command, os.getcwd(), config, rule, cache), typed=True)
    try:
        state = read_state(check, may_save=False)
        definition = CheckDefinition(check, state)
        Survey(check, state, definition, is_traced=bool(tracing_for(check, state)), may_save=False)
    except UserError as error:
        return _because("uncached", [Miss("uncacheable", str(error))])
    packages = {"packages": list(state.packages) or None} if rule.by_workspace else {}
    if refusal := why_never_cached(check, state, definition):
        return _because("uncached", [refusal._replace(kind="uncacheable")]) | packages
    if is_forced():
        return _because("miss", [Miss("forced", "CACHED_RUN_FORCE is set")]) | packages
    found = look_up(check, state)
    if not isinstance(found, Hit):
        if refusal := why_untraceable(check):
            return _because("uncached", [refusal._replace(kind="uncacheable")]) | packages
        return _because("miss", why_missed(check, state, found)) | packages
    os.close(found.log)
    stored = found.stored
    run = {
        "exitCode": stored.status,
        "seconds": round(stored.seconds, 3),
        "errorCount": stored.error_count,
        "ageSeconds": round(stored.age(), 3),
        "ttlSeconds": rule.ttl,
        "log": check.cache.file(stored.log.name),
        "looksAtGit": bool(stored.conditions.git),
    }
    return {"result": "hit", "run": run} | packages


def _because(result: str, reasons: list[Miss]) -> dict[str, Any]:
    listed = [
        {
            "kind": "unstored" if each.reason.startswith(NOT_STORED) else each.kind,
            "text": each.reason,
            "cure": cure(each.kind),
        }
        for each in reasons
    ]
    return {"result": result, "reasons": listed}


def _in_words(facts: dict[str, Any], config: Config | None) -> str:
    lines = [f"command: {facts['command']}"]
    if config is None:
        lines.append("matches: no, there is no config; `cached-run init` writes one")
    elif questions := facts.get("askInstead"):
        lines += (
            "matches: not as a whole line, but it holds a listed check",
            "An agent's hook may cache that check, though never in a loop, after `time` or with `&`.",
            "Ask about it alone:",
            *(f"  {question}" for question in questions),
        )
        return "\n".join(map(printable, lines))
    elif facts["pattern"] is None:
        lines.append(f"matches: no, none of the `commands` in {shown(config.file)}:")
        lines += (f"  {rule.pattern}" for rule in config.rules)
        lines.append("A pattern must match the whole command, with any `timeout` or `env` before it.")
    else:
        lines.append(f"matches: yes, `{facts['pattern']}` in {shown(config.file)}")
    if facts["command"].startswith("time "):
        lines.append("An agent's line with `time` always runs the check. Ask without it.")
    if "packages" in facts:
        unclear = "all, since the command is not clearly for one package of a workspace"
        lines.append(f"packages: {', '.join(facts['packages'] or [unclear])}")
    lines.append(f"result:  {facts['result']}")
    if run := facts.get("run"):
        took, age, ttl = (format_duration(run[name]) for name in ("seconds", "ageSeconds", "ttlSeconds"))
        lines += (f"  exit {run['exitCode']} after {took}, {age} ago; `ttl` is {ttl}", f"LOG: {run['log']}")
    reasons = facts["reasons"]
    lines += (f"  {reason['text']}" for reason in reasons[:_MOST_REASONS_SHOWN])
    if len(reasons) > _MOST_REASONS_SHOWN:
        lines.append(f"  and {len(reasons) - _MOST_REASONS_SHOWN:,} more; --json lists them all")
    cures = {each["cure"]: None for each in reasons if each["cure"]}
    lines += (f"to hit:  {text}" for text in cures)
    return "\n".join(map(printable, lines))
