"""Which change a command is about, and whether runs may start for it."""

import os
import re
from typing import NamedTuple

from msgspec.structs import replace

from reran_core.errors import UserError
from rerunner.ci.events import CiEvent, detect_event
from rerunner.ci.history import fetch_history
from rerunner.file_names import SUITE_FILE
from rerunner.git import open_tree, repository_root, resolve_commit
from rerunner.git.refs import find_base
from rerunner.review.gate import Gate
from rerunner.review.review import Review, review_change
from rerunner.suite import Suite

# These reach outside the sandbox or spend the key, so a fork doesn't get to choose them.
_TRUSTED_KEYS = (
    "agent", "program", "command", "env", "agent_env", "retries", "prices", "max_budget_usd",
    "total_budget_usd",
)  # fmt: skip


class Change(NamedTuple):
    root: str
    base: str
    head: str | None  # None for the working tree
    event: CiEvent | None
    suite: Suite
    base_suite: Suite
    review: Review
    from_fork: bool  # a fork's commit that a maintainer has reviewed
    unasked: bool  # a CI event started this, and nobody named what to compare

    @property
    def head_commit(self) -> str:
        return self.head or resolve_commit(self.root, "HEAD")

    @property
    def base_model(self) -> str | None:
        """Both sides run the head's client, which would not know another client's model."""
        same_client = self.base_suite.agent is self.suite.agent
        return (self.base_suite.model if same_client else None) or self.suite.model

    def why_no_runs(self) -> str | None:
        """Empty where the report needs no word about it."""
        if self.unasked and not (self.review.relevant and self.suite.tasks):
            return ""
        if self.review.blocked:
            return "No runs were started, since a finding blocks this change. Nothing was spent."
        if self.event and self.event.fork:
            return (
                "No runs were started: this code may come from a fork. A maintainer can start them by hand "
                "for one reviewed commit."
            )
        return None

    def require_tasks(self) -> None:
        suite = self.suite
        if not suite.tasks:
            remedy = "Add a [[task]] with an `id`, a `prompt` and a `check`; `rerunner mine` proposes some."
            raise UserError("there are no tasks to run", remedy=remedy, file=SUITE_FILE)
        if not suite.model and not suite.command:
            remedy = 'Put `model = "..."` above the first table, so that results can be compared over time.'
            raise UserError("no model is pinned", remedy=remedy, file=SUITE_FILE)


def open_change(base: str | None, head: str | None, reviewed: str | None) -> Change:
    root, event = repository_root(), detect_event(os.environ)
    unasked = event is not None and not (event.manual or base or head or reviewed)
    if reviewed:
        head = _reviewed_commit(root, reviewed, head, event)
    elif event and not base and not head:
        fetch_history(root, event)
        base, head = event.base, event.head
    start = find_base(root, base, head)
    if start is None:
        raise UserError("this repository has no commit to compare with", remedy="Commit the set-up first.")
    commit = resolve_commit(root, head) if head else None
    review = review_change(root, start, commit)
    suite = suite_at(root, commit)
    try:
        base_suite = suite_at(root, start)
    except UserError:  # a broken suite on the base must not stop the change that mends it
        base_suite = Suite()
    if reviewed:
        trusted = {key: getattr(base_suite, key) for key in _TRUSTED_KEYS}
        suite = replace(suite, sandbox=replace(base_suite.sandbox, required=True), **trusted)
    return Change(root, start, commit, event, suite, base_suite, review, bool(reviewed), unasked)


def suite_at(root: str, commit: str | None) -> Suite:
    with open_tree(root, commit) as tree:
        return Gate(tree).suite or Suite()


def _reviewed_commit(root: str, commit: str, head: str | None, event: CiEvent | None) -> str:
    if head:
        raise UserError("--reviewed and --head both name the head", remedy="Give one of the two.")
    if event and not event.manual:
        remedy = "Start the job by hand: `workflow_dispatch` on GitHub, a new pipeline on GitLab's website."
        raise UserError(f"a `{event.name}` event can't vouch for a commit", remedy=remedy)
    commit = commit.strip().lower()
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
        remedy = "Give the whole id: a branch can move after the review, and a short id can be forged."
        raise UserError(f"{commit[:80]!r} is not a full commit id", remedy=remedy)
    if event:
        fetch_history(root, replace(event, base=None, head=commit))
    return commit
