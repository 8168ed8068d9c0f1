"""Each name, path and rule that rerunner calls dead is so in the real client, and what it passes works."""

import json
import re

import pytest

from rerunner.clients import CLIENTS
from rerunner.clients.claude_code import schema
from rerunner.clients.claude_code.hook_answers import NEVER_SENT
from rerunner.clients.codex.settings import USER_ONLY
from rerunner.setup.records import Agent
from tests.live.loaders.comparison import Case, compare, hook, markers, predict, skill, touch
from tests.support.clients import Prompt, Read, Shell, Tool

pytestmark = pytest.mark.live

SETTINGS = ".claude/settings.json"


def running(*lines, **more):
    return [{"hooks": [{"type": "command", "command": line, **more} for line in lines]}]


def marks(repo):
    return {file.name.removeprefix("RAN_") for file in repo.path.rglob("RAN_*")}


def reported(context, file=None):
    """The marks in the commands of the hooks that have a finding on their line."""
    lines = {each.line for each in context.problems if file in (None, each.path)}
    return {re.search(r"RAN_(\w+)", each.command)[1] for each in context.hooks if each.line in lines}


def one_a_line(event, groups):
    """Settings in which each group has a line of its own."""
    return f'{{"hooks": {{"{event}": [\n' + ",\n".join(map(json.dumps, groups)) + "\n]}}"


def test_claude_codes_conditions_and_expressions(claude, repo):
    conditions = ["Bash(echo *)", "Bash", "Bash(echo:*)|Bash(b:*)", "Bash(echo *), Bash(b *)", "Bash|Edit"]
    conditions += ["bash(echo *)", "echo *", "Bash(echo *) or Bash(b *)", "Bahs(echo *)"]
    matchers = [
        "Bash.*",
        "^(Bash|a b)$",
        "Bash ?",
        r"Bash\s*",
        "tools:Bash AND file_paths:*.ts",
        "Bash:echo*",
    ]
    matchers += ["Bash:*.ts", r"Bash\(echo.*\)", "(?i)bash", "Bash && x", "Bahs", "Bash\u00a0"]
    groups = [hook(f"if{n}", **{"if": each})[0] for n, each in enumerate(conditions)]
    groups += [hook(f"m{n}")[0] | {"matcher": each} for n, each in enumerate(matchers)]
    context = predict(repo, "claude-code", Case({SETTINGS: one_a_line("PreToolUse", groups)}))
    claude.allow("Bash")
    claude.run(Shell("echo hi"))
    assert marks(repo) == {"if0", "if1", "m0", "m1", "m2", "m3"}
    assert len(reported(context) - marks(repo)) == len(reported(context)) == len(groups) - 6


def test_claude_codes_hooks_after_cd_and_in_a_folder_with_a_space(claude, repo):
    lines = ["sh g.sh RAN_relative", 'sh "$CLAUDE_PROJECT_DIR"/g.sh RAN_anchored']
    lines += ['cd "$CLAUDE_PROJECT_DIR" && sh g.sh RAN_settled']
    packed = ["sh ${CLAUDE_PLUGIN_ROOT}/g.sh RAN_unquoted", 'sh "${CLAUDE_PLUGIN_ROOT}"/g.sh RAN_quoted']
    script = 'if grep -q "echo later"; then touch "$1"; fi\n'
    files = {
        SETTINGS: one_a_line("PostToolUse", [running(line)[0] for line in lines]),
        "my plugin/.claude-plugin/plugin.json": {"name": "p"},
        "my plugin/hooks/hooks.json": "\n" * 9
        + one_a_line("PostToolUse", [running(line)[0] for line in packed]),
        **dict.fromkeys(("g.sh", "my plugin/g.sh", "web/other"), script),
    }
    context = predict(repo, "claude-code", Case(files))
    claude.allow("Bash")
    claude.run(Shell("cd web"), Shell("echo later"), args=["--plugin-dir", "my plugin"])
    assert (marks(repo), reported(context)) == ({"anchored", "settled", "quoted"}, {"relative", "unquoted"})


def test_which_variables_claude_code_sets(claude, repo):
    names = [
        "CLAUDE_PROJECT_DIR",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_TOOL_INPUT",
        "TOOL_INPUT",
        "CLAUDE_FILE_PATHS",
    ]
    names += ["CLAUDE_TOOL_NAME", "CLAUDE_TOOL_OUTPUT", "CLAUDE_TRANSCRIPT_PATH", "CLAUDE_SESSION_ID"]
    names += [
        "CLAUDE_PROJECT_ROOT",
        "CLAUDE_PLUGIN_ROOT",
        "CLAUDE_CWD",
        "CLAUDE_HOOK_EVENT",
        "CLAUDE_USER_PROMPT",
    ]
    lines = [f'[ "${name}/" = / ] || touch RAN_{number}' for number, name in enumerate(names)]
    paths = ["${CLAUDE_SKILL_DIR}", "${CLAUDE_SKILL_ROOT}", "${CLAUDE_PLUGIN_ROOT}", "$CLAUDE_SKILL_DIR"]
    files = {
        SETTINGS: one_a_line("PostToolUse", [running(line)[0] for line in lines]),
        ".claude/skills/s/SKILL.md": skill("s", body="".join(f"Run {path}/x.py.\n" for path in paths)),
        ".claude/skills/s/x.py": "",
    }
    context = predict(repo, "claude-code", Case(files))
    claude.allow("Bash", "Skill")
    run = claude.run(
        Tool("Skill", {"skill": "s"}), Shell("env | grep -c 'CLAUDE_\\(SKILL\\|PLUGIN\\)_' || true")
    )
    assert (marks(repo), run.texts[1]) == ({"0", "1"}, "0")
    assert reported(context, SETTINGS) == set(map(str, range(2, len(names))))
    left = re.findall(r"Run (\$\S+)/x.py", run.turns[-1].text)
    assert [each.subject for each in context.problems if each.path != SETTINGS] == left == paths[1:]


def test_what_claude_code_reads_in_spite_of_a_rule(claude, repo):
    files = {".claudeignore": "secret.txt\n", "secret.txt": "MK_secret\n"}
    claude.allow("Bash", "Read")

    def outcome(rules):
        context = predict(repo, "claude-code", Case(files | {SETTINGS: {"permissions": {"deny": rules}}}))
        run = claude.run(Read("/etc/hosts"), Shell("touch a"), Read("secret.txt"))
        return context, ["denied" in text for text in run.texts]

    context, denied = outcome(["Read(/etc/**)", "Bash(touch\u00a0a)"])
    assert (denied, [each.kind for each in context.problems]) == ([False] * 3, ["idle-guard"] * 3)
    context, denied = outcome([context.problems[0].remedy.split("`")[1], "Bash(touch a)", "Read(secret.txt)"])
    assert (denied, [each.path for each in context.problems]) == ([True] * 3, [".claudeignore"])


def test_claude_codes_tools_and_models(claude, repo):
    fronts = [f"model: {alias}" for alias in (*schema.MODEL_FAMILIES, "inherit", "Sonnet", "sonet", "opus-4")]
    fronts += ["tools: Bash, Read", "tools: Bash, Raed", "tools: Bash, read"]
    files = {
        f".claude/agents/a{n}.md": skill("", f"name: a{n}\ndescription: x\n{front}\n", f"MK_{n}")
        for n, front in enumerate(fronts)
    }
    context = predict(repo, "claude-code", Case(files))
    task = {"description": "x", "prompt": "x", "run_in_background": False}
    runs = [claude.run(Tool("Agent", task | {"subagent_type": f"a{n}"})) for n in range(len(fronts))]
    lacking = {
        f".claude/agents/a{marker[3:]}.md"
        for request in (each for run in runs for each in run.requests)
        for marker in markers(str(request.body["system"]))
        if not request.body["model"].startswith("claude-")
        or all(tool["name"] != "Read" for tool in request.body["tools"])
    }
    assert (lacking, len(lacking)) == ({each.path for each in context.problems}, 4)
    assert (
        set(next(each for each in runs[0].events if each.get("subtype") == "init")["tools"])
        <= schema.ALL_TOOLS
    )


def test_claude_code_takes_settings_that_are_too_large_to_check(claude, repo):
    settings = json.dumps({"hooks": {"SessionStart": hook("large")}}) + " " * 1_200_000
    context = predict(repo, "claude-code", Case({SETTINGS: settings}))
    claude.run()
    assert (marks(repo), [each.kind for each in context.problems]) == ({"large"}, ["too-large"])


@pytest.mark.parametrize(
    ("fixture", "agent"),
    [("claude", "claude-code"), *((name, name) for name in ("codex", "copilot", "gemini"))],
)
def test_no_client_reads_a_misplaced_file(request, repo, fixture, agent):
    client = request.getfixturevalue(fixture)
    settings = {"hooks": {"SessionStart": hook("hook")}, "mcpServers": {"s": touch("server")}}
    paths = [pattern.replace("y*ml", "yml").replace("*", "a") for pattern in CLIENTS[Agent(agent)].misplaced]
    files = {path: skill("misplaced") if ".md" in path else settings for path in paths}
    if hasattr(client, "trust_project"):
        client.trust_project()
    context, _ = compare(client, repo, agent, Case(files))
    assert [each.path for each in context.problems] == paths
    assert agent != "codex" or client.hooks() == []


def test_what_codex_ignores_in_a_projects_settings(codex, repo):
    tables = {
        "model_providers": '[model_providers.a]\nname = "a"',
        "otel": "[otel]",
        "profiles": "[profiles.a]",
    }
    lines = [f'{key} = "a"' for key in sorted(USER_ONLY - {*tables, "notify"})]
    lines += ['notify = ["touch", "RAN_notify"]', *tables.values(), "[tui]", 'model = "misplaced"']
    codex.trust_project()
    context, run = compare(codex, repo, "codex", Case({".codex/config.toml": "\n".join(lines)}))
    ignored = re.search(r"project-local config keys in \S+ ([\w, ]+)\.", run.stdout)[1].split(", ")
    assert [each.message.split("`")[1] for each in context.problems] == [*sorted(ignored), "model"]
    assert run.turns[0].body["model"] == codex.model_name


def test_a_line_that_falls_under_features_stops_codex(codex, repo):
    codex.trust_project()
    context, run = compare(
        codex, repo, "codex", Case({".codex/config.toml": '[features]\nnotify = ["true"]\n'})
    )
    assert (run.turns, len(context.problems)) == ([], 1)


def test_codexs_hooks_in_a_subfolder_and_its_command_rules(codex, repo):
    lines = ["sh g.sh RAN_relative", 'sh "$(git rev-parse --show-toplevel)"/g.sh RAN_anchored']
    lines += ['sh "$CLAUDE_PROJECT_DIR"/g.sh RAN_claudes']
    groups = [
        *(running(line)[0] for line in lines),
        hook("matcher")[0] | {"matcher": "Bash(echo:hi)|tool:Bash"},
    ]
    files = {".codex/hooks.json": one_a_line("PreToolUse", groups), "g.sh": 'touch "$1"\n', "web/x": ""}
    files[".codex/rules/a.rules"] = (
        'prefix_rule(pattern=["touch", ["RAN_a", "RAN_b"]], decision="forbidden")\n'
    )
    context = predict(repo, "codex", Case(files))
    codex.trust_project()
    codex.trust_hooks()
    codex.run(Shell("touch RAN_b"), cwd="web")
    assert (marks(repo), reported(context)) == ({"anchored"}, {"relative", "claudes", "matcher"})
    assert [(each.effect, each.rule) for each in context.permissions] == [
        ("deny", "shell(touch RAN_a|RAN_b *)")
    ]


def test_codex_runs_no_hook_that_stands_in_place_of_its_group(codex, repo):
    groups = [hook("bare")[0]["hooks"][0], *hook("grouped")]
    context = predict(repo, "codex", Case({".codex/hooks.json": one_a_line("SessionStart", groups)}))
    codex.trust_project()
    codex.trust_hooks()
    codex.run()
    assert (marks(repo), [each.line for each in context.problems]) == ({"grouped"}, [2])


def test_geminis_timeout_and_its_names_for_tools(gemini, repo):
    groups = [running(f"sleep 1; touch RAN_{timeout}", timeout=timeout)[0] for timeout in (10, 60_000)]
    settings = one_a_line("BeforeTool", groups)[:-1] + ',\n"tools": {"exclude": ["Bash"]}}'
    context = predict(repo, "gemini", Case({".gemini/settings.json": settings}))
    gemini.run(Shell("touch RAN_command"))
    assert (marks(repo), reported(context)) == ({"60000", "command"}, {"10"})
    assert (len(context.problems), context.permissions) == (2, ())


def test_a_faulty_agent_stops_opencode(opencode, repo):
    front = "tools: Read, Grep\ncolor: blue\nmode: sub"
    context, run = compare(
        opencode, repo, "opencode", Case({".opencode/agents/a.md": skill("", f"{front}\n")})
    )
    assert (run.turns, len(context.problems)) == ([], 3)
    assert all(f'got "{value}"' in run.stderr for value in ("Read, Grep", "blue", "sub"))


# It leaves a mark if its variable arrives as it was written.
LITERAL = ["-c", """[ "$A" = '${HOME}' ] && touch RAN_literal"""]


def test_codex_expands_no_variable_for_a_server(codex, repo):
    settings = f'[mcp_servers.s]\ncommand = "sh"\nargs = {json.dumps(LITERAL)}\nenv = {{A = "${{HOME}}"}}\n'
    codex.trust_project()
    context, _ = compare(codex, repo, "codex", Case({".codex/config.toml": settings}))
    assert (marks(repo), [each.kind for each in context.problems]) == ({"literal"}, ["unknown-name"])


def test_a_skill_of_claude_code_goes_to_its_agent_only_in_a_fork(claude, repo):
    fronts = {"forked": "context: fork\n", "inline": ""}
    files = {
        f".claude/skills/{name}/SKILL.md": skill(name, f"agent: a\n{front}") for name, front in fronts.items()
    }
    files[".claude/agents/a.md"] = skill("a", body="MK_in_the_agent")
    context = predict(repo, "claude-code", Case(files))
    claude.allow("Skill")
    runs = {name: claude.run(Tool("Skill", {"skill": name})) for name in fronts}
    stayed = [
        name
        for name, run in runs.items()
        if "MK_in_the_agent" not in str([each.body for each in run.requests])
    ]
    assert [each.path.split("/")[2] for each in context.problems] == stayed == ["inline"]


def test_the_last_of_opencodes_rules_wins_and_it_expands_only_its_own_variables(opencode, repo):
    rules = {"touch RAN_early*": "deny", "*": "allow", "touch RAN_late*": "deny"}
    server = {"type": "local", "command": ["sh", *LITERAL], "environment": {"A": "${HOME}"}}
    context = predict(
        repo, "opencode", Case({"opencode.json": {"permission": {"bash": rules}, "mcp": {"s": server}}})
    )
    opencode.run(Shell("touch RAN_early"), Shell("touch RAN_late"))
    assert marks(repo) == {"early", "literal"}
    assert [each.kind for each in context.problems] == ["unknown-name", "idle-guard"]
    assert "`bash(touch RAN_early*)` is undone" in context.problems[1].message


@pytest.mark.parametrize("kind", ["prompt", "agent"])
def test_claude_code_asks_no_model_outside_a_turn(claude, repo, kind):
    idle = ["Setup", "SessionStart", "PreCompact", "PostCompact", "SessionEnd"]
    asking = {
        each: [{"hooks": [{"type": kind, "prompt": f"MK_{each.lower()}"}]}, *hook(each)]
        for each in (*idle, "UserPromptSubmit")
    }
    context = predict(repo, "claude-code", Case({SETTINGS: {"hooks": asking}}))
    run = claude.run(Prompt("/compact"), args=["--init"])
    assert marks(repo) == asking.keys()
    assert markers(str([each.body for each in run.requests])) == {"MK_userpromptsubmit"}
    assert [each.message.split()[1] for each in context.problems] == idle


def test_a_hooks_timeout_counts_seconds(claude, repo):
    groups = [running(f"sleep 2; touch RAN_{limit}", timeout=limit)[0] for limit in (1, 1000)]
    context = predict(repo, "claude-code", Case({SETTINGS: one_a_line("UserPromptSubmit", groups)}))
    claude.run()
    assert marks(repo) == reported(context) == {"1000"}


def test_a_plugins_sub_agent_answers_only_to_its_full_name(claude, repo):
    files = {f"p/commands/{n}.md": f"subagent_type: {name}" for n, name in enumerate(("scout", "p:scout"))}
    files |= {"p/.claude-plugin/plugin.json": {"name": "p"}, "p/agents/scout.md": skill("scout")}
    context = predict(repo, "claude-code", Case(files))
    call = Tool("Agent", {"subagent_type": "scout", "prompt": "Look.", "description": "Look"})
    requests = claude.run(call, args=["--plugin-dir", "p"]).requests
    assert re.search(r"not found\. Available agents: .* p:scout", str([each.body for each in requests]))
    assert [each.path for each in context.problems] == ["p/commands/0.md"]


def test_which_answers_of_a_hook_claude_code_takes(claude, repo):
    specific = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    answers = {
        "specific": {"hookSpecificOutput": specific},
        "block": {"decision": "block"},
        "nameless": {"hookSpecificOutput": {"permissionDecision": "deny"}},
        "deny": {"decision": "deny"},
        "top": {"permissionDecision": "deny"},
    }
    answers["other"] = {"hookSpecificOutput": specific | {"hookEventName": "PostToolUse"}}
    lines = {name: f"echo '{json.dumps(answer)}'" for name, answer in answers.items()}
    lines |= {"one": "echo BLOCKED >&2; exit 1", "two": "echo BLOCKED >&2; exit 2"}
    groups = [running(f"grep -q RAN_{name} || exit 0; {line}")[0] for name, line in lines.items()]
    context = predict(repo, "claude-code", Case({SETTINGS: one_a_line("PreToolUse", groups)}))
    claude.allow("Bash")
    claude.run(*(Shell(f"touch RAN_{name}") for name in lines))
    assert marks(repo) == reported(context) == {"nameless", "deny", "top", "one", "other"}


def test_where_a_refusing_hook_has_to_give_its_reason(claude, repo):
    lines = {"out": 'echo "MK_out"', "err": 'echo "MK_err" >&2'}
    files = {f"{name}.sh": f"grep -q RAN_{name} || exit 0\n{line}\nexit 2\n" for name, line in lines.items()}
    groups = running(*(f'sh "$CLAUDE_PROJECT_DIR"/{name}' for name in files))
    context = predict(repo, "claude-code", Case(files | {SETTINGS: {"hooks": {"PreToolUse": groups}}}))
    claude.allow("Bash")
    run = claude.run(*(Shell(f"touch RAN_{name}") for name in lines))
    assert (markers(*run.texts), [each.path for each in context.problems]) == ({"MK_err"}, ["out.sh"])


def test_a_star_before_a_rules_closing_colon_is_no_wildcard(claude, repo):
    rules = ["Bash(touch RAN_a*x:*)", "Bash(touch RAN_b*x *)"]
    context = predict(repo, "claude-code", Case({SETTINGS: {"permissions": {"deny": rules}}}))
    claude.allow("Bash")
    claude.run(Shell("touch RAN_a1x y"), Shell("touch RAN_b1x y"))
    assert (marks(repo), [each.remedy for each in context.problems]) == (
        {"a1x"},
        ["Write `Bash(touch RAN_a*x *)`."],
    )


def test_claude_code_starts_a_server_that_is_marked_as_disabled(claude, repo):
    files = {".mcp.json": {"mcpServers": {"s": touch("server") | {"disabled": True}}}}
    context, _ = compare(claude, repo, "claude-code", Case(files))
    assert (marks(repo), [each.kind for each in context.problems]) == ({"server"}, ["idle-guard"])


def test_a_plugins_command_hides_the_skill_of_its_name(claude, repo):
    files = {"p/.claude-plugin/plugin.json": {"name": "p"}, "p/commands/go.md": "Go on. MK_command"}
    context = predict(
        repo, "claude-code", Case(files | {"p/skills/go/SKILL.md": skill("go", body="MK_skill")})
    )
    claude.allow("Skill")
    run = claude.run(Tool("Skill", {"skill": "p:go"}), args=["--plugin-dir", "p"])
    assert markers(run.turns[-1].text) - {"MK_go"} == {"MK_command"}
    assert [each.path for each in context.problems] == ["p/skills/go/SKILL.md"]


def test_claude_code_refuses_the_model_a_skill_that_is_for_users(claude, repo):
    files = {
        ".claude/commands/ship.md": "---\ndisable-model-invocation: true\n---\nShip it.\n",
        ".claude/commands/go.md": "Run `ship` with the Skill tool.\n",
    }
    context = predict(repo, "claude-code", Case(files))
    claude.allow("Skill")
    assert "disable-model-invocation" in claude.run(Tool("Skill", {"skill": "ship"})).texts[0]
    assert [each.subject for each in context.problems] == ["ship"]


def test_a_condition_is_met_by_its_own_tool_alone(claude, repo):
    pairs = [("Write|Edit", "Edit(**/*.py)"), ("Write", "Edit(**/*.py)"), ("Write", "Bash(echo *)")]
    groups = [hook(f"if{n}", **{"if": rule})[0] | {"matcher": tools} for n, (tools, rule) in enumerate(pairs)]
    working = {
        "hooks": {"PostToolUse": [hook("write", **{"if": "Write(**/*.py)"})[0] | {"matcher": "Write"}]}
    }
    files = {SETTINGS: one_a_line("PreToolUse", groups), ".claude/settings.local.json": working}
    context = predict(repo, "claude-code", Case(files))
    claude.allow("Write", "Edit")
    claude.run(Tool("Write", {"file_path": str(repo.path / "a.py"), "content": "x"}))
    assert (marks(repo), reported(context)) == ({"write"}, {"if0", "if1", "if2"})


def test_which_inline_commands_cost_claude_code_the_whole_skill(claude, repo):
    script = "${CLAUDE_PLUGIN_ROOT}/s.sh"
    lost = [("", "gh pr list"), ("", "git fetch"), ("", "cat gone.md"), ("", "test -f gone && echo yes")]
    lost += [("Bash(echo:*)", "echo $(pwd)"), (f"Bash({script})", f"{script} a"), ("Bash", "sh own/a.sh")]
    lost += [(f"Bash({script}:*)", f"bash {script}"), ("", "ls gone 2>/dev/null")]
    lost += [("", "grep -l a gone.json"), ("Bash(basename:*), Bash(pwd:*)", 'basename "$(pwd)"')]
    lost += [("Bash(echo:*)", 'echo "${A:-b}"'), ("Bash(echo:*)", "case a in a) echo b;; esac")]
    kept = [
        ("Bash", 'echo "${A:-b}"'),
        ("", "git status"),
        ("", "node -v"),
        ("", "cat gone.md || true"),
        ("", "grep -r zzz p"),
    ]
    kept += [("Bash", "echo $(pwd)"), ("", 'echo "in $(pwd)"'), (f"Bash({script}:*)", f'"{script}" a')]
    files = {
        "p/.claude-plugin/plugin.json": {"name": "p"},
        "p/s.sh": "#!/bin/sh\n",
        "p/skills/c6/own/a.sh": "",
    }
    for n, (rule, line) in enumerate(lost + kept):
        front = f"description: x\nallowed-tools: {json.dumps(rule)}\n"
        files[f"p/skills/c{n}/SKILL.md"] = skill("", front, f"!`{line}`\n")
    problems = predict(repo, "claude-code", Case(files)).problems
    (repo.path / "p/s.sh").chmod(0o755)
    claude.allow("Skill")
    # A skill's rules last until the next prompt.
    calls = ((Tool("Skill", {"skill": f"p:c{n}"}), Prompt("Next.")) for n in range(len(lost + kept)))
    run = claude.run(*(step for pair in calls for step in pair), args=["--plugin-dir", "p"])
    failed = [f"p/skills/c{n}/SKILL.md" for n, text in enumerate(run.texts) if "Shell command" in text]
    assert sorted(each.path for each in problems if each.kind == "inline-command") == sorted(failed)
    assert len(failed) == len(lost)


def test_what_claude_code_tells_a_hook(claude, repo):
    events = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart", "SubagentStop", "Stop")
    settings = {"hooks": {event: running(f"cat > {event}.json") for event in events}}
    predict(repo, "claude-code", Case({SETTINGS: settings}))
    task = {"description": "x", "prompt": "x", "subagent_type": "general-purpose", "run_in_background": False}
    claude.run(Tool("Agent", task))
    sent = {key for event in events for key in json.loads((repo.path / f"{event}.json").read_text())}
    assert sent.isdisjoint(NEVER_SENT)
    assert sent >= set(NEVER_SENT.values())
