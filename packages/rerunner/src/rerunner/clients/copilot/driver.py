"""GitHub Copilot CLI, through `copilot --prompt`. Its stream has no usage, so that comes from its log."""

from pathlib import Path

from rerunner.clients.driver import Driver, Launch, Tokens, count, dig, items, text

_PROVIDER_SETTINGS = (
    "BASE_URL", "TYPE", "WIRE_API", "WIRE_MODEL", "MODEL_ID", "AZURE_API_VERSION", "HEADERS",
    "MAX_PROMPT_TOKENS", "MAX_OUTPUT_TOKENS",
)  # fmt: skip


class Copilot(Driver):
    program = "copilot"
    install = "npm install -g @github/copilot"
    # The client would also take GITHUB_TOKEN, but that is the job's own and no run gets it.
    keys = ("COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN")
    settings = (
        "COPILOT_OFFLINE",
        "COPILOT_GH_HOST",
        *(f"COPILOT_PROVIDER_{name}" for name in _PROVIDER_SETTINGS),
    )
    shell_tools = ("bash", "powershell")
    skill_tool = "skill"
    mcp_prefix = "{}-"
    logs = ".copilot/session-state/*/events.jsonl"

    def launch(self) -> Launch:
        request = self.request
        self.configure(".copilot/config.json", {"trustedFolders": [str(request.project)]})
        argv = [request.program, "--model", str(request.model), "--output-format", "json", "--no-ask-user"]
        argv += ["--allow-all"] if request.allow_all else ["--allow-tool=write"]
        return Launch([*argv, f"--prompt={request.prompt}"], {"COPILOT_AUTO_UPDATE": "false"})

    def read(self, event: object) -> None:
        session, data = self.session, dig(event, "data")
        match text(event, "type"):
            case "session.skills_loaded":
                session.skills = [text(skill, "name") for skill in items(data, "skills")]
            case "session.mcp_servers_loaded":
                session.mcp_servers = {text(it, "name"): text(it, "status") for it in items(data, "servers")}
            case "assistant.message":
                for call in items(data, "toolRequests"):
                    server, tool = text(call, "mcpServerName"), text(call, "mcpToolName")
                    name = f"mcp__{server}__{tool}" if server else text(call, "name")
                    self.note_call(text(call, "toolCallId"), name, dig(call, "arguments"))
                if not text(event, "agentId"):
                    session.answer = text(data, "content")
            case "tool.execution_complete" if text(data, "error", "code") in ("denied", "rejected"):
                self.note_denied(text(data, "toolCallId"))
            case "session.error":
                session.error = text(data, "message") or "the client reported an error"
            case "result":
                session.finished = True
                session.error = session.error if dig(event, "exitCode") else None

    def read_log(self, event: object, file: Path) -> None:
        if text(event, "type") == "session.usage_record":
            session, usage = self.session, dig(event, "data", "usage")
            cached = count(usage, "cacheReadTokens")
            used = Tokens(max(0, count(usage, "inputTokens") - cached), cached, count(usage, "outputTokens"))
            session.turns, session.tokens = (session.turns or 0) + 1, (session.tokens or Tokens()) + used
