"""An agent goes by the same names as in reran and cached-run."""

import pytest

from tests.support.setups import rerunner


@pytest.mark.parametrize("name", ["claude-code", "claude", "Claude"])
def test_an_alias_names_an_agent_on_the_command_line_and_in_a_suite(repo, name):
    repo.write("rerunner.toml", f'agent = "{name}"\n[[task]]\nid = "a"\nprompt = "x"\ncheck = "true"\n')
    assert rerunner(repo, "context", "--agent", name, "--json")["agents"][0]["agent"] == "claude-code"
    assert rerunner(repo, "check", "--json")["agents"] == ["claude-code"]


def test_a_client_without_a_loader_is_refused(repo):
    assert "claude-code, codex" in rerunner(repo, "context", "--agent", "pi", status=2)
