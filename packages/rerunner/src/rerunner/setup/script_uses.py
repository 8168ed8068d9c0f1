"""Which scripts a command runs, and how. A command is only read, and what is unclear is left alone."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from reran_core.shell.syntax import Command, Pipeline, Script

PROJECT = re.compile(
    r"(?:\$(?:CLAUDE|GEMINI|CURSOR)_PROJECT_DIR|\$\{(?:CLAUDE|GEMINI|CURSOR)_PROJECT_DIR(?::-[^}]*)?\}"
    r"|\$\{workspaceFolder\}|(?P<root>\$\(git rev-parse --show-toplevel\)))/"
)
SHELL = re.compile(r"(?:ba|z|da)?sh|source|\.")
_INTERPRETER = re.compile(rf"{SHELL.pattern}|python[\d.]*|node|bun|deno|tsx|ruby|perl|php|pwsh")
_LAUNCHERS = frozenset({"uv", "poetry", "bun", "deno"})  # each followed by `run`
# Any other option may take a value, or make the next word something else than a script.
_PLAIN_OPTION = re.compile(
    r"-[uBISxyqA]|--(?:quiet|script|frozen|locked|yes|env-file=.*|(?:no|allow|deny|unstable)-[\w-]+(?:=.*)?)"
)
_SHELL_OPTION = re.compile(r"-[euxvl]+")
# Programs that run the rest of their line: the words of their own, and the options that a value follows.
_WRAPPERS = {
    "command": ("", ""),
    "env": (r"-i|\w+=.*", "-u"),
    "exec": ("", ""),
    "nice": (r"-n?\d+", "-n"),
    "nohup": ("", ""),
    "stdbuf": (r"-[ioe]\w+", "-[ioe]"),
    "time": ("-p", ""),
    "timeout": (r"[\d.]+[smhd]?|-v|--(?:foreground|preserve-status|(?:signal|kill-after)=.*)", "-[sk]"),
    "xargs": (r"-[0rt]+|-[nLP]\d+|-d.+|-I|(?:-I)?(?:\{\}|%)|--null|--no-run-if-empty", "-[nLPd]"),
}
_SCRIPT_NAME = re.compile(r".+\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|ps1)")
_MAY_NAME_A_FILE = re.compile(r"\w/|\./|[\"})]/|\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|ps1)\b")
_PLAIN_WORDS = re.compile(r'(?a)(?:(?:\$[A-Z_]+/|"\$[A-Z_]+"/)?[\w./-]++(?<!/) )+')
_MOVES = frozenset({"cd", "pushd"})
_SUCCEEDS = (("true",), (":",), ("exit", "0"))


class Use(NamedTuple):
    word: str
    runner: str  # the interpreter or launcher; none if the system runs it
    optional: bool = False  # the line looks for it first, may make it, or excuses its failure
    moved: bool = False  # the line has changed its folder


def uses_in_words(words: Sequence[str]) -> Iterator[Use]:
    at, runner = 0, ""
    while at < len(words):
        word, program = words[at], posixpath.basename(words[at])
        if (
            not runner
            and program in _WRAPPERS
            and word in (program, f"/bin/{program}", f"/usr/bin/{program}")
        ):
            at = _past_wrapper(program, words, at + 1)
        elif word in _LAUNCHERS and list(words[at + 1 : at + 2]) == ["run"]:
            at, runner = at + 2, word
        elif word in ("pnpm", "yarn") and list(words[at + 1 : at + 2]) in (["exec"], ["node"], ["tsx"]):
            at, runner = at + 1 + (words[at + 1] == "exec"), word
        elif word in ("npx", "bunx") or _INTERPRETER.fullmatch(program):
            at, runner = at + 1, program
        elif SHELL.fullmatch(runner) and re.fullmatch(r"-[euxvl]*o", word):
            at += 2
        elif SHELL.fullmatch(runner) and re.fullmatch(r"-[euxvl]*c", word):
            yield from uses_in_line("".join(words[at + 1 : at + 2]))
            return
        elif runner and (_SHELL_OPTION if SHELL.fullmatch(runner) else _PLAIN_OPTION).fullmatch(word):
            at += 1
        else:
            if _SCRIPT_NAME.fullmatch(word) if runner else "/" in word:
                yield Use(word, runner)
            return


def _past_wrapper(program: str, words: Sequence[str], at: int) -> int:
    own, with_value = _WRAPPERS[program]
    while at < len(words):
        if words[at] == "--" or re.fullmatch(own, words[at]):
            at += 1
        elif re.fullmatch(with_value, words[at]):
            at += 2
        else:
            break
    return at


def uses_in_line(line: str) -> Iterator[Use]:
    # Most hooks name no script or do nothing but start one, and don't pay for the parser.
    if not _MAY_NAME_A_FILE.search(line.replace(">/dev/null", "")):
        return iter(())
    if _PLAIN_WORDS.fullmatch(f"{line} "):
        return uses_in_words(line.replace('"', "").split())
    return parsed_uses(line)


def parsed_uses(line: str) -> Iterator[Use]:
    from reran_core.shell import parse

    script = parse(line)
    if script is None:
        return
    excused = {command.span for command in _excused(script)}
    moved, earlier = False, ""
    for command in script.commands():
        argv = command.argv
        for use in uses_in_words(argv):
            optional = command.span in excused or posixpath.basename(use.word) in earlier
            yield use._replace(optional=optional or use.optional, moved=moved or use.moved)
        moved = moved or (bool(argv) and argv[0] in _MOVES and not PROJECT.fullmatch(f"{argv[-1]}/"))
        earlier += " ".join([*argv, *(redirect.target.text for redirect in command.redirects), ""])


def _excused(script: "Script") -> Iterator["Command"]:
    """The commands whose failure the line provides for: `a || true`, `a; exit 0`, `if a; then`."""
    from reran_core.shell.syntax import Compound

    def commands(pipeline: "Pipeline") -> list["Command"]:
        return list(script._replace(pipelines=(pipeline,)).commands())

    # Read backwards: whether this command is excused, and what the rest of its `&&` and `||` list does.
    excused = gives_up = False
    last = script.pipelines[-2:]
    ends_well = len(last) == 2 and last[0].then == ";" and _only_succeeds(commands(last[1]))
    for pipeline in reversed(script.pipelines):
        own = commands(pipeline)
        if pipeline.then == "||":
            excused = excused or not gives_up
        elif pipeline.then != "&&":
            excused, gives_up = ends_well, False
        if excused:
            yield from own
        for stage in () if excused else pipeline.stages:
            if isinstance(stage, Compound):
                yield from _excused(stage.body)
                if stage.keyword == "if" and not (condition := stage.body.pipelines[0]).negated:
                    yield from commands(condition)
        gives_up = gives_up or any(map(_gives_up, own))


def _gives_up(command: "Command") -> bool:
    return command.argv[:1] in (("exit",), ("false",)) and command.argv not in _SUCCEEDS


def _only_succeeds(commands: Sequence["Command"]) -> bool:
    return all(command.argv in _SUCCEEDS for command in commands)
