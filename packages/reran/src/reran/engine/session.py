"""One session as the engine sees it: its store, its client, its settings and the world around it."""

import sqlite3
from dataclasses import dataclass
from typing import NamedTuple

from reran.config import Settings
from reran.engine import policy
from reran.engine.calls import OpenCall
from reran.engine.ledger import Ledger
from reran.engine.world import World
from reran.store.history import Answer, CallRecord, Outcome
from reran_core.clients.events import (
    Adapter,
    Call,
    Origin,
)
from reran_core.shell import Verdict
from reran_core.units import parse_size


class Tally(NamedTuple):
    outcome: Outcome
    answer: Answer = "none"
    exit_status: int | None = None
    output_bytes: int = 0
    saved_bytes: int = 0
    saved_seconds: float = 0


@dataclass(frozen=True)
class Session:
    db: sqlite3.Connection
    world: World
    adapter: Adapter
    settings: Settings

    def ledger(self, origin: Origin) -> Ledger:
        return Ledger(self.db, self.adapter, origin, parse_size(self.settings.reach))

    def verdict(self, call: Call, cwd: str) -> Verdict | None:
        return policy.judge(call.command, *self.world.locate(cwd)) if call.tool == "shell" else None

    def why_left_alone(self, call: Call) -> str | None:
        if call.tool in ("edit", "other"):
            return "its tool is not one that reran answers"
        if policy.is_recall(call):
            return "`reran show` is never shortened"
        if policy.is_excluded(call, self.settings):
            return "the setting `exclude` matches it"
        if not self.settings.beside_other_hooks and self.world.is_contested(call.tool):
            return "another hook may replace this tool's output; see `reran doctor`"
        return None

    def why_never_skipped(self, verdict: Verdict, cwd: str) -> str | None:
        tests_allowed = verdict.runs_tests and self.world.tests_allowed(cwd)
        return policy.why_never_skipped(verdict, self.adapter.abilities, tests_allowed=tests_allowed)

    def record(self, origin: Origin, opened: OpenCall, tally: Tally) -> None:
        verdict = self.verdict(opened.call, opened.cwd)
        entry = CallRecord(
            time=self.world.now(),
            client=origin.client,
            session=origin.session,
            project=self.world.locate(opened.cwd)[1],
            tool=opened.call.tool,
            kind=str(verdict.kind) if verdict else opened.call.tool,
            command=opened.call.command,
            **tally._asdict(),
        )
        self.world.record(entry)
