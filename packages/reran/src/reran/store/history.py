"""The history behind `reran gain`: one appended line per call, apart from the live state that may be lost."""

import os
import time
from typing import Literal

import msgspec

from reran.store.home import PRIVATE_FILE, make_private_folder

HISTORY = "history-v1"
LONGEST_COMMAND = 300

Outcome = Literal["hit", "miss", "bypass", "failure", "no-exit-code", "not-completed", "adjustment"]
Answer = Literal["none", "skip", "repeat", "refer", "digest", "fold", "regroup", "status", "recall"]
LeftAlone = Literal["", "excluded", "other-hook"]


class CallRecord(msgspec.Struct, frozen=True, kw_only=True):
    """One call. An `adjustment` is no call: it takes back a saving that was claimed earlier."""

    time: float
    client: str
    session: str
    project: str
    tool: str
    kind: str
    command: str
    outcome: Outcome
    answer: Answer = "none"
    exit_status: int | None = None
    output_bytes: int = 0
    """What the model would have got without reran."""
    saved_bytes: int = 0
    saved_seconds: float = 0
    left_alone: LeftAlone = ""


def append(home: str, entry: CallRecord) -> None:
    month = time.strftime("%Y-%m", time.gmtime(entry.time))
    path = os.path.join(make_private_folder(os.path.join(home, HISTORY)), f"{month}.jsonl")
    line = (
        msgspec.json.encode(msgspec.structs.replace(entry, command=entry.command[:LONGEST_COMMAND])) + b"\n"
    )
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, PRIVATE_FILE)
    try:
        # A line torn by a full disk must not take the next one with it.
        size = os.fstat(descriptor).st_size
        is_torn = size > 0 and os.pread(descriptor, 1, size - 1) != b"\n"
        os.write(descriptor, b"\n" + line if is_torn else line)
    finally:
        os.close(descriptor)
