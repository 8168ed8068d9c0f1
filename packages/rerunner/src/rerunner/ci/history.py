"""Fetching the commits that a CI job's shallow clone lacks."""

import base64
import os
import subprocess

from reran_core.errors import UserError
from reran_core.git import GitError, git, git_environment
from rerunner.ci.events import CiEvent
from rerunner.ci.remote import find_token
from rerunner.refs import is_shallow, sure_merge_base

_DEPTHS = ("--depth=64", "--depth=1024", "--unshallow")
_FETCH_TIMEOUT_S = 300
_SETTINGS = {
    "github": "Set `fetch-depth: 0` on actions/checkout.",
    "gitlab": 'Set `GIT_DEPTH: "0"` in the job\'s variables.',
}


def fetch_history(root: str, event: CiEvent) -> None:
    """Afterwards the base, the head and their merge base are here; else a UserError names the setting."""
    commits = [commit for commit in (event.base, event.head) if commit]

    def enough() -> bool:
        if not all(has_commit(root, commit) for commit in commits):
            return False
        return not event.base or not is_shallow(root) or bool(sure_merge_base(root, event.base, event.head))

    failure = ""
    for depth in _DEPTHS:
        if enough():
            return
        if failure := _fetch(root, event, [depth] if is_shallow(root) else [], commits):
            break
    if not enough():
        problem = "the clone lacks the history of this change" + (failure and f" (git fetch: {failure})")
        raise UserError(problem, remedy=_SETTINGS[event.host])


def has_commit(root: str, commit: str) -> bool:
    try:
        git(root, "cat-file", "-e", "--end-of-options", f"{commit}^{{commit}}")
    except GitError:
        return False
    return True


def _fetch(root: str, event: CiEvent, options: list[str], commits: list[str]) -> str:
    """Why it failed, or nothing."""
    command = ["git", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *options, "origin", "--"]
    failure = ""
    for credentials in _credentials(event):
        try:
            done = subprocess.run(
                [*command, *commits],
                cwd=root,
                env=git_environment() | credentials,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_FETCH_TIMEOUT_S,
            )
        except subprocess.TimeoutExpired:
            return f"no end after {_FETCH_TIMEOUT_S} s"
        if done.returncode == 0:
            return ""
        failure = done.stderr.decode(errors="replace").strip().partition("\n")[0] or "failed"
    return failure


def _credentials(event: CiEvent) -> list[dict[str, str]]:
    """First the clone's own. A checkout that kept none gets the job's token, which is written nowhere."""
    token, server = find_token("github"), os.environ.get("GITHUB_SERVER_URL")
    if event.host != "github" or not token or not server:
        return [{}]
    taken = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return [
        {},
        {
            "GIT_CONFIG_COUNT": str(taken + 1),
            f"GIT_CONFIG_KEY_{taken}": f"http.{server}/.extraheader",
            f"GIT_CONFIG_VALUE_{taken}": f"Authorization: Basic {login}",
        },
    ]
