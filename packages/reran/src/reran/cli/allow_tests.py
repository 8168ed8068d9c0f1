"""`reran allow-tests`."""

from enum import StrEnum
from typing import Annotated

import typer

from reran.cli.options import this_project


class Switch(StrEnum):
    ON = "on"
    OFF = "off"


def allow_tests(
    switch: Annotated[
        Switch | None, typer.Argument(help="Leave out to see the present state.", case_sensitive=False)
    ] = None,
) -> None:
    """Let reran skip a repeat of passing tests in this project, while no file has changed."""
    project = this_project()
    if switch is not None:
        project.write_note("allow-tests", switch.value)
    if project.read_note("allow-tests") == Switch.ON:
        print(f"allow-tests is on in {project.root}: a repeat of passing tests may be skipped.")
        print("reran sees only files, so turn it off if the tests depend on a server or on the clock.")
    else:
        print(f"allow-tests is off in {project.root}: tests always run.")
