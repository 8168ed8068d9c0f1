"""Remembered runs of read-only commands, and whether one can stand for a new run."""

import sqlite3
from typing import NamedTuple

import msgspec

from reran.engine.ledger import Delivery, Ledger
from reran.engine.world import World
from reran.store.project import HANDLE_LENGTH
from reran_core.shell import Verdict

_REMEMBERED_TURNS = 1000


class PastRun(msgspec.Struct, frozen=True, kw_only=True):
    whole: str
    """The fingerprint of its output."""
    proof: bytes
    exit_status: int | None
    seconds: float


class Repeat(NamedTuple):
    """A run whose output this reader has."""

    past: PastRun
    earlier: Delivery


def _key(command: str, cwd: str) -> str:
    return f"{len(cwd)} {cwd}{command}"


def remember(db: sqlite3.Connection, command: str, cwd: str, turn: int, run: PastRun) -> None:
    db.execute("DELETE FROM runs WHERE turn < ?", (turn - _REMEMBERED_TURNS,))
    row = (_key(command, cwd), turn, msgspec.msgpack.encode(run))
    db.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", row)


def forget(db: sqlite3.Connection, command: str, cwd: str) -> None:
    db.execute("DELETE FROM runs WHERE key = ?", (_key(command, cwd),))


def look_up(db: sqlite3.Connection, ledger: Ledger, command: str, cwd: str) -> Repeat | str:
    """The earlier run, or the reason why there is none to use. Nothing is proved yet."""
    row = db.execute("SELECT record FROM runs WHERE key = ?", (_key(command, cwd),)).fetchone()
    if row is None:
        return "no finished, successful run of it in this folder is on record"
    past = msgspec.msgpack.decode(row[0], type=PastRun)
    earlier = next((each for each in ledger.holding(past.whole) if each.command == command), None)
    if earlier is None:
        return "the agent does not provably have the whole output of its last run"
    return Repeat(past, earlier)


def output_of(repeat: Repeat, world: World, cwd: str) -> str | None:
    return repeat.earlier.text or world.original(cwd, repeat.past.whole[:HANDLE_LENGTH])


def refute(repeat: Repeat, world: World, verdict: Verdict, cwd: str, budget_s: float) -> str | None:
    change = world.refute(repeat.past.proof, verdict, cwd, budget_s)
    return None if change is None else f"changed since turn {repeat.earlier.turn}: {change}"
