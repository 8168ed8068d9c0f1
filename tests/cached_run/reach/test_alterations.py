"""A run is not stored if what it used no longer stands as it found it, in whatever kind of place."""

import os
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")

IGNORED, REPORT, PACKAGE = "out", "htmlcov", "node_modules/shop"
CACHE, IN_GIT = "node_modules/.cache/shop", ".git/shop"


@pytest.fixture
def place(project, request):
    project.commit({".gitignore": "out/\nhtmlcov/\nnode_modules/\n"})
    for name in ("a.html", "b.html", "sub/c", "other/c"):
        os.utime(project.write(f"{request.param}/{name}", name), (1e8, 1e8))
    (project.path / request.param / "link").symlink_to("a.html")
    return request.param


def python_test(project, place, code):
    project.write("test_a.py", f"import os, shutil\nos.chdir('{place}')\n{code}\n")
    return f"{sys.executable} -BS test_a.py"


@pytest.mark.parametrize("place", [IGNORED, REPORT, CACHE, IN_GIT], indirect=True)
@pytest.mark.parametrize(
    "code",
    [
        "print(os.path.getsize('a.html')); open('a.html', 'w').write('1')",
        "print(os.path.getmtime('a.html')); os.utime('a.html', (1, 1))",
        "print(os.stat('sub').st_mode); os.chmod('sub', 0o700)",
        "print(os.readlink('link')); os.remove('link'); os.symlink('b.html', 'link')",
        "print(os.path.exists('sub/c')); shutil.rmtree('sub'); os.mkdir('sub')",
    ],
)
def test_a_change_of_its_own(project, place, code):
    project.program(python_test(project, place, code))
    first, second = project.check(), project.check()
    assert (first.returncode, second.returncode, project.runs) == (0, 0, 2)
    assert first.stdout != second.stdout


@pytest.mark.parametrize("place", [IGNORED, REPORT], indirect=True)
def test_a_file_that_it_writes_anew_and_then_measures_keeps_the_hit(project, place):
    code = "os.remove('a.html'); open('a.html', 'w').write('a.html'); print(os.path.getsize('a.html'))"
    project.program(python_test(project, place, code))
    assert [project.is_hit(), project.is_hit()] == [False, True]


@pytest.mark.parametrize("place", [IGNORED, REPORT, PACKAGE, IN_GIT], indirect=True)
@pytest.mark.parametrize(
    ("code", "change", "undo"),
    [
        ("os.path.exists('sub/new')", "touch sub/new", "rm sub/new"),
        ("os.listdir('sub'); open('sub/c', 'w')", "touch sub/new", "rm sub/new"),
        ("os.stat('sub')", "chmod 700 sub", "chmod 755 sub"),
        ("os.readlink('link')", "ln -sf b.html link", "ln -sf a.html link"),
        ("open('sub/c')", "mv sub away; mv other sub", "mv sub other; mv away sub"),
    ],
)
def test_another_programs_change_that_is_undone_before_the_end(project, place, code, change, undo):
    first, second = gates = [project.fifo(name) for name in ("first", "second")]
    project.configure("check", ignorePaths=[*map(str, gates)])
    project.program(
        f"echo; read _ < '{first}'; {python_test(project, place, code)}; echo; read _ < '{second}'"
    )
    # What happens twice in a row may be taken for the check's own work.
    for _ in range(2):
        with project.start("run", "--force", "check") as running:
            for line, gate in zip((change, undo), gates, strict=True):
                running.stdout.readline()
                project.sh(line, cwd=project.path / place, check=True)
                gate.write_text("\n")
            assert running.wait() == 0
        assert "while it ran" in project.reasons()[0]
