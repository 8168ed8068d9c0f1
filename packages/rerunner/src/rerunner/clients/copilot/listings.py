"""Copilot's skills, custom agents and prompt files. Unlike Claude Code, it repairs no frontmatter."""

import posixpath
import re
from collections.abc import Iterable

from rerunner.git import ancestors, join
from rerunner.setup.definitions import (
    Definition,
    DefinitionOrigin,
    add_listing,
    drop,
    has_fields,
    markdown_below,
    skills_below,
)
from rerunner.setup.guards import check_ignored_keys
from rerunner.setup.loading import Loading, words
from rerunner.setup.records import ListingKind, ProblemKind, Shown
from rerunner.setup.settings import SettingsFile
from rerunner.setup.skill_packs import MAX_DESCRIPTION, MAX_NAME, check_specification
from rerunner.setup.spelling import respelled
from rerunner.wording import quoted

# Of two with one name, the one in the later folder counts.
_SKILL_FOLDERS = (".claude/skills", ".agents/skills", ".github/skills")
_AGENT_FOLDERS = (".claude/agents", ".github/agents")
_SKILL_NAME = re.compile(rf"[A-Za-z0-9][\w .:-]{{0,{MAX_NAME - 1}}}")
_BUILT_IN_AGENTS = words("agent ask edit plan")
_AGENT_GUARDS = {"tools": "tools", "allowedtools": "tools", "disallowedtools": "tools"}
_AGENT_KEYS = words(
    "description disable-model-invocation handoffs mcp-servers model name tools user-invocable"
)
# Editors and servers bring many more tools, so only a name that is nearly one of these is reported.
_TOOLS = words(
    "agent bash create edit execute fetch glob grep read search shell task todo todos view web write"
)


def load_listings(loading: Loading) -> None:
    for folder in ancestors(loading.cwd):
        commands = join(folder, ".claude/commands")
        add_commands(loading, markdown_below(loading, commands, 1), DefinitionOrigin(f"it is in {commands}"))
        for skills in (join(folder, name) for name in _SKILL_FOLDERS):
            add_skills(loading, skills, DefinitionOrigin(f"it is in {skills}"))
    agents: dict[str, tuple[Definition, str]] = {}  # by file name, of which the last counts
    for folder in (join(each, name) for each in ancestors(loading.cwd) for name in _AGENT_FOLDERS):
        for agent in markdown_below(loading, folder):
            file_name = agent.name_below(folder).removesuffix(".agent").replace("/", "--")
            if file_name in agents and agents[file_name][0].text != agent.text:
                loading.leave_out(agents[file_name][0].path, f"{agent.path} has the same file name")
            agents[file_name] = agent, folder
    for file_name, (agent, folder) in agents.items():
        add_agent(loading, agent, file_name, DefinitionOrigin(f"it is in {folder}"))
    _check_handoffs(loading, {name: agent for name, (agent, _) in agents.items()})
    prompts = ".github/prompts"
    for prompt in markdown_below(loading, prompts):
        if prompt.found_as.endswith(".prompt.md"):
            name, why = (
                prompt.name_below(prompts).removesuffix(".prompt"),
                "only when a user calls it in an editor",
            )
            add_listing(
                loading,
                prompt.listing(
                    ListingKind.COMMAND, name, prompt.front.text("description"), why, Shown.HIDDEN
                ),
            )


def add_commands(loading: Loading, commands: Iterable[Definition], origin: DefinitionOrigin) -> None:
    for command in commands:
        add_skill(
            loading,
            ListingKind.COMMAND,
            command,
            posixpath.basename(command.found_as).removesuffix(".md"),
            origin,
        )


def add_skills(loading: Loading, folder: str, origin: DefinitionOrigin) -> None:
    found = list(skills_below(loading, folder, range(0 if origin.package else 1, 64), hidden=False))
    folders = {posixpath.dirname(skill.found_as) for skill in found}
    for skill in found:
        # A skill's own subfolders are not searched.
        if folders.isdisjoint(ancestors(posixpath.dirname(skill.found_as))[:-1]):
            add_skill(
                loading, ListingKind.SKILL, skill, skill.front.text("name") or skill.folder_name, origin
            )


def add_skill(
    loading: Loading, kind: ListingKind, skill: Definition, name: str, origin: DefinitionOrigin
) -> None:
    if origin.package and kind is ListingKind.SKILL:
        check_specification(loading, skill)
    front = skill.front
    description = front.text("description") or front.body.strip().partition("\n")[0][:MAX_DESCRIPTION]
    if front.error or (front.source is None and kind is ListingKind.SKILL):
        has_fields(loading, kind, skill, "name", "description")
    elif not _SKILL_NAME.fullmatch(name):
        remedy = f"Use at most {MAX_NAME} letters, digits and hyphens."
        drop(loading, kind, skill.path, "its name is not valid", remedy, front.line_of("name"))
    elif len(description) > MAX_DESCRIPTION:
        why = f"its description has {len(description):,} characters, and the limit is {MAX_DESCRIPTION:,}"
        drop(loading, kind, skill.path, why, "Shorten it.", front.line_of("description"))
    elif isinstance(front.fields.get("argument-hint"), list | dict):
        why, line = "its `argument-hint` is a list, and not text", front.line_of("argument-hint")
        drop(loading, kind, skill.path, why, "Put the value in quotes.", line)
    else:
        shown = Shown.HIDDEN if front.is_on("disable-model-invocation") else Shown.WHOLE
        add_listing(loading, origin.placed(skill.listing(kind, name, description, origin.why, shown)))
        settings = skill.settings(loading, f"{kind} {origin.prefix}{name}")
        for tool in front.names("allowed-tools") or ():
            settings.add_permission("allow", tool, ("allowed-tools",))


def add_agent(loading: Loading, agent: Definition, file_name: str, origin: DefinitionOrigin) -> None:
    kind, front, name = ListingKind.SUB_AGENT, agent.front, agent.front.text("name") or file_name
    if not has_fields(loading, kind, agent, "description"):
        return
    if front.fields.get("tools") is not None and front.names("tools") is None:
        drop(
            loading,
            kind,
            agent.path,
            "its `tools` is no list",
            "Write a list of names.",
            front.line_of("tools"),
        )
        return
    is_hidden = front.is_on("disable-model-invocation") or front.fields.get("infer") is False
    listing = agent.listing(
        kind,
        name,
        front.text("description"),
        origin.why,
        Shown.HIDDEN if is_hidden else Shown.WHOLE,
    )
    tools = front.names("tools")
    add_listing(loading, origin.placed(listing._replace(tools=None if tools == ("*",) else tools)))
    settings = agent.settings(loading, f"{kind} {origin.prefix}{name}", origin.package)
    check_ignored_keys(settings, _AGENT_GUARDS)
    if not agent.found_as.startswith(".claude/"):
        _check_names(settings, tools or ())
    for server in settings.table("mcp-servers"):
        settings.add_server(("mcp-servers", server))


def _check_names(front: SettingsFile, tools: Iterable[str]) -> None:
    front.check_misspellings((), _AGENT_KEYS, {"Tools"})
    for tool in tools:
        if tool.isalpha() and tool.lower() not in _TOOLS and (meant := respelled(tool, _TOOLS)):
            problem, effect = f"GitHub Copilot has no tool {quoted([tool])}", "The sub-agent goes without it."
            front.complain(ProblemKind.UNKNOWN_NAME, ("tools",), problem, effect, f"Did you mean `{meant}`?")
    if isinstance(front.get("model"), list):
        effect = (
            "Copilot CLI reads a list only from version 1.0.83 on. Earlier ones use none of these models."
        )
        remedy = "Name one model, unless everyone has a later version."
        front.complain(ProblemKind.UNKNOWN_NAME, ("model",), "`model` is a list", effect, remedy)


def _check_handoffs(loading: Loading, agents: dict[str, Definition]) -> None:
    """An editor offers each as a button that switches to the agent of that name."""
    names = {
        name
        for file, agent in agents.items()
        for name in (file.rpartition("--")[2], agent.front.text("name"))
    }
    known = {name.lower() for name in names} | _BUILT_IN_AGENTS
    for agent in (each for each in agents.values() if "handoffs" in each.front.fields):
        front = agent.settings(loading, "")
        for name in dict.fromkeys(front.text(*at, "agent") for at in front.items("handoffs")):
            if name and name.lower() not in known:
                line = agent.text.count("\n", 0, max(agent.text.find(f"agent: {name}"), 0)) + 1
                message = f"it hands off to {quoted([name])}, and no agent has that name"
                effect, remedy = (
                    "The handoff leads nowhere, unless the user has one.",
                    "Correct the name.",
                )
                loading.report(ProblemKind.UNKNOWN_NAME, agent.path, line, name, message, effect, remedy)
