"""Bytes to text."""

import pytest

from reran_core.errors import UserError
from reran_core.text import decode_lossy, decode_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_text_comes_back_as_it_was_saved(encoding, mark):
    data = f"{mark}a = 'é'\r\n".encode(encoding)
    assert decode_text(data, "a.toml") == decode_lossy(data) == "a = 'é'\r\n"


def test_a_bad_byte_is_located_or_replaced():
    with pytest.raises(UserError, match=r"a\.toml:2: byte 0xe9 is not valid UTF-8"):
        decode_text(b"a\ncaf\xe9\n", "a.toml")
    assert decode_lossy(b"caf\xe9\n") == "caf\ufffd\n"
