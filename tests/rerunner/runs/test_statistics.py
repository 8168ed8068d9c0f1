import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.rerunner_power import with_max_runs
from rerunner.runs.records import Count
from rerunner.runs.statistics import (
    false_alarms,
    level_for,
    needs_another_round,
    runs_to_settle,
    suite_verdict,
    task_verdict,
)

counts = st.integers(1, 5).flatmap(lambda runs: st.builds(Count, st.integers(0, runs), st.just(runs)))


@pytest.mark.parametrize(
    ("base", "head", "verdict", "p"),
    [
        ((3, 3), (0, 3), "REGRESSED", 0.05),
        ((3, 3), (1, 3), "INCONCLUSIVE", 0.2),
        ((0, 3), (3, 3), "IMPROVED", 0.05),
        ((3, 3), (3, 3), "PASS", 1),
        ((2, 4), (1, 2), "PASS", 0.8),
        ((3, 3), (0, 2), "INCONCLUSIVE", 0.1),
        ((0, 0), (0, 0), "INCONCLUSIVE", None),
    ],
)
def test_task_verdicts(base, head, verdict, p):
    assert task_verdict(Count(*base), Count(*head)) == (verdict, pytest.approx(p))


def test_one_run_a_side_needs_three():
    assert runs_to_settle(Count(1, 1), Count(0, 1)) == 3
    assert runs_to_settle(Count(100, 200), Count(99, 200)) is None


def test_the_suite_sees_a_small_loss_in_many_tasks():
    pair = (Count(3, 3), Count(2, 3))
    assert task_verdict(*pair)[0] == "INCONCLUSIVE"
    assert suite_verdict([pair] * 5) == ("REGRESSED", pytest.approx(0.5**5))
    assert suite_verdict([pair, pair[::-1]])[0] == "PASS"


@given(counts, counts)
def test_a_suite_of_one_task_is_that_task(base, head):
    verdict, p = task_verdict(base, head)
    assert suite_verdict([(base, head)]) == (verdict, pytest.approx(p))


@given(st.lists(st.tuples(counts, counts), min_size=2, max_size=2))
def test_the_suites_p_is_the_share_of_all_shuffles_that_are_as_extreme(tasks):
    def shuffles(base, head):
        passes = base.passed + head.passed
        places = itertools.combinations(range(base.runs + head.runs), head.runs)
        return [sum(place < passes for place in chosen) for chosen in places]

    totals = [sum(each) for each in itertools.product(*(shuffles(*task) for task in tasks))]
    seen, mean = sum(head.passed for _, head in tasks), sum(totals) / len(totals)
    better = seen > mean and not math.isclose(seen, mean)
    extreme = [total >= seen if better else total <= seen for total in totals]
    assert suite_verdict(tasks)[1] == pytest.approx(sum(extreme) / len(totals))


def test_max_runs_catches_a_fall_cheaply_and_keeps_false_alarms_down():
    assert with_max_runs(0.9, 0.3, trials=1000)[0] >= 0.75
    for rate in (0.5, 0.7, 0.9):
        assert with_max_runs(rate, rate, trials=1000)[1] <= 6
    assert with_max_runs(0.5, 0.5, trials=4000)[0] == pytest.approx(false_alarms(3, 12, 0.1), abs=0.015)


def test_the_line_is_lowered_where_looking_again_would_pass_the_bound():
    assert (level_for(3, 0), level_for(3, 12), level_for(3, 12, prompts=2)) == (0.1, 0.1, pytest.approx(0.01))
    assert false_alarms(3, 20, level_for(3, 20)) <= 0.1 < false_alarms(3, 20, 0.1)


@pytest.mark.parametrize(
    ("base", "head", "left", "more"),
    [
        (3, 2, 9, True),
        (2, 3, 9, True),
        (2, 2, 9, False),
        (3, 0, 9, False),
        (3, 2, 1, False),
        (3, 1, 0, False),
    ],
)
def test_rounds_go_on_only_while_they_can_settle_something(base, head, left, more):
    assert needs_another_round([(Count(base, 3), Count(head, 3))], left, 0.1) == more
