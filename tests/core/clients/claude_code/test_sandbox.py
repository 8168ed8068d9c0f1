"""`doctor` fails, with a remedy, for each sandbox in which a product can't work."""

import json
import sys

import pytest

from reran_core.clients.claude_code.sandbox import sandbox_obstacles
from tests.support.clients.commands import run_here


def write(home, filesystem, permissions=None, enabled=True):
    file = home / ".claude/settings.json"
    file.parent.mkdir(exist_ok=True)
    settings = json.loads(file.read_text()) if file.exists() else {}
    sandbox = {"enabled": enabled, "filesystem": filesystem}
    file.write_text(json.dumps(settings | {"sandbox": sandbox, "permissions": permissions or {}}))


@pytest.mark.parametrize(
    ("filesystem", "permissions", "remedy"),
    [
        ({}, {"deny": ["Read(~/.ssh/**)", "Read(./.env)", "Read(**/secrets/**)"]}, None),
        ({"denyRead": ["/opt"]}, {}, "allowRead"),
        ({"denyRead": ["~/"]}, {}, "allowRead"),
        ({"denyRead": ["/opt"], "allowRead": ["/opt/tool"]}, {}, None),
        ({}, {"deny": ["Read(//opt/to*/**)"]}, "allowRead"),
        ({}, {"deny": ["Read(/opt/**)"]}, None),
        ({"denyWrite": ["/project/cache"]}, {}, "Take the entry"),
        ({}, {"deny": ["Edit(cache/**)"]}, "Take the entry"),
        ({"denyRead": 7, "denyWrite": [None]}, {"deny": "Read("}, None),
    ],
)
def test_which_settings_are_in_the_way(home, filesystem, permissions, remedy):
    write(home, filesystem, permissions)
    found = sandbox_obstacles("/project", {"HOME": str(home)}, ["/opt/tool/lib"], ["/project/cache"])
    assert [remedy in each for each in found] == [True] * bool(remedy)


def test_with_the_sandbox_off_nothing_is_said(home):
    write(home, {"denyRead": ["/"]}, enabled=False)
    assert sandbox_obstacles("/project", {"HOME": str(home)}, ["/opt"], []) is None


@pytest.mark.parametrize("product", ["reran", "cached-run"])
def test_doctor_fails_where_the_sandbox_hides_our_python(project, home, product):
    run_here(project, product, "init", "claude", check=True)
    write(home, {})
    assert "work inside it" in run_here(project, product, "doctor", check=True).stdout
    write(home, {"denyRead": [sys.prefix]})
    done = run_here(project, product, "doctor")
    assert (done.returncode, "Add it to `sandbox.filesystem.allowRead`" in done.stdout) == (1, True)


def test_doctor_fails_where_the_sandbox_cannot_write_the_cache(project, home, monkeypatch):
    project.write("cached-run.config.json", '{"commands": ["true"]}')
    monkeypatch.setenv("CACHED_RUN_CACHE_DIR", str(home / "cache"))
    run_here(project, "cached-run", "init", "claude", check=True)
    write(home, {})
    done = run_here(project, "cached-run", "doctor")
    assert (done.returncode, "Add it to `sandbox.filesystem.allowWrite`" in done.stdout) == (1, True)
    write(home, {"allowWrite": ["~/cache"]})
    run_here(project, "cached-run", "doctor", check=True)
