"""Commands that are never cached, and runs that are not stored."""

import contextlib
import os
import re
import shlex
import time

from cached_run import scripts
from cached_run.check import Check
from cached_run.key import State
from cached_run.lookup import Miss
from cached_run.reach.definition import CheckDefinition
from cached_run.reach.mentions import ASKS_A_GAUGE, TAKES_EVERY_FILE, own_code
from cached_run.reach.releases import floating_release
from cached_run.reach.texts import AMONG_PACKAGES, read_small_text
from cached_run.reach.touched import Footprint
from cached_run.store.folder import fingerprint
from cached_run.store.runs import LogWriter
from cached_run.tracing.report import READS, Trace
from cached_run.tracing.session import Tracing, is_traced
from reran_core import process
from reran_core.secrets import credential_values, holds_credential, log_holds_credential, mask_command
from reran_core.secrets.known_values import known_credentials
from reran_core.shell import may_run
from reran_core.shell.spellings import Mode, identify
from reran_core.state.roots import ancestors, is_within, project_root
from reran_core.units import format_duration

# The caller waits for the search for credentials, which takes minutes for a gigabyte.
LARGEST_SEARCHED_LOG = 50_000_000
_TIMED_OUT = 124
_OVERLAP = 200
_UNTRACED_FOR_S = 86400
_HARMLESS_DELAY_S = 0.25
# Only what reads every file reads the tag, which is there before the first log is.
_LOG_OR_TAG = re.compile(r".*\.log|CACHEDIR\.TAG")
_FILE_AND_LINE = re.compile(
    rb"""(?<![\w.-])([\w.-]{1,100}\.[a-z]{1,4})(?:(?::|", line )\d|::\S{1,300} (?:-|FAILED))"""
)
_PYTESTS_ERROR = re.compile(rb"\n(?:\x1b\[\d+m)*E   ")
_MEASURES_TIME = re.compile(
    r"""(?x) perf_counter | monotonic | process_time | timeit | hrtime | performance\.now | nanoTime
    | (?:time\.time(?:_ns)?|[nN]ow|new\ Date)\(\)\ ?- | time\.Since | \.elapsed\( | clock_gettime"""
)
# make, pytest, cargo, go and others tell of a signal in words, and then exit like any failure.
_STOPPED_IN_A_FAILURE = re.compile(
    rb"""(?mx) Killed\b | Terminated\b | Hangup\b | SIG(?:KILL|TERM|INT|HUP)\b
    | (?<!except\ )(?<!class\ ')(?<!Including\ )KeyboardInterrupt
    | signal:\ (?:killed|terminated|interrupt|hangup) | \]\ Interrupt\b | ^Interrupted\r?$ | ^Aborted!
    | (?:Error|exit\ code|exit\ status|exited\ with(?:\ code)?):?\ (?:124|129|130|137|143)\b
    | Not\ properly\ terminated | Interrupted\ while | [Bb]uild\ cancelled | context\ canceled"""
)
# A run that passes may have tests with such words in their names.
_STOPPED_IN_A_PASS = re.compile(
    rb"""(?x) \]\ (?:Killed|Terminated|Interrupt|Hangup|Error\ 1(?:24|29|30|37|43))(?::\ \d+)?\ \(ignored\)
    | !\ KeyboardInterrupt\ ! | \nKilled\r?\n | :\ +\d+\ Killed\b"""
)
# minitest, ExUnit, Jasmine and RSpec say so when they shuffle, which the first three do by default.
_SHUFFLED = re.compile(rb"(?m)^(?:Run options: .*--seed|(?:Running ExUnit|Randomized) with seed:?) [1-9]")
# Such a failure may be cured with no change to any file. Each is an error's phrase, in lower case: a
# bare word such as `timeout` also stands in tests' names and in runners' settings.
_BLAMES = {
    "the network": r"""conn(?:ection)?[ _]?(?:was\ )?(?:refused|reset|abort|closed|error|fail|lost|termin)
        | \be(?:conn(?:refused|reset|aborted)|notfound|ai_again|(?:host|net)(?:unreach|down))\b
        | err_network
        | (?:could\ ?n[o']t|can[ ']?(?:no)?t|(?:unable|failed|trying)\ to)\ (?:connect|reach|fetch|download)
        | (?:could\ ?n[o']t|unable\ to|failed\ to)\ (?:resolve\ (?:host|proxy|address)|establish|transfer)
        | (?:network|host)\ (?:is\ )?(?:unreachable|down|error|failure)
        | network(?:error|\ request\ failed) | no\ route\ to\ host | no\ such\ host
        | name\ or\ service\ not\ known | name\ resolution | getaddrinfo | nodename\ nor\ servname
        | dns\ error | gaierror | dial\ (?:tcp|udp|unix) | socket\ hang\ up | fetch\ failed
        | (?:unknownhost|connect|socket|httprequest)(?:exception|error) | max\ retries\ exceeded
        | is\ the\ (?:docker\ daemon|server)\ running | server\ (?:closed|has\ gone\ away)
        | remotedisconnected | bad\ gateway | service\ unavailable | too\ many\ requests
        | rate\ limit\ exceeded | proxyerror | handshake\ fail | certificate[ _]verify[ _]failed
        | \bssl(?:error|exception)""",
    "a timeout": r"""timed[ -]out | \be?timedout\b | esockettimedout
        | time-?out(?:error|exception|expired)
        | (?:read|connect|write|pool|gateway|i/o|handshake)[ -]?time-?out\b | deadline[ _]?exceeded
        | timeout\ (?:of\ )?[(>]*[\d.]+\ ?m?s\)?\ (?:exceeded|from) | failed:\ timeout
        | exceeded\ (?:the\ )?timeout
        | timeout\ (?:was\ )?(?:exceeded|reached|expired|after|while|waiting) | \*\*\*timeout
        | timeout::error | within\ the\ \d+\ ?ms\ timeout | \+\ timeout\ \+ | \btimeout\ \[
        | execution\ expired | maximum\ execution\ time | (?:error|exception):\ timeout\b""",
    "a port": r"""eaddr(?:inuse|notavail) | addrinuse | address\ (?:is\ )?(?:already\ )?in\ use
        | bindexception | port\ (?:\S+\ )?(?:is\ |was\ )?(?:already\ )?(?:in\ use|allocated|taken|used)
        | failed\ to\ bind | (?:can't|cannot)\ assign\ requested\ address""",
    "the disk": r"""no\ space\ left | \be(?:nospc|dquot|mfile|nfile|rofs)\b
        | disk\ (?:is\ )?(?:full|quota|i/o) | not\ enough\ (?:disk\ )?space | too\ many\ open\ files
        | input/output\ error | read-only\ file\ system | out\ of\ disk""",
    "memory": r"""out[ _]?of[ _]?memory | memoryerror | \benomem\b | (?:cannot|can't|unable\ to)\ allocate
        | memory\ (?:allocation|exhausted) | allowed\ memory\ size | bad_alloc | \boom[ -]?kill
        | heap\ limit | (?:not\ enough|insufficient)\ memory
        | can't\ start\ new\ thread""",
    "permissions": r"permission\ denied | \be(?:acces|perm)\b | operation\ not\ permitted | not\ owned\ by",
    "a lock or a limit": r"database\ is\ locked | resource\ temporarily\ unavailable | text\ file\ busy",
}


def why_never_cached(check: Check, state: State, definition: CheckDefinition) -> Miss | None:
    """Why no run of this command is stored. All that decides it is in the key, so a hit need not ask."""
    env, line = process.inherited_environment(), check.command.text
    if mask_command(line, _known_credentials(check)) != line or holds_credential(
        line, credential_values(env)
    ):
        return Miss("credential", "its command line holds a credential")
    if not check.config.covers(check.rule, check.cwd):
        return Miss("folder", f"its `cwd` in the config is {check.rule.cwd}")
    for step in may_run(check.command.text):
        run = identify(step.argv, {**env, **{name: value.text for name, value in step.env}})
        if run and run.mode and not _is_listed_with(run.mode, check):
            return Miss("mode", run.reason)
    # A project's own script may well ask its tool for a fresh run: that the script is listed says cache it.
    text = f"{definition.text}\n{definition.shell_text}"
    # A runner looks for its settings above the paths that it is given, too.
    places = {each for path in (*definition.folders, *definition.paths) for each in ancestors(path)}
    options = scripts.pytest_options(places) if re.search(r"py\.?test|tox", text) else []
    # Many programs take more of their arguments from a file that is named after an `@`.
    names = re.findall(r"""(?<![^\s"'])@([\w./-]+)""", "\n".join([text, *options]))
    options += (
        read_small_text(os.path.join(folder, name)) for folder in definition.folders for name in names
    )
    loose = sorted(set(re.findall(r"(?<![\w-])--[\w.=-]+", "\n".join([text, *options]))))
    behind = (step.argv for step in definition.steps)
    for argv in (*behind, *(["npm", "test", "--", option] for option in loose)):
        run = identify(argv)
        if run and run.mode in (Mode.STATEFUL, Mode.RANDOM):
            return Miss("mode", run.reason)
    if file := scripts.shuffling_settings(text, places):
        return Miss("mode", f"`{os.path.relpath(file, state.root)}` makes the run depend on chance")
    # The steps have make's variables filled in.
    lines = "\n".join([text, *(shlex.join(step.source.argv) for step in definition.steps if step.wrappers)])
    if package := floating_release(lines, definition, state.snapshot.installed, env):
        return Miss("release", f"it would fetch the newest `{package}`. Install it, or pin one exact version")
    for worktree in state.snapshot.worktrees:
        if any(is_within(path, worktree) for path in definition.paths):
            name = os.path.relpath(worktree, state.root)
            return Miss("worktree", f"it names the worktree {name}, where edits don't count. Run it in there")
    return None


def why_untraceable(check: Check) -> Miss | None:
    """Why a command that should be traced can't be, and so just runs."""
    if check.rule.trace and is_traced():
        return Miss("untraced", "it can't be traced inside another check or a debugger")
    cause, until = check.cache.load(_untraceable_memo(check)) or ("", 0)
    if check.rule.trace and time.time() < until:
        pause = f"That holds for another {format_duration(until - time.time())}, or until `cached-run clean`"
        return Miss("untraced", f"it can't be traced, since it {cause}. {pause}")
    return None


def tracing_for(check: Check, state: State) -> Tracing | None:
    """None for a run that will have no trace, by the config or since the system allows none."""
    with contextlib.suppress(OSError):
        if check.rule.trace and time.time() > (check.cache.load(_refused_memo(state)) or 0) + _UNTRACED_FOR_S:
            return Tracing()
    return None


def stop_tracing(check: Check, state: State) -> Miss:
    """Some systems refuse a tracer only as it attaches, when the search that stands in for it is too late."""
    check.cache.save(_refused_memo(state), time.time())
    return Miss("untraced", "the system refused to have it traced, so the next run goes without")


def _refused_memo(state: State) -> str:
    """A sandbox may refuse what a terminal allows, and has other variables."""
    return f"{fingerprint(('refused', state.key.variables))}.memo"


def stop_caching(check: Check, cause: str, seconds: float = _UNTRACED_FOR_S) -> None:
    """For so long the commands of this rule just run, since tracing spoils them."""
    with contextlib.suppress(OSError):
        check.cache.save(_untraceable_memo(check), (cause, time.time() + seconds))


def _untraceable_memo(check: Check) -> str:
    return f"{fingerprint(('untraceable', check.rule.pattern))}.memo"


def _is_listed_with(mode: Mode, check: Check) -> bool:
    """Whether the pattern itself, and not what a wildcard took in, makes the command fix or watch."""
    runs = (identify(step.argv) for step in may_run(check.rule.pattern.replace("*", "")))
    return mode in (Mode.FIXES, Mode.WATCHES) and any(run and run.mode is mode for run in runs)


def why_not_stored(check: Check, outcome: process.ProcessOutcome, log: LogWriter) -> Miss | None:
    """Why this run says nothing of the next, by how it ended."""
    # A runner reports a child that was killed as 128 + N. Programs' own statuses stay clear of this range.
    if outcome.interrupted or (128 < outcome.status <= 128 + 31 and not outcome.cut_short):
        return Miss("unstored", "it was interrupted")
    if outcome.status == _TIMED_OUT:
        return Miss("unstored", "it timed out")
    if outcome.cut_short:
        return Miss("unstored", "its reader went away before the end")
    if outcome.lingering:
        return Miss("unstored", "it left a process running")
    if not outcome.started or outcome.status in (process.CANNOT_EXECUTE, process.NOT_FOUND):
        return Miss("unstored", "a program could not be started")
    if outcome.status and not check.rule.cache_failures:
        return Miss("failed", "it failed, and `cacheFailures` is false")
    if log.size > LARGEST_SEARCHED_LOG:
        return Miss("unstored", "its log is too large to search for credentials")
    if log_holds(log, _STOPPED_IN_A_FAILURE if outcome.status else _STOPPED_IN_A_PASS):
        return Miss("unstored", "its log says that a process was killed or interrupted")
    if not re.search(r"(?i)seed[ =:]\d", check.command.text) and log_holds(log, _SHUFFLED):
        return Miss("unstored", "its tests ran in a random order. Give the command a fixed seed")
    for blamed, words in _BLAMES.items() if outcome.status else ():
        if log_holds(log, re.compile(words.encode(), re.VERBOSE), lowered=True):
            return Miss("unstored", f"it failed, and its log blames {blamed}")
    if log_holds_credential(log.chunks(), process.inherited_environment(), _known_credentials(check)):
        return Miss("credential", "its log holds a credential")
    return None


def why_unrepeatable(check: Check, trace: Trace, found: Footprint, root: str) -> Miss | None:
    """Why the next run would find something else, though nobody has changed anything."""
    if gauge := re.search(ASKS_A_GAUGE, found.own_code):
        files = (os.path.relpath(each, root) for each in found.code if gauge[0] in own_code([each], root))
        asker, name = next(files, "its code"), gauge[0].decode().lstrip(".")
        return Miss("unstored", f"{asker} asks for `{name}`, which keeps changing")
    ours = check.cache.path
    read = {os.path.normpath(path): each for path, each in trace.touches.items() if each.ways & READS}
    if ours in read and read[ours].names:
        names = (os.path.basename(path) for path in read if is_within(path, ours))
        if any(map(_LOG_OR_TAG.fullmatch, names)) or re.search(TAKES_EVERY_FILE, found.own_code):
            cure = "Set `cacheDir` to a folder outside the project"
            return Miss("unstored", f"it goes through cached-run's own files, which keep changing. {cure}")
    return None


def may_have_failed_by_delay(log: LogWriter, state: State, delay: float) -> bool:
    """Whether a failed run ran out of time, or failed in code that measures it. The tracer added `delay`."""
    if log.size > LARGEST_SEARCHED_LOG:
        return False
    # pytest quotes the source of each frame, and that of `subprocess.run` speaks of timeouts.
    start = "(?m)^(?![ >]).{0,300}?" if log_holds(log, _PYTESTS_ERROR) else ""
    timeout = re.compile(f"{start}(?:{_BLAMES['a timeout']})".encode(), re.VERBOSE)
    if delay > _HARMLESS_DELAY_S and log_holds(log, timeout, lowered=True):
        return True
    names = {name for chunk in log.chunks() for name in _FILE_AND_LINE.findall(chunk)}
    named = (path for path in state.snapshot.source_paths() if names and os.path.basename(path) in names)
    own = (file for file in map(os.fsdecode, named) if not AMONG_PACKAGES.search(file))
    return any(_MEASURES_TIME.search(read_small_text(file)) for file in own)


def _known_credentials(check: Check) -> set[str]:
    """A check may load `.env` by itself, so its values are in no variable of ours."""
    return known_credentials(check.cwd, project_root(check.cwd), {})


def log_holds(log: LogWriter, pattern: re.Pattern[bytes], *, lowered: bool = False) -> bool:
    tail = b"\n"
    for chunk in log.chunks():
        if pattern.search((tail + chunk).lower() if lowered else tail + chunk):
            return True
        tail = chunk[-_OVERLAP:]
    return False
