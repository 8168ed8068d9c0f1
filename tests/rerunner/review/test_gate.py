"""Waivers, and changes to `rerunner.toml` that loosen the gate."""

import pytest

from rerunner.report.build import build_report
from tests.support.setups import rerunner, review_of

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


BYPASS = {".claude/settings.json": {"permissions": {"defaultMode": "bypassPermissions"}}}


def test_a_team_can_make_a_warning_block_when_it_is_new(repo):
    assert review_of(repo, {"rerunner.toml": 'block = ["long-file"]'}, {"CLAUDE.md": "a\n" * 300}).blocked
    assert not review_of(repo, {}, {"CLAUDE.md": "b\n" * 300}).blocked
    rerunner(repo, "check", status=1)


def test_a_team_can_make_a_widening_block_and_waive_it(repo):
    [finding] = review_of(repo, {"rerunner.toml": 'block = ["Widened"]'}, BYPASS).findings
    assert (finding.id, finding.place, finding.blocks) == ("widened", ".claude/settings.json:3", True)
    repo.write(
        "rerunner.toml", 'block = ["widened"]\n[[waiver]]\nid = "widened"\nreason = "In a container."\n'
    )
    assert rerunner(repo, "diff", "--base", "HEAD~1").startswith("WIDENED: It loosens its own gate.")


def test_taking_a_check_out_of_block_loosens_the_gate(repo):
    review = review_of(repo, {"rerunner.toml": 'block = ["widened"]'}, {"rerunner.toml": ""})
    assert (review.loosened, build_report(review).verdict) == (
        ("`block` no longer names `widened`.",),
        "LOOSENED",
    )


def test_a_misspelt_check_in_block_is_named(repo):
    repo.write("rerunner.toml", '\nblock = ["dead-references"]')
    message = rerunner(repo, "check", status=2)
    assert "rerunner.toml:2" in message
    assert "Did you mean `dead-reference`?" in message
