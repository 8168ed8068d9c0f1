import pytest

from rerunner.git import open_tree
from rerunner.mining.checks import check_for


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({"go.mod": "", "pkg/a_test.go": ""}, "go test ./pkg"),
        ({"lib/Cargo.toml": "", "lib/tests/parse.rs": ""}, "(cd lib && cargo test --test=parse)"),
        (
            {"package.json": '{"devDependencies": {"vitest": "1"}}', "a.test.ts": ""},
            "npx --no vitest run a.test.ts",
        ),
        ({"package.json": "{}", "test/a.js": ""}, "node --test test/a.js"),
        (
            {"src/a/b.py": "", "tests/test_b.py": "def ("},
            "PYTHONPATH=src python3 -m pytest -q tests/test_b.py",
        ),
    ],
)
def test_the_runner_goes_by_the_files(repo, files, check):
    with open_tree(repo.path, repo.commit()) as before, open_tree(repo.path, repo.commit(files)) as after:
        assert check_for(before, after, list(files)[-1:], None) == check
