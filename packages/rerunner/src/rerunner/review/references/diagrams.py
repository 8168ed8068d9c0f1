"""The files that a text draws as a tree, with `├──` and `└──`."""

import posixpath
import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from rerunner.git import Tree, ancestors, join
from rerunner.review.references.mentions import MAX_MENTIONS, Mention, MentionKind

_BRANCH = re.compile(r"[\s│|]{0,200}+[├└]──? ?(\S*+)(.*)")
_ONLY_LINES = re.compile(r"\s*+│")
_PLAIN_NAME = re.compile(r"[\w.@-][\w.@/-]*")
_MAY_BE_ABSENT = re.compile(
    r"(?i)\b(?:planned|future|todo|tbd|soon|optional|if |when |e\.g|example|new\b|removed|deleted|deprecated"
    r"|legacy|generated|created|written|built|(?:git-?)?ignored|local|untracked|runtime|not )"
)
# A drawing is of this repository if it has this many of its files, and lacks few.
_LEAST_PRESENT, _PRESENT_TO_ONE_ABSENT = 4, 2


class _Entry(NamedTuple):
    path: str  # from the drawing's top
    mention: Mention
    is_meant: bool


def drawn_mentions(tree: Tree, file: str, text: str) -> Iterator[Mention]:
    """The entries that are absent, though the folder that they are drawn in is there."""
    lines = text.split("\n")[:MAX_MENTIONS] if "└─" in text or "├─" in text else []
    is_drawn = [bool(_BRANCH.match(line) or _ONLY_LINES.match(line)) for line in lines]
    for drawn, those in groupby(range(len(lines)), is_drawn.__getitem__):
        if drawn:
            numbers = list(those)
            title = "".join(lines[max(numbers[0] - 1, 0)].split()[:1])
            yield from _absent(tree, file, title, list(_entries(lines, numbers)))


def _entries(lines: list[str], numbers: list[int]) -> Iterator[_Entry]:
    above: list[tuple[int, str]] = []
    for number in numbers:
        if found := _BRANCH.match(lines[number]):
            above = [*((at, name) for at, name in above if at < found.start(1)), (found.start(1), found[1])]
            if all(_PLAIN_NAME.fullmatch(name) and name.strip(".") for _, name in above):
                path = posixpath.join(*(name for _, name in above))
                mention = Mention(MentionKind.PATH, path, number, *found.span(1), is_drawn=True)
                yield _Entry(path, mention, not _MAY_BE_ABSENT.search(found[2]))


def _absent(tree: Tree, file: str, title: str, entries: list[_Entry]) -> Iterator[Mention]:
    """The line above a drawing may name a folder, the repository itself, or nothing."""

    def is_there(folder: str, path: str) -> bool:
        return bool(tree.resolve(join(folder, path)).entry)

    tops = [title.rstrip("/"), ""] if _PLAIN_NAME.fullmatch(title) and title.strip("./") else [""]
    starts = [(folder, top) for folder in ancestors(posixpath.dirname(file))[::-1] for top in tops]
    folder, top = max(starts, key=lambda start: sum(is_there(join(*start), each.path) for each in entries))
    start = join(folder, top)
    absent = [
        each
        for each in entries
        if not is_there(start, each.path) and is_there(start, posixpath.dirname(each.path.rstrip("/")))
    ]
    present = sum(is_there(start, each.path) for each in entries)
    if present >= max(_LEAST_PRESENT, _PRESENT_TO_ONE_ABSENT * len(absent)):
        yield from (each.mention._replace(name=join(top, each.path)) for each in absent if each.is_meant)
