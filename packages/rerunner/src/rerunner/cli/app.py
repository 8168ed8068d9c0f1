"""The command line. Each command is the function of its own name in `cli/<name>.py`."""

import sys
from importlib import import_module

import typer

from reran_core.console import new_app
from rerunner import __version__

COMMANDS = ("context", "diff", "check", "ci", "init", "run", "report", "mine")


def build_app() -> typer.Typer:
    app = new_app("rerunner", __version__, "Tell a pull request what its change does to the coding agent.")
    # Only the command that runs is imported; help and completion need them all.
    for name in [name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS:
        app.command(name)(getattr(import_module(f"rerunner.cli.{name}"), name))
    return app
