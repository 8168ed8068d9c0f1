"""The walk that makes a snapshot. It reads only the folders whose earlier record is out of date."""

import os
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from hashlib import blake2b
from typing import TYPE_CHECKING

from reran_core.errors import UserError
from reran_core.state.checkouts import Checkout
from reran_core.state.folders import FolderReader, ScanRules
from reran_core.state.records import (
    DECLARED,
    HASH_SIZE,
    IGNORED,
    NARROWED,
    REPORT,
    TOOL_CACHE,
    WHOLE,
    WORKTREE,
    FolderRecord,
    Scope,
    Snapshot,
    Visit,
)

if TYPE_CHECKING:
    from reran_core.state.inputs import Inputs

_MOST_ENTRIES = 2_000_000
_MOST_ENTRIES_OUTSIDE = 200_000


class Scan:
    def __init__(self, scope: Scope, env: Mapping[str, str], clock_ns: int) -> None:
        self.scope = scope
        self.rules = ScanRules(
            root=os.fsencode(scope.root),
            inputs=_selection(scope.inputs),
            excluded=frozenset(map(os.fsencode, scope.excluded)),
            tracked_only=_prefixes(scope.tracked_only),
            sets_aside=scope.sets_aside,
            outputs=_selection(scope.outputs),
            packages=_prefixes(scope.packages),
            other_packages=_prefixes(scope.other_packages),
            checkout=cache(lambda root: Checkout(root, env)),
            clock_ns=clock_ns,
        )
        self.racy_ctimes: list[int] = []

    def snapshot(self, previous: Snapshot | None, stale: set[int]) -> Snapshot:
        earlier = [FolderRecord(*fields) for fields in previous.folders] if previous else []
        # Whether a file is source can change with no change in its folder.
        sorted_alike = previous and previous.listings == self.describe(earlier, "listing")
        current = {folder.visit for at, folder in enumerate(earlier) if sorted_alike and at not in stale}
        folders = list(self.folders({folder.visit: folder for folder in earlier}, current))
        hollow = _hollow_folders(folders)
        set_aside: defaultdict[int, defaultdict[str, bytes]] = defaultdict(lambda: defaultdict(bytes))
        for kind, path, digest in (each for folder in folders for each in folder.set_aside):
            set_aside[kind][os.fsdecode(path)] += digest
        roots = (folder.visit[0] for folder in folders if folder.is_checkout)
        return Snapshot(
            scope=tuple(self.scope),
            source=_combine(b"".join(folder.source for folder in folders)),
            surroundings=_combine(
                b"".join(each.surroundings for each in folders if each.visit[0] not in hollow)
            ),
            heads=self.describe(folders, "head"),
            staged=self.describe(folders, "staged"),
            listings=self.describe(folders, "listing"),
            checkouts=tuple((os.fsdecode(root), self.rules.checkout(root).excludes) for root in roots),
            reports={path: _combine(digests) for path, digests in set_aside[REPORT].items()},
            tool_caches=frozenset(set_aside[TOOL_CACHE]),
            worktrees=tuple(set_aside[WORKTREE]),
            hollow=hollow,
            folders=tuple(map(tuple, folders)),
        )

    def describe(self, folders: list[FolderRecord], aspect: str) -> str:
        roots = (folder.visit[0] for folder in folders if folder.is_checkout)
        return _combine(
            ascii([(root, getattr(self.rules.checkout(root), aspect)) for root in roots]).encode()
        )

    def folders(self, earlier: dict[Visit, FolderRecord], current: set[Visit]) -> Iterator[FolderRecord]:
        root, inputs = self.rules.root, self.rules.inputs
        pending: deque[Visit] = deque([(root, NARROWED if inputs else WHOLE, b"", b"")])
        for base in inputs.bases if inputs else ():
            pending.append((os.path.dirname(base), DECLARED, os.path.basename(base), b""))
        seen: set[tuple[bytes, int]] = set()
        entries = outside = 0
        while pending:
            visit = path, mode, _, _ = pending.popleft()
            stronger = (WHOLE, NARROWED, IGNORED) if mode == IGNORED else (mode,)
            if mode != DECLARED and (path in self.rules.excluded or any((path, m) in seen for m in stronger)):
                continue
            seen.add((path, mode))
            folder = earlier[visit] if visit in current else self.read(visit, earlier.get(visit))
            yield folder
            # Links wait until the end, when it is known whether the walk reached their targets anyway.
            pending.extendleft(folder.children)
            pending.extend(folder.linked)
            entries += len(folder.roles) + 1
            outside += 0 if (path + b"/").startswith(root + b"/") else len(folder.roles) + 1
            if entries > _MOST_ENTRIES or outside > _MOST_ENTRIES_OUTSIDE:
                limits = f"{_MOST_ENTRIES:,} files, or links to more than {_MOST_ENTRIES_OUTSIDE:,} elsewhere"
                raise UserError(f"holds more than {limits}", file=self.scope.root)

    def read(self, visit: Visit, earlier: FolderRecord | None) -> FolderRecord:
        reader = FolderReader(visit, self.rules, earlier)
        folder = reader.read()
        self.racy_ctimes += reader.racy_ctimes
        return folder


def _hollow_folders(folders: Sequence[FolderRecord]) -> frozenset[bytes]:
    """The folders that exist only to hold reports, worktrees and other things that don't count."""
    hollow: set[bytes] = set()
    counted: set[bytes] = set()
    for folder in reversed(folders):
        if folder.visit[1] == DECLARED:
            continue
        holds_any = folder.children or any(kind != TOOL_CACHE for kind, _, _ in folder.set_aside)
        is_hollow = (
            holds_any and set(folder.roles) <= {REPORT} and all(c[0] in hollow for c in folder.children)
        )
        (hollow if is_hollow else counted).add(folder.visit[0])
    return frozenset(hollow - counted)


def _selection(patterns: Sequence[str]) -> "Inputs | None":
    if not patterns:
        return None
    from reran_core.state.inputs import Inputs  # Its glob library is slow to import.

    return Inputs(patterns)


def _prefixes(paths: Sequence[str]) -> tuple[bytes, ...]:
    return tuple(os.fsencode(path) + b"/" for path in paths)


def _combine(data: bytes) -> str:
    return blake2b(data, digest_size=HASH_SIZE).hexdigest()
