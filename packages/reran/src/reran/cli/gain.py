"""`reran gain`."""

import csv
import json
import os
import sys
import time
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any

import typer

from reran.store.home import data_folder
from reran_core.errors import UserError
from reran_core.units import parse_duration


class By(StrEnum):
    DAY = "day"
    PROJECT = "project"
    SESSION = "session"
    KIND = "kind"
    CLIENT = "client"
    ANSWER = "answer"


def gain(
    by: Annotated[By | None, typer.Option(help="Add a row for each.", case_sensitive=False)] = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="An age such as 7d, or a date such as 2026-01-31.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    sql: Annotated[
        str | None, typer.Option(metavar="QUERY", help="Your own DuckDB query on `calls` or `entries`.")
    ] = None,
) -> None:
    """Show what reran has kept out of your agents' context, net of its own text and of recalls."""
    from reran.cli import gain_view
    from reran.store.gain import add_up, open_history, query

    if (as_json and as_csv) or (by and sql is not None):
        both = "--json and --csv" if as_json and as_csv else "--by and --sql"
        raise UserError(f"{both} don't go together", remedy="Leave one out.")
    with open_history(data_folder(os.environ), _moment(since) if since else 0) as db:
        if sql is not None:
            columns, rows = query(db, sql)
            if as_json:
                print(
                    json.dumps([dict(zip(columns, row, strict=True)) for row in rows], default=_plain_value)
                )
            else:
                (_print_csv if as_csv else gain_view.print_rows)(columns, rows)
            return
        found = add_up(db, by.value if by else None)
    if as_json:
        groups = {"groups": found.groups} if by else {}
        print(json.dumps({"version": 1, **found.totals, "top_commands": found.top_commands, **groups}))
    elif as_csv:
        listed = found.groups if by else [found.totals]
        _print_csv([by, *found.totals] if by else list(found.totals), [list(row.values()) for row in listed])
    else:
        gain_view.print_gain(found, by)


def _moment(text: str) -> float:
    try:
        return time.time() - parse_duration(text)
    except ValueError:
        pass
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        remedy = "Write an age such as 12h or 7d, or a date such as 2026-01-31."
        raise UserError(f"--since: {text[:40]!r} is not a time", remedy=remedy) from None


def _print_csv(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([columns, *([_as_text(cell) for cell in row] for row in rows)])


def _as_text(cell: object) -> object:
    """Quote text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def _plain_value(value: object) -> float | str:
    return float(value) if isinstance(value, Decimal) else str(value)
