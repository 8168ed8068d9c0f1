"""Storing plain values as bytes that load quickly, with a keyed tag that rejects damaged or foreign ones."""

import marshal
import sys
from _blake2 import blake2b  # What hashlib exports; hashlib itself loads OpenSSL, a tenth of a cache hit.
from typing import Any

_TAG_SIZE = 16
_EVERY_MINOR = range(11, 40)


def seal(value: Any, secret: bytes) -> bytes:
    """`value` is made of plain tuples, dicts, strings, bytes and numbers."""
    body = marshal.dumps(value)
    return _tag(body, secret, sys.version_info.minor) + body


def unseal(data: bytes, secret: bytes, *, any_python: bool = False) -> Any:
    """None for anything damaged, or sealed with another secret. Such bytes are never decoded.

    Stat signatures may differ between versions of Python, so another version's record needs `any_python`.
    """
    body = memoryview(data)[_TAG_SIZE:]
    minors = (sys.version_info.minor, *(_EVERY_MINOR if any_python else ()))
    is_ours = any(data[:_TAG_SIZE] == _tag(body, secret, minor) for minor in minors)
    return marshal.loads(body) if is_ours else None


def _tag(body: bytes | memoryview, secret: bytes, minor: int) -> bytes:
    return blake2b(body, digest_size=_TAG_SIZE, key=secret, person=b"v1 py3.%d" % minor).digest()
