"""Imports that end before their authors meant them to."""

import pytest

from tests.support.setups import findings_in


@pytest.mark.parametrize(
    ("importer", "name", "remedy"),
    [
        ("CLAUDE.md", "docs/team notes.md", "`@docs/team\\ notes.md`"),
        ("CLAUDE.md", "my docs/a b.md", "`@my\\ docs/a\\ b.md`"),
        ("GEMINI.md", "docs/team notes.md", "without a space"),
    ],
)
def test_an_import_that_a_space_cuts_short(repo, importer, name, remedy):
    [finding] = findings_in(repo, {importer: f"See\n@{name} first.\n", name: "x"})
    assert (finding.id, finding.line, remedy in finding.remedy) == ("broken-import", 2, True)


def test_a_handle_that_starts_a_files_name_is_no_import(repo):
    assert findings_in(repo, {"CLAUDE.md": "Ask @team first.\n", "team notes.md": "x"}) == ()


def test_claude_code_trims_a_mark_only_after_a_markdown_name(repo):
    findings = findings_in(repo, {"CLAUDE.md": "@a.md.\n@b.json.\n", "a.md": "x", "b.json": "{}"})
    assert [(each.id, each.line) for each in findings] == [("broken-import", 2)]
