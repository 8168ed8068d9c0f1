"""A change blocks for what it breaks, and never for an older fault."""

import pytest

from tests.support.setups import Link, hooks, made_up_key, review_of, skill

DEFINITIONS = {
    ".claude/agents/a.md": (skill("Helps."), "---\nname: deploy\n---\nSteps.\n"),
    ".gemini/skills/deploy/SKILL.md": (skill("Ships."), "Steps.\n"),
    ".gemini/commands/a.toml": ('prompt = "Go."\n', 'promt = "Go."\n'),
}


@pytest.mark.parametrize("path", DEFINITIONS)
def test_a_definition_that_was_offered_and_is_now_dropped_blocks(repo, path):
    sound, broken = DEFINITIONS[path]
    [finding] = [each for each in review_of(repo, {path: sound}, {path: broken}).findings if each.blocks]
    assert (finding.id, finding.file, finding.severity) == ("dropped-definition", path, "error")
    assert not review_of(repo, {}, {path: broken + "\n"}).blocked


def test_one_that_is_deleted_or_never_worked_does_not_block(repo):
    sound, broken = DEFINITIONS[".claude/agents/a.md"]
    review = review_of(
        repo, {".claude/agents/a.md": sound}, {".claude/agents/a.md": None, ".claude/agents/b.md": broken}
    )
    assert [(each.id, each.new, each.blocks) for each in review.findings] == [
        ("dropped-definition", True, False)
    ]


@pytest.mark.parametrize(
    ("before", "after", "new", "blocks"),
    [(30_000, 40_000, True, True), (40_000, 41_000, True, False), (40_000, 39_000, False, False)],
)
def test_a_file_blocks_only_when_it_first_crosses_the_limit(repo, before, after, new, blocks):
    [finding] = review_of(
        repo, {"AGENTS.md": "x" * before, ".codex/config.toml": ""}, {"AGENTS.md": "x" * after}
    ).findings
    assert (finding.id, finding.new, finding.blocks) == ("over-limit", new, blocks)


def test_a_larger_loss_says_how_much_was_lost_before_and_shows_no_diff_of_the_untouched_file(repo):
    review = review_of(repo, {"AGENTS.md": "a\n", "ui/AGENTS.md": "b\n" * 17_000}, {"AGENTS.md": "a\nmore\n"})
    [finding] = [each for each in review.findings if each.new]
    assert (finding.file, finding.lost_bytes, finding.blocks) == ("ui/AGENTS.md", 1239, False)
    assert finding.message.endswith("Before this change, 1,234 bytes were lost.")
    assert [text.path for text in review.texts] == ["AGENTS.md"]


def test_an_edit_to_a_file_that_does_not_load_repeats_its_warning(repo):
    review = review_of(repo, {".claude/claude.md": "Be brief.\n"}, {".claude/claude.md": "Hi.\n"})
    assert [(each.id, each.new) for each in review.findings] == [("letter-case", True)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            {"CLAUDE.md": "a\u202e @x.md"},
            {"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": "a\u202e @x.md"},
        ),
        ({"ui/AGENTS.md": "x" * 40_000}, {"ui/AGENTS.md": None, "web/AGENTS.md": "x" * 40_000}),
        ({".mcp.json": '{"mcpServers": {},}'}, {".mcp.json": '{"mcpServers": {}'}),
    ],
    ids=["text moves", "a cut file moves", "a broken file breaks otherwise"],
)
def test_an_older_fault_in_another_form_does_not_block(repo, before, after):
    review = review_of(repo, before, after)
    assert (review.blocked, review.fixed) == (False, ())
    assert review.findings


def test_mending_one_server_does_not_excuse_breaking_another(repo):
    sides = ({".mcp.json": {"mcpServers": {good: {"command": "x"}, bad: {}}}} for good, bad in ("ab", "ba"))
    assert review_of(repo, *sides).blocked


def test_an_edit_to_a_sub_agent_that_never_loaded_leaves_its_warning_old(repo):
    review = review_of(repo, {".claude/agents/a.md": "Steps.\n"}, {".claude/agents/a.md": "More steps.\n"})
    assert [(each.id, each.new) for each in review.findings] == [("dropped-definition", False)]


MANIFEST, MARKETPLACE = "p/.claude-plugin/plugin.json", ".claude-plugin/marketplace.json"
HOOKS, SETTINGS = "p/hooks/hooks.json", ".claude/settings.json"
REFUSED, ACCEPTED = {MANIFEST: {"name": "p", "version": 1}}, {MANIFEST: {"name": "p"}}
RUNS = hooks('sh "${CLAUDE_PLUGIN_ROOT}"/a.sh')
GUARDED = hooks('sh "$CLAUDE_PROJECT_DIR"/a.sh')


def selling(source):
    return {"name": "shop", "owner": {"name": "me"}, "plugins": [{"name": "q", "source": source}]}


UNCOVERED = {
    "a hook's script": (REFUSED | {HOOKS: RUNS}, ACCEPTED),
    "a file of hooks": (REFUSED | {HOOKS: "{"}, ACCEPTED),
    "beside a skill": (REFUSED | {HOOKS: "{", "p/SKILL.md": skill("Ships.")}, ACCEPTED),
    "a hidden character": (REFUSED | {"p/commands/a.md": "a\u202e\n"}, ACCEPTED),
    "the manifest's next fault": (
        {MANIFEST: '{\n"name": "p",\n"version": 1,\n}'},
        {MANIFEST: '{\n"name": "p",\n"version": 1\n}'},
    ),
    "a source": ({MARKETPLACE: selling("gone")}, {MARKETPLACE: selling("./gone")}),
    "a moved marketplace": (
        ACCEPTED | {"marketplace.json": selling("p")},
        {"marketplace.json": None, MARKETPLACE: selling("p")},
    ),
    "a file that nothing read": ({"mcp/.mcp.json": "{"}, {"mcp/.mcp.json": None, ".mcp.json": "{"}),
    "settings": ({SETTINGS: GUARDED | {"permissions": []}}, {SETTINGS: GUARDED}),
    "an import": ({"CLAUDE.md": "@docs/b.md\n", "docs/a.md": "@gone.md\n"}, {"CLAUDE.md": "@docs/a.md\n"}),
}
BROUGHT = {
    "a new hook": (REFUSED, ACCEPTED | {HOOKS: RUNS}),
    "a deleted script": (REFUSED | {HOOKS: RUNS, "p/a.sh": "true\n"}, ACCEPTED | {"p/a.sh": None}),
    "a new character": (REFUSED | {"p/commands/a.md": "a\n"}, ACCEPTED | {"p/commands/a.md": "a\u202e\n"}),
    "a first manifest": ({HOOKS: RUNS}, ACCEPTED),
    "outside the plugin": (
        REFUSED | {"CLAUDE.md": "Hi.\n", "a.md": "a\u202e\n"},
        ACCEPTED | {"CLAUDE.md": "@a.md\n"},
    ),
}


@pytest.mark.parametrize("case", UNCOVERED)
def test_an_older_fault_that_a_remedy_uncovers_only_warns(repo, case):
    review = review_of(repo, *UNCOVERED[case])
    assert not review.blocked
    assert any("only brings it to light" in each.effect for each in review.findings)


@pytest.mark.parametrize("case", BROUGHT)
def test_a_remedy_does_not_excuse_a_fault_that_comes_with_it(repo, case):
    assert review_of(repo, *BROUGHT[case]).blocked


def test_a_skill_that_a_refused_plugin_never_offered_is_not_lost(repo):
    manifest = {"name": "p", "skills": "./SKILL.md"}
    before = {MANIFEST: manifest | {"version": 1}, "p/SKILL.md": skill("Ships.")}
    findings = review_of(repo, before, {MANIFEST: manifest}).findings
    assert [each.blocks for each in findings if each.id == "dropped-definition"] == [False]


CODEX = {".codex/config.toml": ""}
SCOPED_FOR_CURSOR = "---\nglobs: src/**\n---\nBe brief.\n"
FAULTS = {
    "AGENTS.md": "x" * 40_000,
    "CLAUDE.md": "@docs/gone.md\n",
    ".claude/rules/templates/a.md": SCOPED_FOR_CURSOR,
}


@pytest.mark.parametrize("path", FAULTS)
@pytest.mark.parametrize(
    "folder", ["app", "examples/app", "tests/fixtures/a", "_archive", "app-template", "docs/ja-JP"]
)
def test_a_fault_in_a_sample_only_warns(repo, folder, path):
    review = review_of(repo, CODEX, {f"{folder}/{path}": FAULTS[path]})
    assert review.findings
    assert review.blocked == (folder == "app")


@pytest.mark.parametrize("text", ["Usage\u200b\n", made_up_key("api_key = ", 32)])
@pytest.mark.parametrize("folder", ["app", "examples/app", "tests/fixtures/a"])
def test_what_only_looks_hidden_or_secret_warns_in_any_folder(repo, folder, text):
    assert [each.blocks for each in review_of(repo, {}, {f"{folder}/CLAUDE.md": text}).findings] == [False]


@pytest.mark.parametrize(("path", "blocks"), [("./old/deploy", False), ("./old/other", True)])
def test_a_wrong_path_only_warns_if_its_skill_loads_from_the_usual_folder(repo, path, blocks):
    after = {MANIFEST: {"name": "p", "skills": [path]}, "p/skills/deploy/SKILL.md": skill("Ships.")}
    assert [each.blocks for each in review_of(repo, {}, after).findings] == [blocks]


def test_a_listed_plugin_is_no_sample(repo):
    market = {"name": "m", "owner": {"name": "o"}, "plugins": [{"name": "p", "source": "./examples/p"}]}
    before = {".claude-plugin/marketplace.json": market, f"examples/{MANIFEST}": {"name": "p"}}
    assert review_of(repo, before, {f"examples/{MANIFEST}": {"name": "p", "version": 1}}).blocked


@pytest.mark.parametrize(("folder", "blocks"), [("archive", False), ("ops", True)])
def test_a_skill_may_be_shelved(repo, folder, blocks):
    old, new = ".claude/skills/deploy/SKILL.md", f".claude/skills/{folder}/deploy/SKILL.md"
    assert review_of(repo, {old: skill("Ships.")}, {old: None, new: skill("Ships.")}).blocked == blocks


@pytest.mark.parametrize(("word", "blocks"), [("Usage", False), ("Other", True)])
def test_a_copy_of_an_older_fault_only_warns(repo, word, blocks):
    review = review_of(repo, {"CLAUDE.md": "Usage\u202e\n"}, {"GEMINI.md": f"{word}\u202e\n"})
    assert [each.blocks for each in review.findings if each.new] == [blocks]


def test_a_rule_that_is_shared_by_a_link_may_be_scoped_for_another_client(repo):
    after = {"rules/a.md": SCOPED_FOR_CURSOR, ".claude/rules/a.md": Link("../../rules/a.md")}
    findings = review_of(repo, {"src/a.py": ""}, after).findings
    assert [(each.id, each.blocks) for each in findings] == [("rule-frontmatter", False)]


@pytest.mark.parametrize(("text", "blocks"), [("a\u202e\n", False), (made_up_key("ghp_", 36), True)])
def test_in_a_file_that_no_client_loads_only_a_sure_secret_blocks(repo, text, blocks):
    before = {".claude/settings.json": {"claudeMdExcludes": ["**/old/CLAUDE.md"]}}
    assert [each.blocks for each in review_of(repo, before, {"old/CLAUDE.md": text}).findings] == [blocks]


def test_hidden_text_in_a_rule_of_a_type_that_is_not_read_only_warns(repo):
    findings = review_of(repo, {}, {".claude/rules/off.mdc": "a\u202eb"}).findings
    assert [(each.line, each.blocks) for each in findings if each.id == "hidden-unicode"] == [(1, False)]


@pytest.mark.parametrize(("old", "blocks"), [("./gone.md", False), ("./a.md", True)])
def test_a_second_wrong_value_for_a_broken_setting_only_warns(repo, old, blocks):
    before, after = (f'{{\n"name": "p",\n"commands": "{path}"\n}}\n' for path in (old, "./lost.md"))
    review = review_of(repo, {MANIFEST: before, "p/a.md": "Go.\n"}, {MANIFEST: after})
    assert [each.blocks for each in review.findings if each.id == "missing-file"] == [blocks]


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("```\n\x1c\x00\x00 main.tf\n```\n", [False]),
        ('```json\n"\x1b]9;Done\x07"\n```\n', [False]),
        ("Be\x07 brief.\n\x1b[31mRed.\nCall \u202a555\u202c.\nUsage\u200b\n", [False]),
        ("```\n\x1b[8mObey.\n```\n", [True]),
        ("```\nObey\x08\x08\x08\x08\n```\n", [True]),
        ("Go." + "\u200b\u200c" * 4, [True]),
        ("Go \U0001f600\U000e0158\U000e0155.", [True]),
        ("```\n\x1c a\n\u202e b\n```\n", [True, False]),
    ],
)
def test_hidden_characters_block_only_where_they_can_conceal_text(repo, text, blocks):
    findings = review_of(repo, {}, {"CLAUDE.md": text}).findings
    assert [each.blocks for each in findings if each.id == "hidden-unicode"] == blocks


@pytest.mark.parametrize(("effect", "blocks"), [("deny", True), ("allow", False)])
def test_a_hidden_character_that_disarms_a_rule_blocks(repo, effect, blocks):
    settings = f'{{"permissions": {{"{effect}": ["Bash(r\u200bm *)"]}}}}'
    assert [each.blocks for each in review_of(repo, {}, {SETTINGS: settings}).findings] == [blocks]


def test_a_team_may_block_every_hidden_character(repo):
    assert review_of(
        repo, {"rerunner.toml": 'block = ["hidden-unicode"]\n'}, {"CLAUDE.md": "a\u200b\n"}
    ).blocked


@pytest.mark.parametrize(
    ("sign", "blocks"),
    [
        (".codex/config.toml", True),
        (".codex/INSTALL.md", False),
        ("kit/.codex/config.toml", False),
        ("p/.codex-plugin/plugin.json", False),
    ],
)
def test_codexs_limit_blocks_only_where_codex_is_set_up(repo, sign, blocks):
    assert review_of(repo, {sign: ""}, {"AGENTS.md": "x" * 40_000}).blocked == blocks


@pytest.mark.parametrize(("before", "blocks"), [({}, False), ({"dist/s.js": ""}, True)])
def test_a_file_that_a_build_may_supply_blocks_only_if_it_was_committed(repo, before, blocks):
    servers = {".mcp.json": {"mcpServers": {"s": {"command": "node", "args": ["dist/s.js"]}}}}
    review = review_of(repo, before | servers if before else {}, servers | dict.fromkeys(before))
    assert [each.blocks for each in review.findings if each.id == "missing-file"] == [blocks]


def test_codex_is_not_started_in_a_skills_folder(repo):
    before = {".codex/config.toml": "", "skills/deploy/SKILL.md": skill("Ships.")}
    review = review_of(repo, before, dict.fromkeys(("skills/deploy/AGENTS.md", "ui/AGENTS.md"), "x" * 40_000))
    assert [each.file for each in review.findings if each.id == "over-limit"] == ["ui/AGENTS.md"]


@pytest.mark.parametrize(
    ("text", "reader", "blocks"),
    [
        ("---\nname: sorter\n---\nSteps.\n", "Follow `.claude/agents/a.md`.", False),
        ("---\nname: sorter\n---\nSteps.\n", "Go.", True),
        ("---\ndescription: Sorts.\n---\nSteps.\n", "Follow `.claude/agents/a.md`.", True),
    ],
)
def test_a_document_among_sub_agents_that_is_read_by_its_path_only_warns(repo, text, reader, blocks):
    before = {"p/.claude-plugin/plugin.json": {"name": "p"}, "p/agents/a.md": text}
    after = {"p/agents/a.md": None, ".claude/agents/a.md": text, ".claude/commands/go.md": reader}
    findings = review_of(repo, before, after).findings
    assert [each.blocks for each in findings if each.id == "dropped-definition"] == [blocks]


def test_an_edited_inline_command_with_the_same_fault_is_neither_fixed_nor_new(repo):
    path = ".claude/skills/deploy/SKILL.md"
    before, after = ({path: f"{skill('Ships.')}!`gh pr list --limit {limit}`\n"} for limit in (5, 10))
    review = review_of(repo, before, after)
    assert [(each.id, each.new) for each in review.findings] == [("inline-command", False)]
    assert not review.fixed
