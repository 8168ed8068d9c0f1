"""The helper's process: it greets each hook, answers it in a thread, and leaves when idle or outdated."""

import contextlib
import gc
import marshal
import os
import socket
import threading
import time
from typing import NoReturn

from reran import bootstrap
from reran.config import wants_helper
from reran.helper.control import STARTING
from reran.hook import respond
from reran.machine import Resident
from reran.store.home import make_private_folder
from reran.store.sessions import Pool
from reran.watcher import Watcher
from reran_core.shell import classify

IDLE_S = 15 * 60
_TICK_S = 1.0
_REQUEST_WAIT_S = 10


def serve(home: str, idle_s: float = IDLE_S) -> NoReturn:
    os.umask(0o077)
    helper = _Helper(home)
    # The parser's tables load on first use, and no hook should wait for that.
    classify("git status | cat", cwd="/", root="/")
    gc.freeze()
    with helper.listen() as listener:
        while helper.is_wanted(idle_s):
            with contextlib.suppress(TimeoutError):
                link, _ = listener.accept()
                threading.Thread(target=helper.answer, args=(link,), daemon=True).start()
        helper.withdraw()
    # Every write is a transaction or one append, and a hook that is cut off answers by itself.
    os._exit(0)


class _Helper:
    def __init__(self, home: str) -> None:
        self.home = home
        self.path = os.path.join(home, bootstrap.SOCKET)
        self.identity = bootstrap.identity()
        self.resident = Resident(Pool(), Watcher())
        self.last_call = time.monotonic()
        self.is_turned_off = False
        self.inode = 0

    def listen(self) -> socket.socket:
        folder, name = os.path.split(self.path)
        # A socket's address is short, and the data folder's path need not be.
        os.chdir(make_private_folder(folder))
        listener, draft = socket.socket(socket.AF_UNIX), f"new-{os.urandom(4).hex()}"
        listener.bind(draft)
        listener.listen(socket.SOMAXCONN)
        listener.settimeout(_TICK_S)
        self.inode = os.stat(draft).st_ino
        os.replace(draft, name)
        os.chdir("/")
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(self.home, STARTING))
        return listener

    def owns_socket(self) -> bool:
        return os.stat(self.path).st_ino == self.inode

    def is_wanted(self, idle_s: float) -> bool:
        try:
            is_current = self.owns_socket() and bootstrap.identity() == self.identity
        except OSError:
            return False
        return is_current and not self.is_turned_off and time.monotonic() - self.last_call < idle_s

    def withdraw(self) -> None:
        with contextlib.suppress(OSError):
            if self.owns_socket():
                os.unlink(self.path)

    def answer(self, link: socket.socket) -> None:
        with link, contextlib.suppress(OSError, EOFError, ValueError):
            link.settimeout(_REQUEST_WAIT_S)
            link.sendall(self.identity)
            client, payload, env = marshal.loads(b"".join(iter(lambda: link.recv(1 << 16), b"")))
            self.last_call = time.monotonic()
            if env.get("RERAN_HOME"):
                env["RERAN_HOME"] = self.home
            link.sendall(marshal.dumps(respond(client, payload, env, self.resident)))
            link.close()
            self.is_turned_off = not wants_helper(env)
