import pytest

from tests.support.checked_project import CheckedProject
from tests.support.repo import CHECKOUT, Repo


@pytest.fixture
def project(tmp_path, stub, monkeypatch):
    """One commit, and a `check` that passes. The space in the path is on purpose."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    # Bytecode makes each call quicker. Written into site-packages, it would look like an install.
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(CHECKOUT / ".cache" / "bytecode"))
    project = CheckedProject(Repo.create(tmp_path / "my project").path, tmp_path.resolve())
    project.configure("check **")
    project.program("echo fine")
    project.commit({"src/app.txt": "one\n", ".gitignore": "out/\n.env\nnode_modules/\n"})
    return project


@pytest.fixture
def untraced(project):
    """As on macOS, where only a search of the project's text tells what a check can reach."""
    project.configure({"command": "check **", "trace": False})


@pytest.fixture
def new_interpreters(project):
    """For tests of the process itself: its streams, its signals and its end."""
    project.forks = False
    return project
