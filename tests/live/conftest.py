"""Real clients that work in the `repo` fixture's project, with the `home` fixture's HOME."""

from contextlib import closing

import pytest

from tests.support.clients import ClaudeCode, Codex, CodexCodeMode, Copilot, Gemini, OpenCode, Pi


def _fixture_for(kind):
    @pytest.fixture
    def fixture(repo, home, tmp_path):
        with closing(kind(repo.path, home, tmp_path)) as client:
            yield client

    return fixture


claude = _fixture_for(ClaudeCode)
codex = _fixture_for(Codex)
codex_code_mode = _fixture_for(CodexCodeMode)
gemini = _fixture_for(Gemini)
copilot = _fixture_for(Copilot)
opencode = _fixture_for(OpenCode)
pi = _fixture_for(Pi)


@pytest.fixture(params=["claude", "codex", "codex_code_mode", "copilot", "gemini", "opencode", "pi"])
def any_client(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["codex", "codex_code_mode", "copilot", "gemini", "opencode", "pi"])
def other_client(request):
    """Each real client but Claude Code."""
    return request.getfixturevalue(request.param)
