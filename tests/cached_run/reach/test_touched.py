"""Whatever a traced run uses counts, though no text spells its name."""

import fcntl
import mmap
import os
import re
import shutil
import sys
import time
from itertools import product

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")


@pytest.fixture
def far(project):
    """A folder that nothing points to."""
    (folder := project.scratch / "away/a/b/c").mkdir(parents=True)
    return folder


@pytest.fixture
def does(project, far):
    """The check runs a script that no text leads to, with `$F` for a path that it has to work out."""

    def make(script, place=far):
        hidden = "".join(f"\\{byte:03o}" for byte in os.fsencode(f"F='{place}'; {script}"))
        project.write("src/script", hidden)
        project.program('eval "$(printf "$(cat src/script)")"')

    return make


@pytest.fixture
def run_beside(project, does):
    """Run a script as the check, and make a change in the project just before it ends."""

    def run(script, change, name="check", **rule):
        project.commit({".gitignore": "*.xml\nhtmlcov/\n.pytest_cache/\n*.gen.ts\ngen/\n"})
        project.sh("echo 1 > nosetests.xml; mkdir htmlcov; touch htmlcov/index.html", check=True)
        does(f"{{ {script}; }} > /dev/null; echo; read _ < '{(gate := project.fifo('gate'))}'")
        project.program('eval "$(printf "$(cat src/script)")"', name=name)
        project.configure({"command": name, **rule}, ignorePaths=[str(gate)])
        with project.start("run", name) as running:
            running.stdout.readline()
            project.sh(change, check=True)
            gate.write_text("\n")
            running.wait()

    return run


WATCHES = "import ctypes; c=ctypes.CDLL(None); c.inotify_add_watch(c.inotify_init(), F.encode() + b'/sub', 2)"
# It lists the folders that it is given, in words that cached-run doesn't take for a test's.
RUNNER = f'{sys.executable} -ISc \'import os, sys; [*map(vars(os)["list" "dir"], sys.argv[1:])]\''


def hits(project, count=2):
    return [project.is_hit() for _ in range(count)]


def python(code):
    return f'{sys.executable} -S -c "import os, sys, tempfile; F = sys.argv[1]; {code}" "$F"'


@pytest.mark.parametrize(
    ("script", "change"),
    [
        ("cat $F/rates", "echo 2 > rates"),
        ("cat $F/rates", "rm rates"),
        ("cat $F/rates", "chmod 0 rates"),
        ("cd $F/sub; cat ../rates", "echo 2 > rates"),
        ("test -e $F/flag", "touch flag"),
        ("test -e $F/no/such/flag", "mkdir -p no/such; touch no/such/flag"),
        ("test -s $F/rates", ": > rates"),
        ("test -d $F/sub", "rm -r sub"),
        ("test -x $F/rates", "chmod +x rates"),
        ("ls $F", "touch new"),
        ("echo $F/*/*.json", "touch sub/new.json"),
        ("find $F -name x", "touch sub/x"),
        ("grep -r 2 $F", "echo 2 > sub/vat"),
        ("cat $F/link", "ln -sf sub/vat link"),
        ("cat $F/link", "echo 2 > rates"),
        ("readlink $F/dead", "ln -sf other dead"),
        ("cat $F/current/vat", "mkdir v2; echo 2 > v2/vat; ln -sfn v2 current"),
        ("cat $F/current/../rates", "echo 2 > rates"),
        ("cat $F/none/../rates", "mkdir none"),
        ("d=$(mktemp -d -p $F); cat $d/../rates; rmdir $d", "echo 2 > rates"),
        ("d=$(mktemp -d); ln -s $F/sub $d/own; cat $d/own/vat; rm -r $d", "echo 2 > sub/vat"),
        ("d=$(mktemp -d); ln -s $F/rates $d/a; mv $d/a $d/b; cat $d/b; rm -r $d", "echo 2 > rates"),
        ("rmdir $F/sub", "rm sub/vat"),
        ("exec 5< $F/sub; cat /proc/self/fd/5/vat", "echo 2 > sub/vat"),
        ("cd $F; cat /proc/self/cwd/rates", "echo 2 > rates"),
        ("cat /proc/self/root$F/rates", "echo 2 > rates"),
        (python(WATCHES), "rm -r sub"),
        (python("[each.is_dir() for each in os.scandir(F + '/sub')]"), "rm sub/vat; mkdir sub/vat"),
        ("$F/tool", "echo 'exit 3' >> tool"),
        ("$F/tool", "ln -sf /bin/false shell"),
        ("PATH=$F:$PATH; cat /dev/null", "cp tool cat"),
        ("echo 1 > $F/sub/log", "rm -r sub"),
        ("echo 1 > $F/new/log", "mkdir new"),
        ("echo 1 > $F/result", "echo 22 > result"),
        ("(sleep 0.01; cat $F/rates) & wait", "echo 2 > rates"),
        (python("import threading; threading.Thread(target=open, args=[F + '/rates']).start()"), "rm rates"),
        (python("os.stat('rates', dir_fd=os.open(F, 0))"), "touch -d yesterday rates"),
    ],
)
def test_a_change_to_what_it_used(project, far, does, script, change):
    prepare = "mkdir sub; echo 1 | tee rates sub/vat; ln -s rates link; ln -s sub current; ln -s gone dead"
    project.sh(
        f"{prepare}; ln -s /bin/sh shell; echo '#!{far}/shell' > tool; chmod +x tool", cwd=far, check=True
    )
    does(f"{{ {script}; }} 2> /dev/null; true")
    assert hits(project) == [False, True]
    project.sh(change, cwd=far, check=True)
    assert not project.is_hit()


@pytest.mark.parametrize("name", ["x" * 250, "jest_helpers", "with space\nand \udcff"])
def test_an_odd_name(project, far, does, name):
    (file := far / name / name).parent.mkdir()
    file.write_text("1")
    does('cat "$F"', file)
    assert hits(project) == [False, True]
    file.write_text("22")
    assert not project.is_hit()


@pytest.mark.parametrize(
    ("script", "change"),
    [
        ("cat $F/rates", "echo 2 > other"),
        ("test -d $F", "touch other"),
        ("ls $F", "echo 2 > rates"),
        ("echo x >> $F/log", "echo another program >> log"),
        ("echo x > $F/out; cat $F/out", "echo 2 > other"),
        ("d=$(mktemp -d -p $F); echo 1 > $d/a; cat $d/a; rm -r $d", "touch other"),
        ("mktemp -p $F", "touch other"),
        ("cat $F/rates; printf 1 > $F/rates", "touch other"),
        ("rm $F/rates; echo 2 > $F/rates; cat $F/rates", "touch other"),
        (python("os.open(F, os.O_RDONLY | os.O_DIRECTORY)"), "touch other"),
    ],
)
def test_a_change_beside_what_it_used_keeps_the_hit(project, far, does, script, change):
    (far / "rates").write_text("1")
    does(script)
    assert not project.is_hit()
    project.sh(change, cwd=far, check=True)
    assert project.is_hit()


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize(
    "script",
    [
        'test ! -e "$F/done" && touch "$F/done"',
        'mkdir "$F/run"',
        'set -C; echo > "$F/lock"',
        'echo x >> "$F/log"; test $(wc -l < "$F/log") = 1',
        'n=$(cat "$F/count"); echo 1$n > "$F/count"; test -z "$n"',
        '(set -C; : > "$F/count"); n=$(cat "$F/count"); echo 1$n > "$F/count"; test -z "$n"',
        'test ! -s "$F/count" && echo x >> "$F/count"',
        'rm "$F/count"',
        'mv "$F/count" "$F/moved"',
    ],
)
def test_a_run_that_would_trip_over_what_it_left_is_not_stored(project, far, does, script, inside):
    place = project.path / "out" if inside else far
    project.write(place / "count", "")
    does(f"{{ {script}; }} 2> /dev/null", place)
    assert [bool(project.check().returncode) for _ in range(2)] == [False, True]


def test_nor_one_that_goes_on_from_its_last_report(project, does):
    project.commit({".gitignore": "coverage.xml\n"})
    does('n=$(cat "$F" 2> /dev/null); echo "1$n" | tee "$F"', project.path / "coverage.xml")
    assert [project.check().stdout for _ in range(3)] == ["1\n", "11\n", "111\n"]


@pytest.mark.parametrize(
    ("before", "script"),
    [
        ("mkdir htmlcov", "rmdir htmlcov"),
        ("true", "mkdir htmlcov"),
        ("mkdir htmlcov; touch htmlcov/a htmlcov/b", "cat htmlcov/a && rm htmlcov/a"),
        ("mkdir htmlcov; touch htmlcov/a htmlcov/b", "rm htmlcov/a"),
        ("mkdir htmlcov; touch htmlcov/a", "mkdir htmlcov/b"),
    ],
)
def test_nor_one_that_makes_or_removes_a_report_that_it_asked_after(project, does, before, script):
    project.commit({".gitignore": "htmlcov/\n"})
    project.sh(before, check=True)
    does(script)
    assert [project.check().returncode for _ in range(2)] == [0, 1]


def test_nor_one_whose_code_asks_how_long_its_log_is(project, far, does):
    project.write("src/log.py", "assert log.tell() < 100")
    does("cat src/log.py >> $F/log")
    assert hits(project, 3) == [False, False, False]


@pytest.mark.parametrize(
    "code", ["os.stat(f).st_atime", "shutil.disk_usage(d).free", "os.loadavg()", "config.option.lf = 1"]
)
def test_nor_one_whose_code_reads_a_gauge(project, does, code):
    project.write("src/gauge.py", code)
    does("cat src/app.txt")
    assert hits(project) == [False, True]
    does("cat src/gauge.py")
    assert hits(project) == [False, False]
    assert "src/gauge.py asks for" in project.reasons()[0]


@pytest.mark.parametrize(("compiled", "stays"), [("other", True), ("gauge.test", False)])
def test_a_module_has_run_only_if_it_or_its_bytecode_was_read(project, does, compiled, stays):
    project.write("src/gauge.test.py", "os.getloadavg()")
    project.write(f"src/__pycache__/{compiled}.cpython-311.pyc", "")
    does(f"test -f src/gauge.test.py; cat src/__pycache__/{compiled}.cpython-311.pyc")
    assert hits(project) == [False, stays]


@pytest.mark.parametrize(
    ("script", "code", "stays"),
    [
        ("grep -r TODO .cache", "", False),
        ("ls -R .cache", "assert len([*os.walk('.')]) < 9", False),
        ("ls -R .cache", "root.rglob('*')", False),
        ("ls -R .cache; cat .cache/*/.gitignore", "root.rglob('*.py')", True),
        ("ls -R src", "root.rglob('*')", True),
    ],
)
def test_nor_one_that_goes_through_our_own_logs(project, does, script, code, stays):
    project.write("src/walk.py", code)
    does(f"cat src/walk.py; {script}; true")
    assert hits(project, 3) == [False, stays, stays]


def test_nor_one_that_writes_over_a_program(project, far, does):
    does("echo > $F/tool", project.write(far / "tool", "#!/bin/sh").parent)
    assert hits(project) == [False, False]


COUNTS = "len(os.listdir(F))"
TRIES = "next(n for n in range(1, 9) if not os.path.exists(f'{F}/export_{n}.csv'))"


@pytest.mark.parametrize(
    ("place", "count"),
    [
        *product(["../apart", "out", "htmlcov", "src/exports"], [COUNTS, TRIES]),
        ("node_modules/.vite", COUNTS),
    ],
)
def test_nor_one_that_numbers_its_file_by_those_that_are_there(project, place, count):
    project.commit({".gitignore": "out/\nhtmlcov/\nnode_modules/\n*.csv\n"})
    project.write(f"{place}/first.html", "")
    code = f"import os; F = '{place}'; print(n := {count}); open(f'{{F}}/export_{{n}}.csv', 'w')"
    project.write("test_a.py", code)
    project.program(f"{sys.executable} -BS test_a.py")
    assert [project.check().stdout for _ in range(4)] == ["1\n", "2\n", "3\n", "4\n"]


@pytest.mark.parametrize("place", ["../apart", "out", "htmlcov"])
def test_nor_one_that_counts_its_own_files(project, does, place):
    project.commit({".gitignore": "out/\nhtmlcov/\n"})
    does('mktemp -p "$F" > /dev/null; ls "$F" | wc -l', project.write(f"{place}/first.html", "").parent)
    assert [project.check().stdout for _ in range(3)] == ["2\n", "3\n", "4\n"]


@pytest.mark.parametrize(
    "script",
    [f"{RUNNER} htmlcov; echo > htmlcov/$$", "rm -r htmlcov; mkdir htmlcov; echo > htmlcov/$$; ls htmlcov"],
)
def test_a_new_file_keeps_the_hit_if_only_a_runner_lists_it_or_the_run_starts_afresh(project, does, script):
    project.commit({".gitignore": "htmlcov/\n"})
    project.write("htmlcov/first.html", "")
    does(script)
    assert hits(project) == [False, True]


def test_a_cache_of_its_own_costs_one_run(project, does):
    does("test -e $F/index || echo 1 > $F/index; cat $F/index")
    assert hits(project, 3) == [False, False, True]


def test_so_does_a_leftover_with_a_new_name_each_time_and_only_once(project, does):
    does(python("tempfile.mkdtemp(prefix='shop-', dir=F)"))
    assert hits(project, 3) == [False, False, True]
    project.write("src/app.txt", "two")
    assert hits(project) == [False, True]
    does("mkdir $F/shop-0")
    assert [project.check().returncode for _ in range(2)] == [0, 1]


@pytest.mark.parametrize("name", ["tmpdatabase", "shop-0000002"])
def test_a_name_that_only_looks_made_up(project, far, does, name):
    does(python("tempfile.mkdtemp(prefix='shop-', dir=F)"))
    assert hits(project, 3) == [False, False, True]
    project.write("test_a.py", f"NAME = '{name}'")
    does(f"mkdir $F/{name}")
    assert [project.check().returncode for _ in range(2)] == [0, 1]


@pytest.mark.parametrize(("code", "stays"), [("home / '.cache' / 'pip'", False), ("pipe", True)])
def test_a_tools_cache_in_which_its_own_code_keeps_something(project, does, home, code, stays):
    project.write("src/state.py", code)
    project.write(home / ".cache/pip/entry", "1")
    does("cat src/state.py; test ! -e ~/.cache/pip/done")
    assert hits(project) == [False, True]
    project.write(home / ".cache/pip/done", "")
    assert project.is_hit() == stays


@pytest.mark.parametrize(("code", "stays"), [('is_dir("src/__pycache__")', False), ("", True)])
def test_or_a_place_there_that_it_spells_and_asks_after(project, does, code, stays):
    project.write("src/own.py", code)
    does("cat src/own.py; test -d src/__pycache__")
    assert hits(project) == [False, True]
    (project.path / "src/__pycache__").mkdir()
    assert project.is_hit() == stays


def test_a_cache_that_it_could_not_write_again(project, does):
    project.commit({".gitignore": ".pytest_cache/\n"})
    record = project.write(".pytest_cache/v/cache/nodeids", "[]")
    does('echo [] > "$F"', record)
    assert hits(project) == [False, True]
    record.chmod(0o444)
    assert not project.is_hit()


@pytest.mark.parametrize("change", ["echo 2 > entry", "rm entry"])
def test_a_file_that_it_read_in_a_tools_cache(project, does, home, change):
    entry = project.write(home / ".cache/pip/entry", "1")
    does('cat "$F"', entry)
    assert hits(project) == [False, True]
    project.sh(change, cwd=entry.parent, check=True)
    assert project.reasons() == [f"a tool's cache was cleared or rewritten: {entry}"]
    project.write("src/app.txt", "one\n")
    assert project.is_hit(), "tools renew their caches for an edit that is then undone"


@pytest.mark.parametrize(
    ("change", "stays"),
    [
        ("touch -d 1970-01-02 app.txt", False),
        ("touch -d tomorrow app.txt", False),
        ("ln app.txt ../../second", False),
        ("echo two > app.txt; git stash -q", True),
        ("sed -i s/one/two/ app.txt; sed -i s/two/one/ app.txt", True),
    ],
)
def test_a_source_file_may_be_written_again_but_not_altered_in_another_way(project, change, stays):
    assert hits(project) == [False, True]
    project.sh(change, cwd="src", check=True)
    assert project.is_hit() == stays


@pytest.mark.parametrize(
    ("script", "name", "stays"),
    [
        ("test $F -nt src/script", "app.txt", False),
        ("test $F -nt src/script; cat $F", "app.txt", False),
        ("test $F -nt src/script", "app.js", False),
        ("test -f $F; cat $F", "app.js", True),
        ("cat $F", "app.txt", True),
        ("gzip < $F | wc", "app.js", False),
        ("git diff-index HEAD", "app.js", False),
    ],
)
def test_a_file_saved_again_counts_for_a_run_that_was_told_its_time(project, does, script, name, stays):
    project.commit({f"src/{name}": "two\n"})
    does(script, f"src/{name}")
    assert hits(project) == [False, True]
    project.write(f"src/{name}", "two\n")
    assert project.is_hit() == stays


@pytest.mark.parametrize(("script", "stays"), [("true", False), ("cat src/a.ts", True)])
def test_or_for_a_compiler_that_left_it_unread(project, script, stays):
    project.commit({"src/a.ts": "two\n"})
    project.configure("tsc")
    project.program(f"test -f src/a.ts; {script}", name="tsc")
    assert [project.is_hit("tsc"), project.is_hit("tsc")] == [False, True]
    project.write("src/a.ts", "two\n")
    assert project.is_hit("tsc") == stays


@pytest.mark.parametrize(
    ("library", "code", "stays"),
    [
        ("node_modules/newer/index.js", "statSync(a).mtimeMs", False),
        ("node_modules/newer/index.js", "const { mtime } = statSync(a)", False),
        ("node_modules/newer/index.js", "const { mtime: written } = statSync(a)", False),
        ("node_modules/newer/index.js", "statSync(a)['mtimeMs']", False),
        ("node_modules/newer/index.js", "statSync(a).size", True),
        ("src/own.py", "*_, written, _ = os.stat(a)", False),
        ("src/own.js", "inspect(statSync(a))", False),
        ("src/own.py", "next(os.scandir(a)).inode()", False),
        ("src/own.js", "statSync(join(a, b)).isFile(); statSync(a).size", True),
        ("node_modules/newer/notes.txt", "statSync(a).mtimeMs", True),
        ("node_modules/newer/fast.node", "\x7fELF\0statx\0", False),
        ("node_modules/vite/index.js", "statSync(a).mtimeMs", True),
        ("../env/lib/python3.12/site-packages/newer.py", "os.stat(a)[ST_MTIME]", False),
        ("../env/lib/python3.12/site-packages/newer.so", "\x7fELF\0stat64\0", False),
        ("../env/lib/python3.12/tarfile.py", "status.st_mtime", False),
        ("../env/lib/python3.12/py_compile.py", "source_stats['mtime']", False),
        ("../env/lib/python3.12/linecache.py", "status.st_mtime", True),
    ],
)
def test_or_that_ran_a_library_which_asks_for_times(project, does, library, code, stays):
    project.commit({"src/app.js": "two\n"})
    project.write(library, code)
    does("test -f src/app.js; cat src/app.js $F", library)
    assert hits(project) == [False, True]
    project.write("src/app.js", "two\n")
    assert project.is_hit() == stays


@pytest.mark.parametrize(("script", "stays"), [("find $F -newer src/script", False), ("test -d $F", True)])
@pytest.mark.parametrize("folder", ["src", "../away/a", "node_modules/.cache/shop"])
def test_a_folders_time_counts_for_a_run_that_goes_by_times(project, does, script, folder, stays):
    project.write("node_modules/.cache/shop/index", "")
    does(script, folder)
    assert hits(project) == [False, True]
    project.sh("touch passing; rm passing", cwd=folder, check=True)
    assert project.is_hit() == stays


@pytest.mark.parametrize(("code", "stays"), [("os.path.getmtime(top)", False), ("", True)])
@pytest.mark.parametrize("folder", [".", "..", ".git"])
def test_a_busy_folders_only_if_its_own_code_asks_for_a_time(project, does, code, folder, stays):
    project.write("src/own.py", code)
    does("cat src/own.py; find $F -maxdepth 0 -newer src/script", folder)
    assert hits(project) == [False, True]
    project.sh("touch passing; rm passing", cwd=project.path / folder, check=True)
    assert project.is_hit() == stays


@pytest.mark.parametrize("code", ["show(await stat(handle))", "readdirp(top, { alwaysStat: true })"])
def test_code_that_keeps_a_status_may_have_that_of_any_file_that_it_opened(project, does, code):
    project.write("src/own.js", code)
    does("cat src/own.js src/app.txt")
    assert hits(project) == [False, True]
    (project.path / "src/app.txt").touch()
    assert not project.is_hit()


@pytest.mark.parametrize(("code", "is_stored"), [("x = 1", True), ("x = 1; x is 1", False)])
def test_a_warning_that_only_the_first_import_gives(project, monkeypatch, code, is_stored):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    project.commit({".gitignore": "__pycache__/\n", "src/app.py": code})
    project.program(f"cd src; {sys.executable} -Sc 'import app'")
    assert hits(project, 3) == [False, is_stored, True]


@pytest.mark.parametrize(("code", "stays"), [("fs.statSync(folder).size", False), ("set.size", True)])
def test_a_folders_size_counts_for_code_that_asks_for_one(project, far, does, code, stays):
    project.write("src/size.js", code)
    does("cat src/size.js; test -d $F")
    assert hits(project) == [False, True]
    project.sh("seq 1000 | xargs touch", cwd=far, check=True)
    assert project.is_hit() == stays


@pytest.mark.parametrize(
    ("code", "change", "stays"),
    [
        ("x = 1", "touch app.py", True),
        ("x is 1", "touch app.py", False),
        ("x = 1", "touch app.txt; rm __pycache__/app.pyc", False),
    ],
)
def test_a_module_that_python_would_compile_anew(project, does, code, change, stays):
    project.commit({".gitignore": "__pycache__/\n", "src/app.py": code})
    project.write("src/__pycache__/app.pyc", "")
    does("cat src/app.py src/__pycache__/app.pyc")
    assert hits(project) == [False, True]
    project.sh(change, cwd="src", check=True)
    assert project.is_hit() == stays


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("second/src/app.txt", "git worktree add -q second"),
        (".claude", "git worktree add -q .claude/worktrees/second"),
        ("coverage.xml", "touch coverage.xml"),
        (".tox/py/log", "mkdir -p .tox/py; touch .tox/py/log"),
        (".git/index.lock", "touch .git/index.lock"),
    ],
)
def test_a_path_that_it_asked_after_counts_though_what_comes_there_is_set_aside(project, does, path, change):
    project.commit({".gitignore": ".cache/\n.tox/\ncoverage.xml\n"})
    does("test -e $F", path)
    assert hits(project) == [False, True]
    project.sh(change, check=True)
    assert not project.is_hit()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root gives files away")
@pytest.mark.parametrize("path", ["src", "src/app.txt", "../away"])
def test_a_new_owner(project, far, does, path):
    does("test -O $F/../../..")
    assert hits(project) == [False, True]
    project.write("src/app.txt", "one\n")
    os.chown(project.path / path, 1234, -1)
    assert not project.is_hit()


@pytest.mark.parametrize("is_traced", [True, False])
@pytest.mark.parametrize(
    "change", ["chmod 700 .shop", "rmdir .shop; touch .shop", "mv .shop a; ln -s a .shop"]
)
def test_the_mode_and_kind_of_a_folder_that_its_code_names(project, home, change, is_traced):
    project.configure({"command": "check", "trace": is_traced})
    project.write("test_a.js", 'statSync(require("os").homedir() + "/.shop")')
    (home / ".shop").mkdir(0o750)
    project.program("test -d ~/.shop")
    assert hits(project) == [False, True]
    project.sh(change, cwd=home, check=True)
    assert not project.is_hit()


def test_or_of_a_tools_cache(project, does, home):
    (cache := home / ".npm/_cacache").mkdir(parents=True)
    does("test -w $F", cache)
    assert hits(project) == [False, True]
    cache.chmod(0o500)
    assert not project.is_hit()


def test_the_link_count_of_a_folder_that_it_only_opened(project, far, does):
    project.write("test_a.py", "os.fstat(folder).st_nlink")
    does("exec 5< $F")
    assert hits(project) == [False, True]
    (far / "sub").mkdir()
    assert not project.is_hit()


def test_an_archiver_goes_by_times(project, does):
    does("tar c src | cksum")
    assert hits(project) == [False, True]
    project.write("src/app.txt", "one\n")
    assert project.reasons() == ["it goes by the times of files, and one was touched"]


def test_an_object_that_git_has_pruned(project, does):
    name = project.sh("echo loose | git hash-object -w --stdin").stdout.strip()
    does(f"git cat-file -e {name}")
    assert hits(project) == [False, True]
    project.git("prune")
    assert project.check().returncode == 1


def test_a_known_tools_cache_and_the_folders_on_its_way_keep_the_hit(project, does, home):
    does("mkdir -p ~/.npm/_logs; ls ~/.npm/_logs; touch ~/.npm/_logs/$$")
    assert not project.is_hit()
    project.sh("rm ~/.npm/_logs/*", check=True)
    assert project.is_hit()


@pytest.mark.parametrize("edited_at", [9.1, 9.3])
def test_an_answer_from_stale_bytecode_ends_when_the_module_is_touched(project, monkeypatch, edited_at):
    monkeypatch.delenv("PYTHONPYCACHEPREFIX")
    project.commit({".gitignore": "__pycache__/\n"})
    project.program(f"cd src; {sys.executable} -S -c 'import rates; raise SystemExit(rates.VAT)'")
    os.utime(module := project.write("src/rates.py", "VAT = 0"), (9.1, 9.1))
    project.run("check", check=True)
    os.utime(next(module.parent.glob("__pycache__/*")), (9.2, 9.2))
    os.utime(project.write(module, "VAT = 1"), (edited_at, edited_at))
    assert [project.check().returncode, project.is_hit()] == [0, True]
    module.touch()
    assert project.check().returncode == 1


def test_an_undone_edit_is_no_hit_if_python_would_run_the_edits_bytecode(project, monkeypatch):
    monkeypatch.delenv("PYTHONPYCACHEPREFIX")
    project.commit({".gitignore": "__pycache__/\n", "src/rates.py": "VAT = 0"})
    project.program(f"cd src; {sys.executable} -S -c 'import rates; raise SystemExit(rates.VAT)'")
    assert hits(project, 3)[-1]
    time.sleep(1.01 - time.time() % 1)
    saved = project.write("src/rates.py", "VAT = 1").stat().st_mtime
    project.run("check")
    os.utime(next((project.path / "src/__pycache__").iterdir()), (saved, saved))
    os.utime(project.write("src/rates.py", "VAT = 0"), (saved, saved))
    assert project.check().returncode == 1


@pytest.mark.parametrize(("use", "stays"), [("test -f", False), ("cat", True)])
def test_mypy_may_pass_over_a_file_that_is_newer_than_its_cache(project, does, use, stays):
    project.commit({".gitignore": ".cache/\n.mypy_cache/\n", "src/rates.py": "VAT = 0"})
    project.write(".mypy_cache/3.11/cache.db", "")
    module = project.write("src/rates.py", "VAT = 1")
    does(f"echo 1<> .mypy_cache/3.11/cache.db; {use} src/rates.py")
    assert hits(project) == [False, True]
    module.touch()
    assert project.is_hit() == stays


def test_a_second_worktree_in_a_folder_that_it_listed(project, does):
    project.git("worktree", "add", "-q", ".worktrees/first")
    does("echo $F/*", ".worktrees")
    assert hits(project) == [False, True]
    project.git("worktree", "add", "-q", ".worktrees/second")
    assert not project.is_hit()


@pytest.mark.parametrize(
    ("name", "stays"), [("v/cache/nodeids", True), ("v/shop/count", False), ("d/a/b", False)]
)
def test_a_value_that_a_test_keeps_in_pytests_cache(project, does, name, stays):
    project.commit({".gitignore": ".cache/\n.pytest_cache/\n"})
    project.write(f".pytest_cache/{name}", "1")
    does("echo $(($(cat $F) + 1)) > $F.new; cat $F.new > $F; rm $F.new", f".pytest_cache/{name}")
    assert hits(project) == [False, stays]


def test_or_among_bytecode(project, does):
    project.commit({".gitignore": ".cache/\n__pycache__/\n"})
    project.write("src/__pycache__/count", "1")
    does("echo $(($(cat $F) + 1)) > $F", "src/__pycache__/count")
    assert hits(project) == [False, False]


@pytest.mark.parametrize(("name", "stays"), [("pytest-3/a", True), ("shared", False)])
def test_or_in_its_temporary_folder(project, does, monkeypatch, name, stays):
    monkeypatch.setenv("TMPDIR", str(project.scratch / "temporary"))
    does('test -s "$F"; true', file := project.write(f"../temporary/pytest-of-ann/{name}", ""))
    assert hits(project) == [False, True]
    file.write_text("1")
    assert project.is_hit() == stays


@pytest.mark.parametrize(("name", "stays"), [("a.cpython-311.pyc", True), ("a.js", False)])
def test_a_new_folder_for_bytecode_counts_if_it_holds_more(project, name, stays):
    project.commit({".gitignore": ".cache/\n__pycache__/\n"})
    assert hits(project) == [False, True]
    project.write(f"src/__pycache__/{name}", "")
    assert project.is_hit() == stays


@pytest.mark.parametrize("new", ["__pycache__/a.pyc", ".ruff_cache/a", ".coverage"])
@pytest.mark.parametrize(("folder", "stays"), [("src", False), (".", True)])
def test_a_new_cache_or_report_in_a_folder_that_a_library_listed(project, folder, new, stays):
    project.configure("pytest")
    project.commit({".gitignore": ".cache/\n__pycache__/\n.ruff_cache/\n.coverage\n"})
    project.program(f"{RUNNER} . src", name="pytest")
    assert [project.is_hit("pytest") for _ in range(2)] == [False, True]
    project.write(f"{folder}/{new}", "")
    assert project.is_hit("pytest") == stays


@pytest.mark.parametrize("change", ["mkdir .ruff_cache", "touch coverage.xml", "rm .coverage"])
@pytest.mark.parametrize(
    ("script", "stays"),
    [("cat node_modules/tidy/a.js", False), ("cat node_modules/mocha/a.js", True), ("echo *", False)],
)
def test_the_top_counts_too_if_more_than_a_runner_may_have_listed_it(project, script, stays, change):
    project.configure("pytest")
    project.commit({".gitignore": ".cache/\n.ruff_cache/\n.coverage\ncoverage.xml\nnode_modules/\n"})
    for name in ("node_modules/tidy/a.js", "node_modules/mocha/a.js", ".coverage"):
        project.write(name, "readdirSync(folder)")
    project.program(f"{RUNNER} .; {script}", name="pytest")
    assert [project.is_hit("pytest") for _ in range(2)] == [False, True]
    project.sh(change, check=True)
    assert project.is_hit("pytest") == stays


@pytest.mark.parametrize(
    ("code", "stays"),
    [
        ("copytree(top, copy)", False),
        ("glob.sync('*')", False),
        ("from os import path, walk", False),
        ('find_spec("htmlcov")', False),
        ("import htmlcov\n", False),
        ("# htmlcov", True),
    ],
)
def test_or_if_code_copies_it_or_imports_from_it(project, code, stays):
    project.configure("pytest")
    project.commit({".gitignore": ".cache/\nhtmlcov/\n", "test_a.py": code})
    project.program(f"{RUNNER} .; cat test_a.py", name="pytest")
    assert [project.is_hit("pytest") for _ in range(2)] == [False, True]
    project.write("htmlcov/index.html", "")
    assert project.is_hit("pytest") == stays


@pytest.mark.parametrize(
    ("code", "stays"),
    [('os.listdir("src")', False), ('filepath.Glob("src/*")', False), ('os.listdir("docs")', True)],
)
def test_a_cache_that_it_left_in_a_folder_that_its_code_lists(project, does, code, stays):
    project.commit({".gitignore": ".cache/\n__pycache__/\n", "test_a.py": code})
    does("mkdir -p $F/__pycache__", "src")
    assert hits(project, 3) == [False, stays, True]


def test_a_run_that_moves_a_folder_away_and_back_is_not_stored(project, far, does):
    (far / "rates").write_text("1")
    does("mv $F $F.aside; cat $F.aside/rates; mv $F.aside $F")
    assert hits(project, 3) == [False] * 3


def test_a_linters_cache_that_was_deleted_and_made_anew(project):
    project.configure("eslint --cache")
    project.commit({".gitignore": ".cache/\n.eslintcache\n"})
    project.write(".eslintcache", "stale")
    project.program("verdicts=$(cat .eslintcache); echo $verdicts > .eslintcache", name="eslint")
    assert [project.is_hit("eslint", "--cache") for _ in range(2)] == [False, True]
    project.sh("rm .eslintcache; echo fresh > .eslintcache", check=True)
    assert not project.is_hit("eslint", "--cache")


def test_a_failure_on_a_stale_index_ends_when_git_renews_it(project, does):
    os.utime(project.path / "src/app.txt", (9, 9))
    does("git diff-index --quiet HEAD")
    assert [project.check().returncode, project.is_hit()] == [1, True]
    project.git("status")
    assert project.check().returncode == 0


def test_an_undone_edit_whose_bytecode_python_would_not_check(project, monkeypatch):
    monkeypatch.delenv("PYTHONPYCACHEPREFIX")
    project.commit({".gitignore": "__pycache__/\n", "src/rates.py": "VAT = 0"})
    project.program(f"cd src; {sys.executable} -S -c 'import rates; raise SystemExit(rates.VAT)'")
    assert hits(project) == [False, True]
    project.write("src/rates.py", "VAT = 1 ")
    project.run(sys.executable, "-m", "compileall", "--invalidation-mode=unchecked-hash", "src", check=True)
    project.write("src/rates.py", "VAT = 0")
    assert project.check().returncode == 1


def test_a_compiler_that_fails_otherwise_once_the_error_is_on_record(project):
    project.configure("tsc")
    project.program("test -s a.tsbuildinfo && exit 1; echo error > a.tsbuildinfo; exit 2", name="tsc")
    assert [project.cli("run", "tsc").returncode for _ in range(2)] == [2, 1]
    assert project.is_hit("tsc")


def test_a_file_that_changes_under_it(project, far, does):
    (far / "rates").write_text("1")
    does(f"cat $F/rates; echo; read _ < '{(gate := project.fifo('gate'))}'")
    project.configure("check", ignorePaths=[str(gate)])
    with project.start("run", "check") as running:
        running.stdout.readline()
        (far / "rates").write_text("22")
        gate.write_text("\n")
        running.wait()
    assert project.reasons() == [f"the last run was not stored: {far}/rates changed while it ran"]


@pytest.mark.parametrize(
    ("script", "change"),
    [
        ("cat nosetests.xml", "rm nosetests.xml"),
        ("cat nosetests.xml", "echo 22 > nosetests.xml"),
        ("test -e coverage.xml", "touch coverage.xml"),
        ("ls htmlcov", "touch htmlcov/new.html"),
    ],
)
def test_or_a_report(project, run_beside, script, change):
    run_beside(script, change)
    assert project.reasons()[0].endswith("changed while it ran")


@pytest.mark.parametrize("is_traced", [True, False])
@pytest.mark.parametrize(
    "change", ["touch coverage.xml", "rm -r htmlcov; mkdir htmlcov; touch htmlcov/new.js"]
)
def test_a_report_that_another_program_makes_once_it_has_searched(project, run_beside, change, is_traced):
    run_beside("ls", change, trace=is_traced)
    assert re.search("report that it may look at added|htmlcov.* changed while it ran", project.reasons()[0])


@pytest.mark.parametrize("script", ["cat src/a.tmp", "echo src/*"])
def test_a_file_that_was_there_only_while_it_looked(project, does, script):
    project.commit({".gitignore": "*.tmp\n"})
    first, second = gates = [project.fifo(name) for name in ("first", "second")]
    does(f"echo; read _ < '{first}'; {script} > /dev/null; echo; read _ < '{second}'")
    project.configure("check", ignorePaths=[*map(str, gates)])
    with project.start("run", "check") as running:
        for change, gate in zip(("touch src/a.tmp", "rm src/a.tmp"), gates, strict=True):
            running.stdout.readline()
            project.sh(change, check=True)
            gate.write_text("\n")
        running.wait()
    assert project.reasons()[0].endswith("src/a.tmp changed while it ran")


@pytest.mark.parametrize("is_traced", [True, False])
@pytest.mark.parametrize("change", ["touch src/b.gen.ts", "mkdir gen; touch gen/a.js"])
def test_or_an_ignored_file_once_a_linter_has(project, run_beside, change, is_traced):
    run_beside("ls -R .", change, name="tsc", trace=is_traced)
    assert "changed while it ran" in project.reasons("tsc")[0]


def test_what_a_compiler_builds_under_another_name_is_its_own(project, run_beside):
    run_beside("d=$(mktemp -d); touch $d/a.js; mv $d gen; touch src/b.gen.ts", "true", name="tsc")
    assert project.reasons("tsc") == []


def test_or_a_cache(project, run_beside):
    run_beside("ls -a", "mkdir .pytest_cache; touch .pytest_cache/README.md", name="eslint")
    assert project.reasons("eslint") == ["file added: .pytest_cache"]


def test_a_report_of_its_own_is_not_another_programs(project, run_beside):
    run_beside("test -d src; echo 2 > nosetests.xml; echo 2 > htmlcov/index.html", "true")
    assert project.reasons() == []


@pytest.mark.parametrize(("code", "stays"), [("//go:embed *.html", False), ("//go:embed page.html", True)])
def test_a_new_report_that_a_compiler_may_embed(project, code, stays):
    project.configure("go vet")
    project.commit({".gitignore": "coverage.html\n", "go.mod": "", "main.go": f"{code}\nvar page string"})
    project.program(f"{RUNNER} .", name="go")
    assert [project.is_hit("go", "vet") for _ in range(2)] == [False, True]
    project.write("coverage.html", "")
    assert project.is_hit("go", "vet") == stays


@pytest.mark.parametrize("call", ["lockf(f, LOCK_SH | LOCK_NB, 1)", "lockf(f, LOCK_SH)", "flock(f, LOCK_SH)"])
def test_a_lock_that_it_tries_or_waits_for(project, far, does, call):
    does(python(f"from fcntl import *; f = open(F); {call}"), far / "data")
    with open(far / "data", "w") as other:
        assert hits(project) == [False, True]
        getattr(fcntl, call[:5])(other, fcntl.LOCK_EX)
        assert project.reasons() == [f"another process has taken or released its lock on {far}/data"]


@pytest.mark.parametrize(
    "script",
    [
        "flock $F/lock flock -n $F/lock true",
        python("from socket import *; a = create_server(('127.0.0.1', 0)); socket().bind(a.getsockname())"),
    ],
)
def test_a_lock_or_a_port_that_was_taken_only_while_it_tried(project, far, does, script):
    project.write(far / "lock", "")
    does(f"{script} 2> /dev/null")
    assert project.check().returncode == 1
    assert "found an address or a lock taken" in project.reasons()[0]


@pytest.mark.parametrize("name", ["rates", "link"])
def test_a_file_that_another_process_can_write_through_its_memory(project, far, does, name):
    (far / "link").symlink_to("rates")
    does(f"cat $F/{name}")
    with open(project.write(far / "rates", "1"), "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        for digit in b"23":
            memory[0] = digit
            assert project.check().stdout == chr(digit)


@pytest.mark.parametrize(
    ("script", "stays"),
    [
        ("cd $F; git var GIT_AUTHOR_IDENT", False),
        ("git log; git var GIT_AUTHOR_IDENT", False),
        ("command -v git", False),
        ("true", True),
    ],
)
def test_a_hooks_variables_count_for_a_run_that_uses_git(project, does, script, stays):
    does(script)
    assert hits(project) == [False, True]
    assert project.is_hit(env={"GIT_PREFIX": "", "GIT_AUTHOR_NAME": "Hook"}) == stays


@pytest.mark.parametrize(
    ("prepare", "script", "change"),
    [
        ("true", "cat /proc/sys/net/core/somaxconn", "echo 77 > /proc/sys/net/core/somaxconn"),
        ("true", "ip -o link show lo", "ip link set lo mtu 1400"),
        ("true", "ip -o link show lo", "ip link set lo promisc on"),
        ("mount -t tmpfs none /sys; echo 1 > /sys/max", "cat /sys/max", "echo 2 > /sys/max"),
        ("mount -t tmpfs none /sys; mkdir /sys/module", "ls /sys/module", "mkdir /sys/module/kvm"),
        ("mount -t tmpfs none $F; cp /bin/echo $F", "$F/echo ran", "mount -o remount,noexec $F"),
        ("mount -t tmpfs none $F", "(mkdir $F/own && rmdir $F/own)", "mount -o remount,ro $F"),
    ],
)
def test_a_setting_of_the_system(project, far, does, prepare, script, change):
    def apart(line):
        return project.run("unshare", "-rnm", "sh", "-ec", f"F='{far}'; {prepare}; {line}")

    if not shutil.which("unshare") or apart(change).returncode:
        pytest.skip("no such change can be made in a namespace here")
    does(f"{script} 2>&1 | tr '\\n' ' '; echo")
    run = "cached-run run --replay -- check"
    first, second, third = apart(f"{run}; {run}; {change}; {run}").stdout.splitlines()
    assert first == second != third
    assert project.runs == 2


def test_the_machines_load_is_no_setting(project, does):
    does("cat /proc/meminfo /proc/stat /proc/uptime /proc/self/status /proc/cpuinfo > /dev/null")
    assert hits(project) == [False, True]


@pytest.mark.parametrize("name", ["a.orig", "b.pyc"])
def test_a_new_file_among_the_bytecode_that_it_searches(project, does, name):
    project.commit({".gitignore": "__pycache__/\n"})
    project.write("src/__pycache__/a.pyc", "")
    does("find src -name '*.orig'")
    assert hits(project) == [False, True]
    project.write(f"src/__pycache__/{name}", "")
    assert not project.is_hit()


@pytest.mark.parametrize(
    "start",
    [
        "nice -n 5",
        "chrt -b 0",
        "trap '' USR1;",
        "exec 7< /dev/null;",
        "7< <(echo 1)",
        "echo 999 > /proc/self/oom_score_adj;",
        pytest.param(
            "setpriv --bounding-set -chown",
            marks=pytest.mark.skipif(os.geteuid() != 0, reason="only root has capabilities to lose"),
        ),
    ],
)
def test_what_it_inherits_from_its_shell(project, start):
    for each in ("", "", start):
        project.sh(f"{each} cached-run run -- check; true", check=True)
    assert project.runs == 2


@pytest.mark.parametrize(("script", "stays"), [('echo 1 > "$1"', True), ('cat "$1"; echo $$ > "$1"', False)])
def test_a_report_outside_that_the_command_names(project, far, script, stays):
    project.program(script)
    words = "check", str(far / "report.json")
    assert [project.is_hit(*words) for _ in range(3)] == [False, stays, stays]
    (far / "report.json").write_text("other")
    assert not project.is_hit(*words)


def test_the_config_can_leave_a_place_out(project, far, does):
    does("echo x >> $F/log; cat $F/log")
    project.configure("check", ignorePaths=[str(far)])
    assert hits(project) == [False, True]


@pytest.mark.parametrize(
    ("file", "look"),
    [
        ("coverage.xml", "test -e"),
        ("coverage/total", "test -e"),
        (".git/MERGE_HEAD", "test -e"),
        (".git/description", "cat"),
        ("node_modules/.cache/app/types.d.ts", "cat"),
        (".tox/marker", "test -e"),
    ],
)
def test_a_path_in_the_project_that_the_snapshot_leaves_out(project, does, file, look):
    project.commit({".gitignore": "coverage*\nnode_modules/\n.tox/\n", "package.json": "{}"})
    project.write("node_modules/.cache/app/other", "1")
    does(f'{look} "$F" 2> /dev/null; true', project.path / file)
    for content in ("1", "22"):
        assert hits(project) == [False, True]
        project.write(file, content)
    assert not project.is_hit()


def test_a_new_file_among_the_reports_that_a_known_tool_lists(project):
    project.configure("pytest")
    project.commit({".gitignore": "coverage/\n", "package.json": "{}"})
    project.write("coverage/a.html", "")
    project.program("ls $(echo egarevoc | rev)", name="pytest")
    assert [project.is_hit("pytest") for _ in range(2)] == [False, True]
    project.write("coverage/b.html", "")
    assert not project.is_hit("pytest")


def test_a_package_of_the_workspace_that_it_reaches(project, does):
    files = {
        "package.json": '{"workspaces": ["packages/*"]}',
        "packages/rates/vat": "1",
        "packages/rates/x": "",
    }
    project.commit(files | {f"packages/{name}/package.json": "{}" for name in ("app", "rates")})
    project.configure({"command": "check", "inputs": "workspace"})
    project.program("cat $(echo ZZXraYesXvat | tr ZXY ./t)")
    assert not project.is_hit(cwd="packages/app")
    project.write("packages/rates/x", "2")
    assert project.is_hit(cwd="packages/app")
    project.write("packages/rates/vat", "22")
    assert not project.is_hit(cwd="packages/app")
