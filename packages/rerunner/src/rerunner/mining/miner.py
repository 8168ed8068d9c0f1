"""`rerunner mine`, top-down: go back through a branch's history, and keep the tasks that prove sound."""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from rerunner.ci.api import HostError
from rerunner.ci.connect import open_host
from rerunner.ci.host import Host
from rerunner.git import open_tree
from rerunner.git.refs import is_shallow
from rerunner.mining.candidates import RejectedError, propose, require_fit
from rerunner.mining.history import Merge, changed_files, merges
from rerunner.review.review import review_tree
from rerunner.runs.runner import Runner, open_runner
from rerunner.runs.steps import Ended, last_line
from rerunner.suite import Suite, Task


class Mined(NamedTuple):
    tasks: list[tuple[Merge, Task]]
    rejected: list[tuple[Merge, str]]


class _Descriptions:
    """Asks the code host for a pull request's words. If that fails, the commit message is used."""

    def __init__(self, host: Host | None, say: Callable[[str], None]) -> None:
        self._host, self._say = host, say

    def of(self, merge: Merge) -> Merge:
        if self._host and merge.number:
            try:
                pull = self._host.pull_request(merge.number)
                return merge._replace(title=pull.title or merge.title, description=pull.description)
            except HostError as error:
                self._say(f"Warning: using the commit message for pull request {merge.number}: {error}")
                # A number in a subject can be an issue's; any other failure would only repeat.
                self._host = self._host if error.status == 404 else None
        return merge


def mine_history(
    root: str,
    suite: Suite,
    tip: str,
    *,
    wanted: int,
    depth: int,
    template: str | None,
    sandboxed: bool,
    say: Callable[[str], None],
) -> Mined:
    mined, taken = Mined([], []), [task.restore_from for task in suite.tasks if task.restore_from]
    with open_tree(root, None) as tree:
        secrets = review_tree(tree).secrets
    if is_shallow(root):
        say("Warning: this clone is shallow; `git fetch --unshallow` brings the rest of its history.")
    with (
        open_runner(Path(root), suite, secrets, sandboxed=sandboxed) as runner,
        open_host(root) or contextlib.nullcontext() as host,
    ):
        side, descriptions = runner.trees.tree_of(None), _Descriptions(host, say)
        for warning in runner.warnings():
            say(f"Warning: {warning}")
        for merge in merges(root, tip, depth):
            try:
                if merge.commit.startswith(tuple(taken)):
                    raise RejectedError("the suite has it already")
                require_fit(merge, files := changed_files(root, merge))
                task = propose(root, descriptions.of(merge), files, template)
                say(f"Trying {merge.commit[:10]} {merge.title}")
                validate(runner, task, side)
            except RejectedError as reason:
                mined.rejected.append((merge, str(reason)))
                continue
            mined.tasks.append((merge, task))
            say(f"[{len(mined.tasks)}/{wanted}] kept as {task.id}")
            if len(mined.tasks) == wanted:
                break
    return mined


def validate(runner: Runner, task: Task, side: str) -> None:
    """Reject the task unless its check fails before the merge and passes twice after it.

    Both commits are laid out as in a run, under the set-up of the tree `side`.
    """
    before = runner.suite.filled(task)
    after = replace(before, start=task.restore_from)
    if (ended := _check(runner, after, side)).status != 0:
        raise RejectedError(f"its tests fail after the merge: {_said(runner, 'check', ended)}")
    if (ended := _check(runner, before, side)).status == 0:
        raise RejectedError("its tests pass before the merge")
    if ended.timed_out:
        raise RejectedError("its tests don't end before the merge")
    if (ended := _check(runner, after, side)).status != 0:
        raise RejectedError(f"its tests passed once and then failed: {_said(runner, 'check', ended)}")


def _check(runner: Runner, task: Task, side: str) -> Ended:
    start = runner.trees.start(task, side, side)
    with runner.workspace(start.tree) as workspace:
        if (ended := runner.set_up(workspace, task)) and ended.status != 0:
            raise RejectedError(_said(runner, "setup", ended))
        return runner.check(workspace, task, start)


def _said(runner: Runner, name: str, ended: Ended) -> str:
    """How a step failed. An exception in its log says more than a test runner's closing count."""
    log = runner.environment.masked(ended.stdout)
    exceptions = re.findall(r"\b\w{0,60}Error: .*", log)
    line = last_line(max(exceptions, key=len, default=log))
    return ended.describe(name) + (line and f" ({line})")
