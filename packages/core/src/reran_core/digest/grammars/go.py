"""go test, and the go command's downloads."""

import re

from reran_core.digest.log import Log, Report, any_of

_TIME = r"(?:[\d.]+s|\(cached\))"
_PACKAGE = any_of(
    rf"ok  \t\S+\t{_TIME}(?P<ok>)",
    rf"ok  \t\S+\t{_TIME} \[no tests to run\](?P<unmatched>)",
    rf"ok  \t\S+\t{_TIME}\tcoverage: (?P<covered>.+)",
    r"\?   \t\S+\t\[no test files\](?P<empty>)",
    r"FAIL\t(?P<failed>\S+)(?:\t[\d.]+s| \[\w+ failed\])",
)
_PASSED = re.compile(r" *--- PASS: \S+ \([\d.]+s\)")
_FAILED = re.compile(r" *--- FAIL: (\S+) \([\d.]+s\)")
_EVENT = re.compile(r"=== (?:RUN|PAUSE|CONT|NAME) +\S*|PASS")
_OWN_STARTS = ("=== ", "--- ", "ok  \t", "PASS")


def read_go_test(log: Log) -> list[Report]:
    """go test. Coverage, benchmarks, skips and whatever a test logged all stay."""
    packages: dict[str | None, list[int]] = {kind: [] for kind in _PACKAGE.groupindex}
    found = log.find(_PACKAGE)
    for position, package in found.items():
        packages[package.lastgroup].append(position)
    passed = log.drop_names(_PASSED)
    tests = log.unclaimed().names(_FAILED)
    if not (found or passed or tests):
        return []
    log.drop_at(packages["ok"] + packages["unmatched"] + packages["empty"])
    _drop_events(log)

    parents = {name[:end] for name in tests for end, letter in enumerate(name) if letter == "/"}
    failed = [name for name in tests if name not in parents]
    counts = {
        "passed": passed,
        "failed": len(failed),
        "package(s) ok": len(packages["ok"]) + len(packages["covered"]),
        "package(s) failed": len(packages["failed"]),
        "package(s) with no tests to run": len(packages["unmatched"]),
    }
    names = failed or [found[position]["failed"] for position in packages["failed"]]
    errors = max(len(failed), len(packages["failed"]))
    return [Report("go test", counts, note="" if found else "no final summary", failed=names, errors=errors)]


def _drop_events(log: Log) -> None:
    """`=== RUN` stays above what its test printed, and at the end of a log, where it names a hung test."""
    following = [*log.lines[1:], ""]
    log.drop_at(
        position
        for position, line, after in zip(log.positions, log.lines, following, strict=True)
        if (after.startswith(_OWN_STARTS) or line == "PASS") and _EVENT.fullmatch(line)
    )


_DOWNLOAD = re.compile(r"go: downloading \S+ v\S+")


def read_go_modules(log: Log) -> list[Report]:
    """The go command's downloads."""
    downloads = log.drop(_DOWNLOAD)
    return [Report("go", {"module download(s)": downloads})] if downloads else []
