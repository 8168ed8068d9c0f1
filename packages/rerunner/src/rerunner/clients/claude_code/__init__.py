"""Claude Code."""

import json
import re

from rerunner.clients.claude_code.bodies import (
    check_called_agents,
    check_called_skills,
    check_hidden_skills,
    check_hooks_advice,
)
from rerunner.clients.claude_code.driver import ClaudeCode
from rerunner.clients.claude_code.hook_answers import check_hook_answers
from rerunner.clients.claude_code.instructions import load_instructions
from rerunner.clients.claude_code.listings import (
    apply_settings_to_listings,
    check_loose_skills,
    load_listings,
    load_standalone_skills,
)
from rerunner.clients.claude_code.marketplaces import MARKETPLACE, is_published_for, load_plugins
from rerunner.clients.claude_code.servers import load_servers
from rerunner.clients.claude_code.settings import last_value, load_output_style, load_settings
from rerunner.clients.record import ClientSupport
from rerunner.git import join
from rerunner.setup.frontmatter import PAIR, Dialect, is_quoted, is_yaml
from rerunner.setup.ignore_files import check_idle_ignore_file
from rerunner.setup.loading import Loading
from rerunner.setup.records import FileKind
from rerunner.setup.script_checks import Drift

_MISPLACED = {
    **dict.fromkeys((".claude/.mcp.json", ".claude/mcp.json"), "Move it to .mcp.json, beside .claude."),
    **dict.fromkeys(
        (".claude/hooks.json", ".claude/hooks/hooks.json"),
        "Move its events to `hooks` in .claude/settings.json.",
    ),
    **dict.fromkeys(
        (".claude/settings.jsonc", ".claude/settings.y*ml", ".claude/settings.toml", ".claude/setting.json"),
        "Move its settings to .claude/settings.json.",
    ),
    **dict.fromkeys((".claude/agent/*.md", ".claude/subagents/*.md"), "Move it to .claude/agents/NAME.md."),
    ".claude-plugin": f"Make it a folder, as in {MARKETPLACE}.",
    ".claude/command/*.md": "Move it to .claude/commands/NAME.md.",
    ".claude/rule/*.md": "Move it to .claude/rules/NAME.md.",
    ".claude/rules/*.mdc": "Rename it to NAME.md, and its `globs` to `paths`.",
    ".claude/skill/*/SKILL.md": "Move its folder to .claude/skills.",
}


def load(loading: Loading) -> None:
    settings = load_settings(loading)
    load_servers(loading, settings)
    load_instructions(loading, [glob for config in settings for glob in config.strings("claudeMdExcludes")])
    load_output_style(loading, settings)
    load_listings(loading)
    load_plugins(loading, settings)
    apply_settings_to_listings(loading, settings)
    load_standalone_skills(loading)
    check_called_agents(loading)
    check_called_skills(loading)
    check_hidden_skills(loading)
    check_hook_answers(loading)
    check_loose_skills(loading)
    check_hooks_advice(loading)
    remedy = "Move each pattern to `permissions.deny` in .claude/settings.json, as in `Read(secrets/**)`."
    check_idle_ignore_file(loading, join(loading.cwd, ".claudeignore"), remedy)
    if last_value(settings, "disableAllHooks"):
        loading.hooks = [hook for hook in loading.hooks if hook.package or hook.type in ("plugin", "setting")]


def _repair_frontmatter(source: str) -> str:
    """Quote the values that hold YAML's marks, and indent with spaces."""

    def quote(pair: re.Match[str]) -> str:
        key, value = pair[1], pair[2].strip()
        if not re.fullmatch(r"[A-Za-z_-]+:\s.*", pair[0]) or is_quoted(value):
            return pair[0]
        if not re.search(r"[{}\[\]*&#!|>%@`]|: ", value) or (value.startswith("[") and is_yaml(value)):
            return pair[0]
        return f"{key}: {json.dumps(value, ensure_ascii=False)}"

    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), PAIR.sub(quote, source))


CLIENT = ClientSupport(
    load=load,
    driver=ClaudeCode,
    frontmatter=Dialect(_repair_frontmatter, closes_mid_line=True),
    drift=Drift("once the agent has run `cd`", '"$CLAUDE_PROJECT_DIR"', ("SessionStart", "Setup")),
    misplaced=_MISPLACED,
    other_signs=(".claudeignore",),
    is_published_for=is_published_for,
    recommended_sizes=((FileKind.INSTRUCTIONS, "lines", 200), (None, "characters", 40_000)),
)
