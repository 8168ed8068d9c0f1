"""Options that the commands of regression runs share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class RunFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


RunOutput = Annotated[RunFormat, typer.Option("--format", help="What to print.")]
Junit = Annotated[Path | None, typer.Option("--junit", metavar="FILE", help="Also write JUnit XML.")]
Reviewed = Annotated[
    str | None,
    typer.Option(
        "--reviewed",
        metavar="COMMIT",
        help="The full id of a fork's commit that you have read. It runs only in a sandbox.",
    ),
]
NoSandbox = Annotated[bool, typer.Option("--no-sandbox", help="Run on the bare machine, with your rights.")]
