import json

import pytest

from cached_run.command import from_argv
from cached_run.config.proposals import pattern_of, propose
from cached_run.config.reading import read_config

SCRIPTS = {
    "test": "jest --watchAll=false",
    "typecheck": "tsc",
    "build": "tsc",
    "dev": "vite",
    "lint": "eslint --fix .",
    "test:watch": "vitest",
    "test:e2e": "x",
    "lint:css": "stylelint /dev/null",
    "test:prefix": "jest prefix",
}


def listed(repo):
    return [item for each in propose(str(repo.path)) if not each.objection for item in each.items]


def left_out(repo):
    return {pattern_of(each.items[0]): each.objection for each in propose(str(repo.path)) if each.objection}


def tools(*names):
    return [{"tool": name} for name in names]


def make(target):
    return [f"make {target}", f"make -j* {target}", f"make -j * {target}", f"make {target} -j*"]


@pytest.mark.parametrize(
    ("files", "proposed"),
    [
        (
            {"package.json": json.dumps({"scripts": SCRIPTS})},
            [
                "npm run test **",
                "npm test **",
                "npm run typecheck **",
                "npm run lint:css **",
                "npm run test:prefix **",
            ],
        ),
        (
            {
                "package.json": '\ufeff{"scripts": {"lint": "x"}}',
                "pnpm-lock.yaml": "",
                "pnpm-workspace.yaml": "",
            },
            ["pnpm run lint **", "pnpm lint **"],
        ),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, []),
        ({"package.json": '{"scripts": 3, "packageManager": null}'}, []),
        (
            {"pyproject.toml": "[tool.ruff]\n", "uv.lock": ""},
            tools("ruff"),
        ),
        (
            {"pyproject.toml": 'dev = ["pytest>=8"]'},
            tools("pytest"),
        ),
        ({"package.json": '{"scripts": {"check": "npm run out", "out": "x deploy"}}'}, []),
        ({"package.json": '{"scripts": {"test": "x", "posttest": "git push"}}'}, []),
        ({"Makefile": "check: out\nout:\n\tx publish\ntest:\n\tcargo test --release"}, make("test")),
        ({"setup.cfg": "[flake8]\nmax-line-length = 100\n"}, tools("flake8")),
        ({"Cargo.toml": ""}, tools("cargo test", "cargo check", "cargo clippy")),
        ({"go.mod": ""}, tools("go test", "go vet")),
        (
            {"Makefile": "check := 1\r\ntest vet: build\r\n\tx >/dev/null\r\nlint:\r\n\tx --fix\r\nup:"},
            [*make("test"), *make("vet")],
        ),
    ],
)
def test_proposals(repo, files, proposed):
    for name, text in files.items():
        repo.write(name, text)
    assert listed(repo) == proposed


@pytest.mark.parametrize(
    ("manager", "covered"),
    [
        ("pnpm", ["pnpm -r test", "pnpm -F a test", "pnpm --filter a run test -t x", "pnpm exec vitest run"]),
        ("npm", ["npm test -w a", "npm -w a test", "npm run test --workspaces", "npx vitest run"]),
        ("yarn", ["yarn workspace a test", "yarn test", "yarn vitest run"]),
        ("bun", ["bun --filter a test", "bun run --filter a test", "bunx vitest run"]),
    ],
)
def test_a_workspace_gets_its_usual_spellings_and_no_inputs(repo, manager, covered):
    repo.write("package.json", json.dumps({"packageManager": f"{manager}@1", "workspaces": ["packages/*"]}))
    repo.write("packages/a/package.json", '{"scripts": {"test": "x", "lint": "x"}}')
    repo.write(
        "packages/b/package.json", '{"scripts": {"lint": "x --fix"}, "devDependencies": {"vitest": "3"}}'
    )
    repo.write("Makefile", "test:\n")
    config = read_config("c.json", json.dumps({"commands": listed(repo)}).encode())
    for line in covered:
        assert config.rule_for(from_argv(line.split())).by_workspace is False, line
    assert config.rule_for(from_argv(["make", "-j4", "test"]))
    assert not any("lint" in rule.pattern for rule in config.rules)


MAKEFILE = """
COMPOSE = docker compose
STAMP = .db-started
test-db-up:
\t$(COMPOSE) up -d db
test-env:
\tpython tools/provision.py
test-all: test-env
\tpytest
test-schema:
\t./tools/schema.sh
test-web:
\tpython -m http.server & pytest
check-version:
\techo 1 > VERSION
test-cache:
\trm -rf ~/.cache/shop
\tpytest
test-slow:
\tpytest tests/integration
test-fast:
\t@rm -rf .coverage
\tpytest -x
ci: test-fast
\t./tools/lint.sh
$(STAMP):
\t$(COMPOSE) up -d
test-stamped: $(STAMP)
\tpytest
with-%:
\t$(COMPOSE) up -d $*
test-queue: with-queue
\tpytest
test-cases:
\tcase $$X in a) pytest;; esac
release:
\ttwine upload dist/*
"""


def test_a_target_is_judged_by_what_it_runs(repo):
    repo.write("Makefile", MAKEFILE)
    repo.write("tools/schema.sh", "#!/bin/sh\npsql -f schema.sql\n")
    repo.write("tools/lint.sh", "#!/bin/sh\nset -e\nruff check\n")
    assert listed(repo) == [*make("test-fast"), *make("ci")]
    assert left_out(repo) == {
        "make test-db-up": "its name says `up`",
        "make test-env": "it runs `python`, which is not known to be a check",
        "make test-all": "it runs `python`, which is not known to be a check",
        "make test-schema": "it runs `psql`, which is not known to be a check",
        "make test-web": "it starts `http.server` in the background",
        "make check-version": "`echo` changes files",
        "make test-cache": "`rm` changes files",
        "make test-slow": "its tests may use a service: it names `integration`",
        "make test-stamped": "it runs `docker`, which starts or stops containers",
        "make test-queue": "it runs `make`, which is not known to be a check",
        "make test-cases": "it runs shell code that is too involved to follow",
    }


def test_a_main_check_is_listed_whatever_its_arguments_and_its_namesakes(project):
    scripts = {"lint": "eslint src e2e dev", "test:types": "tsc --noEmit"}
    project.write("package.json", json.dumps({"workspaces": ["p/*"], "scripts": scripts}))
    project.write("p/a/package.json", '{"scripts": {"test:types": "tsc --watch"}}')
    project.program("true", name="npm")
    (project.path / "cached-run.config.json").unlink()
    printed = project.cli("init", check=True).stdout
    assert '  "npm run test:types **"\n      in p/a, `tsc` keeps running' in printed
    for folder, name, hits in ((".", "lint", True), (".", "test:types", True), ("p/a", "test:types", False)):
        assert [project.is_hit("npm", "run", name, cwd=folder) for _ in range(2)] == [False, hits]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("deploy/docker-compose.test.yml", ""),
        ("compose.yaml", ""),
        ("requirements-dev.txt", "testcontainers"),
        (".env.example", "DATABASE_URL=x"),
        ("src/env.example", "DATABASE_URL=x"),
        (".github/workflows/ci.yml", "jobs:\n  test:\n    services:\n      db:\n"),
        ("tests/conftest.py", "URL = 'postgresql+psycopg://localhost/shop'"),
    ],
)
def test_tests_are_left_out_where_the_project_shows_a_service(repo, file, text):
    repo.write("pyproject.toml", "[tool.pytest]\n[tool.mypy]\n")
    repo.write("package.json", '{"scripts": {"test": "node run.js", "lint": "eslint ."}}')
    repo.write(file, text)
    assert listed(repo) == ["npm run lint **", {"tool": "mypy"}]
    assert list(left_out(repo)) == ["npm run test **", "pytest"]
    assert all(file in reason for reason in left_out(repo).values())


def test_init_does_not_deny_having_seen_a_check_that_it_leaves_out(project):
    project.write("Makefile", "test:\n\tdocker run smoke\n")
    (project.path / "cached-run.config.json").unlink(missing_ok=True)
    printed = project.cli("init").stdout
    assert "No check is sure to be safe to cache" in printed
    assert "Left out" in printed


def test_parts_just_below_the_top_are_found_and_a_namesake_that_acts_is_not_cached(project):
    project.write("Makefile", "test:\n\tpytest\n")
    project.write("deploy/aws/Makefile", "test:\n\tdocker run smoke\n")
    project.write("web/package.json", '{"scripts": {"lint": "cross-env CI=1 eslint ."}}')
    project.write("api/pytest.ini", "[pytest]\n")
    project.write("api/fixtures/broken/package.json", "{")
    project.program("true", name="make")
    (project.path / "cached-run.config.json").unlink()
    printed = project.cli("init", check=True).stdout
    assert '"npm run lint **"' in printed
    assert '{ "tool": "pytest" }' in printed
    for folder, hits in ((".", True), ("deploy/aws", False)):
        assert [project.is_hit("make", "test", cwd=folder) for _ in range(2)] == [False, hits]


@pytest.mark.parametrize("file", ["test_prices.py", "tests/test_prices.py"])
def test_pytest_is_known_by_its_tests_alone(repo, file):
    assert listed(repo) == []
    repo.write(file, "def test_dozen(): ...\n")
    assert listed(repo) == tools("pytest")


def test_a_benchmark_is_no_check(project):
    project.write(
        "package.json", json.dumps({"scripts": {"speed": "vitest bench --run", "test": "vitest run"}})
    )
    patterns = [each.items[0] for each in propose(str(project.path)) if not each.objection]
    assert patterns == ["npm run test **"]
