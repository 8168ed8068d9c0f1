"""What can go wrong around a session. Each fault is a hook that suffers it now and then."""

import contextlib
import os
import random
import signal
import subprocess
import threading
import time
from pathlib import Path

from reran.helper import control
from reran.invocation import hook_line
from reran.store.home import data_folder
from tests.support.agent_shell import wait_until

HUNG_AFTER_S = 60
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


class Fault:
    """The hook as `init` installs it, with the resident helper. It must never block a call or hang."""

    needs_mounts = False

    def __init__(self, seed, env):
        self.chance, self.home, self.struck = random.Random(seed), Path(data_folder(env)), 0
        self.history = b""

    def __call__(self, payload, env):
        self.before()
        argv = ["/bin/sh", "-c", hook_line("claude-code")]
        with subprocess.Popen(argv, env=env, **PIPES) as hook, self.during(hook):
            try:
                reply, errors = hook.communicate(payload, HUNG_AFTER_S)
            finally:
                hook.kill()
        assert hook.returncode in (0, -signal.SIGKILL), errors
        self.check_history()
        return reply if hook.returncode == 0 else b""

    def check_history(self):
        history = b"".join(file.read_bytes() for file in sorted(self.home.glob("history-v1/*.jsonl")))
        assert history.startswith(self.history), "history was lost"
        self.history = history

    def strikes(self, share):
        is_now = self.chance.random() < share
        self.struck += is_now
        return is_now

    def before(self):
        pass

    def during(self, hook):
        return contextlib.nullcontext()

    @contextlib.contextmanager
    def soon(self, action):
        """At a moment that may fall anywhere in a hook's life, with the helper or without."""
        timer = threading.Timer(self.chance.random() * self.chance.choice((0.02, 0.05, 0.4)), action)
        timer.start()
        try:
            yield
        finally:
            timer.join()


class KilledHook(Fault):
    def during(self, hook):
        return self.soon(hook.kill) if self.strikes(0.15) else super().during(hook)


class KilledHelper(Fault):
    def during(self, hook):
        found = self.chance.random() < 0.1 and control.find(str(self.home))
        if not found or not self.strikes(1):
            return super().during(hook)
        return self.soon(lambda: os.kill(found.pid, signal.SIGKILL))


class TruncatedStore(Fault):
    def before(self):
        stores = sorted(self.home.glob("sessions-v1/*.sqlite")) + sorted(self.home.glob("*/*.sqlite-wal"))
        if stores and self.strikes(0.04):
            file = self.chance.choice(stores)
            os.truncate(file, self.chance.randrange(file.stat().st_size + 1))


class WatcherOverflow(Fault):
    """More events than the kernel's queue holds arrive while the helper can't take them."""

    def __call__(self, payload, env):
        found = b'"PostToolBatch"' in payload and self.chance.random() < 0.05 and control.find(str(self.home))
        reply = super().__call__(payload, env)
        if found and self.strikes(1):
            project = Path(env["PATH"].partition(":")[0]).parent
            os.kill(found.pid, signal.SIGSTOP)
            files = [str(project / f"burst{number}.log") for number in range(2)]
            for file in files:
                Path(file).touch()
            for file in files * 10_000:
                os.utime(file)
            with (project / "a.py").open("a") as file:
                print(f"value_{time.time_ns()} = 'an event that was dropped'", file=file)
            os.kill(found.pid, signal.SIGCONT)
        return reply


class FullDisk(Fault):
    needs_mounts = True

    def __init__(self, seed, env):
        super().__init__(seed, env)
        self.home.mkdir(parents=True, exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "data", self.home], check=True)

    def before(self):
        filler = self.home / "filler"
        if filler.exists() and self.chance.random() < 0.2:
            filler.unlink()
        elif self.strikes(0.03):
            with contextlib.suppress(OSError), filler.open("ab", buffering=0) as file:
                while True:
                    file.write(bytes(1 << 20))


class ReadOnlyHome(FullDisk):
    is_locked = False

    def before(self):
        if (self.is_locked and self.chance.random() < 0.2) or (not self.is_locked and self.strikes(0.03)):
            self.is_locked = not self.is_locked
            wait_until(self.remount)

    def remount(self):
        # A file system with a file open for writing can't be made read-only.
        control.stop(str(self.home))
        argv = ["mount", "-o", f"remount,{'ro' if self.is_locked else 'rw'}", self.home]
        return subprocess.run(argv, capture_output=True).returncode == 0


FAULTS = {
    "killed-hook": KilledHook,
    "killed-helper": KilledHelper,
    "truncated-store": TruncatedStore,
    "watcher-overflow": WatcherOverflow,
    "full-disk": FullDisk,
    "read-only-home": ReadOnlyHome,
}
