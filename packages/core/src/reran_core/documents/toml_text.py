"""TOML through tomllib, plus the positions that tomllib doesn't keep."""

import re
import tomllib
from typing import Any

from reran_core.documents.places import KeyPath, too_deep
from reran_core.errors import UserError

_KEY_PART = r"""(?:[\w-]++|"(?>(?:[^"\\\n]++|\\.)*)"|'[^'\n]*+')"""
# tomllib needs quadratic time for a dotted key, so an absurd one is refused before it starts.
_ENDLESS_KEY = rf"(?:\.[ \t]*+{_KEY_PART}[ \t]*+){{256}}"
_KEY = rf"{_KEY_PART}(?:[ \t]*\.[ \t]*{_KEY_PART})*"
_FILLER = r"(?>(?:[\s,=]+|#[^\n]*)*)"
_SCALAR = r'''(?s)"""(?:[^\\]|\\.)*?"{3,5}|\'\'\'.*?'{3,5}|"(?>(?:[^"\\]++|\\.)*)"|'[^']*'|[^,\]}#\n]+'''
_REMEDIES = {
    "Cannot overwrite": "This key is set twice; keep one.",
    "Cannot declare": "This table appears twice; merge the two.",
    "Duplicate": "This key is set twice; keep one.",
    "Invalid value": "Write text in straight quotes, and true or false in lower case.",
    "Expected '='": "Write `key = value`.",
    "Unescaped '\\'": "Write a backslash as `\\\\`, or use single quotes.",
    "Invalid hex": "Write a backslash as `\\\\`, or use single quotes.",
}


def parse_toml(text: str, file: str) -> dict[str, Any]:
    if text.count(".") > 256 and (endless := re.search(_ENDLESS_KEY, text)):
        raise too_deep(file, text, endless.start())
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise too_deep(file, text, 0) from None
    except ValueError as error:
        problem, _, place = str(error).partition(" (at ")
        line, column = map(int, re.findall(r"\d+", place) or (text.count("\n") + 1, 1))
        remedy = next((r for start, r in _REMEDIES.items() if problem.startswith(start)), "Correct it.")
        if re.search("\r(?!\n)", text):
            remedy = "Lines end in a lone CR; save the file with LF or CRLF."
        elif "\u00a0" in "".join(text.split("\n")[line - 1 : line]):
            remedy = "This line holds a no-break space; retype it."
        problem = f"not valid TOML ({problem[:200]})"
        raise UserError(problem, remedy=remedy, file=file, line=line, column=column) from None


def offset_in(text: str, path: KeyPath) -> int:
    """Where the path's last key stands in valid TOML, or the nearest parent that exists."""
    offsets = _Scanner(text).scan()
    return next((offsets[path[:n]] for n in range(len(path), 0, -1) if path[:n] in offsets), 0)


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.offsets: dict[KeyPath, int] = {}
        self.last_index: dict[KeyPath, int] = {}

    def scan(self) -> dict[KeyPath, int]:
        table: KeyPath = ()
        while char := self.peek():
            if char == "[":
                table = self.header()
            else:
                self.pair(table)
        return self.offsets

    def take(self, pattern: str) -> str:
        match = re.compile(pattern).match(self.text, self.at)
        assert match, "tomllib accepted this text"
        self.at = match.end()
        return match[0]

    def peek(self) -> str:
        self.take(_FILLER)
        return self.text[self.at : self.at + 1]

    def key(self) -> list[str]:
        parts = re.findall(_KEY_PART, self.take(_KEY))
        return [tomllib.loads(f"k={part}")["k"] if part[0] in "\"'" else part for part in parts]

    def header(self) -> KeyPath:
        start = self.at
        is_array = self.take(r"\[\[?[ \t]*").startswith("[[")
        parts = self.key()
        self.take(r"[ \t]*\]\]?")
        path: KeyPath = ()
        for number, part in enumerate(parts, 1):
            path = (*path, part)
            self.offsets.setdefault(path, start)
            if is_array and number == len(parts):
                self.last_index[path] = self.last_index.get(path, -1) + 1
            if path in self.last_index:
                path = (*path, self.last_index[path])
                self.offsets.setdefault(path, start)
        return path

    def pair(self, path: KeyPath) -> None:
        start = self.at
        for part in self.key():
            path = (*path, part)
            self.offsets.setdefault(path, start)
        self.value(path)

    def value(self, path: KeyPath) -> None:
        opener = self.peek()
        if opener not in "[{":
            self.take(_SCALAR)
            return
        self.at += 1
        index = 0
        while self.peek() not in "]}":
            if opener == "{":
                self.pair(path)
            else:
                self.offsets[(*path, index)] = self.at
                self.value((*path, index))
                index += 1
        self.at += 1
