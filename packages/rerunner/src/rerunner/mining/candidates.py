"""From one merged change to a task, or to the reason why it makes none. Nothing is run here."""

import re

from rerunner.git import open_tree
from rerunner.mining.checks import belongs_to_tests, check_for, is_source, is_test
from rerunner.mining.history import ChangedFile, Merge, added_lines
from rerunner.mining.prompts import new_names, prompt_for
from rerunner.suite import Task

MOST_SOURCE_LINES = 400
MOST_FILES = 30
_LONGEST_SLUG = 40


class RejectedError(Exception):
    """This change makes no task; the message says why."""


def require_fit(merge: Merge, files: list[ChangedFile]) -> None:
    sources = [file for file in files if is_source(file.path)]
    if merge.title.startswith("Revert "):
        raise RejectedError("it reverts another change")
    if not any(is_test(file.path) and file.added for file in files):
        raise RejectedError("it adds no tests")
    if not sources:
        raise RejectedError("it changes no source")
    if len(files) > MOST_FILES:
        raise RejectedError(f"it changes {len(files)} files; the limit is {MOST_FILES}")
    if (lines := sum(file.added + file.removed for file in sources)) > MOST_SOURCE_LINES:
        raise RejectedError(f"it changes {lines} lines of source; the limit is {MOST_SOURCE_LINES}")
    if any(re.search(r"^[~!]|\\|[\ud800-\udfff]", file.path) for file in files):
        raise RejectedError("one of its files has a name that a suite can't hold")


def propose(root: str, merge: Merge, files: list[ChangedFile], template: str | None) -> Task:
    sources = [file.path for file in files if is_source(file.path)]
    with open_tree(root, merge.before) as before, open_tree(root, merge.commit) as after:
        restore = [file.path for file in files if belongs_to_tests(file.path) and after.entry(file.path)]
        tests = [file.path for file in files if is_test(file.path) and file.added]
        check = check_for(before, after, tests, template)
        old = {path: (before.read(path) or b"").decode(errors="replace") for path in sources}
    if check is None:
        raise RejectedError("no known runner takes its tests; give a command with --check")
    if any(path.endswith(".py") for path in tests):
        restore.append("**/conftest.py")  # one that the agent adds could pass any test
    added = {path: added_lines(root, merge, path) for path in sources}
    names = new_names(
        added, old, "\n".join(line for path in tests for line in added_lines(root, merge, path))
    )
    solution = [line for lines in added.values() for line in lines]
    prompt = prompt_for(merge.title, merge.description, solution, names)
    if prompt is None:
        raise RejectedError("its title and description say too little")
    slug = "-".join(re.findall("[a-z0-9]+", merge.title.lower()))
    slug = slug if len(slug) <= _LONGEST_SLUG else slug[: _LONGEST_SLUG + 1].rsplit("-", 1)[0]
    return Task(
        id=f"{slug}-{merge.commit[:7]}".lstrip("-"),
        prompt=prompt,
        check=check,
        restore=tuple(restore),
        start=merge.before,
        restore_from=merge.commit,
    )
