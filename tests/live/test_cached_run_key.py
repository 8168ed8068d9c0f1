"""Real tools, with the config that `init` writes: what breaks a check ends its stored run."""

import json
import os
import shutil
from pathlib import Path

import pytest

from benchmarks.trees import npm_tool, python_tools
from reran_core.dispatch.protocol import CACHED_SUMMARY
from tests.support.checked_project import CheckedProject

pytestmark = pytest.mark.live

RUSTUP_HOME = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
SITE = "$(echo .venv/lib/*/site-packages)"
PYTHON = {
    "pyproject.toml": '[dependency-groups]\ndev = ["pytest", "mypy", "ruff"]\n',
    "test_a.py": "from rates import RATE\n\n\ndef test_rate() -> None:\n    assert RATE + 1 == 2\n",
    "../rates/rates.py": "RATE = 1\n",
}
BREAK_PYTHON = "echo 'RATE = \"one\"' > ../rates/rates.py"
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\n[dependencies]\nrates = { path = "../rates" }\n',
    "src/lib.rs": "extern crate rates;\npub const RATE: u8 = rates::RATE;\nfn unused() {}\n",
    "../rates/Cargo.toml": '[package]\nname = "rates"\n',
    "../rates/src/lib.rs": "pub const RATE: u8 = 1;\n",
}
GO = {
    "go.mod": "module shop\ngo 1.21\nrequire a.test/rates v0.0.0\nreplace a.test/rates => ../rates\n",
    "shop.go": 'package shop\nimport "a.test/rates"\nvar Rate int = rates.Rate\n',
    "../rates/go.mod": "module a.test/rates\n",
    "../rates/rates.go": "package rates\nconst Rate = 1\n",
}
TSCONFIG = json.dumps({"compilerOptions": {"noEmit": True, "lib": ["es5"], "types": []}, "files": ["a.ts"]})
PASSING_TEST = "test('passes', () => {});\n"


def scripts(**lines):
    return {"package.json": json.dumps({"scripts": lines})}


ESLINT = {**scripts(lint="eslint ."), "eslint.config.js": "module.exports = [{}];\n"}
LIBRARY = {
    **scripts(test="node --test"),
    "a.test.js": "require('lib');\n",
    "node_modules/lib/package.json": '{"main": "dist/index.js"}',
    "node_modules/lib/dist/index.js": "",
}
# The command, the files, a line that prepares the project, and one that breaks the check.
BREAKS = {
    "an editable install": (
        "python -m pytest",
        PYTHON,
        f"make_venv .venv; echo $PWD/../rates > {SITE}/rates.pth",
        BREAK_PYTHON,
    ),
    "an installed Python package": (
        "python -m pytest",
        PYTHON,
        f"make_venv .venv; mkdir {SITE}/rates; cp ../rates/rates.py {SITE}/rates/__init__.py",
        f"echo 'RATE = 22' > {SITE}/rates/__init__.py",
    ),
    "mypy_path": ("mypy .", {**PYTHON, "mypy.ini": "[mypy]\nmypy_path = ../rates\n"}, "", BREAK_PYTHON),
    "the Python that mypy is told of": (
        "mypy .",
        {**PYTHON, "mypy.ini": "[mypy]\npython_executable = ../env/bin/python\n"},
        "make_venv ../env; cd ../env/lib/*/site-packages; mkdir rates; touch rates/py.typed;"
        "echo 'RATE = 1' > rates/__init__.py",
        "cd ../env/lib/*/site-packages; echo 'RATE = None' > rates/__init__.py",
    ),
    "an environment that a recipe activates": (
        "make test",
        {**PYTHON, "Makefile": "test:\n\t. ../env/bin/activate && python -m pytest\n"},
        "make_venv ../env; cp ../rates/rates.py ../env/lib/*/site-packages",
        "cd ../env/lib/*/site-packages; echo 'RATE = 22' > rates.py",
    ),
    "the user's settings for ruff": (
        "ruff check",
        PYTHON,
        "",
        "mkdir -p ~/.config/ruff; echo 'lint.select = [\"S\"]' > ~/.config/ruff/ruff.toml",
    ),
    "git's global ignore list": (
        "ruff check",
        {**PYTHON, "old.py": "import os\n"},
        "mkdir -p ~/.config/git; echo old.py > ~/.config/git/ignore; git add -f old.py",
        ": > ~/.config/git/ignore",
    ),
    "a Cargo path": ("cargo check", RUST, "", "echo > ../rates/src/lib.rs"),
    "the user's settings for Cargo": (
        "cargo check",
        RUST,
        "",
        "mkdir -p ~/.cargo; echo 'build.rustflags = [\"-Dwarnings\"]' > ~/.cargo/config.toml",
    ),
    "a Go replace": ("go vet ./...", GO, "", "echo 'package rates' > ../rates/rates.go"),
    "a recipe that goes elsewhere": (
        "make test",
        {
            **PYTHON,
            "Makefile": "test:\n\t$(MAKE) -C ../rates\n",
            "../rates/Makefile": "lint:\n\truff check --no-cache\n",
        },
        "",
        "echo 'import os' > ../rates/rates.py",
    ),
    "an installed npm package": ("npm test", LIBRARY, "", "echo 'throw 1' > node_modules/lib/dist/index.js"),
    "the user's settings for npm": ("npm test", LIBRARY, "", "echo node-options=--require=absent > ~/.npmrc"),
    "a package that pnpm links": (
        "pnpm test",
        {**scripts(test="node --test"), "a.test.js": "require('lib');\n", "../lib/index.js": ""},
        'echo \'{"name": "lib"}\' > ../lib/package.json; pnpm add --offline link:../lib',
        "echo 'throw 1' > ../lib/index.js",
    ),
    "settings that tsconfig extends": (
        "npm run typecheck",
        {
            **scripts(typecheck="tsc"),
            "tsconfig.json": TSCONFIG.replace("{", '{"extends": "../shared/base", ', 1),
            "../shared/base.json": "{}",
            "a.ts": "export const same = (a) => a;\n",
        },
        "",
        'echo \'{"compilerOptions": {"strict": true}}\' > ../shared/base.json',
    ),
    "a package above the project": (
        "eslint .",
        {
            "package.json": '{"devDependencies": {"eslint": "*"}}',
            "eslint.config.js": "module.exports = require('rules');\n",
            "../node_modules/rules/index.js": "module.exports = [{}];\n",
        },
        "",
        "echo 'throw 1' > ../node_modules/rules/index.js",
    ),
    "a new report that ESLint meets": (
        "npm run lint",
        ESLINT,
        "",
        "mkdir coverage; echo '(' > coverage/prettify.js",
    ),
    "a test in another worktree": (
        "npm test",
        {**scripts(test="vitest run --globals"), "a.test.js": PASSING_TEST},
        "git add -A; git commit -qm first; git worktree add -q .claude/worktrees/w",
        "echo 'throw 1' > .claude/worktrees/w/a.test.js",
    ),
}


@pytest.fixture(scope="module")
def tools():
    """Installed before a test replaces HOME, which has the user's registry settings."""
    versions = {
        "eslint": "9.39.1",
        "jest": "29.7.0",
        "pnpm": "9.15.9",
        "typescript": "5.9.3",
        "vitest": "3.2.4",
    }
    python = python_tools("pytest==8.4.2", "pytest-cov==7.0.0", "mypy==1.18.2")
    return [python, *(npm_tool(*each) / ".bin" for each in versions.items())]


class RealProject(CheckedProject):
    def prepare(self, command, files, line=""):
        if not shutil.which(program := command.split()[0]):
            pytest.skip(f"{program} is not installed")
        ignored = ".venv/\nnode_modules/\ntarget/\ncoverage/\n.claude/\n__pycache__/\n"
        for name, text in {".gitignore": ignored, **files}.items():
            self.write(name, text)
        self.do(line)
        # A first run writes lock files.
        self.do(command)
        self.cli("init", check=True)

    def do(self, line):
        """An environment from `make_venv` has pytest too."""
        make_venv = """make_venv() {
          tools=$(python -c 'import site; print(site.getsitepackages()[0])')
          python -m venv --without-pip "$1"
          echo "$tools" > "$(echo "$1"/lib/*/site-packages)/tools.pth"
        }"""
        done = self.sh(f"set -e; {make_venv}\n{line}")
        assert done.returncode == 0, done

    def ask(self, command):
        """The exit status, and whether it was a hit."""
        done = self.cli("run", "--", *command.split())
        print(done.stdout, done.stderr)
        return done.returncode, done.stdout.startswith(CACHED_SUMMARY)


@pytest.fixture
def project(repo, tmp_path, tools, monkeypatch):
    monkeypatch.setenv(
        "PATH", os.pathsep.join([f"{repo.path}/.venv/bin", *map(str, tools), os.environ["PATH"]])
    )
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    monkeypatch.setenv("npm_config_update_notifier", "false")
    for name in ("CARGO_HOME", "npm_config_userconfig", "NPM_CONFIG_USERCONFIG", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)
    return RealProject(repo.path, tmp_path.resolve())


@pytest.mark.parametrize("case", BREAKS)
def test_a_pass_ends_with_what_breaks_the_check(project, case):
    command, files, preparing, breaking = BREAKS[case]
    project.prepare(command, files, preparing)
    assert [project.ask(command), project.ask(command)] == [(0, False), (0, True)]
    project.do(breaking)
    status, is_hit = project.ask(command)
    assert (bool(status), is_hit) == (True, False)


def test_go_still_hits_after_an_edit_in_a_worktree_that_git_does_not_ignore(project):
    project.prepare("go vet ./...", {**GO, ".gitignore": ""})
    project.commit()
    assert project.ask("go vet ./...") == (0, False)
    project.do("git worktree add -q .claude/worktrees/feat; echo broken > .claude/worktrees/feat/shop.go")
    assert project.ask("go vet ./...") == (0, True)
    project.do("go vet ./...")


@pytest.mark.parametrize("line", ["vitest run --globals", "jest"])
def test_a_pass_ends_when_the_runner_would_start_with_a_file_that_has_failed(project, line):
    failing = "test('fails if told to', () => expect(process.env.FAIL).toBeUndefined());\n"
    files = {**scripts(test=line), "a.test.js": PASSING_TEST, "b.test.js": failing}
    project.prepare("npm test", files)
    assert [project.ask("npm test") for _ in range(3)][-1] == (0, True)
    project.do("npm test -- b.test")
    assert project.ask("npm test") == (0, True)
    project.do("FAIL=1 npm test -- b.test || true")
    assert project.ask("npm test") == (0, False)


def test_make_goes_by_the_time_of_a_touched_file(project):
    project.prepare("make", {"Makefile": "built: source\n\ttouch built\n", "source": ""})
    project.configure("make -q")
    assert [project.ask("make -q"), project.ask("make -q")] == [(0, False), (0, True)]
    project.do("touch source")
    assert project.ask("make -q") == (1, False)


@pytest.mark.parametrize(
    ("script", "files", "reached"),
    [
        ("node --test", {"app/a.test.js": "require('rates');"}, "rates/index.js"),
        ("node --test", {"app/a.test.js": "require('../docs/a.md');"}, "docs/a.md"),
        (
            "tsc",
            {
                "tsconfig.base.json": '{"compilerOptions": {"paths": {"~r": ["./rates/index.ts"]}}}',
                "app/tsconfig.json": TSCONFIG.replace("{", '{"extends": "../tsconfig.base.json", ', 1),
                "app/a.ts": "import '~r';",
            },
            "rates/index.ts",
        ),
        (
            "vitest run --globals -c ../shared.mjs",
            {
                "shared.mjs": "export default {test: {setupFiles: [`${import.meta.dirname}/rates/up.js`]}};",
                "app/a.test.js": PASSING_TEST,
            },
            "rates/up.js",
        ),
    ],
)
def test_a_workspace_package_that_is_reached_another_way(project, script, files, reached):
    manifests = {
        "package.json": {"workspaces": ["app", "rates", "other"]},
        "app/package.json": {"name": "app", "scripts": {"test": script}},
        "rates/package.json": {"name": "rates"},
        "other/package.json": {"name": "other"},
    }
    files = {**files, reached: "", **{name: json.dumps(each) for name, each in manifests.items()}}
    project.prepare("npm -w app test", files, "npm install --offline --no-audit")
    project.configure({"command": "npm -w app test", "inputs": "workspace"})
    assert project.ask("npm -w app test") == (0, False)
    project.write("other/index.js", "")
    assert project.ask("npm -w app test") == (0, True)
    project.write(reached, "(")
    status, is_hit = project.ask("npm -w app test")
    assert (bool(status), is_hit) == (True, False)
