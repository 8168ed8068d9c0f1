"""The Action's install step with an empty and a filled uv cache, beside pip. It needs uv on PATH.

Each time includes the first `rerunner check`, since uv leaves compiling to that and pip doesn't.
Downloads count, and saving and restoring the cache on a CI host doesn't.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import yaml

from benchmarks.measure import command, print_table
from reran_core.git import git
from reran_core.units import format_size

CHECKOUT = Path(__file__).resolve().parents[1]

_PIP = """
"$PYTHON" -m venv "$RUNNER_TEMP/rerunner"
"$RUNNER_TEMP/rerunner/bin/pip" install --quiet --no-cache-dir "$GITHUB_ACTION_PATH/packages/rerunner"
"""


def main() -> int:
    if not shutil.which("uv"):
        sys.exit("uv is not on PATH.")
    steps = yaml.safe_load((CHECKOUT / "action.yml").read_text())["runs"]["steps"]
    [with_uv] = [step["run"] for step in steps if step.get("name") == "Install rerunner"]
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch, "uv-cache")
        cases = {"pip, no cache": _PIP, "uv, cold": with_uv, "uv, warm": with_uv}
        rows = [[name, *_time(script, Path(scratch), cache)] for name, script in cases.items()]
        size = sum(file.lstat().st_size for file in cache.rglob("*"))
    print_table("Installing rerunner", ["Installer", "Install", "First run"], rows)
    print(f"\nuv's cache holds {format_size(size)}.")
    return 0


def _time(script: str, scratch: Path, cache: Path) -> list[str]:
    job = Path(tempfile.mkdtemp(dir=scratch))
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    env |= {"RUNNER_TEMP": str(job), "GITHUB_ACTION_PATH": str(CHECKOUT), "UV_CACHE_DIR": str(cache)}
    env["PYTHON"] = sys.executable
    git(job, "init", "-q", "project")
    times = []
    for argv, cwd in (
        (["bash", "-ec", script], job),
        ([f"{job}/rerunner/bin/rerunner", "check"], job / "project"),
    ):
        started = time.perf_counter()
        command(argv, cwd=cwd, env=env)()
        times.append(f"{time.perf_counter() - started:.1f} s")
    return times


if __name__ == "__main__":
    sys.exit(main())
