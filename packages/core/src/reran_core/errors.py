"""The errors that people see without a traceback."""

import os
import sys


class UserError(Exception):
    """Bad input: what is wrong, where, and what to do about it."""

    def __init__(
        self,
        problem: str,
        *,
        remedy: str = "",
        file: str | os.PathLike[str] | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        self.problem = problem
        self.remedy = remedy
        self.file = None if file is None else os.fspath(file)
        self.line = line
        self.column = column
        place = ":".join(str(part) for part in (self.file, line, column) if part is not None)
        message = f"{place}: {problem}" if place else problem
        super().__init__(f"{message.rstrip('.')}. {remedy}" if remedy else message)


def exit_on_windows(program: str) -> None:
    """Call this before importing anything that needs Linux or macOS."""
    if sys.platform == "win32":
        print(f"{program}: native Windows is not supported. Install and run it inside WSL.", file=sys.stderr)
        # A client may block the agent's call after a hook that fails.
        sys.exit(0 if sys.argv[1:2] == ["hook"] else 2)
