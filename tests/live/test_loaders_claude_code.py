"""rerunner's loader against the real Claude Code."""

import json

import pytest

from rerunner.clients.claude_code.instructions import IMPORTABLE, MAX_BYTES
from rerunner.setup.records import Shown, When
from tests.live.loaders.comparison import Case, at_start, compare, hook, markers, predict, skill, touch
from tests.live.loaders.generated import generated
from tests.support.clients import Read, Shell, Write
from tests.support.setups import Link

pytestmark = pytest.mark.live

IMPORT_FORMS = [
    "@{}",
    "See @{} now",
    "- @{}",
    "1. a\n\n2. @{}",
    "> @{}",
    "## @{}",
    "| a |\n| - |\n| @{} |",
    "*@{}*",
    "**@{}**",
    "[@{}](x)",
    "@{}.",
    "@{},",
    "@{}:",
    "@{};",
    "@{}?",
    "(see @{})",
    "@{}!",
    "@{}#part",
    "@./{}",
    "`@{}`",
    "`` @{} ``",
    "- `see @{} here`",
    "```\n@{}\n```",
    "~~~\n@{}\n~~~",
    "    @{}",
    "<div>\n@{}\n</div>",
    "<!-- @{} -->",
    "<!-- c --> @{}",
    "a <!-- @{} --> b",
    "a@{}",
    "(@{})",
    '"@{}"',
    "@{}'s",
    "a\n@{}",
    "\\@{}",
    "- \\@{}",
    "\\\\@{}",
    "\\*@{}",
    "![@{}](x)",
    "é &amp; @{}",
    "> <!-- c --> @{}",
    "<!-- c\nd --> @{}",
    "- a\n  - `see @{} here`",
    "- a\n\n- `see @{} here`",
    "- a\n\n  `see @{} here`",
    "- a\n  - b\n\n  `see @{} here`",
    "- > `see @{} here`",
    "- a\n  ```\n  @{}\n  ```",
]
FRONTS = [
    "paths: |\n  src/**\n  lib/**\n",
    "description: a --- b\npaths: lib/**\n",
    "paths: src/**\n",
    'paths: "lib/**, src/*.ts"\n',
    'paths:\n  - "src/**/*.ts"\n',
    'paths: ["lib/**"]\n',
    'paths: "src/*.{ts,py}"\n',
    "paths:\n\t- src/**\n",
    "paths: **/*.ts\n",
    "paths: {src,lib}/**\n",
    "description: a: b\npaths: lib/**\n",
    "paths:\n  - **/*.ts\n",
    "paths:\n  - {src,lib}/**\n",
    "globs: src/**\n",
    "Paths: src/**\n",
    "paths:\n",
    "paths: []\n",
    "paths: 3\n",
    'paths: "**"\n',
    'paths: "./src/**"\n',
    'paths: "app/[id]/*"\n',
    'paths: "app/?id?/*"\n',
    "paths: [**/*.ts]\n",
    'paths: "src/[a"\n',
    "paths: src\n",
    'paths: "/src/**"\n',
    'paths: "*.py"\n',
    'paths: "src/*"\n',
    'paths: "SRC/A.TS"\n',
    'paths: "**/*"\n',
    'paths:\n  - "src/**/*.ts"\n  - "!src/gen/**"\n',
    'paths:\n  - "*.ts"\n  - "!g.ts"\n',
    'paths: "src/"\n',
]
OTHER_EXTENSIONS = ["png", "pdf", "mdc", "mdx", "markdown", "jsonc", "tf", "nix", "zig", "xyz", "example"]


def each_with_marker(*names):
    return {name: f"MK_{number}\n" for number, name in enumerate(names)}


CASES = {
    "every name, above and below the start": Case(
        each_with_marker(
            *(
                f"{folder}{name}"
                for folder in ("", "a/", "a/b/", "c/")
                for name in (
                    "CLAUDE.md",
                    ".claude/CLAUDE.md",
                    ".claude/rules/r.md",
                    "CLAUDE.local.md",
                    "AGENTS.md",
                )
            )
        ),
        cwd="a",
        reads=["a/x.txt", "a/b/c/x.txt"],
    ),
    "AGENTS.md stands in": Case(
        each_with_marker(
            ".claude/AGENTS.md",
            "a/AGENTS.md",
            "AGENTS.local.md",
            "AGENTS.override.md",
            "n.md",
            ".claude/rules/r.md",
            "b/CLAUDE.md",
            "b/AGENTS.md",
            "b/c/AGENTS.md",
        )
        | {"AGENTS.md": "MK_root @n.md\n"},
        reads=["a/x.txt", "b/c/x.txt"],
    ),
    "CLAUDE.local.md turns AGENTS.md off": Case(
        each_with_marker("CLAUDE.local.md", "AGENTS.md", "a/AGENTS.md"), reads=["a/x.txt"]
    ),
    "a parent's CLAUDE.md turns AGENTS.md off": Case(each_with_marker("CLAUDE.md", "a/AGENTS.md"), cwd="a"),
    "an empty CLAUDE.md does not": Case({"CLAUDE.md": "", "AGENTS.md": "MK_a\n"}),
    "nor a blank one": Case({"CLAUDE.md": "\n", "AGENTS.md": "MK_a\n"}),
    "nor one of comments": Case({"CLAUDE.md": "<!-- x -->\n", "AGENTS.md": "MK_a\n"}),
    "comments and frontmatter": Case(
        {
            "CLAUDE.md": "---\nx: MK_front\n---\n<!-- MK_block -->\n\na <!-- MK_inline --> b\n\n"
            "```\n<!-- MK_fenced -->\n"
            "```\n\n<!--\nMK_long\n--> MK_rest\n\nMK_hid\u200bden\n"
        }
    ),
    "import forms": Case(
        {"CLAUDE.md": "\n\nText.\n\n".join(form.format(f"{n}.md") for n, form in enumerate(IMPORT_FORMS))}
        | each_with_marker(*(f"{n}.md" for n in range(len(IMPORT_FORMS))))
    ),
    "import targets": Case(
        each_with_marker(
            "a b.md",
            "scope/pkg",
            "dir/in.md",
            "é.md",
            "Makefile",
            ".env",
            "ignored.md",
            "deep.md",
            "real/linked.md",
            "real/beside.md",
            "beside.md",
        )
        | {
            "CLAUDE.md": "@a\\ b.md @scope/pkg @dir @é.md @Makefile @.env "
            "@ignored.md @code.py @gone.md @link.md\n",
            ".gitignore": "ignored.md\n",
            "code.py": "# @deep.md\n",
            "link.md": Link("real/linked.md"),
            "real/linked.md": "MK_linked @beside.md\n",
        }
    ),
    "import types": Case(
        {"CLAUDE.md": " ".join(f"@f.{each}" for each in [*IMPORTABLE, *OTHER_EXTENSIONS])}
        | {f"f.{each}": f"MK_{each}\n" for each in [*IMPORTABLE, *OTHER_EXTENSIONS]}
    ),
    "hops and cycles": Case(
        {"CLAUDE.md": "@d/1.md @x.md @x.md\n", "x.md": "MK_x @y.md\n", "y.md": "MK_y @x.md @CLAUDE.md\n"}
        | {f"d/{n}.md": f"MK_{n} @{n + 1}.md\n" for n in range(1, 7)}
    ),
    "imports from outside the start": Case(
        each_with_marker("up.md", "also.md", "a/in.md", "third.md")
        | {
            "CLAUDE.md": "@also.md @a/in.md\n",
            "a/CLAUDE.md": "@../up.md @link.md\n",
            "a/link.md": Link("../third.md"),
        },
        cwd="a",
    ),
    "rule files": Case(
        each_with_marker(
            *(f".claude/rules/{name}" for name in ("a.md", "x/y/b.md", ".c.md", "D.MD", "e.mdc", "f.txt")),
            "kept/linked.md",
            "folder/g.md",
            "imported.md",
        )
        | {
            ".claude/rules/link.md": Link("../../kept/linked.md"),
            ".claude/rules/more": Link("../../folder"),
            ".claude/rules/scoped.md": "---\npaths: src/**\n---\nMK_scoped @../../imported.md\n",
            ".claude/rules/wanted.md": "---\npaths: lib/**\n---\nMK_wanted\n",
            "CLAUDE.md": "@.claude/rules/wanted.md\n",
        },
        reads=["src/a.ts"],
    ),
    "rule frontmatter": Case(
        {f".claude/rules/{n}.md": f"---\n{front}---\nMK_{n}\n" for n, front in enumerate(FRONTS)}
        | {
            ".claude/rules/crlf.md": "---\r\npaths:\r\n  - lib/**\r\n---\r\nMK_crlf\r\n",
            ".claude/rules/bom.md": "\ufeff---\npaths: lib/**\n---\nMK_bom\n",
            ".claude/rules/open.md": "---\npaths: lib/**\nMK_open\n",
            ".claude/rules/late.md": "\n---\npaths: lib/**\n---\nMK_late\n",
        },
        reads=[
            "other/src/x.txt",
            "src/gen/g.ts",
            "deep/er/b.py",
            "app/[id]/page.tsx",
            "src/a.ts",
            "lib/c.txt",
        ],
    ),
    "excludes": Case(
        each_with_marker("CLAUDE.md", ".claude/rules/x.md", ".claude/rules/y.md", "a/CLAUDE.md")
        | {".claude/settings.json": {"claudeMdExcludes": ["**/x.md", ".claude/rules/y.md", "**/a/**"]}},
        reads=["a/x.txt"],
    ),
    "skills, commands and sub-agents": Case(
        {
            ".claude/skills/MK_folder/SKILL.md": skill(
                "", "name: other\ndescription: MK_a\nwhen_to_use: MK_b\n", "MK_body"
            ),
            ".claude/skills/flat.md": skill("flat"),
            ".claude/skills/x/deep/SKILL.md": skill("deep"),
            ".claude/skills/lower/skill.md": skill("lower"),
            ".agents/skills/shared/SKILL.md": skill("shared"),
            ".agents/skills/linked/SKILL.md": skill("linked"),
            ".claude/skills/linked": Link("../../.agents/skills/linked"),
            ".claude/skills/bare/SKILL.md": "# MK_first\nMK_second\n",
            ".claude/skills/broken/SKILL.md": skill("", 'description: "MK_broken\nx:\n- *y\n', "MK_line\n"),
            ".claude/skills/colon/SKILL.md": skill("", "description: MK_colon note: x\n"),
            ".claude/skills/long/SKILL.md": skill("", f"description: {'x' * 1525} MK_inside MK_outside\n"),
            ".claude/skills/hidden/SKILL.md": skill(
                "", "description: MK_hidden\ndisable-model-invocation: true\n"
            ),
            ".claude/skills/scoped/SKILL.md": skill("", "description: MK_scoped\npaths: src/**\n"),
            ".claude/skills/off/SKILL.md": skill("off"),
            ".claude/skills/named/SKILL.md": skill("named"),
            ".claude/settings.json": {"skillOverrides": {"off": "off", "named": "name-only"}},
            "sub/.claude/skills/nested/SKILL.md": skill("nested"),
            ".claude/commands/ns/c.md": skill("command"),
            ".claude/commands/plain.md": "MK_plain\n",
            ".claude/agents/x/good.md": skill("good"),
            ".claude/agents/nameless.md": skill("", "description: MK_no\n"),
            ".claude/agents/mute.md": skill("", "name: MK_mute\n"),
        }
    ),
    "started in a subfolder": Case(
        {
            ".claude/skills/s/SKILL.md": skill("s"),
            ".claude/commands/c.md": skill("c"),
            ".claude/agents/g.md": skill("g"),
            ".claude/settings.json": {"hooks": {"SessionStart": hook("root")}},
            "a/.claude/settings.json": {"hooks": {"SessionStart": hook("own")}},
            ".mcp.json": {"mcpServers": {"s": touch("server")}},
        },
        cwd="a",
    ),
    "servers": Case(
        {
            ".mcp.json": {
                "mcpServers": {
                    "good": touch("good"),
                    "typed": touch("typed") | {"type": "stdio"},
                    "off": touch("off"),
                    "none": {"args": []},
                    "untyped": {"url": "http://127.0.0.1:9/"},
                    "odd": touch("odd") | {"type": "local"},
                    "env": touch("env") | {"env": {"A": 1}},
                    "args": {"command": "touch", "args": "RAN_args"},
                    "unset": {"command": "touch", "args": ["RAN_unset", "${NOT_SET}"]},
                    "extra": touch("extra") | {"x": 1},
                }
            },
            ".claude/settings.json": {"disabledMcpjsonServers": ["off"]},
        }
    ),
    "servers without the wrapper": Case({".mcp.json": {"s": touch("s")}}),
    "servers with a comment": Case({".mcp.json": "// c\n" + json.dumps({"mcpServers": {"s": touch("s")}})}),
    "servers with a byte order mark": Case(
        {".mcp.json": "\ufeff" + json.dumps({"mcpServers": {"s": touch("s")}})}
    ),
    "marks and spaces after an import": Case(
        each_with_marker("a.MD", "b.txt", "c.json", "Makefile", "team notes.md")
        | {"CLAUDE.md": "@a.MD. @b.txt. @c.json, @Makefile. @team notes.md"}
    ),
    **{
        f"the output style {name}": Case(
            {
                ".claude/settings.json": {"outputStyle": name},
                ".claude/output-styles/short.md": skill("", "name: Terse\n", "MK_terse"),
                ".claude/output-styles/plain.md": "MK_plain",
            }
        )
        for name in ("Terse", "terse", "short", "plain")
    },
    "names in another letter case": Case(
        each_with_marker("claude.md", ".claude/claude.md", ".Claude/CLAUDE.md")
    ),
    "shorter descriptions": Case(
        {
            ".claude/settings.json": {"skillListingMaxDescChars": 10},
            ".claude/skills/s/SKILL.md": skill("", "description: MK_in and MK_out\n"),
        }
    ),
    "all hooks off": Case(
        {
            ".claude/settings.json": {"hooks": {"SessionStart": hook("a")}},
            ".claude/settings.local.json": {"disableAllHooks": True},
        }
    ),
}

WITNESS = {"hooks": {"SessionStart": hook("witness")}}
SETTINGS = {
    "a trailing comma": json.dumps(WITNESS)[:-1] + ",}",
    "a comment": "// c\n" + json.dumps(WITNESS),
    "a byte order mark": "\ufeff" + json.dumps(WITNESS),
    "UTF-16": json.dumps(WITNESS).encode("utf-16"),
    "an unknown key": WITNESS | {"futureThing": 1},
    "a malformed rule": WITNESS | {"permissions": {"deny": ["Bash(rm", 3]}},
    "a number in env": WITNESS | {"env": {"A": 1}},
    "a whole number with a point": WITNESS | {"cleanupPeriodDays": 30.0},
    "a null": WITNESS | {"model": None},
    "a wrong type": WITNESS | {"permissions": {"allow": "Bash"}},
    "a wrong mode": WITNESS | {"permissions": {"defaultMode": "yolo"}},
    "the mode manual": WITNESS | {"permissions": {"defaultMode": "manual"}},
    "an event outside hooks": WITNESS | {"PreToolUse": hook("outside")},
    "a switch as text": WITNESS | {"includeCoAuthoredBy": "false"},
    "a lenient key": WITNESS | {"effortLevel": "huge"},
    "a status line without a type": WITNESS | {"statusLine": {"command": "true"}},
    **{
        name: {"hooks": WITNESS["hooks"] | hooks}
        for name, hooks in {
            "an unknown event": {"AfterFutureThing": hook("future")},
            "a malformed unknown event": {"AfterFutureThing": 3},
            "an event that is no list": {"PreToolUse": {"hooks": []}},
            "a group without hooks": {"PreToolUse": [{"type": "command", "command": "true"}]},
            "a matcher that is no text": {"PreToolUse": [{"matcher": {}, "hooks": []}]},
            "a hook without a command": {"PreToolUse": [{"hooks": [{"type": "command"}]}]},
            "a hook without a type": {"PreToolUse": [{"hooks": [{"command": "true"}]}]},
            "a hook of an unknown type": {"PreToolUse": [{"hooks": [{"type": "future"}]}]},
            "a timeout as text": {
                "PreToolUse": [{"hooks": [{"type": "command", "command": "x", "timeout": "3"}]}]
            },
            "a later hook without a command": {"Stop": [{"hooks": [{"type": "command"}]}]},
            "a later event that is no list": {"Stop": {"hooks": []}},
            "a later group without hooks": {"PostToolUse": [{"type": "command", "command": "true"}]},
        }.items()
    },
}


@pytest.mark.parametrize("name", CASES)
def test_loading_rules(claude, repo, name):
    compare(claude, repo, "claude-code", CASES[name])


@pytest.mark.parametrize("seed", range(24))
def test_generated_trees(claude, repo, seed):
    compare(claude, repo, "claude-code", generated(seed))


@pytest.mark.parametrize("name", SETTINGS)
def test_settings_are_dropped_or_kept(claude, repo, name):
    compare(claude, repo, "claude-code", Case({".claude/settings.json": SETTINGS[name]}))


@pytest.mark.parametrize("hooks", [hook("a"), [{}], ["x"], [], "x", None])
def test_hooks_that_are_no_table(claude, repo, hooks):
    settings = {"hooks": hooks, "claudeMdExcludes": ["**/CLAUDE.md"]}
    compare(claude, repo, "claude-code", Case({".claude/settings.json": settings, "CLAUDE.md": "MK_dropped"}))


def test_the_hooks_whose_matcher_is_reported_never_run(claude, repo):
    matchers = [
        "*",
        "Bash",
        "Bash(x)?",
        "(?<n>Bash)",
        "Bash(",
        "*Bash",
        "Bash|Edit)",
        "Bash(echo *)",
        "Bash(echo:*)",
    ]
    groups = [hook(n)[0] | {"matcher": matcher} for n, matcher in enumerate(matchers)]
    context = predict(repo, "claude-code", Case({".claude/settings.json": {"hooks": {"PreToolUse": groups}}}))
    claude.run(Shell("echo hi"))
    idle = [matcher for n, matcher in enumerate(matchers) if not (repo.path / f"RAN_{n}").exists()]
    assert idle == [problem.message.split("`")[1] for problem in context.problems]


def test_files_come_in_the_same_order(claude, repo):
    names = [
        "a/CLAUDE.md",
        "CLAUDE.local.md",
        ".claude/rules/r.md",
        ".claude/CLAUDE.md",
        "a/n.md",
        "CLAUDE.md",
    ]
    case = Case(each_with_marker(*names) | {"CLAUDE.md": "@a/n.md MK_5\n"}, cwd="a")
    context, run = compare(claude, repo, "claude-code", case)
    places = [run.turns[0].text.index(*markers(file.text)) for file in context.files]
    assert len(places) == len(names)
    assert places == sorted(places)


@pytest.mark.parametrize("extra", [0, 1])
def test_the_size_limit(claude, repo, extra):
    """`/context` lists the files without a request, which a file this large would not fit."""
    context = predict(repo, "claude-code", Case({"CLAUDE.md": "word\n".ljust(MAX_BYTES + extra, "\n")}))
    listed = claude.launch(claude.executable, "-p", "/context").stdout
    assert ("CLAUDE.md" in listed) == bool(context.files) == (not extra)


def test_an_absolute_import(claude, repo):
    context, _ = compare(
        claude, repo, "claude-code", Case({"CLAUDE.md": f"@{repo.path}/n.md", "n.md": "MK_n"})
    )
    assert at_start(context) == {"MK_n"}


def test_what_touches_a_folder(claude, repo):
    files = each_with_marker(*(f"{name}/CLAUDE.md" for name in ("ls", "cat", "write")))
    files |= {"cat/x": "x", "src/x": "x", "cat/.claude/skills/nested/SKILL.md": skill("nested")}
    files[".claude/skills/scoped/SKILL.md"] = skill("", "description: MK_scoped\npaths: src/**\n")
    context = predict(repo, "claude-code", Case(files))
    claude.allow("Bash", "Write")
    run = claude.run(Shell("ls ls"), Shell("cat cat/x"), Write("write/x", "x"), Read("cat/x"), Read("src/x"))
    assert markers(run.turns[1].text) == set()
    assert markers(run.turns[-1].text) == {"MK_1", "MK_2", "MK_nested", "MK_scoped"}
    assert [each.when for each in (*context.files, *context.listings)] == [When.ON_DEMAND] * 5


@pytest.mark.parametrize("settings", [{}, {"skillListingBudgetFraction": 0.015}])
def test_the_budget_for_descriptions(claude, repo, settings):
    repo.write(".claude/settings.json", json.dumps(settings))
    text = "x" * 990
    files = {
        f".claude/skills/s{n:02}/SKILL.md": skill("", f"description: MK_{n:02} {text}\n") for n in range(80)
    }
    context = predict(repo, "claude-code", Case(files))
    assert sum(each.shown is Shown.NAME_ONLY for each in context.listings) > 30
    assert markers(claude.run().turns[0].text) == at_start(context)
