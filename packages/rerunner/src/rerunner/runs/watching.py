"""Following an agent while it works, and stopping it at the limits that its client doesn't keep."""

import contextlib
import json
import os
import stat
import time
from pathlib import Path

from rerunner.clients.driver import Driver
from rerunner.runs.records import Limit, Tokens
from rerunner.suite import Price

_LONGEST_EVENT = 16 * 1024 * 1024
_MOST_LOGS = 200
_LOG_INTERVAL_S = 0.05


def cost_of(tokens: Tokens, price: Price) -> float:
    cached = price.input if price.cached_input is None else price.cached_input
    return (tokens.input * price.input + tokens.cached_input * cached + tokens.output * price.output) / 1e6


class Watcher:
    def __init__(self, driver: Driver, price: Price | None) -> None:
        self._driver, self._price = driver, price
        self._unfinished_lines: dict[Path | None, bytes] = {}
        self._offsets: dict[Path, int] = {}
        self._logs_due = 0.0
        self.reached: Limit | None = None

    @property
    def cost_usd(self) -> float | None:
        """The client's own figure, else the suite's price for its tokens."""
        session = self._driver.session
        if session.cost_usd is None and session.tokens and self._price:
            return cost_of(session.tokens, self._price)
        return session.cost_usd

    def __call__(self, output: bytes) -> bool:
        """Take in new stdout, and say whether the agent must be stopped."""
        self._feed(None, output)
        if time.monotonic() >= self._logs_due:
            self._read_logs()
            self._logs_due = time.monotonic() + _LOG_INTERVAL_S
        self.reached = self.reached or self._passed_limit()
        return self.reached is not None

    def finish(self) -> None:
        """An agent that ends past a limit has failed just as one that was stopped there."""
        self._logs_due = 0.0
        self(b"\n")

    def _passed_limit(self) -> Limit | None:
        request, own = self._driver.request, self._driver.own_limits
        for limit, used, allowed in (
            (Limit.TURNS, self._driver.session.turns, request.max_turns),
            (Limit.BUDGET, self.cost_usd, request.max_budget_usd),
        ):
            if limit not in own and used and allowed and round(used, 9) > allowed:
                return limit
        return None

    def _feed(self, source: Path | None, data: bytes) -> None:
        *lines, rest = (self._unfinished_lines.get(source, b"") + data).split(b"\n")
        self._unfinished_lines[source] = rest if len(rest) < _LONGEST_EVENT else b""
        for line in lines:
            if line.lstrip().startswith(b"{"):
                try:
                    event = json.loads(line.decode(errors="replace"))
                except (ValueError, RecursionError):
                    continue
                self._driver.read(event)

    def _read_logs(self) -> None:
        """The agent can write here too: a link is not followed, and a pipe is not waited on."""
        files = []
        with contextlib.suppress(OSError):
            files = sorted(self._driver.request.home.glob(self._driver.logs)) if self._driver.logs else []
        for file in files[:_MOST_LOGS]:
            with contextlib.suppress(OSError):
                if os.path.realpath(file) == str(file):
                    self._feed(file, self._new_bytes(file))

    def _new_bytes(self, file: Path) -> bytes:
        descriptor = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                return b""
            data = os.pread(descriptor, _LONGEST_EVENT, self._offsets.get(file, 0))
        finally:
            os.close(descriptor)
        self._offsets[file] = self._offsets.get(file, 0) + len(data)
        return data
