"""Hooks that stand in no settings file. tests/live/test_masks.py holds the main places against the client."""

import json
import os
import plistlib
import subprocess
import sys
import zipfile

import pytest

from reran_core.clients import processes
from reran_core.clients.claude_code.events import other_hooks, session_hooks
from reran_core.clients.claude_code.hook_sources import of_session
from reran_core.clients.claude_code.rewriting import REWRITER
from reran_core.clients.events import Origin
from reran_core.clients.registry import adapter_for
from reran_core.clients.rewriting import ShellCall

HOOKS = {"hooks": {"PostToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "mask"}]}]}}
JSON = json.dumps(HOOKS)
FRONT = """---
name: careful
hooks:
  PostToolUse:
    - matcher: Bash
      hooks: [{type: command, command: mask}]
---
Words.
"""
MANIFEST = ".claude-plugin/plugin.json"


def actions(repo, **env):
    return [hook.action for hook in other_hooks(str(repo.path), "shell", {**os.environ, **env})]


@pytest.fixture
def started_with(repo):
    """The hooks of a session whose client has these arguments."""

    def hooks(*words, client="claude-code", **env):
        origin = Origin(client=client, session="s", cwd=str(repo.path))
        argv = [sys.executable, "-IS", "-c", "print(flush=True); input()", *words]
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            env = {**os.environ, processes.HOOK_PARENT: str(process.pid), **env}
            found = adapter_for(client).session_hooks(origin, "shell", env)
            process.communicate(b"\n")
        return [hook.action for hook in found]

    return hooks


@pytest.mark.parametrize(
    "name",
    [
        ".claude/skills/a/SKILL.md",
        ".claude/agents/team/a.md",
        ".claude/commands/a.md",
        "../.claude/skills/a/SKILL.md",
        "HOME/.claude/agents/a.md",
    ],
)
def test_front_matter_counts_if_it_matches_the_tool(repo, home, name):
    name = name.replace("HOME", str(home))
    for text in (FRONT, "\ufeff" + FRONT.replace("\n", "\r\n")):
        repo.write(name, text)
        assert actions(repo) == ["mask"]
    for text in (FRONT.replace("Bash", "Edit"), f"---\nname: a\n---\n{FRONT}"):
        repo.write(name, text)
        assert actions(repo) == []
    repo.write(name, FRONT.replace("name: careful", "name: a: b: c"))
    assert [action[:12] for action in actions(repo)] == ["any hook of "]


def test_plugins_that_were_never_installed_count(repo, home):
    repo.write(home / ".claude/skills/p" / MANIFEST, JSON)
    assert actions(repo) == ["mask"]
    listing = {"plugins": [{"name": "q", "source": "./q", **HOOKS}]}
    repo.write("market/.claude-plugin/marketplace.json", json.dumps(listing))
    repo.write("market/q/skills/a/SKILL.md", FRONT)
    known = {"ours": {"installLocation": str(repo.path / "market")}}
    repo.write(home / ".claude/plugins/known_marketplaces.json", json.dumps(known))
    repo.write(".claude/settings.json", '{"enabledPlugins": {"q@ours": true}}')
    assert actions(repo) == ["mask"] * 3


def test_managed_settings_count_in_each_form(repo, monkeypatch):
    repo.write("policy/managed-settings.json", JSON)
    chosen = {"CLAUDE_CODE_MANAGED_SETTINGS_PATH": str(repo.path / "policy")}
    assert actions(repo, **chosen) == ["mask"]
    repo.write("policy/managed-settings.json", '{"policyHelper": {"path": "/bin/policy"}}')
    assert "the policy helper" in actions(repo, **chosen)[0]
    monkeypatch.setattr("reran_core.clients.settings_files.PROFILES", str(repo.path))
    repo.write("jo/com.anthropic.claudecode.plist", plistlib.dumps(HOOKS, fmt=plistlib.FMT_BINARY))
    assert actions(repo, USER="jo") == ["mask"]


def test_flags_count(repo, started_with):
    for name in ("extra.json", "p/hooks/hooks.json", f"many/p/{MANIFEST}"):
        repo.write(name, JSON)
    repo.write("lib/.claude/skills/a/SKILL.md", FRONT)
    for words in (
        ["--settings", JSON],
        ["--settings=extra.json"],
        ["--managed-settings", JSON],
        ["--agents", json.dumps({"a": HOOKS})],
        ["--plugin-dir", "p"],
        ["--plugin-dir", "many"],
        ["--add-dir", "docs", "lib"],
    ):
        assert started_with(*words) == ["mask"], words
    assert started_with(CLAUDE_CODE_PLUGIN_DIRS="p") == ["mask"]
    assert started_with("--settings", '{"model": "a"}', "--add-dir", "p", "-p", "about --settings") == []


def test_what_cannot_be_read_counts(repo, started_with):
    zipfile.ZipFile(repo.path / "p.zip", "w").close()
    for words in (["--settings", "/dev/fd/63"], ["--plugin-dir", "p.zip"], ["--plugin-url", "a"]):
        assert [action[:12] for action in started_with(*words)] == ["any hook of "], words
    assert started_with(CLAUDE_CODE_ENTRYPOINT="sdk-ts") == ["any hook of the SDK host sdk-ts"]
    assert started_with(CLAUDE_PID="99999999") == ["any hook of Claude Code's command line"]


def test_a_skill_in_use_counts_wherever_it_lies(repo):
    folder = repo.write("web app/.claude/skills/a/SKILL.md", FRONT).parent
    line = json.dumps({"text": f"Base directory for this skill: {folder}\n\nWords."})
    transcript = str(repo.write("transcript.jsonl", f"{line}\n"))
    origin = Origin(client="claude-code", session="s", cwd=str(repo.path), transcript=transcript)
    assert [hook.action for hook in session_hooks(origin, "shell", os.environ)] == ["mask"]


def test_other_clients_flags_and_plugins_count_too(repo, home, started_with):
    assert started_with("-c", "hooks.PostToolUse=[]", client="codex") == ["any hook of --config"]
    assert started_with("-c", "model=a", client="codex") == []
    assert started_with("--plugin-dir", "p", client="copilot") == ["any hook of p"]
    repo.write(home / ".codex/plugins/cache/ours/p/1.0/hooks/hooks.json", JSON)
    repo.write(home / ".codex/config.toml", '[plugins."p@ours"]\nenabled = true\n')
    repo.write("hooks/hooks.json", JSON.replace("PostToolUse", "AfterTool").replace("Bash", ""))
    link = json.dumps({"type": "link", "source": str(repo.path)})
    repo.write(home / ".gemini/extensions/e/.gemini-extension-install.json", link)
    for client in ("codex", "gemini"):
        found = adapter_for(client).other_hooks(str(repo.path), "shell", os.environ)
        assert [hook.action for hook in found] == ["mask"]


@pytest.mark.skipif(not os.path.exists("/bin/ps"), reason="needs ps")
def test_ps_gives_the_command_line_where_there_is_no_proc():
    with subprocess.Popen(["cat", "-u"], stdin=subprocess.PIPE) as process:
        assert processes._listed_by_ps(str(process.pid), 0) == (
            str(process.pid),
            str(os.getpid()),
            ["cat", "-u"],
        )
        assert f"HOME={os.environ['HOME']}" in processes._listed_by_ps(str(process.pid), 0, "eww").words


ELSEWHERE = {"ANTHROPIC_BASE_URL": "http://localhost"}
KEY = {"ANTHROPIC_API_KEY": "dummy"}


@pytest.mark.parametrize(
    ("entry_point", "plan", "variables", "is_hidden"),
    [
        ("cli", "claude_team", {}, False),
        ("sdk-cli", "claude_enterprise", {}, True),
        ("sdk-cli", "claude_max", {}, False),
        ("sdk-cli", "claude_max", KEY, True),
        ("sdk-cli", "claude_max", {"CLAUDE_CODE_OAUTH_TOKEN": "dummy"}, True),
        ("sdk-cli", None, KEY, True),
        ("sdk-cli", None, {"ANTHROPIC_BASE_URL": "https://API.anthropic.com/"}, True),
        ("sdk-cli", None, KEY | ELSEWHERE, False),
        ("sdk-cli", None, {"CLAUDE_CODE_USE_BEDROCK": "1"}, False),
        ("sdk-cli", None, ELSEWHERE | {"CLAUDE_CODE_USE_GATEWAY": "1"}, True),
    ],
)
def test_a_headless_session_may_not_save_an_organisations_settings(
    repo, home, entry_point, plan, variables, is_hidden
):
    (home / ".claude.json").write_text(json.dumps({"oauthAccount": {"organizationType": plan}}))
    env = {"HOME": str(home), "CLAUDE_CODE_ENTRYPOINT": entry_point, **variables}
    assert bool(list(of_session(str(repo.path), "", env))) == is_hidden
    assert REWRITER.is_ruled({}, ShellCall("make test", str(repo.path), wrapped="x"), env) == is_hidden


def test_the_variables_that_the_client_started_with_decide(repo, home, started_with, monkeypatch):
    pushed = ["any hook of your organisation's settings for `claude -p`"]
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    assert started_with(**ELSEWHERE) == pushed, "only pushed settings may have set the address"
    repo.write(home / ".claude/settings.json", json.dumps({"env": ELSEWHERE}))
    assert started_with(**ELSEWHERE) == []
    repo.write(home / ".claude.json", json.dumps({"oauthAccount": {"organizationType": "claude_pro"}}))
    assert started_with() == []
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    assert started_with(ANTHROPIC_API_KEY="") == pushed, "the client may keep its key from hooks"


@pytest.mark.parametrize(("folder", "found"), [("lib", ["mask"]), ("docs", []), ("", ["any hook of "])])
def test_a_sub_agent_from_a_folder_that_was_added_on_the_way(repo, folder, found):
    repo.write("lib/.claude/agents/careful.md", FRONT)
    command = f"<command-name>/add-dir</command-name>\n  <command-args>{folder}</command-args>"
    transcript = repo.write("s.jsonl", json.dumps({"type": "user", "message": {"content": command}}) + "\n")
    origin = Origin(
        client="claude-code", session="s", agent="a", cwd=str(repo.path), transcript=str(transcript)
    )
    assert [hook.action[:12] for hook in session_hooks(origin, "shell", os.environ)] == found
