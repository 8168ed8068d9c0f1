"""The pointers in a whole file. Code shows more than paths: what it starts, asks for and puts together."""

import os
import re
from collections.abc import Container

from cached_run.reach.pointers import (
    HOME,
    JOINED_DOWN,
    LISTS_FOLDER,
    NOT_READ,
    RELATIVE,
    TEMP,
    VARIABLE,
    Pointer,
    PointerKind,
    is_upward,
    pointers_in,
    pointers_of,
)
from cached_run.reach.texts import ASKS_TIMES, CODE, SETTINGS, UNREAD, read_small_text
from reran_core.state.conventions import is_report, is_tool_cache

# Their rules about imports have `..` and `../*` as patterns.
_LINT_RULES = re.compile("eslint|prettier|biome|oxlint")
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
    | get_app_dir | (?:Platform|App|Project)Dirs | envPaths | XDG_\w+HOME | xdg[._]\w"""
)
_APP_FOLDERS = (
    *("~/.config", "~/.local/share", "~/.local/state", "~/.cache"),
    *("$XDG_CONFIG_HOME", "$XDG_DATA_HOME", "$XDG_STATE_HOME", "$XDG_CACHE_HOME"),
    *("~/Library/Application Support", "~/Library/Caches"),
)
_NAMES_APP = re.compile(r"""(?:["']|[}E]/)([a-zA-Z][\w.-]{1,40})(?<!_HOME)["'/]""")
_CLIMBS = re.compile(r"""\.parent|[Dd]ir(?:name)?\(|\.\.["'`/]""")
_STARTS_PROGRAM = re.compile(
    r"""(?x) \b(?: run | call | check_(?:call|output) | [Pp]open\w{0,2} | system | which | LookPath
    | (?:spawn|exec)\w{0,8} | Command(?:::new|Context)? | ProcessBuilder )
    \((?:ctx,)?[\s\[(]{0,80}f?["'`](\w[\w.+-]{0,60})["'`\ ]"""
)
# In such code, the name may come to the call by way of a variable or a list.
_CAN_START_PROGRAMS = re.compile(r"subprocess|child_process|execa|os/exec|process::|os\.system|pexpect|Open3")
_MAY_NAME_PROGRAM = re.compile(r"""["'`](\w[\w.+-]{0,60})(?=["'`]| -)""")
_LISTS_PROCESSES = re.compile(r"""process_iter|psutil\.pids|["']/proc(/\*|/?["'])|ps-list|find-process""")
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
_TESTED_PATH = re.compile(
    r"""(?:exists\w{0,4}|isfile|isdir|[Ss]tat\w{0,4})\(["']([\w./-]+)|["']([\w./-]+)["']\)\.(?:exists|is_)"""
)
_GLOB_BY_NAME = re.compile(r"""\bglob\w{0,4}\(["']([\w.][\w./-]{0,80}\*[\w./*-]{0,80})["']""")
_BELOW_A_HIDDEN_NAME = re.compile(r"(?<![\w.-])(?=((?:\.\w|__|cache)[\w.-]{0,40})(/\w[\w./-]{0,200}))")
# A tool that is told where to keep its cache rewrites it on each run.
_MOVES_A_CACHE = re.compile(r"(?i)cache[\w-]{0,20}[= ]\S{1,300}")
_ASKS_PYTESTS_CACHE = re.compile(r"""\bcache\.(get|mkdir)\(["'](\w[\w./-]{0,200})["']""")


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
        text = re.sub(member, lambda found: " ".join(RELATIVE.findall(found[0])), text)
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
        found |= pointers_of(PointerKind.PROGRAM, _SETS_PROGRAM.findall(text))
    # What a script or a recipe does above its folder matters only if the check runs it.
    if _LINT_RULES.search(name) or re.search(r"(?i)file$|package\.json|\.mk$", name):
        return {each for each in found if each.kind is not PointerKind.PATH or not is_upward(each.word)}
    return found


def _loose_pointers(code: str, is_own: bool) -> set[Pointer]:
    starts = [start for start, sign in (("..", _CLIMBS), ("~", HOME)) if re.search(sign, code)]
    starts += ["tmp"] if is_own and re.search(TEMP, code) else []
    names = _JOINED_NAME.findall(JOINED_DOWN.sub("/", NOT_READ.sub(" ", code)))
    names += _CONSTANT.findall(code) + _ABOVE_WHERE_IT_RUNS.findall(code)
    return pointers_of(PointerKind.LOOSE_FOLDER, starts) | pointers_of(PointerKind.LOOSE_NAME, names)


def _app_folders(code: str) -> set[Pointer]:
    nearby = [code[each.start() : each.end() + 200] for each in _ASKS_APP_FOLDER.finditer(code)]
    names = _NAMES_APP.findall(" ".join(nearby)) + _CONSTANT.findall(code) if nearby else []
    return {Pointer(f"{folder}/{name}") for folder in _APP_FOLDERS for name in names}


def _unopened_files(code: str) -> set[Pointer]:
    """What code can learn of the project's files without a watch seeing it."""
    paths = (os.path.normpath("".join(found)) for found in _TESTED_PATH.findall(code))
    reports = (path for path in paths if is_report(path.split("/")[0].encode(), [b".git"]))
    cached = (
        f".pytest_cache/{'v' if call == 'get' else 'd'}/{key}"
        for call, key in _ASKS_PYTESTS_CACHE.findall(code)
    )
    signs = ((PointerKind.TIMES, ASKS_TIMES), (PointerKind.LISTING, LISTS_FOLDER))
    return (
        pointers_of(PointerKind.LOOKED_FOR, (*reports, *_GLOB_BY_NAME.findall(code)))
        | pointers_of(PointerKind.IN_CACHE, cached)
        | {Pointer("", kind=kind) for kind, sign in signs if sign.search(code)}
        | cache_pointers(code)
    )


def cache_pointers(text: str) -> set[Pointer]:
    paths = _BELOW_A_HIDDEN_NAME.findall(
        JOINED_DOWN.sub("/", _MOVES_A_CACHE.sub(" ", NOT_READ.sub(" ", text)))
    )
    homes = (b"node_modules", b".next")
    named = (
        name + rest for name, rest in paths if any(is_tool_cache(home, name.encode(), ()) for home in homes)
    )
    return pointers_of(PointerKind.IN_CACHE, named)


def _started_programs(code: str, is_own: bool) -> set[Pointer]:
    names = _STARTS_PROGRAM.findall(code)
    if _CAN_START_PROGRAMS.search(code):
        names += (_MAY_NAME_PROGRAM if is_own else _LISTS_PROGRAM).findall(code)
    names += ["ps"] if _LISTS_PROCESSES.search(code) else []
    names += ["cc"] if _INCLUDES_HEADER.search(code) else []
    return pointers_of(PointerKind.PROGRAM, names)


def _asked_variables(code: str) -> set[Pointer]:
    names = _ASKS_ENVIRONMENT.findall(code)
    names += re.findall(r"\b[A-Z][A-Z0-9_]+\b", code) if _TAKES_ENVIRONMENT.search(code) else []
    names += ["GIT_DIR", "GIT_INDEX_FILE"] if _MAKES_REPOSITORY.search(code) else []
    if "BaseSettings" in code:
        prefixes = ["", *re.findall(r"""env_prefix ?= ?["'](\w+)""", code)]
        names += [(prefix + name).upper() for prefix in prefixes for name in _FIELD.findall(code)]
    # `VARIABLE` has those that a path follows, and the whole of such a folder may be far more.
    spelled = {name for name, _ in VARIABLE.findall(code)} if names else ()
    return {Pointer(f"${name}") for name in names if name not in spelled}
