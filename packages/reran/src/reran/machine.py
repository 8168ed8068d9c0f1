"""The engine on the real machine: its World, and the opening of a session's store."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from reran import proof
from reran.config import Settings
from reran.engine import policy
from reran.engine.session import Session
from reran.invocation import recall_command
from reran.recall_rights import handles_in
from reran.session_hooks import UNSEEN_HOOK, note_hooks, note_loaded, note_loading, noted_hooks
from reran.store import history, sessions
from reran.store.home import data_folder, user_home
from reran.store.project import ProjectData
from reran.store.sessions import Pool
from reran.watcher import Watcher
from reran_core.clients.events import Adapter, Environment, Event, Finished, Loading, Origin, Starting, Tool
from reran_core.secrets.known_values import known_credentials
from reran_core.shell import Verdict
from reran_core.state.roots import is_within, project_root


class Resident(NamedTuple):
    """What a long-lived process keeps between calls. It changes no answer."""

    stores: Pool
    watcher: Watcher


@dataclass(frozen=True)
class Machine:
    adapter: Adapter
    origin: Origin
    env: Environment
    db: sqlite3.Connection
    watcher: Watcher | None = None
    accepted_hooks: tuple[str, ...] = ()
    _places: dict[str, tuple[str, str]] = field(default_factory=dict)
    """A cache of `locate`. A Machine lives for one hook call."""

    def _project(self, cwd: str) -> ProjectData:
        return ProjectData(data_folder(self.env), self.locate(cwd)[1])

    def _originals(self, cwd: str) -> ProjectData:
        """Where originals go. A handle given in a submodule must still open after the agent has left it."""
        root = self.locate(cwd)[1]
        first = sessions.session_root(self.db, root)
        return ProjectData(data_folder(self.env), first if is_within(root, first) else root)

    def _first_project(self) -> ProjectData:
        """The project that the session started in."""
        root = sessions.session_root(self.db, self.locate(self.origin.cwd)[1])
        return ProjectData(data_folder(self.env), root)

    def now(self) -> float:
        return time.time()

    def locate(self, cwd: str) -> tuple[str, str]:
        if cwd not in self._places:
            self._places[cwd] = (os.path.realpath(cwd), project_root(cwd))
        return self._places[cwd]

    def recall(self, handle: str) -> str:
        if self.adapter.recall:
            return self.adapter.recall.format(handle)
        return recall_command(handle, self.env, has_function=self.adapter.abilities.shell_functions)

    def keep(self, cwd: str, output: str) -> None:
        self._originals(cwd).keep_output(output, [self.origin.session])

    def keep_answer(self, cwd: str, answer: str) -> None:
        self._originals(cwd).keep_text("answers", answer)

    def original(self, cwd: str, handle: str) -> str | None:
        return self._originals(cwd).read_output(handle)

    def record(self, entry: history.CallRecord) -> None:
        history.append(data_folder(self.env), entry)

    def is_contested(self, tool: Tool) -> bool:
        others = [
            *self.adapter.other_hooks(self.origin.cwd, tool, self.env),
            *noted_hooks(self._first_project(), self.origin.client, tool, self.origin.session),
        ]
        return any(hook.action not in self.accepted_hooks for hook in others)

    def note_unseen_hook(self, tool: Tool) -> None:
        note_hooks(self._first_project(), self.origin, tool, [UNSEEN_HOOK])

    def look_ahead(self, event: Event) -> None:
        """Note what only a hook can find out, before a call is answered or its command runs."""
        if isinstance(event, Loading):
            note_loading(self._first_project(), event)
        if not isinstance(event, Starting | Finished) or event.call.tool in ("edit", "other"):
            return
        call = event.call
        note_loaded(self._first_project(), self.adapter, self.origin, call.id)
        if hooks := self.adapter.session_hooks(self.origin, call.tool, self.env):
            note_hooks(self._first_project(), self.origin, call.tool, hooks)
        # A fork has a new id, and only its transcript says which answers it took along.
        if policy.is_recall(call) and self.origin.transcript:
            self.adapter.wait_for_call(self.origin, call.id)
            if handles := handles_in(self.origin.transcript):
                self._originals(self.origin.cwd).add_to_list("given", self.origin.session, handles)

    def known_credentials(self, cwd: str, *, afresh: bool = True) -> set[str]:
        return known_credentials(*self.locate(cwd), self.env, afresh=afresh)

    def tests_allowed(self, cwd: str) -> bool:
        return self._project(cwd).read_note("allow-tests") == "on"

    def note_write(self, cwd: str) -> None:
        self._project(cwd).write_note("last-write", os.urandom(8).hex())

    def take_proof(self, verdict: Verdict, cwd: str) -> bytes:
        return proof.take(self._project(cwd), verdict, self.env)

    def seal_proof(self, data: bytes, verdict: Verdict, cwd: str) -> bytes:
        project = self._project(cwd)
        # Watches are a limited good, which the user's editor needs too: a whole home would take them all.
        if self.watcher and not is_within(os.path.realpath(user_home(self.env)), project.root):
            warm = partial(proof.snapshot, project, self.env) if verdict.runs_tests else None
            self.watcher.watch(project.root, warm)
        return proof.seal(data, project, verdict, self.env)

    def refute(self, data: bytes, verdict: Verdict, cwd: str, budget_s: float) -> str | None:
        project = self._project(cwd)
        suspects = self.watcher.suspects(project.root) if self.watcher else ()
        return proof.refute(data, project, verdict, self.env, budget_s, suspects=suspects)


@contextlib.contextmanager
def open_session(
    adapter: Adapter,
    origin: Origin,
    settings: Settings,
    env: Environment,
    resident: Resident | None = None,
    hooked: Iterable[Event] = (),
) -> Iterator[Session]:
    """Open a session's store, for a hook with the events that it is about to handle.

    A corrupt store is set aside, and the error still reaches the caller.
    """
    path = sessions.session_file(data_folder(env), origin.client, origin.session)
    try:
        with resident.stores.borrow(path) if resident else contextlib.closing(sessions.connect(path)) as db:
            watcher = resident.watcher if resident else None
            machine = Machine(adapter, origin, env, db, watcher, settings.accepted_hooks)
            sessions.session_root(db, machine.locate(origin.cwd)[1])
            for event in hooked:
                machine.look_ahead(event)
            yield Session(db, machine, adapter, settings)
    except Exception as error:
        if sessions.is_corruption(error):
            sessions.set_aside(path)
        raise
