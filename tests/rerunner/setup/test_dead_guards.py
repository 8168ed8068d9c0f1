"""Guards, names and files that can't act. tests/live/test_loaders_dead_guards.py asks the real clients."""

import pytest

from rerunner.report.build import build_report
from tests.support.setups import build, findings_in, hooks, rerunner, review_of, rule, skill

SETTINGS = ".claude/settings.json"
AGENT = ".claude/agents/a.md"
SKILL = ".claude/skills/deploy/SKILL.md"
PLUGIN = {"p/.claude-plugin/plugin.json": {"name": "p"}, "p/scripts/h.sh": "true\n"}
SHOP = {"name": "shop", "owner": {"name": "o"}, "plugins": [{"name": "p", "source": "./p"}]}
GUARD = 'sh "$CLAUDE_PROJECT_DIR"/g.sh'


def hook_with(event="PreToolUse", **keys):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": "true", **keys}]}]}}


def denying(*rules):
    return {SETTINGS: {"permissions": {"deny": list(rules)}}}


def shop_with(source):
    return {".claude-plugin/marketplace.json": SHOP | {"plugins": [{"name": "p", "source": source}]}}


def shop_of(listed, present, text=""):
    """A plugin without a manifest, whose entry lists skills that are each named by one letter."""
    entry = {"name": "p", "source": "./p", "skills": [f"./{name}" for name in listed]}
    files = {f"p/{name}/SKILL.md": skill("x").replace("deploy", name) + text for name in present}
    return files | {".claude-plugin/marketplace.json": SHOP | {"plugins": [entry]}}


def cursor_hook(matcher):
    return {"version": 1, "hooks": {"preToolUse": [{"command": "true", "matcher": matcher}]}}


# The files, the one warning's id, and words of its message or its remedy.
WARNINGS = [
    ({SETTINGS: hook_with(**{"if": "Bash(a:*)|Bash(b:*)"})}, "idle-guard", "not one permission rule"),
    ({SETTINGS: hook_with(**{"if": "bash(a *)"})}, "idle-guard", "`Bash`"),
    ({SETTINGS: hooks("true", matcher="tools:Write AND file_paths:*.ts")}, "idle-guard", "no tool's name"),
    ({".gemini/settings.json": hooks("true", "BeforeTool", "tool:replace")}, "idle-guard", "no tool's name"),
    ({SETTINGS: hooks("python3 g.py"), "g.py": ""}, "fragile-path", "$CLAUDE_PROJECT_DIR"),
    ({".codex/hooks.json": hooks("sh g.sh"), "g.sh": ""}, "fragile-path", "git rev-parse"),
    (
        PLUGIN | {"p/hooks/hooks.json": hooks("sh ${CLAUDE_PLUGIN_ROOT}/scripts/h.sh")},
        "fragile-path",
        "quotes",
    ),
    (
        PLUGIN | {"p/commands/a.md": skill("x") + "Run ~/.claude/scripts/h.sh."},
        "fragile-path",
        "${CLAUDE_PLUGIN_ROOT}",
    ),
    (PLUGIN | {"p/commands/a.md": skill("x") + "Run `sh scripts/h.sh`."}, "fragile-path", "user's project"),
    (
        {"skills/deploy/SKILL.md": skill("x") + "python skills/deploy/x.py", "skills/deploy/x.py": ""},
        "fragile-path",
        "${CLAUDE_SKILL_DIR}",
    ),
    (PLUGIN | {"p/agents/a.md": skill("Use it. Examples: one")}, "frontmatter", "not valid YAML"),
    (
        PLUGIN | {"p/agents/a.md": skill("x"), "p/commands/c.md": 'Call it with `subagent_type: "a"`.'},
        "unknown-name",
        "`p:deploy`",
    ),
    ({"skills/deploy/SKILL.md": skill("x", "argument-hint: [file]\n")}, "skill-spec", "read as a list"),
    (shop_of("abc", "abcd"), "ignored-setting", "No plugin holds"),
    (
        shop_of("a", "a", "Run ~/.claude/skills/a/x.py.") | {"p/a/x.py": ""},
        "fragile-path",
        "~/.claude",
    ),
    (
        shop_of("a", "a", "Run `${CLAUDE_PLUGIN_ROOT}/scripts/x.py`.") | {"p/a/scripts/x.py": ""},
        "dead-reference",
        "`a/scripts/x.py`",
    ),
    (shop_of("a", "a", "Run `.claude/skills/a/x.py`.") | {"p/a/x.py": ""}, "fragile-path", "in .claude"),
    ({SKILL: skill("Use it for #12 and the like")}, "frontmatter", "starts a comment"),
    ({"skills/deploy/SKILL.md": skill("Ships <branch>.")}, "skill-spec", "`<branch>`"),
    ({SETTINGS: hook_with("SessionStart", type="prompt", prompt="a")}, "idle-guard", "`command` hook"),
    ({SETTINGS: hook_with(timeout=5000)}, "ignored-setting", "Write 5."),
    (shop_with({"source": "git", "url": "u"}), "invalid-plugin", "`git-subdir`"),
    ({SETTINGS: hooks('echo "$CLAUDE_TOOL_INPUT" | grep -v rm')}, "unknown-name", "`tool_input`"),
    ({SETTINGS: hooks('prettier --write "$CLAUDE_FILE_PATHS"')}, "unknown-name", "`tool_input`"),
    (
        {SETTINGS: hooks(GUARD), "g.sh": "cat ${CLAUDE_TRANSCRIPT_PATH:-}\n"},
        "unknown-name",
        "transcript_path",
    ),
    ({SETTINGS: hooks("""node -e 'process.env.CLAUDE_TOOL_NAME'""")}, "unknown-name", "`tool_name`"),
    ({".codex/hooks.json": hooks(GUARD), "g.sh": ""}, "unknown-name", "git rev-parse"),
    (
        {SKILL: skill("x") + "Run ${CLAUDE_SKILL_ROOT}/x.py.", ".claude/skills/deploy/x.py": ""},
        "unknown-name",
        "${CLAUDE_SKILL_DIR}",
    ),
    (denying("Read(/etc/**)"), "idle-guard", "`Read(//etc/**)`"),
    (denying("Bash(rm\u00a0*)"), "idle-guard", "U+00A0"),
    (denying("Raed(.env)"), "idle-guard", "`Read(.env)`"),
    ({".claudeignore": "secrets/\n"}, "idle-guard", "permissions.deny"),
    ({"opencode.json": {"permission": {"bash": {"touch *": "deny", "*": "allow"}}}}, "idle-guard", "undone"),
    ({"opencode.json": {"permission": {"edit": "ask", "*": "allow"}}}, "idle-guard", "undone"),
    ({".gemini/settings.json": hook_with("BeforeTool", timeout=10)}, "idle-guard", "10000"),
    ({".codex/config.toml": 'notify = ["a"]\n'}, "ignored-setting", "~/.codex/config.toml"),
    ({".codex/config.toml": '[tui]\nsandbox_mode = "read-only"\n'}, "ignored-setting", "inside `[tui]`"),
    ({AGENT: skill("x", "tools: Raed\n")}, "unknown-name", "`Read`"),
    ({AGENT: skill("x", "model: sonet\n")}, "unknown-name", "`sonnet`"),
    ({AGENT: skill("x", "model: claude-sonet-4-5\n")}, "unknown-name", "`sonnet`"),
    ({AGENT: skill("x", "permissionMode: readonly\n")}, "unknown-name", "`plan`"),
    ({SKILL: skill("x", "user-invokable: false\n")}, "unknown-key", "`user-invocable`"),
    ({SKILL: "<!-- Generated. -->\n" + skill("x")}, "frontmatter", "does not start the file"),
    ({"skills/deploy/SKILL.md": skill("x", "allowed-tools: Raed\n")}, "idle-guard", "`Read`"),
    ({AGENT: skill("x"), ".claude/agents/b.md": skill("y")}, "ignored-setting", "same name"),
    ({".github/agents/a.agent.md": skill("x", "model: [a, b]\n")}, "unknown-name", "is a list"),
    ({".github/agents/a.agent.md": skill("x", "tools: [raed]\n")}, "unknown-name", "`read`"),
    ({".gemini/agents/a.md": skill("x", "tools: [Read]\n")}, "dropped-definition", "`read_file`"),
    ({".cursor/hooks.json": cursor_hook("Bash")}, "idle-guard", "`Shell`"),
    ({".cursor/cli.json": {"permissions": {"deny": ["Bash(rm)"]}}}, "idle-guard", "`Shell(rm)`"),
    ({".cursor/sandbox.json": {"type": "none"}}, "ignored-setting", "insecure_none"),
    ({SKILL: skill("x", "agent: Explore\n")}, "ignored-setting", "context: fork"),
    (
        {SKILL: skill("x", "disable-model-invocation: true\nuser-invocable: false\n")},
        "ignored-setting",
        "Neither",
    ),
    (
        {".codex/config.toml": '[mcp_servers.s]\ncommand = "s"\nenv = {A = "${B}"}\n'},
        "unknown-name",
        "env_vars",
    ),
    (
        {"opencode.json": {"mcp": {"s": {"type": "remote", "url": "u", "headers": {"A": "${B}"}}}}},
        "unknown-name",
        "{env:B}",
    ),
    (
        {
            ".github/workflows/copilot-setup-steps.yml": "jobs:\n  setup: {}\n",
            ".github/copilot-instructions.md": "a",
        },
        "ignored-setting",
        "No job",
    ),
    (
        {".claude-plugin/marketplace.json": SHOP, "p/plugin.json": {"name": "p"}},
        "misplaced-file",
        "p/.claude-plugin",
    ),
    ({".cursor/rules/b.md": "Be brief."}, "misplaced-file", "b.mdc"),
    ({".claude/.mcp.json": {"mcpServers": {}}}, "misplaced-file", "to .mcp.json"),
    ({".claude/hooks.json": hooks("true")}, "misplaced-file", ".claude/settings.json"),
    ({".github/instructions/a.md": "Be brief."}, "misplaced-file", "a.instructions.md"),
]
SOUND = [
    shop_of("ab", "abcd"),
    PLUGIN | {"p/agents/a.md": skill("x"), "p/commands/c.md": "Use subagent_type=general-purpose."},
    PLUGIN | {"p/commands/a.md": skill("x") + "Run `sh scripts/test.sh` and `sh h.sh`."},
    {"skills/deploy/SKILL.md": skill("a < b # note") + "sh scripts/x.sh", "skills/deploy/scripts/x.sh": ""},
    {SKILL: skill('"For #12"'), SETTINGS: hook_with("Stop", type="prompt", prompt="a", timeout=1800)},
    shop_with({"source": "github", "repo": "a/b"}),
    {SETTINGS: hook_with(**{"if": "Bash(git log | head *)"})},
    {SETTINGS: hooks("true", matcher="^(Edit|Write)$|mcp__.*__(a|b)")},
    {SETTINGS: hooks('cd "$CLAUDE_PROJECT_DIR" && sh g.sh'), "g.sh": ""},
    {SETTINGS: hooks("sh g.sh", "SessionStart", "startup"), "g.sh": ""},
    {".gemini/settings.json": hooks("sh g.sh", "BeforeTool", "replace"), "g.sh": ""},
    {SETTINGS: hooks('FILE=$(jq -r .a); cat "$FILE" "$CLAUDE_NOTES"')},
    {SETTINGS: hooks('echo "$CLAUDE_SESSION_ID"') | {"env": {"CLAUDE_SESSION_ID": "a"}}},
    {SETTINGS: hooks(GUARD), "g.sh": "# Not $CLAUDE_FILE.\njq .tool_name || echo $CLAUDE_TOOL_NAME\n"},
    {SKILL: skill("x") + "A plugin would write ${CLAUDE_PLUGIN_ROOT}/NAME.py."},
    denying("Read(/etc/**)") | {"etc/key": ""},
    denying("Read(//etc/**)", "Read(/secrets/**)"),
    {"opencode.json": {"permission": {"bash": {"*": "allow", "touch *": "deny"}}}},
    {".gemini/settings.json": hook_with("BeforeTool", timeout=5000)},
    {AGENT: skill("x", "tools: Edit, MultiEdit, mcp__a__b, Task(scout)\nmodel: my-gateway/large\n")},
    {".github/agents/a.agent.md": skill("x", "tools: ['github/*', search/codebase]\n") + "Use `github/*`."},
    {".cursor/hooks.json": cursor_hook("Shell"), ".cursor/rules/README.md": "About the rules."},
    {".claude/mcp.json": {"mcpServers": {}}, "Makefile": "a:\n\tclaude --mcp-config .claude/mcp.json\n"},
    {".claude/rules/r.md": rule('"dist/**/*.js"'), ".gitignore": "dist/\n"},
    {".claude/rules/r.md": rule('"**/*.pb.go"'), "api/.gitignore": "*.pb.go\n"},
]
CODEX_RULE = 'prefix_rule(pattern=["git", "push"], decision="forbidden")\n'
# Before and after.
LOST_GATES = [
    ({SETTINGS: hooks("make test", "Stop", "")}, {SETTINGS: {}}),
    ({}, {".cursor/sandbox.json": {"type": "insecure_none"}}),
    ({}, {".cursor/sandbox.json": {"networkPolicy": {"default": "allow"}}}),
    ({".cursor/sandbox.json": {"type": "workspace_readonly"}}, {".cursor/sandbox.json": None}),
    ({}, {".cursor/permissions.json": {"terminalAllowlist": ["rm"]}}),
    ({}, {".cursor/permissions.json": {"mcpAllowlist": ["*:*"]}}),
    ({".cursorignore": ".env\n"}, {".cursorignore": None}),
    ({"web/.cursorignore": "*.env\n", ".cursorrules": "a"}, {"web/.cursorignore": "*.env\n!prod.env\n"}),
    ({".geminiignore": "keys/\n"}, {".geminiignore": "# keys/\n"}),
    ({".codex/rules/a.rules": CODEX_RULE}, {".codex/rules/a.rules": ""}),
    ({}, {SETTINGS: {"sandbox": {"excludedCommands": ["docker"]}}}),
    (
        {"opencode.json": {"permission": {"bash": {"*": "allow", "rm *": "deny"}}}},
        {"opencode.json": {"permission": {"bash": {"rm *": "deny", "*": "allow"}}}},
    ),
]


@pytest.mark.parametrize(("files", "kind", "words"), WARNINGS, ids=[" ".join(each[1:]) for each in WARNINGS])
def test_what_can_not_act_warns(repo, files, kind, words):
    [finding] = findings_in(repo, files)
    assert (finding.id, finding.blocks) == (kind, False)
    assert words in f"{finding.message} {finding.remedy}"


@pytest.mark.parametrize("files", SOUND)
def test_what_works_is_no_finding(repo, files):
    assert findings_in(repo, files) == ()


@pytest.mark.parametrize(
    "files",
    [
        {".codex/config.toml": '[features]\nhooks = true\nnotify = ["a"]\n'},
        {".codex/hooks.json": hooks("true")["hooks"]},
        {".opencode/agents/a.md": skill("x", "tools: Read, Grep\n")},
    ],
)
def test_what_a_client_refuses_blocks(repo, files):
    assert [(each.id, each.blocks) for each in findings_in(repo, files)] == [("invalid-settings", True)]


@pytest.mark.parametrize(("before", "after"), LOST_GATES)
def test_a_lost_gate_is_widened(repo, before, after):
    assert build_report(review_of(repo, before, after)).alert == "WIDENED"


@pytest.mark.parametrize(("script", "ids"), [("import os\n", ["not-executable"]), ("#!/bin/python\n", [])])
def test_a_program_that_is_run_directly_needs_its_first_line(repo, script, ids):
    repo.write("g.py", script)
    (repo.path / "g.py").chmod(0o755)
    assert [each.id for each in findings_in(repo, {SETTINGS: hooks('"$CLAUDE_PROJECT_DIR"/g.py')})] == ids


def test_a_new_ignore_file_and_a_tighter_sandbox_widen_nothing(repo):
    after = {".cursorignore": "\ufeff.env\r\n", ".cursor/sandbox.json": {"type": "workspace_readonly"}}
    changes = review_of(repo, {}, after).changes
    assert [(each.name, each.widens) for each in changes] == [
        ("sandbox.type=workspace_readonly", False),
        (".env", False),
    ]


def test_the_headline_counts_removed_hooks_before_an_added_one(repo):
    formatters = [{"hooks": [{"type": "command", "command": f"format {n}"}]} for n in range(13)]
    review = review_of(repo, {SETTINGS: {"hooks": {"PostToolUse": formatters}}}, {SETTINGS: hooks("guard")})
    assert build_report(review).summary.startswith("The agent may do more: 13 hooks removed, 1 added.")


def test_nothing_is_claimed_of_settings_that_are_too_large_to_check(repo):
    before = denying("Read(.env)")
    review = review_of(repo, before, {SETTINGS: before[SETTINGS] | {"env": {"A": "a " * 600_000}}})
    [finding] = review.findings
    assert (finding.message.partition(":")[0], finding.blocks) == ("Too large to check", False)
    assert (review.changes, [each.path for each in review.unchecked]) == ((), [SETTINGS])


@pytest.mark.parametrize(("own", "blocks"), [({}, False), ({".codex/config.toml": ""}, True)])
def test_codexs_limit_blocks_only_where_codex_is_used_and_names_the_file_that_grew(repo, own, blocks):
    before = {"AGENTS.md": "a\n" * 10_000, "ui/AGENTS.md": "b\n" * 5_000} | own
    [finding] = review_of(repo, before, {"AGENTS.md": "a\n" * 12_000}).findings
    assert (finding.file, finding.blocks) == ("ui/AGENTS.md", blocks)
    assert finding.message.endswith("; AGENTS.md grew by 4,000.")


HOOK_IN_YAML = "hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: {}\n"


@pytest.mark.parametrize(
    ("files", "mended"),
    [
        ({SETTINGS: '{"env": {"a": "modle"}, "modle": "opus"}'}, '{"a": "modle"}, "model": "opus"'),
        ({SETTINGS: hooks("true", "PreToolUze")}, '"PreToolUse"'),
        ({SETTINGS: hooks("sh ./g.sh -x")}, r'"sh \"$CLAUDE_PROJECT_DIR\"/g.sh -x"'),
        ({SETTINGS: hooks("sh 'g.sh'")}, r'"sh \"$CLAUDE_PROJECT_DIR/g.sh\""'),
        ({SETTINGS: hook_with(command="sh", args=["g.sh"])}, '"${CLAUDE_PROJECT_DIR}/g.sh"'),
        ({SETTINGS: hooks("sh $CLAUDE_PROJECT_DIR/g.sh")}, r'"sh \"$CLAUDE_PROJECT_DIR\"/g.sh"'),
        ({SETTINGS: hooks(GUARD.replace("g.sh", "old/h.sh")), "new/h.sh": ""}, "/new/h.sh"),
        ({AGENT: skill("x", HOOK_IN_YAML.format("sh g.sh"))}, r'command: "sh \"$CLAUDE_PROJECT_DIR\"/g.sh"'),
        (
            {"p/hooks/hooks.json": hooks("sh scripts/h.sh")} | PLUGIN,
            r"\"${CLAUDE_PLUGIN_ROOT}\"/scripts/h.sh",
        ),
    ],
)
def test_a_finding_carries_its_certain_remedy(repo, files, mended):
    build(repo, files | {"g.sh": "true\n"})
    rerunner(repo, "fix")
    assert mended in (repo.path / next(iter(files))).read_text()
    assert findings_in(repo, {}) == ()
