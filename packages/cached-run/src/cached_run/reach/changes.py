"""Whether what a run could reach is still as it was. This is all of `reach` that a hit needs."""

import contextlib
import os
import re
import time
from collections.abc import Mapping
from typing import NamedTuple

from cached_run import servers
from cached_run.reach import locks
from cached_run.reach.bytecode import doubtful_bytecode, warns_when_compiled
from cached_run.store.folder import CacheFolder, fingerprint
from cached_run.store.reach import Exemptions, Listing, SettingsSearch, StoredReach
from cached_run.tracing.states import state
from reran_core.state.records import Scope, Snapshot
from reran_core.state.roots import ancestors, is_within
from reran_core.state.snapshots import stale_folders
from reran_core.state.timestamps import path_signature

# What counts in a tool's own folder, such as `~/.cargo`, which also holds its downloads and logs.
_SETTINGS_OF_A_TOOL = r"(?i)(config|settings|env|init|.*rc)(\.\w+)*|.*\.(toml|ini|cfg|conf|ya?ml|properties)"
OF_AN_AGENT = re.compile(r"\.?(claude|codex|copilot|cursor|gemini|opencode|pi\b|zcode)")
# What agents, shells and package managers make at home as they first run, and what is made for a moment.
COMES_AND_GOES = re.compile(
    rf"""(?x) \.?(cache|config|local|share|state|npm|node|pip|uv|go-build|reran|cached-run)$
    | {OF_AN_AGENT.pattern} | \.?te?mp | .*\.lock$"""
)
_TOOLS_OWN_SETTINGS = re.compile(rf"{_SETTINGS_OF_A_TOOL}|credentials.*")
_LEAST_PATIENCE_S = 3


class ReachChange(NamedTuple):
    how: str
    path: str


def search_settings(folder: str, pattern: str) -> SettingsSearch:
    """The files in a folder whose names match, and the settings in its subfolders whose names do."""
    stamps: dict[str, int] = {}

    def matching(place: str, names: str) -> list[str]:
        stamps[place] = path_signature(place)
        try:
            return [
                os.path.join(place, name) for name in filter(re.compile(names).fullmatch, os.listdir(place))
            ]
        except OSError:
            return []

    found = matching(folder, pattern)
    found += [file for each in found if os.path.isdir(each) for file in matching(each, _SETTINGS_OF_A_TOOL)]
    return SettingsSearch(folder, pattern, tuple(sorted(filter(os.path.isfile, found))), stamps)


def subfolders(folder: str) -> list[str]:
    """The names of a folder's subfolders, linked ones too, since people link their settings into place."""
    try:
        with os.scandir(folder) as entries:
            return [each.name for each in entries if each.is_dir()]
    except OSError:
        return []


def list_folder(folder: str) -> Listing:
    stamp = path_signature(folder)
    names = [name for name in subfolders(folder) if not COMES_AND_GOES.match(name)]
    with contextlib.suppress(OSError):
        settings = filter(_TOOLS_OWN_SETTINGS.fullmatch, os.listdir(folder))
        names += (name for name in settings if os.path.isfile(f"{folder}/{name}"))
    return Listing(folder, stamp, frozenset(names))


def changed_file(reach: StoredReach) -> str | None:
    """A program, a setting, or a file that the check names or has used, which is not as it was."""
    for path, stamp in reach.files.items():
        if path_signature(path) != stamp:
            return path
    for path, (depth, then) in reach.touched.items():
        if state(path, depth) != then:
            return path
    for search in reach.searches:
        if any(path_signature(folder) != stamp for folder, stamp in search.stamps.items()):
            files = search_settings(search.folder, search.pattern).files
            if files != search.files:
                return min({*files} ^ {*search.files})
    for old in reach.listings:
        if path_signature(old.folder) != old.stamp and (names := list_folder(old.folder).names ^ old.names):
            return f"{old.folder}/{min(names)}"
    return next((link for link, real in reach.links.items() if os.path.realpath(link) != real), None)


def changed_in_trees(
    reach: StoredReach, scope: Scope, cache: CacheFolder, seconds: float
) -> ReachChange | None:
    """`seconds` is how long the check takes, and so how long comparing contents is worth."""
    if not reach.trees:
        return None
    from cached_run.reach.trees import TreeFolder, first_difference, scan_folder  # Many checks have none.

    folders: list[TreeFolder] | None = cache.load(reach.trees)
    if folders is None:
        # The next run would take a damaged or outdated record of this name for its own.
        with contextlib.suppress(OSError):
            cache.remove(reach.trees)
        return ReachChange("removed", cache.file(reach.trees))
    if not (stale := stale_folders(folders, may_fork=True)):
        return None
    from cached_run.reach.contents import Contents

    contents, deadline = Contents(cache), time.monotonic() + max(seconds, _LEAST_PATIENCE_S)

    def is_as_it_was(file: bytes, stamp: int) -> bool:
        return time.monotonic() < deadline and contents.is_as_it_was(file, stamp)

    for at in sorted(stale):
        old = folders[at]
        new = scan_folder(old.path, top=b"", excluded={*map(os.fsencode, scope.excluded)}).record
        if found := first_difference(old, new, is_as_it_was):
            how, path = found
            return ReachChange(how, os.fsdecode(path))
        folders[at] = new._replace(watched=old.watched)
    contents.save()
    with contextlib.suppress(OSError):
        cache.save(reach.trees, folders)
    return None


def changed_server(reach: StoredReach) -> str | None:
    """A port or a socket file at which a server has started or stopped."""
    if reach.servers is None:
        return None
    now = servers.listening(reach.servers.places, servers.listed())
    return min((place for place, _ in now ^ reach.servers.listening), default=None)


def changed_lock(reach: StoredReach) -> str | None:
    if not reach.locks:
        return None
    held = set(locks.locked_among(reach.locks, locks.locked_inodes()))
    return next((file for file, was_held in reach.locks.items() if was_held != (file in held)), None)


def hash_variable(name: str, env: Mapping[str, str], cache: CacheFolder) -> str:
    return fingerprint((name, env.get(name)), cache.salt)


def source_times(snapshot: Snapshot) -> str:
    return fingerprint(b"".join(folder.stamps for folder in snapshot.folders if folder.source))


def more_than_saved_again(snapshot: Snapshot, since: float) -> str | None:
    """A source file changed since then without a write, as by `touch -d`, or that Python takes otherwise."""
    for file in map(os.fsdecode, snapshot.source_paths()):
        status = os.lstat(file)
        was_written = since < status.st_mtime <= status.st_ctime
        if status.st_ctime > since and (
            not was_written or doubtful_bytecode(file) or warns_when_compiled(file)
        ):
            return file
    return None


def may_come_upon(tool_cache: str, exemptions: Exemptions, snapshot: Snapshot) -> bool:
    """Whether a check that searches the project may go into this cache, as prettier does `.pytest_cache`.

    Linters and formatters pass over bytecode and `node_modules`.
    """
    is_passed = tool_cache.endswith("/__pycache__") or "/node_modules/" in tool_cache
    return not (is_passed or exemptions.skips_reports or is_exempt(tool_cache, exemptions, snapshot))


def is_exempt(path: str, exemptions: Exemptions, snapshot: Snapshot) -> bool:
    """Whether a run with these exemptions would leave this report or worktree alone."""
    if path in exemptions.passed_over or (exemptions.skips_reports and path in snapshot.reports):
        return True
    if exemptions.skips_hidden_folders and "/." in path.removeprefix(snapshot.scope.root):
        return True
    # A folder that holds nothing else may be as new as what it holds.
    for folder in ancestors(os.path.dirname(path)):
        was_there = any(is_within(each, folder) for each in exemptions.passed_over)
        if folder in exemptions.unlisted or was_there or os.fsencode(folder) not in snapshot.hollow:
            return folder in exemptions.unlisted
    return False
