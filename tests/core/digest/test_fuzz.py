"""Real logs, cut up, mixed and salted with trouble."""

import os
import random
import re
import sys

import pytest

from reran_core.digest import digest, regroup, render, strip_ansi, ungroup
from tests.support.logs import LOGS

TROUBLE = [
    "warning: unused import", "WARNING: disk nearly full", "error: linker failed", "npm warn deprecated x",
    "DeprecationWarning: use new()", "Traceback (most recent call last):", "FAIL\tshop [build failed]",
    "thread 'main' panicked at src/main.rs:2:5:", "TypeError: x is undefined", "Segmentation fault",
]  # fmt: skip
_SPLINTERS = [
    "\r",
    "\0",
    "\x1b[",
    "\x1b[31m",
    "9" * 5000,
    "٣",
    "²",
    " ",
    "\t",
    "\ud800",
    "\u2028",
    ":",
    "=" * 700,
]
_LINES = [log.output.split("\n") for log in LOGS.values()]


def mutated(chance):
    lines = list(chance.choice(_LINES))
    for _ in range(chance.randint(1, 5)):
        start = chance.randrange(len(lines))
        stop, line = start + chance.randrange(12), lines[start]
        at = chance.randint(0, len(line))
        match chance.randrange(7):
            case 0:
                lines[start:stop] = [""]
            case 1:
                lines[start:start] = chance.choice(_LINES)[chance.randrange(9) :]
            case 2:
                lines[start] = line[:at] + chance.choice(_SPLINTERS) + line[at:]
            case 3:
                lines[start] = re.sub(r"\d+", chance.choice(["0", "", "9" * 30, "٣"]), line)
            case 4:
                label = chance.choice(["[a] ", "a:test: "])
                lines[start:] = [label + each for each in lines[start:]]
            case 5:
                lines[start:stop] = lines[start:stop] * 3
            case 6:
                lines[start] = line[:at]
    for _ in range(2):
        at = chance.randrange(len(lines))
        # Parallel jobs write into the middle of each other's lines.
        lines[at : at + 1] = chance.choice([[lines[at], "{}"], [lines[at] + " {}"]])
        lines = [each.replace("{}", chance.choice(TROUBLE)) for each in lines]
    return "\n".join(lines)


def test_no_crash_no_lost_trouble_and_no_failure_turned_green():
    digested = 0
    for seed in range(int(os.environ.get("FUZZ_LOGS", "1500"))):
        chance = random.Random(seed)
        output, status = mutated(chance), chance.choice([0, 1, 101, None])
        assert ungroup(regroup(output) or "") in (output, ""), seed
        found = digest(output, programs=chance.choice([[], ["curl"], ["cat", "pytest"]]), exit_status=status)
        if found is None:
            continue
        digested += 1
        first = render(found, status).split("\n")[0]
        assert first.startswith("FAILED") == bool(status), seed
        assert first.endswith("exit 0") == (status == 0), seed
        original, at = strip_ansi(output).removesuffix("\n").split("\n"), 0
        for part in found.body:
            if isinstance(part, str):
                assert part == original[at], seed
                at += 1
            else:
                gone = "\n".join(original[at : at + part.count])
                assert [each for each in TROUBLE if each in gone] == [], (seed, gone)
                at += part.count
        assert at == len(original), seed
    assert digested > 700


def work_for(output):
    """Lines of Python run, plus the lines of the log that each Log is made of: a clock would be unsteady."""
    steps = 0

    def count(frame, event, _):
        nonlocal steps
        steps += 1
        if event == "call" and (log := frame.f_locals.get("self")) is not None:
            is_scan = frame.f_code.co_name in ("find", "where", "names", "unclaimed")
            steps += len(log.lines) if is_scan and hasattr(log, "lines") else 0
        return count

    tracer = sys.gettrace()
    sys.settrace(count)
    try:
        digest(output, exit_status=1)
    finally:
        sys.settrace(tracer)
    return steps


@pytest.mark.parametrize("name", LOGS)
def test_work_grows_no_faster_than_the_log(name):
    lines = LOGS[name].output.splitlines(keepends=True)
    digest(LOGS[name].output)
    for make in (lambda times: "".join(lines * times), lambda times: "".join(each * times for each in lines)):
        assert work_for(make(24)) < 4.5 * work_for(make(6))
