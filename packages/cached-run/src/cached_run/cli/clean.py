"""`cached-run clean`."""

from typing import Annotated

import typer

from cached_run.cli.options import existing_cache, shown
from cached_run.store.pruning import remove_older
from reran_core.errors import UserError
from reran_core.units import format_size, parse_duration


def clean(
    older_than: Annotated[
        str,
        typer.Option(metavar="AGE", help="Keep what is younger than this, such as 7d.", show_default=False),
    ] = "0",
) -> None:
    """Delete this project's stored runs and their logs. The counts behind `stats` stay."""
    try:
        seconds = parse_duration(older_than)
    except ValueError as error:
        raise UserError(f"--older-than: {error}") from None
    cache = existing_cache()
    if cache is None:
        print("Nothing is stored here.")
        return
    removed = remove_older(cache, seconds)
    runs = sum(file.name.endswith(".log") for file in removed)
    size = format_size(sum(file.size for file in removed))
    print(f"Removed {runs:,} stored run{'' if runs == 1 else 's'} ({size}) from {shown(cache.path)}.")
