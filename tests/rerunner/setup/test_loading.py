"""Files whose names are right only where letter case doesn't count."""

import pytest

from tests.support.setups import findings_in, review_of


@pytest.mark.parametrize(
    "name", [".claude/claude.md", "claude.md", "agents.md", "Gemini.md", ".claude/Settings.json"]
)
def test_a_name_in_another_letter_case_warns(repo, name):
    [finding] = review_of(repo, {"a": ""}, {name: "{}"}).findings
    assert (finding.id, finding.file, finding.new, finding.blocks) == ("letter-case", name, True, False)
    assert "macOS" in finding.effect


def test_more_text_in_such_a_file_warns_again(repo):
    review = review_of(repo, {".claude/claude.md": "One.\n"}, {".claude/claude.md": "One.\nTwo.\n"})
    assert [(each.id, each.new) for each in review.findings] == [("letter-case", True)]


def test_a_page_about_a_client_or_an_imported_file_is_no_finding(repo):
    assert (
        findings_in(
            repo, {"CLAUDE.md": "@.claude/claude.md", ".claude/claude.md": "x", "docs/claude.md": "x"}
        )
        == ()
    )
