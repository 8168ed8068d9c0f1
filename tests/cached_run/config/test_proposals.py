import json

import pytest

from cached_run.config.proposals import propose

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
            ["pnpm run lint **", "pnpm lint **", "pnpm --filter * lint **"],
        ),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, []),
        ({"package.json": '{"scripts": 3, "packageManager": null}'}, []),
        (
            {"pyproject.toml": "[tool.ruff]\n", "uv.lock": ""},
            [
                "ruff check **",
                "uv run ruff check **",
                "ruff format --check **",
                "uv run ruff format --check **",
            ],
        ),
        (
            {"pyproject.toml": 'dev = ["pytest>=8"]'},
            ["pytest **", "python -m pytest **", "python3 -m pytest **"],
        ),
        ({"package.json": '{"scripts": {"check": "npm run out", "out": "x deploy"}}'}, []),
        ({"package.json": '{"scripts": {"test": "x", "posttest": "git push"}}'}, []),
        ({"Makefile": "check: out\nout:\n\tx publish\ntest:\n\tcargo test --release"}, ["make test"]),
        ({"Cargo.toml": ""}, ["cargo test **", "cargo check **", "cargo clippy **"]),
        ({"go.mod": ""}, ["go test **", "go vet **"]),
        (
            {"Makefile": "check := 1\r\ntest vet: build\r\n\tx >/dev/null\r\nlint:\r\n\tx --fix\r\nup:"},
            ["make test", "make vet"],
        ),
    ],
)
def test_proposals(repo, files, proposed):
    for name, text in files.items():
        repo.write(name, text)
    assert propose(str(repo.path)) == proposed
