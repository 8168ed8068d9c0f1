"""`rerunner init`."""

import pytest
import yaml

from rerunner.ci.starter import CodeHost
from rerunner.suite import parse_suite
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
    assert "Or add --force, which" in kept
    assert "Commit" not in rerunner(repo, "init")
    assert "Commit .github/workflows/rerunner.yml.\n" in rerunner(repo, "init", "--force", *source)
    assert "git+https://example.com/tools.git@v1#subdirectory" in workflow.read_text()
    assert suite.read_text() == "runs = 5\n"


@pytest.mark.parametrize("host", ["github", "gitlab"])
@pytest.mark.parametrize(
    ("files", "package", "key"),
    [
        ({"GEMINI.md": "a\n"}, "@google/gemini-cli@", "GEMINI_API_KEY"),
        ({"CLAUDE.md": "a\n", "rerunner.toml": 'agent = "codex"\n'}, "@openai/codex@", "CODEX_API_KEY"),
        ({"rerunner.toml": 'command = "./agent"\nagent_env = ["MY_KEY"]\n'}, "Install your agent", "MY_KEY"),
    ],
)
def test_the_workflow_for_runs_has_the_suites_client(repo, host, files, package, key):
    repo.commit(files)
    rerunner(repo, "init", "--runs", "--host", host)
    text = (repo.path / CodeHost(host).workflow).read_text()
    assert yaml.safe_load(text)
    assert (package in text, key in text, "anthropic" in text.lower()) == (True, True, False)


def test_the_starter_limits_the_money_of_a_whole_job(repo):
    rerunner(repo, "init")
    assert parse_suite((repo.path / "rerunner.toml").read_text()).total_budget_usd


@pytest.mark.parametrize("source", ['https://example.com/$(id)"', "https://me:token@example.com/x.git"])
def test_init_refuses_a_source_that_is_no_plain_address(repo, source):
    assert "--source" in rerunner(repo, "init", "--source", source, status=2)
    assert repo.git("status", "--short") == ""


def test_init_respells_a_source_in_the_short_form_of_ssh(repo):
    said = rerunner(repo, "init", "--source", "git@example.com:team/tools.git@v1", status=2)
    for form in ("https://example.com/team/tools.git@v1", "ssh://git@example.com/team/tools.git@v1"):
        assert form in said
        rerunner(repo, "init", "--source", form)


def test_init_writes_nothing_through_a_link_out_of_the_repository(repo, tmp_path):
    (repo.path / ".github").symlink_to(tmp_path)
    assert "out of the repository" in rerunner(repo, "init", status=2)
    assert not (tmp_path / "workflows").exists()


def test_on_gitlab_the_pipeline_file_is_to_be_committed_too(repo):
    repo.commit({"AGENTS.md": "a\n", ".gitlab-ci.yml": "test:\n  script: make\n"})
    printed = rerunner(repo, "init", "--host", "gitlab")
    assert "Commit .gitlab/rerunner.yml, rerunner.toml, .gitlab-ci.yml.\n" in printed
    assert "Pipelines must succeed" in printed
