"""What a hit prints in place of the output."""

from cached_run.arguments import Request
from cached_run.store.entries import Entry
from reran_core.dispatch.protocol import CACHED_SUMMARY
from reran_core.units import format_duration


def summary(request: Request, entry: Entry, log_file: str, seconds_saved: float) -> str:
    age, saved = format_duration(entry.age()), format_duration(max(seconds_saved, 0))
    lines = [f"{CACHED_SUMMARY} result from {age} ago, same source; saved {saved}", entry.digest]
    if entry.status and request.typed:
        lines.append("To run it afresh: cached-run run --force, or set CACHED_RUN_FORCE=1")
    elif entry.status:
        # The reader typed the plain command, and must not be led to add a flag to it.
        lines.append(
            "To run it afresh, put CACHED_RUN_FORCE=1 before the command (as cached-run run --force)"
        )
    return "\n".join([*lines, f"LOG: {log_file}", ""])
