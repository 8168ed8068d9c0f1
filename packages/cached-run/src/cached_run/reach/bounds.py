"""What kind of place a path is: covered by the project's snapshot, left out, everyone's, or busy."""

import os
import re
from functools import cache

from cached_run.key.scope import busy_in_home
from reran_core.state import conventions
from reran_core.state.records import Scope
from reran_core.state.roots import is_within

_TEMPORARY = re.compile(r"(/private)?(/var)?/tmp|(/private)?/var(/folders(/[^/]+){0,3})?|/private")
_HOMES = ("/home", "/root", "/Users")
SHARED_IN_HOME = (".config", ".local", ".local/share", ".local/bin", ".local/lib")
# These hold all projects' tools, and count as a whole only where the code that mentions them may run.
FOR_ALL_PROJECTS = re.compile(
    r"""(?x) /(media|mnt|opt|srv|Volumes) | .*/\.(cache/|local/share/)?
    (asdf|bun|cargo|conda|deno|fnm|gem|go|gradle|m2|mise|npm|nvm|pip|pnpm|pre-commit|pyenv|rbenv|rustup|sdkman
    |uv|volta|vscode|yarn)\b.*"""
)


def temporary_folder() -> str:
    return os.path.realpath(os.environ.get("TMPDIR") or "/tmp")


class Bounds:
    def __init__(self, scope: Scope, home: str) -> None:
        self.scope, self.root, self.home = scope, scope.root, os.path.realpath(home)
        self.busy = cache(lambda: busy_in_home(self.home))

    def is_covered(self, path: str) -> bool:
        """Whether the snapshot sees all that is there, or the config says that it doesn't count."""
        scope = self.scope
        if self.is_excluded(path) or any(is_within(path, each) for each in scope.inputs):
            return True
        if not is_within(path, self.root):
            return False
        if (
            not scope.packages
            or "/node_modules" in path
            or any(is_within(path, each) for each in scope.packages)
        ):
            return True
        is_left_out = any(is_within(path, each) for each in scope.other_packages)
        return not (
            is_left_out or conventions.is_prose(os.fsencode(os.path.basename(path))) or os.path.isdir(path)
        )

    def is_excluded(self, path: str) -> bool:
        return any(is_within(path, each) for each in self.scope.excluded)

    def is_above(self, folder: str) -> bool:
        return is_within(self.root, folder)

    def is_busy(self, path: str) -> bool:
        """Agents and shells keep their records there."""
        return any(is_within(path, each) and not is_within(self.root, each) for each in self.busy())

    def is_shared(self, folder: str) -> bool:
        """Whether this is a place for everything, such as the home folder, and not for one dependency."""
        if is_within(folder, self.root):
            return False
        is_temporary = _TEMPORARY.fullmatch(folder) or folder == os.environ.get("TMPDIR", "").rstrip("/")
        in_home = folder.removeprefix(f"{self.home}/")
        return (
            bool(is_temporary)
            or is_within(self.home, folder)
            or folder in _HOMES
            or in_home in SHARED_IN_HOME
        )
