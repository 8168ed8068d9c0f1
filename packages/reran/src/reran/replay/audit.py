"""Checks each answer as its reader would: from the words of the answer and the text received so far.

It shares no state and no pattern with the engine, so that a mistake there is not repeated here.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from reran.replay.trouble import lost_trouble
from reran_core.clients.events import Replace, Reply, Result, Trim
from reran_core.clients.transcripts import Used
from reran_core.digest import strip_ansi, ungroup

_MARKER = re.compile(r"\[\+(\d+) lines elided by reran\](?: (.*))?")
_REFERENCE = re.compile(
    r"(?:(?:\S+ )?lines (?P<here>\d+)-\d+ )?same as "
    r"(?:in|(?:\S+ )?lines (?P<there>\d+)-\d+ of) turn (?P<turn>\d+)(?: · .*)?"
)
_WHOLE = re.compile(
    r"reran: unchanged since turn (\d+)"
    r"|\[\+\d+ lines elided by reran\] same as the whole output of turn (\d+)"
)
_HANDLE = re.compile(r"(?:original: |\[\+\d+ lines elided by reran\] )reran show (\w+)")
_BEFORE_NUMBER = re.compile(r" *|\S*[:-]")
_FAILED = re.compile(r"FAILED \(exit (-?\d+)\)")


class _Given(NamedTuple):
    lines: list[str]
    whole: str | None
    """The output, if the reader got it or its digest with no reference in it."""


class Audit:
    def __init__(self) -> None:
        self._turn = 0
        self._given: dict[tuple[str, int], _Given] = {}
        self._waiting: dict[tuple[str, int], _Given] = {}

    def forget(self, agent: str) -> None:
        self._given = {key: given for key, given in self._given.items() if key[0] != agent}

    def deliver(self) -> None:
        self._given |= self._waiting
        self._waiting.clear()

    def check(self, step: Used, reply: Reply | None, kept: Mapping[str, str]) -> list[str]:
        """The faults of this reply. `kept` holds the originals that were stored, by handle."""
        self._turn += 1
        agent, result = step.reader.agent, step.result
        if not isinstance(reply, Replace | Trim):
            self._waiting[agent, self._turn] = _Given(result.output.split("\n"), result.output)
            return []
        text = (
            _with_markers(result.output, reply)
            if isinstance(reply, Trim)
            else _ungrouped(result.output, reply)
        )
        lines = [line for line in text.split("\n") if not line.startswith("original: reran show ")]
        faults = [*_check_omissions(text, result.output, kept)] if text != result.output else []
        if not result.finished:
            faults.append("a run that did not finish was shortened")
        if isinstance(reply, Replace) and len(reply.text) > len(result.output) and not result.exit_status:
            faults.append("the answer is longer than the output")
        has_references = " same as " in text or text.startswith("reran: unchanged")
        if text == result.output:
            lines, has_references = text.split("\n"), False
        elif whole := _WHOLE.match(text):
            faults += self._check_whole(self._given.get((agent, int(whole[1] or whole[2]))), result)
            faults += _check_verdict(lines[0], result) if whole[1] else []
        else:
            has_references = any(_REFERENCE.fullmatch(note) for note in _notes(lines))
            faults += self._check_lines(agent, lines, result, is_digest=not has_references)
        self._waiting[agent, self._turn] = _Given(lines, None if has_references else result.output)
        return faults

    def _check_whole(self, earlier: _Given | None, result: Result) -> Iterator[str]:
        if result.exit_status:
            yield "a failure was answered from memory"
        if earlier is None:
            yield "it names a turn that this reader does not have"
        elif earlier.whole != result.output:
            yield "it calls an output the same that is not"

    def _check_lines(self, agent: str, lines: list[str], result: Result, *, is_digest: bool) -> Iterator[str]:
        """Kept lines and omissions must add up to the output, in order."""
        output, headline = result.output, ""
        if is_digest:
            headline, *lines = lines
            output, lines = strip_ansi(output), [strip_ansi(line) for line in lines]
            yield from _check_verdict(headline, result)
        original, at = output.split("\n"), 0
        for line in lines:
            if original[at : at + 1] == [line]:
                at += 1
                continue
            marker = _MARKER.fullmatch(line)
            if marker is None:
                yield f"line {at + 1} of the output was changed or dropped without a marker"
                return
            gone = original[at : at + int(marker[1])]
            at += int(marker[1])
            if reference := _REFERENCE.fullmatch(marker[2] or ""):
                yield from self._check_reference(agent, reference, gone, result)
            else:
                lost = lost_trouble(gone, headline, marker[2] or "")
                yield from (f"this line is gone: {each[:200]}" for each in lost)
        if at > len(original) or any(original[at:]):
            yield "kept and elided lines do not add up to the output"

    def _check_reference(
        self, agent: str, reference: re.Match[str], gone: list[str], result: Result
    ) -> Iterator[str]:
        if result.exit_status:
            yield "lines were cut from a failure"
        earlier = self._given.get((agent, int(reference["turn"])))
        if earlier is None:
            yield f"this reader does not have turn {reference['turn']}"
            return
        here = int(reference["here"]) if reference["here"] else None
        there = int(reference["there"]) if reference["there"] else here
        wanted = _bodies(gone, here)
        starts = range(len(earlier.lines) - len(gone) + 1)
        is_found = wanted is not None and any(
            earlier.lines[start].endswith(wanted[0])
            and _bodies(earlier.lines[start : start + len(gone)], there) == wanted
            for start in starts
        )
        if not is_found:
            yield f"turn {reference['turn']} did not give this reader the lines of: {reference[0][:200]}"


def _bodies(lines: list[str], first: int | None) -> list[str] | None:
    """The lines without their numbers, which must count up from `first`."""
    if first is None:
        return lines
    bodies = []
    for number, line in enumerate(lines, first):
        before, digits, after = line.partition(str(number))
        # The same digits may also occur in a file's name.
        while digits and not (_BEFORE_NUMBER.fullmatch(before) and after[:1] in "\t→:-"):
            skipped, digits, after = after.partition(digits)
            before += digits + skipped
        if not digits:
            return None
        bodies.append(after[1:])
    return bodies


def _notes(lines: list[str]) -> Iterator[str]:
    return (marker[2] or "" for marker in map(_MARKER.fullmatch, lines) if marker)


def _ungrouped(output: str, reply: Replace) -> str:
    """Text that has a line like a group's heading of its own is never grouped."""
    headings = {line for line in reply.text.split("\n") if line.endswith("):") and ungroup(line) != line}
    return ungroup(reply.text) if headings.isdisjoint(strip_ansi(output).split("\n")) else reply.text


def _with_markers(output: str, trim: Trim) -> str:
    """A trimmed view with the markers of its note in the places that they stand for."""
    markers, head, covered = trim.note.split("\n"), [], 0
    while covered < trim.start and markers and (marker := _MARKER.fullmatch(markers[0])):
        head.append(markers.pop(0))
        covered += int(marker[1])
    return "\n".join([*head, *output.split("\n")[trim.start : trim.stop], *markers])


def _check_omissions(text: str, output: str, kept: Mapping[str, str]) -> Iterator[str]:
    handles = [found[1] for found in map(_HANDLE.fullmatch, text.split("\n")) if found]
    if "lines elided by reran]" in text and output not in map(kept.get, handles):
        yield "no handle in the answer opens the original"


def _check_verdict(headline: str, result: Result) -> Iterator[str]:
    failed = _FAILED.match(headline)
    if (int(failed[1]) if failed else 0) != (result.exit_status or 0):
        yield f"the headline does not go with exit status {result.exit_status}"
    elif headline.endswith("exit 0") and result.exit_status is None:
        yield "the headline says exit 0, but the status is unknown"
