import json
import os
import signal
import sys

import pytest


@pytest.mark.parametrize(
    ("line", "files", "env", "word"),
    [
        ("pytest -q --lf", {}, {}, "--lf"),
        ("pytest --cache-clear", {}, {}, "--cache-clear"),
        ("pytest", {}, {"PYTEST_ADDOPTS": "--sw"}, "--sw"),
        ("pytest", {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = [\n"-q",\n"--ff"]'}, {}, "--ff"),
        ("pytest svc/tests", {"svc/pytest.ini": "[pytest]\naddopts = --lf\n"}, {}, "--lf"),
        ("pytest -c dev.ini", {"dev.ini": "[pytest]\naddopts = --lf\n"}, {}, "--lf"),
        ("vitest -c unit.config.ts", {"unit.config.ts": "sequence: {shuffle: true}"}, {}, "unit."),
        ("pytest @args.txt", {"args.txt": "-q\n--lf\n"}, {}, "--lf"),
        ("go test -count=1 ./...", {}, {}, "-count"),
        ("go test -fuzz Parse", {}, {}, "-fuzz"),
        ("go test -bench=.", {}, {}, "-bench"),
        ("rspec --order rand", {}, {}, "--order"),
        ("vitest --sequence.shuffle.tests", {}, {}, "--sequence.shuffle"),
        ("rspec", {".rspec": "--color\n--order rand\n"}, {}, ".rspec"),
        ("vitest run", {"vite.config.ts": "export default {test: {sequence: {shuffle: true}}}"}, {}, "vite."),
        ("pyright -w", {}, {}, "pyright"),
        ("vite build -w", {}, {}, "vite"),
        ("rubocop --auto-correct", {}, {}, "rubocop"),
        ("eslint --suppress-all", {}, {}, "eslint"),
        ("npm run lint -- --suppress-all", {}, {}, "npm"),
        ("make test", {"Makefile": "test:\n\tgo test -shuffle=on ./...\n"}, {}, "-shuffle"),
        ("npm test -- --onlyFailures", {}, {}, "--onlyFailures"),
        (
            "npm test",
            {"package.json": '{"scripts": {"test": "playwright test --last-failed"}}'},
            {},
            "--last",
        ),
        ("make test", {"Makefile": "FLAGS = --lf\ntest: unit\nunit:\n\tpytest $(FLAGS)\n"}, {}, "--lf"),
    ],
)
def test_a_run_in_a_special_mode_is_never_cached_and_explain_says_why(project, line, files, env, word):
    name = line.split()[0]
    project.configure(f"{name} **")
    project.program("true", name=name)
    project.commit(files)
    assert [project.is_hit(*line.split(), env=env) for _ in range(2)] == [False, False]
    explained = json.loads(project.cli("explain", "--json", line, env=env).stdout)
    assert explained["result"] == "uncached"
    assert f"`{word}" in explained["reasons"][0]["text"]


def test_a_mode_in_another_recipe_or_a_fresh_run_inside_a_listed_script_is_no_bar(project):
    project.configure("make test")
    project.program("true", name="make")
    project.write("Makefile", "test:\n\tgo test -count=1 ./...\nagain:\n\tpytest --lf\n")
    assert [project.is_hit("make", "test") for _ in range(2)] == [False, True]


def test_a_formatter_that_is_listed_by_name_hits_once_it_has_nothing_to_fix(project):
    project.configure("ruff format **")
    project.program("true", name="ruff")
    assert [project.is_hit("ruff", "format", ".") for _ in range(2)] == [False, True]


def test_a_mode_within_a_shell_line_is_found(project):
    project.configure("check && pytest **")
    project.program("true", name="pytest")
    assert "`--lf`" in project.cli("run", "--shell", "check && pytest --lf").stderr


def test_real_pytest_stopped_by_a_signal_to_its_own_pid_is_not_stored(project):
    project.configure({"tool": "pytest"})
    project.write(
        "test_a.py", "import os, time\ndef test_a():\n print(os.getpid(), flush=True)\n time.sleep(99)"
    )
    words = [sys.executable, "-m", "pytest", "-qs"]
    with project.start("run", "--", *words) as call:
        os.kill(int(call.stdout.readline()), signal.SIGINT)
        assert call.wait(60) == 2
    assert list(project.cache.glob("*.last"))
    assert not list(project.cache.glob("*.entry"))


@pytest.mark.parametrize(("flag", "status"), [("-k", 2), ("-i", 0)])
def test_a_recipe_that_was_killed_deep_in_the_log_is_seen(project, flag, status):
    project.configure("make **")
    project.write("Makefile", "test: a b c\na c:\n\t@seq 300 >&2\nb:\n\t@kill -9 $$$$\n")
    assert project.cli("run", "make", flag, "test").returncode == status
    assert "killed" in project.reasons(f"make {flag} test")[0]


@pytest.mark.parametrize("shell_name", ["sh", "bash"])
def test_a_script_that_passes_over_a_killed_step_is_not_stored(project, shell_name):
    project.program(f"{shell_name} -c \"sh -c 'kill -9 \\$\\$'; true\"")
    assert [project.is_hit(), project.is_hit()] == [False, False]


def test_a_pass_may_speak_of_killing_and_a_collection_error_is_no_interruption(project):
    for script in (
        "echo 'ok: Killed on SIGTERM'",
        "echo '    except KeyboardInterrupt:'; echo '    except:  # Including KeyboardInterrupt'; exit 1",
        "echo '!! Interrupted: 1 error during collection !!'; exit 2",
    ):
        project.program(script)
        assert [project.is_hit(), project.is_hit()] == [False, True]
