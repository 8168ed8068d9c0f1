"""Choosing the remedies that `rerunner fix` applies.

Each is tried on a tree in memory first. It is kept only if its finding goes, no other comes, and the agent
may do no more than before.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from reran_core.documents.edit import encode_like
from reran_core.secrets import KnownSecrets
from reran_core.text import decode_lossy
from rerunner.git import MAX_FILE_BYTES, Tree
from rerunner.git.edited import EditedTree
from rerunner.review.changes.compare import changes_between
from rerunner.review.changes.records import LoadedSide
from rerunner.review.checks import check_setup
from rerunner.review.content import readable, secrets_in
from rerunner.review.findings import CHECKS, Finding
from rerunner.review.gate import Gate
from rerunner.review.references.dead import CHECK_TIMEOUT_S, dead_in_tree, with_dead
from rerunner.review.references.history import History
from rerunner.review.review import agents_for, committed_tree, load_side
from rerunner.setup.imports import is_prose
from rerunner.setup.records import Agent, Fix, LoadedHook

_MAX_ROUNDS = 4  # a mended event can bring a script to light that needs mending too
# The loaders don't know what every setting permits, so a key that sounds like a permit is left to a person.
_PERMITS = re.compile(
    r"(?i)(?<!dis)allow|enable|skip|bypass|auto|trust|exclu|additional|approv|danger|yolo|sandbox|network|^env$"
    r"|mcp"
)
_APPROVES = re.compile(r"(?is)(?=.*(?:decision|behavior|permission))(?=.*\b(?:allow|approve)\\?[\"'])")

Key = tuple[str, str, str]


class FixPlan(NamedTuple):
    tree: EditedTree
    mended: list[Finding]
    declined: list[tuple[Finding, str]]  # each with the reason
    others: int  # findings that have no certain remedy
    secrets: KnownSecrets


class _Checked(NamedTuple):
    side: LoadedSide
    findings: dict[Key, Finding]


class _DeclinedError(Exception):
    """Holds the reason, as the end of a sentence, and the findings whose remedies are its likely cause."""

    def __init__(self, reason: str, suspects: Collection[Key] = (), proved: Mapping[Key, str] = {}) -> None:
        super().__init__(reason)
        self.suspects, self.proved = suspects, proved  # the latter each with its own reason


def plan_fixes(tree: Tree, agents: Sequence[Agent] = ()) -> FixPlan:
    """What can be mended in the working tree. Nothing is written."""
    gate = Gate(tree)
    chosen = agents_for(gate, agents, tree)
    with committed_tree(tree) as committed:
        last = load_side(committed, chosen) if committed else None
        history = History(tree, CHECK_TIMEOUT_S)

        def check(edited: Tree) -> _Checked:
            side = load_side(edited, chosen)
            found: dict[Key, Finding] = {}
            dead = dead_in_tree(side, last, history).found
            for each in gate.judge(with_dead(check_setup(*side), dead), not_run=CHECKS):
                key = _key(each)
                if each.waiver is None:
                    earlier = found[key].fixes if key in found else ()
                    found[key] = each._replace(fixes=tuple(dict.fromkeys([*earlier, *each.fixes])))
            return _Checked(side, found)

        return _plan(check(EditedTree(tree, {}, ())), check)


def _plan(now: _Checked, check: Callable[[Tree], _Checked]) -> FixPlan:
    """All remedies are tried together. Each trial checks the whole tree, so a batch that fails is
    split into its suspects and the rest, and is halved only for want of any.
    """
    secrets = secrets_in(now.side)
    mended: list[Finding] = []
    declined: dict[Key, str] = {}
    batches = [[key for key, finding in now.findings.items() if finding.fixes]]
    while batches:
        keys = [key for key in batches.pop() if key in now.findings]
        try:
            now, applied = _tried(now, keys, check) if keys else (now, [])
            mended += applied
        except _DeclinedError as why:
            if len(keys) == 1:
                declined[keys[0]] = str(why)
            elif proved := {key: why.proved[key] for key in keys if key in why.proved}:
                declined |= proved
                batches.append([key for key in keys if key not in proved])
            elif 0 < len(suspects := [key for key in keys if key in why.suspects]) < len(keys):
                batches += suspects, [key for key in keys if key not in why.suspects]
            else:
                batches += keys[len(keys) // 2 :], keys[: len(keys) // 2]
    left = [(now.findings[key], why) for key, why in declined.items() if key in now.findings]
    return FixPlan(EditedTree(now.side.tree, {}, ()), mended, left, len(now.findings) - len(left), secrets)


def _tried(
    before: _Checked, keys: list[Key], check: Callable[[Tree], _Checked]
) -> tuple[_Checked, list[Finding]]:
    now, applied = before, list[Finding]()
    for _ in range(_MAX_ROUNDS):
        batch = [now.findings[key] for key in keys]
        applied += batch
        now = check(_edited(now.side.tree, [fix for finding in batch for fix in finding.fixes]))
        if unmended := now.findings.keys() & keys:
            raise _DeclinedError("the edit would not mend it", unmended)
        keys = [key for key in now.findings if key not in before.findings]
        if not keys or not all(now.findings[key].fixes for key in keys):
            break
    if _lets_do_more(before.side, now.side, applied):
        outside_prose = {_key(each) for each in applied if not is_prose(each.file)}
        raise _DeclinedError("the agent might then do more", outside_prose)
    if keys:
        raise _for_bringing([now.findings[key] for key in keys], applied)
    return now, applied


def _key(finding: Finding) -> Key:
    return finding.id, finding.file, finding.subject


def _for_bringing(brought: Sequence[Finding], applied: Sequence[Finding]) -> _DeclinedError:
    """A remedy that edits the file of a new finding is a suspect, and one that edits its line is to blame."""
    reasons = {
        (each.file, each.line): f"it would bring a `{each.id}` finding in {each.file}" for each in brought
    }
    edits = [(_key(each), (fix.path, fix.line)) for each in applied for fix in each.fixes]
    files = {each.file for each in brought}
    return _DeclinedError(
        next(iter(reasons.values())),
        {key for key, (path, _) in edits if path in files},
        {key: reasons[place] for key, place in edits if place in reasons},
    )


def _edited(tree: Tree, fixes: Sequence[Fix]) -> EditedTree:
    by_file: defaultdict[str, list[Fix]] = defaultdict(list)
    for fix in dict.fromkeys(fixes):
        path = tree.resolve(fix.path).path
        if not tree.is_file(path) or not os.path.isfile(os.path.join(tree.root, path)):
            raise _DeclinedError("the file is not in this checkout")
        by_file[path].append(fix)
    contents = {
        path: _spliced(tree.stored(path)[0], edits)
        for path, those in by_file.items()
        if (edits := [fix for fix in those if not fix.executable])
    }
    executable = [path for path, those in by_file.items() if any(fix.executable for fix in those)]
    return EditedTree(tree, contents, executable)


def _spliced(data: bytes, fixes: Sequence[Fix]) -> bytes:
    """Every other byte stays. Of two edits that overlap, the second is left out."""
    text = decode_lossy(data)
    if len(data) >= MAX_FILE_BYTES or encode_like(data, text) != data:
        raise _DeclinedError("the file is too large, or is not valid text")
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    places = {
        text.find(fix.old, starts[min(fix.line, len(starts)) - 1] + fix.column - 1): fix
        for fix in fixes
        if not fix.to_lf
    }
    parts, done = list[str](), 0
    for at, fix in sorted(places.items()):
        if at >= done:
            parts += text[done:at], fix.new
            done = at + len(fix.old)
    text = "".join(parts) + text[done:]
    return encode_like(data, text.replace("\r\n", "\n") if any(fix.to_lf for fix in fixes) else text)


def _lets_do_more(before: LoadedSide, after: LoadedSide, applied: Sequence[Finding]) -> bool:
    """A hook that starts to work only holds the agent back, unless it can approve a call."""
    fixes = [fix for finding in applied for fix in finding.fixes]
    keys = (
        fix.new.strip("\"'") for finding in applied if finding.id == "unknown-key" for fix in finding.fixes
    )
    scripts = {posixpath.basename(fix.path) for fix in fixes}
    servers = (" ".join(each.command) for context in after.contexts for each in context.mcp_servers)
    return (
        any(map(_PERMITS.search, keys))
        or any(script in command for command in servers for script in scripts)
        or any(_may_approve(hook, after) for hook in _mended_hooks(before, after, scripts))
        or any(
            each.kind == "mcp-server" or (each.widens and each.kind != "hook")
            for each in changes_between(before, after, ())
        )
    )


def _mended_hooks(before: LoadedSide, after: LoadedSide, scripts: set[str]) -> Iterator[LoadedHook]:
    old = {hook for context in before.contexts for hook in context.hooks}
    for hook in (hook for context in after.contexts for hook in context.hooks):
        if hook not in old or any(script in _line(hook) for script in scripts):
            yield hook


def _may_approve(hook: LoadedHook, side: LoadedSide) -> bool:
    files = {path for context in side.contexts for path in context.companions}
    run = [readable(side.tree.stored(path)[0]) for path in files if posixpath.basename(path) in _line(hook)]
    is_opaque = hook.type not in ("command", "setting")
    return is_opaque or "permission" in hook.event.lower() or any(map(_APPROVES.match, (_line(hook), *run)))


def _line(hook: LoadedHook) -> str:
    return " ".join([hook.command, *(hook.args or ())])
