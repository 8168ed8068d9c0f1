"""Options that several commands share."""

from enum import StrEnum
from typing import Annotated

import typer

from rerunner.setup.records import Agent


def _agent_named(name: str) -> Agent:
    """typer's own parser for an enum knows no aliases."""
    try:
        return Agent(name)
    except ValueError:
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(Agent)}.") from None


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    SARIF = "sarif"


Agents = Annotated[
    list[Agent] | None,
    typer.Option(
        "--agent",
        metavar="NAME",
        parser=_agent_named,
        help=f"{', '.join(Agent)}. May be repeated. Default: those that have files here.",
    ),
]
Base = Annotated[
    str | None,
    typer.Option("--base", metavar="REF", help="The branch to be merged into. Default: the main branch."),
]
Head = Annotated[
    str | None, typer.Option("--head", metavar="REF", help="The change. Default: the working tree.")
]
Ref = Annotated[
    str | None, typer.Option("--ref", metavar="REF", help="The commit to read. Default: the working tree.")
]
Staged = Annotated[bool, typer.Option("--staged", help="Read what is staged for the next commit.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Output = Annotated[Format, typer.Option("--format", help="What to print.")]
