"""pytest, with or without -q, -v and xdist."""

import re
from collections.abc import Iterator

from reran_core.digest.log import Log, Report, any_of, tally, unfinished

_OUTCOME = r"\d+ (?:subtests )?(?:passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?|rerun)"
_TOTALS = rf"(?:=+ )?((?:{_OUTCOME}(?:, )?)+|no tests ran) in ([\d.]+s)(?: \([\d:]+\))?(?: =+)?"
_PERCENT = r" +\[ *(?:\d+%|\d+/\d+)\]"
_LANDMARK = any_of(_TOTALS, r"=+ (test session starts) =+", r"(={3,} .+ =+|-{3,} Captured .+ -+)")
_PROGRESS = re.compile(rf"\S+\.py(?:::.+ [A-Z]+| [.sxXFE]+){_PERCENT}")
_NOISE = any_of(
    rf"(?:\S+ )?[.sx]+{_PERCENT}",
    r"\S+\.py [.sx]+",
    r"=+ test session starts =+",
    r"platform \w+ -- Python .+",
    r"(?:cachedir|rootdir|configfile|plugins|testpaths|asyncio|timeout(?: method| func_only)?): .+",
    r"hypothesis profile .+",
    r"(?:collecting \.\.\. )?collected \d+ items?(?: / \d+ (?:deselected|selected|skipped))*",
    r"created: \d+/\d+ workers?|\d+ workers? \[\d+ items?\]|scheduling tests via \w+|bringing up nodes\.\.\.",
)
_WORKER_PASSED = re.compile(r"\[gw\d+\] \[ *\d+%\] PASSED (.+)")
_PASSED = any_of(rf"[^\s:]++::.+ PASSED(?:{_PERCENT})?", _WORKER_PASSED.pattern)
_TEST = r"[^\s\[]++(?:\[.*?\](?= |$))?"
_FAILED = any_of(
    rf"(?:\[gw\d+\] \[ *\d+%\] )?(?:FAILED|ERROR) ((?=[^\s:]+(?:::|\.py)){_TEST})(?: - .*)?",
    rf"([^\s:]++::.+) (?:FAILED|ERROR)(?:{_PERCENT})?",
)
_PLURALS = {"error": "error(s)", "errors": "error(s)", "warning": "warning(s)", "warnings": "warning(s)"}


def read_pytest(log: Log) -> list[Report]:
    return [_read_run(*run) for run in _runs(log)]


def _runs(log: Log) -> Iterator[tuple[Log, int | None, re.Match[str] | None]]:
    """Each run's lines, where its sections begin, and its totals."""
    start, sections, opened, captured, nested = 0, None, False, False, 0
    for position, landmark in log.find(_LANDMARK).items():
        totals, _, opening, section = landmark.groups()
        if section:
            sections = position if sections is None else sections
            captured = captured if nested else section.startswith("-")
        elif opening and captured:
            nested += 1  # A failing test that ran pytest itself.
        elif opening:
            if opened:
                yield log.between(start, position), sections, None
            start, sections, opened = position, None, True
        elif totals and nested:
            nested -= 1
        elif totals and not (opened and captured and not landmark[0].startswith("=")):
            yield log.between(start, position + 1), sections, landmark
            start, sections, opened, captured = position + 1, None, False, False
    rest = log.between(start)
    if opened or (not start and rest.shows(_PROGRESS)):
        yield rest, sections, None


def _read_run(run: Log, sections: int | None, totals: re.Match[str] | None) -> Report:
    # Sections hold failures, warnings, and whatever was asked for: durations, coverage, passes.
    progress = run.between(0, sections)
    if sections is not None:
        run.between(sections, run.positions[-1] if totals else None).protect()
    passed = progress.drop_names(_PASSED)
    if passed and progress.shows(_WORKER_PASSED):
        _drop_announcements(progress)
    progress.unclaimed().drop(_NOISE)
    rest = progress.unclaimed()
    failed = rest.names(_FAILED) + ([] if sections is None else run.between(sections).names(_FAILED))
    if not totals:
        return unfinished("pytest", failed, passed)
    counts = {_PLURALS.get(word, word): number for word, number in tally(totals[1]).items()}
    errors = counts.get("failed", 0) + counts.get("error(s)", 0) + counts.get("subtests failed", 0)
    note = "" if counts else "no tests ran"
    return Report("pytest", counts, totals[2], note, failed if errors else (), errors, run.positions[-1:])


def _drop_announcements(log: Log) -> None:
    """xdist names each test as it starts. That line stays for one that did not pass, or never ended."""
    gone = set(log.names(_WORKER_PASSED)).difference(log.unclaimed().names(_WORKER_PASSED))
    log.drop_at(position for position, line in zip(log.positions, log.lines, strict=True) if line in gone)
