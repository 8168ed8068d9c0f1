"""`reran run -- COMMAND`, for agents whose client has no hooks."""

import os
import stat
from collections.abc import Sequence
from typing import NoReturn

from reran.bootstrap import is_disabled
from reran.wrap.layer import run_wrapped
from reran_core.process import become, write_all

_SHELLS = ("ash", "bash", "dash", "fish", "ksh", "sh", "zsh")
_LEFT_WHOLE = b"reran: the output goes to a pipe or a file, so it stays whole; --force digests it anyway\n"


def run_by_hand(argv: Sequence[str], *, force: bool) -> NoReturn:
    if is_disabled(os.environ):
        become(argv)
    if not force and _is_redirected():
        if os.isatty(2):
            write_all(2, _LEFT_WHOLE)
        become(argv)
    run_wrapped(argv, argv, to_model=True, hooked=False)


def _is_redirected() -> bool:
    """Whether the shell that started us sends our output elsewhere than its own."""
    try:
        ours, errors = os.fstat(1), os.fstat(2)
    except OSError:
        return True
    # A shell may replace itself with its last command, and then there is none to compare with.
    if stat.S_ISREG(ours.st_mode) and not stat.S_ISREG(errors.st_mode):
        return True
    parent = f"/proc/{os.getppid()}"
    try:
        is_shell = os.path.basename(os.readlink(f"{parent}/exe")) in _SHELLS
        return is_shell and not os.path.samestat(os.stat(f"{parent}/fd/1"), ours)
    except OSError:
        return False
