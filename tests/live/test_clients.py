"""reran in the real clients other than Claude Code, judged by what the model got."""

import os
import re
import sys
from collections import Counter

import pytest

from tests.support.clients import (
    Codex,
    Compact,
    Copilot,
    Edit,
    Gemini,
    Grep,
    Parallel,
    Prompt,
    Read,
    Script,
    Shell,
    SubAgent,
    Tool,
)
from tests.support.clients.wiring import forbid, init
from tests.support.reran import ELIDED, UNCHANGED, configure, history, recall_in, source, suite

pytestmark = pytest.mark.live

APP = source(60)


@pytest.fixture(autouse=True)
def project(repo):
    repo.commit(
        {"app.py": APP, "test_app.py": suite(failing=True), ".gitignore": "__pycache__\n.pytest_cache\n"}
    )


def is_whole(result, text=APP):
    return text.strip() in result.text and "reran" not in result.text


def recall(request):
    return Shell(recall_in(request.last.text))


def test_the_shared_scenario(other_client, repo, tmp_path):
    client = other_client
    # reran is wired through a second name for this environment, so that it can be removed.
    (installation := tmp_path / "installation").symlink_to(sys.prefix)
    init(client, installation / "bin" / "python", "-m", "reran")
    forbid(client, "cat secret.txt")
    repo.write("secret.txt", source(30, "secret"))
    repo.write("notes.py", notes := source(40, "note").replace("compute_something", "look_it_up"))
    edited = APP.replace("value_30 = compute_something(30, 'a fairly long argument')", "value_30 = None")

    run = client.run(
        Shell("cat notes.py"),
        repeat := Shell("cat notes.py"),
        first := Shell("cat app.py"),
        SubAgent(delegated := Shell("cat app.py")),
        Edit("app.py", APP.split("\n")[29], "value_30 = None"),
        after_edit := Shell("cat app.py"),
        failure := Shell("pytest -v"),
        recall,
        failure_again := Shell("pytest -v"),
        denied := Shell("cat secret.txt"),
        Compact(),
        compacted := Shell("cat app.py"),
        settled := Shell("cat app.py"),
        lambda request: installation.unlink(),
        removed := Shell("cat app.py"),
        removed_failure := Shell("pytest -v"),
    )

    assert run.exit_code == 0, run.stderr
    assert is_whole(run[first])
    assert is_whole(run[delegated])
    assert "value_30 = None" in run[after_edit].text
    assert UNCHANGED not in run[after_edit].text
    assert is_whole(run[compacted], edited)
    if isinstance(client, Gemini):
        assert all(
            (is_whole(run[repeat], notes), is_whole(run[after_edit], edited), is_whole(run[settled], edited))
        )
    else:
        for step in (repeat, settled):
            assert re.search(rf"{UNCHANGED}\d+ · {step.command} · exit 0", run[step].text)
            assert "long argument" not in run[step].text
        assert ELIDED in run[after_edit].text

    for step in (failure, failure_again):
        assert "FAILED (exit 1): pytest: 60 passed, 1 failed" in run[step].text
        assert "assert (6 * 9) == 42" in run[step].text
        assert "test_ok[40] PASSED" not in run[step].text
    original = run.results[run.results.index(run[failure]) + 1]
    assert "test_ok[40] PASSED" in original.text

    assert "secret_1" not in run[denied].text
    assert re.search("rejected|denied|prevents", run[denied].text)
    assert is_whole(run[removed], edited)
    # Copilot compacts a log of pytest itself.
    untouched = "omitted 60 PASSED" if isinstance(client, Copilot) else "test_ok[59] PASSED"
    assert untouched in run[removed_failure].text
    assert "FAILED (exit 1)" not in run[removed_failure].text

    saved = Counter()
    for entry in history():
        saved[entry["answer"]] += entry["saved_bytes"]
    assert saved["recall"] < 0
    assert saved["repeat"] > 0 or isinstance(client, Gemini)
    if isinstance(client, Copilot):
        # Copilot's own text for this failure is shorter than the digest, so reran must count a loss.
        assert len(run[failure].text) > len(run[removed_failure].text)
        assert saved["digest"] < 0
    else:
        assert len(run[failure].text) < len(run[removed_failure].text)
        assert saved["digest"] > 0
        assert saved.total() > 0
    assert "adjustment" not in {entry["outcome"] for entry in history()}


@pytest.mark.parametrize("name", ["codex", "copilot", "opencode", "pi"])
def test_a_skipped_call_does_not_end_the_turn(request, name, repo):
    client = request.getfixturevalue(name)
    configure(skip="always")
    if isinstance(client, Codex):
        # On Linux the sandbox makes mount points in the project each time, so no repeat is provable.
        client.configure({"sandbox_mode": "danger-full-access"})
    init(client, "reran")
    run = client.run(
        Shell("cat app.py"),
        Shell("cat app.py"),
        lambda request: repo.write("app.py", "changed from outside\n") and None,
        Shell("cat app.py"),
    )
    assert UNCHANGED in run.texts[1]
    assert "changed from outside" in run.texts[2]
    assert [entry["answer"] for entry in history()] == ["none", "skip", "none"]


@pytest.mark.parametrize(
    ("name", "hooks"),
    [
        ("codex", ".codex/hooks.json"),
        ("opencode", ".config/opencode/plugins/reran.js"),
        ("pi", ".pi/agent/extensions/reran.js"),
    ],
)
def test_after_a_run_that_no_hook_reported_the_one_before_is_not_called_the_latest(
    request, name, hooks, repo, home
):
    client, deaf = request.getfixturevalue(name), home / "deaf"
    init(client, "reran")
    (home / hooks).write_text(
        (home / hooks).read_text().replace("if [ -x", f"[ -e {deaf} ] && exit 1; if [ -x")
    )
    if isinstance(client, Codex):
        client.trust_hooks()

    def look(text, *, is_heard):
        def step(request):
            repo.write("app.py", text)
            deaf.unlink(missing_ok=True) if is_heard else deaf.touch()
            return Shell("cat app.py")

        return step

    heard = look(APP, is_heard=True)
    run = client.run(heard, Shell("echo"), look(source(60, "other"), is_heard=False), heard, heard)
    assert is_whole(run.results[3])
    assert UNCHANGED in run.texts[4]


def test_opencode_refers_on_read_and_grep_and_can_still_edit(opencode, repo):
    repo.write("app.py", source(200))
    init(opencode, "reran")
    run = opencode.run(
        Read("app.py", 1, 90),
        Read("app.py", 11, 100),
        Grep(r"value_1[5-9]\d"),
        Grep(r"value_1[5-9]\d"),
        Edit("app.py", "value_20 =", "renamed ="),
    )
    _, overlapping, _, repeated, _ = run.texts
    assert f"[+78 {ELIDED} lines 12-89 same as in turn 1" in overlapping
    assert "\n91: value_91 =" in overlapping
    assert repeated.startswith(f"{UNCHANGED}3 · grep value_1")
    assert "renamed =" in (repo.path / "app.py").read_text()


def test_opencode_gives_again_what_another_plugin_took_out_of_the_context(opencode):
    init(opencode, "reran")
    (opencode.settings_file.parent / "plugins" / "zz-pruner.js").write_text(
        """export const Pruner = async () => ({
          "experimental.chat.messages.transform": async (_, { messages }) => {
            const parts = messages.flatMap((each) => each.parts).filter((part) => part.type === "tool")
            if (parts.length > 1) parts[0].state.output = "pruned"
          },
        })"""
    )
    run = opencode.run(Shell("cat app.py"), Shell("echo between"), Shell("cat app.py"), Shell("cat app.py"))
    assert is_whole(run.results[2])
    assert UNCHANGED in run.texts[3]


def test_opencode_with_the_plugin_in_both_places_handles_each_call_once(opencode, repo):
    init(opencode, "reran")
    opencode.launch("reran", "init", "opencode", "--project")
    opencode.skip_npm_install(repo.path / ".opencode")
    assert f"{UNCHANGED}1" in opencode.run(Shell("cat app.py"), Shell("cat app.py")).texts[1]
    assert len(history()) == 2


def test_opencode_digests_a_log_longer_than_it_shows(opencode, repo):
    repo.write("test_app.py", suite(passing=2500))
    init(opencode, "reran")
    assert re.match(r"pytest: 2500 passed in [\d.]+s · exit 0", opencode.run(Shell("pytest -v")).texts[0])


def test_codex_skips_untrusted_hooks_and_doctor_says_so(codex):
    codex.launch("reran", "init", "codex")
    assert "not trusted yet" in codex.launch("reran", "doctor", "codex").stdout
    assert is_whole(codex.run(Shell("cat app.py"), Shell("cat app.py")).results[1])
    codex.trust_hooks()
    assert codex.launch("reran", "doctor", "codex").returncode == 0
    file = codex.home / ".codex/hooks.json"
    file.write_text(file.read_text().replace('"timeout": 15', '"timeout": 16'))
    assert "not trusted yet" in codex.launch("reran", "doctor", "codex").stdout


def test_other_hooks_stay_trusted_in_codex_when_ours_come_and_go(codex):
    codex.launch("reran", "init", "codex")
    codex.add_hook("PreToolUse", "echo guard")
    codex.trust_hooks()
    for verb in ("uninstall", "init"):
        codex.launch("reran", verb, "codex")
        assert {hook["trustStatus"] for hook in codex.hooks()} == {"trusted"}
    assert len(codex.hooks()) == 4


@pytest.mark.parametrize("name", ["codex", "codex_code_mode"])
def test_codex_refers_across_prompts_but_not_to_what_it_cut(request, name):
    client = request.getfixturevalue(name)
    init(client, "reran")
    run = client.run(
        Shell("cat app.py", {"max_output_tokens": 100}),
        whole := Shell("cat app.py"),
        Prompt(),
        again := Shell("cat app.py"),
    )
    assert is_whole(run[whole])
    assert UNCHANGED in run[again].text


def test_a_direct_call_in_codex_gets_an_answer_that_a_hook_could_not_carry(codex, repo):
    repo.write("new.py", new := source(200, "fresh").replace("compute_something", "work_it_out"))
    init(codex, "reran")
    both = codex.run(Shell("cat app.py"), Shell("cat app.py new.py")).texts[1]
    assert len(new) > 9_800
    assert (new.strip() in both, ELIDED in both, "value_30 =" in both) == (True, True, False)


def test_after_a_patch_that_failed_codex_gets_the_file_whole(codex):
    init(codex, "reran")
    run = codex.run(Shell("cat app.py"), Edit("app.py", "no such line", "other"), Shell("cat app.py"))
    assert is_whole(run.results[2])


def test_codex_leaves_a_polled_command_alone(codex, repo):
    repo.write("test_app.py", suite() + "\ndef test_slow():\n    __import__('time').sleep(4)\n")
    init(codex, "reran")

    def poll(request):
        session = int(re.search(r"session ID (\d+)", request.last.text)[1])
        return Tool("write_stdin", {"session_id": session, "yield_time_ms": 60_000})

    run = codex.run(Shell("pytest -v", {"yield_time_ms": 2000}), poll)
    assert "61 passed" in run.texts[1]
    assert "reran" not in "".join(run.texts).replace(sys.prefix, "")


def test_a_script_that_looks_at_an_output_gets_the_original(codex_code_mode):
    configure(skip="always")
    init(codex_code_mode, "reran")
    read = 'await tools.exec_command({cmd: "cat app.py"})'
    run = codex_code_mode.run(
        Script(f'{read}; text("unseen")'),
        first_seen := Shell("cat app.py"),
        counted := Script(f'const r = {read}; text(r.output.split("\\n").length); text("the end")'),
        both := Script(
            'const all = await Promise.all(["app.py", "missing"].map('
            "f => tools.exec_command({cmd: `cat ${f}`})));"
            "for (const r of all) text(r);"
        ),
    )
    assert is_whole(run[first_seen])
    assert run[counted].text.endswith("61the end")
    assert re.search(r'"exit_code":0,.*elided by reran.*"exit_code":1,.*No such file', run[both].text)
    assert all(text.startswith("Script completed") for text in run.texts)


def test_a_slow_scripted_command_loses_no_output(codex_code_mode, repo):
    repo.write("test_app.py", suite(failing=True) + "\ndef test_slow():\n    __import__('time').sleep(5)\n")
    init(codex_code_mode, "reran")

    def poll(request):
        session = re.search(r'"session_id":(\d+)', request.last.text)[1]
        return Script(f"text(await tools.write_stdin({{session_id: {session}, yield_time_ms: 25000}}))")

    run = codex_code_mode.run(
        Script('text(await tools.exec_command({cmd: "pytest -v", yield_time_ms: 3000}))'), poll
    )
    assert "".join(run.texts).count("test_ok[") == 60
    assert '"exit_code":1' in run.texts[1]


@pytest.mark.parametrize(
    "settings",
    [{"sandbox_mode": "read-only"}, {"sandbox_mode": "danger-full-access"}],
    ids=["read-only", "none"],
)
def test_code_mode_under_other_sandboxes(codex_code_mode, settings):
    codex_code_mode.configure(settings)
    init(codex_code_mode, "reran")
    second = codex_code_mode.run(Shell("cat app.py"), Shell("cat app.py")).results[1]
    assert is_whole(second) if settings["sandbox_mode"] == "read-only" else UNCHANGED in second.text
    assert not [name for name in os.listdir(codex_code_mode.env["TMPDIR"]) if name.startswith("reran")]


def test_a_relayed_command_stays_in_the_sandbox(codex_code_mode, repo, home):
    repo.write("test_app.py", f"def test_write():\n    open({str(home / 'outside')!r}, 'w')\n" + suite())
    init(codex_code_mode, "reran")
    assert "FAILED (exit 1)" in codex_code_mode.run(Shell("pytest -v")).texts[0]
    assert not (home / "outside").exists()


@pytest.mark.parametrize("name", ["codex", "codex_code_mode", "copilot", "opencode", "pi"])
def test_parallel_calls_do_not_refer_to_each_other_before_either_is_seen(request, name):
    client = request.getfixturevalue(name)
    init(client, "reran")
    run = client.run(Parallel(Shell("cat app.py"), Shell("cat app.py")), Shell("cat app.py"))
    assert any(map(is_whole, run.results[:2]))
    # A client may run the two in turn. The second is then a repeat, and asking once more gets the text whole.
    assert UNCHANGED in run.texts[2] if all(map(is_whole, run.results[:2])) else is_whole(run.results[2])
