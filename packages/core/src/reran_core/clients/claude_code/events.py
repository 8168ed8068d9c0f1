"""Claude Code's hook payloads in, and its replies out."""

import os
import re
from collections.abc import Callable
from typing import Any

import msgspec

from reran_core.clients.claude_code import CLIENT, hook_sources, is_foreign, settings, transcript
from reran_core.clients.claude_code.sandbox import sandbox_obstacles
from reran_core.clients.events import (
    Adapter,
    ClientCall,
    Delivered,
    Emptied,
    Environment,
    Event,
    Finished,
    Loading,
    Origin,
    OtherHook,
    Payload,
    Prompted,
    Replace,
    Reply,
    Result,
    Sample,
    Skip,
    Starting,
    Tool,
    Trim,
)
from reran_core.clients.other_hooks import foreign_hooks, unreadable
from reran_core.clients.settings_files import ClientSettings
from reran_core.clients.transcripts import result_text, saved_output
from reran_core.state.roots import project_root
from reran_core.written_tests import written_tests

TOOLS: dict[str, Tool] = {
    "Bash": "shell",
    "Read": "read",
    "Grep": "search",
    **dict.fromkeys(("Edit", "MultiEdit", "NotebookEdit", "Write"), "edit"),
}

# What the model gets of a success that is too long: its start, and the path of the rest.
_PREVIEW_BYTES = 2_200
_SLASH_COMMAND = re.compile(r"\s*/(\S{1,200})")
_FAILURE = re.compile(r"Exit code (\d{1,3})(?:\n|$)")


class _ToolUse(msgspec.Struct):
    tool_name: str = ""
    tool_input: dict[str, Any] = {}
    tool_use_id: str = ""
    tool_response: Any = None


class _Payload(_ToolUse, kw_only=True):
    hook_event_name: str
    session_id: str
    cwd: str
    agent_id: str = ""
    prompt_id: str = ""
    transcript_path: str | None = None
    source: str = ""
    prompt: str = ""
    duration_ms: float = 0
    error: str = ""
    is_interrupt: bool = False
    tool_calls: list[_ToolUse] = []


class _BashResponse(msgspec.Struct, rename="camel"):
    stdout: str
    stderr: str = ""
    interrupted: bool = False
    is_image: bool = False
    background_task_id: str | None = None
    timed_out_after_ms: float | None = None
    return_code_interpretation: str | None = None
    exit_meaning: str | None = None
    persisted_output_path: str | None = None


def read_events(payload: Payload, env: Environment) -> list[Event]:
    if is_foreign(payload):
        return []
    event = msgspec.convert(payload, _Payload)
    origin = Origin(
        client=CLIENT.name,
        session=event.session_id,
        agent=event.agent_id,
        cwd=event.cwd,
        prompt=event.prompt_id,
        transcript=event.transcript_path or "",
    )
    match event.hook_event_name:
        case "SessionStart" if event.source == "resume":
            return [Prompted(origin)]
        case "SessionStart" | "PreCompact" | "PostCompact":
            return [Emptied(origin)]
        case "UserPromptSubmit" if (skill := _SLASH_COMMAND.match(event.prompt)) and event.prompt_id:
            return [Prompted(origin), Loading(origin, f"the skill {skill[1]}", event.prompt_id)]
        case "UserPromptSubmit":
            return [Prompted(origin)]
        case "PreToolUse" if event.tool_name == "Skill":
            return [Loading(origin, f"the skill {event.tool_input.get('skill')}", event.tool_use_id)]
        case "PreToolUse":
            return [*_unrecorded(origin, env), Starting(origin, _call(event, event.cwd))]
        case "PostToolUse" | "PostToolUseFailure":
            return [*_unrecorded(origin, env), Finished(origin, _call(event, event.cwd), _result(event))]
        case "PostToolBatch":
            return [
                Delivered(origin, _call(use, event.cwd), result_text(use.tool_response))
                for use in event.tool_calls
            ]
    return []


def _unrecorded(origin: Origin, env: Environment) -> list[Event]:
    """Only its transcript tells what a running client has dropped. Without one, no result counts as held."""
    is_running = "CLAUDE_CODE_ENTRYPOINT" in env
    return [Emptied(origin)] if is_running and not os.path.exists(origin.transcript) else []


def _call(use: _ToolUse, cwd: str) -> ClientCall:
    return describe_call(use.tool_use_id, use.tool_name, use.tool_input, cwd)


def describe_call(call_id: str, tool_name: str, arguments: dict[str, Any], cwd: str) -> ClientCall:
    tool = TOOLS.get(tool_name, "other")
    if tool == "shell":
        command = msgspec.convert(arguments.get("command", ""), str)
        return ClientCall(
            id=call_id, tool=tool, command=command, background=bool(arguments.get("run_in_background"))
        )
    path = str(arguments.get("file_path") or arguments.get("path") or "").removeprefix(cwd + os.sep)
    words = (tool_name, str(arguments.get("pattern", "")), path) if tool != "other" else (tool_name,)
    start = f"from line {arguments['offset']}" if tool == "read" and arguments.get("offset", 1) != 1 else ""
    return ClientCall(
        id=call_id,
        tool=tool,
        command=" ".join(filter(None, (*words, start))),
        path=path,
        written_tests=written_tests(arguments) if tool == "edit" else (),
        pattern=str(arguments.get("pattern", "")),
        is_excerpt=any(arguments.get(key) for key in ("offset", "limit", "-A", "-B", "-C", "context")),
    )


def _result(event: _Payload) -> Result:
    seconds = event.duration_ms / 1000
    response = event.tool_response
    if event.hook_event_name == "PostToolUseFailure":
        return failure_result(event.error, seconds, interrupted=event.is_interrupt)
    if event.tool_name == "Bash":
        return _bash_result(msgspec.convert(response, _BashResponse), seconds)
    if event.tool_name == "Read" and response.get("type") == "text":
        lines = response["file"]["content"].split("\n")
        numbered = (f"{number}\t{line}" for number, line in enumerate(lines, response["file"]["startLine"]))
        return Result(output="\n".join(numbered), exit_status=0, seconds=seconds, change="trim")
    if event.tool_name == "Grep" and response.get("mode") == "content":
        return Result(output=msgspec.convert(response["content"], str), exit_status=0, seconds=seconds)
    return Result(output="", exit_status=0, seconds=seconds, partial=True, change="none")


def failure_result(error: str, seconds: float, *, interrupted: bool = False) -> Result:
    found = _FAILURE.match(error)
    status = int(found[1]) if found else 1
    output = error[found.end() :] if found else error
    stopped = interrupted or status > 128 or output.startswith("Command timed out")
    return Result(output=output, exit_status=status, finished=not stopped, seconds=seconds, change="none")


def _bash_result(response: _BashResponse, seconds: float) -> Result:
    still_running = response.background_task_id is not None or response.timed_out_after_ms is not None
    whole = (
        saved_output(response.persisted_output_path) if response.persisted_output_path else response.stdout
    )
    output, partial = (response.stdout, True) if whole is None else (whole, False)
    return Result(
        output=output,
        # The client reports exit status 1 of grep, diff, find and test as a success with a remark.
        exit_status=1 if response.return_code_interpretation or response.exit_meaning else 0,
        finished=not (still_running or response.interrupted),
        still_running=still_running,
        seconds=seconds,
        partial=partial or bool(response.stderr.strip()),
        visible_bytes=_PREVIEW_BYTES if response.persisted_output_path else None,
        change="none" if response.is_image or partial else "replace",
    )


def write_reply(payload: Payload, reply: Reply) -> Payload:
    response = payload.get("tool_response", {})
    fields: Payload
    match reply:
        case Skip(reason):
            fields = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        case Replace(text) if payload["tool_name"] == "Bash":
            # With the saved file's path left in, the client would frame our text as "Output too large".
            kept = {key: value for key, value in response.items() if not key.startswith("persistedOutput")}
            fields = {"updatedToolOutput": {"stderr": "", "interrupted": False, **kept, "stdout": text}}
        case Replace(text):
            fields = {"updatedToolOutput": {**response, "content": text}}
        case Trim(start, stop, note):
            file = response["file"]
            content = "\n".join(file["content"].split("\n")[start:stop])
            file = {
                **file,
                "content": content,
                "startLine": file["startLine"] + start,
                "numLines": stop - start,
            }
            fields = {"updatedToolOutput": {**response, "file": file}, "additionalContext": note}
    return {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], **fields}}


def unheard_calls(
    origin: Origin, cursor: int, is_known: Callable[[str], bool]
) -> tuple[list[ClientCall], int]:
    uses, cursor = transcript.unknown_uses(origin, cursor, is_known)
    # The transcript also keeps the malformed calls that the client refused.
    usable = (
        use for use in uses if isinstance(use.input, dict) and isinstance(use.input.get("command", ""), str)
    )
    return [describe_call(use.id, use.name, use.input, origin.cwd) for use in usable], cursor


def other_hooks(cwd: str, tool: Tool, env: Environment) -> list[OtherHook]:
    project = env.get(CLIENT.project_variable) or project_root(cwd)
    names = [name for name, kind in TOOLS.items() if kind == tool]
    return [hook for name in names for hook in settings.other_hooks("PostToolUse", name, project, env)]


def session_hooks(origin: Origin, tool: Tool, env: Environment) -> list[OtherHook]:
    start = env.get(CLIENT.project_variable) or origin.cwd
    added = hook_sources.of_added_folders(start, origin.transcript) if origin.agent else ()
    return _hooks_in([*hook_sources.of_session(start, transcript.own_transcript(origin), env), *added], tool)


def loaded_hooks(loading: Loading, tool: Tool) -> list[OtherHook] | None:
    sources = hook_sources.of_loaded(transcript.own_transcript(loading.origin), loading.cause)
    return None if sources is None else _hooks_in(sources, tool)


def _hooks_in(sources: list[ClientSettings], tool: Tool) -> list[OtherHook]:
    names = [name for name, kind in TOOLS.items() if kind == tool]
    return [
        *unreadable(sources),
        *(hook for name in names for hook in foreign_hooks(sources, "PostToolUse", name)),
    ]


def visible_bytes(size: int, failed: bool) -> int:
    if failed:
        return min(size, CLIENT.abilities.longest_failure)
    return size if size <= CLIENT.abilities.longest_success else _PREVIEW_BYTES


def sample(project: str, call_id: str, command: str, output: str) -> Sample:
    call = {"session_id": "rehearsal", "cwd": project, "tool_use_id": call_id}
    before = {
        **call,
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }
    return Sample(before, {**before, "hook_event_name": "PostToolUse", "tool_response": {"stdout": output}})


ADAPTER = Adapter(
    name=CLIENT.name,
    abilities=CLIENT.abilities,
    sample=sample,
    read_events=read_events,
    write_reply=write_reply,
    wait_for_call=transcript.wait_for_call,
    still_held=transcript.still_held,
    last_compaction=transcript.last_compaction,
    unheard_calls=unheard_calls,
    other_hooks=other_hooks,
    session_hooks=session_hooks,
    loaded_hooks=loaded_hooks,
    delivers_verbatim=True,
    obstacles=settings.obstacles,
    sandbox_obstacles=sandbox_obstacles,
    wired_otherwise=settings.wired_otherwise,
    visible_bytes=visible_bytes,
)
