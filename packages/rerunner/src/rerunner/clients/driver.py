"""The base of every driver, which starts one client headless and reads its events.

An event is a line of JSON from a program that we don't control, so the readers at the end accept any shape.
"""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import ClassVar, NamedTuple

from msgspec import Struct

_LARGEST_NUMBER = 10**12


class Limit(StrEnum):
    TIME = "time"
    TURNS = "turn"
    BUDGET = "budget"


class Tokens(Struct, frozen=True):
    input: int = 0  # not counting those read from a cache
    cached_input: int = 0
    output: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.input + other.input, self.cached_input + other.cached_input, self.output + other.output
        )


class Request(NamedTuple):
    program: str  # the client's path, or the suite's own command
    model: str | None
    prompt: str
    project: Path
    home: Path
    env: Mapping[str, str]
    max_turns: int | None
    max_budget_usd: float | None
    allow_all: bool  # otherwise the project's own permission settings decide
    mcp_servers: Sequence[str]


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    stdin: str = ""


@dataclass
class Session:
    """What a client has said of its run so far. None is unknown."""

    finished: bool = False
    error: str | None = None
    limit: Limit | None = None
    turns: int | None = None
    tokens: Tokens | None = None
    cost_usd: float | None = None
    denied: list[str] = field(default_factory=list)
    loaded: set[str] | None = None
    skills: list[str] | None = None
    used_skills: set[str] = field(default_factory=set)
    mcp_servers: dict[str, str] | None = None


class Driver(ABC):
    """How to run one client. Each attempt at a run gets an instance of its own."""

    program: ClassVar[str]
    install: ClassVar[str]  # how to get the program
    keys: ClassVar[tuple[str, ...]] = ()  # any one of these variables logs the client in
    settings: ClassVar[tuple[str, ...]] = ()  # further variables that it is given when they are set
    logs: ClassVar[str | None] = None  # a glob, under HOME, of files that hold more events
    own_limits: ClassVar[tuple[Limit, ...]] = ()
    reports_cost: ClassVar[bool] = False
    usage_comes_last: ClassVar[bool] = False  # so no budget can stop a run half-way

    def __init__(self, request: Request) -> None:
        self.request = request
        self.session = Session()

    @classmethod
    def keys_for(cls, model: str | None) -> tuple[str, ...]:
        return cls.keys

    @abstractmethod
    def launch(self) -> Launch:
        """Write the client's configuration into the scratch HOME, and say how to start it."""

    @abstractmethod
    def read(self, event: object) -> None:
        """Take in one event, from stdout or from `logs`."""

    @property
    def prompt_argument(self) -> str:
        """The prompt as an argument. A space goes before an opening dash, which would make it an option."""
        return f" {self.request.prompt}" if self.request.prompt.startswith("-") else self.request.prompt

    def configure(self, name: str, content: str | Mapping[str, object]) -> Path:
        """Write a file in the run's HOME. A link that `setup` left there is removed, not followed."""
        file = self.request.home / name
        for part in (*reversed(file.parents), file):
            if part.is_relative_to(self.request.home) and part.is_symlink():
                part.unlink()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return file

    def note_loaded(self, paths: Sequence[str] = ()) -> None:
        relative = (os.path.relpath(self.request.project / path, self.request.project) for path in paths)
        inside = {path for path in relative if path != "." and not path.startswith("../")}
        self.session.loaded = (self.session.loaded or set()) | inside

    def note_denied(self, tool: str, arguments: object) -> None:
        subject = next(
            filter(None, (text(arguments, key) for key in ("command", "file_path", "filePath"))), ""
        )
        subject = subject.replace(f"{self.request.project}/", "")
        self.session.denied.append(f"{tool}({subject})" if subject else tool)


def dig(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text(value: object, *keys: str) -> str:
    found = dig(value, *keys)
    # JSON can spell half a surrogate pair, which no file could hold.
    return found.encode(errors="replace").decode() if isinstance(found, str) else ""


def items(value: object, *keys: str) -> list[object]:
    found = dig(value, *keys)
    return list(found.values()) if isinstance(found, dict) else found if isinstance(found, list) else []


def number(value: object, *keys: str) -> float | None:
    found = dig(value, *keys)
    return float(found) if isinstance(found, int | float) and 0 <= found < _LARGEST_NUMBER else None


def count(value: object, *keys: str) -> int:
    return int(number(value, *keys) or 0)
