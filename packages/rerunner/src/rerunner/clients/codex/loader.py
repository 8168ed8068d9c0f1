"""Codex CLI, in a trusted project."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta

from reran_core.errors import UserError
from rerunner.git import ancestors, join
from rerunner.setup.definitions import add_listing, has_fields, skills_below
from rerunner.setup.guards import check_matched_names
from rerunner.setup.loading import Loading, folder_name, words
from rerunner.setup.records import ContextFile, FileKind, ListingKind, ProblemKind, Shown, When
from rerunner.setup.settings import Leniency, SettingsFile, Shape, Strings, StringTable, Table

DEFAULT_LIMIT = 32 * 1024

_NAMES = ("AGENTS.override.md", "AGENTS.md")
_SKILL_DEPTHS = range(7)
_STOPS = "Codex refuses to start in this project."
_NO_HOOKS = "Codex runs none of this file's hooks."
_NO_SUB_AGENT = "Codex does not offer this sub-agent."
# Hooks know the shell as `Bash`, whatever the model is told.
_SHELL_NAMES = dict.fromkeys(("bash", "exec_command", "shell", "Shell"), "Bash")
_HOOKS_SYNTAX = Leniency(byte_order_mark=False)
_TEXTS = words(
    """compact_prompt developer_instructions file_opener model model_instructions_file model_reasoning_effort
    model_reasoning_summary model_verbosity personality review_model web_search"""
)
_TABLES = words("features history mcp_servers shell_environment_policy tools tui")
SETTINGS: Shape = {
    **dict.fromkeys(sorted(_TEXTS), str),
    **dict.fromkeys(sorted(_TABLES), Table),
    **dict.fromkeys(("allow_login_shell", "hide_agent_reasoning", "show_raw_agent_reasoning"), bool),
    **dict.fromkeys(
        ("model_auto_compact_token_limit", "model_context_window", "tool_output_token_limit"), int
    ),
    "approval_policy": Literal["never", "on-failure", "on-request", "untrusted"] | Table,
    "project_doc_fallback_filenames": Strings,
    "project_doc_max_bytes": Annotated[int, Meta(gt=-1)],
    "project_root_markers": Strings,
    "sandbox_mode": Literal["danger-full-access", "read-only", "workspace-write"],
    "sandbox_workspace_write.network_access": bool,
    "sandbox_workspace_write.writable_roots": Strings,
}
SERVER: Shape = {
    **dict.fromkeys(("bearer_token_env_var", "command", "cwd", "url"), str),
    **dict.fromkeys(("args", "disabled_tools", "enabled_tools"), Strings),
    **dict.fromkeys(("env", "env_http_headers", "http_headers"), StringTable),
    **dict.fromkeys(("enabled", "required"), bool),
    **dict.fromkeys(("startup_timeout_ms", "startup_timeout_sec", "tool_timeout_sec"), float),
    "env_vars": list,
}
_EVENTS = words(
    """Interrupt PermissionRequest PostCompact PostToolUse PreCompact PreModelRequest PreToolUse SessionEnd
    SessionStart Stop SubagentStart SubagentStop UserPromptSubmit"""
)


def load(loading: Loading) -> None:
    limit, names = DEFAULT_LIMIT, list(_NAMES)
    for folder in ancestors(loading.cwd):
        own, roles = join(folder, ".codex"), set()
        if config := _read_settings(loading, folder):
            _add_named_files(config, own)
            roles = _add_roles(config, own)
            limit = limit if (set_to := config.get("project_doc_max_bytes")) is None else set_to
            if config.get("project_doc_fallback_filenames") is not None:
                names = [*_NAMES, *config.strings("project_doc_fallback_filenames")]
        if hooks := SettingsFile.read(
            loading, join(folder, ".codex/hooks.json"), _NO_HOOKS, accepts=_HOOKS_SYNTAX
        ):
            _add_hooks(hooks)
        for skills in (join(folder, ".codex/skills"), join(folder, ".agents/skills")):
            _add_skills(loading, skills)
        _add_sub_agents(loading, f"{own}/agents", roles)
        loading.add_companions(f"{own}/rules")
    _load_instructions(loading, names, limit)


def _load_instructions(loading: Loading, names: list[str], limit: int) -> None:
    used: dict[str, int] = {}  # by a session that starts in each folder
    above = ancestors(loading.cwd)
    for folder in (*above, *loading.folders_with(*names)):
        before = next((used[parent] for parent in reversed(ancestors(folder)) if parent in used), 0)
        used[folder] = before
        present = [(name, path) for name in names if (path := loading.file(join(folder, name)))]
        if not present:
            continue
        name, path = join(folder, present[0][0]), present[0][1]
        for other, _ in present[1:]:
            loading.leave_out(join(folder, other), f"{name} takes its place")
        file = _within_limit(loading, name, path, folder, limit - before, limit)
        used[folder] += file.bytes if file.text.strip() else 0
        if file.lost_bytes and not file.text.strip():
            why = f"the files above it use up Codex's limit of {limit:,} bytes"
            loading.leave_out(name, why, file.lost_bytes)
        elif folder in above or not file.text.strip():
            loading.add(file)
        else:
            loading.leave_out(name, f"it loads only when Codex starts in or below {folder_name(folder)}")
            loading.deeper.append(file)
    loading.leave_out_present([join(folder, "CLAUDE.md") for folder in above], "Codex doesn't read CLAUDE.md")


def _within_limit(loading: Loading, name: str, path: str, folder: str, room: int, limit: int) -> ContextFile:
    text, (data, size), room = loading.text(path), loading.tree.stored(path), max(room, 0)
    lost, cut_line = size - room if data[room:].strip() else 0, None
    if lost:
        text, cut_line = data[:room].decode(errors="replace"), data.count(b"\n", 0, room) + 1
        shared = f", of which the files above it take {limit - room:,}" if room < limit else ""
        loading.report(
            ProblemKind.OVER_LIMIT,
            path,
            cut_line,
            name,
            f"{lost:,} bytes are past Codex's limit of {limit:,}{shared}",
            f"Started in {folder_name(folder)}, Codex silently drops the text from this line on.",
            "Shorten this file or one above it, or raise `project_doc_max_bytes` in .codex/config.toml.",
            lost_bytes=lost,
        )
    at_start = folder in ancestors(loading.cwd)
    return ContextFile(
        path=path,
        found_as=name,
        kind=FileKind.INSTRUCTIONS,
        when=When.START if at_start else When.ON_DEMAND,
        why=f"it is in {folder_name(folder)}" if at_start else f"when Codex starts in {folder_name(folder)}",
        text=text,
        folders=(folder,),
        lost_bytes=lost,
        cut_line=cut_line,
    )


def _read_settings(loading: Loading, folder: str) -> SettingsFile | None:
    config = SettingsFile.read(loading, join(folder, ".codex/config.toml"), _STOPS)
    if config is None or config.report(ProblemKind.INVALID_SETTINGS, config.type_errors(SETTINGS), _STOPS):
        return None
    if config.report(ProblemKind.INVALID_MCP, list(_server_faults(config)), _STOPS):
        return None
    # `otel` is no misspelling of `model`.
    config.check_misspellings((), {"otel"} | {key.partition(".")[0] for key in SETTINGS})
    config.set_model("model")
    config.add_mode("approval_policy")
    config.add_mode("sandbox_mode")
    config.add_mode("sandbox_workspace_write", "network_access")
    config.add_permissions("directory", "sandbox_workspace_write", "writable_roots")
    for name in config.table("mcp_servers"):
        if config.get("mcp_servers", name, "enabled") is False:
            loading.mcp_servers.pop(name, None)
        elif config.text("mcp_servers", name, "command") or config.text("mcp_servers", name, "url"):
            config.add_server(("mcp_servers", name))
    _add_hooks(config)
    return config


def _server_faults(config: SettingsFile) -> Iterator[UserError]:
    for name in config.table("mcp_servers"):
        at = ("mcp_servers", name)
        yield from config.type_errors(SERVER, at)
        if config.text(*at, "command") and config.text(*at, "url"):
            yield config.document.error(at, f"the server `{name}` has both `command` and `url`", "Keep one.")
        elif config.get(*at, "command") is None and config.get(*at, "url") is None:
            problem, remedy = f"the server `{name}` has neither `command` nor `url`", "Add one."
            if config.get(*at, "enabled") is not False and name not in config.loading.mcp_servers:
                effect = "Codex refuses to start, unless the user's own settings define this server."
                config.complain(ProblemKind.INVALID_MCP, at, problem, effect, remedy)


def _add_hooks(config: SettingsFile) -> None:
    config.check_keys(("hooks",), _EVENTS | {"state"}, ProblemKind.UNKNOWN_EVENT)
    errors = config.type_errors({"hooks": Table} | {f"hooks.{event}": list[Any] for event in _EVENTS})
    hooks = [(group, hook) for group in config.hook_groups(_EVENTS) for hook in config.items(*group, "hooks")]
    for _, hook in hooks:
        is_command = config.get(*hook, "type") == "command"
        errors += config.type_errors({"type!": str} | ({"command!": str} if is_command else {}), hook)
    if not config.report(ProblemKind.INVALID_SETTINGS, errors, _NO_HOOKS):
        for group, hook in hooks:
            if group[1] in ("PermissionRequest", "PostToolUse", "PreToolUse"):
                at = (*group, "matcher")
                check_matched_names(config, at, config.text(*at).split("|"), _SHELL_NAMES.get)
            config.add_hook(hook[1], hook, config.text(*group, "matcher"))


def _add_skills(loading: Loading, folder: str) -> None:
    for skill in skills_below(loading, folder, _SKILL_DEPTHS, hidden=False):
        known = any(listing.path == skill.path for listing in loading.listings)
        if not known and has_fields(loading, ListingKind.SKILL, skill, "description"):
            name, description = skill.front.text("name") or skill.folder_name, skill.front.text("description")
            why = f"it is in {folder}"
            loading.listings.append(skill.listing(ListingKind.SKILL, name, description, why, Shown.NAME_ONLY))


def _add_named_files(config: SettingsFile, folder: str) -> None:
    """`folder` holds the settings file, and its paths count from there."""
    loading = config.loading
    if name := config.named_path(("model_instructions_file",), folder, _STOPS):
        loading.add_instructions(name, "`model_instructions_file` puts it in place of Codex's own prompt")
    for key in ("experimental_compact_prompt_file", "model_catalog_json"):
        config.add_named((key,), folder, _STOPS)


def _add_roles(config: SettingsFile, folder: str) -> set[str]:
    """Add the sub-agents that `[agents.NAME]` declares, and return the files that they name."""
    loading, files = config.loading, set()
    for role in config.table("agents"):
        at, file = ("agents", role), None
        if config.text(*at, "config_file"):
            name = config.named_path((*at, "config_file"), folder, _NO_SUB_AGENT)
            file = (
                SettingsFile.read(loading, name, _NO_SUB_AGENT, ProblemKind.DROPPED_DEFINITION)
                if name
                else None
            )
            files.add(name or "")
            if file is None:
                continue
        if description := config.text(*at, "description") or (file and file.text("description")):
            listing = (file or config).listing(ListingKind.SUB_AGENT, role, f"{config.path} declares it")
            add_listing(
                loading,
                listing._replace(
                    description=description, listed=description, text=listing.text if file else description
                ),
            )
        elif config.table(*at):
            problem = f"the role `{role}` has no `description`"
            config.complain(ProblemKind.DROPPED_DEFINITION, at, problem, _NO_SUB_AGENT, "Add one.")
    return files


def _add_sub_agents(loading: Loading, folder: str, declared: set[str]) -> None:
    kind = ProblemKind.DROPPED_DEFINITION
    shape = {"name!": str, "description!": str, "developer_instructions!": str}
    for name, _ in loading.walk(folder):
        is_own = name.endswith(".toml") and name not in declared
        config = SettingsFile.read(loading, name, _NO_SUB_AGENT, kind) if is_own else None
        if config and not config.report(kind, config.type_errors(shape), _NO_SUB_AGENT):
            loading.listings.append(
                config.listing(ListingKind.SUB_AGENT, config.text("name"), f"it is in {folder}")
            )
