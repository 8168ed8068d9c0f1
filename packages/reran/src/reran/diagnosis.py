"""Is reran really at work here? Each finding says what to do if not."""

import glob
import os
import tempfile
from collections.abc import Iterator

from reran.config import PROJECT_FILE, Settings, config_file, load_settings
from reran.helper import control
from reran.rehearsal import round_trip
from reran.store.home import make_private_folder
from reran.store.project import ProjectData
from reran.store.sessions import SESSIONS
from reran.wiring import PRODUCT, wiring_of
from reran_core.clients import install
from reran_core.clients.claude_code.events import NAME as CLAUDE_CODE
from reran_core.clients.claude_code.settings import has_plugin, other_hooks
from reran_core.clients.events import Environment
from reran_core.clients.setting_up import Finding
from reran_core.clients.wiring import Client
from reran_core.errors import UserError


def diagnose(name: str | None, project: ProjectData, cwd: str, env: Environment) -> Iterator[Finding]:
    clients = [install.client_named(name)] if name else list(install.CLIENTS.values())
    settings = Settings()
    try:
        settings = load_settings(cwd, env)
        yield _settings(settings, project.root, env)
    except UserError as error:
        yield Finding("FAIL", f"{error} Until then reran does nothing.")
    yield from _storage(project.home)
    yield _helper(project.home, settings)
    is_wired = False
    for client in clients:
        findings = list(_client(client, project.root, settings, env))
        is_wired |= bool(findings)
        yield from findings
        if not findings and not name and client in install.installed_clients(env):
            yield Finding("note", f"{client.title} has no hooks of reran. Run `reran init {client.name}`.")
    if not is_wired:
        command = f"reran init {name}" if name else "reran init"
        yield Finding("FAIL", f"reran's hooks are not installed. Run `{command}`.")


def _settings(settings: Settings, root: str, env: Environment) -> Finding:
    if not settings.enabled:
        return Finding("FAIL", "reran is turned off here, by RERAN_DISABLE or by `enabled = false`.")
    files = [config_file(env), os.path.join(root, PROJECT_FILE)]
    source = " and ".join(filter(os.path.exists, files)) or f"there is no {files[0]}"
    return Finding("ok", f'settings: skip = "{settings.skip}" ({source})')


def _storage(home: str) -> Iterator[Finding]:
    try:
        with tempfile.TemporaryFile(dir=make_private_folder(home), buffering=0) as probe:
            probe.write(b"probe")
        yield Finding("ok", f"data: {home}")
    except OSError as error:
        yield Finding(
            "FAIL", f"{home} can't be written ({error.strerror}). Set RERAN_HOME to another folder."
        )
    if damaged := glob.glob(f"{glob.escape(home)}/{SESSIONS}/*.corrupt-*[0-9]"):
        yield Finding("note", f"{len(damaged)} damaged stores were set aside, such as {damaged[0]}")


def _helper(home: str, settings: Settings) -> Finding:
    found = control.find(home)
    if found is None:
        state = "not running; the next hook starts it" if settings.helper else "turned off"
        return Finding("ok", f"helper: {state}")
    if found.state == "ours":
        return Finding("ok", f"helper: running as process {found.pid}")
    trouble = "does not answer" if found.state == "hung" else "belongs to another copy of reran"
    return Finding("note", f"helper: process {found.pid} {trouble}. `reran stop` ends it.")


def _client(client: Client, root: str, settings: Settings, env: Environment) -> Iterator[Finding]:
    lines = {}
    for scope in (None, root):
        try:
            hooks = install.installed_hooks(client, PRODUCT, scope, env)
        except UserError as error:
            yield Finding("FAIL", f"{client.title}: {error}")
            continue
        file, mend = client.settings_file(scope, env), f"reran init {client.name}{' --project' * bool(scope)}"
        wanted = {hook.event for hook in wiring_of(client, portable=bool(scope)).hooks}
        if hooks and (missing := wanted - {hook.event for hook in hooks}):
            yield Finding("FAIL", f"{client.title}: {file} lacks {', '.join(sorted(missing))}. Run `{mend}`.")
        elif hooks:
            lines[file] = (hooks[0].command, f"Run `{mend}`.")
    if client.name == CLAUDE_CODE and has_plugin(PRODUCT, root, env):
        lines["its plugin"] = (wiring_of(client, portable=True).hooks[0].command, "Put `reran` on PATH.")
    for place, (line, remedy) in lines.items():
        if reason := round_trip(client.name, line, env):
            yield Finding("FAIL", f"{client.title}: the hook in {place} does not work: {reason}. {remedy}")
        else:
            yield Finding(
                "ok", f"{client.title}: a round trip through the hook in {place} gave a short answer"
            )
    if lines:
        yield from (
            Finding("FAIL", f"{client.title}: {each}") for each in client.obstacles(PRODUCT, root, env)
        )
        yield from (Finding("note", f"{client.title}: {each}") for each in client.gets.get(PRODUCT, ()))
    if lines and client.name == CLAUDE_CODE and not settings.beside_other_hooks:
        yield from _rivals(root, env)


def _rivals(root: str, env: Environment) -> Iterator[Finding]:
    for tool in ("Bash", "Read", "Grep"):
        for rival in other_hooks("PostToolUse", tool, root, env)[:1]:
            yield Finding(
                "note",
                f"Claude Code: reran leaves {tool} alone, because another PostToolUse hook in {rival.file}"
                " may mask its output. If that hook changes no output, put `beside_other_hooks = true` in"
                f" {config_file(env)}.",
            )
