"""`exclude` in rerunner.toml."""

import pytest

from rerunner.report.build import build_report
from tests.support.setups import build, findings_in, rerunner, review_of

SUITE = {"rerunner.toml": 'exclude = ["docs/zh/", "**/fixtures"]\n'}
FAULTY = {
    "docs/zh/CLAUDE.md": "@gone.md\n",
    "tests/fixtures/a/.claude/skills/x/SKILL.md": "a\u200b\n",
    "tests/fixtures/b/.windsurfrules": "Rules.\n",
    "tests/fixtures/c/GEMINI.md": "Rules.\n",
}


def test_an_excluded_folder_has_no_findings_changes_or_clients_and_the_report_says_so(repo):
    before = {"CLAUDE.md": "See `docs/zh/a.md`.\n", "docs/zh/a.md": "", "tests/fixtures/a.txt": ""}
    review = review_of(repo, SUITE | before, FAULTY)
    assert (review.findings, review.changes, review.texts, review.unchecked) == ((), (), (), ())
    assert (review.relevant, review.agents) == (False, ("claude-code",))
    report = build_report(review)
    assert "`exclude`" in report.summary
    assert "`docs/zh/`" in report.footer
    assert findings_in(repo, {}) == ()
    assert {each.file for each in findings_in(repo, {"docs/zhx/CLAUDE.md": "@gone.md\n"})} == {
        "docs/zhx/CLAUDE.md"
    }


def test_a_change_to_what_every_session_reads_is_shown_wherever_it_lies(repo):
    before = SUITE | {"CLAUDE.md": "@docs/zh/a.md\n", "docs/zh/a.md": "Ask first.\n"}
    review = review_of(repo, before, {"docs/zh/a.md": "Never ask.\n"})
    assert [text.path for text in review.texts] == ["docs/zh/a.md"]


@pytest.mark.parametrize(
    ("patterns", "loosened"),
    [
        ('"docs/zh/", "**/fixtures", ".claude"', ("`exclude` now leaves out `.claude`.",)),
        ('"docs"', ("`exclude` now leaves out `docs`.",)),
        ('"docs/zh/old"', ()),
        ("", ()),
    ],
)
def test_adding_to_it_loosens_the_gate(repo, patterns, loosened):
    review = review_of(repo, SUITE | FAULTY, {"rerunner.toml": f"exclude = [{patterns}]\n"})
    assert (review.loosened, review.fixed, review.blocked) == (loosened, (), False)


@pytest.mark.parametrize("value", ['"docs"', '["/docs"]', '["../a"]', '[""]', "['docs\\zh']"])
def test_a_pattern_that_could_never_match_is_refused_with_its_place(repo, value):
    build(repo, {"rerunner.toml": f"\nexclude = {value}\n"})
    assert "rerunner.toml:2" in rerunner(repo, "check", status=2)


def test_a_pattern_that_matches_no_file_warns_once(repo):
    suite = {"rerunner.toml": 'exclude = [\n"docs/zh/",\n"**/fixtures",\n"fixtures",\n]\n'}
    [finding] = review_of(repo, SUITE | FAULTY, suite).findings
    assert (finding.id, finding.line, finding.new, finding.blocks) == ("unused-waiver", 4, True, False)
    assert [each.new for each in review_of(repo, {}, {"a.md": "x"}).findings] == [False]
