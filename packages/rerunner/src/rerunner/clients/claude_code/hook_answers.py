"""Hooks that read what Claude Code doesn't send, or answer in a way that it doesn't take.

Their code is searched as text.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from rerunner.clients.claude_code.schema import EVENTS
from rerunner.setup.loading import Loading
from rerunner.setup.records import ProblemKind
from rerunner.setup.scripts import scripts_run_by
from rerunner.setup.variables import code_of

_KEY = r"""\\?["']?\s{0,9}:\s{0,40}"""
# The first key of an object that is printed.
_PRINTED = r"""\b(?:echo|printf?|dumps?|stringify|cat <<-? ?["']?\w+)[\s("'`]{1,40}\{\s{0,40}\\?["']?"""
_SPECIFIC = re.compile(rf"hookSpecificOutput{_KEY}\{{")
_DECISION = re.compile(rf"""{_PRINTED}decision{_KEY}\\?["'](allow|ask|continue|deny)\b""")
_AT_THE_TOP = re.compile(rf"{_PRINTED}(additionalContext|permissionDecision){_KEY}")
_UNKNOWN_ANSWER = re.compile(
    rf"""{_PRINTED}(?:[^{{}}]{{0,200}}?["'\s])?(message|context|feedback|warning){_KEY}"""
    r"(?![^\n]{0,500}(?:>|stderr|\|))"
)
_KNOWN_ANSWER = re.compile(r"""(?:additionalContext|continue|decision|systemMessage)\\?["']?\s?:""")
_EXIT_1 = re.compile(
    r"""(?:(?:BLOCKED|Blocked|DENIED|Denied|not allowed)\b|[❌⛔🚫])"""
    r"""(?:[^\n]{0,300}\n){0,4}?[^\n]{0,300}?\bexit[ (]1\b"""
)
_PRINTS_AND_EXITS_2 = re.compile(
    r"""(?m)^[ \t]{0,40}(?:echo |print\(f?|console\.log\()["'`][^{\n]{4}[^\n]{0,300}\n"""
    r"""[ \t]{0,40}(?:sys\.|process\.)?exit[ (]2\b"""
)
_GIVES_A_REASON = re.compile(r"(?i)>&2|stderr|console\.(?:error|warn)|reason|json\.dump|stringify")
_EVENT_NAME = re.compile(rf"""hookEventName{_KEY}\\?["']?(\$?\w*)""")
_REFUSES = re.compile(r"""(?:exit|return|code ?=)[ (]+(?:2|[$"A-Za-z])|(?i:decision)|["']continue\\?["']""")
# Code that serves several clients answers each in its own way.
_OTHER_CLIENT = re.compile(r"(?i)codex|copilot|cursor|gemini")
# What hooks look for at the top of their input, with the key that has it.
NEVER_SENT = {
    **dict.fromkeys(
        ("args", "arguments", "command", "file_path", "input", "parameters", "params"), "tool_input"
    ),
    **dict.fromkeys(("toolInput", "tool_args", "tool_params"), "tool_input"),
    **dict.fromkeys(("output", "result", "tool_output", "tool_result"), "tool_response"),
    **dict.fromkeys(("tool", "toolName"), "tool_name"),
    **dict.fromkeys(("userPrompt", "user_message", "user_prompt"), "prompt"),
    **dict.fromkeys(("agent_name", "subagent_type"), "agent_type"),
    "sessionId": "session_id",
    "transcript": "transcript_path",
}
_HOLDS_INPUT = re.compile(r"""\b(\w{1,40}) ?= ?(?:"?\$\(cat\)|json\.loads?\(sys\.stdin)""")
_JQ = r"""jq (?:-\w{1,9} ){0,3}["']\.(\w+)"""
_TOLD_WHY = ("PostToolUse", "PreToolUse", "Stop", "SubagentStop")
_IGNORED = "Claude Code goes on as if the hook had not answered."


def check_hook_answers(loading: Loading) -> None:
    seen = set()
    events: defaultdict[str, set[str]] = defaultdict(set)  # by script, or by line where none is run
    for hook in loading.hooks:
        for name in scripts_run_by(loading, hook) or [hook.command]:
            events[name].add(hook.event)
    for hook in loading.hooks:
        if hook.type != "command" or hook.background:
            continue
        scripts, is_guard = scripts_run_by(loading, hook), hook.event == "PreToolUse"
        # A line that runs a script may change what that answers.
        may_refuse = not is_guard or bool(scripts and _REFUSES.search(hook.command))
        for path in scripts or [""]:
            if (use := (path or hook.command, may_refuse)) in seen:
                continue
            seen.add(use)
            code = code_of(loading, path) if path else hook.command
            for found, subject, message, remedy in (
                *_faults(code, may_refuse),
                *_for_another_event(code, events[path or hook.command]),
            ):
                line = code.count("\n", 0, found.end()) + 1 if path else hook.line
                loading.report(
                    ProblemKind.IDLE_GUARD, path or hook.path, line, subject, message, _IGNORED, remedy
                )
            if hook.event in _TOLD_WHY and not _GIVES_A_REASON.search(code + hook.command):
                _check_reason(loading, path, code)
            for found in _unsent_keys(code, is_inline=not path):
                line, key = code.count("\n", 0, found.end()) + 1 if path else hook.line, found[1]
                message = f"the hook reads `{key}` from its input, which has no such key"
                effect, remedy = "The hook works on an empty value.", f"Read `{NEVER_SENT[key]}`."
                loading.report(
                    ProblemKind.UNKNOWN_NAME, path or hook.path, line, key, message, effect, remedy
                )


def _check_reason(loading: Loading, path: str, code: str) -> None:
    if path and (found := _PRINTS_AND_EXITS_2.search(code)):
        message, line = (
            "the hook refuses with its reason on standard output",
            code.count("\n", 0, found.start()) + 1,
        )
        effect, remedy = "The model is told only `No stderr output`.", "Print it to standard error."
        loading.report(ProblemKind.IDLE_GUARD, path, line, "reason", message, effect, remedy)


def _for_another_event(code: str, events: set[str]) -> Iterator[tuple[re.Match[str], str, str, str]]:
    """Code that names several events, or works the name out, serves several."""
    names = list(_EVENT_NAME.finditer(code))
    if (
        len({each[1] for each in names}) == 1
        and names[0][1] in EVENTS - events
        and "hook_event_name" not in code
    ):
        message = f"the answer is for `{names[0][1]}`, and the hook runs on another event"
        yield names[0], "other event", message, f"Write `{min(events)}`."


def _unsent_keys(code: str, *, is_inline: bool) -> Iterator[re.Match[str]]:
    """Code that looks under the right key as well is sound."""
    reads = [f"^{_JQ}"] if is_inline else []
    if holder := _HOLDS_INPUT.search(code):
        reads += [rf"""\$\{{?{holder[1]}\}}?"? ?\| ?{_JQ}""", rf"""\b{holder[1]}(?:\.get\(|\[)["'](\w+)"""]
    for found in (each for read in reads for each in re.finditer(read, code)):
        right = NEVER_SENT.get(found[1])
        if right and not re.search(rf"""[."']{right}\b""", code) and not _OTHER_CLIENT.search(code):
            yield found


def _faults(code: str, may_refuse: bool) -> Iterator[tuple[re.Match[str], str, str, str]]:
    """The place, a subject, what is wrong, and the remedy."""
    if "hookEventName" not in code and (found := _SPECIFIC.search(code)):
        yield found, "event", "`hookSpecificOutput` lacks `hookEventName`", "Add it, with the event's name."
    if _OTHER_CLIENT.search(code):
        return
    if "hookSpecificOutput" not in code:
        if found := _DECISION.search(code):
            remedy = "Write `block` or `approve`, or print nothing."
            yield found, "decision", f"a hook's `decision` can't be `{found[1]}`", remedy
        if (found := _UNKNOWN_ANSWER.search(code)) and not _KNOWN_ANSWER.search(code):
            message = f"the answer has `{found[1]}`, and no key that Claude Code reads"
            yield found, "no key", message, "Put it in `hookSpecificOutput.additionalContext`."
        if found := _AT_THE_TOP.search(code):
            message = f"`{found[1]}` stands outside `hookSpecificOutput`"
            yield found, found[1], message, "Move it there, beside `hookEventName`."
    if not may_refuse and (found := _EXIT_1.search(code)) and not _REFUSES.search(code):
        yield found, "status", "the hook objects to a call, and exits with 1", "Exit with 2."
