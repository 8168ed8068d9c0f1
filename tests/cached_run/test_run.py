import json
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.agent_shell import wait_until
from tests.support.checked_project import CACHED_RUN
from tests.support.repo import CHECKOUT

pytestmark = pytest.mark.usefixtures("new_interpreters")

BOTH_STREAMS = r"printf 'out\377\0\n'; printf 'err\n' >&2; printf end; exit 3"


def log_of(done):
    return Path(re.search(r"(?m)^LOG: (.*)$", done.stdout)[1])


def test_a_miss_is_the_command_itself_and_a_hit_is_a_summary(project):
    project.program("echo out; echo err >&2")
    miss, hit = project.check(), project.check()
    assert (miss.returncode, miss.stdout, miss.stderr) == (0, "out\n", "err\n")
    assert (hit.returncode, hit.stderr, project.runs) == (0, "", 1)
    assert re.match(r"cached-run: cached result from \S+ ago, same source; saved \S+\nexit 0\n", hit.stdout)
    assert sorted(log_of(hit).read_text().split()) == ["err", "out"]
    assert "--force" in hit.stdout
    assert project.git("status", "--porcelain") == ""


def test_a_cached_failure_keeps_its_status_and_names(project):
    project.program(f"cat '{CHECKOUT}'/tests/core/logs/pytest-fail.log; exit 1")
    failed = re.findall(r"(?m)^FAILED (\S+)", project.check().stdout)
    hit = project.check()
    headline = hit.stdout.splitlines()[1]
    assert hit.returncode == 1
    assert headline.startswith("FAILED (exit 1): pytest")
    assert failed[0] in headline
    assert "--force" in hit.stdout
    assert json.loads(project.cli("explain", "--json", "check").stdout)["run"]["errorCount"] >= len(failed)


@pytest.mark.parametrize("lines", [0, 3, 41, 42, 500, 600_000])
def test_a_summary_is_short_and_accounts_for_every_line(project, lines):
    project.program(f"seq {lines} | grep .; exit 2")
    project.check()
    body = project.check().stdout.splitlines()[2:-2]
    elided = [int(n) for line in body for n in re.findall(r"^\[\+(\d+) lines elided by cached-run\]", line)]
    assert len(body) <= 42
    assert len(body) - len(elided) + sum(elided) == lines
    assert not lines or body[-1] == str(lines)


def test_output_streams_as_it_comes(project):
    gate = project.fifo("gate")
    project.program(f"echo first; read _ < '{gate}'; echo second")
    with project.start("run", "--", "check") as process:
        assert process.stdout.readline() == "first\n"
        gate.write_text("\n")
        assert process.stdout.read() == "second\n"


def test_a_replay_gives_each_stream_its_own_bytes(project):
    project.program(BOTH_STREAMS)
    for _ in range(2):
        done = project.check("--replay", text=False)
        assert (done.returncode, done.stdout, done.stderr) == (3, b"out\xff\0\nend", b"err\n")
    assert project.runs == 1


@pytest.mark.parametrize("order", [("2>&1", "2>/dev/null"), ("2>/dev/null", "2>&1")])
def test_a_replay_is_exact_however_the_streams_were_connected(project, order):
    project.program("for n in $(seq 200); do echo out $n; echo err $n >&2; done")
    for redirect in (*order, order[1]):
        assert project.sh(f"cached-run run --replay -- check {redirect}").stdout == (
            project.sh(f"check {redirect}").stdout
        )
    assert project.runs - 3 <= 2


def test_separate_streams_in_a_known_order_serve_a_merged_replay(project):
    gate = project.fifo("gate")
    project.program(f"echo err >&2; read _ < '{gate}'; echo out")
    project.configure("check", ignorePaths=[str(gate)])
    with project.start("run", "--", "check") as process:
        process.stderr.readline()
        gate.write_text("\n")
        process.wait()
    assert project.sh("cached-run run --replay -- check 2>&1").stdout == "err\nout\n"
    assert project.runs == 1


def test_nothing_of_ours_enters_a_pipe(project):
    project.program("echo changed > src/app.txt; echo fine")
    assert project.sh("cached-run run --replay -- check 2>&1 | cat").stdout == "fine\n"
    assert project.sh("cached-run run --replay -- echo other 2>&1 | cat").stdout == "other\n"


def test_head_cuts_a_run_short_and_it_is_not_stored(project):
    project.program("seq 300000")
    piped = 'cached-run run --replay -- check | head -1; echo "${PIPESTATUS[0]}"'
    assert project.sh(piped).stdout == "1\n141\n"
    assert not project.is_hit()
    replayed = project.sh(piped)
    assert (replayed.stdout, replayed.stderr, project.runs) == ("1\n141\n", "", 2)


@pytest.mark.parametrize(("flags", "env"), [(["--force"], {}), ([], {"CACHED_RUN_FORCE": "1"})])
def test_force_runs_afresh_and_replaces_the_result(project, flags, env):
    project.configure("check", ignorePaths=["../mended"])
    project.program(f"unseen='{project.scratch}'; test -e \"$unseen/mended\"")
    assert project.check().returncode == 1
    (project.scratch / "mended").touch()
    assert project.check(env={"CACHED_RUN_FORCE": "0"}).returncode == 1
    assert project.check(*flags, env=env).returncode == 0
    assert (project.check().returncode, project.runs) == (0, 2)


def test_a_forced_failure_that_is_not_kept_still_ends_the_old_success(project):
    project.configure({"command": "check", "cacheFailures": False})
    project.program(f"test ! -e '{project.scratch}/broken'")
    assert [project.is_hit(), project.is_hit()] == [False, True]
    (project.scratch / "broken").touch()
    project.check("--force")
    assert [project.is_hit(), project.is_hit()] == [False, False]


def test_a_plain_shell_line_is_the_same_command_as_its_words(project):
    project.cli("run", "--shell", "check  'a b' c")
    assert project.is_hit("check", "a b", "c")
    assert not project.is_hit("check", "a", "b", "c")


def test_a_shell_line_may_be_a_script(project):
    project.configure("check && check | tr a-z A-Z")
    miss, hit = (project.cli("run", "--shell=check && check | tr a-z A-Z") for _ in range(2))
    assert (miss.stdout, project.runs) == ("fine\nFINE\n", 2)
    assert "FINE" in hit.stdout


def test_flags_after_the_command_belong_to_it(project):
    project.program('echo "$@"')
    assert project.cli("run", "check", "--force", "--help", "--", "x").stdout == "--force --help -- x\n"


def test_another_command_just_runs_with_a_hint(project):
    project.program("echo ran; exit 4", name="other")
    for _ in range(2):
        done = project.cli("run", "--", "other")
        assert (done.returncode, done.stdout) == (4, "ran\n")
        assert "`other` matches none of the `commands`" in done.stderr


@pytest.mark.parametrize("words", [["--", "absent"], ["--shell", "absent"], ["--", "unlisted"], ["--", ""]])
def test_a_missing_command_is_127_every_time(project, words):
    project.configure("absent")
    for _ in range(2):
        done = project.cli("run", *words)
        assert (done.returncode, done.stdout) == (127, "")
        assert "not found" in done.stderr


@pytest.mark.parametrize(
    "words", [[], ["--"], ["--shell"], ["--shell", " "], ["--shell", "a", "b"], ["--forse", "x"]]
)
def test_a_malformed_call_is_a_usage_error(project, words):
    done = project.cli("run", *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "feed", ["echo data | {}", "(sleep 0.5; echo data) | {}", "{} <<< data", "{} < ../data"]
)
def test_a_run_fed_on_stdin_is_neither_answered_nor_stored(project, feed):
    (project.scratch / "data").write_text("data\n")
    project.program("cat")
    line = feed.format("cached-run run -- check")
    assert project.sh(line).stdout == "data\n"
    assert not project.is_hit()
    assert project.sh(line).stdout == "data\n"


def test_stdin_that_has_ended_or_is_a_terminal_brings_no_data(project):
    project.check()
    for feed, runs in (("pipe", 1), ("terminal", 2), ("terminal", 2)):
        ours, theirs = pty.openpty() if feed == "terminal" else reversed(os.pipe())
        if feed == "pipe":
            os.close(ours)
        subprocess.run([CACHED_RUN, "run", "check"], cwd=project.path, stdin=theirs, env=os.environ)
        os.close(theirs)
        if feed == "terminal":
            os.close(ours)
        assert project.runs == runs


def test_closed_or_full_output_fails_as_the_command_would(project):
    assert project.sh("cached-run run -- check >&-").returncode == project.sh("check >&-").returncode
    if os.path.exists("/dev/full"):
        assert project.sh("cached-run run --replay -- check >/dev/full").returncode == 1
        assert not project.is_hit()
        assert project.sh("cached-run run --replay -- check >/dev/full").returncode == 1


@pytest.mark.parametrize(
    "script",
    ["kill -9 $$", "exit 137", "exit 124", "exit 127", "sleep 1 &", "echo 'make: *** [test] Killed'; exit 2"],
)
def test_a_run_that_did_not_finish_by_itself_is_not_stored(project, script):
    project.program(script)
    assert [project.is_hit(), project.is_hit()] == [False, False]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_reaches_the_child_and_ends_us_alike(project, number):
    project.program("echo $$; exec sleep 600")
    with project.start("run", "--", "check") as process:
        child = int(process.stdout.readline())
        process.send_signal(number)
        assert process.wait(60) == -number
        with pytest.raises(ProcessLookupError):
            os.kill(child, 0)


def test_a_waiting_call_can_be_interrupted_and_force_does_not_wait(project):
    project.program(f"mkdir '{project.scratch}/first' 2>/dev/null && exec sleep 600; echo second")
    with project.start("run", "--", "check"):
        wait_until((project.scratch / "first").exists)
        with project.start("run", "--", "check") as waiting:
            with pytest.raises(subprocess.TimeoutExpired):
                waiting.wait(1)
            waiting.terminate()
            assert waiting.wait(60) == -signal.SIGTERM
        assert project.check("--force").stdout == "second\n"


def test_a_check_may_call_cached_run_itself(project):
    project.program('if [ -z "$1" ]; then cached-run run -- check inner; else echo deep; fi')
    assert project.check().stdout == "deep\n"
    assert project.is_hit()


def test_a_hit_loads_no_large_library(project):
    project.check()
    done = project.run(sys.executable, "-X", "importtime", CACHED_RUN, "run", "--", "check")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert project.runs == 1
    assert "cached_run.run" in imported
    assert not imported & {"typer", "rich", "duckdb", "scipy"}
