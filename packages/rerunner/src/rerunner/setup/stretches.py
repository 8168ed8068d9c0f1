"""The stretches of a Markdown text in which Claude Code looks for imports and comments.

pyromark parses here, since importing markdown-it-py would take a quarter of a `diff`.
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

_INLINE = frozenset(
    {"Text", "Code", "InlineHtml", "SoftBreak", "HardBreak", "Emphasis", "Strong", "Link", "Image"}
)
_NO_PROSE = frozenset({"CodeBlock", "HtmlBlock", "Image"})


class Kind(Enum):
    ITEM = auto()  # the source of a list item's paragraph, marks and code spans included
    PROSE = auto()  # text between two marks, on one line
    HTML = auto()  # a block at the top level
    NESTED_HTML = auto()


class Stretch(NamedTuple):
    kind: Kind
    line: int
    text: str


def stretches(text: str) -> Iterator[Stretch]:
    """In the text's order, an item before the prose in it. Lines end in LF."""
    text = text.replace("\0", "\ufffd")  # as the standard says, and the parser doesn't
    data, line, counted = text.encode(), 1, 0
    for kind, start, end in sorted(_spans(text, data), key=lambda span: (span[1], span[0].value)):
        line, counted = line + data.count(b"\n", counted, start), start
        yield Stretch(kind, line, data[start:end].decode(errors="replace"))


def _spans(text: str, data: bytes) -> Iterator[tuple[Kind, int, int]]:
    inside: list[str] = []
    hiding = 0  # how many of those hold no prose
    text_end = 0
    growing: dict[Kind, tuple[int, int]] = {}
    for step, name, start, end in _events(text):
        # An escaped character starts a text, and its backslash belongs to no event.
        escaped = name == "Text" and start > text_end and data[start - 1 : start] == b"\\"
        text_end = end if name == "Text" else text_end
        for kind in tuple(growing):
            if name not in _INLINE or (kind is Kind.PROSE and (name != "Text" or escaped)):
                yield kind, *growing.pop(kind)
        if step == "End":
            hiding -= inside.pop() in _NO_PROSE
            # After a list within an item, the client takes the item's paragraphs for ordinary ones.
            if name == "List" and inside[-1:] == ["Item"]:
                inside[-1] = "RestOfItem"
            continue
        if name == "Text" and not hiding:
            growing[Kind.PROSE] = growing.get(Kind.PROSE, (start + escaped,))[0], end
        if name in _INLINE and (inside[-1:] == ["Item"] or inside[-2:] == ["Item", "Paragraph"]):
            growing[Kind.ITEM] = growing.get(Kind.ITEM, (start - escaped,))[0], end
        if name == "HtmlBlock":
            yield Kind.NESTED_HTML if inside else Kind.HTML, start, end
        if step == "Start":
            inside.append(name)
            hiding += name in _NO_PROSE


def _events(text: str) -> Iterator[tuple[str, str, int, int]]:
    """`Start`, `End` or nothing; the element's name; and its bytes."""
    import pyromark

    def name_of(event: Any) -> str:
        return event if isinstance(event, str) else str(next(iter(event)))

    event: Any
    for event, place in pyromark.events_with_range(text):
        name = name_of(event)
        step, name = (name, name_of(event[name])) if name in ("Start", "End") else ("", name)
        yield step, name, place["start"], place["end"]
