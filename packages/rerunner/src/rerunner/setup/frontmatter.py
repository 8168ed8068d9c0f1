"""Frontmatter as each client reads it. All of them accept some text that is not valid YAML."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from rerunner.setup.yaml_values import YamlError, parse_yaml, scalar

_OPENING = re.compile(r"---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*\r?$", re.MULTILINE)
PAIR = re.compile(r"^([A-Za-z_][\w-]*+)[ \t]*+:(.*)", re.MULTILINE)
_TOOL_NAME = re.compile(r"[^\s,()]++(?:\((?>(?:[^()]++|\([^()]*+\))*)\)?)?")


class Dialect(NamedTuple):
    """How one client's reading of frontmatter departs from a block of YAML between two lines of `---`."""

    repair: Callable[[str], str] | None = None  # rewrites invalid YAML for a second try
    reads_lines: bool = False  # invalid YAML is read as plain `key: value` lines
    closes_mid_line: bool = False  # any `---` ends the block
    skips_byte_order_mark: bool = True
    joins_pairs: bool = True  # two escapes that JSON writes for an emoji are read as that character


class Frontmatter(NamedTuple):
    fields: dict[str, object]
    body: str
    source: str | None = None  # what stands between the two `---`; None if there is no block
    error: YamlError | None = None  # its line counts from the block's start
    cut_off: str = ""  # the rest of a block that the client ends at a `---` inside a line

    @property
    def error_line(self) -> int:
        return self.error.line + 1 if self.error else 1

    @property
    def last_line(self) -> int:
        return (self.source or "").count("\n") + 2

    def line_of(self, key: str) -> int:
        source = self.source or ""
        found = re.search(rf"^[ \t]*+[\"']?{re.escape(key)}[\"']?[ \t]*+:", source, re.MULTILINE)
        return source.count("\n", 0, found.start()) + 2 if found else 1

    def text(self, key: str) -> str:
        """A field's value if it is text, else an empty string."""
        value = self.fields.get(key)
        return value if isinstance(value, str) else ""

    def names(self, key: str) -> tuple[str, ...] | None:
        """The tools in a list, or in a text with commas or spaces between them. None for any other value."""
        value = self.fields.get(key)
        if not isinstance(value, str | list):
            return None
        texts = [value] if isinstance(value, str) else [item for item in value if isinstance(item, str)]
        return tuple(name for text in texts for name in _TOOL_NAME.findall(text))

    def is_on(self, key: str) -> bool:
        value = self.fields.get(key)
        return isinstance(value, str | int) and str(value).strip().lower() in ("true", "yes", "on", "1")


def is_quoted(value: str) -> bool:
    return len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"


# Each client asks about the same text, on both sides of a change.
@lru_cache(maxsize=4096)
def is_yaml(value: str) -> bool:
    try:
        parse_yaml(value)
    except YamlError:
        return False
    return True


def fields_by_line(source: str) -> dict[str, object]:
    """Read `key: value` lines with no regard for YAML. Further lines continue the value, or list items."""

    def unquoted(text: str) -> str:
        return text[1:-1] if is_quoted(text) else text

    fields: dict[str, object] = {}
    parts = re.split(r"(?m)^([A-Za-z_][\w-]*+)[ \t]*+:", source)
    for key, value in zip(parts[1::2], parts[2::2], strict=True):
        first, *rest = (line.strip() for line in value.split("\n"))
        rest = [line for line in rest if line and not line.startswith("#")]
        if not first and rest and all(line.startswith("- ") for line in rest):
            fields[key] = [unquoted(line[2:].strip()) for line in rest]
        else:
            text = " ".join(rest if re.fullmatch(r"(?:[|>][-+]?)?", first) else [first, *rest])
            fields[key] = unquoted(text) if is_quoted(text) else scalar(text)
    return fields


def _mapping(source: str, dialect: Dialect) -> dict[str, object]:
    value = parse_yaml(source, dialect.joins_pairs)
    if value is not None and not isinstance(value, dict):
        raise YamlError("it is not a list of `key: value` lines", 1)
    return value or {}


@lru_cache(maxsize=4096)
def _parse(source: str, dialect: Dialect) -> tuple[dict[str, object], YamlError | None]:
    try:
        return _mapping(source, dialect), None
    except YamlError as error:
        if error.past_limit:
            return {}, error
        first_error = error
    if dialect.reads_lines:
        return fields_by_line(source), None
    if dialect.repair is None:
        return {}, first_error
    repaired = dialect.repair(source.replace("\r\n", "\n"))
    try:
        return _mapping(repaired, dialect), None
    except YamlError as error:
        # After a repair that adds lines, only the first error has a true place.
        moved = repaired.count("\n") != source.count("\n") and not error.past_limit
        return {}, first_error if moved else error


def split_block(text: str) -> tuple[str, str] | None:
    """The frontmatter and the rest, for a block that a line of its own closes."""
    opening = _OPENING.match(text)
    closing = _CLOSING.search(text, opening.end()) if opening else None
    return (text[opening.end() : closing.start()], text[closing.end() + 1 :]) if opening and closing else None


def _split_at_any_dashes(text: str) -> tuple[str, str] | None:
    opening = _OPENING.match(text)
    source, closing, rest = text[opening.end() :].partition("---") if opening else ("", "", "")
    return (source, rest.lstrip()) if closing else None


def read_frontmatter(text: str, dialect: Dialect) -> Frontmatter:
    if dialect.skips_byte_order_mark:
        text = text.removeprefix("\ufeff")
    parts = _split_at_any_dashes(text) if dialect.closes_mid_line else split_block(text)
    if parts is None:
        return Frontmatter({}, text)
    source, body = parts
    fields, error = _parse(source, dialect)
    meant = split_block(text) if source and not source.endswith("\n") else None
    return Frontmatter(fields, body, source, error, meant[0][len(source) :] if meant else "")
