"""A traced command behaves as it would alone, and one that can't is run again without the tracer."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cached_run import record
from cached_run.tracing import calls, tracer
from tests.support.checked_project import CACHED_RUN

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")

SHOW_TRACER = "awk '/^TracerPid/ { print $2 }' /proc/self/status"


def status_of(pid):
    """Empty once it has ended."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return ""
    return state.lower().strip("zx")


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def build(project, code, *flags):
    if not shutil.which("gcc"):
        pytest.skip("no compiler")
    source = project.write("../build/main.c", code)
    if project.run("gcc", *flags, "-o", project.scratch / "build/main", source).returncode:
        pytest.skip(f"gcc can't build with {flags}")
    return project.scratch / "build/main"


@pytest.mark.parametrize("trace", [True, False])
def test_the_config_decides_whether_it_is_traced(project, trace):
    project.configure({"command": "check", "trace": trace})
    project.program(SHOW_TRACER)
    assert (project.check().stdout != "0\n") == trace


def test_it_inherits_what_it_would_have_without_us(new_interpreters):
    project = new_interpreters
    project.program("ls /proc/$$/fd; grep '^Sig[BI]' /proc/self/status; env | grep -v ^_=; umask")
    assert project.check().stdout == project.run("check").stdout


def test_signals_interrupt_none_of_its_calls(project):
    code = """import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
print(sum(os.access("/", os.R_OK) for _ in range(5000)))
signal.setitimer(signal.ITIMER_REAL, 0)"""
    project.write("src/ask.py", code)
    project.program(f"{sys.executable} -S src/ask.py")
    assert project.check().stdout == "5000\n"


def test_it_can_be_suspended_and_go_on(project):
    project.program("echo $$; kill -STOP $$; echo back > out; cat out")
    project.commit({".gitignore": "out\n"})
    with project.start("run", "check") as running:
        pid = int(running.stdout.readline())
        wait_until(lambda: status_of(pid) == "t")
        time.sleep(0.1)
        assert not (project.path / "out").exists()
        os.kill(pid, signal.SIGCONT)
        assert running.communicate()[0] == "back\n"


def test_the_tracer_ends_with_the_run(project):
    project.program(SHOW_TRACER)
    assert not status_of(int(project.check().stdout))


def test_a_daemon_that_it_starts_goes_on_working(project):
    gate, answer = project.fifo("gate"), project.fifo("answer")
    project.program(
        f"{SHOW_TRACER}; setsid sh -c 'read _ < {gate}; cat src/app.txt > {answer}' <&- >&- 2>&- &"
    )
    with project.start("run", "check") as running:
        tracer_pid = int(running.communicate()[0])
    gate.write_text("\n")
    assert answer.read_text() == "one\n"
    wait_until(lambda: not status_of(tracer_pid))


def test_it_goes_on_if_cached_run_is_killed(project):
    gate, answer = project.fifo("gate"), project.fifo("answer")
    project.program(f"echo; read _ < {gate}; cat src/app.txt > {answer}")
    with project.start("run", "check") as running:
        running.stdout.readline()
        running.kill()
        running.wait()
        gate.write_text("\n")
        assert answer.read_text() == "one\n"


def test_a_killed_tracer_ends_the_run_and_leaves_no_result(project):
    project.program(f"{SHOW_TRACER}; read _ < {project.fifo('gate')}")
    with project.start("run", "check") as running:
        tracer_pid = int(running.stdout.readline())
        assert tracer_pid
        os.kill(tracer_pid, signal.SIGKILL)
        assert running.wait() == -signal.SIGKILL
    assert project.reasons() == ["the last run was not stored: it was interrupted"]


def test_a_fault_in_the_tracer_costs_only_the_hit(project, monkeypatch):
    monkeypatch.setattr(tracer.Tracer, "note_listing", lambda *_: 1 / 0)
    project.program("ls src")
    assert [project.check().stdout for _ in range(2)] == ["app.txt\n"] * 2


@pytest.mark.parametrize(
    ("owner", "name", "substitute"),
    [
        (tracer.Tracer, "attach", lambda *_: False),
        (tracer.Tracer, "read", lambda *_: os.stat("")),
        (calls.Filter, "__init__", lambda *_: os.stat("")),
        (calls.Filter, "load", lambda *_: None),
    ],
)
def test_where_the_system_forbids_tracing_the_projects_text_decides(
    project, monkeypatch, owner, name, substitute
):
    assert "can't be traced" not in project.cli("doctor").stdout
    monkeypatch.setattr(owner, name, substitute)
    assert "checks can't be traced here" in project.cli("doctor").stdout
    project.check()
    project.check()
    assert project.is_hit()
    os.makedirs(os.path.expanduser("~/.rates"))
    assert not project.is_hit()


def test_a_static_program_is_seen(project):
    code = "#include <unistd.h>\nint main(int n, char **words) { return access(words[1], F_OK) == 0; }"
    project.program(f"{build(project, code, '-static')} $(echo ZZXawayXflag | tr ZX ./)")
    assert [project.is_hit() for _ in range(2)] == [False, True]
    project.write("../away/flag", "")
    assert project.check().returncode == 1


def test_a_leak_checker_gets_a_run_without_the_tracer(project):
    program = build(project, "int main(void) { return 0; }", "-fsanitize=address")
    project.program(f"echo first; {program} && echo passed")
    first, second = project.check(), project.check("--replay")
    assert (first.returncode, first.stdout.splitlines()[-2:]) == (0, ["first", "passed"])
    assert "Sanitizer" not in first.stderr
    assert "so it runs again from the start" in first.stderr
    assert (second.stdout, second.stderr, project.runs) == ("first\npassed\n", "", 3)
    assert "it can't be traced, since it traces a process" in project.reasons()[0]
    project.program("true")
    project.cli("clean")
    assert [project.is_hit() for _ in range(2)] == [False, True]


def test_so_does_a_program_that_gains_privileges(project):
    program = Path(shutil.copy(shutil.which("id"), project.scratch / "id"))
    if os.geteuid() == 0:
        os.chown(program, 1, 1)
    program.chmod(0o4755)
    project.program(f"{program} -u")
    done = project.check()
    assert done.stdout == project.run("check").stdout
    assert (
        "which needs privileges" in done.stderr or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text()
    )


def test_it_is_traced_where_proc_has_other_numbers_for_the_processes(project):
    if project.sh("unshare -rpf true").returncode:
        pytest.skip("no namespace can be made here")
    read = "threading.Thread(target=lambda: print(open(sys.argv[1]).read())).start()"
    project.program(f'{sys.executable} -S -c "import sys, threading; {read}" $(echo ZZXaXbXrates | tr ZX ./)')
    project.write("../a/b/rates", "1")
    run = "cached-run run --replay -- check"
    done = project.run("unshare", "-rpf", "sh", "-c", f"{run}; {run}; printf 22 > ../a/b/rates; {run}")
    assert (done.stdout, project.runs) == ("1\n1\n22\n", 2)


def test_a_run_in_a_sandbox_of_its_own_is_not_stored(project):
    if project.sh("unshare -rm true").returncode:
        pytest.skip("no namespace can be made here")
    project.program("unshare -rm true")
    assert [project.is_hit() for _ in range(2)] == [False, False]
    assert "it enters a container or a sandbox" in project.reasons()[0]


def test_a_check_inside_a_traced_one_just_runs_and_counts_for_that(project):
    inner = f"{CACHED_RUN} run --replay -- check inner"
    project.program(f'if [ "$1" ]; then cat $(echo ZZXawayXrates | tr ZX ./); else {inner}; fi')
    project.write("../away/rates", "1")
    assert [project.check().stdout, project.reasons()] == ["1", []]
    project.write("../away/rates", "22")
    assert project.check().stdout == "22"


def test_a_check_that_the_tracer_holds_up_just_runs_from_then_on(project, monkeypatch):
    monkeypatch.setattr(record, "_DEAR_SECONDS", 0)
    monkeypatch.setattr(record, "_DEAR_SHARE", 0)
    project.program(SHOW_TRACER)
    assert project.check().stdout != "0\n"
    project.write("src/app.txt", "two")
    assert project.check().stdout == "0\n"


def test_it_needs_no_privileges(project):
    script = "import os; from cached_run.tracing.session import Tracing; from reran_core import process"
    drop = "tracing = Tracing(); os.geteuid() or (os.setuid(1), __import__('ctypes').CDLL(None).prctl(4, 1))"
    run = "process.run(['/bin/cat', '/etc/passwd'], on_stdout=len, env={}, spawn=tracing.spawn)"
    code = f"{script}; import warnings; {drop}; {run}; assert '/etc/passwd' in tracing.finish().touches"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["TERM", "KILL"])
def test_a_worker_that_a_stranger_kills_spoils_the_run_and_one_that_the_run_kills_does_not(project, name):
    project.program("sleep 60 & echo $!; wait $! 2> /dev/null; exit 1")
    with project.start("run", "check") as run:
        os.kill(int(run.stdout.readline()), signal.Signals[f"SIG{name}"])
        run.communicate()
    assert "killed or signalled from outside" in project.reasons()[0]
    project.program(f"sleep 60 & sleep 0.1; kill -{name} $!; wait $! 2> /dev/null; exit 1")
    assert [project.is_hit(), project.is_hit()] == [False, True]


FAILS_IF_TRACED = "grep -q 'TracerPid:.0$' /proc/self/status && echo passed && exit"


@pytest.mark.parametrize(
    ("code", "place", "runs_again"),
    [
        ("assert time.perf_counter() - start < 0.04", "tests/test_a.py:5: AssertionError", True),
        ("ok(Date.now() - start < 25)", 'File "tests/test_a.py", line 5', True),
        ("assert time.perf_counter() - start < 0.04", "tests/test_a.py passed, test_b.py:5: failed", False),
        ("assert monotonic() - start < 0.04", "FAILED tests/test_a.py::test_quick - assert", True),
        ("assert total(1, 2) == 4", "tests/test_a.py:5: AssertionError", False),
    ],
)
def test_a_failure_in_code_that_measures_time_is_tried_again_untraced(project, code, place, runs_again):
    project.write("tests/test_a.py", code)
    project.program(f"{FAILS_IF_TRACED}; echo '{place}'; exit 1")
    done = project.check()
    assert (done.returncode, project.runs) == ((0, 2) if runs_again else (1, 1))
    assert ("because tracing slows it" in done.stderr) == runs_again
    assert project.is_hit() != runs_again


def test_but_not_for_a_committed_package_with_a_file_of_that_name(project):
    project.commit({"env/lib/site-packages/timer/__init__.py": "start = time.monotonic()"})
    project.program("echo 'shop/__init__.py:1: ImportError'; exit 1")
    assert [project.is_hit(), project.is_hit()] == [False, True]


@pytest.mark.parametrize(
    ("log", "runs_again"),
    [
        ("   Error: Timeout of 2000ms exceeded.", True),
        ("    def run():\nE   subprocess.TimeoutExpired: Command timed out", True),
        ("    except TimeoutExpired as exc:\nE   subprocess.CalledProcessError", False),
    ],
)
def test_so_is_a_timeout_after_many_traced_calls(project, log, runs_again):
    calls = "for each in $(seq 40000); do test -e src; done"
    project.program(f"{FAILS_IF_TRACED}; {calls}; echo '{log}'; exit 1")
    assert [project.check().returncode, project.runs] == ([0, 2] if runs_again else [1, 1])
    if runs_again:
        assert [project.check().stdout, project.runs] == ["passed\n", 3]
    assert not project.is_hit()


@pytest.mark.parametrize("file", ["src/made.txt", "out/made.txt", "../away/made.txt"])
def test_a_failure_stands_if_the_run_has_mended_its_cause(project, file):
    project.write("tests/test_a.py", "assert time.perf_counter() - start < 0.04")
    project.write(file, "stale")
    project.program(f"grep -q fresh {file} && exit; echo fresh > {file}; echo tests/test_a.py:5:; exit 1")
    done = project.check()
    assert (done.returncode, project.runs) == (1, 1)
    assert "Its next run is untraced" in done.stderr


def test_also_beside_a_leak_checker(project):
    program = build(project, "int main(void) { return 0; }", "-fsanitize=address")
    project.program(f"grep -q fresh src/app.txt && exit; echo fresh > src/app.txt; {program}; exit 1")
    assert (project.check().returncode, project.runs) == (1, 1)
