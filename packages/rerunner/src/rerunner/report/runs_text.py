"""The sentences about runs that the report, its JSON and JUnit share."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rerunner.runs.job import Forecast
from rerunner.runs.records import Cause, Culprit, Outcome, Record, Verdict, dollars
from rerunner.runs.verdicts import Cost, TaskResult, errors_in
from rerunner.suite import MAX_RUNS
from rerunner.wording import count, quoted

_MOST_NAMED = 3
_LOADS = {
    "lost": "Task `{task}` expects {path}, which loaded in every base run and in no head run.",
    "forbidden": "Task `{task}` must not load {path}, which loaded in {share} head runs.",
    "never-loaded": "Nothing that matches {path} in `expect_loaded` loaded on either side.",
    "on-demand": "{path} loads only on demand, and this agent doesn't say whether it did.",
    "maybe-lost": "{path} loaded in no head run, but isn't known to have loaded in every base run.",
    "maybe-forbidden": "{path} in `must_not_load` can load on demand; this agent doesn't say if it did.",
}
_NO_CULPRIT = {
    "code": "No piece of the set-up explains it, alone or with the others: the cause is in the code.",
    "chance": "It also fails with the base's set-up on the same code, so the loss may be chance or drift.",
    "unclear": "No piece explains it alone, and restoring them all helps too little to tell; raise `runs`.",
    "unfinished": "The search for the cause did not finish: the budget ran out, or the agent had errors.",
}


def p_text(p: float | None) -> str:
    return "none" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.01 else f"{p:.2f}"


def p_phrase(p: float) -> str:
    return f"p {p_text(p)}" if p < 0.001 else f"p = {p_text(p)}"


def cost_text(cost: Cost) -> str:
    if not cost.unknown_runs:
        return dollars(cost.known_usd)
    return "unknown" if cost.unknown_runs == cost.runs else f"at least {dollars(cost.known_usd)}"


def load_lines(*tasks: TaskResult, blocking: bool) -> Iterator[str]:
    for task in tasks:
        for finding in task.loads:
            if finding.blocks == blocking:
                share = f"{finding.head_runs} of {len(task.head_records)}"
                yield _LOADS[finding.kind].format(task=task.id, path=quoted([finding.path]), share=share)


def cause_lines(task: TaskResult, cause: Cause) -> Iterator[str]:
    if cause.kind == "pieces":
        yield from (f"Likely cause: {_culprit(culprit, task)}" for culprit in cause.culprits)
    elif cause.kind == "together":
        names, passes = " and ".join(each.piece for each in cause.culprits), cause.culprits[0].count
        yield f"Only several pieces together explain it: {names}. With all restored, {passes} pass."
    else:
        yield _NO_CULPRIT[cause.kind]
    if cause.untried:
        yield f"Not tried alone: {', '.join(cause.untried)}."


def _culprit(culprit: Culprit, task: TaskResult) -> str:
    text = f"{culprit.piece}. With it restored {culprit.count} pass, against {task.head} without."
    if culprit.section_count:
        return f"{text} Restoring only {culprit.section} is enough: {culprit.section_count} pass."
    return f"{text} The change is in {culprit.section}." if culprit.section else text


def remarks(task: TaskResult) -> Iterator[str]:
    base, head = task.base, task.head
    if base.runs and head.runs and not base.passed and not head.passed:
        yield "It fails on both sides, so it can't show a loss. Check its `prompt` and its `check`."
    if task.verdict is Verdict.INCONCLUSIVE:
        yield _why_inconclusive(task)
    for side, records in (("base", task.base_records), ("head", task.head_records)):
        yield from _side_remarks(side, records, errors_fail=side == "head" and head.runs == len(records))
    yield from load_lines(task, blocking=False)


def _why_inconclusive(task: TaskResult) -> str:
    if task.runs_to_settle:
        return f"At these pass rates, {task.runs_to_settle} runs a side would settle it."
    if task.p is not None:
        return f"The pass rates are too close for {MAX_RUNS} runs a side to settle it."
    if not task.base_records or not task.head_records:
        return "It did not get to run on both sides."
    sides = "both sides" if task.base.runs == task.head.runs else "the head" if task.base.runs else "the base"
    return f"Every run on {sides} ended in an error, so there is nothing to compare."


def _side_remarks(side: str, records: Sequence[Record], *, errors_fail: bool) -> Iterator[str]:
    if errors := errors_in(records):
        counted = "counted as failed, since the base had none" if errors_fail else "not counted"
        reasons = _commonest([record.reason for record in errors])
        yield f"{count(len(errors), 'error')} on the {side}, {counted}: {reasons}."
    unchecked = [each for each in records if each.outcome is Outcome.FAILED and each.check_status is None]
    for reason, runs in Counter(record.reason for record in unchecked).items():
        yield f"In {count(runs, f'{side} run')}, {reason}."
    if denied := [call for record in records for call in record.denied]:
        yield f"{count(len(denied), 'tool call')} denied on the {side}: {_commonest(denied)}."
    if failed := sorted(
        {name for each in records for name, state in each.mcp_servers.items() if state == "failed"}
    ):
        yield f"MCP servers that failed to start on the {side}: {quoted(failed)}."


def _commonest(texts: Sequence[str]) -> str:
    ranked = [text for text, _ in Counter(texts).most_common()]
    more = f" and {len(ranked) - _MOST_NAMED} more" if ranked[_MOST_NAMED:] else ""
    return quoted(ranked[:_MOST_NAMED]) + more


def failing_check(task: TaskResult) -> Record | None:
    """The first run whose check failed, of the head or else of the base."""
    return next((record for record in (*task.head_records, *task.base_records) if record.check_digest), None)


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
