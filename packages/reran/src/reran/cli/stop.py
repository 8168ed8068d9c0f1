"""`reran stop`."""

import os

from reran.store.home import data_folder


def stop() -> None:
    """End the resident helper. The next hook starts a new one, unless `helper = false` is set."""
    from reran.helper import control

    pid = control.stop(data_folder(os.environ))
    print("No helper is running." if pid is None else f"Stopped the helper (process {pid}).")
