"""Guards that parse and do nothing. tests/live/test_loaders_guards.py establishes each in its client."""

import pytest

from tests.support.setups import context_of, findings_in, hooks, skill

SETTINGS = ".claude/settings.json"
AGENT = ".claude/agents/a.md"
SKILL = ".claude/skills/deploy/SKILL.md"
HOOKS = (
    "hooks:\n  PreToolUse:\n    - matcher: {}\n      hooks:\n        - type: command\n          command: {}\n"
)


def denying(*rules):
    return {SETTINGS: {"permissions": {"deny": list(rules)}}}


@pytest.mark.parametrize(
    ("files", "working"),
    [
        ({SETTINGS: hooks("true", matcher="mcp__shop")}, "mcp__shop__.*"),
        ({SETTINGS: hooks("true", matcher="bash")}, "Bash"),
        ({SETTINGS: hooks("true", matcher="Edit|write")}, "Write"),
        ({SETTINGS: hooks("true", matcher="Write|Bash(git *)")}, "Bash"),
        ({SETTINGS: hooks("true", "SessionStart", "start")}, "startup"),
        (denying("Write(vault/**)"), "Edit(vault/**)"),
        (denying("Bash(command:rm *)"), "Bash(rm *)"),
        (denying("Grep(.env)"), "Read(.env)"),
        (denying("WebFetch(https://example.com/*)"), "WebFetch(domain:example.com)"),
        ({AGENT: skill("x", "allowed-tools: Read\n")}, "tools"),
        ({AGENT: skill("x", "disallowed-tools: Bash\n")}, "disallowedTools"),
        ({AGENT: skill("x", HOOKS.format("bash", "date"))}, "Bash"),
        ({SKILL: skill("x", "disable_model_invocation: true\n")}, "disable-model-invocation"),
        ({".codex/hooks.json": hooks("true", matcher="shell")}, "Bash"),
        ({".gemini/settings.json": hooks("true", "BeforeTool", "Bash")}, "run_shell_command"),
        ({"opencode.json": {"permission": {"write": "deny"}}}, "edit"),
    ],
)
def test_an_idle_guard_warns_with_the_working_spelling(repo, files, working):
    [finding] = findings_in(repo, files)
    assert (finding.id, finding.blocks) == ("idle-guard", False)
    assert f"`{working}`" in finding.remedy


@pytest.mark.parametrize(
    "files",
    [
        *(
            {SETTINGS: hooks("true", matcher=each)}
            for each in ("Edit|MultiEdit|Write", "Bash|bash", "mcp__a__b", "mcp__a__*", "", "Future")
        ),
        denying("Write(vault/**)", "Edit(vault/**)", "Write", "Write(*)", "Bash(command:*)", "mcp__shop"),
        denying("WebFetch(domain:example.com)", "Bash(npm run test:*)", "Agent(Explore)"),
        {AGENT: skill("x", "tools: Read\nallowed-tools: Read\ncolor: red\n")},
    ],
)
def test_a_guard_that_holds_is_no_finding(repo, files):
    assert findings_in(repo, files) == ()


def test_a_deny_rule_that_is_never_consulted_is_not_listed_as_one(repo):
    assert [each.rule for each in context_of(repo, denying("Write(a)", "Read(b)")).permissions] == ["Read(b)"]


def test_frontmatter_gives_hooks_servers_permissions_and_tools(repo):
    more = "tools: Read Bash(git log, git diff)\npermissionMode: bypassPermissions\n"
    more += "mcpServers:\n  - db:\n      command: db\n"
    files = {
        AGENT: skill("x", more),
        SKILL: skill("x", "allowed-tools: [Bash]\n" + HOOKS.format("Bash", "./gone.sh")),
    }
    context = context_of(repo, files)
    assert context.listings[1].tools == ("Read", "Bash(git log, git diff)")
    assert [(each.owner, each.rule, each.line) for each in context.permissions] == [
        ("skill deploy", "Bash", 4),
        ("sub-agent deploy", "defaultMode=bypassPermissions", 5),
    ]
    assert [(each.owner, each.line) for each in (*context.hooks, *context.mcp_servers)] == [
        ("skill deploy", 10),
        ("sub-agent deploy", 7),
    ]
    assert [(each.kind, each.path) for each in context.problems] == [("missing-file", SKILL)]
