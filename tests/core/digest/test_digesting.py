"""Digests of the logs that real tools printed."""

import pytest

from reran_core.digest import Elided, digest, headline, render, strip_ansi
from tests.support.logs import LOGS, Recorded

PASSES = {
    "bun-filter-pass": "bun test: 20 passed in 2 runs",
    "bun-install-pass": "bun install: 3 packages installed",
    "bun-pass": "bun test: 25 passed in 17.00ms",
    "cargo-clippy-warn": "cargo: 2 warnings, built in 0.31s",
    "cargo-list": "cargo: built in 0.03s",
    "cargo-test-pass": "cargo test: 25 passed in 0.01s; cargo: built in 1.39s",
    "curl-pass": "output of curl",
    "git-clone-pass": "output of git",
    "go-cover": "go test: 3 packages ok",
    "go-pass": "go test: 3 packages ok",
    "jest-pass": "jest: 25 passed in 0.519s",
    "make-pass": "pytest: 20 passed in 0.02s; ruff: all checks passed",
    "mocha-pass": "mocha: 25 passed in 7ms",
    "mypy-pass": "mypy: no issues in 1 source file",
    "node-spec-pass": "node test: 25 passed in 149ms",
    "node-tap-pass": "node test: 25 passed in 144ms",
    "npm-pass": "npm: added 1 package in 613ms",
    "pip-pass": "pip: 5 installed",
    "pnpm-pass": "pnpm: 3 packages added",
    "pytest-pass": "pytest: 40 passed in 0.07s",
    "pytest-verbose": "pytest: 41 passed, 1 warning in 1.17s",
    "ruff-pass": "ruff: all checks passed",
    "turbo-pass": "turbo: 2 tasks successful in 642ms; bun test: 20 passed in 2 runs",
    "unittest-pass": "unittest: 25 passed in 0.001s",
    "uv-pass": "uv: 5 resolved, 5 installed",
    "vite-pass": "vite: 2 files written",
    "vitest-pass": "vitest: 25 passed in 288ms",
    "vitest-verbose-pass": "vitest: 25 passed in 302ms",
}
_PYTEST_DETAILS = "assert (1 + 1) == 3", "tests/test_b.py:3"
# How the headline ends, then the failure's message and its place.
FAILURES = {
    "bun-fail": ("26 passed, 1 failed in 20.00ms; failed: sums > is bad", "1 == 2", "b.test.js:4:19"),
    "cargo-build-fail": ("cargo: 1 error", "mismatched types", "src/lib.rs:1"),
    "cargo-test-fail": ("failed: bad", "left: 1", "src/lib.rs:52:43"),
    "cmake-fail": ("ctest: 6 passed, 1 failed; failed: bad", "***Failed", "LastTest.log"),
    "eslint-fail": ("eslint: 1 error, 1 warning", "error", ".js"),
    "go-build-fail": ("1 package failed; failed: example.org/sums/d", "[build failed]", ".go:"),
    "go-fail": ("failed: TestBad/sub", "got 1, want 2", "x_test.go:11"),
    "go-verbose-fail": ("failed: TestBad/sub", "got 1, want 2", "x_test.go:11"),
    "jest-fail": ("26 passed, 1 failed in 0.416s; failed: sums › is bad", "Received:", "b.test.js:4:19"),
    "mocha-fail": ("26 passed, 1 failed in 8ms; failed: is bad", "1 == 2", "b.test.js:4"),
    "mypy-fail": ("mypy: 1 error", "Incompatible types", "bad.py:2"),
    "node-spec-fail": ("26 passed, 1 failed in 232ms; failed: is bad", "1 == 2", "b.node.js:5:19"),
    "node-tap-fail": ("26 passed, 1 failed in 219ms; failed: is bad", "1 == 2", "b.node.js:5:19"),
    "npm-fail": ("npm: error ETARGET", "No matching version", "inflight@99"),
    "pnpm-recursive-fail": ("failed: is bad", "Expected: 2", "a.test.js:11:34"),
    "pytest-error": ("pytest: 1 error in 0.19s; failed: tests/test_io.py", "No module named", "test_io.py:1"),
    "pytest-fail": (
        "pytest: 41 passed, 1 failed, 1 warning in 0.09s; failed: tests/test_b.py::test_x", *_PYTEST_DETAILS
    ),
    "pytest-quiet-fail": ("failed: tests/test_b.py::test_x", *_PYTEST_DETAILS),
    "pytest-xdist-fail": ("failed: tests/test_b.py::test_x", *_PYTEST_DETAILS),
    "ruff-fail": ("ruff: 2 errors", "imported but unused", "bad.py:1"),
    "tsc-fail": ("tsc: 1 error", "not assignable", ".ts(1,"),
    "tsc-pretty-fail": ("tsc: 1 error", "not assignable", ".ts:1:"),
    "turbo-fail": ("20 passed, 1 failed in 2 runs; failed: is bad", "Expected: 2", "a.test.js:11:34"),
    "unittest-fail": ("failed: test_bad (test_u.Sums.test_bad)", "1 != 2", 'test_u.py", line 28'),
    "vitest-fail": ("failed: b.test.js > sums > is bad", "1 == 2", "b.test.js:4:19"),
    "vitest-verbose-fail": ("failed: b.test.js > sums > is bad", "1 == 2", "b.test.js:4:19"),
}  # fmt: skip
RAW = ("pip-fail", "pytest-collect")


def test_every_recorded_log_has_an_expectation():
    assert sorted([*PASSES, *FAILURES, *RAW]) == sorted(LOGS)


@pytest.mark.parametrize("name", PASSES)
def test_a_pass(name):
    assert LOGS[name].text().split("\n")[0] == f"{PASSES[name]} · exit 0"


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_keeps_its_message_and_place(name):
    ending, message, place = FAILURES[name]
    first, _, body = LOGS[name].text().partition("\n")
    assert first.startswith(f"FAILED (exit {LOGS[name].status}): ")
    assert first.endswith(ending)
    assert message in body
    assert place in body


@pytest.mark.parametrize("name", RAW)
def test_an_output_with_nothing_to_summarise_stays_raw(name):
    assert LOGS[name].digest() is None


@pytest.mark.parametrize(
    "name", ["bun-pass", "cargo-test-pass", "node-tap-pass", "pytest-pass", "unittest-pass"]
)
def test_a_plain_pass_is_its_headline_and_one_marker(name):
    assert LOGS[name].digest().body == (Elided(LOGS[name].output.count("\n")),)


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("pytest-verbose", "DeprecationWarning: use new()"),
        ("pytest-verbose", "slowest 2 durations"),
        ("pytest-fail", "tests/inner.py ....   [100%]\n="),
        ("cargo-test-fail", "test inner ... ok"),
        ("cargo-clippy-warn", "warning: unused variable: `unused`\n --> src/lib.rs:1:26"),
        ("cargo-list", "adds_25: test"),
        ("go-cover", "coverage: "),
        ("pip-pass", "WARNING: Location"),
        ("pip-pass", "Successfully installed certifi"),
        ("turbo-pass", "WARNING"),
    ],
)
def test_warnings_and_what_was_asked_for_stay(name, kept):
    assert kept in LOGS[name].text()


def test_xdist_names_only_the_tests_that_did_not_pass():
    log = LOGS["pytest-xdist-fail"]
    assert "test_adds" not in log.text()
    hung = log._replace(output=log.output.replace("PASSED tests/test_a.py::test_adds_7 ", "PASSED other"))
    assert "tests/test_a.py::test_adds_7" in hung.text()


@pytest.mark.parametrize("name", [name for name in [*PASSES, *FAILURES] if name != "ruff-pass"])
def test_a_log_is_known_by_its_content_alone(name):
    log = LOGS[name]
    assert set(log._replace(command="./check").digest().tools) >= set(log.digest().tools)


def test_words_that_any_script_may_print_count_only_if_their_tool_is_named():
    assert LOGS["ruff-pass"]._replace(command="./check").digest() is None


@pytest.mark.parametrize("prefix", ["[test] ", "@acme/api:test: ", "api-1  | ", "#12 3.456 ",
                                    "ci\tTest\t2026-01-02T03:04:05.6789012Z "])  # fmt: skip
@pytest.mark.parametrize("name", [name for name in [*PASSES, *FAILURES] if LOGS[name].output.count("\n") > 1])
def test_a_task_runners_prefix_changes_nothing(name, prefix):
    log = LOGS[name]
    labelled = "".join(f"{prefix}{line}\n" for line in log.output.split("\n")[:-1])
    assert log._replace(output=labelled).text().split("\n")[0] == log.text().split("\n")[0]


def test_several_tools_in_one_log():
    names = "ruff-pass", "mypy-pass", "cargo-test-pass", "pytest-fail", "vitest-pass", "go-pass"
    found = digest("".join(LOGS[name].output for name in names), exit_status=1)
    assert set(found.tools) == {"ruff", "mypy", "cargo", "cargo test", "pytest", "vitest", "go test"}
    assert found.failed == ("tests/test_b.py::test_x",)


@pytest.mark.parametrize("name", [*PASSES, *FAILURES])
def test_the_exit_status_alone_sets_the_verdict(name):
    found = LOGS[name].digest()
    assert headline(found, 3).startswith("FAILED (exit 3): ")
    assert headline(found, 0).endswith(" · exit 0")
    assert headline(found, None).endswith(" · exit unknown")


def test_a_failure_after_passing_tests_is_not_blamed_on_them():
    text = Recorded("pytest", LOGS["pytest-pass"].output + "Killed by the cleanup hook\n", 2).text()
    assert text.startswith("FAILED (exit 2): cause not recognised")
    assert text.endswith("Killed by the cleanup hook")


def test_a_collection_error_is_not_harmless():
    output = "ERROR tests/test_io.py - ImportError: no module named lxml\n7 passed, 1 error in 0.2s\n"
    text = Recorded("pytest", output, 1).text()
    assert text.startswith("FAILED (exit 1): pytest: 7 passed, 1 error in 0.2s; failed: tests/test_io.py\n")
    assert "ImportError: no module named lxml" in text


@pytest.mark.parametrize(
    ("command", "output"),
    [("tsc", "cannot find module typescript\n"), ("grep -E '(' a.txt", "grep: Unmatched ( or \\(\n"),
     ("pytest", ""), ("./script", "ok 1 first\nok 2 second\n3 passed the gate\n")],
)  # fmt: skip
def test_low_confidence_means_raw(command, output):
    assert Recorded(command, output, 1).digest() is None


def test_a_log_without_its_totals_says_so():
    cut = "\n".join(LOGS["cargo-test-pass"].output.split("\n")[:20])
    assert "no final summary" in Recorded("cargo test", cut, 0).text()


@pytest.mark.parametrize(
    "frame", ["```\n{}```\n", "@@ -1,{count} +1,{count} @@\n{indented}"], ids=["fence", "diff"]
)
def test_a_quoted_log_is_not_a_run(frame):
    lines = LOGS["cargo-test-pass"].output.splitlines(keepends=True)
    quoted = frame.format("".join(lines), count=len(lines), indented=" " + " ".join(lines))
    assert Recorded("./show", quoted, 0).digest() is None


def test_a_file_printed_beside_a_run_stays_whole():
    saved = LOGS["cargo-test-pass"].output
    text = Recorded("cat old.log && pytest", saved + LOGS["pytest-pass"].output, 0).text()
    assert text.startswith(f"pytest: 40 passed in 0.07s · exit 0\n{saved.rstrip()}")


@pytest.mark.parametrize("name", ["pytest-fail", "cargo-test-fail", "vitest-pass"])
def test_a_terminals_line_ends_and_colours_change_nothing(name):
    log = LOGS[name]
    painted = log._replace(output=log.output.replace("\n", "\x1b[0m\r\n"))
    assert painted.text().split("\n")[0] == log.text().split("\n")[0]
    assert "\x1b" not in painted.text()


def test_a_marker_names_who_made_it():
    assert "lines elided by cached-run]" in render(LOGS["pytest-pass"].digest(), 0, by="cached-run")


def test_hyperlinks_keep_their_text():
    assert strip_ansi("\x1b]8;;file:///a\x1b\\a.py\x1b]8;;\x1b\\:3") == "a.py:3"
