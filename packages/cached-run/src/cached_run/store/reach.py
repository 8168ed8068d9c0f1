"""The records of what a run could reach besides the project's own files."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple


class SettingsSearch(NamedTuple):
    """The settings in a folder that is too busy to count as a whole, such as the home folder."""

    folder: str
    pattern: str
    files: tuple[str, ...]
    stamps: Mapping[str, int]
    """Of the folders that were listed. While these hold, the search needn't be repeated."""


class Listing(NamedTuple):
    """A folder that counts only by the names of its subfolders and settings."""

    folder: str
    stamp: int
    names: frozenset[str]


class Servers(NamedTuple):
    """As a run began."""

    listening: frozenset[tuple[str, str]]
    """Each of the places that had a server, with the id of its socket."""
    places: frozenset[str]
    """The ports and socket files that it may have tried."""
    claimed: frozenset[tuple[str, str, bool]]
    """Each address that it bound: the host, the port or name, and whether with SO_REUSEADDR."""
    network: str


class StoredReach(NamedTuple):
    files: Mapping[str, int]
    """Stat signatures; 0 for a path that led nowhere."""
    touched: Mapping[str, tuple[int, int]]
    """The other paths that it was seen to use, each with a depth and its state at that depth."""
    in_caches: Mapping[str, int]
    """The stat signatures of the files that it only read in tools' caches."""
    asked_after: Mapping[str, int]
    """The stat signatures of the source files that it asked after, less the code that it loaded."""
    code: bytes
    """The files whose code it may have run, each path ended by a zero byte."""
    links: Mapping[str, str]
    """The real path of each folder that was reached through a link."""
    searches: tuple[SettingsSearch, ...]
    listings: tuple[Listing, ...]
    variables: Mapping[str, str]
    """Those that the key leaves out but the project names, hashed."""
    trees: str
    """The record that holds the folders which count with all their files, if there are any."""
    servers: Servers | None
    """None for an untraced check that depends only on files."""
    locks: Mapping[str, bool]
    """The files that it may have tried to lock, and whether another process held each."""

    def code_files(self) -> Iterator[str]:
        return map(os.fsdecode, self.code.split(b"\0")[:-1])


class Exemptions(NamedTuple):
    """Which reports and other worktrees a run is known not to look at."""

    passed_over: frozenset[str] = frozenset()
    """These were there, and it left them alone, or they count in another way."""
    unlisted: frozenset[str] = frozenset()
    """It didn't list these folders, so it wouldn't have come upon anything new in them."""
    skips_reports: bool = False
    skips_hidden_folders: bool = False
