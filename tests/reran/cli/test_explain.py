"""`reran explain`."""

import json

import pytest

from tests.support.reran import run_reran


def explain(project, *words):
    found = json.loads(run_reran(project, "reran", "explain", "--json", *words, check=True).stdout)
    return f"{found['outcome']}: {found['reason']}"


def test_miss_hit_and_miss_again(project, agent):
    assert explain(project, "--", "git", "status").startswith("miss: no finished")
    agent.bash("git status")
    assert explain(project, "--", "git", "status") == "hit: unchanged since turn 1"
    project.write("NOTES.md", "new")
    assert explain(project, "--", "git status") == "miss: changed since turn 1: NOTES.md"


@pytest.mark.parametrize(
    ("command", "reason"), [("sed -i s/a/b/ x", "write"), ("date", "volatile"), ("pytest", "allow-tests")]
)
def test_a_bypass_has_its_reason(project, command, reason):
    said = explain(project, "--", command)
    assert said.startswith("bypass: ")
    assert reason in said


def test_it_takes_the_latest_session_or_the_named_one(project, agent, new_session):
    agent.bash("git status")
    new_session()
    assert explain(project, "--", "git status").startswith("miss")
    assert explain(project, "--session", agent.session, "--", "git status").startswith("hit")
    assert run_reran(project, "reran", "explain", "--session", "nope", "--", "ls").returncode == 2


def test_a_read_is_understood(project, agent):
    assert explain(project, "--", "Read", "app.py").startswith("miss: the agent does not")
    agent.read("app.py", 1, 100)
    assert explain(project, "--", "Read", "app.py") == "hit: the agent has 100 of its 301 lines"
    agent.read("app.py")
    assert explain(project, "--", "Read app.py") == "miss: it asks again for text that was just elided"
    assert "missing.py" in run_reran(project, "reran", "explain", "--", "Read", "missing.py").stderr


def test_a_miss_after_a_write_names_the_call(project, agent, new_session):
    agent.bash("git status")
    agent.bash("mkdir -p .git")
    assert explain(project, "--", "git status").endswith("`mkdir -p .git` in turn 2 may have written")
    agent.bash("git status")
    new_session().bash("mkdir -p .git")
    assert "another session" in explain(project, "--session", agent.session, "--", "git status")
