"""The words in a text that may be paths. One reader serves every format, of settings and of code."""

import re
from collections.abc import Container, Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from cached_run.command import bare_words, possible_paths

_END = r"""\s"'`,;:|&<>()\[\]=\\"""
# Not the dots of a range or of a regular expression, but those of `-I../x`.
RELATIVE = re.compile(
    rf"\.\.(?:(?<![\w.^*+?\]]\.\.)|(?<=-[A-Za-z]\.\.))(?!(?<=\(\.\.)\))(?:/[^{_END}]*|(?![^{_END}]))"
)
_ABSOLUTE = re.compile(rf"/(?:(?<![\w./<)}}*~$-]/)|(?<=-[A-Za-z]/))[\w.][^{_END}]*")
_IN_HOME = re.compile(rf"~/[^{_END}]+")
_WITH_SPACES = re.compile(r"""(["'])(?:\w+:)?((?:\.\./|~/|/)[^"'\n ]{0,200} [^"'\n]{1,200})\1""")
_UNQUOTED_WITH_SPACES = re.compile(r"(?m)[=:] ?((?:\.\./|~/|/)[\w./-]{1,200} [\w ./-]{1,200})\r?$")
VARIABLE = re.compile(rf"""(?:\$[{{(]?(?:env[:.])?|env\.|["'])([A-Z][A-Z0-9_]+)\b[}})]?"?(/[^{_END}]*)?""")
# In a shell, `'a b'/c` is `'a b/c'`.
_HALF_QUOTED = re.compile(rf"""(["'])(?<=\w["'])(/[^{_END}]*)""")
_QUOTED = re.compile(r"""["'`]([^"'`\s]{1,200})(?=["'`])""")
# Whole lines of comment that are no directive, and the files that a line only writes to.
NOT_READ = re.compile(
    r"""(?mx) ^[ \t]{0,80}(?:\#|//)[ ](?![ ]{0,8}(?:\#cgo|\#?include[ ]?["<]|shellcheck)).*
    | [ \d&]>>?[ ]?(?:'[^'\n]{0,300}'|"[^"\n]{0,300}"(?![,}\]])|[^\s;"']+)
    | (?:append|write)File\w{0,4}\(\\?["'][^"'\n]+(?=["'])(?![^;\n]{0,200}flag)
    | \bopen\(["'][^"'\n]{1,300}["'],[ ]?["'][aw]"""
)
# Code that puts a path together: `join(here, "..", "x")`, `Path(__file__).parents[2] / "x"`, `home() / "x"`.
_THEN = r"""(?:[ )]{0,3}[,/+]\s{0,40}|\){0,3}\.join(?:path)?\()["']/?"""
_JOINED_UP = re.compile(rf"""(?<=\.\.)/?["']{_THEN}""")
JOINED_DOWN = re.compile(rf"""["']{_THEN}""")
_OWN_FILE = re.compile(
    r"((?:[\w.]{0,20}\(){1,8})__file__\){1,8}((?:\.(?:resolve\(\)|absolute\(\)|parents\[\d\]|parent\b)){0,12})"
)
HOME = r"""home_?(?:dir)?\(\)|HomeDir\(\)|HOME\b(?<!\wHOME)["']?[\])]?|expanduser\(["']~["']\)"""
_JOINED_TO_HOME = re.compile(rf"(?:{HOME})(?:{_THEN}|\}}/)")
TEMP = r"""(?:(?:tmpdir|gettempdir|temp_dir|os\.TempDir)\(\)|["']/tmp/?["'])"""
_JOINED_TO_TOP = re.compile(rf"""["'](~|/[\w./-]{{1,200}})["']{_THEN}""")
_JOINED_TO_TEMP = re.compile(rf"{TEMP}(?:{_THEN}|\}}/)")
_FILE_ADDRESS = re.compile(
    r"(?:file|unix)://|\bunix:(?=/)|\b(?:sqlite|duckdb)[\w+]{0,20}:(?:///(?=[./~])|//)"
)
_ENTERS_FOLDER = re.compile(r"""(?:\bcd|\bpushd|--chdir|changedir ?=) +(?!["']?\.\.)""")
_ASSIGNMENT = re.compile(
    r"""(?m)^(?:export )?([A-Z][A-Z0-9_]+) {0,40}[:?]?= ?"?"""
    rf"""(?:(~|\$[({{]?HOME\b[)}}]?)|(?=/))([^{_END}]*)"""
)
_PORT = re.compile(
    r"""(?x) (?: (?:localhost | 127\.0\.0\.1 | 0\.0\.0\.0 | \[::1\]) (?: : | ["'],\ ? )
    | [cC]onnect(?:ion)?\( | (?:port|Port|PORT) (?: :\ ?\w{1,6} | ["']?\]? )
    \ ? (?: [=:,] | \|\| | \?\? )\ ?["']? ) ([1-9]\d{2,4})\b"""
)
_IN_GIT = re.compile(r"\.git/(?:hooks/[\w-]+|\w*HEAD\b|rebase-\w+|shallow)")
LISTS_FOLDER = re.compile(
    r"(?:(?:read|open|list|iter|scan|read_)dir|ReadDir|Readdir|[wW]alk|[gG]lob)\w{0,5}\(.{0,200}"
    r"|(?:go:embed .{0,200}[*?[]|include_dir!|RustEmbed).{0,200}"
)
_WILDCARD = re.compile(r"[*?{$%]")


class PointerKind(IntEnum):
    PATH = auto()
    """A path as it is spelled, or `$NAME` with what follows it."""
    LOOSE_NAME = auto()
    """A name in a folder that code works out."""
    LOOSE_FOLDER = auto()
    """Where such a folder may be: `..`, `~` or `tmp`."""
    PROGRAM = auto()
    """The name of a program that code starts, or is built by."""
    ASSIGNED = auto()
    """A folder that a recipe or a script keeps in a variable: `PREFIX=~/.local`."""
    PORT = auto()
    """A port on which a server may listen."""
    LOOKED_FOR = auto()
    """A path of the project that the snapshot leaves out, and that code may test without opening it."""
    IN_CACHE = auto()
    """A path in a tool's cache, from that cache's name on: `.cache/fixtures`."""
    TIMES = auto()
    """Code asks for a file's times, or for extended attributes, whose change moves only those times."""
    LISTING = auto()
    """Code lists a folder."""


class Pointer(NamedTuple):
    word: str
    is_setting: bool = False
    """It steers a tool. In code, a word that looks like a path is often only text."""
    kind: PointerKind = PointerKind.PATH


def pointers_of(kind: PointerKind, words: Iterable[str]) -> set[Pointer]:
    return {Pointer(word, kind=kind) for word in words}


def pointers_in(text: str, *, is_setting: bool, names: Container[str] = ()) -> set[Pointer]:
    """`names` are first parts that make a path of a word which has no `..` or `/` in front."""
    text = _readable(text)
    in_git = _IN_GIT.findall(JOINED_DOWN.sub("/", text)) if ".git" in text else []
    assigned = (f"{name}={home and '~'}{rest}" for name, home, rest in _ASSIGNMENT.findall(text))
    return (
        {Pointer(word, is_setting or is_upward(word)) for word in _paths(text, is_setting, names)}
        | pointers_of(PointerKind.LOOKED_FOR, in_git)
        | pointers_of(PointerKind.PORT, _PORT.findall(text))
        | pointers_of(PointerKind.ASSIGNED, map(_fixed_part, assigned))
    )


def paths_in(text: str) -> set[str]:
    """For a log or a wrapper, of which nothing else is wanted."""
    return _paths(_readable(text), False, ())


def _readable(text: str) -> str:
    return _HALF_QUOTED.sub(r"\2\1", _FILE_ADDRESS.sub(" ", NOT_READ.sub(" ", text)))


def _paths(text: str, is_setting: bool, names: Container[str]) -> set[str]:
    joined = _JOINED_UP.sub("/", _spell_out_climbs(text))
    words = {*RELATIVE.findall(joined), *_ABSOLUTE.findall(text), *_IN_HOME.findall(text)}
    if is_setting and joined != text:
        # There, `"..", "x"` may be a list of two folders.
        words.update(RELATIVE.findall(text))
    words.update(path for _, path in _WITH_SPACES.findall(text))
    words.update(_UNQUOTED_WITH_SPACES.findall(text))
    words.update(f"${name}{rest}" for name, rest in VARIABLE.findall(text))
    for joins, folders in (
        (_JOINED_TO_HOME, ["~"]),
        (_JOINED_TO_TEMP, ["/tmp", "$TMPDIR"]),
        (_JOINED_TO_TOP, []),
    ):
        for start in joins.finditer(text):
            below = _IN_HOME.match("~/" + JOINED_DOWN.sub("/", text[start.end() : start.end() + 200]))
            words.update(folder + below[0][1:] for folder in folders or [start[1]] if below)
    spelled = possible_paths(bare_words(text)) if is_setting and (names or "/../" in text) else []
    words.update(word for word in spelled if re.match(r"\w[^$]*/\.\./", word))
    for word in (*spelled, *_QUOTED.findall(text)) if names else ():
        # The name in `./a/b`, `<rootDir>/a/b` or `workspace:a@1`.
        parts = re.sub(r"^(\./|/|[^/]*[>}]/|\w+:)|(?<=\w)@[^/]*$", "", word).split("/")
        if word in names or parts[0] in names or "/".join(parts[:2]) in names:
            words.add("/".join(parts))
    words = set(map(_fixed_part, words))
    is_search_path = is_setting or "sys.path" in text
    entered = _ENTERS_FOLDER.search(text) if is_search_path else None
    # After `cd build`, `..` only leads back.
    if not is_search_path or (entered and not RELATIVE.search(text, 0, entered.start())):
        listed = RELATIVE.findall(" ".join(LISTS_FOLDER.findall(joined))) if ".." in joined else []
        words = {word for word in words if not is_upward(word)} | set(map(_fixed_part, listed))
    return {word for word in words if word.strip("/")}


def _spell_out_climbs(text: str) -> str:
    """Python's ways to name a folder above the file, as a relative path in quotes."""

    def spelled(found: re.Match[str]) -> str:
        steps = found[0].count("dirname(") + found[0].count(".parent")
        steps += sum(map(int, re.findall(r"\[(\d)", found[2])))
        return f'"{"/".join([".."] * (steps - 1))}"' if steps > 1 else found[0]

    return (_OWN_FILE.sub(spelled, text) if "__file__" in text else text).replace("os.pardir", '".."')


def is_upward(word: str) -> bool:
    """Whether the word names a folder above, and nothing in it."""
    return word.startswith("..") and not word.strip("./")


def _fixed_part(word: str) -> str:
    """The folder before a wildcard or a computed part."""
    wildcard = _WILDCARD.search(word, 1)
    return word[: wildcard.start()].rpartition("/")[0] if wildcard else word.removesuffix("/...").rstrip("}")
