"""Codex, through `codex exec`. Its stream has no usage until the end, so limits follow its session log."""

import json
import re

from rerunner.clients.driver import Driver, Launch, Request, Tokens, count, dig, items, text

_COMMAND = re.compile(r'\bcmd"?: ?"((?:[^"\\]|\\.){0,400})')
_REFUSAL = re.compile(
    r'(?:Script error:\n)?(?:(\w+) failed: \w+ \{ message: "Rejected\('
    r"|patch rejected|approval request failed$)"
)


class Codex(Driver):
    program = "codex"
    install = "npm install -g @openai/codex"
    keys = ("CODEX_API_KEY", "OPENAI_API_KEY")
    settings = ("OPENAI_BASE_URL",)
    logs = ".codex/sessions/*/*/*/*.jsonl"

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._replies: dict[str, Tokens] = {}
        self._commands: dict[str, str] = {}

    def launch(self) -> Launch:
        request = self.request
        key = next((name for name in self.keys if name in request.env), None)
        config = []
        # Codex itself ignores OPENAI_BASE_URL, and would send the key to its default address.
        if address := request.env.get("OPENAI_BASE_URL"):
            config += ['model_provider = "rerunner"', "[model_providers.rerunner]", 'name = "rerunner"']
            config += [f"base_url = {_quoted(address)}", 'wire_api = "responses"']
            config += [f'env_key = "{key}"'] if key else []
        config += [f"[projects.{_quoted(str(request.project))}]", 'trust_level = "trusted"', ""]
        self.configure(".codex/config.toml", "\n".join(config))
        argv = [request.program, "exec", "--json", "--model", str(request.model)]
        argv += ["--dangerously-bypass-hook-trust"]  # the project's hooks are part of what is tested
        argv += ["--sandbox", "danger-full-access"] if request.allow_all else []
        return Launch([*argv, "--", request.prompt], {"CODEX_API_KEY": request.env[key]} if key else {})

    def read(self, event: object) -> None:
        session = self.session
        match text(event, "type"):
            case "event_msg" if usage := dig(event, "payload", "info", "last_token_usage"):
                # The same count can be logged again; the running total tells replies apart.
                total = count(event, "payload", "info", "total_token_usage", "total_tokens")
                self._replies[f"{total} {usage}"] = _tokens(usage)
                session.turns, session.tokens = len(self._replies), sum(self._replies.values(), Tokens())
            case "response_item":
                self._read_item(dig(event, "payload"))
            case "turn.completed":
                session.finished, session.error = True, None
                # This total leaves out sub-agents, which the logs have.
                session.tokens = session.tokens or _tokens(dig(event, "usage"))
            case "turn.failed":
                session.error = text(event, "error", "message") or "the turn failed"

    def _read_item(self, item: object) -> None:
        """Find refused calls in the session log, since the stream on stdout leaves them out."""
        if text(item, "type").endswith("_call"):
            command = _COMMAND.search(text(item, "arguments") or text(item, "input"))
            self._commands[text(item, "call_id")] = command[1] if command else ""
        for told in (text(item, "output"), *(text(part, "text") for part in items(item, "output"))):
            if refusal := _REFUSAL.match(told):
                self.note_denied(
                    refusal[1] or "patch", {"command": self._commands.get(text(item, "call_id"))}
                )


def _tokens(usage: object) -> Tokens:
    cached = count(usage, "cached_input_tokens")
    return Tokens(max(0, count(usage, "input_tokens") - cached), cached, count(usage, "output_tokens"))


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)
