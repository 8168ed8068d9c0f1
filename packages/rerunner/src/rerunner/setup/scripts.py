"""The repository's scripts that hooks and MCP servers run: are they there, and can they start?

A command is only read, never run, and whatever is unclear in it is left alone.
"""

import codecs
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reran_core.shell import parse
from reran_core.shell.syntax import Command, Compound, Pipeline, Script
from reran_core.shell.wrappers import LAUNCHERS, WRAPPERS, unwrap
from rerunner.git import Entry, Fault
from rerunner.setup.loading import Loading
from rerunner.setup.records import Agent, Hook, McpServer, ProblemKind

_PROJECT_VARIABLE = f"(?:{'|'.join(filter(None, (agent.facts.project_variable for agent in Agent)))})"
PROJECT = re.compile(
    rf"(?:\${_PROJECT_VARIABLE}|\$\{{{_PROJECT_VARIABLE}(?::-[^}}]*)?\}}"
    r"|\$\{workspaceFolder\}|(?P<root>\$\(git rev-parse --show-toplevel\)))/"
)
SHELL = re.compile(r"(?:ba|z|da)?sh|source|\.")
_INTERPRETER = re.compile(rf"{SHELL.pattern}|python[\d.]*|node|bun|deno|tsx|ruby|perl|php|pwsh")
# Any other option may take a value, or make the next word something else than a script.
_PLAIN_OPTION = re.compile(
    r"-[uBISxyqA]|--(?:quiet|script|frozen|locked|yes|env-file=.*|(?:no|allow|deny|unstable)-[\w-]+(?:=.*)?)"
)
_SHELL_OPTION = re.compile(r"-[euxvl]+")
_SCRIPT_NAME = re.compile(r".+\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|ps1)")
_MOVES = frozenset({"cd", "pushd"})
_SUCCEEDS = (("true",), (":",), ("exit", "0"))
# `env -S` and perl take a carriage return for a space.
_CRLF_SHEBANG = re.compile(rb"#!(?![^\n]*(?:env -S|perl -))[^\n]*\r\n")
_CRLF_COMMAND = re.compile(rb"(?m)^(?![ \t]*#)[^\n]*\r$")


class Use(NamedTuple):
    """One place where a command runs a script."""

    word: str
    runner: str  # the interpreter or launcher; none if the system runs it
    optional: bool = False  # the line looks for it first, may make it, or excuses its failure
    moved: bool = False  # the line has changed its folder


def check_scripts(loading: Loading) -> None:
    for hook in loading.hooks:
        if hook.type == "command":
            words = [hook.command, *(hook.args or ())]
            effect = f"The {hook.event} hook can't run it: {loading.client} goes on, or blocks the call."
            for use in uses_in_line(hook.command) if hook.args is None else uses_in_words(words):
                _check(loading, use, hook, hook.event, effect)
    for server in loading.mcp_servers.values():
        effect = f"The server {server.name} fails to start, so {loading.client} lacks its tools."
        for use in uses_in_words(server.command):
            use = use._replace(moved=use.moved or "cwd" in server.config)
            _check(loading, use, server, server.name, effect)


def _check(loading: Loading, use: Use, user: Hook | McpServer, title: str, effect: str) -> None:
    folder, path, line = user.folder, user.path, user.line
    anchor = PROJECT.match(use.word)
    relative = use.word[anchor.end() :] if anchor else use.word
    if re.search(r"^[/~@-]|^\w+:|[$`*?{%=]|://", relative) or (use.moved and not anchor):
        return
    name = posixpath.normpath(posixpath.join("" if anchor and anchor["root"] else folder, relative))
    found = loading.find(name)
    if found.is_file:
        loading.companions.add(found.path)
        _check_line_ends(loading, use, found.path, effect)
        if not use.runner and found.entry is not Entry.EXECUTABLE:
            message, remedy = f"{name} is run directly, but is not executable", f"Run `chmod +x {name}`."
            loading.report(ProblemKind.NOT_EXECUTABLE, path, line, name, message, effect, remedy)
        if not use.runner and loading.tree.stored(found.path)[0].startswith(codecs.BOM_UTF8 + b"#!"):
            message, remedy = "a byte order mark hides the `#!` line", "Save it as UTF-8 without one."
            effect = "The system can't start it, and a shell may take it for a script of its own."
            loading.report(ProblemKind.NOT_EXECUTABLE, found.path, 1, "mark", message, effect, remedy)
    elif found.fault is Fault.MISSING and not use.optional and not _is_made_locally(loading, name):
        message, remedy = f"{name} does not exist", "Commit the script, or correct its path."
        loading.report(ProblemKind.MISSING_FILE, path, line, f"{title} {name}", message, effect, remedy)


def _check_line_ends(loading: Loading, use: Use, path: str, effect: str) -> None:
    data = loading.tree.stored(path)[0]
    if not use.runner and _CRLF_SHEBANG.match(data):
        line, message = 1, "the `#!` line ends in CRLF, so the system can't start the script"
    elif SHELL.fullmatch(use.runner) and (found := _CRLF_COMMAND.search(data)):
        line, message = data.count(b"\n", 0, found.start()) + 1, "the shell script has CRLF line ends"
        effect = "The shell takes each carriage return for part of a word, so commands fail or misbehave."
    else:
        return
    remedy = "Save it with LF, and keep it so with `eol=lf` in .gitattributes."
    loading.report(ProblemKind.CRLF_SCRIPT, path, line, "line ends", message, effect, remedy)


def _is_made_locally(loading: Loading, name: str) -> bool:
    return bool({"node_modules", ".venv", "venv", ".git"} & set(name.split("/"))) or loading.is_ignored(name)


def uses_in_words(words: Sequence[str]) -> Iterator[Use]:
    """The script that a program and its arguments run, behind any wrappers and interpreters."""
    at, runner = 0, ""
    while at < len(words):
        word, program = words[at], posixpath.basename(words[at])
        if not runner and word.removeprefix("/usr/bin/").removeprefix("/bin/") in WRAPPERS:
            words, at = unwrap(words[at:]), 0
        elif (launcher := " ".join(words[at : at + 2])) in LAUNCHERS or launcher in ("bun run", "deno run"):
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


def uses_in_line(line: str) -> Iterator[Use]:
    """The scripts that a shell line runs."""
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


def _excused(script: Script) -> Iterator[Command]:
    """The commands whose failure the line provides for: `a || true`, `a; exit 0`, `if a; then`."""

    def commands(pipeline: Pipeline) -> list[Command]:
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


def _gives_up(command: Command) -> bool:
    return command.argv[:1] in (("exit",), ("false",)) and command.argv not in _SUCCEEDS


def _only_succeeds(commands: Sequence[Command]) -> bool:
    return all(command.argv in _SUCCEEDS for command in commands)
