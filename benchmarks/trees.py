"""Generated repositories and npm and Python tools for benchmarks, made once and kept under `.cache/`."""

import fcntl
import random
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from reran_core.git import git

CACHE = Path(__file__).resolve().parents[1] / ".cache" / "benchmarks"
SMALL = 2_000
LARGE = 80_000

# The shape of a large real tree: Linux has about 15 files to a folder, four levels deep.
_FILES_IN_A_FOLDER = 16
_FOLDERS_IN_A_FOLDER = 9


def repository(files: int) -> Path:
    """A git repository with this many committed source files. It is shared: undo what you change."""
    return _made_once(CACHE / f"tree-{files}", lambda folder: _generate(folder, files))


def npm_tool(package: str, version: str) -> Path:
    """Install one npm package, without its install scripts. Returns the `node_modules` folder."""

    def install(folder: Path) -> None:
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error"]
        subprocess.run(["npm", "install", "--prefix", folder, *flags, f"{package}@{version}"], check=True)

    return _made_once(CACHE / f"npm-{package.replace('/', '-')}-{version}", install) / "node_modules"


def python_tools(*requirements: str) -> Path:
    """Install pinned Python packages in an environment of their own. Returns its `bin` folder."""

    def install(folder: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        flags = ["--quiet", "--disable-pip-version-check"]
        subprocess.run([folder / "bin" / "python", "-m", "pip", "install", *flags, *requirements], check=True)

    return _made_once(CACHE / f"pip-{'-'.join(requirements).replace('==', '-')}", install) / "bin"


def commit_all(folder: Path) -> None:
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
    git(folder, "add", "-A")
    git(folder, *identity, "-c", "gc.auto=0", "-c", "commit.gpgsign=false", "commit", "-qm", "Add files")


def _made_once(folder: Path, make: Callable[[Path], None]) -> Path:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.state", "a+") as state:
        fcntl.flock(state, fcntl.LOCK_EX)
        state.seek(0)
        if not (state.read() and folder.is_dir()):
            state.truncate(0)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            state.write("ready")
    return folder


def _generate(root: Path, files: int) -> None:
    chance = random.Random(files)
    folders = [root / "src"]
    for number in range(1, -(-files // _FILES_IN_A_FOLDER)):
        folders.append(folders[(number - 1) // _FOLDERS_IN_A_FOLDER] / f"part{number}")
    for folder in folders:
        folder.mkdir()
    for number in range(files):
        text = f"export const value{number} = {chance.random()};\n" * chance.randint(1, 60)
        (folders[number // _FILES_IN_A_FOLDER] / f"module{number}.js").write_text(text)
    (root / ".gitignore").write_text("node_modules/\n.turbo/\ndist/\n")
    git(root, "init", "-q", "-b", "main")
    # Streams the objects into one pack, which is much quicker than a file for each.
    git(root, "-c", "core.bigFileThreshold=1", "-c", "core.compression=1", "add", "-A")
    commit_all(root)
