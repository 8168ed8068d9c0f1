"""The secrets that this process has met in a set-up, to be masked wherever else they turn up.

A value can be printed far from what gave it away: as one item of a list, in another file, in a run's log.
Every output passes through `mask`, so the values are kept here and not handed to each renderer.
"""

import re
from collections.abc import Iterator

_PIECE = 8  # masking a shorter value everywhere would garble ordinary words
_TELLING_PART = 16  # of a value that a limit has cut
_MAX_PIECES = 1_000_000
_WORD = re.compile(rf"\S{{{_PIECE},}}")

_short_values: set[str] = set()
# Looking up pieces takes the same time however many values there are.
_pieces: set[str] = set()


def remember(value: str) -> None:
    if len(value) >= _PIECE and len(_pieces) < _MAX_PIECES:
        _pieces.update(value[at : at + _PIECE] for at in range(len(value) - _PIECE + 1))
        if len(value) < _TELLING_PART:
            _short_values.add(value)


def known_spans(text: str) -> Iterator[tuple[int, int]]:
    for word in _WORD.finditer(text) if _pieces else ():
        start = end = word.start()
        for at in range(word.start(), word.end() - _PIECE + 1):
            if text[at : at + _PIECE] in _pieces:
                if at > end or start == end:
                    yield from _if_secret(text, start, end)
                    start = at
                end = at + _PIECE
        yield from _if_secret(text, start, end)


def _if_secret(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    parts = (text[first:last] for first in range(start, end) for last in range(first + _PIECE, end + 1))
    if end - start >= _TELLING_PART or any(part in _short_values for part in parts):
        yield start, end
