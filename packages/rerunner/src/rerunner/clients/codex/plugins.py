"""Plugins and marketplaces, as Codex CLI 0.177.3 installs them."""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal

from reran_core.documents import KeyPath, format_path
from reran_core.errors import UserError
from rerunner.clients.codex.hooks import add_hooks, add_hooks_file, wrapper_faults
from rerunner.clients.codex.skills import add_skills
from rerunner.git import EntryType, Tree, join
from rerunner.setup.agent_plugins import check_named_parts, is_portable, portable_servers, read_portable
from rerunner.setup.definitions import SKILL_FILE, DefinitionOrigin, drop
from rerunner.setup.loading import Loading, words
from rerunner.setup.misplaced import report_misplaced
from rerunner.setup.plugins import (
    CLAUDE_MANIFEST,
    CODEX_MANIFEST,
    CURSOR_MANIFEST,
    FoundPlugin,
    MarketplaceFormat,
    PluginEntry,
    folders_with,
    found_plugins,
    is_shared,
    names_unused_folder,
    no_marketplace,
    not_installed,
    part_lost,
    path_inside,
    repeated_entries,
)
from rerunner.setup.records import ListingKind, Package, ProblemKind
from rerunner.setup.settings import Leniency, SettingsFile, Shape, Strings, Table

MARKETPLACE = ".agents/plugins/marketplace.json"
_SYNTAX = Leniency(byte_order_mark=False)
_INVALID = ProblemKind.INVALID_PLUGIN
_INTERFACE_TEXTS = words(
    """brandColor category composerIcon developerName displayName logo longDescription privacyPolicyURL
    shortDescription termsOfServiceURL websiteURL"""
)
# Breaking one of these types loses the plugin.
MANIFEST: Shape = {
    "name": str,
    **dict.fromkeys(("apps", "description", "version"), str | None),
    "keywords": Strings,
    "interface": Table | None,
    **{f"interface.{key}": str | None for key in sorted(_INTERFACE_TEXTS)},
    "interface.capabilities": Strings,
    "interface.screenshots": Strings,
}
# Breaking one of these loses only that key.
_PARTS: Shape = {
    "commands": str | Strings | Table | None,
    "hooks": str | list[str | Table] | Table | None,
    "mcpServers": str | Table | None,
    "skills": str | Strings | None,
}
# Breaking one of these loses the marketplace, even in one entry.
LISTING: Shape = {"name!": str, "plugins!": list[Table], "interface": Table | None}
ENTRY: Shape = {
    "name!": str,
    "source!": object,
    "category": str | None,
    "policy": Table,
    "policy.installation": Literal["AVAILABLE", "INSTALLED_BY_DEFAULT", "NOT_AVAILABLE"],
    "policy.authentication": Literal["ON_INSTALL", "ON_USE"],
    "policy.products": list[Literal["ATLAS", "CHATGPT", "CODEX", "atlas", "chatgpt", "codex"]] | None,
}
_USUAL = {
    "apps": ".app.json",
    "commands": "commands",
    "hooks": "hooks/hooks.json",
    "mcpServers": ".mcp.json",
    "skills": "skills",
}


def is_published_for(tree: Tree) -> bool:
    return bool(folders_with(tree, MARKETPLACE, CODEX_MANIFEST))


def load_plugins(loading: Loading) -> None:
    """Codex also installs from Claude Code's marketplaces, which are no sign that anyone here wants it to."""
    form = MarketplaceFormat((MARKETPLACE,), _read_marketplace, _SYNTAX)
    for found in found_plugins(loading, form, folders_with(loading.tree, CODEX_MANIFEST)):
        if is_portable(loading.tree, found.root):
            _load_portable(loading, found)
        elif manifest := _manifest_of(loading, found):
            _load_parts(manifest, _origin(found, manifest), found.root)
    for folder in folders_with(loading.tree, name := ".codex-plugin/marketplace.json"):
        if not loading.tree.is_file(join(folder, MARKETPLACE)):
            report_misplaced(loading, [join(folder, name)], f"Move it to {join(folder, MARKETPLACE)}.")


def _text_faults(config: SettingsFile, at: KeyPath, marks: str) -> list[UserError]:
    """For a name or a version, which become the name of a folder."""
    if re.fullmatch(rf"[A-Za-z0-9{re.escape(marks)}]*", config.text(*at).strip()):
        return []
    return [
        config.document.error(
            at, f"`{format_path(at)}` is not valid", f"Use only letters, digits and `{marks}`."
        )
    ]


def _read_marketplace(config: SettingsFile, folder: str) -> Iterator[tuple[KeyPath, str | None]]:
    errors = config.type_errors(LISTING) + _text_faults(config, ("name",), "_-")
    config.report(_INVALID, errors, no_marketplace(config.loading))
    for at, problem in repeated_entries(config):
        config.complain(ProblemKind.IGNORED_SETTING, at, problem, "Only one can be installed.", "Rename one.")
    for at in filter(lambda each: config.table(*each), config.items("plugins")):
        about = f"{config.text(*at, 'name')} "
        if not config.report(_INVALID, config.type_errors(ENTRY, at), no_marketplace(config.loading), about):
            yield at, _root_of(config, at, folder)


def _root_of(config: SettingsFile, at: KeyPath, folder: str) -> str | None:
    name, effect, source = config.text(*at, "name"), not_installed(config.loading), (*at, "source")
    if config.text(*source, "source") not in ("", "local"):
        config.loading.leave_out(f"plugin {name}", "it lies in another repository, and was not followed")
        return None
    errors = _text_faults(config, (*at, "name"), "._-")
    if config.table(*source):
        errors += config.type_errors({"source!": str, "path!": str}, source)
        source = (*source, "path")
    if not errors and config.text(*source) != "." and not config.text(*source).startswith("./"):
        remedy = "Write a path from the folder that holds .agents, as in `./plugins/lint`."
        errors.append(
            config.document.error(source, f"the source of `{name}` doesn't start with `./`", remedy)
        )
    return (
        None
        if config.report(_INVALID, errors, effect, f"{name} ")
        else path_inside(config, source, folder, effect)
    )


def _manifest_of(loading: Loading, found: FoundPlugin) -> PluginEntry | None:
    """The table that describes the plugin, if Codex accepts it."""
    effect, entry = not_installed(loading), found.entry
    names = (join(found.root, name) for name in (CODEX_MANIFEST, CLAUDE_MANIFEST, CURSOR_MANIFEST))
    if name := next(filter(loading.file, names), None):
        config = SettingsFile.read(loading, name, effect, _INVALID, _SYNTAX)
        return PluginEntry(config) if config and _is_sound(config, entry) else None
    # An entry that says more than where the plugin is stands in for the manifest.
    if entry and entry.config.table(*entry.at).keys() <= {"category", "name", "policy", "source"}:
        problem = f"{found.root or 'the repository'} has no {CODEX_MANIFEST}"
        entry.config.complain(
            _INVALID, (*entry.at, "source"), problem, effect, "Add it, or correct the path."
        )
        return None
    return entry


def _is_sound(config: SettingsFile, entry: PluginEntry | None) -> bool:
    errors = (
        config.type_errors(MANIFEST)
        + _text_faults(config, ("name",), "._-")
        + _text_faults(config, ("version",), ".+_-")
    )
    name = config.text("name")
    if entry and name and name != entry.text("name"):
        problem = f"the name is `{name}`, and {entry.config.path} lists the plugin as `{entry.text('name')}`"
        errors.append(config.document.error(("name",), problem, "Use one name in both."))
    return not config.report(_INVALID, errors, not_installed(config.loading))


def _origin(found: FoundPlugin, manifest: PluginEntry) -> DefinitionOrigin:
    package = Package(found.root, "PLUGIN_ROOT", ("CLAUDE_PLUGIN_ROOT",), is_filled_in=True)
    return found.origin(manifest.text("name"), package)


def _load_portable(loading: Loading, found: FoundPlugin) -> None:
    loading.add_companions(join(found.root, CODEX_MANIFEST))
    config = read_portable(loading, found.root)
    if config and _is_sound(config, found.entry):
        origin = _origin(found, PluginEntry(config))
        check_named_parts(config)
        add_skills(loading, join(found.root, "skills"), origin, range(1, 2), is_cut=True)
        if servers := portable_servers(loading, found.root):
            _add_servers(servers.owned_by(origin.owner, origin.package), ())


def _load_parts(manifest: PluginEntry, origin: DefinitionOrigin, root: str) -> None:
    config, loading = manifest.config, manifest.config.loading
    # The manifest may be another client's, which Codex takes for want of its own.
    is_own = config.path.endswith((CODEX_MANIFEST, MARKETPLACE))
    with loading.muted(not is_own):
        config.report(_INVALID, config.type_errors(_PARTS, manifest.at), part_lost(loading))
        config.check_misspellings(manifest.at, {*_PARTS, *MANIFEST})
        named = {key: _named(manifest, key, root) for key in _USUAL}
        for key in ("composerIcon", "logo", "screenshots"):
            for at in PluginEntry(config, (*manifest.at, "interface")).values(key):
                config.named_path(at, root, "Codex shows the plugin without this picture.", doubtful=True)

    def places(key: str) -> list[str]:
        return [join(root, _USUAL[key])] if (paths := named[key]) is None else paths

    for folder in places("skills"):
        if path := loading.file(folder):
            drop(
                loading,
                ListingKind.SKILL,
                path,
                "`skills` names the file, and not its folder",
                "Name the folder.",
            )
        add_skills(loading, folder, origin)
    for folder in places("skills") if is_own else ():
        _check_links(manifest, root, folder)
    for name in (*places("commands"), *places("apps")):
        loading.add_companions(name)
    shared, owned = (
        is_shared(loading.tree, root, CODEX_MANIFEST),
        config.owned_by(origin.owner, origin.package),
    )
    inline = [at for at in manifest.values("hooks") if isinstance(config.get(*at), dict)]
    with loading.muted(not is_own):
        sound = [
            at for at in inline if not config.report(_INVALID, wrapper_faults(config, at), part_lost(loading))
        ]
    for at in sound:
        add_hooks(owned, at)
    with loading.muted(not is_own or (shared and named["hooks"] is None)):
        for name in () if sound else places("hooks"):
            add_hooks_file(loading, name, origin)
    with loading.muted(not is_own or (shared and named["mcpServers"] is None)):
        if isinstance(config.get(*manifest.at, "mcpServers"), dict):
            _add_servers(owned, (*manifest.at, "mcpServers"))
            return
        for name in places("mcpServers"):
            effect = "Codex starts none of this file's servers."
            if file := SettingsFile.read(loading, name, effect, ProblemKind.INVALID_MCP, _SYNTAX):
                _add_servers(file.owned_by(origin.owner, origin.package), ())


def _check_links(manifest: PluginEntry, root: str, folder: str) -> None:
    """Codex installs a plugin by copying its files and folders, and passes over links."""
    loading = manifest.config.loading
    paths = (join(root, "skills"), *loading.tree.under(folder))
    links = (path for path in paths if loading.tree.entry(path) is EntryType.LINK)
    if link := next(
        (each for each in links if loading.tree.is_folder(each) or each.endswith(SKILL_FILE)), ""
    ):
        problem, remedy = f"{link} is a link, which Codex doesn't install", "Put the files themselves there."
        manifest.config.complain(ProblemKind.FRAGILE_PATH, manifest.at, problem, part_lost(loading), remedy)


def _named(manifest: PluginEntry, key: str, root: str) -> list[str] | None:
    """The paths that replace a part's usual place. None if Codex takes none of those that are written."""
    config, lost, paths = manifest.config, part_lost(manifest.config.loading), None
    for at in manifest.values(key) if key != "mcpServers" or manifest.text(key) else ():
        written = config.text(*at)
        if key == "skills" and names_unused_folder(config.loading.tree, root, written):
            continue
        if written.startswith("./") and written != "./" and ".." not in written.split("/"):
            paths = [*(paths or ()), *filter(None, [config.named_path(at, root, lost)])]
        elif written and posixpath.normpath(written) != _USUAL[key]:
            problem = f"`{format_path(at)}` is no path inside the plugin that starts with `./`"
            effect = f"Codex ignores it, and looks in {_USUAL[key]}."
            is_root = posixpath.normpath(written) == "."
            config.complain(
                _INVALID, at, problem, effect, f"Write it as in `./{_USUAL[key]}`.", doubtful=is_root
            )
    return paths


def _add_servers(config: SettingsFile, table: KeyPath) -> None:
    if "mcpServers" in config.table(*table):
        table = (*table, "mcpServers")
    for name in filter(lambda each: config.table(*table, each), config.table(*table)):
        at = (*table, name)
        if config.text(*at, "command") or config.text(*at, "url"):
            config.add_server(at)
        else:
            problem = f"the server `{name}` has neither `command` nor `url`"
            remedy = "Rename the key to `mcpServers`." if name == "mcp_servers" else "Add one."
            config.complain(ProblemKind.INVALID_MCP, at, problem, "Codex leaves this server out.", remedy)
