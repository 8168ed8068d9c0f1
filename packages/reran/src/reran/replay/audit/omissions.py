"""Whether an omission's words are true of the lines that it stands for.

Plain noise may hold no failure or warning. The audit's idea of one is any line with such a word, bar a few
harmless shapes.
"""

import json
import re
from collections.abc import Iterator
from functools import cached_property

from reran_core.clients.transcripts import Used

_WORD = re.compile(
    r"(?i)(?<![\w./=+-])(?<!-[DWA] )(?:(?-i:\w+Error)|errors?|err!"
    r"|fail(?:s|ed|ing|ures?)?|fatal|panic(?:ked)?|\w*exception|traceback"
    r"|\w*warning|warn|warnings|deprecated|not ok)(?![\w/=-]|\.\w|::)|[✗✘✖✕❌⚠]"
)
_NONE_OF_THEM = re.compile(r"(?i)\b(?:0|no) (?:fail|error|warn)\w*|\b(?:fail|error|warn)\w*:? 0\b")
# A passing test, or a task that went well, may have any name.
_PASSED = re.compile(
    r"[✓✔] |\(pass\) |--- PASS: |=== (?:RUN|PAUSE|CONT|NAME) |(?<!not )\bok \d+ |# Subtest: |\bPASS(?:ED)?\b"
    r"|\.\.\. ok$|\.Passed$|\tpass\t|\[(?:STARTED|COMPLETED)\] |\bhint: "
)
# Source code may speak of errors all it likes.
_QUOTED_SOURCE = "diff_hunk"
_JOB_AND_STEP = re.compile(r"^[^\t]*\t[^\t]*\t(?=\W?\d{4}-\d\d-\d\dT)")
_COUNT = re.compile(r"(?i)\b(\d+) (fail|error|warn)\w*")
_ERROR = re.compile(r"^E {3}\w+(?:Error|Exception)\b.*|^\s*\w+(?:Error|Exception): .*")
_COUNTED = re.compile(r"(?m)^\[reran: \d[\d,]* .* in ")
_FILE_IN_DIFF = "diff --git "
# No client that lets a hook replace an output cuts one that is shorter.
_LEAST_LIMIT = 1000


class Omissions:
    """The omissions of one answer. `known` is its text, and that of the earlier answers that it names."""

    def __init__(self, step: Used, headline: str, known: str) -> None:
        self._step, self._headline, self._known = step, headline, known

    def faults(self, note: str, gone: list[str], above: list[str]) -> list[str]:
        """`note` follows the marker, and `above` has the output's lines before it."""
        result, lost = self._step.result, []
        match note:
            case "":
                lost = [line for line in gone if _tells_more(line, self._headline)]
            case "like the lines above but for numbers":
                lost = [line for line in gone if _shape(line) not in self._shapes]
            case "repeats and library frames":
                lost = [line for line in gone if _ERROR.match(line) and _shape(line) not in self._shapes]
            case "diagnostics, counted below":
                return [] if _COUNTED.search(self._known) else ["diagnostics are gone, and not counted"]
            case "did not fit":
                limit = result.longest_reply or result.visible_bytes
                is_true = (
                    limit is not None and len(result.output.encode(errors="replace")) > limit - _LEAST_LIMIT
                )
                return [] if is_true else ["lines are gone for want of room, but there was room"]
            case "of a lock file" | "of a generated file":
                return self._faults_in_diff(gone, above)
            case "by a filter in the settings":
                pass
            case _:
                lost = self._lost_from_json(note, gone)
        return [f"this line is gone: {line[:200]}" for line in lost]

    @cached_property
    def _shapes(self) -> set[str]:
        return {"", *map(_shape, self._known.split("\n"))}

    def _faults_in_diff(self, gone: list[str], above: list[str]) -> list[str]:
        heading = next((line for line in reversed(above) if line.startswith(_FILE_IN_DIFF)), None)
        if heading is None or any(line.startswith(_FILE_IN_DIFF) for line in gone):
            return ["the lines that are gone are not those of one file in a diff"]
        name = heading.rpartition("/")[2]
        return [f"{name} is gone, though the command names it"] if name in self._step.call.command else []

    def _lost_from_json(self, gist: str, gone: list[str]) -> list[str]:
        try:
            short = set(_json_lines(json.loads(gist.partition(": ")[2])))
            lost = [line for line in _json_lines(json.loads("\n".join(gone))) if line not in short]
        except (ValueError, RecursionError):
            return [f"{gone[0]} (what stands for it is neither a known reason nor JSON)"]
        return [line for line in lost if _tells_more(line, self._headline)]


def _shape(line: str) -> str:
    return " ".join(re.sub(r"\d+", "0", line).split())


def _tells_more(line: str, headline: str) -> bool:
    line = _JOB_AND_STEP.sub("", line)
    if not _WORD.search(line) or _PASSED.search(line):
        return False
    rest = _COUNT.sub(lambda count: "" if f"{count[1]} {count[2]}" in headline else count[0], line)
    return _WORD.search(_NONE_OF_THEM.sub("", rest)) is not None


def _json_lines(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _json_lines(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _json_lines(item, key)
    elif value and key != _QUOTED_SOURCE:
        yield from (f"{key}: {line}" for line in str(value).split("\n"))
