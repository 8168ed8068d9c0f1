"""Where a shell function's call arrives."""

from cached_run.command import from_argv
from cached_run.run import Request, run_and_exit
from reran_core.dispatch.protocol import Call


def main(call: Call) -> int:
    run_and_exit(Request(from_argv(call.argv), replay=not call.to_model, typed=False))
