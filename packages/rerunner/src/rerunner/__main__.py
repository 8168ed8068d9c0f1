"""The `rerunner` command."""

import sys

from reran_core.errors import exit_on_windows


def main() -> None:
    exit_on_windows("rerunner")
    from rerunner.cli.app import run

    run(sys.argv[1:])


if __name__ == "__main__":
    main()
