"""The played calls as a DuckDB table, and the totals that are read from it."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import msgspec

from reran.replay.replaying import Played
from reran.store import duck
from reran.store.history import LONGEST_COMMAND
from reran.store.home import PRIVATE_FILE

_COLUMNS = {
    "client": "VARCHAR",
    "session": "VARCHAR",
    "agent": "VARCHAR",
    "turn": "INTEGER",
    "tool": "VARCHAR",
    "command": "VARCHAR",
    "output_bytes": "BIGINT",
    "engine_answer": "VARCHAR",
    "engine_saved_bytes": "BIGINT",
    "client_answer": "VARCHAR",
    "client_saved_bytes": "BIGINT",
    "faults": "VARCHAR[]",
}

_TOTALS = """
    SELECT coalesce(client, 'all') AS client, tools, count(DISTINCT session) AS sessions, count(*) AS calls,
        sum(output_bytes) AS output_bytes, sum(engine_saved_bytes) AS engine_saved_bytes,
        sum(client_saved_bytes) AS client_saved_bytes
    FROM calls JOIN (VALUES ('shell'), ('all')) AS groups (tools) ON tools IN (tool, 'all')
    GROUP BY GROUPING SETS ((client, tools), (tools))
    ORDER BY grouping(client), 1, tools DESC"""
_ANSWERS = """
    SELECT client, answer, sum(engine_calls) AS engine_calls, sum(engine) AS engine_saved_bytes,
        sum(1 - engine_calls) AS client_calls, sum(possible) AS client_saved_bytes
    FROM (
        SELECT client, engine_answer AS answer, 1 AS engine_calls, engine_saved_bytes AS engine, 0 AS possible
        FROM calls UNION ALL SELECT client, client_answer, 0, 0, client_saved_bytes FROM calls)
    WHERE answer != 'none' GROUP BY ALL ORDER BY client, answer"""
_FAULTS = """
    SELECT session, agent, turn, command, unnest(faults) AS problem
    FROM calls ORDER BY session, turn, problem"""


class Total(msgspec.Struct):
    client: str
    tools: str
    """`shell`, or `all`: shell, read and search."""
    sessions: int
    calls: int
    output_bytes: int
    engine_saved_bytes: int
    client_saved_bytes: int


class AnswerTotal(msgspec.Struct):
    client: str
    answer: str
    engine_calls: int
    engine_saved_bytes: int
    client_calls: int
    client_saved_bytes: int


class Fault(msgspec.Struct):
    session: str
    agent: str
    turn: int
    command: str
    problem: str


class Summary(msgspec.Struct, kw_only=True):
    version: int = 1
    database: str
    totals: list[Total]
    answers: list[AnswerTotal]
    faults: list[Fault]
    notes: list[str] = []


def store_results(calls: Iterable[Played], database: Path) -> Summary:
    """Replace `database` as a whole, once every call has been played."""
    with tempfile.TemporaryDirectory(dir=database.parent, prefix=".replay-") as scratch:
        rows, draft = Path(scratch, "calls.jsonl"), Path(scratch, "draft.duckdb")
        with rows.open("wb") as stream:
            stream.writelines(msgspec.json.encode(_row(played)) + b"\n" for played in calls)
        with duck.connect(str(draft)) as db:
            load = "CREATE TABLE calls AS FROM read_json(?, format = 'newline_delimited', columns = ?)"
            db.execute(load, [str(rows), _COLUMNS])
            summary = Summary(
                database=str(database),
                totals=[Total(*row) for row in db.execute(_TOTALS).fetchall()],
                answers=[AnswerTotal(*row) for row in db.execute(_ANSWERS).fetchall()],
                faults=[Fault(*row) for row in db.execute(_FAULTS).fetchall()],
            )
        os.chmod(draft, PRIVATE_FILE)
        os.replace(draft, database)
    return summary


def _row(played: Played) -> dict[str, object]:
    call, engine, client = played.call, played.engine, played.client
    values = (
        *played.reader,
        played.turn,
        call.tool,
        call.command[:LONGEST_COMMAND],
        played.output_bytes,
        engine.answer,
        engine.saved_bytes,
        client.answer,
        client.saved_bytes,
        list(dict.fromkeys(engine.faults + client.faults)),
    )
    return dict(zip(_COLUMNS, values, strict=True))
