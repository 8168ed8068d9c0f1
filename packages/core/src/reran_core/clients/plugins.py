"""The messages that our plugins send (plugin.js), and the replies. A client with plugins needs no others."""

import os
from typing import Any, Literal

import msgspec

from reran_core.clients.events import (
    ClientCall,
    Delivered,
    Environment,
    Event,
    Finished,
    Origin,
    Payload,
    Replace,
    Reply,
    Result,
    Retained,
    Sample,
    Skip,
    Starting,
    Tool,
)
from reran_core.clients.rewriting import ShellCall
from reran_core.clients.transcripts import saved_output
from reran_core.written_tests import written_tests

_LONGEST_RESULT = 51_200


class _Delivery(msgspec.Struct):
    id: str
    text: str


class PluginMessage(msgspec.Struct):
    event: Literal["before", "after"]
    session: str
    directory: str
    id: str
    tool: Tool
    args: dict[str, Any]
    delivered: list[_Delivery] = []
    retained: frozenset[str] = frozenset()
    permissions: list[Any] | None = None
    extensions: list[str] = []
    output: str = ""
    exit: int | None = None
    truncated: bool = False
    saved: str = ""
    has_attachments: bool = False
    seconds: float = 0

    @property
    def cwd(self) -> str:
        return os.path.normpath(os.path.join(self.directory, self.args.get("workdir") or ""))


def message_in(client: str, payload: Payload) -> PluginMessage | None:
    return msgspec.convert(payload, PluginMessage) if payload.get(client) == 1 else None


def events_of(client: str, message: PluginMessage, *, numbers_reads: bool) -> list[Event]:
    # A sub-agent has a session of its own.
    origin = Origin(client=client, session=message.session, cwd=message.cwd)
    call = describe_call(
        message.id, message.tool, message.args, message.directory, numbers_reads=numbers_reads
    )
    return [
        *(
            Delivered(origin, ClientCall(id=each.id, tool="other", command=""), each.text, was_hooked=True)
            for each in message.delivered
        ),
        Retained(origin, message.retained),
        Starting(origin, call) if message.event == "before" else Finished(origin, call, _result(message)),
    ]


def describe_call(
    call_id: str, tool: Tool, args: dict[str, Any], folder: str, *, numbers_reads: bool
) -> ClientCall:
    if tool == "shell":
        return ClientCall(id=call_id, tool=tool, command=msgspec.convert(args["command"], str))
    path = str(args.get("filePath") or args.get("path") or "").removeprefix(folder + os.sep)
    pattern = str(args.get("pattern", ""))
    # Without line numbers, only its name says which part of a file a read gave.
    start = f"from line {args['offset']}" if args.get("offset") and not numbers_reads else ""
    return ClientCall(
        id=call_id,
        tool=tool,
        command=" ".join(filter(None, ("grep" if tool == "search" else tool, pattern, path, start))),
        path=path,
        written_tests=written_tests(args) if tool == "edit" else (),
        pattern=pattern,
        is_excerpt=any(args.get(key) for key in (("context",) if tool == "search" else ("offset", "limit"))),
        is_numbered=numbers_reads or tool == "search",
    )


def _result(message: PluginMessage) -> Result:
    if message.tool != "shell":
        return Result(
            output=message.output,
            exit_status=message.exit or 0,
            change="none" if message.has_attachments or message.exit else "replace",
        )
    whole = saved_output(message.saved) if message.truncated else message.output
    return Result(
        output=message.output if whole is None else whole,
        exit_status=message.exit,
        finished=message.exit is not None and message.exit <= 128,
        seconds=message.seconds,
        partial=whole is None,
        visible_bytes=len(message.output.encode(errors="replace")) if message.truncated else None,
        change="none" if whole is None else "replace",
        longest_reply=_LONGEST_RESULT,
    )


def write_reply(payload: Payload, reply: Reply) -> Payload:
    if isinstance(reply, Skip):
        return {"skip": reply.reason}
    assert isinstance(reply, Replace)
    return {"output": reply.text}


def sample(client: str, project: str, call_id: str, command: str, output: str) -> Sample:
    origin = {client: 1, "session": "rehearsal", "directory": project}
    call = {**origin, "id": call_id, "tool": "shell", "args": {"command": command}, "permissions": []}
    return Sample({**call, "event": "before"}, {**call, "event": "after", "output": output, "exit": 0})


def visible_bytes(size: int, failed: bool) -> int:
    return min(size, _LONGEST_RESULT)


def shell_call(client: str, payload: Payload, env: Environment) -> ShellCall | None:
    message = message_in(client, payload)
    if message is None or (message.event, message.tool) != ("before", "shell"):
        return None
    return ShellCall(command=message.args["command"], cwd=message.cwd)


def rewrite(payload: Payload, command: str) -> Payload:
    return {"command": command}
