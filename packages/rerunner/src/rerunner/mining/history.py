"""The changes that were merged into a branch, as git remembers them."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from reran_core.git import git

_NUMBER = re.compile(
    r"\AMerge pull request #(\d{1,9})\b|\A.*\(#(\d{1,9})\)$|^See merge request \S*!(\d{1,9})$", re.M
)
_MERGE_SUBJECT = re.compile(r"Merge (?:pull request|branch|remote-tracking branch|commit|tag|PR) ")
_DIFF = ("--literal-pathspecs", "diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv")
_CLOSES = re.compile(r"(?i)\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)):?\s+#(\d{1,9})\b")
_MOST_SUBJECTS = 10
_LINES_AFTER = 12


class Merge(NamedTuple):
    commit: str
    before: str
    number: int | None  # of its pull request
    title: str
    description: str


class ChangedFile(NamedTuple):
    path: str
    added: int
    removed: int


def merges(root: str, tip: str, most: int) -> Iterator[Merge]:
    """The branch's own commits, newest first. All count, since nothing marks a squash commit for sure."""
    options = ("--first-parent", "--no-show-signature", "--encoding=UTF-8", "-z", f"--max-count={most}")
    log = git(root, "log", *options, "--format=%H %P%n%B", tip, "--").decode(errors="replace")
    for entry in filter(None, log.split("\0")):
        ids, _, message = entry.replace("\r\n", "\n").partition("\n")
        commit, *parents = ids.split()
        if parents:
            found = _NUMBER.search(message)
            number = int(next(filter(None, found.groups()))) if found else None
            yield Merge(commit, parents[0], number, *_words(root, message, parents))


def _words(root: str, message: str, parents: list[str]) -> tuple[str, str]:
    """The title and description: from the commit's message, or else from those of the merged commits."""
    title, _, description = message.strip().partition("\n")
    if len(parents) > 1 and _MERGE_SUBJECT.match(title):
        body = re.sub(r"(?m)^(?:#|See merge request ).*", "", description)
        title, _, description = body.strip().partition("\n")
    if len(parents) > 1 and not description.strip():
        options = ("--no-merges", "--no-show-signature", "--reverse", f"--max-count={_MOST_SUBJECTS}")
        log = git(root, "log", *options, "--format=%B", f"{parents[0]}..{parents[1]}", "--")
        description = log.decode(errors="replace").strip()
        if not title or description.startswith(f"{title.strip()}\n") or description == title.strip():
            title, _, description = description.partition("\n")
    return re.sub(r"\s*\(#\d+\)$", "", title.strip()), description.strip()


def changed_files(root: str, merge: Merge) -> list[ChangedFile]:
    output = os.fsdecode(git(root, *_DIFF, "--numstat", "-z", merge.before, merge.commit))
    rows = (row.split("\t", 2) for row in output.split("\0") if row)
    # A binary file has dashes for its counts.
    return [
        ChangedFile(path, int(plus.strip("-") or 0), int(minus.strip("-") or 0)) for plus, minus, path in rows
    ]


def added_lines(root: str, merge: Merge, path: str, *, with_following: bool = False) -> list[str]:
    """`with_following` adds the lines that follow, where a new row of a table is put to use."""
    context, marks = (f"-U{_LINES_AFTER}", ("+", " ")) if with_following else ("-U0", ("+",))
    patch = git(root, *_DIFF, "-p", context, merge.before, merge.commit, "--", path).decode(errors="replace")
    hunks = (hunk.partition("\n+") for hunk in patch.split("\n@@")[1:])
    return [
        line[1:] for _, plus, rest in hunks for line in f"{plus}{rest}".split("\n") if line.startswith(marks)
    ]


def linked_issue(merge: Merge) -> int | None:
    """The issue that a pull request says it closes."""
    found = _CLOSES.search(f"{merge.title}\n{merge.description}")
    return int(found[1]) if found else None
