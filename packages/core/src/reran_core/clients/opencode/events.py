"""The messages of our OpenCode plugin (plugin.js) in, and the replies to it out."""

import os
from typing import Any, Literal

import msgspec

from reran_core.clients.events import (
    Adapter,
    Call,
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
from reran_core.clients.opencode import CLIENT
from reran_core.errors import UserError
from reran_core.files import read_bytes

NAME = CLIENT.name

_LONGEST_RESULT = 51_200
_LARGEST_SAVED_OUTPUT = 32 * 1024 * 1024


class _Delivery(msgspec.Struct):
    id: str
    text: str


class Message(msgspec.Struct):
    event: Literal["before", "after"]
    session: str
    directory: str
    id: str
    tool: Tool
    args: dict[str, Any]
    delivered: list[_Delivery] = []
    retained: frozenset[str] = frozenset()
    permissions: list[Any] | None = None
    output: str = ""
    exit: int | None = None
    truncated: bool = False
    saved: str = ""
    has_attachments: bool = False
    seconds: float = 0

    @property
    def cwd(self) -> str:
        return os.path.normpath(os.path.join(self.directory, self.args.get("workdir") or ""))


def plugin_message(payload: Payload) -> Message | None:
    return msgspec.convert(payload, Message) if payload.get("opencode") == 1 else None


def read_events(payload: Payload, env: Environment) -> list[Event]:
    if (message := plugin_message(payload)) is None:
        return []
    # A sub-agent has a session of its own.
    origin = Origin(client=NAME, session=message.session, cwd=message.cwd)
    call = _call(message)
    return [
        *(
            Delivered(origin, Call(id=each.id, tool="other", command=""), each.text)
            for each in message.delivered
        ),
        Retained(origin, message.retained),
        Starting(origin, call) if message.event == "before" else Finished(origin, call, _result(message)),
    ]


def _call(message: Message) -> Call:
    args = message.args
    if message.tool == "shell":
        return Call(id=message.id, tool="shell", command=msgspec.convert(args["command"], str))
    path = str(args.get("filePath") or args.get("path") or "").removeprefix(message.directory + os.sep)
    words = ("grep" if message.tool == "search" else message.tool, str(args.get("pattern", "")), path)
    return Call(
        id=message.id,
        tool=message.tool,
        command=" ".join(filter(None, words)),
        path=path,
        pattern=str(args.get("pattern", "")),
        is_excerpt=bool(args.get("offset") or args.get("limit")),
    )


def _result(message: Message) -> Result:
    if message.tool != "shell":
        return Result(
            output=message.output, exit_status=0, change="none" if message.has_attachments else "replace"
        )
    whole = _saved_output(message.saved) if message.truncated else message.output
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


def _saved_output(path: str) -> str | None:
    try:
        return read_bytes(path, _LARGEST_SAVED_OUTPUT).decode(errors="replace")
    except UserError:
        return None


def write_reply(payload: Payload, reply: Reply) -> Payload:
    if isinstance(reply, Skip):
        return {"skip": reply.reason}
    assert isinstance(reply, Replace)
    return {"output": reply.text}


def sample(project: str, call_id: str, command: str, output: str) -> Sample:
    origin = {"opencode": 1, "session": "rehearsal", "directory": project}
    call = {**origin, "id": call_id, "tool": "shell", "args": {"command": command}, "permissions": []}
    return Sample({**call, "event": "before"}, {**call, "event": "after", "output": output, "exit": 0})


ADAPTER = Adapter(
    name=NAME,
    abilities=CLIENT.abilities,
    sample=sample,
    read_events=read_events,
    write_reply=write_reply,
    visible_bytes=lambda size, failed: min(size, _LONGEST_RESULT),
)
