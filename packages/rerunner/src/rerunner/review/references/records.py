"""A reference that leads nowhere, and what is known of the thing that it names."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rerunner.review.references.claims import claims
from rerunner.review.references.mentions import Mention
from rerunner.setup.records import Agent, ListingKind, Permission

_TEACHES = re.compile(
    r"(?i)(?<![a-z])(?:skills?|plugins?|commands?|subagents?|(?:agent|hook)[- ](?:dev|creat)\w*)(?![a-z])"
)


class Referrer(NamedTuple):
    """A file of the set-up, as a holder of references."""

    path: str
    text: str
    agents: tuple[Agent, ...]
    offered_as: ListingKind | None = None  # what it defines or is a part of; None for instructions
    skill: str | None = None  # the folder of the skill that it belongs to
    rules: tuple[Permission, ...] = ()  # of a settings file: all that its client has
    plugin: str | None = None  # the root of the plugin that it lies in
    is_installed: bool = False  # its skill was written elsewhere, for any project

    @property
    def is_published(self) -> bool:
        """What is outside the clients' own folders is for use in other people's projects."""
        is_for_others = self.is_installed or bool(self.plugin) or "/." not in f"/{self.path}"
        return self.offered_as is not None and is_for_others

    @property
    def shipped_in(self) -> str:
        """The folder that its users get when they install it. Empty if they have the whole repository."""
        folder = self.skill if self.plugin is None else self.plugin
        return (folder or "") if self.is_published else ""

    @property
    def teaches(self) -> bool:
        """A skill about writing skills is full of the names of imagined ones."""
        return bool(self.skill and _TEACHES.search(posixpath.basename(self.skill)))


@dataclass
class Reference:
    """A name that leads nowhere in its tree."""

    referrer: Referrer
    mentions: list[Mention]
    places: list[str]  # the paths that it may mean, or the files that may define it
    stray: str = ""  # what a link would lead to, if it counted from a folder above its file's
    is_import: bool = False

    @property
    def mention(self) -> Mention:
        return self.mentions[0]

    @cached_property
    def claim(self) -> Mention | None:
        """The first mention that takes the thing to exist."""
        return next(claims(self.referrer.text, self.mentions), None)


class Fate(NamedTuple):
    """The evidence that a reference is dead."""

    by: str = ""  # the change or commit that removed the thing; empty if none is known to have
    was: str = ""  # the path that it had
    went: str = ""  # its path or name now
    is_sure: bool = True  # of where it went
    likely: str = ""  # a guess at what was meant
    replaces: str = ""  # what the same line names on the change's other side, as it is written there
