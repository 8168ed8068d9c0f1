"""Claude Code."""

import os
from collections.abc import Mapping

from reran_core.clients.facts import Abilities, Client, Environment, Hooks, HookTable, ToolNames, in_home

# Other clients run the hooks in Claude Code's settings, or use its event names, with payloads of their own.
_FOREIGN_KEYS = ("conversation_id", "cursor_version", "workspace_roots", "turn_id", "toolCallId", "sessionId")
_READERS = "Glob Grep Read TodoWrite"
# No hook is started for the commonest of the tools that change nothing.
_EVERY_CALL = dict.fromkeys(
    ("PreToolUse", "PostToolUse", "PostToolUseFailure"), f"^(?!({'|'.join(_READERS.split())})$).*"
)


def _guard(event: str, line: str) -> str:
    """Copilot denies a call if this hook fails, and Cursor if it prints nothing. Both run these hooks too."""
    if event != "PreToolUse":
        return line
    return f'reply=$({line}); [ -n "$reply" ] || reply={{}}; printf %s "$reply"'


def _sandbox_folders(env: Environment) -> tuple[str, ...]:
    bases = filter(None, (env.get("CLAUDE_CODE_TMPDIR"), env.get("TMPDIR"), "/tmp"))
    return tuple(dict.fromkeys([*(f"{base}/claude-{os.getuid()}" for base in bases), "/tmp/claude"]))


CLIENT = Client(
    name="claude-code",
    aliases=("claude",),
    title="Claude Code",
    programs=("claude",),
    user_folder=lambda env: in_home(env, ".claude", "CLAUDE_CONFIG_DIR"),
    project_folder=".claude",
    transcript_folder="projects",
    instruction_files=(
        "CLAUDE.md",
        "CLAUDE.local.md",
        ".claude/CLAUDE.md",
        ".claude/rules",
        ".claude/AGENTS.md",
    ),
    signs=("CLAUDE.md", "CLAUDE.local.md", ".claude", ".mcp.json"),
    key_prefixes=("ANTHROPIC_", "CLAUDE_CODE_"),
    project_variable="CLAUDE_PROJECT_DIR",
    session_variable="CLAUDE_CODE_SESSION_ID",
    agent_variables=("CLAUDE_PID",),
    env_file_variable="CLAUDE_ENV_FILE",
    sandbox_folders=_sandbox_folders,
    abilities=Abilities(
        skips=True,
        replaces=True,
        keeps_directory=True,
        shell_functions=True,
        skip_frame=len("PreToolUse:Bash hook error: "),
        note_frame=len("PostToolUse:Read hook additional context: "),
        longest_success=30_000,
        longest_failure=10_000,
    ),
    dialect=HookTable(
        "settings.json",
        blank='{\n  "$schema": "https://json.schemastore.org/claude-code-settings.json"\n}\n',
        starts_sh=True,
        meets_powershell=True,
        allow_rule="Bash({})",
    ),
    guard=_guard,
    tools=ToolNames(
        shell="Bash",
        editing="Edit MultiEdit NotebookEdit Write",
        harmless=f"{_READERS} AskUserQuestion EnterPlanMode ExitPlanMode TaskCreate TaskGet TaskList"
        " TaskUpdate Agent Task ToolSearch WebFetch WebSearch",
        is_own=lambda payload: not is_foreign(payload),
    ),
    answering=Hooks(
        {
            "SessionStart": "",
            "UserPromptSubmit": "",
            "PreToolUse": "Bash|Skill",
            "PostToolUse": "Bash|Read|Grep|Edit|MultiEdit|NotebookEdit|Write",
            "PostToolUseFailure": "Bash",
            "PostToolBatch": "",
            "PreCompact": "",
            "PostCompact": "",
        }
    ),
    rewriting=Hooks(
        {"PreToolUse": "Bash"},
        (
            "on the rewrite route, `claude -p` and SDK sessions are cached only on a personal plan or another"
            " provider: they may not save an organisation's rules, so a hook can't see them.",
        ),
    ),
    following=Hooks(_EVERY_CALL),
    functions=Hooks({"SessionStart": ""}),
)


def is_foreign(payload: Mapping[str, object]) -> bool:
    # Copilot's payloads imitate Claude Code's, but for these two keys.
    is_copilots = "timestamp" in payload and "transcript_path" not in payload
    return is_copilots or any(key in payload for key in _FOREIGN_KEYS)
