"""A prompt from a pull request's own words, less whatever would give its solution away."""

import re
from collections.abc import Iterator, Mapping, Sequence

from rerunner.secrets import mask
from rerunner.setup.markdown import code_lines

_LONGEST_READ = 20_000
_LONGEST_DESCRIPTION = 2000
_SHORTEST_GIVEAWAY = 10  # characters of a line of code, not counting spaces
_FEWEST_WORDS = 3
_LEFT_OUT = "[code left out]"
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_BOILERPLATE = re.compile(
    r"(?i)\s*(?:[-*] \[[ x]\]|[\w-]{1,30}-by:|change-id:|see merge request |\(cherry picked|-{3,}\s*$"
    r"|\W{0,4}generated with|(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|refs?|see):?[\s,.]*$|[-*]\s*$)"
)
_DIFF_LINE = re.compile(r"diff --git |index \w+\.\.\w+|@@ |\+\+\+ |--- [ab/]|[+-](?:\s{2}|\t)")
# An agent with a network could follow these to the merged change.
_POINTER = re.compile(
    r"https?://\S+|\(?(?:(?<![\w/.-])[\w.-]{1,60}/[\w.-]{1,60})?(?:[#!]|\bGH-|\b(?:[Ii]ssue|PR) #?)\d+\)?"
    r"|\b(?=[a-f]*\d)[0-9a-f]{7,64}\b"
)
_EXPRESSION = re.compile(r"[\w)\]][=<>!*/%+|&]+[\w(\[]|\w\(\S*[,(]")
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^()\s]*\)")
_DEFINITION = re.compile(
    r"\s*(?:(?:export|default|pub|async|public|static)\s+){0,4}"
    r"(?:def|class|func|function|fn|struct|enum|trait|interface|type|const)\s+(?:\([^()]*\)\s*)?([A-Za-z_]\w*)"
)


def prompt_for(title: str, description: str, solution: Sequence[str], names: Mapping[str, str]) -> str | None:
    """A prompt without the `solution` (the added lines of source), or None if too little is left."""
    giveaways = {
        bare for line in solution if len(bare := _bare(line)) >= _SHORTEST_GIVEAWAY and _is_code(line)
    }
    parts = ["\n".join(_kept_lines(text[:_LONGEST_READ], giveaways)).strip() for text in (title, description)]
    parts[1] = _shortened(re.sub(r"\n{3,}", "\n\n", parts[1]))
    if len(re.findall(r"\w+", " ".join(parts).replace(_LEFT_OUT, ""))) < _FEWEST_WORDS:
        return None
    if names:
        listed = ", ".join(f"`{name}` in {path}" for name, path in names.items())
        parts.append(f"Use these names for what you add: {listed}.")
    return mask("\n\n".join(filter(None, ["Make this change to the project.", *parts])))


def new_names(added: Mapping[str, Sequence[str]], before: Mapping[str, str], tests: str) -> dict[str, str]:
    """What the change defines and its tests call, with the file: no agent could guess those."""
    used = set(re.findall(r"\w+", tests))
    known = {
        found[1]
        for text in before.values()
        for line in text.split("\n")
        if (found := _DEFINITION.match(line))
    }
    names: dict[str, str] = {}
    for path, lines in added.items():
        for found in filter(None, map(_DEFINITION.match, lines)):
            if found[1] in used and found[1] not in known and not found[1].startswith("__"):
                names.setdefault(found[1], path)
    return names


def _kept_lines(text: str, giveaways: set[str]) -> Iterator[str]:
    lines = _COMMENT.sub("", text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")).split("\n")
    code = code_lines("\n".join(lines))
    marked = False
    for number, line in enumerate(lines):
        kept = re.sub(" {2,}", " ", _POINTER.sub("", _LINK.sub(r"\1", line))).rstrip()
        if number in code or _DIFF_LINE.match(line) or _gives_away(line, giveaways):
            yield from () if marked else (_LEFT_OUT,)
            marked = True
        elif not _BOILERPLATE.match(kept):
            marked = marked and not kept
            yield kept.removeprefix(": ")


def _gives_away(line: str, giveaways: set[str]) -> bool:
    """Whether it holds a line of the solution, or quotes an expression out of one."""
    bare = _bare(line)
    quotes = [span for span in map(_bare, re.findall("`([^`]+)`", line)) if _EXPRESSION.search(span)]
    return any(each in bare or any(quote in each for quote in quotes) for each in giveaways)


def _bare(line: str) -> str:
    return "".join(line.split()).removeprefix("return").rstrip(";:{")


def _is_code(line: str) -> bool:
    """Whether a line is code. A comment that the description repeats gives nothing away."""
    return bool(re.search(r"[=(\[]|\breturn\b", line))


def _shortened(text: str) -> str:
    return (
        text if len(text) <= _LONGEST_DESCRIPTION else text[:_LONGEST_DESCRIPTION].rsplit(None, 1)[0] + " …"
    )
