"""`hook` and `run`. Their usual forms never come here: see `__main__`."""

from typing import Annotated

import typer


def hook(
    client: Annotated[str, typer.Argument(help="The client that sends the event, or `generic`.")],
) -> None:
    """Answer one hook event from stdin. Clients call this; it always exits 0."""
    from reran.helper.client import main

    main(client)


def run(
    command: Annotated[list[str], typer.Argument(help="The program and its arguments, after --.")],
    force: Annotated[
        bool, typer.Option("--force", help="Digest even when the output goes to a pipe or a file.")
    ] = False,
) -> None:
    """Run a check, print a digest of its log, and exit as it did."""
    from reran.wrap.by_hand import run_by_hand

    run_by_hand(command, force=force)
