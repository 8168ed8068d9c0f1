"""Vitest."""

import re
from collections import Counter

from reran_core.digest.log import Log, Report, any_of, tally, unfinished

_RUN = re.compile(r" *RUN  v\d.*")
_DURATION = re.compile(r" +Duration  ([\d.]+m?s).*")
_TOTALS = re.compile(r" +(Test Files|Tests|Errors)  (\d.*|no tests)")
_DETAILS = re.compile(r"⎯+ (?:Failed|Unhandled|Startup) .*")
_NOISE = any_of(_RUN.pattern, r" +✓ .+ \(\d+ tests?\)(?: \d+ ?ms)?", r" +Start at  [\d:]+")
_PASSED = re.compile(r" +✓ (?:.+ \d+ ?ms|[^>]+ > .+)")
_FAILED = re.compile(r" +FAIL  (.+)")


def read_vitest(log: Log) -> list[Report]:
    reports = []
    for run, duration in log.runs(_RUN, _DURATION):
        totals = run.find(_TOTALS)
        if not totals and not run.shows(_RUN):
            continue
        run.protect_spans(_DETAILS, _TOTALS)
        run.drop(_NOISE)
        failed = run.names(_FAILED)
        run.unclaimed().drop_names(_PASSED)
        rows = {row[1]: tally(row[2]) for row in totals.values()}
        if "Tests" not in rows:
            reports.append(unfinished("vitest", failed))
            continue
        counts = rows["Tests"]
        if not counts["failed"]:
            counts["file(s) failed"] = rows.get("Test Files", counts)["failed"]
        counts["error(s)"] = sum(rows.get("Errors", Counter()).values())
        errors = counts["failed"] + counts["file(s) failed"] + counts["error(s)"]
        note = "" if counts.total() else "no tests ran"
        lines = [*totals, run.positions[-1]] if duration else [*totals]
        reports.append(Report("vitest", counts, duration[1] if duration else "", note, failed, errors, lines))
    return reports
