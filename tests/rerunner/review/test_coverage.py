"""A report never says "unchanged" of a file that nobody looked at."""

from rerunner.report.build import build_report
from tests.support.setups import Link, rerunner, review_of, skill

UNREAD = [".claude/notes/plan.json", ".kiro/steering/a.md", ".windsurfrules", "web/.roo/rules/a.md"]


def test_a_changed_file_that_no_loader_reads_is_named(repo):
    before = {"CLAUDE.md": "a", ".clinerules": "stays"} | dict.fromkeys(UNREAD[1:], "a")
    review = review_of(repo, before, dict.fromkeys(UNREAD, "b") | {UNREAD[1]: None, "docs/agents.md": "b"})
    report = build_report(review)
    assert [file.path for file in review.unchecked] == UNREAD
    assert (report.relevant, report.summary) == (True, "4 changed files not checked.")


def test_what_a_loader_reads_or_follows_is_not_named(repo):
    after = {
        "CLAUDE.md": Link("AGENTS.md"),
        ".claude/skills/deploy/SKILL.md": skill("a"),
        ".claude/skills/deploy/a.py": "",
    }
    assert review_of(repo, {"AGENTS.md": "a"}, after).unchecked == ()


def test_a_file_of_an_agent_that_was_not_asked_for_is_named(repo):
    repo.commit({"GEMINI.md": "a", "AGENTS.md": "a"})
    repo.write("GEMINI.md", "b")
    assert rerunner(repo, "diff", "--agent", "codex", "--json")["not_checked"] == ["GEMINI.md"]
