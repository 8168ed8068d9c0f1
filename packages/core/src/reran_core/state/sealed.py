"""Storing plain values as bytes that load quickly, with a keyed tag that rejects damaged or foreign ones."""

import marshal
import sys
from _blake2 import blake2b  # What hashlib exports; hashlib itself loads OpenSSL, a tenth of a cache hit.
from typing import Any

_TAG_SIZE = 16
# Part of the tag, so that another format or interpreter finds nothing that it can read.
_FORMAT = f"v1 py{sys.version_info.major}.{sys.version_info.minor}".encode()


def seal(value: Any, secret: bytes) -> bytes:
    """`value` is made of plain tuples, dicts, strings, bytes and numbers."""
    body = marshal.dumps(value)
    return _tag(body, secret) + body


def unseal(data: bytes, secret: bytes) -> Any:
    """None for anything damaged, or sealed with another secret. Such bytes are never decoded."""
    body = memoryview(data)[_TAG_SIZE:]
    return marshal.loads(body) if data[:_TAG_SIZE] == _tag(body, secret) else None


def _tag(body: bytes | memoryview, secret: bytes) -> bytes:
    return blake2b(body, digest_size=_TAG_SIZE, key=secret, person=_FORMAT).digest()
