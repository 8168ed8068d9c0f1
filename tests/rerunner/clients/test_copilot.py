"""Copilot's main loading rules. `make live` compares many more with the real client."""

import pytest

from rerunner.clients import agents_in
from rerunner.git import open_tree
from tests.support.setups import build, context_of, findings_in, skill

OWN = ".github/copilot-instructions.md"
RULE = ".github/instructions/r.instructions.md"
HOOKS = ".github/hooks/h.json"
AGENT = ".github/agents/a.agent.md"
SKILL = ".github/skills/deploy/SKILL.md"


def hook(**entry):
    return {"version": 1, "hooks": {"preToolUse": [{"type": "command", **entry}]}}


def test_workflows_alone_are_no_sign_of_copilot(repo):
    for files, expected in (({".github/workflows/ci.yml": ""}, ()), ({RULE: "x"}, ("copilot",))):
        build(repo, files)
        with open_tree(repo.path) as tree:
            assert agents_in(tree) == expected


def test_every_kind_of_file(repo):
    files = {
        OWN: "See @../docs/a.md, and @AGENTS.md.",
        "docs/a.md": "x",
        "AGENTS.md": "x",
        RULE: '---\napplyTo: "*.ts, docs/**"\n---\nx',
        "src/a.ts": "",
        SKILL: skill("Ships."),
        AGENT: "---\ndescription: Looks.\ntools: [read]\n---\nx",
        ".github/prompts/go.prompt.md": "Go.",
        HOOKS: hook(bash="sh check.sh", cwd="tools"),
        "tools/check.sh": "true\n",
        ".github/mcp.json": {"mcpServers": {"db": {"command": "db"}}},
    }
    context = context_of(repo, files, "copilot")
    assert [(file.path, file.matches) for file in context.files] == [
        (OWN, None),
        ("docs/a.md", None),
        ("AGENTS.md", None),
        (RULE, ("docs/a.md", "src/a.ts")),
    ]
    assert [(each.name, each.tools) for each in context.listings] == [
        ("deploy", None),
        ("a", ("read",)),
        ("go", None),
    ]
    assert (set(files) - set(context.texts), context.problems) == ({"src/a.ts"}, ())


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({OWN: "@docs/a.md", "docs/a.md": "x"}, f"broken-import {OWN}:1"),
        ({RULE: "---\nglobs: src/**\n---\nx"}, f"rule-frontmatter {RULE}:2"),
        ({RULE: "---\napplyTo:\n  - **/*.ts\n---\nx"}, f"rule-frontmatter {RULE}:3"),
        ({RULE: "\n---\napplyTo: src/**\n---\nx"}, f"rule-frontmatter {RULE}:1"),
        ({RULE: "---\napplyTo: gone/**\n---\nx"}, f"rule-matches-nothing {RULE}:2"),
        (
            {".github/instructions/r.md": "---\napplyTo: src/**\n---\nx"},
            "frontmatter .github/instructions/r.md:1",
        ),
        ({SKILL: skill("Note: this.")}, f"dropped-definition {SKILL}:3"),
        ({SKILL: skill("x" * 1025)}, f"dropped-definition {SKILL}:3"),
        ({AGENT: "---\nname: a\n---\nx", ".github/agents/README.md": "x"}, f"dropped-definition {AGENT}:1"),
        ({AGENT: skill("x", "allowed-tools: [read]\n")}, f"idle-guard {AGENT}:4"),
        ({HOOKS: hook(bash="./gone.sh"), ".github/hooks/data.json": {"a": 1}}, f"missing-file {HOOKS}:7"),
        ({HOOKS: hook(bash="true")["hooks"]}, f"invalid-settings {HOOKS}:1"),
        ({HOOKS: hook()}, f"invalid-settings {HOOKS}:5"),
        ({HOOKS: hook(bash="true", matcher="Bash")}, f"idle-guard {HOOKS}:8"),
        ({".github/mcp.json": {"mcpServers": {"db": {}}}}, "invalid-mcp .github/mcp.json:3"),
    ],
)
def test_faults(repo, files, expected):
    assert [f"{each.id} {each.file}:{each.line}" for each in findings_in(repo, files)] == [expected]
