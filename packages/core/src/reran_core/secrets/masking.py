"""Finding the secrets in a text, and hiding them in output.

Masking is bolder than finding: a value too weak to block a change is still not printed.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from functools import lru_cache
from itertools import islice
from typing import TypeVar, cast

from reran_core.secrets.addresses import in_addresses
from reran_core.secrets.command_lines import in_commands, typed_credentials
from reran_core.secrets.credentials import credentials, lower_in_place
from reran_core.secrets.key_formats import formatted_keys
from reran_core.secrets.plain_words import may_be_password
from reran_core.secrets.random_words import (
    decoded_words,
    in_blocks,
    long_words,
    near_telling_words,
    typed_random_words,
)
from reran_core.secrets.values import (
    HINTED,
    SHORT,
    Secret,
    is_name,
    is_sample,
    is_sample_jwt,
    looks_chosen,
    places_of,
)
from reran_core.secrets.whole_values import SHORT_VALUE, is_part_of_command

T = TypeVar("T")

MASK = "[masked]"

_PIECE = 8  # masking a shorter value everywhere would garble ordinary words
_TELLING_PART = 12  # this much of a longer value is masked too, since a limit may have cut the rest
_MAX_PIECES = 1_000_000


def find_secrets(text: str) -> list[Secret]:
    """The likely secrets in a text, in order and not overlapping."""
    likely = (secret for secret in _scan_file(text) if secret.likely)
    return _merged([secret for secret in likely if not is_sample_jwt(text[secret.start : secret.end])])


def mask(text: str) -> str:
    """Hide whatever looks like a secret by its form or by the words beside it. Lines keep their numbers."""
    return NO_SECRETS.mask(text)


def mask_command(line: str, values: Iterable[str] = ()) -> str:
    """Like `mask`, and it hides `values`, random arguments, and plain words given as a credential too."""
    return _hidden(line, [*_scan_command(line), *_each_place(values, line)], _without_words)


def _each_place(values: Iterable[str], text: str) -> Iterator[Secret]:
    return (Secret(*place.span(), "known", False) for value in values for place in places_of(value, text))


@lru_cache(maxsize=64)
def _scan_command(line: str) -> tuple[Secret, ...]:
    found = (secret for secret in scan(line) if not is_part_of_command(secret, line))
    return (*found, *typed_credentials(line), *typed_random_words(line))


def _without_words(value: str) -> str:
    """What looked like one value may span quotes or a pipe, and the line must still read as it ran."""
    return re.sub(r"""[^\n|&;<>()'"`]+""", MASK, value)


def _without_end(value: str) -> str:
    return (value[:4] if len(value) >= 20 else "") + MASK + "\n" * value.count("\n")


def without_colours(text: str) -> str:
    """Colour codes can stand between a name and its value, and inside a key that a search has matched."""
    return re.sub(r"\x1b\[[0-9;]{0,40}[mK]", "", text) if "\x1b" in text else text


class KnownSecrets:
    """The secret values of a set-up, to be masked wherever else they turn up.

    A value can be printed far from what gave it away: as one item of a list, in another file, in a run's log.
    """

    def __init__(
        self, texts: Iterable[str] = (), values: Iterable[str] = (), words: Iterable[str] = ()
    ) -> None:
        """Collect the secrets in `texts`. Each of `values` is one too, and each of `words` when whole."""
        self._words = frozenset(words)
        self._values = found = {*values, *(value for text in texts for value in _secret_values(text))}
        self._short_values = {value for value in found if _PIECE <= len(value) < _TELLING_PART}
        # Looking up pieces takes the same time however many values there are.
        pieces = (value[at : at + _PIECE] for value in sorted(found) for at in range(len(value) - _PIECE + 1))
        self._pieces = frozenset(islice(pieces, _MAX_PIECES))

    def including(self, values: Iterable[str]) -> "KnownSecrets":
        return KnownSecrets(values=[*self._values, *values], words=self._words)

    def mask(self, text: str) -> str:
        """Like `mask`, and the known values are hidden too. At most four characters of each stay."""
        plain = without_colours(text)
        secrets = [*scan(plain), *self._known_in(plain), *_each_place(self._words, plain)]
        return _hidden(plain, secrets, _without_end) if secrets else text

    def mask_words(self, words: Sequence[str]) -> list[str]:
        """Mask the words of a command, where a flag gives away the word after it."""
        lines = iter(self.mask("\n".join(words)).split("\n"))
        return ["\n".join(islice(lines, word.count("\n") + 1)) for word in words]

    def mask_all(self, value: T) -> T:
        """A copy of nested dicts, lists and named tuples, with every plain string masked."""
        if isinstance(value, str) and not isinstance(value, Enum):
            return cast(T, self.mask(value))
        if isinstance(value, dict):
            return cast(T, {self.mask_all(key): self.mask_all(item) for key, item in value.items()})
        if isinstance(value, list | tuple):
            return cast(T, getattr(value, "_make", type(value))(map(self.mask_all, value)))
        return value

    def _known_in(self, text: str) -> Iterator[Secret]:
        for start, end in self._spans_of_pieces(text) if self._pieces else ():
            parts = (text[at:stop] for at in range(start, end) for stop in range(at + _PIECE, end + 1))
            if end - start >= _TELLING_PART or any(part in self._short_values for part in parts):
                yield Secret(start, end, "known", False)

    def _spans_of_pieces(self, text: str) -> Iterator[tuple[int, int]]:
        for word in re.finditer(rf"\S{{{_PIECE},}}", text):
            start = end = word.start()
            for at in range(word.start(), word.end() - _PIECE + 1):
                if text[at : at + _PIECE] in self._pieces:
                    if at > end or start == end:
                        yield start, end
                        start = at
                    end = at + _PIECE
            yield start, end


def _secret_values(text: str) -> Iterator[str]:
    for secret in _scan_file(text):
        value = text[secret.start : secret.end]
        # The `postgres` of `postgres:postgres@db` is masked there, but is only a word elsewhere.
        if secret.likely or (looks_chosen(value) and not is_name(value)):
            yield value


def _hidden(text: str, secrets: list[Secret], hide: Callable[[str], str]) -> str:
    parts, done = [], 0
    for secret in _merged(secrets):
        parts += [text[done : secret.start], hide(text[secret.start : secret.end])]
        done = secret.end
    return "".join(parts) + text[done:]


def _merged(secrets: list[Secret]) -> list[Secret]:
    """Of overlapping matches, the earlier rule gives the name and all give the extent."""
    merged: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(secret.end, merged[-1].end))
        else:
            merged.append(secret)
    return merged


# Most files are the same on both sides of a change, and for several agents.
@lru_cache(maxsize=4096)
def _scan_file(text: str) -> tuple[Secret, ...]:
    return tuple(scan(text))


def scan(text: str) -> Iterator[Secret]:
    """Everything that is worth masking, in no order."""
    lowered = lower_in_place(text)
    yield from formatted_keys(text)
    yield from in_addresses(text)
    yield from in_commands(text, lowered)
    yield from credentials(text, lowered)
    words = long_words(text)
    yield from near_telling_words(text, lowered, words)
    yield from in_blocks(text, words)
    for start, end, plain in decoded_words(text, words):
        if any(is_real(secret, plain) for secret in scan(plain)):
            yield Secret(start, end, "encoded credential", False)


def is_real(secret: Secret, text: str) -> bool:
    """Whether it is a likely secret, or a plainly named one that is no sample."""
    value = text[secret.start : secret.end]
    if secret.kind == SHORT_VALUE:
        return True
    is_named = secret.kind != HINTED and not is_sample(value)
    if is_named and len(value) < SHORT:
        is_named = secret.kind.startswith("pass") and may_be_password(value)
    return (secret.likely or is_named) and not is_sample_jwt(value)


NO_SECRETS = KnownSecrets()
