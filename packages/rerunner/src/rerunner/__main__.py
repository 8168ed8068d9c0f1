"""The `rerunner` command."""

import gc
import sys

from reran_core.errors import exit_on_windows


def main() -> None:
    exit_on_windows("rerunner")
    # Imports leave no garbage, and looking for some takes a tenth of a review's time.
    gc.set_threshold(100_000)
    from rerunner.cli.app import run

    try:
        run(sys.argv[1:])
    finally:
        # Python would search everything that was imported for garbage once more, on its way out.
        gc.freeze()


if __name__ == "__main__":
    main()
