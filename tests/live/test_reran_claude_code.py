"""What reaches the model when the real Claude Code is wired by `reran init claude-code`."""

import json
import shutil
import sys

import pytest

from tests.support.clients import Compact, Edit, Grep, Parallel, Prompt, Read, Rewind, Shell, SubAgent
from tests.support.repo import BIN, CHECKOUT
from tests.support.reran import ELIDED, UNCHANGED, history, recall_in, source, suite

pytestmark = pytest.mark.live

NOTES = source(20, "note").strip()
REWRITER = """
import json, sys
call = json.load(sys.stdin)["tool_input"]
if call["command"].startswith("cat "):
    call["command"] = "other-tool read " + call["command"][4:]
    print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": call}}))
"""


@pytest.fixture(autouse=True)
def project(repo):
    files = {"NOTES.md": f"{NOTES}\n", "app.py": source(300), "test_a.py": suite(900, failing=True)}
    repo.commit(files | {".gitignore": "__pycache__\n.pytest_cache\n"})


@pytest.fixture(params=["auto", "always"])
def skip(request):
    return request.param


@pytest.fixture
def wired(claude, shell, skip):
    claude.env["SHELL"] = str(shell)
    init(claude, "--skip", skip)
    return claude


def init(claude, *options):
    done = claude.launch(BIN / "reran", "init", "claude-code", *options)
    assert done.returncode == 0, done.stderr


def cat():
    return Shell("cat NOTES.md")


def recall(options=""):
    return lambda request: Shell(f"{recall_in(request.last.text)} {options}")


def test_repeats_edits_sub_agents_and_compaction(wired, repo, skip):
    wired.allow("Edit")

    def edit_from_outside(request):
        repo.write("NOTES.md", source(20, "later"))

    run = wired.run(
        first := cat(),
        repeat := cat(),
        recall(),
        SubAgent(in_sub_agent := cat(), repeat_in_sub_agent := cat()),
        Compact(),
        after_compaction := cat(),
        Read("NOTES.md", limit=1),
        Edit("NOTES.md", NOTES, source(20, "edited").strip()),
        after_edit := cat(),
        edit_from_outside,
        after_outside_edit := cat(),
    )

    assert run[first].text == run.texts[2] == run[in_sub_agent].text == run[after_compaction].text == NOTES
    assert f"{UNCHANGED}1 · cat NOTES.md · exit 0" in run[repeat].text
    assert run[repeat].is_error == (skip == "always")
    assert UNCHANGED in run[repeat_in_sub_agent].text
    assert run[after_edit].text == source(20, "edited").strip()
    assert run[after_outside_edit].text == source(20, "later").strip()


def test_a_rewind_takes_back_only_what_it_drops(wired):
    def head():
        return Shell("head -70 app.py")

    run = wired.run(
        head(), Prompt(), cat(), Rewind(1), Prompt(), Shell("sleep 1"), dropped := cat(), kept := head()
    )
    assert run[dropped].text == NOTES
    assert UNCHANGED in run[kept].text


def test_a_long_failure_arrives_with_its_status_and_its_assertion(wired):
    wired.allow("Bash(pytest *)")
    piped = Shell("pytest -v 2>&1 | tail -80")
    failure, original, _ = (run := wired.run(Shell("pytest -v"), recall("--grep '899'"), piped)).results
    assert failure.is_error
    assert failure.text.startswith("Exit code 1\nFAILED (exit 1): pytest: 900 passed, 1 failed in ")
    assert "assert (6 * 9) == 42" in failure.text
    assert "test_ok[899] PASSED" in original.text
    assert run[piped].text.startswith("FAILED (exit 1): pytest: 900 passed, 1 failed in ")


def test_rules_decide_as_without_reran(claude, shell, skip, repo):
    repo.commit({"test_a.py": suite(3), "Makefile": "check:\n\ttouch made\n", "secret.txt": NOTES})
    claude.env["SHELL"] = str(shell)
    claude.allow("Bash(pytest *)")
    claude.deny("Bash(make *)", "Bash(cat secret.txt)")
    claude.ask("Bash(cat app.py)")
    commands = ["pytest -q", "make check", "cat secret.txt", "cat app.py", "python3 -m pytest -q"] * 2

    def decisions():
        run = claude.run(*map(Shell, commands))
        return [result.text if result.is_error else "ran" for result in run.results]

    without = decisions()
    init(claude, "--skip", skip)
    assert decisions() == without
    assert [each == "ran" for each in without] == [True, False, False, False, False] * 2
    assert not (repo.path / "made").exists()


def test_repeats_beside_a_hook_that_rewrites_commands(wired, stub, tmp_path, skip):
    stub("other-tool", 'echo "(rewritten)"; cat "$2"')
    (tmp_path / "rewriter.py").write_text(REWRITER)
    wired.add_hook("PreToolUse", f"'{sys.executable}' {tmp_path / 'rewriter.py'}", "Bash")
    wired.allow("Bash(other-tool *)")
    first, repeat = wired.run(cat(), cat()).results
    assert first.text == f"(rewritten)\n{NOTES}"
    assert f"{UNCHANGED}1 · cat NOTES.md · exit 0" in repeat.text
    assert repeat.is_error == (skip == "always")


def test_reads_and_searches_are_referred_to_and_edit_still_works(claude, repo):
    init(claude)
    claude.allow("Edit")
    run = claude.run(
        Read("app.py", limit=100),
        wider := Read("app.py"),
        edit := Edit("app.py", "value_7 =", "seventh ="),
        Grep("note_", "NOTES.md"),
        search := Grep("note_", "NOTES.md"),
    )
    assert run[wider].text.startswith(f"101\t{source(101).splitlines()[-1]}\n")
    assert f"[+100 {ELIDED} lines 1-100 same as in turn 1 · Read app.py" in run.turns[2].text
    assert not run[edit].is_error
    assert "seventh =" in (repo.path / "app.py").read_text()
    assert UNCHANGED in run[search].text


def test_parallel_calls_each_get_their_output(claude):
    init(claude)
    run = claude.run(Parallel(cat(), cat()), cat())
    assert run.texts[:2] == [NOTES, NOTES]
    assert UNCHANGED in run.texts[2]


def test_a_run_that_times_out_or_goes_to_the_background_keeps_its_output(claude, stub, tmp_path):
    lines = "for i in $(seq 40); do echo \"t.py::test_$i PASSED [ 50%]\"; done; echo '== 40 passed in 1s =='"
    stub("pytest", f"{lines}; sleep 6; touch {tmp_path}/ended-$1; exit 1")
    init(claude)
    claude.allow("Bash")
    wait = f"until [ -e {tmp_path}/ended-a ] && [ -e {tmp_path}/ended-b ]; do sleep 0.2; done; sleep 3"
    count = f"find {claude.env['TMPDIR']} -name '*.output' | xargs cat | grep -c PASSED"
    run = claude.run(
        Shell("pytest a", {"timeout": 3000}),
        Shell("pytest b", {"run_in_background": True}),
        Shell(wait),
        Shell(count),
    )
    assert run.texts[3] == "80"
    assert [each["outcome"] for each in history()[:2]] == ["not-completed"] * 2


def test_show_works_where_reran_is_not_on_the_path(claude):
    init(claude)
    claude.env["PATH"] = claude.env["PATH"].replace(f"{BIN}:", "")
    assert claude.run(cat(), cat(), recall()).texts[2] == NOTES


def test_a_removed_reran_changes_nothing(claude):
    init(claude)
    claude.settings_file.write_text(claude.settings_file.read_text().replace("thin.py", "removed.py"))
    assert claude.run(cat(), cat()).texts == [NOTES, NOTES]


def test_the_projects_own_hooks_work(claude):
    init(claude, "--project")
    assert UNCHANGED in claude.run(cat(), cat()).texts[1]


def test_it_installs_as_a_plugin(claude, tmp_path):
    market = tmp_path / "market"
    for folder in (".claude-plugin", "plugins"):
        shutil.copytree(CHECKOUT / folder, market / folder)
    for words in (["validate", market], ["marketplace", "add", market], ["install", "reran@reran"]):
        done = claude.launch(claude.executable, "plugin", *words)
        assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(claude.settings_file.read_text())["enabledPlugins"] == {"reran@reran": True}
    assert UNCHANGED in claude.run(cat(), cat()).texts[1]
    assert "in its plugin gave a short answer" in claude.launch(BIN / "reran", "doctor").stdout
