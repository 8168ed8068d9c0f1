"""A short random walk, and proof that it notices a broken key. The long one is in its module."""

import sys

import pytest

from cached_run.key import git
from cached_run.reach import scanning, survey, tools
from cached_run.store import journal
from reran_core.state import folders
from tests.support.random_walk import walk

STEPS = 40
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (2, 3))])
@pytest.mark.parametrize("trace", [pytest.param(True, marks=on_linux), False])
def test_no_hit_differs_from_a_fresh_run(project, seed, trace):
    assert STEPS // 10 < walk(project, seed, STEPS, trace=trace).total() < STEPS


@pytest.mark.slow
@pytest.mark.parametrize(("check", "trace"), [("content", False), pytest.param("read", True, marks=on_linux)])
def test_the_walk_catches_a_key_that_is_blind_to_content(project, monkeypatch, check, trace):
    monkeypatch.setattr(folders, "_hash_content", lambda path, mode: bytes(16))
    with pytest.raises(AssertionError, match="a false hit"):
        walk(project, 1, 200, [check], trace=trace)


@pytest.mark.slow
@pytest.mark.parametrize("check", ["head", "refs", "index"])
def test_the_walk_catches_a_key_without_gits_part(project, monkeypatch, check):
    monkeypatch.setattr(git, "git_state", lambda *_, **__: "the same")
    with pytest.raises(AssertionError, match="a false hit"):
        walk(project, 1, 200, [check], trace=False)


@on_linux
@pytest.mark.slow
def test_the_walk_catches_a_key_without_the_trace(project):
    with pytest.raises(AssertionError, match="a false hit"):
        walk(project, 1, 200, ["computed"], trace=False)


def _nothing(*_, **__):
    return None


def _blind_to_the_start_of_a_line(start_call):
    return lambda self, call_id, reading: start_call(
        self, call_id, reading._replace(changes_first=reading.changes_first and not reading.views)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("check", "owner", "name", "substitute"),
    [
        ("installed", scanning.TreeScan, "enters", _nothing),
        ("outside", survey.Survey, "follow_folder", _nothing),
        ("outside", survey.Survey, "follow_editable_installs", _nothing),
        ("outside", tools, "add_users_settings", _nothing),
        ("service", journal.Journal, "end_epoch", _nothing),
        ("service", journal.Journal, "start_call", _blind_to_the_start_of_a_line(journal.Journal.start_call)),
    ],
)
def test_the_walk_catches_a_blind_spot_beyond_the_source(
    project, monkeypatch, check, owner, name, substitute
):
    monkeypatch.setattr(owner, name, substitute)
    with pytest.raises(AssertionError, match="a false hit"):
        walk(project, 1, 200, [check], trace=False)
