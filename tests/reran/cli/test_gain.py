"""`reran gain`."""

import csv
import json
import time

import pytest

from reran.store import history as stored
from reran_core.units import format_duration, format_size
from tests.support.reran import configure, data, history, recall_in, run_reran, suite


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


@pytest.mark.parametrize(
    "options", [("--sql", "SELECT nope"), ("--since", "soon"), ("--json", "--csv"), ("--html", "x", "--line")]
)
def test_bad_options_get_one_message(project, options):
    done = run_reran(project, "reran", "gain", *options)
    assert (done.returncode, done.stderr[: 7 + len(options[0])]) == (2, f"reran: {options[0]}")
    assert done.stderr.count("\n") == 1


def test_it_opens_with_the_saving_by_kind_of_answer(project, agent, recall):
    project.write("test_it.py", suite(failing=True))
    agent.bash("pytest -v")
    agent.bash(" ".join(recall))
    totals = json.loads(gain(project, "--json"))
    assert sum(row["bytes_saved"] for row in totals["answers"]) == totals["bytes_saved"]
    opening, _, digests, repeats, recalls = gain(project).splitlines()[:5]
    assert opening.startswith(f"reran saved {format_size(totals['bytes_saved'])} of ")
    assert [row.split("  ")[0] for row in (digests, repeats, recalls)] == [
        "Logs as digests",
        "Repeats called unchanged",
        "Originals recalled",
    ]
    assert digests.count("█") > repeats.count("█") > recalls.count("█") == 0


def test_cached_runs_seconds_come_from_its_own_command(project, recall, stub, home):
    stub("check", "sleep 0.5")
    project.write("cached-run.config.json", json.dumps({"commands": ["check"]}))
    assert "cached-run" not in gain(project)
    for _ in range(2):
        project.run("cached-run", "run", "--", "check", check=True)
    saved = json.loads(project.run("cached-run", "stats", "--json").stdout)["secondsSaved"]
    line = f"{format_duration(abs(saved))} in project, and answered 1 of 2 runs."
    assert line in gain(project)
    assert line in run_reran(project, "reran", "gain", cwd=home).stdout
    stub("cached-run", "exit 2")
    assert "`cached-run stats` failed in project" in gain(project)


def test_worktrees_are_one_project_also_once_removed_and_in_older_entries(project, new_session, tmp_path):
    for name in ("gone", "older"):
        project.git("worktree", "add", "-q", str(tmp_path / name))
    new_session().bash("ls")
    new_session(cwd=tmp_path / "gone").bash("ls")
    project.git("worktree", "remove", str(tmp_path / "gone"))
    with next(data().glob("history-v1/*")).open("a") as file:
        print(json.dumps({**history()[0], "project": str(tmp_path / "older")}), file=file)
    groups = json.loads(gain(project, "--by", "project", "--json"))["groups"]
    assert [(row["project"], row["total_commands"]) for row in groups] == [(str(project.path), 3)]


def test_the_status_line_has_todays_sums(project, new_session):
    assert project.run("reran", "gain", "--line").stdout == "reran: no calls today\n"
    old = {"client": "", "session": "", "project": "", "tool": "shell", "kind": "", "command": ""}
    yesterday = stored.CallRecord(time=time.time() - 90_000, outcome="hit", saved_bytes=10**6, **old)
    stored.append(str(data()), yesterday)
    agent = new_session()
    whole, short = (len(agent.bash("cat NOTES.md").text.encode()) for _ in range(2))
    with max(data().glob("history-v1/*")).open("a") as file:
        file.write('{"time": 17')
    saved = whole - short
    line = f"reran: {saved // 4} tokens saved today ({saved / (2 * whole):.0%} of tool output)\n"
    assert project.run("reran", "gain", "--line").stdout == gain(project, "--line") == line
    assert (
        project.run("env", "RERAN_DISABLE=1", "reran", "gain", "--line").stdout
        == "reran: off (RERAN_DISABLE is set)\n"
    )


def test_a_fault_in_the_settings_is_not_silent(project, recall):
    configure(refer=True)
    assert "tokens saved" in gain(project, "--line")
    configure(exlude=["psql *"])
    assert gain(project, "--line").startswith("reran: off (a fault in its settings")
    for command in ("gain", "log"):
        assert run_reran(project, "reran", command).stderr.startswith("reran is off here: a fault")


def test_init_keeps_a_users_own_status_line(project, home):
    settings, own = home / ".claude/settings.json", {"type": "command", "command": "my-line"}
    settings.parent.mkdir()
    settings.write_text(json.dumps({"statusLine": own}))
    run_reran(project, "reran", "init", "claude-code", check=True)
    assert json.loads(settings.read_text())["statusLine"] == own


def test_the_page_escapes_commands_and_names_a_place_that_it_cannot_write(project, agent, tmp_path):
    agent.bash("echo '<b>bold</b>'")
    gain(project, "--html", str(tmp_path / "page.html"))
    assert "&lt;b&gt;bold" in (tmp_path / "page.html").read_text()
    done = run_reran(project, "reran", "gain", "--html", "missing/page.html")
    assert (done.returncode, done.stderr[:24]) == (2, "reran: missing/page.html")


def test_commands_that_saved_as_much_are_listed_by_name(project, recall):
    names = [f"cat {number:02}" for number in range(30)]
    for name in reversed(names):
        stored.append(str(data()), stored.CallRecord(**history()[0] | {"command": name, "saved_bytes": 8}))
    listed = [row["command"] for row in json.loads(gain(project, "--json"))["top_commands"]]
    assert listed == ["cat NOTES.md", *names[:9]]
