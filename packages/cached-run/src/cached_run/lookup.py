"""Whether a stored run answers a call. `run` and `explain` both ask here."""

import os
from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

from cached_run import servers
from cached_run.check import Check
from cached_run.key import State
from cached_run.reach import changes
from cached_run.reach.bytecode import holds_more_than_bytecode
from cached_run.store.folder import fingerprint
from cached_run.store.journal import read_journal
from cached_run.store.reach import StoredReach
from cached_run.store.runs import TERMINAL, StoredRun, can_replay, load_run, open_log, tool_cache_stamp
from cached_run.tracing.states import CONTENT, look_at
from reran_core.units import format_duration


class Hit(NamedTuple):
    stored: StoredRun
    log: int
    """An open descriptor."""


class Miss(NamedTuple):
    kind: str
    reason: str
    subject: str = ""
    """The file or variable that it is about."""


def is_forced() -> bool:
    return os.environ.get("CACHED_RUN_FORCE", "").lower() not in ("", "0", "false", "no", "off")


def look_up(check: Check, state: State, *, replay_merged: bool | None = None) -> Hit | Miss:
    """`replay_merged` is None for a summary; else whether stdout and stderr have one destination."""
    stored = load_run(check.cache, state.name)
    if stored is None:
        return Miss("entry", "no run is stored for this state")
    if stored.conditions.surroundings != state.snapshot.surroundings:
        return Miss("surroundings", "git-ignored files or folders are not as the run left them")
    age = stored.age()
    if age < 0:
        return Miss("age", "the clock was set back since the run")
    if age >= check.rule.ttl:
        ttl = format_duration(check.rule.ttl)
        return Miss("age", f"the run's age is {format_duration(age)}, and `ttl` is {ttl}")
    if replay_merged is not None and not can_replay(stored.log, merged=replay_merged):
        return Miss("streams", "stdout and stderr were connected differently")
    for unmet in (
        _acted_on,
        _other_caller,
        _changed_report,
        _new_exempt,
        _cleared_tool_cache,
        _changed_git,
        _other_processes,
        _changed_times,
        _changed_reach,
        _named_variable,
    ):
        if miss := unmet(check, state, stored):
            return miss
    log = open_log(check.cache, stored.log)
    return Miss("log", "the run's log is missing or was changed") if log is None else Hit(stored, log)


def variable_differences(old: tuple[tuple[str, str], ...], new: tuple[tuple[str, str], ...]) -> list[Miss]:
    before, after = dict(old), dict(new)
    changed = (name for name in sorted(before | after) if before.get(name) != after.get(name))
    hows = dict.fromkeys(after, "set") | dict.fromkeys(before, "unset")
    hows |= dict.fromkeys(before.keys() & after.keys(), "changed")
    return [Miss("variable", f"variable {hows[name]}: {name}", name) for name in changed]


def _acted_on(check: Check, _: State, stored: StoredRun) -> Miss | None:
    """Tests may depend on what an agent does outside the project, and on chance."""
    if stored.epoch is None:
        return None
    if not check.is_followed:
        return Miss("unfollowed", "no hook has reported this call, so the agent's others may be unseen too")
    journal = read_journal(check.cache)
    if not stored.epoch or stored.epoch != journal.settled_epoch:
        if job := journal.job_at_work:
            processes = f" (process {job.known[-1]})" if job.known else ""
            return Miss("agent", f"{job.cause}, which was not seen to end{processes}")
        return Miss("agent", journal.cause or "an agent's calls may have been unseen")
    if stored.status and stored.began < journal.retried.get(fingerprint(check.rule.pattern), 0):
        return Miss("retry", "the agent repeated the line after a failure")
    return None


def _other_caller(_: Check, state: State, stored: StoredRun) -> Miss | None:
    """A pass holds between a shell and a git hook. A failure may be due to what one of them lacks."""
    then, now = stored.conditions.caller, state.environment.caller
    if then.adds_programs != now.adds_programs and (stored.status or then.adds_programs):
        return Miss("hook", "a git hook has programs on PATH that the shell has not")
    if not (then.in_git_hook or now.in_git_hook):
        return next(iter(variable_differences(then.variables, now.variables)), None)
    if stored.status and then.variables != now.variables:
        return Miss("hook", "it failed, and only a pass holds from or for a git hook")
    return None


def _changed_report(_: Check, state: State, stored: StoredRun) -> Miss | None:
    then, now = stored.conditions.reports, state.snapshot.reports
    counted = {*then, *now} if stored.conditions.reads_reports else then
    for path in sorted(counted):
        if then.get(path) != now.get(path):
            name = os.path.relpath(path, state.root)
            how = "removed" if path not in now else "changed" if then.get(path) else "added"
            return Miss("report", f"report that it writes or reads {how}: {name}", name)
    return None


def _new_exempt(_: Check, state: State, stored: StoredRun) -> Miss | None:
    """A report or a worktree that came after the run. The next run shows whether the check looks there."""
    snapshot, exemptions = state.snapshot, stored.conditions.exemptions
    if lists_folders := stored.conditions.lists_folders:
        exemptions = exemptions._replace(skips_reports=False, skips_hidden_folders=False)
    for path in sorted(exemptions.passed_over - {*snapshot.reports, *snapshot.worktrees}):
        may_be_listed = lists_folders and os.path.dirname(path) not in exemptions.unlisted
        if may_be_listed or _is_among_listed(path, stored, state.root):
            name = os.path.relpath(path, state.root)
            return Miss("unseen", f"removed from a folder that it may list: {name}", name)
    for path in (*snapshot.reports, *snapshot.worktrees):
        is_listed = path not in exemptions.passed_over and _is_among_listed(path, stored, state.root)
        if not is_listed and changes.is_exempt(path, exemptions, snapshot):
            continue
        from reran_core.state.inputs import Inputs  # Few hits come this far.

        if not Inputs(snapshot.scope.outputs).selects(os.fsencode(path)):
            name, what = (
                os.path.relpath(path, state.root),
                "report" if path in snapshot.reports else "worktree",
            )
            return Miss("unseen", f"{what} that it may look at added: {name}", name)
    return None


def _is_among_listed(path: str, stored: StoredRun, root: str) -> bool:
    """Whether the run listed the folder of this path, and may have done so for more than to find tests."""
    is_top = stored.conditions.listed.get(os.path.dirname(path))
    if not is_top:
        return is_top is not None
    from cached_run.reach.mentions import first_using, may_find  # Few hits come this far.

    sign = may_find(os.path.basename(path))
    return bool(first_using(sign, stored.conditions.reach.code_files(), root))


def _other_processes(_: Check, state: State, stored: StoredRun) -> Miss | None:
    return changed_processes(stored.conditions.reach, state)


def changed_processes(reach: StoredReach, state: State) -> Miss | None:
    if reach.servers and reach.servers.network != servers.network():
        return Miss("server", "the machine has joined or left a network")
    if place := changes.changed_server(reach):
        return Miss("server", f"a server was started or stopped on {servers.in_words(place)}")
    for host, place, is_reused in sorted(reach.servers.claimed) if reach.servers else ():
        if servers.is_taken(host, place, is_reused):
            return Miss("server", f"it needs {servers.in_words(place)}, which is taken")
    if file := changes.changed_lock(reach):
        name = file.removeprefix(f"{state.root}/")
        return Miss("server", f"another process has taken or released its lock on {name}", name)
    return None


def _changed_times(_: Check, state: State, stored: StoredRun) -> Miss | None:
    """An undone edit leaves a file newly written, and tools renew their caches for that. Nothing else may."""
    in_caches = stored.conditions.reach.in_caches
    if is_touched := stored.conditions.times != changes.source_times(state.snapshot):
        in_caches = {file: stamp for file, stamp in in_caches.items() if _is_deleted_bytecode(file)}
    if name := _first_rewritten(in_caches, state.root):
        return Miss("tool-cache", f"a tool's cache was cleared or rewritten: {name}", name)
    if not is_touched:
        return None
    if stored.conditions.goes_by_times:
        return Miss("times", "it goes by the times of files, and one was touched")
    if name := _first_rewritten(stored.conditions.reach.asked_after, state.root):
        return Miss("times", f"it may go by the time of a file that was touched: {name}", name)
    if altered := changes.more_than_saved_again(state.snapshot, stored.began):
        name = os.path.relpath(altered, state.root)
        return Miss("times", f"a file's times, links, attributes or bytecode differ: {name}", name)
    from cached_run.reach.mentions import USES_TIMES, first_using, is_own_code  # Few hits come this far.

    files = stored.conditions.reach.code_files()
    if stored.epoch is None:
        # Linters and compilers all ask for times, for their caches. What they then left unread counts above.
        files = (file for file in files if is_own_code(file, state.root))
    if file := first_using(USES_TIMES, files, state.root):
        name = file.removeprefix(f"{state.root}/")
        return Miss("times", f"{name} may go by the times of files, and one was touched")
    return None


def _is_deleted_bytecode(file: str) -> bool:
    """Python overwrites the bytecode of a module that was touched, so one that is gone was deleted."""
    return file.endswith(".pyc") and not os.path.exists(file)


def _first_rewritten(stamps: Mapping[str, int], root: str) -> str | None:
    files = (file for file, stamp in stamps.items() if look_at(file)[CONTENT] != stamp)
    return next((file.removeprefix(f"{root}/") for file in files), None)


def _named_variable(_: Check, state: State, stored: StoredRun) -> Miss | None:
    """One that the key leaves out counts after all if it differs, and any code that ran names it."""
    differing = variable_differences(stored.conditions.caller.left_out, state.environment.caller.left_out)
    if stored.conditions.measures_terminal and any(each.subject == TERMINAL for each in differing):
        return Miss("variable", "it asks for the size of the terminal, which changed", TERMINAL)
    if not (differing and stored.conditions.reach.code):
        return None
    from cached_run.reach.mentions import first_named  # Few hits come this far.

    files = stored.conditions.reach.code_files()
    if found := first_named([each.subject for each in differing], files, state.root):
        name, file = found
        return Miss(
            "variable", f"variable changed that {file.removeprefix(f'{state.root}/')} names: {name}", name
        )
    return None


def _changed_reach(check: Check, state: State, stored: StoredRun) -> Miss | None:
    """This comes late, since it may scan all installed packages."""
    reach = stored.conditions.reach
    for name, hashed in reach.variables.items():
        if changes.hash_variable(name, state.environment.values, check.cache) != hashed:
            return Miss("variable", f"variable changed: {name}", name)
    if path := changes.changed_file(reach):
        return Miss("program", f"program, packages or named file changed: {path}", path)
    if found := changes.changed_in_trees(reach, state.snapshot.scope, check.cache, stored.seconds):
        name = found.path.removeprefix(f"{state.root}/")
        is_installed = any(part in name for part in ("node_modules/", "-packages/"))
        kind, what = (
            ("installed", "installed file") if is_installed else ("outside", "file that it can reach")
        )
        return Miss(kind, f"{what} {found.how}: {name}", name)
    return None


def _cleared_tool_cache(_: Check, state: State, stored: StoredRun) -> Miss | None:
    """People delete a tool's cache to get another result."""
    conditions = stored.conditions
    changed = (path for path, stamp in conditions.tool_cache_files.items() if tool_cache_stamp(path) != stamp)
    removed = sorted(conditions.tool_caches - state.snapshot.tool_caches)
    for path in chain(removed, changed):
        name = os.path.relpath(path, state.root)
        return Miss("tool-cache", f"a tool's cache was cleared or rewritten: {name}", name)
    for path in sorted(state.snapshot.tool_caches - conditions.tool_caches):
        # The Finder leaves its file in any folder, also in one whose every file a library reads.
        is_met = path.endswith("/.DS_Store") or os.path.basename(path) in conditions.named_caches
        may_be_listed = conditions.lists_folders or _is_among_listed(path, stored, state.root)
        a_test_may_see_it = stored.epoch is not None and (is_met or may_be_listed)
        may_be_found = changes.may_come_upon(path, conditions.exemptions, state.snapshot)
        if a_test_may_see_it or holds_more_than_bytecode(path) or may_be_found:
            name = os.path.relpath(path, state.root)
            return Miss("tool-cache", f"file added: {name}", name)
    return None


def _changed_git(check: Check, state: State, stored: StoredRun) -> Miss | None:
    if not stored.conditions.git:
        return None
    from cached_run.key.git import git_fingerprint  # Most checks don't look at git.

    if git_fingerprint(state.snapshot, check.cache) == stored.conditions.git:
        return None
    return Miss("git", "it looks at git, and HEAD, a ref, the index or git's config changed")
