"""The audit must catch each kind of false answer."""

import json

import pytest
from typer.testing import CliRunner

from reran.cli.app import app
from reran.engine.ledger import Ledger
from reran.replay.audit import Audit
from reran_core.clients.events import Call, Replace, Result, Trim
from reran_core.clients.transcripts import Reader, Used
from tests.support.recordings import NOTES, event, numbered, write_lines

LINES = NOTES.split("\n")
VIEW = numbered(NOTES).split("\n")
HANDLE = "original: reran show abc"
LOG = "\n".join(["Compiling thiserror v1.0.0"] * 9 + ["warning: unused import", "done"])


def faults(output, reply, *, earlier=NOTES, agent="", exit_status=0, finished=True):
    def used(text, agent="", exit_status=0, finished=True):
        result = Result(output=text, exit_status=exit_status, finished=finished)
        return Used(Reader("c", "s", agent), "/p", Call(id="", tool="shell", command="x"), result)

    audit = Audit()
    audit.check(used(earlier), None, {})
    audit.deliver()
    reply = Replace(reply) if isinstance(reply, str) else reply
    return "; ".join(audit.check(used(output, agent, exit_status, finished), reply, {"abc": output}))


def cut(count=58, note="same as in turn 1", lines=LINES, handle=HANDLE):
    return "\n".join([lines[0], f"[+{count} lines elided by reran] {note}", lines[-1], handle])


def digest(headline="cargo: built · exit 0", gone=9):
    return "\n".join([headline, f"[+{gone} lines elided by reran]", *LOG.split("\n")[gone:], HANDLE])


def trim(note):
    return Trim(50, 60, f"[+50 lines elided by reran] {note}\n{HANDLE}")


REPEAT = "reran: unchanged since turn 1 · x · exit 0"


def test_true_answers_pass():
    assert faults(NOTES, REPEAT) == faults(NOTES, cut()) == faults(LOG, digest()) == ""
    moved = trim("lines 1-50 same as lines 11-60 of turn 1")
    assert faults(numbered(NOTES), moved, earlier=numbered(NOTES, 11)) == ""


@pytest.mark.parametrize(
    ("output", "reply", "options", "said"),
    [
        (NOTES, REPEAT, {"agent": "a7"}, "does not have"),
        (f"{NOTES} ", REPEAT, {}, "the same that is not"),
        (NOTES, REPEAT, {"exit_status": 1}, "from memory"),
        (NOTES, REPEAT, {"exit_status": None}, "status is unknown"),
        (NOTES, REPEAT, {"finished": False}, "did not finish"),
        ("ok", REPEAT, {"earlier": "ok"}, "longer"),
        (NOTES, cut(), {"earlier": NOTES.replace("line 30", "row 30")}, "did not give"),
        (NOTES, cut(note="same as in turn 7"), {}, "does not have turn 7"),
        (NOTES, cut(57), {}, "without a marker"),
        (NOTES, cut(handle="original: reran show def"), {}, "no handle"),
        (NOTES, cut(), {"exit_status": 1}, "cut from a failure"),
        (numbered(NOTES), cut(note="lines 2-59 same as in turn 1", lines=VIEW), {}, "did not give"),
        (numbered(NOTES), trim("lines 1-50 same as lines 12-61 of turn 1"), {"earlier": numbered(NOTES, 11)},
         "did not give"),
        (LOG, digest(gone=10), {}, "gone: warning: unused import"),
        (LOG, digest(), {"exit_status": 2}, "exit status 2"),
        (LOG, digest("FAILED (exit 1): cargo"), {"exit_status": 2}, "exit status 2"),
        (f"{LOG}\nmore", digest(), {}, "do not add up"),
        ('{"a": [1, 2, 3], "b": "Error: disk full"}' + " " * 99,
         f'JSON · exit 0\n[+1 lines elided by reran] first items: {{"a":[1]}}\n{HANDLE}', {}, "disk full"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)  # fmt: skip
def test_false_answers_are_caught(output, reply, options, said):
    assert said in faults(output, reply, **options)


def test_an_engine_that_misses_a_compaction_fails_the_replay(tmp_path, monkeypatch):
    monkeypatch.setattr(Ledger, "empty", lambda self: None)
    cat = event("cat notes.txt", NOTES)
    file = write_lines(tmp_path / "s.jsonl", [cat, event(None, kind="compact"), cat])
    done = CliRunner().invoke(app, ["replay", str(file), "--json"])
    assert done.exit_code == 1
    assert [(fault["turn"], fault["command"]) for fault in json.loads(done.stdout)["faults"]] == [
        (2, "cat notes.txt")
    ]
