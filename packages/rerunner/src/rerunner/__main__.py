"""The `rerunner` command."""

import contextlib
import gc
import os
import signal
import sys

from reran_core.errors import UserError

_COULD_NOT_RUN = 2


def main() -> None:
    try:
        run(sys.argv[1:])
    except SystemExit as ended:
        if sys.argv[1:2] != ["diff"] or not isinstance(ended.code, int):
            raise
        # Taking the interpreter apart would be a tenth of the time.
        with contextlib.suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(ended.code)
        raise


def run(arguments: list[str]) -> None:
    # A file's name need not be valid text, nor the terminal's encoding UTF-8.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        _dispatch(arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except (UserError, OSError) as error:
        from rerunner.report.escape import printable

        # The message may quote the repository, and may be bound for a CI log.
        print(printable(f"rerunner: {error}"), file=sys.stderr)
        sys.exit(_COULD_NOT_RUN)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except SystemExit:
        raise
    except BaseException:
        # Python's own status for a crash is 1, which here means "blocked". A panic in Rust is no Exception.
        sys.excepthook(*sys.exc_info())
        sys.exit(_COULD_NOT_RUN)


def _dispatch(arguments: list[str]) -> None:
    if arguments[:1] == ["diff"]:
        # It builds many objects, frees few and ends soon: looking for cycles would only cost time.
        gc.disable()
        from rerunner.quick_diff import plain_options, print_diff

        if (options := plain_options(arguments[1:])) is not None:
            sys.exit(print_diff(options))
    from rerunner.cli.app import build_app

    build_app()(arguments, prog_name="rerunner")


if __name__ == "__main__":
    main()
