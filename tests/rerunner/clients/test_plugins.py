"""Plugins, marketplaces and stand-alone skills. `make live` compares many more with the real client."""

import json
import shutil

import pytest

from tests.support.repo import CHECKOUT
from tests.support.setups import context_of, findings_in, hooks, made_up_key, rerunner, review_of, skill

MARKETPLACE = ".claude-plugin/marketplace.json"
MANIFEST = "p/.claude-plugin/plugin.json"
HOOKS = "p/hooks/hooks.json"
SETTINGS = ".claude/settings.json"


def marketplace(*entries):
    return {"name": "shop", "owner": {"name": "o"}, "plugins": list(entries)}


def enabling(name, path="./"):
    source = {"source": {"source": "directory", "path": path}}
    return {"extraKnownMarketplaces": {"shop": source}, "enabledPlugins": {f"{name}@shop": True}}


def calling_it(key, enabled):
    known = enabling("lint")["extraKnownMarketplaces"]["shop"]
    return {SETTINGS: {"extraKnownMarketplaces": {key: known}, "enabledPlugins": {enabled: True}}}


LINT = {"name": "lint", "source": "./p"}
PLUGIN = {
    MARKETPLACE: marketplace(LINT),
    MANIFEST: {"name": "lint"},
    "p/skills/fix/SKILL.md": skill("Fixes.", "allowed-tools: Bash(ruff:*), Read\n").replace("deploy", "fix"),
    "p/commands/go.md": "Go.\n",
    "p/agents/scout.md": skill("Looks.", "tools: Read, Grep\n"),
    HOOKS: hooks('sh "${CLAUDE_PLUGIN_ROOT}/check.sh"'),
    "p/.mcp.json": {"db": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/db.js"]}},
    "p/check.sh": "true\n",
    "p/db.js": "",
}


def test_every_part_of_a_published_plugin_is_in_the_context(repo):
    context = context_of(repo, PLUGIN)
    assert [(each.kind, each.name, each.tools) for each in context.listings] == [
        ("command", "lint:go", None),
        ("skill", "lint:fix", None),
        ("sub-agent", "lint:deploy", ("Read", "Grep")),
    ]
    assert [each.owner for each in (*context.hooks, *context.mcp_servers)] == ["plugin lint"] * 2
    assert [(each.rule, each.owner) for each in context.permissions] == [
        ("Bash(ruff:*)", "skill lint:fix"),
        ("Read", "skill lint:fix"),
    ]
    assert (set(context.texts), context.problems, context.start_tokens) == (set(PLUGIN), (), 0)
    assert "lint:fix" in rerunner(repo, "context")


def test_an_enabled_plugin_loads_at_the_start(repo):
    context = context_of(repo, PLUGIN | {SETTINGS: enabling("lint")})
    assert ({each.when for each in context.listings}, context.problems) == ({"start"}, ())
    assert [each.command for each in context.hooks if each.type == "plugin"] == [
        "lint@shop",
        "shop: directory ./",
    ]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({MARKETPLACE: "{"}, f"invalid-plugin {MARKETPLACE}"),
        ({MARKETPLACE: {"name": "shop", "plugins": [LINT]}}, f"invalid-plugin {MARKETPLACE}"),
        ({MARKETPLACE: marketplace(LINT | {"source": "p"})}, f"invalid-plugin {MARKETPLACE}"),
        ({MARKETPLACE: marketplace(LINT, "x")}, f"invalid-plugin {MARKETPLACE}"),
        ({MARKETPLACE: marketplace(LINT | {"source": "./q"})}, f"missing-file {MARKETPLACE}"),
        ({MARKETPLACE: marketplace(LINT | {"skills": ["./gone"]})}, f"missing-file {MARKETPLACE}"),
        (
            {MARKETPLACE: marketplace(LINT | {"strict": False, "skills": "./skills"})},
            f"invalid-plugin {MARKETPLACE}",
        ),
        ({MANIFEST: {"name": "lint", "agents": "./agents"}}, f"invalid-plugin {MANIFEST}"),
        ({MANIFEST: {"name": "lint", "skills": "./../x"}}, f"invalid-plugin {MANIFEST}"),
        ({HOOKS: hooks("true")["hooks"]}, f"invalid-plugin {HOOKS}"),
        ({HOOKS: {"hooks": {"Stop": [{"hooks": [{"type": "json"}]}]}}}, f"invalid-settings {HOOKS}"),
        ({HOOKS: hooks("sh '${CLAUDE_PLUGIN_ROOT}/check.sh'")}, f"missing-file {HOOKS}"),
        ({"p/check.sh": None}, f"missing-file {HOOKS}"),
        ({"p/db.js": None}, "missing-file p/.mcp.json"),
        ({"p/skills/fix/notes.md": "a\u202eb"}, "hidden-unicode p/skills/fix/notes.md"),
        ({"p/commands/go.md": made_up_key("ghp_", 36)}, "secret p/commands/go.md"),
        ({SETTINGS: enabling("lnt")}, f"invalid-plugin {SETTINGS}"),
        ({SETTINGS: enabling("lint", "./gone")}, f"missing-file {SETTINGS}"),
    ],
)
def test_a_change_that_breaks_a_plugin_blocks(repo, change, expected):
    findings = findings_in(repo, PLUGIN | change)
    assert [f"{each.id} {each.file}" for each in findings if each.blocks] == [expected]


RUN_BUILT = 'node "${CLAUDE_PLUGIN_ROOT}/dist/built.js"'
BUILT = {HOOKS: hooks(RUN_BUILT), ".gitignore": "dist\n"}


def test_an_ignored_build_that_an_installed_plugin_lacks_warns(repo):
    [finding] = findings_in(repo, PLUGIN | BUILT)
    assert (finding.id, finding.file, finding.blocks) == ("missing-file", HOOKS, False)
    assert "installed from git with no build" in finding.message


@pytest.mark.parametrize(
    "change",
    [
        {HOOKS: hooks('"$CLAUDE_PROJECT_DIR/theirs.sh" && sh scripts/theirs.sh')},
        BUILT | {MARKETPLACE: marketplace({"name": "lint", "source": {"source": "npm", "package": "lint"}})},
        BUILT | {HOOKS: hooks(f"npm run build && {RUN_BUILT}", "SessionStart", "startup")},
        {MARKETPLACE: marketplace(LINT, {"name": "far", "source": {"source": "github", "repo": "a/b"}})},
        {"tests/fixtures/bad/.claude-plugin/plugin.json": "{", "tests/bad/SKILL.md": "x"},
        {"docs/ja/skills/deploy/SKILL.md": "A translation."},
        {".claude-plugin/plugin.json": {"name": "root"}, ".mcp.json": {"db": {"command": "db"}}},
        {MANIFEST: '\ufeff{\r\n"name": "lint", "icon": "x"}\r\n'},
        {"marketplace.json": marketplace(LINT)},
        {"p/other/SKILL.md": skill("x").replace("deploy", "other")},
        {SETTINGS: {"enabledPlugins": {"lint@elsewhere": True, "lint@shop": True, "lint@lint": False}}},
        calling_it("alias", "lint@shop"),
    ],
)
def test_what_may_work_is_no_finding(repo, change):
    assert findings_in(repo, PLUGIN | change) == ()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({MANIFEST: {"name": "lint", "agents": []}}, "ignored-setting p/agents/scout.md"),
        ({"p/.claude-plugin/commands/a.md": "x"}, "ignored-setting p/.claude-plugin/commands/a.md"),
        ({"p/skills/a/b/SKILL.md": skill("x")}, "dropped-definition p/skills/a/b/SKILL.md"),
        ({"p/skills/a/skill.md": skill("x")}, "dropped-definition p/skills/a/skill.md"),
        ({"skills/a/skill.md": skill("x")}, "letter-case skills/a/skill.md"),
        ({"p/agents/scout.md": skill("x", "a:\n- *b\n")}, "frontmatter p/agents/scout.md"),
        ({HOOKS: hooks("sh ./check.sh")}, f"idle-guard {HOOKS}"),
        ({SETTINGS: {"enabledPlugins": {"lint@lint": True}}}, f"ignored-setting {SETTINGS}"),
        (calling_it("shop", "lint@shpo"), f"ignored-setting {SETTINGS}"),
        (calling_it("alias", "lint@alias"), f"ignored-setting {SETTINGS}"),
    ],
)
def test_a_part_that_the_client_passes_over_warns(repo, change, expected):
    assert [f"{each.id} {each.file}" for each in findings_in(repo, PLUGIN | change)] == [expected]


@pytest.mark.parametrize(
    ("files", "expected", "mended"),
    [
        ({"marketplace.json": marketplace(LINT)}, "misplaced-file", {MARKETPLACE: marketplace(LINT)}),
        ({"p/deploy/SKILL.md": skill("x")}, "ignored-setting", {MANIFEST: {"name": "lint", "skills": "./"}}),
    ],
)
def test_what_lies_at_a_root_warns_until_the_client_finds_it(repo, files, expected, mended):
    findings = findings_in(repo, {MANIFEST: {"name": "lint"}} | files)
    assert [(each.id, each.file, each.blocks) for each in findings] == [(expected, *files, False)]
    assert findings_in(repo, mended) == ()


def test_an_old_fault_stays_old_when_its_entry_moves(repo):
    bad = [
        {"name": "a", "source": "a"},
        {"name": "b", "source": "./p", "version": 1},
        {"name": "c", "source": "./c"},
    ]
    review = review_of(
        repo, PLUGIN | {MARKETPLACE: marketplace(*bad)}, {MARKETPLACE: marketplace(LINT, *bad)}
    )
    assert [each.new for each in review.findings] == [False] * 3


def test_this_repositorys_own_plugins_pass(repo):
    for name in (".claude-plugin", "plugins"):
        shutil.copytree(CHECKOUT / name, repo.path / name)
    published = json.loads((CHECKOUT / MARKETPLACE).read_text())["plugins"]
    assert {each.owner for each in context_of(repo, {}).hooks} == {
        f"plugin {each['name']}" for each in published
    }
    assert rerunner(repo, "check", "--json")["findings"] == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Steps.\n", "no frontmatter"),
        (skill("Note: this."), "not valid YAML"),
        ("---\ndescription: x\n---\n", "no `name`"),
        ("---\nname: deploy\n---\n", "no `description`"),
        (skill("x").replace("deploy", "ship"), "not that of its folder"),
        (skill("x").replace("deploy", "Deploy"), "name is not valid"),
        (skill("x").replace("deploy", "de--ploy"), "name is not valid"),
        (skill("x" * 1025), "1,025 characters"),
        (skill("x", "compatibility: [a]\n"), "not text"),
        (skill("x", "metadata: a\n"), "not a table"),
    ],
)
def test_a_stand_alone_skill_is_held_to_the_specification(repo, text, words):
    findings = [
        each for each in findings_in(repo, {"skills/deploy/SKILL.md": text}) if each.id == "skill-spec"
    ]
    assert [(words in each.message, each.blocks) for each in findings] == [(True, False)]


@pytest.mark.parametrize("folder", ["", "deploy/", "skills/.curated/deploy/"])
def test_a_sound_stand_alone_skill_is_listed_with_its_own_files(repo, folder):
    text = "\ufeff" + skill("x" * 1024).replace("\n", "\r\n")
    files = {f"{folder}SKILL.md": text, f"{folder}references/a/SKILL.md": "A part.", "src/a.py": ""}
    context = context_of(repo, files)
    assert [(each.name, each.when) for each in context.listings] == [("deploy", "on-demand")]
    assert (context.companions, context.problems) == ((f"{folder}references/a/SKILL.md",), ())
