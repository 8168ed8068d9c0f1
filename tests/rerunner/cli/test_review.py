"""The commands, as a user runs them."""

import os
import subprocess

import pytest

from rerunner.cli.app import COMMANDS
from tests.support.repo import Repo
from tests.support.setups import build, hooks, rerunner, rule, run_rerunner, skill


def loaded(repo, *arguments, **options):
    files = rerunner(repo, "context", "--json", *arguments, **options)["files"]
    return [(file["path"], file["when"]) for file in files]


def test_context_lists_every_kind_of_thing(repo):
    settings = hooks("lint") | {"model": "opus", "permissions": {"deny": ["Read(.env)"]}}
    files = {
        "CLAUDE.md": "12345678",
        ".claude/rules/r.md": rule("*.py"),
        ".claude/skills/deploy/SKILL.md": skill("Ships it."),
        ".claude/commands/a/b.md": "Do it.",
        ".claude/agents/x.md": skill("Helps."),
        ".claude/settings.json": settings,
        ".mcp.json": {"mcpServers": {"db": {"command": "db"}}},
    }
    build(repo, files)
    data = rerunner(repo, "context", "--json")
    assert [(each["agent"], each["model"]) for each in data["agents"]] == [("claude-code", "opus")]
    assert [(each["when"], each["bytes"], each["tokens"]) for each in data["files"]] == [
        ("start", 8, 2),
        ("on-demand", 8, 2),
    ]
    assert {(each["kind"], each["name"]) for each in data["listings"]} == {
        ("skill", "deploy"), ("command", "a:b"), ("sub-agent", "deploy"),
    }  # fmt: skip
    text = rerunner(repo, "context")
    assert all(
        words in text for words in ("matches *.py", "skill deploy", "db", "lint", "Read(.env)", "opus")
    )


def test_context_reads_a_commit_or_the_disk_from_any_folder(repo):
    repo.commit({"CLAUDE.md": "a", "web/CLAUDE.md": "b", ".gitignore": "*.local.md\n"})
    build(repo, {"CLAUDE.local.md": "c", "CLAUDE.md": None})
    assert loaded(repo) == [("CLAUDE.local.md", "start"), ("web/CLAUDE.md", "on-demand")]
    at_start = [("CLAUDE.md", "start"), ("web/CLAUDE.md", "start")]
    assert (
        loaded(repo, "--ref", "HEAD", "--cwd", "web/") == loaded(repo, "--ref", "HEAD", cwd="web") == at_start
    )


def test_diff_compares_with_the_merge_base(repo):
    start = repo.commit({"CLAUDE.md": "a\n"})
    repo.git("switch", "-qc", "topic")
    repo.commit({".claude/rules/r.md": "b\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"CLAUDE.md": "later, on main\n"})
    data = rerunner(repo, "diff", "--head", "topic", "--json")
    assert (data["base"], [text["path"] for text in data["texts"]]) == (start, [".claude/rules/r.md"])
    assert rerunner(repo, "diff", "--head=topic", "--base=main", "--json") == data


def test_a_lone_branch_is_the_base_unless_it_is_all_that_was_cloned(repo, tmp_path):
    repo.commit({"CLAUDE.md": "@gone.md\n"})
    repo.git("branch", "-m", "topic")
    assert run_rerunner(repo, "diff").returncode == 0
    repo.git("switch", "-qc", "main")
    repo.git("clone", "-q", "--single-branch", "--branch", "topic", ".", str(tmp_path / "clone"))
    done = run_rerunner(Repo(tmp_path / "clone"), "diff")
    assert (done.returncode, "found no main branch" in done.stderr) == (2, True)


def test_diff_blocks_on_new_faults_and_check_on_all(repo):
    repo.write("CLAUDE.md", "@gone.md\n")
    assert rerunner(repo, "diff", status=1).startswith("BLOCKED: 1 blocking finding")
    repo.commit()
    assert "Older findings" in rerunner(repo, "diff")
    assert "broken-import" in rerunner(repo, "check", status=1)
    assert "PASSED" in rerunner(repo, "check", "--agent", "codex")


def test_the_first_commit_is_compared_with_an_empty_repository(repo):
    repo.write("CLAUDE.md", "a\n")
    repo.git("add", ".")
    assert "compared the staged files with an empty repository" in rerunner(repo, "diff", "--staged")


def test_a_commit_hook_judges_what_is_staged(repo):
    repo.commit({"CLAUDE.md": "a\n"})
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\nexec rerunner diff --staged\n")
    build(repo, {"CLAUDE.md": "@new.md\n", "new.md": "Not added yet.\n"})
    assert "broken-import" in repo.run("git", "commit", "-am", "x").stderr
    repo.commit()
    assert repo.git("status", "--short") == ""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["diff", "--base", "nope"], "unknown ref 'nope'"),
        (["diff", "--head", "--output=x"], "unknown ref"),
        (["diff", "--staged", "--head", "HEAD"], "Give one of the two"),
        (["diff", "--base"], "requires an argument"),
        (["check", "--ref", "nope"], "unknown ref"),
        (["context", "--agent", "vim"], "claude-code"),
        (["context", "--agent", "codex", "--cwd", "nope"], "no folder nope"),
        (["context", "--cwd", ".."], "outside this repository"),
    ],
)
def test_bad_arguments_are_named(repo, arguments, words):
    repo.commit({"CLAUDE.md": "a"})
    assert words in rerunner(repo, *arguments, status=2, env={"COLUMNS": "200"})


@pytest.mark.parametrize(
    ("waiver", "words"),
    [('id = "secrets"\nreason = "x"', "Did you mean `secret`?"), ('id = "secret"', "lacks the key `reason`")],
)
def test_a_bad_waiver_is_named(repo, waiver, words):
    repo.write("rerunner.toml", f"[[waiver]]\n{waiver}\n")
    assert words in rerunner(repo, "check", status=2)


def test_outside_a_repository(tmp_path):
    options = {"env": {"GIT_CEILING_DIRECTORIES": str(tmp_path.parent)}}
    assert "not in a git repository" in rerunner(Repo(tmp_path), "diff", status=2, **options)


def test_names_with_spaces_and_other_bytes(tmp_path):
    repo = Repo.create(tmp_path / "my project é")
    repo.commit({"CLAUDE.md": "@my\\ notes.md\n", "my notes.md": "a\n", "a b/CLAUDE.md": "b\n"})
    assert loaded(repo, "--cwd", "a b")[-1] == ("a b/CLAUDE.md", "start")
    repo.write("my notes.md", "é\n")
    assert "my notes.md" in repo.run("rerunner", "diff", env={"PYTHONIOENCODING": "ascii"}).stdout
    try:
        repo.write(os.fsdecode(b".claude/rules/\xff\n.md"), "@gone.md\n")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    for name in ("text", "markdown", "json", "sarif"):
        done = repo.run("rerunner", "diff", "--format", name)
        assert (done.returncode, "broken-import" in done.stdout) == (1, True)
    assert len(loaded(repo)) == 4


def test_colour_only_where_it_is_wanted(repo):
    assert "\x1b" not in rerunner(repo, "check")
    assert "\x1b[" in rerunner(repo, "check", env={"FORCE_COLOR": "1"})
    assert "\x1b" not in rerunner(repo, "check", env={"FORCE_COLOR": "1", "NO_COLOR": "1"})


def test_help_names_every_command(repo):
    text = rerunner(repo, "--help")
    assert all(f" {name} " in text for name in COMMANDS)
    assert "--base" in rerunner(repo, "diff", "-h")


def test_staged_files_that_git_cannot_read_get_gits_own_reason(repo):
    repo.commit({"CLAUDE.md": "a\n"})
    repo.git("switch", "-qc", "topic")
    repo.commit({"CLAUDE.md": "b\n"})
    lock = repo.write(".git/index.lock", "")
    assert "index.lock" in rerunner(repo, "diff", "--staged", status=2)
    lock.unlink()
    repo.git("switch", "-q", "main")
    repo.commit({"CLAUDE.md": "c\n"})
    repo.run("git", "merge", "topic")
    assert "Resolve the merge conflicts" in rerunner(repo, "diff", "--staged", status=2)


@pytest.mark.parametrize("arguments", [["check"], ["check", "--json"]])
def test_a_closed_pipe_is_never_taken_for_a_block(repo, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        options = {"capture_output": False, "stdout": pipe, "stderr": subprocess.PIPE}
        done = repo.run("rerunner", *arguments, env={"PYTHONUNBUFFERED": ""}, **options)
    assert (done.returncode, done.stderr) == (141, "")
