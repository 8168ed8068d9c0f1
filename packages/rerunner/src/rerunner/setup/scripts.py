"""The repository's scripts that hooks and MCP servers run: are they there, and can they start?

A command is only read, never run, and whatever is unclear in it is left alone.
"""

import codecs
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
from rerunner.git import EntryType, PathFault, Tree, is_below, join
from rerunner.setup.fixes import moved_to, new_value
from rerunner.setup.loading import Loading
from rerunner.setup.records import Agent, Fix, LoadedHook, McpServer, Package, ProblemKind

_PROJECT_VARIABLE = f"(?:{'|'.join(filter(None, (agent.facts.project_variable for agent in Agent)))})"
PROJECT = re.compile(
    rf"(?:\${_PROJECT_VARIABLE}|\$\{{{_PROJECT_VARIABLE}(?::-[^}}]*)?\}}"
    r"|\$\{workspaceFolder\}|(?P<root>\$\(git rev-parse --show-toplevel\)))/"
)
_MAX_HOME_PATHS = 200  # looked at in one text
# A person's own, and not a container's, a runner's or a stand-in for any.
HOME_FOLDER = re.compile(
    r"(?<![\w./~}-])/(?:Users|home)/"
    r"(?!(?i:node|vscode|runner|ubuntu|linuxbrew|shared|claude|agent|app|user\w*|you\w*|me|name|example)/)"
    r"\w[\w.-]{0,40}/[\w./-]{0,300}\w"
)
_NEVER_A_PLUGINS = re.compile(rf"\{{\{{|(?:~/|\$\{{?HOME\}}?/|\./)?\.claude/|\$\{{?{_PROJECT_VARIABLE}\}}?/")
_STARTING_VARIABLE = re.compile(r"(?i)\$\{?(?!\w+_PLUGIN_(?:ROOT|DATA)\b)(\w*(?:PLUGIN|SKILL|HOOK)\w*)\}?/")
_READ_SHELL_SCRIPTS = SHELLS | {"source", "."}
_INTERPRETERS = _READ_SHELL_SCRIPTS | {"python", "node", "bun", "deno", "tsx", "ruby", "perl", "php", "pwsh"}
# Any other option may take a value, or make the next word something else than a script.
_PLAIN_OPTION = re.compile(r"-[uBISxqA]|--(?:quiet|env-file=.*|(?:no|allow|deny|unstable)-[\w-]+(?:=.*)?)")
_SHELL_OPTION = re.compile(r"-[euxvl]+|-[euxvl]*o|pipefail|errexit|nounset|xtrace")
_SCRIPT_NAME = re.compile(r".+\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|ps1)")
_NEEDS_INTERPRETER = re.compile(r"\.(?:py|[cm]?[jt]s|rb|pl)$")
_BUILT = re.compile(r"(?:^|/)(?:build|dist|out|target|vendor)/")
_BUILDS = re.compile(r"(?i)\b(?:build|install|tsc|make|download|curl)\b(?!/)")
_AT_START = ("SessionStart", "Setup")
# `env -S` and perl take a carriage return for a space.
_CRLF_SHEBANG = re.compile(rb"#!(?![^\n]*(?:env -S|perl -))[^\n]*\r\n")
_CRLF_COMMAND = re.compile(rb"(?m)^(?![ \t]*#)[^\n]*\r$")


class Use(NamedTuple):
    """One place where a command runs a script."""

    word: str
    runner: str  # the interpreter or launcher; none if the system runs it
    optional: bool = False  # the line looks for it first, may make it, or excuses its failure
    moved: bool = False  # the line has changed its folder
    unexpanded: bool = False  # a `$` in the word stays as it is
    settled: bool = False  # the line has changed to the project's folder


class Drift(NamedTuple):
    """When a client's hooks start in another folder than the project's."""

    occasion: str  # completes "The hook doesn't find it …"
    anchor: str  # the project's folder, as a shell line names it
    steady_events: tuple[str, ...] = ()  # these come before any such occasion


def check_scripts(loading: Loading, fills_in_variables: bool, drift: Drift | None) -> None:
    """`fills_in_variables` is for a client that expands a command's variables before any shell sees it."""
    for hook in loading.hooks:
        if hook.type in ("command", "setting"):
            # A remedy costs a search of the file, so none is made for a finding that would be left out.
            has_room = not loading.has_enough(ProblemKind.FRAGILE_PATH, hook.path)
            effect = f"The {hook.event} hook can't run it: {loading.client} goes on, or blocks the call."
            if hook.type == "setting":
                effect = f"{loading.client} can't run its `{hook.event}` command."
            for use in _uses_in_hook(hook):
                is_filled_in = hook.package and hook.package.is_filled_in and use.word.startswith("${")
                use = use._replace(unexpanded=use.unexpanded and not (fills_in_variables or is_filled_in))
                _check(loading, use, hook, hook.event, effect)
                if has_room and drift and hook.type == "command" and hook.event not in drift.steady_events:
                    _check_anchor(loading, use, hook, drift)
            # Such a client quotes the project's folder itself.
            is_for_shell = hook.type == "command" and hook.args is None
            if has_room and is_for_shell and (hook.package or not fills_in_variables):
                _check_quotes(loading, hook)
    for server in loading.mcp_servers.values():
        effect = f"The server {server.name} fails to start, so {loading.client} lacks its tools."
        cwd, package = f"{server.config.get('cwd')}/", server.package
        if is_in_root := package and _root_variable(package).fullmatch(cwd):
            server = server._replace(package=package and package._replace(starts_in_root=True))
        for use in uses_in_words(server.command):
            use = use._replace(moved=use.moved or ("cwd" in server.config and not is_in_root))
            _check(loading, use, server, server.name, effect)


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
    uses = list(_uses_in_hook(hook))
    located = filter(None, (_locate(use, hook) for use in uses))
    on_one_machine = (_in_checkout(loading.tree, use.word) for use in uses if HOME_FOLDER.match(use.word))
    return [
        path
        for name in (*(name for name, _ in located), *filter(None, on_one_machine))
        if (path := loading.file(name))
    ]


# Several checks and clients ask about the same hook, on both sides of a change.
@lru_cache(maxsize=1024)
def _steps(line: str) -> tuple[ShellStep, ...]:
    return tuple(classify(line).steps)


def _uses_in_hook(hook: LoadedHook) -> Iterator[Use]:
    if hook.args is None:
        return uses_in_line(hook.command)
    words = [hook.command, *hook.args]
    # Without a shell, only `${NAME}` is filled in.
    return uses_in_words(words, [word for word in words if re.match(r"\$\w", word)])


def _root_variable(package: Package) -> re.Pattern[str]:
    """Matches the start of a path from a package's root."""
    names = "|".join((package.variable, *package.aliases))
    return re.compile(rf"\$(?:{names}|\{{(?:{names})(?::-[^}}]*)?\}})(?:/|\$\{{(?:/|pathSeparator)\}})")


def _locate(use: Use, user: LoadedHook | McpServer) -> tuple[str, bool] | None:
    """The script's path in the tree, and whether a variable anchors it. None if that can't be known."""
    folder, anchor = user.folder, PROJECT.match(use.word)
    if user.package:
        folder, anchor = user.package.root, _root_variable(user.package).match(use.word)
    elif anchor and anchor["root"]:
        folder = ""
    relative = re.sub(r"\$\{(?:/|pathSeparator)\}", "/", use.word[anchor.end() :] if anchor else use.word)
    if re.search(r"^[/~@-]|^\w+:|[$`*?{%=]|://", relative) or "$" in folder or (use.moved and not anchor):
        return None
    return posixpath.normpath(posixpath.join(folder, relative)), bool(anchor)


def _check(loading: Loading, use: Use, user: LoadedHook | McpServer, title: str, effect: str) -> None:
    path, line = user.path, user.line
    if HOME_FOLDER.match(use.word) and not use.optional and ".local." not in path:
        message, remedy = f"{use.word} is a path on one person's machine", "Write one that everybody has."
        loading.report(ProblemKind.FRAGILE_PATH, path, line, use.word, message, effect, remedy)
    else:
        _check_own_script(loading, use, user, effect)
    if not (located := _locate(use, user)):
        return
    name, is_anchored = located
    found = loading.find(name)
    if is_anchored and found.is_file and user.package and not is_below(name, user.package.root):
        message = f"{name} lies outside the plugin, and is not installed with it"
        remedy = f"Move it into {user.package.root}."
        loading.report(ProblemKind.FRAGILE_PATH, path, line, name, message, effect, remedy)
    if is_anchored and use.unexpanded:
        variable = use.word.partition("/")[0]
        message, remedy = f"single quotes keep `{variable}` from expanding", "Use double quotes."
        if isinstance(user, LoadedHook) and user.args is not None:
            message, remedy = (
                f"no shell expands `{variable}` in a hook with `args`",
                f"Write `${{{variable[1:]}}}`.",
            )
        loading.report(ProblemKind.MISSING_FILE, path, line, f"{title} {name}", message, effect, remedy)
    if user.package and not is_anchored and (user.folder or not user.package.starts_in_root):
        # The path counts from whichever project uses the package, and may be meant to.
        if found.is_file:
            loading.companions.add(found.path)
        # At a repository's root, a plugin's servers may be the project's too.
        is_claudes = user.package.root and user.package.variable == "CLAUDE_PLUGIN_ROOT"
        if found.is_file and user.package.variable and (isinstance(user, LoadedHook) or is_claudes):
            message = f"{use.word} is looked for in the user's project, and not in the plugin"
            remedy = f"Start the path with `${{{user.package.variable}}}/`."
            anchor = f'"${{{user.package.variable}}}"'
            fix = _anchored(loading, user, use, anchor) if isinstance(user, LoadedHook) else None
            loading.report(
                ProblemKind.IDLE_GUARD, path, line, f"{title} {name}", message, effect, remedy, fix=fix
            )
    elif found.is_file:
        loading.companions.add(found.path)
        _check_line_ends(loading, use, found.path, effect)
        if not use.runner and found.entry is not EntryType.EXECUTABLE:
            message, remedy = f"{name} is run directly, but is not executable", f"Run `chmod +x {name}`."
            fix = Fix(found.path, executable=True)
            loading.report(ProblemKind.NOT_EXECUTABLE, path, line, name, message, effect, remedy, fix=fix)
        if not use.runner:
            _check_first_line(loading, found.path)
    elif not (use.optional or loading.has_enough(ProblemKind.MISSING_FILE, path)) and loading.is_missing(
        name
    ):
        message, remedy = f"{name} does not exist", "Commit the script, or correct its path."
        start, fix = user.package.root if user.package else user.folder, None
        if moved := moved_to(loading.tree, name, start):
            old, remedy = posixpath.relpath(f"/{name}", f"/{start}"), f"Did you mean `{moved}`?"
            if isinstance(user, LoadedHook) and re.fullmatch(r"[\w./-]+", moved) and "/" in moved:
                fix = _rewritten(loading, user, {old: moved})
        loading.report(
            ProblemKind.MISSING_FILE,
            path,
            line,
            f"{title} {name}",
            message,
            effect,
            remedy,
            doubtful=_may_be_built(loading, name),
            fix=fix,
        )
    elif found.fault is PathFault.MISSING and not use.optional and _is_never_built(loading, user, name):
        message = f"{name} is not committed, and a plugin is installed from git with no build"
        remedy, subject = "Commit it, or run a script that builds it first.", f"{title} {name}"
        loading.report(ProblemKind.MISSING_FILE, path, line, subject, message, effect, remedy, doubtful=True)


def _is_never_built(loading: Loading, user: LoadedHook | McpServer, name: str) -> bool:
    """Whether the marketplace hands a plugin out as it lies in git, and no hook of it makes the file."""
    package = user.package
    if not package or not _BUILT.search(name.removeprefix(package.root)) or "node_modules/" in name:
        return False
    marketplace = (loading.tree.read(".claude-plugin/marketplace.json") or b"").decode(errors="replace")
    if not re.search(rf'"source"\s*:\s*"\./{re.escape(package.root)}/?"', marketplace):
        return False
    first = [each for each in loading.hooks if each.package == package and each.event in _AT_START]
    scripts = (loading.text(path) for hook in first for path in scripts_run_by(loading, hook))
    return not any(map(_BUILDS.search, (*(hook.command for hook in first), *scripts)))


def _may_be_built(loading: Loading, name: str) -> bool:
    """A build or a release may supply it, unless it was committed before."""
    was_there = loading.earlier and name in loading.earlier.companions
    is_program = "." not in posixpath.basename(name)
    workflows = (loading.tree.read(path) or b"" for path in loading.tree.under(".github/workflows"))
    is_packed = is_program and any(
        posixpath.basename(name).encode(errors="replace") in each for each in workflows
    )
    return bool(_BUILT.search(name) or is_packed) and not was_there


def _check_own_script(loading: Loading, use: Use, user: LoadedHook | McpServer, effect: str) -> None:
    """For a plugin that looks for its own script in a place that is never the plugin's."""
    package = user.package
    if not (package and package.variable) or use.optional:
        return
    start = _STARTING_VARIABLE.match(use.word)
    variable = start[1] if start and start[1] not in (package.variable, *package.aliases) else ""
    setters = user.command if isinstance(user, LoadedHook) else str(user.config.get("env"))
    is_made_up = variable and not re.search(rf"(?<![\w${{]){variable}\b", setters)
    is_from_checkout = bool(package.root) and is_below(use.word.removeprefix("./"), package.root)
    if not (is_made_up or is_from_checkout or _NEVER_A_PLUGINS.match(use.word)):
        return
    own = [path for path in loading.tree.named(posixpath.basename(use.word)) if is_below(path, package.root)]
    if len(own) == 1 and join(package.root, use.word.removeprefix("./")) != own[0]:
        message = f"{use.word} doesn't lead to the plugin's {own[0]}"
        remedy = f"Start the path with `${{{package.variable}}}/`."
        loading.report(ProblemKind.IDLE_GUARD, user.path, user.line, use.word, message, effect, remedy)


def _check_anchor(loading: Loading, use: Use, hook: LoadedHook, drift: Drift) -> None:
    name, is_anchored = _locate(use, hook) or ("", True)
    if is_anchored or use.settled or hook.package or not loading.tree.is_file(name):
        return
    message = f"the hook names {name} by a relative path"
    effect = f"The hook doesn't find it {drift.occasion}. A guard then lets all through, or refuses all."
    remedy, fix = f"Start the path with `{drift.anchor}/`.", _anchored(loading, hook, use, drift.anchor)
    subject = f"{hook.event} {hook.matcher} {hook.command}"
    loading.report(ProblemKind.FRAGILE_PATH, hook.path, hook.line, subject, message, effect, remedy, fix=fix)


def _check_quotes(loading: Loading, hook: LoadedHook) -> None:
    anchors = [PROJECT, *([_root_variable(hook.package)] if hook.package else [])]
    steps = [step for step in _steps(hook.command) if step.program not in ("echo", "printf")]
    split = [word.text for step in steps for word in step.source.words if word.splits]
    variables = {
        word: found[0].removesuffix("/")
        for word in split
        for each in anchors
        if (found := each.match(f"{word}/"))
    }
    if not variables:
        return
    message = f"`{next(iter(variables.values()))}` stands outside quotes"
    effect = "In a folder whose path has a space, the hook fails, and a guard may refuse every call."
    quoted = {word: word.replace(variable, f'"{variable}"', 1) for word, variable in variables.items()}
    fix = None if any(step.in_new_shell for step in steps) else _rewritten(loading, hook, quoted)
    subject, remedy = f"quotes {hook.event} {hook.matcher} {hook.command}", "Put it in double quotes."
    loading.report(ProblemKind.FRAGILE_PATH, hook.path, hook.line, subject, message, effect, remedy, fix=fix)


def _anchored(loading: Loading, hook: LoadedHook, use: Use, anchor: str) -> Fix | None:
    path = use.word.removeprefix("./")
    if hook.args is not None:
        variable = anchor.strip('"${}')
        return new_value(loading.tree, hook.path, hook.line, use.word, f"${{{variable}}}/{path}")
    if any(step.in_new_shell for step in _steps(hook.command)):
        return None
    in_quotes = (each for each in (f'"{use.word}"', f"'{use.word}'") if each in hook.command)
    if written := next(in_quotes, None):
        return _rewritten(loading, hook, {written: f'{anchor[:-1]}/{path}"'})
    return _rewritten(loading, hook, {use.word: f"{anchor}/{path}"})


def _rewritten(loading: Loading, hook: LoadedHook, replacements: dict[str, str]) -> Fix | None:
    """None unless each text to replace stands in the command just once."""
    command = hook.command
    for old, new in replacements.items():
        if command.count(old) != 1:
            return None
        command = command.replace(old, new)
    return new_value(loading.tree, hook.path, hook.line, hook.command, command)


def _check_first_line(loading: Loading, path: str) -> None:
    data = loading.tree.stored(path)[0]
    if data.startswith(codecs.BOM_UTF8 + b"#!"):
        message, remedy = "a byte order mark hides the `#!` line", "Save it as UTF-8 without one."
    elif data and not data.startswith(b"#!") and _NEEDS_INTERPRETER.search(path):
        message, remedy = "it is run directly, and has no `#!` line", "Add one, or name its interpreter."
    else:
        return
    effect = "The system can't start it, and a shell may take it for a script of its own."
    loading.report(ProblemKind.NOT_EXECUTABLE, path, 1, "mark", message, effect, remedy)


def _check_line_ends(loading: Loading, use: Use, path: str, effect: str) -> None:
    data = loading.tree.stored(path)[0]
    if not use.runner and _CRLF_SHEBANG.match(data):
        line, message = 1, "the `#!` line ends in CRLF, so the system can't start the script"
    elif use.runner in _READ_SHELL_SCRIPTS and (found := _CRLF_COMMAND.search(data)):
        line, message = data.count(b"\n", 0, found.start()) + 1, "the shell script has CRLF line ends"
        effect = "The shell takes each carriage return for part of a word, so commands fail or misbehave."
    else:
        return
    remedy = "Save it with LF, and keep it so with `eol=lf` in .gitattributes."
    # Among lines that end in LF, a carriage return may be meant.
    fix = Fix(path, to_lf=True) if data.count(b"\r\n") == data.count(b"\n") else None
    loading.report(ProblemKind.CRLF_SCRIPT, path, line, "line ends", message, effect, remedy, fix=fix)


def uses_in_words(words: Sequence[str], unexpanded: Collection[str] = ()) -> Iterator[Use]:
    """The scripts that a program and its arguments run, where no shell reads them."""
    return _uses(classify_argv(words).steps, unexpanded)


def uses_in_line(line: str) -> Iterator[Use]:
    """The scripts that a shell line runs."""
    return _uses(_steps(line), None)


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
        options = _SHELL_OPTION if runner in _READ_SHELL_SCRIPTS else _PLAIN_OPTION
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
