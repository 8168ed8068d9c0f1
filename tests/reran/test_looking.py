"""`show`, `explain`, `gain` and `clean`."""

import csv
import json
import os
import stat
import time

import pytest

from reran.store import history as stored
from reran.store.pruning import prune
from tests.support.repo import Repo
from tests.support.reran import configure, data, history, recall_in, source


@pytest.fixture
def recall(agent):
    agent.bash("cat NOTES.md")
    return recall_in(agent.bash("cat NOTES.md").text).split()


class TestShow:
    def test_lines_and_grep(self, project, recall):
        lines = source(20, "note").splitlines(keepends=True)
        assert project.run(*recall).stdout == "".join(lines)
        assert project.run(*recall, "--lines", "3-4").stdout == "".join(lines[2:4])
        assert project.run(*recall, "--lines", "19-").stdout == "".join(lines[18:])
        assert project.run(*recall, "--lines", "2-", "--grep", "^note_1[0]? ").stdout == f"10:{lines[9]}"
        assert project.run(*recall, "--grep", "pear").returncode == 1

    @pytest.mark.parametrize(
        "option", [("--lines", "x"), ("--lines", "9-2"), ("--lines", "99"), ("--grep", "(")]
    )
    def test_a_bad_option_is_named(self, project, recall, option):
        done = project.run(*recall, *option)
        assert (done.returncode, done.stderr[: 7 + len(option[0])]) == (2, f"reran: {option[0]}")

    def test_it_opens_only_this_projects_outputs(self, project, recall, tmp_path):
        project.write("sub/file", "")
        assert project.run(*recall, cwd="sub").returncode == 0
        assert Repo.create(tmp_path / "other").run(*recall).returncode == 2
        assert project.run("reran", "show", "../latest-session").returncode == 2

    def test_a_damaged_original_is_refused(self, project, recall):
        next(data().rglob(recall[-1])).write_text("something else")
        assert project.run(*recall).returncode == 2


class TestExplain:
    def explain(self, project, *words):
        found = json.loads(project.run("reran", "explain", "--json", *words, check=True).stdout)
        return f"{found['outcome']}: {found['reason']}"

    def test_miss_hit_and_miss_again(self, project, agent):
        assert self.explain(project, "--", "git", "status").startswith("miss: no finished")
        agent.bash("git status")
        assert self.explain(project, "--", "git", "status") == "hit: unchanged since turn 1"
        project.write("NOTES.md", "new")
        assert self.explain(project, "--", "git status") == "miss: changed since turn 1: NOTES.md"

    @pytest.mark.parametrize(
        ("command", "reason"), [("sed -i s/a/b/ x", "write"), ("date", "volatile"), ("pytest", "allow-tests")]
    )
    def test_a_bypass_has_its_reason(self, project, command, reason):
        said = self.explain(project, "--", command)
        assert said.startswith("bypass: ")
        assert reason in said

    def test_it_takes_the_latest_session_or_the_named_one(self, project, agent, new_session):
        agent.bash("git status")
        new_session()
        assert self.explain(project, "--", "git status").startswith("miss")
        assert self.explain(project, "--session", agent.session, "--", "git status").startswith("hit")
        assert project.run("reran", "explain", "--session", "nope", "--", "ls").returncode == 2


class TestGain:
    def gain(self, project, *options):
        return project.run("reran", "gain", *options, check=True).stdout

    def test_the_sums_are_what_the_model_was_spared(self, project, agent):
        whole, short = agent.bash("cat NOTES.md").text, agent.bash("cat NOTES.md").text
        recalled = agent.bash(f"{recall_in(short)} --lines 1").text
        agent.bash("date")
        agent.bash("cat missing")
        totals = json.loads(self.gain(project, "--json"))
        saved = len(whole) - len(short.encode()) - len(recalled)
        counts = {"total_commands": 5, "hits": 1, "misses": 1, "bypasses": 2, "uncached_failures": 1}
        assert totals.items() >= (counts | {"tokens_saved": saved // 4, "hit_rate": 0.5}).items()
        assert totals["top_commands"][0]["command"] == "cat NOTES.md"
        assert "50.0%" in self.gain(project)

    def test_groups_since_csv_and_sql(self, project, recall):
        old = {
            **history()[0],
            "time": time.time() - 10 * 86400,
            "command": "=1+1 [red]\x1b[2J",
            "saved_bytes": 8,
        }
        stored.append(str(data()), stored.CallRecord(**old))
        days = list(csv.DictReader(self.gain(project, "--by", "day", "--csv").splitlines()))
        assert [(row["day"], row["total_commands"]) for row in days] == [
            (time.strftime("%Y-%m-%d", time.localtime(old["time"])), "1"),
            (time.strftime("%Y-%m-%d", time.localtime(max(each["time"] for each in history()))), "2"),
        ]
        for by in ("project", "session", "kind"):
            assert len(json.loads(self.gain(project, "--by", by, "--json"))["groups"]) == 1
        assert json.loads(self.gain(project, "--since", "7d", "--json"))["total_commands"] == 2
        assert self.gain(project, "--csv", "--sql", "SELECT min(command) AS c FROM calls").startswith(
            "c\n'=1+1"
        )
        assert "=1+1 [red] [2J" in self.gain(project)

    def test_a_torn_line_costs_only_itself(self, project, recall, agent):
        with next(data().glob("history-v1/*")).open("a") as file:
            file.write('{"time": 17')
        agent.bash("cat NOTES.md")
        assert json.loads(self.gain(project, "--json"))["total_commands"] == 3

    def test_any_folder_name_will_do(self, project, new_session, tmp_path, monkeypatch):
        monkeypatch.setenv("RERAN_HOME", str(tmp_path / "it's [a] *folder*"))
        assert "Nothing is on record" in self.gain(project)
        new_session().bash("ls")
        assert json.loads(self.gain(project, "--json"))["total_commands"] == 1

    @pytest.mark.parametrize("options", [("--sql", "SELECT nope"), ("--since", "soon"), ("--json", "--csv")])
    def test_bad_options_get_one_message(self, project, options):
        done = project.run("reran", "gain", *options)
        assert (done.returncode, done.stderr[: 7 + len(options[0])]) == (2, f"reran: {options[0]}")


def test_all_data_is_for_its_owner_alone(recall):
    paths = [data(), *data().rglob("*")]
    assert len(paths) > 8
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_clean_removes_outputs_and_keeps_the_history(project, recall):
    project.run("reran", "clean", "--older-than", "1d", check=True)
    assert project.run(*recall).returncode == 0
    project.run("reran", "clean", check=True)
    assert project.run(*recall).returncode == 2
    assert len(history()) == 2
    project.run("reran", "clean", "--history", check=True)
    assert not history()


def test_hooks_prune_by_age(agent, recall):
    configure(keep_for="1d")
    original, long_ago = next(data().rglob(recall[-1])), (time.time() - 2 * 86400,) * 2
    for file in (original, data() / "last-pruned"):
        os.utime(file, long_ago)
    agent.bash("ls")
    assert not original.exists()


def test_pruning_by_size_takes_the_oldest(tmp_path):
    folder = tmp_path / "projects-v1" / "p" / "outputs"
    folder.mkdir(parents=True)
    for age, name in enumerate("abc"):
        (folder / name).write_bytes(bytes(100))
        os.utime(folder / name, (time.time() - age,) * 2)
    prune(str(tmp_path), keep_for=3600, keep_size=250)
    assert sorted(file.name for file in folder.iterdir()) == ["a", "b"]
