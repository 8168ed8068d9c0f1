"""The shell commands that Claude Code runs as it loads a skill or a command: !`git status`.

It asks nobody. If one isn't allowed already, or fails, the model gets an error in place of the whole text.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice

from reran_core.shell import ShellStep, classify
from rerunner.git import join
from rerunner.setup.definitions import Definition, DefinitionOrigin
from rerunner.setup.loading import Loading, words
from rerunner.setup.records import ProblemKind
from rerunner.wording import quoted

_MAX_COMMANDS = 50  # in one text
_MAX_REPORTED = 4  # the first already loses the text
_MAX_LENGTH = 2000
_INLINE = re.compile(r"(?<!\S)!`([^`]+)`|```!\s*+([^`]+)```")
_FILLED_IN = re.compile(r"\$\{(CLAUDE_(?:PLUGIN_ROOT|PLUGIN_DATA|SKILL_DIR|PROJECT_DIR|SESSION_ID))\}")
_BASH_RULE = re.compile(r"Bash(?:\((.*)\))?", re.DOTALL)
# The client runs many commands that only read without a rule, and its list is its own. These are not on it.
_NEED_A_RULE = words(
    """aws bash bun bunx cargo chmod cp curl deno gcloud gh glab go just make mkdir mv node npm npx pip pnpm
    pytest python python3 rm ruby sh terraform touch uv uvx wget yarn zsh"""
)
_GIT_NEEDS_A_RULE = words("add checkout commit fetch pull push rebase switch")
_ASKS_THE_VERSION = (("--version",), ("-v",), ("version",))
# These fail if a file that they are given is absent. To the client, `find` doesn't.
_NEED_THEIR_FILES = words("cat grep head jq ls tail wc")
_IN_SHELL_SYNTAX = re.compile(r"\$\{\w+[:#%/]|(?:^|[;&|] *)case .{1,200} in\b")
_NOT_LOADED = "Claude Code gives an error in place of the whole text"


def check_inline_commands(loading: Loading, skill: Definition, origin: DefinitionOrigin) -> None:
    if "!`" not in skill.text and "```!" not in skill.text:
        return
    # A project's settings don't travel with what it publishes.
    shared = [each.rule for each in loading.permissions if each.effect == "allow" and not each.owner]
    rules = [*(skill.front.names("allowed-tools") or ()), *([] if origin.package else shared)]
    patterns = [_as_run(found[1] or "*") for rule in rules if (found := _BASH_RULE.fullmatch(rule))]
    start = len(skill.text) - len(skill.front.body)
    reported = 0
    for found in islice(_INLINE.finditer(skill.text, start), _MAX_COMMANDS):
        written = (found[1] or found[2]).strip()
        steps = classify(_as_run(written)).steps if len(written) <= _MAX_LENGTH else ()
        faults = (
            *_refusals(_as_run(written), steps, patterns),
            *_failures(loading, skill, origin, written, steps),
        )
        for fault, effect, remedy in faults[:1] if reported < _MAX_REPORTED else ():
            reported += 1
            line, message = skill.text.count("\n", 0, found.start()) + 1, f"{quoted([written])} {fault}"
            loading.report(ProblemKind.INLINE_COMMAND, skill.path, line, written, message, effect, remedy)


def _as_run(text: str) -> str:
    """With a plain path for each variable that the client fills in."""
    return _FILLED_IN.sub(r"/\1", text)


def _refusals(
    line: str, steps: Sequence[ShellStep], patterns: Sequence[str]
) -> Iterator[tuple[str, str, str]]:
    if {"*", ":*", "*:*"} & set(patterns):
        return
    effect = f"{_NOT_LOADED}, unless the user's own settings allow it."
    in_a_script = "Move it into a script, and allow that in `allowed-tools`."
    if found := _IN_SHELL_SYNTAX.search(re.sub("'[^']*'", "", line)):
        syntax = "`case`" if "case " in found[0] else "`${…}` with an operator"
        yield f"holds {syntax}, which no narrower rule than `Bash` allows", effect, in_a_script
    for step in steps:
        if not step.words or step.in_new_shell:
            continue
        # The client sees through a substitution that is only a part of a quoted text.
        if any(
            word.scripts and (word.splits or re.fullmatch(r"\$\([^()]*\)", word.text))
            for word in step.source.words
        ):
            yield "holds a substitution, which no narrower rule than `Bash` allows", effect, in_a_script
        elif _needs_a_rule(step) and not any(_may_allow(pattern, step) for pattern in patterns):
            yield "is run as the text loads, and no rule allows it", effect, "Allow it in `allowed-tools`."


def _needs_a_rule(step: ShellStep) -> bool:
    program, *arguments = step.commands[0]
    if program == "git":
        return bool(arguments) and arguments[0] in _GIT_NEEDS_A_RULE
    is_script = "/" in program and not program.startswith(("/bin/", "/usr/"))
    return is_script or (program in _NEED_A_RULE and tuple(arguments) not in _ASKS_THE_VERSION)


def _may_allow(pattern: str, step: ShellStep) -> bool:
    bare = re.sub(r"""["']""", "", pattern).replace("[", "[[]")
    spellings = [re.sub(r"[: ]\*$", "*", bare), *re.split(r" *(?:&&|\|\|?|;| \d?>) *", bare)]
    lines = (re.sub(r"""["']""", "", " ".join(command)) for command in step.commands)
    return any(fnmatchcase(line, spelling) for line in lines for spelling in spellings)


def _failures(
    loading: Loading, skill: Definition, origin: DefinitionOrigin, written: str, steps: Sequence[ShellStep]
) -> Iterator[tuple[str, str, str]]:
    """For a line that doesn't provide for its own failure."""
    if not steps or re.search(r"[|;\n]", re.sub(r"""'[^']*'|"[^"]*\"""", "", written)):
        return
    first, effect = steps[0], f"{_NOT_LOADED}."
    paths = [word.text for word in first.words if re.fullmatch(r"[\w.][\w./-]*", word.text)]
    folder = posixpath.dirname(skill.path)
    for path in paths if origin.package else ():
        if "/" in path and loading.tree.is_file(join(folder, path)):
            remedy = "Start the path with `${CLAUDE_SKILL_DIR}/`."
            yield f"looks for {path} in the user's project", effect, remedy
    is_test = first.program in ("test", "[") and len(steps) > 1
    files = paths[1:]
    if first.program in ("grep", "jq"):
        # Their first argument is a pattern or a program.
        operands = [word.text for word in first.words[1:] if not word.text.startswith("-")]
        files = [path for path in operands[1:] if path in paths and "." in path]
    may_be_absent = any(
        not path.isdigit() and (origin.package or not loading.tree.entry(path.rstrip("/")))
        for path in files
        if path != "."
    )
    if is_test or (first.program in _NEED_THEIR_FILES and may_be_absent):
        yield "fails where its file is absent", effect, "End it with `|| true`."
