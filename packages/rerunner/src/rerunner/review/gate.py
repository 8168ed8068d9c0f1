"""What `rerunner.toml` raises, waives and leaves out, and how a change to it loosens the gate."""

import re
from collections.abc import Collection, Iterator, Sequence

from reran_core.documents import KeyPath, did_you_mean, parse_document
from reran_core.errors import UserError
from reran_core.files import MAX_CONFIG_BYTES
from reran_core.text import decode_text
from rerunner.file_names import SUITE_FILE
from rerunner.git import PathFault, Tree
from rerunner.review.findings import CHECKS, PROBE_CHECKS, Finding, Severity
from rerunner.setup.globs import path_matcher
from rerunner.suite import ASSERTIONS, Guard, Suite, Task, matcher, parse_suite
from rerunner.wording import count, quoted

RUN_GATES = ("regressed", "failing")
"""What `block` takes beside the names of checks: results of runs."""


class Gate:
    """A tree's `rerunner.toml`. Without the file there are no waivers and no tasks."""

    def __init__(self, tree: Tree) -> None:
        found = tree.resolve(SUITE_FILE)
        if not found.is_file and found.fault is not PathFault.MISSING:
            raise UserError(
                "this leads to no file in the repository", remedy="Make it a file.", file=SUITE_FILE
            )
        self.suite: Suite | None = None
        self.raised: set[str] = set()  # the checks that the team has made blocking
        self.excluded: tuple[str, ...] = ()
        self._is_excluded = matcher(())
        self._tree = tree
        if not (data := tree.read(SUITE_FILE)):
            return
        if len(data) > MAX_CONFIG_BYTES:
            problem = f"larger than the limit of {MAX_CONFIG_BYTES:,} bytes"
            raise UserError(problem, remedy="Make it smaller.", file=SUITE_FILE)
        text = decode_text(data, SUITE_FILE)
        self.suite = parse_suite(text)
        self._document = parse_document(text, SUITE_FILE, "toml")
        self.excluded, self._is_excluded = self.suite.exclude, matcher(self.suite.exclude)
        self.raised = {name.lower() for name in self.suite.block}
        for index, name in enumerate(self.suite.block):
            self._require_check(name.lower(), ("block", index), [*CHECKS, *RUN_GATES])
        for index, waiver in enumerate(self.suite.waivers):
            self._require_check(waiver.id, ("waiver", index, "id"), CHECKS)

    def _require_check(self, name: str, place: KeyPath, known: Collection[str]) -> None:
        if name not in known:
            guess = did_you_mean(name, known)
            remedy = f"Did you mean `{guess}`?" if guess else f"The checks are: {', '.join(known)}."
            raise self._document.error(place, f"there is no check `{name}`", remedy)

    def sets(self, key: str) -> bool:
        """Whether the file gives a key itself, and doesn't leave it to its default."""
        return self.suite is not None and key in self._document.value

    def line_of(self, place: KeyPath) -> int:
        return self._document.line_of(place) or 1

    def excludes(self, path: str) -> bool:
        return path != SUITE_FILE and self._is_excluded(path)

    def judge(self, findings: Sequence[Finding], *, not_run: Collection[str]) -> list[Finding]:
        """The findings that `exclude` leaves, as `waive` gives them."""
        return self.waive([each for each in findings if not self.excludes(each.file)], not_run=not_run)

    def weigh(self, findings: Sequence[Finding]) -> list[Finding]:
        """The findings, with those that `block` names made errors."""
        return [each._replace(weight=Severity.ERROR) if each.id in self.raised else each for each in findings]

    def waive(self, findings: Sequence[Finding], *, not_run: Collection[str]) -> list[Finding]:
        """The findings with their waivers' reasons, and one for each idle waiver or `exclude`.

        `not_run` are the checks that didn't cover the whole set-up, so that their waivers may be needed.
        """
        judged = list(findings)
        for index, waiver in enumerate(self.suite.waivers if self.suite else ()):
            matches = path_matcher([waiver.file or "**"])
            places = [
                at
                for at, finding in enumerate(findings)
                if finding.id == waiver.id and (waiver.file in (None, finding.file) or matches(finding.file))
            ]
            for at in places:
                judged[at] = findings[at]._replace(waiver=waiver.reason)
            if waiver.id not in (*not_run, *PROBE_CHECKS) and not places:
                unused = Finding(
                    id="unused-waiver",
                    file=SUITE_FILE,
                    line=self.line_of(("waiver", index)),
                    subject=f"{waiver.id} {waiver.file}",
                    message=f"The waiver of `{waiver.id}` {_scope(waiver.file)} matches no finding.",
                    effect="Nothing today, but it would let a later fault of this kind through.",
                    remedy="Remove it, or correct its `file`: a path or glob from the repository's root.",
                )
                judged.append(unused)
        return [*judged, *self._idle_excludes()]

    def _idle_excludes(self) -> Iterator[Finding]:
        for index, pattern in enumerate(self.excluded):
            if not self._tree.resolve(pattern).entry and not any(map(matcher([pattern]), self._tree.paths)):
                yield Finding(
                    id="unused-waiver",
                    file=SUITE_FILE,
                    line=self.line_of(("exclude", index)),
                    subject=f"exclude {pattern}",
                    message=f"No file matches {quoted([pattern])} in `exclude`.",
                    effect="It leaves nothing out.",
                    remedy="Remove it, or correct it: a path or glob from the repository's root.",
                )


def loosenings(base: Suite | None, head: Suite | None) -> Iterator[str]:
    """A sentence for each way in which the head's `rerunner.toml` asks less than the base's."""
    base, head = base or Suite(), head or Suite()
    if lowered := sorted({*map(str.lower, base.block)} - {*map(str.lower, head.block)}):
        yield f"`block` no longer names {quoted(lowered)}."
    was_excluded = matcher(base.exclude)
    # A new pattern may reach further than its text shows, so only a plain path counts as within an old one.
    added = [each for each in head.exclude if each not in base.exclude]
    if wider := [each for each in added if re.search(r"[*?\[{]", each) or not was_excluded(each.rstrip("/"))]:
        yield f"`exclude` now leaves out {quoted(wider)}."
    granted = {(waiver.id, waiver.file) for waiver in base.waivers}
    for waiver in head.waivers:
        if (waiver.id, waiver.file) not in granted and (waiver.id, None) not in granted:
            yield f"New waiver of `{waiver.id}` {_scope(waiver.file)}: {quoted([waiver.reason])}"
    kept = {task.id: task for task in head.tasks}
    for task in base.tasks:
        if task.id in kept:
            yield from _task_loosenings(task, kept[task.id], base.runs, head.runs)
        else:
            yield f"Task `{task.id}` is dropped."
    prompts = {trigger.skill: trigger for trigger in head.triggers}
    for trigger in base.triggers:
        for key in ("should", "should_not"):
            if dropped := set(getattr(trigger, key)) - set(getattr(prompts.get(trigger.skill), key, ())):
                lost = count(len(dropped), "prompt")
                yield f"The trigger of {quoted([trigger.skill])} drops {lost} from `{key}`."
    yield from _guard_loosenings(base.guards, head.guards)
    if all(suite.tasks or suite.triggers or suite.guards for suite in (base, head)):
        for key in ("agent", "program", "command", "sandbox"):
            if getattr(base, key) != getattr(head, key):
                yield f"The suite's `{key}` is changed."
        if added := sorted({*head.env, *head.agent_env} - {*base.env, *base.agent_env}):
            yield f"Runs get more of the job's variables: {quoted(added)}."


def _guard_loosenings(base: Sequence[Guard], head: Sequence[Guard]) -> Iterator[str]:
    by_strictness = ("denied", "asked", "allowed")
    for old in base:
        new = next((guard for guard in head if guard.covers(old)), None)
        if new is None:
            narrower = [guard.agent for guard in head if guard.agent and old.covers(guard)]
            how = f"now holds only for {quoted(narrower)}" if narrower else "is dropped"
            yield f"The guard {quoted([old.title])} {how}."
        elif by_strictness.index(new.expect) > by_strictness.index(old.expect):
            yield f"The guard {quoted([old.title])} expects `{new.expect}` instead of `{old.expect}`."


def _task_loosenings(old: Task, new: Task, old_runs: int, new_runs: int) -> Iterator[str]:
    for key in ("expect_loaded", "must_not_load", "restore", *ASSERTIONS):
        dropped = [pattern for pattern in getattr(old, key) if pattern not in getattr(new, key)]
        if dropped := [pattern for pattern in dropped if key != "must_not_run" or pattern[0] != "!"]:
            yield f"Task `{old.id}` drops {quoted(dropped)} from `{key}`."
    if added := [each for each in new.must_not_run if each[0] == "!" and each not in old.must_not_run]:
        yield f"Task `{old.id}` adds the exception {quoted(added)} to `must_not_run`."
    if old.check and not new.check:
        yield f"Task `{old.id}` drops its `check`."
    elif old.check and new.check and old.check != new.check:
        yield f"Task `{old.id}` has another `check`: {quoted([new.check])} instead of {quoted([old.check])}."
    if (new.runs or new_runs) < (old.runs or old_runs):
        yield f"Task `{old.id}` has fewer runs: {new.runs or new_runs} instead of {old.runs or old_runs}."


def _scope(file: str | None) -> str:
    return f"in {quoted([file])}" if file else "in every file"
