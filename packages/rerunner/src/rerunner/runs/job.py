"""One `rerunner run`, top-down: check that it can work, run both sides, and look for each loss's cause."""

import contextlib
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from reran_core.errors import UserError
from rerunner.file_names import SUITE_FILE
from rerunner.runs.agent import Program, find_program, local_programs, require_key
from rerunner.runs.change import Change
from rerunner.runs.environment import driver_for
from rerunner.runs.planning import Planner, Variant, digest_of, run_count, select_tasks, share_of
from rerunner.runs.record_folder import RecordFolder, save_job
from rerunner.runs.records import Evidence, Job, Record, Shard, Side, TaskRuns, Verdict, dollars
from rerunner.runs.root_cause import CauseSearch
from rerunner.runs.runner import Runner, open_runner
from rerunner.runs.scheduler import Budget, Progress, Scheduler
from rerunner.runs.statistics import task_verdict
from rerunner.runs.suspects import Suspects
from rerunner.runs.verdicts import counts, errors_in
from rerunner.suite import Task, matcher
from rerunner.wording import count, quoted


class Options(NamedTuple):
    folder: RecordFolder
    tasks: Sequence[str]
    shard: Shard
    jobs: int
    budget: float | None
    reuse: bool
    root_cause: bool
    sandboxed: bool
    progress: Progress


class Prepared(NamedTuple):
    runner: Runner
    planner: Planner
    scheduler: Scheduler
    budget: Budget
    selected: list[Task]
    tasks: list[Task]  # this shard's
    notes: list[str]


@contextlib.contextmanager
def prepared(change: Change, options: Options, *, dry: bool = False) -> Iterator[Prepared]:
    """Set a job up, and raise whatever would stop its runs. A dry run gets that as a note instead."""
    change.require_tasks()
    root, suite = Path(change.root), change.suite
    selected = select_tasks(suite, options.tasks)
    tasks = share_of(suite, selected, options.shard)
    total = options.budget or suite.total_budget_usd
    budget = Budget(
        total and total * run_count(suite, tasks) / run_count(suite, selected), suite.max_budget_usd
    )
    programs, hidden = local_programs(root, suite), [options.folder.path.resolve()]
    models = [change.base_model, suite.model]
    with open_runner(
        root,
        suite,
        change.review.secrets,
        models=models,
        programs=programs,
        hidden=hidden,
        sandboxed=options.sandboxed,
    ) as runner:
        program, notes = Program("", "unknown"), []
        try:
            program = find_program(runner, programs)
            for model in models:
                require_key(runner, model)
            notes += _budget_notes(change, budget) if tasks else []
        except UserError as error:
            if not dry:
                raise
            notes.append(f"The runs could not start: {error}")
        base = Variant(Side.BASE, runner.trees.tree_of(change.base), change.base_model)
        head = Variant(Side.HEAD, runner.trees.tree_of(change.head), suite.model)
        planner = Planner(
            suite, runner.trees, program, base, head, change.from_fork, runner.environment.chosen()
        )
        notes += _restore_notes(planner, tasks)
        scheduler = Scheduler(
            runner, planner, options.folder, budget, options.progress, jobs=options.jobs, reuse=options.reuse
        )
        yield Prepared(runner, planner, scheduler, budget, selected, tasks, [*runner.warnings(), *notes])


def run_job(change: Change, options: Options) -> Evidence:
    with prepared(change, options) as it:
        runs = it.planner.both_sides(it.tasks)
        waiting = it.scheduler.outstanding(runs)
        job = Job(
            started_at=time.time(),
            base=change.base,
            head=change.head_commit,
            head_tree=it.planner.head.tree,
            suite=digest_of(change.suite),
            selected=tuple(task.id for task in it.selected),
            shard=options.shard,
            tasks=tuple(_planned(it.planner, task) for task in it.tasks),
            notes=tuple(it.notes),
        )
        options.folder.create()
        options.folder.prune({run.id for run in runs})
        save_job(options.folder, job)
        for note in it.notes:
            options.progress.say(f"Warning: {note}")
        options.progress.say(f"Records and logs go to {options.folder.path}")
        options.progress.say(f"{count(len(waiting), 'run')} to do, {len(runs) - len(waiting)} reused")
        it.scheduler.complete(runs)
        tasks = [
            _with_outage_check(it, task, planned) for task, planned in zip(it.tasks, job.tasks, strict=True)
        ]
        notes = [*it.notes, *_unrun_notes(it)]
        if options.root_cause:
            tasks = [_with_cause(it, task, planned) for task, planned in zip(it.tasks, tasks, strict=True)]
        # A run that the budget refused may have an older record, which is no part of this job.
        tasks = [replace(each, base=_done(it, each.base), head=_done(it, each.head)) for each in tasks]
        reused = tuple(sorted(it.scheduler.reused))
        job = replace(job, finished=True, tasks=tuple(tasks), reused=reused, notes=tuple(notes))
        save_job(options.folder, job)
        return Evidence([job], it.scheduler.records)


def _planned(planner: Planner, task: Task) -> TaskRuns:
    base, head = (tuple(run.id for run in planner.runs(task, side)) for side in (planner.base, planner.head))
    return TaskRuns(task=task.id, base=base, head=head)


def _done(it: Prepared, ids: Sequence[str]) -> tuple[str, ...]:
    return tuple(run for run in ids if run in it.scheduler.records)


def _records(it: Prepared, ids: Sequence[str]) -> list[Record]:
    return [it.scheduler.records[run] for run in _done(it, ids)]


def _with_outage_check(it: Prepared, task: Task, planned: TaskRuns) -> TaskRuns:
    """Run a reused base once more if the head had errors, so that an outage isn't blamed on the change."""
    if not errors_in(_records(it, planned.head)) or not it.scheduler.reused.issuperset(planned.base):
        return planned
    it.scheduler.progress.say(
        f"{task.id}: the head had errors and the base's runs are reused, so the base runs once more"
    )
    extra = len(planned.base) + 1
    control = it.planner.runs(task, it.planner.base, range(extra, extra + 1))
    failed = errors_in(it.scheduler.complete(control, fresh=True))
    return replace(planned, base=(*planned.base, *(record.id for record in failed)))


def _with_cause(it: Prepared, task: Task, planned: TaskRuns) -> TaskRuns:
    head_records = _records(it, planned.head)
    base, head = counts(_records(it, planned.base), head_records)
    if task_verdict(base, head)[0] is not Verdict.REGRESSED:
        return planned
    search = CauseSearch(it.planner, it.scheduler, task, base, head, bool(errors_in(head_records)))
    cause = search.find()
    return replace(planned, cause=cause, trials=tuple(search.run_ids))


def unpriced_models(change: Change) -> list[str]:
    models = {str(model) for model in (change.base_model, change.suite.model)}
    return [] if driver_for(change.suite).reports_cost else sorted(models - change.suite.prices.keys())


def _budget_notes(change: Change, budget: Budget) -> list[str]:
    suite = change.suite
    if not budget.allows(0):
        problem = f"this job's budget of {dollars(budget.total or 0)} doesn't cover one run"
        raise UserError(problem, remedy="Raise the total, use fewer shards, or lower `max_budget_usd`.")
    unpriced = unpriced_models(change)
    if not unpriced or not (suite.max_budget_usd or budget.total):
        return []
    problem = f"{suite.agent.product} reports no cost and {quoted(unpriced)} has no price"
    remedy = f'Give its dollars per million tokens as `input` and `output` under [prices."{unpriced[0]}"].'
    if not suite.max_budget_usd:
        raise UserError(f"{problem}, so the total budget can't be kept", remedy=remedy, file=SUITE_FILE)
    return [f"{problem}, so `max_budget_usd` can't stop a run. {remedy}"]


def _restore_notes(planner: Planner, tasks: Sequence[Task]) -> Iterator[str]:
    """Point out `restore` entries that match nothing: a misspelt one lets an agent edit the tests."""
    files = planner.trees.store.files
    paths = {*files(planner.base.tree), *files(planner.head.tree)}
    for task in tasks:
        patterns = () if task.start or task.restore_from else task.restore
        if idle := [pattern for pattern in patterns if not any(map(matcher([pattern]), paths))]:
            yield f"Task `{task.id}`: no file matches {quoted(idle)} in `restore`, on either side."


def _unrun_notes(it: Prepared) -> list[str]:
    if not it.scheduler.refused:
        return []
    why = "has too little left"
    if it.budget.is_blind:
        why = "can't be kept, since a run's cost is unknown and there is no `max_budget_usd`"
    unrun = count(len(it.scheduler.refused), "run")
    return [f"{unrun} never started: the budget of {dollars(it.budget.total or 0)} {why}."]


class Forecast(Struct, frozen=True, kw_only=True):
    """What a job would do, and the most that it could cost."""

    version: int = 1
    tasks: tuple[str, ...] = ()
    runs: int = 0  # still to do
    reused: int = 0
    max_cost_usd: float | None = 0.0  # None: nothing limits it
    total_budget_usd: float | None = None
    changed_pieces: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def forecast(change: Change, options: Options) -> Forecast:
    with prepared(change, options, dry=True) as it:
        runs = it.planner.both_sides(it.tasks)
        waiting = len(it.scheduler.outstanding(runs))
        pieces = (
            Suspects(it.runner.trees, it.planner.base, it.planner.head).changed()
            if options.root_cause
            else []
        )
    each, most = change.suite.max_budget_usd, None if waiting else 0.0
    if each and not unpriced_models(change) and not driver_for(change.suite).usage_comes_last:
        most = min(each * waiting, it.budget.total or math.inf)
    return Forecast(
        tasks=tuple(task.id for task in it.tasks),
        runs=waiting,
        reused=len(runs) - waiting,
        max_cost_usd=most and round(most, 6),
        total_budget_usd=it.budget.total,
        changed_pieces=tuple(piece.name for piece in pieces),
        notes=tuple(it.notes),
    )
