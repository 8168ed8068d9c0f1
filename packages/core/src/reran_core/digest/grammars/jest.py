"""Jest."""

import re

from reran_core.digest.log import Log, Report, any_of, tally, unfinished

_TIME = re.compile(r"Time: +([\d.]+ ?m?s)(?:, estimated .+)?")
_TOTALS = re.compile(r"(Test Suites|Tests): +((?:\d+ [a-z]+, )*)(?:\d+ of )?\d+ total")
_FILE = r" +(?:\S+ )?(\S+\.[cm]?[jt]sx?)(?: \([^)]+\))?"
_PASSED_FILE = re.compile(f" ?PASS{_FILE}")
_FAILED_FILE = re.compile(f" ?FAIL{_FILE}")
_BLOCK_END = re.compile(r"|\S.*| (?:PASS|FAIL) .+|  ● .+")
_SKIPPED = re.compile(r" +[○✎] .+")
_PASSED = re.compile(r" +✓ .+")
_INDENTED = re.compile(r"  .+")
_FAILURE = re.compile(r"  ● (?!Console$|Validation Warning|Deprecation Warning)(.+)")
_AFTER_DETAILS = any_of(_PASSED_FILE.pattern, _FAILED_FILE.pattern, _TOTALS.pattern)
_NOISE = re.compile(r"Snapshots: +(?:\d+ passed, )?\d+ total")
_ENDING = re.compile(r"Ran all test suites\.")
_OWN = any_of(_AFTER_DETAILS.pattern, _FAILURE.pattern, _PASSED.pattern, _NOISE.pattern)


def read_jest(log: Log) -> list[Report]:
    reports = []
    for run, time in log.runs(None, _TIME):
        own = run.only(_OWN)
        totals = own.find(_TOTALS)
        if not (totals or own.shows(_PASSED_FILE) or own.shows(_FAILED_FILE)):
            continue
        if failures := own.names(_FAILURE):
            run.protect_spans(_FAILURE, _AFTER_DETAILS)
        failed = [name for name in failures if name != "Test suite failed to run"] or own.names(_FAILED_FILE)
        for block in run.spans(_PASSED_FILE, _BLOCK_END):
            # Jest writes a file's tree of titles in one piece, so nothing else is among these lines.
            if block.shows(_PASSED) and not block.shows(_SKIPPED):
                block.drop(_INDENTED)
        own.drop(_PASSED)
        own.drop(_NOISE)
        run.drop_headings(_PASSED_FILE, ignoring=any_of(_TOTALS.pattern, _TIME.pattern))
        rows = {row[1]: tally(row[2]) for row in totals.values()}
        if "Tests" not in rows:
            reports.append(unfinished("jest", failed))
            continue
        counts = rows["Tests"]
        if not counts["failed"]:
            counts["suite(s) failed"] = rows.get("Test Suites", counts)["failed"]
        errors = counts["failed"] + counts["suite(s) failed"]
        note = "" if counts.total() else "no tests ran"
        lines = [*totals, run.positions[-1]] if time else [*totals]
        duration = time[1].replace(" ", "") if time else ""
        reports.append(Report("jest", counts, duration, note, failed if errors else (), errors, lines))
    if reports:
        log.drop(_ENDING)
    return reports
