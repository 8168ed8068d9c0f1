"""Frontmatter in each client's dialect."""

from hypothesis import given
from hypothesis import strategies as st

from rerunner.clients import CLIENTS
from rerunner.setup.frontmatter import read_frontmatter
from tests.rerunner.setup.strategies import prose, yaml


@given(yaml, prose, st.sampled_from(list(CLIENTS.values())))
def test_frontmatter_never_adds_to_the_body(source, body, client):
    text = f"---\n{source}\n---\n{body}"
    front = read_frontmatter(text, client.frontmatter)
    assert text.endswith(front.body)
    assert not (front.error and front.fields)
