"""Waivers, and changes to `rerunner.toml` that loosen the gate."""

import pytest

from rerunner.report.build import build_report
from tests.support.setups import review_of

WAIVER = '[[waiver]]\nid = "broken-import"\nfile = "CLAUDE.md"\nreason = "Made at build time."\n'
TASK = '[[task]]\nid = "a"\nprompt = "p"\ncheck = "make test"\n'


def test_a_new_waiver_lifts_the_block_and_is_shown_first(repo):
    review = review_of(repo, {"CLAUDE.md": "a\n"}, {"CLAUDE.md": "@gone.md\n", "rerunner.toml": WAIVER})
    report = build_report(review)
    assert not report.blocked
    assert report.summary.startswith("It loosens its own gate")
    assert "Made at build time." in report.sections[0].blocks[0].items[0].text


def test_a_waiver_covers_only_its_file(repo):
    assert review_of(repo, {"rerunner.toml": WAIVER}, {"a/CLAUDE.md": "@gone.md\n"}).blocked


@pytest.mark.parametrize(
    ("after", "words"),
    [
        ({"rerunner.toml": None}, "Task `a` is dropped"),
        ({"rerunner.toml": TASK}, "drops `CLAUDE.md` from `expect_loaded`"),
        (
            {"rerunner.toml": TASK.replace("make test", "true") + 'expect_loaded = ["CLAUDE.md"]'},
            "another `check`",
        ),
        ({".github/workflows/rerunner.yml": "run: rerunner ci || true\n"}, "a line that runs rerunner"),
        ({".github/workflows/rerunner.yml": "run: rerunner ci\ncontinue-on-error: true\n"}, "lets it fail"),
    ],
)
def test_other_loosenings_are_shown(repo, after, words):
    before = {
        "rerunner.toml": TASK + 'expect_loaded = ["CLAUDE.md"]',
        ".github/workflows/rerunner.yml": "run: rerunner ci\n",
    }
    assert [words in line for line in review_of(repo, before, after).loosened] == [True]


def test_a_change_may_mend_a_broken_suite(repo):
    assert not review_of(repo, {"rerunner.toml": "runs = "}, {"rerunner.toml": "runs = 3"}).blocked
