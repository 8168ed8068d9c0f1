"""The main loading rules without a client. `make live` compares many more with the real ones."""

import pytest

from tests.support.setups import Link, context_of, rule, skill

EVERY_NAME = {
    f"{folder}{name}": "text\n"
    for folder in ("", "a/", "a/b/")
    for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
}


def loaded(context):
    return [file.path + "?" * (file.when != "start") for file in context.files]


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        ("claude-code", ["CLAUDE.md", "a/CLAUDE.md", "a/b/CLAUDE.md?"]),
        ("codex", ["AGENTS.md", "a/AGENTS.md"]),
        ("cursor", ["a/AGENTS.md", "a/CLAUDE.md", "a/b/AGENTS.md?"]),
        ("gemini", ["GEMINI.md", "a/GEMINI.md", "a/b/GEMINI.md?"]),
        ("opencode", ["a/AGENTS.md", "AGENTS.md", "a/b/AGENTS.md?"]),
    ],
)
def test_each_client_started_in_a_subfolder(repo, agent, expected):
    assert loaded(context_of(repo, EVERY_NAME, agent, "a")) == expected


@pytest.mark.parametrize(
    ("agent", "name", "hops"), [("claude-code", "CLAUDE.md", 4), ("gemini", "GEMINI.md", 5)]
)
def test_imports_stop_after_some_hops(repo, agent, name, hops):
    context = context_of(repo, {name: "@h1.md"} | {f"h{n}.md": f"@h{n + 1}.md" for n in range(1, 8)}, agent)
    assert loaded(context) == [name, *(f"h{n}.md" for n in range(1, hops + 1))]
    assert [problem.kind for problem in context.problems] == ["import-not-loaded"]


def test_a_scoped_rules_imports_load_at_start_and_a_link_counts_once(repo):
    files = {
        ".claude/rules/r.md": rule("src", "@../../n.md"),
        "n.md": "x",
        "CLAUDE.md": Link("n.md"),
        "x/SRC/a": "",
    }
    context = context_of(repo, files)
    assert loaded(context) == ["n.md", ".claude/rules/r.md?"]
    assert context.files[1].matches == ("x/SRC/a",)


def test_cursor_applies_rules_in_four_ways(repo):
    fronts = {
        "always": "alwaysApply: true",
        "globs": "globs: *.ts, docs/**",
        "picked": "description: a: b",
        "named": "",
    }
    files = {f".cursor/rules/{name}.mdc": f"---\n{front}\n---\nx" for name, front in fronts.items()}
    context = context_of(
        repo, files | {".cursor/rules/plain.md": "x", "src/a.ts": "", "docs/b": "", "c": ""}, "cursor"
    )
    always, globs, named, picked = context.files
    assert (always.when, globs.matches) == ("start", ("docs/b", "src/a.ts"))
    assert ("user names it" in named.why, "description" in picked.why) == (True, True)
    assert [file.path for file in context.not_loaded] == [".cursor/rules/plain.md"]


def test_cursor_has_skills_servers_hooks_and_permissions(repo):
    files = {
        ".claude/skills/deploy/SKILL.md": skill("Ships."),
        ".cursor/mcp.json": {"mcpServers": {"db": {"url": "https://example.com"}}},
        ".cursor/hooks.json": {"version": 1, "hooks": {"afterFileEdit": [{"command": "fmt"}]}},
        ".cursor/cli.json": {"permissions": {"deny": ["Shell(rm)"]}},
    }
    context = context_of(repo, files, "cursor")
    found = context.listings[0].listed, context.mcp_servers[0].url, context.hooks[0].command
    assert (*found, context.permissions[0].rule) == ("Ships.", "https://example.com", "fmt", "Shell(rm)")


def test_a_raised_limit_lets_codex_read_on(repo):
    context = context_of(
        repo, {"AGENTS.md": "x" * 40_000, ".codex/config.toml": "project_doc_max_bytes = 40000"}, "codex"
    )
    assert (context.files[0].bytes, context.problems) == (40_000, ())
