"""Changes to a CI workflow that loosen the gate."""

import pytest

from tests.support.setups import review_of


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("\n  pull_request:", "\n  workflow_dispatch:", "no longer runs on `pull_request`"),
        ("[pull_request, merge_group]", "pull_request", "no longer runs on `merge_group`"),
        ("push", "workflow_dispatch", "no longer runs on `push`"),
        ("pull_request", "\n  pull_request:\n    types: [closed]", "with `types`"),
        ("pull_request", "{pull_request: {types: opened}}", "with `types`"),
        ("pull_request", "{pull_request: {branches: [never]}}", "with `branches`"),
        ("pull_request", "{pull_request: {branches-ignore: [main]}}", "with `branches-ignore`"),
        ("{pull_request: {paths: [a, b]}}", "{pull_request: {paths: [a]}}", "with `paths`"),
        ("pull_request", "[pull_request", "no longer valid YAML"),
        ("pull_request", "[pull_request, push]", None),
        ("[pull_request, push]", "pull_request", None),
        ("pull_request", "{pull_request: {types: [opened, synchronize, reopened, labeled]}}", None),
        ("{pull_request: {branches: [a]}}", "{pull_request: {branches: [a, b]}}", None),
        ("{pull_request: {branches: [a]}}", "pull_request", None),
    ],
)
def test_a_workflow_that_starts_less_often_loosens_the_gate(repo, before, after, words):
    sides = ({".github/workflows/ci.yml": f"on: {events}\nrun: rerunner ci\n"} for events in (before, after))
    assert [words in line for line in review_of(repo, *sides).loosened] == ([True] if words else [])


WORKFLOW = """\
on: pull_request
jobs:
  all:
    runs-on: ubuntu-latest
    # job
    steps:
      - run: make test
        # other step
      - {}
        # step
"""


@pytest.mark.parametrize("step", ["run: rerunner ci", "uses: acme/reran@v1"])
@pytest.mark.parametrize(
    ("place", "line", "words"),
    [
        ("# step", "continue-on-error: true", "`continue-on-error`"),
        ("# job", "if: false", "`if`"),
        ("# other step", "continue-on-error: true", None),
        ("# step", "continue-on-error: false", None),
    ],
)
def test_an_excuse_for_the_step_or_its_job_is_reported_in_any_file(repo, step, place, line, words):
    before = WORKFLOW.format(step)
    sides = ({".github/workflows/ci.yml": text} for text in (before, before.replace(place, line)))
    assert [words in each for each in review_of(repo, *sides).loosened] == ([True] if words else [])


@pytest.mark.parametrize(
    ("added", "words"),
    [("setup:\n  allow_failure: true\n", "`allow_failure`"), ("unit:\n  allow_failure: true\n", None)],
)
def test_an_override_of_the_gitlab_job_is_reported(repo, added, words):
    before = {".gitlab-ci.yml": "include: ci/a.yml\n", "ci/a.yml": "setup:\n  script: [rerunner ci]\n"}
    review = review_of(repo, before, {".gitlab-ci.yml": before[".gitlab-ci.yml"] + added})
    assert [words in each for each in review.loosened] == ([True] if words else [])
