"""Composing the answers. Pure: what the reader has and what a call printed go in, a reply comes out."""

from collections.abc import Sequence
from typing import NamedTuple

from reran.engine import wording
from reran.engine.ledger import Delivery
from reran.engine.lines import Line
from reran.engine.overlap import Run, Source, end_cuts, find_runs, inner_cuts
from reran.store.history import Answer
from reran_core.clients.events import Replace, Trim
from reran_core.digest import Digest, Elided, headline, marker, regroup, render

# One needless recall costs more than many small savings bring.
LEAST_SAVING = 200
_LEAST_SAVING_PER_CUT = 120


class Shortened(NamedTuple):
    answer: Answer
    reply: Replace | Trim
    shown: str
    """What the client will deliver as the result."""
    held: str
    """The lines that the reader then has, ungrouped."""
    is_whole: bool = False
    summary: str = ""

    @property
    def size(self) -> int:
        return size_of(self.shown) + (size_of(self.reply.note) if isinstance(self.reply, Trim) else 0)


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def count_lines(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n"))


def repeat_text(earlier: Delivery, status: str, *, lines: int, recall: str, room: int) -> str | None:
    """The answer to a repeated call, if it fits in the `room` that the output would take."""
    said = wording.unchanged(earlier.turn, earlier.summary or wording.name_command(earlier.command), status)
    return next((text for text in (f"{said}\n{marker(lines)} {recall}", said) if len(text) <= room), None)


def as_repeat(text: str) -> Shortened:
    return Shortened("repeat", Replace(text), text, held="")


def as_twin(earlier: Delivery, output: str, recall: str) -> Shortened:
    """Another command printed this very output."""
    source = f"turn {earlier.turn} · {wording.name_command(earlier.command)}"
    text = wording.with_handle(f"{marker(count_lines(output))} same as the whole output of {source}", recall)
    return Shortened("refer", Replace(text), text, held="")


def as_digest(found: Digest, status: int | None, output: str, recall: str) -> Shortened:
    rendered = render(found, status)
    text = regroup(rendered) or rendered
    if any(isinstance(part, Elided) for part in found.body):
        text = wording.with_handle(text, recall, has_headline=True)
    text = min(f"{headline(found, status)}\n{output}", text, key=len)
    return Shortened("digest", Replace(text), text, held="", is_whole=True, summary=found.summary)


def as_regrouped(output: str, *, is_file: bool = False) -> Shortened | None:
    text = regroup(output, is_file=is_file)
    return None if text is None else Shortened("regroup", Replace(text), text, output, is_whole=True)


def as_references(
    lines: list[Line], sources: Sequence[Source], recall: str, *, is_file: bool = False
) -> Shortened | None:
    parts: list[str] = []
    named: set[int] = set()
    at = 0
    for cut in inner_cuts(lines, find_runs(lines, sources)):
        reference = wording.reference(lines, cut, name_source=cut.source.turn not in named)
        if _length(lines, cut) - len(reference) >= _LEAST_SAVING_PER_CUT:
            parts += [*(line.text for line in lines[at : cut.start]), reference]
            named.add(cut.source.turn)
            at = cut.stop
    if not parts:
        return None
    held = "\n".join([*parts, *(line.text for line in lines[at:])])
    text = wording.with_handle(regroup(held, is_file=is_file) or held, recall)
    return Shortened("refer", Replace(text), text, held)


def as_trimmed(lines: list[Line], sources: Sequence[Source], recall: str) -> Shortened | None:
    head, tail = (
        cuts if sum(_length(lines, cut) for cut in cuts) >= LEAST_SAVING else []
        for cuts in end_cuts(lines, find_runs(lines, sources))
    )
    if not head and not tail:
        return None
    start, stop = head[-1].stop if head else 0, tail[0].start if tail else len(lines)
    references = [wording.reference(lines, cut, name_source=True) for cut in head + tail]
    note = wording.with_handle("\n".join(references), recall)
    shown = "\n".join(line.text for line in lines[start:stop])
    return Shortened("refer", Trim(start, stop, note), shown, shown)


def _length(lines: list[Line], cut: Run) -> int:
    return sum(len(line.text) + 1 for line in lines[cut.start : cut.stop])
