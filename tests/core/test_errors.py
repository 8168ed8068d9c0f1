import subprocess
import sys

import pytest

# These modules don't exist on Windows.
AS_ON_WINDOWS = """
import runpy, sys
sys.platform = "win32"
sys.modules.update(dict.fromkeys(["fcntl", "grp", "posix", "pwd", "resource", "termios"]))
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


@pytest.mark.parametrize(("words", "status"), [("--help", 2), ("run -- ls", 2), ("hook claude-code", 0)])
@pytest.mark.parametrize("package", ["reran", "cached_run", "rerunner"])
def test_on_windows_a_command_says_in_one_line_to_use_wsl(package, words, status):
    argv = [sys.executable, "-c", AS_ON_WINDOWS, package, *words.split()]
    done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)
    assert "inside WSL" in done.stderr
