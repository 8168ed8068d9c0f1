"""The references that a change breaks, by removing or renaming what they name."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from urllib.parse import quote

from rerunner.git import Tree, ancestors, is_below
from rerunner.review.changes.records import LoadedSide
from rerunner.review.content import readable
from rerunner.review.references import commands
from rerunner.review.references.claims import is_pointed_at, is_refilled
from rerunner.review.references.history import History
from rerunner.review.references.mentions import COMMANDS, EVERY_LINE, FILES, PROGRAMS, Mention, MentionKind
from rerunner.review.references.names import Names, variables
from rerunner.review.references.records import Fate, Reference, Referrer
from rerunner.review.references.rules import RESTRICTIONS, covered_files, is_covered
from rerunner.setup.globs import is_ignored
from rerunner.setup.records import Agent, Permission

_MAX_NAMES = 300  # past this, reading a file's references is quicker than searching it for each name
_MAX_FOLLOWED = 100  # of the removed files that one rule covered
# A file that each user makes from such a one is ignored, and still there.
_PATTERN_FILE = re.compile(r"(?i)example|sample|template|\.(?:dist|default|tmpl|in)\b")
_BY = "this change"


class Removals:
    """What a change removes and renames."""

    def __init__(self, base: LoadedSide, head: LoadedSide, history: History) -> None:
        self._sides, self._base, self._head, self._history = (base, head), base.tree, head.tree, history
        self.old_names, self.new_names = Names(base), Names(head)
        self._removed: defaultdict[str, list[str]] = defaultdict(list)
        differing = head.tree.differing_from(base.tree)
        for path in filter(base.tree.entry, sorted(differing)):
            self._removed[posixpath.basename(path)].append(path)
        # The names of the files and folders that only one side has.
        self._words = {
            spelling
            for each in {folder for path in differing for folder in ancestors(path)[1:]}
            if base.tree.entry(each) != head.tree.entry(each)
            for spelling in (posixpath.basename(each), quote(posixpath.basename(each), errors="replace"))
        }
        self._words |= self.old_names.lost_to(self.new_names)
        if commands.differ(base.tree, head.tree):
            self._words |= {*PROGRAMS}
        self.words_for = cache(self._words_for)

    def _words_for(self, file: str) -> tuple[str, ...]:
        """Words that mark the lines whose references may fare differently. In a large set-up, few do."""
        data = self._head.read(file) or b""
        if data != self._base.read(file) or len(self._words) > _MAX_NAMES:
            return EVERY_LINE
        return tuple(sorted(filter(readable(data).__contains__, self._words))) if self._words else ()

    def fate(self, reference: Reference) -> Fate | None:
        """None unless the base had what the reference names."""
        kind = reference.mention.kind
        if kind in COMMANDS:
            return self._command_fate(reference)
        if kind not in FILES:
            return self.old_names.fate_in(self.new_names, reference.mention, self._history)
        path = next((place for place in reference.places if self._base.resolve(place).entry), None)
        if not (path := path or self._named_by_its_end(reference)):
            return None
        went, is_sure = self._destination(self._base.resolve(path).path)
        return path_fate(self._head, reference, Fate(_BY, path, went, is_sure))

    def unguarded(self) -> Iterator[tuple[Agent, Permission, str, str]]:
        """Each rule that forbade a file or asked about it, with the file and its unguarded new place."""
        removed = {path for paths in self._removed.values() for path in paths}
        for old, new in zip(*(side.contexts for side in self._sides), strict=True) if removed else ():
            kept = {(each.effect, each.rule) for each in old.permissions if each.effect in RESTRICTIONS}
            for rule in new.permissions:
                files = covered_files(rule.rule) if (rule.effect, rule.rule) in kept else None
                gone = [path for path in files.paths(self._base, "") if path in removed] if files else []
                renamed_first = sorted(gone, key=lambda path: path not in self._renames())
                for path in renamed_first[:_MAX_FOLLOWED]:
                    went, _ = self._destination(path)
                    if went and not is_covered(went, rule.rule, new.permissions):
                        yield new.agent, rule, path, went
                        break

    def unset_variables(self) -> Iterator[tuple[Reference, Fate]]:
        """The uses, with no default, of variables that the settings no longer set."""
        base, head = self._sides
        files = {path for side in self._sides for context in side.contexts for path in context.settings_files}
        if all(self._base.read(path) == self._head.read(path) for path in files):
            return
        old, new = variables(base, files), variables(head, files)
        readers = {path: context.agent for context in head.contexts[::-1] for path in context.texts}
        for name in sorted(old.keys() - new.keys()):
            went = next((each for each in new if each not in old and new[each] == old[name]), "")
            use = re.compile(rf"\$\{{?({re.escape(name)})\b(?!:?[-+=])")
            for path, agent in readers.items():
                text = readable(self._head.stored(path)[0])
                if use.search(text) and f"{name}=" not in text:
                    mentions = [
                        Mention(MentionKind.VARIABLE, name, number, *found.span(1), declared=True)
                        for number, line in enumerate(text.split("\n"))
                        for found in use.finditer(line)
                    ]
                    reference = Reference(Referrer(path, text, (agent,)), mentions, [])
                    yield reference, Fate(_BY, went=went, is_sure=False)

    def _command_fate(self, reference: Reference) -> Fate | None:
        mention = reference.mention
        for file in sorted(
            {*reference.places, *commands.manifests(self._base, mention, reference.referrer.path)}
        ):
            before = self._base.read(file) or b""
            if commands.definitions(mention.kind, before).get(mention.name) is not None:
                return Fate(_BY, went=commands.new_name(mention, before, self._head.read(file) or b"") or "")
        return None

    def _named_by_its_end(self, reference: Reference) -> str | None:
        name = reference.mention.name
        path = named_by_its_end(self._head, reference, self._removed.get(posixpath.basename(name), ()))
        was_named = path and name.encode(errors="replace") in (
            self._base.read(reference.referrer.path) or b""
        )
        return path if was_named else None

    def _renames(self) -> dict[str, str]:
        return self._history.renames(self._base.commit or "HEAD", self._head.commit)

    def _destination(self, path: str) -> tuple[str, bool]:
        """Before `git add`, git sees no move. So a new file of the same name counts too."""
        went, is_sure = destination(path, self._renames())
        if went:
            return went, is_sure
        added = [each for each in self._head.named(posixpath.basename(path)) if not self._base.entry(each)]
        if len(added) != 1:
            return "", False
        files = self._base.under(path) or [path]
        return added[0], all(
            self._base.read(each) == self._head.read(added[0] + each[len(path) :]) for each in files
        )


def named_by_its_end(tree: Tree, reference: Reference, removed: Iterable[str]) -> str | None:
    """The one removed file that `utils/a.ts` or `a.ts` can have meant."""
    name, referrer = reference.mention.name.removeprefix("./"), reference.referrer
    paths = [path for path in removed if path.endswith(f"/{name}")]
    if len(paths) != 1 or tree.named(name):
        return None
    home = referrer.plugin if referrer.skill is None else referrer.skill
    is_own = home is not None and is_below(paths[0], home) and not name.startswith(".")
    # Otherwise it is a file of the project where the text is used.
    return paths[0] if is_own or not referrer.is_published or name.count("/") > 1 else None


def destination(path: str, renames: dict[str, str]) -> tuple[str, bool]:
    """Where a file went, or most of a folder's files; and whether all that were moved went there."""
    if path in renames:
        return renames[path], True
    moved = {old[len(path) :]: new for old, new in renames.items() if is_below(old, path)}
    folders = Counter(new.removesuffix(rest) for rest, new in moved.items() if new.endswith(rest))
    folder, count = next(iter(folders.most_common(1)), ("", 0))
    return (folder, count == len(moved)) if 2 * count > len(moved) else ("", False)


def path_fate(tree: Tree, reference: Reference, fate: Fate) -> Fate | None:
    """The fate of a removed path, unless the mention may still lead somewhere."""
    mention = reference.mention
    is_emptied = mention.name.endswith("/") and not fate.went and tree.is_folder(posixpath.dirname(fate.was))
    if is_emptied and is_refilled(reference.referrer.text, reference.mentions):
        return None
    # `./.mcp.json` is how a text speaks of a tool's file in whichever project.
    name = re.sub(r"^\./(?=\.\w[^/]*$)", "", mention.name).rstrip("/")
    # A name alone, or the end of a path, still leads to any file that has it. A rule's is anchored.
    is_loose = mention.kind is MentionKind.PATH and not (mention.rule and "/" in mention.rule)
    if is_loose and {*tree.named(name)} - {fate.went if "/" in name else None}:
        referrer = reference.referrer
        if referrer.offered_as or not any(is_pointed_at(referrer.text, each) for each in reference.mentions):
            return None
        fate = fate._replace(is_sure=False)
    if is_ignored(tree, fate.was) or is_ignored(tree, f"{fate.was}/x"):
        is_made_locally = _PATTERN_FILE.search(fate.went) or ".local" in fate.was or ".env" in fate.was
        # Something may still put a file at the old place.
        return fate._replace(is_sure=False) if fate.went and not is_made_locally else None
    # git takes any two empty files for one that moved.
    return fate._replace(is_sure=False) if fate.went and tree.read(fate.went) == b"" else fate
