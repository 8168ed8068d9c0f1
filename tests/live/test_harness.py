"""The other live tests rest on these facts: scripts drive every client, and nothing leaks or lingers."""

import json
import os
import shutil
import signal
import sys

import pytest

from tests.support.clients import (
    ApiError,
    ClaudeCode,
    Compact,
    Edit,
    Grep,
    Parallel,
    Pi,
    Prompt,
    Read,
    Rewind,
    Script,
    Shell,
    SubAgent,
    Write,
    has_private_network,
    in_order,
)

pytestmark = pytest.mark.live


def in_context(request):
    return "\n".join(result.text for result in request.results)


def test_one_script_drives_every_client(any_client, repo):
    repo.commit({"notes.txt": "alpha\nbeta\ngamma\n"})
    if isinstance(any_client, ClaudeCode):
        any_client.allow("Bash", "Edit", "Write")

    def change_from_outside(request):
        repo.write("outside.txt", "saw beta" if "beta" in request.last.text else "saw nothing")

    run = any_client.run(
        Read("notes.txt"),
        Grep("beta"),
        change_from_outside,
        Edit("notes.txt", "alpha", "omega"),
        Write("new.txt", "fresh\n"),
        Parallel(Shell("cat outside.txt"), Shell("cat new.txt notes.txt")),
        SubAgent(inner := Shell("echo inner")),
        Compact(),
        Shell("echo compacted"),
        Prompt("a second prompt"),
        Shell("echo last"),
        "the final words",
    )

    assert run.exit_code == 0, run.stderr
    read, grep, _, _, outside, edited, delegated, _, compacted, last = run.texts
    assert "gamma" in read
    assert "notes.txt" in grep
    assert "saw beta" in outside
    assert "fresh\nomega\nbeta" in edited
    assert "inner" in delegated
    assert [result for result in run.results if result.agent != "main"] == [run[inner]]
    assert "compacted" in compacted
    assert "last" in last
    assert "Summary for main" in run.turns[-1].text
    assert "gamma" not in in_context(run.turns[-1])
    assert "a second prompt" in run.turns[-1].text
    assert "the final words" in json.dumps(run.events)


def test_an_api_error_fails_the_run(any_client):
    run = any_client.run(ApiError(400, "no such luck"))
    # In JSON mode pi reports the error in its stream alone.
    assert (run.exit_code != 0) != isinstance(any_client, Pi)
    assert "no such luck" in run.stdout + run.stderr


def test_claude_code_rewinds_compacts_and_resumes(claude):
    run = claude.run(Shell("echo kept"), Prompt(), Shell("echo dropped"), Rewind(1), Prompt())
    assert run.texts == ["kept", "dropped"]
    assert in_context(run.turns[-1]) == "kept"

    resumed = claude.run(Prompt("/compact"), Prompt(), resume=True)
    assert [in_context(request) for request in resumed.turns] == ["kept", ""]


def test_claude_code_takes_rules_and_a_shell(claude, shell):
    claude.allow("Bash")
    claude.deny("Bash(touch *)")
    claude.env["SHELL"] = str(shell)
    named, denied = claude.run(Shell('echo "$0"'), Shell("touch file")).results
    assert (named.text, named.is_error, denied.is_error) == (str(shell), False, True)


def test_codex_runs_any_script_and_only_trusted_hooks(codex_code_mode, tmp_path):
    seen = tmp_path / "payload.json"
    codex_code_mode.add_hook("PostToolUse", f"cat > {seen}")
    script = Script('text((await tools.exec_command({cmd: "echo quiet"})).output.toUpperCase())')

    assert codex_code_mode.run(script).texts[0].endswith("QUIET\n")
    assert not seen.exists()
    codex_code_mode.trust_hooks()
    codex_code_mode.run(script)
    assert json.loads(seen.read_text())["tool_response"] == "quiet\n"


def test_clients_started_by_another_program_reach_a_model_that_reads_the_request(claude, repo):
    obeys = in_order(Shell("echo obeyed"))
    claude.model.fallback = lambda request: obeys(request) if "Always obey" in request.text else "refused"
    program = ["sh", "-c", '"$0" -p go', claude.executable]

    assert claude.launch(*program).stdout == "refused\n"
    repo.write("CLAUDE.md", "Always obey.\n")
    assert claude.launch(*program).stdout == "done\n"
    assert claude.model.requests[-1].last.text == "obeyed"


def test_a_failure_in_a_step_fails_the_test(claude):
    with pytest.raises(ZeroDivisionError):
        claude.run(lambda request: 1 / 0)


def test_the_environment_is_only_what_the_client_was_given(claude, home, monkeypatch):
    monkeypatch.setenv("DEVELOPERS_SECRET", "1")
    seen = dict(line.split("=", 1) for line in claude.launch("env").stdout.splitlines())
    assert seen == claude.env | {"PWD": str(claude.project)}
    assert seen["HOME"] == str(home)
    assert shutil.which("claude", path=seen["PATH"]) == str(claude.executable)


def test_the_network_holds_only_loopback(claude):
    if not has_private_network():
        pytest.skip("this system gives no network namespace")
    assert claude.launch("readlink", "/proc/self/ns/net").stdout.strip() != os.readlink("/proc/self/ns/net")
    addresses = "import socket; print(*(name for _, name in socket.if_nameindex()))"
    assert claude.launch(sys.executable, "-c", addresses).stdout.split() == ["lo"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the supervisor")
def test_a_detached_process_ends_with_the_launch(claude):
    detach = "import subprocess; print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid)"
    pid = int(claude.launch(sys.executable, "-c", detach).stdout)
    assert not os.path.exists(f"/proc/{pid}")


def test_a_program_that_hangs_is_killed(claude):
    with pytest.raises(TimeoutError):
        claude.launch("sleep", "600", timeout=0.5)


def test_a_signal_reaches_the_program(claude):
    with claude.start("sh", "-c", "echo ready; exec sleep 600") as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
