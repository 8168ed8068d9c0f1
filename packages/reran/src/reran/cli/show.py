"""`reran show`. It writes nothing, so it works in a sandbox with a read-only home."""

import os
import re
import signal
import sys
from typing import Annotated

import typer

from reran.cli.options import this_project
from reran.store.project import ProjectData
from reran_core.errors import UserError
from reran_core.state.roots import ancestors


def show(
    handle: Annotated[str, typer.Argument(metavar="ID", help="From an answer's `reran show ID`.")],
    lines: Annotated[
        str | None, typer.Option(metavar="A-B", help="Only these lines, counted from 1: 20-40, 20- or 20.")
    ] = None,
    grep: Annotated[
        str | None,
        typer.Option(
            metavar="REGEX", help="Only lines that match, with their numbers. Exits 1 if none does."
        ),
    ] = None,
) -> None:
    """Print the original of an output that reran shortened in this project."""
    output = _original(handle.lower())
    numbered = list(enumerate(re.findall(r"[^\n]*\n|[^\n]+", output), 1))
    if lines is not None:
        numbered = numbered[_span(lines, len(numbered))]
    if grep is not None:
        pattern = _pattern(grep)
        numbered = [(at, f"{at}:{line}") for at, line in numbered if pattern.search(line.rstrip("\n"))]
        if not numbered:
            print(f"reran: no line matches {grep!r}", file=sys.stderr)
            raise typer.Exit(1)
    text = "".join(line for _, line in numbered)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout.buffer.write((text if text.endswith("\n") else f"{text}\n").encode(errors="replace"))


def _original(handle: str) -> str:
    project = this_project()
    # A session keeps what it reads in a submodule with the checkout around it.
    outer = [each for each in ancestors(project.root) if os.path.lexists(os.path.join(each, ".git"))]
    for root in dict.fromkeys([project.root, *outer]):
        if (output := ProjectData(project.home, root).read_output(handle)) is not None:
            return output
    raise UserError(
        f"no output {handle[:40]!r} is stored for {project.root}",
        remedy="Run this in the project that it came from. If it was pruned, run the command again.",
    )


def _span(text: str, count: int) -> slice:
    found = re.fullmatch(r"(\d{1,9})?(?:([-,:])(\d{1,9})?)?", text.strip())
    if not found or not (found[1] or found[3]):
        raise UserError(f"--lines: {text[:40]!r} is not a range", remedy="Write one like 20-40.")
    first = int(found[1] or 1)
    last = int(found[3] or max(count, first)) if found[2] else first
    if not 1 <= first <= min(last, count):
        raise UserError(f"--lines: {text} holds no line", remedy=f"The output has the lines 1-{count}.")
    return slice(first - 1, last)


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        remedy = "Put a backslash before special characters."
        raise UserError(f"--grep: not a regular expression ({error})", remedy=remedy) from None
