"""Plain lines from a terminal's text, and which of them report a failure or a warning."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

# Colours and cursor movement; then window titles and hyperlinks.
_ESCAPE = r"\x1b(?:\[[0-9;:?]{0,40}[A-Za-z]|\][^\x07\x1b\n]{0,2000}+(?:\x07|\x1b\\)|\(B)"


def strip_ansi(text: str) -> str:
    return re.sub(_ESCAPE, "", text) if "\x1b" in text else text


def split_lines(text: str) -> list[str]:
    """Only a newline ends a line, so numbers agree with `sed -n` on the original."""
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    return lines


# These go by shape, as a passing test may be called "throws an error" and a crate "thiserror".
_FAILURE = r"""
    \b(?:ERRORS?|FAIL|FAILED|FAILURES?|FATAL|PANIC|CRITICAL)\b | \bERR! | \bERR_PNPM_
  | (?<![\w/.-])(?:error|fatal|panic|[Ff]ailed|[Ff]ailure|Fatal)(?:\[[\w-]{1,40}\])?:(?!:)
  | (?:Error|Exception):(?!:) | \berror\ TS\d | \bnpm\ error\b | \[error\] | \bError\ \d
  | \d:\d{1,9}\ {1,9}error[ ]
  | (?<![\w.])[1-9]\d{0,9}\ (?:failed|failing|fail|failures?|errors?)(?=[,;.)]|\ in\ |\ \||\s{0,9}$)
  | Traceback\ \(most | \bpanicked\ at\b | Segmentation\ fault | \bnot\ ok\ \d | \(fail\) | \tfail\t
  | [✗✘✖✕❌] | (?:^|\ \ )×[ ]
"""
_WARNING = r"""
    \b(?:WARN|WARNINGS?|DEPRECATED|DEPRECATION)\b | (?:\bwarn|\bwarning|Warning):(?!:) | \[warn(?:ing)?\]
  | \bnpm\ warn\b | ^warning\  | \d:\d{1,9}\ {1,9}warning\  | ⚠
  | (?<![\w.])[1-9]\d{0,9}\ warnings?(?=[,;.)]|\ in\ |\s{0,9}$)
"""
# Every match of the patterns above holds one of these, once in lower case. Substring search is
# some fifty times faster than the patterns.
_STEMS = (
    "err", "fail", "fatal", "panic", "critical", "exception", "traceback", "segmentation", "not ok", "warn",
    "deprecat", *"✗✘✖✕❌×⚠",
)  # fmt: skip


@cache
def _pattern(warnings: bool) -> re.Pattern[str]:
    return re.compile(f"{_FAILURE}|{_WARNING}" if warnings else _FAILURE, re.VERBOSE)


def is_alarming(text: str) -> bool:
    """Whether any line of the text reports a failure or a warning."""
    return next(find_alarms(strip_ansi(text).split("\n")), None) is not None


def find_alarms(lines: Sequence[str], *, warnings: bool = True) -> Iterator[int]:
    """The positions of the lines that report a failure or a warning. They must have no colour codes."""
    text = "\n".join(lines).lower()
    suspects = set()
    for stem in _STEMS:
        position = line_start = 0
        while (found := text.find(stem, line_start)) >= 0:
            position += text.count("\n", line_start, found)
            suspects.add(position)
            line_start = text.find("\n", found)
            if line_start < 0:
                break
    return (position for position in sorted(suspects) if _pattern(warnings).search(lines[position]))
