"""The two places a tree comes from: git's object store, and the disk.

Only plumbing that applies no filter, text conversion or hook is used.
"""

import contextlib
import hashlib
import os
import stat
import subprocess

from reran_core.errors import UserError
from reran_core.files import StrPath
from reran_core.git import GitError, git, start_git
from rerunner.git.tree import MAX_FILE_BYTES, EntryType, Tree

_SHA1_DIGITS = 40
_MODES = {"100755": EntryType.EXECUTABLE, "120000": EntryType.LINK, "160000": EntryType.SUBMODULE}


def repository_root(cwd: StrPath = ".") -> str:
    try:
        return os.fsdecode(git(cwd, "rev-parse", "--show-toplevel").removesuffix(b"\n"))
    except GitError as error:
        if "not a git repository" not in error.problem:
            raise
        problem = f"{os.path.abspath(cwd)} is not in a git repository"
        raise UserError(problem, remedy="Run this in a checkout, or run `git init`.") from None


def _object_id(root: StrPath, ref: str, kind: str) -> str:
    try:
        verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        # A suffix would become part of a revision such as `:/text`.
        named = git(root, *verify, ref).decode().strip() if ":" in ref else ref
        found = git(root, *verify, f"{named}^{{{kind}}}").decode().strip()
    except (GitError, ValueError):
        found = ""
    if not found.isalnum():
        remedy = "Check the spelling, or fetch it: a shallow clone holds only one branch."
        raise UserError(f"unknown ref {ref!r}: it names no commit in this repository", remedy=remedy)
    return found


def resolve_commit(root: StrPath, ref: str) -> str:
    """The id of the commit that a branch, tag or other revision names."""
    return _object_id(root, ref, "commit")


def open_tree(root: StrPath, ref: str | None = None, *, ignored: bool = False) -> Tree:
    """The tree of a commit, or one named by its own id; without a ref, the working tree.

    The working tree is what `git add -A` would commit. With `ignored`, a git-ignored file that is asked
    for by name or lies in a folder that is walked is there too, as it is for a client.
    """
    root = os.fspath(root)
    if ref is None:
        return WorkingTree(root, ignored)
    try:
        commit = resolve_commit(root, ref)
    except UserError:
        commit = _object_id(root, ref, "tree")
    return CommitTree(root, commit)


def _records(root: str, *command: str) -> list[str]:
    return os.fsdecode(git(root, *command)).split("\0")[:-1]


def _has_id(data: bytes, blob: str) -> bool:
    algorithm = "sha1" if len(blob) == _SHA1_DIGITS else "sha256"
    return (
        hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest() == blob
    )


class _Blobs:
    """One `git cat-file` that stays up, since a process for each file would cost more than all else."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._process: subprocess.Popen[bytes] | None = None
        self.known: dict[str, tuple[bytes, int]] = {}

    def read(self, blob: str, path: str) -> tuple[bytes, int]:
        if blob not in self.known:
            self.known[blob] = self._ask(blob, path)
        return self.known[blob]

    def _ask(self, blob: str, path: str) -> tuple[bytes, int]:
        process = self._process = self._process or start_git(self._root, "cat-file", "--batch")
        assert process.stdin is not None
        assert process.stdout is not None
        os.write(process.stdin.fileno(), f"{blob}\n".encode())
        header = process.stdout.readline().split()
        size = int(header[2]) if len(header) == 3 else -1
        data = process.stdout.read(min(size, MAX_FILE_BYTES) + 1)
        if size < 0 or len(data) <= min(size, MAX_FILE_BYTES):
            self.close()
            remedy = "Fetch it (a partial clone needs its remote), or check the clone with `git fsck`."
            raise GitError("git does not have this file's content", remedy=remedy, file=path)
        if size > MAX_FILE_BYTES:
            self.close()
        return data[:-1], size

    def close(self) -> None:
        if self._process:
            with self._process as process:
                process.kill()
            self._process = None


class CommitTree(Tree):
    def __init__(self, root: str, commit: str) -> None:
        rows = _records(root, "ls-tree", "-r", "-z", "--full-tree", commit)
        self._objects = {row[row.index("\t") + 1 :]: row for row in rows}  # "MODE TYPE ID\tPATH"
        self._blobs = _Blobs(root)
        self._checkout: Tree | None = None
        super().__init__(root, commit, list(self._objects))

    def read_through(self, checkout: Tree) -> None:
        """From now on, take unchanged files from a working tree, which is quicker than asking git."""
        self._checkout = checkout

    def entry(self, path: str) -> EntryType | None:
        if about := self._objects.get(path):
            return _MODES.get(about[:6], EntryType.FILE)
        return EntryType.FOLDER if self._lists_below(path) else None

    def stored(self, path: str) -> tuple[bytes, int]:
        blob = self._objects[path].split(None, 3)[2]
        if self._checkout and blob not in self._blobs.known and self._checkout.entry(path) is EntryType.FILE:
            with contextlib.suppress(UserError):
                data, size = self._checkout.stored(path)
                if _has_id(data, blob):
                    self._blobs.known[blob] = data, size
        return self._blobs.read(blob, path)

    def same(self, path: str, other: Tree) -> bool:
        if isinstance(other, CommitTree):
            return self._objects.get(path) == other._objects.get(path)
        return super().same(path, other)

    def close(self) -> None:
        self._blobs.close()


class WorkingTree(Tree):
    def __init__(self, root: str, ignored: bool) -> None:
        self._ignored = ignored
        self._folders: dict[str, set[str]] = {}
        self._entries: dict[str, EntryType | None] = {}
        self._contents: dict[str, tuple[bytes, int]] = {}
        self._blobs = _Blobs(root)
        self._listed: dict[str, None] = {}  # in git's order, which is quick to sort
        # Submodules, and files that a sparse checkout left out: the index speaks for them.
        self._indexed: dict[str, list[str]] = {}
        options = ("-z", "-t", "--stage", "--cached", "--deleted", "--others", "--exclude-standard")
        for row in _records(root, "ls-files", *options):
            if row[0] == "?":
                path = row[2:].removesuffix("/")
                if row.endswith("/"):
                    self._indexed[path] = ["160000"]
                self._listed[path] = None
                continue
            about, _, path = row.partition("\t")
            if row[0] == "R":
                self._listed.pop(path, None)
                continue
            self._listed[path] = None
            if row[0] == "S" or about.startswith("160000", 2):
                self._indexed[path] = about.split()[1:]
        super().__init__(root, None, list(self._listed))

    def entry(self, path: str) -> EntryType | None:
        if path not in self._entries:
            self._entries[path] = self._look_at(path)
        return self._entries[path]

    def _look_at(self, path: str) -> EntryType | None:
        indexed = self._indexed.get(path)
        if indexed and indexed[0] == "160000":
            return EntryType.SUBMODULE
        if path not in self._listed and not self._lists_below(path) and not self._sees_unlisted(path):
            return None
        try:
            mode = os.lstat(os.path.join(self.root, path)).st_mode
        except (OSError, ValueError):
            if indexed:
                return _MODES.get(indexed[0], EntryType.FILE)
            return EntryType.FOLDER if self._lists_below(path) else None
        if stat.S_ISREG(mode):
            return EntryType.EXECUTABLE if mode & stat.S_IXUSR else EntryType.FILE
        return {stat.S_IFLNK: EntryType.LINK, stat.S_IFDIR: EntryType.FOLDER}.get(stat.S_IFMT(mode))

    def _sees_unlisted(self, path: str) -> bool:
        # The folder's own listing decides, so that letter case counts on every file system.
        folder, _, name = path.rpartition("/")
        return self._ignored and name in self._on_disk(folder)

    def _on_disk(self, folder: str) -> set[str]:
        if folder not in self._folders:
            try:
                self._folders[folder] = set(os.listdir(os.path.join(self.root, folder))) - {".git"}
            except OSError:
                self._folders[folder] = set()
        return self._folders[folder]

    def children(self, folder: str) -> list[str]:
        listed = super().children(folder)
        return sorted(self._on_disk(folder).union(listed)) if self._ignored else listed

    def stored(self, path: str) -> tuple[bytes, int]:
        if path not in self._contents:
            self._contents[path] = self._read(path)
        return self._contents[path]

    def _read(self, path: str) -> tuple[bytes, int]:
        file = os.path.join(self.root, path)
        if path in self._indexed and not os.path.lexists(file):
            return self._blobs.read(self._indexed[path][1], path)
        try:
            if os.path.islink(file):
                target = os.readlink(os.fsencode(file))
                return target, len(target)
            with open(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as stream:
                size = os.fstat(stream.fileno()).st_size
                return stream.read(min(size, MAX_FILE_BYTES)), size
        except OSError as error:
            problem = f"can't be read ({error.strerror})"
            raise UserError(problem, remedy="Check its permissions.", file=path) from None

    def close(self) -> None:
        self._blobs.close()
