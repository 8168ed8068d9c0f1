"""`init`, `uninstall` and `doctor`, for every client in the table."""

import json
import os
import re
from pathlib import Path

import pytest

from reran.hook import respond
from reran.wiring import wiring_of
from reran_core.clients.registry import ADAPTER_NAMES, CLIENTS, adapter_for, client_named, sample_call
from reran_core.errors import UserError
from reran_core.install import changes as install
from reran_core.install.hooks import wiring_for
from tests.support.clients.commands import run_here
from tests.support.reran import history

OTHERS = [name for name in CLIENTS if name != "claude-code"]
LOG = (
    "=== test session starts ===\n"
    + "test_a.py::test_ok PASSED [ 50%]\n" * 90
    + "=== 90 passed in 0.10s ===\n"
)
GROUP = {"matcher": "x", "hooks": [{"type": "command", "command": "echo theirs"}]}
THEIRS = {
    "codex": json.dumps({"description": "é", "hooks": {"PreToolUse": [GROUP | {"matcher": None}]}}, indent=2),
    "cursor": '{\n  // mine\n  "version": 1,\n  "hooks": {"preToolUse": [{"command": "./audit.sh"}]}\n}',
    "gemini": f'{{ /* mine */\n  "hooks": {{"disabled": [], "AfterTool": [{json.dumps(GROUP)}]}} // kept\n}}',
    "zcode": json.dumps({"hooks": {"enabled": True, "events": {"PreToolUse": [GROUP]}}}, indent="\t"),
}


def needs(client, product):
    return client.answering if product == "reran" else client.rewriting


def change(plan, name, product="reran"):
    client = client_named(name)
    wiring = wiring_for(client, product, needs(client, product), f"{product} hook {name}")
    install.apply(plan(client, wiring, None, os.environ))


def settings(name, content):
    file = Path(client_named(name).settings_file(None, os.environ))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", OTHERS)
def test_two_products_come_and_go_without_a_trace(name, home):
    for product in ("reran", "cached-run"):
        change(install.plan_install, name, product)
    both = files_in(home)
    change(install.plan_install, name)
    assert files_in(home) == both
    change(install.plan_uninstall, name)
    client = client_named(name)
    assert not install.installed_hooks(client, "reran", None, os.environ)
    assert install.installed_hooks(client, "cached-run", None, os.environ)
    change(install.plan_uninstall, name, "cached-run")
    assert files_in(home) == {}


@pytest.mark.parametrize("name", THEIRS)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\n")])
def test_comments_and_other_hooks_stay(name, encoding, line_end):
    file = settings(name, original := THEIRS[name].replace("\n", line_end).encode(encoding))
    change(install.plan_install, name)
    text = file.read_bytes().decode(encoding)
    assert "reran hook" in text
    assert all(piece in text for piece in ("mine", "kept", "theirs", "audit") if piece in THEIRS[name])
    change(install.plan_uninstall, name)
    assert file.read_bytes() == original


@pytest.mark.parametrize("name", THEIRS)
@pytest.mark.parametrize("text", ['{\n  "hooks": {,}\n}', '{\n  "hooks": []\n}', "\n[]"])
def test_a_file_that_the_client_would_refuse_is_left_as_it_is(name, text):
    file = settings(name, text)
    with pytest.raises(UserError) as caught:
        change(install.plan_install, name)
    assert (caught.value.file, caught.value.line, file.read_text()) == (str(file), 2, text)


def test_zcodes_dormant_hooks_are_not_started():
    settings("zcode", json.dumps({"hooks": {"events": {"Stop": [GROUP]}}}))
    with pytest.raises(UserError, match="would also start the others"):
        change(install.plan_install, "zcode")


def test_someone_elses_plugin_of_our_name_stays(home):
    file = home / ".config/opencode/plugins/reran.js"
    file.parent.mkdir(parents=True)
    file.write_text("export const Mine = 1\n")
    with pytest.raises(UserError, match="did not write"):
        change(install.plan_install, "opencode")
    change(install.plan_uninstall, "opencode")
    assert file.read_text() == "export const Mine = 1\n"


def test_clients_are_found_by_their_folder_or_their_program(home, stub):
    (home / "elsewhere").mkdir()
    env = {"HOME": str(home), "PATH": str(stub("zcode", "").parent), "CODEX_HOME": str(home / "elsewhere")}
    assert [client.name for client in install.installed_clients(env)] == ["codex", "zcode"]


@pytest.mark.parametrize("product", ["reran", "cached-run"])
@pytest.mark.parametrize("name", OTHERS)
def test_doctor_proves_the_wiring(project, product, name):
    assert run_here(project, product, "init", name, "--project").returncode == 0
    lines = run_here(project, product, "doctor", name).stdout.splitlines()
    assert any(line.startswith("ok") and "the hook in" in line for line in lines)
    remedies = {"codex": "/hooks and trust", "copilot": "there and trust it", "pi": "type /trust"}
    remedy = "`terminalAllowlist`" if (product, name) == ("cached-run", "cursor") else remedies.get(name)
    assert [remedy in line for line in lines if "FAIL" in line] == [True] * bool(remedy)
    assert any(needs(CLIENTS[name], product).notes[0] in line for line in lines)


@pytest.mark.parametrize(
    ("name", "switch"), [("gemini", {"hooksConfig": {"enabled": False}}), ("zcode", None)]
)
def test_doctor_sees_hooks_that_were_turned_off(name, switch):
    file = settings(name, "{}")
    change(install.plan_install, name)
    assert adapter_for(name).obstacles("reran", None, os.environ) == []
    values = json.loads(file.read_text())
    file.write_text(json.dumps(values | (switch or {"hooks": values["hooks"] | {"enabled": False}})))
    assert str(file) in adapter_for(name).obstacles("reran", None, os.environ)[0]


@pytest.mark.parametrize("name", OTHERS)
def test_a_projects_hooks_name_no_path_of_this_machine(name):
    assert not any(
        re.search(r"(^|[ '\"])/(?!dev/null)", hook.command)
        for hook in wiring_of(CLIENTS[name], portable=True).hooks
    )


@pytest.mark.parametrize("sender", CLIENTS)
def test_another_clients_payload_passes_untouched(project, sender):
    sample = sample_call(sender, str(project.path), "1", "pytest -v", LOG)
    for name in set(ADAPTER_NAMES) - {sender}:
        for payload in (sample.before, sample.after):
            assert respond(name, json.dumps(payload).encode(), os.environ) == b""
    assert history() == []
    is_digested = respond(sender, json.dumps(sample.after).encode(), os.environ) != b""
    assert is_digested == CLIENTS[sender].abilities.replaces


@pytest.mark.parametrize("name", OTHERS)
def test_a_payload_with_any_field_of_another_shape_passes_untouched(project, name):
    sample = sample_call(name, str(project.path), "1", "cat app.py", "text")
    for payload in (sample.before, sample.after):
        for key in payload:
            for value in (None, 7, [], {"future": 1}):
                assert respond(name, json.dumps(payload | {key: value}).encode(), os.environ) == b""


@pytest.mark.parametrize("product", ["reran", "cached-run"])
@pytest.mark.parametrize("typed", ["claude", "Claude-Code", "gemini-cli"])
def test_every_command_takes_the_same_names(project, product, typed):
    title = client_named(typed).title
    assert run_here(project, product, "init", typed).stdout.startswith(f"{title}: added")
    assert run_here(project, product, "uninstall", typed).stdout.startswith(f"{title}: removed")
    assert f"init {client_named(typed).name}`" in run_here(project, product, "doctor", typed).stdout
