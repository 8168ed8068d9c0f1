"""The files of its own that a definition's text names, in a way that won't lead there once it is installed.

The file must be in the tree, so that a text which only explains such paths is no finding.
"""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from rerunner.git import EntryType, Tree, is_below, join
from rerunner.setup.definitions import SKILL_FILE, Definition, DefinitionOrigin
from rerunner.setup.loading import Loading
from rerunner.setup.plugins import CLAUDE_MANIFEST
from rerunner.setup.records import ProblemKind, When
from rerunner.setup.scripts import in_authors_checkout

_MAX_PATHS = 200  # looked at in one text
_MAX_REPORTED = 3
_NEAR = 300  # characters, within which a path from the plugin's root makes another a fallback
_FILE = r"""["']?/([\w./-]*\w)"""
# A default that is no path of its own is what the shell is left with.
_THROUGH_VARIABLE = re.compile(rf"(\$\{{(CLAUDE_\w+)\}}|\$(CLAUDE_\w+)|\$\{{(CLAUDE_\w+):-\.?\}}){_FILE}")
_PLACEHOLDER_DEFAULT = re.compile(r"\$\{CLAUDE_(?:SKILL_DIR|PLUGIN_ROOT):-<")
_THROUGH_CLAUDE_FOLDER = re.compile(
    rf"\.claude(?:(?<=~/\.claude)|(?<=HOME/\.claude)|(?<=HOME\}}/\.claude)|(?<!/\.claude)){_FILE}"
)
# A path that is run or opened. One that starts a line counts if arguments follow, or nothing does.
_USED = re.compile(
    r"(?m)(?:\b(?:python3?|node|bash|sh|bun|uv run|source|tsx) [\"']?|\$\(|(?<!\S)@"
    r"|\b(?:[Rr]ead|[Ll]oad|[Ff]ollow|[Rr]un|[Ee]xecute|cat|ls)\b(?: [a-z]+){0,4}[*:]* [`\"]?"
    r"|^[ \t]{0,12}(?=\S{1,200}(?: [-\"<$|.]\S|$))(?P<bare>))"
    r"(?:\./)?(?P<path>\w[\w.-]*/[\w./-]{0,200}\w)"
)
_SCRIPT = re.compile(r".*\.(?:sh|py|[cm]?[jt]s)")
_SCRIPT_ENDING = re.compile(r"\.(?:sh|py|[cm]?[jt]s)\b")
_CHANGES_FOLDER = re.compile(r"\bcd |git clone|(?i:plugin(?:'s)? (?:root|dir|folder)|root of th)")
_ENTERS_CHECKOUT = re.compile(r"\bcd |git clone|(?i:root of th)")
_MADE_UP_ROOT = re.compile(rf"\$\{{?((?!CLAUDE_)\w{{0,20}}PLUGIN_(?:ROOT|DIR|PATH|HOME))\}}?{_FILE}")
_NOT_USED = re.compile(r"(?i)\b(?:cp|ln|mv|rm|chmod|curl|copy|install\w*|not|never|wrong)\b|❌")
_OWN_FOLDER = re.compile(r"dirname [^\n]{0,40}\$\{?(?:BASH_SOURCE|0\b)")
_AFTER_A_VARIABLE = re.compile(rf"\$\{{?\w+\}}?{_FILE}")
_IMPORT = re.compile(r"@(?<!\S@)([\w./-]{1,200}\.\w{1,9})")
_UPWARDS = re.compile(
    r"(?:(?P<root>\$\{CLAUDE_PLUGIN_ROOT\}/)|\$\{CLAUDE_SKILL_DIR\}/|[\s`(@])(?P<path>\.\./[\w./-]*\w)"
)
_FROM_PLUGIN_ROOT = re.compile(r"\$\{CLAUDE_PLUGIN_ROOT\}/(\w[\w./-]*\.md)\b")
_PROJECTS_OWN = re.compile(r"(?:agents|commands|hooks|rules)/|[^/]+$")  # below .claude, plugin or no plugin
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
_ANCHOR = "Start the path with `${CLAUDE_PLUGIN_ROOT}/`."


class _LostPath(NamedTuple):
    offset: int
    subject: str
    message: str
    remedy: str
    kind: ProblemKind = ProblemKind.FRAGILE_PATH


def check_own_files(loading: Loading, definition: Definition, origin: DefinitionOrigin) -> None:
    text, tree = definition.text, loading.tree
    in_plugin, root = bool(origin.prefix), origin.package.root if origin.package else loading.cwd
    lost = list(_through_variables(tree, definition, origin, root)) if "CLAUDE_" in text else []
    if in_plugin:
        lost += islice(_through_claude_folder(tree, definition, root), 1)
        lost += islice(_through_made_up_root(tree, definition, root), 1)
        lost += islice(_outside_plugin(tree, definition, root), 1)
        lost += islice(_from_the_running_script(tree, definition, root), 1)
        # These are read as the text itself is, so their own references count.
        named = (join(root, name) for name in _FROM_PLUGIN_ROOT.findall(text)[:_MAX_PATHS])
        loading.companions.update(tree.resolve(path).path for path in named if tree.is_file(path))
    if at_home := in_authors_checkout(tree, text, is_published=bool(origin.package)):
        message = f"{at_home[0]} is a path on one person's machine"
        lost.append(
            _LostPath(at_home.start(), "machine", message, "Write it from the project or the plugin.")
        )
    if definition.found_as.endswith(SKILL_FILE):
        lost += islice(_imported(tree, definition, loading.cwd), 1)
    if origin.package and origin.when is When.ON_DEMAND:
        by_path = {
            each.subject: each for each in list(_from_project(tree, definition, root, in_plugin))[::-1]
        }
        lost += sorted(by_path.values())[:_MAX_REPORTED]
    for offset, subject, message, remedy, kind in lost:
        line, effect = text.count("\n", 0, offset) + 1, "The model is given a path that leads nowhere."
        loading.report(kind, definition.path, line, subject, message, effect, remedy)


def _through_variables(
    tree: Tree, definition: Definition, origin: DefinitionOrigin, root: str
) -> Iterator[_LostPath]:
    text, folder = definition.text, posixpath.dirname(definition.found_as)
    filled_in = {"CLAUDE_SKILL_DIR", "CLAUDE_PROJECT_DIR"}
    # A skill that stands alone, or is linked to, may be packed into a plugin elsewhere.
    is_listed = definition.path.encode(errors="replace") in (tree.read(CLAUDE_MANIFEST) or b"")
    if origin.package or is_listed or definition.path != definition.found_as:
        filled_in |= {"CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA"}
    for found in islice(_THROUGH_VARIABLE.finditer(text), _MAX_PATHS):
        written, braced, bare, with_default, file = found.groups()
        if braced in filled_in or f"{braced or bare or with_default}=" in text:
            continue
        if tree.is_file(join(folder, file)):
            meant = "CLAUDE_SKILL_DIR"
        elif tree.is_file(join(root, file)) and (origin.prefix or not with_default):
            meant = "CLAUDE_PLUGIN_ROOT" if origin.prefix else "CLAUDE_PROJECT_DIR"
        else:
            continue
        # Where the text shows a hook's settings, the hook's own shell has the variable.
        is_in_frontmatter = found.start() < len(text) - len(definition.front.body)
        if not is_in_frontmatter and '"command"' not in line_before(text, found):
            message, remedy = (
                f"Claude Code neither fills in nor sets `{written}` here",
                f"Write `${{{meant}}}`.",
            )
            yield _LostPath(found.start(), written, message, remedy, ProblemKind.UNKNOWN_NAME)
    if placeholder := _PLACEHOLDER_DEFAULT.search(text):
        message, remedy = "Claude Code fills in no variable that has a default", "Remove the default."
        yield _LostPath(placeholder.start(), "default", message, remedy, ProblemKind.UNKNOWN_NAME)


def _through_claude_folder(tree: Tree, definition: Definition, root: str) -> Iterator[_LostPath]:
    text, folder = definition.text, posixpath.dirname(definition.found_as)
    for found in islice(_THROUGH_CLAUDE_FOLDER.finditer(text), _MAX_PATHS) if ".claude/" in text else ():
        name = found[1]
        if _NOT_USED.search(line_before(text, found)) or _is_fallback(text, found):
            continue
        if name.startswith("plugins/"):
            if _ends_in_plugin(tree, name, root):
                message = f"it counts on the plugin lying in .claude/{name}"
                yield _LostPath(found.start(), "home", message, _ANCHOR)
            continue
        own = name.removeprefix(f"skills/{definition.folder_name}/")
        is_its_folder = (
            name == f"skills/{definition.folder_name}" and text[found.end() : found.end() + 1] == '"'
        )
        is_here = is_its_folder or tree.is_file(join(root, name)) or tree.is_file(join(folder, own))
        is_the_projects = _PROJECTS_OWN.match(name) or (not root and tree.is_file(f".claude/{name}"))
        if is_here and not is_the_projects:
            place = "~/.claude" if text.endswith("/", 0, found.start()) else ".claude"
            message = f"the plugin's {name} is looked for in {place}, where no plugin is installed"
            yield _LostPath(found.start(), "home", message, _ANCHOR)


def _ends_in_plugin(tree: Tree, name: str, root: str) -> bool:
    """Whether a path below the client's own folder of plugins goes on to this plugin, or to a file of it."""
    steps = name.split("/")
    rests = ("/".join(steps[at:]) for at in range(2, len(steps) - 1))
    is_root = bool(root) and name.endswith(f"/{root}")
    return is_root or any(tree.is_file(join(root, rest)) and not rest.startswith(".") for rest in rests)


def _outside_plugin(tree: Tree, definition: Definition, root: str) -> Iterator[_LostPath]:
    if not root or "../" not in definition.text or definition.path != definition.found_as:
        return
    for found in islice(_UPWARDS.finditer(definition.text), _MAX_PATHS):
        start = root if found["root"] else posixpath.dirname(definition.path)
        path = posixpath.normpath(join(start, found["path"]))
        if not is_below(path, root) and tree.is_file(path):
            message = f"{found['path']} lies outside the plugin, and is not installed with it"
            yield _LostPath(found.start("path"), "outside", message, f"Move the file into {root}.")


def _from_project(tree: Tree, definition: Definition, root: str, in_plugin: bool) -> Iterator[_LostPath]:
    """The published files that are run or opened by a path which only works in their author's checkout."""
    text, (folder, name) = definition.text, posixpath.split(definition.found_as)
    # A skill that the project's own instructions name is for work on that project.
    instructions = (tree.read(each) or b"" for each in _INSTRUCTIONS if folder and not in_plugin)
    if any(f"{folder}/".encode(errors="replace") in each for each in instructions):
        return
    # The user's project may well have the files of a repository that is itself a plugin.
    has_own_folder = in_plugin and bool(root)
    if not (_SCRIPT_ENDING.search(text) or (has_own_folder and _may_name_own(tree, text, root))):
        return
    for found in islice(_USED.finditer(text), _MAX_PATHS):
        path = found["path"]
        # The model is told where a skill lies, but not a command or a sub-agent.
        if name == SKILL_FILE and tree.is_file(join(folder, path)):
            continue
        own = tree.resolve(path if root and is_below(path, root) else join(root, path))
        is_script = own.entry is EntryType.EXECUTABLE or _SCRIPT.fullmatch(path)
        is_opened = has_own_folder and found["bare"] is None and (name != SKILL_FILE or is_below(path, root))
        if not own.is_file or not (is_script or is_opened) or _is_fallback(text, found):
            continue
        if f"{path}` exists" in text:
            continue
        before = text[max(found.start() - _NEAR, 0) : found.end()] if has_own_folder else text
        # From the plugin's own folder, a path that starts at its repository's root is no better.
        excuse = _ENTERS_CHECKOUT if has_own_folder and is_below(path, root) else _CHANGES_FOLDER
        if not excuse.search(before) and (root or not re.search(r"PLUGIN_ROOT|(?i:repo\w* root)", text)):
            message = f"{path} is looked for in the user's project, and not where it is installed"
            variable = "CLAUDE_PLUGIN_ROOT" if in_plugin else "CLAUDE_SKILL_DIR"
            yield _LostPath(found.start("path"), path, message, f"Write its path from `${{{variable}}}/`.")


def _may_name_own(tree: Tree, text: str, root: str) -> bool:
    return f"{root}/" in text or any(f"{child}/" in text for child in tree.children(root))


def _through_made_up_root(tree: Tree, definition: Definition, root: str) -> Iterator[_LostPath]:
    """The model knows what to put in its place only in a skill, whose folder it is told."""
    text = definition.text
    if "PLUGIN" not in text or definition.found_as.endswith(SKILL_FILE):
        return
    for found in islice(_MADE_UP_ROOT.finditer(text), _MAX_PATHS):
        is_explained = re.search(rf"(?<![\w${{]){found[1]}\b|CLAUDE_PLUGIN_ROOT", text)
        if not is_explained and tree.is_file(join(root, found[2])):
            yield _LostPath(
                found.start(), found[1], f"nothing sets `${found[1]}`", _ANCHOR, ProblemKind.UNKNOWN_NAME
            )


def _from_the_running_script(tree: Tree, definition: Definition, root: str) -> Iterator[_LostPath]:
    """A block without `#!` is run as it stands, and so has no file whose folder it could ask for."""
    text = definition.text
    for found in islice(_OWN_FOLDER.finditer(text), _MAX_PATHS) if "dirname" in text else ():
        block = text[: found.start()].rpartition("```")[2] + text[found.start() :].partition("```")[0]
        names_own = any(tree.is_file(join(root, name)) for name in _AFTER_A_VARIABLE.findall(block))
        if names_own and "#!" not in block and not _is_fallback(text, found):
            message = "a command asks for the folder of its script, and is in no script"
            yield _LostPath(found.start(), "no script", message, _ANCHOR)


def _imported(tree: Tree, skill: Definition, project: str) -> Iterator[_LostPath]:
    """In a skill, `@path` counts from the project, and not from the skill's folder."""
    for found in islice(_IMPORT.finditer(skill.text), _MAX_PATHS) if "@" in skill.text else ():
        is_own = tree.is_file(join(posixpath.dirname(skill.found_as), found[1]))
        if is_own and not tree.is_file(join(project, found[1])):
            message = f"`{found[0]}` is looked for in the project, and not in the skill's folder"
            remedy = f"Write `@${{CLAUDE_SKILL_DIR}}/{found[1].removeprefix('./')}`, or a link."
            yield _LostPath(found.start(), "import", message, remedy, ProblemKind.IMPORT_NOT_LOADED)


def _is_fallback(text: str, found: re.Match[str]) -> bool:
    near = text[max(found.start() - _NEAR, 0) : found.end() + _NEAR]
    return "PLUGIN_ROOT" in near or "CLAUDE_SKILL_DIR" in near


def line_before(text: str, found: re.Match[str]) -> str:
    return text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
