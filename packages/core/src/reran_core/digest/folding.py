"""What needs no grammar: runs of similar lines, repeated stack frames, long lines, lock files in a diff."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import compress, islice
from operator import eq

from reran_core.digest.lines import alarming_spans, cut_line, find_alarms, without_numbers
from reran_core.digest.log import BLANK, IS_FILTERED, IS_SIMILAR, NOISE, PROTECTED, UNKNOWN
from reran_core.digest.model import GENERATED_FILE, LOCK_FILE, Elided, LineFilter
from reran_core.digest.traces import stack_traces

_SHORTEST_RUN = 12
_FEWEST_ROUNDS = 4
# A short table of results was probably printed in order to be read.
_FEWEST_ROUNDS_OF_RESULTS = 50
_LONGEST_ROUND = 8
_FEW_VALUES = 5
_RARE = 0.1
_FAR_OUT = 10
_WORDS = rb"[A-Za-z\x80-\xff]{3}"
_ONLY_DIGITS = bytes(byte if byte in b"0123456789" else ord(" ") for byte in range(256))
_PLACE = r"\w\.[a-z]{1,4}[:(]\d+"
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"

LONG_HIT = 1000
_LONG_LOG_LINE = 2000
_AROUND_A_MATCH = 120
_MATCHES_SHOWN = 8
_HIT = r"(?:[^\s:]+[:-])?\d+[:-]|[^\s:]*[./][^\s:]*:"
_CONTEXT_LINE = r"(?:[^\s:]+-)?\d+-"

_SMALL_DIFF = 1500
_LOCK_FILES = (
    "*.lock", "*.lockb", "*.lockfile", "*-lock.json", "*-lock.yaml", "*.lock.json", "*.lock.hcl", "go.sum",
    "go.work.sum", "npm-shrinkwrap.json", "Package.resolved", "pylock.toml",
)  # fmt: skip
_GENERATED_FILES = (
    "*.min.js", "*.min.css", "*.js.map", "*.css.map", "*.pb.go", "*_pb2.py", "*_pb2_grpc.py", "*.pb.cc",
    "*.pb.h", "*.generated.*", "*.gen.go", "*.gen.ts", "zz_generated*", "*.g.dart", "*.freezed.dart",
    "*.tsbuildinfo",
)  # fmt: skip
_GENERATED_HEADER = r"[ +](?://|#|/?\*|--| \*).*(?:@generated|[Gg]enerated .*DO NOT EDIT)"
_HUNK = r"@@ -\d+(?:,(\d{1,9}))? \+(\d+)(?:,(\d{1,9}))? @@"


def fold_log(lines: list[str], marks: bytearray) -> None:
    """Fold and cut the lines of a log that nothing has claimed."""
    for start, stop in _unclaimed(marks):
        fold_similar(lines, marks, start, stop)
    frames: set[str] = set()
    for start, stop in _unclaimed(marks):
        _fold_traces(lines[start:stop], start, marks, frames)
    if len(lines) > 2 and max(map(len, lines)) > _LONG_LOG_LINE:
        _cut_long_lines(lines, marks)


def _unclaimed(marks: bytearray) -> list[tuple[int, int]]:
    return [stretch.span() for stretch in re.finditer(rb"[%c%c]{2,}" % (UNKNOWN, BLANK), marks)]


def fold_similar(lines: Sequence[str], marks: bytearray, start: int, stop: int) -> None:
    """Mark the inside of each run in which one line, or one round of a few, repeats but for numbers."""
    if stop - start < _SHORTEST_RUN:
        return
    shapes = without_numbers("\n".join(lines[start:stop])).split(b"\n")
    free = bytearray(b"\1" * len(shapes))
    for period in range(1, _LONGEST_ROUND + 1):
        repeats = bytes(map(eq, shapes, islice(shapes, period, None)))
        shortest = max(_SHORTEST_RUN, _FEWEST_ROUNDS * period) - period
        for run in re.finditer(rb"\x01{%d,}" % shortest, repeats):
            first, end = run.start(), run.end() + period
            is_exact = (
                lines[start + first : start + end - period] == lines[start + first + period : start + end]
            )
            is_free = free[first + period] and free[end - period - 1]
            if is_free and (is_exact or _is_prose(shapes[first : first + period])):
                free[first:end] = bytes(end - first)
                _fold_run(lines, marks, range(start + first, start + end), period)
        if free.count(1) < _SHORTEST_RUN:
            return


def _is_prose(shapes: Sequence[bytes]) -> bool:
    """Whether the numbers stand among words. Rows of numbers and lists of numbered names are data."""
    return all(b"0" not in shape or (b" " in shape.strip() and re.search(_WORDS, shape)) for shape in shapes)


def _fold_run(lines: Sequence[str], marks: bytearray, run: range, period: int) -> None:
    kept = {*run[:period], *run[-period:]}
    for offset in range(period):
        positions = run[offset::period]
        kept.update(positions[index] for index in _odd_ones([lines[position] for position in positions]))
    kept.update([each for position in kept for each in _round_of(position, run, period)])
    for position in run:
        marks[position] = PROTECTED if position in kept else IS_SIMILAR


def _round_of(position: int, run: range, period: int) -> range:
    first = (position - run.start) // period * period
    return run[first : first + period]


def _odd_ones(lines: list[str]) -> Iterator[int]:
    """Among lines of one shape, those whose numbers tell something: a new error or place, or a rare value."""
    first = lines[0]
    if next(find_alarms([first]), None) is not None:
        yield from _firsts([re.sub(_CLOCK, "", line) for line in lines])
        return
    if re.search(_PLACE, first):
        yield from _firsts([tuple(re.findall(_PLACE, line)) for line in lines])
    clock = [match.span() for match in re.finditer(_CLOCK, first)]
    numbers = "\n".join(lines).encode(errors="replace").translate(_ONLY_DIGITS).split()
    places = [match.start() for match in re.finditer("[0-9]+", first)]
    columns = {
        place: column
        for index, place in enumerate(places)
        if not any(start <= place < stop for start, stop in clock)
        and len(set(column := numbers[index :: len(places)])) > 1
    }
    if len(lines) < _FEWEST_ROUNDS_OF_RESULTS and not _only_counts(list(columns.values())):
        yield from range(len(lines))
        return
    for place, column in columns.items():
        if not re.fullmatch(r"\d\.", first[max(0, place - 2) : place]):
            yield from _odd_values(column)


def _only_counts(columns: Sequence[list[bytes]]) -> bool:
    return len(columns) <= 1 and all(column == sorted(column, key=_magnitude) for column in columns)


def _magnitude(digits: bytes) -> tuple[int, bytes]:
    return len(digits), digits


def _odd_values(values: list[bytes]) -> Iterator[int]:
    counts = Counter(values)
    if len(counts) <= _FEW_VALUES or max(counts.values()) > len(values) / 2:
        yield from _firsts(values)
        rare = {value for value, count in counts.items() if count < _RARE * len(values)}
    else:
        sample = sorted(values[:: 1 + len(values) // 1000], key=_magnitude)
        far_out = _FAR_OUT * (float(sample[len(sample) // 2]) + 1)
        rare = {value for value in counts if float(value) > far_out}
    yield from compress(range(len(values)), map(rare.__contains__, values))


def _firsts(keys: Sequence[object]) -> list[int]:
    return list({key: index for index, key in reversed(list(enumerate(keys)))}.values())


def _fold_traces(lines: Sequence[str], start: int, marks: bytearray, shown: set[str]) -> None:
    """Mark the frames and quoted source that an earlier stack trace has shown. The innermost frame stays."""
    for trace in stack_traces(lines):
        for index in trace[1:]:
            if lines[index] in shown:
                marks[start + index] = IS_SIMILAR
        shown.update(lines[index] for index in trace)


def _cut_long_lines(lines: list[str], marks: bytearray) -> None:
    """Keep the ends of each very long line, and what stands around any failure or warning in it."""
    for position, line in enumerate(lines):
        is_long = len(line) > _LONG_LOG_LINE and marks[position] == UNKNOWN
        if is_long and line[0] + line.rstrip()[-1:] not in ("{}", "[]"):
            alarms = [(start - _AROUND_A_MATCH, stop + 400) for start, stop in alarming_spans(line)]
            lines[position] = cut_line(line, [(0, 500), *alarms, (len(line) - 200, len(line))])


def cut_hits(lines: list[str], patterns: Sequence[str], *, only_hits: bool) -> None:
    """Keep the start of each very long hit, and what stands around its matches."""
    # It is slow to import, but unlike re it takes linear time with whatever pattern an agent wrote.
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.log_errors, options.case_sensitive = False, False
    try:
        wanted = re2.compile("|".join(f"(?:{pattern})" for pattern in patterns), options)
    except (re2.error, UnicodeError):
        return
    for position, line in enumerate(lines):
        prefix = re.match(_HIT, line[:LONG_HIT]) if len(line) > LONG_HIT else None
        if len(line) > LONG_HIT and (prefix or only_hits):
            start = prefix.end() if prefix else 0
            matches = wanted.finditer(line[start:].encode(errors="replace").decode())
            spans = [match.span() for match in islice(matches, _MATCHES_SHOWN)]
            if all(stop > begin for begin, stop in spans) and (spans or re.match(_CONTEXT_LINE, line)):
                near = [(start + a - _AROUND_A_MATCH, start + b + 2 * _AROUND_A_MATCH) for a, b in spans]
                lines[position] = cut_line(line, [(0, start + _AROUND_A_MATCH), *near])


def hunk_end(lines: Sequence[str], start: int) -> int | None:
    """Where the hunk ends that opens on this line, or None if none does."""
    if not (header := re.match(_HUNK, lines[start])):
        return None
    old, new, stop = int(header[1] or 1), int(header[3] or 1), start + 1
    while (
        stop < len(lines) and (sign := lines[stop][:1]) in " +-\\\0" and (old > 0 or new > 0 or sign == "\\")
    ):
        old -= sign in " -"
        new -= sign in " +"
        stop += 1
    return stop


def generated_hunks(lines: Sequence[str], words: Sequence[str]) -> dict[int, Elided]:
    """The hunks of each lock file or generated file that the command doesn't name, by their first line."""
    omissions = {}
    headers = [position for position, line in enumerate(lines) if line.startswith("diff --git ")]
    for header, following in zip(headers, [*headers[1:], len(lines)], strict=False):
        start = next(
            (at for at in range(header, min(header + 9, following)) if lines[at].startswith("@@ ")), 0
        )
        stop = start
        while 0 < stop < following and (end := hunk_end(lines, stop)):
            stop = end
        if sum(map(len, lines[start:stop])) <= _SMALL_DIFF:
            continue
        name = os.path.basename(lines[header].rstrip('"'))
        is_at_top = re.match(r"@@ \S+ \+1[, ]", lines[start])
        is_generated = any(fnmatchcase(name, pattern) for pattern in _GENERATED_FILES) or (
            is_at_top
            and any(re.match(_GENERATED_HEADER, line[:300]) for line in lines[start + 1 : start + 6])
        )
        is_lock = any(fnmatchcase(name, pattern) for pattern in _LOCK_FILES)
        if (is_lock or is_generated) and not any(_names(word, name) for word in words):
            omissions[start] = Elided(stop - start, LOCK_FILE if is_lock else GENERATED_FILE)
    return omissions


def _names(word: str, file_name: str) -> bool:
    last = os.path.basename(word)
    return last.strip("*") != "" and fnmatchcase(file_name, last)


def apply_filter(lines: Sequence[str], marks: bytearray, line_filter: LineFilter) -> None:
    """Mark what a user's filter drops, and protect what it keeps. A failure or a warning always stays."""
    alarms = set(find_alarms(lines))
    for position, line in enumerate(lines):
        if marks[position] != PROTECTED and line_filter.keeps(line):
            marks[position] = PROTECTED
        elif marks[position] in (UNKNOWN, NOISE) and position not in alarms and line_filter.drops(line):
            marks[position] = IS_FILTERED
