"""What Claude Code's transcript says about the results in a context. It is written late."""

import mmap
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec

from reran_core.clients.events import Origin
from reran_core.clients.transcripts import mapped, result_text, time_of_loss
from reran_core.files import lines_backwards
from reran_core.untyped import count_at, tables_at

_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
# The client writes about ten times a second, also while a hook runs.
_LONGEST_WAIT_S = 1.0
_PAUSE_S = 0.005


class Block(msgspec.Struct):
    type: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = ""
    is_error: bool | None = None


class TranscriptMessage(msgspec.Struct):
    id: str = ""
    content: str | list[Block] = ""
    usage: Any = None
    context_management: Any = None

    @property
    def context_tokens(self) -> int:
        """The size of the request that a reply answers. 0 for any other message."""
        return sum(count_at(self.usage, name) for name in _INPUT_COUNTS)

    @property
    def has_cleared_results(self) -> bool:
        edits = tables_at(self.context_management, "applied_edits")
        return any(not str(edit.get("type")).startswith("clear_thinking") for edit in edits)


class TranscriptLine(msgspec.Struct, rename="camel"):
    type: str = ""
    subtype: str = ""
    uuid: str = ""
    parent_uuid: str | None = None
    prompt_id: str | None = None
    session_id: str = ""
    agent_id: str | None = None
    is_sidechain: bool = False
    is_meta: bool | None = None
    cwd: str = "/"
    timestamp: str = ""
    message: TranscriptMessage | None = None

    @property
    def blocks(self) -> list[Block]:
        return self.message.content if self.message and isinstance(self.message.content, list) else []


_decode = msgspec.json.Decoder(TranscriptLine).decode
_RESULT_ID = re.compile(rb'"tool_use_id": ?"([\w-]+)"')


def still_held(origin: Origin, openings: Mapping[str, str]) -> set[str] | None:
    """The calls whose results lie on the chain of messages that leads to the current prompt."""
    if origin.agent or not origin.prompt:
        return None
    with mapped(origin.transcript) as data:
        reached = data.rfind(origin.prompt.encode())
        if reached < 0:
            return None
        return _held_on_chain(_lines_backwards(data, data.find(b"\n", reached)), origin.prompt, openings)


def _held_on_chain(
    lines: Iterator[TranscriptLine], prompt: str, openings: Mapping[str, str]
) -> set[str] | None:
    start = next((line for line in lines if line.prompt_id == prompt and not line.is_sidechain), None)
    if start is None:
        return None
    # Of parallel results only one is on the chain, so a call is live if its assistant message is.
    live_messages: set[str] = set()
    message_of: dict[str, str] = {}
    intact: set[str] = set()
    parent = start.parent_uuid
    for line in lines:
        message = line.message or TranscriptMessage()
        for block in line.blocks:
            if block.type == "tool_use" and block.id in openings:
                message_of[block.id] = message.id or line.uuid
            elif block.tool_use_id in openings and openings[block.tool_use_id] in result_text(block.content):
                intact.add(block.tool_use_id)
                if line.uuid == parent:
                    message_of[block.tool_use_id] = line.uuid
        if line.uuid == parent:
            live_messages.update((message.id or line.uuid, line.uuid))
            parent = None if line.subtype == "compact_boundary" else line.parent_uuid
        is_settled = len(message_of) == len(openings) and live_messages.issuperset(message_of.values())
        if parent is None or is_settled:
            break
    return {call for call in intact if message_of.get(call) in live_messages}


def own_transcript(origin: Origin) -> str:
    if not origin.agent:
        return origin.transcript
    return os.path.join(origin.transcript.removesuffix(".jsonl"), "subagents", f"agent-{origin.agent}.jsonl")


def wait_for_call(origin: Origin, call_id: str) -> bool:
    """Wait until the transcript has reached a call, and so all before it. False if it is late."""
    deadline = time.monotonic() + _LONGEST_WAIT_S
    while time.monotonic() < deadline:
        with mapped(own_transcript(origin)) as data:
            if data.rfind(call_id.encode(), 0, data.rfind(b"\n") + 1) >= 0:
                return True
        time.sleep(_PAUSE_S)
    return False


def unknown_uses(origin: Origin, cursor: int, is_known: Callable[[str], bool]) -> tuple[list[Block], int]:
    """The `tool_use` blocks of the unknown calls whose results lie past the cursor, and the next cursor."""
    with mapped(own_transcript(origin)) as data:
        end = data.rfind(b"\n") + 1
        found = _RESULT_ID.finditer(data, cursor if cursor <= end else 0, end)
        results = {each[1].decode(): each.start() for each in found}
        uses = (_use_before(data, at, call) for call, at in results.items() if not is_known(call))
        return list(filter(None, uses)), end


def _use_before(data: mmap.mmap | bytes, stop: int, call_id: str) -> Block | None:
    while (stop := data.rfind(call_id.encode(), 0, stop)) >= 0:
        for block in _line_at(data, stop).blocks:
            if block.type == "tool_use" and block.id == call_id:
                return block
    return None


def last_compaction(origin: Origin, cursor: int) -> tuple[float, int]:
    """The server may also clear old results. No hook tells of that, but its reply does."""
    with mapped(own_transcript(origin)) as data:
        end = data.rfind(b"\n") + 1
        start = cursor if cursor <= end else 0
        # Inside a JSON string the quotes would be escaped, so quoted text can't match.
        marked = (line for _, line in _lines_with(data, b'"compact_boundary"', start, end))
        compaction = next((line for line in marked if line.subtype == "compact_boundary"), None)
        losses = filter(None, (compaction, _last_clearing(data, start, end)))
        return max((time_of_loss(line.timestamp) for line in losses), default=0), end


def _last_clearing(data: mmap.mmap | bytes, start: int, end: int) -> TranscriptLine | None:
    for offset, line in _lines_with(data, b'"usage"', start, end):
        reply = line.message or TranscriptMessage()
        if reply.has_cleared_results or 0 < reply.context_tokens < _tokens_before(data, offset, line):
            return line
    return None


def _tokens_before(data: mmap.mmap | bytes, offset: int, reply: TranscriptLine) -> int:
    """The context's size at the reply before this one. After a rewind, that is not the last in the file."""
    parent = reply.parent_uuid
    for line in _lines_backwards(data, data.rfind(b"\n", 0, offset) + 1):
        if parent is None:
            break
        if line.uuid == parent:
            if line.message and line.message.context_tokens:
                return line.message.context_tokens
            parent = line.parent_uuid
    return 0


def _lines_with(
    data: mmap.mmap | bytes, text: bytes, start: int, stop: int
) -> Iterator[tuple[int, TranscriptLine]]:
    while (stop := data.rfind(text, start, stop)) >= 0:
        yield stop, _line_at(data, stop)


def _line_at(data: mmap.mmap | bytes, offset: int) -> TranscriptLine:
    return next(_lines_backwards(data, data.find(b"\n", offset)), TranscriptLine())


def _lines_backwards(data: mmap.mmap | bytes, end: int) -> Iterator[TranscriptLine]:
    for text in lines_backwards(data, end):
        try:
            yield _decode(text)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            yield TranscriptLine()
