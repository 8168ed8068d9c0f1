"""What a program does with its arguments, or which other program or project script it starts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from reran_core.shell.effects import BUILDS, CLOCK, HERE, INSTALLS, UNKNOWN, Effect, Kind, UnprovenError
from reran_core.shell.options import Arguments, literal, scan
from reran_core.shell.syntax import Assignment, Span, Word
from reran_core.shell.tools import TOOLS, Tool, least_repeatable, script_effect, tool_effect
from reran_core.shell.wrappers import FOLDER_OPTIONS, LAUNCHERS, NPX_OPTIONS, WRAPPERS, split_wrapper

_FROM_INPUT = Word("", Span(0, 0), "", expands=True, splits=True)
_VERSIONED = re.compile(r"(python|pip)[0-9.]+")

# Variables that choose which code a reader loads or starts, or that add options to it. zsh ties some
# lower-case names, such as `path`, to these.
_STEERING_VARIABLE = re.compile(
    r"^(?:LD_|DYLD_|GIT_|XDG_|BASH|LESS|NODE_|NPM_|BUN_|COREPACK_|YARN_|PNPM_|PERL|GLIBC_|MALLOC|TS[CS]_|_)"
    r"|PATH|PAGER|CONFIG|OPT|EDITOR|HOME|DIR|ENV|SHELL|TMP|TEMP|POSIX|FILE|TRACE|PROF|OUT|LOG|[^A-Z0-9_]"
    r"|^(?:IFS|ARGV0|STTY|MAGIC|PS4|NULLCMD|READNULLCMD|E?[UG]ID|USERNAME)$"
)
_PLAIN_VALUE = re.compile(r"[\w.,:/ -]*")
_HARMLESS_SETTINGS = frozenset({("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_OPTIONAL_LOCKS", "0")})


class Inner(NamedTuple):
    """The command that a runner starts."""

    words: Sequence[Word]
    env: Sequence[Assignment] = ()
    folders: Sequence[Word] = ()
    paths: Sequence[Word] = ()
    # The runner finds programs in its own way, so `cat` might be any program.
    own_path: bool = False
    # The runner reads more arguments from its input, and gives no status of the command.
    takes_input: bool = False
    # What the runner itself adds.
    effect: Effect | None = None


# For each package manager, the options that may come before a script's name.
PACKAGE_MANAGERS = {
    "bun": "--silent --bun --cwd= -F= --filter=",
    "npm": f"{NPX_OPTIONS} -s -w= --workspace= --workspaces --prefix= --if-present --loglevel=",
    "pnpm": "-rsw -FC= --filter= --dir= --recursive --silent --parallel --stream --if-present",
    "yarn": "-s --silent --cwd=",
}
TASK_RUNNERS = {
    "composer": "-qn --quiet --no-interaction",
    "composer run": "-qn --quiet --no-interaction",
    "deno task": "-q --cwd=",
    "hatch run": "",
    "just": "-q --quiet",
    "make": "-#skBw -j? -C= -f@ --silent --keep-going --jobs? --no-print-directory --directory= --file@",
    "mise": "-q -C= --cd=",
    "mise r": "-qf -jC= --cd= --force",
    "mise run": "-qf -jC= --cd= --force",
    "nx": "",
    "rake": "",
    "task": "-s --silent",
    "turbo": "-F= --filter= --force --continue? --concurrency= --output-logs= --affected",
    "turbo run": "-F= --filter= --force --continue? --concurrency= --output-logs= --affected",
}
# These take one script and pass it the remaining arguments; the others take several.
_ONE_SCRIPT = frozenset(
    {"composer", "composer run", "deno task", "hatch run", "mise", "mise r", "mise run", "nx"}
)
_PHP_TOOLS = ("artisan", "paratest", "pest", "phpunit")
# `pnpm vitest` starts the program if no script has that name.
_BARE_TOOLS = """biome eslint jest mocha mypy oxlint playwright prettier pytest python ruff
    stylelint svelte-check tsc tsgo turbo vitest"""


def program_name(word: Word) -> str:
    """`.venv/bin/pytest` is pytest, and so is `pytest@8`."""
    return word.text.rpartition("/")[2].partition("@")[0] or word.text


def is_standard(word: Word) -> bool:
    """Whether this names the system's own program, not some file that has the same name."""
    return word.text.removesuffix(program_name(word)) in ("", "/bin/", "/usr/bin/")


def steers_programs(assignment: Assignment) -> bool:
    """Whether this variable could make a harmless program load or start other code."""
    harmless = (assignment.name, assignment.value.text) in _HARMLESS_SETTINGS
    # Shells evaluate what is assigned to their numeric variables, subscripts and substitutions included.
    plain = not assignment.value.is_literal or _PLAIN_VALUE.fullmatch(assignment.value.text)
    steers = not plain or _STEERING_VARIABLE.search(assignment.name) is not None
    return steers and not harmless


def without_version(program: str) -> str:
    """`python3.12` is python."""
    versioned = _VERSIONED.fullmatch(program)
    return versioned[1] if versioned else program


def look_up(program: str, arguments: Sequence[Word]) -> Inner | Effect:
    """What a program does, or the command that it hands over to."""
    program = without_version(program)
    try:
        found = _see_through(program, arguments) or tool_effect(program, arguments)
        return found or _reader_effect(program, arguments)
    except UnprovenError as error:
        return Effect(Kind.WRITE, str(error))


def _reader_effect(program: str, arguments: Sequence[Word]) -> Effect:
    # These tables are slow to import, and the start of a check never needs them.
    from reran_core.shell.git import git
    from reran_core.shell.languages import LANGUAGES
    from reran_core.shell.readers import READERS

    rule = git if program == "git" else LANGUAGES.get(program) or READERS.get(program)
    return rule(arguments) if rule else UNKNOWN


def _see_through(program: str, words: Sequence[Word]) -> Inner | Effect | None:
    """The command that a runner starts, the effect of a script that it runs, or None for other programs."""
    if program == "python":
        return _python(words)
    if program == "php" and words and program_name(words[0]).removesuffix(".phar") in _PHP_TOOLS:
        return Inner([Word.of(words[0].text.removesuffix(".phar")), *words[1:]], own_path=True)
    if program in PACKAGE_MANAGERS:
        return _package_manager(program, words)
    if program == "command" and words and words[0].text in ("-v", "-V"):
        return Effect(Kind.READ_ONLY, "only looks a program up", outside=True)
    name = f"{program} {words[0].text}" if words else program
    if name in ("mise exec", "mise x"):
        texts = [word.text for word in words]
        return Inner(words[texts.index("--") + 1 :], own_path=True) if "--" in texts[:-1] else None
    if name in LAUNCHERS and words:
        return _run(name, words[1:])
    if program in WRAPPERS or program in LAUNCHERS:
        return _run(program, words)
    if name in TASK_RUNNERS:
        return _tasks(name, words[1:])
    if program in TASK_RUNNERS and name not in TOOLS and name != f"{program} --version":
        return _tasks(program, words)
    return None


def _run(name: str, words: Sequence[Word]) -> Inner | None:
    row = WRAPPERS.get(name) or LAUNCHERS[name]
    found, env = split_wrapper(name, words, f"{row.options} {row.other_options}")
    command = found.operands
    if not command:
        return None
    effect = CLOCK if name == "time" else None
    if not row.is_harmless:
        effect = UNKNOWN
    try:
        scan(words, row.options, ordered=True)
    except UnprovenError as error:
        effect = Effect(Kind.WRITE, str(error))
    return Inner(
        _with_input(command, found.values("-I")) if name == "xargs" else command,
        env,
        found.values(FOLDER_OPTIONS),
        found.paths,
        own_path=name in LAUNCHERS or (name == "env" and found.has("-i")),
        takes_input=name == "xargs",
        effect=effect,
    )


def _with_input(command: Sequence[Word], marks: Sequence[Word]) -> list[Word]:
    """xargs adds its input to the command. With `-I MARK`, it puts it wherever the mark stands."""
    if not marks or not (mark := marks[-1].text):
        return [*command, _FROM_INPUT]
    return [
        replace(_FROM_INPUT, text=word.text.replace(mark, "${input}")) if mark in word.text else word
        for word in command
    ]


def _python(words: Sequence[Word]) -> Inner | None:
    for index, word in enumerate(words):
        if re.fullmatch(r"-[BbEIOPsSu]*m", word.text) and words[index + 1 :]:
            return Inner(words[index + 1 :], own_path=True)
        if not re.fullmatch(r"-[BbEIOPsSu]+|-[WX].+", word.text):
            break
    return None


def _package_manager(program: str, words: Sequence[Word]) -> Inner | Effect | None:
    if [word.text for word in words] == ["--version"]:
        return None
    allowed = PACKAGE_MANAGERS[program]
    found = scan(words, allowed, ordered=True)
    if program == "yarn" and found.operands and found.operands[0].text == "workspace":
        found.operands[:2] = []
    if not found.operands:
        return INSTALLS if program == "yarn" else None
    verb, rest = literal(found.operands[0]), found.operands[1:]
    if (row := f"{program} {verb}") in TOOLS:
        return TOOLS[row](rest)._replace(folders=found.values(FOLDER_OPTIONS), row=row)
    if verb in ("run", "run-script", "exec", "dlx", "x"):
        after = scan(rest, f"{allowed} {NPX_OPTIONS}", ordered=True)
        found = Arguments(found.options + after.options, after.operands)
        if not found.operands:
            return None
        if not verb.startswith("run"):
            return Inner(found.operands, folders=found.values(FOLDER_OPTIONS), own_path=True)
    elif program == "npm":
        return _scripts(["test"], rest, found) if verb in ("test", "t") else None
    return _one_script(found, runs_programs=program != "npm")


def _one_script(found: Arguments, *, runs_programs: bool) -> Inner | Effect:
    name = literal(found.operands[0])
    if runs_programs and name in _BARE_TOOLS.split():
        return Inner(found.operands, folders=found.values(FOLDER_OPTIONS), own_path=True)
    if re.search(r"/|\.[cm]?[jt]sx?$", name):
        raise UnprovenError("runs a file, which may do anything")
    return _scripts([name], found.operands[1:], found)


def _tasks(name: str, words: Sequence[Word]) -> Inner | Effect | None:
    found = scan(words, TASK_RUNNERS[name], ordered=name in _ONE_SCRIPT)
    if name in _ONE_SCRIPT:
        if any(word.text == ":::" for word in words):
            raise UnprovenError("runs several tasks")
        return _one_script(found, runs_programs=name == "hatch run") if found.operands else None
    targets = [literal(word) for word in found.operands if not ("=" in word.prefix or word.text.isdigit())]
    if name == "make" and targets in ([], ["all"]):
        return BUILDS
    return _scripts(targets, [], found) if targets else None


def _scripts(names: list[str], arguments: Sequence[Word], found: Arguments) -> Effect:
    effects = [Tool(script_effect(name), fixing="-u")(arguments) for name in names]
    return least_repeatable(effects)._replace(
        reads=[HERE, *found.paths], folders=found.values(FOLDER_OPTIONS)
    )
