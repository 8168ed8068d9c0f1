"""A file's changed lines, as the agent gets them."""

import difflib
from collections.abc import Iterator

from rerunner.review.changes.records import TextChange
from rerunner.review.checks.secrets import mask

_CONTEXT = 2
_MAX_COMPARED_LINES = 4000  # difflib can take quadratic time; a longer stretch shows as replaced whole
_MAX_SHOWN_LINES = 2000


def text_change(path: str, base: str, head: str, *, script: bool = False) -> TextChange | None:
    """Hunks have no line numbers, since a client may have removed frontmatter and comments.

    In a script, a carriage return counts and is shown.
    """
    line_end = "<U+000D>\n" if script else "\n"
    before, after = _lines(base, line_end), _lines(head, line_end)
    if before == after:
        return None
    # Masked whole: a hunk may hold a private key's middle without the line that gives it away.
    shown_before, shown_after = _lines(mask(base), line_end), _lines(mask(head), line_end)
    lines: list[str] = []
    added = removed = 0
    for hunk in _hunks(before, after):
        lines += ["@@"] if lines else []
        for tag, start, end, new_start, new_end in hunk:
            if tag == "equal":
                lines += [f" {line}" for line in shown_before[start:end]]
                continue
            lines += [f"-{line}" for line in shown_before[start:end]]
            lines += [f"+{line}" for line in shown_after[new_start:new_end]]
            removed, added = removed + end - start, added + new_end - new_start
    if len(lines) > _MAX_SHOWN_LINES:
        lines[_MAX_SHOWN_LINES:] = [f"[+{len(lines) - _MAX_SHOWN_LINES:,} more lines]"]
    return TextChange(path=path, added=added, removed=removed, diff="\n".join(lines))


def _lines(text: str, crlf_as: str) -> list[str]:
    return text.replace("\r\n", crlf_as).rstrip("\n").split("\n") if text else []


def _hunks(before: list[str], after: list[str]) -> Iterator[list[tuple[str, int, int, int, int]]]:
    skip = max(_shared(before, after) - _CONTEXT, 0)
    tail = max(_shared(before[skip:][::-1], after[skip:][::-1]) - _CONTEXT * 2, 0)
    old, new = before[skip : len(before) - tail], after[skip : len(after) - tail]
    if max(len(old), len(new)) > _MAX_COMPARED_LINES:
        yield [("replace", skip, skip + len(old), skip, skip + len(new))]
        return
    for hunk in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        yield [(tag, a + skip, b + skip, c + skip, d + skip) for tag, a, b, c, d in hunk]


def _shared(first: list[str], second: list[str]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))
