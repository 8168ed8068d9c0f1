"""`.claude/settings.json` and its local twin, with the commands and the output style that they name."""

from collections.abc import Iterator
from typing import Any

from reran_core.errors import UserError
from rerunner.clients.claude_code import schema
from rerunner.clients.claude_code.hooks import add_hooks, guard_faults
from rerunner.clients.claude_code.names import check_model
from rerunner.clients.claude_code.permissions import add_permissions
from rerunner.git import ancestors, join
from rerunner.setup.definitions import markdown_below
from rerunner.setup.loading import Loading
from rerunner.setup.records import ContextFile, FileKind, ProblemKind, When
from rerunner.setup.settings import Leniency, SettingsFile, Table
from rerunner.wording import quoted

_SYNTAX = Leniency(utf_16=True, empty=True)
_DROPPED = "Claude Code drops the whole file, deny rules and hooks included, and says nothing."
_BUILT_IN_STYLES = ("concise", "default", "explanatory", "learning", "proactive")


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
    for key in sorted(schema.COMMANDS):
        if config := last_to_set(valid, *key.split(".")):
            config.add_command(*key.split("."))
    if loading.cwd:
        loading.leave_out_present([".claude/settings.json"], "settings count only where the session starts")
    return valid


def last_to_set(settings: list[SettingsFile], *at: str) -> SettingsFile | None:
    """The file whose value for a key counts."""
    return next((config for config in reversed(settings) if config.get(*at) is not None), None)


def last_value(settings: list[SettingsFile], key: str) -> Any:
    return config.get(key) if (config := last_to_set(settings, key)) else None


def load_output_style(loading: Loading, settings: list[SettingsFile]) -> None:
    """The selected style joins the system prompt. A style is known by its `name`, else by its file's."""
    config = last_to_set(settings, "outputStyle")
    wanted = config.text("outputStyle") if config else ""
    known: dict[str, str] = {}  # each style's name, by what might be written for it
    why = f"`outputStyle` selects it as {wanted}"
    for folder in (join(each, ".claude/output-styles") for each in ancestors(loading.cwd)):
        for style in markdown_below(loading, folder):
            stem = style.name_below(folder).rpartition("/")[2]
            name = style.front.text("name") or stem
            known |= {stem.lower(): name, name.lower(): name}
            if name == wanted:
                loading.add(
                    ContextFile(
                        style.path, style.found_as, FileKind.INSTRUCTIONS, When.START, why, style.front.body
                    )
                )
            else:
                loading.leave_out(style.path, "`outputStyle` doesn't select it")
    if (
        not config
        or not wanted
        or wanted in known.values()
        or wanted.lower() in _BUILT_IN_STYLES
        or ":" in wanted
    ):
        return
    # A style that the project never had may be each user's own, or a newer client's.
    near = known.get(wanted.lower())
    is_lost = near or (loading.earlier and any(file.why == why for file in loading.earlier.files))
    kind = ProblemKind.MISSING_FILE if is_lost else ProblemKind.IGNORED_SETTING
    problem = f"the project has no output style named {quoted([wanted])}"
    remedy = f"Write {quoted([near])}." if near else "Add it to .claude/output-styles, or remove the setting."
    config.complain(
        kind,
        ("outputStyle",),
        problem,
        "Claude Code uses its default style, unless the user has this one.",
        remedy,
    )


def _faults(config: SettingsFile) -> Iterator[UserError]:
    yield from config.type_errors(schema.SETTINGS)
    if any(isinstance(config.get(*item), dict) for item in config.items("hooks")):
        yield from config.type_errors({"hooks": Table})
    for event in schema.GUARD_EVENTS:
        if config.get(event):
            yield config.document.error(
                (event,), f"`{event}` stands outside `hooks`", "Move it into `hooks`."
            )
    yield from guard_faults(config)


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
    check_model(config)
    add_permissions(config)
    config.add_mode("sandbox", "enabled")
    config.add_mode("enableAllProjectMcpServers")
    config.add_mode("disableAllHooks")
    add_hooks(config)
    for glob in config.items("claudeMdExcludes"):
        if not config.text(*glob).startswith(("/", "**")):
            problem = f"`{config.text(*glob)}` is matched against full paths, so it matches none"
            config.complain(
                ProblemKind.IGNORED_SETTING, glob, problem, "The file loads.", "Start it with `**/`."
            )
