"""Permission rules: those that count, those that are malformed, and those that are never consulted."""

import re
from collections.abc import Collection

from reran_core.documents import KeyPath
from rerunner.clients.claude_code.schema import tool_named
from rerunner.git import join
from rerunner.setup.guards import report_idle
from rerunner.setup.loading import Loading
from rerunner.setup.records import ProblemKind
from rerunner.setup.settings import SettingsFile
from rerunner.wording import quoted

# Only `Edit(path)` and `Read(path)` are checked against a file's path, whichever tool touches it.
_PATH_RULES = {
    "Write": "Edit",
    "MultiEdit": "Edit",
    "NotebookEdit": "Edit",
    "Glob": "Read",
    "Grep": "Read",
    "LS": "Read",
}
# `Bash(command:*)` is sound: it is about the shell's own `command`.
_PARAMETER = re.compile(r"(?:command|file_path|url): *(?!\*$)")
# Before a closing `:*`, a star is only a star.
_STAR_IN_A_PREFIX = re.compile(r"([^*]++\*.*):\*")
_HOST = re.compile(r"(?:https?://)?([\w*-]+(?:\.[\w-]+)+)(?:[:/].*)?")
_SYSTEM_PATH = re.compile(
    r"(?:Read|Edit)\(/(etc|usr|var|tmp|home|root|opt|proc|sys|dev|mnt|srv|boot|private|Users|Library|System|Volumes)[/)]"
)


def add_permissions(config: SettingsFile) -> None:
    for effect in ("allow", "ask", "deny"):
        rules = set(config.strings("permissions", effect))
        for item in config.items("permissions", effect):
            rule = config.text(*item)
            if rule and ("(" in rule) == rule.endswith(")") and not rule.startswith("("):
                add_rule(config, effect, rule, item, rules)
            else:
                problem = f"the `{effect}` rule {quoted([str(config.get(*item))])} is malformed"
                remedy = "Write it as `Tool` or `Tool(pattern)`."
                config.complain(ProblemKind.IGNORED_SETTING, item, problem, "Claude Code skips it.", remedy)
    config.add_permissions("directory", "permissions", "additionalDirectories")
    config.add_mode("permissions", "defaultMode")
    config.add_permissions("unsandboxed", "sandbox", "excludedCommands")
    config.add_permissions("network", "sandbox", "network", "allowedDomains")
    config.add_permissions("directory", "sandbox", "filesystem", "allowWrite")


def add_rule(config: SettingsFile, effect: str, rule: str, at: KeyPath, beside: Collection[str]) -> None:
    """A rule that is never consulted restricts nothing, so it is reported in place of being added.

    It is no finding if its working form is `beside` it. An allow rule is added either way, so that a
    reviewer sees what was meant.
    """
    working = _from_system_root(config.loading, _working_form(rule))
    if working == rule or effect == "allow":
        config.add_permission(effect, rule, at)
    if working != rule and working not in beside and working.partition("(")[0] not in beside:
        fault = "counts from the project" if working == rule.replace("(/", "(//") else "is never consulted"
        problem = f"the `{effect}` rule {quoted([rule])} {fault}"
        lost = "allows nothing" if effect == "allow" else "stops nothing"
        report_idle(config, at, problem, f"It {lost}.", f"Write {quoted([working])}.")


def _working_form(rule: str) -> str:
    written, bracket, pattern = rule.removesuffix(")").partition("(")
    tool = tool_named(written) or written
    if not bracket or pattern in ("", "*"):
        return tool + rule[len(written) :]
    if tool_named(tool) or tool in _PATH_RULES:
        pattern = pattern[found.end() :] if (found := _PARAMETER.match(pattern)) else pattern
    if tool == "Bash" and (starred := _STAR_IN_A_PREFIX.fullmatch(pattern)) and ":*" not in starred[1]:
        pattern = starred[1] if starred[1].endswith("*") else f"{starred[1]} *"
    if tool == "WebFetch" and (host := _HOST.fullmatch(pattern)):
        pattern = f"domain:{host[1]}"
    return f"{_PATH_RULES.get(tool, tool)}({pattern})"


def _from_system_root(loading: Loading, rule: str) -> str:
    """One slash starts a path in the project. For a system's folder that it lacks, two were meant."""
    found = _SYSTEM_PATH.match(rule)
    is_meant = found and loading.is_missing(join(loading.cwd, f"{found[1]}/"))
    return rule.replace("(/", "(//", 1) if is_meant else rule
