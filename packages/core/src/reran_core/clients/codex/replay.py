"""Codex's rollout files as steps for `reran replay`. A sub-agent has a file of its own."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from reran_core.clients.codex import CLIENT
from reran_core.clients.codex.events import LONGEST_REPLY, LONGEST_RESULT
from reran_core.clients.codex.scripts import printed_calls
from reran_core.clients.codex.transcript import Execution, Item
from reran_core.clients.events import Call, Result
from reran_core.clients.transcripts import (
    UNKNOWN_COMMAND,
    Happened,
    Reader,
    Record,
    Step,
    TranscriptFormat,
    Used,
    result_text,
)
from reran_core.shell import Kind, classify

_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "container.exec")
_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Process|Original token|Exit code|Total output|Script).*\n)+Output:\n"
)
_EXIT = re.compile(r"(?:exited with code|Exit code:) (-?\d{1,9})")
_TRUNCATED = re.compile(r"Warning: truncated output|Total output lines: ")


@dataclass
class _Thread:
    reader: Reader
    cwd: str = "/"
    asked: dict[str, Item] = field(default_factory=dict)
    executions: list[Execution] = field(default_factory=list)
    batch: str = ""


def _recognises(record: Record) -> bool:
    return isinstance(record.get("payload"), dict) and "type" in record


def _read(records: Iterator[Record], name: str) -> Iterator[Step]:
    thread = _Thread(Reader(CLIENT.name, name))
    for record in records:
        kind = record.get("type")
        if kind == "compacted":
            yield Happened(thread.reader, "context lost")
        elif kind in ("session_meta", "turn_context", "response_item", "event_msg"):
            payload = msgspec.convert(record.get("payload"), Item)
            thread.cwd = payload.cwd or thread.cwd
            if kind == "session_meta":
                thread.reader = Reader(
                    CLIENT.name, str(payload.session_id or payload.id or name), payload.id or ""
                )
            yield from _steps(payload, thread)


def _steps(payload: Item, thread: _Thread) -> Iterator[Step]:
    call_id = payload.call_id or ""
    match payload.type:
        case "thread_rolled_back":
            yield Happened(thread.reader, "context lost")
        case "message" if payload.role == "user":
            yield Happened(thread.reader, "prompt")
        case "function_call" | "custom_tool_call":
            if not thread.asked:
                thread.batch, thread.executions = call_id, []
            thread.asked[call_id] = payload
        case "item_completed" if payload.item and payload.item.type == "CommandExecution":
            thread.executions.append(payload.item)
        case "function_call_output" | "custom_tool_call_output" if call_id in thread.asked:
            for call, result in _calls(thread.asked.pop(call_id), payload.output, thread):
                yield Used(thread.reader, thread.cwd, call, result, thread.batch)


def _calls(question: Item, output: object, thread: _Thread) -> Iterator[tuple[Call, Result]]:
    call_id, text = question.call_id or "", result_text(output)
    if question.name == "exec":
        yield from _script_calls(question, _unframed(text)[0], thread.executions)
    elif question.name in (*_SHELL_TOOLS, "write_stdin"):
        arguments = _object_in(question.arguments)
        text, status = _unframed(text)
        is_poll = question.name == "write_stdin"
        command = (
            UNKNOWN_COMMAND if is_poll else _command_line(arguments.get("cmd", arguments.get("command")))
        )
        result = Result(
            output=text,
            exit_status=status,
            finished=status is not None and 0 <= status <= 128,
            partial=is_poll or _TRUNCATED.match(text) is not None,
            change="none" if is_poll else "replace",
            longest_reply=LONGEST_REPLY,
        )
        yield Call(id=call_id, tool="shell", command=command), result
    else:
        call = Call(
            id=call_id, tool="edit" if question.name == "apply_patch" else "other", command=question.name
        )
        yield call, Result(output="", exit_status=0, change="none")


def _script_calls(question: Item, printed: str, executions: list[Execution]) -> Iterator[tuple[Call, Result]]:
    """The model gets only what its script prints. An output that the script may look into stays whole."""
    only_printed = [call["cmd"] for call in printed_calls(str(question.input)) if _is_relayed(call["cmd"])]
    for execution in executions:
        output, status = execution.aggregated_output or "", execution.exit_code
        forms = (output, msgspec.json.encode(output).decode())
        if form := next((form for form in forms if form in printed), None):
            printed = printed.replace(form, "", 1)
            finished = status is not None and 0 <= status <= 128
            call = Call(id=execution.id, tool="shell", command=_command_line(execution.command))
            result = Result(
                output=output,
                exit_status=status,
                finished=finished,
                change="replace" if call.command in only_printed else "none",
                longest_reply=LONGEST_RESULT,
            )
            yield call, result
    executions.clear()
    if printed.strip():
        rest = Result(output=printed.lstrip("\n"), exit_status=None, partial=True, change="none")
        yield Call(id=question.call_id or "", tool="shell", command=UNKNOWN_COMMAND), rest


def _is_relayed(command: str) -> bool:
    return classify(command, cwd="/", root="/").kind in (Kind.READ_ONLY, Kind.CHECK, Kind.BUILD)


def _unframed(text: str) -> tuple[str, int | None]:
    """A command's output and exit status, from under a header or out of a JSON envelope."""
    if header := _HEADER.match(text):
        status = _EXIT.search(header[0])
        return text[header.end() :], int(status[1]) if status else None
    match _object_in(text):
        case {"output": str(output), "metadata": {"exit_code": int(code)}}:
            return output, code
    return text, None


def _object_in(text: object) -> Record:
    try:
        return msgspec.json.decode(text, type=Record) if isinstance(text, str) else {}
    except (msgspec.DecodeError, RecursionError):
        return {}


def _command_line(command: object) -> str:
    match command:
        case str(line) | [str(), "-lc" | "-c", str(line)]:
            return line
        case list(words):
            return shlex.join(map(str, words))
    return UNKNOWN_COMMAND


def _limit(call: Call, arguments: Record, result: Result) -> Result:
    return msgspec.structs.replace(result, longest_reply=LONGEST_REPLY) if call.tool == "shell" else result


FORMAT = TranscriptFormat(_recognises, _read, _limit)
