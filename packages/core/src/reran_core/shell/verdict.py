"""What the classifier says: an `Effect` for one program, and a `Verdict` for a whole command line."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

from reran_core.shell.syntax import Word

HERE = Word.of(".")


class Kind(StrEnum):
    """From the most repeatable to the least."""

    READ_ONLY = "read-only"
    CHECK = "check"
    BUILD = "build"
    VOLATILE = "volatile"
    WRITE = "write"


class Verdict(NamedTuple):
    """`kind` is that of the line's least repeatable part; the other fields describe all of it."""

    kind: Kind
    reason: str
    # It depends on a path outside the project or inside .git, or on a variable.
    reads_outside: bool = False
    # True for checks and builds too, since they run the project's own code.
    may_write: bool = False
    uses_git: bool = False
    # The shell is in another folder afterwards.
    changes_directory: bool = False
    runs_tests: bool = False
    # If the line exits 0, so did its checks and builds, and every unknown program that follows one.
    # In a line without a check or a build: so did every command.
    status_is_own: bool = False
    backgrounds: bool = False
    has_check: bool = False
    has_build: bool = False
    # Its output may show times, sizes, owners or inodes of directory entries.
    reads_metadata: bool = False
    # It may descend into a .git folder.
    walks_hidden: bool = False
    # Every program in it just prints files, search results or text.
    only_prints: bool = False
    # Each program and its arguments, in order, after seeing through runners.
    invocations: tuple[tuple[str, ...], ...] = ()
    # The programs that a check's or build's output is piped through.
    filters: tuple[str, ...] = ()
    # Absolute paths that it is known to read; a pattern counts as its folder.
    paths: tuple[str, ...] = ()
    # Where git may run. Any of these may belong to a nested repository.
    git_folders: tuple[str, ...] = ()

    @property
    def programs(self) -> tuple[str, ...]:
        return tuple(argv[0] for argv in self.invocations)

    def calls(self, *start: str) -> bool:
        """Whether any command in the line begins like this, as in `calls("reran", "show")`."""
        return any(argv[: len(start)] == start for argv in self.invocations)


class Mode(StrEnum):
    """A way of running a tool in which no stored result may stand in for the run."""

    WATCHES = "watches"
    FIXES = "fixes"
    """It changes files: it fixes, formats or updates snapshots."""
    FRESH = "fresh"
    STATEFUL = "stateful"


class UnprovenError(Exception):
    """The arguments are not known to be harmless. The message follows the program's name."""


class Effect(NamedTuple):
    """What one program does with its arguments. `reason` follows the program's name, as in "only reads"."""

    kind: Kind
    reason: str
    reads: Sequence[Word] = ()
    # Arguments that may or may not be paths.
    may_read: Sequence[Word] = ()
    # Folders that it enters first, as with `git -C`.
    folders: Sequence[Word] = ()
    outside: bool = False
    metadata: bool = False
    walks_hidden: bool = False
    is_check: bool = False
    runs_tests: bool = False
    # For a volatile program, which may change something as well.
    may_write: bool = False
    # The key of its row in `tools.TOOLS`, such as "cargo test".
    row: str = ""
    mode: Mode | None = None


Rule = Callable[[Sequence[Word]], Effect]

READS = Effect(Kind.READ_ONLY, "only reads")
CLOCK = Effect(Kind.VOLATILE, "depends on the clock")
RANDOM = Effect(Kind.VOLATILE, "depends on chance")
NETWORK = Effect(Kind.VOLATILE, "uses the network")
PROCESSES = Effect(Kind.VOLATILE, "depends on other processes or the machine")
CONTROLS = Effect(Kind.VOLATILE, "acts on other processes or machines", may_write=True)
WATCHES = Effect(Kind.VOLATILE, "keeps running or waits for input", may_write=True, mode=Mode.WATCHES)
TESTS = Effect(Kind.CHECK, "runs tests", is_check=True, runs_tests=True)
CHECKS = Effect(Kind.CHECK, "checks types or style", is_check=True)
BUILDS = Effect(Kind.BUILD, "builds")
INSTALLS = Effect(Kind.BUILD, "installs packages")
WRITES = Effect(Kind.WRITE, "changes files", mode=Mode.FIXES)
CHANGES_SHELL = Effect(Kind.WRITE, "changes the shell's state")
UNKNOWN = Effect(Kind.WRITE, "is not known to be harmless")


def quoted(text: str) -> str:
    """A user's text, short and on one line, for use in a reason."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:40])
    return f"`{shown}…`" if len(text) > 40 else f"`{shown}`"
