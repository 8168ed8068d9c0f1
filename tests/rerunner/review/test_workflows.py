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
