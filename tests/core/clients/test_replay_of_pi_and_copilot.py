"""The steps that are read from sessions of pi and Copilot CLI, in shapes that the real clients write."""

from reran_core.clients.copilot.replay import FORMAT as COPILOT
from reran_core.clients.pi.replay import FORMAT as PI
from reran_core.clients.transcripts import Happened, Requested, Used


def told(format, records):
    """Each call's status and whether it finished, each loss or prompt, and each request's tokens."""
    assert format.recognises(records[0])
    found = []
    for step in format.read(iter(records), "file"):
        match step:
            case Used(reader, _, call, result):
                found.append((reader.agent, call.tool, result.output, result.exit_status, result.finished))
            case Happened(_, what):
                found.append(what)
            case Requested(_, _, input_tokens, output_tokens):
                found.append((input_tokens, output_tokens))
    return found


def pi_call(name, parent, text, *, is_error=False, time="2", arguments=None):
    call = {"type": "toolCall", "id": name, "name": "bash", "arguments": arguments or {"command": "make"}}
    asked = {"role": "assistant", "content": [call], "usage": {"input": 1, "cacheRead": 9, "output": 2}}
    result = {
        "role": "toolResult",
        "toolCallId": name,
        "isError": is_error,
        "content": [{"type": "text", "text": text}],
    }
    return [
        {"type": "message", "id": f"{name}?", "parentId": parent, "timestamp": time, "message": asked},
        {"type": "message", "id": name, "parentId": f"{name}?", "timestamp": time, "message": result},
    ]


def test_a_session_of_pi_with_a_fork_a_branch_and_calls_that_did_not_finish():
    records = [
        {"type": "session", "id": "s", "cwd": "/p", "timestamp": "1", "parentSession": "old.jsonl"},
        *pi_call("a", None, "copied from the parent", time="0"),
        *pi_call("b", "a", "oh\n\nCommand exited with code 2", is_error=True),
        *pi_call("c", "b", "Command timed out", is_error=True),
        *pi_call("d", "a", "refused", is_error=True, arguments={"command": 7}),
    ]
    assert told(PI, records) == [
        (10, 2), ("", "shell", "oh", 2, True),
        (10, 2), ("", "shell", "Command timed out", None, False),
        "context lost", (10, 2), ("", "other", "", 1, True),
    ]  # fmt: skip


def copilot_call(outcome, **agent):
    request = {"toolCallId": "c", "name": "bash", "arguments": {"command": "make"}}
    return [
        {"type": "assistant.message", "data": {"toolRequests": [request]}, **agent},
        {"type": "tool.execution_complete", "data": {"toolCallId": "c", **outcome}, **agent},
    ]


def test_a_session_of_copilot_with_a_sub_agent_a_denial_and_a_truncation():
    records = [
        {"type": "session.start", "data": {"sessionId": "s", "context": {"cwd": "/p"}}},
        {"type": "user.message", "data": {"content": "go"}},
        {"type": "session.usage_record", "data": {"usage": {"inputTokens": 10, "outputTokens": 2}}},
        *copilot_call({"result": {"content": "oh\n<shellId: 0 completed with exit code 2>"}}, agentId="sub"),
        *copilot_call({"error": {"message": "denied"}}),
        {"type": "session.truncation", "data": {}},
    ]
    assert told(COPILOT, records) == [
        "prompt", (10, 2), ("sub", "shell", "oh", 2, True), ("", "shell", "denied", 1, False), "context lost",
    ]  # fmt: skip
