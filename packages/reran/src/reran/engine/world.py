"""What the engine asks of the outside. Hooks give it the real machine; replay gives it none."""

from typing import Protocol

from reran.store.history import CallRecord
from reran_core.clients.events import Tool
from reran_core.shell import Verdict


class World(Protocol):
    def now(self) -> float: ...

    def locate(self, cwd: str) -> tuple[str, str]:
        """The real path of `cwd`, and of the project that it lies in."""

    def recall(self, handle: str) -> str:
        """What the model must call to get an original."""

    def keep(self, cwd: str, output: str) -> None:
        """Store an original under its handle, or raise."""

    def original(self, cwd: str, handle: str) -> str | None: ...

    def record(self, entry: CallRecord) -> None: ...

    def is_contested(self, tool: Tool) -> bool:
        """Whether another hook may also replace this tool's output."""

    def tests_allowed(self, cwd: str) -> bool: ...

    def note_write(self, cwd: str) -> None: ...

    def take_proof(self, verdict: Verdict, cwd: str) -> bytes:
        """Note the project's state before a run. Empty if that can't be done."""

    def seal_proof(self, data: bytes, verdict: Verdict, cwd: str) -> bytes:
        """Complete a proof after the run. Empty if the project changed meanwhile."""

    def refute(self, data: bytes, verdict: Verdict, cwd: str, budget_s: float) -> str | None:
        """What has changed since the proof was taken, or None if provably nothing has."""
