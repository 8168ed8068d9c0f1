"""Passwords that only a whole setting gives away: several words without quotes, or a few characters.

Such a find never blocks.
"""

import re

from reran_core.secrets.plain_words import (
    CREDENTIAL,
    NO_SECRET,
    OPENS_A_LINE,
    PASSWORD,
    is_common,
    may_be_password,
)
from reran_core.secrets.values import Secret, is_setting

PHRASE, SHORT_VALUE = "passphrase", "short password"

_WORD = r"[\w!?@%+-]{1,40}+(?:'[a-z]{1,2})?"
_END_OF_LINE = r"(?=[ \t]{0,40}(?:[\r\n]|\Z|\\n|[ ]\#))"
_WORDS = rf"(?P<sets>=|[ ]?[:=][ ]{{1,40}})(?P<value>{_WORD}(?:[ ]{_WORD}){{1,23}})"
_END_OF_STRING = r"""(?P<closed>\\?["'])"""
_PHRASE = f"{_WORDS}(?:{_END_OF_LINE}|{_END_OF_STRING})"
_SHORT = (
    r"""(?P<sets>=|["']?[ ]?[:=][ ]{0,40})(?P<quote>["'])?(?P<value>\w[\w!?@%+-]{1,2})"""
    rf"(?(quote)(?P=quote)(?!\w)|(?:{_END_OF_LINE}|{_END_OF_STRING}|(?P<more>[ ])))"
)
_OPENS_A_STRING = r"""["'][ ]{0,40}[\w.-]+\Z"""
# These make a description, a message or an expression of the words.
_JOINING = """
    and are as await be by can cannot else error failed for from if in is may must new no not of optional or
    required should that to too used was when which will with
"""
_JOINING_WORDS = frozenset(_JOINING.split())
# In `PGPASSWORD=test psql shop`, the value ends at the space.
_PROGRAM = (
    r"bash|bun|bundle|cargo|curl|docker\S*|dotnet|go|gradle|java|just|make|mvn|mysql\S*|node|npm|npx"
    r"|pg_\w+|php|pnpm|poetry|psql|pytest|python\d?|rails|sh|sudo|uv|yarn"
)
_SHORT_SAMPLE = r"(?i)(.)\1+|abc?|xyz?|123?|pwd?|key|tok|[iuf]\d+|nan|tbd"


def whole_value(text: str, lowered: str, cue: re.Match[str]) -> Secret | None:
    """The phrase or the short value that a name such as `password` is set to."""
    at = cue.end()
    if not (given := re.compile(_PHRASE).match(text, at) or re.compile(_SHORT).match(text, at)):
        return None
    name, value = lowered[max(at - 60, 0) : at], given["value"]
    # `DB_PASSWORD=…` is neither a sentence nor, with no space before the sign, usual in code.
    is_variable = given["sets"] == "=" and text[cue.start() : at].isupper()
    is_credential = is_variable and re.search(CREDENTIAL, name) and not re.search(NO_SECRET, name)
    is_password = bool(re.search(PASSWORD, name))
    if not (is_password or is_credential):
        return None
    is_alone = bool(re.search(_OPENS_A_STRING if given["closed"] else OPENS_A_LINE, name))
    if " " in value:
        words = value.lower().split()
        if is_variable:
            is_one = not re.fullmatch(_PROGRAM, words[1]) and not words[1].startswith("-")
        else:
            is_one = is_alone and _JOINING_WORDS.isdisjoint(words)
        return Secret(*given.span("value"), PHRASE, False) if is_one and may_be_password(value) else None
    # In code, `password = x1` names a variable.
    is_set = is_variable or given["quote"] or (is_alone and ":" in given["sets"] and not given["more"])
    is_other = is_common(value.lower()) or re.fullmatch(_SHORT_SAMPLE, value)
    is_one = bool(is_set) and not is_other and (is_password or not is_setting(value))
    return Secret(*given.span("value"), SHORT_VALUE, False) if is_one else None


def is_part_of_command(secret: Secret, line: str) -> bool:
    """Outside quotes and here-documents, the words after a value are a command and not more of it."""
    is_text = line.startswith(("'", '"', "\\"), secret.end) or "<<" in line[: secret.start]
    return secret.kind == PHRASE and not is_text
