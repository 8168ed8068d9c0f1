"""Rewriting a command in Claude Code, unless one of the user's rules denies it or asks about it.

Every doubt counts as a match. The parsers are imported late, since most calls never meet a rule.
"""

import os
from typing import Any, Literal, NamedTuple

from reran_core.clients.claude_code import is_foreign
from reran_core.clients.facts import Environment
from reran_core.clients.rewriting import Rewriter, ShellCall, unquoted
from reran_core.state.roots import project_root


class Restriction(NamedTuple):
    effect: Literal["deny", "ask"]
    rule: str
    """Empty where the file can't be read, and so might hold any rule."""
    file: str


def _read(payload: dict[str, Any], env: Environment) -> ShellCall | None:
    is_before_shell = payload.get("hook_event_name") == "PreToolUse" and payload.get("tool_name") == "Bash"
    if is_foreign(payload) or not is_before_shell or payload["tool_input"].get("run_in_background"):
        return None
    return ShellCall(payload["tool_input"]["command"], payload.get("cwd") or os.getcwd())


def _is_ruled(payload: dict[str, Any], call: ShellCall, env: Environment) -> bool:
    from reran_core.clients.claude_code.organisation import may_have_unsaved_settings

    if _has_rules_in_flags(env) or may_have_unsaved_settings(env):
        return True
    root = project_root(call.cwd)
    if any(restriction(call.command, folder, env) for folder in {call.cwd, root, call.config_folder or root}):
        return True
    # A rule against the wrapped form would refuse a command that the user allows.
    return restriction(call.wrapped, root, env) is not None


def _has_rules_in_flags(env: Environment) -> bool:
    from reran_core.clients.processes import client_words, flag_values

    words = client_words(env, "CLAUDE_PID")
    flags = ("--disallowedTools", "--disallowed-tools", "--settings", "--managed-settings")
    return words is None or bool(flag_values(words, *flags))


def _reply(payload: dict[str, Any], command: str) -> dict[str, Any]:
    # No `permissionDecision`: the user's rules decide.
    updated = {**payload["tool_input"], "command": command}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": updated}}


REWRITER = Rewriter(read=_read, is_ruled=_is_ruled, reply=_reply)


def restriction(command: str, project: str, env: Environment = os.environ) -> Restriction | None:
    """The first deny rule, else the first ask rule, of any settings file that covers the command."""
    from reran_core.clients.claude_code.settings import all_settings
    from reran_core.untyped import value_at

    settings = all_settings(project, env)
    forms = _forms(command)
    effects: tuple[Literal["deny", "ask"], ...] = ("deny", "ask")
    for effect in effects:
        for source in settings:
            rules = value_at(source.values, "permissions", effect)
            for rule in rules if isinstance(rules, list) else [rules]:
                if isinstance(rule, str) and _covers(rule, forms):
                    return Restriction(effect, rule, source.file)
    return next((Restriction("ask", "", source.file) for source in settings if source.values is None), None)


def _forms(command: str) -> set[str] | None:
    """Each text that a rule may be held against; None if the line isn't understood."""
    from reran_core.shell import classify, may_run
    from reran_core.shell.wrappers import WRAPPERS

    if classify(command).problem:
        return None
    forms = {command}
    for step in may_run(command):
        if not step.in_new_shell:
            forms.add(command[step.source.span.start : step.source.span.end])
        for path, *arguments in step.commands:
            program = os.path.basename(path)
            forms |= {" ".join([path, *arguments]), " ".join([program, *arguments])}
            # The client looks through wrappers, but not through launchers: `pytest` is not `uv run pytest`.
            if program not in WRAPPERS:
                break
    return {" ".join(unquoted(form).split()) for form in forms}


def _covers(rule: str, forms: set[str] | None) -> bool:
    """`Bash`, `Bash(exact)`, `Bash(prefix:*)`, or `*` anywhere; a final ` *` also matches nothing at all."""
    tool, _, specifier = rule.strip().partition("(")
    if not _glob(tool.strip(), "Bash"):
        return False
    pattern = " ".join(unquoted(specifier.removesuffix(")")).split())
    if not pattern or forms is None:
        return True
    patterns = {pattern, pattern.removesuffix(" *")}
    if pattern.endswith(":*"):
        patterns |= {pattern[:-2].rstrip(), f"{pattern[:-2].rstrip()} *"}
    return any(_glob(pattern, form) for pattern in patterns for form in forms)


def _glob(pattern: str, text: str) -> bool:
    first, *rest = pattern.split("*")
    if not rest or not text.startswith(first):
        return text == pattern
    at = len(first)
    for part in rest[:-1]:
        at = text.find(part, at)
        if at < 0:
            return False
        at += len(part)
    return text[at:].endswith(rest[-1])
