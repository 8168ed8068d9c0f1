"""Gemini CLI, in a trusted folder."""

import posixpath
import re
from typing import Literal

from rerunner.clients.gemini.imports import find_mentions
from rerunner.git import ancestors, join
from rerunner.setup.definitions import (
    USER_CALLS,
    Definition,
    add_listing,
    drop,
    has_fields,
    markdown_below,
    skills_below,
)
from rerunner.setup.frontmatter import fields_by_line
from rerunner.setup.guards import check_matched_names
from rerunner.setup.imports import add_with_imports
from rerunner.setup.loading import Loading, folder_name, words
from rerunner.setup.records import ContextFile, FileKind, ListingKind, ProblemKind, Shown, When
from rerunner.setup.settings import Leniency, SettingsFile, Shape, Strings, StringTable, Table

MAX_HOPS = 5

_SYNTAX = Leniency(comments=True, byte_order_mark=False)
_STOPS = "Gemini CLI refuses to start in this folder."
_SETTINGS: Shape = {
    "context.fileName": str | Strings,
    "hooks": Table,
    "mcpServers": Table,
    "model.name": str,
    "tools.allowed": Strings,
    "tools.exclude": Strings,
}
_SERVER: Shape = {"command": str, "url": str, "httpUrl": str, "args": Strings, "env": StringTable}
_KEYS = words(
    """$schema admin adminPolicyPaths advanced agents billing context contextManagement experimental
    extensions general hooks hooksConfig ide mcp mcpServers model modelConfigs output policyPaths
    privacy security skills telemetry tools ui useWriteTodos"""
)
_EVENTS = words(
    """AfterAgent AfterModel AfterTool BeforeAgent BeforeModel BeforeTool BeforeToolSelection Notification
    PreCompress SessionEnd SessionStart"""
)
# What other clients call its tools. A matcher is searched for in a tool's name, so `shell` works.
_TOOLS_BY_OTHER_NAMES = {
    "Bash": "run_shell_command",
    "bash": "run_shell_command",
    "Shell": "run_shell_command",
    "Edit": "replace",
    "Read": "read_file",
    "Write": "write_file",
}
_SUB_AGENT_KEYS = words(
    "description display_name kind max_turns mcp_servers model name temperature timeout_mins tools"
)


def load(loading: Loading) -> None:
    names, disabled_skills = ["GEMINI.md"], []
    if config := SettingsFile.read(
        loading, join(loading.cwd, ".gemini/settings.json"), _STOPS, accepts=_SYNTAX
    ):
        _apply_settings(config)
        listed = config.strings("context", "fileName") or [config.text("context", "fileName")]
        names = list(dict.fromkeys([*(posixpath.normpath(n.strip()) for n in listed if n.strip()), *names]))
        disabled_skills = config.strings("skills", "disabled")
    above = ancestors(loading.cwd)
    for folder in (*above, *loading.folders_with(*names)):
        when, why = When.START, f"it is in {folder_name(folder)}"
        if folder not in above:
            when, why = When.ON_DEMAND, f"when a file tool touches {folder_name(folder)}"
        for name in sorted(join(folder, name) for name in names):
            if path := loading.file(name):
                file = ContextFile(path, name, FileKind.INSTRUCTIONS, when, why, "", folders=(folder,))
                add_with_imports(loading, file, find_mentions, MAX_HOPS)
    unread = [join(folder, name) for folder in above for name in ("AGENTS.md", "CLAUDE.md")]
    loading.leave_out_present(unread, "`context.fileName` doesn't list it")
    for folder in (".gemini/skills", ".agents/skills"):
        _add_skills(loading, join(loading.cwd, folder), disabled_skills)
    _add_commands(loading, join(loading.cwd, ".gemini/commands"))
    _add_sub_agents(loading, join(loading.cwd, ".gemini/agents"))


def _apply_settings(config: SettingsFile) -> None:
    effect = "Gemini CLI warns, and the setting may have no effect."
    config.report(ProblemKind.IGNORED_SETTING, config.type_errors(_SETTINGS), effect)
    config.check_keys((), _KEYS)
    config.check_keys(
        ("hooks",), _EVENTS | {"enabled", "disabled", "notifications"}, ProblemKind.UNKNOWN_EVENT
    )
    config.set_model("model", "name")
    config.add_permissions("allow", "tools", "allowed")
    config.add_permissions("deny", "tools", "exclude")
    config.add_permissions("directory", "context", "includeDirectories")
    config.add_mode("general", "defaultApprovalMode")
    config.add_mode("tools", "sandbox")
    _add_servers(config)
    for command in (("tools", "discoveryCommand"), ("tools", "callCommand"), ("mcp", "serverCommand")):
        config.add_command(*command)
    for paths in (
        ("policyPaths",),
        ("adminPolicyPaths",),
        ("context", "fileFiltering", "customIgnoreFilePaths"),
    ):
        for at in config.items(*paths):
            config.add_named(
                at, config.loading.cwd, "Gemini CLI goes on without the limits that it would set."
            )
    if config.get("hooksConfig", "enabled") is False:
        config.add_mode("hooksConfig", "enabled")
    else:
        _add_hooks(config)


def _add_servers(config: SettingsFile) -> None:
    effect, allowed = "Gemini CLI can't start this server.", config.strings("mcp", "allowed")
    for name in config.table("mcpServers"):
        at = ("mcpServers", name)
        config.report(ProblemKind.IGNORED_SETTING, config.type_errors(_SERVER, at), "Gemini CLI warns.")
        if not any(config.text(*at, key) for key in ("command", "url", "httpUrl", "tcp")):
            problem = f"the server `{name}` has no `command`, `url` or `httpUrl`"
            config.complain(ProblemKind.INVALID_MCP, at, problem, effect, "Add one, as text.")
        elif name not in config.strings("mcp", "excluded") and (not allowed or name in allowed):
            config.add_server(at, config.text(*at, "type") or "http")


def _add_hooks(config: SettingsFile) -> None:
    effect, kind = "Gemini CLI skips this hook.", ProblemKind.INVALID_SETTINGS
    config.report(kind, config.type_errors({f"hooks.{event}": list for event in _EVENTS}), effect)
    for group in config.hook_groups(_EVENTS):
        config.report(kind, config.type_errors({"hooks!": list}, group), effect)
        if group[1] in ("BeforeTool", "AfterTool"):
            at = (*group, "matcher")
            check_matched_names(config, at, config.text(*at).split("|"), _TOOLS_BY_OTHER_NAMES.get)
        for hook in config.items(*group, "hooks"):
            if not config.report(
                kind, config.type_errors({"type!": Literal["command"], "command!": str}, hook), effect
            ):
                config.add_hook(hook[1], hook, config.text(*group, "matcher"))


def _add_skills(loading: Loading, folder: str, disabled: list[str]) -> None:
    for skill in map(_read_leniently, skills_below(loading, folder, range(2), hidden=False)):
        if has_fields(loading, ListingKind.SKILL, skill, "name", "description"):
            name = re.sub(r'[:\\/<>*?"|]', "-", skill.front.text("name"))
            shown = Shown.HIDDEN if name in disabled else Shown.WHOLE
            description, why = skill.front.text("description"), f"it is in {folder}"
            add_listing(loading, skill.listing(ListingKind.SKILL, name, description, why, shown))


def _read_leniently(skill: Definition) -> Definition:
    """Where YAML gives no name and description, the client looks for them line by line."""
    front = skill.front
    if (front.text("name") and front.text("description")) or (front.error and front.error.past_limit):
        return skill
    fields = {key.lower(): str(value) for key, value in fields_by_line(front.source or "").items() if value}
    return skill._replace(front=front._replace(fields={**fields}, error=None))


def _add_commands(loading: Loading, folder: str) -> None:
    effect, kind = "Gemini CLI does not offer this command.", ProblemKind.DROPPED_DEFINITION
    for name, _ in loading.walk(folder):
        config = SettingsFile.read(loading, name, effect, kind) if name.endswith(".toml") else None
        if config and not config.report(
            kind, config.type_errors({"prompt!": str, "description": str}), effect
        ):
            command = name[len(folder) + 1 :].removesuffix(".toml").replace("/", ":")
            loading.listings.append(config.listing(ListingKind.COMMAND, command, USER_CALLS, Shown.HIDDEN))


def _add_sub_agents(loading: Loading, folder: str) -> None:
    kind = ListingKind.SUB_AGENT
    for agent in markdown_below(loading, folder, 1):
        front = agent.front
        if agent.name_below(folder).startswith("_") or front.text("kind") == "remote":
            continue
        if not has_fields(loading, kind, agent, "name", "description"):
            continue
        if unknown := sorted(front.fields.keys() - _SUB_AGENT_KEYS):
            why = f"its frontmatter has the unknown key `{unknown[0]}`"
            drop(loading, kind, agent.path, why, "Remove the key.", front.line_of(unknown[0]))
        elif not re.fullmatch(r"[a-z0-9_-]+", front.text("name")):
            remedy = "Use small letters, digits, `-` and `_`."
            drop(loading, kind, agent.path, "its name is not valid", remedy, front.line_of("name"))
        else:
            listing = agent.listing(kind, front.text("name"), front.text("description"), f"it is in {folder}")
            add_listing(loading, listing._replace(tools=front.names("tools")))
            settings = agent.settings(loading, f"{kind} {listing.name}")
            for server in settings.table("mcp_servers"):
                settings.add_server(("mcp_servers", server))
