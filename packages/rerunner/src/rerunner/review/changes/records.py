"""The parts of a context diff."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple, TypeVar

from rerunner.setup.records import Agent

K = TypeVar("K")
V = TypeVar("V")


class Action(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"


class Change(NamedTuple):
    kind: str  # instructions, import, rule, skill, command, sub-agent, mcp-server, hook, permission, ...
    action: Action
    name: str
    path: str
    detail: str
    widens: bool = False  # the agent may now do more without asking, or more runs beside it
    agents: tuple[Agent, ...] = ()


class TextChange(NamedTuple):
    path: str
    added: int  # lines
    removed: int
    diff: str  # secrets masked
    agents: tuple[Agent, ...] = ()


class StartTokens(NamedTuple):
    agent: Agent
    base: int
    head: int


def paired(base: Iterable[tuple[K, V]], head: Iterable[tuple[K, V]]) -> Iterator[tuple[V | None, V | None]]:
    """The values of each key on both sides, in the head's order and then the base's."""
    before, after = dict(base), dict(head)
    return ((before.get(key), after.get(key)) for key in after | before)
