"""`diff` answers simple input without a slow import. Each such answer must be the library's own."""

import subprocess
import sys
from typing import Any, Literal

import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rerunner.setup.frontmatter import fields_by_line, is_simple
from rerunner.setup.script_uses import parsed_uses, uses_in_line
from rerunner.setup.shapes import Above, Strings, StringTable, Table, msgspec_type, plainly_fits
from rerunner.setup.yaml_values import parse_yaml
from tests.support.setups import build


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


SOUND_SETUP = {
    "CLAUDE.md": "<!-- a note -->\n@AGENTS.md\n",
    "AGENTS.md": "Be brief.\n",
    ".claude/rules/a.md": '---\npaths:\n  - "**/*.md"\n---\nWrap lines.\n',
    ".claude/skills/a/SKILL.md": "---\nname: a\ndescription: Use it (often),\n  and well.\n---\nSteps.\n",
    ".claude/settings.json": {
        "permissions": {"allow": ["Read"], "defaultMode": "plan"},
        "hooks": {
            "Stop": [
                {"hooks": [{"type": "command", "command": 'sh "$CLAUDE_PROJECT_DIR"/a.sh', "timeout": 5}]}
            ]
        },
    },
    ".mcp.json": {"mcpServers": {"a": {"command": "npx", "args": ["a"]}}},
    "a.sh": "true\n",
}


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_diff_of_a_usual_setup_imports_no_slow_library(repo, options):
    build(repo, SOUND_SETUP)
    repo.commit()
    repo.write("AGENTS.md", "Be briefer.\n")
    command = [sys.executable, "-X", "importtime", "-m", "rerunner", "diff", *options]
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
    assert (done.returncode, "Be briefer." in done.stdout) == (0, True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pyromark" in imported
    assert not imported & {"detect_secrets", "markdown_it", "msgspec", "rich", "tree_sitter", "typer", "yaml"}
