"""What a job would do, and the most that it could cost."""

import math

from msgspec import Struct

from rerunner.runs.budget import dollars
from rerunner.runs.drivers import driver_for
from rerunner.runs.job import Options, prepared, unpriced_models
from rerunner.runs.pieces import Pieces
from rerunner.runs.policy import Change
from rerunner.wording import count


class Forecast(Struct, frozen=True, kw_only=True):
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
            Pieces(it.rig.setups, it.planner.base, it.planner.head).changed() if options.root_cause else []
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


def forecast_lines(plan: Forecast) -> list[str]:
    cost = (
        "Their cost has no upper bound: that takes `max_budget_usd`, and a cost that is known during a run."
    )
    if plan.max_cost_usd is not None:
        cost = f"They cost at most {dollars(plan.max_cost_usd)}."
    if plan.max_cost_usd:
        cost += " A run is stopped after the reply that crosses its limit, so it can go over by that reply."
    lines = [
        f"{count(plan.runs, 'run')} to do for {count(len(plan.tasks), 'task')}; {plan.reused} reused.",
        cost,
    ]
    if plan.changed_pieces:
        pieces = count(len(plan.changed_pieces), "changed piece")
        lines.append(f"Beyond that, a task that regresses runs again for {pieces} and their sections.")
    if plan.total_budget_usd:
        lines.append(f"No run starts past the total budget of {dollars(plan.total_budget_usd)}.")
    return [*lines, *plan.notes]
