"""Characters that a model reads and a reviewer does not see."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

# Control characters, and Unicode's default-ignorable code points.
INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# The only tag sequences that fonts draw; any other would carry arbitrary text behind a black flag.
_FLAGS = [
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
]
_PRESENTATION = "\ufe0e\ufe0f"
# Pictographs that are not in the category "Symbol, other".
_OTHER_PICTOGRAPHS = "‼⁉ℹ↔⤴⤵◻◼◽◾〰〽"
# Arabic to Sinhala, Myanmar, Khmer and Mongolian spell with joiners.
_JOINING = ((0x0600, 0x0DFF), (0x1000, 0x109F), (0x1780, 0x18AF), (0xFB50, 0xFDFF), (0xFE70, 0xFEFC))
# Thai, Lao, Myanmar and Khmer mark the ends of words with a zero-width space.
_UNSPACED = ((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF))
_IDEOGRAPHS = ((0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF))
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05ea\u0620-\u06ff]")

# Tags spell text, an override shows it in another order, and the rest wipe it from a terminal.
_CONCEALS = re.compile(
    "[\U000e0020-\U000e007e\u202d\u202e]|\x08\x08|\x1b\\[(?:[0-9]{0,4}[A-DGJK]|(?:[0-9]{1,3};)?0?8m)"
)
_REORDERS = re.compile("[\u202b\u2067]")
_SELECTORS = re.compile("[\ufe00-\ufe0d\U000e0100-\U000e01ef]{2}")  # each can stand for a byte
_BITS_IN_A_LETTER = 8


class HiddenLine(NamedTuple):
    line: int
    column: int  # of the first hidden character, counted in characters from 1
    characters: str
    words: str  # those that hold the characters: what stays the same when the line moves or is edited
    stretch: str  # the text from the first of them to the last
    cleaned: str  # that without them
    conceals: bool  # they can carry text, or change what a reviewer sees of it


def hidden_lines(text: str) -> Iterator[HiddenLine]:
    """Each line with an invisible character that no emoji or script there needs."""
    text = text.removeprefix("\ufeff")
    if not INVISIBLE.search(text):
        return
    for number, line in enumerate(text.split("\n"), 1):
        if places := hidden_places(line):
            words = " ".join(word for word in line.rstrip("\r").split(" ") if INVISIBLE.search(word))
            cleaned = "".join(line[at + 1 : following] for at, following in pairwise(places))
            characters, stretch = "".join(line[at] for at in places), line[places[0] : places[-1] + 1]
            conceals = _conceals(line, characters)
            yield HiddenLine(number, places[0] + 1, characters, words, stretch, cleaned, conceals)


def _conceals(line: str, characters: str) -> bool:
    """Any others are what copying from a web page or a garbled drawing leaves behind."""
    for flag in _FLAGS:
        line = line.replace(flag, "")
    if _CONCEALS.search(line) or _SELECTORS.search(characters):
        return True
    formats = [each for each in characters if unicodedata.category(each) != "Cc"]
    can_spell = len(formats) >= _BITS_IN_A_LETTER and len(set(formats)) > 1
    return can_spell or bool(_REORDERS.search(line) and not _RIGHT_TO_LEFT.search(line))


def hidden_places(line: str) -> list[int]:
    """The offsets of the invisible characters that no emoji or script in the line needs."""
    if not INVISIBLE.search(line):
        return []
    for flag in _FLAGS:
        line = line.replace(flag, flag[0] * len(flag))
    right_to_left = bool(_RIGHT_TO_LEFT.search(line))
    places = (match.start() for match in INVISIBLE.finditer(line))
    return [at for at in places if not _is_needed(line, at, right_to_left)]


def describe(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()


def _is_needed(line: str, at: int, right_to_left: bool) -> bool:
    character, before, after = line[at], line[at - 1] if at else " ", line[at + 1 : at + 2] or " "
    if character in _PRESENTATION:
        return _is_pictograph(before) or (before in "#*0123456789" and after == "\u20e3")
    if character == "\u200d" and _is_pictograph(after):
        return _is_pictograph(line[at - 2] if before in _PRESENTATION and at > 1 else before)
    if INVISIBLE.match(before):
        return False
    if character in "\u200c\u200d\u180b\u180c\u180d\u180e\u180f":
        return _within(before, _JOINING)
    if character == "\u200b":
        return _within(before, _UNSPACED) and _within(after, _UNSPACED)
    if character in "\u200e\u200f\u061c":
        return right_to_left
    return _within(character, ((0xFE00, 0xFE02), (0xE0100, 0xE011F))) and _within(before, _IDEOGRAPHS)


def _is_pictograph(character: str) -> bool:
    # The range also holds skin tones, and emoji newer than this Python's tables.
    newer = _within(character, ((0x1F000, 0x1FAFF),))
    return newer or character in _OTHER_PICTOGRAPHS or unicodedata.category(character) == "So"


def _within(character: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(first <= ord(character) <= last for first, last in ranges)
