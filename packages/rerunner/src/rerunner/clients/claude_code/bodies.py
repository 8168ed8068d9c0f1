"""Scripts, skills, sub-agents and tools that a definition's text relies on, and that the model won't get."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from rerunner.clients.claude_code.own_files import line_before
from rerunner.clients.claude_code.schema import BUILT_IN_AGENTS
from rerunner.git import EntryType, join
from rerunner.setup.definitions import SKILL_FILE, USER_CALLS, Definition, DefinitionOrigin
from rerunner.setup.frontmatter import split_block
from rerunner.setup.loading import Loading
from rerunner.setup.records import Fix, Listing, ListingKind, ProblemKind
from rerunner.setup.scripts import scripts_run_by
from rerunner.setup.variables import code_of

_MAX_PATHS = 200  # looked at in one text
_CALLED_AGENT = re.compile(
    r"""subagent_type[*"'`]{0,3} ?[:=][*]{0,2} ?["'`]?([a-z][\w:-]{0,120}+)(?![<{$])"""
    r"""|\bTask(?: (?=[\w:-]{1,120}+\()|\((?=[\w:-]{1,120}+,))([a-z][\w:-]{0,120}+)"""
)
_TOOL_TO_USE = re.compile(
    r"\b(?:[Uu]s(?:e|ing)|[Cc]all|[Ww]ith|[Vv]ia) (?:the )?[`*]*"
    r"(Bash|Edit|Read|Skill|WebFetch|WebSearch|Write)[`*]* tool\b"
)
_SKILL_CALL = re.compile(
    r"\bSkill(?:\(|[`*]* tool\b)|\b[Ii]nvoke (?:the )?[`*]*(?:/|[\w:-]{1,100}[`*]* skill)"
)
_RUN_DIRECTLY = re.compile(
    r"""(?m)(?:^(?<!\\\n)[ \t]{0,12}|\$\(|(?:!|\b[Rr]un:? )`)"?"""
    r"""(\./|\$\{CLAUDE_(?:SKILL_DIR|PLUGIN_ROOT)\}"?/"""
    r"""|(?=scripts/\S{1,200}\.sh +[-"<$][^ ]))([\w/.-]{1,200}\.(?:sh|py))\b"""
)
_NOT_MEANT = re.compile(r"(?i)\b(?:not|never|no|cannot|without|instead|avoid|if|user|caller|parent)\b|n't|❌")


def check_called_agents(loading: Loading) -> None:
    """A plugin's sub-agent answers only to its full name, even inside that plugin."""
    agents = {each.name: each.path for each in loading.listings if each.kind is ListingKind.SUB_AGENT}
    in_plugins: defaultdict[str, list[str]] = defaultdict(list)
    for full in filter(lambda name: ":" in name, agents):
        plugin, stem = full.partition(":")[0], posixpath.basename(agents[full]).removesuffix(".md")
        for short in dict.fromkeys((full.rpartition(":")[2], stem)):
            for name in {short, f"{plugin}:{short}"}.difference(agents, BUILT_IN_AGENTS):
                in_plugins[name].append(full)
    for caller in loading.listings if in_plugins else ():
        text, own = caller.text, caller.name.partition(":")[0]
        if ":" not in caller.name or ("subagent_type" not in text and "Task" not in text):
            continue
        # In the frontmatter, `Task(subagent_type:a)` is a rule and no call.
        body = (split_block(text) or ("", text))[1]
        for found in islice(_CALLED_AGENT.finditer(text, len(text) - len(body)), _MAX_PATHS):
            name = found[1] or found[2]
            meant = min(in_plugins.get(name, ()), key=lambda full: not full.startswith(f"{own}:"), default="")
            if meant and meant not in _line_around(text, found):
                line, message = text.count("\n", 0, found.start()) + 1, f"no sub-agent is called `{name}`"
                effect, remedy = "Claude Code refuses the call, unless the user has one.", f"Write `{meant}`."
                loading.report(ProblemKind.UNKNOWN_NAME, caller.path, line, name, message, effect, remedy)


def check_needed_tools(loading: Loading, agent: Definition) -> None:
    """A sub-agent has only the tools that it lists, and those for files if it has a memory."""
    tools = {rule.partition("(")[0] for rule in agent.front.names("tools") or ()}
    if not tools or "*" in tools or " tool" not in agent.front.body:
        return
    tools |= {"Edit", "Read", "Write"} if agent.front.text("memory") else set()
    start = len(agent.text) - len(agent.front.body)
    for found in islice(_TOOL_TO_USE.finditer(agent.text, start), _MAX_PATHS):
        if found[1] not in tools and not _NOT_MEANT.search(_line_around(agent.text, found)):
            message = f"it is told to use `{found[1]}`, which `tools` doesn't list"
            effect, remedy = "The sub-agent has no such tool.", "List the tool, or reword the step."
            line = agent.text.count("\n", 0, found.start()) + 1
            loading.report(ProblemKind.UNKNOWN_NAME, agent.path, line, found[1], message, effect, remedy)


def check_run_scripts(loading: Loading, definition: Definition, origin: DefinitionOrigin) -> None:
    """A script of its own that starts a line of a text is run without an interpreter."""
    text, folder = definition.text, posixpath.dirname(definition.path)
    if (".sh" not in text and ".py" not in text) or "chmod" in text:
        return
    for found in islice(_RUN_DIRECTLY.finditer(text), _MAX_PATHS):
        start = origin.package.root if origin.package and "PLUGIN" in found[1] else folder
        script = loading.tree.resolve(join(start, found[2]))
        if not script.entry and not origin.package and "$" not in found[1]:
            script = loading.tree.resolve(join(loading.cwd, found[2]))
        # Without `#!`, a path at the start of a line is more likely listed than run.
        if script.entry is EntryType.FILE and (
            found[2].endswith(".sh") or loading.tree.stored(script.path)[0].startswith(b"#!")
        ):
            line, message = (
                text.count("\n", 0, found.end()) + 1,
                f"{script.path} is run directly, but is not executable",
            )
            effect, remedy = "The command fails.", f"Run `chmod +x {script.path}`."
            fix = Fix(script.path, executable=True)
            loading.report(
                ProblemKind.NOT_EXECUTABLE,
                definition.path,
                line,
                script.path,
                message,
                effect,
                remedy,
                fix=fix,
            )


def check_hidden_skills(loading: Loading) -> None:
    """In a plugin, a command takes the place of a skill that has its name."""
    commands = {
        each.name: each for each in loading.listings if each.kind is ListingKind.COMMAND and ":" in each.name
    }
    for skill in (each for each in loading.listings if each.kind is ListingKind.SKILL):
        command = commands.get(skill.name)
        # A command that sends the model to the skill's file makes up for it.
        if (
            command
            and command.why == skill.why
            and command.path != skill.path
            and SKILL_FILE not in command.text
        ):
            message, effect = (
                f"the command in {command.path} has the same name",
                "A call loads only the command.",
            )
            loading.report(
                ProblemKind.IGNORED_SETTING, skill.path, 1, "same name", message, effect, "Rename one."
            )


def check_hooks_advice(loading: Loading) -> None:
    """A plugin's hook may send the model to a command of that plugin which isn't there."""
    offered = {each.name for each in loading.listings}
    for hook in (each for each in loading.hooks if each.owner.startswith("plugin ")):
        call = re.compile(
            rf"(?<![\w./])/({re.escape(hook.owner.partition(' ')[2])}:[a-z][\w:-]*\w)(?![\w*$<{{-])"
        )
        for path in scripts_run_by(loading, hook):
            code = code_of(loading, path)
            for found in islice(call.finditer(code), _MAX_PATHS):
                if found[1] not in offered:
                    line, message = code.count("\n", 0, found.start()) + 1, f"the plugin has no `{found[0]}`"
                    effect, remedy = "The hook's advice can't be followed.", "Name one that it has."
                    loading.report(ProblemKind.UNKNOWN_NAME, path, line, found[1], message, effect, remedy)


def check_called_skills(loading: Loading) -> None:
    """The Skill tool refuses a skill or command that only a user may call."""
    callable_names = {each.name.rpartition(":")[2] for each in loading.listings if each.why != USER_CALLS}
    barred = {
        each.name: each
        for each in loading.listings
        if each.why == USER_CALLS and each.name.rpartition(":")[2] not in callable_names
    }
    for caller in loading.listings if barred else ():
        for name, offset in _called_skills(caller):
            called = barred.get(name) or barred.get(f"{caller.name.partition(':')[0]}:{name}")
            if called and called.path != caller.path:
                message = f"it calls `{name}`, which has `disable-model-invocation`"
                effect, remedy = "Claude Code refuses the call.", f"Remove that key from {called.path}."
                line = caller.text.count("\n", 0, offset) + 1
                loading.report(ProblemKind.UNKNOWN_NAME, caller.path, line, name, message, effect, remedy)


def _called_skills(caller: Listing) -> Iterator[tuple[str, int]]:
    """Each name in quotes or brackets on a line that asks for the Skill tool, and that line's place."""
    may_call = "Skill" in caller.text or "nvoke " in caller.text
    for found in islice(_SKILL_CALL.finditer(caller.text), _MAX_PATHS) if may_call else ():
        line = _line_around(caller.text, found)
        if not _NOT_MEANT.search(line) and "tools:" not in line:
            names = re.findall(r"""[`"'(]/?([a-z][\w:-]{0,100})[`"') ]""", line)
            yield from ((name, found.start()) for name in names)


def _line_around(text: str, found: re.Match[str]) -> str:
    return line_before(text, found)[-300:] + text[found.start() : found.end() + 300].partition("\n")[0]
