"""One plugin's skills, commands, sub-agents, hooks and MCP servers."""

import posixpath
import re
from collections.abc import Iterator

from reran_core.documents import KeyPath
from rerunner.clients.claude_code import schema
from rerunner.clients.claude_code.hooks import NO_HOOKS, add_hooks, guard_faults, valid_hooks
from rerunner.clients.claude_code.listings import add_skill, add_sub_agent
from rerunner.clients.claude_code.manifests import (
    PARTS,
    REFUSED,
    check_metadata,
    conflicts,
    manifest_faults,
)
from rerunner.clients.claude_code.servers import NO_SERVERS, add_servers
from rerunner.git import join
from rerunner.setup.agent_plugins import is_portable
from rerunner.setup.definitions import (
    SKILL_FILE,
    Definition,
    drop,
    markdown_below,
    read_definition,
    read_skill,
)
from rerunner.setup.loading import Loading
from rerunner.setup.misplaced import report_misplaced
from rerunner.setup.plugins import (
    CLAUDE_MANIFEST,
    COPILOT_MARKETPLACES,
    FoundPlugin,
    PluginEntry,
    is_shared,
    names_unused_folder,
    path_inside,
)
from rerunner.setup.records import Listing, ListingKind, Package, ProblemKind, Shown
from rerunner.setup.settings import Leniency, SettingsFile
from rerunner.setup.skill_packs import check_specification, is_published

_LOST = "Claude Code loads the plugin without it."
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*]')
_OTHER_PARTS = {"outputStyles": "output-styles", "lspServers": ".lsp.json", "monitors": "monitors"}


def load_plugin(loading: Loading, found: FoundPlugin) -> None:
    root, entry = found.root, found.entry
    has_manifest = loading.file(join(root, CLAUDE_MANIFEST))
    config = SettingsFile.read(loading, join(root, CLAUDE_MANIFEST), REFUSED, ProblemKind.INVALID_PLUGIN)
    if has_manifest and not config:
        return
    faults = manifest_faults(config) + (conflicts(entry) if entry else []) if config else []
    for fault in faults:
        loading.report_error(ProblemKind.INVALID_PLUGIN, fault, REFUSED, f"{root} ")
    if config:
        check_metadata(config, entry)
    if not faults:
        loading.enabled_plugins.update([root] if found.is_enabled else [])
        _Plugin(loading, found, PluginEntry(config) if config else None).load()


def _is_loose_skill(file: Definition, folder: str) -> bool:
    name = file.name_below(folder).lower()
    return "/" not in name and name not in ("readme", "skill") and bool(file.front.text("description"))


def _looks_like_skill(path: str) -> bool:
    folder, name = posixpath.split(path)
    return name.lower() == SKILL_FILE.lower() or name == f"{posixpath.basename(folder)}.md"


class _Plugin:
    def __init__(self, loading: Loading, found: FoundPlugin, manifest: PluginEntry | None) -> None:
        self.loading, self.root, self.manifest, self.entry = loading, found.root, manifest, found.entry
        self.tables = [table for table in (manifest, found.entry) if table]
        self.package = Package(self.root, "CLAUDE_PLUGIN_ROOT")
        self.origin = found.origin(self.tables[0].text("name"), self.package)
        self.owner = self.origin.owner
        self.seen: set[str] = set()

    def load(self) -> None:
        hooks = list(self._hook_tables())
        faults = [fault for config, at in hooks for fault in guard_faults(config, at)]
        for fault in faults:
            self.loading.report_error(ProblemKind.INVALID_PLUGIN, fault, REFUSED)
        if faults:
            return
        for config, at in hooks:
            add_hooks(config.owned_by(self.owner, self.package), at)
        self._load_commands()
        self._load_skills()
        self._load_sub_agents()
        self._load_servers()
        self._report_unloaded()
        for path in sorted(filter(_NOT_ON_WINDOWS.search, self.seen))[:1]:
            message, effect = (
                "its name holds a mark that Windows forbids",
                "Git can't clone the plugin there.",
            )
            self.loading.report(ProblemKind.FRAGILE_PATH, path, 1, "name", message, effect, "Rename it.")
        for key, usual in _OTHER_PARTS.items():
            for name in (join(self.root, usual), *self._named(key)):
                self.loading.add_companions(name)
        self.loading.add_companions(join(self.root, "bin"))

    def _named(self, key: str, tables: list[PluginEntry] | None = None) -> Iterator[str]:
        """The files and folders that a key names. Those that the client can't load are reported."""
        for table in self.tables if tables is None else tables:
            paths = (self._path(table.config, at) for at in table.values(key))
            yield from (path for path in paths if path is not None)

    def _path(self, config: SettingsFile, at: KeyPath) -> str | None:
        is_unused = names_unused_folder(self.loading.tree, self.root, config.text(*at))
        is_doubtful = is_unused or ("skills" in at and self._loads_anyway(config.text(*at)))
        return path_inside(config, at, self.root, _LOST, doubtful=is_doubtful)

    def _picks_skills(self) -> bool:
        """Entries that share one folder each pick their own skills from it."""
        return not self.manifest and bool(self.entry and self.entry.text("source") in (".", "./"))

    def _loads_anyway(self, skill: str) -> bool:
        """Whether the usual folder has a skill that is named by a wrong path."""
        folders = ("skills", join("skills", posixpath.basename(skill.rstrip("/"))))
        is_there = any(self.loading.tree.is_file(join(self.root, f"{each}/{SKILL_FILE}")) for each in folders)
        return is_there and not self._picks_skills()

    def _sources(self, key: str) -> list[str]:
        """Where commands or sub-agents are. A manifest's list replaces the usual folder; an entry's adds."""
        is_replaced = self.manifest and self.manifest.config.get(key) is not None
        return [*([] if is_replaced else [join(self.root, key)]), *self._named(key)]

    def _is_new(self, path: str) -> bool:
        is_new = path not in self.seen
        self.seen.add(path)
        return is_new

    def _load_skills(self) -> None:
        usual, named = join(self.root, "skills"), list(self._named("skills"))
        folders = named if named and self._picks_skills() else [usual, *named]
        if (
            not named
            and not self.loading.tree.is_folder(usual)
            and self.loading.tree.is_file(join(self.root, SKILL_FILE))
        ):
            folders = [self.root]
        for folder in folders:
            found = self.loading.find(folder)
            if found.is_file:
                why, remedy = (
                    "`skills` names the file, and not its folder",
                    "Name the folder in the manifest.",
                )
                drop(self.loading, ListingKind.SKILL, found.path, why, remedy)
                if found.path in self.seen:
                    config, at = next(table for table in self.tables if table.values("skills"))
                    effect = "The skill loads from the usual folder, but Claude Code reports an error."
                    config.complain(ProblemKind.IGNORED_SETTING, (*at, "skills"), why, effect, remedy)
            elif not self._add_skill(folder, by_name=True) and not found.fault:
                children = self.loading.tree.children(found.path)
                added = [self._add_skill(join(folder, child), by_name=False) for child in children]
                if folder in named and folder not in (usual, self.root) and not any(added):
                    config, at = next(table for table in self.tables if table.values("skills"))
                    why, remedy = (
                        f"`skills` names {folder}, which holds no skill",
                        f"Put a {SKILL_FILE} there.",
                    )
                    config.complain(ProblemKind.IGNORED_SETTING, (*at, "skills"), why, _LOST, remedy)

    def _add_skill(self, folder: str, *, by_name: bool) -> bool:
        skill = read_skill(self.loading, folder, shares_folder=folder == self.root)
        if skill and self._is_new(skill.path):
            name = (by_name and skill.front.text("name")) or skill.folder_name
            add_skill(self.loading, ListingKind.SKILL, name, skill, self.origin)
            check_specification(self.loading, skill)
        return skill is not None

    def _markdown_in(self, source: str) -> Iterator[tuple[str, Definition]]:
        """A file, or the files below a folder, each with its name there."""
        found = self.loading.find(source)
        folder = posixpath.dirname(source) if found.is_file else source
        files = (
            [read_definition(self.loading, source, found.path)]
            if found.is_file
            else markdown_below(self.loading, source)
        )
        for file in files:
            if self._is_new(file.path):
                yield (
                    posixpath.splitext(posixpath.relpath(f"/{file.found_as}", f"/{folder}"))[0].replace(
                        "/", ":"
                    ),
                    file,
                )

    def _load_commands(self) -> None:
        for source in self._sources("commands"):
            files = dict(self._markdown_in(source))
            skills = tuple(name.removesuffix("SKILL") for name in files if name.endswith(":SKILL"))
            for name, file in files.items():
                if name.endswith(":SKILL") or not name.startswith(skills):
                    add_skill(
                        self.loading, ListingKind.COMMAND, name.removesuffix(":SKILL"), file, self.origin
                    )
                else:
                    self.loading.companions.add(file.path)
        for config, at in self.tables:
            for name in config.table(*at, "commands"):
                self._add_described_command(config, (*at, "commands", name))

    def _add_described_command(self, config: SettingsFile, at: KeyPath) -> None:
        """A command that a table describes. Its text is in a file (`source`) or here (`content`)."""
        name, description = str(at[-1]), config.text(*at, "description")
        if source := self._path(config, (*at, "source")):
            for _, file in self._markdown_in(source):
                fields = file.front.fields | ({"description": description} if description else {})
                add_skill(
                    self.loading,
                    ListingKind.COMMAND,
                    name,
                    file._replace(front=file.front._replace(fields=fields)),
                    self.origin,
                )
        elif text := config.text(*at, "content"):
            why, when, prefix, _ = self.origin
            line = config.document.line_of(at)
            listing = Listing(
                ListingKind.COMMAND,
                prefix + name,
                config.path,
                when,
                why,
                description,
                description,
                Shown.WHOLE,
                text,
                line,
            )
            self.loading.listings.append(listing)

    def _load_sub_agents(self) -> None:
        for source in self._sources("agents"):
            for name, agent in self._markdown_in(source):
                folders, colon, stem = name.rpartition(":")
                add_sub_agent(
                    self.loading, folders + colon + (agent.front.text("name") or stem), agent, self.origin
                )

    def _hook_tables(self) -> Iterator[tuple[SettingsFile, KeyPath]]:
        """Each table of events."""
        files = [
            join(self.root, "hooks/hooks.json"),
            *self._named("hooks", [self.manifest] if self.manifest else []),
        ]
        if self.manifest and files[0] in files[1:]:
            problem, remedy = (
                "`hooks` names hooks/hooks.json, which loads anyway",
                "Remove it from the manifest.",
            )
            effect = "Older versions of Claude Code, such as 2.1.215, fail to load such a plugin."
            self.manifest.config.complain(ProblemKind.IGNORED_SETTING, ("hooks",), problem, effect, remedy)
        if self.entry and (values := self.entry.values("hooks")):
            config, at = self.entry.config, (*self.entry.at, "hooks")
            if config.table(*at):
                files = files if self.manifest else []
            elif self._path(config, values[0]) != files[0]:
                problem, remedy = (
                    "an entry's `hooks` can't name a file",
                    "Write the hooks here, or move them to hooks/hooks.json.",
                )
                config.report(
                    ProblemKind.INVALID_PLUGIN,
                    [config.document.error(at, problem, remedy)],
                    NO_HOOKS,
                    self.owner,
                )
        for config, table in self.tables:
            for at in PluginEntry(config, table).values("hooks"):
                if "hooks" in config.table(*at):
                    problem, remedy = "the events stand inside a second `hooks`", "Remove the inner key."
                    config.report(
                        ProblemKind.INVALID_PLUGIN,
                        [config.document.error(at, problem, remedy)],
                        NO_HOOKS,
                        self.owner,
                    )
                elif config.table(*at):
                    yield config, at
        for name in dict.fromkeys(files):
            file = SettingsFile.read(
                self.loading, name, NO_HOOKS, ProblemKind.INVALID_PLUGIN, Leniency(byte_order_mark=False)
            )
            if file and "hooks" in file.table():
                yield file, ("hooks",)
            elif file and not schema.EVENTS.isdisjoint(file.table()):
                remedy = 'Wrap the events in `{"hooks": ...}`.'
                file.complain(
                    ProblemKind.INVALID_PLUGIN, (), "the top level lacks the key `hooks`", NO_HOOKS, remedy
                )
                valid_hooks(file, ())  # their own faults would show next

    def _load_servers(self) -> None:
        tables = [self.tables[0]]  # beside a manifest, an entry's servers are ignored
        for name in dict.fromkeys([join(self.root, ".mcp.json"), *self._named("mcpServers", tables)]):
            if name.endswith(".json") and (
                file := SettingsFile.read(self.loading, name, NO_SERVERS, ProblemKind.INVALID_MCP)
            ):
                add_servers(
                    file.owned_by(self.owner, self.package),
                    ("mcpServers",) if "mcpServers" in file.table() else (),
                )
        for at in tables[0].values("mcpServers"):
            add_servers(tables[0].config.owned_by(self.owner, self.package), at)

    def _report_unloaded(self) -> None:
        """Report what looks like a part of the plugin, but stands where the client doesn't look."""
        loading, has_own_list = self.loading, any(table.values("skills") for table in self.tables)

        def is_left(path: str) -> bool:
            real = loading.tree.resolve(path).path
            return not any(real in read for read in (self.seen, loading.companions, loading.settings_files))

        self._report_misplaced()
        if not has_own_list:
            self._report_skills_at_root()
        for key in PARTS:
            for path in loading.tree.under(join(self.root, f".claude-plugin/{key}")):
                if is_left(path) and path.endswith((".md", "hooks.json")):
                    self._report_left_out(
                        path, "it lies inside .claude-plugin", "Move its folder to the plugin's root."
                    )
        for name, place in (("hooks.json", "hooks/hooks.json"), (".mcp.json", ".mcp.json")):
            path = join(self.root, f".claude-plugin/{name}")
            if (
                loading.tree.is_file(path)
                and is_left(path)
                and not loading.tree.is_file(join(self.root, place))
            ):
                self._report_left_out(
                    path, "it lies inside .claude-plugin", f"Move it to {join(self.root, place)}."
                )
        for key in ("commands", "agents"):
            for file in markdown_below(loading, join(self.root, key)):
                if is_left(file.path) and file.front.text("description") and is_published(file.path):
                    self._report_left_out(
                        file.path, f"the manifest's `{key}` doesn't name it", "Add it there."
                    )
        for file in markdown_below(loading, folder := join(self.root, "skills"), 1):
            if not has_own_list and is_left(file.path) and _is_loose_skill(file, folder):
                remedy = f"Move it to {folder}/{file.name_below(folder)}/{SKILL_FILE}."
                drop(loading, ListingKind.SKILL, file.path, "a skill needs a folder of its own", remedy)
        for path in () if has_own_list else loading.tree.under(folder):
            if _looks_like_skill(path) and is_left(path):
                remedy = f"Move it to {folder}/NAME/{SKILL_FILE}, or name its folder in `skills`."
                drop(
                    loading, ListingKind.SKILL, path, "it is not where a plugin's skill is looked for", remedy
                )

    def _report_skills_at_root(self) -> None:
        """Beside a plugin's own skills, or an entry's choice of parts, others may be left out on purpose."""
        tree = self.loading.tree
        picks = not self.manifest and self.entry and any(map(self.entry.values, PARTS))
        if picks or tree.is_folder(join(self.root, "skills")) or tree.is_file(join(self.root, SKILL_FILE)):
            return
        for folder in (join(self.root, child) for child in tree.children(self.root)):
            path = join(folder, SKILL_FILE)
            if tree.is_file(path) and is_published(folder) and not tree.entry(join(folder, CLAUDE_MANIFEST)):
                why = "the skill lies outside the plugin's `skills` folder"
                remedy = 'Move it there, or add `"skills": "./"` to the manifest.'
                self.loading.report(ProblemKind.IGNORED_SETTING, path, 1, "left out", why, _LOST, remedy)

    def _report_misplaced(self) -> None:
        """Copilot takes these files at a plugin's root, so they are no fault where it is catered for."""
        tree = self.loading.tree
        places = {"plugin.json": CLAUDE_MANIFEST, "hooks.json": "hooks/hooks.json", "mcp.json": ".mcp.json"}
        is_for_others = self.manifest and is_shared(tree, self.root, CLAUDE_MANIFEST)
        if is_for_others or is_portable(tree, self.root) or any(map(tree.is_file, COPILOT_MARKETPLACES)):
            return
        stray = join(self.root, "plugin.json")
        has_hooks = self.manifest or any(hook.owner == self.owner for hook in self.loading.hooks)
        if not has_hooks and re.search(rb'"hooks"\s*:', tree.read(stray) or b""):
            why, remedy = (
                "only this file, which is not read, names the hooks",
                "Put them in hooks/hooks.json.",
            )
            self.loading.report(ProblemKind.IGNORED_SETTING, stray, 1, "hooks", why, _LOST, remedy)
        # An entry that lists the parts itself stands in for a manifest.
        is_in_its_entry = self.entry and any(map(self.entry.values, (*PARTS, "lspServers", "mcpServers")))
        for name, place in places.items():
            # A repository's own root has files of these names for many reasons.
            is_spare = name == "plugin.json" and is_in_its_entry
            if not (is_spare or tree.is_file(join(self.root, place))) and (
                self.root or name == "plugin.json"
            ):
                report_misplaced(
                    self.loading, [join(self.root, name)], f"Move it to {join(self.root, place)}."
                )

    def _report_left_out(self, path: str, why: str, remedy: str) -> None:
        self.loading.leave_out(path, why)
        self.loading.report(ProblemKind.IGNORED_SETTING, path, 1, "left out", why, _LOST, remedy)
