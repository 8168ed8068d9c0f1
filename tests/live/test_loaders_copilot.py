"""rerunner's loader against the real GitHub Copilot CLI."""

import json

import pytest

from tests.live.loaders.comparison import Case, compare, hook, predict, skill, touch
from tests.support.clients import Shell
from tests.support.setups import Link

pytestmark = pytest.mark.live

INSTRUCTIONS = (
    "AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules/r.md",
    ".github/copilot-instructions.md", ".github/instructions/i.instructions.md", ".cursor/rules/r.mdc",
)  # fmt: skip
FRONTS = [
    *(
        f'applyTo: "{pattern}"'
        for pattern in (
            "**",
            "**/*",
            "*",
            "",
            "*.ts",
            "src/*",
            "src",
            "src/",
            "/src/**",
            "./src/**",
            "SRC/**",
            "**/*.{ts,py}",
            "lib/**, src/*.ts",
            "deep/**",
        )
    ),
    "applyTo: **/*.ts",
    'applyTo: ["lib/**", "**/b.ts"]',
    "applyTo:\n  - **/*.py",
    "paths: src/**",
    "globs: src/**",
    "applyto: src/**",
    'description: a: b\napplyTo: "src/**"',
    "excludeAgent: coding-agent",
    "excludeAgent: [cloud-agent]",
    "excludeAgent: code-review",
]
IMPORT_FORMS = [
    "@{}",
    "`@{}`",
    "@{}.",
    "(@{})",
    "x@{}",
    "*@{}*",
    "[a]({})",
    "<!-- @{} -->",
    "    @{}",
    "```\n@{}\n```",
    "- @{},",
    "`a` @{}",
    "~~~\n@{}\n~~~",
    '"@{}"',
]
SKILLS = [
    "name: differs",
    "name: Up per",
    "name: a:b.c_d",
    "name: a/b!",
    f"name: {'a' * 65}",
    "x: a: b",
    "x:\n- *y",
    "argument-hint: [a]",
    "allowed-tools: [Bash]",
    "disable-model-invocation: true",
    "future: 1",
]
AGENTS = [
    "name: Big B",
    "infer: false",
    "disable-model-invocation: true",
    "x: a: b",
    "tools: 3",
    "tools: read, search",
    "future: 1",
]


def starts(name, **more):
    return {"hooks": {"sessionStart": [{"type": "command", "bash": f"touch RAN_{name}", **more}]}}


def every_kind(number, folder):
    files = {folder + name: f"MK_{number}_{n}\n" for n, name in enumerate(INSTRUCTIONS)}
    for root in ("github", "agents", "claude", "codex"):
        files[f"{folder}.{root}/skills/s/SKILL.md"] = skill(f"{root}{number}s")
        files[f"{folder}.{root}/agents/{root}{number}.md"] = skill(f"{root}{number}g")
        files[f"{folder}.{root}/agents/same.md"] = skill(f"{root}{number}same")
    return files | {
        f"{folder}.claude/commands/c{number}.md": skill(f"{number}c"),
        f"{folder}.github/prompts/p.prompt.md": skill(f"{number}p"),
        f"{folder}.github/hooks/h.json": starts(f"{number}h"),
        f"{folder}.github/copilot/settings.json": starts(f"{number}s"),
        f"{folder}.claude/settings.json": {"hooks": {"SessionStart": hook(f"{number}c")}},
        f"{folder}.mcp.json": {"mcpServers": {f"m{number}": touch(f"{number}m")}},
        f"{folder}.github/mcp.json": {"mcpServers": {f"g{number}": touch(f"{number}g")}},
    }


CASES = {
    "every name, above and below the start": Case(
        {
            path: text
            for n, folder in enumerate(("", "a/", "a/b/", "a/b/c/", "z/"))
            for path, text in every_kind(n, folder).items()
        },
        cwd="a/b",
        reads=["a/b/c/d/x.txt"],
    ),
    "patterns": Case(
        {
            f".github/instructions/{n}.instructions.md": f"---\n{front}\n---\nMK_{n}\n"
            for n, front in enumerate(FRONTS)
        }
        | {
            ".github/instructions/x/deep.instructions.md": "MK_deep",
            ".github/instructions/plain.md": "MK_plain",
            ".github/instructions/bom.instructions.md": "\ufeff---\r\napplyTo: src/**\r\n---\r\nMK_bom",
            ".github/instructions/late.instructions.md": "\n---\napplyTo: src/**\n---\nMK_late",
            ".claude/rules/r.md": "---\npaths: src/**\n---\nMK_rule",
            ".claude/CLAUDE.md": "MK_inner",
            ".github/mcp.json": {"g": touch("unwrapped")},
        },
        reads=["src/deep/a.ts", "src/b.ts"],
    ),
    "imports": Case(
        {
            "AGENTS.md": "\n\n".join(form.format(f"{n}.md") for n, form in enumerate(IMPORT_FORMS)),
            "CLAUDE.md": Link("AGENTS.md"),
            "GEMINI.md": "@g.md",
            ".github/copilot-instructions.md": "@h1.md @../data.xyz @top.md",
            ".github/instructions/i.instructions.md": "@q.md",
            ".github/instructions/q.md": "MK_q",
        }
        | {f"{name}.md": f"MK_{name}" for name in (*range(len(IMPORT_FORMS)), "g", "top")}
        | {f".github/h{n}.md": f"MK_h{n} @h{n + 1}.md" for n in range(1, 11)}
        | {"data.xyz": "MK_xyz"}
    ),
    "skills and agents": Case(
        {
            f".github/skills/s{n}/SKILL.md": skill("", f"description: MK_s{n}\n{more}\n")
            for n, more in enumerate(SKILLS)
        }
        | {
            f".github/agents/a{n}.agent.md": skill("", f"description: MK_a{n}\n{more}\n")
            for n, more in enumerate(AGENTS)
        }
        | {
            f".{root}/skills/same/SKILL.md": skill("", f"description: MK_{root}\n")
            for root in ("github", "agents", "claude")
        }
        | {
            f".{root}/skills/twin/SKILL.md": skill("", f"description: MK_twin_{root}\n")
            for root in ("agents", "claude")
        }
        | {
            ".github/skills/g/deep/SKILL.md": skill("deep"),
            ".github/skills/g/deep/inner/SKILL.md": skill("inner"),
            ".github/skills/.dot/SKILL.md": skill("dot"),
            ".github/skills/low/skill.md": skill("low"),
            ".github/skills/bom/SKILL.md": "\ufeff" + skill("bom"),
            ".github/skills/bare/SKILL.md": "MK_bare",
            ".github/skills/mute/SKILL.md": skill("", "name: mute\n", "MK_first\n"),
            ".github/skills/full/SKILL.md": skill("", f"description: {'MK_full '.ljust(1024, 'x')}\n"),
            ".github/skills/long/SKILL.md": skill("", f"description: {'MK_long '.ljust(1025, 'x')}\n"),
            ".claude/commands/bare.md": "MK_command\n",
            ".claude/commands/ns/c.md": skill("nested"),
            ".github/agents/x/deep.md": skill("deep_agent"),
            ".github/agents/mute.md": skill("", "name: MK_mute_agent\n"),
        }
    ),
    "hooks and servers": Case(
        {
            f".github/hooks/{name}.json": content
            for name, content in {
                "one": starts("one") | {"version": 1},
                "two": starts("two") | {"version": 2},
                "x/deep": starts("deep"),
                "off": starts("off") | {"disableAllHooks": True},
                "comment": "// c\n" + json.dumps(starts("comment")),
                "bom": "\ufeff" + json.dumps(starts("bom")),
                "unwrapped": starts("unwrapped")["hooks"],
                "groups": {"hooks": {"SessionStart": hook("group"), "future": hook("future")}},
                "no list": {"hooks": starts("no_list")["hooks"] | {"preToolUse": 3}},
                "entries": {
                    "hooks": {
                        "sessionStart": [
                            {"command": "touch RAN_command"},
                            {"type": "command"},
                            {"type": "x", "bash": "touch RAN_x"},
                        ]
                    }
                },
            }.items()
        }
        | {
            ".github/copilot/settings.json": "// c\n" + json.dumps(starts("settings")),
            ".github/copilot/settings.local.json": starts("local"),
            ".mcp.json": {
                "mcpServers": {
                    "a": touch("a"),
                    "l": touch("l") | {"type": "local"},
                    "none": {"args": []},
                    "env": touch("env") | {"env": {"A": 1}},
                }
            },
        }
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_loading_rules(copilot, repo, name):
    compare(copilot, repo, "copilot", CASES[name])


def test_the_hooks_whose_matcher_is_reported_never_run(copilot, repo):
    matchers = ["bash", "b.*", "Bash|bash", "*", "Bash", "shell"]
    hooks = [{"bash": f"touch RAN_{n}", "matcher": matcher} for n, matcher in enumerate(matchers)]
    context = predict(repo, "copilot", Case({".github/hooks/h.json": {"hooks": {"preToolUse": hooks}}}))
    copilot.run(Shell("echo hi"))
    idle = [matcher for n, matcher in enumerate(matchers) if not (repo.path / f"RAN_{n}").exists()]
    assert idle == [problem.message.split("`")[1] for problem in context.problems]
