"""The evidence that a path was meant to lead to a file of this repository, though none ever had it."""

import posixpath
import re
from collections.abc import Sequence

from rerunner.git import Tree, ancestors, is_below, join
from rerunner.review.references.claims import line_of
from rerunner.review.references.mentions import EVERY_LINE, FILES, MentionKind, mentions_in
from rerunner.review.references.records import Fate, Reference, Referrer
from rerunner.review.references.spelling import near_path
from rerunner.setup.globs import glob_paths, is_ignored
from rerunner.setup.records import ListingKind

_MAX_MISSING_IN_A_FOLDER = 5  # a text that misses more of one folder's files is about another project's
_MAX_FOLDERS = 50
# Made by an install, a build, a run or each user.
_SUPPLIED = re.compile(
    r"(?:^|/)(?:node_modules|\.?venv|\.git|dist|build|target|out|te?mp|vendor|coverage)/|(?:^|/)\.env|\.local\b"
    r"|\.(?:log|lock|db)$|(?:^|/)\.\w.*/(?:state|cache|session)\.json$"
)
# What any project may or may not have.
_CUSTOMARY = re.compile(r"(?:^|/)(?:settings\.json|(?:CLAUDE|AGENTS|GEMINI|copilot-instructions)\.md)$")
_EXTENSION = re.compile(r"[^/.]\.[A-Za-z]\w{0,9}$")
_POINTED_AT = re.compile(r"(?i)(?:\b(?:see|read|load|consult)|^\s*[-*|])[\s:*`]*$")
# What a client fills in with the folder of the plugin or the skill.
_OWN_ROOT = re.compile(r"PLUGIN_ROOT|SKILL_DIR")
_CLONES = re.compile(r"git clone|\bclone of ")  # its paths may then be the clone's
_SKILL_FOLDERS = ("references", "reference", "scripts", "assets")


def file_fate(tree: Tree, reference: Reference, others: Sequence[Reference]) -> Fate | None:
    referrer, mention = reference.referrer, reference.mention
    name, is_link = mention.name.removeprefix("./"), mention.kind is MentionKind.LINK
    if _SUPPLIED.search(name) or (is_link and _may_be_the_users(tree, referrer, mention.name)):
        return None
    if reference.stray:
        return Fate(was=reference.places[0], went=reference.stray)
    # A link, a rule's path and one from the plugin's root each mean one place. Others may be short for more.
    is_exact = is_link or bool(mention.rule or _OWN_ROOT.search(mention.root))
    is_alias = mention.root == "@" and not name.endswith(".md")
    is_vague = "/" not in name.strip("/") or is_alias or "$" in mention.root or _CUSTOMARY.search(name)
    if is_vague and not is_exact:
        return None
    if (mislaid := _with_the_same_end(tree, referrer, name)) and not is_supplied(tree, reference):
        return Fate(was=reference.places[0], likely=mislaid)
    is_dead = _is_meant_to_be_here(tree, reference, others)
    is_own_folder = name.endswith("/") and referrer.offered_as is None
    may_be_a_slip = not referrer.is_published and (_EXTENSION.search(name) or is_link or is_own_folder)
    if not (is_dead or may_be_a_slip) or is_supplied(tree, reference):
        return None
    namesakes = tree.named(posixpath.normpath(name))
    is_anchored = is_exact and not (mention.rule and "/" not in mention.rule)
    if namesakes and not is_anchored and not _is_copied_from(namesakes, referrer):
        return None
    slip = next(filter(None, (near_path(tree, place) for place in reference.places)), "")
    slip = slip or ("" if referrer.is_published else _one_folder_off(tree, name))
    if not is_dead and not slip:
        return None
    return Fate(was=reference.places[0], likely=slip or _only_one_alike(tree, referrer, name))


def glob_fate(tree: Tree, reference: Reference) -> Fate | None:
    """A pattern that matches nothing is dead if it would match one folder further down."""
    folder, _, rest = reference.mention.name.partition("/*")
    if "*" in folder or not _EXTENSION.search(rest.rpartition("*")[2]) or is_supplied(tree, reference):
        return None
    deeper = (f"{folder}/{child}/*{rest}" for child in tree.children(folder)[:_MAX_FOLDERS])
    likely = [each for each in deeper if glob_paths(tree, "", [each])]
    return Fate(likely=likely[0]) if len(likely) == 1 else None


def _one_folder_off(tree: Tree, name: str) -> str:
    """`tests/src/e2e/run.py` for `tests/e2e/run.py`, or the other way round."""

    def less_one(names: list[str]) -> list[list[str]]:
        return [names[:at] + names[at + 1 :] for at in range(1, len(names) - 1)]

    parts = name.rstrip("/").split("/")
    namesakes = (each.split("/") for each in tree.named(parts[-1]))
    found = [each for each in namesakes if parts in less_one(each) or (each[2:] and each in less_one(parts))]
    return "/".join(found[0]) if len(found) == 1 else ""


def _with_the_same_end(tree: Tree, referrer: Referrer, name: str) -> str:
    """`skills/plan/steps.md` for `skills/team/plan/steps.md`, or for one with a `../` too many or too few."""
    parts = name.split("/")
    # From a client's folder, only a skill's own script is surely meant.
    is_own = parts[0].startswith(".") and parts[-2:-1] == ["scripts"] and not referrer.is_published
    if (
        len(parts) < 3
        or not ((is_own and referrer.skill) or parts[0] in ("..", "skills"))
        or referrer.teaches
        or tree.named(name)
    ):
        return ""
    home = (is_own and referrer.skill) or referrer.shipped_in
    ends = (tree.named("/".join(parts[at:])) for at in range(1, len(parts) - 1))
    found = [each for each in next(filter(None, ends), ()) if is_below(each, home)]
    return found[0] if len(found) == 1 and referrer.offered_as and tree.is_file(found[0]) else ""


def _is_meant_to_be_here(tree: Tree, reference: Reference, others: Sequence[Reference]) -> bool:
    mention = reference.mention
    is_file = bool(_EXTENSION.search(mention.name))
    if mention.kind is MentionKind.LINK:
        return is_file or (mention.name.startswith("../") and mention.name.endswith("/"))
    if not is_file and "{CLAUDE_" in mention.root and _OWN_ROOT.search(mention.root):
        # A folder may be made at run time, so it takes a file of that name nearby.
        home = reference.referrer.plugin or reference.referrer.skill or ""
        return any(
            is_below(each, home) and tree.is_file(each)
            for each in tree.named(posixpath.basename(mention.name))
        )
    return is_file and (
        bool(_OWN_ROOT.search(mention.root))
        or _is_a_siblings(tree, reference)
        or _is_the_skills(tree, reference)
        or _is_the_projects(tree, reference, others)
    )


def _is_a_siblings(tree: Tree, reference: Reference) -> bool:
    """Whether it names a skill in a folder of skills that is published here."""
    folders = (re.fullmatch(r"([^.].*/skills)/[^/]+/SKILL\.md", each) for each in reference.places)
    return not reference.mention.name.startswith(".") and any(
        each and tree.is_folder(each[1]) for each in folders
    )


def _only_one_alike(tree: Tree, referrer: Referrer, name: str) -> str:
    """The one file whose path ends as this does, or else that has its name."""
    top = referrer.path.partition("/")[0] if referrer.is_published else ""
    alike = tree.named(posixpath.normpath(name)) or tree.named(posixpath.basename(name.rstrip("/")))
    within_reach = [each for each in alike if each != referrer.path and is_below(each, top)]
    return within_reach[0] if len(within_reach) == 1 else ""


def is_supplied(tree: Tree, reference: Reference) -> bool:
    """Whether a build may make it, or git ignores it while the text itself is not ignored."""
    if _SUPPLIED.search(reference.mention.name):
        return True
    ignored = (is_ignored(tree, each) or is_ignored(tree, f"{each}/x") for each in reference.places)
    return any(ignored) and not is_ignored(tree, reference.referrer.path)


def _may_be_the_users(tree: Tree, referrer: Referrer, name: str) -> bool:
    """Whether a published text may link to a file of the project where it is used."""
    if not referrer.is_published or name.startswith("../"):
        return False
    first, slash, _ = name.removeprefix("./").partition("/")
    if referrer.skill is None or name.startswith("/"):
        return not name.startswith("./")
    if not slash:
        return not name.endswith(".md") or first.partition(".")[0] in ("README", "CONTRIBUTING", "CHANGELOG")
    folders = (referrer.skill, posixpath.dirname(referrer.path))
    is_own = first in _SKILL_FOLDERS or any(tree.is_folder(join(each, first)) for each in folders)
    return not is_own and not name.startswith("./") and not has_namesake(tree, referrer.skill, name)


def has_namesake(tree: Tree, skill: str, name: str) -> bool:
    """Whether a skill has a file of this name in another of its folders."""
    base = posixpath.basename(name)
    is_common = base.lower() in ("readme.md", "skill.md", "index.md")
    return bool(skill) and not is_common and any(is_below(each, skill) for each in tree.named(base))


def _is_the_skills(tree: Tree, reference: Reference) -> bool:
    """Whether a path is in a folder that the skill has, or that the specification gives to skills."""
    referrer, mention = reference.referrer, reference.mention
    first = mention.name.removeprefix("./").removeprefix("../").partition("/")[0]
    if referrer.skill is None:
        # A page of a plugin's own reference.
        is_page = referrer.offered_as is ListingKind.SKILL and referrer.plugin is not None
        return is_page and first == "references" and not tree.named(posixpath.basename(mention.name))
    if not referrer.skill and first not in _SKILL_FOLDERS:
        return False
    before = line_of(referrer.text, mention)[: mention.start]
    if first == "scripts" and "reference" in referrer.path.removeprefix(referrer.skill).lower():
        # A manual shows the scripts of its reader's project.
        return bool(_POINTED_AT.search(before))
    if first != ".." and tree.is_folder(join(referrer.skill, first)):
        return True
    if _CLONES.search(referrer.text):
        return False
    return first == "references" or (first in _SKILL_FOLDERS and bool(_POINTED_AT.search(before)))


def _is_copied_from(namesakes: Sequence[str], referrer: Referrer) -> bool:
    """Whether the files with this path all belong to skills that have nothing to do with this one."""
    if not referrer.skill:
        return False
    owners = [re.search(r"(?:^|/)skills/([^/]+)/", path) for path in namesakes]
    return all(owner and owner[1] not in f"{referrer.path} {referrer.text}" for owner in owners)


def _is_the_projects(tree: Tree, reference: Reference, others: Sequence[Reference]) -> bool:
    """Whether the project's own text names a file in one of its folders, beside others of its type."""
    referrer, name = reference.referrer, posixpath.normpath(reference.mention.name)
    if referrer.is_published or reference.mention.rule or not _is_about_this_project(tree, referrer):
        return False
    crowd = sum(posixpath.dirname(each.mention.name) == posixpath.dirname(name) for each in others)
    if crowd > _MAX_MISSING_IN_A_FOLDER:
        return False
    for place in reference.places:
        start, extension = place.removesuffix(name), posixpath.splitext(name)[1]
        folder = next(each for each in ancestors(place)[::-1] if tree.is_folder(each))
        depth = len(ancestors(folder.removeprefix(start))) - 1 if is_below(folder, start.rstrip("/")) else 0
        if depth >= min(name.count("/"), 2) and any(each.endswith(extension) for each in tree.under(folder)):
            return True
    return False


def _is_about_this_project(tree: Tree, referrer: Referrer) -> bool:
    """A skill, command or sub-agent is often copied in from elsewhere. One that names a file here is not."""
    paths = (each.name for each in mentions_in(referrer.text, EVERY_LINE) if each.kind in FILES)
    return referrer.offered_as is None or any("/" in path and tree.is_file(path) for path in paths)
