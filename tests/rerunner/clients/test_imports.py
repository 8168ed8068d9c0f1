"""Where Claude Code and Gemini CLI find imports."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rerunner.clients.claude_code.imports import read_markdown
from rerunner.clients.gemini.imports import find_mentions
from tests.rerunner.setup.strategies import prose


@given(prose)
def test_a_mention_is_placed_on_a_line_of_the_text(text):
    lines = text.count("\n") + text.count("\r") + 1
    for mention in (*read_markdown(text).mentions, *find_mentions(text)):
        assert mention.target
        assert 1 <= mention.line <= lines


@given(
    st.lists(st.sampled_from(["@a.md", "é @b.md", "> *@a.md*", "x", "", "<!-- c --> @b.md\n"]), max_size=8)
)
def test_each_mention_has_its_own_line(blocks):
    text = "\r\n".join(blocks)
    expected = [number for number, line in enumerate(text.splitlines(), 1) if "@" in line]
    assert [mention.line for mention in read_markdown(text).mentions] == expected


@pytest.mark.parametrize(
    ("before", "imports"),
    [("", False), ("- ", True), ("- a\n\n- ", True), ("- a\n\n  ", True), ("- a\n  - b\n\n  ", False)],
)
def test_a_code_span_imports_only_in_a_list_item(before, imports):
    mentions = read_markdown(f"{before}`see @a.md here`").mentions
    assert [(each.target, each.in_prose) for each in mentions] == [("a.md", False)] * imports
