"""What blocks, what only warns, and what is left alone."""

import base64
import json
import os
import string

import pytest

from reran_core.secrets import find_secrets, mask
from rerunner.review.findings import CHECKS, PROBE_CHECKS
from rerunner.setup.records import ProblemKind
from rerunner.setup.yaml_values import parse_yaml
from tests.support.setups import Link, findings_in, hooks, made_up_key, rule, run_rerunner, skill

SETTINGS = ".claude/settings.json"
RULE = ".claude/rules/r.md"
MDC = ".cursor/rules/r.mdc"
SKILL = ".claude/skills/deploy/SKILL.md"
BOMB = "a0: &a0 [x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))
SCRIPT = '"$CLAUDE_PROJECT_DIR"/a.sh'
SOURCES = {"src/a.ts": "", "app/[id]/page.tsx": ""}


def servers(**entries):
    return {"mcpServers": entries}


# The files, then the one finding's id and place.
FAULTS = [
    ({".claude-plugin/plugin.json": "{"}, "invalid-plugin .claude-plugin/plugin.json:1"),
    ({RULE: "---\ndescription: API --- rules\npaths: src/**\n---\nx"}, f"rule-frontmatter {RULE}:2"),
    ({RULE: rule("|\n  src/**\n  app/**")}, f"rule-frontmatter {RULE}:2"),
    ({SETTINGS: {"hooks": hooks("true")["hooks"]["PreToolUse"]}}, f"invalid-settings {SETTINGS}:2"),
    ({SETTINGS: {"hooks": "x"}}, f"invalid-settings {SETTINGS}:2"),
    ({".codex/config.toml": 'model_context_window = "big"'}, "invalid-settings .codex/config.toml:1"),
    ({"CLAUDE.md": "---\nx: y\n---\nSee\n@docs/gone.md.\n"}, "broken-import CLAUDE.md:5"),
    ({"CLAUDE.md": "@Docs.md\n", "docs.md": "x"}, "broken-import CLAUDE.md:1"),
    ({"a/GEMINI.md": "x\n@./gone.md\n"}, "broken-import a/GEMINI.md:2"),
    ({"GEMINI.md": "Read @a.md.\n", "a.md": "x"}, "broken-import GEMINI.md:1"),
    ({SETTINGS: hooks('python3 "$CLAUDE_PROJECT_DIR"/tools/gone.py')}, f"missing-file {SETTINGS}:9"),
    ({SETTINGS: hooks("cd $CLAUDE_PROJECT_DIR && ./gone.sh | tee")}, f"missing-file {SETTINGS}:9"),
    ({SETTINGS: hooks("uv run --script gone.py")}, f"missing-file {SETTINGS}:9"),
    ({SETTINGS: hooks("$CLAUDE_PROJECT_DIR/tools/gone")}, f"missing-file {SETTINGS}:9"),
    ({SETTINGS: hooks("FOO=1 node 'my tools/gone.js' || exit 2")}, f"missing-file {SETTINGS}:9"),
    (
        {".codex/hooks.json": hooks('"$(git rev-parse --show-toplevel)/gone"')},
        "missing-file .codex/hooks.json:9",
    ),
    ({".gemini/settings.json": hooks("sh gone.sh", "BeforeTool")}, "missing-file .gemini/settings.json:9"),
    ({".mcp.json": servers(s={"command": "node", "args": ["tools/gone.js"]})}, "missing-file .mcp.json:3"),
    ({"opencode.json": {"instructions": ["gone.md"]}}, "missing-file opencode.json:3"),
    ({"CLAUDE.md": Link("gone.md")}, "broken-link CLAUDE.md:1"),
    ({"CLAUDE.md": Link("CLAUDE.md")}, "broken-link CLAUDE.md:1"),
    ({".claude/skills/s": Link("../../gone")}, "broken-link .claude/skills/s:1"),
    ({"AGENTS.md": "x\ny\U000e0041\n"}, "hidden-unicode AGENTS.md:2"),
    (
        {SKILL: skill("x"), ".claude/skills/deploy/a.md": "\u202e"},
        "hidden-unicode .claude/skills/deploy/a.md:1",
    ),
    ({SETTINGS: '{\n"model": "x",\n}'}, f"invalid-settings {SETTINGS}:2"),
    ({SETTINGS: {"permissions": {"deny": "Bash"}}}, f"invalid-settings {SETTINGS}:3"),
    ({SETTINGS: {"permissions": {"defaultMode": "yolo"}}}, f"invalid-settings {SETTINGS}:3"),
    ({SETTINGS: {"hooks": {"Stop": [{"hooks": [{"type": "command"}]}]}}}, f"invalid-settings {SETTINGS}:6"),
    ({SETTINGS: "[]"}, f"invalid-settings {SETTINGS}:1"),
    ({".codex/config.toml": "\nmodel = 3\n"}, "invalid-settings .codex/config.toml:2"),
    ({".gemini/settings.json": "\ufeff{}"}, "invalid-settings .gemini/settings.json:1"),
    (
        {".cursor/hooks.json": {"version": 1, "hooks": {"stop": [{}]}}},
        "invalid-settings .cursor/hooks.json:5",
    ),
    ({".mcp.json": {"s": {"command": "x"}}}, "invalid-mcp .mcp.json:1"),
    ({".mcp.json": servers(s={"url": "https://example.com"})}, "invalid-mcp .mcp.json:3"),
    ({".mcp.json": servers(s={"args": []})}, "invalid-mcp .mcp.json:3"),
    ({".cursor/mcp.json": "{"}, "invalid-mcp .cursor/mcp.json:1"),
    ({RULE: rule("\n  - **/*.ts")}, f"rule-frontmatter {RULE}:3"),
    ({RULE: "---\nglobs: src/**\n---\nx"}, f"rule-frontmatter {RULE}:2"),
    ({RULE: "---\npaths: src/**\nx"}, f"rule-frontmatter {RULE}:1"),
    ({RULE: "\n" + rule("src/**")}, f"rule-frontmatter {RULE}:1"),
    ({RULE: rule("3")}, f"rule-frontmatter {RULE}:2"),
    ({RULE: rule('\n  - "*.ts"\n  - "./src/**"')}, f"rule-frontmatter {RULE}:4"),
    ({RULE: rule('"app/[id]/*"')}, f"rule-frontmatter {RULE}:2"),
    ({RULE: rule("[**/*.ts]")}, f"rule-frontmatter {RULE}:2"),
    ({MDC: "---\nglob: src/**\n---\nx"}, f"rule-frontmatter {MDC}:2"),
    ({"CLAUDE.md": "x" * (4 * 1024 * 1024 + 1)}, "over-limit CLAUDE.md:1"),
]
DOUBTS = [
    ({".claude/claude.md": "a"}, "letter-case"),
    ({SKILL: skill("Ships.") + "!`gh pr list`"}, "inline-command"),
    ({"skills/other/SKILL.md": skill("Ships.")}, "skill-spec"),
    ({SETTINGS: hooks("true", matcher="bash")}, "idle-guard"),
    ({SKILL: skill("Deploy --- prod only", "disable-model-invocation: true\n")}, "frontmatter"),
    ({SETTINGS: hooks("true", matcher="Bash(")}, "ignored-setting"),
    ({SETTINGS: hooks("true", matcher="Bash(git:*)")}, "ignored-setting"),
    ({"CLAUDE.md": "@文档/规范.md\n", "文档/规范.md": "x"}, "import-not-loaded"),
    ({"CLAUDE.md": "x\n" * 201}, "long-file"),
    ({RULE: rule("gone/**")}, "rule-matches-nothing"),
    ({SKILL: skill("x" * 1600)}, "description-cut"),
    ({SETTINGS: hooks(SCRIPT), "a.sh": "true\n"}, "not-executable"),
    ({SETTINGS: hooks(f"sh {SCRIPT}"), "a.sh": b"true\r\n"}, "crlf-script"),
    ({"CLAUDE.md": "@a.png\n", "a.png": b"\x89PNG"}, "import-not-loaded"),
    ({"CLAUDE.md": "@~/mine.md\n"}, "import-not-loaded"),
    ({"CLAUDE.md": "@a.md\n", "a.md": "@CLAUDE.md\n"}, "import-cycle"),
    ({"CLAUDE.md": Link("../outside.md")}, "outside-link"),
    ({"CLAUDE.md": "café\n".encode("latin-1")}, "not-text"),
    ({"CLAUDE.md": "Be brief.\n".encode("utf-16")}, "not-text"),
    ({"CLAUDE.md": bytes(range(256))}, "not-text"),
    ({"CLAUDE.md": f"{'<' * 7} HEAD\nBe brief.\n{'=' * 7}\nBe kind.\n{'>' * 7} main\n"}, "merge-conflict"),
    ({RULE: rule("src/**").replace("\n", "\r")}, "frontmatter"),
    ({SKILL: f"---\n{BOMB}---\nx"}, "too-large"),
    ({RULE: f"---\n{BOMB}---\nx"}, "too-large"),
    ({SETTINGS: "[" * 100_000}, "too-large"),
    ({SETTINGS: {"model": "sonet"}}, "unknown-name"),
    ({".claude/hooks.json": hooks("true")}, "misplaced-file"),
    ({SETTINGS: hooks("sh a.sh"), "a.sh": "true\n"}, "fragile-path"),
    ({".claude/agents/a.md": "---\nname: a\n---\nx"}, "dropped-definition"),
    ({SETTINGS: {"claudeMdExcludes": ["docs/CLAUDE.md"]}}, "ignored-setting"),
    ({SETTINGS: '{"model": "a", "model": "b"}'}, "ignored-setting"),
    ({SETTINGS: {"permisions": {}}}, "unknown-key"),
    ({".codex/config.toml": "[mcpServers.x]\n"}, "unknown-key"),
    ({SETTINGS: hooks("true", "AfterFutureThing")}, "unknown-event"),
    ({"rerunner.toml": '[[waiver]]\nid = "secret"\nreason = "old"\n'}, "unused-waiver"),
]
SOUND = [
    {SETTINGS: {"cleanupPeriodDays": 30.0, "hooks": []}},
    {SETTINGS: hooks("true", matcher="mcp__(?<server>a|b)__.*|Bash(Output)?")},
    {RULE: "---\npaths: src/**\n----\nOne.\n\n---\nTwo.\n"},
    {"CLAUDE.md": "@./équipe.md, or ask @émile.\n", "équipe.md": "x"},
    {".codex/config.toml": '[tui]\ntheme = "dark"\n'},
    {RULE: rule("**/*.ts")},
    {MDC: "---\nglobs: *.ts\n---\nx"},
    {SKILL: skill("Deploys. note: x")},
    {RULE: "---\nglobs: src/**\nalwaysApply: true\n---\nx"},
    {RULE: "---\n\nA rule that starts with a line.\n"},
    {"CLAUDE.md": "\ufeff# Title\r\n@a.md\r\n", "a.md": "x"},
    {"CLAUDE.md": "@CLAUDE.mine.md\n", ".gitignore": "*.mine.md\n"},
    {"CLAUDE.md": "Use @types/node, @/components/button, @example.com and @pytest.mark.slow.\n"},
    {SETTINGS: "\ufeff{}"},
    {SETTINGS: hooks("[ -x ./mine.sh ] && ./mine.sh")},
    {SETTINGS: hooks("cd web && ./check.sh")},
    {SETTINGS: hooks("node_modules/.bin/eslint src/gone.ts; /usr/bin/true; ~/x.sh; $TOOLS/x.sh")},
    {SETTINGS: hooks("python3 -m tools.check && bash -c 'echo a/b.sh' && npx @acme/tool.js")},
    {SETTINGS: hooks(SCRIPT), "a.sh": "#!/bin/sh\nprintf '\x1b[31m'\n"},
    {".mcp.json": servers(s={"command": "node", "args": ["dist/s.js"]}), ".gitignore": "dist/\n"},
    {
        ".mcp.json": servers(
            s={"command": "npx", "args": ["-y", "@acme/s"], "env": {"TOKEN": "${GITHUB_TOKEN}"}}
        )
    },
    {"CLAUDE.md": "API_KEY=sk-ant-your-key-here-xxxxxxxx\npostgres://me:secret1@localhost/db\n"},
    {"AGENTS.md": "می\u200cخواهم \U0001f3f3\ufe0f\u200d\U0001f308 1\ufe0f\u20e3\n"},
    {"CLAUDE.md": "## \ufe0f Usage[\u200b](#usage)\n```\n\u200e```sh\n```\n"},
    {"AGENTS.md": "x" * 20_000, ".packed/AGENTS.md": "x" * 20_000},
    {".codex/config.toml": 'model_verbosity = "low"\nmodel_reasoning_effort = "low"\n'},
]
KEYS = [
    made_up_key("ghp_", 36),
    made_up_key("sk-ant-api03-", 80),
    made_up_key("AKIA", 16, string.ascii_uppercase + "234567"),
    made_up_key("glpat-", 20),
    made_up_key("sk_live_", 24),
]


@pytest.mark.parametrize(("files", "expected"), FAULTS, ids=[expected for _, expected in FAULTS])
def test_a_fault_blocks(repo, files, expected):
    [finding] = [each for each in findings_in(repo, SOURCES | files) if each.blocks]
    assert f"{finding.id} {finding.file}:{finding.line}" == expected
    assert all(text.endswith((".", "?")) for text in (finding.message, finding.effect, finding.remedy))


@pytest.mark.parametrize(("files", "expected"), DOUBTS, ids=[expected for _, expected in DOUBTS])
def test_a_doubt_only_warns(repo, files, expected):
    assert [(each.id, each.blocks) for each in findings_in(repo, SOURCES | files)] == [(expected, False)]


@pytest.mark.parametrize("files", SOUND)
def test_a_sound_set_up_has_no_finding(repo, files):
    assert findings_in(repo, SOURCES | files) == ()


def test_every_check_is_tested_here():
    elsewhere = {"secret", "dead-reference", "widened", *PROBE_CHECKS}
    tested = {expected.split()[0] for _, expected in (*FAULTS, *DOUBTS)} | elsewhere
    assert tested == set(CHECKS) >= set(ProblemKind)


def test_handles_addresses_and_annotations_are_no_imports(repo):
    text = "Ping @maria or ops@example.com; use @acme/ui and @Override\n\n"
    text += "```\n@app.route\n```\n\n@docs/gone.md\n"
    [finding] = findings_in(repo, {"CLAUDE.md": text})
    assert (finding.blocks, finding.line, "docs/gone.md" in finding.message) == (True, 7, True)


def test_only_the_joiner_outside_an_emoji_is_hidden(repo):
    [finding] = findings_in(repo, {"CLAUDE.md": "\U0001f469\u200d\U0001f52c\n\u26a0\ufe0f\nde\u200dploy\n"})
    assert (finding.line, finding.column, "U+200D" in finding.message) == (3, 3, True)


def test_a_misspelt_event_is_given_its_likely_spelling(repo):
    [finding] = findings_in(repo, {SETTINGS: hooks("true", "PreToolUze")})
    assert (finding.blocks, finding.remedy) == (False, "Did you mean `PreToolUse`?")


def test_a_fault_that_two_agents_meet_is_one_finding(repo):
    [finding] = findings_in(repo, {"AGENTS.md": "a\u200bb\n", "CLAUDE.md": Link("AGENTS.md")})
    assert (finding.file, finding.agents) == ("AGENTS.md", ("claude-code", "codex"))


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:4])
def test_a_secret_blocks_and_is_never_printed(repo, key):
    repo.commit({"CLAUDE.md": f"Old: {key[:-1]}A\n", "a.md": "x\n"})
    files = {
        "CLAUDE.md": f"Use {key} here.\n@{key}.md\n",
        SKILL: skill(f"{'x' * 1515} {key}"),
        SETTINGS: hooks(f"curl -H 'Authorization: Bearer {key}'")
        | {"permissions": {"allow": [f"Bash({key})"]}},
        ".claude/settings.local.json": {"permissions": {"defaultMode": f"{'x' * 45} {key}"}},
        ".mcp.json": servers(s={"command": "x", "args": ["--token", key], "env": {"A": key}}),
    }
    blocking = {each.file for each in findings_in(repo, files) if each.id == "secret" and each.blocks}
    assert blocking == set(files)
    formats = [("diff", "--format", name) for name in ("text", "markdown", "json", "sarif")]
    for arguments in (*formats, ("context",), ("context", "--json")):
        done = run_rerunner(repo, *arguments)
        assert done.returncode in (0, 1)
        assert key[:-1] not in done.stdout + done.stderr, arguments


@pytest.mark.parametrize(
    ("prefix", "length"),
    [
        ("sk-or-v1-", 64), ("sk-proj-", 60), ("sk-", 48), ("AIza", 35), ("GOCSPX-", 28), ("hf_", 34),
        ("gsk_", 52), ("xai-", 80), ("pplx-", 48), ("github_pat_", 82), ("pypi-AgE", 70), ("lin_api_", 40),
        ("ntn_", 46), ("figd_", 40), ("sntryu_", 64), ("sbp_", 40), ("ATATT3", 90), ("sq0csp-", 43),
        ("xoxb-123456789012-", 24), ("https://me:", 20), ("password = ", 32),
        ("-----BEGIN RSA PRIVATE KEY-----\n", 64),
    ],
)  # fmt: skip
def test_each_form_of_secret_is_found(prefix, length):
    key = made_up_key(
        prefix, length, "0123456789abcdef" if "-or-" in prefix else string.ascii_letters + string.digits
    )
    text = f"Some words.\n{key}{'@db.acme.io' * prefix.startswith('https')}\n"
    assert len(find_secrets(text)) == 1
    assert key[-12:] not in mask(text)


def test_a_link_out_of_the_repository_is_never_read(repo, tmp_path):
    (tmp_path / "outside.md").write_text("private words\n")
    repo.commit()
    links = {
        "CLAUDE.md": Link(str(tmp_path / "outside.md")),
        ".claude/rules": Link("../.."),
        "l.md": Link(".."),
    }
    findings = findings_in(repo, links | {"GEMINI.md": "@../outside.md @l.md/outside.md\n"})
    assert {each.id for each in findings} == {"outside-link", "import-not-loaded"}
    assert "private words" not in run_rerunner(repo, "diff").stdout
    listed = json.loads(run_rerunner(repo, "context", "--json").stdout)["files"]
    assert [file["path"] for file in listed] == ["GEMINI.md"]


def test_folder_links_in_a_circle_and_a_named_pipe_end_quickly(repo):
    os.mkfifo(repo.path / "CLAUDE.md")
    assert (
        findings_in(repo, {RULE: "x", ".claude/rules/again": Link("."), ".claude/skills/up": Link("..")})
        == ()
    )
    assert run_rerunner(repo, "context").returncode == 0


def test_nothing_from_the_repository_is_run(repo):
    repo.commit({".gitattributes": "* filter=x diff=x\n", "CLAUDE.md": "a\n"})
    for key in ("filter.x.clean", "filter.x.smudge", "diff.x.textconv", "core.fsmonitor"):
        repo.git("config", key, "touch ran")
    findings_in(
        repo,
        {SETTINGS: hooks("$(touch ran)/a.sh"), ".mcp.json": servers(s={"command": "touch", "args": ["ran"]})},
    )
    repo.write("CLAUDE.md", "b\n")
    repo.write("yaml.py", "open('ran', 'w')\n")
    assert repo.run("rerunner", "diff").returncode == 0
    assert not (repo.path / "ran").exists()


def test_a_key_in_a_skills_own_tests_only_warns(repo):
    files = {SKILL: skill("Ships."), ".claude/skills/deploy/tests/test_a.py": KEYS[0]}
    assert [(each.id, each.blocks) for each in findings_in(repo, files)] == [("secret", False)]


def test_a_hidden_character_warns_in_a_skills_fixture_and_blocks_in_a_skill_named_test(repo):
    files = {
        SKILL: skill("Ships."),
        ".claude/skills/deploy/tests/fixtures/a.md": "a\u202e\n",
        ".claude/skills/deploy/scripts/clean.test.ts": "a\u202e\n",
        ".claude/skills/test/SKILL.md": "Steps.\n",
        ".claude/skills/test/notes.md": "a\u202e\n",
    }
    found = [each for each in findings_in(repo, files) if each.id == "hidden-unicode"]
    assert [(each.file.rpartition("/")[2], each.blocks) for each in found] == [
        ("notes.md", True),
        ("clean.test.ts", False),
        ("a.md", False),
    ]


def test_code_that_strips_a_hidden_character_only_warns(repo):
    lines = ['a.lstrip("\ufeff")', "b.replace(/[\u200b\ufeff\\n]/g)", 'c = "\u202e"', 'd\u200b = "\u200b"']
    files = {SKILL: skill("Ships."), ".claude/skills/deploy/clean.js": "\n".join(lines)}
    assert {each.line: each.blocks for each in findings_in(repo, files)} == {1: False, 3: True}


def test_a_manuals_sample_is_no_secret_and_its_real_twin_is(repo):
    def encoded(text):
        return base64.b64encode(text.encode()).decode()

    def token(issuer):
        parts = (json.dumps(each, separators=",:") for each in ({"alg": "HS256"}, {"iss": issuer, "a": 1}))
        return ".".join([*(encoded(each).rstrip("=") for each in parts), made_up_key("", 43)])

    key = "-----BEGIN " + "PRIVATE KEY-----\n"
    texts = {
        "sample": [key + made_up_key("MIIE", 24) + "...", token("shop-demo"), "admin:Complexpass#123"],
        "real": [key + made_up_key("MIIE", 60), token("shop"), "admin:" + made_up_key("", 20)],
    }
    files = {
        f".claude/skills/deploy/{name}.md": f"{cut}\n\n- {jwt}\n\nAuthorization: Basic {encoded(login)}\n"
        for name, (cut, jwt, login) in texts.items()
    }
    found = findings_in(repo, files | {SKILL: skill("Ships.")})
    assert [(each.id, each.file.rpartition("/")[2]) for each in found] == [("secret", "real.md")] * 3


@pytest.mark.parametrize(
    ("settings", "ids"),
    [
        ({"tsconfig.json": '// Aliases\n{"compilerOptions": {"paths": {"@lib/*": ["src/lib/*"]}}}'}, []),
        ({"web/tsconfig.app.json": {"compilerOptions": {"paths": {"@*": ["src/*"]}}}}, []),
        ({"vite.config.ts": "export default { resolve: { alias: { '@lib': '/src/lib' } } }"}, []),
        ({"tsconfig.json": {"compilerOptions": {"paths": {"@library/*": ["src/*"]}}}}, ["broken-import"]),
    ],
)
def test_an_alias_of_the_code_is_no_import(repo, settings, ids):
    files = {"CLAUDE.md": "Take helpers from @lib/utils.ts in new code.\n", "src/lib/utils.ts": ""}
    assert [each.id for each in findings_in(repo, files | settings)] == ids
    assert "broken-import" in [each.id for each in findings_in(repo, {"CLAUDE.md": "@lib/notes.md\n"})]


@pytest.mark.parametrize(
    ("target", "fault"),
    [
        ("../shared.json\n", "ends in a line break"),
        ('{"permissions": {"deny": ["Read(/etc/hosts)"]}}\n', "is a whole JSON document, and no path"),
        ("# Rules\n\nBe brief.\n", "is several lines of text, and no path"),
    ],
)
def test_a_link_that_was_edited_like_a_file_is_said_to_be(repo, target, fault):
    [finding] = findings_in(repo, {".claude/settings.json": Link(target), "shared.json": {}})
    assert (finding.id, finding.message) == ("broken-link", f"The link's target {fault}.")


MANUAL = ".claude/skills/deploy/references/api.md"
MADE_UP_PASSWORD = made_up_key("api_key = ", 32)


@pytest.mark.parametrize(
    ("files", "blocks"),
    [
        ({MANUAL: MADE_UP_PASSWORD}, False),
        ({MANUAL: KEYS[0]}, True),
        ({MANUAL: f"Example: {KEYS[0]}"}, False),
        ({"CLAUDE.md": MADE_UP_PASSWORD}, False),
        ({".mcp.json": servers(s={"command": "s", "env": {"API_KEY": made_up_key("", 32)}})}, True),
        ({SKILL: skill("Ships.") + f"```js\nkey = '{KEYS[0]}'\n```\n"}, False),
        ({"CLAUDE.md": "Attach files with @, as in e.g. @docs/plan.md\n"}, False),
        ({"CLAUDE.md": "Types come from @src/types.ts these days.\n"}, False),
        ({"CLAUDE.md": "@src/types.ts\n"}, True),
        ({"CLAUDE.md": "See @README for more.\n", "README.md": "x", "a/README.md": "x"}, True),
        ({MANUAL: "Usage\u200b\n"}, False),
        ({MANUAL: "Usage\U000e0041\n"}, True),
        ({MANUAL: "Usage" + "\u200b\u200c" * 4}, True),
        ({"templates/app/CLAUDE.md": "@docs/style.md\n"}, False),
        ({"app/CLAUDE.md": "@docs/style.md\n"}, True),
        ({"CLAUDE.md": "@a.md\n@b/c.md\n", "a.md": "x", "b/c.md": "@a.md\n"}, False),
        ({"p/.claude-plugin/plugin.json": {"name": "p", "commands": "./commands"}, "p/hooks/a": ""}, False),
    ],
)
def test_only_a_sure_loss_blocks(repo, files, blocks):
    assert [each.blocks for each in findings_in(repo, {SKILL: skill("Ships.")} | files)] == [blocks]


@pytest.mark.parametrize(
    "files",
    [
        {MANUAL: f"```sh\n{MADE_UP_PASSWORD}\n```\n"},
        {"CLAUDE.md": f"![Stars](https://badges.dev/a.svg?token={made_up_key('', 32)})\n"},
        {"CLAUDE.md": "Use GOCSPX-" + string.ascii_lowercase + "01.\n"},
    ],
)
def test_a_manuals_value_and_a_badges_token_are_no_finding(repo, files):
    assert findings_in(repo, {SKILL: skill("Ships.")} | files) == ()


def test_an_emoji_that_is_escaped_as_in_json_is_valid_frontmatter(repo):
    text = skill("x", 'metadata: {"emoji": "\\ud83e\\udd9e"}\n')
    assert not findings_in(repo, {"skills/deploy/SKILL.md": text})
    assert parse_yaml("- \"\\ud83e\\udd9e\"\n- '\\ud83e\\udd9e'") == ["\U0001f99e", "\\ud83e\\udd9e"]


@pytest.mark.parametrize(
    ("more", "found"),
    [("version: 1.7.1\n  you ship.\n", ["run-on"]), ("  you ship.\nversion: 1.7.1\n  # Raise it.\n", [])],
)
def test_a_description_that_runs_on_below_another_key_warns(repo, more, found):
    findings = findings_in(repo, {".claude/skills/deploy/SKILL.md": skill("Use when", more)})
    assert [each.subject for each in findings] == found
