"""Installed packages count by their files, and a run isn't stored if what it read was rebuilt under it."""

import os
import sys

import pytest

from cached_run import observe
from cached_run.reach import scanning

FILES = [
    "node_modules/lib/dist/index.js",
    "node_modules/.pnpm/lib@1/node_modules/lib/index.js",
    "node_modules/venv/lib/python3.12/site-packages/py.py",
    "out/venv/lib/python3.12/site-packages/py.py",
    "out/venv/lib/python3.12/site-packages/lib/deep/core.py",
]


@pytest.fixture(params=FILES)
def installed(request, project):
    project.write("out/venv/pyvenv.cfg", "")
    project.write(request.param, "1\n")
    return request.param


def test_any_change_to_an_installed_file_is_a_miss(project, installed):
    project.check()
    for change in (
        "echo 2 >> $F",
        "cp -p $F ../old; tr 1 3 < ../old > $F; touch -r ../old $F",
        "chmod +x $F",
        "rm $F",
    ):
        project.sh(f"F={installed}; {change}", check=True)
        assert installed in project.reasons()[0]
        assert [project.is_hit(), project.is_hit()] == [False, True], change


def test_a_hard_link_that_comes_or_goes_is_no_change(project, installed):
    project.check()
    for change in (f"ln {installed} ../other", "rm ../other", f"mkdir $(dirname {installed})/__pycache__"):
        project.sh(change, check=True)
        assert project.is_hit(), change
    project.sh(f"ln {installed} ../other; echo 2 > ../other", check=True)
    assert not project.is_hit()


@pytest.mark.parametrize("link", ["ln $F ../another", "rm ../other"])
def test_an_edit_that_keeps_size_and_mtime_does_not_pass_for_a_hard_link(project, installed, link):
    project.sh(f"ln {installed} ../other", check=True)
    project.check()
    project.sh(f"F={installed}; cp -p $F ../old; echo 2 > $F; touch -r ../old $F; {link}", check=True)
    assert [project.is_hit(), project.is_hit()] == [False, True]


def test_a_link_deep_among_the_packages_leads_on(project):
    project.write("../store/node_modules/needed/index.js", "1")
    project.write("../store/node_modules/lib/index.js", "1")
    project.sh("mkdir -p node_modules; ln -s ../../store/node_modules/lib node_modules", check=True)
    assert [project.is_hit(), project.is_hit()] == [False, True]
    project.write("../store/node_modules/needed/index.js", "2")
    assert not project.is_hit()


@pytest.mark.parametrize("link", ["node_modules/a", "node_modules/@team/a", "src/a"])
@pytest.mark.parametrize(
    "needed", ["node_modules/hoisted/index.js", "packages/b/index.js", "shared/rules.js"]
)
def test_a_linked_package_brings_what_it_imports(project, link, needed):
    project.write("../mono/packages/a/package.json", "{}")
    project.write("../mono/packages/a/index.js", 'require("hoisted"); require("../../shared/rules")')
    for file in ("node_modules/hoisted/index.js", "packages/b/index.js", "shared/rules.js"):
        project.write(f"../mono/{file}", "1")
    (project.scratch / "mono/node_modules/b").symlink_to("../packages/b")
    (project.path / link).parent.mkdir(parents=True, exist_ok=True)
    (project.path / link).symlink_to(project.scratch / "mono/packages/a")
    assert [project.is_hit(), project.is_hit()] == [False, True]
    project.write(f"../mono/{needed}", "2")
    assert [project.is_hit(), project.is_hit()] == [False, True]


def test_so_does_one_whose_packages_lie_above_the_project_too(project):
    project.write("../sibling/package.json", "{}")
    project.write("../node_modules/hoisted/index.js", "1")
    (project.path / "src/sibling").symlink_to(project.scratch / "sibling")
    assert [project.is_hit(), project.is_hit()] == [False, True]
    project.write("../node_modules/hoisted/index.js", "2")
    assert not project.is_hit()


def test_so_does_a_python_package_that_is_installed_as_a_link(project, untraced):
    project.write("../lib/src/rates/__init__.py", 'TABLE = Path(__file__).resolve().parents[2] / "table.txt"')
    project.write("../lib/table.txt", "1")
    project.write("out/venv/pyvenv.cfg", "")
    packages = project.write("out/venv/lib/python3.12/site-packages/py.py", "").parent
    (packages / "rates").symlink_to(project.scratch / "lib/src/rates")
    assert [project.is_hit(), project.is_hit()] == [False, True]
    project.write("../lib/table.txt", "2")
    assert not project.is_hit()


def test_nodes_global_folder_counts_for_any_check_of_a_node_project(project, home):
    project.write("package.json", "{}")
    project.write(home / ".node_modules/rates.js", "1")
    assert [project.is_hit(), project.is_hit()] == [False, True]
    project.write(home / ".node_modules/rates.js", "2")
    assert not project.is_hit()


def test_a_check_that_is_quicker_than_the_scan_just_runs(project, monkeypatch):
    project.write(FILES[0], "")
    monkeypatch.setattr(scanning, "_SECONDS_FOR_AN_ENTRY", 1000)
    assert [(project.check().stderr, project.runs) for _ in range(2)] == [("", 1), ("", 2)]
    assert "takes longer than running it" in project.reasons()[0]


@pytest.mark.parametrize("file", ["out/a.js", FILES[0], "../rates/a.js", "../data.txt"])
@pytest.mark.parametrize("build", ["echo broken > $F", "echo broken > ../new; mv ../new $F"])
def test_a_pass_is_not_stored_for_what_a_watcher_built_during_the_run(project, file, build):
    gate = project.fifo("gate")
    project.write(file, "fine")
    project.program(f"! grep -q broken {file}; s=$?; echo; test ! -p '{gate}' || read _ < '{gate}'; exit $s")
    with project.start("run", "check") as process:
        process.stdout.readline()
        project.sh(f"F={file}; {build}", check=True)
        gate.write_text("\n")
        assert process.wait(60) == 0
    gate.unlink()
    assert project.check().returncode == 1


def test_a_failure_is_not_stored_for_want_of_a_file_that_came_during_the_run(project):
    project.program("cat out/a.js; s=$?; mkdir -p out; touch out/a.js; exit $s")
    assert [project.check().returncode for _ in range(2)] == [1, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports reads")
def test_a_check_may_build_and_then_read(project):
    project.write("out/a.js", "old")
    project.program("echo $$ > out/a.js; cat out/a.js; rm -r out; mkdir out; echo $$ > out/a.js")
    assert not project.is_hit()
    project.program("echo $$ > out/a.js; cat out/a.js")
    assert [project.is_hit(), project.is_hit()] == [False, True]


def test_without_sight_what_two_runs_in_a_row_rewrite_is_the_checks_own(project, monkeypatch):
    def refuse(paths):
        raise OSError

    monkeypatch.setattr(observe, "OpenWatch", refuse)
    project.write("out/a.js", "old")
    project.program("echo $$ > out/a.js")
    assert [project.is_hit() for _ in range(3)] == [False, False, True]
    project.write("src/app.txt", "two")
    assert [project.is_hit() for _ in range(2)] == [False, True]


def test_a_pass_is_not_stored_if_it_leaves_a_database_for_the_next_run(project):
    project.program("test ! -e out/test.db && mkdir out && touch out/test.db")
    assert [project.check().returncode for _ in range(2)] == [0, 1]


def test_a_log_outside_that_the_check_adds_to_does_not_count(project):
    log = project.write("../calls", "")
    project.write("conftest.py", f"LOG = {os.fspath(log.resolve())!r}")
    project.program(f"date >> '{log}'")
    project.check()
    project.sh("check")
    assert project.is_hit()
