"""Finding `@path` in a text as Claude Code and Gemini CLI do, and telling a path from a handle."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from rerunner.setup.stretches import Kind, stretches

PROSE_EXTENSIONS = frozenset({".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst", ".adoc"})
# After a dot these are a file's type, and hardly a domain, a method or part of a library's name.
_FILE_EXTENSIONS = PROSE_EXTENSIONS | {".json", ".yaml", ".yml", ".toml", ".py", ".ts", ".tsx", ".sql"}
_BARE_FILES = frozenset({"README", "CONTRIBUTING", "CHANGELOG", "Makefile", "Dockerfile"})
_USUAL_FOLDERS = frozenset({"src", "lib", "doc", "docs", "test", "tests", "scripts", "packages", "apps"})

_POSSIBLE = re.compile(r"""(?<![A-Za-z0-9"'])@[\w./~-]""")
_WORD = re.compile(r"([A-Za-z0-9]++)\S{0,200}+(?!\S)")
_HINT_OF_A_PATH = re.compile(rf"(?i)\\|\.\.|\.(?:{'|'.join(sorted(each[1:] for each in _FILE_EXTENSIONS))})")
_CLAUDE_CODE_MENTION = re.compile(r"(?<!\S)@((?=[\w./-]|~/)(?:[^\s\\]|\\ )++)")
_GEMINI_MENTION = re.compile(r"(?<![^ \t\r\n])@([A-Za-z./][^ \t\r\n]*+)")


class Mention(NamedTuple):
    target: str
    line: int
    in_prose: bool = True  # else the client finds it only by accident


class Markdown(NamedTuple):
    text: str  # without comment blocks
    mentions: tuple[Mention, ...]


def is_prose(path: str) -> bool:
    return posixpath.splitext(path)[1].lower() in PROSE_EXTENSIONS


def looks_like_path(target: str, *, first_folder_exists: bool) -> bool:
    """Whether `@target`, which names no file, was meant to. Handles, packages and annotations were not."""
    if re.search(r"""[<>{}*$|"'`=@]|\.\.\.|…|path/to/|://""", target) or target.endswith("/"):
        return False
    names = target.split("/")
    extension = posixpath.splitext(target)[1]
    if names[0] in (".", "..") or extension.lower() == ".md" or target in _BARE_FILES:
        return len(names) > 1 or bool(target.strip("."))
    if len(names) > 1 and (first_folder_exists or names[0] in _USUAL_FOLDERS or target.startswith(".")):
        return bool(re.fullmatch(r"\.[a-z][a-z0-9]*", extension))
    # Three names could be a file inside a scoped package.
    return extension in (_FILE_EXTENSIONS if len(names) < 3 else PROSE_EXTENSIONS)


def may_import(text: str, names: Sequence[str]) -> bool:
    """False only if, however the text parses, no mention can name a file or look as if it were meant to.

    `names` are what a path could start with. Most `@` in instructions start a package's name, and telling
    that is far cheaper than parsing.
    """
    for found in _POSSIBLE.finditer(text):
        word = _WORD.match(text, found.start() + 1)
        if word is None or _HINT_OF_A_PATH.search(word[0]):
            return True
        if any(name.startswith(word[1]) for name in (*names, *_USUAL_FOLDERS, *_BARE_FILES)):
            return True
    return False


def _mentions(text: str, line: int, *, in_prose: bool = True) -> Iterator[Mention]:
    at = 0
    for found in _CLAUDE_CODE_MENTION.finditer(text):
        line, at = line + text.count("\n", at, found.start()), found.start()
        if target := found[1].partition("#")[0].replace("\\ ", " "):
            yield Mention(target, line, in_prose)


def _without_comments(block: str) -> str:
    kept, at = [], 0
    while (start := block.find("<!--", at)) >= 0 and (end := block.find("-->", start + 4)) >= 0:
        kept.append(block[at:start])
        at = end + 3
    return "".join(kept) + block[at:]


@lru_cache(maxsize=256)
def read_as_claude_code(text: str) -> Markdown:
    if "<!--" not in text and not _POSSIBLE.search(text):
        return Markdown(text, ())
    source = re.sub(r"\r\n?", "\n", text)
    lines = source.split("\n")
    removed: dict[int, str | None] = {}
    mentions: list[Mention] = []
    for kind, line, part in stretches(source):
        if kind in (Kind.PROSE, Kind.ITEM):
            if "@" in part:
                mentions += _mentions(part, line, in_prose=kind is Kind.PROSE)
        elif part.lstrip().startswith("<!--") and (rest := _without_comments(part)) != part:
            first, end = line - 1, line + part.removesuffix("\n").count("\n")
            # Whatever follows a block's comment stands on its last line.
            mentions += _mentions(rest, end)
            if kind is Kind.HTML:
                while not rest.strip() and end < len(lines) and not lines[end]:
                    end += 1
                removed |= dict.fromkeys(range(first, end))
                indent = lines[first].partition("<")[0]
                removed[first] = indent + rest.removesuffix("\n") if rest.strip() else None
    if "<!--" in text:
        kept = (removed.get(number, line) for number, line in enumerate(lines))
        text = "\n".join(line for line in kept if line is not None)
    return Markdown(text, tuple(mentions))


def backtick_regions(text: str) -> list[int]:
    """Where Gemini CLI takes code to start and end, in turn: the longest row of backticks that recurs."""
    rows = [row.span() for row in re.finditer("`+", text)]
    longest_after = [*accumulate((end - start for start, end in reversed(rows)), max, initial=0)][-2::-1]
    edges: list[int] = []
    for (start, end), later in zip(rows, longest_after, strict=True):
        while (start := max([start, *edges[-1:]])) < end:
            length = min(end - start, max(later, (end - start) // 2))
            if not length:
                break
            edges += [start, text.find("`" * length, start + length) + length]
    return edges


@lru_cache(maxsize=256)
def read_as_gemini(text: str) -> tuple[Mention, ...]:
    edges = backtick_regions(text)
    mentions, line, at = [], 1, 0
    for found in _GEMINI_MENTION.finditer(text):
        line, at = line + text.count("\n", at, found.start()), found.start()
        if bisect_right(edges, at) % 2 == 0:
            mentions.append(Mention(found[1], line))
    return tuple(mentions)
