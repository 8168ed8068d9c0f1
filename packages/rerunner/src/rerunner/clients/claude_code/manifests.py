"""What Claude Code 2.1.358 accepts in a plugin's manifest, and in its entry in a marketplace."""

import re
from collections.abc import Collection

from reran_core.documents import KeyPath, format_path
from reran_core.errors import UserError
from rerunner.setup.loading import words
from rerunner.setup.plugins import PluginEntry
from rerunner.setup.records import ProblemKind
from rerunner.setup.settings import Filled, SettingsFile, Shape, Strings, Table
from rerunner.setup.spelling import respelled
from rerunner.wording import quoted

PARTS = ("skills", "commands", "agents", "hooks")
REFUSED = "Claude Code refuses the whole plugin."
# Breaking one of these types loses the plugin.
SHAPE: Shape = {
    "name!": Filled,
    "version": str,
    **dict.fromkeys(("agents", "outputStyles", "skills", "themes", "workflows"), str | Strings),
    **dict.fromkeys(("hooks", "lspServers", "mcpServers"), str | list[str | Table] | Table),
    "channels": list[Table],
    "commands": str | Strings | dict[str, Table],
    "defaultEnabled": bool,
    "dependencies": list[str | Table],
    "monitors": str | list[Table],
    "settings": Table,
    "userConfig": dict[str, Table],
}
# Breaking one of these fails `claude plugin validate`, and loses a marketplace's entry, but no manifest.
METADATA: Shape = {
    **dict.fromkeys(("description", "displayName", "homepage", "license", "repository"), str),
    "author": Table,
    "author.name!": str,
    "keywords": Strings,
}
_PATHS = (*PARTS, "lspServers", "mcpServers", "monitors", "outputStyles", "themes", "workflows")
_SHARED_KEYS = {key.rstrip("!") for key in (*SHAPE, *METADATA) if "." not in key} | words(
    "$schema binaries engines experimental metadata network optionalDependencies types"
)
MANIFEST_KEYS = _SHARED_KEYS | words(
    "documentationUrl icon privacyPolicyUrl support supportUrl termsOfServiceUrl"
)
ENTRY_KEYS = _SHARED_KEYS | words("category headers headersHelper relevance source strict tags")


def check_unknown_keys(config: SettingsFile, at: KeyPath, known: Collection[str]) -> None:
    """A key that many entries have is reported once."""
    effect = (
        "Claude Code ignores it, but older versions refuse the plugin. `claude plugin validate` names it."
    )
    for key in config.table(*at):
        if key not in known and not config.loading.has_enough(ProblemKind.UNKNOWN_KEY, config.path):
            meant = respelled(key, known)
            remedy = f"Did you mean `{meant}`?" if meant else "Remove it."
            error = config.document.error((*at, key), f"unknown key {quoted([key])}", remedy)
            fix = config.renaming((*at, key), meant)
            config.loading.report_error(ProblemKind.UNKNOWN_KEY, error, effect, fix=fix)


def name_faults(config: SettingsFile, at: KeyPath = ()) -> list[UserError]:
    has_space = " " in config.text(*at, "name")
    return [config.document.error((*at, "name"), "the name has a space", "Use hyphens.")] if has_space else []


def manifest_faults(config: SettingsFile, at: KeyPath = ()) -> list[UserError]:
    """What makes the client refuse a manifest or a marketplace's entry."""
    errors = config.type_errors(SHAPE, at) + name_faults(config, at)
    for key in _PATHS:
        for value in PluginEntry(config, at).values(key):
            path, subject = config.text(*value), f"`{format_path(value)}`"
            if path and path != "." and not path.startswith(("./", "https://")):
                errors.append(
                    config.document.error(
                        value,
                        f"{subject} doesn't start with `./`",
                        "Write a path from the plugin's root, as in `./skills`.",
                    )
                )
            elif path and key == "agents" and not path.endswith(".md"):
                errors.append(
                    config.document.error(
                        value,
                        f"{subject} is no `.md` file",
                        "List each file, or remove the key to load all of agents/.",
                    )
                )
    return errors


def conflicts(entry: PluginEntry) -> list[UserError]:
    """What an entry may not say of a plugin that has its own manifest."""
    if entry.config.get(*entry.at, "strict") is not False:
        return []
    problem, remedy = (
        "the plugin has a manifest, so an entry that isn't `strict` can't have `{}`",
        'Remove `"strict": false`.',
    )
    return [
        entry.config.document.error((*entry.at, key), problem.format(key), remedy)
        for key in PARTS
        if entry.values(key)
    ]


def check_metadata(config: SettingsFile, entry: PluginEntry | None) -> None:
    """What the client's validator says of a manifest that loads."""
    errors = config.type_errors(METADATA)
    if isinstance(address := config.get("homepage"), str) and ":" not in address:
        errors.append(
            config.document.error(("homepage",), "`homepage` is no address", "Start it with `https://`.")
        )
    effect = "`claude plugin validate` fails. Claude Code loads the plugin without this value."
    config.report(ProblemKind.INVALID_PLUGIN, errors, effect, doubtful=True)
    check_unknown_keys(config, (), MANIFEST_KEYS)
    own, listed = config.text("version"), entry.text("version") if entry else ""
    holder, at = "entry", (*entry.at, "version") if entry else ()
    if entry and not listed and _is_ahead(entry.config, own):
        holder, at = "marketplace", ("metadata", "version")
        listed = entry.config.text(*at)
    if entry and own and listed and own != listed:
        message = f"the {holder} has the version {quoted([listed])}, and {config.path} has {quoted([own])}"
        effect, remedy = "Claude Code goes by the manifest's.", f"Make them agree, or remove the {holder}'s."
        path, line = entry.config.path, entry.config.document.line_of(at)
        subject = f"version {entry.text('name')}"
        config.loading.report(ProblemKind.IGNORED_SETTING, path, line, subject, message, effect, remedy)


def _is_ahead(marketplace: SettingsFile, version: str) -> bool:
    """Whether the marketplace of a single plugin was given a release that the plugin's users never get."""
    theirs, ours = (
        [int(number) for number in re.findall(r"\d{1,9}", each)]
        for each in (marketplace.text("metadata", "version"), version)
    )
    return len(marketplace.items("plugins")) == 1 and theirs > max(ours, [1, 0, 0])
