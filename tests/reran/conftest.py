import os

import pytest

from tests.support.played_client import PlayedClient
from tests.support.reran import in_process, recall_in, settle, source


@pytest.fixture(autouse=True)
def scans_prove_skips(monkeypatch):
    """So that the scan is tested on macOS too."""
    monkeypatch.setattr("reran.proof.SEES_MAPPINGS", True)


@pytest.fixture
def project(repo):
    ignored = "__pycache__\n.pytest_cache\n*.log\n"
    repo.commit({"app.py": source(300), "NOTES.md": source(20, "note"), ".gitignore": ignored})
    repo.write("n.txt", "untracked\n")
    settle()
    return repo


@pytest.fixture
def new_session(project, tmp_path, stub):
    def start(hook=in_process, shell="bash", cwd=None):
        return PlayedClient(hook, cwd or project.path, os.environ, tmp_path / "client", str(shell)).start()

    return start


@pytest.fixture
def agent(new_session):
    return new_session()


@pytest.fixture
def recall(agent):
    """The words of the `reran show` that opens NOTES.md."""
    agent.bash("cat NOTES.md")
    return recall_in(agent.bash("cat NOTES.md").text).split()
