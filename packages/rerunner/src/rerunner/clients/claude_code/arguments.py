"""Places in a skill or command where Claude Code fills in its arguments otherwise than the text expects."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from reran_core.untyped import table_at
from rerunner.clients.claude_code.own_files import line_before
from rerunner.setup.definitions import Definition
from rerunner.setup.loading import Loading
from rerunner.setup.markdown import code_lines
from rerunner.setup.records import ListingKind, ProblemKind

_MAX_PLACES = 200  # looked at in one text
_UNFILLED = re.compile(r"\{\{ ?([\w-]{1,40}) ?\}\}|\$ARGUMENT\b|\$\{ARGUMENTS(?::-[^}\n]{0,80})?\}")
_WITH_A_DEFAULT = re.compile(r"\$\{\d:-[^}\n]{0,80}\}")
# The client leaves a decimal number alone, and a field that awk prints.
_FIRST, _SECOND = (re.compile(rf"(?<!\\)\${digit}(?!\w|[.,]\d)") for digit in "01")
_SPOKEN_OF = re.compile(
    r"(?<!\\)\$ARGUMENTS`?(?: \w+){0,3} (?:not |un)(?:substituted|expanded|replaced|interpolated)"
    r"|\bliteral(?: string| text)? [`\"]?\$ARGUMENTS"
)


class _Misfill(NamedTuple):
    offset: int
    subject: str
    message: str
    effect: str
    remedy: str


def check_arguments(loading: Loading, kind: ListingKind, skill: Definition) -> None:
    for faults in (
        _unfilled(skill),
        _with_a_default(skill),
        _counted_from_one(kind, skill),
        _spoken_of(skill),
    ):
        if fault := next(faults, None):
            offset, subject, message, effect, remedy = fault
            line = skill.text.count("\n", 0, offset) + 1
            loading.report(ProblemKind.UNKNOWN_NAME, skill.path, line, subject, message, effect, remedy)


def _unfilled(skill: Definition) -> Iterator[_Misfill]:
    """Other tools fill in `{{args}}`, or the name of a declared argument. `$ARGUMENT` is a slip."""
    text = skill.text
    if ("{{" not in text and "ARG" not in text) or "$ARGUMENTS" in text:
        return
    declared = skill.front.fields.get("arguments")
    names = [table_at(each).get("name", each) for each in declared] if isinstance(declared, list) else []
    for found in islice(_UNFILLED.finditer(text), _MAX_PLACES):
        # A justfile's recipes have `{{args}}` too.
        is_usual = found[1] == "args" and not text.endswith("`", 0, found.start()) and "justfile" not in text
        is_unset = not found[1] and not re.search(r"\bARGUMENTS?=", text)
        if found[1] in names or is_usual or is_unset:
            message, effect = f"nothing fills in `{found[0]}`", "The model is given this very text."
            yield _Misfill(found.start(), "braces", message, effect, "Write `$ARGUMENTS`.")


def _with_a_default(skill: Definition) -> Iterator[_Misfill]:
    """In a block of code, it may be a script's own."""
    text = skill.text
    places = list(islice(_WITH_A_DEFAULT.finditer(text), _MAX_PLACES)) if ":-" in text else []
    in_blocks = code_lines(text) if places else set()
    for found in places:
        if text.count("\n", 0, found.start()) not in in_blocks and "`" not in line_before(text, found):
            message, effect = f"nothing fills in `{found[0]}`", "The model is given this very text."
            yield _Misfill(found.start(), "shell", message, effect, "Write `$0` for the first argument.")


def _counted_from_one(kind: ListingKind, skill: Definition) -> Iterator[_Misfill]:
    """Without a `$0`, a `$1` is meant as the first argument, or as a shell's own. It is neither."""
    text = skill.text
    if "$1" not in text or _FIRST.search(text) or "$ARGUMENTS[0]" in text:
        return
    takes_arguments = "$ARGUMENTS" in text or skill.front.fields.get("argument-hint")
    if not takes_arguments and kind is not ListingKind.COMMAND:
        return
    in_blocks = set() if takes_arguments else code_lines(text)
    for found in islice(_SECOND.finditer(text, len(text) - len(skill.front.body)), _MAX_PLACES):
        if "print" not in line_before(text, found) and text.count("\n", 0, found.start()) not in in_blocks:
            message = "Claude Code puts the second argument in place of `$1`"
            effect = "The model is given the wrong word, or `$1` itself if there is only one."
            remedy = r"Count from `$0`, or write `\$1` to keep it as it is."
            yield _Misfill(found.start(), "$1", message, effect, remedy)


def _spoken_of(skill: Definition) -> Iterator[_Misfill]:
    if "$ARGUMENTS" in skill.text and (found := _SPOKEN_OF.search(skill.text)):
        message = "`$ARGUMENTS` is filled in even where the text speaks of the placeholder"
        effect = "The model reads that sentence as being about the arguments that it was given."
        yield _Misfill(found.start(), "spoken of", message, effect, r"Write `\$ARGUMENTS` there.")
