"""One driver for each client: how to start it headless, and how to read what it reports."""

from rerunner.clients.claude_code.driver import ClaudeCode
from rerunner.clients.codex.driver import Codex
from rerunner.clients.cursor.driver import Cursor
from rerunner.clients.custom.driver import Custom
from rerunner.clients.driver import Driver
from rerunner.clients.gemini.driver import Gemini
from rerunner.clients.opencode.driver import OpenCode
from rerunner.setup.records import Agent
from rerunner.suite import Suite

_DRIVERS: dict[Agent, type[Driver]] = {
    Agent.CLAUDE_CODE: ClaudeCode,
    Agent.CODEX: Codex,
    Agent.CURSOR: Cursor,
    Agent.GEMINI: Gemini,
    Agent.OPENCODE: OpenCode,
}


def driver_for(suite: Suite) -> type[Driver]:
    return Custom if suite.command else _DRIVERS[suite.agent]
