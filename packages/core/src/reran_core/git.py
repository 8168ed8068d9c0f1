"""The one place that starts git. It works on the repository at `cwd`, whatever GIT_DIR and its like say."""

import os
import subprocess
from collections.abc import Mapping

from reran_core.errors import UserError
from reran_core.files import StrPath

# Inside a git hook these name the outer repository, and would override the working directory.
_LOCATING_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_DIR",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_WORK_TREE",
    }
)


class GitError(UserError):
    """git is missing, failed, or ran out of time."""

    detail = ""
    """What git itself said, or how long it was waited for."""


def git_environment() -> dict[str, str]:
    """The environment that git gets by default: ours, with no prompts and no repository named."""
    kept = {name: value for name, value in os.environ.items() if name not in _LOCATING_VARIABLES}
    return {**kept, "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}


def start_git(
    cwd: StrPath,
    *args: str,
    env: Mapping[str, str] | None = None,
    config: Mapping[str, str] | None = None,
    stderr: int = subprocess.DEVNULL,
    own_session: bool = False,
) -> subprocess.Popen[bytes]:
    """Start git with pipes for stdin and stdout. A repository's fsmonitor program is never run.

    `env` replaces the whole environment, `config` adds `-c` settings, and `own_session` keeps Ctrl-C from it.
    """
    settings = {"core.fsmonitor": "false", **(config or {})}
    options = [word for name, value in settings.items() for word in ("-c", f"{name}={value}")]
    try:
        return subprocess.Popen(
            ["git", *options, *args],
            cwd=cwd,
            env=git_environment() if env is None else env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=own_session,
        )
    except OSError as error:
        raise GitError(f"git could not start ({error})", remedy="Install git and put it on PATH.") from None


def git(
    cwd: StrPath,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    config: Mapping[str, str] | None = None,
    timeout_s: float | None = None,
    own_session: bool = False,
) -> bytes:
    """Run git to its end and return its stdout, or raise a GitError. See `start_git` for the options."""
    with start_git(
        cwd, *args, env=env, config=config, stderr=subprocess.PIPE, own_session=own_session
    ) as child:
        try:
            output, errors = child.communicate(stdin, timeout_s)
        except subprocess.TimeoutExpired:
            output, errors = None, f"no end after {timeout_s} s".encode()
        finally:
            child.kill()
    if output is None or child.returncode != 0:
        detail = errors.decode(errors="replace").strip()
        error = GitError(f"`git {' '.join(args)}` failed: {detail}")
        error.detail = detail
        raise error
    return output
