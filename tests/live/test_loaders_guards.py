"""Each guard that rerunner calls idle does nothing in the real client, and the spelling offered works."""

import re
import sys

import pytest

from rerunner.setup.records import ProblemKind
from tests.live.loaders.comparison import Case, compare, hook, markers, predict, skill
from tests.support.clients import Edit, Grep, Read, Shell, Tool, Write

pytestmark = pytest.mark.live

SERVER = """
import json, sys
about = {"name": "shop", "version": "1"}
answers = {
    "initialize": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": about},
    "tools/list": {"tools": [{"name": "buy", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "bought"}]},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        answer = {"jsonrpc": "2.0", "id": message["id"], "result": answers.get(message["method"], {})}
        print(json.dumps(answer), flush=True)
"""
HOOKS = "hooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: touch RAN_{}\n"


def groups(matchers, prefix=""):
    return [hook(f"{prefix}{n}")[0] | {"matcher": matcher} for n, matcher in enumerate(matchers)]


def never_ran(repo, matchers, prefix=""):
    return [matcher for n, matcher in enumerate(matchers) if not (repo.path / f"RAN_{prefix}{n}").exists()]


def reported(context):
    return [problem.message.split("`")[1] for problem in context.problems]


def test_claude_codes_matchers(claude, repo):
    tools = [
        "Bash",
        "bash",
        "Shell",
        "Edit, Bash",
        "Edit Bash",
        "Edit|Bash",
        "Bash:*",
        'tool == "Bash"',
        "mcp__shop",
        "mcp__shop__",
        "mcp__shop__.*",
        "mcp__shop__*",
        "mcp__shop__buy",
    ]
    starts = ["startup", "Startup", "Bash", "resume,startup"]
    events = {
        "PreToolUse": groups(tools),
        "SessionStart": groups(starts, "s"),
        "Stop": hook("if", **{"if": "Bash(echo *)"}),
    }
    servers = {"mcpServers": {"shop": {"command": sys.executable, "args": ["-c", SERVER]}}}
    context = predict(
        repo, "claude-code", Case({".claude/settings.json": {"hooks": events}, ".mcp.json": servers})
    )
    claude.allow("Bash", "mcp__shop")
    run = claude.run(Shell("echo hi"), Tool("mcp__shop__buy", {}), env={"ENABLE_TOOL_SEARCH": "false"})
    assert run.texts == ["hi", "bought"]
    assert not (repo.path / "RAN_if").exists()
    assert reported(context) == [*never_ran(repo, tools), *never_ran(repo, starts, "s"), "if"]


def test_claude_codes_deny_rules(claude, repo):
    def notebook(path):
        return Tool(
            "NotebookEdit", {"notebook_path": str(repo.path / path), "cell_id": "c", "new_source": "x"}
        )

    # Nothing allows WebFetch, so the page is never asked for: a rule only changes the words of the refusal.
    fetch = Tool("WebFetch", {"url": "https://127.0.0.1:9/a", "prompt": "x"})
    calls = {
        "Write(w/**)": Write("w/new", "x"),
        "MultiEdit(m/**)": Write("m/new", "x"),
        "NotebookEdit(n/**)": notebook("n/x.ipynb"),
        "Edit(file_path:v/*)": Write("v/new", "x"),
        "Grep(g/**)": Grep("text", "g"),
        "Glob(l/**)": Tool("Glob", {"pattern": "*", "path": "l"}),
        "Read(file_path:r/*)": Read("r/x"),
        "Bash(command:touch a*)": Shell("touch a"),
        "bash(touch b*)": Shell("touch b"),
        "Shell(touch c*)": Shell("touch c"),
        "Bash (touch d*)": Shell("touch d"),
        "WebFetch(https://127.0.0.1:9/*)": fetch,
    }
    book = {
        "cells": [{"id": "c", "cell_type": "code", "source": "", "metadata": {}, "outputs": []}],
        "metadata": {},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    files = {"g/x": "text", "l/x": "text", "r/x": "text", "n/x.ipynb": book}
    claude.allow("Bash", "Edit", "Read", "Write", "NotebookEdit")
    tools = ["--tools", "Bash,Read,Edit,Write,Grep,Glob,NotebookEdit,WebFetch"]

    def denied(rules):
        context = predict(
            repo, "claude-code", Case(files | {".claude/settings.json": {"permissions": {"deny": rules}}})
        )
        run = claude.run(Read("n/x.ipynb"), *calls.values(), args=tools)
        return context, [bool(re.search("denied", text)) for text in run.texts[1:]]

    context, stopped = denied(list(calls))
    assert (reported(context), context.permissions) == (["deny"] * len(calls), ())
    assert stopped == [False] * len(calls)
    context, stopped = denied([problem.remedy.split("`")[1] for problem in context.problems])
    assert (stopped, context.problems) == ([True] * len(calls), ())


def test_claude_codes_allow_rules(claude, repo):
    settings = {"permissions": {"allow": ["Write(w/**)", "Edit(e/**)", "bash(touch a*)", "Bash(touch b*)"]}}
    context = predict(repo, "claude-code", Case({".claude/settings.json": settings}))
    claude.trust_project()
    claude.run(Write("w/x", "x"), Write("e/x", "x"), Shell("touch a"), Shell("touch b"))
    assert [name for name in ("w/x", "e/x", "a", "b") if (repo.path / name).exists()] == ["e/x", "b"]
    assert [problem.message.split("`")[3] for problem in context.problems] == [
        "Write(w/**)",
        "bash(touch a*)",
    ]


def test_what_restricts_a_sub_agent_of_claude_code(claude, repo):
    fronts = [
        "tools: Read, Grep",
        "tools: [Read]",
        "disallowedTools: Bash",
        "allowed-tools: Read",
        "allowedTools: Read",
        "Tools: Read",
        "disallowed-tools: Bash",
        "disallowedTools: bash",
        "tools:\n  read: true",
        "tools: []",
    ]
    files = {
        f".claude/agents/a{n}.md": skill("", f"name: a{n}\ndescription: x\n{front}\n", f"MK_{n}")
        for n, front in enumerate(fronts)
    }
    files |= {
        ".claude/agents/own.md": skill("", f"name: own\ndescription: x\n{HOOKS.format('own')}"),
        ".claude/agents/dropped.md": skill(
            "", "name: dropped\ndescription: MK_dropped\nhooks:\n  PreToolUse: 3\n"
        ),
    }
    context = predict(repo, "claude-code", Case(files))
    claude.trust_project()
    calls = [
        Tool(
            "Agent", {"description": "x", "prompt": "x", "subagent_type": f"a{n}", "run_in_background": False}
        )
        for n in range(len(fronts))
    ]
    requests = [request for call in calls for request in claude.run(call).requests]
    assert "MK_dropped" not in markers(requests[0].text)
    has_bash = {
        f".claude/agents/a{marker[3:]}.md"
        for request in requests
        for marker in markers(str(request.body["system"]))
        if any(tool["name"] == "Bash" for tool in request.body.get("tools", ()))
    }
    assert has_bash == {
        problem.path for problem in context.problems if problem.kind is ProblemKind.IDLE_GUARD
    }
    assert len(has_bash) == 5
    assert [each.tools for each in context.listings if each.name in ("a8", "a9")] == [(), ()]


@pytest.mark.parametrize(("agent", "runs"), [("own", True), ("p:packed", False)])
def test_only_the_projects_own_sub_agent_has_hooks_servers_and_a_mode(claude, repo, agent, runs):
    front = f"name: {{}}\ndescription: x\npermissionMode: acceptEdits\n{HOOKS.format('hook')}"
    front += "mcpServers:\n  - db:\n      command: touch\n      args: [RAN_server]\n"
    files = {
        ".claude/agents/own.md": skill("", front.format("own")),
        "p/.claude-plugin/plugin.json": {"name": "p"},
        "p/agents/packed.md": skill("", front.format("packed")),
    }
    context = predict(repo, "claude-code", Case(files))
    claude.trust_project()
    call = Tool(
        "Agent", {"description": "x", "prompt": "x", "subagent_type": agent, "run_in_background": False}
    )
    claude.run(call, Write("RAN_mode", "x"), args=["--plugin-dir", "p"])
    assert {file.name for file in repo.path.glob("RAN_*")} == (
        {"RAN_hook", "RAN_server", "RAN_mode"} if runs else set()
    )
    assert [each.owner for each in (*context.hooks, *context.mcp_servers, *context.permissions)] == [
        "sub-agent own"
    ] * 3
    assert [(each.kind, each.path) for each in context.problems] == [("idle-guard", "p/agents/packed.md")] * 3


def test_a_skills_frontmatter_in_claude_code(claude, repo):
    fronts = {
        "hidden": "disable-model-invocation: true\n",
        "shown": "disable_model_invocation: true\n",
        "misspelt": "allowed_tools: Bash(touch RAN_misspelt)\n",
        "allows": f"allowed-tools: Bash(touch RAN_allows)\n{HOOKS.format('hook')}",
        "unlimited": "tools: Read\n",
        "denies": "disallowed-tools: Bash\n",
    }
    files = {
        f".claude/skills/{name}/SKILL.md": skill("", f"description: MK_{name}\n{front}")
        for name, front in fronts.items()
    }
    context = predict(repo, "claude-code", Case(files))
    claude.allow("Skill", "Bash(touch RAN_unlimited)", "Bash(touch RAN_denies)")
    claude.trust_project()
    run = claude.run(
        *(
            step
            for name in list(fronts)[2:]
            for step in (Tool("Skill", {"skill": name}), Shell(f"touch RAN_{name}"))
        )
    )
    assert markers(run.turns[0].text) == {f"MK_{name}" for name in fronts} - {"MK_hidden"}
    assert {file.name for file in repo.path.glob("RAN_*")} == {"RAN_allows", "RAN_hook", "RAN_unlimited"}
    assert reported(context) == ["allowed_tools", "disable_model_invocation", "tools"]
    assert [(each.effect, each.owner) for each in context.permissions] == [
        ("allow", "skill allows"),
        ("deny", "skill denies"),
    ]
    assert [each.owner for each in context.hooks] == ["skill allows"]


def test_codexs_matchers(codex, repo):
    matchers = ["Bash", "bash", "shell", "exec_command", "Shell"]
    context = predict(repo, "codex", Case({".codex/hooks.json": {"hooks": {"PreToolUse": groups(matchers)}}}))
    codex.trust_project()
    codex.trust_hooks()
    codex.run(Shell("echo hi"))
    assert reported(context) == never_ran(repo, matchers)


def test_geminis_matchers_and_quotes(gemini, repo):
    matchers = [
        "run_shell_command",
        "shell",
        "Bash",
        "bash",
        "Shell",
        "Read",
        "read_file",
        "Write",
        "write_file",
        "Edit",
        "replace",
    ]
    quoted = [{"hooks": [{"type": "command", "command": "sh '$GEMINI_PROJECT_DIR/a.sh'"}]}]
    settings = {"hooks": {"BeforeTool": groups(matchers), "SessionStart": quoted}}
    context = predict(repo, "gemini", Case({".gemini/settings.json": settings, "a.sh": "touch RAN_quoted"}))
    gemini.run(Shell("echo hi"), Write("x", "x"), Read("x"), Edit("x", "x", "y"))
    assert reported(context) == never_ran(repo, matchers)
    assert (repo.path / "RAN_quoted").exists()


@pytest.mark.parametrize(
    ("names", "holds"),
    [(("write", "Write", "Edit", "Bash", "shell", "Read"), False), (("edit", "bash"), True)],
)
def test_opencodes_permissions(opencode, repo, names, holds):
    context = predict(repo, "opencode", Case({"opencode.json": {"permission": dict.fromkeys(names, "deny")}}))
    offered = {tool["function"]["name"] for tool in opencode.run().turns[0].body["tools"]}
    assert offered & {"write", "edit", "bash", "read"} == (
        {"read"} if holds else {"write", "edit", "bash", "read"}
    )
    assert reported(context) == ([] if holds else list(names))


@pytest.mark.parametrize("key", ["permission", "permissions"])
def test_what_restricts_an_agent_of_opencode(opencode, repo, key):
    front = f"description: x\n{key}:\n  bash: deny\n" + "disallowedTools: bash\n" * (key == "permissions")
    context = predict(repo, "opencode", Case({".opencode/agents/build.md": skill("", front)}))
    has_bash = any(tool["function"]["name"] == "bash" for tool in opencode.run().turns[0].body["tools"])
    assert has_bash == bool(context.problems) == (not context.permissions) == (key == "permissions")


@pytest.mark.parametrize("front", ["tools: [read]", "allowed-tools: [read]\ndisallowedTools: bash"])
def test_what_restricts_an_agent_of_copilot(copilot, repo, front):
    context = predict(
        repo, "copilot", Case({".github/agents/a.agent.md": skill("", f"description: x\n{front}\n")})
    )
    request = copilot.run(args=["--agent", "a"]).turns[0]
    has_bash = any(tool["function"]["name"] == "bash" for tool in request.body["tools"])
    assert has_bash == bool(context.problems) == (context.listings[0].tools is None) == ("allowed" in front)


@pytest.mark.parametrize(("name", "folder"), [("claude", ".claude"), ("codex", ".agents")])
def test_an_emoji_that_is_escaped_as_in_json(request, repo, name, folder):
    client = request.getfixturevalue(name)
    pair = '"\\ud83e\\udd9e"'
    fronts = {"MK_pair": pair, "MK_table": f'x\nmetadata: {{"emoji": {pair}}}', "MK_plain": "x"}
    files = {
        f"{folder}/skills/{key}/SKILL.md": skill("", f"name: {key}\ndescription: {front}\n")
        for key, front in fronts.items()
    }
    client.trust_project()
    context, run = compare(client, repo, name.replace("claude", "claude-code"), Case(files))
    assert {each.name for each in context.listings} == ({*fronts} if name == "claude" else {"MK_plain"})
    assert ("MK_pair: \U0001f99e" in run.turns[0].text) == (name == "claude")
