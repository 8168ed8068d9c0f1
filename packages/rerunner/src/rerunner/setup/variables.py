"""Variables that a hook reads in the belief that its client sets them.

A hook is told about the event in JSON on its standard input. The code that reads a variable may be in any
language, inline or in a script, so it is searched as text.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from rerunner.setup.loading import Loading
from rerunner.setup.records import LoadedHook, ProblemKind
from rerunner.setup.scripts import scripts_run_by

# Any other name may be an option that users set. Each pattern is given with where the value really is.
_INVENTED = {
    r"TOOL_(?:INPUT|ARGS|PARAMS|ARGUMENTS)\w*": "tool_input",
    r"(?:TOOL_)?FILE(?:_?PATHS?)?|(?:BASH_|TOOL_)COMMAND": "tool_input",
    r"TOOL_(?:OUTPUT|RESULT|RESPONSE)\w*": "tool_response",
    r"TOOL_NAME": "tool_name",
    r"TRANSCRIPT(?:_PATH)?": "transcript_path",
    r"SESSION_ID": "session_id",
    r"(?:USER_)?PROMPT": "prompt",
    r"HOOK_EVENT(?:_NAME)?": "hook_event_name",
    r"CWD|WORKING_DIR(?:ECTORY)?": "cwd",
}
_FOLDERS = re.compile(
    r"CLAUDE_(?:(?:PROJECT|WORKSPACE)_(?:ROOT|PATH)|PLUGIN_(?:DIR|PATH)|SKILL_(?:ROOT|PATH))"
)
_READ = re.compile(
    r"""(?:\$\{?|\$env:|\benv\.|(?:\benv|ENV|\benviron)(?:\.get|\.fetch)?[\[(]\\?["']|[Gg]etenv\(\\?["'])"""
    r"((?:CLAUDE_|CODEX_|GEMINI_|CURSOR_|COPILOT_)?([A-Z][A-Z_]+))\b(:?-(?!\}))?"
)
_MAX_NAMES = 100  # looked at in one text
_COMMENT = re.compile(r"(?m)^[ \t]*(?:#|//|\*).*")
_HAS_CANDIDATE = re.compile(r"CLAUDE_|TOOL_|FILE")


def check_variables(loading: Loading) -> None:
    hooks = [hook for hook in loading.hooks if hook.type == "command"]
    scripts = dict.fromkeys(path for hook in hooks for path in scripts_run_by(loading, hook))

    @cache
    def is_set(name: str) -> bool:
        """Settings may set it, and so may another hook."""
        return any(
            _is_set_by(name, code_of(loading, path)) for path in {*scripts, *(hook.path for hook in hooks)}
        )

    for hook in hooks:
        line = " ".join([hook.command, *(hook.args or ())])
        if loading.has_enough(ProblemKind.UNKNOWN_NAME, hook.path):
            continue
        for name, remedy in (*_unset_in(line, inline=True), *_foreign_roots(loading, hook, line)):
            if not (
                is_set(name) if name.startswith("CLAUDE_") else _is_set_by(name, code_of(loading, hook.path))
            ):
                _report(loading, hook.path, hook.line, name, remedy)
    for path in scripts:
        text = code_of(loading, path)
        for name, remedy in _unset_in(text, inline=False):
            if not is_set(name):
                _report(loading, path, text.count("\n", 0, text.index(name)) + 1, name, remedy)


def code_of(loading: Loading, path: str) -> str:
    """A script without its comments, each line in its place."""
    return _without_comments(loading.tree.stored(path)[0])


@lru_cache(maxsize=256)
def _without_comments(data: bytes) -> str:
    return _COMMENT.sub("", data.decode(errors="replace"))


def _reads(text: str) -> list[tuple[str, str, str]]:
    """Each variable that is read: its name, the same without a client's prefix, and the mark of a default."""
    return list(dict.fromkeys(_READ.findall(text)))[:_MAX_NAMES]


def _is_set_by(name: str, text: str) -> bool:
    """Whether the name stands anywhere but where it is read, as in an assignment, a loop or a table `env`."""
    return name in text and bool(re.search(rf"\b{name}\b", _READ.sub("", text)))


@lru_cache(maxsize=256)
def _unset_in(text: str, *, inline: bool) -> list[tuple[str, str]]:
    """Each variable that no client sets, with the remedy. Code that also looks there is sound."""
    unset = {}
    for name, rest, _ in _reads(text) if _HAS_CANDIDATE.search(text) else ():
        key = next((key for pattern, key in _INVENTED.items() if re.fullmatch(pattern, rest)), "")
        # A script's own libraries may set a name without a prefix, and the shell sets BASH_COMMAND.
        is_for_client = name.startswith("CLAUDE_") or (inline and name == rest != "BASH_COMMAND")
        if key and is_for_client and key not in text:
            unset[name] = f"Read `{key}` from the JSON on the hook's standard input."
        elif _FOLDERS.fullmatch(name):
            working = (
                "CLAUDE_PROJECT_DIR" if "PROJECT" in name or "WORKSPACE" in name else "CLAUDE_PLUGIN_ROOT"
            )
            unset |= {} if working in text else {name: f"Write `{working}`."}
    fallbacks = re.findall(r"CLAUDE_\w+:-\$\{?(\w+)", text) if unset else []
    return [
        (name, remedy) for name, remedy in unset.items() if not (_is_set_by(name, text) or name in fallbacks)
    ]


def _foreign_roots(loading: Loading, hook: LoadedHook, line: str) -> Iterator[tuple[str, str]]:
    """Variables for a folder that are set elsewhere, but not here, and that the line has no default for."""
    has_project_variable = loading.agent.facts.project_variable or hook.package
    for name, _, default in _reads(line):
        # Used in any other way than to start a path, it is being tested.
        only_starts_paths = len(re.findall(rf'{name}\}}?"?/', line)) == line.count(name)
        if default or not only_starts_paths:
            continue
        if name == "CLAUDE_PLUGIN_ROOT" and not hook.owner:
            yield name, "Only a plugin's hooks have it. Write the path from the project's folder."
        elif name == "CLAUDE_PROJECT_DIR" and not has_project_variable:
            yield name, "Write `$(git rev-parse --show-toplevel)`."


def _report(loading: Loading, path: str, line: int, name: str, remedy: str) -> None:
    message = f"the hook reads `{name}`, which {loading.client} doesn't set"
    effect = "The hook works on an empty value, so it fails, or checks nothing."
    loading.report(ProblemKind.UNKNOWN_NAME, path, line, name, message, effect, remedy)
