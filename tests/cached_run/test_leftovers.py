import shutil
import sys

import pytest


@pytest.fixture
def python_test(project):
    def write(code):
        project.write("test_a.py", f"import os, shutil\nfrom pathlib import Path\n{code}\n")
        project.program(f"{sys.executable} -BS test_a.py")

    return write


def statuses(project, times):
    return [project.check().returncode for _ in range(times)]


@pytest.mark.parametrize(
    "code",
    [
        'os.mkdir("src/made")',
        'os.mkdir("out/made")',
        'os.mkdir("{outside}/made")',
        'os.mkdir("reports")',
        'Path("out/CACHEDIR.TAG").touch(); os.mkdir("out/made")',
        'os.makedirs(".pytest_cache/d/made")',
        'os.rmdir("src/empty")',
        'os.remove("out/job")',
        'os.remove("{outside}/job")',
        'open("out/" + "ne" + "w", "x")',
        'open("{outside}/new", "x")',
        'os.symlink("job", "out/latest")',
        'shutil.copytree("src", "out/copy")',
        'assert len(os.listdir("out")) == 1; Path("out/new").touch()',
        'open("out/count", "a").write("1"); assert Path("out/count").read_text() == "1"',
        'open("out/job", "a").write("1"); assert Path("out/job").read_text() == "job1"',
    ],
)
def test_a_test_that_trips_over_its_own_run(project, python_test, code):
    if 'out/job", "a' in code and sys.platform != "linux":
        pytest.skip("only Linux shows what a run reads")
    (project.path / "src/empty").mkdir()
    project.write(".git/info/exclude", "reports/\n")
    project.write("out/job", "job")
    python_test(code.format(outside=project.write("../outside/job", "job").parent.resolve()))
    assert statuses(project, 2) == [0, 1]


def test_a_failure_that_its_own_run_cures(project, python_test):
    project.write("out/other", "")
    python_test('was = os.path.exists("out/ready"); Path("out/ready").touch(); assert was')
    assert statuses(project, 2) == [1, 0]
    assert project.is_hit()


def test_clearing_up_between_two_runs_proves_nothing(project, python_test):
    python_test('os.mkdir("out")')
    for _ in range(2):
        assert statuses(project, 1) == [0]
        shutil.rmtree(project.path / "out")
    assert statuses(project, 2) == [0, 1]


def test_the_run_that_finds_its_leftovers_is_stored(project, python_test):
    python_test('os.path.exists("out") or os.mkdir("out")')
    assert not project.is_hit()
    assert "it added out/, which the next run may notice" in project.reasons()[0]
    assert [project.is_hit(), project.is_hit()] == [False, True]


def test_a_new_name_in_each_run_is_stored_from_the_second_on(project):
    project.write("out/other", "")
    project.program("test -d out && touch out/run-$$")
    assert [project.is_hit() for _ in range(3)] == [False, False, True]


@pytest.mark.parametrize(
    "script",
    [
        "mkdir -p out; cat src/app.txt > out/app.txt",
        "test -f src/app.txt || exit 1; mkdir -p out; echo ran >> out/runs",
        "touch src/.swap src/a.tmp; rm src/.swap src/a.tmp",
    ],
)
def test_what_a_check_cannot_notice_costs_no_hit(project, script):
    project.write("out/other", "")
    project.program(script)
    assert [project.is_hit(), project.is_hit()] == [False, True]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows what a run makes")
@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("touch src/a.json; rm src/a.json", ".json files came and went in src/"),
        ("touch out/a.toml; rm out/a.toml", ".toml files came and went in out/"),
        ("sleep 0.2; cd node_modules/a; touch new.js; rm new.js", "files came and went in node_modules/a/"),
    ],
)
def test_what_comes_and_goes_is_the_checks_own_only_if_it_does_so_twice(project, script, named):
    project.write("out/other", "")
    project.write("node_modules/a/lib/index.js", "")
    project.program(script)
    assert not project.is_hit()
    assert f"stored: {named}" in project.reasons()[0]
    assert [project.is_hit(), project.is_hit()] == [False, True]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows what a run makes")
@pytest.mark.parametrize(
    "script", ["touch src/test_tmp.py; rm src/test_tmp.py", "mv src ../away; mv ../away src"]
)
def test_source_that_comes_and_goes_is_never_the_checks_own(project, script):
    project.program(script)
    assert [project.is_hit() for _ in range(3)] == [False] * 3
