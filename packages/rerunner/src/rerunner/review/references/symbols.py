"""The functions, types and constants that a project's own set-up names, and that its code no longer has.

A name is dead if the code defined it when the text took it up, and no source file holds it now. Merely to
have occurred is no evidence, since code is full of other systems' names.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import islice

from rerunner.git import Tree
from rerunner.review.changes.records import LoadedSide
from rerunner.review.references.claims import is_instance
from rerunner.review.references.history import History
from rerunner.review.references.mentions import MAX_LINE, MAX_MENTIONS, Mention, MentionKind
from rerunner.review.references.records import Fate, Reference
from rerunner.review.references.unresolved import referrers
from rerunner.review.samples import is_sample
from rerunner.setup.loading import words

_MAX_NAMES = 2000  # searched for at once
_MAX_SEARCHES = 60  # of a text's history
_MAX_EARLIER_TREES = 12  # each is searched whole
_MAX_CHANGED_FILES = 500
_ENDINGS = tuple(
    sorted(
        words(
            """.c .cc .cjs .cpp .cs .dart .ex .exs .go .h .hpp .java .js .jsx .kt .lua .mjs .mts .php .py .rb
            .rs .scala .sh .svelte .swift .ts .tsx .vue .zig"""
        )
    )
)
_SOURCES = [f"*{ending}" for ending in _ENDINGS]
# Several words run together, in backticks, maybe after their owner and before their arguments.
_NAMED = re.compile(
    r"(?a)`(?:[\w.]{1,80}(?:\.|::))?(?=\w{8})(?=\w{1,80}_[^\W_]|\w{0,80}[a-z][A-Z])(\w{8,80})(?:\([^`]{0,80}\))?`"
)
_DEFINED = re.compile(
    r"(?am)(?:\b(?:def|fn|fun|func(?: \([^()\n]{1,80}\))?|function\*?|class|struct|enum|trait|interface)"
    r"|^(?:export |pub )?(?:const|static|type)|^[ \t]{1,16}(?:public|static)(?: [\w<>?\[\]]{1,60}){0,3})"
    r" (\w{8,80})(?= ?[(<:={]| extends | implements |\r?$)|^([A-Z_]{8,80})(?= ?[:=])"
)

Judged = list[tuple[Reference, Fate]]


def dead_symbols(side: LoadedSide, history: History) -> Judged:
    return _once_defined(side.tree, _named_in(side), history)


def symbols_in_change(base: LoadedSide, head: LoadedSide, history: History) -> tuple[Judged, Judged]:
    """The names that a change takes out of the code, and the dead ones that it takes out of the set-up."""
    old, new = _named_in(base), _named_in(head)
    kept = {(each.referrer.path, each.mention.name) for each in new}
    moved = {name for path, name in kept if not base.tree.is_file(path)}
    dropped = [
        each
        for each in old
        if (each.referrer.path, each.mention.name) not in kept and each.mention.name not in moved
    ]
    undefined = _no_longer_defined(base.tree, head.tree, _names(new), history)
    broken = _absent(head.tree, [each for each in new if each.mention.name in undefined], history)
    return [(each, Fate("this change")) for each in broken], _once_defined(base.tree, dropped, history)


def _named_in(side: LoadedSide) -> list[Reference]:
    instructions = {file.path for context in side.contexts for file in (*context.files, *context.deeper)}
    return [
        Reference(referrer, list(mentions), [])
        for referrer in referrers(side, lambda path: path in instructions or "/." in f"/{path}")
        if not referrer.is_published and not is_sample(referrer.path)
        for mentions in _mentions_by_name(referrer.text)
    ]


@lru_cache(maxsize=4096)
def _mentions_by_name(text: str) -> list[list[Mention]]:
    by_name: defaultdict[str, list[Mention]] = defaultdict(list)
    lines = enumerate(text.split("\n"))
    places = ((at, found) for at, line in lines if len(line) <= MAX_LINE for found in _NAMED.finditer(line))
    for number, found in islice(places, MAX_MENTIONS):
        by_name[found[1]].append(Mention(MentionKind.SYMBOL, found[1], number, *found.span(1)))
    return list(by_name.values())


def _defined_in(code: str) -> set[str]:
    return {found[1] or found[2] for found in _DEFINED.finditer(code)}


def _no_longer_defined(base: Tree, head: Tree, names: Collection[str], history: History) -> set[str]:
    """Telling which of a working tree's files have changed would take reading them all."""
    sources = (path for path in base.paths if path.endswith(_ENDINGS)) if names and head.commit else ()
    changed = (f":(literal){path}" for path in sources if not base.same(path, head))
    pathspecs = list(islice(changed, _MAX_CHANGED_FILES))
    before = _defined_in(history.lines_with(base.commit, names, pathspecs) or "").intersection(names)
    return before - _defined_in(history.lines_with(head.commit, sorted(before), pathspecs) or "")


def _names(references: Iterable[Reference]) -> Collection[str]:
    return sorted({each.mention.name for each in references})[:_MAX_NAMES]


def _absent(tree: Tree, references: list[Reference], history: History) -> list[Reference]:
    """A file's name counts too, since a module may be called after what it once defined."""
    names = _names(references)
    code = history.lines_with(tree.commit, names, _SOURCES)
    absent = set() if code is None else set(names) - set(re.findall(r"\w+", code))
    return [
        each
        for each in references
        if each.mention.name in absent and each.claim and not tree.containing(f"{each.mention.name}.")
        if not is_instance(each.referrer.text, each.claim)
    ]


def _once_defined(tree: Tree, references: list[Reference], history: History) -> Judged:
    if tree.is_file(".gitmodules"):
        return []  # the code may have moved to a submodule
    by_commit: defaultdict[str, list[Reference]] = defaultdict(list)
    for each in _absent(tree, references, history)[:_MAX_SEARCHES]:
        if commit := history.first_to_write(each.mention.name, each.referrer.path):
            by_commit[commit].append(each)
    largest = sorted(by_commit.items(), key=lambda pair: -len(pair[1]))[:_MAX_EARLIER_TREES]
    return [(each, Fate()) for commit, those in largest for each in _defined_at(commit, those, history)]


def _defined_at(commit: str, references: list[Reference], history: History) -> Iterator[Reference]:
    defined = _defined_in(history.lines_with(commit, _names(references), _SOURCES) or "")
    return (each for each in references if each.mention.name in defined)
