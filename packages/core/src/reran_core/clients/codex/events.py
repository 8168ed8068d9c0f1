"""Codex's hook payloads in, and its replies out.

A direct call's result can be replaced. In code mode a script stands between the command and the model, and
any reply after the run would abort it or be ignored; there, only a relay inside the command can shorten.
"""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import msgspec

from reran_core.clients.claude_code.events import write_reply as write_denial
from reran_core.clients.codex import CLIENT, SHELL_TOOL, transcript
from reran_core.clients.codex.settings import obstacles, other_hooks, session_hooks
from reran_core.clients.codex.transcript import BYTES_PER_TOKEN, RecentSteps
from reran_core.clients.events import (
    Adapter,
    ClientCall,
    Delivered,
    Emptied,
    Environment,
    Event,
    Finished,
    Origin,
    Payload,
    Replace,
    Reply,
    Result,
    Rewrite,
    Sample,
    Starting,
)
from reran_core.written_tests import written_tests

LONGEST_RESULT = 10_000 * BYTES_PER_TOKEN

_SCRIPTED = "exec-"
_TRUNCATED = "Warning: truncated output"
_BODY = "Output:\n"
# Codex cuts the middle out of a longer reply.
LONGEST_REPLY = 2_450 * BYTES_PER_TOKEN
# The transcript keeps no more of an output.
_LONGEST_RECORD = 65_000


class CodexHookInput(msgspec.Struct):
    hook_event_name: str
    session_id: str
    turn_id: str
    cwd: str
    transcript_path: str | None = None
    agent_id: str = ""
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: dict[str, Any] = {}
    tool_response: Any = None

    @property
    def is_scripted(self) -> bool:
        return self.tool_use_id.startswith(_SCRIPTED)


def hook_input(payload: Payload) -> CodexHookInput | None:
    if "turn_id" not in payload or "hookEventName" in payload or payload.get("tool_target_is_remote"):
        return None
    return msgspec.convert(payload, CodexHookInput)


def read_events(payload: Payload, env: Environment) -> list[Event]:
    if (event := hook_input(payload)) is None:
        return []
    origin = Origin(
        client=CLIENT.name,
        session=event.session_id,
        agent=event.agent_id,
        cwd=event.cwd,
        prompt=event.turn_id,
        transcript=event.transcript_path or "",
    )
    if event.hook_event_name == "PostCompact":
        return [Emptied(origin)]
    if (event.hook_event_name, event.tool_name) == ("PostToolUse", "apply_patch"):
        tests = written_tests(event.tool_input)
        call = ClientCall(id=event.tool_use_id, tool="edit", command=event.tool_name, written_tests=tests)
        return [Finished(origin, call, Result(output="", exit_status=0, change="none"))]
    if event.tool_name != SHELL_TOOL:
        return []
    call = ClientCall(
        id=event.tool_use_id, tool="shell", command=msgspec.convert(event.tool_input["command"], str)
    )
    recent = transcript.recent(origin.transcript)
    if event.hook_event_name == "PreToolUse":
        # A denial would abort a script, so the transcript must show that the model itself made this call.
        return [*_deliveries(origin, recent), Starting(origin, call, may_skip=call.id in recent.calls)]
    return [Finished(origin, call, _result(event, recent))] if event.hook_event_name == "PostToolUse" else []


def _result(event: CodexHookInput, recent: RecentSteps) -> Result:
    shown = msgspec.convert(event.tool_response, str)
    ended = recent.executions.get(event.tool_use_id)
    if ended is None or ended.item is None:
        return Result(output=shown, exit_status=None, partial=True, change="none")
    status, recorded = ended.item.exit_code, ended.item.aggregated_output or ""
    is_cut = shown.startswith(_TRUNCATED) and len(shown) < len(recorded.encode()) < _LONGEST_RECORD
    # After a poll the hook sees the last chunk only, and the model has had the others.
    is_polled = event.tool_use_id in recent.outputs
    is_whole = not is_polled and (shown == recorded or is_cut)
    return Result(
        output=recorded if is_whole else shown,
        exit_status=status,
        finished=ended.item.status in ("completed", "failed") and status is not None and 0 <= status <= 128,
        seconds=(ended.completed_at_ms - ended.started_at_ms) / 1000,
        partial=not is_whole,
        visible_bytes=len(shown.encode()) if is_cut else None,
        change="replace" if is_whole and event.tool_use_id in recent.calls else "none",
        longest_reply=LONGEST_REPLY,
    )


def _deliveries(origin: Origin, recent: RecentSteps) -> Iterator[Delivered]:
    for call_id, ended in reversed(recent.executions.items()):
        if call_id.startswith(_SCRIPTED) and ended.item and ended.call_id:
            output = ended.item.aggregated_output or ""
            text = output if _shows(recent.outputs[ended.call_id], output) else ""
        elif call_id in recent.outputs:
            text = "".join(recent.outputs[call_id])
            text = text.partition(_BODY)[2] if text.startswith("Chunk ID: ") else text
        else:
            continue
        yield Delivered(origin, ClientCall(id=call_id, tool="other", command=""), text, was_hooked=True)
    # No hook reports a patch that failed.
    for call_id, call in recent.calls.items():
        if call.name == "apply_patch" and call_id in recent.outputs:
            edit = ClientCall(id=call_id, tool="edit", command=call.name)
            yield Delivered(origin, edit, "".join(recent.outputs[call_id]))


def _shows(printed: list[str], output: str) -> bool:
    """Whether a script printed this output whole, plain or inside JSON."""
    with contextlib.suppress(UnicodeError):
        quoted = msgspec.json.encode(output).decode()
        return any(output in text or quoted in text for text in printed)
    return False


def write_reply(payload: Payload, reply: Reply) -> Payload:
    if isinstance(reply, Replace):
        # Despite its name this stops nothing: the reason becomes the call's result.
        return {"continue": False, "stopReason": reply.text}
    if isinstance(reply, Rewrite):
        # Codex ignores a new input without "allow", which in its hooks skips neither a rule nor the sandbox.
        fields = {
            "permissionDecision": "allow",
            "updatedInput": {**payload["tool_input"], "command": reply.command},
        }
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **fields}}
    return write_denial(payload, reply)


def sample(project: str, call_id: str, command: str, output: str) -> Sample:
    ended = {"type": "CommandExecution", "id": call_id, "status": "completed", "exit_code": 0}
    lines = {
        "turn_context": {"approval_policy": "never"},
        "response_item": {"type": "function_call", "call_id": call_id},
        "event_msg": {"type": "item_completed", "item": {**ended, "aggregated_output": output}},
    }
    file = os.path.join(project, CLIENT.project_folder, "transcript.jsonl")
    os.makedirs(os.path.dirname(file), exist_ok=True)
    with open(file, "wb") as stream:
        stream.writelines(
            msgspec.json.encode({"type": kind, "payload": lines[kind]}) + b"\n" for kind in lines
        )
    call = {"session_id": "rehearsal", "turn_id": "1", "cwd": project, "transcript_path": file}
    before = {
        **call,
        "hook_event_name": "PreToolUse",
        "tool_use_id": call_id,
        "tool_name": SHELL_TOOL,
        "tool_input": {"command": command},
    }
    return Sample(before, {**before, "hook_event_name": "PostToolUse", "tool_response": output})


ADAPTER = Adapter(
    name=CLIENT.name,
    abilities=CLIENT.abilities,
    sample=sample,
    read_events=read_events,
    write_reply=write_reply,
    still_held=transcript.still_held,
    last_compaction=transcript.last_compaction,
    other_hooks=other_hooks,
    session_hooks=session_hooks,
    obstacles=obstacles,
    visible_bytes=lambda size, failed: min(size, LONGEST_RESULT),
)
