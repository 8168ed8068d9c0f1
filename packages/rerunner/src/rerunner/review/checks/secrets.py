"""Finding and masking credentials. Nothing here uses the network.

Masking is bolder than finding: a value too weak to block a change is still not printed.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

from rerunner.review.checks.credentials import credentials
from rerunner.review.checks.key_formats import formatted_keys
from rerunner.review.checks.known_secrets import known_spans, remember
from rerunner.review.checks.secret_values import Secret, is_name, looks_chosen


def find_secrets(text: str) -> list[Secret]:
    """The likely secrets in a text, in order and not overlapping."""
    return _merged([secret for secret in _scanned(text) if secret.likely])


def remember_secrets(texts: Iterable[str], values: Iterable[str] = ()) -> None:
    """From now on, `mask` hides these values and the secrets in these texts wherever they stand."""
    found = list(values)
    for text in texts:
        for secret in _scanned(text):
            value = text[secret.start : secret.end]
            # The `postgres` of `postgres:postgres@db` is masked there, but is only a word elsewhere.
            if secret.likely or (looks_chosen(value) and not is_name(value)):
                found.append(value)
    for value in found:
        remember(value)
    if found:
        mask.cache_clear()


@lru_cache(maxsize=1024)
def mask(text: str) -> str:
    """The text with at most the first four characters of each possible secret. Lines keep their numbers."""
    parts, done = [], 0
    known = (Secret(start, end, "known", False) for start, end in known_spans(text))
    for secret in _merged([*_candidates(text), *known]):
        value = text[secret.start : secret.end]
        kept = value[:4] if len(value) >= 20 else ""
        parts += [text[done : secret.start], kept, "[masked]", "\n" * value.count("\n")]
        done = secret.end
    return "".join(parts) + text[done:]


def mask_words(words: Sequence[str]) -> list[str]:
    """A command's words, each masked in the light of those before it."""
    lines = iter(mask("\n".join(words)).split("\n"))
    return ["\n".join(islice(lines, word.count("\n") + 1)) for word in words]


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
def _scanned(text: str) -> tuple[Secret, ...]:
    return tuple(_candidates(text))


def _candidates(text: str) -> Iterator[Secret]:
    # Unlike `lower`, this keeps every character in its place.
    lowered = text.encode("ascii", "replace").lower().decode()
    yield from formatted_keys(text, lowered)
    yield from credentials(text, lowered)
