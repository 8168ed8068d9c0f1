import typer

from rerunner.cli.options import Agents, Base, Head, Json, Output, Staged
from rerunner.quick_diff import DiffOptions, print_diff
from rerunner.report.output import Format


def diff(
    base: Base = None,
    head: Head = None,
    staged: Staged = False,
    agent: Agents = None,
    output: Output = Format.TEXT,
    as_json: Json = False,
) -> None:
    """Show what the agent sees differently since the merge base, and block on new faults.

    Exit status: 0 clean, 1 blocked, 2 could not run.
    """
    options = DiffOptions(base, head, staged, tuple(agent or ()), Format.JSON if as_json else output)
    raise typer.Exit(print_diff(options))
