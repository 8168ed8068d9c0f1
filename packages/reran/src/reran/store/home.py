"""The data folder. Outputs can hold secrets, so all of it is for its owner alone."""

import fcntl
import hashlib
import os

from reran.bootstrap import chosen_folder
from reran_core.clients.events import Environment

PRIVATE_FILE = 0o600
_PRIVATE_FOLDER = 0o700


def user_home(env: Environment) -> str:
    return env.get("HOME") or os.path.expanduser("~")


def data_folder(env: Environment) -> str:
    return os.path.abspath(chosen_folder({**env, "HOME": user_home(env)}))


def make_private_folder(path: str) -> str:
    # os.makedirs gives its mode to the last folder only.
    if not os.path.isdir(path):
        make_private_folder(os.path.dirname(path))
        os.makedirs(path, _PRIVATE_FOLDER, exist_ok=True)
    return path


def count_stored(home: str, size: int, *, is_total: bool = False) -> int:
    """Add to the running count of stored bytes, or set it. It spares each hook a look at every file."""
    descriptor = os.open(os.path.join(home, "stored-bytes-v1"), os.O_RDWR | os.O_CREAT, PRIVATE_FILE)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        total = size if is_total else size + int.from_bytes(os.pread(descriptor, 8, 0))
        if size or is_total:
            os.pwrite(descriptor, total.to_bytes(8), 0)
        return total
    finally:
        os.close(descriptor)


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
