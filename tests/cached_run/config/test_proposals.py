import json

import pytest

from cached_run.command import from_argv
from cached_run.config.proposals import propose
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
    "test:prefix": "x",
}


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
    assert propose(str(repo.path)) == proposed


@pytest.mark.parametrize(
    ("manager", "covered"),
    [
        ("pnpm", ["pnpm -r test", "pnpm -F a test", "pnpm --filter a run test -t x", "pnpm exec vitest run"]),
        ("npm", ["npm test -w a", "npm -w a test", "npm run test --workspaces", "npx vitest run"]),
        ("yarn", ["yarn workspace a test", "yarn test", "yarn vitest run"]),
        ("bun", ["bun --filter a test", "bun run --filter a test", "bunx vitest run"]),
    ],
)
def test_a_workspace_gets_its_usual_spellings_and_is_narrowed(repo, manager, covered):
    repo.write("package.json", json.dumps({"packageManager": f"{manager}@1", "workspaces": ["packages/*"]}))
    repo.write("packages/a/package.json", '{"scripts": {"test": "x", "lint": "x"}}')
    repo.write(
        "packages/b/package.json", '{"scripts": {"lint": "x --fix"}, "devDependencies": {"vitest": "3"}}'
    )
    repo.write("Makefile", "test:\n")
    config = read_config("c.json", json.dumps({"commands": propose(str(repo.path))}).encode())
    for line in covered:
        assert config.rule_for(from_argv(line.split())).by_workspace == (" -r " not in line), line
    assert config.rule_for(from_argv(["make", "-j4", "test"]))
    assert not any("lint" in rule.pattern for rule in config.rules)
