"""One test for each thing that must, or must not, cause a miss; `explain` has to name it."""

import os
import shutil
import sys

import pytest

from tests.support.checked_project import CheckedProject


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("echo two > src/app.txt", "file changed: src/app.txt"),
        (
            "touch -r src/app.txt ../t; echo uno > src/app.txt; touch -r ../t src/app.txt",
            "file changed: src/app.txt",
        ),
        ("chmod +x src/app.txt", "file changed: src/app.txt"),
        ("touch src/new", "file added: src/new"),
        ("rm src/app.txt", "file removed: src/app.txt"),
        ("mkdir src/empty", "folder added: src/empty/"),
        ("echo 2 > out/built", "git-ignored file changed: out/built"),
        ("mkdir node_modules/left-pad", "git-ignored file added: node_modules/left-pad"),
        (
            "echo '*.txt' >> .git/info/exclude",
            "a git checkout was added or removed, or its info/exclude changed",
        ),
        ('echo \'{"commands": ["check"]}\' > cached-run.config.json', "the config changed"),
        ("echo '# new' >> ../stubs/check", "program, packages or named file changed: {}/stubs/check"),
        ("rm .cache/cached-run/*.log", "the run's log is missing or was changed"),
        ("rm .cache/cached-run/*.entry", "the stored run was removed or is damaged"),
    ],
)
def test_a_change_is_a_miss_with_a_reason(project, change, reason):
    project.write("out/built", "1")
    project.write("node_modules/x/index.js", "")
    project.check()
    assert project.reasons() == []
    project.sh(change, check=True)
    assert reason.format(project.scratch) in project.reasons()
    assert [project.is_hit(), project.is_hit()] == [False, True]


@pytest.mark.parametrize(
    "change",
    [
        "touch src/app.txt; git status; git gc -q",
        "mkdir src/__pycache__ .pytest_cache; touch src/__pycache__/x.pyc .pytest_cache/y",
        "cached-run run -- check other; cached-run stats; cached-run explain check",
        "echo two > src/app.txt; cached-run run -- check; echo one > src/app.txt",
    ],
)
def test_these_leave_a_hit(project, change):
    project.check()
    project.sh(change, check=True)
    assert project.is_hit()


def test_a_run_expires(project):
    project.configure({"command": "check brief", "ttl": "1ms"}, "check")
    assert [project.is_hit("check", "brief") for _ in range(2)] == [False, False]
    assert "`ttl` is" in project.reasons("check brief")[0]
    assert [project.is_hit(), project.is_hit()] == [False, True]


def test_another_version_is_a_miss(project):
    older = (
        "import cached_run; cached_run.__version__ = '0.0.1'; from cached_run.__main__ import main; main()"
    )
    project.run(sys.executable, "-c", older, "run", "check", check=True)
    assert "version changed from 0.0.1" in project.reasons()[0]
    assert not project.is_hit()


def test_volatile_and_ignored_variables_do_not_count(project):
    project.configure("check", ignoreEnv=["BUILD_*"])
    project.check()
    names = ["CLAUDE_CODE_SESSION_ID", "CODEX_TOOL_CALL_ID", "OPENCODE_PID", "SHLVL", "OLDPWD", "BUILD_TAG"]
    assert project.is_hit(env=dict.fromkeys(names, "7"))
    assert not project.is_hit(env={"BUILD": "7"})


def test_a_variable_that_names_the_sessions_folder_does_not_count(project):
    def session(number):
        return {"CLAUDE_CODE_SESSION_ID": f"{number:036}", "CLAUDE_CODE_NEW_DIR": f"/tmp/{number:036}/notes"}

    assert [project.is_hit(env=session(number)) for number in (1, 2)] == [False, True]
    assert not project.is_hit(env=session(3) | {"CLAUDE_CODE_USE_BEDROCK": "1"})


def test_ignored_paths_never_count(project):
    project.configure("check", ignorePaths=["out/server.log", "notes/"])
    project.write("out/server.log", "")
    project.program("date >> out/server.log; mkdir -p notes; date >> notes/today")
    project.check()
    project.sh("check")
    assert project.is_hit()
    project.write("out/bundle.js", "")
    assert not project.is_hit()


def test_inputs_that_only_exclude_keep_the_rest_of_the_project(project):
    config = project.configure({"command": "check", "inputs": ["!**/*.md"]})
    config.rename(project.path / "src" / config.name)
    project.check(cwd="src")
    for name, stays in {"src/notes.md": True, "top.txt": False}.items():
        project.write(name, "")
        assert project.is_hit(cwd="src") == stays


def test_the_umask_counts(project):
    project.check(umask=0o022)
    assert not project.is_hit(umask=0o077)


def test_a_resource_limit_counts(project):
    for limit in (200, 200, 250):
        project.sh(f"ulimit -Sn {limit}; cached-run run -- check", check=True)
    assert project.runs == 2


def test_another_program_of_the_same_name_is_a_miss(project):
    env = {"PATH": f"{project.scratch / 'first'}:{os.environ['PATH']}"}
    project.check(env=env)
    shutil.copytree(project.scratch / "stubs", project.scratch / "first")
    assert not project.is_hit(env=env)


@pytest.mark.parametrize("prefix", ["stubs/..", "venv", "{home}/.local", "{home}/.pyenv/versions/3.12.1"])
def test_a_package_installed_outside_the_project_is_a_miss(project, home, prefix):
    packages = project.scratch / prefix.format(home=home) / "lib/python3.12/site-packages"
    packages.mkdir(parents=True)
    env = {"VIRTUAL_ENV": str(project.scratch / "venv"), "PATH": f"{os.environ['PATH']}:{home}/.pyenv/shims"}
    assert [project.is_hit(env=env), project.is_hit(env=env)] == [False, True]
    (packages / "lxml").mkdir()
    assert not project.is_hit(env=env)


@pytest.mark.parametrize("word", ["{}", "--config={}", "{}::case", "@{}", "-qc{}", "{}:12", "a,{}"])
def test_a_named_file_outside_the_project_counts(project, word):
    word = word.format("../test_x.py")
    for content in ("1", "22"):
        (project.scratch / "test_x.py").write_text(content)
        assert [project.is_hit("check", word) for _ in range(2)] == [False, True]


def test_what_no_key_could_cover_is_not_cached(project, home):
    project.write("node_modules/x/lib/index.js", "")
    for _ in range(2):
        assert "outside the project" in project.cli("run", "check", home).stderr
        assert "among installed packages" in project.check(cwd="node_modules/x/lib").stderr
    assert project.runs == 4


@pytest.mark.parametrize("folder", [".", "src"])
@pytest.mark.parametrize("inputs", [["../shared"], ["!NOTES.md", "../shared"], ["../shared/*", "!NOTES.md"]])
def test_inputs_from_outside_add_to_the_project(project, inputs, folder):
    project.configure({"command": "check", "inputs": inputs})
    project.write("../shared/lib.txt", "1")
    for name in ("lib/new.txt", "src/app.txt", "../shared/lib.txt"):
        assert [project.is_hit(cwd=folder) for _ in range(2)][1]
        project.write(name, "2")
        assert not project.is_hit(cwd=folder), name


def test_inputs_narrow_the_source(project):
    project.configure({"command": "check", "inputs": ["a", "*.lock", "!a/**/*.md"]})
    project.commit({"a/x": "1", "b/x": "1"})
    project.check()
    for name, stays in {
        "b/x": True,
        "a/docs.md": True,
        "a/x": False,
        "deps.lock": False,
        "out/x": False,
    }.items():
        project.write(name, "2")
        assert project.is_hit() == stays, name
    project.check(cwd="b")
    project.write("b/x", "3")
    assert not project.is_hit(cwd="b")


def test_an_input_may_lie_outside_the_project(project):
    project.configure({"command": "check", "inputs": [".", "../library"]})
    for content in "12":
        project.write("../library/src/code", content)
        assert [project.is_hit(), project.is_hit()] == [False, True]


def test_one_input_that_matches_nothing_is_pointed_out(project):
    project.configure({"command": "check", "inputs": ["src/*.@(txt|md)", "scr/**/*.js"]})
    assert "no file matches scr/**/*.js in" in project.check().stderr
    assert "the input scr/**/*.js matches no file" in project.cli("doctor").stdout
    project.write("src/app.txt", "two")
    assert [project.is_hit(), project.is_hit()] == [False, True]


def test_inputs_that_match_nothing_are_never_cached(project):
    project.configure({"command": "check", "inputs": ["scr"]})
    assert "`inputs` match no file" in project.check().stderr
    assert not project.is_hit()


@pytest.mark.parametrize("how", ["no repository", "no commit", "no git"])
def test_it_works_without_git(project, how):
    shutil.rmtree(project.path / ".git")
    env = {"PATH": str(project.scratch / "stubs")} if how == "no git" else {}
    if how != "no repository":
        project.git("init", "-q")
    for content in ("1", "2"):
        project.write("top.txt", content)
        assert [project.is_hit(cwd="src", env=env) for _ in range(2)] == [False, True]


def test_a_linked_path_to_the_folder_counts(project):
    link = CheckedProject(project.scratch / "link", project.scratch)
    link.path.symlink_to(project.path)
    project.check()
    assert not link.is_hit(env={"PWD": str(link.path)})


@pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="it takes two processors"
)
def test_fewer_processors_are_another_limit(project):
    project.check()
    line = f"taskset -c {min(os.sched_getaffinity(0))} cached-run explain check"
    assert "a resource limit changed" in project.sh(line).stdout


@pytest.mark.parametrize("setting", ["trap '' HUP", "ulimit -n 50", "ulimit -f 100000"])
def test_an_ignored_signal_or_a_low_limit_makes_another_call(project, setting):
    project.sh("cached-run run check", check=True)
    assert "an ignored signal" not in project.sh("cached-run explain check").stdout
    assert "an ignored signal" in project.sh(f"{setting}; cached-run explain check").stdout
