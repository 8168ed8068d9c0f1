"""`python pipe.py FOLDER END_MARK DUE SHORTEST`: reads a command's output, a mark and its status.

It runs in the agent's sandbox. Whatever fails, the output goes on as it came, with the same status.
"""

import contextlib
import os
import select
import sys
import threading
import time

_SHORTEST_ANSWERED = 200
_LARGEST_HELD = 16 * 1024 * 1024
_TIME_TO_ANSWER_S = 0.3
_STATUS_DIGITS = 3
_CUT_SHORT = 1


def _write(data: bytes | bytearray) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _answer(folder: str, output: bytes, status: int, due: float) -> bytes:
    """An answer that came after Codex's wait would cost the model a turn, so a slow engine is not awaited."""
    texts = [output]

    def work() -> None:
        with contextlib.suppress(Exception):
            from reran.relay.inside import shorten

            texts.append(shorten(folder, output, status) or output)

    (worker := threading.Thread(target=work, daemon=True)).start()
    worker.join(max(0, due - time.time()))
    return texts[-1]


def main(folder: str, end_mark: str, due: float, shortest: int) -> int:
    """Output is held only until just before `due`: after that Codex hands it out in chunks, to any script."""
    deadline = due - _TIME_TO_ANSWER_S
    mark, held, is_holding = b"\0" + end_mark.encode(), bytearray(), True
    longest_ending = len(mark) + _STATUS_DIGITS
    while True:
        searched = max(0, len(held) - longest_ending)
        if not is_holding or select.select([0], [], [], max(0, deadline - time.time()))[0]:
            if not (chunk := os.read(0, 1 << 16)):
                _write(held)
                return _CUT_SHORT
            held += chunk
        end = held.find(mark, searched)
        if 0 <= end <= len(held) - longest_ending:
            break
        is_holding = is_holding and time.time() < deadline and len(held) < _LARGEST_HELD
        if not is_holding:
            start = held.rfind(b"\0", -longest_ending)
            ready = start if start >= 0 and mark.startswith(held[start : start + len(mark)]) else len(held)
            _write(held[:ready])
            del held[:ready]
    output, status = bytes(held[:end]), int(held[end + len(mark) : end + longest_ending])
    is_answered = is_holding and len(output) > max(shortest, _SHORTEST_ANSWERED)
    _write(_answer(folder, output, status, due) if is_answered else output)
    return status


if __name__ == "__main__":
    os._exit(main(sys.argv[1], sys.argv[2], float(sys.argv[3]), int(sys.argv[4])))
