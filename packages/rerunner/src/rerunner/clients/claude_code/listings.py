"""Skills, commands and sub-agents, with the hooks, servers and permissions in their frontmatter."""

import posixpath
import re
from collections import Counter

from rerunner.clients.claude_code.arguments import check_arguments
from rerunner.clients.claude_code.bodies import check_needed_tools, check_run_scripts
from rerunner.clients.claude_code.hooks import add_hooks, guard_faults
from rerunner.clients.claude_code.inline_commands import check_inline_commands
from rerunner.clients.claude_code.manifests import REFUSED
from rerunner.clients.claude_code.names import (
    SKILL_KEYS,
    SUB_AGENT_KEYS,
    check_skill,
    check_sub_agent,
)
from rerunner.clients.claude_code.own_files import check_own_files
from rerunner.clients.claude_code.permissions import add_rule
from rerunner.clients.claude_code.schema import BUILT_IN_AGENTS, EVENTS, tool_named
from rerunner.clients.claude_code.servers import add_servers
from rerunner.clients.claude_code.settings import last_to_set, last_value
from rerunner.git import ancestors, join
from rerunner.setup.definitions import (
    SKILL_FILE,
    USER_CALLS,
    Definition,
    DefinitionOrigin,
    add_listing,
    check_block_start,
    drop,
    has_fields,
    markdown_below,
    missed_block,
    skills_below,
)
from rerunner.setup.frontmatter import is_yaml
from rerunner.setup.guards import check_ignored_keys, report_idle
from rerunner.setup.loading import Loading, folder_name
from rerunner.setup.misplaced import report_misplaced
from rerunner.setup.plugins import CLAUDE_MANIFEST, is_shared
from rerunner.setup.records import Listing, ListingKind, Package, ProblemKind, Shown, When
from rerunner.setup.settings import SettingsFile
from rerunner.setup.skill_packs import INSTALLED_ALONE, standalone_skills
from rerunner.setup.spelling import plain
from rerunner.wording import quoted

MAX_DESCRIPTION = 1536
# The list may take a share of the context window. These are for a window of a million tokens, in characters.
_WINDOW, _DEFAULT_SHARE, _OWN_SKILLS = 3_000_000, 0.01, 6_000
_OVERRIDES = {"name-only": Shown.NAME_ONLY, "off": Shown.HIDDEN, "user-invocable-only": Shown.HIDDEN}
_MAX_FIRST_LINE = 100
_LISTED_TO_ONE = 3
_ONLY_FOR_READERS = {
    "compatibility",
    "license",
    "metadata",
    "version",
}  # a slip in one of these loses nothing
# The working key for each spelling that the client ignores.
_SKILL_GUARDS = {
    "disablemodelinvocation": "disable-model-invocation",
    "allowedtools": "allowed-tools",
    "tools": "allowed-tools",
}
_SUB_AGENT_GUARDS = {
    "tools": "tools",
    "allowedtools": "tools",
    "disallowedtools": "disallowedTools",
    "permissionmode": "permissionMode",
}


def load_listings(loading: Loading) -> None:
    """The project's own skills, commands and sub-agents."""
    for folder in ancestors(loading.cwd):
        commands, skills, agents = (
            join(folder, f".claude/{name}") for name in ("commands", "skills", "agents")
        )
        for command in markdown_below(loading, commands):
            name = command.name_below(commands).replace("/", ":")
            add_skill(loading, ListingKind.COMMAND, name, command, DefinitionOrigin(f"it is in {commands}"))
        for skill in skills_below(loading, skills, range(1, 2)):
            add_skill(
                loading, ListingKind.SKILL, skill.folder_name, skill, DefinitionOrigin(f"it is in {skills}")
            )
        for agent in markdown_below(loading, agents):
            if has_fields(loading, ListingKind.SUB_AGENT, agent, "name", "description"):
                add_sub_agent(
                    loading, agent.front.text("name"), agent, DefinitionOrigin(f"it is in {agents}")
                )
    for folder in loading.folders_with(".claude/skills"):
        origin = DefinitionOrigin(f"when a file in {folder_name(folder)} is touched", When.ON_DEMAND)
        for skill in skills_below(loading, join(folder, ".claude/skills"), range(1, 2)):
            add_skill(loading, ListingKind.SKILL, skill.folder_name, skill, origin)


def check_loose_skills(loading: Loading) -> None:
    """One with frontmatter is reported as it is dropped. Without, it may be a page that some text names."""
    folder, tree = join(loading.cwd, ".claude/skills"), loading.tree
    pages = (name for name in tree.children(folder) if name.endswith(".md") and not name[:-3].isupper())
    texts = [*(each.text for each in loading.listings), *(each.text for each in loading.files.values())]
    unnamed = (join(folder, name) for name in pages if not any(name in text for text in texts))
    remedy = f"Move it to {folder}/NAME/{SKILL_FILE}, with frontmatter."
    report_misplaced(loading, [path for path in unnamed if path not in loading.not_loaded], remedy)


def load_standalone_skills(loading: Loading) -> None:
    packed = [each.path for each in loading.listings if each.kind is ListingKind.SKILL and ":" in each.name]
    skills = list(standalone_skills(loading))
    if loading.tree.is_file(".claude-plugin/marketplace.json"):
        faulty = (each.path for each in loading.problems.values() if each.effect == REFUSED)
        refused = tuple(
            path.removesuffix(CLAUDE_MANIFEST).removesuffix("hooks/hooks.json") for path in faulty
        )
        _check_unlisted(loading, [each for each in skills if not each.path.startswith(refused)], packed)
    for skill in skills:
        package = Package(posixpath.dirname(skill.found_as))
        origin = DefinitionOrigin(INSTALLED_ALONE, When.ON_DEMAND, package=package)
        add_skill(
            loading,
            ListingKind.SKILL,
            skill.front.text("name") or skill.folder_name or "skill",
            skill,
            origin,
        )


def _check_unlisted(loading: Loading, skills: list[Definition], packed: list[str]) -> None:
    """A few skills that lie among many of a marketplace's were most likely meant to be in it."""

    def homes(path: str) -> set[str]:
        """The folder of skills that it lies in, and the folder of plugins."""
        plugin, found, _ = path.rpartition("/skills/")
        return {posixpath.dirname(posixpath.dirname(path)), *([posixpath.dirname(plugin)] if found else [])}

    listed = Counter(home for path in packed for home in homes(path))
    unlisted = Counter(home for skill in skills for home in homes(skill.path))
    for skill in skills:
        is_among = any(listed[home] >= _LISTED_TO_ONE * unlisted[home] for home in homes(skill.path))
        is_anothers = "/skills/" in skill.path and is_shared(
            loading.tree, skill.path.rpartition("/skills/")[0], CLAUDE_MANIFEST
        )
        if is_among and not is_anothers and not re.search("example|template", skill.folder_name):
            message, effect = "no plugin holds this skill", "Users can't install it from the marketplace."
            remedy = "List it, or move it away from the plugins' skills."
            loading.report(ProblemKind.IGNORED_SETTING, skill.path, 1, "unlisted", message, effect, remedy)


def apply_settings_to_listings(loading: Loading, settings: list[SettingsFile]) -> None:
    loading.listings = [_as_configured(each, settings) for each in loading.listings]
    share = last_value(settings, "skillListingBudgetFraction") or _DEFAULT_SHARE
    _fit_budget(loading, _WINDOW * share - _OWN_SKILLS)
    agents = {
        *BUILT_IN_AGENTS,
        *(each.name for each in loading.listings if each.kind is ListingKind.SUB_AGENT),
    }
    if (
        (config := last_to_set(settings, "agent"))
        and (name := config.text("agent")) not in agents
        and ":" not in name
    ):
        problem, effect = (
            f"the project has no sub-agent named {quoted([name])}",
            "Sessions start without its prompt and limits, unless the user has it.",
        )
        config.complain(ProblemKind.IGNORED_SETTING, ("agent",), problem, effect, "Add it to .claude/agents.")
    loading.leave_out_present(
        [path for path in loading.tree.under(".agents/skills") if path.endswith("/SKILL.md")],
        "Claude Code doesn't look in .agents/skills",
    )


def add_skill(
    loading: Loading, kind: ListingKind, name: str, skill: Definition, origin: DefinitionOrigin
) -> None:
    """Add a skill or a command, with the hooks and permissions that hold once it is used."""
    name = origin.prefix + name
    listing = _listing(loading, kind, name, skill, origin.why)
    if origin.when is When.ON_DEMAND:
        loading.listings.append(listing._replace(when=When.ON_DEMAND))
    elif (
        kind is ListingKind.SKILL
        and skill.front.fields.get("paths")
        and not origin.prefix
        and listing.shown is not Shown.HIDDEN
    ):
        why = "when a file that matches its `paths` is touched"
        add_listing(loading, listing._replace(when=When.ON_DEMAND, why=why))
    else:
        add_listing(loading, listing)
    front = skill.settings(loading, f"{kind} {name}", origin.package)
    _check_spelling(front, SKILL_KEYS, _SKILL_GUARDS)
    check_skill(front, skill)
    check_own_files(loading, skill, origin)
    check_arguments(loading, kind, skill)
    check_run_scripts(loading, skill, origin)
    check_inline_commands(loading, skill, origin)
    if kind is ListingKind.COMMAND and skill.found_as.endswith("/COMMAND.md"):
        message, remedy = (
            f"the command is called `/{name}`",
            f"Move it to {posixpath.dirname(skill.found_as)}.md.",
        )
        effect = "It doesn't answer to its folder's name alone, as a skill would."
        loading.report(ProblemKind.MISPLACED_FILE, skill.path, 1, "name", message, effect, remedy)
    # A published skill is held to the specification, which says so too.
    if kind is ListingKind.COMMAND or not origin.package:
        check_block_start(loading, kind, skill)
    if kind is ListingKind.COMMAND and origin.prefix:
        _check_published(loading, kind, skill)
    if origin.package and not origin.prefix:
        # A stand-alone skill may be written for any client, which may know `tools`, `bash` or other events.
        check_ignored_keys(front, {key: meant for key, meant in _SKILL_GUARDS.items() if key != "tools"})
        rules = skill.front.names("allowed-tools") or ()
        for rule in rules:
            tool = rule.partition("(")[0]
            if tool[:1].isupper() and tool != "Shell" and tool_named(tool) not in (None, tool):
                add_rule(front, "allow", rule, ("allowed-tools",), rules)
            else:
                front.add_permission("allow", rule, ("allowed-tools",))
        if not EVENTS.isdisjoint(front.table("hooks")):
            add_hooks(front)
    else:
        check_ignored_keys(front, _SKILL_GUARDS)
        _add_rules(
            front, skill, {"allowed-tools": "allow", "disallowed-tools": "deny", "disallowedTools": "deny"}
        )
        add_hooks(front)


def add_sub_agent(loading: Loading, name: str, agent: Definition, origin: DefinitionOrigin) -> None:
    kind, name = ListingKind.SUB_AGENT, origin.prefix + name
    front = agent.settings(loading, f"{kind} {name}", origin.package)
    if not origin.prefix and (faults := guard_faults(front)):
        drop(loading, kind, agent.path, faults[0].problem, faults[0].remedy, faults[0].line or 1)
        return
    listing = agent.listing(kind, name, agent.front.text("description"), origin.why)
    listing = listing._replace(
        when=origin.when, tools=() if front.table("tools") else agent.front.names("tools")
    )
    add_listing(loading, listing)
    check_ignored_keys(front, _SUB_AGENT_GUARDS)
    _check_spelling(front, SUB_AGENT_KEYS, _SUB_AGENT_GUARDS)
    check_sub_agent(front, agent)
    check_needed_tools(loading, agent)
    check_own_files(loading, agent, origin)
    check_run_scripts(loading, agent, origin)
    _check_yaml(
        loading, agent, "Claude Code ignores all of it, so the sub-agent has no description and every tool."
    )
    _add_rules(front, agent, {"disallowedTools": "deny"})
    if origin.prefix:
        check_block_start(loading, kind, agent)
        _check_published(loading, kind, agent)
        for key in filter(front.get, ("hooks", "mcpServers", "permissionMode")):
            effect, remedy = (
                "The sub-agent runs without it.",
                "Move it to the plugin's own files, or the sub-agent to .claude/agents.",
            )
            report_idle(front, (key,), f"a plugin's sub-agent can't have `{key}`", effect, remedy)
        return
    _check_repaired(loading, kind, agent)
    if mode := front.text("permissionMode"):
        front.add_permission("mode", f"defaultMode={mode}", ("permissionMode",))
    add_hooks(front)
    for table in front.items("mcpServers"):
        add_servers(front, table)


def _check_spelling(front: SettingsFile, keys: frozenset[str], guards: dict[str, str]) -> None:
    """A guard's key has a finding of its own."""
    # Authors list the clients that a skill is written for under `agents`, which is no slip for `agent`.
    if unknown := front.table().keys() - keys:
        front.check_misspellings(
            (),
            keys - _ONLY_FOR_READERS,
            {key for key in unknown if plain(key) in guards or key in ("agents", "disallowedTools")},
        )


def _check_published(loading: Loading, kind: ListingKind, definition: Definition) -> None:
    """For a plugin's command or sub-agent, which loads with any frontmatter or none."""
    front, path = definition.front, definition.path
    if front.error or missed_block(front) or posixpath.basename(path).lower() == "readme.md":
        return
    # A command's first line serves as its description.
    if kind is ListingKind.SUB_AGENT and not front.text("description").strip():
        message = "it has no frontmatter" if front.source is None else "it has no `description` text"
        effect = "Claude Code offers the sub-agent, and can't tell the model what it is for."
        remedy = "Start the file with a `---` block that has `name` and `description`."
        loading.report(ProblemKind.FRONTMATTER, path, 1, "description", message, effect, remedy)
    else:
        _check_repaired(loading, kind, definition)


def _check_repaired(loading: Loading, kind: ListingKind, definition: Definition) -> None:
    front, message = definition.front, "its frontmatter is not valid YAML"
    if front.source and not (front.error or front.cut_off or is_yaml(front.source)):
        effect = f"Claude Code repairs it, but another client that reads it may drop the {kind}."
        remedy = "Put values that hold `: ` or start with a mark in quotes."
        loading.report(ProblemKind.FRONTMATTER, definition.path, 1, "yaml", message, effect, remedy)


def _add_rules(front: SettingsFile, definition: Definition, effects: dict[str, str]) -> None:
    for key, effect in effects.items():
        rules = definition.front.names(key) or ()
        for rule in rules:
            add_rule(front, effect, rule, (key,), rules)


def _check_yaml(loading: Loading, definition: Definition, effect: str) -> None:
    if error := definition.front.error:
        message, remedy = f"the frontmatter can't be read: {error.problem}", "Put the value in quotes."
        line = definition.front.error_line
        loading.report(ProblemKind.FRONTMATTER, definition.path, line, "yaml", message, effect, remedy)


def _listing(loading: Loading, kind: ListingKind, name: str, definition: Definition, why: str) -> Listing:
    front = definition.front
    _check_yaml(
        loading, definition, f"Claude Code ignores all of it, and describes the {kind} by its first line."
    )
    description = front.text("description").strip() or _first_line(front.body)
    if occasion := front.text("when_to_use").strip():
        description += f" - {occasion}"
    if front.is_on("disable-model-invocation"):
        return definition.listing(kind, name, description, USER_CALLS, Shown.HIDDEN)
    return definition.listing(kind, name, description, why)


def _as_configured(listing: Listing, settings: list[SettingsFile]) -> Listing:
    if listing.kind is ListingKind.SUB_AGENT or listing.shown is Shown.HIDDEN:
        return listing
    override = next(filter(None, (each.text("skillOverrides", listing.name) for each in settings[::-1])), "")
    if shown := _OVERRIDES.get(override):
        when = When.ON_DEMAND if shown is Shown.HIDDEN else listing.when
        return listing._replace(
            listed="", shown=shown, when=when, why=f"`skillOverrides` has it as {override}"
        )
    limit = int(min(last_value(settings, "skillListingMaxDescChars") or MAX_DESCRIPTION, _WINDOW))
    if len(listing.listed) > limit:
        return listing._replace(listed=listing.listed[: limit - 1] + "…", shown=Shown.CUT)
    return listing


def _first_line(body: str) -> str:
    line = re.sub(r"^#+\s+", "", body.strip().partition("\n")[0].strip())
    return line if len(line) <= _MAX_FIRST_LINE else line[: _MAX_FIRST_LINE - 3] + "..."


def _fit_budget(loading: Loading, budget: float) -> None:
    """Every name is listed. Descriptions follow, skills first, for as long as they fit."""
    listed = [
        (at, each)
        for at, each in enumerate(loading.listings)
        if each.when is When.START and each.kind is not ListingKind.SUB_AGENT
    ]
    spare = budget - sum(len(f"- {each.name}\n") for _, each in listed)
    for at, each in sorted(listed, key=lambda pair: pair[1].kind is ListingKind.COMMAND):
        if (size := len(f": {each.listed}")) <= spare:
            spare -= size
        else:
            loading.listings[at] = each._replace(listed="", shown=Shown.NAME_ONLY)
