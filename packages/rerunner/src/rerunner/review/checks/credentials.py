"""Credentials that their name or place gives away: a setting, a flag, a sentence, a cookie, an address.

Each rule starts at a cue and reads a bounded stretch around it, which keeps the work linear.
"""

import re
from collections.abc import Iterator
from functools import cache

from rerunner.review.checks.secret_values import (
    Secret,
    is_generated,
    is_name,
    is_stock_password,
    is_uuid,
    looks_chosen,
    may_be_generated,
)

_REACH = 500
_CHARACTER = r"""[^\s"'`\\,;&()\[\]]"""
_VALUE = rf"""(?P<quote>\\?["'`])?(?P<value>{_CHARACTER}{{1,{_REACH}}})"""
# What parts two words of a command: in a line, or in a list in JSON, TOML or YAML.
_GAP = r"""(?:\\?["'])?(?:[\s,]|\\\r?\n|\#[ ][^\n]{0,200}\n|//[ ][^\n]{0,200}\n){1,200}+(?:-[ ])?"""

_NAME = (
    r"(?:key|token|secret|pass(?:w(?:or)?d|phrase)?|pwd?|pat|credentials?|auth(?:orization)?|session(?:_?id)?"
    r"|sig(?:nature)?|bearer|basic)(?![a-z0-9_-])"
)
_ASSIGNED = (
    rf"""(?:\\?["'`])?[*]{{0,2}}[ \t]{{0,40}}(?::=|=>|[:=])(?:\*\*)?"""
    rf"""(?:[ \t]{{0,40}}|\s{{1,80}}(?=["'])){_VALUE}"""
)
_TOLD = rf"`?[*]{{0,2}}(?:[ ]is:?[ ]|[ ]{{0,80}}\|[ ]{{0,80}}|[ ](?=`))(?:\*\*)?{_VALUE}"
_NEXT_WORD = _GAP + _VALUE
_AFTER_SPACE = f"[ ]{_VALUE}"
_REST = f"{_CHARACTER}*"
_TO_QUOTE = r"""[^\s"'`]{1,200}?(?=\\?["'`])"""
_FLAG = r"(?<![\w-])--[\w-]*\Z"
_SCHEME = r"authorization\W{1,6}(?:token|api-?key|key)\Z"
_PASSWORD = r"(?:passw(?:or)?d|passphrase|[a-z]_(?:pass|pwd)|(?:pg|db|ssh|--)pass)\Z"
_CREDENTIAL = (
    r"(?:(?:api|access|secret|private|account|auth|licen[cs]e|app|admin|master|encryption|signing|subscription)"
    r"[ _-]?key|token|secret|credentials?|bearer|authorization\W{1,5}basic)\Z"
)
_HINT = r"(?:[^a-z]|^)[a-z]*key\Z|(?:[^a-z]|^)(?:pass|pwd?|pat|auth\w*|session\w*|sig\w*)\Z"
_NO_SECRET = (
    r"(?:public|publishable|anon|page|pagination|next|continuation|cursor|sync|resume|csrf|xsrf|idempotency|cache)"
    r"[ _-]?(?:api[ _-]?)?[a-z]+\Z"
)
_OPAQUE = r"(?a)(?!0x[0-9a-fA-F]{40}$)[\w+/=.~-]{20,}"

_ADDRESS = r"://[^\s\"'`<>()\\]++"
_ADDRESS_PASSWORD = r"://[^\s:/@\"']{0,200}:([^\s/@\"']{3,500})@([\w.-]*)"
_NO_REAL_HOST = r"(?i)^127\.|(?:^|\.)(?:example|test|invalid|localhost)(?:\.|$)"
# Elsewhere a random step of a path is the id of a page or a commit, which a reviewer needs to see.
_ENDPOINT = r"(?i)(?!://(?:[\w.]*github\w*|gitlab)\.com/).{0,2000}?(?:\bmcp\b|/sse\b|hooks?\b)"
_SECRET_PATH = r"://mcp\.zapier\.com/api/mcp/s/"
_STEP = r"(?a)(?<=/)[\w=+%-]{16,}+(?![.:@]\w)"

_COOKIES = r"""cookies?\\?["']?[ ]{0,8}[:=][ ]{0,8}\\?["']?([^\n"'\\]{1,4000})"""
_COOKIE = r"(?<![^\s;:=\"'])(?:([\w.-]{1,80})=)?([^\s;`]+)"
_LOGIN_COOKIE = r"(?i)sess|auth|sid\b"

_PROGRAM = r"curl|mysql|mariadb|mongo|sshpass|login|redis-cli"
_ATTACHED = rf"""[\s"']-p{_VALUE}"""
_DETACHED = rf"""[\s"']-p(?:{_GAP})?{_VALUE}"""
_PASSWORD_OPTIONS = {
    "curl": (
        rf"""[\s"'](?:-[a-zA-Z]{{0,6}}u|--(?:proxy-)?user=?)(?:{_GAP})?(?:\\?["'])?[^\s:"']{{0,100}}:{_VALUE}"""
    ),
    "mysql": _ATTACHED,
    "mariadb": _ATTACHED,
    "mongo": _DETACHED,
    "sshpass": _DETACHED,
    "login": _DETACHED,
    "redis-cli": rf"""[\s"']-a{_GAP}{_VALUE}""",
}
_END_OF_COMMAND = r"[ ](?:&&|\|\|?)[ ]|;[ ]|(?<![,\\\r])\r?\n(?![ \t]*[-\"'])"


def credentials(text: str, lowered: str) -> Iterator[Secret]:
    yield from _in_addresses(text)
    yield from _in_commands(text, lowered)
    yield from _in_cookies(text, lowered)
    done = 0
    for name in _compiled(_NAME).finditer(lowered):
        if name.start() >= done and (secret := _named(text, lowered, name)):
            # A value that is only masked may hold another name, and a surer secret.
            done = secret.end if secret.likely or secret.end - secret.start >= _REACH else done
            yield secret


def _named(text: str, lowered: str, cue: re.Match[str]) -> Secret | None:
    at = cue.end()
    if cue[0] in ("bearer", "basic") or _compiled(_SCHEME).search(lowered, max(at - 40, 0), at):
        plain = _compiled(_AFTER_SPACE).match(text, at)
    else:
        plain = _compiled(_ASSIGNED).match(text, at)
        if not plain and _compiled(_FLAG).search(lowered, max(at - 60, 0), at):
            plain = _compiled(_NEXT_WORD).match(text, at)
    if not (match := plain or _compiled(_TOLD).match(text, at)):
        return None
    name = lowered[max(at - 40, 0) : at]
    is_password = bool(_compiled(_PASSWORD).search(name))
    start, end = _extent(match, whole_quote=is_password)
    value = text[start:end]
    if len(value) < 6 or not looks_chosen(value):
        return None
    if is_password:
        worth_masking = plain or not is_name(value)
        return Secret(start, end, "password", is_generated(value)) if worth_masking else None
    if _compiled(_CREDENTIAL).search(name) or name.endswith(("?key", "&key")):
        sure = (
            bool(_compiled(_OPAQUE).fullmatch(value))
            and is_generated(value)
            and not _compiled(_NO_SECRET).search(name)
        )
        if plain or may_be_generated(value):
            return Secret(start, end, "credential", sure and (bool(plain) or not is_uuid(value)))
    elif (plain and name.endswith("_key")) or (_compiled(_HINT).search(name) and may_be_generated(value)):
        return Secret(start, end, "credential", False)
    return None


def _extent(match: re.Match[str], *, whole_quote: bool) -> tuple[int, int]:
    """Less the marks that end a sentence, bold text or a permission rule."""
    text, (start, end) = match.string, match.span("value")
    if whole_quote and match["quote"] and (quoted := _compiled(_TO_QUOTE).match(text, start)):
        end = max(end, quoted.end())
    elif (
        end - start == _REACH and looks_chosen(match["value"]) and (rest := _compiled(_REST).match(text, end))
    ):
        end = rest.end()
    return start, start + len(text[start:end].removesuffix("**").rstrip(":*|").removesuffix("."))


def _in_addresses(text: str) -> Iterator[Secret]:
    for match in _compiled(_ADDRESS_PASSWORD).finditer(text):
        value, host = match.groups()
        if not value.startswith(tuple("$%<{~")) and "${" not in value and "{{" not in value:
            # A host without a dot is often a container, with a password that guards nothing.
            chosen = "." in host and looks_chosen(value) and not is_stock_password(value)
            sure = (chosen or is_generated(value)) and not _compiled(_NO_REAL_HOST).search(host)
            yield Secret(*match.span(1), "password in an address", sure)
    for match in _compiled(_ADDRESS).finditer(text):
        if _compiled(_ENDPOINT).match(match[0]):
            known = _compiled(_SECRET_PATH).match(text, match.start())
            for step in _compiled(_STEP).finditer(text, match.start() + 4, match.end()):
                if may_be_generated(step[0]):
                    sure = known is not None and known.end() == step.start() and is_generated(step[0])
                    yield Secret(*step.span(), "key in an address", sure)


def _in_commands(text: str, lowered: str) -> Iterator[Secret]:
    for program in _compiled(_PROGRAM).finditer(lowered):
        start, end = program.end(), program.end() + _REACH
        if option := _compiled(_PASSWORD_OPTIONS[program[0]]).search(text, start, end):
            # The search may have stopped in the middle of the value.
            option = option.re.match(text, option.start()) or option
            start, end = _extent(option, whole_quote=True)
            if end - start >= 6 and looks_chosen(value := text[start:end]):
                own = not _compiled(_END_OF_COMMAND).search(text, program.end(), option.start() + 1)
                if own or is_generated(value):
                    yield Secret(start, end, "password in a command", own and is_generated(value))


def _in_cookies(text: str, lowered: str) -> Iterator[Secret]:
    for header in _compiled(_COOKIES).finditer(lowered):
        for cookie in _compiled(_COOKIE).finditer(text, *header.span(1)):
            if may_be_generated(cookie[2]):
                sure = _compiled(_LOGIN_COOKIE).search(cookie[1] or "") and _compiled(_OPAQUE).fullmatch(
                    cookie[2]
                )
                yield Secret(*cookie.span(2), "session cookie", bool(sure) and is_generated(cookie[2]))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Most set-ups need few of these patterns, and compiling them all would slow every start."""
    return re.compile(pattern)
