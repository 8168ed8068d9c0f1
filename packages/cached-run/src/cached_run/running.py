"""One call, from the request to the exit status. Whatever goes wrong with the cache, the command runs."""

import contextlib
import os
import signal
import sys
import time
from typing import NoReturn

from cached_run import streams
from cached_run.arguments import Request
from cached_run.config.finding import config_for_hook, load_config
from cached_run.config.model import Config, Rule, cache_place
from cached_run.key import Check, State, read_state
from cached_run.lookup import Hit, is_forced, look_up
from cached_run.store import stats
from cached_run.store.entries import load_entry
from cached_run.store.folder import CacheFolder
from cached_run.store.logs import replay
from cached_run.summary import summary
from cached_run.turns import turn
from reran_core import process
from reran_core.errors import UserError

_BAD_CONFIG = 2


def run_and_exit(request: Request) -> NoReturn:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if not streams.are_open():
        process.become(request.command.argv)
    _Call(request._replace(force=request.force or is_forced())).run()


class _Call:
    def __init__(self, request: Request) -> None:
        self.request = request
        # The processor time so far stands for the interpreter's start.
        self.began = time.monotonic() - time.process_time()
        self.place = ""
        self.turn = contextlib.ExitStack()

    def run(self) -> NoReturn:
        try:
            check, state, hit = self.decide()
            if not hit:
                from cached_run import recording

                writer = recording.prepare(check, state)
        except Exception as error:
            from cached_run.recording import describe_fault

            self.run_uncached(describe_fault(error, self.place))
        if hit:
            self.turn.close()
            self.answer(check, hit)
        outcome, notice = recording.record(check, state, writer)
        self.turn.close()
        stats.count(check.cache, check.rule.pattern, hit=False, seconds_saved=outcome.seconds - self.spent())
        if notice:
            self.say(notice)
        process.exit_like(outcome)

    def decide(self) -> tuple[Check, State, Hit | None]:
        """After a miss it is this call's turn, and identical calls wait for it."""
        check = self.find_check()
        state = read_state(check)
        if hit := self.find_hit(check, state):
            return check, state, hit
        if check.config.is_code and self.request.typed:
            # The config may import files that have changed, and a miss can afford node.
            check = self.find_check(afresh=True)
            state = read_state(check, state)
        waited = self.turn.enter_context(turn(check.cache, state.name, may_wait=not self.request.force))
        if waited or load_entry(check.cache, state.name):
            state = read_state(check, state)
        return check, state, self.find_hit(check, state)

    def find_check(self, *, afresh: bool = False) -> Check:
        try:
            cwd = os.getcwd()
        except OSError:
            self.run_uncached("the current folder no longer exists")
        config, rule = self.rule_for_typed(cwd, afresh) if self.request.typed else self.rule_for_function(cwd)
        if streams.stdin_may_bring_data():
            self.run_uncached("stdin may bring data. If the command reads none, add </dev/null")
        self.place = cache_place(config.file, config.cache_dir)
        return Check(self.request.command, cwd, config, rule, CacheFolder.create(self.place))

    def rule_for_typed(self, cwd: str, afresh: bool) -> tuple[Config, Rule]:
        command = self.request.command
        try:
            config = load_config(cwd, may_evaluate=True, afresh=afresh)
        except UserError as error:
            streams.say(str(error))
            sys.exit(_BAD_CONFIG)
        if config is None:
            self.run_uncached("no config was found. `cached-run init` writes one")
        rule = config.rule_for(command)
        if rule is None and config.is_code and not afresh:
            return self.rule_for_typed(cwd, afresh=True)
        if rule is None:
            self.run_uncached(f"`{command.text[:200]}` matches none of the `commands` in {config.file}")
        return config, rule

    def rule_for_function(self, cwd: str) -> tuple[Config, Rule]:
        """Most calls of a program are no configured check, and nobody asked us about those."""
        command = self.request.command
        try:
            current = load_config(cwd, may_evaluate=False)
            config = current or config_for_hook(cwd)
        except UserError:
            process.become(command.argv)
        if not (config and (rule := config.rule_for(command))):
            process.become(command.argv)
        if not current:
            self.run_uncached(f"{config.file} has changed. `cached-run doctor` reads it again")
        return config, rule

    def find_hit(self, check: Check, state: State) -> Hit | None:
        if self.request.force:
            return None
        found = look_up(
            check, state, replay_merged=streams.output_is_merged() if self.request.replay else None
        )
        return found if isinstance(found, Hit) else None

    def answer(self, check: Check, hit: Hit) -> NoReturn:
        entry = hit.entry
        saved = entry.seconds - self.spent()
        stats.count(check.cache, check.rule.pattern, hit=True, seconds_saved=saved)
        # A reader that goes away ends us as it would have ended the command.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        try:
            if self.request.replay:
                replay(hit.log, entry.log)
            else:
                text = summary(self.request, entry, check.cache.file(entry.log.name), saved)
                process.write_all(1, text.encode(errors="surrogateescape"))
        except OSError as error:
            streams.say(f"the stored result could not be written out ({error.strerror})")
            sys.exit(entry.status or 1)
        # Nothing is buffered, and taking the interpreter apart would be a tenth of a hit's time.
        os._exit(entry.status)

    def run_uncached(self, reason: str) -> NoReturn:
        self.say(f"not cached: {reason}")
        self.turn.close()
        process.become(self.request.command.argv)

    def say(self, text: str) -> None:
        """In a replay stderr may be the pipe too, so only a terminal is told."""
        if not self.request.replay or os.isatty(2):
            streams.say(text)

    def spent(self) -> float:
        return time.monotonic() - self.began
