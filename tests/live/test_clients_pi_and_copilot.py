"""What is particular to the real pi and Copilot CLI, and hook lines on a teammate's machine."""

import json
import re
import shutil
import subprocess

import pytest

from reran_core.clients.facts import HookTable
from reran_core.clients.registry import CLIENTS
from reran_core.install.changes import installed_hooks
from tests.support.clients import Compact, Edit, Grep, Prompt, Read, Shell, SubAgent, Tool
from tests.support.clients.client import merge_into_json
from tests.support.clients.commands import run_here
from tests.support.clients.npm import conda_program
from tests.support.clients.wiring import init
from tests.support.reran import ELIDED, UNCHANGED, configure, history, source, suite

pytestmark = pytest.mark.live

APP = source(60)


@pytest.fixture(autouse=True)
def project(repo):
    repo.commit({"app.py": APP, ".gitignore": "__pycache__\n.pytest_cache\n"})


def cat():
    return Shell("cat app.py")


@pytest.mark.parametrize("name", ["copilot", "pi"])
def test_reads_searches_and_a_log_longer_than_the_client_shows(request, name, repo):
    client = request.getfixturevalue(name)
    repo.write("app.py", source(200))
    repo.write("test_app.py", suite(passing=700, failing=True))
    init(client, "reran")
    run = client.run(
        Read("app.py", 1, 90),
        overlapping := Read("app.py", 11, 100),
        Grep(r"value_1[5-9]\d", "app.py"),
        repeated := Grep(r"value_1[5-9]\d", "app.py"),
        Edit("app.py", "value_20 =", "renamed ="),
        failure := Shell("pytest -v"),
    )
    assert ELIDED in run[overlapping].text
    assert "value_20 =" not in run[overlapping].text
    assert "value_91 =" in run[overlapping].text
    assert UNCHANGED in run[repeated].text
    assert "renamed =" in (repo.path / "app.py").read_text()
    assert "700 passed, 1 failed" in run[failure].text
    assert "assert (6 * 9) == 42" in run[failure].text
    assert re.search(r"(exited with|exit) code 1>?$", run[failure].text)


@pytest.mark.parametrize("name", ["copilot", "pi"])
def test_with_hooks_in_both_places_each_call_is_handled_once(request, name, repo):
    client = request.getfixturevalue(name)
    client.launch("reran", "init", name, "--project")
    if name == "pi":
        merge_into_json(client.folder / "trust.json", {str(repo.path): True})
    assert client.launch("reran", "doctor", name).returncode == 0
    assert UNCHANGED in client.run(cat(), cat()).texts[1]
    init(client, "reran")
    first, second = client.run(cat(), cat()).texts
    assert (APP.strip() in first, UNCHANGED in second, len(history())) == (True, True, 4)


def test_pi_gives_again_what_another_extension_took_out_of_the_context(pi):
    init(pi, "reran")
    pi.add_extension(
        "zz-pruner",
        """pi.on("context", ({ messages }) => {
          const results = messages.filter((each) => each.role === "toolResult")
          if (results.length > 1) results[0].content = [{ type: "text", text: "pruned" }]
          return { messages }
        })""",
    )
    run = pi.run(cat(), Shell("echo between"), cat(), cat())
    assert APP.strip() in run.texts[2]
    assert UNCHANGED in run.texts[3]


def test_a_script_in_pi_gets_the_original(pi):
    init(pi, "reran")
    script = Tool("codemode", {"code": 'text((await tools.bash({command: "cat app.py"})).output.length)'})
    run = pi.run(cat(), script, args=["--tools", "bash,codemode"])
    assert run.texts[1].strip().endswith(str(len(APP)))


def test_copilot_gives_all_again_after_a_sub_agents_compaction_and_after_a_prompt(copilot):
    init(copilot, "reran")
    run = copilot.run(cat(), SubAgent(cat(), Compact(), compacted := cat()), Prompt(), prompted := cat())
    assert any(each.purpose == "summary" for each in run.requests)
    assert APP.strip() in run[compacted].text
    assert APP.strip() in run[prompted].text


def test_copilot_is_not_held_up_by_the_hooks_that_a_project_has_for_claude_code(copilot, repo):
    configure(skip="always")
    repo.write("cached-run.config.json", '{"commands": ["cat **"]}')
    run_here(repo, "reran", "init", "claude", "--project", check=True)
    run_here(repo, "cached-run", "init", "claude", "--project", "--route", "rewrite", check=True)
    # The teammate's copy of cached-run is broken, and Copilot denies a call after a hook that fails.
    repo.write(
        copilot.scratch / "stubs" / "cached-run", "#!/bin/sh\necho no such interpreter >&2; exit 127\n"
    )
    assert [APP.strip() in text for text in copilot.run(cat(), cat()).texts] == [True, True]
    assert history() == []


@pytest.mark.parametrize(
    "name", [name for name, each in CLIENTS.items() if isinstance(each.dialect, HookTable)]
)
def test_a_committed_line_blocks_nothing_under_powershell(repo, home, name):
    """With no `sh` in reach, as on native Windows. Every client but Copilot lets exit status 1 pass."""
    powershell = shutil.which("pwsh") or conda_program("powershell", "7", "pwsh")
    run_here(repo, "reran", "init", name, "--project", check=True)
    hooks = installed_hooks(CLIENTS[name], "reran", str(repo.path), {"HOME": str(home)})
    line = next(hook.command for hook in hooks if re.search("pretool|aftertool", hook.event.lower()))
    if name == "copilot":
        line = json.loads((repo.path / ".github/hooks/reran.json").read_text())["hooks"]["preToolUse"][0][
            "powershell"
        ]
    done = subprocess.run(
        [powershell, "-NoProfile", "-NonInteractive", "-Command", f"$env:PATH = ''; {line}"],
        input="{}",
        env={"HOME": str(home), "PATH": "/usr/bin:/bin", "POWERSHELL_TELEMETRY_OPTOUT": "1"},
        capture_output=True,
        text=True,
    )
    expected = {"claude-code": (0, "{}"), "copilot": (0, "")}.get(name, (1, ""))
    assert (done.returncode, done.stdout.strip()) == expected, done.stderr
    assert "ParserError" not in done.stderr


def test_the_committed_lines_work_in_claude_code_itself(claude, repo):
    configure(skip="always")
    run_here(repo, "reran", "init", "claude", "--project", check=True)
    claude.allow("Bash(cat *)")
    run = claude.run(cat(), cat(), Shell("touch unasked"))
    assert (APP.strip() in run.texts[0], UNCHANGED in run.texts[1]) == (True, True)
    assert history()[1]["answer"] == "skip"
    assert not (repo.path / "unasked").exists()
