"""The types that a client wants in its settings.

msgspec judges a value and words the complaint. Importing it takes a fifth of a `diff`, so a value that is
plainly of its type is not shown to it.
"""

from collections.abc import Mapping
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

# Dotted keys and their types. A key that ends in `!` must be there.
Shape = Mapping[str, Any]
Table = dict[str, Any]
Strings = list[str]
StringTable = dict[str, str]


class Above(NamedTuple):
    """A number above the floor, or a text of more characters. It can't stand inside another type."""

    kind: type
    floor: int


def plainly_fits(value: Any, kind: Any) -> bool:
    """True only if msgspec would accept the value."""
    if isinstance(kind, Above):
        return plainly_fits(value, kind.kind) and (len(value) if kind.kind is str else value) > kind.floor
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Literal:
        return type(value) is str and value in parts
    if origin in (Union, UnionType):
        return any(plainly_fits(value, part) for part in parts)
    if origin is list:
        return type(value) is list and all(plainly_fits(item, parts[0]) for item in value)
    if origin is dict:
        return type(value) is dict and all(plainly_fits(item, parts[1]) for item in value.values())
    if kind is float and type(value) is int:
        return abs(value) < 2**53
    return kind is Any or type(value) is kind


def msgspec_type(kind: Any) -> Any:
    if not isinstance(kind, Above):
        return kind
    from msgspec import Meta

    return Annotated[kind.kind, Meta(min_length=kind.floor + 1) if kind.kind is str else Meta(gt=kind.floor)]
