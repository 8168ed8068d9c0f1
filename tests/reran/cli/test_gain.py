"""`reran gain`."""

import csv
import json
import time

import pytest

from reran.store import history as stored
from tests.support.reran import data, history, recall_in, run_reran


def gain(project, *options):
    return run_reran(project, "reran", "gain", *options, check=True).stdout


def test_the_sums_are_what_the_model_was_spared(project, agent):
    whole, short = agent.bash("cat NOTES.md").text, agent.bash("cat NOTES.md").text
    recalled = agent.bash(f"{recall_in(short)} --lines 1").text
    agent.bash("date")
    agent.bash("cat missing")
    totals = json.loads(gain(project, "--json"))
    saved = len(whole) - len(short.encode()) - len(recalled)
    counts = {"total_commands": 5, "hits": 1, "misses": 1, "bypasses": 2, "uncached_failures": 1}
    assert totals.items() >= (counts | {"tokens_saved": saved // 4, "hit_rate": 0.5}).items()
    assert totals["top_commands"][0]["command"] == "cat NOTES.md"
    assert "50.0%" in gain(project)


def test_groups_since_csv_and_sql(project, recall):
    old = {
        **history()[0],
        "time": time.time() - 10 * 86400,
        "command": "=1+1 [red]\x1b[2J",
        "saved_bytes": 8,
    }
    stored.append(str(data()), stored.CallRecord(**old))
    days = list(csv.DictReader(gain(project, "--by", "day", "--csv").splitlines()))
    assert [(row["day"], row["total_commands"]) for row in days] == [
        (time.strftime("%Y-%m-%d", time.localtime(old["time"])), "1"),
        (time.strftime("%Y-%m-%d", time.localtime(max(each["time"] for each in history()))), "2"),
    ]
    for by in ("project", "session", "kind"):
        assert len(json.loads(gain(project, "--by", by, "--json"))["groups"]) == 1
    assert json.loads(gain(project, "--since", "7d", "--json"))["total_commands"] == 2
    assert gain(project, "--csv", "--sql", "SELECT min(command) AS c FROM calls").startswith("c\n'=1+1")
    assert "=1+1 [red] [2J" in gain(project)


def test_a_torn_line_costs_only_itself(project, recall, agent):
    with next(data().glob("history-v1/*")).open("a") as file:
        file.write('{"time": 17')
    agent.bash("cat NOTES.md")
    assert json.loads(gain(project, "--json"))["total_commands"] == 3


def test_any_folder_name_will_do(project, new_session, tmp_path, monkeypatch):
    monkeypatch.setenv("RERAN_HOME", str(tmp_path / "it's [a] *folder*"))
    assert "Nothing is on record" in gain(project)
    new_session().bash("ls")
    assert json.loads(gain(project, "--json"))["total_commands"] == 1


@pytest.mark.parametrize("options", [("--sql", "SELECT nope"), ("--since", "soon"), ("--json", "--csv")])
def test_bad_options_get_one_message(project, options):
    done = run_reran(project, "reran", "gain", *options)
    assert (done.returncode, done.stderr[: 7 + len(options[0])]) == (2, f"reran: {options[0]}")
    assert done.stderr.count("\n") == 1
