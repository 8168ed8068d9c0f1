"""Which of the repository's scripts a hook or an MCP server runs.

A command is only read, never run, and whatever is unclear in it is left alone.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from reran_core.shell import ShellStep, classify, classify_argv
from reran_core.shell.names import SHELLS
from reran_core.shell.programs import PACKAGE_MANAGERS, without_version
from reran_core.shell.syntax import Word
from reran_core.shell.wrappers import WRAPPERS
from rerunner.git import Tree
from rerunner.setup.loading import Loading
from rerunner.setup.records import Agent, LoadedHook, McpServer, Package

PROJECT_VARIABLE = f"(?:{'|'.join(filter(None, (agent.facts.project_variable for agent in Agent)))})"
PROJECT = re.compile(
    rf"(?:\${PROJECT_VARIABLE}|\$\{{{PROJECT_VARIABLE}(?::-[^}}]*)?\}}"
    r"|\$\{workspaceFolder\}|(?P<root>\$\(git rev-parse --show-toplevel\)))/"
)
_MAX_HOME_PATHS = 200  # looked at in one text
# A person's own, and not a container's, a runner's or a stand-in for any.
HOME_FOLDER = re.compile(
    r"(?<![\w./~}-])/(?:Users|home)/"
    r"(?!(?i:node|vscode|runner|ubuntu|linuxbrew|shared|claude|agent|app|user\w*|you\w*|me|name|example)/)"
    r"\w[\w.-]{0,40}/[\w./-]{0,300}\w"
)
READ_SHELL_SCRIPTS = SHELLS | {"source", "."}
_INTERPRETERS = READ_SHELL_SCRIPTS | {"python", "node", "bun", "deno", "tsx", "ruby", "perl", "php", "pwsh"}
# Any other option may take a value, or make the next word something else than a script.
_PLAIN_OPTION = re.compile(r"-[uBISxqA]|--(?:quiet|env-file=.*|(?:no|allow|deny|unstable)-[\w-]+(?:=.*)?)")
_SHELL_OPTION = re.compile(r"-[euxvl]+|-[euxvl]*o|pipefail|errexit|nounset|xtrace")
_SCRIPT_NAME = re.compile(r".+\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|ps1)")


class Use(NamedTuple):
    """One place where a command runs a script."""

    word: str
    runner: str  # the interpreter or launcher; none if the system runs it
    optional: bool = False  # the line looks for it first, may make it, or excuses its failure
    moved: bool = False  # the line has changed its folder
    unexpanded: bool = False  # a `$` in the word stays as it is
    settled: bool = False  # the line has changed to the project's folder


def in_authors_checkout(tree: Tree, text: str, *, is_published: bool = False) -> re.Match[str] | None:
    """The first path from a home folder that ends as one of this tree does, or that its own text enters."""
    paths = HOME_FOLDER.finditer(text) if "/Users/" in text or "/home/" in text else iter(())
    for found in islice(paths, _MAX_HOME_PATHS):
        is_entered = not is_published and text.endswith(("\ncd ", "`cd ", "  cd "), 0, found.start())
        if is_entered or _in_checkout(tree, found[0]):
            return found
    return None


def _in_checkout(tree: Tree, path: str) -> str:
    names = path.split("/")
    return next(filter(tree.is_file, ("/".join(names[at:]) for at in range(4, len(names) - 1))), "")


def scripts_run_by(loading: Loading, hook: LoadedHook) -> list[str]:
    uses = list(uses_in_hook(hook))
    located = filter(None, (locate(use, hook) for use in uses))
    on_one_machine = (_in_checkout(loading.tree, use.word) for use in uses if HOME_FOLDER.match(use.word))
    return [
        path
        for name in (*(name for name, _ in located), *filter(None, on_one_machine))
        if (path := loading.file(name))
    ]


# Several checks and clients ask about the same hook, on both sides of a change.
@lru_cache(maxsize=1024)
def steps_of(line: str) -> tuple[ShellStep, ...]:
    return tuple(classify(line).steps)


def uses_in_hook(hook: LoadedHook) -> Iterator[Use]:
    if hook.args is None:
        return uses_in_line(hook.command)
    words = [hook.command, *hook.args]
    # Without a shell, only `${NAME}` is filled in.
    return uses_in_words(words, [word for word in words if re.match(r"\$\w", word)])


def root_variable(package: Package) -> re.Pattern[str]:
    """Matches the start of a path from a package's root."""
    names = "|".join((package.variable, *package.aliases))
    return re.compile(rf"\$(?:{names}|\{{(?:{names})(?::-[^}}]*)?\}})(?:/|\$\{{(?:/|pathSeparator)\}})")


def locate(use: Use, user: LoadedHook | McpServer) -> tuple[str, bool] | None:
    """The script's path in the tree, and whether a variable anchors it. None if that can't be known."""
    folder, anchor = user.folder, PROJECT.match(use.word)
    if user.package:
        folder, anchor = user.package.root, root_variable(user.package).match(use.word)
    elif anchor and anchor["root"]:
        folder = ""
    relative = re.sub(r"\$\{(?:/|pathSeparator)\}", "/", use.word[anchor.end() :] if anchor else use.word)
    if re.search(r"^[/~@-]|^\w+:|[$`*?{%=]|://", relative) or "$" in folder or (use.moved and not anchor):
        return None
    return posixpath.normpath(posixpath.join(folder, relative)), bool(anchor)


def uses_in_words(words: Sequence[str], unexpanded: Collection[str] = ()) -> Iterator[Use]:
    """The scripts that a program and its arguments run, where no shell reads them."""
    return _uses(classify_argv(words).steps, unexpanded)


def uses_in_line(line: str) -> Iterator[Use]:
    """The scripts that a shell line runs."""
    return _uses(steps_of(line), None)


def _uses(steps: Sequence[ShellStep], unexpanded: Collection[str] | None) -> Iterator[Use]:
    moved, settled, earlier = False, False, ""
    for step in steps:
        if found := _script_of(step):
            word, runner = found
            is_for_shell = unexpanded is None or step.in_new_shell
            yield Use(
                word.text,
                runner,
                optional=step.is_excused or posixpath.basename(word.text) in earlier,
                moved=moved or _runs_elsewhere(step),
                unexpanded=not word.expands if is_for_shell else word.text in (unexpanded or ()),
                settled=settled,
            )
        if step.program in ("cd", "pushd"):
            settled = bool(PROJECT.fullmatch(f"{step.argv[-1]}/"))
            moved = moved or not settled
        earlier += " ".join([*step.source.argv, *(each.target.text for each in step.source.redirects), ""])


def _script_of(step: ShellStep) -> tuple[Word, str] | None:
    """The script that a step runs, and the interpreter or launcher that runs it."""
    launchers = [name for name in step.wrapper_names if name not in WRAPPERS and name not in SHELLS]
    runner = launchers[-1] if launchers else ""
    is_managed = step.program in ("pnpm", "yarn") and step.argv[1:2] in (("node",), ("tsx",))
    for word in step.words[1:] if is_managed else step.words:
        program = without_version(posixpath.basename(word.text))
        options = _SHELL_OPTION if runner in READ_SHELL_SCRIPTS else _PLAIN_OPTION
        is_option = runner and options.fullmatch(word.text)
        is_verb = word.text == "run" and runner in ("bun", "deno")
        if program in _INTERPRETERS:
            runner = program
        elif not (is_option or is_verb):
            is_script = _SCRIPT_NAME.fullmatch(word.text) if runner else "/" in word.text
            return (word, runner) if is_script else None
    return None


def _runs_elsewhere(step: ShellStep) -> bool:
    """A package manager's options may choose another package of the workspace."""
    options = (word for argv in step.commands[:-1] if argv[0] in PACKAGE_MANAGERS for word in argv[1:3])
    return bool(step.entered) or any(word.startswith("-") or word == "workspace" for word in options)
