"""A task's result in sentences, for the report and for JUnit."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rerunner.runs.budget import dollars
from rerunner.runs.records import Outcome, Record
from rerunner.runs.results import Cause, Culprit, Verdict
from rerunner.runs.verdicts import Cost, TaskResult, errors_in
from rerunner.suite import MAX_RUNS
from rerunner.wording import count, quoted

_MOST_NAMED = 3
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
    yield from task.doubts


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
    """The head's first, or else the base's."""
    return next((record for record in (*task.head_records, *task.base_records) if record.check_digest), None)
