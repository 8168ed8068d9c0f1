"""Exact one-sided tests on pass counts. Importing scipy takes seconds, so it waits until a test is due."""

import functools
from collections.abc import Sequence

from rerunner.runs.records import Count, Verdict
from rerunner.suite import MAX_RUNS

ALPHA = 0.10
_ROUNDING = 1e-9


def is_significant(p: float) -> bool:
    # Some tables give exactly 1/10, which floating point can put on either side of the line.
    return p < ALPHA - _ROUNDING


@functools.cache
def p_lower(reference: Count, other: Count) -> float:
    """The chance of `other` passing this rarely, or more rarely, if the two were alike."""
    import numpy as np
    from scipy.stats import fisher_exact

    table = np.array([[count.passed, count.runs - count.passed] for count in (reference, other)])
    return float(fisher_exact(table, alternative="greater").pvalue)


def is_lower(reference: Count, other: Count) -> bool:
    return is_significant(p_lower(reference, other))


def task_verdict(base: Count, head: Count) -> tuple[Verdict, float | None]:
    """The verdict and its p, which is for the direction that was seen."""
    if not base.runs or not head.runs:
        return Verdict.INCONCLUSIVE, None
    if head.rate == base.rate:
        return Verdict.PASS, p_lower(base, head)
    worse = head.rate < base.rate
    p = p_lower(base, head) if worse else p_lower(head, base)
    return _named(p, worse=worse), p


def runs_to_settle(base: Count, head: Count) -> int | None:
    """Runs per side at which these rates, rounded towards each other, would give a verdict."""
    low, high = sorted((base, head), key=lambda count: count.rate)
    for runs in range(min(base.runs, head.runs) + 1, MAX_RUNS + 1):
        fewer, more = -(-low.passed * runs // low.runs), high.passed * runs // high.runs
        if fewer < more and is_lower(Count(more, runs), Count(fewer, runs)):
            return runs
    return None


@functools.cache
def _head_passes(passed: int, runs: int, head_runs: int) -> tuple[float, ...]:
    import numpy as np
    from scipy.stats import hypergeom

    return tuple(hypergeom.pmf(np.arange(head_runs + 1), runs, passed, head_runs))


def suite_verdict(tasks: Sequence[tuple[Count, Count]]) -> tuple[Verdict, float | None]:
    """Fisher's test stratified by task (the exact Mantel-Haenszel test), on pairs of base and head.

    Given each task's total of passes, the head's share of them is hypergeometric; the distribution of its
    sum over the tasks is their convolution.
    """
    import numpy as np

    pairs = [(base, head) for base, head in tasks if base.runs and head.runs]
    if not pairs:
        return Verdict.INCONCLUSIVE, None
    pooled = [Count(base.passed + head.passed, base.runs + head.runs) for base, head in pairs]
    chances = np.ones(1)
    for both, (_, head) in zip(pooled, pairs, strict=True):
        chances = np.convolve(chances, _head_passes(both.passed, both.runs, head.runs))
    seen = sum(head.passed for _, head in pairs)
    expected = sum(both.rate * head.runs for both, (_, head) in zip(pooled, pairs, strict=True))
    p = min(1.0, float(chances[seen:].sum() if seen > expected else chances[: seen + 1].sum()))
    return (Verdict.PASS if abs(seen - expected) < _ROUNDING else _named(p, worse=seen < expected)), p


def _named(p: float, *, worse: bool) -> Verdict:
    if not is_significant(p):
        return Verdict.INCONCLUSIVE
    return Verdict.REGRESSED if worse else Verdict.IMPROVED
