"""The scripts that hooks and MCP servers run: are they there, and can they start?"""

import codecs
import posixpath
import re
from typing import NamedTuple

from rerunner.git import EntryType, PathFault, is_below, join
from rerunner.setup.fixes import moved_to, new_value
from rerunner.setup.loading import Loading
from rerunner.setup.records import Fix, LoadedHook, McpServer, ProblemKind
from rerunner.setup.scripts import (
    HOME_FOLDER,
    PROJECT,
    PROJECT_VARIABLE,
    READ_SHELL_SCRIPTS,
    Use,
    locate,
    root_variable,
    scripts_run_by,
    steps_of,
    uses_in_hook,
    uses_in_words,
)

_NEVER_A_PLUGINS = re.compile(rf"\{{\{{|(?:~/|\$\{{?HOME\}}?/|\./)?\.claude/|\$\{{?{PROJECT_VARIABLE}\}}?/")
_STARTING_VARIABLE = re.compile(r"(?i)\$\{?(?!\w+_PLUGIN_(?:ROOT|DATA)\b)(\w*(?:PLUGIN|SKILL|HOOK)\w*)\}?/")
_NEEDS_INTERPRETER = re.compile(r"\.(?:py|[cm]?[jt]s|rb|pl)$")
_BUILT = re.compile(r"(?:^|/)(?:build|dist|out|target|vendor)/")
_BUILDS = re.compile(r"(?i)\b(?:build|install|tsc|make|download|curl)\b(?!/)")
_AT_START = ("SessionStart", "Setup")
# `env -S` and perl take a carriage return for a space.
_CRLF_SHEBANG = re.compile(rb"#!(?![^\n]*(?:env -S|perl -))[^\n]*\r\n")
_CRLF_COMMAND = re.compile(rb"(?m)^(?![ \t]*#)[^\n]*\r$")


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
            for use in uses_in_hook(hook):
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
        if is_in_root := package and root_variable(package).fullmatch(cwd):
            server = server._replace(package=package and package._replace(starts_in_root=True))
        for use in uses_in_words(server.command):
            use = use._replace(moved=use.moved or ("cwd" in server.config and not is_in_root))
            _check(loading, use, server, server.name, effect)


def _check(loading: Loading, use: Use, user: LoadedHook | McpServer, title: str, effect: str) -> None:
    path, line = user.path, user.line
    if HOME_FOLDER.match(use.word) and not use.optional and ".local." not in path:
        message, remedy = f"{use.word} is a path on one person's machine", "Write one that everybody has."
        loading.report(ProblemKind.FRAGILE_PATH, path, line, use.word, message, effect, remedy)
    else:
        _check_own_script(loading, use, user, effect)
    if not (located := locate(use, user)):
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
    name, is_anchored = locate(use, hook) or ("", True)
    if is_anchored or use.settled or hook.package or not loading.tree.is_file(name):
        return
    message = f"the hook names {name} by a relative path"
    effect = f"The hook doesn't find it {drift.occasion}. A guard then lets all through, or refuses all."
    remedy, fix = f"Start the path with `{drift.anchor}/`.", _anchored(loading, hook, use, drift.anchor)
    subject = f"{hook.event} {hook.matcher} {hook.command}"
    loading.report(ProblemKind.FRAGILE_PATH, hook.path, hook.line, subject, message, effect, remedy, fix=fix)


def _check_quotes(loading: Loading, hook: LoadedHook) -> None:
    anchors = [PROJECT, *([root_variable(hook.package)] if hook.package else [])]
    steps = [step for step in steps_of(hook.command) if step.program not in ("echo", "printf")]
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
    if any(step.in_new_shell for step in steps_of(hook.command)):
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
    elif use.runner in READ_SHELL_SCRIPTS and (found := _CRLF_COMMAND.search(data)):
        line, message = data.count(b"\n", 0, found.start()) + 1, "the shell script has CRLF line ends"
        effect = "The shell takes each carriage return for part of a word, so commands fail or misbehave."
    else:
        return
    remedy = "Save it with LF, and keep it so with `eol=lf` in .gitattributes."
    # Among lines that end in LF, a carriage return may be meant.
    fix = Fix(path, to_lf=True) if data.count(b"\r\n") == data.count(b"\n") else None
    loading.report(ProblemKind.CRLF_SCRIPT, path, line, "line ends", message, effect, remedy, fix=fix)
