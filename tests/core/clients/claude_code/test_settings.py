import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reran_core.clients.claude_code import settings as claude_settings
from reran_core.clients.claude_code.rewriting import restriction
from reran_core.clients.claude_code.settings import other_hooks


@pytest.fixture
def write(tmp_path, home, monkeypatch):
    monkeypatch.setattr(claude_settings, "MANAGED_FOLDER", str(tmp_path / "managed"))

    def write(value, name=".claude/settings.json"):
        file = home / name[2:] if name.startswith("~/") else tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(value if isinstance(value, str) else json.dumps(value))

    return write


def hooks(matcher="Bash", **handler):
    return {
        "hooks": {
            "PostToolUse": [
                {"matcher": matcher, "hooks": [{"type": "command", "command": "mask", **handler}]}
            ]
        }
    }


def actions(project):
    return [hook.action for hook in other_hooks("PostToolUse", "Bash", str(project))]


@pytest.mark.parametrize(
    "name",
    [
        "~/.claude/settings.json",
        ".claude/settings.json",
        ".claude/settings.local.json",
        "managed/managed-settings.json",
        "managed/managed-settings.d/10-team.json",
    ],
)
def test_every_settings_file_counts(write, tmp_path, name):
    assert (actions(tmp_path), restriction("rm x", str(tmp_path))) == ([], None)
    write(hooks() | {"permissions": {"ask": ["Bash(rm *)"]}}, name)
    assert actions(tmp_path) == ["mask"]
    assert restriction("rm x", str(tmp_path))[:2] == ("ask", "Bash(rm *)")


@pytest.mark.parametrize(
    ("value", "found"),
    [
        *((hooks(matcher), True) for matcher in ("", "*", "Read|Bash", "Read, Bash", "^Ba.*", "(?<js>x)")),
        *((hooks(matcher), False) for matcher in ("Edit|Write", "BashOutput", "Bas", "bash", "mcp__.*")),
        (hooks(**{"async": True}), False),
        (hooks(type="http", command=None, url="http://localhost/"), True),
        (hooks(command="{ : reran; /any/python thin.py; }"), False),
        (hooks(command="/usr/bin/reran hook claude-code"), False),
        (hooks(command="reran hook claude-code | mask"), True),
    ],
)
def test_which_hooks_could_replace_the_output(write, tmp_path, value, found):
    write(value)
    assert bool(actions(tmp_path)) == found


@pytest.mark.parametrize(
    "files",
    [
        {"hooks/hooks.json": hooks()},
        {".claude-plugin/plugin.json": hooks()},
        {".claude-plugin/plugin.json": {"hooks": ["./more.json"]}, "more.json": hooks()},
    ],
)
def test_a_plugins_hooks_count_while_it_is_enabled(write, tmp_path, files):
    for name, value in files.items():
        write(value, f"plugin/{name}")
    installs = {"p@market": [{"scope": "user", "installPath": str(tmp_path / "plugin")}]}
    write({"version": 2, "plugins": installs}, "~/.claude/plugins/installed_plugins.json")
    write({"enabledPlugins": {"p@market": True}}, "~/.claude/settings.json")
    assert actions(tmp_path) == ["mask"]
    write({"enabledPlugins": {"p@market": False}})
    assert actions(tmp_path) == []


@pytest.mark.parametrize("settled_after", [2, -1])
def test_an_edit_is_seen_at_once(write, tmp_path, monkeypatch, settled_after):
    monkeypatch.setattr("reran_core.clients.settings_files._SETTLED_AFTER_S", settled_after)
    for command in ("a", "bb"):
        write(hooks(command=command))
        assert actions(tmp_path) == [command]


@pytest.mark.parametrize(
    ("rule", "command", "covered"),
    [
        ("Bash", "ls", True),
        ("Bash(*)", "ls", True),
        ("*", "ls", True),
        ("Read(./ls)", "ls", False),
        ("Bash(npm run e2e:*)", "npm run e2e", True),
        ("Bash(npm run e2e:*)", "npm  run 'e2e' -- -x", True),
        ("Bash(npm run e2e:*)", "npm run e2e:web", True),
        ("Bash(npm run e2e:*)", "npm run lint", False),
        ("Bash(ls *)", "ls", True),
        ("Bash(ls *)", "lsof", False),
        ("Bash(ls*)", "lsof", True),
        ("Bash(npm test)", "npm test 2>&1 | tail -5", True),
        ("Bash(npm test)", "npm test -- -u", False),
        ("Bash(test *)", "npm test", False),
        ("Bash(git * main)", "git push origin main", True),
        ("Bash(a*a)", "a", False),
        ("Bash(git push *)", "cd x && A=1 timeout -s 9 5 /usr/bin/git push", True),
        ("Bash(git push *)", "echo $(git push)", True),
        ("Bash(tail *)", "pytest | tail -5", True),
        ("Bash(rm -*r*)", "rm a && git status --short", False),
        ("Bash(rm *--short)", "rm a && git status --short", True),
        ("Bash(echo \\(a\\))", "echo '(a)'", True),
        ("Bash(rm *)", "if ((", True),
    ],
)
def test_rule_syntax(write, tmp_path, rule, command, covered):
    write({"permissions": {"deny": [rule]}})
    assert (restriction(command, str(tmp_path)) is not None) == covered


def test_deny_comes_before_ask_and_allow_lifts_neither(write, tmp_path):
    write({"permissions": {"ask": ["Bash"], "allow": ["Bash"]}}, "~/.claude/settings.json")
    write({"permissions": {"deny": ["Bash(rm *)"]}})
    assert [restriction(command, str(tmp_path)).effect for command in ("rm x", "ls")] == ["deny", "ask"]


def test_a_file_that_cannot_be_read_might_hold_any_rule(write, tmp_path):
    write('{"permissions": {"deny": [')
    assert restriction("ls", str(tmp_path)).rule == ""


WORDS = st.sampled_from(
    ["hooks", "PostToolUse", "matcher", "command", "permissions", "deny", "enabledPlugins", "("]
)
SHAPES = st.recursive(WORDS | st.none() | st.integers(), lambda v: st.lists(v) | st.dictionaries(WORDS, v))


@given(SHAPES)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_no_shape_of_settings_raises(write, tmp_path, value):
    write(json.dumps(value))
    assert isinstance(actions(tmp_path), list)
    assert restriction("ls", str(tmp_path)) is None or not isinstance(value, dict)
