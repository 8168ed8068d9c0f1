"""Asking git what became of a path, a script or a name. No filter or text conversion is run."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache

from reran_core.git import GitError, git
from rerunner.git import Tree, ancestors

_MAX_PATHSPECS = 300  # past this, git is quicker at listing every removal than at matching
_MAX_REMOVING_COMMITS = 500  # searched for a file of which only the name is known
_PLUMBING = ("--no-ext-diff", "--no-textconv", "-z")
_LOG = ("log", "--first-parent", "-m", "--no-renames", "--no-show-signature", "--no-follow", *_PLUMBING)
_GREP = (
    "grep",
    "-hIw",
    "--no-textconv",
    "--no-color",
    "--no-line-number",
    "--no-column",
    "--no-recurse-submodules",
)


class History:
    """The first-parent history behind a tree. A shallow clone, or a tree with no commit, has less or none."""

    def __init__(self, tree: Tree, timeout_s: float) -> None:
        self._root = tree.root
        self._timeout_s = timeout_s
        # HEAD stands in for a tree that is no commit: the working tree, or what is staged.
        self._tips = [tip for tip in (tree.commit, "HEAD") if tip]
        self.renames = cache(self._renames)
        self._ask = cache(self._ask_git)
        self.searched = False
        self.gave_up = False  # git took too long, so an answer is missing

    def removals(self, paths: Collection[str]) -> dict[str, str]:
        """For each of these files and folders that once existed, the last commit that removed any of it."""
        found: dict[str, str] = {}
        for file, commit in self.removed_files(paths):
            found |= {path: commit for path in ancestors(file) if path in paths and path not in found}
        return found

    def removals_by_name(self) -> dict[str, dict[str, str]]:
        """For each file name, the paths that had it and were removed, each with the last commit that did."""
        found: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for path, commit in self._removed_below(f"--max-count={_MAX_REMOVING_COMMITS}", "--"):
            found[path.rpartition("/")[2]].setdefault(path, commit)
        return found

    def removed_files(self, paths: Collection[str]) -> Iterator[tuple[str, str]]:
        """The files removed at or below these paths, and maybe others, each with the commit. Latest first."""
        narrowed = [f":(literal){path}" for path in paths] if len(paths) <= _MAX_PATHSPECS else []
        return self._removed_below("--", *narrowed) if paths else iter(())

    def _removed_below(self, *arguments: str) -> Iterator[tuple[str, str]]:
        commit = ""
        for word in self._log("--diff-filter=D", "--name-only", "--format=/%H", *arguments):
            if word.startswith("/"):
                commit = word[1:]
            else:
                yield word, commit

    def edits(self, text: str, files: Collection[str]) -> Iterator[str]:
        """The latest few commits that add this text to one of these files, or take it out."""
        paths = [f":(literal){path}" for path in files]
        return iter(self._log("--max-count=3", f"-S{text}", "--no-patch", "--format=%H", "--", *paths))

    def first_to_write(self, text: str, file: str) -> str:
        """The commit that brought a text into a file. Empty if none has."""
        return "".join(self._log(f"-S{text}", "--no-patch", "--format=%H", "--", f":(literal){file}")[-1:])

    def lines_with(
        self, commit: str | None, words: Collection[str], pathspecs: Collection[str]
    ) -> str | None:
        """The lines that hold one of some plain words, in a commit or the working tree. None if git fails."""
        if not words or not pathspecs:
            return ""
        # With git's fixed strings, each word would be a search of its own.
        search = (*_GREP, "-Ee", "|".join(words))
        # With `--untracked`, git passes over the tracked files that an ignore pattern matches.
        places = [[commit]] if commit else [[], ["--untracked"]]
        found = [self._ask(*search, *place, "--", *pathspecs) for place in places]
        return None if None in found else b"".join(filter(None, found)).decode(errors="replace")

    def read(self, commit: str, path: str) -> bytes:
        return self._ask("cat-file", "blob", f"{commit}:{path}") or b""

    def _renames(self, before: str, after: str | None) -> dict[str, str]:
        """Each renamed file's new path, between two commits. Without `after`, as far as the index knows."""
        sides = ("diff-tree", "-r", before, after) if after else ("diff-index", "--cached", before)
        words = _words(self._ask(*sides, "-M", "--diff-filter=R", "--name-status", *_PLUMBING, "--"))
        return dict(zip(words[1::3], words[2::3], strict=False))

    def _log(self, *arguments: str) -> list[str]:
        self.searched = True
        commits = (self._ask("rev-parse", "--verify", "--quiet", f"{tip}^{{commit}}") for tip in self._tips)
        tip = next(filter(None, commits), None)
        return _words(self._ask(*_LOG, tip.decode().strip(), *arguments)) if tip else []

    def _ask_git(self, *arguments: str) -> bytes | None:
        if self.gave_up:
            return None
        try:
            return git(self._root, *arguments, timeout_s=self._timeout_s)
        except GitError as error:
            self.gave_up = error.detail.startswith("no end after")
            # A search that finds nothing fails without a word.
            return b"" if arguments[0] == "grep" and not error.detail else None


def _words(output: bytes | None) -> list[str]:
    return [word.lstrip("\n") for word in os.fsdecode(output or b"").split("\0") if word.strip()]
