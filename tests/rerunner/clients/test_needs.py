"""What a hook's code or a definition's text relies on, and Claude Code doesn't give."""

import pytest

from tests.support.setups import Link, findings_in, hooks, review_of, skill

SETTINGS, AGENT = ".claude/settings.json", ".claude/agents/a.md"
MANIFEST, HOOKS = "p/.claude-plugin/plugin.json", "p/hooks/hooks.json"
PLUGIN = {MANIFEST: {"name": "p", "version": "1.1.0"}}
DEPLOY = "p/skills/deploy/SKILL.md"
GO = "p/commands/go.md"
SERVER = {"mcpServers": {"s": {"command": "true"}}}
BARRED = {DEPLOY: skill("Ships.", "disable-model-invocation: true\n")}


def guard(code):
    return {SETTINGS: hooks('sh "$CLAUDE_PROJECT_DIR"/a.sh'), "a.sh": code}


def script(code):
    return {SETTINGS: hooks('node "$CLAUDE_PROJECT_DIR"/a.js'), "a.js": code}


def only_if(matcher, *rules):
    own = [{"type": "command", "command": "true", "if": rule} for rule in rules]
    return {SETTINGS: {"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": own}]}}}


def agent(body, more=""):
    return {AGENT: skill("Helps.", f"tools: Read, Grep\n{more}") + body}


def handing_off(name):
    return skill("x", f"handoffs:\n  - label: Next\n    agent: {name}\n")


def selling(version, others=""):
    plugins = [{"name": "p", "source": "./p"}]
    plugins += [{"name": name, "source": {"source": "github", "repo": "a/b"}} for name in others]
    listing = {"name": "s", "owner": {"name": "me"}, "metadata": {"version": version}, "plugins": plugins}
    return {".claude-plugin/marketplace.json": listing}


def listing(entry, name="s"):
    return {".claude-plugin/marketplace.json": {"name": name, "owner": {"name": "me"}, "plugins": [entry]}}


LOST = {
    "exits with 1": guard('echo "BLOCKED: no" >&2\nexit 1\n'),
    "objects to a call": guard('echo "⛔ Not here" >&2\nexit 1\n'),
    "on standard output": guard('echo "Not on main"\nexit 2\n'),
    "is for `Stop`": guard("""echo '{"hookSpecificOutput": {"hookEventName": "Stop"}}'"""),
    "`Edit:*.ts` matches nothing": only_if("Edit:*.ts", "Edit"),
    "is never consulted": {SETTINGS: {"permissions": {"deny": ["Bash(git -C * push:*)"]}}},
    "makes it an ES module": script('const fs = require("fs")') | {"package.json": {"type": "module"}},
    "imports lib/gone": script('const a = require("./lib/gone")'),
    "fills in `$ARGUMENT`": {GO: "Release $ARGUMENT."},
    "deploy.md has the same name": {"p/commands/deploy.md": "Go.", DEPLOY: skill("Ships.")},
    "Claude Code reads no file": {".claude/skills/ship.md": "# Ship\n"},
    "`${…}` with an operator": {GO: '!`echo "${A:-b}"`'},
    "`grep -l 'a b' go.mod` fails": {GO: "!`grep -l 'a b' go.mod`"},
    "skills/deploy is looked for": {DEPLOY: skill("x") + 'HERE="$HOME/.claude/skills/deploy"'},
    "`skills/team/deploy/steps.md`": {
        GO: "See skills/team/deploy/steps.md.",
        DEPLOY: skill("x"),
        "p/skills/deploy/steps.md": "",
    },
    "`p:deploy-all`": {GO: "Use p:deploy-all for that."},
    "inside .claude-plugin": {"p/.claude-plugin/hooks.json": hooks("true")},
    "that Windows forbids": {"p/commands/p:go.md": "Go."},
    "has no server `old`": {SETTINGS: {"enabledMcpjsonServers": ["s", "old"]}, ".mcp.json": SERVER},
    "`disabledTools` of a server": {"p/.mcp.json": {"s": {"command": "true", "disabledTools": ["drop"]}}},
    "git-crypt": {SETTINGS: b"\0GITCRYPT\0\xfe\x01"},
    "doesn't read `globs`": {"web/.claude/rules/a.md": "---\nglobs: web/**\n---\nBe brief."},
    "called `finder`": {GO: "Task(finder, timeout=9)", "p/agents/finder.md": "---\ndescription: x\n---\n"},
    "`p/skills/gone/SKILL.md`": {GO: "Rules: `p/skills/gone/SKILL.md`.", DEPLOY: skill("x")},
    "`.claude/scripts/ship.py`": {
        ".claude/skills/deploy/SKILL.md": skill("x") + "```sh\npython3 .claude/scripts/ship.py\n```\n",
        ".claude/skills/deploy/scripts/ship.py": "",
    },
    "can't be `deny`": guard("""echo '{"decision": "deny"}'"""),
    "lacks `hookEventName`": guard("""echo '{"hookSpecificOutput": {"permissionDecision": "deny"}}'"""),
    "stands outside": {SETTINGS: hooks("""echo '{"permissionDecision": "deny"}'""")},
    "ann/a.sh is a path on one": {SETTINGS: hooks("sh /Users/ann/a.sh")},
    "lib/a.py is a path on one": {DEPLOY: skill("x") + "Run /home/ann/kit/lib/a.py.", "lib/a.py": ""},
    "a.sh lies outside": {"p/hooks/hooks.json": hooks('sh "${CLAUDE_PLUGIN_ROOT}"/../a.sh'), "a.sh": ""},
    "a.md lies outside": {DEPLOY: skill("x") + "Read [it](../../../a.md).", "a.md": "x"},
    "looked for in .claude": {DEPLOY: skill("x") + "Read .claude/prompts/a.md.", "p/prompts/a.md": "x"},
    "told to use `Write`": agent("Save the report with the Write tool."),
    "It calls `deploy`": BARRED | {"p/commands/go.md": "Run `deploy` with the Skill tool."},
    "`/kit:deploy`": {
        "p/.claude-plugin/plugin.json": {"name": "ops-kit"},
        DEPLOY: skill("Ships."),
        "p/commands/go.md": "Then run `/kit:deploy`.",
    },
    "which holds no skill": {MANIFEST: {"name": "p", "skills": "./more"}, "p/more/a.md": "x"},
    "which loads anyway": {MANIFEST: {"name": "p", "hooks": "./hooks/hooks.json"}, HOOKS: hooks("true")},
    "no file at this path": {".claude-plugin": "{}"},
    "`/p:go:COMMAND`": {"p/commands/go/COMMAND.md": "Go."},
    "fills in `{{ to }}`": {"p/commands/go.md": "---\narguments:\n- name: to\n---\nGo to {{ to }}."},
    "has no `/p:mend`": {HOOKS: hooks('sh "${CLAUDE_PLUGIN_ROOT}"/a.sh'), "p/a.sh": "echo Run /p:mend now"},
    "doesn't lead to": {HOOKS: hooks("sh ~/.claude/hooks/a.sh"), "p/hooks/a.sh": ""},
    "`old/a.md`": {DEPLOY: skill("x") + "See [it](old/a.md).", "p/skills/deploy/new/a.md": "x"},
    "`deep-debugger`": {"p/commands/go.md": 'Start a task with subagent_type="deep-debugger".'},
    "has no `applyTo`": {".github/instructions/a.instructions.md": "Be brief."},
    "s.js is looked for": {"p/.mcp.json": {"s": {"command": "node", "args": ["s.js"]}}, "p/s.js": ""},
    "is not executable": {DEPLOY: skill("x") + "```sh\n./a.sh now\n```\n", "p/skills/deploy/a.sh": "true\n"},
    "not where a plugin's skill": {"p/skills/deploy/deploy.md": skill("x")},
    "ann/shop is a path on one": {"CLAUDE.md": "```sh\ncd /home/ann/shop\n```\n"},
    "each `if` asks for `Edit`": only_if("Write|Edit", "Edit(*.py)"),
    "leaves out `Bash`": only_if("Edit", "Bash(git *)"),
    "not valid YAML": {AGENT: skill("Use when: asked")},
    "names the hooks": selling("1.0.0")
    | {MANIFEST: None, "p/plugin.json": {"hooks": "./h.json"}, "CLAUDE.md": "Edit p/plugin.json."},
    "p/skills is a link": {
        "p/.codex-plugin/plugin.json": {"name": "p"},
        "p/skills": Link("../skills"),
        "skills/deploy/SKILL.md": skill("Ships."),
    },
    "The marketplace has the version": selling("1.2.0"),
    "Unknown key `category`": {MANIFEST: {"name": "p", "category": "tools"}},
    "Unknown key `type`": listing({"name": "p", "source": "./p", "type": "bundle"}),
    "The source is `.`": listing({"name": "all", "source": "."}),
    "is kept for Anthropic": listing({"name": "p", "source": "./p"}, name="claude-plugins"),
    "sets `version` twice": {DEPLOY: skill("x", "metadata:\n  version: a\n  version: b\n")},
    "reads `agent_name`": guard("""IN=$(cat)\nwho=$(echo "$IN" | jq -r '.agent_name')"""),
    "reads `tool_result`": guard("""call = json.load(sys.stdin)\nprint(call.get("tool_result"))"""),
    "no rule allows it": {GO: "---\nallowed-tools: Bash(gh pr list)\n---\n!`gh pr list --draft`"},
    "holds a substitution": {GO: "---\nallowed-tools: Bash(git:*)\n---\n!`git diff $(git merge-base a b)`"},
    "where its file is absent": {GO: "Settings: !`cat .shiprc 2>/dev/null`"},
    "looks for lib/a.sh": {
        DEPLOY: skill("x", "allowed-tools: Bash\n") + "!`sh lib/a.sh`",
        "p/skills/deploy/lib/a.sh": "",
    },
    "bin/go is looked for": {GO: "Run `bin/go` from the repository's root.", "p/bin/go": ""},
    "Nothing sets": {GO: "Use ${PLUGIN_DIR}/a.sh now.", "p/a.sh": ""},
    "${PLUGIN_DIR}/a.sh doesn't": {HOOKS: hooks('sh "${PLUGIN_DIR}/a.sh"'), "p/a.sh": ""},
    "p/lib/a.sh doesn't": {HOOKS: hooks("sh p/lib/a.sh"), "p/lib/a.sh": ""},
    "`p/bin/go`": {GO: "Run `${CLAUDE_PLUGIN_ROOT}/p/bin/go`.", "p/bin/go": ""},
    "names the file": {MANIFEST: {"name": "p", "skills": ["./skills/deploy/SKILL.md"]}, DEPLOY: skill("x")},
    "counts on the plugin": {GO: "Read ~/.claude/plugins/cache/s/p/docs/a.md.", "p/docs/a.md": "x"},
    "p/docs/a.md is looked for": {GO: "Read `p/docs/a.md` first.", "p/docs/a.md": "x"},
    "forms/a.md is looked for": {GO: "Load `forms/a.md` first.", "p/forms/a.md": "x"},
    "`${CLAUDE_SKILL_DIR:-.}`": {
        DEPLOY: skill("x") + 'sh "${CLAUDE_SKILL_DIR:-.}/a.sh"',
        "p/skills/deploy/a.sh": "",
    },
    "`lib/a.sh`, which": {DEPLOY: skill("x") + "Run `sh ${CLAUDE_SKILL_DIR}/lib/a.sh`.", "p/lib/a.sh": ""},
    "`docs/gone.md`": {GO: "```\n@${CLAUDE_PLUGIN_ROOT}/docs/gone.md\n```\n"},
    "`./gone.md`": {GO: "Read ${CLAUDE_PLUGIN_ROOT}/docs/a.md.", "p/docs/a.md": "See [it](./gone.md)."},
    "in place of `$1`": {GO: "Review pull request $1."},
    "fills in `${1:-main}`": {GO: "Base: ${1:-main}\n\n$ARGUMENTS"},
    "fills in `${ARGUMENTS:-all}`": {GO: "Test ${ARGUMENTS:-all}."},
    "speaks of the placeholder": {GO: "If `$ARGUMENTS` was not substituted, ask."},
    "`@steps.md` is looked for": {DEPLOY: skill("x") + "Follow @steps.md.", "p/skills/deploy/steps.md": "x"},
    "no longer has `MultiEdit`": {AGENT: skill("Helps.", "tools: Read, MultiEdit\n")},
    "`tasks list || true` is run": {GO: "!`tasks list || true`"},
    "`command` is run": {GO: "Write `` !`command` `` to run one."},
    "`git config user.name` is run": {GO: "!`git config user.name`"},
    "holds a variable": {GO: "---\nallowed-tools: Bash(echo *)\n---\n!`echo $STAGE`"},
    "holds `-exec`": {GO: "!`find . -name go.mod -exec cat {} +`"},
    "reads outside the project": {GO: "!`cat ~/.shiprc || true`"},
    "is in no script": {GO: '```sh\nHERE=$(dirname "$0")\nsh "$HERE/a.sh"\n```\n', "p/a.sh": ""},
    "p/a.sh is looked for": {GO: "It is in the plugin directory:\n```sh\nls p/a.sh\n```\n", "p/a.sh": ""},
    "which has `disable-model-invocation`": BARRED | {GO: "Invoke the `deploy` skill."},
    "no key that Claude Code reads": guard("""echo '{"level": "info", "message": "Be brief."}'"""),
    "`ship-it:ship-it`": {
        GO: "Rufe den Skill ship-it:ship-it auf.",
        "p/skills/ship-it/SKILL.md": "---\nname: ship-it\ndescription: x\n---\n",
    },
    "`../docs/a.md`": agent("Use the form at [a](../docs/a.md).") | {"docs/a.md": "x"},
    "Nothing runs `git diff`": {".github/prompts/go.prompt.md": "Changes: !`git diff`"},
    "Only Claude Code fills in": {
        ".codex/skills/deploy/SKILL.md": skill("x") + "Run ${CLAUDE_SKILL_DIR}/a.sh.",
        ".codex/skills/deploy/a.sh": "",
    },
    "hands off to `Tester`": {".github/agents/a.agent.md": handing_off("Tester")},
    "called `scout`": {GO: "- Task scout(the plan)", "p/agents/web/scout.md": "---\ndescription: x\n---\n"},
    "`/p:clean-up`": {
        GO: "Then use `/p:clean-up`.",
        "q/.claude-plugin/plugin.json": {"name": "q"},
        "q/commands/clean-up.md": "Clean.",
    },
}
SOUND = [
    {GO: "Compare $0 with $1.", "p/commands/b.md": "$ARGUMENTS costs $1.50 or \\$1: `awk '{print $1}'`"},
    {GO: '```sh\nf() { echo "$1" "${2:-b}"; }\n```\n', DEPLOY: skill("x") + "Write `id = $1`."},
    {DEPLOY: skill("x") + "Follow @a.md.", "p/skills/deploy/a.md": "x", "a.md": "x"},
    {AGENT: skill("Helps.", "tools: Edit, MultiEdit\n")},
    {GO: "---\narguments: [to]\n---\n!`echo $to $HOME $ARGUMENTS` !`git remote -v | sed 's/a/b/' | sort`"},
    {DEPLOY: skill("x") + '```sh\nHERE=$(dirname "$0")\nsh "$HERE/lib.sh"\n```\n'},
    guard("""echo '{"message": "Done."}' >> log.jsonl"""),
    {
        ".github/agents/a.agent.md": handing_off("Deploy"),
        ".github/agents/b.agent.md": handing_off("agent").replace("deploy", "b"),
    },
    {
        ".github/skills/deploy/SKILL.md": skill("x") + "Now: !`date`",
        ".claude/skills": Link("../.github/skills"),
    },
    {
        GO: "/deploy를 사용하세요.",
        DEPLOY: skill("x"),
        "CLAUDE.md": "Run `sh ${CLAUDE_PLUGIN_ROOT}/lib/go.sh`.",
    },
    {"vendors/kit/.claude-plugin/plugin.json": {"name": "kit", "skills": "./gone"}},
    {"CLAUDE.md": "Check for a template in:\n\n- `docs/template.md`\n", "docs/guide.md": "x"},
    {"templates/app/CLAUDE.md": "Run `npm run lint`.", "package.json": {"scripts": {"test": "true"}}},
    guard('id="${CLAUDE_CODE_SESSION_ID:-${CLAUDE_SESSION_ID:-none}}"'),
    listing({"name": "p", "source": "./p", **SERVER}) | {MANIFEST: None, "p/plugin.json": {"name": "p"}},
    script('const a = require("./lib/a")') | {"lib/a.cjs": "", "package.json": {"type": "commonjs"}},
    script('import a from "./lib/a.js"') | {"lib/a.ts": "", "package.json": {"type": "module"}},
    guard('exec 1>&2\necho "Not on main"\nexit 2\n'),
    {SETTINGS: {"outputStyle": "Concise", "permissions": {"deny": ["Bash(git -C * push *)", "Bash(rm:*)"]}}},
    {GO: 'ARGUMENT="-v"; run $ARGUMENT', "p/commands/just.md": "In the justfile, write pytest {{args}}."},
    {"p/commands/deploy.md": "Follow ${CLAUDE_PLUGIN_ROOT}/skills/deploy/SKILL.md.", DEPLOY: skill("Ships.")},
    {".claude/skills/tone.md": "Be kind.", "CLAUDE.md": "Follow tone.md."},
    {GO: "Then use `/p:deep-scan`.", "p/workflows/deep-scan.js": ""},
    {HOOKS: hooks('PLUGIN_DIR="$CLAUDE_PLUGIN_ROOT"; sh "$PLUGIN_DIR/a.sh"'), "p/a.sh": ""},
    {GO: "```sh\ncd kit\nbash lib/a.sh\n```\nlib/a.sh - the script\n", "p/lib/a.sh": ""},
    {GO: "---\nallowed-tools: Bash(gh pr:*)\n---\n!`gh pr list` !`pwd` !`cat a.md || true` `!`npm i``"},
    {".claude/commands/go.md": "!`npm test`", SETTINGS: {"permissions": {"allow": ["Bash(npm *)"]}}},
    {GO: "Never look in ~/.claude/plugins/p/docs/a.md.", "p/docs/a.md": "x"},
    guard("""IN=$(cat)\necho "$IN" | jq -r '.tool_result // .tool_response'"""),
    {DEPLOY: skill("x", "a:\n  key: 1\nb:\n  key: 2\n")},
    {DEPLOY: skill("x") + 'Write "See [the plan](references/plan.md) for more".'},
    {"archive/CLAUDE.md": "Read [it](gone.md)."},
    {
        DEPLOY: skill("x"),
        "p/skills/deploy/scripts/a.sh": "",
        "p/skills/deploy/references/a.md": "```sh\nbash scripts/migrate.sh\n```\n",
    },
    {
        "CLAUDE.md": "Follow `docs/tone.md`.",
        ".claude/commands/a.md": "Write `docs/tone.md`.",
        "docs/a.md": "x",
    },
    only_if("Write|Edit", "Edit(*.py)", "Write(*.py)"),
    only_if("Edit", "Edit(*.py)"),
    {"CLAUDE.local.md": "Run `cd /home/ann/shop`.", "CLAUDE.md": "Run `cd /home/runner/work`."},
    {"dotfiles/.claude/rules/a.md": "---\npaths: ['**/*.css']\n---\nBe brief."},
    guard('command -v jq || exit 1\necho "BLOCKED: no" >&2\nexit 2\n'),
    guard('echo "BLOCKED"; exit 1') | {SETTINGS: hooks('sh "$CLAUDE_PROJECT_DIR"/a.sh || exit 2')},
    guard("""[ "$GEMINI" ] && echo '{"decision": "deny"}'"""),
    guard("""# echo '{"decision": "deny"}'\necho '{"decision": "block"}'"""),
    {".claude/settings.local.json": hooks("sh /Users/ann/a.sh"), SETTINGS: hooks("sh /home/node/a.sh")},
    {DEPLOY: skill("x") + "Such as /Users/ann/app/src/main.py. Read ../../a.md.", "p/a.md": "x"},
    {DEPLOY: skill("x") + "Edit .claude/rules/a.md.", "p/rules/a.md": "x"},
    agent("Never use the Write tool. Use the Read tool."),
    agent("Use the Write tool.", "memory: project\n"),
    BARRED | {"p/commands/go.md": "Don't run `deploy` with the Skill tool."},
    selling("1.0.5"),
    {DEPLOY: skill("x"), "p/skills/deploy/SKILL-BACKUP.md": "See `references/gone.md`."},
    {DEPLOY: skill("x"), "p/skills/deploy/.plans/a.md": "See `references/gone.md`."},
    {DEPLOY: skill("x") + "Get a key with `deplay agent keys`.", "p/.archive/old/SKILL.md": "Steps."},
    {SETTINGS: {"_note": "Shared by all."}},
    {DEPLOY: skill("x") + "The REST API answers at `/deplay`."},
    {"p/commands/go.md": "Run `/other-kit` if it is installed. Write {{ title }} in the template."},
    {HOOKS: hooks("sh ~/.claude/hooks/a.sh")},
    {"CLAUDE.md": "Glob for `docs/a.md` and `docs/b.md`.", "docs/guide.md": "x"},
]


@pytest.mark.parametrize("words", LOST)
def test_what_is_lost_warns(repo, words):
    findings = findings_in(repo, PLUGIN | LOST[words])
    assert [(words in each.message, each.blocks) for each in findings] == [(True, False)]


@pytest.mark.parametrize("files", SOUND)
def test_what_may_work_is_no_finding(repo, files):
    assert findings_in(repo, PLUGIN | files) == ()


def test_a_script_is_read_though_its_path_works_on_one_machine(repo):
    files = {SETTINGS: hooks("sh /Users/ann/shop/hooks/a.sh"), "hooks/a.sh": "echo BLOCKED\nexit 1\n"}
    assert {each.id for each in findings_in(repo, files)} == {"fragile-path", "idle-guard"}


def test_a_marketplaces_old_name_is_known_by_its_plugins(repo):
    enabled = {SETTINGS: {"enabledPlugins": {f"{name}@old": True for name in "abc"}}}
    findings = findings_in(repo, PLUGIN | selling("1.0.0", "abc") | enabled)
    assert [each.remedy for each in findings] == ["Write `a@s`."]


def test_a_published_text_names_the_users_file_and_not_a_namesake_that_is_removed(repo):
    files = PLUGIN | {DEPLOY: skill("x") + "Follow `plan.md`.", "specs/plan.md": "x"}
    assert review_of(repo, files, {"specs/plan.md": None}).findings == ()
