import pytest

pytestmark = pytest.mark.usefixtures("new_interpreters")


@pytest.mark.parametrize("command", ["", "run", "explain", "init", "uninstall", "doctor", "hook", "clean"])
def test_help_is_there_and_honours_no_color(project, command):
    done = project.cli(*command.split(), "--help", env={"NO_COLOR": "1"})
    assert (done.returncode, done.stderr) == (0, "")
    assert f"Usage: cached-run {command}" in done.stdout
    assert "\x1b" not in done.stdout
