"""The text that one reader was really given, as far back as a reference may reach."""

import sqlite3
from array import array
from collections.abc import Sequence
from itertools import islice

import msgspec

from reran.engine.lines import Numbering, split_lines, window_hashes
from reran.engine.overlap import DeliveredText
from reran.engine.views import RecentCalls
from reran_core.clients.events import Adapter, Origin
from reran_core.digest import Standing

_OPENING_LENGTH = 120
_MOST_SOURCES = 12
_MOST_PAST_RUNS = 3
_MOST_CHECKS = 50


class CheckRun(msgspec.Struct, frozen=True, kw_only=True):
    """What a digest told the reader about one run of a check."""

    key: str
    failed: tuple[str, ...]
    standings: tuple[Standing, ...] = ()
    """One for each tool in the log."""
    causes: tuple[str, ...]
    """The blocks of failures that the digest showed."""
    referred_turn: int
    """The turn to which it referred for other blocks, or 0."""


class Delivery(msgspec.Struct, frozen=True, kw_only=True):
    """One result that reached the reader."""

    turn: int
    call_id: str
    command: str
    text: str
    numbering: int
    opening: str = ""
    """How the result begins in the client's transcript."""
    summary: str = ""
    """Set when the reader got a digest in place of the output."""
    is_abridged: bool = False
    """`text` is a digest or a folded form of the output."""
    checks: tuple[CheckRun, ...] = ()


class Reader(msgspec.Struct):
    """The state of one context window."""

    position: int = 0
    """Bytes of tool output so far."""
    unnamed_prompt: str = ""
    """Stands in for the prompt's id where the client gives none."""
    transcript_cursor: int = 0
    results_cursor: int = 0
    recall_turns: list[int] = []
    is_shared: bool = False
    """Several readers' calls come under this name."""
    recent: RecentCalls = msgspec.field(default_factory=RecentCalls)
    last_checks: dict[str, int] = {}
    """For the key of each check, the turn of its last run."""
    last_tools: dict[str, tuple[str, int]] = {}
    """For each `tool_key`, the key and the turn of the check that it last ran in."""


def tool_key(check_key: str, tool: str) -> str:
    """The same for all runs of a tool in one folder. Each line of a check's key is a folder and a command."""
    folders = {line.partition("\0")[0] for line in check_key.split("\n")}
    return "\0".join([tool, *sorted(folders)])


_read_delivery = msgspec.msgpack.Decoder(Delivery).decode
_read_reader = msgspec.msgpack.Decoder(Reader).decode


def _as_source(record: bytes, windows: bytes | None, is_latest: int) -> DeliveredText:
    delivery = _read_delivery(record)
    lines = split_lines(delivery.text, Numbering(delivery.numbering))
    return DeliveredText(delivery.turn, delivery.command, lines, array("I", windows or b""), bool(is_latest))


def latest_prompt(db: sqlite3.Connection) -> str:
    """The prompt under which the main agent last got anything."""
    row = db.execute("SELECT prompt FROM deliveries WHERE agent = '' ORDER BY turn DESC LIMIT 1").fetchone()
    return str(row[0]) if row else ""


class Ledger:
    def __init__(self, db: sqlite3.Connection, adapter: Adapter, origin: Origin, reach: int) -> None:
        self._db, self._adapter, self._origin, self._reach = db, adapter, origin, reach
        row = db.execute("SELECT record FROM readers WHERE agent = ?", (origin.agent,)).fetchone()
        self.reader = _read_reader(row[0]) if row else Reader()
        self._is_checked = False

    def save(self) -> None:
        record = msgspec.msgpack.encode(self.reader)
        self._db.execute("INSERT OR REPLACE INTO readers VALUES (?, ?)", (self._origin.agent, record))

    @property
    def cwd(self) -> str:
        return self._origin.cwd

    @property
    def _prompt(self) -> str:
        return self._origin.prompt or self.reader.unnamed_prompt

    def empty(self) -> None:
        self._forget("1")
        self.reader.last_checks, self.reader.last_tools = {}, {}

    def is_empty(self) -> bool:
        rows = self._db.execute("SELECT 1 FROM deliveries WHERE agent = ? LIMIT 1", (self._origin.agent,))
        return rows.fetchone() is None

    def forget_latest(self, command: str, *, before: int) -> None:
        self._db.execute(
            "DELETE FROM deliveries INDEXED BY deliveries_by_command"
            " WHERE is_latest AND command = ? AND agent = ? AND turn < ?",
            (command, self._origin.agent, before),
        )

    @property
    def is_kept(self) -> bool:
        """Whether anything can be known of what this reader has."""
        return self._adapter.abilities.refers and not self.reader.is_shared

    def retain(self, call_ids: frozenset[str]) -> None:
        rows = self._db.execute("SELECT turn, record FROM deliveries WHERE agent = ?", (self._origin.agent,))
        for turn, record in rows.fetchall():
            if _read_delivery(record).call_id not in call_ids:
                self._forget("turn = ?", turn)

    def advance(self, size: int) -> None:
        """Count more output, and forget what has gone out of reach."""
        self.reader.position += size
        self._forget("position < ?", self.reader.position - self._reach)

    def supersede(self, command: str, printed: str) -> None:
        """Mark a command's earlier runs as outdated, unless they printed what the new run did.

        A reader takes "unchanged" to mean the last output that it got of the command.
        `printed` is the fingerprint of the new output, or empty if that is unknown.
        """
        self._db.execute(
            "UPDATE deliveries INDEXED BY deliveries_by_command SET is_latest = 0, whole = ''"
            " WHERE is_latest AND command = ? AND agent = ? AND (whole = '' OR whole != ?)",
            (command, self._origin.agent, printed),
        )

    def add(self, delivery: Delivery, *, whole: str, delivered: str, now: float) -> None:
        """Enter a delivery. `whole` is the fingerprint of the output that it gives completely, or empty."""
        if not self.is_kept:
            return
        last_checks = self.reader.last_checks | {check.key: delivery.turn for check in delivery.checks}
        self.reader.last_checks = dict(list(last_checks.items())[-_MOST_CHECKS:])
        for check in delivery.checks:
            for standing in check.standings:
                self.reader.last_tools[tool_key(check.key, standing.tool)] = check.key, delivery.turn
        self.reader.last_tools = {
            tool: last for tool, last in self.reader.last_tools.items() if last[0] in self.reader.last_checks
        }
        windows = window_hashes(split_lines(delivery.text, Numbering(delivery.numbering))).tobytes() or None
        record = msgspec.structs.replace(delivery, opening=delivered.strip()[:_OPENING_LENGTH])
        place = (delivery.turn, self._origin.agent, self._prompt, now, self.reader.position)
        self._db.execute(
            "INSERT OR REPLACE INTO deliveries VALUES (?, ?, ?, ?, ?, ?, 1, ?, ?, ?)",
            (*place, delivery.command, whole, windows, msgspec.msgpack.encode(record)),
        )

    def holding(self, whole: str) -> list[Delivery]:
        """The deliveries that gave this reader all of one output, newest first."""
        self._check_against_transcript()
        rows = self._db.execute(
            "SELECT record FROM deliveries INDEXED BY deliveries_by_whole"
            " WHERE whole = ? AND agent = ? AND prompt = ? ORDER BY turn DESC",
            (whole, self._origin.agent, self._prompt),
        )
        return [_read_delivery(record) for (record,) in rows]

    def sources(self, wanted: Sequence[int]) -> list[DeliveredText]:
        """The deliveries that share most with the lines whose window hashes are `wanted`."""
        self._check_against_transcript()
        rows = self._db.execute(
            "SELECT turn, windows FROM deliveries WHERE agent = ? AND prompt = ? AND windows IS NOT NULL",
            (self._origin.agent, self._prompt),
        )
        missing = set(wanted)
        overlaps = [
            (turn, shared)
            for turn, windows in rows
            if (shared := missing.intersection(memoryview(windows).cast("I")))
        ]
        sources: list[DeliveredText] = []
        for turn, shared in sorted(overlaps, key=lambda row: (len(row[1]), row[0]), reverse=True):
            if len(sources) < _MOST_SOURCES and not missing.isdisjoint(shared):
                missing -= shared
                sources += [_as_source(*row) for row in self._select("turn = ?", turn)]
        return sources

    def past_runs(self, command: str) -> list[DeliveredText]:
        """The last few outputs of a command, newest first."""
        return [_as_source(*row) for row in islice(self._select("command = ?", command), _MOST_PAST_RUNS)]

    def numbered_sources(self, names: Sequence[str], samples: Sequence[str]) -> list[DeliveredText]:
        """The newest results with line numbers that mention one of the file names and one of the samples."""
        rows = self._select("1") if names else []
        for texts in (names, samples):
            wanted = [text.encode(errors="replace") for text in texts]
            rows = [row for row in rows if any(text in row[0] for text in wanted)][: 2 * _MOST_SOURCES]
        numbered = (row for row in rows if _read_delivery(row[0]).numbering)
        return [_as_source(*row) for row in islice(numbered, _MOST_SOURCES)]

    def mentioning(self, texts: Sequence[str]) -> list[DeliveredText]:
        """The newest results that hold one of these texts."""
        wanted = [text.encode(errors="replace") for text in texts]
        rows = (row for row in self._select("1") if any(text in row[0] for text in wanted)) if texts else ()
        return [_as_source(*row) for row in islice(rows, _MOST_SOURCES)]

    def at_turn(self, turn: int) -> tuple[Delivery, bool] | None:
        """A delivery that the reader still has, and whether it is the latest of its command."""
        return next(((_read_delivery(row[0]), bool(row[2])) for row in self._select("turn = ?", turn)), None)

    def _select(self, condition: str, *values: str | int) -> list[tuple[bytes, bytes | None, int]]:
        self._check_against_transcript()
        return self._db.execute(
            "SELECT record, windows, is_latest FROM deliveries"
            f" WHERE {condition} AND agent = ? AND prompt = ? ORDER BY turn DESC",
            (*values, self._origin.agent, self._prompt),
        ).fetchall()

    def catch_up(self, call_id: str) -> None:
        """Check again, once the transcript has reached a call. The reply that made it may tell of a loss.

        If it doesn't get there in time, anything may have been lost.
        """
        # Without a cursor there is no transcript to wait for, but a sub-agent's may be yet to begin.
        is_written = self.reader.transcript_cursor or (self._origin.agent and self._origin.transcript)
        if not is_written or self.is_empty():
            return
        if self._adapter.wait_for_call(self._origin, call_id):
            self._is_checked = False
            self._check_against_transcript()
        else:
            self.empty()

    def _check_against_transcript(self) -> None:
        """Forget what the transcript no longer holds: a rewind fires no hook, and hooks can be killed."""
        if self._is_checked:
            return
        self._is_checked = True
        compacted_at, cursor = self._adapter.last_compaction(self._origin, self.reader.transcript_cursor)
        self.reader.transcript_cursor = cursor
        if compacted_at:
            self._forget("time <= ?", compacted_at)
        agent = self._origin.agent
        rows = self._db.execute(
            "SELECT record FROM deliveries WHERE agent = ? AND prompt != ?", (agent, self._prompt)
        )
        earlier = [_read_delivery(record) for (record,) in rows]
        if not earlier or self._adapter.still_held is None:
            return
        held = self._adapter.still_held(self._origin, {each.call_id: each.opening for each in earlier})
        if held is not None:
            for each in earlier:
                if each.call_id not in held:
                    self._forget("turn = ?", each.turn)
            self._db.execute("UPDATE deliveries SET prompt = ? WHERE agent = ?", (self._prompt, agent))

    def _forget(self, condition: str, *values: float) -> None:
        self._db.execute(
            f"DELETE FROM deliveries WHERE agent = ? AND {condition}", (self._origin.agent, *values)
        )
