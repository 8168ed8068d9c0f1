"""`reran mcp`."""

from typing import Annotated

import typer


def mcp(
    server: Annotated[
        list[str],
        typer.Argument(metavar="-- SERVER [ARGS]...", help="The command that starts a stdio MCP server."),
    ],
) -> None:
    """Stand in front of an MCP server, and shorten repeats and logs in its text results."""
    from reran.mcp.connection import serve

    serve(server)
