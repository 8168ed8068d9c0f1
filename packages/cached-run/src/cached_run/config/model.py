"""A config once it has been checked. A saved copy loads without a parser."""

import os
from typing import NamedTuple

from cached_run.command import CommandWords
from cached_run.patterns import matches, may_appear_in, runs_tool

DEFAULT_CACHE_DIR = ".cache/cached-run"
DEFAULT_TTL = "5m"
DEFAULT_MAX_SIZE = "2GB"


class Rule(NamedTuple):
    """One item of `commands`. Its paths are relative to the config's folder."""

    pattern: str
    """A pattern for the whole command, or with `is_tool` the name of a tool."""
    ttl: float
    inputs: tuple[str, ...] = ()
    cache_failures: bool = True
    cache_with_servers: bool = False
    trace: bool = True
    is_tool: bool = False
    by_workspace: bool = False
    """Its `inputs` is "workspace"."""
    outputs: tuple[str, ...] = ()
    git: bool | None = None
    """Whether git's records count. None leaves that to what the run is seen to do."""
    cwd: str = ""
    """The one folder in which it is cached."""

    def matches(self, command: CommandWords) -> bool:
        return runs_tool(self.pattern, command) if self.is_tool else matches(self.pattern, command)

    def may_appear_in(self, line: str) -> bool:
        return may_appear_in(self.pattern, line)


class Config(NamedTuple):
    file: str
    cache_dir: str
    max_size: int
    binary: str
    ignore_env: tuple[str, ...]
    ignore_paths: tuple[str, ...]
    rules: tuple[Rule, ...]

    @property
    def folder(self) -> str:
        return os.path.dirname(self.file)

    @property
    def is_code(self) -> bool:
        return is_code(self.file)

    def covers(self, rule: Rule, cwd: str) -> bool:
        return not rule.cwd or os.path.realpath(cwd) == os.path.realpath(os.path.join(self.folder, rule.cwd))

    def rule_for(self, command: CommandWords) -> Rule | None:
        return next((rule for rule in self.rules if rule.matches(command)), None)


def is_code(file: str) -> bool:
    return not file.endswith((".json", ".toml"))


def cache_place(config_file: str, cache_dir: str = DEFAULT_CACHE_DIR) -> str:
    """Where the cache is. A relative path counts from the config's folder, so subfolders share one."""
    chosen = os.environ.get("CACHED_RUN_CACHE_DIR") or cache_dir
    return os.path.realpath(os.path.join(os.path.dirname(config_file), os.path.expanduser(chosen)))
