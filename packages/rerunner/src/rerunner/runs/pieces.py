"""A change to the set-up as pieces that can be put back one by one: files, skills, settings and the model."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import tomlkit

from reran_core.documents import parse_document
from reran_core.errors import UserError
from reran_core.files import MAX_CONFIG_BYTES
from rerunner.runs.planning import Variant
from rerunner.runs.records import Side
from rerunner.runs.sections import aligned, with_section_restored
from rerunner.runs.setups import Setups
from rerunner.runs.snapshots import Blob
from rerunner.wording import quoted

_SERVER_TABLES = ("mcpServers", "mcp_servers", "mcp")
_DIVISIBLE_TABLES = (*_SERVER_TABLES, "permissions", "permission", "hooks", "env")
_LINK = "120000"
_ABSENT = object()


class Piece(NamedTuple):
    """Whole files, one key of a settings file, one section of a file, or with no path the model."""

    name: str
    paths: tuple[str, ...] = ()
    key: tuple[str, ...] = ()
    text: str | None = None  # the file with its one section restored


class Pieces:
    def __init__(self, setups: Setups, base: Variant, head: Variant) -> None:
        self._setups, self._snapshots, self._base, self._head = setups, setups.snapshots, base, head
        self._old, self._new = self._snapshots.files(base.tree), self._snapshots.files(head.tree)
        self._differing = {path for path, _ in self._old.items() ^ self._new.items()}
        self._own = setups.paths(base.tree) | setups.paths(head.tree)

    def code_changed(self) -> bool:
        return bool(self._differing - self._own)

    def changed(self) -> list[Piece]:
        trees = (self._base.tree, self._head.tree)
        skills = sorted({folder for tree in trees for folder in self._setups.skill_folders(tree)})
        contexts = [context for tree in trees for context in self._setups.contexts(tree)]
        settings = {path for context in contexts for path in context.settings_files}
        pieces = [Piece("the model")] if self._base.model != self._head.model else []
        by_skill = defaultdict(list)
        for path in sorted(self._differing & self._own):
            if skill := next((folder for folder in skills if path.startswith(f"{folder}/")), None):
                by_skill[skill].append(path)
            elif path in settings and (tables := self._tables(path)):
                pieces += [_setting(path, key) for key in _changed_keys(*tables)]
            else:
                pieces.append(Piece(quoted([path]), (path,)))
        return pieces + [Piece(f"the skill {quoted([name])}", tuple(own)) for name, own in by_skill.items()]

    def sections(self, piece: Piece) -> dict[str, Piece]:
        """The changed sections of a piece that is one Markdown file on both sides, by title."""
        if len(piece.paths) != 1 or not (path := piece.paths[0]).lower().endswith((".md", ".mdc")):
            return {}
        base, head = self._text(self._old.get(path)), self._text(self._new.get(path))
        sections = aligned(base, head) if base and head else []
        found: dict[str, Piece] = {}
        for index, section in enumerate(sections if len(sections) > 1 else []):
            if section.changed:
                title = section.title + (
                    f" (number {index + 1} in the file)" if section.title in found else ""
                )
                text = with_section_restored(sections, index)
                found[title] = Piece(f"{title} of {quoted([path])}", (path,), text=text)
        return found

    def restored(self, pieces: Sequence[Piece]) -> Variant:
        """The head with these pieces as the base has them."""
        changes: dict[str, Blob | None] = {}
        keys = defaultdict(list)
        for piece in pieces:
            if piece.key:
                keys[piece.paths[0]].append(piece.key)
            elif piece.text is not None:
                changes[piece.paths[0]] = self._stored(piece.paths[0], piece.text)
            else:
                changes |= {path: self._old.get(path) for path in piece.paths}
        changes |= {path: self._with_keys_restored(path, wanted) for path, wanted in keys.items()}
        model = self._base.model if any(not piece.paths for piece in pieces) else self._head.model
        return Variant(Side.TRIAL, self._snapshots.overlay(self._head.tree, changes), model)

    def _with_keys_restored(self, path: str, keys: list[tuple[str, ...]]) -> Blob | None:
        base, head = self._tables(path) or ({}, {})
        if set(keys) >= set(_changed_keys(base, head)):
            return self._old.get(path)
        for *parent, name in keys:
            source, target = (
                (base.get(parent[0], {}), head.setdefault(parent[0], {})) if parent else (base, head)
            )
            if name in source:
                target[name] = source[name]
            else:
                del target[name]
        return self._stored(
            path, tomlkit.dumps(head) if path.endswith(".toml") else json.dumps(head, indent=2)
        )

    def _stored(self, path: str, text: str) -> Blob:
        mode = (self._new.get(path) or self._old[path]).mode
        return self._snapshots.store(text.encode(errors="surrogateescape"), mode)

    def _text(self, blob: Blob | None) -> str | None:
        data = self._snapshots.read(blob)
        unfit = (blob and blob.mode == _LINK) or len(data) > MAX_CONFIG_BYTES
        return None if unfit else data.decode(errors="surrogateescape")

    def _tables(self, path: str) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """None if either side doesn't parse: rewriting such a file would mend it unasked."""
        base: object
        head: object
        try:
            base, head = (
                parse_document(self._text(files[path]) or "", path).value if path in files else {}
                for files in (self._old, self._new)
            )
        except UserError:
            return None
        return (base, head) if isinstance(base, dict) and isinstance(head, dict) else None


def _changed_keys(base: dict[str, Any], head: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    for key in _differing(base, head):
        old, new = base.get(key, {}), head.get(key, {})
        if key in _DIVISIBLE_TABLES and isinstance(old, dict) and isinstance(new, dict):
            yield from ((key, name) for name in _differing(old, new))
        else:
            yield (key,)


def _differing(base: dict[str, Any], head: dict[str, Any]) -> list[str]:
    return [key for key in base | head if base.get(key, _ABSENT) != head.get(key, _ABSENT)]


def _setting(path: str, key: tuple[str, ...]) -> Piece:
    is_server = len(key) == 2 and key[0] in _SERVER_TABLES
    what = f"the MCP server {quoted(key[1:])}" if is_server else f"the setting {quoted(['.'.join(key)])}"
    return Piece(f"{what} in {quoted([path])}", (path,), key)
