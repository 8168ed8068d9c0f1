"""Makes a digest: runs the grammars over an output and assembles what they leave."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

from reran_core.digest import grammars
from reran_core.digest.lines import find_alarms, split_lines, strip_ansi
from reran_core.digest.log import BLANK, NOISE, PROTECTED, UNKNOWN, Log, Report
from reran_core.digest.model import Digest, Elided, marker
from reran_core.digest.streams import labelled_streams, only_run, prints_files, protect_quotations

# No grammar sees a longer line, which bounds what any pattern can cost.
_LONGEST_LINE = 600
_UNSEEN = "\0"
_DEEPEST_LABELS = 3
_NETWORK_CLIENTS = frozenset({"curl", "wget", "http", "https", "xh", "curlie", "grpcurl", "gh"})
_NOISE_RUN = rb"(?:\A%(b)c++)?%(n)c(?:[%(b)c%(n)c]*(?:%(n)c|\Z))?" % {b"n": NOISE, b"b": BLANK}


def digest(
    output: str,
    *,
    programs: Sequence[str] = (),
    filters: Sequence[str] = (),
    exit_status: int | None = None,
) -> Digest | None:
    """Digest a command's output, or return None when it should be delivered as it is.

    `programs` are those that the command line ran, and `filters` those among them that only read a pipe.
    """
    text = strip_ansi(output)
    sources = list(Counter(programs) - Counter(filters))
    mixed = prints_files(sources)
    candidates = grammars.hinted(text)
    fetched = not mixed and not _NETWORK_CLIENTS.isdisjoint(sources)
    if not candidates and not fetched:
        return None

    lines = split_lines(text)
    marks = bytearray(len(lines))
    log = Log(range(len(lines)), _as_seen(lines, text), marks)
    if "@@ -" in text or "```" in text:
        protect_quotations(log)
        log = log.unclaimed()
    if mixed:
        log, candidates = only_run(log, candidates, sources)
    reports = _read(log, candidates, marks, _DEEPEST_LABELS)
    reports = [
        report
        for report in reports
        if not report.guessed or not programs or report.tool in programs or report.tool in text
    ]
    gists: dict[int, Elided] = {}
    if fetched and not exit_status:
        from reran_core.digest.responses import shorten_responses  # json is slow to import

        gists, found = shorten_responses(lines, marks, programs)
        reports += found
    return _assemble(lines, marks, reports, gists, exit_status) if reports else None


def _as_seen(lines: list[str], text: str) -> list[str]:
    seen = [line.rstrip() if len(line) <= _LONGEST_LINE else _UNSEEN for line in lines]
    if "\r" in text:
        for position, line in enumerate(lines):
            if "\r" in line and "\r" in line.rstrip():
                seen[position] = _last_drawn(line.rstrip())
    return seen


def _last_drawn(line: str) -> str:
    """A line redrawn with \\r counts as its last state, provided that the earlier ones were progress."""
    *earlier, last = line.split("\r")
    progress = re.compile(r"^\s*+$|\d%|\d/\d|^[\d\s:.kMG-]++$")
    if len(last) <= _LONGEST_LINE and all(map(progress.search, earlier)):
        return last
    return _UNSEEN


def _read(log: Log, candidates: Sequence[grammars.Grammar], marks: bytearray, depth: int) -> list[Report]:
    reports = []
    for grammar in candidates:
        if found := grammars.load(grammar)(log):
            reports += found
            log = log.unclaimed()
    if depth:
        for positions, lines in labelled_streams(log):
            if hinted := grammars.hinted("\n".join(lines), candidates):
                reports += _read(Log(positions, lines, marks), hinted, marks, depth - 1)
    if reports:
        for position, line in zip(log.positions, log.lines, strict=True):
            if not line:
                marks[position] = BLANK
    return reports


def _assemble(
    lines: list[str],
    marks: bytearray,
    reports: list[Report],
    gists: dict[int, Elided],
    exit_status: int | None,
) -> Digest | None:
    runs: dict[str, list[Report]] = {}
    for report in reports:
        runs.setdefault(report.tool, []).append(report)
    failed = tuple(dict.fromkeys(name for report in reports for name in report.failed))
    error_count = sum(max(report.errors, len(set(report.failed))) for report in reports)
    for first, *others in runs.values():
        if not others and not error_count:
            for position in first.totals:
                if marks[position] != PROTECTED:
                    marks[position] = NOISE

    noisy = list(compress(range(len(lines)), map(NOISE.__eq__, marks)))
    for index in find_alarms([lines[position] for position in noisy]):
        marks[noisy[index]] = UNKNOWN
    body = _body(lines, marks, gists)

    summary = "; ".join(filter(None, (_summarise(tool, found) for tool, found in runs.items())))
    if not summary:
        if len(body) == len(lines) and all(isinstance(part, str) for part in body):
            return None
        summary = f"output of {', '.join(runs)}"
    if exit_status is None and not error_count:
        kept = [part for part in body if isinstance(part, str)]
        if next(find_alarms(kept, warnings=False), None) is not None:
            summary += "; other lines report errors"
    return Digest(tuple(runs), summary, failed, error_count, body)


def _body(lines: list[str], marks: bytearray, gists: dict[int, Elided]) -> tuple[str | Elided, ...]:
    omissions = dict(gists)
    # The longest name that signs a marker, so that it is shorter than its lines whoever renders it.
    cost = len(marker(999, "cached-run"))
    for run in re.finditer(_NOISE_RUN, marks):
        start, stop = run.span()
        if sum(map(len, lines[start:stop])) + stop - start > cost + 1:
            omissions[start] = Elided(stop - start)
    body: list[str | Elided] = []
    done = 0
    for start in sorted(omissions):
        body += lines[done:start]
        body.append(omissions[start])
        done = start + omissions[start].count
    return (*body, *lines[done:])


_LEADING = {"passed": 0, "failed": 1}


def _summarise(tool: str, runs: Sequence[Report]) -> str:
    counts: Counter[str] = Counter()
    for run in runs:
        counts.update(run.counts)
    ordered = sorted(counts, key=lambda words: _LEADING.get(words, len(_LEADING)))
    text = ", ".join(_counted(counts[words], words) for words in ordered if counts[words])
    if text and len(runs) > 1:
        text += f" in {len(runs)} runs"
    elif text and runs[0].duration:
        text += f" in {runs[0].duration}"
    notes = dict.fromkeys(run.note for run in runs)
    text = ", ".join(filter(None, (text, *notes)))
    return f"{tool}: {text}" if text else ""


def _counted(number: int, words: str) -> str:
    return f"{number} {words.replace('(s)', '' if number == 1 else 's')}"
