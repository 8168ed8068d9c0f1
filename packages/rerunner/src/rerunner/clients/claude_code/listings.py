"""Skills, commands and sub-agents."""

import re

from rerunner.clients.claude_code.settings import last_value
from rerunner.git import ancestors, join
from rerunner.setup.definitions import (
    USER_CALLS,
    Definition,
    add_listing,
    has_fields,
    markdown_below,
    skills_below,
)
from rerunner.setup.loading import Loading, folder_name
from rerunner.setup.records import Listing, ListingKind, ProblemKind, Shown, When
from rerunner.setup.settings import SettingsFile

MAX_DESCRIPTION = 1536
# The list may take a share of the context window. These are for a window of a million tokens, in characters.
_WINDOW, _DEFAULT_SHARE, _OWN_SKILLS = 3_000_000, 0.01, 6_000
_OVERRIDES = {"name-only": Shown.NAME_ONLY, "off": Shown.HIDDEN, "user-invocable-only": Shown.HIDDEN}
_MAX_FIRST_LINE = 100


def load_listings(loading: Loading, settings: list[SettingsFile]) -> None:
    for folder in ancestors(loading.cwd):
        commands = join(folder, ".claude/commands")
        for command in markdown_below(loading, commands):
            name = command.name_below(commands).replace("/", ":")
            add_listing(
                loading, _listing(loading, ListingKind.COMMAND, name, command, f"it is in {commands}")
            )
        _load_skills(loading, folder, When.START)
        agents = join(folder, ".claude/agents")
        for agent in markdown_below(loading, agents):
            if has_fields(loading, ListingKind.SUB_AGENT, agent, "name", "description"):
                name, description = agent.front.text("name"), agent.front.text("description")
                add_listing(
                    loading, agent.listing(ListingKind.SUB_AGENT, name, description, f"it is in {agents}")
                )
    for folder in loading.folders_with(".claude/skills"):
        _load_skills(loading, folder, When.ON_DEMAND)
    loading.listings = [_as_configured(each, settings) for each in loading.listings]
    share = last_value(settings, "skillListingBudgetFraction") or _DEFAULT_SHARE
    _fit_budget(loading, _WINDOW * share - _OWN_SKILLS)
    loading.leave_out_present(
        [path for path in loading.tree.under(".agents/skills") if path.endswith("/SKILL.md")],
        "Claude Code doesn't look in .agents/skills",
    )


def _load_skills(loading: Loading, folder: str, when: When) -> None:
    skills = join(folder, ".claude/skills")
    why = f"it is in {skills}" if when is When.START else f"when a file in {folder_name(folder)} is touched"
    for skill in skills_below(loading, skills, range(1, 2)):
        listing = _listing(loading, ListingKind.SKILL, skill.folder_name, skill, why)
        if when is When.ON_DEMAND:
            loading.listings.append(listing._replace(when=when))
        elif skill.front.fields.get("paths") and listing.shown is not Shown.HIDDEN:
            why_scoped = "when a file that matches its `paths` is touched"
            add_listing(loading, listing._replace(when=When.ON_DEMAND, why=why_scoped))
        else:
            add_listing(loading, listing)


def _listing(loading: Loading, kind: ListingKind, name: str, definition: Definition, why: str) -> Listing:
    front = definition.front
    if front.error:
        message, remedy = f"the frontmatter can't be read: {front.error.problem}", "Put the value in quotes."
        effect = f"Claude Code ignores all of it, and describes the {kind} by its first line."
        loading.report(
            ProblemKind.FRONTMATTER, definition.path, front.error_line, "yaml", message, effect, remedy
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
