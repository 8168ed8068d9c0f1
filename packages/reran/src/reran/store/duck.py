"""Opening DuckDB. It is slow to import and allows one writer, so hooks never come here."""

import duckdb

# An extension would be downloaded on first use.
_OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
}


def connect(path: str = ":memory:") -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(path, config=_OFFLINE)
    db.execute("SET enable_progress_bar = false")
    return db
