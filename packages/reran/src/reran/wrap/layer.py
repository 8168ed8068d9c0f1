"""reran's layer in the shell functions. Whatever goes wrong here, the command runs and its output arrives."""

import contextlib
import os
import select
from collections.abc import Sequence
from typing import NoReturn

from reran.wrap.output import capture_output
from reran_core.dispatch.protocol import Call
from reran_core.process import become, exit_like, inherited_environment, run

# Below this a client shows a success whole, and its hook can answer with more to go on.
_LONG_SUCCESS = 30_000


def main(call: Call) -> NoReturn:
    if not _is_check_or_build(call.argv):
        become(call.onward)
    run_wrapped(call.argv, call.onward, to_model=call.to_model, hooked=True)


def _is_check_or_build(argv: tuple[str, ...]) -> bool:
    try:
        from reran_core.shell import classify_argv

        cwd = os.getcwd()
        verdict = classify_argv(argv, cwd=cwd, root=cwd)
    except Exception:
        return False
    return verdict.has_check or verdict.has_build


def run_wrapped(argv: Sequence[str], onward: Sequence[str], *, to_model: bool, hooked: bool) -> NoReturn:
    """Run `onward`: the command `argv`, perhaps inside cached-run. `hooked` says that a hook sees it too."""
    env = inherited_environment()

    def shorten(output: bytes, exit_status: int) -> bytes | None:
        if not output or (hooked and exit_status == 0 and len(output) <= _LONG_SUCCESS):
            return None
        from reran.wrap.report import digest_run  # The engine is slow to import.

        text = digest_run(argv, os.getcwd(), env, output.decode(errors="replace"), exit_status, hooked=hooked)
        return None if text is None else f"{text}\n".encode(errors="replace")

    settle = None
    if to_model:
        with contextlib.suppress(OSError):
            settle = capture_output(shorten)
    outcome = run(onward, env=env)
    is_own = outcome.finished and not (outcome.status and _reader_has_gone())
    exit_status = outcome.status if is_own else None
    if settle:
        with contextlib.suppress(Exception):
            settle(exit_status)
    if hooked:
        with contextlib.suppress(Exception):
            from reran.wrap.report import note_status

            note_status(argv, os.getcwd(), env, exit_status)
    exit_like(outcome)


def _reader_has_gone() -> bool:
    """Behind `| head`, a program may fail only because it could not write on."""
    poll = select.poll()
    poll.register(1, select.POLLOUT)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0))
