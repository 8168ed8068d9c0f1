"""A private git store in which the trees of a job are put together. The real repository is only read."""

import functools
import os
import shutil
import threading
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from reran_core.git import GitError, git, git_environment

_GIT_TIMEOUT_S = 600
_SUBMODULE = "160000"
_IDENTITY = "[user]\n\tname = rerunner\n\temail = rerunner@example.invalid\n[gc]\n\tauto = 0\n"
# No filter, hook or other program of the user's configuration is run on what an agent wrote.
_PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}


class Blob(NamedTuple):
    mode: str
    id: str


def nul_joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def nul_split(output: bytes) -> list[str]:
    return [os.fsdecode(item) for item in output.split(b"\0") if item]


def git_path(root: Path, *option: str) -> Path:
    return (root / os.fsdecode(git(root, "rev-parse", *option)).rstrip("\n")).resolve()


def _run_git(cwd: Path, args: Iterable[str], env: Mapping[str, str], stdin: bytes = b"") -> bytes:
    # In a session of its own, so that Ctrl-C can't turn into a failure that is recorded.
    config = {"core.splitIndex": "false"}
    return git(cwd, *args, stdin=stdin, env=env, config=config, timeout_s=_GIT_TIMEOUT_S, own_session=True)


class GitStore:
    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self._folder = root, folder
        self.path = folder / "store"
        self._format = git(root, "rev-parse", "--show-object-format").decode().strip()
        self._env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(folder), **_PLAIN_GIT}
        self._templates: dict[str, Path] = {}
        self._lock = threading.Lock()
        self.files = functools.lru_cache(maxsize=8)(self._files)
        self._init(self.path)
        self._borrow_objects_of(root)

    def git(
        self, *args: str, stdin: bytes = b"", index: Path | None = None, work_tree: Path | None = None
    ) -> bytes:
        env = {**self._env, "GIT_DIR": str(self.path)}
        env |= {"GIT_INDEX_FILE": str(index)} if index else {}
        env |= {"GIT_WORK_TREE": str(work_tree)} if work_tree else {}
        return _run_git(work_tree or self._folder, args, env, stdin)

    def new_index(self) -> Path:
        return self._folder / f"index-{uuid.uuid4().hex}"

    def tree_of(self, commit: str | None) -> str:
        """The tree of a commit, or for None the one that `git add -A` would make of the working tree."""
        if commit:
            return git(self.root, "rev-parse", "--verify", f"{commit}^{{tree}}").decode().strip()
        index, real = self.new_index(), git_path(self.root, "--git-path", "index")
        if real.exists():
            shutil.copy2(real, index)
        env = {
            **git_environment(),
            "GIT_INDEX_FILE": str(index),
            "GIT_OBJECT_DIRECTORY": str(self.path / "objects"),
        }
        _run_git(self.root, ["add", "--all"], env)
        return _run_git(self.root, ["write-tree"], env).decode().strip()

    def _files(self, tree: str) -> Mapping[str, Blob]:
        rows = (row.split("\t", 1) for row in nul_split(self.git("ls-tree", "-r", "-z", tree)))
        return {path: Blob(about.split()[0], about.split()[2]) for about, path in rows}

    def write(self, data: bytes, mode: str) -> Blob:
        return Blob(mode, self.git("hash-object", "-w", "--stdin", stdin=data).decode().strip())

    def read(self, blob: Blob | None) -> bytes:
        return self.git("cat-file", "blob", blob.id) if blob else b""

    def tree_with(self, files: Mapping[str, Blob]) -> str:
        return self.overlay(self.git("mktree").decode().strip(), files)

    def overlay(self, tree: str, changes: Mapping[str, Blob | None]) -> str:
        """`tree` with these files written, or deleted for None. A file may take a folder's place."""
        index, gone = self.new_index(), Blob("0", "0" * len(tree))
        ordered = sorted(changes.items(), key=lambda change: change[1] is not None)
        rows = nul_joined(f"{(blob or gone).mode} {(blob or gone).id}\t{path}" for path, blob in ordered)
        self.git("read-tree", tree, index=index)
        self.git("update-index", "-z", "--index-info", stdin=rows, index=index)
        made = self.git("write-tree", index=index).decode().strip()
        index.unlink()
        return made

    def with_submodules(self, tree: str) -> tuple[str, list[str]]:
        """The tree with its submodules' files as plain files, and the submodules that aren't at hand."""
        changes: dict[str, Blob | None] = {}
        missing = []
        waiting = [(path, blob) for path, blob in self.files(tree).items() if blob.mode == _SUBMODULE]
        while waiting:
            folder, link = waiting.pop()
            try:
                self._borrow_objects_of(self.root / folder)
                inner = {f"{folder}/{path}": blob for path, blob in self.files(link.id).items()}
            except GitError:
                missing.append(folder)
                continue
            changes |= {**inner, folder: None}
            waiting += [(path, blob) for path, blob in inner.items() if blob.mode == _SUBMODULE]
        return (self.overlay(tree, changes) if changes else tree), sorted(missing)

    def check_out(self, tree: str, folder: Path) -> None:
        """Make a repository whose only commit, and only objects, are this tree's."""
        with self._lock:
            if tree not in self._templates:
                self._templates[tree] = self._template(tree)
        shutil.copytree(self._templates[tree], folder / ".git")
        _run_git(folder, ["read-tree", "--reset", "-u", "HEAD"], self._env)

    def _template(self, tree: str) -> Path:
        template = self._folder / f"template-{tree}"
        self._init(template)
        commit = self.git("commit-tree", "-m", "Initial commit", tree)
        pack = str(template / "objects/pack/pack")
        self.git("pack-objects", "--quiet", "--revs", "--window=0", "--compression=1", pack, stdin=commit)
        (template / "refs/heads/main").write_bytes(commit)
        config = template / "config"
        config.write_text(config.read_text().replace("bare = true", "bare = false"))
        return template

    def _init(self, path: Path) -> None:
        options = ["--quiet", "--bare", "--template=", "--initial-branch=main"]
        _run_git(self._folder, ["init", *options, f"--object-format={self._format}", str(path)], self._env)
        with (path / "config").open("a") as config:
            config.write(_IDENTITY)

    def _borrow_objects_of(self, repository: Path) -> None:
        with (self.path / "objects/info/alternates").open("ab") as alternates:
            alternates.write(os.fsencode(git_path(repository, "--git-path", "objects")) + b"\n")
