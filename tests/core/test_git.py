"""Starting git."""

import pytest

from reran_core.git import GitError, git, git_environment, start_git


def test_the_repository_is_the_folder_whatever_the_environment_names(repo, monkeypatch):
    monkeypatch.setenv("GIT_DIR", "/nowhere")
    assert git(repo.path, "rev-parse", "--git-dir") == b".git\n"
    with pytest.raises(GitError, match="nowhere"):
        git(repo.path, "rev-parse", "--git-dir", env=git_environment() | {"GIT_DIR": "/nowhere"})


def test_settings_are_added_and_no_monitor_runs(repo):
    git(repo.path, "config", "core.fsmonitor", "./monitor")
    assert git(repo.path, "config", "a.b", config={"a.b": "c"}) == b"c\n"
    assert git(repo.path, "config", "core.fsmonitor", config={"a.b": "c"}) == b"false\n"


def test_a_failure_carries_what_git_said(repo):
    with pytest.raises(GitError, match="`git cat-file -p absent` failed") as caught:
        git(repo.path, "cat-file", "-p", "absent")
    assert caught.value.detail.startswith("fatal:")


def test_a_git_that_hangs_is_stopped(repo):
    repo.run("mkfifo", "pipe")
    with pytest.raises(GitError, match=r"no end after 0\.05 s"):
        git(repo.path, "hash-object", "pipe", timeout_s=0.05)


def test_a_started_git_answers_while_it_runs(repo):
    blob = git(repo.path, "hash-object", "-w", "--stdin", stdin=b"abc").strip()
    with start_git(repo.path, "cat-file", "--batch-check") as child:
        child.stdin.write(blob + b"\n")
        child.stdin.flush()
        assert child.stdout.readline() == blob + b" blob 3\n"


def test_a_missing_git_is_named(repo):
    with pytest.raises(GitError, match="Install git"):
        git(repo.path, "status", env={"PATH": "/nowhere"})
