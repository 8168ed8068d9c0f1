"""Ending a job on a signal, in such a way that a second signal can't cut the cleaning short."""

import contextlib
import signal
import sys
from collections.abc import Iterator

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def ended_by_signals(farewell: str) -> Iterator[None]:
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    # Under nohup, a hang-up stays ignored.
    wanted = [each for each in _SIGNALS if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, interrupt) for number in wanted}
    try:
        yield
    except BaseException:
        # Ctrl-C also reaches a git that is running, whose failure may come first.
        if not received:
            raise
        with contextlib.suppress(OSError):
            print(f"rerunner: {farewell}", file=sys.stderr)
        sys.exit(128 + received[0])
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
