import json

import pytest

from tests.support.checked_project import CheckedProject


def test_the_last_matching_input_decides(project):
    inputs = ["src/**/*.js", "!src/**/*.test.js", "src/**/*.test.js", "!src/old"]
    project.configure({"command": "check", "inputs": inputs})
    project.commit({"src/a.js": "", "src/a.test.js": "", "src/old/b.js": ""})
    project.check()
    for name, stays in {"src/old/b.js": True, "src/a.test.js": False}.items():
        project.write(name, "broken")
        assert project.is_hit() == stays


@pytest.mark.parametrize(
    ("line", "file", "stays"),
    [
        ("npm test", "package.json", False),
        ("npm test", "vitest.config.ts", False),
        ("npm test", "tools/run.js", False),
        ("npm test", "tools/other.js", True),
        ("npm test", "api/package.json", True),
        ("npm test -w api", "api/package.json", False),
        ("npm --prefix api test", "api/package.json", False),
        ("check test", "Makefile", False),
        ("check test", "make/rules", False),
        ("check tools/other.js", "tools/other.js", False),
    ],
)
def test_what_defines_the_command_is_an_input(project, line, file, stays):
    project.configure(*({"command": f"{name} **", "inputs": ["src/**"]} for name in ("npm", "check")))
    project.program("true", name="npm")
    project.write(
        "package.json", json.dumps({"scripts": {"test": "npm run unit", "unit": "node tools/run.js"}})
    )
    project.write("Makefile", "include make/*\n")
    project.commit(dict.fromkeys(("tools/run.js", "tools/other.js", "api/package.json"), "{}"))
    project.cli("run", *line.split())
    project.write(file, '{"scripts": {"test": "false"}}')
    assert project.is_hit(*line.split()) == stays


def test_a_check_with_inputs_may_write_a_git_ignored_file_that_it_names(project):
    project.configure({"command": "check **", "inputs": ["src/**"]})
    project.program('echo run >> "$1"')
    project.write("out/log", "")
    assert [project.is_hit("check", "out/log") for _ in range(2)] == [False, True]
    project.write("out/log", "edited")
    assert not project.is_hit("check", "out/log")


def test_code_that_a_shell_script_calls_is_an_input(project):
    project.configure({"command": "check **", "inputs": ["src/**"]})
    stays = {"bin/lib.sh": False, "tools/unit.js": False, "bin/other.sh": True, "run.log": True}
    project.write("package.json", json.dumps({"scripts": {"unit": "node tools/unit.js"}}))
    project.write("bin/all.sh", '. "${HERE}/lib.sh"\nnpm run unit >run.log\n')
    project.commit(dict.fromkeys(("src/a.js", *stays), ""))
    project.cli("run", "check", "bin/all.sh")
    for name, is_hit in stays.items():
        project.write(name, "exit 1")
        assert project.is_hit("check", "bin/all.sh") == is_hit, name


@pytest.mark.parametrize(
    "folder",
    [
        "node_modules/.pnpm/@prisma+client@5/node_modules/.prisma/client",
        "node_modules/.bun/@prisma+client@5/node_modules/.prisma/client",
        "node_modules/.prisma/client",
        "node_modules/.zenstack",
        "node_modules/@generated/types",
    ],
)
def test_a_generated_package_counts(project, folder):
    (project.path / folder.partition("/.prisma")[0]).mkdir(parents=True)
    project.check()
    for content in ("1", "22"):
        project.write(f"{folder}/index.d.ts", content)
        assert [project.is_hit(), project.is_hit()] == [False, True]


def test_a_worktree_of_a_repository_under_a_folder_called_modules_stands_alone(project):
    project.sh("git init -q modules/lib; cd modules/lib; git commit -qm first --allow-empty", check=True)
    project.git("-C", "modules/lib", "worktree", "add", "-q", "../../tree")
    assert "no config was found" in project.check(cwd="tree").stderr


def test_a_path_outside_ascii_is_ignored_under_an_ascii_locale(project):
    project.configure("check", ignorePaths=["données"])
    project.program("echo 'échec'; exit 1")
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for locale in (env, {"LC_ALL": "C.UTF-8"}):
        assert project.check(env=locale).stderr == ""
        project.write("données/log", str(locale))
        assert project.is_hit(env=locale)


@pytest.mark.parametrize("has_git", [True, False])
def test_a_project_at_home_hits_while_the_agent_and_reran_keep_their_records(project, home, has_git):
    at_home = CheckedProject(home, project.scratch)
    at_home.configure("check")
    if has_git:
        at_home.git("init", "-q")
        at_home.commit({".claude/settings.json": "{}"})
    busy = ".claude/projects/s.jsonl .claude.json .local/share/reran/history .codex/sessions/s .cache/pip/x"
    at_home.check()
    for number in range(2):
        for name in busy.split():
            at_home.write(name, str(number))
        assert at_home.is_hit()
    at_home.write(".claude/settings.json" if has_git else ".bashrc", "edited")
    assert not at_home.is_hit()
