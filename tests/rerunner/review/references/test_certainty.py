"""Where a text surely means the thing that went, and where it only seems to."""

import pytest

from tests.support.setups import Link, findings_in, review_of, skill

CODE = "".join(f"line {number}\n" for number in range(20))
PLUGIN = {"p/.claude-plugin/plugin.json": {"name": "p"}}
SKILL = "p/skills/deploy/SKILL.md"
AGENT = ".claude/agents/enforcer.md"


def dead(findings):
    return [each for each in findings if each.id == "dead-reference"]


def after_a_move(repo, files, old, new):
    return dead(review_of(repo, files | {old: CODE}, {old: None, new: CODE}).findings)


@pytest.mark.parametrize("name", ["./Makefile", ".vscode/tasks.json", "hooks/hooks.json", "src/index.ts"])
def test_a_name_that_any_project_may_have_is_not_followed(repo, name):
    old = name.removeprefix("./")
    [finding] = after_a_move(repo, {"CLAUDE.md": f"It reads `{name}`.\n"}, old, f"web/{old}")
    assert not finding.fixes


def test_a_tools_file_in_whichever_project_is_not_the_one_that_moved(repo):
    files = {"CLAUDE.md": "It reads project-local (`./.npmrc`) settings.\n"}
    assert not after_a_move(repo, files, ".npmrc", "web/.npmrc")


@pytest.mark.parametrize(
    ("written", "new", "edits"),
    [
        ("`modules/steps.md`", "p/skills/deploy/parts/steps.md", ["`parts/steps.md`"]),
        ("`modules/steps.md`", "p/shared/steps.md", []),
        ("`p/skills/deploy/modules/steps.md`", "p/shared/steps.md", []),
        ("[it](modules/steps.md)", "p/shared/steps.md", ["[it](../../shared/steps.md)"]),
        ("[it](modules/steps.md)", "docs/steps.md", []),
    ],
)
def test_a_path_is_followed_only_to_where_the_installed_plugin_finds_it(repo, written, new, edits):
    files = PLUGIN | {SKILL: skill("x") + f"Read {written}.\n"}
    [finding] = after_a_move(repo, files, "p/skills/deploy/modules/steps.md", new)
    assert [written.replace(fix.old, fix.new) for fix in finding.fixes] == edits


@pytest.mark.parametrize(
    ("heading", "count"), [("Layout", 1), ("Critical (auto-block)", 0), ("Storage locations", 0)]
)
def test_a_folder_that_is_banned_or_written_to_need_not_exist(repo, heading, count):
    files = {"CLAUDE.md": f"## {heading}\n\n- Files in `db/steps/`\n"}
    assert len(after_a_move(repo, files, "db/steps/a.sql", "attic/sql/a.sql")) == count


def test_a_file_called_file_is_a_placeholder(repo):
    files = {"CLAUDE.md": "Run `e2e/smoke/file.spec.ts`.\n", "e2e/smoke/cart.spec.ts": ""}
    assert not findings_in(repo, files)


@pytest.mark.parametrize(("heading", "count"), [("Specialized Subagents", 1), ("Commands", 0), ("Roles", 0)])
def test_a_removed_sub_agent_in_a_list_of_them(repo, heading, count):
    files = {"CLAUDE.md": f"## {heading}\n\n- **enforcer** - Reviews\n- **theirs** - Plans\n"}
    files[AGENT] = skill("x").replace("deploy", "enforcer")
    assert len(dead(review_of(repo, files, {AGENT: None}).findings)) == count
    assert len(dead(findings_in(repo, {}))) == count


def test_a_skill_that_moves_to_another_clients_folder_is_not_called_removed(repo):
    text, old = skill("x").replace("deploy", "ship-it"), ".claude/skills/ship-it/SKILL.md"
    files = {"CLAUDE.md": "Skills: `ship-it`.\n", old: text}
    assert not dead(review_of(repo, files, {old: None, ".agent/skills/ship-it/SKILL.md": text}).findings)


def test_a_skill_about_skills_runs_its_own_script_at_a_wrong_path(repo):
    text = skill("x") + "```sh\npython scripts/eval/audit.py\npython scripts/imagined.py\n```\n"
    files = {"skills/skills-eval/SKILL.md": text, "skills/skills-eval/scripts/audit.py": ""}
    assert [each.subject for each in dead(findings_in(repo, files))] == ["scripts/eval/audit.py"]


def test_a_rule_for_a_sub_agent_is_no_call(repo):
    text = skill("x", "allowed-tools: Task(subagent_type:scout)\n")
    files = PLUGIN | {SKILL: text, "p/agents/scout.md": skill("x").replace("deploy", "scout")}
    assert not findings_in(repo, files)


def test_a_plugins_own_server_is_not_called_undefined(repo):
    files = {SKILL: skill("x", "allowed-tools: mcp__db__ask\n"), "p/.mcp.json": {"db": {"command": "db"}}}
    [finding] = findings_in(repo, PLUGIN | files)
    assert "a plugin defines it" in finding.message
    assert finding.remedy == "Did you mean `plugin_p_db`?"


def test_a_link_to_a_skill_does_not_make_its_name_wrong(repo):
    link = Link("../../skills/deploy/SKILL.md")
    assert not findings_in(repo, {"skills/deploy/SKILL.md": skill("x"), "bench/full/SKILL.md": link})


@pytest.mark.parametrize(
    "text",
    [
        "| Old | New |\n|---|---|\n| `notes/plan.md` | gone |\n",
        "## 2026-02-09\n\nSee `notes/plan.md`.\n",
        "`notes/plan.md` caused a loop.\n",
    ],
)
def test_what_is_told_of_the_past_is_no_reference(repo, text):
    assert not after_a_move(repo, {"CLAUDE.md": text}, "notes/plan.md", "docs/plan.md")


def test_nothing_is_pointed_at_what_is_kept_only_as_a_leftover(repo):
    [finding] = after_a_move(
        repo, {"CLAUDE.md": "Read `notes/plan.md`.\n"}, "notes/plan.md", "legacy/plan.md"
    )
    assert not finding.fixes


def test_a_path_that_climbs_keeps_counting_from_its_file(repo):
    [finding] = after_a_move(repo, {"web/CLAUDE.md": "Read `../notes/a.md`.\n"}, "notes/a.md", "docs/a.md")
    assert [fix.new for fix in finding.fixes] == ["../docs/a.md"]


def test_a_removed_command_of_another_part_of_the_repository_is_a_namesake(repo):
    files = PLUGIN | {"p/commands/go.md": "Go.", "p/commands/recall.md": "Recall."}
    review_of(repo, files, {"p/commands/recall.md": None, "bot/CLAUDE.md": "Chat.\n"})
    texts = dict.fromkeys(("bot/CLAUDE.md", "CLAUDE.md"), "Users type `/recall`.\n")
    assert [each.file for each in dead(findings_in(repo, texts))] == ["CLAUDE.md"]


@pytest.mark.parametrize(("new", "count"), [("lib/tools/", 1), ("lib/my-tool/", 0), ("vendor/tools/", 0)])
def test_an_edit_that_puts_a_dead_name_in_place_of_a_live_one_warns_and_its_undoing_mends(repo, new, count):
    def naming(path):
        return {"CLAUDE.md": f"All helpers lie in `{path}`, with their tests.\n"}

    found = dead(review_of(repo, naming("src/helpers/") | {"src/helpers/a.py": ""}, naming(new)).findings)
    assert [each.remedy for each in found] == ["Did you mean `src/helpers/`?"] * count
    assert len(dead(review_of(repo, {}, naming("src/helpers/")).fixed)) == count


def test_a_folder_whose_files_have_moved_on_is_not_followed(repo):
    repo.commit({"CLAUDE.md": "Start from `old/forms/`.\n", "old/forms/tax.json": CODE})
    review_of(
        repo,
        {"old/forms/tax.json": None, "kit/tax.json": CODE, "kit/notes.txt": "Kept.\n"},
        {"kit/tax.json": None, "kit/forms2/tax.json": CODE},
    )
    [finding] = dead(findings_in(repo, {}))
    assert not finding.fixes


def test_an_example_is_not_rewritten(repo):
    files = {"CLAUDE.md": "Drop the folder (e.g., `notes/plan.md` gives `plan`).\n"}
    assert not any(each.fixes for each in after_a_move(repo, files, "notes/plan.md", "docs/plan.md"))
    assert not dead(findings_in(repo, {}))


def test_a_rule_for_a_clients_own_folder_stays_when_that_is_emptied(repo):
    rule = '---\npaths:\n  - "kit/**"\n  - ".claude/commands/**"\n---\nBe brief.\n'
    assert not after_a_move(repo, {".claude/rules/a.md": rule}, ".claude/commands/go.md", "kit/go.md")
