"""The command line. Each command is the function of its own name in one of the modules beside this."""

from collections.abc import Sequence
from importlib import import_module

import typer

from reran_core.console import new_app
from rerunner import __version__

# Each command, and its module.
COMMANDS = {
    "context": "review",
    "diff": "review",
    "check": "review",
    "ci": "ci",
    "init": "ci",
    "run": "run",
    "report": "report",
    "mine": "mine",
}


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    app = new_app("rerunner", __version__, "Tell a pull request what its change does to the coding agent.")
    # `diff` should not wait for the statistics library. Help and completion need every command.
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        app.command(name)(getattr(import_module(f"rerunner.cli.{COMMANDS[name]}"), name))
    return app
