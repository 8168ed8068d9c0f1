"""The history as DuckDB tables, and the sums that `reran gain` shows."""

import contextlib
import glob
import json
import tempfile
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import duckdb

from reran.store import duck
from reran.store.history import shown_command
from reran.store.history_files import history_files
from reran_core.errors import UserError
from reran_core.state.roots import main_checkout
from reran_core.units import estimate_tokens

Grouping = Literal["day", "project", "session", "kind", "client", "answer"]

_STORED = {
    "time": "DOUBLE",
    **dict.fromkeys(("client", "session", "project", "tool", "kind", "command", "outcome", "answer"), "TEXT"),
    "exit_status": "INTEGER",
    "output_bytes": "BIGINT",
    "saved_bytes": "BIGINT",
    "saved_seconds": "DOUBLE",
    "left_alone": "TEXT",
}
_OUTCOMES = {
    "hits": "hit",
    "misses": "miss",
    "bypasses": "bypass",
    "uncached_failures": "failure",
    "no_exit_code": "no-exit-code",
    "not_completed": "not-completed",
}
_SUMS = {
    "total_commands": "count(*) FILTER (outcome != 'adjustment')",
    **{name: f"count(*) FILTER (outcome = '{outcome}')" for name, outcome in _OUTCOMES.items()},
    "recalls": "count(*) FILTER (answer = 'recall')",
    "output_bytes": "sum(output_bytes)",
    "bytes_saved": "sum(saved_bytes)",
    "seconds_saved": "sum(saved_seconds)",
    "left_for_credentials": "count(*) FILTER (left_alone = 'credential')",
    "left_to_other_hooks": "count(*) FILTER (left_alone = 'other-hook')",
}
_ALL_SUMS = ", ".join(f"{expression} AS {name}" for name, expression in _SUMS.items())
# Every time zone begins its days on a quarter hour, and converting each call's time would be slow.
_QUARTER_HOUR = 900
_TOP_COMMANDS = 10
# Ties among this many are put in order. With a thousand, a million calls take a third more memory.
_CANDIDATES = 40
_THREADS = 2
_LEFT = "output_bytes - bytes_saved"

Row = dict[str, Any]


class Gain(NamedTuple):
    """Each row has every sum, beside the value that it is the row of."""

    totals: Row
    answers: list[Row]
    kinds: list[Row]
    projects: list[str]
    """The one that was used last comes first."""
    top_commands: list[Row]
    most_left: list[Row]
    """The commands of which the model still got the most."""
    groups: list[Row]


@contextlib.contextmanager
def open_history(home: str, since: float = 0) -> Iterator[duckdb.DuckDBPyConnection]:
    """A database in memory, with the view `stored` over the history's files."""
    db = duck.connect()
    if files := history_files(home):
        db.execute("SET VARIABLE files = ?", [list(map(glob.escape, files))])
        # A line that a full disk tore is read as nulls.
        source = f"read_ndjson(getvariable('files'), columns = {_STORED}, ignore_errors = true)"
    else:
        source = f"(SELECT {', '.join(f'NULL::{kind} AS {name}' for name, kind in _STORED.items())})"
    db.execute(f"""
        CREATE VIEW stored AS
        SELECT to_timestamp(time)::TIMESTAMP AS time, time AS unix_time, * EXCLUDE (time)
        FROM {source} WHERE time >= {since!r}
    """)
    # What doesn't fit in memory would otherwise be written to the current folder.
    with tempfile.TemporaryDirectory() as spill, db:
        db.execute("SET temp_directory = ?", [spill])
        yield db


def add_up(db: duckdb.DuckDBPyConnection, by: Grouping | None) -> Gain:
    """All sums of the view `stored`, in few passes, since reading the files takes nearly all of the time."""
    key = {None: "''", "day": f"floor(unix_time / {_QUARTER_HOUR})"}.get(by, by)
    # Each thread has buffers and sums of its own.
    db.execute(f"SET threads = {_THREADS}")
    db.execute(f"""
        CREATE TEMP TABLE sums AS
        SELECT key, answer, kind, project, max(unix_time) AS latest, {_ALL_SUMS},
            if(grouping(key) = 0, 'key', 'rest') AS part
        FROM (SELECT *, {key} AS key FROM stored)
        GROUP BY GROUPING SETS ((key), (answer, kind, project))
    """)
    # An earlier release stored a worktree's own folder as the project.
    roots = db.sql("SELECT project FROM sums WHERE project != '' GROUP BY 1 ORDER BY max(latest) DESC")
    projects = {root: main_checkout(root) for (root,) in roots.fetchall()}
    if by == "project":
        for root, main in projects.items():
            if main != root:
                db.execute("UPDATE sums SET key = ? WHERE key = ?", [main, root])

    again = ", ".join(f"coalesce(sum({name}), 0) AS {name}" for name in _SUMS)

    def rows_of(part: str, label: str, order: str = "sum(bytes_saved) DESC, 1") -> list[Row]:
        return _rows(
            db, f"SELECT {label}, {again} FROM sums WHERE part = '{part}' GROUP BY 1 ORDER BY {order}"
        )

    if by == "day":
        groups = rows_of("key", f"strftime(to_timestamp(key * {_QUARTER_HOUR}), '%Y-%m-%d') AS day", "1")
    else:
        groups = rows_of("key", f"key AS {by}") if by else []
    top_commands, most_left = _leading_commands(db)
    return Gain(
        totals=_rows(db, f"SELECT {again} FROM sums WHERE part = 'rest'")[0],
        answers=rows_of("rest", "answer"),
        kinds=rows_of("rest", "kind", f"sum({_LEFT}) DESC, 1"),
        projects=list(dict.fromkeys(projects.values())),
        top_commands=top_commands,
        most_left=most_left,
        groups=groups,
    )


def _leading_commands(db: duckdb.DuckDBPyConnection) -> list[list[Row]]:
    """The commands that saved the most, and those that left the most.

    Most commands come only once, so their texts would fill the memory. They are ranked by their hashes,
    and only the first few are read again, to put ties in the order of their names.
    """
    rankings = [
        "WHERE bytes_saved > 0 OR hits > 0 ORDER BY bytes_saved DESC, hits DESC",
        f"WHERE {_LEFT} > 0 ORDER BY {_LEFT} DESC",
    ]
    ranked = ", ".join(
        f"({_SUMS[name]})::BIGINT AS {name}" for name in ("bytes_saved", "hits", "output_bytes")
    )
    leading = (f"(SELECT id FROM ranked {each}, id LIMIT {_CANDIDATES})" for each in rankings)
    db.execute(f"""
        CREATE TEMP TABLE ranked AS SELECT hash(command) AS id, {ranked} FROM stored GROUP BY id;
        CREATE TEMP TABLE commands AS SELECT command, hash(command) AS id, {_ALL_SUMS} FROM stored
        WHERE id IN ({" UNION ".join(leading)})
        GROUP BY command
    """)
    tables = (
        _rows(db, f"SELECT * EXCLUDE (id) FROM commands {each}, command LIMIT {_TOP_COMMANDS}")
        for each in rankings
    )
    return [[row | {"command": shown_command(row["command"] or "")} for row in rows] for rows in tables]


def _rows(db: duckdb.DuckDBPyConnection, query: str) -> list[Row]:
    result = db.sql(query)
    return [_with_ratios(dict(zip(result.columns, values, strict=True))) for values in result.fetchall()]


def _with_ratios(row: Row) -> Row:
    candidates = row["hits"] + row["misses"]
    # The columns of the CSV keep their places, so the newest comes last.
    newest = {"left_for_credentials": row.pop("left_for_credentials")}
    ratios = {
        "seconds_saved": round(row["seconds_saved"], 1),
        "hit_rate": round(row["hits"] / candidates, 4) if candidates else 0.0,
        "tokens_saved": estimate_tokens(row["bytes_saved"]),
    }
    return row | ratios | newest


def query(db: duckdb.DuckDBPyConnection, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Run the user's query on the tables `entries` and `calls`, in which every command is masked."""
    db.execute("CREATE TABLE entries AS FROM stored; DROP VIEW stored")
    commands = db.sql("SELECT DISTINCT command FROM entries WHERE command IS NOT NULL").fetchall()
    masks = [{"old": each, "new": shown} for (each,) in commands if (shown := shown_command(each)) != each]
    db.execute(
        """UPDATE entries SET command = mask.new FROM (
            SELECT unnest(from_json(?, '[{"old": "TEXT", "new": "TEXT"}]')) AS mask
        ) WHERE command = mask.old""",
        [json.dumps(masks)],
    )
    db.execute("CREATE VIEW calls AS FROM entries WHERE outcome != 'adjustment'")
    try:
        result = db.sql(sql)
        return ([], []) if result is None else (result.columns, result.fetchall())
    except duckdb.Error as error:
        remedy = 'The tables are `calls` and `entries`; --sql "DESCRIBE calls" lists the columns.'
        # Below a blank line, DuckDB quotes the query.
        problem = str(error).partition("\n\n")[0]
        raise UserError(f"--sql: {problem}", remedy=remedy) from None
