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
_FILLED_IN = re.compile(r"\$\{(CLAUDE_(?:PLUGIN_ROOT|PLUGIN_DATA|SKILL_DIR|PROJECT_DIR|SESSION_ID|EFFORT))\}")
_BASH_RULE = re.compile(r"Bash(?:\((.*)\))?", re.DOTALL)
# With some arguments at least, the client runs these without a rule. Any other program needs one.
NEED_NO_RULE = words(
    """[ [[ alias arch base64 basename cal cat cd cmp column comm cut date df diff dirname docker du echo
    egrep expand expr false fd fdfind fgrep file find fmt fold free getconf grep groups head help hexdump
    history hostname id ifconfig info ip jq locale ls lsof man md5sum netstat nl nproc numfmt od paste pgrep
    pr printf ps pwd readlink realpath rev rg sed seq sha1sum sha256sum sleep sort ss stat strings tac tail
    test tput tr tree true tsort type uname unexpand uniq uptime wc which whoami xargs"""
)
_GIT_NEEDS_NO_RULE = re.compile(
    r"(?:blame|branch|cat-file|describe|diff|for-each-ref|grep|log|ls-files|ls-remote|merge-base|reflog"
    r"|rev-list|rev-parse|shortlog|show|stash (?:list|show)|status|tag|worktree list|config .*--get"
    r"|remote(?: -v| --verbose| show .+|$))(?: |$)"
)
_SED_NEEDS_A_RULE = re.compile(r"s[|#@]")  # it knows a substitution only by its slashes
_OPEN_FILES = words("cat find grep head jq ls tail wc")
_OUTSIDE = ("~", "$HOME/", "${HOME}/", "/etc/", "/tmp/")
_KNOWN_VARIABLE = re.compile(r"ARGUMENTS|\d+|HOME|PATH|PWD|SHELL|TMPDIR|USER|\W")
_SEEN_THROUGH = ("nice", "nohup", "time", "timeout")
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
    named = skill.front.names("arguments") or ()
    for found in islice(_INLINE.finditer(skill.text, start), _MAX_COMMANDS):
        written = (found[1] or found[2]).strip()
        as_run = re.sub(r"\$(\w+)", lambda word: word[1] if word[1] in named else word[0], _as_run(written))
        steps = classify(as_run).steps if len(written) <= _MAX_LENGTH else ()
        faults = (
            *_refusals(as_run, steps, patterns),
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
        if beyond := _beyond_narrow_rules(line, step, patterns):
            yield f"{beyond}, which no narrower rule than `Bash` allows", effect, in_a_script
        elif _needs_a_rule(step) and not any(_may_allow(pattern, step) for pattern in patterns):
            yield "is run as the text loads, and no rule allows it", effect, "Allow it in `allowed-tools`."


def _beyond_narrow_rules(line: str, step: ShellStep, patterns: Sequence[str]) -> str:
    written = step.source.words
    # The client sees through a substitution that is only a part of a quoted text.
    if any(word.scripts and (word.splits or re.fullmatch(r"\$\([^()]*\)", word.text)) for word in written):
        return "holds a substitution"
    names = (name for word in written for name in word.variables)
    if any(not _KNOWN_VARIABLE.fullmatch(name) and f"{name}=" not in line for name in names):
        return "holds a variable"
    if step.program == "find" and "-exec" in step.argv and not any("-exec" in each for each in patterns):
        return "holds `-exec`"
    # The first operand of these is a pattern or a program.
    operands = [word for word in step.argv[1:] if not word.startswith("-")][step.program in ("grep", "jq") :]
    if step.program in _OPEN_FILES and any(word.startswith(_OUTSIDE) for word in operands):
        return "reads outside the project"
    return ""


def _needs_a_rule(step: ShellStep) -> bool:
    program, *arguments = step.commands[0]
    if program == "git":
        return not _GIT_NEEDS_NO_RULE.match(" ".join(arguments))
    if program == "sed":
        return any(map(_SED_NEEDS_A_RULE.match, arguments))
    name = step.program if program.startswith(("/bin/", "/usr/")) or program in _SEEN_THROUGH else program
    return name not in NEED_NO_RULE and tuple(arguments) not in _ASKS_THE_VERSION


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
