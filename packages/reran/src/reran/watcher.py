"""File events for the projects in use. They say where to look first; their silence proves nothing."""

import contextlib
import os
import threading
import time
from collections import deque
from collections.abc import Callable

_MOST_PROJECTS = 8
_MOST_SUSPECTS = 32
_IDLE_S = 15 * 60
_QUIET_MS = 1000
_STEP_MS = 50


class Watcher:
    def __init__(self) -> None:
        self._projects: dict[str, _Project] = {}
        self._lock = threading.Lock()

    def watch(self, root: str, warm: Callable[[], object] | None = None) -> None:
        """Keep watching a project. `warm` is called whenever its files have come to rest after a change."""
        with self._lock:
            project = self._projects.pop(root, None)
            if project is None or project.is_idle():
                project = _Project(root)
                threading.Thread(target=project.follow, daemon=True).start()
            project.used, project.warm = time.monotonic(), warm or project.warm
            self._projects[root] = project
            if len(self._projects) > _MOST_PROJECTS:
                self._projects.pop(next(iter(self._projects))).stopped.set()

    def suspects(self, root: str) -> list[str]:
        """Paths that were lately reported as changed, newest first."""
        project = self._projects.get(root)
        return list(project.changed.copy()) if project else []

    def close(self) -> None:
        for project in list(self._projects.values()):
            project.stopped.set()


class _Project:
    def __init__(self, root: str) -> None:
        self.root = root
        self.changed: deque[str] = deque(maxlen=_MOST_SUSPECTS)
        self.warm: Callable[[], object] | None = None
        self.used = time.monotonic()
        self.stopped = threading.Event()

    def is_idle(self) -> bool:
        if time.monotonic() - self.used > _IDLE_S:
            self.stopped.set()
        return self.stopped.is_set()

    def follow(self) -> None:
        # Out of watches, or at a name that isn't UTF-8, the events end and the scans do all the work.
        with contextlib.suppress(Exception):
            from watchfiles import watch  # Slow to import, and the first hook should not wait for it.

            git_folder = os.path.join(self.root, ".git")
            is_cold = False
            for changes in watch(
                self.root,
                watch_filter=lambda _, path: not f"{path}/".startswith(f"{git_folder}/"),
                debounce=_STEP_MS,
                step=_STEP_MS,
                stop_event=self.stopped,
                rust_timeout=_QUIET_MS,
                yield_on_timeout=True,
                force_polling=False,
                ignore_permission_denied=True,
            ):
                self.changed.extendleft(path for _, path in changes)
                if is_cold and not changes and self.warm:
                    with contextlib.suppress(Exception):
                        self.warm()
                is_cold = bool(changes)
                if self.is_idle():
                    return
