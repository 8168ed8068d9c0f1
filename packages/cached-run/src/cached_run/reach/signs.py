"""What a check's texts show that it does, besides going to the paths that they spell."""

import os
from collections.abc import Iterable

from cached_run.reach.pointers import Pointer, PointerKind


class Signs:
    def __init__(self) -> None:
        self.variables: set[Pointer] = set()
        """The paths that start with one."""
        self.assigned: dict[str, set[str]] = {}
        """The folders that the project's own text gives to each variable."""
        self.started: set[str] = set()
        """The names of the programs that code starts."""
        self.ports: set[int] = set()
        """Those that any text or variable names."""
        self.in_caches: set[str] = set()
        """The paths in tools' caches that code names, each from its cache's name on."""
        self.asks_times = self.lists_folders = False

    def note(self, pointer: Pointer) -> None:
        match pointer.kind:
            case PointerKind.PATH:
                self.variables.add(pointer)
            case PointerKind.ASSIGNED:
                name, _, folder = pointer.word.partition("=")
                self.assigned.setdefault(name, set()).add(folder)
            case PointerKind.PROGRAM:
                self.started.add(pointer.word)
            case PointerKind.PORT:
                self.ports.add(int(pointer.word))
            case PointerKind.IN_CACHE:
                self.in_caches.add(pointer.word)
            case PointerKind.TIMES:
                self.asks_times = True
            case PointerKind.LISTING:
                self.lists_folders = True

    def named_in(self, tool_caches: Iterable[str]) -> list[str]:
        """The paths that code names in these caches."""
        places = map(os.path.split, tool_caches if self.in_caches else ())
        return [
            f"{top}/{each}" for top, name in places for each in self.in_caches if each.startswith(f"{name}/")
        ]

    def through_assignments(self) -> set[Pointer]:
        """What `$(PREFIX)/include` stands for. The variable alone may hold a place too wide to count."""
        uses = (pointer.word[1:].partition("/") for pointer in self.variables)
        return {
            Pointer(f"{folder}/{rest}")
            for name, _, rest in uses
            for folder in self.assigned.get(name, ())
            if rest and folder
        }
