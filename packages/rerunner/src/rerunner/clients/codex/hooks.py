"""Codex's hooks: in the settings, in a hooks.json or in a plugin's manifest."""

from typing import Any

from reran_core.documents import KeyPath
from reran_core.errors import UserError
from rerunner.setup.definitions import DefinitionOrigin
from rerunner.setup.guards import check_tool_matcher
from rerunner.setup.loading import Loading, words
from rerunner.setup.records import ProblemKind
from rerunner.setup.settings import Leniency, SettingsFile, Table

NO_HOOKS = "Codex runs none of this file's hooks."
# Hooks know the shell as `Bash`, whatever the model is told.
_SHELL_NAMES = dict.fromkeys(("bash", "exec_command", "shell", "Shell"), "Bash")
_SYNTAX = Leniency(byte_order_mark=False)
_EVENTS = words(
    """Interrupt PermissionRequest PostCompact PostToolUse PreCompact PreModelRequest PreToolUse SessionEnd
    SessionStart Stop SubagentStart SubagentStop UserPromptSubmit"""
)


def add_hooks_file(loading: Loading, name: str, plugin: DefinitionOrigin | None = None) -> None:
    config = SettingsFile.read(loading, name, NO_HOOKS, accepts=_SYNTAX)
    if config and not config.report(ProblemKind.INVALID_SETTINGS, wrapper_faults(config, ()), NO_HOOKS):
        add_hooks(config.owned_by(plugin.owner, plugin.package) if plugin else config)


def wrapper_faults(config: SettingsFile, at: KeyPath) -> list[UserError]:
    """What the client refuses beside the key `hooks`."""
    unknown = [key for key in config.table(*at) if key not in ("description", "hooks")]
    remedy = "Remove it." if _EVENTS.isdisjoint(unknown) else 'Wrap the events in `{"hooks": ...}`.'
    return [config.document.error((*at, key), f"unknown key `{key}`", remedy) for key in unknown[:1]]


def add_hooks(config: SettingsFile, wrapper: KeyPath = ()) -> None:
    """Add the hooks under the key `hooks` of a table."""
    at = (*wrapper, "hooks")
    config.check_keys(at, _EVENTS | {"state"}, ProblemKind.UNKNOWN_EVENT)
    errors = config.type_errors(
        {"hooks": Table} | {f"hooks.{event}": list[Any] for event in _EVENTS}, wrapper
    )
    hooks = [
        (group, hook) for group in config.hook_groups(_EVENTS, at) for hook in config.items(*group, "hooks")
    ]
    for _, hook in hooks:
        is_command = config.get(*hook, "type") == "command"
        errors += config.type_errors({"type!": str} | ({"command!": str} if is_command else {}), hook)
    for group in config.hook_groups(_EVENTS, at):
        if config.get(*group, "command") and not config.get(*group, "hooks"):
            problem, remedy = (
                f"a {group[-2]} hook stands where its group belongs",
                'Wrap it in `{"hooks": [...]}`.',
            )
            config.complain(ProblemKind.INVALID_SETTINGS, group, problem, "Codex never runs it.", remedy)
    if not config.report(ProblemKind.INVALID_SETTINGS, errors, NO_HOOKS):
        for group, hook in hooks:
            if group[-2] in ("PermissionRequest", "PostToolUse", "PreToolUse"):
                check_tool_matcher(config, (*group, "matcher"), _SHELL_NAMES.get)
            config.add_hook(group[-2], hook, config.text(*group, "matcher"))
