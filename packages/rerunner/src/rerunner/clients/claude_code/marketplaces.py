"""Finding the plugins that a repository publishes or enables, by its marketplaces and its settings."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from reran_core.documents import KeyPath
from rerunner.clients.claude_code.manifests import (
    ENTRY_KEYS,
    METADATA,
    check_unknown_keys,
    manifest_faults,
    name_faults,
)
from rerunner.clients.claude_code.plugins import load_plugin
from rerunner.git import Tree
from rerunner.setup.loading import Loading, words
from rerunner.setup.plugins import (
    CLAUDE_MANIFEST,
    MarketplaceFormat,
    folders_with,
    found_plugins,
    no_marketplace,
    not_installed,
    path_inside,
    repeated_entries,
)
from rerunner.setup.records import ProblemKind
from rerunner.setup.settings import Filled, SettingsFile, Shape, Table
from rerunner.setup.skill_packs import published_skills
from rerunner.wording import quoted

MARKETPLACE = ".claude-plugin/marketplace.json"
_SHAPE = {"name!": Filled, "owner!": Table, "owner.name!": str, "plugins!": list[Any]}
_ENTRY = {"source!": Filled | Table, "strict": bool, **METADATA}
# Only its makers' own repositories may go by these.
RESERVED_NAMES = words(
    "agent-skills claude-code-marketplace claude-code-plugins knowledge-work-plugins life-sciences"
)
_LOOKS_OFFICIAL = re.compile(
    r"(?i)official[\W_]*(?:anthropic|claude)|(?:anthropic|claude)[\W_]*official"
    r"|^(?:anthropic|claude)[\W_]*(?:marketplace|plugins)"
)
# What each kind of source outside the repository needs.
_SOURCES: dict[str, Shape] = {
    "github": {"repo!": str},
    "url": {"url!": str},
    "git-subdir": {"url!": str, "path!": str},
    "npm": {"package!": str},
    "archive": {"url!": str},
    "command": {"command!": str},
}


def is_published_for(tree: Tree) -> bool:
    return bool(folders_with(tree, MARKETPLACE, CLAUDE_MANIFEST) or published_skills(tree))


def load_plugins(loading: Loading, settings: list[SettingsFile]) -> None:
    form = MarketplaceFormat((MARKETPLACE,), _read_marketplace, names_itself=True)
    with_manifest = folders_with(loading.tree, CLAUDE_MANIFEST)
    for plugin in found_plugins(loading, form, with_manifest, settings):
        load_plugin(loading, plugin)
    # Copilot reads this file too, so it takes a plugin or a name to show that it is meant for Claude Code.
    stray = posixpath.basename(MARKETPLACE)
    text = (loading.tree.read(stray) or b"").lower()
    is_meant = b'"plugins"' in text and (with_manifest or (b"claude" in text and b"copilot" not in text))
    if is_meant and not loading.tree.entry(MARKETPLACE) and stray not in loading.settings_files:
        message, remedy = "Claude Code looks for no marketplace at this path", f"Move it to {MARKETPLACE}."
        effect = "`claude plugin marketplace add` fails for this repository."
        loading.report(ProblemKind.MISPLACED_FILE, stray, 1, "place", message, effect, remedy)


def _read_marketplace(config: SettingsFile, folder: str) -> Iterator[tuple[KeyPath, str | None]]:
    errors = config.type_errors(_SHAPE) + name_faults(config)
    config.report(ProblemKind.INVALID_PLUGIN, errors, no_marketplace(config.loading))
    for at, problem in repeated_entries(config):
        effect, remedy = "Only one can be installed.", "Rename one, or remove it."
        config.complain(ProblemKind.IGNORED_SETTING, at, problem, effect, remedy)
    _check_name(config)
    for at in config.items("plugins"):
        check_unknown_keys(config, at, ENTRY_KEYS)
        yield at, _root_of(config, at, folder)


def _check_name(config: SettingsFile) -> None:
    """A tree doesn't say whose it is, so this only warns."""
    name, is_the_makers = config.text("name"), "anthropic" in str(config.get("owner")).lower()
    if (name in RESERVED_NAMES or _LOOKS_OFFICIAL.search(name)) and not is_the_makers:
        problem, effect = f"the name {quoted([name])} is kept for Anthropic", no_marketplace(config.loading)
        config.complain(
            ProblemKind.INVALID_PLUGIN, ("name",), problem, effect, "Choose another.", doubtful=True
        )


def _root_of(config: SettingsFile, at: KeyPath, folder: str) -> str | None:
    """The folder of an entry's plugin. None if the entry is faulty, or the plugin lies elsewhere."""
    name, source, effect = config.text(*at, "name"), config.text(*at, "source"), not_installed(config.loading)
    errors = manifest_faults(config, at) or config.type_errors(_ENTRY, at)
    if isinstance(config.get(*at, "source"), dict):
        kind = config.text(*at, "source", "source")
        errors += config.type_errors({"source!": Filled, **_SOURCES.get(kind, {})}, (*at, "source"))
        if kind and kind not in _SOURCES:
            problem = f"the source of `{name}` is of the unknown kind {quoted([kind])}"
            remedy = f"Write a path that starts with `./`, or use one of {quoted(list(_SOURCES))}."
            # A newer version may know it.
            config.complain(
                ProblemKind.INVALID_PLUGIN, (*at, "source"), problem, effect, remedy, doubtful=True
            )
    elif source == ".":
        problem, older = "the source is `.`", "Older versions of Claude Code refuse the marketplace."
        config.complain(ProblemKind.IGNORED_SETTING, (*at, "source"), problem, older, "Write `./`.")
    elif source and not source.startswith("./"):
        if (shared := config.text("metadata", "pluginRoot")) and "/" not in source:
            source = posixpath.join(shared, source)
        else:
            problem = f"the source of `{name}` doesn't start with `./`"
            remedy = "Write a path from the marketplace's root, as in `./plugins/lint`."
            errors.append(config.document.error((*at, "source"), problem, remedy))
    if config.report(ProblemKind.INVALID_PLUGIN, errors, effect, about=f"{name} "):
        return None
    if not source:
        config.loading.leave_out(f"plugin {name}", "it lies in another repository, and was not followed")
        return None
    return path_inside(config, (*at, "source"), folder, effect, source)
