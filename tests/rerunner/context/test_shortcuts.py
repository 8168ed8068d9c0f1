"""`diff` answers simple input without a slow import. Each such answer must be the library's own."""

from typing import Any, Literal

import msgspec
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rerunner.setup.frontmatter import fields_by_line, is_simple
from rerunner.setup.script_uses import parsed_uses, uses_in_line
from rerunner.setup.shapes import Above, Strings, StringTable, Table, msgspec_type, plainly_fits
from rerunner.setup.yaml_values import parse_yaml


def joined(pieces, most, between=""):
    return st.lists(st.sampled_from(pieces), max_size=most).map(between.join)


YAML_PIECES = [*":#-'\"\\[]{},*&!|>%@`?~<(.$é \t\u00a0", "a", "b c", "1", "1e3", "true", "Null", ": ", " #"]
yaml_lines = st.builds(
    lambda lead, form, text: f"{lead}{form.format(text)}\n",
    st.sampled_from(["k: ", "name: ", "k:", "true: ", "k :", "  ", " ", "- ", "  - ", "   - ", ""]),
    st.sampled_from(["{}", "a{}", '"{}"', "'{}'"]),
    joined(YAML_PIECES, 2),
)


@settings(max_examples=1500)
@given(st.sampled_from(["", "k:\n", "k: a\n"]), st.lists(yaml_lines, max_size=3).map("".join))
@example("k:\n", "  - a\n    - b\n")
@example("k:\n", "  - true\n")
@example("k: a\n", "\n  b\n")
def test_simple_frontmatter_means_the_same_as_yaml(start, rest):
    if is_simple(source := start + rest):
        # Unlike `==`, this tells 1 from true.
        assert repr(fields_by_line(source)) == repr(parse_yaml(source) or {})


SHELL_WORDS = [
    "bash", "python3", "uv run", "env", "timeout", "time", "exec", "cd", "if", "then", "done", "!", "-e", "5",
    "a=b", "./a.sh", "a/b", "a/", "b.py", ".", "$CLAUDE_PROJECT_DIR/a.sh", '"$CLAUDE_PROJECT_DIR"/a.sh',
    "$HOME/a", '"a/b"', ">/dev/null", "/dev/null", "||", ";", "true",
]  # fmt: skip


@settings(max_examples=1000)
@given(joined(SHELL_WORDS, 4, " "))
def test_a_plain_command_runs_the_scripts_that_the_parser_finds(line):
    assert list(uses_in_line(line)) == list(parsed_uses(line))


KINDS = [
    bool, str, int, float, list, list[Any], Table, Strings, StringTable, str | Strings, Literal["a", "b"],
    Literal["a"] | Table, dict[str, bool | Strings | Table], dict[str, list[Table]],
    Above(int, -1), Above(float, 0), Above(str, 0),
]  # fmt: skip
texts = st.sampled_from(["", "a", "c", "\ud800"])
values = st.recursive(
    st.none() | st.booleans() | st.sampled_from([-1, 0, 1, 10**400]) | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=300)
@given(values)
def test_msgspec_accepts_what_plainly_fits(value):
    for kind in KINDS:
        if plainly_fits(value, kind):
            assert msgspec.convert(value, msgspec_type(kind)) is not None
