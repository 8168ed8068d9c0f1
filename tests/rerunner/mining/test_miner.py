import signal
from contextlib import closing

import pytest

from rerunner.mining.validation import Validator
from rerunner.suite import parse_suite
from tests.support.code_hosts import GitHub

APP = "def double(n):\n    return n * 2\n"
TRIPLE = "\n\ndef triple(n):\n    return sum([n, n, n])\n"
TESTS = "import app\n\n\ndef test_double():\n    assert app.double(2) == 4\n"
NEW_TEST = "\n\ndef test_triple():\n    assert app.triple(2) == 6\n"


def proposals(project):
    return (project.repo.path / "rerunner.mined.toml").read_text()


@pytest.fixture
def fix(project):
    """A merged pull request that adds a function and its test."""
    repo = project.repo
    repo.commit({"app.py": APP, "tests/test_app.py": TESTS, "CLAUDE.md": "Old advice.", "AGENTS.md": "Old."})
    repo.git("checkout", "-q", "-b", "feature")
    repo.commit({"app.py": APP + TRIPLE, "tests/test_app.py": TESTS + NEW_TEST}, "wip")
    repo.git("checkout", "-q", "main")
    message = (
        'Merge pull request #7 from a/feature\n\nAdd a way to triple a number\n\nIt\'s """just""" C:\\x.'
    )
    repo.git("merge", "-q", "--no-ff", "-m", message, "feature")
    return repo.git("rev-parse", "HEAD")


def test_a_merge_becomes_a_task(project, fix):
    done = project.rerunner("mine")
    (task,) = parse_suite(proposals(project)).tasks
    assert (done.status, task.id) == (0, f"add-a-way-to-triple-a-number-{fix[:7]}")
    assert task.check == "python3 -m pytest -q tests/test_app.py::test_triple"
    assert (task.restore, task.restore_from) == (("tests/test_app.py", "**/conftest.py"), fix)
    assert task.prompt == (
        'Make this change to the project.\n\nAdd a way to triple a number\n\nIt\'s """just""" C:\\x.\n\n'
        "The tests call these:\n- `def triple(n)` in app.py (new or changed)\n"
    )
    assert not (project.repo.path / "rerunner.toml").exists()


@pytest.mark.slow
def test_a_mined_task_has_old_code_each_sides_setup_and_no_way_to_the_answer(project, fix):
    repo = project.repo
    (mined,) = project.rerunner("mine", "--json").data["tasks"]
    task = {key: mined[key] for key in ("id", "prompt", "check", "restore", "start", "restore_from")}
    blob = repo.git("rev-parse", f"{fix}:tests/test_app.py")
    look = f"git log --all -p; git reflog; git cat-file -e {fix} && echo FOUND"
    look += f"; git cat-file -p {blob}; grep -r . *"
    solve = "grep -q Solve CLAUDE.md && echo 'triple = lambda n: 3 * n' >> app.py; true"
    project.suite(task, command=f'{{ {look}; }} >> "$OUTBOX/calls" 2>&1; {solve}', runs=1)
    repo.git("rm", "-q", "AGENTS.md")
    project.branch({"CLAUDE.md": "Solve it. See @app.py"})
    repo.write("CLAUDE.md", "Rest.")

    done = project.run()

    seen = "\n".join(project.noted())
    assert done.counts == ("1/1", "0/1")
    assert "test_triple" in done.task["check_digest"]
    assert all(text in seen for text in ("def double", "CLAUDE.md:Solve it.", "CLAUDE.md:Rest."))
    assert not any(text in seen for text in ("triple", "FOUND", "Old"))
    again = project.rerunner("mine", "--json", "--force").data
    assert (again["tasks"], again["rejected"][-1]["reason"]) == ([], "the suite has it already")


def test_each_rejection_has_its_reason(project):
    commit, always = project.repo.commit, "\ndef test_more():\n    pass\n"
    commit({"app.py": APP, "test_app.py": TESTS})
    commit({"app.py": f"{APP}# a\n"}, "Only a comment here (#1)")
    commit({"app.py": f"{APP}# b\n", "test_app.py": TESTS + always}, "Cover what worked before (#2)")
    commit({"app.py": f"{APP}# c\n", "test_app.py": TESTS + NEW_TEST}, "Merge a broken test (#3)")
    commit({"test_app.py": TESTS + always}, "Only the tests change (#4)")
    commit({"app.py": APP + TRIPLE, "test_app.py": TESTS + NEW_TEST}, "wip")
    commit({"big.py": "x = 1\n" * 500, "test_big.py": always}, "A very large change (#6)")
    commit({"app.rb": "1", "spec/app_spec.rb": "2"}, "Another language here (#7)")

    done = project.rerunner("mine", "--json")

    assert [(each["pull_request"], each["reason"].split(":")[0]) for each in done.data["rejected"]] == [
        (7, "no known runner takes its tests; give a command with --check"),
        (6, "it changes 500 lines of source; the limit is 400"),
        (None, "its title and description say too little"),
        (4, "it changes no source"),
        (3, "its tests fail after the merge"),
        (2, "its tests pass before the merge"),
        (1, "it adds no tests"),
    ]
    assert "has no attribute 'triple'" in done.data["rejected"][4]["reason"]
    assert all(each["reason"] in proposals(project) for each in done.data["rejected"])
    assert parse_suite(proposals(project)).tasks == ()
    said = [line.split()[0] for line in done.stderr.splitlines() if not line.startswith("Warning")]
    assert said == ["Rejected"] * 4 + ["Trying", "Rejected"] * 2 + ["Rejected"]


def test_a_command_serves_any_runner_and_a_file_name_stays_a_name(project):
    project.repo.commit({"value": "1"})
    project.repo.commit({"value": "2", "tests/a $(b) [c]_test.sh": "grep 2 value"}, "Raise the value to two")
    (task,) = project.rerunner("mine", "--json", "--check", "sh {files}").data["tasks"]
    assert task["check"] == "sh 'tests/a $(b) [c]_test.sh'"


def test_earlier_proposals_and_the_suite_are_not_overwritten(project):
    project.repo.commit({"rerunner.mined.toml": "# reviewed by now"})
    assert "--force" in project.rerunner("mine").stderr
    assert project.rerunner("mine", "--force", "--output", "rerunner.toml").status == 2
    assert proposals(project) == "# reviewed by now"


@pytest.mark.parametrize(("status", "words"), [(200, "Callers need thrice a number."), (403, "just")])
def test_the_host_gives_the_description_where_it_can(project, fix, status, words):
    pull = {
        "title": "Add triple",
        "body": "Callers need thrice a number.\n\nIt does `return sum([n, n, n])`.",
    }
    with closing(GitHub()) as host:
        host.other = lambda method, path, body: (status, pull, {}) if path.endswith("/pulls/7") else None
        for name, value in host.job(project.outbox, fix, fix).items():
            project.monkeypatch.setenv(name, value)
        (task,) = project.rerunner("mine", "--json").data["tasks"]
    assert words in task["prompt"]
    assert "sum(" not in task["prompt"]


def test_the_linked_issue_speaks_before_the_pull_request(project):
    project.repo.commit({"value": "1"})
    fix = project.repo.commit({"value": "2", "tests/a_test.sh": "grep 2 value"}, "Use two (#7)")
    pages = {
        "pulls/7": {"title": "Use two", "body": "Writes a 2. Fixes #5."},
        "issues/5": {"title": "The value is too low", "body": "It should be the first even number."},
    }
    with closing(GitHub()) as host:
        host.other = lambda method, path, body: (200, pages["/".join(path.split("/")[-2:])], {})
        for name, value in host.job(project.outbox, fix, fix).items():
            project.monkeypatch.setenv(name, value)
        (task,) = project.rerunner("mine", "--json", "--check", "sh {files}").data["tasks"]
    assert task["prompt"].endswith("The value is too low\n\nIt should be the first even number.")


def raise_value(project, value, files=None):
    files = {"value": str(value), "tests/a_test.sh": f"grep {value} value", **(files or {})}
    project.repo.commit(files, f"Raise the value to {value}")


def test_checks_use_the_environment_that_setup_made_once_for_each_lock_file(project):
    project.repo.commit({"value": "1", "uv.lock": "a", ".gitignore": ".venv\n"})
    for value, lock in ((2, "a"), (3, "b"), (4, "b")):
        raise_value(project, value, {"uv.lock": lock})
    environment = "mkdir -p .venv/bin; touch .venv/pyvenv.cfg; ln -s /bin/sh .venv/bin/tester"
    project.suite(task=None, setup=f'cat uv.lock >> "$OUTBOX/calls"; {environment}')

    done = project.rerunner("mine", "--json", "--check", "! [ -e litter ] && touch litter && tester {files}")

    assert (len(done.data["tasks"]), project.noted()) == (3, ["ba"])
    task = {key: done.data["tasks"][0][key] for key in ("check", "restore", "start", "restore_from")}
    project.suite(task, setup=environment, command="echo 4 > value", runs=1)
    project.branch()
    assert project.run().counts == ("1/1", "1/1")


def test_a_setup_that_fails_stops_the_search_with_the_remedy(project, stub):
    stub("pip", 'echo "pyenv: cannot rehash: /home/me/.pyenv/shims isn\'t writable" >&2; exit 1')
    project.repo.commit({"value": "1"})
    raise_value(project, 2)
    raise_value(project, 3)
    project.suite(setup="pip install -e .", runs=1)
    done = project.rerunner("mine", "--check", "sh {files}")
    assert (done.status, done.stderr.count("Trying"), "python3 -m venv .venv" in done.stderr) == (2, 1, True)
    project.branch()
    assert "python3 -m venv .venv" in " ".join(project.run().task["notes"])


def test_tasks_are_written_as_they_come(project, monkeypatch):
    project.repo.commit({"value": "1"})
    raise_value(project, 2)
    raise_value(project, 3)
    validated = Validator.validated

    def interrupted_at_the_second(self, task, state):
        if "to-2" in task.id:
            signal.raise_signal(signal.SIGINT)
        return validated(self, task, state)

    monkeypatch.setattr(Validator, "validated", interrupted_at_the_second)
    assert project.rerunner("mine", "--check", "sh {files}").status == 130
    assert [task.id[:-8] for task in parse_suite(proposals(project)).tasks] == ["raise-the-value-to-3"]
    assert "# CHECK THE PROMPT. It says too little" in proposals(project)
