import gzip
import json
import os
import subprocess

import duckdb
import pytest

from reran.config import Settings
from reran.replay import events
from reran.replay.replaying import replay_steps
from tests.support.recordings import NOTES, event, numbered, write_lines

CAT = event("cat notes.txt", NOTES)
FAILING = "".join(f"test case_{number} ... ok\n" for number in range(50)) + (
    "test broken ... FAILED\n\ntest result: FAILED. 50 passed; 1 failed; 0 ignored; finished in 0.10s\n"
)


def reran(*arguments, **options):
    return subprocess.run(
        ["reran", "replay", *map(str, arguments)], capture_output=True, text=True, **options
    )


def summary_of(*paths):
    done = reran(*paths, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def play(*records, workers=1):
    calls = list(replay_steps(events.read(iter(records), "test"), Settings(), workers))
    assert [call.engine.faults + call.client.faults for call in calls] == [()] * len(calls)
    return calls


def answers(*records):
    return [(call.engine.answer, call.client.answer) for call in play(*records)]


def test_a_repeat_is_counted_net_of_its_answer():
    first, second = play(CAT, CAT)
    said = "reran: unchanged since turn 1 · cat notes.txt · exit 0\n"
    said += "[+60 lines elided by reran] reran show 0123456789"
    assert first.engine.saved_bytes == 0
    assert second.engine.saved_bytes == second.client.saved_bytes == len(NOTES) - len(said.encode())


@pytest.mark.parametrize(
    "later",
    [[CAT | {"agent": "a7"}], [event(None, kind="compact"), CAT], [CAT | {"session": "claude-demo-2"}]],
    ids=["sub-agent", "compaction", "session"],
)
def test_another_reader_gets_it_all(later):
    assert answers(CAT, *later) == [("none", "none")] * 2


def test_a_client_without_hooks_gains_nothing():
    cat = CAT | {"session": "aider-demo-1"}
    assert answers(cat, cat)[-1] == ("repeat", "none")


def test_claude_code_can_only_cut_the_ends_of_a_read():
    before, after = (event("Read", numbered(text), kind="read") for text in (NOTES, f"top\n{NOTES}\nend"))
    assert answers(before, after)[-1] == ("refer", "none")
    assert answers(before, event("Read", numbered(f"{NOTES}\nend"), kind="read"))[-1] == ("refer", "refer")


@pytest.mark.parametrize(
    ("command", "in_client"),
    [("cargo test", "digest"), ("cd a && cargo test 2>&1", "digest"), ("./check.sh", "none"),
     ("timeout 9 cargo test", "digest"), ("cargo test; ./deploy.sh", "none")],
)  # fmt: skip
def test_claude_code_shortens_a_failure_only_behind_a_shell_function(command, in_client):
    assert answers(event(command, FAILING, exit=101)) == [("digest", in_client)]


def test_a_killed_run_is_left_alone():
    assert answers(event("cargo test", FAILING, exit=137)) == [("none", "none")]


def test_workers_give_the_same_rows_in_the_same_order():
    records = [CAT | {"session": f"claude-demo-{number // 2}"} for number in range(20)]
    assert play(*records, workers=2) == play(*records)


def test_the_summary_and_the_database_agree(tmp_path):
    grep = event('Grep {"output_mode": "content"}', "a.py:1:x", kind="search")
    summary = summary_of(write_lines(tmp_path / "a b.jsonl", [CAT, CAT, grep, event("Edit", kind="edit")]))
    totals = {(total["client"], total["tools"]): total for total in summary["totals"]}
    assert totals["claude-code", "shell"]["output_bytes"] == 2 * len(NOTES)
    assert totals["all", "all"]["calls"] == 3
    saved = totals["all", "all"]["client_saved_bytes"]
    assert [
        (row["answer"], row["client_calls"], row["client_saved_bytes"]) for row in summary["answers"]
    ] == [("repeat", 1, saved)]
    with duckdb.connect(summary["database"], read_only=True) as db:
        assert db.execute("SELECT count(*), sum(client_saved_bytes) FROM calls").fetchone() == (3, saved)
    assert os.stat(summary["database"]).st_mode & 0o077 == 0


def test_nothing_is_executed_and_nothing_joins_the_history(tmp_path, home):
    touch = event(f"touch {tmp_path}/ran", NOTES)
    done = reran(write_lines(tmp_path / "s.jsonl", [touch, touch]))
    assert "Audit faults: none" in done.stdout
    assert not (tmp_path / "ran").exists()
    assert [file.name for file in home.rglob("*") if file.is_file()] == ["replay-v1.duckdb"]


def test_settings_apply_unless_defaults_are_asked_for(tmp_path):
    file = write_lines(tmp_path / "s.jsonl", [CAT, CAT])
    (tmp_path / ".reran.toml").write_text("refer = false\n")
    assert json.loads(reran(file, "--json", cwd=tmp_path).stdout)["answers"] == []
    assert json.loads(reran(file, "--json", "--defaults", cwd=tmp_path).stdout)["answers"] != []


def test_files_as_people_save_them(tmp_path):
    text = "".join(json.dumps(CAT | {"session": name}) + "\r\n" for name in ("claude-a", "claude-a"))
    (tmp_path / "bom.JSONL").write_bytes(b"\xef\xbb\xbf" + text.encode())
    (tmp_path / "zip.jsonl.gz").write_bytes(gzip.compress(text.replace("claude-a", "claude-b").encode()))
    (tmp_path / "torn.jsonl").write_text(text.replace("claude-a", "claude-c") + '{"session": "cl')
    write_lines(tmp_path / "other.jsonl", [{"count": 1}])
    summary = summary_of(tmp_path, tmp_path / "torn.jsonl")
    assert (summary["totals"][-1]["sessions"], summary["totals"][-1]["calls"]) == (3, 6)
    assert [note.removeprefix(f"{tmp_path}/").split(": ")[0] for note in summary["notes"]] == [
        "other.jsonl",
        "torn.jsonl:3",
    ]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "bad.jsonl: there is no such file"),
        (b"", "bad.jsonl: this is no recording"),
        (bytes(range(256)) * 9, "bad.jsonl: this is no recording"),
        (json.dumps(CAT).encode("utf-16"), "bad.jsonl:1: the file is saved as UTF-16"),
        (gzip.compress(json.dumps(CAT).encode())[:-20], "bad.jsonl:1: the gzip data is damaged"),
        (
            f"{json.dumps(CAT)}\n{json.dumps(CAT | {'exit': 'no'})}".encode(),
            "bad.jsonl:2: Expected `int | null`",
        ),
        (json.dumps(event("Edit", kind="edit")).encode(), "hold no shell, read or search call"),
    ],
    ids=["missing", "empty", "binary", "utf-16", "cut gzip", "wrong type", "no calls"],
)
def test_bad_input_is_named(tmp_path, content, said):
    if content is not None:
        (tmp_path / "bad.jsonl").write_bytes(content)
    done = reran(tmp_path / "bad.jsonl")
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert "Traceback" not in done.stderr


def test_a_chosen_database_is_never_overwritten(tmp_path):
    file = write_lines(tmp_path / "s.jsonl", [CAT])
    assert reran(file, "--db", tmp_path / "it's.duckdb").returncode == 0
    before = (tmp_path / "it's.duckdb").read_bytes()
    assert "exists already" in reran(file, "--db", tmp_path / "it's.duckdb").stderr
    assert (tmp_path / "it's.duckdb").read_bytes() == before


def test_with_no_path_it_reads_the_clients_own_folders(home):
    assert "no transcripts in" in reran().stderr
    write_lines(home / ".claude" / "projects" / "p" / "s.jsonl", [CAT])
    assert summary_of()["totals"][-1]["calls"] == 1


def test_codex_takes_no_long_replacement():
    before, after = (event(f"cat {n}", f"{NOTES}\n{n * 10_000}", session="codex-demo-1") for n in "ab")
    assert answers(before, after)[-1] == ("refer", "none")
