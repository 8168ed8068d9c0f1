"""`reran explain`."""

import json
import os
import shlex
from typing import Annotated

import typer

from reran.cli.options import this_project


def explain(
    command: Annotated[
        list[str], typer.Argument(help="After --: a command, or `Read FILE`. Quote a line with pipes or &&.")
    ],
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="A session's id. Default: the project's latest.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say whether a command would now be a hit, a miss or a bypass, and why. Runs nothing."""
    from reran.explanation import explain_command

    line = command[0] if len(command) == 1 else shlex.join(command)
    found = explain_command(line, os.getcwd(), this_project(), session, os.environ)
    if as_json:
        print(json.dumps(found._asdict()))
        return
    print(f"{found.outcome}: {found.reason}")
    print(f"  command  {found.command}")
    print(f"  kind     {found.kind} ({found.kind_reason})")
    print(f"  session  {f'{found.session} ({found.client})' if found.session else 'none yet'}")
    print(f"  answer   {found.answer}")
