"""`rerunner fix`: certain remedies only, with every other byte kept, and no more leave for the agent."""

import codecs
import json
import os

import pytest

from tests.support.setups import Link, build, findings_in, hooks, rerunner

SETTINGS = ".claude/settings.json"
CODE = "".join(f"line {number}\n" for number in range(20))
GUARD = "exit 2\n"  # with no `#!`, it is written without the executable bit
RUN_GUARD = '"$CLAUDE_PROJECT_DIR"/guard.sh'


def read(repo, name):
    return (repo.path / name).read_bytes().decode()


def snapshot(repo):
    files = (path for path in repo.path.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path: (path.read_bytes(), path.stat().st_mode) for path in files}


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_moved_path_is_followed_in_each_way_of_writing_it(repo, is_committed):
    history = "It was moved from `src/a.py`.\r\n"
    root = f"@docs/style.md\r\nSee `src/a.py:3` and [src/a.py](./src/a.py#L1).\r\n{history}"
    repo.commit({"CLAUDE.md": root, "web/CLAUDE.md": "See [a](../src/a.py).", "src/a.py": CODE})
    repo.commit({"docs/style.md": "Style.\n"})
    build(repo, {"src/a.py": None, "lib/a.py": CODE, "docs/style.md": None, "manual/style.md": "Style.\n"})
    if is_committed:
        repo.commit()
    rerunner(repo, "fix")
    assert read(repo, "CLAUDE.md") == (
        f"@manual/style.md\r\nSee `lib/a.py:3` and [lib/a.py](./lib/a.py#L1).\r\n{history}"
    )
    assert read(repo, "web/CLAUDE.md") == "See [a](../lib/a.py)."
    assert findings_in(repo, {}) == ()
    assert "Nothing to fix" in rerunner(repo, "fix")


def test_a_dry_run_shows_the_edits_and_writes_nothing(repo):
    build(repo, {"CLAUDE.md": "Be\u200b brief.\n", SETTINGS: hooks(RUN_GUARD), "guard.sh": GUARD})
    before = snapshot(repo)
    text = rerunner(repo, "fix", "--dry-run")
    assert "Would fix 2 findings" in text
    assert "`<U+200B>` is deleted" in text
    assert "`guard.sh` becomes executable" in text
    assert snapshot(repo) == before


def test_a_key_an_event_and_what_that_brings_to_light_are_mended_in_place(repo):
    text = (
        '{\r\n\t"permissions" : { "deyn": ["Bash(rm:*)"] },\r\n\r\n'
        '\t"hooks": {"PreTooluse": [{"matcher": "Bash",'
        ' "hooks": [{"type": "command", "command": "./guard.sh"}]}]}\r\n}'
    )
    build(repo, {SETTINGS: codecs.BOM_UTF8 + text.encode(), "guard.sh": GUARD})
    rerunner(repo, "fix")
    command = json.loads(read(repo, SETTINGS)[1:])["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    assert "CLAUDE_PROJECT_DIR" in command
    mended = (
        text.replace("deyn", "deny")
        .replace("Tooluse", "ToolUse")
        .replace('"./guard.sh"', json.dumps(command))
    )
    assert read(repo, SETTINGS) == f"\ufeff{mended}"
    assert os.access(repo.path / "guard.sh", os.X_OK)
    assert findings_in(repo, {}) == ()


def test_a_script_gets_lf_line_ends(repo):
    build(repo, {SETTINGS: hooks(RUN_GUARD), "guard.sh": "#!/bin/sh\r\necho no\r\nexit 2\r\n"})
    assert "`guard.sh` gets LF line ends" in rerunner(repo, "fix")
    assert read(repo, "guard.sh") == "#!/bin/sh\necho no\nexit 2\n"
    assert findings_in(repo, {}) == ()


def test_hidden_characters_go_and_needed_ones_stay(repo):
    family = "\U0001f468\u200d\U0001f467"
    build(repo, {"AGENTS.md": f"A\u200b {family} b\u2060c\n" * 60, "CLAUDE.md": Link("AGENTS.md")})
    rerunner(repo, "fix")
    assert read(repo, "AGENTS.md") == f"A {family} bc\n" * 60
    assert (repo.path / "CLAUDE.md").is_symlink()


def test_a_deny_rule_stays_and_gets_a_twin_while_an_allow_rule_is_left(repo):
    rules = {"deny": ["Edit(db/schema.sql)"], "allow": ["Bash(./db/reset.sh:*)"]}
    build(repo, {SETTINGS: {"permissions": rules}, "db/schema.sql": CODE, "db/reset.sh": "reset\n"})
    repo.commit()
    repo.git("mv", "db", "sql")
    text = rerunner(repo, "fix")
    rules["deny"].append("Edit(sql/schema.sql)")
    assert json.loads(read(repo, SETTINGS)) == {"permissions": rules}
    assert "the agent might then do more" in text


APPROVAL = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}
APPROVER = f"echo '{json.dumps(APPROVAL)}'\n"
LEFT_ALONE = {
    "a misspelt allow": {SETTINGS: {"permissions": {"alow": ["Bash"]}}},
    "a table that holds one": {SETTINGS: {"permisions": {"allow": ["Bash"], "deny": ["Read"]}}},
    "a switch": {SETTINGS: {"skipDangerousModePermisionPrompt": True}},
    "a hidden character in an allow rule": {SETTINGS: '{"permissions": {"allow": ["Ba\u200bsh"]}}'},
    "a hook that approves": {SETTINGS: hooks(RUN_GUARD), "guard.sh": APPROVER},
    "one with CRLF": {SETTINGS: hooks(RUN_GUARD), "guard.sh": f"#!/bin/sh\n{APPROVER}".replace("\n", "\r\n")},
    "mixed line ends": {SETTINGS: hooks(f"sh {RUN_GUARD}"), "guard.sh": "cat <<END\nOK\r\nEND\n"},
    "an event that approves": {SETTINGS: hooks("true", "PermisionRequest")},
    "a server": {".mcp.json": {"mcpServers": {"a": {"command": "./serve.sh"}}}, "serve.sh": GUARD},
    "a new finding": {SETTINGS: hooks(RUN_GUARD, "PreTooluse")},
    "a guess": {"CLAUDE.md": "See [it](docs/gide.md).\n", "docs/guide.md": "Words.\n"},
    "a control character": {"CLAUDE.md": "Match \x08word.\n"},
    "bytes that are no text": {"CLAUDE.md": "a\u200b".encode() + b"caf\xe9\n"},
    "a script's text": {
        ".claude/skills/a/SKILL.md": "Steps.\n",
        ".claude/skills/a/strip.py": 'text.replace("\u200b", "")\n',
    },
    "a waiver": {
        "CLAUDE.md": "a\u200b",
        "rerunner.toml": '[[waiver]]\nid = "hidden-unicode"\nreason = "a"\n',
    },
    "an excluded file": {"de/CLAUDE.md": "a\u200b", "rerunner.toml": 'exclude = ["de"]\n'},
}


@pytest.mark.parametrize("case", LEFT_ALONE)
def test_what_is_not_certain_or_not_safe_is_left_alone(repo, case):
    build(repo, LEFT_ALONE[case])
    before = snapshot(repo)
    assert "Nothing to fix" in rerunner(repo, "fix")
    assert snapshot(repo) == before


def test_a_remedy_that_is_declined_does_not_hold_back_the_others(repo):
    build(repo, LEFT_ALONE["a hook that approves"] | {"CLAUDE.md": "a\u200b\n", "ui/CLAUDE.md": "b\u200b\n"})
    assert "Fixed 2 findings" in rerunner(repo, "fix")
    assert [each.id for each in findings_in(repo, {})] == ["not-executable"]


def test_a_remedy_that_would_bring_a_finding_is_left_and_the_rest_of_its_file_is_mended(repo):
    command = "p/commands/go.md"
    text = "Run `uv run python old/a.py`.\nSee `old/b.md`.\n"
    files = {"p/.claude-plugin/plugin.json": {"name": "p"}, "p/old/a.py": CODE, "p/old/b.md": "Words.\n"}
    build(repo, files | {command: text})
    repo.commit()
    repo.git("mv", "p/old", "p/new")
    repo.commit()
    assert "it would bring a `fragile-path` finding" in rerunner(repo, "fix")
    assert read(repo, command) == "Run `uv run python old/a.py`.\nSee `new/b.md`.\n"
