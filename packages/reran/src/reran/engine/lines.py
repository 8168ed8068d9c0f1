"""Splitting output into lines, and each line from the number that a viewer or a search put before it."""

import re
import zlib
from array import array
from enum import IntFlag
from functools import lru_cache

from msgspec import Struct

SIGNATURE = "elided by reran]"
SHORTEST_RUN = 8
LARGEST_SEARCHED = 1_000_000
_HASH_BYTES = 4
_LARGEST_CACHED = 50_000

_COLUMN = re.compile(r" *(\d{1,9})(?:[\t→]|: |$)")
_HIT = re.compile(r"(?:([^\s:]{1,300}?)([:-]))??(\d{1,9})(?(2)\2|[:-])")
_HUNK = re.compile(r"@@+ -\d+(?:,(\d{1,9}))? (?:-\S+ )*\+\d+(?:,(\d{1,9}))? @@")


class Numbering(IntFlag):
    """The prefixes that are line numbers in an output. Anywhere else, digits are just text."""

    NONE = 0
    COLUMN = 1
    HITS = 2


class Line(Struct, frozen=True, gc=False):
    text: str
    body: str
    number: int | None = None
    file: str = ""

    def follows(self, previous: "Line") -> bool:
        if self.number is None or previous.number is None:
            return self.number is None and previous.number is None
        return self.number == previous.number + 1 and self.file == previous.file


def count_lines(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n"))


def is_decoded(text: str) -> bool:
    """False if some bytes were no UTF-8. Different bytes then look alike, so equal text proves nothing."""
    return "\ufffd" not in text


def is_comparable(line: str) -> bool:
    """Whether a line that equals this one stands for the same output. Lines that reran wrote don't."""
    return is_decoded(line) and SIGNATURE not in line and not line.startswith("[reran: ")


def split_lines(output: str, numbering: Numbering) -> list[Line]:
    """Split an output into lines. Don't change the list: it is cached."""
    return (_split_recent if len(output) <= _LARGEST_CACHED else _split)(output, numbering)


def _split(output: str, numbering: Numbering) -> list[Line]:
    texts = output.split("\n")
    if not numbering:
        return list(map(Line, texts, texts))
    in_column, in_hits = Numbering.COLUMN in numbering, Numbering.HITS in numbering
    lines = []
    for text in texts:
        if in_column and (found := _COLUMN.match(text)):
            lines.append(Line(text, text[found.end() :], int(found[1])))
        elif in_hits and (found := _HIT.match(text)):
            lines.append(Line(text, text[found.end() :], int(found[3]), found[1] or ""))
        else:
            lines.append(Line(text, text))
    return lines


# An output is split to be answered, again to be recorded, and then each time that it is a source.
_split_recent = lru_cache(maxsize=32)(_split)


def window_hashes(lines: list[Line], size: int = SHORTEST_RUN) -> "array[int]":
    """A hash of the `size` lines from each line on. They find candidates, and prove nothing."""
    bodies = "\n".join([line.body for line in lines]).encode(errors="replace")
    each = array("I", map(zlib.crc32, bodies.split(b"\n"))).tobytes()
    width = size * _HASH_BYTES
    return array(
        "I", [zlib.crc32(each[at : at + width]) for at in range(0, len(each) - width + 1, _HASH_BYTES)]
    )


def diff_hunks(lines: list[Line]) -> list[range]:
    """The lines of each hunk of a unified diff, without its `@@` line."""
    hunks = []
    for index, line in enumerate(lines):
        if line.body.startswith("@@") and (header := _HUNK.match(line.body)):
            old, new = int(header[1] or 1), int(header[2] or 1)
            stop = index + 1
            while stop < len(lines) and (old > 0 or new > 0) and lines[stop].body[:1] in " +-\\":
                sign = lines[stop].body[:1] or " "
                old -= sign in " -"
                new -= sign in " +"
                stop += 1
            hunks.append(range(index + 1, stop))
    return hunks
