"""An edit that puts one name in the place of another shows that the name is meant to lead somewhere."""

from difflib import SequenceMatcher
from itertools import islice

from rerunner.git import Tree
from rerunner.review.content import readable
from rerunner.review.references.claims import is_illustration, line_of
from rerunner.review.references.mentions import EVERY_LINE, FILES, Mention, MentionKind, mentions_in
from rerunner.review.references.names import Names
from rerunner.review.references.records import Fate, Reference
from rerunner.review.references.unknown import is_made_up
from rerunner.review.references.unknown_files import is_supplied
from rerunner.review.references.unresolved import leads_somewhere

_LEAST_CONTEXT = 12  # characters; a shorter line, such as a list's bare item, is like too many others
_MAX_AKIN = 10
_COMPARED, _ALIKE = 1000, 0.6  # characters of a line, and the share of their words


def edited_fate(tree: Tree, reference: Reference, names: Names, other: Tree) -> Fate | None:
    """The name that stands in its place on the other side, if that one leads somewhere on ours."""
    referrer, mention = reference.referrer, reference.claim
    if not mention or mention.rule or mention.kind is MentionKind.WORD or is_made_up(reference):
        return None
    text = readable(other.read(referrer.path) or b"")
    if is_illustration(referrer.text, reference.mentions):
        return None
    around, end = _around(referrer.text, mention), _end(mention)
    alike = [each for each in mentions_in(text, EVERY_LINE) if each.kind is mention.kind]
    in_its_place = [each for each in alike if len(around) >= _LEAST_CONTEXT and _around(text, each) == around]
    # Two names that end alike need less of the line in common, unless ours is only short for a real path.
    is_short = mention.kind is MentionKind.PATH and tree.named(mention.name.removeprefix("./").rstrip("/"))
    akin = islice((each for each in alike if _end(each) == end and not is_short), _MAX_AKIN)
    for each in (*in_its_place, *(each for each in akin if _is_reworded(around, _around(text, each)))):
        if line_of(text, each) not in referrer.text and leads_somewhere(tree, names, referrer, each):
            is_made = mention.kind in FILES and is_supplied(tree, reference)
            return None if is_made else Fate(replaces=each.name)
    return None


def _is_reworded(ours: str, theirs: str) -> bool:
    return SequenceMatcher(None, ours[:_COMPARED].split(), theirs[:_COMPARED].split()).ratio() >= _ALIKE


def _end(mention: Mention) -> str:
    return mention.name.rstrip("/").replace(":", "/").rpartition("/")[2]


def _around(text: str, mention: Mention) -> str:
    line = line_of(text, mention)
    return f"{line[: mention.start]}\0{line[mention.end :]}".strip()
