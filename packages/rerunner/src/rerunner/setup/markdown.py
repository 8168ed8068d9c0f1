"""Markdown's structure. pyromark agrees with Claude Code on imports more often than markdown-it-py."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark


class Event(NamedTuple):
    step: str  # "Start" or "End"; empty for an element that holds no others, such as text
    name: str  # pulldown-cmark's: Paragraph, Heading, CodeBlock, Item, Text, Code, Link, ...
    start: int  # offsets in the text's UTF-8 bytes
    end: int


def events(text: str) -> Iterator[Event]:
    """Each element of a CommonMark text, in order."""

    def name_of(event: Any) -> str:
        return event if isinstance(event, str) else str(next(iter(event)))

    event: Any
    for event, place in pyromark.events_with_range(text):
        name = name_of(event)
        step, name = (name, name_of(event[name])) if name in ("Start", "End") else ("", name)
        yield Event(step, name, place["start"], place["end"])


def headings(text: str) -> list[tuple[int, str]]:
    """The line, counted from 0, and the title of each heading that is not inside a list or a quote."""
    found = []
    for event, depth, lines, source in _blocks(text):
        if event.name == "Heading" and depth == 0:
            source = source.strip()
            underlined = len(lines) > 1
            title = source.rpartition("\n")[0] if underlined else source.lstrip("#")
            if not underlined and title.rstrip("#").endswith((" ", "\t")):
                title = title.rstrip("#")
            found.append((lines.start, title.strip()))
    return found


def code_lines(text: str) -> set[int]:
    """The lines, counted from 0, of every fenced or indented code block."""
    return {line for event, _, lines, _ in _blocks(text) if event.name == "CodeBlock" for line in lines}


def _blocks(text: str) -> Iterator[tuple[Event, int, range, str]]:
    """Each heading and code block, with how deep it is nested, its lines and its source."""
    data = re.sub(r"\r\n?", "\n", text).encode(errors="replace")
    line_starts = [line_end.end() for line_end in re.finditer(b"\n", data)]
    depth = 0
    for event in events(data.decode()):
        if event.step == "Start" and event.name in ("Heading", "CodeBlock"):
            lines = range(
                bisect_right(line_starts, event.start), bisect_right(line_starts, event.end - 1) + 1
            )
            yield event, depth, lines, data[event.start : event.end].decode(errors="replace")
        depth += {"Start": 1, "End": -1, "": 0}[event.step]
