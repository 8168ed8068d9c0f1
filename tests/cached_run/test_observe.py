"""Git's records, reports and tool caches count for the runs that are seen to depend on them."""

import json
import os
import sys

import pytest

from cached_run import observe

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports opens")

GIT_WORK = [
    "git add -A",
    "git commit -qm next",
    "git checkout -qb topic",
    "git tag v1",
    "git update-ref refs/remotes/origin/main HEAD",
    "git rm -q --cached src/app.txt",
]
IGNORED = "out/\nnode_modules/\n.coverage\ncoverage/\n*.xml\ndist/\n.claude/worktrees/\n"


@pytest.fixture(params=[pytest.param("opens", marks=on_linux), "blind"])
def sight(request, monkeypatch):
    def refuse(paths):
        raise OSError

    if request.param == "blind":
        monkeypatch.setattr(observe, "OpenWatch", refuse)
    return request.param


def hits_after_git_work(project):
    project.write("src/new.txt", "")
    project.check()
    return [project.sh(line, check=True) and project.is_hit() for line in GIT_WORK]


@on_linux
def test_a_check_of_content_hits_through_add_commit_branch_and_tag(project):
    project.program("cat src/*.txt .git/info/exclude")
    assert hits_after_git_work(project) == [True] * len(GIT_WORK)
    project.sh("git add -A; echo two > src/app.txt", check=True)
    project.check()
    project.sh("git stash -q; git stash pop -q", check=True)
    assert project.is_hit()


@on_linux
@pytest.mark.parametrize(("search", "hits"), [("find . -name '*.test.js'", True), ("cat .git/HEAD", False)])
def test_jests_search_through_all_folders_is_no_look_at_git(project, search, hits):
    project.program(search, name="jest")
    project.configure("check")
    project.write("../stubs/check", "#!/bin/sh\njest\n")
    assert hits_after_git_work(project) == [hits] * len(GIT_WORK)


@pytest.mark.parametrize("look", ["git describe --tags --always", "cat .git/HEAD", "test -e .git/MERGE_HEAD"])
def test_all_of_git_counts_for_a_check_that_looks(project, sight, look):
    project.program(f"{look}; true")
    assert hits_after_git_work(project) == [False] * len(GIT_WORK)
    project.git("status")
    assert project.is_hit()
    project.git("tag", "v2")
    assert project.reasons() == ["it looks at git, and HEAD, a ref, the index or git's config changed"]


@on_linux
@pytest.mark.parametrize("look", ["ls $G/refs/tags", "cat $G/refs/heads/main", "wc -c < $G/index"])
def test_an_open_is_seen_however_the_path_is_spelled(project, look):
    project.program(f"G=.git; {look}")
    project.check()
    project.git("tag", "v1")
    assert not project.is_hit()


@on_linux
def test_git_in_a_repository_of_the_tests_own_is_no_look(project):
    project.program('own=$(mktemp -d); git init -q "$own"; git -C "$own" status -s; rm -r "$own"')
    project.check()
    project.commit()
    assert project.is_hit()


@pytest.mark.parametrize("sight", ["blind"], indirect=True)
def test_without_sight_git_counts_unless_the_tool_is_known_not_to_look(project, sight):
    project.configure("npm test")
    project.program("true", name="npm")
    for script, stays in (
        ("turbo run test", False),
        ("vitest run", False),
        ("tsc $(git ls-files)", False),
        ("tsc && ruff check", True),
    ):
        project.write("package.json", json.dumps({"scripts": {"test": script}}))
        project.cli("run", "npm", "test")
        project.commit()
        assert project.is_hit("npm", "test") == stays


def test_a_look_by_an_inner_hit_counts_for_the_outer_check(project, sight):
    project.program('if [ "$1" ]; then git rev-parse HEAD; else cached-run run --replay -- check inner; fi')
    project.sh("cached-run run -- check inner", check=True)
    project.check()
    project.commit()
    assert not project.is_hit()


@pytest.mark.parametrize(("setting", "script"), [(True, "true"), (False, "git rev-parse HEAD")])
def test_the_git_setting_overrides_what_is_seen(project, setting, script):
    project.configure({"command": "check", "git": setting})
    project.program(script)
    project.check()
    project.commit()
    assert project.is_hit() != setting


def test_a_run_that_changes_what_it_looked_at_is_not_stored(project):
    project.program("git tag | wc -l; git tag t$$")
    assert [project.is_hit(), project.is_hit()] == [False, False]
    assert "whose state changed while it ran" in project.reasons()[0]


def test_a_check_that_asks_git_for_untracked_files_sees_a_tools_cache(project):
    project.program('test -z "$(git status --porcelain)"')
    project.commit()
    assert project.check().returncode == 0
    project.write("src/__pycache__/app.pyc", "")
    assert project.check().returncode == 1


@pytest.mark.parametrize("is_new", [True, False])
def test_a_formatter_that_goes_into_another_tools_cache(project, is_new):
    project.configure("prettier **")
    project.program("! grep -rqs --exclude-dir=.git --exclude-dir=.cache untidy .", name="prettier")
    if not is_new:
        project.write(".pytest_cache/v/nodeids", "")
    assert [project.is_hit("prettier", "-c", ".") for _ in range(2)] == [False, True]
    project.write(".pytest_cache/v/README.md", "untidy")
    assert project.cli("run", "--", "prettier", "-c", ".").returncode == 1


def test_a_failure_on_gits_stale_lock_ends_with_the_lock(project):
    project.program("git add -n . 2>/dev/null")
    lock = project.write(".git/index.lock", "")
    assert project.check().returncode == 128
    lock.unlink()
    assert project.check().returncode == 0


def test_a_check_sent_to_another_repository_is_never_stored(project):
    project.sh("git init -q ../other", check=True)
    project.program("git tag")
    env = {"GIT_DIR": str(project.scratch / "other/.git")}
    assert [project.is_hit(env=env), project.is_hit(env=env)] == [False, False]


@pytest.fixture
def reporting(project):
    """`check WORD` runs the line in the file WORD, outside the project."""
    project.program(f"eval \"$(cat '{project.scratch}'/$1)\"")
    project.commit({".gitignore": IGNORED, "package.json": "{}", "packages/ui/package.json": "{}"})
    project.write("../lint", "true")
    return project


@pytest.mark.parametrize(
    "report",
    [
        ".coverage",
        "coverage/lcov-report/index.html",
        "junit.xml",
        "packages/ui/coverage/lcov.info",
        "made/a.txt",
    ],
)
def test_a_report_evicts_no_other_check_but_its_writer_runs_again_without_it(reporting, sight, report):
    project = reporting
    project.configure({"command": "check cover", "outputs": ["made/*.txt"], "git": False}, "check *", "mypy")
    project.program("true", name="mypy")
    # Where opens can't be seen, only a known tool is sure to leave reports alone.
    lint, cover = ["mypy"] if sight == "blind" else ["check", "lint"], ["check", "cover"]
    project.write("../cover", f"mkdir -p $(dirname {report}); date +%N > {report}")
    assert [project.is_hit(*words) for words in (lint, cover) * 2] == [False, False, True, True]
    (project.path / report).unlink()
    assert "report that it writes or reads" in project.reasons("check cover")[0]
    assert [project.is_hit(*lint), project.is_hit(*cover)] == [True, False]
    project.write(report, "another run's")
    assert [project.is_hit(*lint), project.is_hit(*cover)] == [True, False]


@pytest.mark.parametrize(
    "file", ["packages/ui/dist/index.js", "dist/coverage/index.js", "tests/junit.json", "coverage/a.spec.js"]
)
def test_a_rebuilt_package_or_a_new_fixture_is_no_report(reporting, file):
    for content in ("1", "22"):
        reporting.write(file, content)
        assert [reporting.is_hit("check", "lint") for _ in range(2)] == [False, True]


@pytest.mark.parametrize(
    ("words", "script"),
    [
        pytest.param([], "cat coverage/total", marks=on_linux),
        (["coverage/total"], "true"),
        (["diff-cover"], "true"),
        ([], "cat coverage/absent || { echo 'coverage/total is missing'; exit 1; }"),
    ],
)
def test_a_report_counts_for_a_check_that_reads_it(reporting, words, script):
    reporting.write("../gate", script)
    for content in ("1", "22"):
        reporting.write("coverage/total", content)
        assert [reporting.is_hit("check", "gate", *words) for _ in range(2)] == [False, True]


def test_a_failure_for_want_of_a_report_ends_when_it_appears(reporting):
    reporting.write("../gate", "cat coverage.xml")
    assert reporting.cli("run", "check", "gate").returncode == 1
    reporting.write("coverage.xml", "")
    assert reporting.cli("run", "check", "gate").returncode == 0


@on_linux
def test_another_worktree_in_an_ignored_folder_does_not_count(reporting):
    project, other = reporting, ".claude/worktrees/task"
    project.cli("run", "check", "lint")
    for line in (f"git worktree add -q {other}", f"echo 2 > {other}/src/app.txt; touch {other}/new"):
        project.sh(line, check=True)
        assert project.is_hit("check", "lint")
    assert "names the worktree" in project.cli("run", "check", "lint", f"{other}/src").stderr
    project.git("worktree", "remove", "--force", other)
    assert project.is_hit("check", "lint")
    project.sh("git clone -q . out/vendored", check=True)
    assert not project.is_hit("check", "lint")


@pytest.mark.parametrize(
    ("folder", "making"),
    [
        ("coverage", "mkdir coverage"),
        ("packages/ui/htmlcov", "mkdir packages/ui/htmlcov; echo htmlcov/ >> .git/info/exclude; check lint"),
        (".claude/worktrees/w", "git worktree add -q .claude/worktrees/w"),
        ("beside", "git worktree add -q beside"),
    ],
)
def test_a_report_or_a_worktree_counts_for_a_check_that_goes_everywhere(reporting, sight, folder, making):
    project = reporting
    project.write("../lint", "! grep -rq --exclude-dir=.git --exclude-dir=.cache broken .")
    assert [project.is_hit("check", "lint") for _ in range(2)] == [False, True]
    project.sh(making, check=True)
    for text, status in (("broken", 1), ("mended", 0), ("broken", 1)):
        project.write(f"{folder}/a.js", text)
        assert project.cli("run", "check", "lint").returncode == status
        assert project.is_hit("check", "lint")


@on_linux
def test_one_run_shows_that_a_check_leaves_a_new_report_alone(reporting):
    project = reporting
    project.write("../lint", "ls")
    project.cli("run", "check", "lint")
    project.write("coverage/a.js", "1")
    assert project.reasons("check lint") == ["report that it may look at added: coverage"]
    project.cli("run", "check", "lint")
    project.write("coverage/b.js", "2")
    assert project.is_hit("check", "lint")


@pytest.mark.parametrize(("folder", "stays"), [(".claude/worktrees/feat", True), ("feat", False)])
def test_a_worktree_that_git_does_not_ignore_is_no_source_for_a_tool_that_skips_it(
    project, sight, folder, stays
):
    project.configure("go **")
    project.program("ls . *", name="go")
    project.commit()
    project.cli("run", "go", "vet", "./...")
    for line in (f"git worktree add -q {folder}", f"echo 2 > {folder}/src/app.txt"):
        project.sh(line, check=True)
        assert project.is_hit("go", "vet", "./...") == stays


@pytest.mark.parametrize(
    ("line", "stays"),
    [("make -q", False), ("make out/app", False), ("make test", True), ("sh newer.sh", False)],
)
def test_the_times_of_source_files_count_for_a_check_that_goes_by_them(project, line, stays):
    project.configure("make **", "sh *")
    project.write("Makefile", "out/app: src/app.txt\n\t@false\ntest: lint\nlint:\n\t@true\n")
    project.write("newer.sh", "test out/app -nt src/app.txt" if "newer" in line else "")
    os.utime(project.path / "src/app.txt", (1, 1))
    os.utime(project.write("out/app", ""), (2, 2))
    assert project.cli("run", *line.split()).returncode == 0
    assert project.reasons(line) == []
    (project.path / "src/app.txt").touch()
    assert (project.reasons(line) == []) == stays


@pytest.mark.parametrize(
    ("line", "stays"),
    [
        ("ruff check .", False),
        ("ruff format --check", True),
        ("eslint --cache", False),
        ("tsc -b", False),
    ],
)
def test_a_linter_whose_own_cache_goes_by_times(project, line, stays):
    project.configure(line)
    project.program("true", name=line.split()[0])
    project.cli("run", *line.split())
    (project.path / "src/app.txt").touch()
    assert project.is_hit(*line.split()) == stays


@pytest.mark.parametrize("log", ['File "src/app.py", line 1; SyntaxError', "src/app.py:1: SyntaxWarning"])
def test_a_failure_for_a_warning_ends_when_python_compiles_the_module(project, log):
    project.program(f"test -e src/__pycache__/app.pyc || {{ echo '{log}'; exit 1; }}")
    assert [project.is_hit() for _ in range(2)] == [False, True]
    project.write("src/__pycache__/app.pyc", "")
    assert project.check().returncode == 0


@pytest.mark.parametrize("cure", ["rm -rf src/__pycache__", "find . -name '*.pyc' -delete"])
def test_clearing_a_tools_cache_ends_a_stored_failure(project, cure):
    project.program("test ! -e src/__pycache__/app.pyc")
    project.write("src/__pycache__/app.pyc", "stale")
    assert [project.is_hit(), project.is_hit()] == [False, True]
    project.sh(cure, check=True)
    assert "a tool's cache was cleared" in project.reasons()[0]
    assert project.check().returncode == 0


def test_a_pass_outlasts_a_tools_cache_being_rewritten_but_not_removed(project):
    project.write(".mypy_cache/data", "1")
    project.check()
    project.write(".mypy_cache/data", "22")
    assert project.is_hit()
    project.sh("rm -r .mypy_cache", check=True)
    assert not project.is_hit()
