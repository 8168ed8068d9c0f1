import compileall
import gc
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from reran.helper import control
from reran.store.home import data_folder
from tests.support.repo import BIN, CHECKOUT, Repo

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")

# `nohup` and a shell's `&` ignore these, and the programs that tests signal would inherit that.
# A handler is not inherited.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, lambda *_: None)

# Variables through which the developer's own agent, CI job or tools would leak into a test.
FOREIGN_PREFIXES = (
    "ANTHROPIC_", "CACHED_RUN_", "CI_", "CLAUDE", "CODEX_", "COPILOT_", "CURSOR_", "GEMINI_", "GITHUB_",
    "GITLAB_", "OPENAI_", "OPENCODE", "PI_", "RERAN_", "RERUNNER_", "XDG_",
    "GIT_DIR", "GIT_INDEX", "GIT_WORK", "FORCE_COLOR", "HATCH_", "PYENV_DIR", "VIRTUAL_ENV",
)  # fmt: skip


def pytest_configure(config):
    """Under PYTHONDONTWRITEBYTECODE, each command that a test starts would compile its source anew."""
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(CHECKOUT / "packages", quiet=2)


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_auto_num_workers(config):
    """One more worker than cores keeps them busy while a test waits.

    The live tests get no extra worker, since a real client may time out on a crowded machine.
    """
    cores = yield
    return cores if config.option.markexpr == "live" else cores + 1


def pytest_collection_finish():
    """Thousands of test items would otherwise be searched for garbage again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """Apart from the other temporary folders, which pytest lists each time that it makes one."""
    return tmp_path_factory.mktemp("homes").resolve()


@pytest.fixture(autouse=True)
def home(homes, monkeypatch):
    """Every test gets an empty HOME, a git identity, and this environment's commands first on PATH."""
    folder = Path(tempfile.mkdtemp(dir=homes))
    for name in list(os.environ):
        if name == "CI" or name.startswith(FOREIGN_PREFIXES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # For the tests that start a real pytest, whose plugins take longer to load than it takes to run.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    yield folder
    control.stop(data_folder({"HOME": str(folder)}))


@pytest.fixture
def repo(tmp_path):
    """An empty git repository, with no commit yet."""
    return Repo.create(tmp_path / "project")


@pytest.fixture
def stub(tmp_path, monkeypatch):
    """`stub(name, script)` puts a small shell script on PATH."""
    folder = tmp_path / "stubs"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(name, script):
        file = folder / name
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)
        return file

    return install


@pytest.fixture(params=["bash", "zsh"])
def shell(request):
    found = shutil.which(request.param)
    if not found:
        pytest.skip(f"{request.param} is not installed")
    return Path(found)
