"""What all clients' transcripts share: reading the end of one that is growing, and the steps of a replay."""

import contextlib
import mmap
import os
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from reran_core.clients.events import Call, Result
from reran_core.errors import UserError
from reran_core.files import read_bytes

UNKNOWN_COMMAND = "(unrecorded command)"

_LARGEST_SAVED_OUTPUT = 32 * 1024 * 1024

Record = dict[str, Any]


class Reader(NamedTuple):
    client: str
    session: str
    agent: str = ""


class Used(NamedTuple):
    """A tool call. `result` holds the text that the model got, and what the client lets a hook do to it."""

    reader: Reader
    cwd: str
    call: Call
    result: Result
    batch: str = ""
    """Shared by calls whose results reached the model together."""


class Happened(NamedTuple):
    reader: Reader
    what: Literal["prompt", "context lost"]


Step = Used | Happened


class TranscriptFormat(NamedTuple):
    """How `reran replay` reads one kind of JSON Lines file."""

    recognises: Callable[[Record], bool]
    read: Callable[[Iterator[Record], str], Iterator[Step]]
    """Takes the records and the file's name. A misshapen record raises msgspec's ValidationError."""
    limit: Callable[[Call, Record, Result], Result] = lambda call, arguments, result: result
    """Says in a result what the client lets a hook do to it, given the call and its arguments."""


def result_text(content: object) -> str:
    """The text of a tool result, which is a string or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(str(block.get("text", "")) for block in content if isinstance(block, dict))
    return content if isinstance(content, str) else ""


def saved_output(path: str) -> str | None:
    """The whole of an output that the client cut. None if its file can't be read or is too large."""
    try:
        return read_bytes(path, _LARGEST_SAVED_OUTPUT).decode(errors="replace")
    except UserError:
        return None


@contextlib.contextmanager
def mapped(path: str) -> Iterator[mmap.mmap | bytes]:
    """Empty if the file is missing or can't be read."""
    with contextlib.ExitStack() as stack:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            data: mmap.mmap | bytes = stack.enter_context(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ))
        except (OSError, ValueError):
            data = b""
        yield data


def lines_backwards(data: mmap.mmap | bytes, end: int) -> Iterator[bytes]:
    """From the line that ends at `end`, or from the last if that is negative."""
    end = len(data) if end < 0 else end
    while end > 0:
        start = data.rfind(b"\n", 0, end) + 1
        yield data[start:end]
        end = start - 1
