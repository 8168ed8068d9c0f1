"""Whether code names a variable. No trace shows which ones a program reads, but it shows all the code."""

import contextlib
import os
import re
from collections.abc import Collection, Iterable
from itertools import accumulate

from cached_run.reach.texts import AMONG_PACKAGES, CODE
from cached_run.store.runs import TERMINAL
from reran_core.state.roots import is_within

# These count only in the project's own code, since every test runner asks after the terminal.
_USES_WITHOUT_NAMING = {
    "OLDPWD": re.compile(rb"\bcd -(?![\w-])"),
    TERMINAL: re.compile(rb"(?i)is_?(?:a?tty|terminal)|ModeCharDevice|/dev/tty|-t 0\b|\b(?:tput|s?tty)\b"),
}
_START_OF_A_FILE = 1024
_LARGEST_SEARCHED = 64 * 1024 * 1024


def first_named(names: Collection[str], files: Iterable[str], root: str) -> tuple[str, str] | None:
    """One of the names, and a file that spells it or a start from which code would put it together."""
    stems = {name: os.fsencode(name.partition("_")[0]) for name in names if name != TERMINAL}
    spellings = {name: _spelling(name) for name in stems}
    for file in files:
        code = _read_code(file, root)
        if is_within(file, root) and CODE.fullmatch(file) and not AMONG_PACKAGES.search(file):
            for name in (each for each in names if _is_used_by_own_code(each, code)):
                return name, file
        present = {stem for stem in {*stems.values()} if stem in code}
        for name in (each for each in stems if stems[each] in present and spellings[each].search(code)):
            return name, file
    return None


def _is_used_by_own_code(name: str, code: bytes) -> bool:
    if use := _USES_WITHOUT_NAMING.get(name):
        return bool(use.search(code))
    # Libraries for settings fill a field such as `git_editor` from the variable.
    return "_" in name and os.fsencode(name.lower()) in code


def _spelling(name: str) -> re.Pattern[bytes]:
    """For `GIT_AUTHOR_NAME`, also the words `GIT_` and `GIT_AUTHOR_`, and `"GIT"` or `"GIT_AUTHOR"`."""
    stem, *parts = map(re.escape, name.split("_"))
    *starts, rest = accumulate((f"_{part}" for part in parts), initial="")
    # The stem stands first, since a pattern that starts with plain text is searched for much faster.
    others = (rf"""(?<!\w{stem}){each}_(?!\w)|(?<=["'^]{stem}){each}["'/]""" for each in starts)
    return re.compile(os.fsencode(f"{stem}(?:{'|'.join([rest, *others])})"))


def _read_code(file: str, root: str) -> bytes:
    """Empty for a compiled program outside the project: a shell or cargo names much that it never uses."""
    with contextlib.suppress(OSError), open(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as stream:
        start = stream.read(_START_OF_A_FILE)
        if is_within(file, root) or b"\0" not in start:
            return start + stream.read(min(os.fstat(stream.fileno()).st_size, _LARGEST_SEARCHED))
    return b""
