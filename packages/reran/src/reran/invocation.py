"""The shell words that start this copy of reran: in hook lines, and for the agent."""

import os
import shlex
import sys

from reran.bootstrap import HOOK_SCRIPT
from reran_core.clients.events import Environment


def hook_line(client: str) -> str:
    """A line for `sh` that does nothing once reran is gone."""
    python, script = shlex.quote(sys.executable), shlex.quote(os.path.abspath(HOOK_SCRIPT))
    return f"if [ -x {python} ] && [ -r {script} ]; then exec {python} -IS {script} {client}; fi"


def own_command() -> str:
    # -E and -P: neither the project's PYTHONPATH nor its files may stand in for our modules.
    return f"{shlex.quote(sys.executable)} -EPm reran"


def recall_command(handle: str, env: Environment, *, has_function: bool) -> str:
    """What the agent must type to get an original."""
    folders = env.get("PATH", "").split(os.pathsep)
    is_in_reach = has_function or any(os.access(os.path.join(each, "reran"), os.X_OK) for each in folders)
    return f"{'reran' if is_in_reach else own_command()} show {handle}"
