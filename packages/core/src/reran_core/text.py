"""Turning the bytes of a file into text: UTF-8 or UTF-16, without its byte order mark. Line ends stay."""

import os

from reran_core.errors import UserError


def decode_text(data: bytes, file: str | os.PathLike[str]) -> str:
    """Raises a UserError that names the file and the line if the bytes are not valid text."""
    try:
        return data.decode(_encoding_of(data))
    except UnicodeDecodeError as error:
        raise UserError(
            f"byte 0x{error.object[error.start]:02x} is not valid UTF-8",
            remedy="Save the file as UTF-8.",
            file=file,
            line=error.object.count(b"\n", 0, error.start) + 1,
        ) from None


def decode_lossy(data: bytes) -> str:
    """Never raises: bytes that are not valid text become U+FFFD."""
    return data.decode(_encoding_of(data), "replace")


def _encoding_of(data: bytes) -> str:
    import json  # A cache hit loads this module with `files`, and decodes nothing.

    return json.detect_encoding(data)
