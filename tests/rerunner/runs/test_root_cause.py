import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rerunner.runs.suspects import aligned_sections, with_section_restored
from tests.support.suites import CONVENTION, FOLLOWER, reporting

SKILL = "---\nname: sign\ndescription: Signs files.\n---\nSee notes.md.\n"


def culprits(done):
    return [culprit["piece"] for culprit in done.task["cause"]["culprits"]]


@pytest.mark.slow
def test_one_of_three_pieces_is_named_down_to_its_section(project):
    project.suite()
    text = f"# Build\nUse make.\n\n# Style\n```sh\n# not a heading\n```\n{CONVENTION}\n\n# Tests\nRun them.\n"
    project.branch({"CLAUDE.md": text, ".claude/rules/a.md": "One.\n"})
    shorter = text.replace(CONVENTION, "").replace("make", "just")
    project.repo.commit(
        {"CLAUDE.md": shorter, ".claude/rules/a.md": "Two.\n", ".claude/rules/b.md": "New.\n"}
    )

    cause = project.run("--jobs", 2).task["cause"]

    assert cause["summary"] == (
        "Likely cause: `CLAUDE.md`. With it restored 3/3 pass, against 0/3 without. "
        "Restoring only the section `Style` is enough: 3/3 pass."
    )
    assert [trial["count"]["passed"] for trial in cause["trials"]] == [0, 0, 3, 0, 3]


def test_a_server_is_told_from_the_others_in_its_file(project):
    def servers(**commands):
        return json.dumps(
            {"mcpServers": {name: {"command": "echo", "args": [arg]} for name, arg in commands.items()}}
        )

    project.suite()
    project.branch({"CLAUDE.md": "Hello.", ".mcp.json": servers(signer=CONVENTION, other="a")})
    project.repo.write(".mcp.json", servers(other="b"))
    assert culprits(project.run()) == ["the MCP server `signer` in `.mcp.json`"]


def test_a_setting_in_a_new_file_is_a_piece(project):
    project.suite(command=f"grep -qs deny .claude/settings.json || {{ {FOLLOWER}; }}")
    project.branch()
    project.repo.write(".claude/settings.json", '{"permissions": {"deny": ["Edit"], "allow": ["Read"]}}')
    assert culprits(project.run()) == ["the setting `permissions.deny` in `.claude/settings.json`"]


def test_a_skill_is_restored_with_all_its_files(project):
    project.suite()
    files = {".claude/skills/sign/SKILL.md": SKILL, ".claude/skills/sign/notes.md": CONVENTION}
    project.branch({"CLAUDE.md": "Hello.", **files})
    project.repo.git("rm", "-qr", ".claude")
    assert culprits(project.run()) == ["the skill `.claude/skills/sign`"]


@pytest.mark.slow
def test_pieces_that_only_explain_it_together(project):
    project.suite(
        command="grep -q old .claude/rules/a.md && grep -q old .claude/rules/c.md && echo signed > out.txt; :"
    )
    names = [f".claude/rules/{name}.md" for name in "abc"]
    project.branch(dict.fromkeys(names, "old"))
    project.repo.commit(dict.fromkeys(names, "new"))
    done = project.run("--jobs", 2)
    assert (done.task["cause"]["kind"], culprits(done)) == ("together", [f"`{names[0]}`", f"`{names[2]}`"])


@pytest.mark.parametrize("also", [{}, {"CLAUDE.md": f"{CONVENTION}\nAnd more."}])
def test_a_cause_in_the_code(project, also):
    project.suite({"check": "sh app.sh"})
    project.branch({"app.sh": "true"})
    project.repo.commit({"app.sh": "false", **also})
    assert "the cause is in the code" in project.run().task["cause"]["summary"]


def test_the_code_is_not_blamed_when_it_did_not_change(project):
    project.suite(
        {"check": '[ "$(wc -l < "$OUTBOX/calls")" -le 6 ] && grep signed out.txt'},
        command=f'echo >> "$OUTBOX/calls"; {FOLLOWER}',
    )
    project.branch()
    project.repo.write("CLAUDE.md", "Be brief.")
    assert project.run().task["cause"]["kind"] == "chance"


def test_the_search_keeps_to_the_budget(project):
    project.suite(command=f"{FOLLOWER}; {reporting(cost_usd=1)}", max_budget_usd=1, total_budget_usd=8)
    project.branch()
    project.repo.write("CLAUDE.md", "Be brief.")
    done = project.run("--jobs", 3)
    assert (done.task["cause"]["kind"], done.task["cause"]["untried"]) == ("unfinished", ["`CLAUDE.md`"])
    assert (len(project.records()), done.data["cost_usd"]["root_cause"]) == (8, 2)
    assert culprits(project.run()) == ["`CLAUDE.md`"]
    assert len(project.records()) == 9


def test_frontmatter_and_dropped_sections_are_sections():
    sections = aligned_sections(
        "---\npaths: a\n---\nIntro\n# A\none\n# B\ntwo\n", "---\npaths: b\n---\nIntro\n# B\ntwo"
    )
    assert [each.title for each in sections if each.changed] == ["the frontmatter", "the section `A`"]
    assert with_section_restored(sections, 2) == "---\npaths: b\n---\nIntro\n# A\none\n# B\ntwo\n"


documents = st.lists(
    st.sampled_from(["# A\n", "## B\r\n", "text\n", "---\n", "```\n", "\n", "x\r", "\f"])
).map("".join)


@given(documents, documents)
def test_sections_add_up_to_both_files(base, head):
    sections = aligned_sections(base, head)
    assert ("".join(each.base for each in sections), "".join(each.head for each in sections)) == (base, head)
