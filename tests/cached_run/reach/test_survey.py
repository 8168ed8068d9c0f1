"""Places outside the project count wherever the project, its environment or the command points to them."""

import fcntl
import os
import socket
import subprocess
import sys

import pytest

from cached_run.reach.survey import Survey

SITE = ".venv/lib/python3.12/site-packages"


def sees(project, file, *command, **options):
    """Whether an edit of this file ends a run that was a hit."""
    assert [project.is_hit(*command, **options) for _ in range(2)] == [False, True]
    project.write(file, "edited")
    return not project.is_hit(*command, **options)


@pytest.fixture
def rates(project):
    project.write("../rates/Makefile", "")
    project.write("../rates/src/rates.py", "1")
    project.write(".gitignore", ".venv/\ngo.work\nlocal_settings.py\nignored.yml\ninstance/\n")
    project.write(".venv/pyvenv.cfg", "")
    return project.scratch / "rates"


@pytest.mark.parametrize(
    ("link", "text"), [("src/api.ts", 'export * from "./rates"'), ("a.config.cjs", 'require("./rates.py")')]
)
def test_what_a_linked_file_imports_from_its_real_place(project, rates, link, text):
    real = project.write(f"../rates/src/{os.path.basename(link)}", text)
    (project.path / link).symlink_to(real)
    assert sees(project, "../rates/src/rates.py")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (f"{SITE}/rates.pth", "{rates}/src\n"),
        (f"{SITE}/__editable___rates_finder.py", "MAPPING = {'rates': '{rates}/src/rates'}"),
        ("crates/a/Cargo.toml", 'rates = { path = "../../../rates" }'),
        ("go.mod", "replace example.com/rates => ../rates\n"),
        ("go.work", "use (\n\t.\n\t../rates\n)\n"),
        ("mypy.ini", "\ufeff[mypy]\r\nmypy_path = stubs:$MYPY_CONFIG_FILE_DIR/../rates/src\r\n"),
        ("tsconfig.json", '{"paths": {"rates/*": ["../rates/src/*"]}}'),
        ("pom.xml", "<relativePath>../rates</relativePath>"),
        ("Makefile", "CFLAGS = -I{rates}/src\n"),
        ("Makefile", "CFLAGS = -I../rates/src\n"),
        ("setup.cfg", "pythonpath = src/../../rates\n"),
        ("tests/conftest.py", 'sys.path.insert(0, str(Path(__file__).parents[2] / "rates"))'),
        ("tests/test_a.py", 'open(os.path.join(HERE, "..", "..", "rates", name))'),
        ("tests/test_a.py", 'open("../rates/src/rates.py")'),
        (
            "tests/test_a.py",
            'TOP = Path(__file__).resolve().parent.parent.parent\nload(TOP / "rates" / name)',
        ),
        ("tests/test_a.py", 'load(join(dirname(dirname(dirname(abspath(__file__)))), "rates"))'),
        ("test_a.py", 'load(os.path.join(HERE, os.pardir, "rates"))'),
        ("test_a.py", 'load(f"{ROOT.parent}/rates/src/rates.py")'),
        ("src/a.rs", 'read(root.parent().unwrap().join("rates").join("src"))'),
        ("a_test.go", 'top := filepath.Dir(cwd)\nread(filepath.Join(top, "rates"))'),
        ("a.go", "// #cgo CFLAGS: -I../rates/src\n"),
        ("a.c", '# include "../rates/src/rates.py"\n'),
        ("test_a.py", 'NAME = "rates"\nload(ROOT.parent / NAME)'),
        ("bin/tool", '#!/usr/bin/env python\nload(ROOT.parent / "rates")'),
        ("A.java", 'load(root.parent.resolve("rates"))'),
        (".env", "DATABASE=sqlite:///{rates}/src/rates.py"),
        ("tests/files.csv", "name,path\na,{rates}/src/rates.py\n"),
        ("README.md", '>>> load("../rates")'),
        ("ignored.yml", "data: {rates}"),
        ("instance/types/index.d.ts", 'export * from "../../../rates/src/rates"'),
        (f"{SITE}/sitecustomize.py", 'sys.path.append("{rates}/src")'),
        ("instance/config.py", 'DATA = "{rates}"'),
        ("local_settings.py", 'sys.path.append("../rates")'),
        ("tests/test_a.py", 'load(os.environ["RATES"])'),
        ("test/a.js", "const { PORT, RATES } = process.env"),
        ("env.ts", "z.object({ RATES: z.string() }).parse(process.env)"),
        ("settings.py", "class Settings(BaseSettings):\n    rates: Path\n"),
    ],
)
def test_a_dependency_beside_the_project(project, untraced, rates, file, text):
    project.write(file, text.replace("{rates}", str(rates)))
    assert sees(project, "../rates/src/rates.py", env={"RATES": str(rates)})


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("README.md", "See ../rates"),
        ("setup.cfg", "# once in ../rates\n"),
        (".claude/settings.json", '{"additionalDirectories": ["../rates"]}'),
        (".eslintrc.json", '{"patterns": ["../*", ".."]}'),
        ("Makefile", "all:\n\tcd build && cmake ..\n"),
        ("parse.py", 'if part in ("..", "/", "/tmp", "~/.config", "/usr/lib"): pass'),
        ("src/a.py", 'load(HERE.parent / "rates.js", "rates")'),
        ("bump.config.ts", "const status = /^.. (.+)$/, pair = /(..)/"),
        ("src/a/b.js", "import '../rates'"),
    ],
)
def test_what_only_looks_like_one(project, rates, file, text):
    project.write("src/rates.js", "")
    project.write(file, text)
    assert not sees(project, "../rates/src/rates.py")


@pytest.mark.parametrize("recipe", ["$(MAKE) -C ../rates", "cd .. && $(MAKE) -C rates", "sh bin/all.sh"])
def test_a_recipe_or_a_script_that_goes_there(project, rates, recipe):
    project.configure("make test")
    project.write("Makefile", f"test:\n\t@check\n\t{recipe}\n")
    project.write("bin/all.sh", 'cat "$(dirname "$0")/../../rates/src/rates.py"')
    project.write("../rates/Makefile", "all:\n\t@! grep -q edited src/rates.py\n")
    project.cli("run", "make", "test")
    project.write("../rates/src/rates.py", "edited")
    assert not project.is_hit("make", "test")


@pytest.mark.parametrize(
    "env",
    [
        {"PYTHONPATH": "x:../rates/src"},
        {"NODE_PATH": "{}"},
        {"CPPFLAGS": "-O2 -I{}"},
        {"CC": "{}/src/rates.py"},
        {"MY_PROJECT_ROOT": "{}"},
        {"NLTK_DATA": "{}"},
        {"DATABASE_URL": "sqlite:///{}/src/rates.py"},
        {"TOOL_CONFIG": "{}/src/rates.py"},
    ],
)
def test_a_variable_that_holds_a_search_path(project, rates, env):
    assert sees(
        project, "../rates/src/rates.py", env={name: value.format(rates) for name, value in env.items()}
    )


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pytest.ini", "pythonpath = ..\n"),
        ("test/a.js", 'readdirSync(join(__dirname, "..", ".."))'),
        ("tests/a.py", "sys.path.append(str(Path(__file__).parents[2]))"),
    ],
)
def test_the_folder_above_the_project_as_a_search_path(project, rates, file, text):
    project.configure("check", ignorePaths=["../runs"])
    project.write("../runs", "")
    project.write(file, text)
    assert sees(project, "../rates/src/rates.py")


@pytest.mark.parametrize(
    "code",
    [
        'load(Path.home() / "fixtures" / name)',
        'load(os.path.join(os.path.expanduser("~"), "fixtures"))',
        'load((Path("~") / "fixtures").expanduser())',
        'load(f"{Path.home()}/fixtures/a.json")',
        'home, _ := os.UserHomeDir()\nload(filepath.Join(home, "fixtures"))',
    ],
)
def test_a_folder_at_home_that_code_goes_to(project, untraced, home, code):
    project.write("test_a.py", code)
    assert sees(project, project.write(home / "fixtures/a.json", ""))


@pytest.mark.parametrize(
    ("named", "file", "counts"),
    [
        (".cache/shop", ".cache/shop/rates.json", True),
        (".cache/shop/rates.json", ".cache/shop/rates.json", True),
        (".shop/cache", ".shop/cache/rates.json", True),
        (".cache/tagged", ".cache/tagged/CACHEDIR.TAG", False),
    ],
)
def test_data_that_code_keeps_in_a_cache(project, home, named, file, counts):
    project.write("test_a.py", f'load("~/{named}")')
    assert sees(project, project.write(home / file, "")) == counts


def test_a_folder_from_one_file_and_a_name_from_another(project, untraced, rates):
    project.write("tests/paths.py", "TOP = HERE.parent")
    project.write("tests/unit/test_a.py", 'load(TOP / "rates")')
    assert sees(project, "../rates/src/rates.py")


@pytest.mark.parametrize("code", ['load(ROOT.parent / "rates")', 'load("../rates")'])
def test_a_name_that_the_project_has_too(project, untraced, rates, code):
    project.write("rates/__init__.py", code)
    assert sees(project, "../rates/src/rates.py")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")
def test_with_a_trace_no_guess_leads_the_search_through_the_projects_neighbours(project, rates):
    project.write("../rates/src/rates.py", 'open("../../other/a.py")')
    project.write("../other/a.py", "")
    project.write(
        "test_a.py", 'open("../rates/Makefile"); sys.path += ["../rates"]; load(ROOT.parent / "other")'
    )
    assert not sees(project, "../other/a.py")


def test_a_report_that_code_only_looks_for(project):
    project.write(".gitignore", "coverage.xml\n")
    project.write("test_a.py", 'if Path("coverage.xml").exists(): pass')
    assert sees(project, "coverage.xml")


@pytest.mark.parametrize(
    ("code", "stays"),
    [
        ("getmtime(built)", False),
        ("filecmp.cmp(a, b)", False),
        ("os.listxattr(built)", False),
        ('subprocess.run(["make", "-q"])', False),
        ('run("[ built -nt source ]", shell=True)', False),
        ('run(["ls", "-t"])', False),
        ("assert built.owner() == me", False),
        ("getsize(built)", True),
    ],
)
def test_the_times_of_files_count_where_code_asks_for_one(project, code, stays):
    project.write("test_a.py", code)
    project.check()
    project.write("src/app.txt", "one\n")
    assert project.is_hit() == stays


def test_gits_state_in_a_dependency_where_code_starts_git(project, rates):
    project.sh("git init -q ../rates", check=True)
    project.write("test_a.py", 'run("git -C ../rates describe")')
    assert sees(project, "../rates/.git/refs/tags/v1")


def test_a_program_that_cargo_has_built_beside_the_project(project, rates):
    for name in ("CACHEDIR.TAG", ".rustc_info.json", "debug/rates"):
        project.write(f"../rates/target/{name}", "")
    project.write("test_a.py", 'RATES = "../rates"')
    assert sees(project, "../rates/target/debug/rates")


def test_rows_that_a_database_file_does_not_hold_yet(project):
    project.write("../dev.db", "")
    project.write("test_a.py", 'connect("../dev.db")')
    assert sees(project, "../dev.db-wal")


def test_a_socket_that_goes_away(project, monkeypatch):
    project.configure({"command": "check", "cacheWithServers": True})
    project.write("test_a.py", 'connect("../db.sock")')
    # A socket's whole path may be too long to bind.
    monkeypatch.chdir(project.scratch)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("db.sock")
    assert [project.is_hit(), project.is_hit()] == [False, True]
    os.unlink("db.sock")
    assert not project.is_hit()


def test_a_name_two_folders_up(project, untraced):
    project.write("test_a.py", 'load(ROOT.parent.parent / "two-up")')
    assert sees(project, project.write("../../two-up/a.txt", ""))


def test_an_environment_in_a_tools_cache_and_its_libraries_settings(project, home):
    package = project.write(".tox/py/lib/python3.12/site-packages/plot/a.py", "")
    env = {"VIRTUAL_ENV": str(project.path / ".tox/py")}
    assert sees(project, package, env=env)
    assert sees(project, home / ".config/plot/plotrc", "check", "again", env=env)


@pytest.mark.parametrize("file", [".cache/plot/model.bin", "plot_data/a.txt", "plugins/a.py", ".gitlocal"])
def test_what_an_installed_library_finds_at_home(project, home, rates, file):
    project.write(f"{SITE}/plot_hub/__init__.py", "")
    project.write(home / ".gitconfig", "[include]\npath = .gitlocal\n").with_name(".gitlocal").touch()
    env = {"VIRTUAL_ENV": str(project.path / ".venv"), "PLOT_PLUGINS": str(home / "plugins")}
    project.write(home / file, "")
    assert [project.is_hit(env=env) for _ in range(2)] == [False, True]
    project.write(home / file, "# edited")
    assert not project.is_hit(env=env)


def test_a_module_that_is_downloaded_after_a_failure(project, home):
    project.configure("go")
    project.program("false", name="go")
    project.write("go.sum", "a.io/lib v1.0.0 h1:x=\n")
    assert sees(project, home / "go/pkg/mod/a.io/lib@v1.0.0/a.go", "go")


def test_a_file_that_only_the_failure_names(project):
    project.program('cat "$(dirname "$PWD")/$(echo DATA | tr A-Z a-z)"')
    assert sees(project, "../data")


def test_a_folder_that_only_the_failure_names(project):
    project.write("../data/old", "")
    project.program('echo "nothing in $(dirname "$PWD")/$(echo DATA | tr A-Z a-z)"; false')
    assert sees(project, "../data/new")


def test_what_a_script_on_path_reads_when_code_starts_it(project, home):
    project.program(". ~/lib/common.sh", name="helper")
    project.write("test_a.py", 'os.system("helper go")')
    assert sees(project, project.write(home / "lib/common.sh", ""))


def test_data_outside_that_the_first_run_makes(project):
    project.program("test -e ../rates.json || cp src/app.txt ../rates.json")
    assert not project.is_hit()
    assert sees(project, "../rates.json")


def test_the_packages_that_tox_installs_for_its_run(project):
    package = ".tox/py/lib/python3.12/site-packages/lib.py"
    project.configure("tox")
    project.write(".gitignore", ".tox/\n")
    project.program(f"mkdir -p {os.path.dirname(package)}; echo $$ > {package}", name="tox")
    assert not project.is_hit("tox")
    assert sees(project, package, "tox")


def test_a_folder_that_the_command_names(project, rates):
    project.cli("run", "check", "../rates")
    project.write("../rates/src/__pycache__/rates.pyc", "")
    project.write("../rates/.git/index", "")
    assert project.is_hit("check", "../rates")
    project.write("../rates/src/new.py", "")
    assert project.reasons("check ../rates") == [f"file that it can reach added: {rates}/src/new.py"]


@pytest.mark.parametrize(
    "files",
    [
        {"Cargo.toml": 'path = "../a"', "../a/Cargo.toml": 'path = "../base"'},
        {"ruff.toml": 'extend = "../a/ruff.toml"', "../a/ruff.toml": 'extend = "../base/x.toml"'},
        {"ruff.toml": 'extend = "../base/ruff.toml"', "../base/ruff.toml": 'extend = "x.toml"'},
        {"a.js": "import '../base/lib/index'", "../base/lib/index.js": "", "../base/package.json": "{}"},
        {"a.js": 'import "../my lib/a.js"', "../my lib/a.js": "import '../base/x.toml'"},
        {"Cargo.toml": 'path = "../ws/a"', "../ws/a/Cargo.toml": "", "../ws/Cargo.toml": 'path = "../base"'},
        {".env": "DATA=../my lib\n", "../my lib/a.js": "import '../base/x.toml'"},
        {"a.py": 'run("../base/gen.sh")', "../base/gen.sh": 'cat "$(dirname "$0")/x.toml"'},
        {"a.py": 'run("../gen.py")', "../gen.py": "import util", "../util.py": 'load("base/x.toml")'},
        {"../go.work": "use ./base\n"},
        {"../.cargo/config.toml": 'patch = { path = "base" }'},
    ],
)
def test_what_was_found_is_followed_in_turn(project, untraced, files):
    for name, text in {**files, "../base/x.toml": ""}.items():
        project.write(name, text)
    assert sees(project, "../base/x.toml")


def test_a_dependency_that_arrives_or_a_link_that_is_moved(project):
    project.write("go.mod", "replace rates => ../rates")
    project.check()
    for version in "12":
        project.write(f"../rates-{version}/go.mod", "")
    for version in "12":
        project.sh(f"ln -sfn rates-{version} ../rates", check=True)
        assert [project.is_hit(), project.is_hit()] == [False, True]


@pytest.mark.parametrize(
    ("tool", "file", "counts"),
    [
        ("cargo", "{home}/.cargo/config.toml", True),
        ("cargo", "{home}/.rustfmt.toml", True),
        ("cargo", "{home}/.cargo/.package-cache", False),
        ("cargo", "{home}/.npmrc", False),
        ("pnpm", "{home}/.npmrc", True),
        ("mypy", "{home}/.config/mypy/config", True),
        ("ruff", "{home}/Library/Application Support/ruff/ruff.toml", True),
        ("unheard", "{home}/.unheardrc.json", True),
        ("unheard", "../moved/config.toml", True),
        ("unheard", "../.editorconfig", True),
        ("unheard", "../notes.txt", False),
    ],
)
def test_a_tools_own_settings_outside(project, home, tool, file, counts):
    project.configure("sh all.sh")
    project.program("true", name=tool)
    project.write("all.sh", f"{tool} check")
    file, env = file.format(home=home), {"UNHEARD_HOME": str(project.scratch / "moved")}
    assert sees(project, file, "sh", "all.sh", env=env) == counts
    project.write(file, "edited again")
    assert project.is_hit("sh", "all.sh", env=env) != counts


def test_a_script_on_path_that_the_check_starts_by_itself(project):
    project.program("true", name="helper")
    assert sees(project, "../stubs/helper")


@pytest.mark.parametrize(
    ("file", "code", "counts"),
    [
        ("test_a.py", 'subprocess.run(["helper", "-v"])', True),
        ("test_a.py", 'import subprocess\nwords = [\n    "helper",\n]', True),
        ("a.js", "execSync(`helper ${name}`)", True),
        ("a_test.go", 'exec.CommandContext(ctx, "helper")', True),
        ("test_a.py", 'import subprocess\nfor tool in ("other", "helper"): start(tool)', True),
        ("test_a.py", 'start(os.environ["TOOL"])', True),
        ("tools.json", '{"formatter": "helper"}', True),
        ("test_a.py", 'print("helper")', False),
    ],
)
def test_the_packages_of_a_program_that_code_starts(project, file, code, counts):
    program = project.write("../global/node_modules/helper/cli", "")
    program.chmod(0o755)
    (project.scratch / "stubs/helper").symlink_to(program)
    project.write(file, code)
    assert sees(project, project.write(program.with_name("lib.js"), ""), env={"TOOL": "helper -v"}) == counts


def test_the_settings_of_a_program_that_code_starts(project, home):
    project.program("true", name="helper")
    project.write("test_a.py", 'os.system("helper go")')
    assert sees(project, home / ".helperconfig")


def test_the_compiler_behind_a_wrapper_that_no_recipe_names(project):
    real = project.write(project.scratch / "toolchain/gcc", "")
    real.chmod(0o755)
    project.program(f'exec {real} "$@"', name="cc")
    project.write("a.c", "#include <stdio.h>\n")
    assert sees(project, real)


@pytest.mark.parametrize(
    "assignment", ["PREFIX ?= $(HOME)/.local", 'export PREFIX="$HOME/.local"', "PREFIX := ~/.local"]
)
def test_a_path_that_starts_with_the_projects_own_variable(project, home, assignment):
    project.write("config.mk", assignment)
    project.write("Makefile", "CFLAGS = -I$(PREFIX)/include")
    assert sees(project, project.write(home / ".local/include/a.h", ""))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists its locks")
@pytest.mark.parametrize("file", ["out/lock", "src/app.txt", "../away/app.bolt"])
@pytest.mark.parametrize("first", ["held", "free"])
def test_a_lock_that_another_process_takes_or_releases(project, file, first):
    project.program(f"flock -n {file} true")
    with open(project.write(file, "")) as other:
        for state in (first, "free" if first == "held" else "held"):
            fcntl.flock(other, fcntl.LOCK_EX if state == "held" else fcntl.LOCK_UN)
            assert project.check().returncode == (state == "held")
            assert project.is_hit() == (state == "free")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists its processes")
def test_a_worker_that_dies_and_leaves_its_pid_file(project):
    project.configure({"command": "check", "trace": False})
    project.program('kill -0 "$(cat worker.pid)"')
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as worker:
        project.write("worker.pid", f"{worker.pid}\n")
        assert [project.is_hit(), project.is_hit()] == [False, True]
    assert project.check().returncode == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists its addresses")
def test_a_network_that_is_lost(project):
    if project.sh("unshare -rn ip link set lo up").returncode:
        pytest.skip("no network namespace can be made here")
    project.write("test_a.py", "connect(address)")
    run = "cached-run run -- check"
    project.run("unshare", "-rn", "sh", "-c", f"ip link set lo up; {run}; {run}; ip addr flush lo; {run}")
    assert project.runs == 2


@pytest.mark.parametrize("how", ["editable", "search path"])
@pytest.mark.parametrize("file", ["VERSION", "templates/a.txt"])
def test_the_rest_of_a_project_whose_source_folder_is_imported(project, how, file):
    source = project.write("../away/rates/src/rates/__init__.py", "").parents[1]
    project.write("../away/rates/pyproject.toml", "")
    project.write(f"../away/rates/{file}", "")
    if how == "editable":
        project.write(f"{SITE}/rates.pth", f"{source}\n")
    env = {"PYTHONPATH": str(source)} if how == "search path" else {}
    assert sees(project, f"../away/rates/{file}", env=env)


def test_a_file_that_a_linked_package_finds_from_the_top_of_its_repository(project, untraced):
    code = 'const top = path.resolve(__dirname, "../.."); read(path.join(top, "assets", "v"), "utf8")'
    package = project.write("../away/mono/packages/rates/index.js", code).parent
    project.write("../away/mono/assets/v", "")
    project.write("node_modules/a/index.js", "")
    (project.path / "node_modules/rates").symlink_to(package)
    assert sees(project, "../away/mono/assets/v")


@pytest.mark.parametrize(
    ("name", "text", "variable", "flag"),
    [
        ("dev.work", "use ../../rates\n", "GOWORK", ""),
        ("dev.mod", "replace example.com/rates => ../rates\n", "GOFLAGS", "-modfile="),
    ],
)
def test_gos_manifests_under_other_names(project, rates, name, text, variable, flag):
    file = project.write(f"../away/go/{name}", text).resolve()
    assert sees(project, "../rates/src/rates.py", env={variable: f"{flag}{file}"})


@pytest.mark.parametrize("words", [["--settings", "out/ci.rules"], ["-rules=out/ci.rules"]])
def test_what_a_file_points_to_that_an_option_names(project, rates, words):
    project.write(".gitignore", "out/\n")
    project.write("out/ci.rules", "search ../rates/src\n")
    assert sees(project, "../rates/src/rates.py", "check", *words)


def test_a_new_file_with_the_inode_of_one_that_was_locked(project):
    """A file system may give a deleted file's inode to the next new file. A move does so for certain."""
    gate = project.fifo("gate")
    project.program(f"echo; read _ < '{gate}'")
    project.configure("check", ignorePaths=[str(gate)])
    with open(project.write("../away/old", "x")) as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        with project.start("run", "check") as running:
            running.stdout.readline()
            fcntl.flock(other, fcntl.LOCK_UN)
            os.replace(other.name, project.scratch / "runs")
            gate.write_text("\n")
            assert running.wait(60) == 0
    assert project.reasons() == []


@pytest.mark.parametrize(
    ("code", "file"),
    [
        ("readFileSync('node_modules/.cache/gen/a')", "node_modules/.cache/gen/a"),
        ('join(root, "node_modules", ".cache", "gen")', "node_modules/.cache/gen/a"),
        ('assert cache.get("k/v", 1) == 1', ".pytest_cache/v/k/v"),
        ('os.walk("tests/fx")', "tests/fx/.pytest_cache/f"),
        ('os.walk("tests/fx")', "tests/fx/node_modules/.cache/deep/f"),
    ],
)
def test_a_file_that_code_reads_from_a_tools_cache(project, code, file):
    project.write("test_a.py", code)
    project.write("tests/fx/a", "")
    project.write("tests/fx/node_modules/a/index.js", "")
    project.write("node_modules/a/index.js", "")
    assert sees(project, file)
    project.write(file, "")
    assert sees(project, file)


@pytest.mark.parametrize("name", ["coverage.xml", ".coverage"])
def test_a_report_in_a_folder_that_a_test_lists(project, name):
    project.configure("pytest")
    project.program("echo *; cat tests/fx/* tests/fx/.cov*; true", name="pytest")
    project.write(".gitignore", "coverage.xml\n.coverage")
    project.write("tests/test_a.py", 'Path("tests/fx").iterdir()')
    project.write("tests/fx/a", "")
    assert sees(project, "coverage.xml", "pytest")
    project.write("coverage.xml", "another")
    assert project.is_hit("pytest")
    (project.path / "coverage.xml").unlink()
    assert not project.is_hit("pytest")
    for text in ("1", "22"):
        project.write(f"tests/fx/{name}", text)
        assert [project.is_hit("pytest") for _ in range(2)] == [False, True]


@pytest.mark.parametrize(("file", "counts"), [("email/text.py", True), ("site-packages/a.py", False)])
def test_the_standard_library_of_an_environments_python(project, file, counts):
    project.write("../venv/pyvenv.cfg", f"home = {project.scratch}/python/bin\n")
    module = project.write(f"../python/lib/python3.12/{file}", "")
    assert sees(project, module, env={"VIRTUAL_ENV": f"{project.scratch}/venv"}) == counts


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists its sockets")
@pytest.mark.parametrize("kind", ["server", "file"])
def test_a_change_during_the_run_that_is_undone_after_it(project, rates, kind):
    began, go = project.fifo("began"), project.fifo("go")
    project.program(f'if [ -n "$(cat {project.scratch}/wait)" ]; then echo > {began}; read _ < {go}; fi')
    unseen = [str(path) for path in (began, go, project.write("../wait", "yes"))]
    project.configure({"command": "check", "trace": False}, ignorePaths=unseen)
    new = project.scratch / "rates/src/new.py"
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        project.write("test_a.py", f'PORT = {server.getsockname()[1]}; load("../rates/src")')
        with project.start("run", "check") as running:
            began.read_text()
            server.listen() if kind == "server" else new.touch()
            go.write_text("\n")
            assert running.wait() == 0
    new.unlink(missing_ok=True)
    project.write("../wait", "")
    assert "the last run was not stored" in project.reasons()[0]
    assert [project.is_hit(), project.is_hit()] == [False, True]


def test_a_search_outside_that_takes_too_long_leaves_the_check_uncached(project, rates, monkeypatch):
    monkeypatch.setattr("cached_run.reach.survey._LONGEST_SEARCH_OUTSIDE_S", 0)
    project.write("test_a.py", 'load("../rates/src")')
    done = project.check()
    assert (done.stdout, "its paths lead on too far" in done.stderr) == ("fine\n", True)


def test_the_modules_beside_a_lone_file_above_the_project(project):
    project.write("tests/a.rs", '#[path = "../../outer.rs"] mod outer;')
    project.write("../outer.rs", "pub mod inner;")
    assert sees(project, project.write("../inner.rs", ""))


def test_the_rest_of_the_tools_caches_stays_out(project):
    project.write("test_a.py", 'os.walk("."); SKIP = [".mypy_cache", ".ruff_cache"]')
    project.write(".mypy_cache/3.11/a.json", "")
    assert not sees(project, ".mypy_cache/3.11/a.json")
    project.write(".pytest_cache/v/cache/nodeids", "")
    assert [project.is_hit(), project.is_hit()] == [False, True]


def test_a_plugin_that_shuffles_once_it_is_installed(project, rates):
    project.configure("pytest **")
    project.program("true", name="pytest")
    project.write(f"{SITE}/pytest_randomly/__init__.py", "")
    assert [project.is_hit("pytest") for _ in range(2)] == [False, False]
    project.write("../pytest.ini", "[pytest]\naddopts = -p no:randomly\n")
    assert "pytest-randomly is installed" in project.cli("explain", "pytest").stdout
    assert [project.is_hit("pytest", "-p", "no:randomly") for _ in range(2)] == [False, True]


@pytest.mark.parametrize("folder", ["lib/site_perl", "local/share/perl", "local/lib/x86_64-linux-gnu/perl"])
def test_the_modules_that_cpan_installs(project, folder):
    perl = project.write(project.scratch / "usr/bin/perl", "")
    project.write("../stubs/prove", f"#!{perl}\n").chmod(0o755)
    assert sees(project, project.write(f"../usr/{folder}/5.36/Lib.pm", ""), "check", "prove")


@pytest.mark.parametrize("had", [".hypothesis/constants/1f", ".hypothesis/examples/1f/2e", ".env"])
@pytest.mark.parametrize("script", ["true", "mkdir -p .hypothesis; cd .hypothesis; mkdir -p constants"])
def test_a_failing_example_that_another_run_saves(project, had, script):
    project.program(script)
    project.write(".gitignore", ".hypothesis/\n")
    project.write(had, "")
    assert sees(project, ".hypothesis/examples/1f/3d")


@pytest.mark.parametrize("said", ["0.01s", "(cached)"])
@pytest.mark.parametrize("change", ["date > $F/testexpire.txt", "rmdir $F/00", "touch src/app.txt"])
def test_what_ends_gos_own_answer_ends_ours(project, home, said, change):
    project.configure("go test")
    project.program(f"printf 'ok  \\tshop\\t{said}\\n'", name="go")
    (home / ".cache/go-build/00").mkdir(parents=True)
    assert [project.is_hit("go", "test") for _ in range(2)] == [False, True]
    project.sh(f"F=~/.cache/go-build; {change}", check=True)
    assert project.is_hit("go", "test") == (said != "(cached)")


def test_a_later_miss_follows_a_files_pointers_without_reading_it_again(project, rates, monkeypatch):
    project.write("tests/test_a.py", 'load("../../rates/src")')
    project.check()
    read = Survey.read

    def read_anew(survey, files, folder):
        assert not folder.endswith("/tests")
        return read(survey, files, folder)

    monkeypatch.setattr(Survey, "read", read_anew)
    project.write("src/app.txt", "two")
    assert sees(project, "../rates/src/rates.py")


def test_a_folder_that_moves_up_may_point_outside_from_there(project, rates):
    project.write("rates/src/rates.py", "")
    project.write("a/tests/test_a.py", 'load(here, "../../rates/src")')
    project.check()
    project.sh("mv a/tests tests", check=True)
    assert sees(project, "../rates/src/rates.py")


def test_a_report_that_code_finds_by_a_glob(project):
    project.write(".gitignore", "htmlcov/\n")
    project.write("test_a.py", 'sizes(Path().glob("html*/index"))')
    assert sees(project, project.write("htmlcov/index", ""))


def test_a_branch_that_code_reads_though_this_run_did_not(project):
    project.write("a_test.go", 'os.ReadFile(".git/HEAD")')
    assert [project.is_hit() for _ in range(2)] == [False, True]
    project.git("checkout", "-qb", "topic")
    assert not project.is_hit()


def test_a_git_hook_that_code_looks_for(project):
    project.write("test_a.py", 'assert exists(".git/hooks/pre-push")')
    assert sees(project, ".git/hooks/pre-push")


def test_a_package_installed_for_the_user_on_macos(project, home):
    assert sees(project, home / "Library/Python/3.13/lib/python/site-packages/lxml/__init__.py")
    project.write(home / "Library/Python/3.13/lib/python/site-packages/other.py", "")
    assert not project.is_hit()


@pytest.mark.parametrize("how", ["shebang", "shim", "variable"])
def test_the_packages_of_a_python_outside(project, how):
    prefix = project.scratch / "pyenv/versions/3.12.1"
    package = project.write(prefix / "lib/python3.12/site-packages/lib/core.py", "")
    project.write(prefix / "pyvenv.cfg", "home = /usr/bin")
    project.write(prefix / "bin/tool", f"#!{prefix}/bin/python\n").chmod(0o755)
    (prefix / "bin/python").symlink_to(sys.executable)
    project.write("../pyenv/shims/tool", "#!/bin/sh\n").chmod(0o755)
    folder = {"shebang": f"{prefix}/bin", "shim": f"{project.scratch}/pyenv/shims", "variable": "/none"}[how]
    env = {"PATH": f"{os.environ['PATH']}:{folder}", "VIRTUAL_ENV": str(prefix) if how == "variable" else ""}
    assert sees(project, package, "check", "tool", env=env)


@pytest.mark.parametrize(
    ("tool", "lock", "text", "file"),
    [
        ("go", "go.sum", "a.io/Lib v1.0.0 h1:x=\n", "go/pkg/mod/a.io/!lib@v1.0.0/a.go"),
        (
            "cargo",
            "Cargo.lock",
            'name = "a"\nversion = "1.0.0"\nsource = ""',
            ".cargo/registry/src/x/a-1.0.0/a.rs",
        ),
        ("cargo", "Cargo.lock", 'source = "git+a#1234567f"', ".cargo/git/checkouts/a-1/1234567/a.rs"),
        ("cargo", "Cargo.lock", "", ".rustup/toolchains/stable/lib/rustlib/components"),
        ("npm", "package.json", "{}", ".node_modules/a/index.js"),
        ("npx", "package.json", "{}", ".npm/_npx/1f/package-lock.json"),
        ("mvn", "pom.xml", "", ".m2/repository/a/1-SNAPSHOT/a.jar"),
        (
            "poetry",
            "pyproject.toml",
            'name = "a_b"',
            ".cache/pypoetry/virtualenvs/a-b-1/lib/python3.9/site-packages/a/b.py",
        ),
    ],
)
def test_packages_in_a_tools_store(project, home, tool, lock, text, file):
    project.configure(tool)
    project.program("true", name=tool)
    project.write(lock, text)
    assert sees(project, project.write(home / file, ""), tool)


def test_a_variable_that_names_too_wide_a_place_is_named(project):
    said = project.cli("explain", "check", env={"PYTHONPATH": "/"}).stdout
    assert "in the variable PYTHONPATH, it names /, which is too wide" in said


@pytest.mark.parametrize(
    ("runner", "top", "program", "file"),
    [
        ("uvx", ".cache/uv/environments-v2/1f/2e", "bin", "lib/python3.12/site-packages/a.py"),
        ("uvx", ".local/share/uv/tools/lint", "bin", "lib/python3.12/site-packages/a.py"),
        ("npx", ".npm/_npx/1f/node_modules", ".bin", "lint/index.js"),
    ],
)
def test_a_tool_that_its_runner_has_fetched(project, home, runner, top, program, file):
    project.configure(f"{runner} *")
    project.program("true", name=runner)
    project.write(home / top / program / "lint", "")
    assert sees(project, project.write(home / top / file, ""), runner, "lint@1.0.0")
    assert not sees(project, home / top / file, runner, "other@1.0.0")


@pytest.mark.parametrize(
    ("folder", "tool", "counts"),
    [(".corpus", "check", True), (".nvm", "check", True), (".nvm", "mypy", False)],
)
def test_a_large_folder_that_only_code_mentions(project, home, folder, tool, counts):
    project.configure(tool)
    project.program("true", name=tool)
    for number in range(1001):
        file = project.write(home / folder / "texts" / str(number), "")
    project.write("tests/test_a.py", f'load(expanduser("~/{folder}"))')
    assert sees(project, file, tool) == counts


@pytest.mark.parametrize(
    ("code", "file"),
    [
        ('existsSync(resolve("..", "local.json"))', "../local.json"),
        ('existsSync(join(homedir(), ".shop/a/b.json"))', "{home}/.shop/a/b.json"),
        ('existsSync(join(dirname(root), "corpus"))', "../corpus/a.txt"),
        ('user_config_dir("shop")', "{home}/.config/shop/a.toml"),
        ('dir, _ := os.UserCacheDir()\nread(dir, "shop")', "{home}/.cache/shop/a.json"),
        ('APP = "shop"\ndirs::data_dir().join(APP)', "{home}/.local/share/shop/a.json"),
        ("load(appFolder())", "{home}/.config/my project/config.toml"),
        ('const top = tmpdir()\nexistsSync(join(top, "shop.lock"))', "../temp/shop.lock"),
        ('const top = join(homedir(), ".config")\nload(join(top, "shop"))', "{home}/.config/shop/a.json"),
        ('existsSync(".git/MERGE_HEAD")', ".git/MERGE_HEAD"),
        ('(Path(".git") / "MERGE_HEAD").exists()', ".git/MERGE_HEAD"),
        ("netrc()", "{home}/.netrc"),
        ("readdirSync(__dirname)", "test/.DS_Store"),
        ("folder.iterdir()", "test/__pycache__/a.pyc"),
        ('existsSync(join(tmpdir(), "shop.lock"))', "../temp/shop.lock"),
    ],
)
def test_a_file_that_code_looks_for_and_that_comes_later(project, untraced, home, code, file):
    project.write("test/a.js", code)
    (home / ".config").mkdir(exist_ok=True)
    temporary = project.write("../temp/other", "").parent.resolve()
    assert sees(project, file.format(home=home), env={"TMPDIR": str(temporary)})


@pytest.mark.parametrize("file", ["../settings/clippy.toml", "../builds/CACHEDIR.TAG", "../real-runner"])
def test_what_cargo_is_sent_to(project, file):
    project.configure("cargo")
    project.program("true", name="cargo")
    project.program(f"exec {project.scratch}/real-runner", name="wrapper")
    project.write(".cargo/config.toml", 'runner = "wrapper"')
    project.write(file, "").chmod(0o755)
    env = {"CLIPPY_CONF_DIR": f"{project.scratch}/settings", "CARGO_TARGET_DIR": "../builds"}
    assert sees(project, file, "cargo", env=env)


@pytest.mark.parametrize("how", ["variable", "setting", "link"])
@pytest.mark.parametrize(("crate", "counts"), [("own", True), ("fetched", False)])
def test_another_checkouts_build_in_a_folder_that_cargo_shares(project, home, how, crate, counts):
    builds = project.scratch / "builds"
    project.configure("cargo")
    project.program("true", name="cargo")
    project.write("Cargo.lock", 'name = "own"\nversion = "1"\n\nname = "fetched"\nversion = "1"\nsource = ""')
    project.write(builds / "CACHEDIR.TAG", "")
    project.write(builds / "debug/.cargo-lock", "")
    stamp = project.write(builds / f"debug/.fingerprint/{crate}-1f/invoked.timestamp", "")
    if how == "setting":
        project.write(home / ".cargo/config.toml", f'[build]\ntarget-dir = "{builds}"')
    elif how == "link":
        (project.path / "target").symlink_to(builds)
    env = {"CARGO_TARGET_DIR": str(builds)} if how == "variable" else {}
    assert sees(project, stamp, "cargo", env=env) == counts


@pytest.mark.parametrize("program", ["debug/tool", "debug/examples/tool"])
def test_a_program_that_cargo_builds_outside_the_project(project, program):
    project.configure("cargo")
    project.program("true", name="cargo")
    project.write("../builds/CACHEDIR.TAG", "")
    project.write("../builds/debug/examples/other", "")
    assert sees(project, f"../builds/{program}", "cargo", env={"CARGO_TARGET_DIR": "../builds"})


def test_cargos_own_folder_counts_once_another_worktree_could_build_there(project):
    project.configure("cargo")
    project.program("true", name="cargo")
    project.commit({".gitignore": "target/\n", "Cargo.lock": 'name = "own"\nversion = "1"\n'})
    project.write("target/debug/.cargo-lock", "")
    stamp = project.write("target/debug/.fingerprint/own-1f/invoked.timestamp", "")
    assert not sees(project, stamp, "cargo")
    project.git("worktree", "add", "-q", "../other")
    assert sees(project, stamp, "cargo")


def test_touching_a_file_makes_cargo_run(project):
    project.configure("cargo")
    project.program("true", name="cargo")
    assert [project.is_hit("cargo") for _ in range(2)] == [False, True]
    os.utime(project.path / "src/app.txt", (1, 1))
    assert not project.is_hit("cargo")


@pytest.mark.parametrize(
    ("code", "holds"),
    [('run(["git", "init"])', False), ('getenv("GIT_INDEX_FILE")', False), ('run(["git", "log"])', True)],
)
def test_a_pass_holds_for_a_git_hook_unless_its_variables_may_matter(project, code, holds):
    project.write("tests/test_a.py", code)
    project.check()
    assert project.is_hit(env={"GIT_INDEX_FILE": ".git/index"}) == holds


def test_what_cannot_be_followed_is_not_cached_and_explain_says_why(project, home):
    project.write("mypy.ini", f"mypy_path = {os.path.relpath('/', project.path)}")
    assert [project.is_hit(), project.is_hit()] == [False, False]
    assert (
        "result:  uncached\n  it names /, which is too wide a place" in project.cli("explain", "check").stdout
    )


def test_a_file_on_a_higher_descriptor_counts(project):
    project.program("cat <&3")
    for text in ("one", "one", "other"):
        if project.runs == 0 or text == "other":
            project.write("../data", text)
        assert project.sh("cached-run run --replay check 3<../data").stdout == text
    assert project.runs == 2


@pytest.mark.parametrize("start", ["..", "{scratch}"])
def test_what_an_outside_module_imports_in_turn_though_it_is_yet_to_come(project, start):
    project.write(
        "src/a.ts", f'import "{start}/shared/a"'.replace("..", "../..").format(scratch=project.scratch)
    )
    project.write("../shared/a.ts", 'export * from "../other/b"')
    assert sees(project, "../other/b.ts")
    project.check()
    project.write("../other/b.ts", "edited again")
    assert not project.is_hit()


def test_the_packages_of_an_environment_outside_count_but_are_not_read_for_paths(project):
    project.configure({"command": "check", "trace": False})
    project.write("../env/pyvenv.cfg", "")
    project.write("../env/lib/python3.12/site-packages/lib/setup.cfg", f"data = {project.scratch}/far/a/b")
    project.write("../far/a/b", "")
    project.write("settings.toml", 'environment = "../env"')
    assert not sees(project, "../far/a/b")
    project.write("../env/lib/python3.12/site-packages/lib/a.py", "")
    assert not project.is_hit()
