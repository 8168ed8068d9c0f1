"""From one merged change to a task, or to the reason why it makes none. Nothing is run here."""

import re
from typing import NamedTuple

from rerunner.git import open_tree
from rerunner.mining.checks import belongs_to_tests, changed_python_tests, check_for, is_source, is_test
from rerunner.mining.history import ChangedFile, Merge, added_lines
from rerunner.mining.installing import lock_state, setup_for
from rerunner.mining.prompts import prompt_flags, prompt_for
from rerunner.mining.signatures import called_signatures
from rerunner.suite import Task

MOST_SOURCE_LINES = 400
MOST_FILES = 30
_LONGEST_SLUG = 40


class RejectedError(Exception):
    """This change makes no task; the message says why."""


class Proposal(NamedTuple):
    merge: Merge
    task: Task
    flags: tuple[str, ...]  # doubts about its prompt
    tests: tuple[str, ...]
    lock_state: object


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


def propose(
    root: str, merge: Merge, files: list[ChangedFile], template: str | None, setup: str | None
) -> Proposal:
    """`template` and `setup` are the user's own. Without them, the project's files suggest both."""
    sources = [file.path for file in files if is_source(file.path)]
    tests = [file.path for file in files if is_test(file.path) and file.added]
    with open_tree(root, merge.before) as before, open_tree(root, merge.commit) as after:
        restore = [file.path for file in files if belongs_to_tests(file.path) and after.entry(file.path)]
        check = check_for(before, after, tests, template)
        own_setup = None if setup else setup_for(before, tests)
        state = lock_state(before, tests, setup or own_setup)
        changed_tests = [
            code for path in tests for code in changed_python_tests(before, after, path).values()
        ]
        old, new = (
            {path: (tree.read(path) or b"").decode(errors="replace") for path in sources}
            for tree in (before, after)
        )
    if check is None:
        raise RejectedError("no known runner takes its tests; give a command with --check")
    if any(path.endswith(".py") for path in tests):
        restore.append("**/conftest.py")  # one that the agent adds could pass any test
    solution = [line for path in sources for line in added_lines(root, merge, path)]
    new_tests = "\n".join(
        line for path in tests for line in added_lines(root, merge, path, with_following=True)
    )
    prompt = prompt_for(
        merge.title,
        merge.description,
        solution,
        called_signatures(old, new, "\n".join([new_tests, *changed_tests])),
    )
    if prompt is None:
        raise RejectedError("its title and description say too little")
    slug = "-".join(re.findall("[a-z0-9]+", merge.title.lower()))
    slug = slug if len(slug) <= _LONGEST_SLUG else slug[: _LONGEST_SLUG + 1].rsplit("-", 1)[0]
    task = Task(
        id=f"{slug}-{merge.commit[:7]}".lstrip("-"),
        prompt=prompt,
        check=check,
        restore=tuple(restore),
        setup=own_setup,
        start=merge.before,
        restore_from=merge.commit,
    )
    flags = prompt_flags(prompt, solution, "\n".join(old.values()), new_tests)
    return Proposal(merge, task, tuple(flags), tuple(tests), state)
