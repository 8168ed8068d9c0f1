"""`reran show`."""

import pytest

from tests.support.repo import Repo
from tests.support.reran import data, source


def test_lines_and_grep(project, recall):
    lines = source(20, "note").splitlines(keepends=True)
    assert project.run(*recall).stdout == "".join(lines)
    assert project.run(*recall, "--lines", "3-4").stdout == "".join(lines[2:4])
    assert project.run(*recall, "--lines", "19-").stdout == "".join(lines[18:])
    assert project.run(*recall, "--lines", "2-", "--grep", "^note_1[0]? ").stdout == f"10:{lines[9]}"
    assert project.run(*recall, "--grep", "pear").returncode == 1


@pytest.mark.parametrize("option", [("--lines", "x"), ("--lines", "9-2"), ("--lines", "99"), ("--grep", "(")])
def test_a_bad_option_is_named(project, recall, option):
    done = project.run(*recall, *option)
    assert (done.returncode, done.stderr[: 7 + len(option[0])]) == (2, f"reran: {option[0]}")


def test_it_opens_only_this_projects_outputs(project, recall, tmp_path):
    project.write("sub/file", "")
    assert project.run(*recall, cwd="sub").returncode == 0
    assert Repo.create(tmp_path / "other").run(*recall).returncode == 2
    assert project.run("reran", "show", "../latest-session").returncode == 2


def test_a_damaged_original_is_refused(project, recall):
    next(data().rglob(recall[-1])).write_text("something else")
    assert project.run(*recall).returncode == 2
