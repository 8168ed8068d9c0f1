"""Which of the head's findings a change brings, and which of those it makes worse than a warning."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from posixpath import dirname

from rerunner.review.changes.records import Change, Side
from rerunner.review.findings import Finding, Severity
from rerunner.setup.records import ProblemKind
from rerunner.wording import count, quoted


def compare_findings(
    old: Sequence[Finding], new: Sequence[Finding], base: Side, head: Side
) -> tuple[list[Finding], list[Finding]]:
    """Return the head's findings with `new` and their weight set, and the base's findings that are gone.

    Findings are paired by id, file and subject, since lines move. A file that only one side has may have been
    renamed, so it pairs with any other such file.
    """

    def key(finding: Finding) -> tuple[str, str, str]:
        on_one_side = (base.tree.entry(finding.file) is None) != (head.tree.entry(finding.file) is None)
        return finding.id, "" if on_one_side else finding.file, finding.subject

    unmatched: defaultdict[tuple[str, str, str], list[Finding]] = defaultdict(list)
    for finding in reversed(old):
        unmatched[key(finding)].append(finding)
    loaded = {path for context in head.contexts for path in context.texts}
    left_out = {each.path for context in head.contexts for each in context.not_loaded} - loaded
    judged = []
    for finding in new:
        earlier = unmatched[key(finding)].pop() if unmatched[key(finding)] else None
        if finding.id == ProblemKind.DROPPED_DEFINITION and (losers := _no_longer_offer(finding, base, head)):
            effect = f"{finding.effect} Before this change, {' and '.join(losers)} did."
            finding = finding._replace(weight=Severity.ERROR, effect=effect)
        elif earlier and finding.id == ProblemKind.OVER_LIMIT and earlier.lost_bytes < finding.lost_bytes:
            message = f"{finding.message} Before this change, {count(earlier.lost_bytes, 'byte')} were lost."
            finding = finding._replace(weight=Severity.WARNING, message=message)
        elif earlier:
            # Whoever edits a file that no client loads should hear that again.
            in_vain = finding.file in left_out and finding.severity is Severity.WARNING
            edited = in_vain and base.tree.read(earlier.file) != head.tree.read(finding.file)
            finding = finding._replace(new=edited)
        judged.append(finding)
    return judged, [finding for left in unmatched.values() for finding in left]


def _no_longer_offer(finding: Finding, base: Side, head: Side) -> list[str]:
    """The clients that offered the skill, command or sub-agent which they now drop."""
    path = head.tree.resolve(finding.file).path
    # It may have been renamed as well: in its letter case, or with its folder.
    text = head.tree.read(path)
    return [
        old.agent.product
        for old, new in zip(base.contexts, head.contexts, strict=True)
        if old.agent in finding.agents and all(listing.path != path for listing in new.listings)
        if any(
            listing.path.lower() == path.lower()
            or (
                dirname(listing.path) != dirname(path)
                and not head.tree.is_file(listing.path)
                and base.tree.read(listing.path) == text
            )
            for listing in old.listings
        )
    ]


def widenings(changes: Sequence[Change]) -> Iterator[Finding]:
    """Each widening as a finding, for a team that blocks them."""
    for change in filter(lambda each: each.widens, changes):
        yield Finding(
            id="widened",
            file=change.path,
            line=change.line,
            subject=f"{change.kind} {change.name} {change.detail}",
            message=f"The {change.kind} {quoted([change.name])}: {change.detail}.",
            effect="The agent may do more than before, and `block` in rerunner.toml names `widened`.",
            remedy="Take it back, or waive `widened` for this file with the reason.",
            agents=change.agents,
        )
