"""Skills that a repository publishes, alone or in a plugin, held to the Agent Skills specification."""

import posixpath
import re
from collections.abc import Iterator

from rerunner.git import Tree
from rerunner.setup.definitions import BLOCK_REMEDY, SKILL_FILE, Definition, missed_block, read_skill
from rerunner.setup.frontmatter import is_yaml
from rerunner.setup.loading import Loading
from rerunner.setup.records import ProblemKind
from rerunner.wording import quoted

INSTALLED_ALONE = "where a user has installed it"
MAX_NAME = 64
MAX_DESCRIPTION = 1024
_MAX_COMPATIBILITY = 500
_UNPUBLISHED = re.compile(
    r"(?i)(?:^|/)_*(?:tests?|e2e|evals?|(?:test[-_]?)?fixtures?|test[-_]?data|examples?|samples?|templates?"
    r"|\.?archived?|assets|docs?|node_modules|vendors?|test[-_]?output|third[-_]party)_*/"
)
_TAG = re.compile(r"</?[A-Za-z][^<>]{0,100}>")
_IN_A_TOOLS_FOLDER = re.compile(r"^\.|/\.[^/]+/skills?/")


def is_published(folder: str) -> bool:
    """False for what lies among tests, samples, docs or other people's code: nobody installs that."""
    return not _UNPUBLISHED.search(folder[: folder.rfind("/") + 1]) and not _UNPUBLISHED.fullmatch(
        f"{folder}/"
    )


def published_skills(tree: Tree) -> list[str]:
    """The folders of the skills that lie in no tool's own folder."""
    miscased = (
        path for path in tree.named(SKILL_FILE.lower()) if re.search(r"(?:^|/)skills/[^/]+/[^/]+$", path)
    )
    paths = (path for path in (*tree.named(SKILL_FILE), *miscased) if not _IN_A_TOOLS_FOLDER.search(path))
    folders = set(map(posixpath.dirname, paths))
    return sorted(filter(is_published, folders))


def standalone_skills(loading: Loading) -> Iterator[Definition]:
    """Each published skill that the load has not met so far, checked against the specification."""
    met = {*(listing.path for listing in loading.listings), *loading.not_loaded}
    for folder in published_skills(loading.tree):
        path = loading.file(posixpath.join(folder, SKILL_FILE))
        # One inside another skill's folder is a part of that skill.
        if (
            path
            and path not in met
            and path not in loading.companions
            and (skill := read_skill(loading, folder, shares_folder=not folder))
        ):
            met.add(path)
            check_specification(loading, skill)
            yield skill


def check_specification(loading: Loading, skill: Definition) -> None:
    """For a skill that is published, alone or in a plugin: any client may come to read it."""
    for key, message, remedy in _departures(skill):
        line = skill.front.line_of(key) if key else 1
        effect = "It breaks the Agent Skills specification, so a client may refuse the skill."
        subject = f"no {key}" if key and message.startswith("it has no") else key
        loading.report(ProblemKind.SKILL_SPEC, skill.path, line, subject, message, effect, remedy)
    if isinstance(skill.front.fields.get("argument-hint"), list | dict):
        message, line = "its `argument-hint` is read as a list", skill.front.line_of("argument-hint")
        effect, remedy = "GitHub Copilot refuses such a skill.", "Put the value in quotes."
        loading.report(ProblemKind.SKILL_SPEC, skill.path, line, "argument-hint", message, effect, remedy)
    if tag := _TAG.search(skill.front.text("description")):
        message, line = f"its `description` holds {quoted([tag[0]])}", skill.front.line_of("description")
        effect, remedy = (
            "claude.ai takes that for an XML tag, and refuses the skill.",
            "Do without `<` and `>`.",
        )
        loading.report(ProblemKind.SKILL_SPEC, skill.path, line, "tag", message, effect, remedy)


def _departures(skill: Definition) -> Iterator[tuple[str, str, str]]:
    """The key at fault, what is wrong, and the remedy."""
    front = skill.front
    if not skill.text:
        return  # a placeholder
    if fault := missed_block(front):
        yield "", fault, BLOCK_REMEDY
        return
    if front.source is None:
        yield (
            "",
            "it has no frontmatter",
            "Start the file with a `---` block that has `name` and `description`.",
        )
        return
    if not is_yaml(front.source + front.cut_off):
        yield (
            "",
            "its frontmatter is not valid YAML",
            "Put values that hold `: ` or start with a mark in quotes.",
        )
    if front.error or front.cut_off:
        return
    name = front.text("name")
    if not name:
        yield "name", "it has no `name` text", "Add one: the name of the skill's folder."
    elif len(name) > MAX_NAME or name != name.lower() or not all(map(str.isalnum, name.split("-"))):
        yield (
            "name",
            "its name is not valid",
            f"Use at most {MAX_NAME} small letters, digits and single hyphens.",
        )
    # A link to the file may lie in a folder of another name.
    elif skill.folder_name and name not in (skill.folder_name, *skill.path.split("/")[-2:-1]):
        yield (
            "name",
            f"its name `{name}` is not that of its folder",
            f"Write `name: {skill.folder_name}`, or rename the folder.",
        )
    if not front.text("description").strip():
        yield "description", "it has no `description` text", "Say what the skill does, and when to use it."
    for key, limit in (("description", MAX_DESCRIPTION), ("compatibility", _MAX_COMPATIBILITY)):
        if (size := len(front.text(key).strip())) > limit:
            yield key, f"its `{key}` has {size:,} characters, and the limit is {limit:,}", "Shorten it."
    if not isinstance(front.fields.get("compatibility") or "", str):
        yield "compatibility", "its `compatibility` is not text", "Write it as one sentence."
    if not isinstance(front.fields.get("metadata") or {}, dict):
        yield "metadata", "its `metadata` is not a table", "Write `key: value` lines below it."
