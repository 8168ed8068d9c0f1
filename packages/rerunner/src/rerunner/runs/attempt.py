"""One run from start to record: a fresh copy, `setup`, the agent, and the check."""

import contextlib
import datetime

from msgspec.structs import replace

from reran_core.digest import digest, marker, render, strip_ansi
from reran_core.errors import UserError
from rerunner.clients.driver import Limit, Request, Session
from rerunner.runs.agent import Watcher
from rerunner.runs.environment import driver_for
from rerunner.runs.planning import Planner, Run
from rerunner.runs.records import Loaded, Outcome, Record
from rerunner.runs.runner import Runner
from rerunner.runs.steps import CancelledError, Ended, last_line
from rerunner.runs.workspace import Workspace
from rerunner.setup.records import Context, ListingKind, When

_LONGEST_DIFF = 200_000  # in a record; the log beside it has the whole
_LONGEST_REASON = 400
_MOST_DENIALS = 100
_FIRST_LINES, _LAST_LINES, _LONGEST_LINE = 30, 30, 400
_PAUSES_S = (0.0, 2.0, 10.0)  # before each retry; the last one repeats


def perform(runner: Runner, planner: Planner, run: Run) -> tuple[Record, dict[str, str]]:
    """Do one run, and return its record and logs. Agent errors are retried, all within one budget."""
    budget = runner.suite.max_budget_usd
    errors: list[str] = []
    costs: list[float] = []
    logs: dict[str, str] = {}
    while True:
        attempt = _Attempt(runner, planner, run, budget and round(budget - sum(costs), 9))
        record = attempt.perform()
        costs += [] if record.cost_usd is None else [record.cost_usd]
        spent = budget is not None and round(budget - sum(costs), 9) <= 0
        if record.outcome is not Outcome.ERROR or len(errors) == runner.suite.retries or spent:
            break
        if runner.cancel.wait(_PAUSES_S[min(len(errors), len(_PAUSES_S) - 1)]):
            raise CancelledError
        errors.append(record.reason)
        logs |= {f"attempt-{len(errors)}.{name}": text for name, text in attempt.logs.items()}
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    known = costs and (record.cost_usd is not None or record.outcome is Outcome.ERROR)
    record = replace(record, retried=tuple(errors), cost_usd=sum(costs) if known else None, finished_at=now)
    return record, logs | attempt.logs


class _Attempt:
    def __init__(self, runner: Runner, planner: Planner, run: Run, budget: float | None) -> None:
        self._runner, self._run, self._budget = runner, run, budget
        self._program = planner.program.path
        self._masked = runner.environment.masked
        self.logs: dict[str, str] = {}
        self._record = Record(
            id=run.id,
            task=run.task.id,
            side=run.side,
            number=run.number,
            tree=run.start.tree,
            agent="custom" if runner.suite.command else runner.suite.agent,
            client_version=planner.program.version,
            model=run.model,
            prompt=self._masked(run.task.prompt),
            check=self._masked(run.task.check),
            sandbox=runner.sandbox.name,
            from_fork=planner.from_fork,
            finished_at="",
            outcome=Outcome.PASSED,
        )

    def perform(self) -> Record:
        with self._runner.workspace(self._run.start.tree) as workspace:
            for stage in (self._set_up, self._agent, self._check):
                stage(workspace)
                if self._record.outcome is not Outcome.PASSED:
                    break
        return self._record

    def _end(self, outcome: Outcome, reason: str) -> None:
        line = " ".join(self._masked(reason).split())[:_LONGEST_REASON]
        self._record = replace(self._record, outcome=outcome, reason=line)

    def _log(self, name: str, text: str) -> str:
        self.logs[name] = self._masked(text)
        return self.logs[name]

    def _set_up(self, workspace: Workspace) -> None:
        if ended := self._runner.set_up(workspace, self._run.task):
            said = last_line(self._log("setup.log", ended.stdout))
            if ended.status != 0:
                self._record = replace(self._record, cost_usd=0.0)
                self._end(Outcome.ERROR, f"{ended.describe('setup')}: {said}".removesuffix(": "))

    def _agent(self, workspace: Workspace) -> None:
        runner, run = self._runner, self._run
        request = Request(
            program=self._program,
            model=run.model,
            prompt=run.task.prompt,
            project=workspace.project,
            home=workspace.home,
            env=runner.environment.for_agent(run.model) | workspace.variables,
            max_turns=run.task.max_turns,
            max_budget_usd=self._budget,
            allow_all=runner.suite.permissions == "all",
            mcp_servers=[server.name for server in run.start.context.mcp_servers],
        )
        driver = driver_for(runner.suite)(request)
        launch, watcher = driver.launch(), Watcher(driver, runner.suite.prices.get(run.model or ""))
        env, timeout_s = {**request.env, **launch.env}, run.task.timeout_s or runner.suite.timeout_s
        ended = runner.step(workspace, launch.argv, env, timeout_s, stdin=launch.stdin, watch=watcher)
        watcher.finish()
        self._note_session(driver.session, ended, watcher.cost_usd)
        self._note_diff(workspace)
        if limit := Limit.TIME if ended.timed_out else watcher.reached or driver.session.limit:
            self._record = replace(self._record, limit=limit)
            self._end(Outcome.FAILED, f"the agent reached its {limit} limit")
        elif driver.session.error:
            self._end(Outcome.ERROR, driver.session.error)
        elif ended.status != 0 or not driver.session.finished:
            how = f"with {ended.status}" if ended.status else "without a result"
            said = last_line(self.logs["stderr.log"]) or last_line(self.logs["transcript.jsonl"])
            self._end(Outcome.ERROR, f"the agent ended {how}: {said}".removesuffix(": "))

    def _note_session(self, session: Session, ended: Ended, cost_usd: float | None) -> None:
        context = self._run.start.context
        self._log("transcript.jsonl", ended.stdout)
        self._log("stderr.log", ended.stderr)
        skills = [listing.name for listing in context.listings if listing.kind is ListingKind.SKILL]
        servers = {server.name: "configured" for server in context.mcp_servers}
        self._record = replace(
            self._record,
            loaded=_loaded(session, context),
            skills=tuple(skills if session.skills is None else session.skills),
            mcp_servers=servers if session.mcp_servers is None else session.mcp_servers,
            denied=tuple(self._masked(call)[:_LONGEST_REASON] for call in session.denied[:_MOST_DENIALS]),
            turns=session.turns,
            tokens=session.tokens,
            cost_usd=cost_usd,
            agent_seconds=round(ended.seconds, 3),
        )

    def _note_diff(self, workspace: Workspace) -> None:
        with contextlib.suppress(UserError):  # the agent can leave its copy in any state
            diff = self._log("diff", workspace.diff())
            if len(diff) > _LONGEST_DIFF:
                diff = (
                    f"{diff[:_LONGEST_DIFF]}\n[+{len(diff) - _LONGEST_DIFF} characters elided by rerunner]\n"
                )
            self._record = replace(self._record, diff=diff)

    def _check(self, workspace: Workspace) -> None:
        try:
            ended = self._runner.check(workspace, self._run.task, self._run.start)
        except (UserError, FileNotFoundError, NotADirectoryError, PermissionError) as error:
            self._end(Outcome.FAILED, f"the check could not start in what the agent left: {error}")
            return
        log = self._log("check.log", ended.stdout)
        self._record = replace(self._record, check_status=ended.status)
        if ended.status != 0:
            self._record = replace(self._record, check_digest=_digest_of_failure(log, ended.status))
            self._end(Outcome.FAILED, ended.describe("check"))


def _loaded(session: Session, context: Context) -> Loaded:
    """The files that reached the model. A linked file is listed by both names: a suite may use either."""
    names = [({file.path, file.found_as}, file.when) for file in context.files]
    if session.loaded is not None:
        aliases = {name for both, _ in names if both & session.loaded for name in both}
        used = {listing.path for listing in context.listings if listing.name in session.used_skills}
        return Loaded(source="observed", files=_in_order(session.loaded | aliases | used))
    certain = {name for both, when in names if when is When.START for name in both}
    possible = {name for both, _ in names for name in both} | {listing.path for listing in context.listings}
    return Loaded(source="predicted", files=_in_order(certain), on_demand=_in_order(possible - certain))


def _in_order(paths: set[str]) -> tuple[str, ...]:
    # A file's name need not be UTF-8, but a record must be.
    return tuple(sorted(path.encode(errors="replace").decode() for path in paths))


def _digest_of_failure(log: str, status: int) -> str:
    """A short form of a failing check's log. Mask `log` first, since half a key could not be masked."""
    found = digest(log, exit_status=status)
    text = render(found, status, by="rerunner") if found else f"FAILED (exit {status})\n{strip_ansi(log)}"
    lines = text.rstrip().split("\n")
    if (excess := len(lines) - _FIRST_LINES - _LAST_LINES) > 1:
        lines[_FIRST_LINES:-_LAST_LINES] = [marker(excess, "rerunner")]
    return "\n".join(line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in lines)
