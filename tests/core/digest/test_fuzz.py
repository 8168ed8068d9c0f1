"""Real logs, cut up, mixed and salted with trouble."""

import os
import random
import re
import sys

import pytest

from reran_core.digest import digest, headline, regroup, render, shorten, ungroup
from reran_core.digest.model import COUNTED, REPEATS
from tests.support.logs import LOGS, omissions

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
    for seed in range(int(os.environ.get("FUZZ_LOGS", "1000"))):
        chance = random.Random(seed)
        output, status = mutated(chance), chance.choice([0, 1, 101, None])
        assert ungroup(regroup(output) or "") in (output, ""), seed
        command = chance.choice(["", "make", "curl x", "cat x; pytest"])
        found = digest(output, command=command, exit_status=status)
        if found is None:
            found = shorten(output, command=command)
        else:
            digested += 1
            first = render(found, status).split("\n")[0]
            assert first.startswith("FAILED") == bool(status), seed
            assert first.endswith("exit 0") == (status == 0), seed
            assert len(render(found, status)) <= len(f"{headline(found, status)}\n{output}"), seed
            assert len(render(found, status, limit=2000).encode(errors="replace")) <= 2000, seed
        for elided, lines in omissions(found, output) if found else ():
            lost = [each for each in TROUBLE if each in "\n".join(lines)]
            if elided.gist in (REPEATS, COUNTED):
                # What is written into the middle of a frame or of quoted source becomes a part of it.
                lost = [each for each in lost if each in lines]
            if elided.gist:
                lost = [each for each in lost if each not in render(found, status)]
            assert lost == [], (seed, lines)
    assert digested > 450


def work_for(output, command):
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
        digest(output, command=command, exit_status=1)
    finally:
        sys.settrace(tracer)
    return steps


@pytest.mark.parametrize("name", LOGS)
def test_work_grows_no_faster_than_the_log(name):
    lines = LOGS[name].output.splitlines(keepends=True)
    digest(LOGS[name].output)
    # Folding sets in at some length, which would look like growth, so the command rules it out.
    for make in (lambda times: "".join(lines * times), lambda times: "".join(each * times for each in lines)):
        assert work_for(make(12), "make list") < 4.5 * work_for(make(3), "make list")


@pytest.mark.parametrize(
    "lines", ["served request @\n", "Error: @\n  at a (a.js:1:2)\n  at b (b.js:3:4)\nretry @\n"]
)
def test_folding_grows_no_faster_than_the_log(lines):
    def log(times):
        return "".join(lines.replace("@", str(number)) for number in range(times)) + "1 passed in 0.1s\n"

    assert work_for(log(400), "make") < 4.5 * work_for(log(100), "make")
