"""The shell functions inside a client's sandbox, where the data folder can be read but not written.

The wrapper decides on a copy of the session's store, and leaves a note of the run in the sandbox's temporary
folder. The hook runs outside the sandbox, and enters the notes before it handles its next event.
"""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from urllib.parse import quote

import msgspec

from reran.engine import wrapping
from reran.engine.session import Session
from reran.engine.wrapping import WrappedRun
from reran.store import sessions
from reran.store.home import fingerprint
from reran_core.clients.events import Environment, Origin
from reran_core.clients.registry import find_client

_INBOXES = "RERAN_INBOXES"
_NOTE = ".note-v1"


def inboxes(origin: Origin, env: Environment) -> list[str]:
    """The folders in which the hook looks for this session's notes. `env` is the hook's environment."""
    client = find_client(origin.client)
    name = f"reran-{fingerprint(origin.session)[:16]}"
    return [os.path.join(folder, name) for folder in (client.sandbox_folders(env) if client else ())]


def wrapper_variables(origin: Origin, env: Environment) -> dict[str, str]:
    """What tells the wrapper where the hook will look."""
    return {_INBOXES: os.pathsep.join(inboxes(origin, env))}


def is_read_only(file: str) -> bool:
    """Call this before the store is opened: closing a descriptor drops SQLite's locks on its file."""
    try:
        os.close(os.open(file, os.O_RDWR))
    except OSError:
        return True
    return False


@contextlib.contextmanager
def copy_of_store(file: str) -> Iterator[sqlite3.Connection]:
    # To read a store whose log is gone, SQLite would create the log anew, unless it is told not to.
    access = "mode=ro" if os.path.exists(f"{file}-wal") else "immutable=1"
    with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
        with contextlib.closing(sqlite3.connect(f"file:{quote(os.fsencode(file))}?{access}", uri=True)) as db:
            db.backup(copy)
        yield copy


def leave_note(run: WrappedRun) -> None:
    """Raises OSError if no inbox takes it. Then no digest may be shown, since its original would be lost."""
    from reran.relay import mailbox  # Slow to import, and most calls have no note.

    name, data = f"{time.time_ns()}-{os.urandom(4).hex()}", msgspec.msgpack.encode(run)
    for inbox in filter(None, os.environ.get(_INBOXES, "").split(os.pathsep)):
        with contextlib.suppress(OSError):
            with contextlib.suppress(FileExistsError):
                os.mkdir(inbox, 0o700)
            if os.lstat(inbox).st_uid == os.getuid():
                mailbox.put(inbox, name, data)
                os.rename(os.path.join(inbox, name), os.path.join(inbox, name + _NOTE))
                return
    raise PermissionError("no inbox can be written to")


def enter_notes(session: Session, origin: Origin, env: Environment) -> None:
    """The agent's commands can write to an inbox too, so no link is followed and a bad note is dropped."""
    for inbox in inboxes(origin, env):
        try:
            folder = os.open(inbox, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError:
            continue
        try:
            if os.fstat(folder).st_uid == os.getuid() and os.listdir(folder):
                # Of two hooks that run at once, the second waits here until the first has entered them all.
                with sessions.transaction(session.db):
                    for name in sorted(name for name in os.listdir(folder) if name.endswith(_NOTE)):
                        _enter(session, origin, inbox, name)
                        with contextlib.suppress(OSError):
                            os.unlink(name, dir_fd=folder)
        finally:
            os.close(folder)


def _enter(session: Session, origin: Origin, inbox: str, name: str) -> None:
    from reran.relay import mailbox  # Slow to import, and most calls have no note.

    with contextlib.suppress(msgspec.MsgspecError, UnicodeError, OSError):
        run = msgspec.msgpack.decode(mailbox.get(inbox, name) or b"", type=WrappedRun)
        wrapping.record_run(session, origin, run)
