"""The cache may be damaged, full or fought over. The command still runs, and no answer is false."""

import contextlib
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tests.support.checked_project import CACHED_RUN

SKEWED = """
import sys, time
wall, steady = map(float, sys.argv[1:3]); del sys.argv[1:3]
real_time, real_clock = time.time, time.clock_gettime
time.time = lambda: real_time() + wall
time.clock_gettime = lambda clock: real_clock(clock) + steady
from cached_run.__main__ import main; main()
"""


def in_sandbox(project, mounts, line):
    """Run a shell line with some mounts changed."""
    sandbox = ["bwrap", "--dev-bind", "/", "/", *map(str, mounts)]
    if not shutil.which("bwrap") or project.run(*sandbox, "true").returncode:
        pytest.skip("this system gives no mount namespace")
    return project.run(*sandbox, "sh", "-c", line)


def test_sixteen_identical_calls_run_once(project):
    project.write("out/other", "")
    project.program("sleep 1; date > out/report; echo result; exit 5")
    with contextlib.ExitStack() as stack:
        calls = [stack.enter_context(project.start("run", "--replay", "check")) for _ in range(16)]
        assert {(*call.communicate(), call.returncode) for call in calls} == {("result\n", "", 5)}
    assert project.runs == 1
    assert project.cli("stats").stdout.splitlines()[1].split()[:2] == ["15", "1"]


def test_different_calls_do_not_wait_for_each_other(project):
    gate = project.fifo("gate")
    project.program(f"if [ $1 = reader ]; then cat '{gate}'; else echo met > '{gate}'; fi")
    with project.start("run", "check", "reader") as reader, project.start("run", "check", "writer"):
        assert reader.communicate(timeout=120)[0] == "met\n"


def test_a_waiter_takes_over_from_a_killed_call(project):
    project.program(
        f"mkdir '{project.scratch}/first' 2>/dev/null && echo first && exec sleep 600; echo second"
    )
    with project.start("run", "check") as first:
        first.stdout.readline()
        with project.start("run", "check") as second:
            first.kill()
            assert second.communicate(timeout=120)[0] == "second\n"


@pytest.mark.slow
@pytest.mark.parametrize("stuck", ["suspended", "unread"])
def test_a_stuck_call_does_not_hold_up_the_next(project, stuck):
    first_run = "exec sleep 600" if stuck == "suspended" else "exec seq 9999999"
    project.program(f"mkdir '{project.scratch}/first' 2>/dev/null && echo first && {first_run}; echo second")
    with project.start("run", "check") as first:
        first.stdout.readline()
        if stuck == "suspended":
            first.send_signal(signal.SIGSTOP)
        assert project.check().stdout == "second\n"


@pytest.mark.slow
def test_a_quiet_call_that_is_at_work_is_waited_for(project):
    project.program("echo started; sleep 13")
    with project.start("run", "check") as first:
        first.stdout.readline()
        assert project.is_hit()


@pytest.mark.slow
@pytest.mark.usefixtures("new_interpreters")
def test_kill_9_at_any_moment_leaves_no_false_answer(project):
    project.program("cat src/app.txt; seq 20000; cat src/app.txt; exit 1")
    began = time.monotonic()
    project.check()
    span, chance = time.monotonic() - began, random.Random(9)
    for number in range(int(os.environ.get("SOAK_KILLS", 15))):
        value = f"{number % 3}\n"
        project.write("src/app.txt", value)
        with project.start("run", *chance.choice([[], ["--force"]]), "check") as victim:
            with contextlib.suppress(subprocess.TimeoutExpired):
                victim.communicate(timeout=chance.uniform(0.2, 1.1) * span)
            victim.send_signal(signal.SIGKILL)
        done = project.check("--replay")
        assert (done.returncode, done.stderr) == (1, "")
        assert done.stdout == value + "".join(f"{n}\n" for n in range(1, 20001)) + value
    assert project.is_hit()


@pytest.mark.parametrize("damage", ["emptied", "halved", "flipped", "removed"])
def test_any_damaged_file_costs_at_most_a_miss(project, damage):
    project.check()
    for pattern in ("*.entry", "*.log", "*.tree", "*.config", "*.last", "salt-*", "statistics", ".gitignore"):
        for file in project.cache.glob(pattern):
            data = file.read_bytes()
            flipped = data[:-1] + bytes([data[-1] ^ 1]) if pattern != ".gitignore" else b""
            file.write_bytes({"halved": data[: len(data) // 2], "flipped": flipped}.get(damage, b""))
            if damage == "removed":
                file.unlink()
        before = project.runs
        done = project.check("--replay")
        assert (done.returncode, done.stdout, done.stderr) == (0, "fine\n", ""), pattern
        assert project.runs - before == (pattern in ("*.entry", "*.log", "salt-*")), pattern
    assert project.is_hit()
    assert project.git("status", "--porcelain") == ""


def test_a_damaged_record_of_installed_packages_is_made_anew(project):
    project.write("node_modules/lib/index.js", "")
    project.check()
    for record in project.cache.glob("*.tree"):
        record.write_bytes(b"damaged")
    assert [project.is_hit(), project.is_hit()] == [False, True]


def test_a_cache_that_was_copied_in_answers_nothing(project):
    project.check()
    shutil.move(project.cache, project.scratch / "archive")
    shutil.copytree(project.scratch / "archive", project.cache)
    assert not project.is_hit()


def test_a_check_that_deletes_the_cache_keeps_its_result(project):
    project.program("rm -r .cache; echo cleaned; exit 6")
    done = project.check()
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (6, "cleaned\n", 1)


@pytest.mark.parametrize("existing", [False, True])
def test_a_read_only_cache_runs_uncached_and_says_so_once(project, existing):
    if existing:
        project.check()
        project.write("src/app.txt", "two")
    done = in_sandbox(project, ["--ro-bind", project.path, project.path], "cached-run run -- check")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (0, "fine\n", 1)
    assert "can't be written (Read-only file system)" in done.stderr


@pytest.mark.parametrize("kilobytes", [4, 16, 24, 32, 256])
def test_a_full_disk_runs_uncached_and_says_so_once(project, kilobytes):
    project.program("seq 100000; exit 7")
    (project.path / ".cache").mkdir()
    mounts = ["--size", kilobytes * 1024, "--tmpfs", project.path / ".cache"]
    done = in_sandbox(project, mounts, "cached-run run check; cached-run run check")
    assert (done.returncode, done.stdout.count("\n"), project.runs) == (7, 200000, 2)
    assert [line.count("No space left") for line in done.stderr.splitlines()] == [1, 1]


def test_a_folder_that_a_run_wrote_to_is_now_read_only(project):
    (folder := project.scratch / "away/a/b").mkdir(parents=True)
    project.program(f"mktemp -p {folder} | xargs rm")
    line = "cached-run run check </dev/null"
    assert [in_sandbox(project, [], line).returncode for _ in range(3)] == [0, 0, 0]
    assert project.runs < 3
    assert in_sandbox(project, ["--ro-bind", folder, folder], line).returncode


def test_a_limit_on_file_size_costs_only_the_log(project):
    project.program("seq 100000")
    done = project.check(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)))
    assert (done.returncode, done.stdout.count("\n"), done.stderr.count("\n")) == (0, 100000, 1)
    assert not list(project.cache.glob("*.part"))


def test_a_file_in_the_caches_place_is_left_alone(project):
    project.write(".cache", "mine")
    done = project.check()
    assert (done.stdout, (project.path / ".cache").read_text()) == ("fine\n", "mine")
    assert "can't be written" in done.stderr


@pytest.mark.parametrize(
    ("wall", "steady", "is_hit"), [(60, 60, True), (600, 600, False), (-3600, 1, False), (10, 3600, False)]
)
def test_a_clock_set_back_never_lengthens_a_runs_life(project, wall, steady, is_hit):
    project.check()
    project.run(sys.executable, "-c", SKEWED, wall, steady, "run", "check", check=True)
    assert (project.runs == 1) == is_hit


def test_a_deleted_current_folder_runs_uncached(project):
    done = project.sh(f"mkdir gone; cd gone; rmdir ../gone; '{CACHED_RUN}' run check")
    assert (done.returncode, done.stdout) == (0, "fine\n")
