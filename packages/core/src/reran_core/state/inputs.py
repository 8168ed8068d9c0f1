"""Which paths a command's `inputs` select."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile

from wcmatch import glob

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.EXTGLOB
_WILDCARD = re.compile(rb"[*?\[{\\]|[+@!]\(")


class Inputs:
    """A pattern selects what it matches or spells out, and everything below that."""

    def __init__(self, patterns: Sequence[str]) -> None:
        wanted = [os.fsencode(pattern) for pattern in patterns if not pattern.startswith("!")]
        unwanted = [os.fsencode(pattern[1:]) for pattern in patterns if pattern.startswith("!")]
        self.bases = sorted({_fixed_part(pattern) for pattern in wanted})
        self._below_bases = tuple(os.path.join(base, b"") for base in self.bases)
        self._wanted = glob.compile(_globs(wanted), flags=_FLAGS)
        self._unwanted = glob.compile(_globs(unwanted), flags=_FLAGS) if unwanted else None

    def selects(self, path: bytes) -> bool:
        near = (path + b"/").startswith(self._below_bases)
        return near and self._wanted.match(path) and not (self._unwanted and self._unwanted.match(path))

    def may_lead_to_input(self, link: bytes) -> bool:
        below = link + b"/"
        return below.startswith(self._below_bases) or any(base.startswith(below) for base in self.bases)


def _fixed_part(pattern: bytes) -> bytes:
    return b"/".join(takewhile(lambda part: not _WILDCARD.search(part), pattern.split(b"/"))) or b"/"


def _globs(patterns: list[bytes]) -> list[bytes]:
    # A folder such as `app/[id]` is meant literally, and so is the folder that the project lives in.
    forms = {form for pattern in patterns for form in (pattern, glob.escape(pattern), _escape_real(pattern))}
    return sorted({*forms, *(form + b"/**" for form in forms)})


def _escape_real(pattern: bytes) -> bytes:
    real = pattern
    while not os.path.lexists(real):
        real = os.path.dirname(real)
    return glob.escape(real) + pattern[len(real) :]
