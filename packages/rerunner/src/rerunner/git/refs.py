"""Which commits and trees a change lies between."""

import contextlib
import os

from reran_core.errors import UserError
from reran_core.git import GitError, git, git_environment
from rerunner.git.sources import resolve_commit

# With SHA-1 and with SHA-256.
EMPTY_TREES = (
    "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
)
_DEFAULT_BASES = (
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
)


def find_base(root: str, base: str | None, head: str | None) -> str | None:
    """The merge base of two refs; by default the main branch and HEAD. None before the first commit."""
    try:
        tip = resolve_commit(root, head or "HEAD")
    except UserError:
        if head or base not in (None, "HEAD"):
            raise
        return None
    base, other = (base, resolve_commit(root, base)) if base else _default_base(root)
    if found := other if other == tip else sure_merge_base(root, other, tip):
        return found
    if is_shallow(root):
        remedy = (
            "Run `git fetch --unshallow`; in CI, set `fetch-depth: 0` (GitHub) or `GIT_DEPTH: 0` (GitLab)."
        )
        raise UserError(f"this shallow clone doesn't reach the merge base with {base}", remedy=remedy)
    raise UserError(f"{base} and {head or 'HEAD'} have no commit in common", remedy="Name another --base.")


def sure_merge_base(root: str, base: str, head: str) -> str | None:
    """The merge base; None if there is none, or if the cut in a shallow clone could hide a nearer one."""
    try:
        found = git(root, "merge-base", "--end-of-options", base, head).decode().strip()
    except GitError:
        return None
    if found in (base, head) or not is_shallow(root):
        return found
    # A commit at the cut looks as if it had no parent.
    return None if git(root, "rev-list", "--max-parents=0", base, head, f"^{found}", "--") else found


def is_shallow(root: str) -> bool:
    return git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"


def empty_tree(root: str) -> str:
    return git(root, "hash-object", "-t", "tree", "--stdin").decode().strip()


def staged_tree(root: str) -> str:
    """The tree that a commit would hold. `git commit -a` gives its hooks an index of their own."""
    environment = git_environment()
    with contextlib.suppress(KeyError):
        environment["GIT_INDEX_FILE"] = os.path.abspath(os.environ["GIT_INDEX_FILE"])
    try:
        return (
            git(root, "write-tree", env=environment, config={"core.hooksPath": os.devnull}).decode().strip()
        )
    except GitError as error:
        if git(root, "ls-files", "--unmerged", env=environment):
            problem, remedy = "the staged files don't form a tree", "Resolve the merge conflicts first."
            raise GitError(problem, remedy=remedy) from None
        raise GitError(f"git can't read the staged files: {error.detail}") from None


def _default_base(root: str) -> tuple[str, str]:
    """The main branch's name and commit."""
    rows = git(root, "for-each-ref", "--format=%(refname) %(objectname)", *_DEFAULT_BASES).splitlines()
    commits = dict(os.fsdecode(row).split(" ") for row in rows)
    for ref in _DEFAULT_BASES:
        if ref in commits:
            return ref.split("/", 2)[2], commits[ref]
    # A lone branch is the main one whatever its name, unless it is all that was cloned.
    if len(git(root, "for-each-ref", "--count=2", "refs/heads", "refs/remotes").splitlines()) == 1:
        return "HEAD", resolve_commit(root, "HEAD")
    raise UserError("found no main branch to compare with", remedy="Fetch it, or name one with --base.")
