"""Which of the head's findings a change brings. Lines play no part, since they move."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from rerunner.review.checks.findings import Finding

_MOVED = ""


def mark_older(
    base: Sequence[Finding], head: Sequence[Finding], on_one_side: Callable[[str], bool]
) -> tuple[list[Finding], list[Finding]]:
    """The head's findings with `new` set, and the base's that are gone.

    Each finding of the base answers for one of the head: in the same file or, where the one file is gone and
    the other new, in that. A loss that has grown is new.
    """

    def key(finding: Finding) -> tuple[str, str, str]:
        return finding.id, _MOVED if on_one_side(finding.file) else finding.file, finding.subject

    unmatched: defaultdict[tuple[str, str, str], list[Finding]] = defaultdict(list)
    for finding in reversed(base):
        unmatched[key(finding)].append(finding)
    marked = []
    for finding in head:
        earlier = unmatched[key(finding)]
        marked.append(finding._replace(new=not earlier or earlier.pop().lost_bytes < finding.lost_bytes))
    return marked, [finding for left in unmatched.values() for finding in left]
