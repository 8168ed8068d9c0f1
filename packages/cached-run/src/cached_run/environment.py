"""The parts of the key that lie outside the project: variables, programs, packages and named files."""

import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence

from cached_run.command import SHELL_OPERATORS, Command, find_program
from cached_run.patterns import name_matches
from cached_run.store.folder import fingerprint
from reran_core.errors import UserError
from reran_core.state.roots import is_within
from reran_core.state.timestamps import path_signature

# These name a shell, a terminal, a login or an agent's session, and differ between calls that are the same.
_VOLATILE = """
    _ OLDPWD PWD SHLVL PPID RANDOM SECONDS PS1 PS2 PROMPT RPROMPT
    COLORFGBG GPG_TTY STY TMUX TMUX_PANE TTY WINDOW WINDOWID
    SSH_AGENT_PID SSH_AUTH_SOCK SSH_CLIENT SSH_CONNECTION SSH_TTY
    INVOCATION_ID JOURNAL_STREAM SECURITYSESSIONID SYSTEMD_EXEC_PID XDG_SESSION_ID XPC_SERVICE_NAME
    ITERM_SESSION_ID TERM_SESSION_ID WT_SESSION ALACRITTY_WINDOW_ID GNOME_TERMINAL_SCREEN WEZTERM_PANE
    KITTY_PID KITTY_WINDOW_ID ZELLIJ_PANE_ID STARSHIP_SESSION_KEY ATUIN_HISTORY_ID ATUIN_SESSION
    VSCODE_GIT_IPC_HANDLE VSCODE_IPC_HOOK_CLI VSCODE_NONCE VSCODE_PID TRACEPARENT TRACESTATE
    CACHED_RUN_FORCE CACHED_RUN_CACHE_DIR
"""
_VOLATILE_NAMES = frozenset(_VOLATILE.split())
_CLIENT_PREFIXES = ("CLAUDE_", "CODEX_", "CURSOR_", "GEMINI_CLI_", "OPENCODE_", "ZCODE_", "RERAN_")
_CLIENT_SUFFIXES = ("_ID", "_PID", "_PORT", "_SOCKET", "_SESSION", "_ENV_FILE", "_EFFORT", "_MESSAGING_TOKEN")
Signatures = tuple[tuple[str, int], ...]

_SEPARATORS = dict.fromkeys(map(ord, SHELL_OPERATORS | {"'", '"'}), " ")
# Below the home folder: each child is the prefix of a Python that a shim or a runner may start.
_PYTHON_COLLECTIONS = (
    ".pyenv/versions",
    ".asdf/installs/python",
    ".local/share/mise/installs/python",
)
_ENVIRONMENT_COLLECTIONS = {
    "poetry": (".cache/pypoetry/virtualenvs", "Library/Caches/pypoetry/virtualenvs"),
    "pipenv": (".local/share/virtualenvs",),
}


def hashed_variables(
    env: Mapping[str, str], ignored: Sequence[str], salt: bytes
) -> tuple[tuple[str, str], ...]:
    """Each name with a salted hash of its value. No value is ever stored."""
    sessions = [value for name, value in env.items() if name.endswith("_SESSION_ID") and len(value) >= 16]
    return tuple(
        (name, fingerprint((name, value), salt))
        for name, value in sorted(env.items())
        if not _is_volatile(name, value, sessions)
        and not any(name_matches(pattern, name) for pattern in ignored)
    )


def _is_volatile(name: str, value: str, sessions: Sequence[str]) -> bool:
    if name.startswith(_CLIENT_PREFIXES):
        # Clients keep adding variables that name a folder of the session.
        return name.endswith(_CLIENT_SUFFIXES) or any(session in value for session in sessions)
    return name in _VOLATILE_NAMES


def programs(command: Command) -> Signatures:
    """The files that the command starts. In a script, any word may name one."""
    names = _words(command) if command.is_script else command.words[:1]
    files = {os.path.realpath(file) for name in names if (file := find_program(name))}
    return tuple((file, path_signature(file)) for file in sorted(files))


def installed_packages(command: Command, root: str, env: Mapping[str, str]) -> Signatures:
    """The folders that an install changes. Else a failed import would still be cached after `pip install`."""
    home = env.get("HOME", "")
    on_path = [folder for folder in env.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
    bins = [*on_path, *(os.path.dirname(os.path.abspath(file)) for file in [command.argv[0]] if "/" in file)]
    prefixes = {os.path.dirname(folder) for folder in bins}
    prefixes |= {env.get("VIRTUAL_ENV", ""), env.get("CONDA_PREFIX", ""), os.path.join(home, ".local")}
    collections = [*_ENVIRONMENT_COLLECTIONS.get(command.words[0], ())]
    if any(folder.endswith("/shims") for folder in on_path):
        collections += _PYTHON_COLLECTIONS
    for collection in collections:
        prefixes.update(_children(os.path.join(home, collection)))
    folders = {folder for prefix in prefixes if prefix for folder in _package_folders(prefix)}
    # A version manager writes to its shims whenever a shell starts.
    folders.update(folder for folder in on_path if not folder.endswith("/shims"))
    signed = ((folder, path_signature(folder)) for folder in sorted(folders) if not is_within(folder, root))
    return tuple(found for found in signed if found[1])


def named_files(command: Command, root: str, cwd: str) -> Signatures:
    """Files outside the project that the arguments name. Raises UserError if one is a folder or a stream."""
    words = _words(command) if command.is_script else command.words[1:]
    found = {}
    for word in words:
        for part in _possible_paths(word):
            named = os.path.expanduser(part) if command.is_script else part
            path = os.path.normpath(os.path.join(cwd, named.removesuffix("/...")))
            if path == os.devnull or is_within(path, root) or is_within(os.path.realpath(path), root):
                continue
            found[path] = path_signature(path)
            if found[path] and not stat.S_ISREG(os.stat(path).st_mode):
                raise UserError(f"it names {path}, which is outside the project")
    return tuple(sorted(found.items()))


def _possible_paths(word: str) -> set[str]:
    """Also those in `--config=../x`, `-c../x`, `@../x`, `../x::name`, `../x:12` and `../x,../y`."""
    wholes = {word, word.partition("=")[2], word.partition("::")[0], re.sub("^-[A-Za-z]*", "", word)}
    return wholes | {part for whole in wholes for part in re.split("[=,:@]", whole)}


def _words(command: Command) -> list[str]:
    return command.text.translate(_SEPARATORS).split()


def _package_folders(prefix: str) -> Iterator[str]:
    # Listing the system's own library folder would cost more than the rest of the key.
    if prefix in ("/", "/usr"):
        yield from ("/usr/lib/python3/dist-packages", "/var/lib/dpkg/status", "/var/lib/rpm")
        return
    yield os.path.join(prefix, "lib", "node_modules")
    for library in _children(os.path.join(prefix, "lib"), "python3"):
        yield from (f"{library}/site-packages", f"{library}/dist-packages")


def _children(folder: str, start: str = "") -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder) if name.startswith(start)]
    except OSError:
        return []
