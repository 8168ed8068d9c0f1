"""cargo build, cargo test and cargo-nextest."""

import re
from collections import Counter

from reran_core.digest.log import Log, Report, any_of, tally, unfinished

_CRATE = r" [\w-]+ v\d[\w.+-]*(?: \(.+\))?"
_BUILT = re.compile(rf" +(?:Compiling|Checking|Documenting){_CRATE}")
_FETCHED = re.compile(rf" +(?:Downloaded|Fresh){_CRATE}")
_FINISHED = re.compile(r" +Finished (?:`[\w-]+` profile|\w+) \[[^]]+\] target\(s\) in (.+)")
_NOISE = any_of(
    r" +Downloading crates \.\.\.",
    r" +Downloaded \d+ crates? .+",
    r" +Updating (?:crates\.io|`[^`]+`) index",
    r" +Blocking waiting for file lock on .+",
)
_DIAGNOSTIC = re.compile(r"(error|warning)(?:\[\w+\])?: .+")
_PLACE = re.compile(r" *--> .+")
_GAVE_UP = re.compile(r"error: could not compile `.+")


def read_cargo(log: Log) -> list[Report]:
    """cargo build, check, clippy and doc. Changes to the lock file stay."""
    built = log.drop(_BUILT)
    fetched = log.drop(_FETCHED)
    rest = log.unclaimed()
    finished = rest.find(_FINISHED)
    gave_up = rest.shows(_GAVE_UP)
    if not (built or fetched or finished or gave_up):
        return []
    rest.drop(_NOISE)
    levels = Counter(
        diagnostic[1]
        for position, diagnostic in rest.find(_DIAGNOSTIC).items()
        if rest.after(position, 1).shows(_PLACE)
    )
    errors = levels["error"] or int(gave_up)
    counts = {"error(s)": errors, "warning(s)": levels["warning"]}
    times = [line[1] for line in finished.values()]
    note = "" if errors else f"built in {' + '.join(times[:5])}" if times else "no final summary"
    return [Report("cargo", counts, note=note, errors=errors, totals=list(finished)[:5])]


_TEST_RUNNING = re.compile(r"running \d+ tests?")
_TEST_RESULT = re.compile(r"test result: (ok|FAILED)\. (\d+ passed; .+?)(?:; finished in (\d{1,9}\.\d+)s)?")
_TEST_PASSED = re.compile(r"test \S.* \.\.\. ok")
_TEST_FAILED = any_of(r"test (\S.*) \.\.\. FAILED", r"---- (\S.*) stdout ----")
_TEST_DETAILS = re.compile(r"failures:|successes:|---- .+ stdout ----")
_TEST_NOISE = any_of(_TEST_RUNNING.pattern, r"[.i]+(?: \d+/\d+)?")
_TEST_BINARY = re.compile(r" +(?:Running (?:unittests )?\S+ \(\S+\)|Doc-tests \S+)")


def read_cargo_test(log: Log) -> list[Report]:
    """Rust's built-in test harness. The test binaries of one log are added up."""
    counts: Counter[str] = Counter()
    failed: list[str] = []
    results, seconds, cut_short = [], 0.0, False
    for run, result in log.runs(_TEST_RUNNING, _TEST_RESULT):
        passing = bool(result and result[1] == "ok")
        failures = [] if passing else run.names(_TEST_FAILED)
        if not (result or failures or run.shows(_TEST_RUNNING) or run.shows(_TEST_PASSED)):
            continue
        failed += failures
        run.protect_spans(_TEST_DETAILS, _TEST_RESULT)
        passed = run.drop(_TEST_PASSED)
        if run.shows(_TEST_RUNNING):
            run.drop(_TEST_NOISE)
        if result:
            counts.update(tally(result[2].replace("filtered out", "filtered")))
            seconds += float(result[3] or 0)
            results += [run.positions[-1]] if passing else []
        else:
            counts.update(passed=passed, failed=len(set(failures)))
            cut_short = True
    if not counts:
        return []
    log.drop_at(results)
    log.drop_headings(_TEST_BINARY)
    counts["filtered out"] = counts.pop("filtered", 0)
    ran = counts["passed"] or counts["failed"]
    note = "no final summary" if cut_short else "" if ran else "no tests ran"
    return [
        Report("cargo test", counts, "" if cut_short else f"{seconds:.2f}s", note, failed, counts["failed"])
    ]


_NEXTEST_STARTING = re.compile(r" +Starting \d+ tests? across .+")
_NEXTEST_SUMMARY = re.compile(r" +Summary \[ *([\d.]+s)\] [\d/]+ tests? run: (.+)")
_NEXTEST_TEST = r" \[ *[\d.]+s\] (?:\([ \d/─]+\) )?(\S.*)"
_NEXTEST_PASSED = re.compile(f" +PASS{_NEXTEST_TEST}")
_NEXTEST_FAILED = re.compile(f" +(?:FAIL|TIMEOUT|ABORT|SIG[A-Z]+){_NEXTEST_TEST}")
_NEXTEST_RESUMED = any_of(_NEXTEST_PASSED.pattern, _NEXTEST_SUMMARY.pattern)


def read_nextest(log: Log) -> list[Report]:
    """cargo-nextest."""
    reports = []
    for run, summary in log.runs(_NEXTEST_STARTING, _NEXTEST_SUMMARY):
        failed = run.names(_NEXTEST_FAILED)
        run.protect_spans(_NEXTEST_FAILED, _NEXTEST_RESUMED)
        passed = run.drop(_NEXTEST_PASSED)
        if summary:
            counts = tally(summary[2])
            counts["timed out"] = counts.pop("timed", 0)
            errors = counts["failed"] + counts["timed out"]
            reports.append(Report("nextest", counts, summary[1], "", failed if errors else (), errors))
        elif passed:
            reports.append(unfinished("nextest", failed, passed))
    return reports
