"""Any other agent, as a shell command. It may report running totals in lines of JSON."""

from rerunner.clients.driver import Driver, Launch, Tokens, count, dig, items, number, text


class Custom(Driver):
    program = "sh"
    install = "any POSIX shell will do"
    reports_cost = True

    def launch(self) -> Launch:
        request = self.request
        self.session.finished = True  # its exit status is all there is to go by
        given = {
            "RERUNNER_PROMPT": request.prompt,
            "RERUNNER_MODEL": request.model,
            "RERUNNER_MAX_TURNS": request.max_turns,
            "RERUNNER_MAX_BUDGET_USD": request.max_budget_usd,
        }
        env = {name: str(value) for name, value in given.items() if value is not None}
        return Launch([self.program, "-c", request.program], env, stdin=request.prompt)

    def read(self, event: object) -> None:
        session, report = self.session, dig(event, "rerunner")
        if number(report, "turns") is not None:
            session.turns = count(report, "turns")
        if (cost := number(report, "cost_usd")) is not None:
            session.cost_usd = cost
        if used := dig(report, "tokens"):
            session.tokens = Tokens(count(used, "input"), count(used, "cached_input"), count(used, "output"))
        if dig(report, "loaded") is not None:
            self.note_loaded([text(path) for path in items(report, "loaded")])
        session.denied += map(text, items(report, "denied"))
