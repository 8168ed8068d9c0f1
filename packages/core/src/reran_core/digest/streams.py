"""Which lines the grammars get to see.

A task runner puts a label before each line, and the lines with one label are read as a log of their own.
Files and diffs printed beside a log are hidden from the grammars, however much they look like one.
"""

import re
from collections.abc import Iterator, Sequence

from reran_core.digest.folding import hunk_end
from reran_core.digest.grammars import Grammar
from reran_core.digest.log import Log

_LABEL = "|".join(
    (
        r"([^\t]++\t[^\t]++\t|)\ufeff?\d{4}-\d\d-\d\dT[\d:.]++Z(?: |$)",  # GitHub Actions: job, step, time
        r"(\[[\w@:./ -]++\])(?: |$)",  # mise, concurrently
        r"([\w@./-]++[: ][A-Za-z][\w:.-]*:)(?: |$)",  # turbo; pnpm -r and bun --filter
        r"(#\d++) \d++\.\d++(?: |$)",  # docker build
        r"([\w.-]++) ++\|(?: |$)",  # docker compose
        r"  ([\w.-]++) – ",  # hk
    )
)
_LINES_SAMPLED = 10_000
# gh prints a log's escape character as the two characters ^[.
_QUOTED_COLOUR = r"\^\[\[[\d;]*+m"


def labelled_streams(log: Log) -> Iterator[tuple[list[int], list[str]]]:
    """Positions and unlabelled lines, for each label that more than one line has."""
    label_of = re.compile(_LABEL).match
    if not any(map(label_of, log.lines[:: 1 + len(log.lines) // _LINES_SAMPLED])):
        return iter(())
    streams: dict[str, tuple[list[int], list[str]]] = {}
    for position, match in zip(log.positions, map(label_of, log.lines), strict=True):
        if match:
            label = match[match.lastindex or 0]
            if label not in streams:
                streams[label] = [], []
            positions, lines = streams[label]
            line = match.string[match.end() :]
            positions.append(position)
            lines.append(re.sub(_QUOTED_COLOUR, "", line) if "^[" in line else line)
    return (stream for stream in streams.values() if len(stream[0]) > 1)


_FENCE = r" *```[\w-]*"


def protect_quotations(log: Log) -> None:
    """Hide diff hunks and Markdown code blocks from the grammars. Call it before any of them has run."""
    for start in log.where(re.compile("@@ -.+")):
        log.between(start, hunk_end(log.lines, start) or start).protect()
    fences = log.where(re.compile(_FENCE))
    for opening, closing in zip(fences[::2], fences[1::2], strict=False):
        log.between(opening, closing + 1).protect()


def only_run(log: Log, candidates: Sequence[Grammar], programs: Sequence[str]) -> tuple[Log, list[Grammar]]:
    """The part of a mixed output that is surely a log, and its grammar.

    That takes a tool which the command names, and which prints its first and last line just once each.
    """
    for grammar in candidates:
        if grammar.bounds and grammar.bounds.program in programs:
            first = log.where(re.compile(grammar.bounds.first))
            last = log.where(re.compile(grammar.bounds.last))
            if len(first) == len(last) == 1 and first < last:
                return log.between(first[0], last[0] + 1), [grammar]
    return log.between(0, 0), []
