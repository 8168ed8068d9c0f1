"""The context diff: every agent's two contexts, compared, with each difference told once."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import filterfalse
from typing import NamedTuple

from rerunner.git import Tree
from rerunner.review.changes.instructions import file_changes, listing_changes
from rerunner.review.changes.records import Change, StartTokens, TextChange
from rerunner.review.changes.text import text_change
from rerunner.review.changes.tools import tool_changes
from rerunner.review.checks.content import readable
from rerunner.review.checks.secrets import remember_secrets
from rerunner.setup.imports import is_prose
from rerunner.setup.records import Agent, Context


class Side(NamedTuple):
    tree: Tree
    contexts: tuple[Context, ...]  # for the same agents on both sides


def changes_between(base: Side, head: Side, added: Sequence[str]) -> list[Change]:
    """`added` are the paths that only the head has."""

    def moves(before: Sequence[str], after: Sequence[str]) -> list[str]:
        """A matched file has moved if it is gone, and a new file that doesn't match has its name."""
        matched = set(after)
        gone = {posixpath.basename(path) for path in filterfalse(matched.__contains__, before)}
        return [path for path in added if path not in matched and posixpath.basename(path) in gone]

    agents: defaultdict[Change, list[Agent]] = defaultdict(list)
    for old, new in zip(base.contexts, head.contexts, strict=True):
        files = file_changes(old, new, head.tree.is_file, moves)
        for change in (*files, *listing_changes(old, new), *tool_changes(old, new)):
            agents[change].append(new.agent)
    return [change._replace(agents=tuple(dict.fromkeys(those))) for change, those in agents.items()]


def texts_between(base: Side, head: Side) -> list[TextChange]:
    agents: defaultdict[tuple[str, str, str], list[Agent]] = defaultdict(list)
    for old, new in zip(base.contexts, head.contexts, strict=True):
        for pair in _texts(base.tree, old, head.tree, new):
            agents[pair].append(new.agent)
    moved = {old for _, old, new in agents if not new} & {new for _, old, new in agents if not old}
    # A file that joins the set-up has an old text which no loader has read.
    remember_secrets(text for _, *texts in agents for text in texts)
    companions = {path for context in (*base.contexts, *head.contexts) for path in context.companions}
    merged: dict[TextChange, list[Agent]] = {}
    for (path, before, after), those in agents.items():
        is_move = not (before and after) and before + after in moved
        script = path in companions and not is_prose(path)
        if not is_move and (change := text_change(path, before, after, script=script)):
            merged.setdefault(change, []).extend(those)
    return [change._replace(agents=tuple(those)) for change, those in merged.items()]


def tokens_between(base: Side, head: Side) -> list[StartTokens]:
    return [
        StartTokens(agent=new.agent, base=old.start_tokens, head=new.start_tokens)
        for old, new in zip(base.contexts, head.contexts, strict=True)
    ]


def _texts(base: Tree, old: Context, head: Tree, new: Context) -> Iterator[tuple[str, str, str]]:
    """Path, old text and new text. A file that merely starts or stops loading has no changed text."""
    before, after = _as_loaded(old), _as_loaded(new)
    for path in dict.fromkeys([*new.texts, *old.texts]):
        if path in before and path in after:
            texts = before[path], after[path]
        elif (stored := (base.read(path), head.read(path)))[0] == stored[1]:
            continue
        elif None in stored and (path in before or path in after):
            texts = before.get(path, ""), after.get(path, "")
        else:
            texts = _shown(stored[0]), _shown(stored[1])
        if texts[0] != texts[1]:
            yield path, *texts


def _as_loaded(context: Context) -> dict[str, str]:
    texts = {listing.path: listing.text for listing in context.listings}
    return texts | {file.path: file.text for file in (*context.deeper, *context.files)}


def _shown(data: bytes | None) -> str:
    return readable(data) or f"[binary, {len(data):,} bytes]" if data else ""
