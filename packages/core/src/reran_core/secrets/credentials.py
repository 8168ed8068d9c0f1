"""Credentials that their name gives away: in a setting, a flag, a header, a sentence or a cookie.

Each rule starts at a cue and reads a bounded stretch around it, which keeps the work linear.
Patterns are compiled when first used, since most texts need few of them.
"""

import re
from collections.abc import Iterator

from reran_core.secrets.plain_words import (
    CREDENTIAL,
    FLAG,
    NO_SECRET,
    PASSWORD,
    WHICH_PASSWORD,
    in_sql,
    word_after,
)
from reran_core.secrets.values import (
    HINTED,
    Secret,
    is_generated,
    is_literal,
    is_name,
    is_placeholder,
    is_random,
    is_setting,
    is_uuid,
    looks_chosen,
    matches,
    may_be_generated,
)
from reran_core.secrets.whole_values import whole_value

REACH = 500
_CHARACTER = r"""[^\s"'`\\,;&()\[\]]"""
VALUE = rf"""(?P<quote>\\?["'`])?(?P<value>{_CHARACTER}{{1,{REACH}}})"""
# What parts two words of a command: in a line, or in a list in JSON, TOML or YAML.
GAP = r"""(?:\\?["'])?(?>(?:[\s,]|\\\r?\n|\#[ ][^\n]{0,200}\n|//[ ][^\n]{0,200}\n){1,200})(?:-[ ])?"""

_NAMES = (
    "key", "token", "secret", "pass(?:w(?:or)?d|phrase)?", "pw(?:d)?", "pat", "credential(?:s)?",
    "auth(?:orization)?", "session(?:_?id)?", "sig(?:nature)?", "bearer", "basic", WHICH_PASSWORD,
)  # fmt: skip
_ASSIGNED = (
    rf"""(?:\\?["'`])?[*]{{0,2}}[ \t]{{0,40}}(?::=|=>|[:=])(?:\*\*)?"""
    rf"""(?:[ \t]{{0,40}}|\s{{1,80}}(?=["'])){VALUE}"""
)
_TOLD = rf"`?[*]{{0,2}}(?:[ ]is:?[ ]|[ ]{{0,80}}\|[ ]{{0,80}}|[ ](?=`))(?:\*\*)?{VALUE}"
_NEXT_WORD = GAP + VALUE
_AFTER_SPACE = f"[ ]{VALUE}"
_REST = f"{_CHARACTER}*"
_TO_QUOTE = r"""[^\s"'`]{1,200}?(?=\\?["'`])"""
_SCHEME = r"authorization\W{1,6}(?:token|api-?key|key)\Z"
_HINT = r"(?:[^a-z]|^)[a-z]*key\Z|(?:[^a-z]|^)(?:pass|pwd?|pat|auth\w*|session\w*|sig\w*)\Z"
_STANDS_FOR_ONE = r"\$[({]|\{\{|^\$\w+$|^[<%/]|^[A-Za-z_.]+[(\[].*[)\]],?$"
_OPAQUE = r"(?a)(?!0x[0-9a-fA-F]{40}$)[\w+/=.~-]{20,}"

_AWS_SECRET = r"""aws.{0,20}?(?:key|pw|pass|token).{0,24}?['"]([a-z0-9/+]{40})['"]"""

# A password may hold spaces and any mark, which end a value elsewhere.
_WHOLE_VALUE = r"""=(?<=[A-Z]=)(?:"([^"\n]{8,200})"|'([^'\n]{8,200})'|([^\s"'`]{8,200})(?![^\r\n]))"""

_COOKIES = r"""cookie[s]?\\?["']?[ ]{0,8}[:=][ ]{0,8}\\?["']?([^\n"'\\]{1,4000})"""
_COOKIE = r"(?<![^\s;:=\"'])(?:([\w.-]{1,80})=)?([^\s;`]+)"
_LOGIN_COOKIE = r"(?i)sess|auth|sid\b"


def credentials(text: str, lowered: str) -> Iterator[Secret]:
    """Each value that stands where a credential would."""
    yield from _in_cookies(text, lowered)
    for match in matches(_AWS_SECRET, lowered):
        if is_generated(text[match.start(1) : match.end(1)]):
            yield Secret(*match.span(1), "AWS secret key", True)
    for match in matches(_WHOLE_VALUE, text):
        start, end = match.span(match.lastindex or 0)
        is_password = re.search(PASSWORD, lowered[max(match.start() - 40, 0) : match.start()])
        if is_password and not re.search(_STANDS_FOR_ONE, text[start:end]) and not is_placeholder(match[0]):
            yield Secret(start, end, "password", False)
    done = 0
    names = (name for word in _NAMES for name in matches(word + "(?![a-z0-9_-])", lowered))
    for name in sorted(names, key=re.Match.start):
        if name.start() < done:
            continue
        if secret := _named(text, lowered, name):
            # A value that is only masked may hold another name, and a surer secret.
            done = secret.end if secret.likely or secret.end - secret.start >= REACH else done
            yield secret
        if not (secret and secret.likely) and (word := word_after(text, lowered, name)):
            yield word
        if whole := whole_value(text, lowered, name):
            yield whole
    yield from in_sql(lowered)


def lower_in_place(text: str) -> str:
    """Unlike `lower`, this keeps every character in its place."""
    return text.encode("ascii", "replace").lower().decode()


def _named(text: str, lowered: str, cue: re.Match[str]) -> Secret | None:
    at = cue.end()
    if cue[0] in ("bearer", "basic") or re.compile(_SCHEME).search(lowered, max(at - 40, 0), at):
        plain = re.compile(_AFTER_SPACE).match(text, at)
    else:
        plain = re.compile(_ASSIGNED).match(text, at)
        if not plain and re.compile(FLAG).search(lowered, max(at - 60, 0), at):
            plain = re.compile(_NEXT_WORD).match(text, at)
    if not (match := plain or re.compile(_TOLD).match(text, at)):
        return None
    name = lowered[max(at - 40, 0) : at]
    start, end = value_span(match, whole_quote=cue[0].startswith(("pass", "pw")))
    value = text[start:end]
    if len(value) < 6:
        return None
    is_password = bool(re.search(PASSWORD, name))
    is_credential = bool(re.search(CREDENTIAL, name)) or name.endswith(("?key", "&key"))
    is_harmless = not is_password and bool(re.search(NO_SECRET, name))
    # In `DB_PASSWORD=swordfish` even a word is the value, where in code it would name a variable.
    is_variable = text[cue.start() : at].isupper() and text[at:start].rstrip("\"'") == "="
    is_set = is_variable and (is_password or is_credential) and is_literal(value) and not is_setting(value)
    if not is_set and not looks_chosen(value):
        return None
    is_identifier = is_name(value) or (value.isalpha() and not is_random(value))
    is_doubtful = is_harmless or (is_identifier and not is_set)
    if is_password:
        secret = Secret(start, end, HINTED if is_doubtful else "password", is_generated(value))
        return secret if plain or not is_name(value) else None
    if is_credential:
        sure = bool(re.fullmatch(_OPAQUE, value)) and is_generated(value) and not is_harmless
        if plain or may_be_generated(value):
            kind = HINTED if is_doubtful else "credential"
            return Secret(start, end, kind, sure and (bool(plain) or not is_uuid(value)))
    elif (plain and name.endswith("_key")) or (re.search(_HINT, name) and may_be_generated(value)):
        is_named = is_variable and not is_harmless and is_generated(value)
        return Secret(start, end, "credential" if is_named else HINTED, False)
    return None


def value_span(match: re.Match[str], *, whole_quote: bool) -> tuple[int, int]:
    """Where the value starts and ends, without marks that close a sentence, bold text or a rule."""
    text, (start, end) = match.string, match.span("value")
    if whole_quote and match["quote"] and (quoted := re.compile(_TO_QUOTE).match(text, start)):
        end = max(end, quoted.end())
    elif (
        end - start == REACH and looks_chosen(match["value"]) and (rest := re.compile(_REST).match(text, end))
    ):
        end = rest.end()
    return start, start + len(text[start:end].removesuffix("**").rstrip(":*|").removesuffix("."))


def _in_cookies(text: str, lowered: str) -> Iterator[Secret]:
    for header in matches(_COOKIES, lowered):
        for cookie in re.compile(_COOKIE).finditer(text, *header.span(1)):
            if may_be_generated(cookie[2]):
                sure = re.search(_LOGIN_COOKIE, cookie[1] or "") and re.fullmatch(_OPAQUE, cookie[2])
                kind = "session cookie" if sure else HINTED
                yield Secret(*cookie.span(2), kind, bool(sure) and is_generated(cookie[2]))
