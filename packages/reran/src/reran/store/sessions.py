"""Opening a session's live state. One SQLite file a session: sessions never wait for each other."""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Iterator

from reran.store.home import PRIVATE_FILE, fingerprint, make_private_folder

SESSIONS = "sessions-v1"
_WAIT_FOR_LOCK_S = 2
_MOST_KEPT = 32
_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

_SCHEMA = (
    "CREATE TABLE session (root TEXT NOT NULL)",
    "CREATE TABLE readers (agent TEXT PRIMARY KEY, record BLOB NOT NULL)",
    """CREATE TABLE calls (
        turn INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, agent TEXT NOT NULL, command TEXT NOT NULL,
        stage TEXT NOT NULL, record BLOB NOT NULL)""",
    "CREATE INDEX calls_by_key ON calls (key)",
    "CREATE INDEX calls_undelivered ON calls (agent) WHERE stage IN ('running', 'finished')",
    """CREATE TABLE deliveries (
        turn INTEGER PRIMARY KEY, agent TEXT NOT NULL, prompt TEXT NOT NULL, time REAL NOT NULL,
        position INTEGER NOT NULL, command TEXT NOT NULL, is_latest INTEGER NOT NULL,
        whole TEXT NOT NULL, windows BLOB, record BLOB NOT NULL)""",
    "CREATE INDEX deliveries_by_command ON deliveries (command) WHERE is_latest",
    "CREATE INDEX deliveries_by_position ON deliveries (agent, position, prompt, time)",
    "CREATE INDEX deliveries_by_whole ON deliveries (whole)",
    "CREATE TABLE runs (key TEXT PRIMARY KEY, turn INTEGER NOT NULL, record BLOB NOT NULL)",
    "CREATE INDEX runs_by_turn ON runs (turn)",
    "PRAGMA user_version = 1",
)


def session_file(home: str, client: str, session: str) -> str:
    return os.path.join(home, SESSIONS, f"{fingerprint(f'{client} {session}')}.sqlite")


def connect(path: str) -> sqlite3.Connection:
    """Open or create a store; `:memory:` gives one that lasts as long as the connection."""
    if path != ":memory:":
        make_private_folder(os.path.dirname(path))
        # Not opened if it exists: closing any descriptor of a file drops this process's locks on it.
        with contextlib.suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, PRIVATE_FILE))
    db = sqlite3.connect(path, timeout=_WAIT_FOR_LOCK_S, isolation_level=None, check_same_thread=False)
    try:
        # A power cut ends the session that this state belongs to, so a sync would buy nothing.
        db.execute("PRAGMA synchronous = OFF")
        if not _is_set_up(db):
            _switch_to_wal(db)
            with transaction(db):
                for statement in () if _is_set_up(db) else _SCHEMA:
                    db.execute(statement)
    except BaseException:
        db.close()
        raise
    return db


def _is_set_up(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA user_version").fetchone()[0])


def _switch_to_wal(db: sqlite3.Connection) -> None:
    # SQLite doesn't wait for this one lock, and parallel hooks race for it at the start of a session.
    for attempts_left in reversed(range(50)):
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not attempts_left:
                raise
            time.sleep(0.01)


@contextlib.contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


@contextlib.contextmanager
def rolled_back(db: sqlite3.Connection) -> Iterator[None]:
    """A transaction whose changes are dropped."""
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
    finally:
        db.rollback()


def session_root(db: sqlite3.Connection, first_seen: str) -> str:
    """The project that this session started in; a new session takes `first_seen`."""
    while (row := db.execute("SELECT root FROM session ORDER BY rowid").fetchone()) is None:
        db.execute("INSERT INTO session VALUES (?)", (first_seen,))
    return str(row[0])


def is_corruption(error: BaseException) -> bool:
    return (
        isinstance(error, sqlite3.DatabaseError) and getattr(error, "sqlite_errorcode", 0) & 0xFF in _CORRUPT
    )


def set_aside(path: str) -> None:
    """Keep a corrupt store under another name; the session carries on with a new one."""
    stamp = time.time_ns()
    for suffix in ("-wal", "-shm", ""):
        with contextlib.suppress(FileNotFoundError):
            os.rename(path + suffix, f"{path}.corrupt-{stamp}{suffix}")


def discard(path: str) -> None:
    """Forget a session. This works on a full disk, where no transaction would."""
    for suffix in ("", "-wal", "-shm"):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path + suffix)


class Pool:
    """Stores kept open between calls, which spares each call the set-up and checkpoint of SQLite's log."""

    def __init__(self) -> None:
        self._idle: dict[str, tuple[tuple[int, ...], sqlite3.Connection]] = {}
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def borrow(self, path: str) -> Iterator[sqlite3.Connection]:
        with self._lock:
            left_as, db = self._idle.pop(path, ((), None))
        # Whatever another process did to the file, from pruning it to cutting it short, must be seen.
        if db is not None and left_as != _signature(path):
            db.close()
            db = None
        db = db or connect(path)
        opened_as = _signature(path)
        try:
            yield db
        except BaseException:
            db.close()
            raise
        signature = _signature(path)
        with self._lock:
            if signature and signature[0] == opened_as[0] and path not in self._idle:
                self._idle[path] = (signature, db)
                db = self._idle.pop(next(iter(self._idle)))[1] if len(self._idle) > _MOST_KEPT else None
        if db is not None:
            db.close()


def _signature(path: str) -> tuple[int, ...]:
    try:
        main, log = os.stat(path), os.stat(f"{path}-wal")
    except OSError:
        return ()
    return main.st_ino, main.st_size, log.st_ino, log.st_size
