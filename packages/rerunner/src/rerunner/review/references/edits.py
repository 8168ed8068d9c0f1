"""A line that two sides have alike but for what it names shows that the name is meant to lead somewhere."""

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


def edited_fate(tree: Tree, reference: Reference, names: Names, other: Tree) -> Fate | None:
    """The name that stands in its place on the other side, if that one leads somewhere on ours."""
    referrer, mention = reference.referrer, reference.claim
    if not mention or mention.rule or mention.kind is MentionKind.WORD or is_made_up(reference):
        return None
    text, around = readable(other.read(referrer.path) or b""), _around(referrer.text, mention)
    if len(around) < _LEAST_CONTEXT or is_illustration(referrer.text, reference.mentions):
        return None
    is_file = mention.kind in FILES
    for each in mentions_in(text, EVERY_LINE):
        is_in_its_place = each.kind is mention.kind and _around(text, each) == around
        if (
            is_in_its_place
            and line_of(text, each) not in referrer.text
            and leads_somewhere(tree, names, referrer, each)
        ):
            return None if is_file and is_supplied(tree, reference) else Fate(replaces=each.name)
    return None


def _around(text: str, mention: Mention) -> str:
    line = line_of(text, mention)
    return f"{line[: mention.start]}\0{line[mention.end :]}".strip()
