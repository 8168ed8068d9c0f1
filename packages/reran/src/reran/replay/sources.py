"""Finding recordings, and reading each in its own format."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from reran.replay.formats import FORMATS
from reran.replay.records import MisfitError, Records
from reran.replay.steps import Step
from reran.store.home import user_home
from reran_core.clients.events import Environment
from reran_core.errors import UserError

_SUFFIXES = (".jsonl", ".jsonl.gz")
_OPENING_LINES = 20
_WHAT_TO_GIVE = "Give transcripts of Claude Code or Codex, a folder of them, or a file of events (.jsonl)."


class Source(NamedTuple):
    path: Path
    is_named: bool
    """The user gave this very file, so a fault in it is an error and not just a note."""


def usual_folders(env: Environment) -> list[Path]:
    home = Path(user_home(env))
    claude = Path(env.get("CLAUDE_CONFIG_DIR") or home / ".claude") / "projects"
    codex = Path(env.get("CODEX_HOME") or home / ".codex") / "sessions"
    if found := [folder for folder in (claude, codex) if folder.is_dir()]:
        return found
    raise UserError(f"there are no transcripts in {claude} or {codex}", remedy=_WHAT_TO_GIVE)


def find_sources(paths: Sequence[Path]) -> list[Source]:
    sources: dict[Path, Source] = {}
    for path in paths:
        if path.is_dir():
            found = _files_under(path)
            if not found:
                raise UserError("this folder holds no .jsonl file", file=path, remedy=_WHAT_TO_GIVE)
        elif path.exists():
            found = [Source(path, is_named=True), *_files_under(path.with_suffix("") / "subagents")]
        else:
            raise UserError("there is no such file or folder", file=path, remedy=_WHAT_TO_GIVE)
        for source in found:
            sources.setdefault(source.path.resolve(), source)
    return list(sources.values())


def _files_under(folder: Path) -> list[Source]:
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return [
        Source(file, False)
        for file in sorted(files)
        if file.name.lower().endswith(_SUFFIXES) and file.is_file()
    ]


def read_steps(source: Source, notes: list[str], advance: Callable[[int], object]) -> Iterator[Step]:
    """`advance` is told of the file's bytes as they are read. What was passed over is added to `notes`."""
    try:
        yield from _read(source.path, notes, advance)
    except UserError as error:
        if source.is_named:
            raise
        notes.append(str(UserError(error.problem, file=error.file, line=error.line)))


def _read(path: Path, notes: list[str], advance: Callable[[int], object]) -> Iterator[Step]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise UserError(error.strerror or str(error), file=path) from None
    with file:
        records, done = Records(file), 0
        stream = iter(records)
        try:
            for first in islice(stream, _OPENING_LINES):
                if found := next((each for each in FORMATS if each.recognises(first)), None):
                    break
            else:
                cause = ": it does not hold one JSON object a line" if records.damaged else ""
                raise UserError(f"this is no recording of a session{cause}", file=path, remedy=_WHAT_TO_GIVE)
            for step in found.read(chain([first], stream), path.stem):
                yield step
                if file.seekable():
                    advance(file.tell() - done)
                    done = file.tell()
        except MisfitError as error:
            raise UserError(
                str(error), file=path, line=records.line, remedy="Mend it or leave it out."
            ) from None
        finally:
            advance(max(0, os.fstat(file.fileno()).st_size - done))
    if records.damaged:
        notes.append(
            f"{path}:{records.damaged[0]}: no JSON object; {len(records.damaged)} such line(s) passed over"
        )
