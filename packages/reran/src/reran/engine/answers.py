"""Choosing and composing the answer to a finished call: the shortest one that the promises allow."""

from collections.abc import Sequence
from typing import NamedTuple

from reran.config import Settings
from reran.engine import policy, wording
from reran.engine.ledger import Delivery, Ledger
from reran.engine.lines import Line, split_lines, window_hashes
from reran.engine.overlap import Run, Source, end_cuts, find_runs, inner_cuts
from reran.store.history import Answer
from reran_core.clients.events import Call, Replace, Result, Trim
from reran_core.digest import Digest, Elided, digest, headline, is_alarming, marker, regroup, render
from reran_core.shell import Verdict

# One needless recall costs more than many small savings bring.
LEAST_SAVING = 200
LARGEST_SEARCHED = 1_000_000
_LEAST_SAVING_PER_CUT = 120
_VIEWERS = frozenset({"cd", "echo", "head", "printf", "sed", "tail"})


class Shortened(NamedTuple):
    """An answer that stands in for an output."""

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


class Case(NamedTuple):
    """A finished call, with all that its answer depends on."""

    call: Call
    verdict: Verdict | None
    """None for any tool but the shell."""
    result: Result
    status: int | None
    whole: str
    """The output's fingerprint."""
    recall: str
    is_shortened: bool
    """The shell functions have shortened this output already."""


class Choice(NamedTuple):
    shortened: Shortened | None = None
    is_repeat: bool = False
    """Also true of a repeat too small to shorten."""


def status_words(call: Call, status: int | None) -> str:
    return "" if call.tool != "shell" else f"exit {'unknown' if status is None else status}"


def choose(case: Case, ledger: Ledger, settings: Settings) -> Choice:
    choice, limit = _choose(case, ledger, settings), case.result.longest_reply
    if choice.shortened and limit is not None and choice.shortened.size > limit:
        return Choice(is_repeat=choice.is_repeat)
    return choice


def _choose(case: Case, ledger: Ledger, settings: Settings) -> Choice:
    """A repeat of the same command comes first; otherwise the shortest answer wins."""
    result = case.result
    room = len(result.output) if result.visible_bytes is None else result.visible_bytes
    may_refer = settings.refer and len(result.output) <= LARGEST_SEARCHED and not _holds_failure(case)
    holders = ledger.holding(case.whole) if may_refer and not result.partial else []
    earlier = next((each for each in holders if each.command == case.call.command), None)
    if earlier and result.change == "replace":
        status = status_words(case.call, case.status)
        text = repeat_text(earlier, status, lines=count_lines(result.output), recall=case.recall, room=room)
        return Choice(as_repeat(text) if text else None, is_repeat=True)
    if result.change == "none" or case.is_shortened:
        return Choice()

    candidates = []
    if settings.digest and result.change == "replace":
        log = digest_of(case.verdict, result.output, case.status, case.recall)
        if log and result.exit_status:
            # A failure's headline is worth its few bytes even where nothing can go.
            return Choice(log)
        candidates += [
            log,
            as_regrouped(result.output, is_file=_may_be_file(case))
            if ledger.is_kept and not case.status
            else None,
        ]
    if may_refer and room > LEAST_SAVING:
        twin = next((each for each in holders if not each.summary), None)
        if twin and result.change == "replace":
            candidates.append(as_twin(twin, result.output, case.recall))
        else:
            candidates.append(_refer(case, ledger))
    best = min(filter(None, candidates), key=lambda each: each.size, default=None)
    is_worth_it = best is not None and min(room, size_of(result.output)) - best.size >= LEAST_SAVING
    return Choice(best if is_worth_it else None, is_repeat=earlier is not None)


def digest_of(verdict: Verdict | None, output: str, status: int | None, recall: str) -> Shortened | None:
    if verdict is None or not policy.may_digest(verdict) or wording.SIGNATURE in output:
        return None
    found = digest(output, programs=verdict.programs, filters=verdict.filters, exit_status=status)
    return None if found is None else as_digest(found, status, output, recall)


def _holds_failure(case: Case) -> bool:
    """Whether the output reports a failure. Words like "error" count in a log, but not in a file's text."""
    if case.status:
        return True
    return not policy.is_reading(case.verdict) and is_alarming(case.result.output)


def _refer(case: Case, ledger: Ledger) -> Shortened | None:
    lines = split_lines(case.result.output, policy.numbering_of(case.call))
    windows = window_hashes(lines)
    sources = ledger.sources(windows) if windows else []
    if not sources:
        return None
    if case.result.change == "trim":
        return as_trimmed(lines, sources, case.recall)
    return as_references(lines, sources, case.recall, is_file=_may_be_file(case))


def _may_be_file(case: Case) -> bool:
    if case.verdict is None:
        return case.call.tool == "read"
    programs = case.verdict.programs
    return "cat" in programs or case.verdict.calls("git", "show") or _VIEWERS.issuperset(programs)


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
    """The answer when another command has printed this very output."""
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
