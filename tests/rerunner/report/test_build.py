"""A report's headline and sections."""

from rerunner.report.build import build_report
from tests.support.setups import review_of

TASK = '[[task]]\nid = "a"\nprompt = "p"\ncheck = "make test"\n'


def test_a_headline_keeps_its_sentences_apart(repo):
    review = review_of(repo, {"rerunner.toml": TASK}, {"rerunner.toml": ""})
    assert build_report(review, blockers=["Task `a` failed.", "Task `b` failed."]).summary == (
        "It loosens its own gate. Task `a` failed. 1 more reason below. The agent loads the same."
    )


def test_a_change_of_line_ends_alone_is_named(repo):
    review = review_of(repo, {"CLAUDE.md": "a\n" * 20}, {"CLAUDE.md": b"a\r\n" * 20})
    assert build_report(review).summary == "Only line ends change."
