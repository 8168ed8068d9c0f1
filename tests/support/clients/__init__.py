"""Real clients, installed from npm and run against a scripted stand-in for the model."""

from tests.support.clients.claude_code import WITH_SEARCH_TOOLS, ClaudeCode
from tests.support.clients.codex import Codex, CodexCodeMode
from tests.support.clients.copilot import Copilot
from tests.support.clients.gemini import Gemini
from tests.support.clients.launcher import has_private_network
from tests.support.clients.model import in_order
from tests.support.clients.npm import npm_program
from tests.support.clients.opencode import OpenCode
from tests.support.clients.pi import Pi
from tests.support.clients.steps import (
    ApiError,
    Compact,
    Edit,
    Grep,
    Parallel,
    Prompt,
    Read,
    Rewind,
    Script,
    Shell,
    SubAgent,
    Tool,
    Usage,
    Write,
)

__all__ = [
    "WITH_SEARCH_TOOLS", "ApiError", "ClaudeCode", "Codex", "CodexCodeMode", "Compact", "Copilot", "Edit",
    "Gemini", "Grep", "OpenCode", "Parallel", "Pi", "Prompt", "Read", "Rewind", "Script", "Shell", "SubAgent",
    "Tool", "Usage", "Write", "has_private_network", "in_order", "npm_program",
]  # fmt: skip
