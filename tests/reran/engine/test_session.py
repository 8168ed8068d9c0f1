"""A result that reran never heard of still outdates the run before it."""

import os
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from reran_core.clients.claude_code import transcript
from tests.support.played_client import PlayedClient, TranscribingClient
from tests.support.reran import ELIDED, configure, in_process, recall_in, settle, source

LOOKS = {"shell": lambda agent: agent.bash("cat NOTES.md"), "read": lambda agent: agent.read("NOTES.md")}


def deaf_to(*events):
    def hook(payload, env):
        return b"" if any(f'"{event}"'.encode() in payload for event in events) else in_process(payload, env)

    return hook


def look_at_a_change_and_undo_it(agent, project, look, hook):
    """Returns the first look and the last. The reader's latest text in between is another."""
    first = look(agent)
    project.write("NOTES.md", source(20, "other"))
    agent.hook = hook
    look(agent)
    agent.hook = in_process
    project.write("NOTES.md", source(20, "note"))
    settle()
    return first, look(agent)


@pytest.mark.parametrize(
    ("client", "tool", "lost"),
    [
        (PlayedClient, "shell", ["PostToolBatch"]),
        (PlayedClient, "shell", ["PostToolUse", "PostToolBatch"]),
        (PlayedClient, "read", ["PostToolBatch"]),
        (TranscribingClient, "shell", ["PreToolUse", "PostToolUse", "PostToolBatch"]),
        (TranscribingClient, "read", ["PostToolUse", "PostToolBatch"]),
    ],
)
def test_after_killed_hooks_the_run_before_is_not_called_the_latest(project, tmp_path, client, tool, lost):
    agent = client(in_process, project.path, os.environ, tmp_path / "client").start()
    other = agent.bash("head -70 app.py")
    first, last = look_at_a_change_and_undo_it(agent, project, LOOKS[tool], deaf_to(*lost))
    assert last == first
    again = LOOKS[tool](agent)
    assert ELIDED in again.text + again.note
    assert agent.bash("head -70 app.py") != other


def test_a_session_in_which_reran_was_off_for_a_while_starts_afresh(agent, project):
    def turned_off(payload, env):
        configure(enabled=False)
        reply = in_process(payload, env)
        configure()
        return reply

    first, last = look_at_a_change_and_undo_it(agent, project, LOOKS["shell"], turned_off)
    assert last == first


def cleared(kind):
    return {"context_management": {"applied_edits": [{"type": kind, "cleared_input_tokens": 900}]}}


@pytest.mark.parametrize("reader", ["", "sub-agent"])
@pytest.mark.parametrize(
    ("parent", "tokens", "report", "is_lost"),
    [
        ("second", 9500, cleared("clear_tool_uses_20250919"), True),
        ("second", 4000, {}, True),
        ("second", 9500, cleared("clear_thinking_20251015"), False),
        ("second", 9500, {"context_management": None}, False),
        # An error that the client wrote itself, and a reply after a rewind.
        ("second", 0, {}, False),
        ("first", 6000, {}, False),
    ],
)
def test_results_that_the_server_cleared_are_forgotten(agent, reader, parent, tokens, report, is_lost):
    def reply(name, parent, tokens, report):
        usage = {"input_tokens": tokens // 10, "cache_read_input_tokens": tokens - tokens // 10}
        agent.transcribe(reader, {"type": "user", "uuid": f"before {name}", "parentUuid": parent})
        line = {"uuid": name, "parentUuid": f"before {name}", "timestamp": datetime.now(UTC).isoformat()}
        agent.transcribe(reader, line | {"type": "assistant", "message": {"usage": usage, **report}})
        return ELIDED in agent.bash("cat NOTES.md", reader).text

    assert not reply("first", None, 5000, {})
    reply("second", "first", 9000, {})
    for number in range(4):
        agent.bash(f"echo {number}", reader)
    assert reply("third", parent, tokens, report) is not is_lost


@pytest.fixture
def write_late(monkeypatch):
    """From now on, a client's transcript grows only while a hook waits for it."""

    def hold_back(client):
        write, held = client.transcribe, []

        def sleep(seconds):
            while held:
                write(*held.pop(0))

        client.transcribe = lambda *line: held.append(line)
        monkeypatch.setattr(transcript, "time", SimpleNamespace(monotonic=time.monotonic, sleep=sleep))

    return hold_back


@pytest.mark.parametrize("skip", ["never", "always"])
@pytest.mark.parametrize("is_lost", [False, True])
def test_a_loss_that_is_written_late_is_waited_for(agent, write_late, skip, is_lost):
    configure(skip=skip)
    agent.bash("cat NOTES.md")
    write_late(agent)
    message = {"usage": {"input_tokens": 9000}, **(cleared("clear_tool_uses_20250919") if is_lost else {})}
    agent.transcribe(
        "", {"type": "assistant", "timestamp": datetime.now(UTC).isoformat(), "message": message}
    )
    assert (ELIDED in agent.bash("cat NOTES.md").text) is not is_lost


@pytest.mark.parametrize("skip", ["never", "always"])
@pytest.mark.parametrize("is_kept", [True, False], ids=["late", "none"])
def test_a_repeat_comes_whole_if_the_transcript_does_not_arrive(agent, monkeypatch, skip, is_kept):
    configure(skip=skip)
    agent.env |= {"CLAUDE_CODE_ENTRYPOINT": "cli"}
    first, pauses = agent.bash("cat NOTES.md"), []
    agent.transcribe = lambda *line: None
    if not is_kept:
        (agent.scratch / "transcript.jsonl").unlink()
    clock = SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append)
    monkeypatch.setattr(transcript, "time", clock)
    assert agent.bash("cat NOTES.md") == first
    assert sum(pauses) == pytest.approx(1 if is_kept else 0, abs=0.1)


def test_an_unheard_run_that_is_written_late_is_waited_for(project, tmp_path, write_late):
    agent = TranscribingClient(in_process, project.path, os.environ, tmp_path / "client").start()

    def look(agent):
        seen = agent.bash("cat NOTES.md")
        if not looks:
            write_late(agent)
        looks.append(seen)

    looks = []
    look_at_a_change_and_undo_it(agent, project, look, deaf_to("PreToolUse", "PostToolUse", "PostToolBatch"))
    assert looks[-1] == looks[0]


def test_a_fork_waits_for_the_transcript_that_it_took_along(agent, new_session, write_late):
    agent.bash("cat NOTES.md")
    answer, fork = agent.bash("cat NOTES.md").text, new_session()
    write_late(fork)
    fork.transcribe(
        "", {"type": "user", "message": {"content": [{"type": "tool_result", "content": answer}]}}
    )
    assert "note_20" in fork.bash(recall_in(answer)).text
