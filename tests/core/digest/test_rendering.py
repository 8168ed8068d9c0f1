"""A digest under a size limit."""

import re

import pytest

from reran_core.digest import plain, render
from tests.support.logs import DEBUGGING, Recorded


def lines_told(text):
    told = [re.match(r"\[\+(\d+) lines elided", line) or line for line in text.split("\n")]
    return sum(not each.startswith("[reran: ") if isinstance(each, str) else int(each[1]) for each in told)


def failures(count, printed=0):
    lines = ["=== test session starts ===", "=== FAILURES ==="]
    for number in range(count):
        lines += [f"_____ test_{number} _____", "", *(f"    step_{number}_{step}('é')" for step in range(20))]
        lines += [f"E       ValueError: cause {number}.", "", f"shop_{number}.py:7: ValueError"]
        lines += ["----- Captured stdout call -----", *(f"{n:x} said {hash((n,)):x}" for n in range(printed))]
    return Recorded("pytest", "\n".join([*lines, f"=== {count} failed in 1.0s ===\n"]), 1)


@pytest.mark.parametrize("limit", [1000, 2500])
@pytest.mark.parametrize(
    "name", ["pytest-first", "pytest-kinds", "jest-first", "cargo-first", "maven", "tsc"]
)
def test_what_does_not_fit_is_counted(name, limit):
    log = DEBUGGING[name]
    text = log.text(limit=limit)
    assert len(text.encode()) <= limit
    assert lines_told(text) - 1 == log.output.count("\n")


def test_a_digest_that_fits_is_not_touched():
    log = DEBUGGING["pytest-first"]
    assert log.text(limit=len(log.text().encode())) == log.text()


def test_each_cause_keeps_its_message_and_place_before_any_keeps_its_prints():
    text = failures(25, printed=300).text(limit=10_000)
    assert 9000 < len(text.encode()) <= 10_000
    assert all(f"cause {number}." in text and f"shop_{number}.py:7" in text for number in range(25))
    assert text.endswith("=== 25 failed in 1.0s ===")


def test_causes_that_do_not_fit_are_counted():
    text = failures(300).text(limit=10_000, notes=["[reran: a note of the caller]"])
    shown = sum(
        f" test_{n} " in text and f"cause {n}." in text and f"shop_{n}.py" in text for n in range(300)
    )
    assert len(text.encode()) <= 10_000
    assert shown > 30
    assert text.split("\n")[1] == "[reran: a note of the caller]"
    assert text.endswith(f"[reran: {300 - shown} of 300 causes did not fit]")


def test_a_huge_message_is_cut_inside_its_line():
    log = failures(1)
    text = log._replace(output=log.output.replace("cause 0.", "start" + "x" * 50_000 + "end")).text(
        limit=3000
    )
    assert re.search(r"ValueError: startx+\[\+\d+ characters elided by reran\]x+end\n", text)


def test_a_log_without_a_grammar_keeps_its_errors_and_its_ends():
    lines = [f"step {hash((n,)):x}" for n in range(5000)]
    lines[2500] = "error: out of memory"
    text = render(plain("\n".join(lines)), 1, by="cached-run", limit=1000)
    assert len(text) <= 1000
    assert all(lines[at] in text for at in (0, 2500, 4999))
    assert "lines elided by cached-run] did not fit" in text
