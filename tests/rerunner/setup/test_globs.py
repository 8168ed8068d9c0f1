"""Globs and gitignore patterns: any text is one, and they mean what they mean to git."""

from hypothesis import given
from hypothesis import strategies as st

from rerunner.setup.globs import Gitignore, expand_braces, path_matcher, split_commas
from tests.rerunner.setup.strategies import globs, reuses_repo


@given(globs, globs)
def test_any_text_is_a_pattern(pattern, path):
    patterns = expand_braces(split_commas(pattern))
    assert len(patterns) <= 1000 + pattern.count(",") + 1
    assert path_matcher(patterns)(path) == any(path_matcher([each])(path) for each in patterns)
    assert Gitignore(patterns).matches(path) == Gitignore([*patterns, *patterns]).matches(path)


names = st.sampled_from(["a", "b", "ab", "a.ts", "b.py"])
steps = names | st.sampled_from(["*", "**", "*.ts", "a*", "?", "[ab]", "[!a]*", "*b*"])
lines = st.tuples(
    st.sampled_from(["", "", "/", "!"]),
    st.lists(steps, min_size=1, max_size=4).map("/".join),
    st.sampled_from(["", "/"]),
).map("".join)


@reuses_repo
@given(
    st.lists(lines, min_size=1, max_size=3),
    st.lists(st.lists(names, min_size=1, max_size=4).map("/".join), min_size=8),
)
def test_gitignore_patterns_mean_what_they_mean_to_git(repo, patterns, paths):
    repo.write(".gitignore", "\n".join(patterns) + "\n")
    ignored = repo.run("git", "check-ignore", "--stdin", stdin="\n".join(paths)).stdout.split()
    assert [path for path in paths if Gitignore(patterns).matches(path)] == ignored


def test_character_classes_and_escapes_mean_what_they_mean_to_git(repo):
    classes = [
        "alnum",
        "alpha",
        "blank",
        "cntrl",
        "digit",
        "graph",
        "lower",
        "print",
        "punct",
        "space",
        "upper",
        "xdigit",
        "future",
    ]
    patterns = [f"[[:{name}:]].py" for name in classes]
    patterns += [
        "[![:digit:]].py",
        "[a[:digit:]_].py",
        "[[:upper:][:digit:]].py",
        "a.py\\ ",
        "a.py  ",
        "\\#.py",
        "[]a].py",
    ]
    paths = [*(f"{character}.py" for character in "1aGg_#] \t~"), "a.py "]
    for pattern in patterns:
        repo.write(".gitignore", f"{pattern}\n")
        ignored = repo.run("git", "check-ignore", "--stdin", "-z", stdin="\0".join(paths)).stdout.split("\0")[
            :-1
        ]
        assert [path for path in paths if Gitignore([pattern]).matches(path)] == ignored, pattern
