"""`reran clean`."""

import os
import shutil
from typing import Annotated

import typer

from reran.cli.options import seconds_in
from reran.store.history import HISTORY
from reran.store.home import data_folder
from reran_core.units import format_size


def clean(
    older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Keep what was used within this time, such as 2d.")
    ] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Also delete the whole history behind `reran gain`.")
    ] = False,
) -> None:
    """Delete stored outputs and the state of sessions. Their `reran show` handles stop working."""
    from reran.store.pruning import prune

    home = data_folder(os.environ)
    keep_for = -float("inf") if older_than is None else seconds_in("--older-than", older_than)
    removed = prune(home, keep_for=keep_for, keep_size=None)
    print(f"Removed {removed.files:,} stored files ({format_size(removed.size)}) from {home}.")
    if history and os.path.isdir(os.path.join(home, HISTORY)):
        shutil.rmtree(os.path.join(home, HISTORY))
        print("Removed the history.")
