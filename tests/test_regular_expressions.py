"""What the source's regular expressions must avoid on the oldest Python that it supports."""

import re

from tests.support.repo import CHECKOUT

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_group_is_repeated_possessively():
    """Before 3.11.5, as on Debian 12, `(?:ab?c)*+` matches `a`. `(?>(?:ab?c)*)` is right everywhere."""
    files = list(CHECKOUT.glob("packages/*/src/**/*.py"))
    assert files
    assert [file.name for file in files if POSSESSIVE_GROUP.search(file.read_text())] == []
