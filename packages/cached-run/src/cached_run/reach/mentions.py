"""Whether code may use a variable, a file's times or a folder's entries.

Every program is handed these, and no trace shows which it uses. But a trace shows all the code.
"""

import contextlib
import os
import re
from collections.abc import Collection, Iterable
from itertools import accumulate

from cached_run.reach.texts import AMONG_PACKAGES, ASKS_TIMES, CODE
from cached_run.store.runs import TERMINAL
from reran_core.state.roots import is_within

# These count only in the project's own code, since every test runner and most libraries do the same.
_USES_WITHOUT_NAMING = {
    "OLDPWD": rb"(?:\bcd |(?<!\S)~)-(?![\w-])",
    "PATH": rb"""["'.$]PATH\b|\$\{PATH\b|get_exec_path""",
    TERMINAL: rb"(?i)is_?(?:a?tty|terminal)|ModeCharDevice|/dev/tty|-t 0\b|\b(?:tput|s?tty)\b",
}
_ONLY_IN_OWN_CODE = ("PATH", TERMINAL)
# Any use of the variables but asking for one or setting one. No search can follow a copy to where it goes.
_SCANS_VARIABLES = rb"""(?x) (?<!\ in\ )(?<!patch\.dict\() (?:
        (?: process(?:["']\))? | import\.meta | Bun )\.env\b (?! \??\. | \[ )
        | \b\w{1,40}\.environb?\b (?! \[ | \.(?:get|pop|setdefault|update)\( ) )
    | environb?\.(?:items|keys|values)\( | env\.toObject\( | expandvars | ExpandEnv | envsubst
    | (?<!process)(?<!process\ ) (?: from\ ? | =\ ?require\( ) ["'](?:node:)?process["']
    | \bfor\b.{1,40}\ in\ (?:os\.environ|process\.env) | \bos\ import\ .{0,80}\benviron
    | \benv\b[\w ,:]{0,80}\}\ ?=\ ?process
    | (?:environ(?:\.get)?|[gG]etenv|LookupEnv|process\.env|env::var)[\[(]&?
        (?: f["']\{ | `\$\{ | [\w.]{1,40}\ ?\+ | ["'](?:%s|\{\}|_["']|[A-Z]{1,40}["']\ ?\+) | fmt\. | format!
        | .{0,80}[uU]pper(?:Case)?\( )
    | [._][eE]nviron\( | env::vars | /proc/self/environ | getReport\( | \bprintenv\b | \bin\ ENVIRON\b
    | \.env\([){] | env_?[pP]refix\W{1,3}(?:""|'') | \bcompgen\b | \$\{!\w
    | \b(?:env|set)\ \| | \b(?:declare|export)\ -[px]\b(?!\ \w)
    | (?:Command|[pP]open|check_output|(?:exec|spawn)\w{0,8}|run|system)\(.{0,20}["'](?:env|export|set)["']
        [\]),]"""
# A compiled module spells the functions that it takes from the C library.
USES_TIMES = ASKS_TIMES.pattern.encode() + rb"| \0_{0,2}[fl]?x?stat(?:64|x|at|at64)?\0"
MEASURES_AN_OPEN_FILE = rb"\.tell\(|\bfstat|\.[sS]tat\(\)|SEEK_(?:CUR|END)"
# As with the variables, no search can follow a file's status once code has kept it.
KEEPS_A_STATUS = rb"""(?x) alwaysStat | \bstats?:\ ?true | \b[fl]?stat(?:Sync)?\(
    (?! (?:[^()\n]|\([^()\n]{0,80}\)){0,200} \)\.(?: is[A-Z] | (?:st_)?(?:mode|size)\b ) )"""
ASKS_A_SIZE = rb"st_size|getsize|[sS]tat(?:Sync)?\(.{0,200}\.[sS]ize|\.Size\(\)"
# Any read moves a file's access time, any program the load, and any run pytest's record of failures.
ASKS_A_GAUGE = rb"""(?x) st_atime | getatime | \.[aA]tim(?:e|eMs)?\b | \.accessed\(\)
    | disk_usage | \b[sS]tatv?fs | loadavg | freemem | virtual_memory | /proc/(?:meminfo|uptime)
    | option\.(?:lf|failedfirst|newfirst|stepwise)\b
    | (?<=["'])--(?:[fln]f|last-failed|failed-first|sw)(?![\w-])"""
TAKES_EVERY_FILE = rb"""(?x) os\.f?walk | \bWalk(?:Dir)?\b | rglob\(["']\*(?:\.log)?["']
    | readdir\w{0,4}\(.{0,80}recursive"""
USES_LISTINGS = rb"""(?x) (?:list|read_?|iter|open|scan)dir | os\.f?walk | \.walk\(\)
    | \bos\ import\ .{0,80}walk | \b(?:[ir]?glob|globby|fg|cp)(?:\.?[sS](?:ync|tream))?\(
    | copytree | make_archive | dircmp
    | resources\.contents | iter_modules | walk_packages"""
# Test runners and package managers, with the parts that they bring. What they ask of times and of a folder's
# entries serves only to find tests and to keep their caches.
_RUNNERS = re.compile(
    r"""(?x) /lib/python3\.\w+/(?! \w+-packages/ | compileall | distutils/ | filecmp | http/server | mailbox
        | py_compile | tarfile | zipapp )
    | -packages/(?: _pytest | coverage | execnet | pygments | pytest_cov | xdist )/
    | /node_modules/(?: corepack | npm | pnpm | yarn
        | @(?:esbuild|rolldown|rollup|vitest) | fdir | rolldown | rollup | tinyglobby | vite(?:st)?
        | @(?:babel|jest|unrs) | graceful-fs | jest-(?:config|haste-map|runtime|util) | require-directory
        | anymatch | chokidar | escalade | fs\.realpath | glob | istanbul-reports | mocha | path-scurry
        | readdirp | test-exclude | yargs )/"""
)
_COMPILED_OR_SCRIPT = re.compile(r".*(\.node|\.so|/[^./]+)")
_START_OF_A_FILE = 1024
_LARGEST_SEARCHED = 64 * 1024 * 1024


def may_find(name: str) -> bytes:
    """The sign of code that goes through a folder's entries, or has a library look for this one."""
    return USES_LISTINGS + rb"""| (?:["']|\b(?:import|from)\ )%b["'.\s]""" % os.fsencode(re.escape(name))


def first_using(sign: bytes, files: Iterable[str], root: str) -> str | None:
    """A file of code that shows this sign, and is no part of a test runner."""
    code = (file for file in files if CODE.fullmatch(file) or _COMPILED_OR_SCRIPT.fullmatch(file))
    unknown = (file for file in code if not _RUNNERS.search(file))
    return next((file for file in unknown if re.search(sign, _read_code(file, root))), None)


def own_code(files: Iterable[str], root: str) -> bytes:
    """The text of all the project's own code among these files."""
    return b"\n".join(_read_code(file, root) for file in files if is_own_code(file, root))


def first_named(names: Collection[str], files: Iterable[str], root: str) -> tuple[str, str] | None:
    """One of the names, and a file that spells it or a start from which code would put it together."""
    stems = {name: os.fsencode(name.partition("_")[0]) for name in names if name not in _ONLY_IN_OWN_CODE}
    spellings = {name: _spelling(name) for name in stems}
    for file in files:
        is_own = is_own_code(file, root)
        code = _read_code(file, root) if is_own or stems else b""
        for name in (each for each in names if is_own and _is_used_by_own_code(each, code)):
            return name, file
        present = {stem for stem in {*stems.values()} if stem in code}
        for name in (each for each in stems if stems[each] in present and spellings[each].search(code)):
            return name, file
    return None


def is_own_code(file: str, root: str) -> bool:
    return is_within(file, root) and bool(CODE.fullmatch(file)) and not AMONG_PACKAGES.search(file)


def _is_used_by_own_code(name: str, code: bytes) -> bool:
    if name != TERMINAL and re.search(_SCANS_VARIABLES, code):
        return True
    if use := _USES_WITHOUT_NAMING.get(name):
        return bool(re.search(use, code))
    # Libraries for settings fill a field such as `git_editor` from the variable, or take `git` as a prefix.
    stem, _, rest = name.lower().partition("_")
    stem, rest = re.escape(stem), re.escape(rest)
    return bool(rest and re.search(os.fsencode(rf"""{stem}_(?:{rest}|["'])|\(["']{stem}["']\)"""), code))


def _spelling(name: str) -> re.Pattern[bytes]:
    """For `GIT_AUTHOR_NAME`, also the words `GIT_` and `GIT_AUTHOR_`, and `"GIT"` or `"GIT_AUTHOR"`."""
    stem, *parts = map(re.escape, name.split("_"))
    *starts, rest = accumulate((f"_{part}" for part in parts), initial="")
    # The stem stands first, since a pattern that starts with plain text is searched for much faster.
    others = (rf"""(?<!\w{stem}){each}_(?!\w)|(?<=["'^]{stem}){each}["'/]""" for each in starts)
    return re.compile(os.fsencode(f"{stem}(?:{'|'.join([rest, *others])})"))


def _read_code(file: str, root: str) -> bytes:
    """Empty for a compiled program of the system: a shell or cargo names much that it never uses."""
    with contextlib.suppress(OSError), open(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as stream:
        start = stream.read(_START_OF_A_FILE)
        if is_within(file, root) or AMONG_PACKAGES.search(file) or b"\0" not in start:
            return start + stream.read(min(os.fstat(stream.fileno()).st_size, _LARGEST_SEARCHED))
    return b""
