"""OpenCode 1.19.5."""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal

from reran_core.documents import KeyPath
from reran_core.errors import UserError
from rerunner.clients.opencode.permissions import add_permissions
from rerunner.git import PathFault, ancestors, join
from rerunner.setup.definitions import USER_CALLS, add_listing, has_fields, markdown_below, skills_below
from rerunner.setup.globs import glob_paths
from rerunner.setup.guards import check_ignored_keys
from rerunner.setup.loading import Loading, folder_name, words
from rerunner.setup.records import ListingKind, LoadedHook, ProblemKind, Shown, When
from rerunner.setup.settings import Leniency, SettingsFile, Shape, Strings, StringTable, Table

_NAMES = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
_SETTINGS_FILES = ("opencode.json", "opencode.jsonc")
_SYNTAX = Leniency(comments=True, trailing_commas=True, empty=True)
_STOPS = "OpenCode refuses to start in this project."
_Action = Literal["allow", "ask", "deny"]
SETTINGS: Shape = {
    "agent": Table,
    "command": Table,
    "instructions": Strings,
    "mcp": Table,
    "model": str,
    "permission": _Action | dict[str, _Action | dict[str, _Action]],
    "plugin": list,
    "share": Literal["auto", "disabled", "manual"],
    "skills.paths": Strings,
    "tools": dict[str, bool],
}
AGENT: Shape = {"mode": Literal["all", "primary", "subagent"], "tools": dict[str, bool]}
_COLORS = ("primary", "secondary", "accent", "success", "warning", "error", "info")
_SERVERS: dict[str, Shape] = {
    "local": {"command!": Strings, "environment": StringTable, "enabled": bool},
    "remote": {"url!": str, "headers": StringTable, "enabled": bool},
}
_KEYS = words(
    """$schema agent attachment autoshare autoupdate command compaction default_agent disabled_providers
    enabled_providers enterprise experimental formatter instructions keybinds layout logLevel lsp mcp
    mode model permission plugin provider reference references server share shell skills small_model
    snapshot subagent_depth theme tool_output tools tui username watcher"""
)


def load(loading: Loading) -> None:
    above = ancestors(loading.cwd)
    own_folders = [join(folder, ".opencode") for folder in above]
    names = [join(folder, name) for folder in (*above, *own_folders) for name in _SETTINGS_FILES]
    settings = [config for name in names if (config := _read_settings(loading, name))]
    _load_instructions(loading, settings)
    skill_folders = [join(folder, f"{name}/skills") for folder in above for name in (".claude", ".agents")]
    skill_folders += [join(folder, name) for folder in own_folders for name in ("skill", "skills")]
    named = (path for config in settings for path in config.strings("skills", "paths"))
    skill_folders += [posixpath.normpath(join(loading.cwd, path)) for path in named if path[0] not in "/~"]
    for folder in skill_folders:
        _add_skills(loading, folder)
    for folder in own_folders:
        _add_definitions(loading, folder)


def _load_instructions(loading: Loading, settings: list[SettingsFile]) -> None:
    upwards = ancestors(loading.cwd)[::-1]
    used = next(
        (name for name in _NAMES for folder in upwards if loading.file(join(folder, name))), _NAMES[0]
    )
    for folder in upwards:
        loading.add_instructions(join(folder, used), f"it is in {folder_name(folder)}")
        others = [join(folder, name) for name in _NAMES if name != used]
        loading.leave_out_present(others, f"OpenCode reads {used} instead")
    for config in settings:
        for at in config.items("instructions"):
            _add_named(config, at, upwards)
    for folder in loading.folders_with(*_NAMES):
        first = next(filter(loading.file, (join(folder, name) for name in _NAMES)), None)
        if first:
            loading.add_instructions(
                first, f"when a file in {folder_name(folder)} is read", When.ON_DEMAND, folder
            )


def _add_named(config: SettingsFile, at: KeyPath, folders: list[str]) -> None:
    loading, entry = config.loading, config.text(*at)
    if re.match(r"https?://|[/~]|\.\./|\{(?:env|file):", entry):
        loading.leave_out(entry, "it lies outside the repository, and was not followed")
        return
    is_glob = bool(re.search(r"[*?\[{]", entry))
    if is_glob:
        names = [name for folder in folders for name in glob_paths(loading.tree, folder, [entry])]
    else:
        names = [posixpath.normpath(join(folder, entry)) for folder in folders]
    for name in names:
        loading.add_instructions(name, f"`instructions` in {config.path} names it")
    effect = "OpenCode goes on without it, and tells no one."
    if is_glob and not names:
        config.complain(ProblemKind.IGNORED_SETTING, at, f"no file matches `{entry}`", effect, "Correct it.")
    elif not is_glob and all(
        loading.find(n).fault is PathFault.MISSING and not loading.is_ignored(n) for n in names
    ):
        # Such a folder may be meant to be copied elsewhere, with its settings.
        is_beside = loading.tree.is_file(join(posixpath.dirname(config.path), entry))
        problem, remedy = f"{entry} does not exist", "Correct the path."
        config.complain(ProblemKind.MISSING_FILE, at, problem, effect, remedy, doubtful=is_beside)


def _read_settings(loading: Loading, name: str) -> SettingsFile | None:
    config = SettingsFile.read(loading, name, _STOPS, accepts=_SYNTAX)
    if config is None or config.report(ProblemKind.INVALID_SETTINGS, config.type_errors(SETTINGS), _STOPS):
        return None
    if config.report(ProblemKind.INVALID_MCP, list(_server_faults(config)), _STOPS):
        return None
    folder = posixpath.dirname(name)
    for at, written in _file_references(config.document.value):
        config.add_named(at, folder, _STOPS, written)
    for at in config.items("skills", "paths"):
        config.named_path(at, loading.cwd, "OpenCode goes on without its skills.")
    for table in ("formatter", "lsp"):
        for program in config.table(table):
            config.add_command(table, program, "command")
    config.check_keys((), _KEYS)
    config.set_model("model")
    for server in config.table("mcp"):
        if config.get("mcp", server, "enabled") is False:
            loading.mcp_servers.pop(server, None)
        elif config.get("mcp", server, "type"):
            config.add_server(("mcp", server))
            for values in ("environment", "headers"):
                config.check_unexpanded(("mcp", server, values), "Write `{env:NAME}`.")
    add_permissions(config)
    for agent in config.table("agent"):
        add_permissions(config.owned_by(f"sub-agent {agent}"), "agent", agent)
    for at in config.items("plugin"):
        plugin = config.text(*at) or config.text(*at, 0)
        _add_plugin(loading, plugin, config.path, config.document.line_of(at))
        if plugin.startswith(("./", "../")):
            config.add_named(at, folder, "OpenCode goes on without this plugin.", plugin)
    return config


def _file_references(value: object, at: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """The place and path of each `{file:PATH}`, for which the client puts in the file's text."""
    if isinstance(value, str):
        yield from ((at, path) for path in re.findall(r"\{file:([^{}]+)\}", value))
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _file_references(inner, (*at, key))


def _server_faults(config: SettingsFile) -> Iterator[UserError]:
    for name in config.table("mcp"):
        at = ("mcp", name)
        # An entry that only switches a server on or off needs nothing else.
        if not isinstance(config.get(*at, "enabled"), bool) or config.get(*at, "type"):
            shape = _SERVERS.get(config.text(*at, "type"), {})
            yield from config.type_errors({"type!": Literal["local", "remote"], **shape}, at)


def _agent_faults(front: SettingsFile) -> Iterator[UserError]:
    yield from front.type_errors(AGENT)
    if (color := front.text("color")) and color not in _COLORS and not re.fullmatch("#[0-9a-fA-F]{6}", color):
        remedy = f'Write it as in `"#1e90ff"`, or use one of: {", ".join(_COLORS)}.'
        yield front.document.error(("color",), "`color` is no colour that OpenCode knows", remedy)


def _add_plugin(loading: Loading, name: str, path: str, line: int = 1) -> None:
    loading.hooks.append(
        LoadedHook(event="plugin", matcher="", type="plugin", command=name, path=path, line=line)
    )


def _add_skills(loading: Loading, folder: str) -> None:
    for skill in skills_below(loading, folder, range(64)):
        if has_fields(loading, ListingKind.SKILL, skill, "name", "description"):
            name, description = skill.front.text("name"), skill.front.text("description")
            add_listing(loading, skill.listing(ListingKind.SKILL, name, description, f"it is in {folder}"))


def _add_definitions(loading: Loading, own: str) -> None:
    for ending in ("", "s"):
        for command in markdown_below(loading, folder := f"{own}/command{ending}"):
            name, description = command.name_below(folder), command.front.text("description")
            add_listing(
                loading, command.listing(ListingKind.COMMAND, name, description, USER_CALLS, Shown.HIDDEN)
            )
        for agent in markdown_below(loading, folder := f"{own}/agent{ending}"):
            front = agent.front
            if not front.error and not front.is_on("disable"):
                name, description = front.text("name") or agent.name_below(folder), front.text("description")
                shown = Shown.HIDDEN if front.text("mode") == "primary" else Shown.WHOLE
                add_listing(
                    loading,
                    agent.listing(ListingKind.SUB_AGENT, name, description, f"it is in {folder}", shown),
                )
                settings = agent.settings(loading, f"sub-agent {name}")
                check_ignored_keys(
                    settings,
                    {
                        "permissions": "permission",
                        "allowedtools": "permission",
                        "disallowedtools": "permission",
                    },
                )
                add_permissions(settings)
                settings.report(ProblemKind.INVALID_SETTINGS, list(_agent_faults(settings)), _STOPS)
        for name, path in loading.walk(f"{own}/plugin{ending}", 1):
            if name.endswith((".js", ".ts")):
                _add_plugin(loading, name, path)
                loading.companions.add(path)
