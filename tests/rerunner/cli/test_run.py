"""Each of these ends before the first run, with exit status 2 and a message that says what to do."""

import pytest

CLIENT = {"command": None, "model": "m", "program": "a-client"}


@pytest.mark.parametrize(
    ("settings", "args", "words"),
    [
        ({}, ["--task", "sing"], "Did you mean `sign`"),
        ({}, ["--shard", "3/2"], "is not a shard"),
        ({}, ["--shard", "two"], "Write I/N"),
        ({}, ["--base", "nowhere"], "unknown ref"),
        ({}, ["--budget", "nan"], "not an amount"),
        ({}, ["--junit", "."], "this is a folder"),
        ({}, ["--records", "CLAUDE.md"], "not a folder"),
        ({}, ["--records", "kept"], "git tracks files"),
        ({"max_budget_usd": 2}, ["--budget", "1"], "doesn't cover one run"),
        ({"runz": 2}, [], "rerunner.toml:4"),
        ({"sandbox": {"container": "no-engine {dir} {env}"}}, [], "`no-engine`"),
        (CLIENT | {"model": None}, [], "no model is pinned"),
        (CLIENT | {"program": "no-such-client"}, [], "npm install -g @anthropic-ai/claude-code"),
        (CLIENT | {"program": "a-broken-client"}, [], "ended with 9: no library"),
        (CLIENT, [], "Set ANTHROPIC_API_KEY"),
        (CLIENT | {"agent": "codex", "agent_env": ["OUTBOX"]}, ["--budget", "5"], '[prices."m"]'),
    ],
)
def test_it_is_found_before_the_first_run(project, stub, monkeypatch, settings, args, words):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    stub("a-client", "echo 1.0")
    stub("a-broken-client", "echo no library >&2; exit 9")
    project.suite(**settings)
    project.branch({"kept/runs/planted.json": "{}"})
    done = project.run(*args)
    assert (done.status, done.stdout, project.records()) == (2, "", [])
    assert words in done.stderr


def test_a_dry_run_needs_no_client_and_says_what_is_missing(project):
    project.suite(**CLIENT)
    project.branch()
    done = project.run("--dry-run")
    assert (done.status, done.data["runs"], done.data["max_cost_usd"]) == (0, 6, None)
    assert "not installed" in done.data["notes"][-1]


def test_no_suite_and_no_commit(project):
    assert "no commit to compare with" in project.run().stderr
    project.branch()
    assert "no tasks to run" in project.run().stderr


def test_a_commit_that_the_clone_lacks_is_named(project):
    project.suite({"start": "abcdef123456"})
    project.branch()
    assert "needs the commit abcdef123456" in project.run().stderr


@pytest.mark.parametrize(
    ("text", "words"), [("{", "damaged"), ('{"version": 99}', "same version of rerunner")]
)
def test_a_job_file_that_cannot_be_read_is_named(project, text, words):
    project.suite()
    project.branch()
    project.repo.write(".git/rerunner/jobs/1-of-1.json", text)
    done = project.rerunner("report")
    assert (done.status, "1-of-1.json" in done.stderr, words in done.stderr) == (2, True, True)


def test_a_restore_entry_that_matches_nothing_is_pointed_out(project):
    project.suite({"restore": ["test", "tests"]}, runs=1)
    project.branch({"tests/check.sh": "true\n"})
    note = "Task `sign`: no file matches `test` in `restore`, on either side."
    assert note in project.run().data["notes"]
    assert note in project.rerunner("run", "--dry-run").stdout


def test_the_headline_says_when_no_run_could_be_judged(project):
    project.suite(command="exit 3", runs=1)
    project.branch()
    said = project.rerunner("run").stdout
    assert "every run ended in an error, so nothing was tested" in said
    assert said.startswith("NOT TESTED")
