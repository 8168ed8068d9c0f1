"""Wrapped runs where only the project and one temporary folder can be written to."""

import os
import shutil
import subprocess
from pathlib import Path

import msgspec
import pytest

from reran.relay.sandbox_notes import inboxes
from reran_core.clients.events import Origin
from tests.support.credentials import leaks, made_up_keys
from tests.support.played_client import tool_use
from tests.support.reran import configure, history, installed_hook, recall_in, running_helper

FAILURE = """
for i in $(seq 40); do echo "tests/test_a.py::test_$i PASSED [ 50%]"; done
echo 'FAILED tests/test_b.py::test_x - assert 1 == 2'; echo '==== 1 failed, 40 passed in 0.2s ===='; exit 1
"""

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


@pytest.fixture
def temporary(tmp_path, monkeypatch, stub):
    if subprocess.run(["bwrap", "--ro-bind", "/", "/", "true"], capture_output=True).returncode:
        pytest.skip("bubblewrap can't run here")
    stub("pytest", FAILURE)
    monkeypatch.setenv("CLAUDE_CODE_TMPDIR", str(tmp_path))
    (folder := tmp_path / f"claude-{os.getuid()}").mkdir()
    return folder


def confine(agent, *writable):
    plain = agent.shell_argv
    binds = [word for folder in (agent.cwd, *writable) for word in ("--bind", folder, folder)]
    agent.shell_argv = lambda line: ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", *binds, *plain(line)]
    return agent


def inbox_of(agent):
    return Path(inboxes(Origin(client="claude-code", session=agent.session, cwd="/"), agent.env)[0])


@pytest.mark.parametrize("store", ["closed", "held open by the helper"])
def test_the_digest_the_original_and_the_status_get_out(temporary, new_session, store):
    agent = confine(new_session() if store == "closed" else new_session(installed_hook), temporary)
    if store != "closed":
        running_helper()
    text = agent.bash("pytest").text
    assert text.startswith("Exit code 1\nFAILED (exit 1): pytest: 40 passed, 1 failed")
    assert agent.bash(recall_in(text)).text.count("PASSED") == 40
    assert agent.bash("pytest | tail -50").text.startswith("FAILED (exit 1)")
    assert "FAILED (exit 1)" in agent.bash("pytest | grep -c PASSED").text
    assert history()[0]["saved_bytes"] > 400
    assert list(inbox_of(agent).iterdir()) == []


def test_a_log_that_holds_a_credential_is_never_left_in_the_inbox(temporary, new_session, stub):
    key, agent = made_up_keys()["npm token"], confine(new_session(), temporary)
    stub("pytest", f"echo {key}\n{FAILURE}")
    agent.send("PreToolUse", **tool_use("Bash", command="pytest"))
    assert key in agent.execute("pytest")[1]
    assert list(inbox_of(agent).iterdir())
    assert leaks([key], temporary) == []


def test_no_digest_is_shown_whose_original_would_be_lost(temporary, new_session):
    assert confine(new_session()).bash("pytest").text.count("PASSED") == 40


def test_a_background_run_stays_raw(temporary, new_session):
    agent = confine(new_session(), temporary)
    agent.send("PreToolUse", **tool_use("Bash", command="pytest", run_in_background=True))
    assert agent.execute("pytest")[1].count("PASSED") == 40


def test_an_excluded_command_leaves_no_note(temporary, new_session):
    configure(exclude=["pytest *"])
    agent = confine(new_session(), temporary)
    agent.send("PreToolUse", **tool_use("Bash", command="pytest --token=abc"))
    assert agent.execute("pytest --token=abc")[1].count("PASSED") == 40
    assert list(temporary.iterdir()) == []


def test_the_hook_drops_bad_notes_and_follows_no_link(temporary, new_session, tmp_path):
    agent = new_session()
    (outside := tmp_path / "outside").mkdir()
    (kept := outside / "a.note-v1").write_bytes(msgspec.msgpack.encode({"argv": ["a"], "exit_status": 1}))
    inbox = inbox_of(agent)
    inbox.symlink_to(outside)
    agent.bash("true")
    assert kept.exists()

    inbox.unlink()
    inbox.mkdir()
    (inbox / "1.note-v1").write_bytes(b"\xff not a note")
    (inbox / "2.note-v1").write_bytes(msgspec.msgpack.encode({"argv": [], "exit_status": 1}))
    (inbox / "3.note-v1").symlink_to(kept)
    os.mkfifo(inbox / "4.note-v1")
    assert "FAILED (exit 1)" in agent.bash("pytest | tail -50").text
    assert (list(inbox.iterdir()), kept.exists()) == ([], True)
