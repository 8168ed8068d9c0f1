"""Hooks, wherever they stand: in settings, in a plugin or in frontmatter. Also matchers that can't fire."""

import re
import warnings
from typing import Any, Literal

from reran_core.documents import KeyPath
from reran_core.errors import UserError
from rerunner.clients.claude_code import schema
from rerunner.setup.guards import check_matched_names, check_tool_matcher, report_idle
from rerunner.setup.records import ProblemKind
from rerunner.setup.settings import SettingsFile
from rerunner.wording import quoted

NO_HOOKS = "Claude Code runs none of this file's hooks, and says nothing."
_TOOL_EVENTS = ("PermissionDenied", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "PreToolUse")
_MAX_LENGTH = 500
_MAX_MILLISECONDS = 600_000  # a longer timeout stands for none
# No tool's name has a space, a colon or a slash.
_PERMISSION_RULE = r"\w+\((?!\?)[^|]*[ :/][^|]*\)"
# Python refuses more than JavaScript does; on these they agree.
_SURE_ERRORS = ("missing ), unterminated subpattern", "unbalanced parenthesis", "nothing to repeat")
_NAME_LIST = re.compile(r"[\w|, -]+")  # compared name by name, and not as an expression
_ONE_RULE = re.compile(r"([\w*-]+)(?:\(.*\))?", re.DOTALL)
_JOINED_RULES = re.compile(r"\)\s*+(?:[|,;&]++|(?i:or|and)\b)?\s*+[A-Z]\w*+\(")
# These have no conversation that a model could be asked about.
_WITHOUT_MODEL = ("Notification", "PostCompact", "PreCompact", "SessionEnd", "SessionStart", "Setup")
_OCCASIONS = {
    "PostCompact": ("manual", "auto"),
    "PreCompact": ("manual", "auto"),
    "SessionStart": ("startup", "resume", "clear", "compact", "fork"),
}


def guard_faults(config: SettingsFile, at: KeyPath = ("hooks",)) -> list[UserError]:
    """The faults of hooks that may guard permissions. For one of these, the client drops all around it."""
    return [error for event in schema.GUARD_EVENTS for error in _hooks_for(config, at, event)[1]]


def add_hooks(config: SettingsFile, at: KeyPath = ("hooks",)) -> None:
    """Add the valid hooks in the table of events at a path, and report the others."""
    if config.get(*at):
        config.report(ProblemKind.INVALID_SETTINGS, config.type_errors({}, at), NO_HOOKS)
    config.check_keys(at, schema.EVENTS, ProblemKind.UNKNOWN_EVENT)
    for event, hook in valid_hooks(config, at):
        matcher = (*hook[:-2], "matcher")
        _check_matcher(config, event, matcher)
        if config.text(*hook, "if"):
            _check_condition(config, event, (*hook, "if"))
            if hook[-1] == 0:
                _check_writes(config, hook[:-3], hook[:-2])
        is_async = any(config.get(*hook, key) is True for key in ("async", "asyncRewake"))
        background = is_async and config.text(*hook, "type") == "command"
        _check_type(config, event, hook)
        if not background:
            _check_timeout(config, (*hook, "timeout"))
        config.add_hook(event, hook, config.text(*matcher), config.text(*hook, "if"), background=background)


def valid_hooks(config: SettingsFile, at: KeyPath) -> list[tuple[str, KeyPath]]:
    """The event and path of each valid hook. The others are reported."""
    found = []
    for event in filter(schema.EVENTS.__contains__, config.table(*at)):
        valid, errors = _hooks_for(config, at, event)
        config.report(ProblemKind.INVALID_SETTINGS, errors, "Claude Code skips this hook, and says nothing.")
        found += [(event, hook) for hook in valid]
    return found


def _hooks_for(config: SettingsFile, at: KeyPath, event: str) -> tuple[list[KeyPath], list[UserError]]:
    """The paths of an event's valid hooks, and what is wrong with the others."""
    valid, errors = [], config.type_errors({event: list[Any]}, at) if config.table(*at) else []
    types: Any = Literal[tuple(schema.HOOKS)]
    for group in config.items(*at, event):
        errors += (group_errors := config.type_errors(schema.HOOK_GROUP, group))
        for hook in () if group_errors else config.items(*group, "hooks"):
            shape = {"type!": types, **schema.HOOKS.get(config.text(*hook, "type"), {})}
            if hook_errors := config.type_errors(shape, hook):
                errors += hook_errors
            else:
                valid.append(hook)
    return valid, errors


def _check_type(config: SettingsFile, event: str, hook: KeyPath) -> None:
    if (kind := config.text(*hook, "type")) in ("prompt", "agent") and event in _WITHOUT_MODEL:
        problem = f"a {event} hook can't be of the type `{kind}`"
        report_idle(config, (*hook, "type"), problem, "The hook never runs.", "Use a `command` hook.")


def _check_timeout(config: SettingsFile, at: KeyPath) -> None:
    timeout = config.get(*at)
    if timeout and timeout <= _MAX_MILLISECONDS and timeout % 1000 == 0:
        problem = f"`timeout` counts seconds, and {timeout:.0f} looks like milliseconds"
        effect = f"A hook that hangs holds up the session for {timeout // 60:.0f} minutes."
        remedy = f"Write {timeout // 1000:.0f}."
        config.complain(ProblemKind.IGNORED_SETTING, at, problem, effect, remedy)


def _check_condition(config: SettingsFile, event: str, at: KeyPath) -> None:
    condition = config.text(*at)
    rule = _ONE_RULE.fullmatch(condition)
    if event not in _TOOL_EVENTS:
        problem, remedy = f"a {event} hook has `if`, which only a tool's call can meet", "Remove `if`."
    elif not rule or _JOINED_RULES.search(condition):
        problem = f"the condition {quoted([condition])} is not one permission rule"
        remedy = "Write one rule, as in `Bash(git push *)`, and repeat the hook for each other one."
    elif (tool := schema.tool_named(rule[1])) and tool != rule[1]:
        problem, remedy = f"the condition {quoted([condition])} names no tool", f"Write `{tool}`."
    elif tool and (matched := _matched_tools(config, at[:-3])) and tool not in matched:
        problem, remedy = f"the matcher leaves out `{tool}`, which `if` asks for", "Name one tool in both."
    else:
        return
    report_idle(config, at, problem, "The hook never runs.", remedy)


def _matched_tools(config: SettingsFile, group: KeyPath) -> set[str]:
    """Empty unless the group's matcher is a plain list of the client's own tools."""
    names = {name.strip() for name in re.split("[|,]", config.text(*group, "matcher"))}
    return names if names <= schema.ALL_TOOLS and names.isdisjoint(("Agent", "Task")) else set()


def _check_writes(config: SettingsFile, event: KeyPath, group: KeyPath) -> None:
    """In a permission rule `Edit` stands for `Write` too. In a hook's `if` it does not."""
    hooks = (hook for each in config.items(*event) for hook in config.items(*each, "hooks"))
    own = [config.text(*hook, "if") for hook in config.items(*group, "hooks")]
    is_edit_only = all(each.startswith("Edit(") for each in own) and _matched_tools(config, group) >= {
        "Edit",
        "Write",
    }
    if is_edit_only and not any(config.text(*hook, "if").startswith("Write") for hook in hooks):
        problem, effect = (
            "the matcher has `Write`, but each `if` asks for `Edit`",
            "No hook runs for a Write.",
        )
        report_idle(config, (*group, "matcher"), problem, effect, "Repeat each hook with `Write(…)`.")


def _check_matcher(config: SettingsFile, event: str, at: KeyPath) -> None:
    matcher = config.text(*at)
    if not 1 < len(matcher) <= _MAX_LENGTH:
        return
    if _NAME_LIST.fullmatch(matcher):
        names = [name.strip() for name in re.split("[|,]", matcher)]
        if event in _TOOL_EVENTS:
            check_matched_names(config, at, names, _working_matcher)
        elif event in _OCCASIONS and set(names).isdisjoint(_OCCASIONS[event]):
            problem, remedy = (
                f"the matcher {quoted([matcher])} matches no {event}",
                f"Use {quoted(_OCCASIONS[event])} or none.",
            )
            report_idle(config, at, problem, "The hook never runs.", remedy)
    elif event not in _TOOL_EVENTS:
        return
    elif (is_rule := re.fullmatch(_PERMISSION_RULE, matcher)) or _is_invalid(matcher):
        fault = "is written like a permission rule" if is_rule else "is no valid regular expression"
        problem, remedy = f"the matcher {quoted([matcher])} {fault}", "Name tools alone, as in `Edit|Write`."
        config.complain(ProblemKind.IGNORED_SETTING, at, problem, "The hook never runs.", remedy)
    else:
        check_tool_matcher(config, at, _tool_in_condition)


def _working_matcher(name: str) -> str | None:
    """The spelling that works, for a name in a list that matches no tool."""
    if server := re.fullmatch(r"(mcp__(?:(?!__)[\w-])+)(?:__)?", name):
        return f"{server[1]}__.*"
    tools = [schema.tool_named(word) for word in name.split()]
    return "|".join(filter(None, tools)) if all(tools) else None


def _tool_in_condition(part: str) -> str | None:
    """The tool that `Bash(git *)`, `tool == "Bash"` or `Edit:*.ts` was meant to match."""
    found = re.fullmatch(
        r"(\w+)\([^?()][^()]*[ :/][^()]*\)|\s*tool(?:_name)? *== *[\"'](\w+).*|(\w+):\*\.\w+", part
    )
    return schema.tool_named(found[1] or found[2] or found[3]) if found else None


def _is_invalid(expression: str) -> bool:
    if expression.startswith("(?i)"):
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(expression)
    except (re.error, OverflowError, RecursionError) as error:
        return str(error).startswith(_SURE_ERRORS)
    return False
