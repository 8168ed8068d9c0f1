"""Looking up paths in a tree. Links are followed inside the repository, and never out of it."""

import operator
import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property
from itertools import compress, filterfalse, repeat
from typing import NamedTuple, Self

MAX_FILE_BYTES = 8 * 1024 * 1024
MAX_LINK_HOPS = 40


class EntryType(StrEnum):
    FILE = "file"
    EXECUTABLE = "executable"
    LINK = "link"
    FOLDER = "folder"
    SUBMODULE = "submodule"


class PathFault(StrEnum):
    MISSING = "missing"
    DANGLING = "dangling"  # a link names something that is missing
    LOOP = "loop"
    OUTSIDE = "outside"
    SUBMODULE = "submodule"  # in another repository, so unknown


class Resolved(NamedTuple):
    path: str  # where the name leads, or would lead
    entry: EntryType | None  # never a link; None exactly when there is a fault
    fault: PathFault | None = None
    links: tuple[str, ...] = ()  # those passed on the way

    @property
    def is_file(self) -> bool:
        return self.entry in (EntryType.FILE, EntryType.EXECUTABLE)


class _Lineage(NamedTuple):
    parent: "Tree"
    added: list[str]
    removed: set[str]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def ancestors(folder: str) -> list[str]:
    """The folders from the root down to this one, both included."""
    names = folder.split("/") if folder else []
    return ["/".join(names[:count]) for count in range(len(names) + 1)]


def is_below(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/") if folder else bool(path)


class Tree(ABC):
    """Paths are from the repository root, with `/`; the root is "". Close a tree when done with it."""

    def __init__(self, root: str, commit: str | None, paths: list[str]) -> None:
        self.root = root
        self.commit = commit  # or the id of a bare tree; None for the working tree
        self.paths = sorted(paths)  # every file, link and submodule
        self._resolved: dict[str, Resolved] = {}
        self._matched: dict[re.Pattern[str], list[str]] = {}
        self._named: dict[str, list[str]] = {}
        self._lineage: _Lineage | None = None

    @abstractmethod
    def entry(self, path: str) -> EntryType | None:
        """What is at a path whose folders are not links."""

    @abstractmethod
    def stored(self, path: str) -> tuple[bytes, int]:
        """A file's first MAX_FILE_BYTES or a link's target, and the whole size. No link is followed."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def resolve(self, path: str) -> Resolved:
        if path not in self._resolved:
            self._resolved[path] = self._resolve(path)
        return self._resolved[path]

    def _resolve(self, path: str) -> Resolved:
        if path.startswith("/"):
            return Resolved(path, None, PathFault.OUTSIDE)
        # Most paths lie in a folder that has been looked up, and the walk can start there.
        folder, _, unwalked = path.rpartition("/")
        start = self._resolved.get(folder)
        if start is None or start.entry is not EntryType.FOLDER:
            start, unwalked = Resolved("", EntryType.FOLDER), path
        # Each name still to walk, and whether a link asked for it.
        pending = [(name, False) for name in reversed(unwalked.split("/"))]
        here, entry, links = start.path, EntryType.FOLDER, list(start.links)

        def failed(place: str, fault: PathFault) -> Resolved:
            rest = "/".join(name for name, _ in reversed(pending))
            return Resolved(join(place, rest), None, fault, tuple(links))

        while pending:
            name, linked = pending.pop()
            absent = PathFault.DANGLING if linked else PathFault.MISSING
            if entry is not EntryType.FOLDER:
                return failed(join(here, name), absent)
            if name in ("", "."):
                continue
            if name == "..":
                if not here:
                    return failed("..", PathFault.OUTSIDE)
                here = here.rpartition("/")[0]
                continue
            step = join(here, name)
            found = self.entry(step)
            if found is None:
                return failed(step, absent)
            if found is EntryType.SUBMODULE:
                return failed(step, PathFault.SUBMODULE)
            if found is not EntryType.LINK:
                here, entry = step, found
                continue
            links.append(step)
            if len(links) > MAX_LINK_HOPS:
                return failed(step, PathFault.LOOP)
            target = self.stored(step)[0][:4096].decode(errors="surrogateescape")
            if target.startswith("/"):
                return failed(target, PathFault.OUTSIDE)
            pending += [(part, True) for part in reversed(target.split("/"))]
        return Resolved(here, entry, None, tuple(links))

    def is_file(self, path: str) -> bool:
        return self.resolve(path).is_file

    def is_folder(self, path: str) -> bool:
        return self.resolve(path).entry is EntryType.FOLDER

    def read(self, path: str) -> bytes | None:
        """At most MAX_FILE_BYTES of the file that a path leads to; None if it leads to none."""
        found = self.resolve(path)
        return self.stored(found.path)[0] if found.is_file else None

    def same(self, path: str, other: "Tree") -> bool:
        """Whether both trees have the same file or link at a path, or neither has one."""

        def state(tree: Tree) -> object:
            entry = tree.entry(path)
            return (
                None if entry in (None, EntryType.FOLDER, EntryType.SUBMODULE) else (entry, tree.stored(path))
            )

        return state(self) == state(other)

    def under(self, folder: str) -> list[str]:
        """The listed paths below a folder, at any depth. No link is followed."""
        if not folder:
            return self.paths
        # "0" is the character after "/".
        return self.paths[bisect_left(self.paths, f"{folder}/") : bisect_left(self.paths, f"{folder}0")]

    def starting_with(self, prefix: str) -> list[str]:
        """The listed paths that start with this text."""
        return self.paths[bisect_left(self.paths, prefix) : bisect_left(self.paths, f"{prefix}\U0010ffff")]

    def in_any_case(self, path: str) -> list[str]:
        """The files that this path would name on a file system that ignores letter case."""
        if path.lower() not in self._lowered_set:
            return []
        return [each for each in self.containing(path) if each.lower() == path.lower() and self.is_file(each)]

    def children(self, folder: str) -> list[str]:
        """The names in a folder whose path holds no link."""
        prefix, names = f"{folder}/" if folder else "", set()
        at = bisect_left(self.paths, prefix)
        while at < len(self.paths) and self.paths[at].startswith(prefix):
            name, slash, _ = self.paths[at][len(prefix) :].partition("/")
            names.add(name)
            at = bisect_left(self.paths, f"{prefix}{name}0") if slash else at + 1
        return sorted(names)

    def walk(self, folder: str, max_depth: int = 64) -> Iterator[tuple[str, Resolved]]:
        """Each file and faulty link below a folder, by the name it has there. A folder is entered once."""
        entered: set[str] = set()

        def visit(name: str, found: Resolved, depth: int) -> Iterator[tuple[str, Resolved]]:
            if found.entry is not EntryType.FOLDER:
                if found.fault is not PathFault.MISSING and not (depth == 0 and found.is_file):
                    yield name, found
            elif found.path not in entered and depth < max_depth:
                entered.add(found.path)
                for child in self.children(found.path):
                    below = self.resolve(join(found.path, child))
                    if found.links:
                        below = below._replace(links=found.links + below.links)
                    yield from visit(join(name, child), below, depth + 1)

        return visit(folder, self.resolve(folder), 0)

    def named(self, name: str) -> list[str]:
        """Every file, link or folder, at any depth, whose path ends with this name."""
        if name not in self._named:
            found = self._find_named(name)
            if self._lineage:
                parent, _, removed = self._lineage
                found.update(
                    path
                    for path in parent.named(name)
                    if self._lists_below(path) or (path not in removed and not parent._lists_below(path))
                )
            self._named[name] = sorted(found)
        return self._named[name]

    def _find_named(self, name: str) -> set[str]:
        found: set[str] = set()
        text, needle = self._joined, f"/{name}"
        at = text.find(needle)
        while at >= 0:
            end = at + len(needle)
            if text[end] in "/\0":
                found.add(text[text.rfind("\0", 0, at) + 2 : end])
            at = text.find(needle, end)
        return found

    def descend_from(self, parent: "Tree") -> list[str]:
        """Returns the paths that the parent lacks. From now on, searches build on the parent's answers."""
        if self._lineage is None or self._lineage.parent is not parent:
            ours, theirs = (
                (set(), set()) if self.paths == parent.paths else (set(self.paths), set(parent.paths))
            )
            self._lineage = _Lineage(parent, sorted(ours - theirs), theirs - ours)
            vars(self).pop("_joined", None)
        return self._lineage.added

    def differing_from(self, parent: "Tree") -> set[str]:
        """The paths that only one of the two trees lists."""
        added = self.descend_from(parent)
        return {*added, *(self._lineage.removed if self._lineage else ())}

    def matching(self, expression: re.Pattern[str], literal: str, start: str = "") -> list[str]:
        """The listed paths whose start matches, in order.

        In some letter case, each of them must hold the literal text and begin with the folders of `start`.
        """
        if expression not in self._matched:
            if self._lineage is None:
                near = self._below_any_case(start) if start else self.containing(literal)
                found = list(filter(expression.match, near))
            else:
                parent, added, removed = self._lineage
                kept = filterfalse(removed.__contains__, parent.matching(expression, literal, start))
                found = sorted([*kept, *filter(expression.match, added)])
            self._matched[expression] = found
        return self._matched[expression]

    def _below_any_case(self, path: str) -> list[str]:
        """The listed paths that are this one, or lie below it."""
        places = [""]
        for name in path.lower().split("/"):
            places = [
                join(each, child) for each in places for child in self.children(each) if child.lower() == name
            ]
        return sorted(found for place in places for found in self.under(place) or [place])

    def containing(self, text: str) -> list[str]:
        """The listed paths that hold this text, in any letter case."""
        return list(compress(self.paths, map(operator.contains, self._lowered, repeat(text.lower()))))

    @cached_property
    def _lowered(self) -> list[str]:
        return list(map(str.lower, self.paths))

    @cached_property
    def _lowered_set(self) -> frozenset[str]:
        return frozenset(self._lowered)

    @cached_property
    def _joined(self) -> str:
        """The paths that no parent has. One search of one string is far quicker than a loop over 80,000."""
        return "\0/" + "\0/".join(self._lineage.added if self._lineage else self.paths) + "\0"

    def _lists_below(self, folder: str) -> bool:
        at = bisect_left(self.paths, f"{folder}/")
        return at < len(self.paths) and self.paths[at].startswith(f"{folder}/")
