"""The entry point. `run` and `hook` start before every check, so they go around typer."""

import gc
import io
import sys

from reran_core.errors import exit_on_windows


def main() -> None:
    exit_on_windows("cached-run")
    words = sys.argv[1:]
    if words[:1] == ["hook"] and not {"-h", "--help"} & {*words}:
        from cached_run.agents.hook import main as hook

        sys.exit(hook(words[1:]))
    if words[:1] == ["run"]:
        gc.disable()  # A call is short, and collections during its imports would find nothing.
        from cached_run.run import read_run_arguments, run_and_exit

        if request := read_run_arguments(words[1:]):
            run_and_exit(request)

    from cached_run.cli.app import app
    from reran_core.console import run_app

    # Names of files and commands are printed, whatever the locale can encode.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    run_app(app)


if __name__ == "__main__":
    main()
