"""Skills, commands and sub-agents: what the clients' loaders have in common."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from reran_core.documents import Document, KeyPath
from rerunner.git import ancestors, join
from rerunner.setup.frontmatter import Frontmatter
from rerunner.setup.loading import Loading
from rerunner.setup.records import Listing, ListingKind, Package, ProblemKind, Shown, When
from rerunner.setup.settings import SettingsFile
from rerunner.setup.yaml_values import repeated_key
from rerunner.wording import quoted

SKILL_FILE = "SKILL.md"
USER_CALLS = "only when a user calls it"
BLOCK_REMEDY = "Make `---` the file's very first line, and end the block with another."
_MAX_LOOK_AHEAD = 4096
# Before it may stand blank lines, comments, a title or the opening of a fence.
_MEANT_BLOCK = re.compile(
    r"(?>(?:\s|(?><!--[\s\S]*?-->)|(?:#|`{3})[^\n]*+\n)*)---[ \t]*+\r?\n\s*+(?:[\w-]++:[^\n]*+\n){0,8}?"
    r"(?:name|description|allowed-tools|argument-hint):"
)
# A comment that is meant as one has a space after its mark.
_HASH_IN_DESCRIPTION = re.compile(r"(?m)^description: ([^\n]{1,2000}?) #\S")
_RUNS_ON = re.compile(r"(?m)^(?!description)([\w-]++): (?:true|false|\d[\d.]*+)[ \r]*+\n ++\w")


class _FrontmatterDocument(Document):
    def offset_of(self, path: KeyPath) -> int:
        """YAML's values come without places, so each key is searched for after the one before it."""
        offset = 0
        for key in path:
            found = isinstance(key, str) and re.compile(rf"(?<![\w-]){re.escape(key)}[\"']? ?:").search(
                self.text, offset
            )
            offset = found.start() if found else offset
        return offset


class DefinitionOrigin(NamedTuple):
    """Where definitions come from, and so when and under what names the model hears of them."""

    why: str
    when: When = When.START
    prefix: str = ""  # a plugin's name and a colon
    package: Package | None = None

    @property
    def owner(self) -> str:
        """Of a plugin's hooks and servers."""
        return f"plugin {self.prefix.removesuffix(':')}"

    def placed(self, listing: Listing) -> Listing:
        """The listing under its full name, and no earlier than this origin loads."""
        when = listing.when if self.when is When.START else self.when
        return listing._replace(name=self.prefix + listing.name, when=when)


class Definition(NamedTuple):
    """A Markdown file with frontmatter that defines a skill, command, sub-agent or rule."""

    found_as: str
    path: str
    text: str
    front: Frontmatter

    @property
    def folder_name(self) -> str:
        return posixpath.basename(posixpath.dirname(self.found_as))

    def name_below(self, folder: str) -> str:
        """The path from a folder, without its extension."""
        return posixpath.splitext(self.found_as[len(folder) + 1 :])[0]

    def settings(self, loading: Loading, owner: str, package: Package | None = None) -> SettingsFile:
        """The frontmatter, for reading hooks, servers and permissions from it."""
        return SettingsFile(
            loading, _FrontmatterDocument(self.path, self.text, "json", self.front.fields), owner, package
        )

    def listing(
        self, kind: ListingKind, name: str, description: str, why: str, shown: Shown = Shown.WHOLE
    ) -> Listing:
        when = When.ON_DEMAND if shown is Shown.HIDDEN else When.START
        listed, line = description if shown is Shown.WHOLE else "", self.front.line_of("description")
        return Listing(kind, name, self.path, when, why, description, listed, shown, self.text, line)


def read_definition(loading: Loading, name: str, path: str) -> Definition:
    text = loading.text(path)
    front = loading.frontmatter(path, text)
    check_block_end(loading, path, front)
    _check_comment(loading, path, front)
    _check_repeated_key(loading, path, front)
    _check_run_on(loading, path, front)
    return Definition(name, path, text, front)


def _check_comment(loading: Loading, path: str, front: Frontmatter) -> None:
    found = _HASH_IN_DESCRIPTION.search(front.source or "")
    if found and front.text("description") == found[1].strip():
        message, line = "a `#` starts a comment in the description", front.line_of("description")
        effect, remedy = "The model gets only the words before it.", "Put the value in quotes."
        loading.report(ProblemKind.FRONTMATTER, path, line, "comment", message, effect, remedy)


def _check_run_on(loading: Loading, path: str, front: Frontmatter) -> None:
    """A key that is put into the middle of a wrapped text takes the rest of it for its own value."""
    found = _RUNS_ON.search(front.source or "")
    if found and " " in front.text(found[1]):
        message = f"the indented text below {quoted([found[1]])} is read as a part of its value"
        effect = "That value is spoilt, and the key that the text belongs to goes without it."
        remedy, line = "Move the text up to its own key, such as `description`.", front.line_of(found[1])
        loading.report(ProblemKind.FRONTMATTER, path, line, "run-on", message, effect, remedy)


def _check_repeated_key(loading: Loading, path: str, front: Frontmatter) -> None:
    if key := repeated_key(front.source or ""):
        message, line = f"the frontmatter sets {quoted([key])} twice", front.line_of(key)
        effect = "That is not valid YAML. A client takes only the last, or refuses the file."
        loading.report(ProblemKind.FRONTMATTER, path, line, "twice", message, effect, "Keep one.")


def check_block_end(
    loading: Loading, path: str, front: Frontmatter, kind: ProblemKind = ProblemKind.FRONTMATTER
) -> None:
    if front.cut_off:
        message = "the `---` inside this line ends the frontmatter"
        effect = f"{loading.client} takes what follows for text, and none of its keys count."
        loading.report(kind, path, front.last_line, "end", message, effect, "Write fewer hyphens here.")


def check_block_start(loading: Loading, kind: ListingKind, definition: Definition) -> None:
    """For a client that takes a definition without frontmatter, and so says nothing of one that it missed."""
    if fault := missed_block(definition.front):
        effect = (
            f"{loading.client} takes it for text, so the {kind} loses its description and its other keys."
        )
        loading.report(ProblemKind.FRONTMATTER, definition.path, 1, "start", fault, effect, BLOCK_REMEDY)


def missed_block(front: Frontmatter) -> str:
    """Why a block that was meant as frontmatter is none, if there is such a block."""
    if front.source is not None or not _MEANT_BLOCK.match(front.body[:_MAX_LOOK_AHEAD]):
        return ""
    return (
        f"the frontmatter {'is never closed' if front.body.startswith('---') else 'does not start the file'}"
    )


def markdown_below(loading: Loading, folder: str, max_depth: int = 64) -> Iterator[Definition]:
    for name, path in loading.walk(folder, max_depth):
        if name.endswith(".md"):
            yield read_definition(loading, name, path)


def skills_below(
    loading: Loading, folder: str, depths: range, *, hidden: bool = True
) -> Iterator[Definition]:
    """Each SKILL.md that lies one of `depths` folders down. `hidden` admits folders that start with a dot."""
    files = dict(loading.walk(folder))
    skill_folders = {name.removesuffix(f"/{SKILL_FILE}") for name in files} - {folder}
    for name, path in files.items():
        *folders, base = name[len(folder) + 1 :].split("/")
        if not skill_folders.isdisjoint(ancestors(posixpath.dirname(name))):
            loading.companions.add(path)
        if base == SKILL_FILE and len(folders) in depths:
            if hidden or not any(step.startswith(".") for step in folders):
                yield read_definition(loading, name, path)
        elif base.lower() == SKILL_FILE.lower() and "/".join([folder, *folders[:1]]) not in skill_folders:
            remedy = f"Move it to {folder}/NAME/{SKILL_FILE}; letter case counts."
            drop(loading, ListingKind.SKILL, path, "it is not where a skill is looked for", remedy)
        elif not folders and base.endswith(".md") and _is_flat_skill(loading.tree.stored(path)[0]):
            remedy = f"Move it to {folder}/{base.removesuffix('.md')}/{SKILL_FILE}."
            drop(loading, ListingKind.SKILL, path, "a skill needs a folder of its own", remedy)


def _is_flat_skill(data: bytes) -> bool:
    """With `triggers` it is in OpenHands' own format, which needs no folder."""
    return data.startswith(b"---") and b"\ntriggers:" not in data


def read_skill(loading: Loading, folder: str, *, shares_folder: bool = False) -> Definition | None:
    """The skill in a folder, whose other files join the set-up.

    `shares_folder` is for a repository's or a plugin's root, of which only the usual parts are the skill's.
    """
    found = loading.find(name := join(folder, SKILL_FILE))
    if not found.is_file:
        return None
    for part in ("assets", "references", "scripts") if shares_folder else ("",):
        loading.add_companions(join(folder, part))
    return read_definition(loading, name, found.path)


def drop(loading: Loading, kind: ListingKind, path: str, why: str, remedy: str, line: int = 1) -> None:
    loading.leave_out(path, why)
    effect = f"{loading.client} does not offer this {kind}."
    loading.report(ProblemKind.DROPPED_DEFINITION, path, line, kind, why, effect, remedy)


def has_fields(loading: Loading, kind: ListingKind, definition: Definition, *keys: str) -> bool:
    """Whether the frontmatter gives text for each key. If not, the definition is reported as dropped."""
    front, missing = definition.front, [key for key in keys if not definition.front.text(key).strip()]
    remedy = f"Start the file with a `---` block that has {' and '.join(f'`{key}`' for key in keys)}."
    if front.source is None and posixpath.basename(definition.found_as).lower() == "readme.md":
        loading.leave_out(definition.path, "it has no frontmatter")
        return False
    if front.error:
        why, remedy = f"its frontmatter can't be read: {front.error.problem}", "Put the value in quotes."
    elif not missing:
        return True
    elif front.body.startswith("\ufeff---"):
        why, remedy = "a byte order mark hides its frontmatter", "Save it as UTF-8 without one."
    elif why := missed_block(front):
        remedy = BLOCK_REMEDY
    else:
        why = "it has no frontmatter" if front.source is None else f"it has no `{missing[0]}` text"
    drop(loading, kind, definition.path, why, remedy, front.error_line)
    return False


def add_listing(loading: Loading, listing: Listing) -> None:
    """Add a listing. It replaces an earlier one of the same kind and name."""
    key = (listing.kind, listing.name)
    rivals = loading.listings if key in loading.listed_names else []
    if earlier := next((each for each in rivals if (each.kind, each.name) == key), None):
        loading.listings.remove(earlier)
        if earlier.text != listing.text:
            loading.leave_out(earlier.path, f"{listing.path} has the same name")
        # One folder may override another on purpose, but not itself.
        if earlier.text != listing.text and earlier.why == listing.why != USER_CALLS:
            message = f"the {listing.kind} in {earlier.path} has the same name"
            effect, kind = f"{loading.client} offers only one of the two.", ProblemKind.IGNORED_SETTING
            loading.report(kind, listing.path, 1, "same name", message, effect, "Rename one.")
    loading.listed_names.add(key)
    loading.listings.append(listing)
