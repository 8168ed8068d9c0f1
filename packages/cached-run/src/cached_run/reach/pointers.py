"""The words in a text that may be paths. One reader serves every format, of settings and of code."""

import os
import re
from collections.abc import Container
from typing import NamedTuple

from cached_run.command import bare_words, possible_paths
from reran_core.errors import UserError
from reran_core.files import read_bytes
from reran_core.state.conventions import is_report, is_tool_cache

_LARGEST_TEXT = 1024 * 1024
LOOSE = "^"
"""Marks a name in a folder that code works out (`^/x`), and where such a folder may be (`^..`, `^~`)."""
PROGRAM = "!"
"""Marks the name of a program that code starts (`!git`), or is built by (`!cc`)."""
ASSIGNED = "="
"""Marks a folder that a recipe or a script keeps in a variable: `=PREFIX=~/.local`."""
PORT = ":"
"""Marks a port on which a server may listen: `:6379`. Alone, it stands for code that may go to any."""
TIMES = "@"
"""Stands for code that asks when a file was written."""
LISTING = "*"
"""Stands for code that lists a folder."""
LOOKED_FOR = "?"
"""Marks a path of the project that the snapshot leaves out, and that code may test without opening it."""
IN_CACHE = "%"
"""Marks a path in a tool's cache, from that cache's name on: `%.cache/fixtures`."""

SETTINGS = re.compile(
    r"""(?ix) (package|composer|deno|biome|turbo|nx|project|angular|[tj]sconfig.*|.*config)\.json[c5]?
    | .*\.(toml|ini|cfg|mk|cmake|gradle|kts|sbt|properties|bazel|bzl|\w+proj|props|sln|cabal|neon|exs)
    | .*\.(config|workspace)(\.\w+)+ | \.[\w-]+rc(\.\w+)? | \.[\w-]+\.ya?ml | \.(env|flake8|rspec)(\..+)?
    | go\.(mod|work) | (conftest|setup|noxfile)\.py | (requirements|constraints).*\.(txt|in) | pom\.xml
    | (gnumake|make|\.?just|rake|gem|pip|task)file(\..+)? | cmakelists\.txt | meson\.build | package\.swift
    | (pubspec|stack|pnpm-workspace)\.yaml | phpunit\.xml.* | build\.zig(\.zon)? | cabal\.project.*"""
)
CODE = re.compile(
    r"""(?x) .+\.( [cm]?[jt]sx? | pyi? | rb | rs | go | php | p[lm] | lua | c | cc | cpp | hp{0,2} | s?css
    | vue | svelte | proto | (ba|z)?sh | java | kt | scala | cs | swift | ex | dart )"""
)
# Pages, lock files, lists of what to leave out, and recipes that run on another machine.
UNREAD = re.compile(
    r"""(?ix) .*\.(mdx|markdown|adoc|lockb?|sum|map|svg|snap|log|patch|diff|html|pem|crt)
    | .*-lock\.\w+ | \.\w*ignore | \.git.* | .*dockerfile.* | (docker-)?compose.*\.ya?ml
    | cached-run\.config\..*"""
)
# Their rules about imports have `..` and `../*` as patterns.
_LINT_RULES = re.compile("eslint|prettier|biome|oxlint")

_END = r"""\s"'`,;:|&<>()\[\]=\\"""
# Not the dots of a range or of a regular expression, but those of `-I../x`.
_RELATIVE = re.compile(
    rf"\.\.(?:(?<![\w.^*+?\]]\.\.)|(?<=-[A-Za-z]\.\.))(?!(?<=\(\.\.)\))(?:/[^{_END}]*|(?![^{_END}]))"
)
_ABSOLUTE = re.compile(rf"/(?:(?<![\w./<)}}*~$-]/)|(?<=-[A-Za-z]/))[\w.][^{_END}]*")
_IN_HOME = re.compile(rf"~/[^{_END}]+")
_WITH_SPACES = re.compile(r"""(["'])(?:\w+:)?((?:\.\./|~/|/)[^"'\n ]{0,200} [^"'\n]{1,200})\1""")
_UNQUOTED_WITH_SPACES = re.compile(r"(?m)[=:] ?((?:\.\./|~/|/)[\w./-]{1,200} [\w ./-]{1,200})\r?$")
_VARIABLE = re.compile(rf"""(?:\$[{{(]?(?:env[:.])?|env\.|["'])([A-Z][A-Z0-9_]+)\b[}})]?"?(/[^{_END}]*)?""")
# Other ways to read one: `process.env.name`, `$ENV{NAME}`, and a field of pydantic's settings.
_ASKS_ENVIRONMENT = re.compile(
    r"""(?x) (?:process\.env\. | \$ENV\{
    | (?:environ(?:\.get)?|[Gg]etenv|env::var\w{0,3}|\bENV)[\[(]["'])(\w+)"""
)
# As in `{A, B} = process.env` or `schema.parse(process.env)`, where any name in capitals may be one.
_TAKES_ENVIRONMENT = re.compile(r"[=(,] ?process\.env\b(?![.?\[])")
# In a git hook, these variables send git to the project's repository in place of the new one.
_MAKES_REPOSITORY = re.compile(r"""\bgit\W{1,6}init\b""")
_FIELD = re.compile(r"(?m)^ +(\w+): ")
# In a shell, `'a b'/c` is `'a b/c'`.
_HALF_QUOTED = re.compile(rf"""(["'])(?<=\w["'])(/[^{_END}]*)""")
_QUOTED = re.compile(r"""["'`]([^"'`\s]{1,200})(?=["'`])""")
# Whole lines of comment that are no directive, and the files that a line only writes to.
_NOT_READ = re.compile(
    r"""(?mx) ^[ \t]{0,80}(?:\#|//)[ ](?![ ]{0,8}(?:\#cgo|\#?include[ ]?["<]|shellcheck)).*
    | [ \d&]>>?[ ]?(?:'[^'\n]{0,300}'|"[^"\n]{0,300}"(?![,}\]])|[^\s;"']+)
    | (?:append|write)File\w{0,4}\(\\?["'][^"'\n]+(?=["'])(?![^;\n]{0,200}flag)
    | \bopen\(["'][^"'\n]{1,300}["'],[ ]?["'][aw]"""
)
# Code that puts a path together: `join(here, "..", "x")`, `Path(__file__).parents[2] / "x"`, `home() / "x"`.
_THEN = r"""(?:[ )]{0,3}[,/+]\s{0,40}|\){0,3}\.join(?:path)?\()["']/?"""
_JOINED_UP = re.compile(rf"""(?<=\.\.)/?["']{_THEN}""")
_JOINED_DOWN = re.compile(rf"""["']{_THEN}""")
_OWN_FILE = re.compile(
    r"((?:[\w.]{0,20}\(){1,8})__file__\){1,8}((?:\.(?:resolve\(\)|absolute\(\)|parents\[\d\]|parent\b)){0,12})"
)
_HOME = r"""home_?(?:dir)?\(\)|HomeDir\(\)|HOME\b(?<!\wHOME)["']?[\])]?|expanduser\(["']~["']\)"""
_JOINED_TO_HOME = re.compile(rf"(?:{_HOME})(?:{_THEN}|\}}/)")
_TEMP = r"""(?:(?:tmpdir|gettempdir|temp_dir|os\.TempDir)\(\)|["']/tmp/?["'])"""
_JOINED_TO_TOP = re.compile(rf"""["'](~|/[\w./-]{{1,200}})["']{_THEN}""")
_JOINED_TO_TEMP = re.compile(rf"{_TEMP}(?:{_THEN}|\}}/)")
# A name that is joined to a folder which the code has worked out: `ROOT / "x"`, `join(root, "x")`.
_JOINED_NAME = re.compile(
    r"""(?x) (?: (?:[/+][ ]? | (?:[Jj]oin|joinpath|resolve|Path)\((?:[^"'\n]{0,80},[ ]?)?) ["']/? | \}/ )
    (\.?\w[\w./-]{0,200})"""
)
# Unlike an import, this may count from the current folder, even if it leads somewhere from the file's too.
_ABOVE_WHERE_IT_RUNS = re.compile(r"""(?<!import)(?<!require)(?<!mock)\(["']\.\./(\w[\w./-]{0,200})""")
_CONSTANT = re.compile(r"""\b[A-Z][A-Z0-9_]+(?:: ?&?\w+)? ?= ?["'](\.?\w[\w./-]{0,200})["']""")
# Code that asks where an application keeps its files. The application's name stands close by.
_ASKS_APP_FOLDER = re.compile(
    r"""(?x) (?:config|data|cache|state)_(?:local_)?(?:dir|path|home)\( | User(?:Config|Cache)Dir
    | get_app_dir | (?:Platform|App|Project)Dirs | envPaths | XDG_\w+_HOME | xdg[._]\w"""
)
_APP_FOLDERS = (
    *("~/.config", "~/.local/share", "~/.local/state", "~/.cache"),
    *("$XDG_CONFIG_HOME", "$XDG_DATA_HOME", "$XDG_STATE_HOME", "$XDG_CACHE_HOME"),
    *("~/Library/Application Support", "~/Library/Caches"),
)
_NAMES_APP = re.compile(r"""(?:["']|[}E]/)([a-zA-Z][\w.-]{1,40})(?<!_HOME)["'/]""")
_FILE_ADDRESS = re.compile(r"file://|\b(?:sqlite|duckdb)[\w+]{0,20}:(?:///(?=[./~])|//)")
_CLIMBS = re.compile(r"""\.parent|[Dd]ir(?:name)?\(|\.\.["'`/]""")
_ENTERS_FOLDER = re.compile(r"""(?:\bcd|\bpushd|--chdir|changedir ?=) +(?!["']?\.\.)""")
_ASSIGNMENT = re.compile(
    r"""(?m)^(?:export )?([A-Z][A-Z0-9_]+) {0,40}[:?]?= ?"?"""
    rf"""(?:(~|\$[({{]?HOME\b[)}}]?)|(?=/))([^{_END}]*)"""
)
_STARTS_PROGRAM = re.compile(
    r"""(?x) \b(?: run | call | check_(?:call|output) | [Pp]open\w{0,2} | system | which | LookPath
    | (?:spawn|exec)\w{0,8} | Command(?:::new|Context)? | ProcessBuilder )
    \((?:ctx,)?[\s\[(]{0,80}f?["'`](\w[\w.+-]{0,60})["'`\ ]"""
)
# In such code, the name may come to the call by way of a variable or a list.
_CAN_START_PROGRAMS = re.compile(r"subprocess|child_process|execa|os/exec|process::|os\.system|pexpect|Open3")
_MAY_NAME_PROGRAM = re.compile(r"""["'`](\w[\w.+-]{0,60})(?=["'`]| -)""")
_LISTS_PROGRAM = re.compile(r"""= ?[\[(]\s{0,80}["'](\w[\w.+-]{0,60})["'],""")
_SETS_PROGRAM = re.compile(
    r"""(?ix) (?: binary | cmd | command | compiler | executable | formatter | linker | linter
    | program | runner | shell | tool | wrapper ) "?\ ?[=:]\ ?\[?["']?(\w[\w.+-]{0,60})"""
)
_DOCTEST = re.compile(r"(?m)^[ \t]{0,40}>>> (.*)")
# Most tables are long and name no file, which their first lines show.
_START_OF_A_TABLE = 4096
_LISTS_FILES = re.compile(r"""(?m)(?:^|[,;"])(?:\.\.|~)?/\w""")
_INCLUDES_HEADER = re.compile(r"(?m)^(?:// ?)?# {0,8}include ?[<\"]")
_PORT = re.compile(
    r"""(?x) (?: (?:localhost | 127\.0\.0\.1 | 0\.0\.0\.0 | \[::1\]) (?: : | ["'],\ ? )
    | [cC]onnect(?:ion)?\( | (?:port|Port|PORT) (?: :\ ?\w{1,6} | ["']?\]? )
    \ ? (?: [=:,] | \|\| | \?\? )\ ?["']? ) ([1-9]\d{2,4})\b"""
)
_MAY_CONNECT = "amqp connect curl dial fetch grpc http memcache mongo postgres redis request sock sql tcp url"
_IN_GIT = re.compile(r"\.git/(?:hooks/[\w-]+|\w+_HEAD|rebase-\w+|shallow)")
_TESTED_PATH = re.compile(
    r"""(?:exists\w{0,4}|isfile|isdir|[Ss]tat\w{0,4})\(["']([\w./-]+)|["']([\w./-]+)["']\)\.(?:exists|is_)"""
)
_ASKS_TIMES = re.compile(r"st_mtime|getmtime|\.mtime|\.ModTime\(|\.modified\(\)|lastModified\(")
_LISTS_FOLDER = re.compile(r"(?:readdir\w{0,4}|listdir|iterdir|scandir|walk|ReadDir|read_dir|glob)\(.{0,200}")
_BELOW_A_HIDDEN_NAME = re.compile(r"(?<![\w.-])(?=((?:\.\w|__|cache)[\w.-]{0,40})(/\w[\w./-]{0,200}))")
# A tool that is told where to keep its cache rewrites it on each run.
_MOVES_A_CACHE = re.compile(r"(?i)cache[\w-]{0,20}[= ]\S{1,300}")
_ASKS_PYTESTS_CACHE = re.compile(r"""\bcache\.(get|mkdir)\(["'](\w[\w./-]{0,200})["']""")
_WILDCARD = re.compile(r"[*?{$%]")


class Pointer(NamedTuple):
    word: str
    """A path as it is spelled, or `$NAME` with what follows it."""
    is_setting: bool
    """It steers a tool. In code, a word that looks like a path is often only text."""


def read_small_text(file: str) -> str:
    """Empty for a file that is large, binary or unreadable."""
    try:
        data = read_bytes(file, _LARGEST_TEXT)
    except UserError:
        return ""
    return "" if b"\0" in data else os.fsdecode(data)


def pointers_in_file(file: str, names: Container[str] = (), *, is_own: bool = False) -> set[Pointer]:
    """`is_own` is for the project's files. In its dependencies, the faintest signs would add too much."""
    name = os.path.basename(file)
    if UNREAD.fullmatch(name):
        return set()
    text, is_setting = read_small_text(file), bool(SETTINGS.fullmatch(name))
    if name.endswith((".md", ".rst")):
        text = "\n".join(_DOCTEST.findall(text))
    elif name.endswith((".csv", ".jsonl")) and not _LISTS_FILES.search(text, 0, _START_OF_A_TABLE):
        return set()
    elif name in ("package.json", "pnpm-workspace.yaml", "lerna.json"):
        # A workspace's list of its members makes none of them depend on another.
        member = r"""(?:"(?:workspaces|packages)"\s*:\s*\[[^\]]*|(?m:^packages:.*(?:\n[ \t#-].*)*))"""
        text = re.sub(member, lambda found: " ".join(_RELATIVE.findall(found[0])), text)
    found = pointers_in(text, is_setting=is_setting, names=names)
    if CODE.fullmatch(name) or text.startswith("#!"):
        found |= (
            _loose_pointers(text, is_own)
            | _app_folders(text)
            | _started_programs(text, is_own)
            | _asked_variables(text)
        )
        found |= _unopened_files(text) if is_own else set()
    if is_setting or (is_own and name.endswith((".json", ".yaml", ".yml"))):
        found |= {Pointer(PROGRAM + program, False) for program in _SETS_PROGRAM.findall(text)}
    # What a script or a recipe does above its folder matters only if the check runs it.
    if _LINT_RULES.search(name) or re.search(r"(?i)file$|package\.json|\.mk$", name):
        return {each for each in found if not is_upward(each.word)}
    return found


def pointers_in(text: str, *, is_setting: bool, names: Container[str] = ()) -> set[Pointer]:
    """`names` are first parts that make a path of a word which has no `..` or `/` in front."""
    text = _NOT_READ.sub(" ", text)
    text = _FILE_ADDRESS.sub(" ", text)
    text = _HALF_QUOTED.sub(r"\2\1", text)
    joined = _JOINED_UP.sub("/", _spell_out_climbs(text))
    words = {*_RELATIVE.findall(joined), *_ABSOLUTE.findall(text), *_IN_HOME.findall(text)}
    if is_setting and joined != text:
        # There, `"..", "x"` may be a list of two folders.
        words.update(_RELATIVE.findall(text))
    words.update(path for _, path in _WITH_SPACES.findall(text))
    words.update(_UNQUOTED_WITH_SPACES.findall(text))
    words.update(f"${name}{rest}" for name, rest in _VARIABLE.findall(text))
    for joins, folders in (
        (_JOINED_TO_HOME, ["~"]),
        (_JOINED_TO_TEMP, ["/tmp", "$TMPDIR"]),
        (_JOINED_TO_TOP, []),
    ):
        for start in joins.finditer(text):
            below = _IN_HOME.match("~/" + _JOINED_DOWN.sub("/", text[start.end() : start.end() + 200]))
            words.update(folder + below[0][1:] for folder in folders or [start[1]] if below)
    spelled = possible_paths(bare_words(text)) if is_setting and (names or "/../" in text) else []
    words.update(word for word in spelled if re.match(r"\w[^$]*/\.\./", word))
    for word in (*spelled, *_QUOTED.findall(text)) if names else ():
        # The name in `./a/b`, `<rootDir>/a/b` or `workspace:a@1`.
        parts = re.sub(r"^(\./|/|[^/]*[>}]/|\w+:)|(?<=\w)@[^/]*$", "", word).split("/")
        if word in names or parts[0] in names or "/".join(parts[:2]) in names:
            words.add("/".join(parts))
    words.update(LOOKED_FOR + path for path in _IN_GIT.findall(text))
    words.update(PORT + port for port in _PORT.findall(text))
    words.update([PORT] if any(map(text.lower().__contains__, _MAY_CONNECT.split())) else ())
    words.update(f"{ASSIGNED}{name}={home and '~'}{rest}" for name, home, rest in _ASSIGNMENT.findall(text))
    words = set(map(_fixed_part, words))
    is_search_path = is_setting or "sys.path" in text
    entered = _ENTERS_FOLDER.search(text) if is_search_path else None
    # After `cd build`, `..` only leads back.
    if not is_search_path or (entered and not _RELATIVE.search(text, 0, entered.start())):
        listed = _RELATIVE.findall(" ".join(_LISTS_FOLDER.findall(joined))) if ".." in joined else []
        words = {word for word in words if not is_upward(word)} | set(map(_fixed_part, listed))
    return {Pointer(word, is_setting or is_upward(word)) for word in words if word.strip("/")}


def _spell_out_climbs(text: str) -> str:
    """Python's ways to name a folder above the file, as a relative path in quotes."""

    def spelled(found: re.Match[str]) -> str:
        steps = found[0].count("dirname(") + found[0].count(".parent")
        steps += sum(map(int, re.findall(r"\[(\d)", found[2])))
        return f'"{"/".join([".."] * (steps - 1))}"' if steps > 1 else found[0]

    return (_OWN_FILE.sub(spelled, text) if "__file__" in text else text).replace("os.pardir", '".."')


def _loose_pointers(code: str, is_own: bool) -> set[Pointer]:
    starts = [start for start, sign in (("..", _CLIMBS), ("~", _HOME)) if re.search(sign, code)]
    starts += ["tmp"] if is_own and re.search(_TEMP, code) else []
    names = _JOINED_NAME.findall(_JOINED_DOWN.sub("/", _NOT_READ.sub(" ", code)))
    names += _CONSTANT.findall(code) + _ABOVE_WHERE_IT_RUNS.findall(code)
    return {Pointer(LOOSE + word, False) for word in (*starts, *(f"/{name}" for name in names))}


def _app_folders(code: str) -> set[Pointer]:
    nearby = [code[each.start() : each.end() + 200] for each in _ASKS_APP_FOLDER.finditer(code)]
    names = _NAMES_APP.findall(" ".join(nearby)) + _CONSTANT.findall(code) if nearby else []
    return {Pointer(f"{folder}/{name}", False) for folder in _APP_FOLDERS for name in names}


def _unopened_files(code: str) -> set[Pointer]:
    """What code can learn of the project's files without a watch seeing it."""
    paths = (os.path.normpath("".join(found)) for found in _TESTED_PATH.findall(code))
    words = [LOOKED_FOR + path for path in paths if is_report(path.split("/")[0].encode(), [b".git"])]
    words += [word for word, sign in ((TIMES, _ASKS_TIMES), (LISTING, _LISTS_FOLDER)) if sign.search(code)]
    words += (
        f"{IN_CACHE}.pytest_cache/{'v' if call == 'get' else 'd'}/{key}"
        for call, key in _ASKS_PYTESTS_CACHE.findall(code)
    )
    return {Pointer(word, False) for word in words} | cache_pointers(code)


def cache_pointers(text: str) -> set[Pointer]:
    paths = _BELOW_A_HIDDEN_NAME.findall(
        _JOINED_DOWN.sub("/", _MOVES_A_CACHE.sub(" ", _NOT_READ.sub(" ", text)))
    )
    homes = (b"node_modules", b".next")
    named = (
        name + rest for name, rest in paths if any(is_tool_cache(home, name.encode(), ()) for home in homes)
    )
    return {Pointer(IN_CACHE + path, False) for path in named}


def _started_programs(code: str, is_own: bool) -> set[Pointer]:
    names = _STARTS_PROGRAM.findall(code)
    if _CAN_START_PROGRAMS.search(code):
        names += (_MAY_NAME_PROGRAM if is_own else _LISTS_PROGRAM).findall(code)
    names += ["cc"] if _INCLUDES_HEADER.search(code) else []
    return {Pointer(PROGRAM + name, False) for name in names}


def _asked_variables(code: str) -> set[Pointer]:
    names = _ASKS_ENVIRONMENT.findall(code)
    names += re.findall(r"\b[A-Z][A-Z0-9_]+\b", code) if _TAKES_ENVIRONMENT.search(code) else []
    names += ["GIT_DIR", "GIT_INDEX_FILE"] if _MAKES_REPOSITORY.search(code) else []
    if "BaseSettings" in code:
        prefixes = ["", *re.findall(r"""env_prefix ?= ?["'](\w+)""", code)]
        names += [(prefix + name).upper() for prefix in prefixes for name in _FIELD.findall(code)]
    # `_VARIABLE` has those that a path follows, and the whole of such a folder may be far more.
    spelled = {name for name, _ in _VARIABLE.findall(code)} if names else ()
    return {Pointer(f"${name}", False) for name in names if name not in spelled}


def is_upward(word: str) -> bool:
    """Whether the word names a folder above, and nothing in it."""
    return word.startswith("..") and not word.strip("./")


def _fixed_part(word: str) -> str:
    """The folder before a wildcard or a computed part."""
    wildcard = _WILDCARD.search(word, 1)
    return word[: wildcard.start()].rpartition("/")[0] if wildcard else word.removesuffix("/...").rstrip("}")
