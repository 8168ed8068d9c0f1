"""Passwords that look like words, so that only their place tells them from a variable, a type or a sample.

Such a find never blocks.
"""

import re
from functools import lru_cache

from reran_core.secrets.values import Secret, is_literal, is_sample, matches

# One of several, unlike `PASSWORD_FILE`.
WHICH_PASSWORD = r"password(?:_?\d\d?|_(?:prod|production|live|staging|dev|local|old|new))"
PASSWORD = (
    rf"(?:passw(?:or)?d|passphrase|[a-z]_(?:pass|pwd?)|(?:pg|db|ssh|require|--)pass|;pwd|{WHICH_PASSWORD})\Z"
)
CREDENTIAL = (
    r"(?:(?:api|access|secret|private|account|auth|licen[cs]e|app|admin|master|encryption|signing|subscription)"
    r"[ _-]?key|token|secret|credentials?|bearer|authorization\W{1,5}basic)\Z"
)
NO_SECRET = (
    r"(?:public|publishable|anon|page|pagination|next|continuation|cursor|sync|resume|csrf|xsrf|idempotency|cache)"
    r"[ _-]?(?:api[ _-]?)?[a-z]+\Z"
)
# A variable such as `STRIPE_KEY` holds a credential, unless its name says what else the key is for.
_OTHER_KEY = (
    r"(?:bucket|config|context|dedup|entity|field|file|foreign|group|hash|hot|id|index|issue|lock|lookup|map"
    r"|meta|object|order|partition|prefix|primary|project|query|range|routing|row|s3|settings?|shard|shortcut"
    r"|sort|state|storage|tag|unique)_key\Z"
)
FLAG = r"(?<![\w-])--[\w-]*\Z"

# A value with one of these among its words names a credential, or speaks of one.
_NAMING = "auth|bearer|creds?|credentials?|hash|hashed|jwt|keys?|pass|passphrase|pwd?|secrets?|tokens?"
# Types, keywords, the usual names of variables, a setting's states, and the passwords of manuals and images.
_COMMON = """
    any array async auto await base bool boolean buffer byte bytes char data default dict else false field
    float func function hidden input int integer item lambda list map never new nil none not null number
    object option optional param params raw ref req request response result return self str string text this
    true type uint undefined unknown val value var varchar void
    absent basic blank correct current denied disabled empty enabled error failed filtered found ignore
    incorrect inherit latest masked missing no off ok on plain present prompt provided read
    required same set short unchanged unset valid weak write yes
    admin anonymous api app bad bar baz change ci db dev development docker elastic email foo good grafana
    guest hello it keycloak local localhost login me minio mongo mysql my name old other postgres postgresql
    prod production qwerty rabbitmq redis root secure some strong super test the user username very world
"""
_COMMON_WORDS = frozenset(_COMMON.split())
_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+"
_NO_VALUE = r"^[-/!*&#?:=]|^\W+$|^[A-Z]+(?:_[A-Z\d]+)+$|^\d+:\d+$|[{}]|(?i:passw)"

_SETS = r"""(?:\\?["'`])?[*]{0,2}[ \t]{0,40}(?::[ ]&?[\w.]{1,20}[ ]=|:=|=>|[:=])(?:\*\*)?[ \t]{0,40}"""
_VALUE_FIELD = r"""["']?,?\s{1,40}["']?value["']?[:=][ ]?"""
_GIVEN = (
    rf"""(?:(?P<sets>{_SETS}|{_VALUE_FIELD})|(?P<listed>["'],[ ]?)|(?P<tag>>)"""
    r"""|(?P<cell>[ ]{1,40}\|[ ])|`?[ ](?P<told>is:?[ ])?)"""
    r"""(?:\\?(?P<quote>["'`])(?P<quoted>[^\s"'`\\,;)+][^\n"'`\\]{3,100}+)\\?(?P=quote)(?!\w)"""
    r"""|(?P<bare>[^\s"'`\\,;&|(){}\[\]<>]{4,100}+))"""
)
_END_OF_LINE = r"[ \t]{0,40}(?:[\r\n]|\Z|\\n|[ ]\#)"
_END_OF_ITEM = r"""[,;)"'`]|[ ]?\}|[ ][\w-]{1,30}[:=]"""
_END_OF_ARGUMENT = r"""[\s;&"'`]|\Z"""
# Before a setting's name stands only an indent, or what a search, a diff or a numbered view puts there.
OPENS_A_LINE = r"(?:\A|[\n\t:+→-]|[ ][ ])[ ]?(?!self\.|this\.)[\w.-]+\Z"
_DECLARES = r"(?:\b(?:const|let|var) |self\.|this\.)\w+\Z"
_OPENS_A_ROW = r"(?:\A|[\n\t:+→])\| [\w ]+\Z"
_WITHOUT_EQUALS = r"(?:\blogin \S+\s+password|requirepass|(?:\A|\s)env \w+)\Z"
_DESCRIBES = r"(?:ed|ing|ble|ive|ory|ary|al|ly|ent|long)\.?\Z"
_IN_SQL = r"""identified(?:[ ]with[ ]\w{1,40})?[ ]by[ ]["']([^\n"']{4,100})["']"""


@lru_cache(maxsize=4096)
def may_be_password(value: str) -> bool:
    """Whether a value that is given as a password is neither code nor a sample."""
    if is_sample(value) or not is_literal(value) or re.search(_NO_VALUE, value):
        return False
    words = [word.lower() for word in re.findall(_WORD, value)]
    is_a_name = any(re.fullmatch(_NAMING, word) for word in words)
    return not words or not (is_a_name or all(map(is_common, words)))


def is_common(word: str) -> bool:
    """Whether it is one of the words above, or two of them, as `rootpass` is."""
    halves = ((word[:at], word[at:]) for at in range(2, min(len(word), 12)))
    return word in _COMMON_WORDS or any(
        all(half in _COMMON_WORDS or re.fullmatch(_NAMING, half) for half in pair) for pair in halves
    )


def is_a_services_key(name: str) -> bool:
    """Whether a variable of this name, in small letters, may hold the key to something."""
    return name.endswith("_key") and not re.search(f"(?<![a-z]){_OTHER_KEY}|{NO_SECRET}", name)


def word_after(text: str, lowered: str, cue: re.Match[str]) -> Secret | None:
    """The password that follows a name, such as `password` or `api_key`."""
    at = cue.end()
    if not (given := re.compile(_GIVEN).match(text, at)):
        return None
    name = lowered[max(at - 60, 0) : at]
    is_short = (
        given["sets"] and given["quote"] in ("'", '"') and re.search(r"""(?:^|[\s"'{])(?:pass|pwd)\Z""", name)
    )
    is_short = is_short or (given["sets"] == "=" and re.search(r"(?:^|\s)pass\Z", name))
    is_password = bool(is_short or re.search(PASSWORD, name))
    is_variable = text[cue.start() : at].isupper()
    is_key = is_variable and given["sets"] == "=" and is_a_services_key(name)
    if not (is_password or is_key) and (not re.search(CREDENTIAL, name) or re.search(NO_SECRET, name)):
        return None
    start, end = given.span("quoted" if given["quote"] else "bare")
    if not _is_a_value(given, name, is_password=is_password, is_variable=is_variable):
        return None
    value = text[start:end].removesuffix(".")
    # Tests give their tokens such names as `first-user`, and code its keys such names as `userId`.
    is_chosen = is_password or (name.endswith("_secret") and "_" not in value)
    is_one = (is_chosen or value.isalpha()) and may_be_password(value.removeprefix("@"))
    return Secret(start, end, "password", False) if is_one else None


def _is_a_value(given: re.Match[str], name: str, *, is_password: bool, is_variable: bool) -> bool:
    """Whether the text around it is that of a setting or a command, and not a sentence or an expression."""

    def is_before(pattern: str) -> bool:
        return bool(re.compile(pattern).match(given.string, given.end()))

    if given["tag"]:
        return is_before("</")
    if re.search(FLAG, name) and not given[0].startswith(("`", " is ")):
        # A program's help has `--password TEXT`, and then a gap.
        is_named_only = (given["bare"] or "").isupper() or is_before("[ ]{2}")
        return not is_named_only and (bool(given["quote"]) or is_before(_END_OF_ARGUMENT))
    if given["listed"]:
        return is_variable and bool(given["quote"])
    if given["cell"]:
        return is_password and is_before(r"[ ]{1,40}\|") and bool(re.search(_OPENS_A_ROW, name))
    if given["told"] and (word := given["bare"]):
        is_last = word.endswith(".") or is_before(_END_OF_LINE)
        return is_password and is_last and word.rstrip(".").isalpha() and not re.search(_DESCRIBES, word)
    if not given["sets"]:
        return is_password and bool(given["quote"] or re.search(_WITHOUT_EQUALS, name))
    if given["quote"]:
        return True
    if given["sets"] == "=" and is_before(_END_OF_ARGUMENT):
        return True
    if is_before(_END_OF_LINE):
        return bool(re.search(OPENS_A_LINE, name)) or (is_password and not re.search(_DECLARES, name))
    return is_password and given["bare"].isalpha() and given["bare"][1:].islower() and is_before(_END_OF_ITEM)


def in_sql(lowered: str) -> list[Secret]:
    found = matches(_IN_SQL, lowered)
    return [Secret(*match.span(1), "password", False) for match in found if may_be_password(match[1])]
