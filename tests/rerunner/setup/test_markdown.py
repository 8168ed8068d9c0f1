"""Headings and code blocks."""

import pytest

from rerunner.setup.markdown import code_lines, headings


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_only_headings_at_the_top_level_count(line_end):
    lines = ["é", "", "# One `a` #", "> # quoted", "", "Two", "---", "```", "# code", "```", "## C#"]
    assert headings(line_end.join(lines)) == [(2, "One `a`"), (5, "Two"), (10, "C#")]


def test_code_is_fenced_or_indented_at_any_depth():
    lines = [
        "text",
        "",
        "    indented",
        "",
        "- item",
        "  ```",
        "  nested",
        "  ```",
        "",
        "`span`",
        "~~~",
        "open",
    ]
    assert code_lines("\n".join(lines)) == {2, 5, 6, 7, 10, 11}
