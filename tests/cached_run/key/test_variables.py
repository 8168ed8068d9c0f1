"""What a git hook, a session or a sandbox adds to the environment."""

import os
import sys

import pytest

LINE = "cached-run run -- check </dev/null"
HUSKY = 'PATH="node_modules/.bin:$PATH"; '


@pytest.fixture(autouse=True)
def hooks_folder(project):
    project.git("config", "core.hooksPath", str(project.scratch / "hooks"))


def commits(project, *flags, hook=LINE, **options):
    """Commit with this pre-commit hook. Returns whether the check really ran."""
    project.write("../hooks/pre-commit", f"#!/bin/sh\n{hook}\n")
    before = project.runs
    project.run("git", "commit", "-qm", "next", "--allow-empty", *flags, **options)
    return project.runs > before


@pytest.mark.parametrize("flags", [[], ["-a"], ["src/app.txt"]])
def test_a_pass_in_the_shell_is_a_hit_in_a_pre_commit_hook(project, flags):
    project.write("src/app.txt", "two")
    project.sh(LINE, check=True)
    assert not commits(project, *flags)


def test_it_is_a_hit_in_a_pre_push_hook_and_in_a_worktrees_hook(project):
    project.sh("git init -q --bare ../remote; git worktree add -q ../second", check=True)
    for name in ("pre-push", "pre-commit"):
        project.write(f"../hooks/{name}", f"#!/bin/sh\n{LINE}\n")
    project.sh(f"{LINE}; git push -q ../remote main", check=True)
    project.sh(f"cd ../second; {LINE}; git commit -qm next --allow-empty", check=True)
    assert project.runs == 2


def test_a_check_that_looks_at_the_index_hits_only_on_the_same_index(project):
    project.program("grep -c app .git/index")
    project.sh(f"echo two > src/app.txt; git add -A; {LINE}", check=True)
    assert not commits(project)
    project.sh(f"echo three > src/app.txt; {LINE}", check=True)
    assert commits(project, "-a")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")
def test_a_check_that_seeks_one_of_gits_helpers_runs_in_a_hook(project):
    project.program("! command -v $(printf 'g\\151t-daemon')")
    project.sh(LINE, check=True)
    assert project.sh(LINE).stdout.startswith("cached-run: cached")
    assert commits(project)


def test_a_pass_from_gos_own_cache_runs_in_a_hook(project):
    project.program("printf 'ok\\tshop\\t(cached)\\n'")
    assert [project.is_hit() for _ in range(2)] == [False, True]
    project.sh(LINE, check=True)
    assert commits(project)


def test_a_pass_in_a_hook_is_a_hit_in_the_shell_and_a_failure_is_not(project):
    assert commits(project)
    assert project.sh(LINE).stdout.startswith("cached-run: cached")
    project.program('test -z "$GIT_INDEX_FILE"')
    assert commits(project)
    assert project.sh(LINE).returncode == 0


@pytest.mark.parametrize("name", ["GIT_AUTHOR_NAME", "GIT_EDITOR", "HUSKY"])
def test_outside_a_hook_its_variables_count_like_any(project, name):
    project.check()
    assert project.reasons(env={name: "1"})[0].endswith(name)
    assert not project.is_hit(env={name: "1"})


@pytest.mark.parametrize(("program", "runs"), [("vitest", False), ("cat", True), ("check", True)])
def test_huskys_folder_counts_only_where_it_hides_a_program(project, program, runs):
    project.write(f"node_modules/.bin/{program}", f"#!/bin/sh\nprintf x >> '{project.scratch}/runs'\n")
    project.sh(LINE, check=True)
    assert commits(project, hook=HUSKY + LINE) == runs


def test_a_pass_that_needed_huskys_folder_is_none_for_the_shell(project):
    project.program("helper || exit 1")
    project.write("node_modules/.bin/helper", "#!/bin/sh\n")
    assert project.sh(LINE).returncode == 1
    assert commits(project, hook=HUSKY + LINE)
    assert project.sh(LINE).returncode == 1


def test_a_package_script_that_calls_cached_run_hits_under_husky(project):
    project.write("node_modules/.bin/cat", '#!/bin/sh\nexec /bin/cat "$@"\n')
    script = f'PATH="$PWD/node_modules/.bin:$PATH" {LINE}'
    project.sh(script, check=True)
    assert not commits(project, hook=HUSKY + script)


@pytest.mark.parametrize(
    "name",
    ["COLUMNS", "LINES", "TMUX", "SSH_AUTH_SOCK", "CLAUDE_MODEL_ID", "PI_PORT", "RERAN_JOB_ID", "CPATH"],
)
def test_a_variable_that_only_looks_like_a_clients_counts(project, name):
    project.check()
    assert not project.is_hit(env={name: "30"})


@pytest.mark.parametrize(
    "code", ['os.environ["CLAUDE_EFFORT"]', "process.env.CLAUDE_EFFORT", "${CLAUDE_EFFORT}"]
)
def test_a_clients_variable_counts_for_a_project_that_names_it(project, code):
    project.write("src/code", code)
    project.check()
    assert project.is_hit(env={"CLAUDE_PID": "7"})
    assert project.reasons(env={"CLAUDE_EFFORT": "high"}) == ["variable changed: CLAUDE_EFFORT"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")
@pytest.mark.parametrize(
    ("code", "name", "counts"),
    [
        ('get("GIT_AUTHOR_NAME")', "GIT_AUTHOR_NAME", True),
        ('get("GIT_" + kind + "_NAME")', "GIT_AUTHOR_NAME", True),
        ('get(f"GIT_AUTHOR_{part}")', "GIT_AUTHOR_NAME", True),
        ("name.startswith('GIT')", "GIT_EDITOR", True),
        ("/^GIT_/.test(name)", "GIT_EDITOR", True),
        ('get("CODEX_" + "THREAD_ID")', "CODEX_THREAD_ID", True),
        ("\0\x7fELFerrorPROMPTnot set", "PROMPT", True),
        ('get("GIT_SSH"); DIGIT_ = "DIGIT"; # GIT is', "GIT_AUTHOR_NAME", False),
    ],
)
def test_so_does_one_that_a_library_names_in_whole_or_by_its_start(project, code, name, counts):
    project.write("node_modules/used/index.js", code)
    project.write("node_modules/unused/index.js", name)
    project.program("cat node_modules/used/index.js")
    assert [project.is_hit(env={"GIT_PREFIX": ""}) for _ in range(2)] == [False, True]
    reasons = [f"variable changed that node_modules/used/index.js names: {name}"]
    assert project.reasons(env={"GIT_PREFIX": "", name: "1"}) == reasons * counts


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")
@pytest.mark.parametrize(
    ("file", "code", "counts"),
    [
        ("node_modules/plugin/index.js", "process.env.CLAUDE_EFFORT", True),
        ("node_modules/plugin/index.d.ts", "process.env.CLAUDE_EFFORT", False),
        ("eslint.config.js", "Object.keys(process.env)", True),
        ("src/app.js", "Object.keys(process.env)", False),
        ("conftest.py", "os.environ.copy()", False),
    ],
)
def test_for_a_linter_its_plugins_and_settings_are_the_code_that_runs(project, file, code, counts):
    project.write(file, code)
    project.configure("eslint")
    project.program('cat "$(cat src/app.txt)"', name="eslint")
    project.write("src/app.txt", file)
    assert [project.is_hit("eslint") for _ in range(2)] == [False, True]
    assert bool(project.reasons("eslint", env={"CLAUDE_EFFORT": "high"})) == counts


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")
@pytest.mark.parametrize(
    ("code", "name", "counts"),
    [
        ('exec("cd -")', "OLDPWD", True),
        ('exec("ls ~-")', "OLDPWD", True),
        ('rc("claude")', "CLAUDE_EFFORT", True),
        ("offset_cd - 1; cd -P .", "OLDPWD", False),
        ("settings({ claude_effort: 1 })", "CLAUDE_EFFORT", True),
        ('Settings(env_prefix="claude_")', "CLAUDE_EFFORT", True),
        ("prompt()", "PROMPT", False),
    ],
)
def test_so_does_one_that_the_projects_code_uses_under_another_name(project, code, name, counts):
    project.write("src/a.js", code)
    project.program("cat src/a.js")
    project.check()
    assert project.is_hit(env={name: "/usr"}) != counts


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")
@pytest.mark.parametrize(
    ("code", "runs"),
    [
        ("process.env.PATH.split(':')", True),
        ('os.environ["PATH"]', True),
        ("Object.keys(process.env)", True),
        ("for name in os.environ:", True),
        ('execSync("env")', True),
        ('execSync("set")', True),
        ('run(["sh", "-c", "export -p"])', True),
        ('os.environ.get(f"{tool}_{key}")', True),
        ("process.env[name.toUpperCase()]", True),
        ('os.environ.get(f"SHOP_{key}")', False),
        ("show({ ...process.env })", True),
        ("const { argv, env } = process", True),
        ('const { env: all } = require("process")', True),
        ('os.Getenv("GI" + rest)', True),
        ('const {env:all}=require("process")', True),
        ('const process = require("process"); process.env.CI', False),
        ('import running from "node:process"', True),
        ('import process from "node:process"; process.env.CI', False),
        ("secret in os.environ.values()", True),
        ("os.environ.copy()", True),
        ('parse([], { envPrefix: "" })', True),
        ("compgen -e", True),
        ("settings.env({ lowerCase: true })", True),
        ("os.path.expandvars(template)", True),
        ("handlers.read_environ()", True),
        ("Object.values(import.meta.env)", True),
        ("import.meta.env.MODE", False),
        ("Deno.env.toObject()", True),
        ("import os as system; show(system.environ)", True),
        ("from os import path, environ", True),
        ("show(os.Environ())", True),
        ("process.env.CI; process.env?.CI; process.env[name]; 'CI' in process.env", False),
        ("os.environ['CI']; 'CI' in os.environ; patch.dict(os.environ, CI='1')", False),
    ],
)
def test_code_that_looks_through_path_or_all_variables_runs_in_a_hook(project, code, runs):
    project.write("src/a.js", code)
    project.program("cat src/a.js")
    project.sh(LINE, check=True)
    assert commits(project) == runs


@pytest.mark.parametrize("cached", ["env", "another"])
def test_the_command_is_told_its_own_path_as_by_a_shell(project, cached):
    project.configure(cached)
    lines = (f"{start} env </dev/null | grep ^_=" for start in ("", "cached-run run --"))
    bare, wrapped = (project.run("bash", "-c", line).stdout for line in lines)
    assert wrapped == bare != ""


def at_a_terminal(project, line):
    """Returns how often the check has really run."""
    driver = "import pty, sys; pty.spawn(['bash', '-c', sys.argv[1]])"
    project.run(sys.executable, "-c", driver, line, check=True, timeout=60)
    return project.runs


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere `pty.spawn` may never return")
def test_the_terminal_counts_by_its_presence_size_and_modes(project):
    typed = "cached-run run -- check"
    assert at_a_terminal(project, f"{typed}; {typed}") == 1
    assert at_a_terminal(project, f"{typed}; {typed} </dev/null") == 2
    assert at_a_terminal(project, f"{LINE}; stty cols 50; {LINE}") == 3
    assert at_a_terminal(project, f"stty -echo; {LINE}") == 4


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")
@pytest.mark.parametrize(("file", "runs"), [("src/cli.js", 2), ("node_modules/runner/index.js", 1)])
def test_a_pass_at_a_terminal_holds_in_a_hook_unless_the_project_asks_for_one(project, file, runs):
    project.write(file, "process.stdin.isTTY")
    project.program(f"cat {file}")
    project.write("../hooks/pre-commit", f"#!/bin/sh\n{LINE}\n")
    assert at_a_terminal(project, "cached-run run -- check; git commit -qm next --allow-empty") == runs


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")
@pytest.mark.parametrize(("descriptor", "runs"), [(0, 2), (1, 1)])
def test_or_a_library_measures_it(project, descriptor, runs):
    project.write("node_modules/wide.py", f"import os; os.get_terminal_size({descriptor})")
    project.program(f"{sys.executable} -S node_modules/wide.py; true")
    project.write("../hooks/pre-commit", f"#!/bin/sh\n{LINE}\n")
    assert at_a_terminal(project, "cached-run run -- check; git commit -qm next --allow-empty") == runs


def test_a_new_link_on_path_in_each_shell_counts_by_where_it_leads(project):
    def shell(name, version):
        project.write(f"../node/{version}/bin/node", "")
        link = project.scratch / "fnm_multishells" / name
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(project.scratch / "node" / version)
        return {"PATH": f"{link}/bin:{os.environ['PATH']}", "FNM_MULTISHELL_PATH": str(link)}

    shells = [shell("1_17", "22"), shell("2_18", "22"), shell("3_19", "24")]
    assert [project.is_hit(env=env) for env in shells] == [False, True, False]


@pytest.mark.parametrize("own", [{}, {"MANPATH": "/opt/homebrew/share/man:", "CPATH": "/opt/include"}])
@pytest.mark.parametrize(
    "tools", ["/Library/Developer/CommandLineTools", "/Applications/Xcode.app/Contents/Developer"]
)
def test_what_apples_git_sets_for_a_hook_does_not_count(project, own, tools):
    sdk = f"{tools}/SDKs/MacOSX.sdk"
    shim = {"CPATH": "/usr/local/include", "LIBRARY_PATH": "/usr/local/lib", "SDKROOT": sdk} | own
    shim["MANPATH"] = f"{sdk}/usr/share/man:{tools}/usr/share/man:{own.get('MANPATH', '')}"
    project.sh(LINE, check=True, env=own)
    assert not commits(project, env=shim)
    assert commits(project, env=shim | {"CPATH": "/other/include"})
    assert not project.is_hit(env=own | {"SDKROOT": sdk})


def test_the_sandboxs_proxy_does_not_count_but_any_other_does(project):
    def sandboxed(number):
        login = f"srt.call{number}:secret{number}"
        return {
            "SANDBOX_RUNTIME": "1",
            "HTTPS_PROXY": f"http://{login}@localhost:312{number}",
            "all_proxy": f"socks5h://{login}@127.0.0.1:108{number}",
            "RSYNC_PROXY": f"localhost:108{number}",
            "GIT_SSH_COMMAND": f"ssh -o ProxyCommand='socat - PROXY:localhost:%h:%p,proxyport=312{number},"
            f"proxyauth={login}'",
            "CLOUDSDK_PROXY_USERNAME": f"srt.call{number}",
            "CLAUDE_CODE_HOST_HTTP_PROXY_PORT": f"4000{number}",
        }

    assert [project.is_hit(env=sandboxed(number)) for number in (1, 2)] == [False, True]
    assert not project.is_hit(env=sandboxed(3) | {"HTTPS_PROXY": "http://proxy.example:3128"})
    assert [project.is_hit(env={"HTTP_PROXY": f"http://localhost:{port}"}) for port in (1, 2)] == [False] * 2
