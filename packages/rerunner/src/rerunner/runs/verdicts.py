"""From records to verdicts, and to the failed assertions that block."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from rerunner.runs.records import Cause, Count, Evidence, Outcome, Record, TaskRuns, Verdict
from rerunner.runs.statistics import runs_to_settle, suite_verdict, task_verdict
from rerunner.suite import Suite, Task, matcher


class Cost(Struct, frozen=True):
    known_usd: float
    runs: int
    unknown_runs: int

    @property
    def usd(self) -> float | None:
        return None if self.unknown_runs else self.known_usd


class LoadFinding(Struct, frozen=True):
    """A file of `expect_loaded` or `must_not_load` that didn't, or may not have, behaved as asserted."""

    kind: Literal["lost", "forbidden", "never-loaded", "on-demand", "maybe-lost", "maybe-forbidden"]
    path: str
    head_runs: int = 0

    @property
    def blocks(self) -> bool:
        return self.kind in ("lost", "forbidden")


class TaskResult(Struct, frozen=True, kw_only=True):
    id: str
    verdict: Verdict
    p: float | None
    base: Count
    head: Count
    runs_to_settle: int | None
    loads: tuple[LoadFinding, ...]
    cause: Cause | None
    base_records: tuple[Record, ...]
    head_records: tuple[Record, ...]
    trial_records: tuple[Record, ...]


class Results(Struct, frozen=True, kw_only=True):
    tasks: tuple[TaskResult, ...]
    verdict: Verdict
    p: float | None
    reused: int
    notes: tuple[str, ...]
    gaps: tuple[str, ...]

    @property
    def blocked(self) -> bool:
        return any(finding.blocks for task in self.tasks for finding in task.loads)

    @property
    def base_records(self) -> list[Record]:
        return [record for task in self.tasks for record in task.base_records]

    @property
    def head_records(self) -> list[Record]:
        return [record for task in self.tasks for record in task.head_records]

    @property
    def trial_records(self) -> list[Record]:
        return [record for task in self.tasks for record in task.trial_records]


def total_cost(records: Sequence[Record]) -> Cost:
    known = [record.cost_usd for record in records if record.cost_usd is not None]
    return Cost(round(sum(known), 6), len(records), len(records) - len(known))


def errors_in(records: Sequence[Record]) -> list[Record]:
    return [record for record in records if record.outcome is Outcome.ERROR]


def tally(records: Sequence[Record], *, errors_fail: bool) -> Count:
    passed = sum(record.outcome is Outcome.PASSED for record in records)
    return Count(passed, len(records) - (0 if errors_fail else len(errors_in(records))))


def counts(base: Sequence[Record], head: Sequence[Record]) -> tuple[Count, Count]:
    """Each side's passes. Errors are left out, unless only the head has them: then the change did it."""
    return tally(base, errors_fail=False), tally(head, errors_fail=bool(base) and not errors_in(base))


def judge(suite: Suite, evidence: Evidence) -> Results:
    planned = {runs.task: runs for job in evidence.jobs for runs in job.tasks}
    tasks = tuple(_judge_task(task, planned[task.id], evidence) for task in suite.tasks if task.id in planned)
    verdict, p = suite_verdict([(task.base, task.head) for task in tasks])
    return Results(
        tasks=tasks,
        verdict=verdict,
        p=p,
        reused=sum(len(job.reused) for job in evidence.jobs),
        notes=tuple(dict.fromkeys(note for job in evidence.jobs for note in job.notes)),
        gaps=evidence.gaps,
    )


def _judge_task(task: Task, runs: TaskRuns, evidence: Evidence) -> TaskResult:
    base, head, trials = (
        tuple(evidence.records[run] for run in ids if run in evidence.records)
        for ids in (runs.base, runs.head, runs.trials)
    )
    before, after = counts(base, head)
    verdict, p = task_verdict(before, after)
    open_question = verdict is Verdict.INCONCLUSIVE and p is not None
    return TaskResult(
        id=task.id,
        verdict=verdict,
        p=p,
        base=before,
        head=after,
        runs_to_settle=runs_to_settle(before, after) if open_question else None,
        loads=(*_expected(task, base, head), *_forbidden(task, head)),
        cause=runs.cause,
        base_records=base,
        head_records=head,
        trial_records=trials,
    )


def _loads(records: Sequence[Record]) -> tuple[list[set[str]], set[str]]:
    """The files that each fair run surely loaded, and those that any of them may have."""
    loads = [record.loaded for record in records if record.loaded and record.outcome is not Outcome.ERROR]
    possible = {path for each in loads for path in (*each.files, *each.on_demand)}
    return [set(each.files) for each in loads], possible


def _expected(task: Task, base: Sequence[Record], head: Sequence[Record]) -> Iterator[LoadFinding]:
    (before, maybe_before), (after, maybe_after) = _loads(base), _loads(head)
    if not before or not after:
        return
    always, ever = set.intersection(*before), set.union(*after)
    for pattern in task.expect_loaded:
        if not any(map(matcher([pattern]), maybe_before | maybe_after)):
            yield LoadFinding("never-loaded", pattern)
    for path in sorted(filter(matcher(task.expect_loaded), (maybe_before | maybe_after) - ever)):
        yield LoadFinding(
            "on-demand" if path in maybe_after else "lost" if path in always else "maybe-lost", path
        )


def _forbidden(task: Task, head: Sequence[Record]) -> Iterator[LoadFinding]:
    loads, matches = [record.loaded for record in head if record.loaded], matcher(task.must_not_load)
    seen = {path for each in loads for path in each.files}
    for path in sorted(filter(matches, seen)):
        yield LoadFinding("forbidden", path, sum(path in each.files for each in loads))
    for path in sorted(filter(matches, {path for each in loads for path in each.on_demand} - seen)):
        yield LoadFinding("maybe-forbidden", path)
