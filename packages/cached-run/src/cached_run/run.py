"""`cached-run run`, from the arguments to the exit status.

A call finds its rule in the config, works out its key (`key/`) and looks for a stored run (`lookup.py`).
A hit is printed here, and a miss goes to `record.py`. Whatever goes wrong with the cache, the command runs.
"""

import contextlib
import os
import select
import signal
import stat
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from cached_run.check import Check, find_rule, in_session
from cached_run.command import CommandWords, from_argv, from_shell
from cached_run.config.finding import config_for_hook, load_config
from cached_run.config.model import Config, Rule, cache_place
from cached_run.key import State, read_state
from cached_run.lookup import Hit, Miss, is_forced, look_up
from cached_run.store import stats
from cached_run.store.folder import CacheFolder, describe_fault
from cached_run.store.journal import has_journal, leave_notice
from cached_run.store.pruning import remove_expired
from cached_run.store.runs import StoredRun, load_run, replay
from reran_core import process
from reran_core.dispatch.protocol import CACHED_SUMMARY
from reran_core.errors import UserError
from reran_core.units import format_duration

_BAD_CONFIG = 2
# The reader typed the plain command, and must not be led to add a flag to it.
_FORCE_IN_A_LINE = "put CACHED_RUN_FORCE=1 before the command"


class RunRequest(NamedTuple):
    command: CommandWords
    force: bool = False
    replay: bool = False
    typed: bool = True
    """Whether someone called `cached-run` by name. A shell function's call may run no config code."""
    merge: bool = False
    """The command's stderr goes to stdout, while ours stays where it is."""
    notice_descriptor: int | None = None
    """Where a replay can say that it is one, outside any pipe."""


def request_with(command: CommandWords, flags: set[str]) -> RunRequest:
    is_piped = bool(flags & {"--pipe", "--pipe-both"})
    return RunRequest(
        command,
        force="--force" in flags,
        replay=is_piped or "--replay" in flags,
        merge="--pipe-both" in flags,
        notice_descriptor=2 if is_piped else None,
    )


def read_run_arguments(words: Sequence[str]) -> RunRequest | None:
    """Read a well-formed call without typer. For anything else, None: typer then explains or shows help."""
    rest = list(words)
    flags = set()
    line = None
    while rest and rest[0].startswith("-"):
        word = rest.pop(0)
        if word == "--":
            break
        if word in ("--force", "--replay", "--pipe", "--pipe-both"):
            flags.add(word)
        elif word == "--shell" and rest:
            line = rest.pop(0)
        elif word.startswith("--shell="):
            line = word.removeprefix("--shell=")
        else:
            return None
    if rest and line is None:
        return request_with(from_argv(rest), flags)
    if line and line.strip() and not rest:
        return request_with(from_shell(line), flags)
    return None


def run_and_exit(request: RunRequest) -> NoReturn:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A file that we open would take a closed stream's number.
    if not all(map(is_open, (0, 1, 2))):
        process.become(request.command.argv)
    if request.merge:
        request = request._replace(notice_descriptor=os.dup(2))
        os.dup2(1, 2)
    _Call(request._replace(force=request.force or is_forced())).run()


class _Call:
    def __init__(self, request: RunRequest) -> None:
        self.request = request
        # The processor time so far stands for the interpreter's start.
        self.began = time.monotonic() - time.process_time()
        self.place = ""
        self.turn = contextlib.ExitStack()

    def run(self) -> NoReturn:
        try:
            check, state, found = self.decide()
            if isinstance(found, Miss):
                from cached_run.record import Recording

                recording = Recording(check, state, found)
        except Exception as error:
            self.run_uncached(describe_fault(error, self.place))
        if isinstance(found, Hit):
            self.turn.close()
            self.answer(check, found)
        outcome, notice, tracing_seconds, is_spoilt, must_run_again = recording.run(
            merged=_output_is_merged()
        )
        self.turn.close()
        saved = outcome.seconds - tracing_seconds - self.spent()
        stats.count(check.cache, check.rule.pattern, hit=False, seconds_saved=saved)
        if is_spoilt:
            # Its reader may have got the start of the output already, so even a pipe is told.
            _say(notice, self.request.notice_descriptor or 2)
        elif notice:
            self.say(notice)
        if must_run_again:
            process.become(self.request.command.argv)
        if outcome.killed_by:
            process.exit_like(outcome)
        _exit_at_once(outcome.status)

    def decide(self) -> tuple[Check, State, Hit | Miss]:
        """Look for a hit. After a miss this call holds the key's lock, so identical calls wait for it."""
        check = self.find_check()
        try:
            state = read_state(check)
        except UserError as error:
            stats.count_causes(check.cache, check.rule.pattern, [("uncacheable", str(error))])
            raise
        if isinstance(found := self.look_up(check, state), Hit):
            return check, state, found
        if check.config.is_code and self.request.typed:
            # The config may import files that have changed, and a miss can afford node.
            check = self.find_check(afresh=True)
            state = read_state(check, state)
        from cached_run.store.turns import turn

        waiting = turn(check.cache, state.name, may_wait=not self.request.force, on_wait=_say_waiting)
        waited = self.turn.enter_context(waiting)
        if waited or load_run(check.cache, state.name):
            state = read_state(check, state)
        return check, state, self.look_up(check, state)

    def find_check(self, *, afresh: bool = False) -> Check:
        try:
            cwd = os.getcwd()
        except OSError:
            self.run_uncached("the current folder no longer exists")
        config, rule = self.rule_for_typed(cwd, afresh) if self.request.typed else self.rule_for_function(cwd)
        self.place = cache_place(config.file, config.cache_dir)
        cache = CacheFolder.create(self.place)
        remove_expired(cache)
        if _stdin_may_bring_data():
            stats.count_causes(cache, rule.pattern, [("stdin", "stdin may bring data")])
            self.run_uncached("stdin may bring data. If the command reads none, add </dev/null")
        return in_session(Check(self.request.command, cwd, config, rule, cache), typed=self.request.typed)

    def rule_for_typed(self, cwd: str, afresh: bool) -> tuple[Config, Rule]:
        command = self.request.command
        try:
            config = load_config(cwd, may_evaluate=True, afresh=afresh)
        except UserError as error:
            _say(str(error))
            sys.exit(_BAD_CONFIG)
        if config is None:
            self.run_uncached("no config was found. `cached-run init` writes one")
        rule = find_rule(config, command)
        if rule is None and config.is_code and not afresh:
            return self.rule_for_typed(cwd, afresh=True)
        if rule is None:
            self.run_uncached(f"`{command.text[:200]}` matches none of the `commands` in {config.file}")
        return config, rule

    def rule_for_function(self, cwd: str) -> tuple[Config, Rule]:
        """The rule for a shell function's call. A command that has none is run without a word."""
        command = self.request.command
        try:
            current = load_config(cwd, may_evaluate=False)
            config = current or config_for_hook(cwd)
        except UserError:
            process.become(command.argv)
        if not (config and (rule := find_rule(config, command))):
            process.become(command.argv)
        if not current:
            self.run_uncached(f"{config.file} has changed. `cached-run doctor` reads it again")
        return config, rule

    def look_up(self, check: Check, state: State) -> Hit | Miss:
        if self.request.force:
            return Miss("forced", "a fresh run was asked for")
        return look_up(check, state, replay_merged=_output_is_merged() if self.request.replay else None)

    def answer(self, check: Check, hit: Hit) -> NoReturn:
        stored = hit.stored
        saved = stored.seconds - stored.tracing_seconds - self.spent()
        stats.count(check.cache, check.rule.pattern, hit=True, seconds_saved=saved)
        # A reader that goes away ends us as it would have ended the command.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        try:
            self.announce(check, stored)
            if self.request.replay:
                replay(hit.log, stored.log)
            else:
                text = _summary(self.request, stored, check.cache.file(stored.log.name), saved)
                process.write_all(1, text.encode(errors="surrogateescape"))
        except OSError as error:
            _say(f"the stored result could not be written out ({error.strerror})")
            sys.exit(stored.status or 1)
        _exit_at_once(stored.status)

    def announce(self, check: Check, stored: StoredRun) -> None:
        """Tell the model of a hit whose output may go to a pipe."""
        age = format_duration(stored.age())
        # The pipe or a later command may hide the status as well.
        verdict = f": FAILED (exit {stored.status})" if stored.status else ""
        notice = f"{CACHED_SUMMARY} result from {age} ago{verdict}. To run it afresh, {_FORCE_IN_A_LINE}"
        if self.request.notice_descriptor is not None:
            process.write_all(self.request.notice_descriptor, f"{notice}\n".encode())
        elif self.request.typed and has_journal(check.cache) and not os.isatty(1):
            leave_notice(check.cache, notice)

    def run_uncached(self, reason: str) -> NoReturn:
        self.say(f"not cached: {reason}")
        self.turn.close()
        process.become(self.request.command.argv)

    def say(self, text: str) -> None:
        """Print a notice. In a replay stderr may feed a program too, so only a terminal gets it."""
        if not self.request.replay or os.isatty(2):
            _say(text)

    def spent(self) -> float:
        return time.monotonic() - self.began


def _exit_at_once(status: int) -> NoReturn:
    """Nothing is buffered, and taking the interpreter apart would be a tenth of a call's time."""
    os._exit(status)


def _summary(request: RunRequest, stored: StoredRun, log_file: str, seconds_saved: float) -> str:
    age, saved = format_duration(stored.age()), format_duration(max(seconds_saved, 0))
    lines = [f"{CACHED_SUMMARY} result from {age} ago, same source; saved {saved}", stored.digest]
    if request.typed:
        lines.append("To run it afresh: cached-run run --force, or set CACHED_RUN_FORCE=1")
    else:
        lines.append(f"To run it afresh, {_FORCE_IN_A_LINE} (as cached-run run --force)")
    return "\n".join([*lines, f"LOG: {log_file}", ""])


def is_open(descriptor: int) -> bool:
    try:
        os.fstat(descriptor)
    except OSError:
        return False
    return True


def _output_is_merged() -> bool:
    return os.path.sameopenfile(1, 2)


def _stdin_may_bring_data() -> bool:
    """Whether the command could read data. An open pipe counts, since its writer may only be slow."""
    status = os.fstat(0)
    if stat.S_ISREG(status.st_mode):
        return status.st_size > 0
    if stat.S_ISCHR(status.st_mode):
        return not os.isatty(0) and status.st_rdev != os.stat(os.devnull).st_rdev
    if not select.select([0], [], [], 0)[0]:
        return True
    import fcntl
    import termios

    # Readable with nothing to read is the end of the input.
    try:
        return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    except OSError:
        return True


def _say_waiting() -> None:
    if os.isatty(2):
        _say("waiting for the same command in another process")


def _say(text: str, descriptor: int = 2) -> None:
    with contextlib.suppress(OSError):
        process.write_all(descriptor, f"cached-run: {text}\n".encode(errors="backslashreplace"))
