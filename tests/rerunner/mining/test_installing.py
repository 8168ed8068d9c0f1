import pytest

from rerunner.git import open_tree
from rerunner.mining.installing import lock_state, setup_for

PIP = "python3 -m venv .venv && .venv/bin/python -m pip install -q"
PROJECT = '[project]\nname = "a"\n[project.optional-dependencies]\ndocs = []\ntests = ["x"]\n'
GROUPS = (
    '[dependency-groups]\nbase = ["y>=1"]\ndev = [{include-group = "base"}, {include-group = "dev"}, "z"]\n'
)


@pytest.mark.parametrize(
    ("files", "test", "setup"),
    [
        ({"pyproject.toml": PROJECT}, "tests/test_a.py", f"{PIP} '--editable=.[tests]' pytest"),
        ({"pyproject.toml": GROUPS}, "test_a.py", f"{PIP} 'y>=1' z pytest"),
        (
            {"pyproject.toml": PROJECT, "uv.lock": 'name = "pytest"'},
            "test_a.py",
            "uv sync --frozen --extra=tests",
        ),
        ({"lib/setup.py": "setup()"}, "lib/test_a.py", f"{PIP} --editable=./lib pytest"),
        (
            {"requirements-dev.txt": "", "requirements-docs.txt": ""},
            "test_a.py",
            f"{PIP} --requirement=requirements-dev.txt pytest",
        ),
        ({"pyproject.toml": "[tool.ruff"}, "test_a.py", None),
        ({"package.json": "{}", "package-lock.json": "{}", "pyproject.toml": PROJECT}, "a.test.js", "npm ci"),
        (
            {"pnpm-lock.yaml": "lockfileVersion: '6.0'", "a/package.json": "{}"},
            "a/a.test.ts",
            "npx --yes pnpm@8 install --frozen-lockfile",
        ),
        (
            {"web/package.json": '{"devDependencies": {"a": "1"}}'},
            "web/a.test.ts",
            "(cd web && npm install --no-package-lock)",
        ),
    ],
)
def test_the_setup_goes_by_the_projects_files(repo, stub, files, test, setup):
    stub("uv", "")
    for name, text in files.items():
        repo.write(name, text)
    with open_tree(repo.path, None) as tree:
        assert setup_for(tree, [test]) == setup


def test_without_a_lock_file_the_dependencies_are_the_state(repo):
    def state(text):
        repo.write("pyproject.toml", text)
        repo.write("requirements-docs.txt", text)
        with open_tree(repo.path, None) as tree:
            return lock_state(tree, ["tests/test_a.py"], None)

    assert (
        state(PROJECT + "[tool.ruff]\nfix = true") == state(PROJECT) != state(PROJECT.replace('"x"', '"y"'))
    )
