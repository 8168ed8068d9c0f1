"""The repository's `origin`, and the tokens for it."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from reran_core.git import GitError, git

TOKEN_VARIABLES = {"github": ("GITHUB_TOKEN", "GH_TOKEN"), "gitlab": ("GITLAB_TOKEN",)}

_ADDRESS = re.compile(
    r"(?:(?:https?|ssh|git)://(?:[^/]*@)?([\w.-]+)(?::\d+)?/|[\w.-]+@([\w.-]+):/?)([\w./~-]+?)(?:\.git)?/?"
)


class Remote(NamedTuple):
    server: str
    path: str  # owner/name


def origin(root: str) -> Remote | None:
    """None if there is no such remote, or it is a folder."""
    try:
        address = os.fsdecode(git(root, "config", "--get", "remote.origin.url")).strip()
    except GitError:
        return None
    match = _ADDRESS.fullmatch(address)
    return Remote((match[1] or match[2]).lower(), match[3]) if match else None


def find_token(host: str, environ: Mapping[str, str] = os.environ) -> str | None:
    return next(filter(None, (environ.get(name, "").strip() for name in TOKEN_VARIABLES[host])), None)
