"""MCP servers: in `.mcp.json`, in a plugin or in a sub-agent's frontmatter."""

from collections.abc import Collection
from typing import Any, Literal

from reran_core.documents import KeyPath
from reran_core.errors import UserError
from rerunner.clients.claude_code import schema
from rerunner.git import ancestors, join
from rerunner.setup.guards import report_idle
from rerunner.setup.loading import Loading
from rerunner.setup.records import ProblemKind
from rerunner.setup.settings import SettingsFile, Table
from rerunner.wording import quoted

NO_SERVERS = "Claude Code starts none of this file's servers, and says nothing."
_OTHERS_RESTRICTIONS = ("disabled", "disabledTools", "excludeTools", "includeTools")


def load_servers(loading: Loading, settings: list[SettingsFile]) -> None:
    disabled = {name for config in settings for name in config.strings("disabledMcpjsonServers")}
    known: set[str] = set()
    for folder in ancestors(loading.cwd):
        config = SettingsFile.read(loading, join(folder, ".mcp.json"), NO_SERVERS, ProblemKind.INVALID_MCP)
        if config is None or not config.document.value:
            continue
        # A plugin's file needs no wrapper, and a repository may itself be a plugin.
        if "mcpServers" not in config.table() and loading.tree.is_folder(join(folder, ".claude-plugin")):
            continue
        if not config.report(ProblemKind.INVALID_MCP, config.type_errors({"mcpServers!": Table}), NO_SERVERS):
            add_servers(config, ("mcpServers",), disabled)
            known |= config.table("mcpServers").keys()
    for config in settings if known else ():
        for at in config.items("enabledMcpjsonServers"):
            if config.text(*at) not in known and ".local." not in config.path:
                problem = f".mcp.json has no server {quoted([config.text(*at)])}"
                remedy = f"Name one of {quoted(sorted(known))}."
                config.complain(ProblemKind.UNKNOWN_NAME, at, problem, "It approves nothing.", remedy)


def add_servers(config: SettingsFile, table: KeyPath, disabled: Collection[str] = ()) -> None:
    """Add the valid servers in the table at a path, and report the others."""
    for name in config.table(*table):
        at = (*table, name)
        if not table and not isinstance(config.get(*at), dict):
            continue  # such as `$schema`
        effect = "Claude Code leaves this server out, and says nothing."
        if (
            not config.report(ProblemKind.INVALID_MCP, _server_faults(config, at), effect)
            and name not in disabled
        ):
            config.add_server(at, config.text(*at, "type"))
            for key in (each for each in _OTHERS_RESTRICTIONS if config.get(*at, each)):
                problem, remedy = (
                    f"Claude Code doesn't read `{key}` of a server",
                    "Add a `deny` rule to the settings.",
                )
                report_idle(config, (*at, key), problem, "The server starts with all its tools.", remedy)
            if all(isinstance(key, str) for key in at):
                config.add_command(*map(str, at), "headersHelper")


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
