"""Glob and gitignore patterns.

The glob libraries build expressions that backtrack, so one pattern in a pull request (`*a*a*a…b`) could
stall the check. Here every wildcard but the last commits to its first match, which loses no match and
bounds the work by the pattern's length times the path's.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import chain, takewhile
from typing import NamedTuple

from reran_core.text import decode_lossy
from rerunner.git import Tree, ancestors, join

MAX_EXPANSIONS = 1000
MAX_PATTERN_LENGTH = 1024

_BRACES = re.compile(r"\{([^{}]+)\}")
_TOKEN = re.compile(r"\\.|\[[!^]?+\]?+(?>(?:\[:[a-z]++:\]|\\.|[^\]\\])*)\]|.", re.DOTALL)
_RANGE = re.compile(r"\\?(.)(?:-\\?(.))?", re.DOTALL)
_CLASS = re.compile(r"\[:([a-z]+):\]")
_CLASSES = {
    "alnum": "a-zA-Z0-9", "alpha": "a-zA-Z", "blank": r" \t", "cntrl": r"\x00-\x1f\x7f", "digit": "0-9",
    "graph": "!-~", "lower": "a-z", "print": " -~", "punct": r"!-/:-@\[-`{-~", "space": r" \t\n\r",
    "upper": "A-Z", "xdigit": "0-9a-fA-F",
}  # fmt: skip
_PLAIN_NAME = re.compile(r"[\w.-]+", re.ASCII)
_NOTHING = "(?!)"
_FOLDERS = "(?:[^/]*+/)*?"
_LAST_FOLDERS = "(?s:.*/)?"  # greedy, since most patterns are about a path's end


def split_commas(text: str) -> list[str]:
    """Split at the commas that are not inside braces."""
    parts, start, depth = [], 0, 0
    for mark in re.finditer(r"[{},]", text):
        depth += {"{": 1, "}": -1, ",": 0}[mark[0]]
        if mark[0] == "," and depth == 0:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return [part.strip() for part in (*parts, text[start:]) if part.strip()]


def expand_braces(patterns: Iterable[str]) -> list[str]:
    """`*.{c,h}` gives `*.c` and `*.h`. Past MAX_EXPANSIONS, braces stay as they are."""
    pending, done, spare = list(patterns)[::-1], [], MAX_EXPANSIONS
    while pending:
        pattern = pending.pop()
        braces = _BRACES.search(pattern) if len(pattern) <= MAX_PATTERN_LENGTH else None
        choices = braces[1].split(",") if braces else []
        if braces and len(choices) <= spare:
            spare -= len(choices)
            before, after = pattern[: braces.start()], pattern[braces.end() :]
            pending += [before + choice.strip() + after for choice in reversed(choices)]
        else:
            done.append(pattern)
    return list(dict.fromkeys(done))


def _character(token: str) -> str:
    if token == "?":
        return "[^/]"
    if token == "[":
        return _NOTHING
    if token[0] != "[":
        return re.escape(token[-1])
    negated = token[1] in "!^"
    parts = _CLASS.split(token[1 + negated : -1])
    if not _CLASSES.keys() >= set(parts[1::2]):
        return _NOTHING
    ranges = [(low, high or low) for part in parts[::2] for low, high in _RANGE.findall(part)]
    members = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in ranges if low <= high)
    members += "".join(_CLASSES[name] for name in parts[1::2])
    return f"(?!/)[{'^' * negated}{members}]" if members else _NOTHING


def _separated(runs: list[str], wildcard: str, last: str) -> str:
    if len(runs) == 1:
        return runs[0]
    return runs[0] + "".join(f"(?>{wildcard}{run})" for run in runs[1:-1]) + last + runs[-1]


def _name(pattern: str) -> str:
    runs = [""]
    for token in _TOKEN.findall(pattern):
        if token == "*":
            runs.append("")
        else:
            runs[-1] += _character(token)
    return rf"(?>(?=[^/]){_separated(runs, '[^/]*?', '[^/]*')}(?:/|\Z))"


def _expression(pattern: str) -> str:
    """Matches the start of a path, up to the end of one of its names."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        return _NOTHING
    names = pattern.split("/")
    runs = [""]
    for name in [*names, "*"] if names[-1] == "**" else names:
        if name == "**":
            runs.append("")
        else:
            runs[-1] += _name(name)
    return _separated(runs, _FOLDERS, _LAST_FOLDERS)


def _longest_literal(pattern: str) -> str:
    """Text that every matching path holds: a cheap first sieve."""
    tokens = _TOKEN.findall(pattern[:MAX_PATTERN_LENGTH].replace("**/", "*"))
    plain = "".join(token if len(token) == 1 and token.isascii() else "*" for token in tokens)
    return max(re.split(r"[*?]", plain), key=len)


def path_matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Whether a whole path matches one of these globs. Letter case counts, and `*` matches a leading dot."""
    expressions = [re.compile(_expression(p.removeprefix("./"))) for p in expand_braces(patterns)]
    return lambda path: any(expression.fullmatch(path) for expression in expressions)


def glob_paths(tree: Tree, folder: str, patterns: Iterable[str]) -> list[str]:
    """The paths below a folder that match one of these globs from there."""
    globs = expand_braces(pattern.removeprefix("./") for pattern in patterns)
    return union(_below(tree, folder, rf"{_expression(glob)}\Z", glob) for glob in globs)


def union(sorted_lists: Iterable[list[str]]) -> list[str]:
    lists = list(filter(None, sorted_lists))
    return lists[0] if len(lists) == 1 else list(dict.fromkeys(sorted(chain(*lists))))


def _below(tree: Tree, folder: str, expression: str, glob: str) -> list[str]:
    fixed = "/".join(takewhile(_PLAIN_NAME.fullmatch, glob.split("/")))
    whole = re.compile(re.escape(f"{folder}/" if folder else "") + expression)
    return tree.matching(whole, _longest_literal(glob), join(folder, fixed))


class _Line(NamedTuple):
    negated: bool
    glob: str
    expression: re.Pattern[str]


@lru_cache(maxsize=4096)
def _gitignore_line(line: str, flags: str) -> _Line:
    pattern = line.removeprefix("!")
    folder_only, pattern = pattern.endswith("/"), pattern.removesuffix("/")
    glob = pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"
    expression = re.compile(f"(?{flags}:{_expression(glob)})" + "(?<=/)" * folder_only)
    return _Line(line.startswith("!"), glob, expression)


def _without_trailing_spaces(line: str) -> str:
    """A space that a backslash escapes stays."""
    kept = line.rstrip(" ")
    is_escaped = (len(kept) - len(kept.rstrip("\\"))) % 2
    return line[: len(kept) + is_escaped]


class Gitignore:
    """Patterns with the meaning that they have in a `.gitignore`."""

    def __init__(self, lines: Iterable[str], *, any_case: bool = False) -> None:
        flags = "i" if any_case else ""
        kept = (_without_trailing_spaces(line) for line in lines if not line.startswith("#"))
        self._lines = [_gitignore_line(line, flags) for line in kept if line]

    def matches(self, path: str) -> bool:
        """A matched folder takes all that is in it, whatever a later `!` says of that."""
        for end in [slash.end() for slash in re.finditer("/", path)] + [len(path)]:
            lines = (line for line in reversed(self._lines) if line.expression.fullmatch(path, 0, end))
            if (last := next(lines, None)) and not last.negated:
                return True
        return False

    def paths(self, tree: Tree, folder: str) -> list[str]:
        """The paths below a folder that match from there."""
        start, wanted = len(folder) + bool(folder), (line for line in self._lines if not line.negated)
        below = union(_below(tree, folder, line.expression.pattern, line.glob) for line in wanted)
        if any(line.negated for line in self._lines):
            return [path for path in below if self.matches(path[start:])]
        return below


def is_ignored(tree: Tree, path: str) -> bool:
    """Whether a `.gitignore` covers a path: such a file may well exist where the client runs."""
    return any(
        _parsed_gitignore(tree.read(join(folder, ".gitignore")) or b"").matches(
            path[len(folder) + bool(folder) :]
        )
        for folder in ancestors(path.rpartition("/")[0])
    )


@lru_cache(maxsize=256)
def _parsed_gitignore(data: bytes) -> Gitignore:
    return Gitignore(decode_lossy(data).splitlines())


def names_ignored_files(tree: Tree, patterns: Iterable[str]) -> bool:
    """Whether git ignores what one of these globs would match, as it does a build's output."""
    for pattern in expand_braces(patterns):
        sample = re.sub(r"[*?]+", "x", pattern.removeprefix("./").replace("**/", "").strip("/"))
        is_anywhere = pattern.startswith("**/") or "/" not in pattern
        folders = [name.rpartition("/")[0] for name in tree.named(".gitignore")] if is_anywhere else [""]
        if any(is_ignored(tree, join(folder, f"{sample}/x")) for folder in folders):
            return True
    return False
