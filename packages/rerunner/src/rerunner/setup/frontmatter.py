"""Frontmatter as each client reads it. All of them accept some text that is not valid YAML."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from rerunner.setup.records import Agent
from rerunner.setup.yaml_values import YamlError, parse_yaml, scalar

_OPENING = re.compile(r"---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*\r?$", re.MULTILINE)
_PAIR = re.compile(r"^([A-Za-z_][\w-]*+)[ \t]*+:(.*)", re.MULTILINE)

# Most frontmatter is so simple that it means the same read by line, and needn't wait for PyYAML's import.
_NO_KEYWORD = r"(?!(?i:null|true|false)\b)(?=[A-Za-z])"
_UNQUOTED = r"[\w<(/.$](?:[^\n:#]++|:(?=\S)|(?<! )#)*+\n"
_QUOTED = r"""(?:"[^\n"\\]*+"|'[^\n']*+')\n"""
_ITEM = rf"- (?:{_NO_KEYWORD}{_UNQUOTED}|{_QUOTED})"
_VALUE = (
    rf"(?: *+\n(?P<indent> *+){_ITEM}(?:(?P=indent){_ITEM})*+| ++{_QUOTED}|(?: *+\n)?+(?: ++{_UNQUOTED})*+)"
)
_SIMPLE_FIELD = re.compile(rf"{_NO_KEYWORD}[\w-]{{1,100}}+:{_VALUE}(?<=\n)")
_MAX_SIMPLE = 8000  # too short to reach any limit on YAML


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
        """A field that is text, else nothing."""
        value = self.fields.get(key)
        return value if isinstance(value, str) else ""

    def is_on(self, key: str) -> bool:
        value = self.fields.get(key)
        return isinstance(value, str | int) and str(value).strip().lower() in ("true", "yes", "on", "1")


def _is_quoted(value: str) -> bool:
    return len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"


def _parses(value: str) -> bool:
    try:
        parse_yaml(value)
    except YamlError:
        return False
    return True


def _repair_as_claude_code(pair: re.Match[str]) -> str:
    key, value = pair[1], pair[2].strip()
    if not re.fullmatch(r"[A-Za-z_-]+:\s.*", pair[0]) or _is_quoted(value):
        return pair[0]
    if not re.search(r"[{}\[\]*&#!|>%@`]|: ", value) or (value.startswith("[") and _parses(value)):
        return pair[0]
    return f"{key}: {json.dumps(value, ensure_ascii=False)}"


def _repair_as_codex(pair: re.Match[str]) -> str:
    key, value = pair[1], pair[2].strip()
    has_colon = re.search(r":\s", value) and not value.startswith(("'", '"', "|", ">"))
    if has_colon or (value.startswith(("[", "{", "@", "`")) and not _parses(value)):
        return f"{key}: {json.dumps(value, ensure_ascii=False)}"
    return pair[0]


def _repair_as_opencode(pair: re.Match[str]) -> str:
    key, value = pair[1], pair[2].strip()
    if ":" in value and "-" not in key and not value.startswith(("'", '"')):
        return f"{key}: |-\n  {value}"
    return pair[0]


_REPAIRS: dict[Agent, Callable[[re.Match[str]], str]] = {
    Agent.CLAUDE_CODE: _repair_as_claude_code,
    Agent.CODEX: _repair_as_codex,
    Agent.OPENCODE: _repair_as_opencode,
}


def fields_by_line(source: str) -> dict[str, object]:
    """Read `key: value` lines with no regard for YAML. Further lines continue the value, or list items."""

    def unquoted(text: str) -> str:
        return text[1:-1] if _is_quoted(text) else text

    fields: dict[str, object] = {}
    parts = re.split(r"(?m)^([A-Za-z_][\w-]*+)[ \t]*+:", source)
    for key, value in zip(parts[1::2], parts[2::2], strict=True):
        first, *rest = (line.strip() for line in value.split("\n"))
        rest = [line for line in rest if line and not line.startswith("#")]
        if not first and rest and all(line.startswith("- ") for line in rest):
            fields[key] = [unquoted(line[2:].strip()) for line in rest]
        else:
            text = " ".join(rest if re.fullmatch(r"(?:[|>][-+]?)?", first) else [first, *rest])
            fields[key] = unquoted(text) if _is_quoted(text) else scalar(text)
    return fields


def is_simple(source: str) -> bool:
    """True only if `fields_by_line` gives what the source means as YAML."""
    if len(source) > _MAX_SIMPLE or not source.replace("\n", "").isprintable():
        return False
    at = 0
    while field := _SIMPLE_FIELD.match(source, at):
        at = field.end()
    return at == len(source)


def _mapping(source: str) -> dict[str, object]:
    if is_simple(source):
        return fields_by_line(source)
    value = parse_yaml(source)
    if value is not None and not isinstance(value, dict):
        raise YamlError("it is not a list of `key: value` lines", 1)
    return value or {}


@lru_cache(maxsize=1024)
def _parse(source: str, agent: Agent) -> tuple[dict[str, object], YamlError | None]:
    try:
        return _mapping(source), None
    except YamlError as error:
        if error.past_limit or agent not in _REPAIRS:
            return {}, error
        first_error = error
    repaired = _PAIR.sub(_REPAIRS[agent], source.replace("\r\n", "\n"))
    if agent is Agent.CLAUDE_CODE:
        repaired = re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), repaired)
    try:
        return _mapping(repaired), None
    except YamlError as error:
        # OpenCode's repair adds lines, so only the first error has a true place.
        return {}, first_error if agent is Agent.OPENCODE and not error.past_limit else error


def split_block(text: str) -> tuple[str, str] | None:
    """The frontmatter and the rest, for a block that a line of its own closes."""
    opening = _OPENING.match(text)
    closing = _CLOSING.search(text, opening.end()) if opening else None
    return (text[opening.end() : closing.start()], text[closing.end() + 1 :]) if opening and closing else None


def _split_as_claude_code(text: str) -> tuple[str, str] | None:
    """Any `---` closes the block, even in the middle of a line."""
    opening = _OPENING.match(text)
    source, closing, rest = text[opening.end() :].partition("---") if opening else ("", "", "")
    return (source, rest.lstrip()) if closing else None


def read_frontmatter(text: str, agent: Agent) -> Frontmatter:
    if agent is not Agent.CODEX:
        text = text.removeprefix("\ufeff")
    parts = _split_as_claude_code(text) if agent is Agent.CLAUDE_CODE else split_block(text)
    if parts is None:
        return Frontmatter({}, text)
    source, body = parts
    fields, error = _parse(source, agent)
    if agent is Agent.CURSOR and error and not error.past_limit:
        fields, error = fields_by_line(source), None
    meant = split_block(text) if source and not source.endswith("\n") else None
    return Frontmatter(fields, body, source, error, meant[0][len(source) :] if meant else "")
