"""`rerunner init`."""

import pytest

from tests.support.setups import rerunner


def test_init_writes_a_workflow_and_a_suite_that_passes_and_keeps_both(repo):
    repo.commit({"AGENTS.md": "a\n"})
    assert "replace <repository-url>" in rerunner(repo, "init")
    suite, workflow = repo.path / "rerunner.toml", repo.path / ".github/workflows/rerunner.yml"
    assert 'agent = "codex"' in suite.read_text()
    assert 'expect_loaded = ["AGENTS.md"]' in suite.read_text()
    assert rerunner(repo, "diff", "--json")["findings"] == []

    suite.write_text("runs = 5\n")
    source = ["--source", "https://example.com/tools.git@v1"]
    kept = rerunner(repo, "init", *source)
    assert "--force replaces it" in kept
    assert "again with --force --source URL" in kept
    assert "Commit" not in rerunner(repo, "init")
    assert "Commit .github/workflows/rerunner.yml.\n" in rerunner(repo, "init", "--force", *source)
    assert "git+https://example.com/tools.git@v1#subdirectory" in workflow.read_text()
    assert suite.read_text() == "runs = 5\n"


def test_init_on_gitlab_never_rewrites_the_pipeline(repo):
    repo.git("remote", "add", "origin", "git@gitlab.example.com:acme/shop.git")
    rerunner(repo, "init")
    assert "local: .gitlab/rerunner.yml" in (repo.path / ".gitlab-ci.yml").read_text()
    pipeline = repo.write(".gitlab-ci.yml", text := "build: {script: make, only: [merge_requests]}\n")
    assert "Add this to .gitlab-ci.yml" in rerunner(repo, "init")
    assert pipeline.read_text() == text


@pytest.mark.parametrize("source", ['https://example.com/$(id)"', "https://me:token@example.com/x.git"])
def test_init_refuses_a_source_that_is_no_plain_address(repo, source):
    assert "--source" in rerunner(repo, "init", "--source", source, status=2)
    assert repo.git("status", "--short") == ""


def test_init_writes_nothing_through_a_link_out_of_the_repository(repo, tmp_path):
    (repo.path / ".github").symlink_to(tmp_path)
    assert "out of the repository" in rerunner(repo, "init", status=2)
    assert not (tmp_path / "workflows").exists()
