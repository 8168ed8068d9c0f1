"""Lossless regroupings: what many lines in a row start with is written once, in a heading.

A heading counts its lines, so a group needs no end mark and `ungroup` never has to guess.
"""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from reran_core.digest.lines import MOST_LINES

_HEADING = r"(?s)(.+) \(([1-9]\d{0,8}) (lines|paths in it|log lines, each from its seconds on)\):"
_HIT = r"((?=[^\s:]{0,300}[./])[^\s:]{1,300}+):\d{1,9}:"
_NUMBERED = r"\d{1,9}([:-])"
_PATH = r"(?![+-])([\w@.~/+-]{1,300}/)[\w@.+-]{1,200}+$"
_LOG_LINE = r"(\d{1,9}[:-]|)((?:[^\t]{1,200}+\t[^\t]{1,300}+\t)?\d{4}-\d\d-\d\dT\d\d:\d\d):(?=\d\d\.\d+Z)"
_SMALLEST_SAVING = 20


class _Group(NamedTuple):
    start: int
    shared: str
    members: list[str]


def _hits(lines: list[str]) -> Iterator[_Group]:
    """`path:12:text` and, around it, `path-13-context`. Only a hit tells where the path ends."""
    hit, numbered = re.compile(_HIT), re.compile(_NUMBERED)

    def without(path: str, line: str) -> str | None:
        number = numbered.match(line, len(path) + 1)
        return line[len(path) + 1 :] if number and line.startswith(path + number[1]) else None

    done = 0
    for position, match in enumerate(map(hit.match, lines)):
        if match and position >= done:
            path, start = match[1], position
            while start > done and without(path, lines[start - 1]):
                start -= 1
            members = []
            for index in range(start, len(lines)):
                member = "--" if lines[index] == "--" else without(path, lines[index])
                if member is None:
                    break
                members.append(member)
            done = start + len(members)
            yield _Group(start, path, members)


def _restore_hit(path: str, member: str) -> str:
    number = re.match(_NUMBERED, member)
    return path + number[1] + member if number else member


def _runs(lines: list[str], pattern: str, shared: int) -> Iterator[tuple[int, str, list[re.Match[str]]]]:
    start = 0
    found = map(re.compile(pattern).match, lines)
    for key, run in groupby(found, lambda match: match[shared] if match else ""):
        matches = list(run)
        if key:
            yield start, key, list(filter(None, matches))
        start += len(matches)


def _paths(lines: list[str]) -> Iterator[_Group]:
    for start, folder, matches in _runs(lines, _PATH, 1):
        yield _Group(start, folder, [f"  {match.string[len(folder) :]}" for match in matches])


def _restore_path(folder: str, member: str) -> str:
    return folder + member[2:]


def _log_lines(lines: list[str]) -> Iterator[_Group]:
    """A CI log's job, step and minute. A number that `grep -n` put first stays first."""
    for start, shared, matches in _runs(lines, _LOG_LINE, 2):
        yield _Group(start, shared, [match[1] + match.string[match.end() :] for match in matches])


def _restore_log_line(shared: str, member: str) -> str:
    number = re.match(_NUMBERED, member)
    split = number.end() if number else 0
    return f"{member[:split]}{shared}:{member[split:]}"


class _Kind(NamedTuple):
    sign: str
    """Any text with such a group has a match. One search is far cheaper than a look at each line."""
    find: Callable[[list[str]], Iterator[_Group]]
    restore: Callable[[str, str], str]


_KINDS = {
    "lines": _Kind(r"\n[^\s:./]*+[./][^\s:]*+:\d++:", _hits, _restore_hit),
    "paths in it": _Kind(r"/[\w@.+-]++\n[\w@.~+-]*+/", _paths, _restore_path),
    "log lines, each from its seconds on": _Kind(r"T\d\d:\d\d:\d\d\.\d++Z", _log_lines, _restore_log_line),
}


def regroup(output: str, *, is_file: bool = False) -> str | None:
    """The same lines in fewer characters, or None if there is little to gain.

    A file may be edited next, so its lines stay as they are, however much they look like hits or paths.
    """
    if is_file or output.count("\n") > MOST_LINES:
        return None
    framed = f"\n{output}"
    kinds = {name: kind for name, kind in _KINDS.items() if re.search(kind.sign, framed)}
    if not kinds:
        return None
    lines = output.split("\n")
    if any(re.fullmatch(_HEADING, line) for line in lines if line.endswith("):")):
        return None
    groups = [(group, name) for name, kind in kinds.items() for group in kind.find(lines)]
    result: list[str] = []
    done = 0
    for (start, shared, members), kind in sorted(groups, key=lambda found: found[0].start):
        stop = start + len(members)
        heading = f"{shared} ({len(members)} {kind}):"
        saving = sum(map(len, lines[start:stop])) - sum(map(len, members)) - len(heading) - 1
        if start >= done and saving >= _SMALLEST_SAVING:
            result += [*lines[done:start], heading, *members]
            done = stop
    return "\n".join(result + lines[done:]) if result else None


def ungroup(text: str) -> str:
    """The original of what `regroup` returned."""
    lines = text.split("\n")
    result = []
    position = 0
    while position < len(lines):
        line = lines[position]
        position += 1
        if line.endswith("):") and (heading := re.fullmatch(_HEADING, line)):
            shared, count, kind = heading.groups()
            restore = _KINDS[kind].restore
            result += [restore(shared, member) for member in lines[position : position + int(count)]]
            position += int(count)
        else:
            result.append(line)
    return "\n".join(result)
