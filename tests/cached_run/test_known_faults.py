"""Faults that other caches and command wrappers have shipped."""

import json
import shutil
import signal

import pytest

from tests.support.checked_project import CheckedProject
from tests.support.repo import Repo

SUBMODULE = ("-c", "protocol.file.allow=always", "submodule")


def through_hook(project, line):
    rewritten = project.hook(line)
    return project.sh(rewritten["command"] if rewritten else line)


def test_a_collection_error_is_a_failure(project):
    project.configure("pytest")
    lines = "ERROR tests/test_io.py - ImportError: no module named lxml\n7 passed, 1 error in 0.2s"
    project.program(f"echo '{lines}'; exit 1", name="pytest")
    _, hit = (project.cli("run", "pytest") for _ in range(2))
    assert (hit.returncode, project.runs) == (1, 1)
    assert hit.stdout.splitlines()[1].startswith("FAILED (exit 1)")
    assert all(part in hit.stdout for part in ("tests/test_io.py", "ImportError", "1 error"))


def test_a_compiler_that_never_started_is_not_clean(project):
    project.configure("tsc")
    project.program("echo 'cannot find module typescript' >&2; exit 1", name="tsc")
    miss, hit = (project.cli("run", "tsc") for _ in range(2))
    assert (miss.returncode, miss.stderr, hit.returncode) == (1, "cannot find module typescript\n", 1)
    assert "FAILED (exit 1)\ncannot find module typescript\n" in hit.stdout
    assert "0 errors" not in hit.stdout


def test_grep_keeps_its_statuses_and_its_error(project):
    project.configure("grep **")
    runs = [project.cli("run", "grep", "-E", word, "src/app.txt") for word in ("pear", "pear", "(", "(")]
    assert [done.returncode for done in runs] == [1, 1, 2, 2]
    assert runs[2].stderr.startswith("grep: ")
    assert runs[2].stderr in runs[3].stdout


def test_the_left_side_of_a_pipe_is_the_original(project):
    project.configure("make check")
    project.program("seq 40 | sed 's/^/ok /'", name="make")
    assert [through_hook(project, "make check | grep -c '^ok'").stdout for _ in range(2)] == ["40\n"] * 2
    assert project.runs == 1


def test_a_redirect_gets_the_original(project):
    project.configure("head **")
    project.write("data.csv", "row\n" * 400)
    for _ in range(2):
        through_hook(project, "head -300 data.csv > part.csv")
        assert (project.path / "part.csv").read_text() == "row\n" * 300
        (project.path / "part.csv").unlink()


def test_a_denied_command_is_not_rewritten_and_none_is_approved(project):
    project.configure("npm run *")
    assert project.hook("npm run e2e")
    project.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["Bash(npm run e2e:*)"]}}))
    assert project.hook("npm run e2e") is None
    assert project.hook("npm run lint")


def test_the_wrapped_form_is_never_wrapped_or_allowed(project, home):
    project.configure("cached-run **", "* run -- git push", "git push")
    assert project.hook("cached-run run -- git push") is None
    for route in ("functions", "rewrite"):
        project.cli("init", "claude-code", "--route", route, check=True)
        assert "permissions" not in json.loads((home / ".claude/settings.json").read_text())


@pytest.mark.parametrize("command", ["check", {"command": "check", "inputs": ["src", ".env"]}])
def test_an_edited_env_file_is_a_miss(project, command):
    project.configure(command)
    project.program("grep -q MODE=a .env")
    project.write(".env", "MODE=a")
    assert project.check().returncode == 0
    project.write(".env", "MODE=b")
    assert project.check().returncode == 1


def test_a_changed_variable_is_a_miss_and_its_value_stays_secret(project):
    project.program('test -z "$STRICT"')
    env = {"STRICT": "s3cr3t-value"}
    assert project.check().returncode == 0
    explained = project.cli("explain", "check", env=env).stdout
    assert "variable set: STRICT" in explained
    assert "s3cr3t" not in explained
    assert project.check(env=env).returncode == 1
    assert not any(b"s3cr3t" in file.read_bytes() for file in project.cache.iterdir())


@pytest.mark.parametrize("restored", ["after the run", "before it exits"])
def test_a_run_that_raced_with_an_edit_is_not_stored(project, restored):
    first, second = project.fifo("first"), project.fifo("second")
    wait = 'test ! -p "{0}" || read _ < "{0}"'.format
    project.program(f"echo; {wait(first)}; grep -q good flag; s=$?; echo; {wait(second)}; exit $s")
    project.write("flag", "bad")
    with project.start("run", "--", "check") as process:
        process.stdout.readline()
        project.write("flag", "good")
        first.write_text("\n")
        process.stdout.readline()
        if restored == "before it exits":
            project.write("flag", "bad")
        second.write_text("\n")
        assert process.wait(60) == 0
        assert "flag changed while" in process.stderr.read()
    first.unlink()
    second.unlink()
    project.write("flag", "bad")
    assert project.check().returncode == 1


def test_a_run_stopped_with_ctrl_c_is_not_stored(project):
    slow = project.scratch / "slow"
    slow.touch()
    project.program(
        f"trap 'echo stopped; exit 0' INT; echo ready; while [ -e '{slow}' ]; do sleep 0.05; done"
    )
    with project.start("run", "--", "check") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == "stopped\n"
    slow.unlink()
    assert project.reasons() == ["the last run was not stored: it was interrupted"]
    assert not project.is_hit()


@pytest.mark.parametrize("file", ["lib/v", "lib/deep/v"])
def test_an_edit_in_a_submodule_is_a_miss(project, file):
    deep, lib = (Repo.create(project.scratch / name) for name in ("deep", "library"))
    deep.commit({"v": "0"})
    lib.git(*SUBMODULE, "add", str(deep.path), "deep")
    lib.commit({"v": "0"})
    project.git(*SUBMODULE, "add", str(lib.path), "lib")
    project.git(*SUBMODULE, "update", "--init", "--recursive")
    project.commit()
    for value in "12":
        project.write(file, value)
        assert [project.is_hit(), project.is_hit()] == [False, True]
    assert [project.is_hit(cwd="lib/deep") for _ in range(2)] == [False, True]


def test_a_deleted_output_is_made_again(project):
    project.program("mkdir -p out; echo {} > out/api.json")
    assert [project.is_hit() for _ in range(3)][::2] == [False, True]
    shutil.rmtree(project.path / "out")
    project.check()
    assert (project.path / "out/api.json").exists()


def test_each_worktree_and_folder_sees_its_own_path(project):
    project.program("echo $PWD")
    other = CheckedProject(project.scratch / "other", project.scratch)
    project.git("worktree", "add", "-q", "--detach", str(other.path))
    env = {"CACHED_RUN_CACHE_DIR": str(project.scratch / "shared")}
    for _ in range(2):
        for tree, folder in ((project, "."), (other, "."), (project, "src"), (other, "src")):
            assert tree.check("--replay", cwd=folder, env=env).stdout == f"{tree.path / folder}\n"
    assert project.runs == 4


def test_a_formatter_fixes_the_same_input_again(project):
    project.program("grep -q x=1 code && echo 'x = 1' > code")
    for _ in range(2):
        project.write("code", "x=1\n")
        project.check()
        assert (project.path / "code").read_text() == "x = 1\n"


def test_init_never_overwrites_settings_and_spares_other_hooks(project, home):
    file = home / ".claude/settings.json"
    file.parent.mkdir()
    broken = '{"permissions":{"deny":["Bash(curl:*)"],}}'
    file.write_text(broken)
    refused = project.cli("init", "claude-code")
    assert (refused.returncode, file.read_text()) == (2, broken)
    assert "settings.json:1:" in refused.stderr

    theirs = {"hooks": [{"type": "command", "command": "other-tool start"}]}
    mended = json.dumps({"permissions": {"deny": ["Bash(curl:*)"]}, "hooks": {"SessionStart": [theirs]}})
    file.write_text(mended)
    for _ in range(2):
        project.cli("init", "claude-code", check=True)
        first, ours = json.loads(file.read_text())["hooks"]["SessionStart"]
        assert first == theirs
        assert "hook --route=functions claude-code" in ours["hooks"][0]["command"]
    project.cli("uninstall", check=True)
    assert file.read_text() == mended
