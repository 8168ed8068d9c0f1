"""The environment's part of the key, less what a session, a sandbox or a git hook adds."""

import contextlib
import fcntl
import os
import re
import resource
import termios
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cached_run.check import Check
from cached_run.patterns import name_matches
from cached_run.store.folder import fingerprint
from cached_run.store.runs import TERMINAL, Caller
from reran_core.process import inherited_environment
from reran_core.state.roots import git_folders, is_within

# A shell sets these anew, or they are meant for us.
_NEVER_COUNTED = """
    _ PWD CACHED_RUN_FORCE CACHED_RUN_CACHE_DIR GIT_TRACE2_EVENT GIT_TRACE2_PARENT_NAME GIT_TRACE2_PARENT_SID
"""
# These differ between one shell's commands, or name an agent's session. They count for code that names them.
_VOLATILE = """
    OLDPWD PPID PROMPT PS1 PS2 RANDOM RPROMPT SECONDS SHLVL ATUIN_HISTORY_ID TRACEPARENT TRACESTATE
    CLAUDE_CODE_SESSION_ID CLAUDE_CODE_REMOTE_SESSION_ID CLAUDE_CODE_BRIDGE_SESSION_ID CLAUDE_PID
    CLAUDE_CODE_MESSAGING_SOCKET CLAUDE_CODE_MESSAGING_TOKEN CLAUDE_CODE_SSE_PORT CLAUDE_CODE_CHILD_SESSION
    CLAUDE_CODE_HOST_HTTP_PROXY_PORT CLAUDE_CODE_HOST_SOCKS_PROXY_PORT CLAUDE_EFFORT CLAUDE_ENV_FILE
    CODEX_SESSION_ID CODEX_THREAD_ID CODEX_TOOL_CALL_ID COPILOT_AGENT_SESSION_ID OPENCODE_PID
    CURSOR_CONVERSATION_ID CURSOR_REQUEST_ID CURSOR_TRACE_ID PI_SESSION_FILE PI_SESSION_ID
"""
_NEVER_COUNTED_NAMES = frozenset(_NEVER_COUNTED.split())
_VOLATILE_NAMES = frozenset(_VOLATILE.split())
# Apple's /usr/bin/git is a shim, which adds these entries for the real git and so for its hooks.
_ADDED_BY_XCRUN = {
    "CPATH": "/usr/local/include",
    "LIBRARY_PATH": "/usr/local/lib",
    "MANPATH": "|.*/Developer/.*share/man",
    "SDKROOT": r".*/Developer/.*SDKs/MacOSX[\d.]*sdk",
}
# What git, husky, lefthook and pre-commit set for a hook.
_HOOK_NAMES = ("GIT_CONFIG_PARAMETERS", "GIT_EDITOR", "GIT_EXEC_PATH", "GIT_PREFIX", "GIT_REFLOG_ACTION")
_HOOK_PREFIXES = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GITHEAD_", "HUSKY", "LEFTHOOK", "PRE_COMMIT")
_SIGNS_OF_A_HOOK = ("GIT_PREFIX", "GIT_INDEX_FILE", "PRE_COMMIT")
_GIT_LOCATIONS = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
# Of what a hook is given, these change what git does in a test's own repository.
STEER_GIT = (
    *_GIT_LOCATIONS,
    "GIT_AUTHOR_DATE",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_NAME",
    "GIT_CONFIG_PARAMETERS",
    "GIT_EXEC_PATH",
)
_HUSKYS_FOLDER = "node_modules/.bin"
# These put that folder on PATH themselves.
_PACKAGE_MANAGERS = ("bun", "bunx", "npm", "npx", "pnpm", "yarn")


class KeyedEnvironment(NamedTuple):
    values: dict[str, str]
    """The command's environment, with real paths on PATH, and without those that a git hook added."""
    hashed: tuple[tuple[str, str], ...]
    caller: Caller
    exempt: frozenset[str]
    """The names that are left out unless the project names them."""

    @property
    def counted(self) -> list[str]:
        return [name for name, _ in self.hashed]


def read_environment(check: Check, root: str) -> KeyedEnvironment:
    env = _without_sandbox_proxy(inherited_environment())
    in_git_hook = any(name in env for name in _SIGNS_OF_A_HOOK)
    spelt_path = "PATH", fingerprint(env.get("PATH"), check.cache.salt)
    adds_programs = in_git_hook and _restore_path(env, check)
    _resolve_path(env)
    sessions = [env[name] for name in _VOLATILE_NAMES & env.keys() if name.endswith("_SESSION_ID")]
    ignored = {name for name in env if any(name_matches(each, name) for each in check.config.ignore_env)}
    strict: list[tuple[str, str]] = []
    # node, which may start a hook's runner, raises this limit for its children.
    of_hooks = [("ulimit -n", str(resource.getrlimit(resource.RLIMIT_NOFILE)[0]))]
    # A hook's runner closes the descriptors that a terminal has leaked.
    for number, mode, file in inherited_descriptors():
        of_hooks.append((f"descriptor {number}", "" if mode == os.O_WRONLY else str(file.st_ino)))
    # Git gives a hook no terminal to read from.
    terminal = TERMINAL, _terminal()
    of_hooks.append(terminal)
    left_out = [terminal] if "PATH" in ignored else [terminal, spelt_path]
    for name in sorted(env.keys() - ignored - _NEVER_COUNTED_NAMES):
        value = env[name]
        for_hooks = _is_set_for_hooks(name, value, root)
        # Python's own code names LC_CTYPE, and would set it for itself.
        if name in _VOLATILE_NAMES or (for_hooks and name != "LC_CTYPE"):
            left_out.append((name, fingerprint((name, value), check.cache.salt)))
        if name in _VOLATILE_NAMES:
            continue
        if name.startswith("CLAUDE_CODE_"):
            # It keeps adding variables that name a folder of the session.
            value = "/".join(part for part in value.split("/") if part not in sessions)
        if for_hooks or name in _ADDED_BY_XCRUN:
            of_hooks.append((name, fingerprint((name, value), check.cache.salt)))
        if name in _ADDED_BY_XCRUN:
            own = (part for part in value.split(":") if not re.fullmatch(_ADDED_BY_XCRUN[name], part))
            value = ":".join(own)
            for_hooks = not value
        if not for_hooks:
            strict.append((name, fingerprint((name, value), check.cache.salt)))
    caller = Caller(in_git_hook, adds_programs, tuple(of_hooks), tuple(left_out))
    return KeyedEnvironment(env, tuple(strict), caller, _VOLATILE_NAMES.union(STEER_GIT) - ignored)


def _terminal() -> str:
    """Whether stdin is one, and the size and modes of that, or else of the one that a program can open."""
    with contextlib.suppress(OSError, termios.error):
        descriptor = os.dup(0) if os.isatty(0) else os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK)
        with open(descriptor, "rb"):
            size, modes = os.get_terminal_size(descriptor), termios.tcgetattr(descriptor)[:4]
            return f"{os.isatty(0)} {tuple(size)} {modes}"
    return str(os.isatty(0))


def inherited_descriptors() -> Iterator[tuple[int, int, os.stat_result]]:
    """Those above 2 that the command would get, each with its access mode and its file."""
    for descriptor in map(int, os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ()):
        with contextlib.suppress(OSError):
            if descriptor > 2 and os.get_inheritable(descriptor):
                yield descriptor, fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE, os.fstat(descriptor)


def _resolve_path(env: dict[str, str]) -> None:
    """Go by the folders that PATH leads to. fnm gives each shell a new link to one and the same."""
    if "PATH" not in env:
        return
    real = {each: os.path.realpath(each) if os.path.isabs(each) else each for each in os.get_exec_path(env)}
    linked = {os.path.dirname(each) for each in real if real[each] != each} - {"/"}
    env.update({name: os.path.realpath(value) for name, value in env.items() if value in linked})
    env["PATH"] = os.pathsep.join(dict.fromkeys(real.values()))


def points_git_elsewhere(env: Mapping[str, str], root: str) -> bool:
    """Whether the environment sends git to another repository than the project's."""
    return any(name in env and not _is_set_for_hooks(name, env[name], root) for name in _GIT_LOCATIONS)


def _is_set_for_hooks(name: str, value: str, root: str) -> bool:
    if name in _GIT_LOCATIONS:
        path, folders = os.path.realpath(os.path.join(root, value)), git_folders(root)
        return path == root if name == "GIT_WORK_TREE" else bool(folders and is_within(path, folders[0]))
    if name == "LC_CTYPE":
        # Python, which pre-commit is written in, sets this where there is no locale.
        return value in ("C.UTF-8", "C.utf8", "UTF-8")
    return name in _HOOK_NAMES or name.startswith(_HOOK_PREFIXES)


def _restore_path(env: dict[str, str], check: Check) -> bool:
    """Take off PATH what git and husky put before it, unless that hides another program.

    Returns whether programs were thereby in reach that the shell doesn't have.
    """
    folders = env.get("PATH", "").split(os.pathsep)
    if env.get("GIT_EXEC_PATH") not in folders:
        return False
    at = folders.index(env["GIT_EXEC_PATH"])
    del folders[at]
    env["PATH"] = os.pathsep.join(folders)
    # A package manager that the hook starts puts its own folders before both.
    if not at or folders[at - 1] != _HUSKYS_FOLDER:
        return False
    without = os.pathsep.join([*folders[: at - 1], *folders[at:]])
    try:
        added = os.listdir(_HUSKYS_FOLDER)
    except OSError:
        added = []
    program = check.command.words[0]
    if program in _PACKAGE_MANAGERS and not check.command.is_script:
        added = [name for name in added if name == program]
    from shutil import which  # Only husky's hooks pay for its import.

    in_shell = {name: which(name, path=without) for name in added}
    for name, file in in_shell.items():
        if file and os.path.realpath(file) != os.path.realpath(which(name, path=env["PATH"]) or file):
            return False
    env["PATH"] = without
    return None in in_shell.values()


def _without_sandbox_proxy(env: dict[str, str]) -> dict[str, str]:
    """Anthropic's sandbox runtime gives each call its own login, and each session its own port."""
    if "SANDBOX_RUNTIME" not in env:
        return env
    for name, value in env.items():
        if name.startswith("CLOUDSDK_PROXY_"):
            env[name] = ""
        elif name.upper().endswith("_PROXY") or name == "GIT_SSH_COMMAND":
            address = r"([^\s/@]+@)?(localhost|127\.0\.0\.1):\d+|(proxyauth|proxyport|socksport)=[^\s,'\"]+"
            env[name] = re.sub(address, "the sandbox's proxy", value)
    return env
