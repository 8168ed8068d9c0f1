"""Without a trace, a test's run ends when a program makes its folder or its settings at home."""

import os

import pytest


@pytest.fixture(autouse=True)
def untraced(project):
    project.configure({"command": "check", "trace": False})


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
