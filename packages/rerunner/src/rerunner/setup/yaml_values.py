"""YAML 1.2 values, as the clients read them, built from PyYAML's events so that limits apply at once."""

import re
from collections import Counter
from functools import lru_cache
from typing import Any

import yaml

MAX_CHARACTERS = 64 * 1024
MAX_DEPTH = 32
MAX_VALUES = 10_000  # with every alias written out

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_KEY = re.compile(r"(?m)^ *+[\w-]++:")
_ESCAPED_PAIR = re.compile(r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]")  # how JSON writes an emoji
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,30}(\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]{1,3})?")


class YamlError(Exception):
    def __init__(self, problem: str, line: int, *, past_limit: bool = False) -> None:
        super().__init__(problem)
        self.problem, self.line, self.past_limit = problem, line, past_limit


def scalar(text: str) -> object:
    """What unquoted text means. Unlike in YAML 1.1, `yes` and dates are text."""
    word = text.lower()
    if word in _WORDS and text in (word, word.title(), word.upper()):
        return _WORDS[word]
    if number := _NUMBER.fullmatch(text):
        return float(text) if any(number.groups()) else int(text)
    return text


# A text is parsed for its values, and again to tell whether it needed a repair.
@lru_cache(maxsize=16)
def parse_yaml(text: str, joins_pairs: bool = True) -> object:
    return _parse(text, [], joins_pairs)


def repeated_key(text: str) -> str:
    """The first key that one table has twice, if the text is YAML otherwise."""
    keys, repeated = _KEY.findall(text), list[str]()
    if len(keys) == len(set(keys)):
        return ""
    try:
        _parse(text, repeated)
    except YamlError:
        return ""
    return "".join(repeated[:1])


def _parse(text: str, repeated: list[str], joins_pairs: bool = True) -> object:
    if len(text) > MAX_CHARACTERS:
        raise YamlError(f"it is longer than {MAX_CHARACTERS:,} characters", 1, past_limit=True)
    # libyaml refuses such a pair, and PyYAML's slower parser gives its two halves.
    has_pair = joins_pairs and _ESCAPED_PAIR.search(text)
    loader = yaml.BaseLoader if has_pair else getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        return _Builder(yaml.parse(text, loader), repeated).document()
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or "it holds a character that YAML forbids"
        raise YamlError(problem, mark.line + 1 if mark else 1) from None


def _with_pairs_joined(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class _Builder:
    def __init__(self, events: Any, repeated: list[str]) -> None:
        self.events, self.repeated = iter(events), repeated
        self.anchors: dict[str, tuple[object, int, int]] = {}  # the value, its count and its height
        self.count = 0
        self.deepest = 0

    def document(self) -> object:
        content = (e for e in self.events if not type(e).__name__.startswith(("Stream", "Document")))
        values = [self.value(event, 0) for event in content]
        return values[0] if values else None

    def value(self, event: Any, depth: int) -> object:
        kind, line = type(event).__name__, event.start_mark.line + 1
        if kind == "AliasEvent":
            if event.anchor not in self.anchors:
                raise YamlError("an unquoted `*` starts an alias", line)
            value, count, height = self.anchors[event.anchor]
            self.charge(count, depth + height, line)
            return value
        before, deepest, self.deepest = self.count, self.deepest, depth
        self.charge(1 + len(getattr(event, "value", "")) // 100, depth, line)
        if kind == "ScalarEvent":
            value = _with_pairs_joined(event.value) if event.style else scalar(event.value)
        else:
            items = []
            while not type(inner := next(self.events)).__name__.endswith("EndEvent"):
                items.append(self.value(inner, depth + 1))
            is_list = kind == "SequenceStartEvent"
            value = items if is_list else dict(zip(map(str, items[::2]), items[1::2], strict=True))
            if isinstance(value, dict) and 2 * len(value) < len(items):
                self.repeated.append(Counter(map(str, items[::2])).most_common(1)[0][0])
        if event.anchor:
            self.anchors[event.anchor] = (value, self.count - before, self.deepest - depth)
        self.deepest = max(self.deepest, deepest)
        return value

    def charge(self, count: int, depth: int, line: int) -> None:
        self.count += count
        self.deepest = max(self.deepest, depth)
        if self.count > MAX_VALUES:
            raise YamlError(f"it expands to more than {MAX_VALUES:,} values", line, past_limit=True)
        if depth > MAX_DEPTH:
            raise YamlError(f"it is nested deeper than {MAX_DEPTH} levels", line, past_limit=True)
