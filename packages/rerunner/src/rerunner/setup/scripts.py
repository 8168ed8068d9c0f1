"""The repository's scripts that hooks and MCP servers run: are they there, and can they start?"""

import codecs
import posixpath
import re

from rerunner.git import Entry, Fault
from rerunner.setup.loading import Loading
from rerunner.setup.records import Hook, McpServer, ProblemKind
from rerunner.setup.script_uses import PROJECT, SHELL, Use, uses_in_line, uses_in_words

# `env -S` and perl take a carriage return for a space.
_CRLF_SHEBANG = re.compile(rb"#!(?![^\n]*(?:env -S|perl -))[^\n]*\r\n")
_CRLF_COMMAND = re.compile(rb"(?m)^(?![ \t]*#)[^\n]*\r$")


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
