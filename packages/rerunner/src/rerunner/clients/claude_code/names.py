"""Tools, models and choices that a set-up names, and that Claude Code doesn't have."""

import re

from rerunner.clients.claude_code import schema
from rerunner.setup.definitions import Definition
from rerunner.setup.loading import words
from rerunner.setup.records import ProblemKind
from rerunner.setup.settings import SettingsFile
from rerunner.setup.spelling import respelled
from rerunner.wording import quoted

SKILL_KEYS = words(
    """agent allowed-tools argument-hint arguments compatibility context description
    disable-model-invocation disallowed-tools effort hooks license metadata model name paths shell
    user-invocable version when_to_use"""
)
SUB_AGENT_KEYS = words(
    """background color description disallowedTools effort hooks initialPrompt isolation maxTurns mcpServers
    memory model name permissionMode skills tools"""
)
_SUB_AGENT_CHOICES = {"permissionMode": schema.MODES, "memory": ("local", "project", "user")}
_MAX_NAMED = 6


def check_model(config: SettingsFile) -> None:
    """A gateway may serve a model of any name, so only what is nearly one of the makers' is reported."""
    name = config.text("model").strip().lower().removesuffix("[1m]")
    if not name or name in schema.MODEL_ALIASES:
        return
    parts = re.split(r"[-\s]+", name)
    families = [respelled(part, schema.MODEL_FAMILIES) for part in parts if part not in schema.MODEL_FAMILIES]
    meant = respelled(name, schema.MODEL_ALIASES)
    if parts[0] == "claude" and any(families):
        meant = next(filter(None, families))
    elif " " in name or (parts[0] in schema.MODEL_FAMILIES and parts[-1][:1].isdigit()):
        meant = next((part for part in parts if part in schema.MODEL_FAMILIES), None)
    if meant:
        problem = f"Claude Code has no model {quoted([config.text('model')])}"
        effect = "It asks the API for that very name, and the request fails."
        config.complain(ProblemKind.UNKNOWN_NAME, ("model",), problem, effect, f"Did you mean `{meant}`?")


def check_skill(front: SettingsFile, skill: Definition) -> None:
    check_model(front)
    kind = ProblemKind.IGNORED_SETTING
    if front.text("agent") and front.text("context") != "fork" and front.owner.startswith("skill"):
        effect = "The skill runs in the main conversation, and not in that sub-agent."
        front.complain(
            kind, ("agent",), "`agent` needs `context: fork`", effect, "Add that, or remove `agent`."
        )
    if skill.front.is_on("disable-model-invocation") and front.get("user-invocable") is False:
        problem = "neither the model nor a user may call it"
        front.complain(kind, ("user-invocable",), problem, "It never loads.", "Allow one of the two.")


def check_sub_agent(front: SettingsFile, agent: Definition) -> None:
    check_model(front)
    for key, choices in _SUB_AGENT_CHOICES.items():
        if (value := front.text(key)) and value not in (*choices, "none"):
            problem, effect = f"`{key}` can't be {quoted([value])}", "The sub-agent runs without it."
            front.complain(
                ProblemKind.UNKNOWN_NAME, (key,), problem, effect, f"Use one of {quoted(choices)}."
            )
    tools = dict.fromkeys(rule.partition("(")[0] for rule in agent.front.names("tools") or ())
    for tool in tools.keys() & schema.SUCCESSORS.keys():
        if (successor := schema.SUCCESSORS[tool]) not in tools and "*" not in tools:
            problem, effect = (
                f"Claude Code no longer has `{tool}`",
                "The sub-agent goes without.",
            )
            front.complain(ProblemKind.UNKNOWN_NAME, ("tools",), problem, effect, f"List `{successor}`.")
    unknown = [tool for tool in tools if tool not in schema.ALL_TOOLS and not tool.startswith(("mcp__", "*"))]
    if unknown:
        effect = "The sub-agent goes without, unless a newer version has such a tool."
        if len(unknown) == len(tools):
            effect = "The sub-agent is left with no tool, so Claude Code refuses to start it."
        guesses = list(filter(None, map(schema.tool_named, unknown)))
        remedy = (
            f"Did you mean {quoted(guesses)}?" if guesses else "Name a server's tool as `mcp__SERVER__TOOL`."
        )
        message, line = (
            f"Claude Code has no tool {quoted(unknown[:_MAX_NAMED])}",
            agent.front.line_of("tools"),
        )
        front.loading.report(ProblemKind.UNKNOWN_NAME, agent.path, line, unknown[0], message, effect, remedy)
