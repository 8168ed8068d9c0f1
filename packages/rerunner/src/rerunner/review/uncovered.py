"""Faults that the base had too, behind another at which the client stopped reading."""

import posixpath
import re
from collections.abc import Sequence
from itertools import takewhile

from rerunner.git import is_below
from rerunner.review.changes.records import LoadedSide
from rerunner.review.content import readable
from rerunner.review.findings import Finding
from rerunner.setup.records import LoadedSetup, ProblemKind
from rerunner.setup.skill_packs import INSTALLED_ALONE

_REFUSALS = (
    ProblemKind.INVALID_MCP,
    ProblemKind.INVALID_PLUGIN,
    ProblemKind.INVALID_SETTINGS,
    ProblemKind.MISSING_FILE,
)
_OBSTACLES = (
    *_REFUSALS,
    ProblemKind.BROKEN_IMPORT,
    ProblemKind.BROKEN_LINK,
    ProblemKind.DROPPED_DEFINITION,
    ProblemKind.FRONTMATTER,
    ProblemKind.IGNORED_SETTING,
    ProblemKind.LETTER_CASE,
    ProblemKind.MISPLACED_FILE,
    ProblemKind.UNKNOWN_EVENT,
)
_ONE_SETTING = re.compile(r'\s*("[^"]+"):\s*"(?:[^"\\]|\\.)*",?\s*')
# A file in a client's own folder speaks for the folder that holds that one.
_CLIENTS_FOLDER = re.compile(r"(?:^|/)\..*")


def is_uncovered(finding: Finding, fixed: Sequence[Finding], base: LoadedSide, head: LoadedSide) -> bool:
    """Whether the change mends what kept the client from a fault, and has no part in the fault itself."""
    obstacles = {
        each.file
        for each in fixed
        if each.id in _OBSTACLES and not set(each.agents).isdisjoint(finding.agents)
        if _governs(each.file, finding.file)
    }
    if finding.id in _REFUSALS and not base.tree.entry(finding.file):
        namesakes = base.tree.named(posixpath.basename(finding.file))
        obstacles |= {path for path in namesakes if _is_moved_and_was_unread(path, base, head)}
    if finding.id == ProblemKind.MISSING_FILE and _is_in_mended_plugin(finding, fixed, base, head):
        return True
    readers = [context for context in base.contexts if context.agent in finding.agents]
    if not obstacles or (
        finding.file not in obstacles and any(_has_parsed(old, finding.file) for old in readers)
    ):
        return False
    named = (word.rstrip(".") for word in re.findall(r"[^\s,`]+", finding.message))
    if any(base.tree.resolve(path).entry and not head.tree.resolve(path).entry for path in named):
        return False
    # The remedy may have been to move the file.
    sources = [finding.file] if base.tree.entry(finding.file) else sorted(obstacles - {*head.tree.paths})
    before = "\n".join(_text(base, path) for path in sources)
    if finding.id == ProblemKind.MISSING_FILE:
        return posixpath.basename(finding.subject.rpartition(" ")[2]) in before
    first, *rest = _text(head, finding.file).split("\n")[finding.line - 1 :] or [""]
    # Where a part of the file worked, the whole entry has to be as it was, and not just its first line.
    was_dropped = all(any(left.path == finding.file for left in old.not_loaded) for old in readers)
    inner = () if was_dropped else takewhile(lambda line: _indent(line) > _indent(first), rest)
    return bool(before) and _squeezed("".join([first, *inner])) in _squeezed(before)


def _is_in_mended_plugin(
    finding: Finding, fixed: Sequence[Finding], base: LoadedSide, head: LoadedSide
) -> bool:
    """A marketplace's entry names parts that the client looks for only once it accepts the manifest."""
    manifests = (
        each.file for each in fixed if each.id == ProblemKind.INVALID_PLUGIN and each.file != finding.file
    )
    is_old = head.tree.same(finding.file, base.tree) and not base.tree.resolve(finding.subject).entry
    return is_old and "/" in finding.subject and any(_governs(each, finding.subject) for each in manifests)


def is_still_lost(finding: Finding, fixed: Sequence[Finding], base: LoadedSide, head: LoadedSide) -> bool:
    """Whether the change only gives a broken setting another value that doesn't work."""
    if finding.id not in _REFUSALS:
        return False
    places = (each for each in fixed if each.file == finding.file and each.id in _REFUSALS and each.blocks)
    key = _key_at(head, finding)
    return bool(key) and any(each.line == finding.line and _key_at(base, each) == key for each in places)


def _key_at(side: LoadedSide, finding: Finding) -> list[str]:
    """The lines above a finding and the key on its own, if that holds one key and one string."""
    *above, line = _text(side, finding.file).split("\n")[: finding.line] or [""]
    setting = _ONE_SETTING.fullmatch(line)
    return [*above, setting[1]] if setting else []


def was_in_refused_plugin(path: str, fixed: Sequence[Finding], base: LoadedSide) -> bool:
    """Such a skill is still listed, as one that a user may copy, though the plugin didn't offer it."""
    is_refused = any(each.id == ProblemKind.INVALID_PLUGIN and _governs(each.file, path) for each in fixed)
    listings = (each for context in base.contexts for each in context.listings if each.path == path)
    return is_refused and all(each.why == INSTALLED_ALONE for each in listings)


def _governs(file: str, path: str) -> bool:
    return is_below(path, _CLIENTS_FOLDER.sub("", posixpath.dirname(file)))


def _has_parsed(context: LoadedSetup, path: str) -> bool:
    """A skill's other files are only carried along, whatever they are to a plugin in the same folder."""
    return path in context.settings_files or (path in context.texts and path not in context.companions)


def _is_moved_and_was_unread(path: str, base: LoadedSide, head: LoadedSide) -> bool:
    return not head.tree.entry(path) and all(path not in old.settings_files for old in base.contexts)


def _text(side: LoadedSide, path: str) -> str:
    """Of a link, its target."""
    is_stored = side.tree.entry(path) and not side.tree.is_folder(path)
    return readable(side.tree.stored(path)[0]) if is_stored else ""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _squeezed(text: str) -> str:
    return re.sub(r"[ \t\r\n,]+", "", text)
