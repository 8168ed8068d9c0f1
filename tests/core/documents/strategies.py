"""Arbitrary JSON values."""

from hypothesis import strategies as st

KEYS = st.text('ab./"\\é #', max_size=3)
LEAVES = st.booleans() | st.integers(-2, 2) | st.text("a\"'\\\n/,]}#", max_size=4)
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner), max_leaves=12
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=4)
