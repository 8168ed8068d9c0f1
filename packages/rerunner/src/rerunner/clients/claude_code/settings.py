"""`.claude/settings.json`, its local twin, and `.mcp.json`."""

import re
import warnings
from collections.abc import Iterator
from typing import Any, Literal

from reran_core.documents import KeyPath
from reran_core.errors import UserError
from rerunner.clients.claude_code import schema
from rerunner.git import ancestors, join
from rerunner.setup.loading import Loading
from rerunner.setup.records import ProblemKind
from rerunner.setup.settings import Leniency, SettingsFile, Table
from rerunner.wording import quoted

_SYNTAX = Leniency(utf_16=True, empty=True)
_DROPPED = "Claude Code drops the whole file, deny rules and hooks included, and says nothing."
_NO_HOOKS = "Claude Code runs none of this file's hooks, and says nothing."
_NO_SERVERS = "Claude Code starts none of this file's servers, and says nothing."
_TOOL_EVENTS = ("PermissionDenied", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "PreToolUse")
_MAX_LENGTH = 500
# No tool's name has a space, a colon or a slash.
_PERMISSION_RULE = r"\w+\((?!\?)[^|]*[ :/][^|]*\)"
# Python refuses more than JavaScript does; on these they agree.
_SURE_ERRORS = ("missing ), unterminated subpattern", "unbalanced parenthesis", "nothing to repeat")


def load_settings(loading: Loading) -> list[SettingsFile]:
    """Apply the project's settings, and return the valid files, weakest first."""
    valid = []
    for name in ("settings.json", "settings.local.json"):
        config = SettingsFile.read(loading, join(loading.cwd, f".claude/{name}"), _DROPPED, accepts=_SYNTAX)
        if config is None:
            continue
        _check_names(config)
        if config.report(ProblemKind.INVALID_SETTINGS, errors := list(_faults(config)), _DROPPED):
            loading.leave_out(config.path, errors[0].problem)
        else:
            _apply(config)
            valid.append(config)
    if last_value(valid, "disableAllHooks"):
        loading.hooks.clear()
    if loading.cwd:
        loading.leave_out_present([".claude/settings.json"], "settings count only where the session starts")
    return valid


def last_value(settings: list[SettingsFile], key: str) -> Any:
    return next((config.get(key) for config in reversed(settings) if config.get(key) is not None), None)


def _faults(config: SettingsFile) -> Iterator[UserError]:
    yield from config.type_errors(schema.SETTINGS)
    if any(isinstance(config.get(*item), dict) for item in config.items("hooks")):
        yield from config.type_errors({"hooks": Table})
    for event in schema.GUARD_EVENTS:
        if config.get(event):
            yield config.document.error(
                (event,), f"`{event}` stands outside `hooks`", "Move it into `hooks`."
            )
        yield from _hooks_for(config, event)[1]


def _hooks_for(config: SettingsFile, event: str) -> tuple[list[KeyPath], list[UserError]]:
    """The paths of an event's valid hooks, and what is wrong with the others."""
    sound, errors = [], config.type_errors({f"hooks.{event}": list[Any]})
    types: Any = Literal[tuple(schema.HOOKS)]
    for group in config.items("hooks", event):
        errors += (group_errors := config.type_errors(schema.HOOK_GROUP, group))
        for hook in () if group_errors else config.items(*group, "hooks"):
            shape = {"type!": types, **schema.HOOKS.get(config.text(*hook, "type"), {})}
            if hook_errors := config.type_errors(shape, hook):
                errors += hook_errors
            else:
                sound.append(hook)
    return sound, errors


def _check_names(config: SettingsFile) -> None:
    config.check_keys((), schema.KEYS | {"mcpServers", *schema.GUARD_EVENTS})
    config.check_keys(("permissions",), schema.PERMISSION_KEYS)
    config.check_keys(("hooks",), schema.EVENTS, ProblemKind.UNKNOWN_EVENT)
    if config.get("mcpServers"):
        problem, effect = "`mcpServers` has no effect in a settings file", "These servers never start."
        config.complain(
            ProblemKind.IGNORED_SETTING, ("mcpServers",), problem, effect, "Move it to .mcp.json."
        )


def _apply(config: SettingsFile) -> None:
    config.set_model("model")
    for effect in ("allow", "ask", "deny"):
        for item in config.items("permissions", effect):
            rule = config.text(*item)
            if rule and ("(" in rule) == rule.endswith(")") and not rule.startswith("("):
                config.add_permission(effect, rule, item)
            else:
                problem = f"the `{effect}` rule {quoted([str(config.get(*item))])} is malformed"
                remedy = "Write it as `Tool` or `Tool(pattern)`."
                config.complain(ProblemKind.IGNORED_SETTING, item, problem, "Claude Code skips it.", remedy)
    config.add_permissions("directory", "permissions", "additionalDirectories")
    config.add_mode("permissions", "defaultMode")
    config.add_mode("sandbox", "enabled")
    config.add_mode("enableAllProjectMcpServers")
    config.add_mode("disableAllHooks")
    if config.get("hooks"):
        config.report(ProblemKind.INVALID_SETTINGS, config.type_errors({"hooks": Table}), _NO_HOOKS)
    for event in filter(schema.EVENTS.__contains__, config.table("hooks")):
        sound, errors = _hooks_for(config, event)
        config.report(ProblemKind.INVALID_SETTINGS, errors, "Claude Code skips this hook, and says nothing.")
        for hook in sound:
            check_matcher(config, (*hook[:3], "matcher"))
            config.add_hook(hook, config.text(*hook[:3], "matcher"), config.loading.cwd)
    for glob in config.items("claudeMdExcludes"):
        if not config.text(*glob).startswith(("/", "**")):
            problem = f"`{config.text(*glob)}` is matched against full paths, so it matches none"
            config.complain(
                ProblemKind.IGNORED_SETTING, glob, problem, "The file loads.", "Start it with `**/`."
            )


def check_matcher(config: SettingsFile, at: KeyPath) -> None:
    matcher = config.text(*at)
    if at[1] not in _TOOL_EVENTS or not 1 < len(matcher) <= _MAX_LENGTH or set(matcher).isdisjoint("()*"):
        return
    if re.fullmatch(_PERMISSION_RULE, matcher):
        fault = "is written like a permission rule"
    elif _is_invalid(matcher):
        fault = "is no valid regular expression"
    else:
        return
    problem, remedy = f"the matcher {quoted([matcher])} {fault}", "Name tools alone, as in `Edit|Write`."
    config.complain(ProblemKind.IGNORED_SETTING, at, problem, "The hook never runs.", remedy)


def _is_invalid(expression: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(expression)
    except (re.error, OverflowError, RecursionError) as error:
        return str(error).startswith(_SURE_ERRORS)
    return False


def load_servers(loading: Loading, settings: list[SettingsFile]) -> None:
    disabled = {name for config in settings for name in config.strings("disabledMcpjsonServers")}
    for folder in ancestors(loading.cwd):
        config = SettingsFile.read(loading, join(folder, ".mcp.json"), _NO_SERVERS, ProblemKind.INVALID_MCP)
        if config is None or not config.document.value:
            continue
        if config.report(ProblemKind.INVALID_MCP, config.type_errors({"mcpServers!": Table}), _NO_SERVERS):
            continue
        for name in config.table("mcpServers"):
            at = ("mcpServers", name)
            effect = "Claude Code leaves this server out, and says nothing."
            faulty = config.report(ProblemKind.INVALID_MCP, _server_faults(config, at), effect)
            if not faulty and name not in disabled:
                config.add_server(at, config.text(*at, "type"))


def _server_faults(config: SettingsFile, at: KeyPath) -> list[UserError]:
    transport = config.get(*at, "type")
    if transport in schema.REMOTE_TRANSPORTS:
        return config.type_errors(schema.REMOTE_SERVER, at)
    if transport is None and config.get(*at, "url") and not config.get(*at, "command"):
        return [
            config.document.error(
                at, f"the server `{at[-1]}` has a `url` but no `type`", 'Add "type": "http".'
            )
        ]
    transports: Any = Literal[("stdio", *schema.REMOTE_TRANSPORTS)]
    return config.type_errors({"type": transports}, at) or config.type_errors(schema.LOCAL_SERVER, at)
