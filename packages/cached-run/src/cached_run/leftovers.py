"""Whether a check could notice what its own run has left, and so go another way when it is repeated.

A stored run answers for the files as it left them, which is right only if finding them changes nothing.
"""

import os
import re
from collections.abc import Mapping
from functools import cached_property

from cached_run.reach.definition import CheckDefinition
from cached_run.reach.texts import CODE, read_small_text
from reran_core.state.records import Snapshot

# With more files of code than this, one of them is taken to look for whatever is new.
_MOST_READ = 2000
_TARGET = r"""[ (]?\\?(?:"[^"\n]{0,300}"|'[^'\n]{0,300}'|[^\s;&|)]{1,300})"""
_APPENDS = re.compile(rf""">>{_TARGET}|appendFile\w{{0,4}}{_TARGET}|\bopen{_TARGET},[ ]?\\?["']ab?\\?["']""")
# These do the same whether or not the path is there.
_WRITES = re.compile(
    rf"""(?x) {_APPENDS.pattern} | (?<=[ \d&])>{_TARGET}
    | writeFile\w{{0,4}}{_TARGET}(?![^;\n]{{0,200}}flag) | \bopen{_TARGET},[ ]?\\?["']wb?\\?["']
    | \bmkdir[ ]-p[^;&|\n]{{0,300}} | (?:create_dir_all|MkdirAll){_TARGET}
    | (?:mkdir\w{{0,4}}|makedirs)\([^;\n]{{0,200}}(?:recursive:[ ]?true|exist_ok=True)"""
)
# Asking for a path, making one that must be new, listing a folder, and going on after an error.
_MAY_NOTICE = re.compile(
    r"""(?ix) exist | is_?(?:file|dir) | stat\w{0,4}\( | access | (?:\[|\btest)[ !]{1,3}-[defhlrs]\b
    | mk(?:dir|fifo|temp) | makedirs | create_?(?:dir|new) | excl | noclobber | ["'][aw]?x[b+]?\\?["']
    | link | \bln\b | copytree | rename | \b(?:ls|find|git|mv|set[ ]-C)\b | read_?dir
    | (?:list|iter|scan)dir | walk | glob | except | catch | rescue | \berr\b | \bok\b\( | unwrap_or
    | \|\| | 2> | create[ ]table"""
)
_STARTS_A_NAME = re.compile(r"""["'`/]([A-Za-z.][\w.-]{1,60})(?:\$?\{|%[sd]|["'] ?\+)""")
# A run that finds one of these may well go another way, whatever library opens it.
STATE = re.compile(r".*\.(db|duckdb|pid|sqlite3?)")


class Leftovers:
    """Reads the check's own text, but only after a run that has left something new."""

    def __init__(self, definition: CheckDefinition, snapshot: Snapshot) -> None:
        self.definition, self.root = definition, snapshot.scope.root
        self.sources = snapshot.source_paths

    def noticed(self, changes: Mapping[str, str]) -> list[str]:
        """Those among the added and removed paths on which a repeat may depend."""
        moved = sorted(path for path, how in changes.items() if how != "changed")
        return [path for path in moved if changes[path] == "removed" or self.may_notice(path)]

    def may_notice(self, path: str) -> bool:
        if STATE.fullmatch(path) or self.text is None:
            return True
        is_read = _spells(self.reading_text, path)
        if is_read and _spells(" ".join(_APPENDS.findall(self.text)), path):
            return True
        # Outside the project, a path that no text spells came from a variable, as a log's does.
        is_only_written = _spells(self.text, path) or not path.startswith(f"{self.root}/")
        return self.asks and (is_read or not (is_only_written or path.endswith(".log")))

    def is_asked_for(self, report: str) -> bool:
        """Code names reports for many reasons, so the sign must stand on the same line."""
        lines = (line for line in self.reading_text.splitlines() if os.path.basename(report) in line)
        return self.text is None or any(_spells(line, report) and _MAY_NOTICE.search(line) for line in lines)

    def spells(self, path: str) -> bool:
        return _spells(self.text or "", path)

    def may_list(self, folder: str) -> bool:
        """Whether code has this folder of the project, or one above it, in a string."""
        names = "|".join(map(re.escape, os.path.relpath(folder, self.root).split("/")))
        is_named = self.text is None or re.search(rf"""["'`/](?:{names})["'`/]""", self.text)
        return folder != self.root and bool(is_named)

    def works_out(self, path: str) -> bool:
        """Whether code puts this name together from a fixed start, as in `f"shop-{user}"`."""
        starts = _STARTS_A_NAME.findall(self.text or "")
        return os.path.basename(path).startswith(tuple(starts))

    @cached_property
    def text(self) -> str | None:
        files = [file for file in map(os.fsdecode, self.sources()) if CODE.fullmatch(file)]
        if len(files) > _MOST_READ:
            return None
        return "\n".join([self.definition.text, self.definition.shell_text, *map(read_small_text, files)])

    @cached_property
    def reading_text(self) -> str:
        return _WRITES.sub(" ", self.text or "")

    @cached_property
    def asks(self) -> bool:
        return bool(_MAY_NOTICE.search(self.reading_text))


def _spells(text: str, path: str) -> bool:
    name = os.path.basename(path.rstrip("/"))
    return name in text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", text))
