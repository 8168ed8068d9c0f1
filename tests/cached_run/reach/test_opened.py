"""Without a trace, a file outside counts once it is opened in a likely place."""

import os
import shutil
import sys
import time

import pytest

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports opens"),
    pytest.mark.usefixtures("untraced"),
]


@pytest.fixture
def works_out(project):
    """The check reads a path that it has to work out, as a library does."""

    def make(file, action="cat"):
        project.write(file, "1")
        project.write("src/place", "".join(f"\\{byte:03o}" for byte in bytes(project.path / file)))
        project.program(f'{action} "$(printf "$(cat src/place)")"')
        time.sleep(0.02)
        assert [project.is_hit() for _ in range(2)] == [False, True]

    return make


@pytest.mark.parametrize(
    "name",
    [
        "rates.txt",
        ".rates/tables/vat.txt",
        ".config/rates/tables/vat",
        ".local/share/rates/vat",
        ".cache/rates/v1/vat",
        "data/a/b/c/d/vat",
    ],
)
def test_a_file_at_home(project, works_out, name):
    file = os.path.join(os.environ["HOME"], name)
    works_out(file)
    project.write(file, "2")
    assert project.reasons() == [f"program, packages or named file changed: {file}"]
    assert not project.is_hit()


def test_a_file_in_a_folder_that_is_linked_from_home(project, works_out, home):
    (real := project.scratch / "away/dotfiles/rates").mkdir(parents=True)
    (home / ".rates").symlink_to(real)
    works_out(home / ".rates/vat")
    project.write(real / "vat", "2")
    assert not project.is_hit()


def test_a_file_in_the_temporary_folder(project, works_out, monkeypatch):
    file = project.scratch / "away/temporary/rates-0.json"
    monkeypatch.setenv("TMPDIR", str(file.parent))
    works_out(file)
    project.write(file, "2")
    assert not project.is_hit()


@pytest.mark.parametrize("name", [".rates", ".config/rates", ".cache/browsers/chromium-2"])
def test_a_folder_that_a_program_makes_at_home_or_loses(project, name):
    project.write(os.path.join(os.environ["HOME"], ".cache/browsers/chromium-1/run"), "1")
    folder = os.path.join(os.environ["HOME"], name)
    for change in (os.makedirs, os.rmdir):
        assert [project.is_hit() for _ in range(2)] == [False, True]
        change(folder)
    assert project.reasons() == [f"program, packages or named file changed: {folder}"]


@pytest.mark.parametrize("name", [".cloud/config", ".cloud/credentials", ".config/rates/rates.toml"])
def test_a_setting_that_comes_to_a_programs_folder(project, name):
    file = os.path.join(os.environ["HOME"], name)
    os.makedirs(os.path.dirname(file))
    assert [project.is_hit() for _ in range(2)] == [False, True]
    project.write(f"{os.path.dirname(file)}/history", "1")
    assert project.is_hit()
    project.write(file, "1")
    assert not project.is_hit()


def test_an_agents_own_folders_and_the_files_at_home_keep_the_hit(project):
    assert not project.is_hit()
    for name in (".claude/todos/a", ".cache/claude-cli-nodejs/log", ".local/share/reran/db", "notes.txt"):
        project.write(os.path.join(os.environ["HOME"], name), "1")
    assert project.is_hit()


@pytest.mark.parametrize(("name", "stays"), [("claude-code", True), ("rates", False)])
def test_a_folder_that_a_sandbox_makes_on_the_machine_keeps_the_hit(
    project, works_out, monkeypatch, name, stays
):
    etc = project.scratch / "away/etc"
    monkeypatch.setattr("cached_run.reach.opened._OF_THE_MACHINE", (str(etc),))
    works_out(etc / name / "a", action='list() { ls -R "${1%/*/*}"; }; list')
    shutil.rmtree(etc / name)
    assert project.is_hit() == stays


def test_what_a_launcher_on_the_path_keeps_beside_it(project, works_out, monkeypatch):
    file = project.scratch / "away/draw/lib/steps.sh"
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{project.scratch}/away/draw/bin")
    works_out(file)
    project.write(file, "2")
    assert not project.is_hit()


def test_a_file_beside_the_project(project, works_out):
    works_out("../rates.txt")
    project.write("../rates.txt", "2")
    assert not project.is_hit()


def test_code_that_is_generated_into_a_tools_cache(project, works_out):
    works_out(file := "node_modules/.cache/app/types/rates.d.ts")
    project.write("node_modules/.cache/app/other", "2")
    assert project.is_hit()
    project.write(file, "2")
    assert not project.is_hit()


def test_a_name_that_it_works_out_and_leaves_in_the_temporary_folder(project):
    (temporary := project.scratch / "tmp").mkdir()
    code = 'import os, tempfile\nos.mkdir(os.path.join(tempfile.gettempdir(), f"shop-{os.getuid()}"))\n'
    project.write("src/make.py", code)
    project.program(f"{sys.executable} -S src/make.py")
    statuses = [project.check(env={"TMPDIR": str(temporary)}).returncode for _ in range(2)]
    assert statuses == [0, 1]


def test_a_new_file_in_a_folder_that_it_lists(project, works_out):
    folder = os.path.join(os.environ["HOME"], ".rates")
    works_out(f"{folder}/vat", action='list() { ls "${1%/*}"; }; list')
    project.write(f"{folder}/duty", "2")
    assert not project.is_hit()


def test_a_file_that_it_does_not_open_keeps_the_hit(project, works_out):
    folder = os.path.join(os.environ["HOME"], ".rates")
    project.write(f"{folder}/duty", "1")
    works_out(f"{folder}/vat")
    project.write(f"{folder}/duty", "2")
    assert project.is_hit()


def test_a_log_that_it_writes_keeps_the_hit(project, works_out):
    file = os.path.join(os.environ["HOME"], ".rates", "runs")
    works_out(file, action="echo x >>")
    project.write(file, "another program's line")
    assert project.is_hit()
