"""`cached-run doctor`."""

import json
import os
import shlex
import shutil
import tempfile
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from cached_run.agents.hook import Route
from cached_run.agents.wiring import PRODUCT, wiring_of
from cached_run.check import Check
from cached_run.cli.options import current_config, shown
from cached_run.command import from_argv, plain_words
from cached_run.config.exclusions import missing_exclusions
from cached_run.config.finding import JSON_NAME
from cached_run.config.model import Rule, cache_place
from cached_run.key import read_state
from cached_run.key.scope import idle_inputs
from cached_run.store.folder import CacheFolder, describe_fault
from cached_run.tracing.session import can_trace
from reran_core.clients.facts import Client
from reran_core.clients.registry import client_named, rewriter_for, sample_call
from reran_core.errors import UserError
from reran_core.install.changes import installed_hooks
from reran_core.install.commands import client_argument
from reran_core.install.diagnosis import Diagnosis, Examination, diagnose_clients, report, send
from reran_core.install.hooks import InstalledHook, Wiring
from reran_core.state.roots import project_root

_CHECK = "rehearsed-check"
_BY_INSTRUCTION = "Or tell the agent, in AGENTS.md, to put `cached-run run --` before its checks."


def doctor(client: Annotated[str | None, client_argument("each that is wired")] = None) -> None:
    """Check the config, the cache and each client's wiring. It runs none of your commands."""
    raise typer.Exit(report(_diagnose(client_named(client) if client else None)))


def _diagnose(named: Client | None) -> Iterator[Diagnosis]:
    cache_folders = yield from _diagnose_project()
    exam = Examination(
        PRODUCT,
        wiring=_wiring_like,
        rehearse=_rehearse,
        success="in a rehearsal, the hook in {} sent a check through the cache",
        remarks=_remarks,
        reads=[],
        writes=lambda client: cache_folders,
    )
    is_wired = yield from diagnose_clients(exam, named, project_root(os.getcwd()), os.environ)
    if not is_wired and not named:
        yield Diagnosis("note", "no client is wired, so no agent's call is cached; `cached-run init CLIENT`")


def _diagnose_project() -> Generator[Diagnosis, None, list[str]]:
    """Returns the cache's folder, if there is a config."""
    try:
        config = current_config()
    except UserError as error:
        yield Diagnosis("FAIL", str(error))
        return []
    if config is None:
        yield Diagnosis("warn", "no config here, so nothing is cached; `cached-run init` writes one")
        return []
    yield Diagnosis(
        "ok" if config.rules else "warn", f"{shown(config.file)}: {len(config.rules)} in `commands`"
    )
    place = cache_place(config.file, config.cache_dir)
    try:
        cache = CacheFolder.create(place)
        with tempfile.TemporaryFile(dir=cache.path, buffering=0) as probe:
            probe.write(bytes(4096))
    except OSError as error:
        yield Diagnosis("FAIL", f"{describe_fault(error, place)}; set `cacheDir` or CACHED_RUN_CACHE_DIR")
        return [place]
    yield Diagnosis("ok", f"the cache in {shown(cache.path)} can be written")
    if not can_trace():
        yield Diagnosis("note", "checks can't be traced here, so only what the project's text names is seen")
    for file, line in missing_exclusions(config):
        yield Diagnosis(
            "warn", f"{shown(file)} lacks `{line}`, so logs could be shipped. Run `cached-run init`."
        )
    for rule in config.rules:
        yield from _diagnose_rule(rule, config.folder)
    for rule in {rule.inputs: rule for rule in config.rules}.values():
        check = Check(from_argv(["true"]), config.folder, config, rule, cache)
        try:
            for pattern in idle_inputs(check, read_state(check).snapshot):
                yield Diagnosis("warn", f"`{rule.pattern}`: the input {pattern} matches no file")
        except UserError as error:
            yield Diagnosis("FAIL", f"`{rule.pattern}` can't be cached: {error}")
    return [place]


def _diagnose_rule(rule: Rule, folder: str) -> Iterator[Diagnosis]:
    if not os.path.isdir(cwd := os.path.join(folder, rule.cwd)):
        problem = f"`{rule.pattern}` is never cached: its `cwd`, {shown(cwd)}, is no folder"
        yield Diagnosis("FAIL", f"{problem}. Write a path from the config's folder.")
    if rule.is_tool:
        return  # It may well be off PATH, and be started through npx or uv.
    words = plain_words(rule.pattern, stars=True)
    if not words:
        yield Diagnosis(
            "note", f"`{rule.pattern}` is shell syntax, which only `cached-run run --shell` matches"
        )
    elif not {"*", "/"} & set(words[0]) and not shutil.which(words[0]):
        yield Diagnosis("note", f"`{rule.pattern}`: {words[0]} is not on PATH here")


def _wiring_like(client: Client, hooks: Sequence[InstalledHook]) -> Wiring:
    return wiring_of(client, Route.REWRITE if _rewrites(client, hooks) else None, portable=True)


def _rewrites(client: Client, hooks: Sequence[InstalledHook]) -> bool:
    return bool(hooks) and all(hook.event in client.following.events for hook in hooks)


def _hooks_in(client: Client, scope: str | None) -> Sequence[InstalledHook]:
    try:
        return installed_hooks(client, PRODUCT, scope, os.environ)
    except UserError:
        return ()  # The file's fault has its own line.


def _remarks(client: Client) -> Iterator[Diagnosis]:
    root = project_root(os.getcwd())
    if client.functions and not any(_rewrites(client, _hooks_in(client, scope)) for scope in (None, root)):
        return
    for obstacle in rewriter_for(client.name).obstacles(root, os.environ):
        yield Diagnosis("FAIL", f"{obstacle} {_BY_INSTRUCTION}")
    yield from (Diagnosis("note", text) for text in client.rewriting.notes)


def _rehearse(client: Client, hooks: Sequence[InstalledHook]) -> str | None:
    """Send events through the hooks' own lines, in a scratch project. None if it did its job."""
    with tempfile.TemporaryDirectory() as folder:
        project = os.path.join(os.path.realpath(folder), "project")
        os.makedirs(os.path.join(project, "bin"))
        runs, env_file = os.path.join(folder, "runs"), os.path.join(folder, "session.sh")
        Path(project, JSON_NAME).write_text(json.dumps({"commands": [_CHECK]}))
        Path(project, "bin", _CHECK).write_text(f"#!/bin/sh\nprintf x >> {shlex.quote(runs)}\n")
        Path(project, "bin", _CHECK).chmod(0o755)
        env = {name: value for name, value in os.environ.items() if not name.startswith("CACHED_RUN_")}
        env["PATH"] = os.pathsep.join([f"{project}/bin", *os.get_exec_path()])
        env |= {"XDG_STATE_HOME": folder, client.project_variable or "PWD": project}
        lines = {hook.event: hook.command for hook in hooks}
        before_call = lines.pop(next(iter(client.rewriting.events)))
        reply = send(before_call, sample_call(client.name, project, "1", _CHECK).before, project, env).stdout
        start = next((event for event in lines if event not in client.following.events), None)
        if start is None:
            is_wrapped = f" -- {_CHECK}" in reply
            return None if is_wrapped else "it wrapped nothing (it is gone, or a rule covers every command)"
        env[client.env_file_variable] = env_file
        send(lines[start], {"hook_event_name": start}, project, env)
        if not os.path.exists(env_file):
            return "it defined no shell functions"
        # As the client writes it: only what follows `eval` counts as the agent's own line.
        as_client = f". {shlex.quote(env_file)} && eval {_CHECK}"
        line = shlex.join([shutil.which("bash") or "zsh", "-c", as_client])
        for _ in range(2):
            send(f"{line} </dev/null", {}, project, env)
        return None if os.path.getsize(runs) == 1 else "it let a repeated check run again"
