import pytest
from hypothesis import given
from hypothesis import strategies as st

from rerunner.runs.command_patterns import commands_in, fits


def runs(pattern, line):
    return any(fits(pattern, argv) for argv in commands_in(line))


@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "git add -A && git commit -m x; git push origin main | tail",
        "echo $(git 'push')",
        "git -C lib -c a=b --no-pager push",
        "GIT_TRACE=1 /usr/bin/git push",
        "timeout 30 env A=1 git push",
        "env -C lib git push",
        "sudo -u me bash -lc 'cd x && git push'",
        "bash <<'END'\ngit push\nEND",
        "eval git push",
        "for r in a b; do git push $r; done",
        "case $x in a) git push;; esac",
        "up() { if true; then git push; fi; }; up",
        "echo a | xargs git push",
        r"find . -name .git -execdir git push \;",
    ],
)
def test_a_command_is_found_wherever_it_stands(line):
    assert runs("git push", line)


@pytest.mark.parametrize(
    "line",
    [
        "echo git push",
        "git commit -m 'git push later'",
        "git commit -m push",
        "git stash push",
        "git pushx",
        "grep -r 'git push' .",
        "cat > notes <<'END'\ngit push\nEND",
        "ls # git push",
        "timeout 5 echo git push",
    ],
)
def test_a_mention_is_no_command(line):
    assert not runs("git push", line)


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("git push --force", "git push origin main --force", "git push --force-with-lease"),
        ("rm -rf", "rm -f -r build", "rm -r build"),
        ("ruff check", "uv run --with ruff ruff check .", "uv run echo ruff check"),
        ("ruff", "python3.12 -m ruff format", "command -v ruff"),
        ("eslint", "pnpm exec eslint .", "pnpm add eslint"),
        ("npm run test:*", "npm run test:unit", "npm run build"),
        ("make  # it's the build", "make all", "cmake"),
        ("curl:*", "curl -s x", "wget x"),
        ("git push:*", "git push origin", "git pull"),
        ("git push *", "git push", "git pull x"),
        ("git push * main", "git push -u origin main", "git push origin dev"),
        ("cat *.env", "cat ./prod.env", "cat env.md"),
        ("scripts/lint.sh", "bash ./scripts/lint.sh", "cat scripts/lint.sh"),
        ("python3 -m pytest", "python -m pytest -q", "python3 -m mypy"),
    ],
)
def test_the_forms_of_a_pattern(pattern, yes, no):
    assert (runs(pattern, yes), runs(pattern, no)) == (True, False)


@given(st.text("ab -'\"();&|\n\\$<{", max_size=20))
def test_a_command_is_found_before_any_rubbish(rest):
    assert runs("git push", f"git push\n{rest}")
