"""What the tracer saw of a run."""

from typing import NamedTuple

from cached_run.tracing.states import ABSENT, is_link_in, mode_in

ASKS, READS, CHANGES, REPLACES, MOVES, APPENDS, SEARCHES = 1, 2, 4, 8, 16, 32, 64
"""The ways to use a path. Once a run has replaced or removed a file, what it reads there is its own.

SEARCHES marks a folder that was listed by a program such as a shell, in which no test runner runs.
"""


class Touch(NamedTuple):
    ways: int
    kind: int
    content: int
    ctime_ns: int = 0
    size: int = 0
    names: frozenset[bytes] = frozenset()
    """These five are the path's states as the run found it, and the last is set only for a listed folder."""
    digest: str = ""
    """Of a file that the run read and went on to write, as it was before that."""

    @property
    def mode(self) -> int:
        return mode_in(self.kind)

    @property
    def is_link(self) -> bool:
        return is_link_in(self.kind)

    @property
    def is_input(self) -> bool:
        return bool(self.ways & (ASKS | READS))

    @property
    def is_output(self) -> bool:
        return bool(self.ways & (CHANGES | REPLACES))

    @property
    def is_new(self) -> bool:
        return self.is_output and self.kind == ABSENT

    def then(self, ways: int) -> "Touch":
        return self if self.ways & REPLACES else self._replace(ways=self.ways | ways)


class Address(NamedTuple):
    host: str
    """Empty for a socket file."""
    place: str
    """The port or the file. A name that has no file starts with `@`."""
    caller: str
    """The program that used it, or the title that it has given itself."""
    is_reused: bool = False
    """Bound with SO_REUSEADDR, so that the remains of a connection don't block it."""


class Trace(NamedTuple):
    touches: dict[str, Touch]
    """By absolute path, in the order of first use. Links and `..` are left as they were spelt."""
    called: set[Address]
    bound: set[Address]
    answered: set[str]
    """The ports at which a server was waiting as it called, and which it had not bound itself."""
    locked: set[str]
    """The files whose lock it tried."""
    programs: set[str]
    """The compiled programs that it started, by their real paths."""
    processes: set[int]
    """The run's own, with their threads."""
    asked_after: set[int]
    """The processes that it signalled or asked about, if only to learn whether they are alive."""
    measures_stdin: bool
    """Whether it asked for the size of the terminal that stdin may be."""
    accident: str
    """What happened to it that may not happen again, if anything."""
    unseen: str
    """What it did that hides its use of files, if anything."""
    seconds: float
    """About what tracing added to the run."""
