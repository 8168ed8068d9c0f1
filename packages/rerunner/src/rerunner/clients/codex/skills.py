"""Codex's skills, in a project or in a plugin."""

from rerunner.setup.definitions import DefinitionOrigin, drop, has_fields, skills_below
from rerunner.setup.loading import Loading
from rerunner.setup.records import ListingKind, ProblemKind, Shown
from rerunner.setup.skill_packs import MAX_NAME, check_specification

ANY_DEPTH = range(7)
MAX_PORTABLE_BYTES = 8000


def add_skills(
    loading: Loading,
    folder: str,
    origin: DefinitionOrigin,
    depths: range = ANY_DEPTH,
    *,
    is_cut: bool = False,
) -> None:
    kind, known = (
        ListingKind.SKILL,
        {each.path for each in loading.listings if each.why == origin.why or not origin.package},
    )
    for skill in skills_below(loading, folder, depths, hidden=False):
        if skill.path in known:
            continue
        known.add(skill.path)
        if origin.package:
            check_specification(loading, skill)
        if not has_fields(loading, kind, skill, "description"):
            continue
        name, description = skill.front.text("name") or skill.folder_name, skill.front.text("description")
        if is_cut and (size := loading.size(skill.path)) > MAX_PORTABLE_BYTES:
            message = (
                f"it has {size:,} bytes, and Codex takes {MAX_PORTABLE_BYTES:,} of a portable plugin's skill"
            )
            effect, remedy = (
                "Where a user names the skill, the rest is cut off.",
                "Move details into other files.",
            )
            loading.report(
                ProblemKind.OVER_LIMIT, skill.path, 1, "size", message, effect, remedy, doubtful=True
            )
        if len(name) > MAX_NAME:
            why = f"its name has more than {MAX_NAME} characters"
            drop(loading, kind, skill.path, why, "Shorten it.", skill.front.line_of("name"))
        else:
            loading.listings.append(
                origin.placed(skill.listing(kind, name, description, origin.why, Shown.NAME_ONLY))
            )
