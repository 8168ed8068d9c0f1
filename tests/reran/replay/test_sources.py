"""Transcripts in the shapes that the clients write. tests/live has the real ones."""

import json

import pytest

from reran.config import Settings
from reran.replay.replaying import Played, replay_steps
from reran.replay.sources import find_sources, read_steps
from tests.support.recordings import (
    NOTES,
    claude_call,
    claude_line,
    codex_call,
    codex_line,
    numbered,
    write_lines,
)
from tests.support.reran import source


def play(*paths, notes=()):
    noted = []
    calls = list(replay_steps(read_steps(find_sources(paths), noted, int), Settings()))
    calls = [call for call in calls if isinstance(call, Played)]
    assert [fault for call in calls for fault in call.engine.faults + call.client.faults] == []
    assert len(noted) == len(notes)
    assert all(note.startswith(start) for note, start in zip(noted, notes, strict=True))
    return calls


def prompt(parent):
    return claude_line("user", "go on", parentUuid=parent)


@pytest.mark.parametrize(
    ("between", "answer"),
    [
        ([prompt("b")], "repeat"),
        ([prompt("a")], "none"),
        ([{"type": "last-prompt", "rewound": True}, prompt("b")], "none"),
        ([{"type": "system", "subtype": "compact_boundary"}], "none"),
    ],
    ids=["prompt", "second prompt at one place", "rewind", "compaction"],
)
def test_claude_code_keeps_text_until_context_is_lost(tmp_path, between, answer):
    file = write_lines(tmp_path / "s.jsonl", [prompt("a"), *claude_call("1"), *between, *claude_call("2")])
    assert play(file)[-1].client.answer == answer


def test_results_of_one_batch_cannot_refer_to_each_other(tmp_path):
    lines = [*claude_call("1", batch="m"), *claude_call("2", batch="m"), *claude_call("3")]
    assert [call.client.answer for call in play(write_lines(tmp_path / "s.jsonl", lines))] == [
        "none",
        "none",
        "repeat",
    ]


def test_sub_agents_come_with_their_session_and_are_readers_of_their_own(tmp_path):
    write_lines(tmp_path / "s" / "subagents" / "agent-a7.jsonl", claude_call("2", agentId="a7"))
    calls = play(write_lines(tmp_path / "s.jsonl", claude_call("1")))
    assert [(call.reader.agent, call.engine.answer) for call in calls] == [("", "none"), ("a7", "none")]


def test_a_fork_is_not_counted_twice(tmp_path):
    write_lines(tmp_path / "a.jsonl", claude_call("1"))
    write_lines(tmp_path / "b.jsonl", claude_call("1", sessionId="fork") + claude_call("2", sessionId="fork"))
    assert [call.client.answer for call in play(tmp_path)] == ["none", "repeat"]


@pytest.mark.parametrize(
    "options",
    [
        {"output": f"Exit code 1\n{NOTES}", "error": True},
        {"output": NOTES, "error": True},
        {"details": {"backgroundTaskId": "b1"}},
        {"details": {"returnCodeInterpretation": "Files differ"}},
    ],
    ids=["failed", "denied", "backgrounded", "exit 1 with a remark"],
)
def test_only_a_finished_success_is_a_repeat(tmp_path, options):
    file = write_lines(tmp_path / "s.jsonl", claude_call("1") + claude_call("2", **options))
    assert play(file)[-1].engine.answer == "none"


def test_the_clients_reminders_are_not_counted(tmp_path):
    view = numbered(NOTES)
    shown = f"{view}\n\n<system-reminder>\nTake care.\n</system-reminder>\n"
    (call,) = play(write_lines(tmp_path / "s.jsonl", claude_call("1", shown, tool="Read")))
    assert (call.call.command, call.output_bytes) == ("Read notes.txt", len(view))


def codex_script(name, source, printed):
    item = {
        "type": "CommandExecution",
        "id": f"exec-{name}",
        "command": ["/bin/bash", "-lc", "cat notes.txt"],
    }
    texts = ["Script completed\nWall time 0.1 seconds\nOutput:\n", printed]
    return [
        codex_line({"type": "custom_tool_call", "name": "exec", "call_id": name, "input": source}),
        codex_line(
            {"type": "item_completed", "item": item | {"aggregated_output": NOTES, "exit_code": 0}},
            "event_msg",
        ),
        codex_line(
            {"type": "custom_tool_call_output", "call_id": name, "output": [{"text": t} for t in texts]}
        ),
    ]


@pytest.mark.parametrize(
    ("tool", "arguments", "output"),
    [
        ("exec_command", {"cmd": "cat notes.txt"}, f"Process exited with code 0\nOutput:\n{NOTES}"),
        ("exec_command", {"cmd": "cat notes.txt"},
         f"Command: zsh -lc 'cat\nnotes.txt'\nChunk ID: 1\nProcess exited with code 0\nOutput:\n{NOTES}"),
        ("shell_command", {"command": "cat notes.txt"}, f"Exit code: 0\nWall time: 1s\nOutput:\n{NOTES}"),
        ("shell", {"command": ["bash", "-lc", "cat notes.txt"]},
         json.dumps({"output": NOTES, "metadata": {"exit_code": 0}})),
    ],
    ids=["exec_command", "with the command above", "shell_command", "shell"],
)  # fmt: skip
def test_codex_calls_lose_their_frames(tmp_path, tool, arguments, output):
    first, second, third = (codex_call(name, tool, arguments, output) for name in "123")
    calls = play(write_lines(tmp_path / "s.jsonl", [*first, *second, codex_line({}, "compacted"), *third]))
    assert {(call.call.command, call.output_bytes) for call in calls} == {("cat notes.txt", len(NOTES))}
    assert [call.engine.answer for call in calls] == ["none", "repeat", "none"]


def test_a_codex_command_that_is_still_running_is_left_alone(tmp_path):
    output = f"Chunk ID: 1\nProcess running with session ID 7\nOutput:\n{NOTES}"
    lines = [line for name in "12" for line in codex_call(name, "exec_command", {"cmd": "cat n"}, output)]
    assert play(write_lines(tmp_path / "s.jsonl", lines))[-1].engine.answer == "none"


PRINTS = 'const r = await tools.exec_command({cmd: "cat notes.txt"});\ntext(r.output);'


def test_in_code_mode_only_printed_output_counts(tmp_path):
    hidden = codex_script("1", 'await tools.exec_command({cmd: "cat notes.txt"}); text("done")', "done")
    lines = [*hidden, *codex_script("2", PRINTS, NOTES), *codex_script("3", PRINTS, NOTES)]
    calls = play(write_lines(tmp_path / "s.jsonl", lines), notes=["1 Codex script"])
    assert [(call.output_bytes, call.engine.answer) for call in calls] == [
        (len("done"), "none"),
        (len(NOTES), "none"),
        (len(NOTES), "repeat"),
    ]


@pytest.mark.parametrize(
    ("source", "answer"), [(PRINTS, "repeat"), (PRINTS.replace("r.output", "r.output.trim()"), "none")]
)
def test_a_script_that_may_look_into_an_output_gets_it_whole(tmp_path, source, answer):
    lines = [*codex_script("1", source, NOTES), *codex_script("2", source, NOTES)]
    assert play(write_lines(tmp_path / "s.jsonl", lines))[-1].client.answer == answer


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        (PRINTS, NOTES),
        (PRINTS.replace("r.output", "r"), json.dumps({"chunk_id": "1", "exit_code": 0, "output": NOTES})),
    ],
    ids=["output", "whole result"],
)
def test_a_script_of_one_command_is_read_without_a_record_of_the_command(tmp_path, source, printed):
    lines = [line for name in "12" for line in codex_script(name, source, printed)[::2]]
    last = play(write_lines(tmp_path / "s.jsonl", lines))[-1]
    assert (last.call.command, last.output_bytes, last.client.answer) == (
        "cat notes.txt",
        len(NOTES),
        "repeat",
    )


def test_a_script_that_cannot_be_read_is_counted_in_a_note(tmp_path):
    web = codex_script("1", "text(await tools.web__run({}))", NOTES)[::2]
    lines = [*web, *codex_script("2", PRINTS.replace("r.output", "r.output.trim()"), NOTES)[::2]]
    (call,) = play(write_lines(tmp_path / "s.jsonl", lines), notes=["1 Codex script result(s) that can't"])
    assert (call.call.command, call.client.answer) == ("(unrecorded command)", "none")


@pytest.mark.parametrize(
    ("arguments", "answer"), [({}, "refer"), ({"tty": True}, "none"), ({"max_output_tokens": 2000}, "none")]
)
def test_a_long_answer_to_a_direct_call_needs_the_relay(tmp_path, arguments, answer):
    outputs = {name: f"Process exited with code 0\nOutput:\n{NOTES}\n{source(300, name)}" for name in "ab"}
    calls = [
        codex_call(n, "exec_command", {"cmd": f"cat {n}", **arguments}, text) for n, text in outputs.items()
    ]
    assert play(write_lines(tmp_path / "s.jsonl", calls[0] + calls[1]))[-1].client.answer == answer


def test_a_session_that_ran_with_reran_shows_no_loss(tmp_path):
    short = (
        "reran: unchanged since turn 1 · cat notes.txt · exit 0\n[+60 lines elided by reran] reran show abc"
    )
    recall = claude_call("3", arguments={"command": "reran show abc"})
    file = write_lines(tmp_path / "s.jsonl", [*claude_call("1"), *claude_call("2", short), *recall])
    calls = play(file, notes=["2 result(s) that reran itself had given"])
    assert [(call.engine.saved_bytes, call.client.saved_bytes) for call in calls] == [(0, 0)] * 3
