"""Cursor's command-line agent. It can't be run against a stand-in model, so this follows its docs."""

from rerunner.clients.driver import Driver, Launch, Request, Tokens, count, dig, text


class Cursor(Driver):
    program = "cursor-agent"
    install = "see https://cursor.com/docs/cli/installation"
    keys = ("CURSOR_API_KEY",)
    usage_comes_last = True

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._replies: set[str] = set()

    def launch(self) -> Launch:
        request = self.request
        argv = [request.program, "--print", "--output-format", "stream-json", "--trust", "--approve-mcps"]
        argv += ["--force"] if request.allow_all else []
        return Launch([*argv, "--model", str(request.model), self.prompt_argument], {})

    def read(self, event: object) -> None:
        session = self.session
        match text(event, "type"):
            case "tool_call":
                self._replies.add(text(event, "model_call_id") or text(event, "call_id"))
                session.turns = len(self._replies)
                calls = dig(event, "tool_call")
                for name, call in calls.items() if isinstance(calls, dict) else ():
                    if any(dig(call, "result", why) is not None for why in ("rejected", "permissionDenied")):
                        self.note_denied(text(name).removesuffix("ToolCall"), dig(call, "args"))
            case "result":
                session.finished, session.turns = True, len(self._replies) + 1
                if usage := dig(event, "usage"):
                    fresh = count(usage, "inputTokens") + count(usage, "cacheWriteTokens")
                    session.tokens = Tokens(
                        fresh, count(usage, "cacheReadTokens"), count(usage, "outputTokens")
                    )
                if dig(event, "is_error"):
                    session.error = text(event, "result") or "the client reported an error"
