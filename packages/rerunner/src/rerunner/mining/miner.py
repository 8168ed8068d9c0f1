"""Going back through a branch's history until enough tasks are found."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from rerunner.ci.api import HostError
from rerunner.ci.connect import open_host
from rerunner.ci.host import Host
from rerunner.git.refs import is_shallow
from rerunner.mining.history import Merge, changed_files, merges
from rerunner.mining.proposing import RejectedError, propose, require_fit
from rerunner.mining.validation import validate
from rerunner.runs.progress import say
from rerunner.runs.rig import open_rig
from rerunner.suite import Suite, Task


class Mined(NamedTuple):
    tasks: list[tuple[Merge, Task]]
    rejected: list[tuple[Merge, str]]


class _Descriptions:
    """The host's title and description where it gives them. Its failure costs only those."""

    def __init__(self, host: Host | None) -> None:
        self._host = host

    def of(self, merge: Merge) -> Merge:
        if self._host and merge.number:
            try:
                pull = self._host.pull_request(merge.number)
                return merge._replace(title=pull.title or merge.title, description=pull.description)
            except HostError as error:
                say(f"Warning: using the commit message for pull request {merge.number}: {error}")
                # A number in a subject can be an issue's; any other failure would only repeat.
                self._host = self._host if error.status == 404 else None
        return merge


def mine_history(
    root: str, suite: Suite, tip: str, *, wanted: int, depth: int, template: str | None, sandboxed: bool
) -> Mined:
    mined, taken = Mined([], []), [task.restore_from for task in suite.tasks if task.restore_from]
    if is_shallow(root):
        say("Warning: this clone is shallow; `git fetch --unshallow` brings the rest of its history.")
    with (
        open_rig(Path(root), suite, sandboxed=sandboxed) as rig,
        open_host(root) or contextlib.nullcontext() as host,
    ):
        side, descriptions = rig.setups.tree_of(None), _Descriptions(host)
        for warning in rig.warnings():
            say(f"Warning: {warning}")
        for merge in merges(root, tip, depth):
            try:
                if merge.commit.startswith(tuple(taken)):
                    raise RejectedError("the suite has it already")
                require_fit(merge, files := changed_files(root, merge))
                task = propose(root, descriptions.of(merge), files, template)
                say(f"Trying {merge.commit[:10]} {merge.title}")
                validate(rig, task, side)
            except RejectedError as reason:
                mined.rejected.append((merge, str(reason)))
                continue
            mined.tasks.append((merge, task))
            say(f"[{len(mined.tasks)}/{wanted}] kept as {task.id}")
            if len(mined.tasks) == wanted:
                break
    return mined
