"""Which of the head's findings a change brings, and which of those it makes worse than a warning.

Only a sure loss blocks, and a doubt warns: a check that blocks wrongly gets switched off.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from posixpath import dirname

from rerunner.review.changes.records import LoadedSide, SetupChange
from rerunner.review.findings import Finding, Severity
from rerunner.review.samples import is_sample, is_shelved
from rerunner.review.uncovered import is_still_lost, is_uncovered, was_in_refused_plugin
from rerunner.setup.records import LoadedHook, LoadedSetup, McpServer, Model, Permission, ProblemKind
from rerunner.wording import count, quoted

_IN_TEXT = ("hidden-unicode", "secret", ProblemKind.BROKEN_IMPORT)
_COPIED = ("hidden-unicode", "secret")  # their subject is the text itself, in whichever file
_REFUSALS = (ProblemKind.INVALID_SETTINGS, ProblemKind.INVALID_MCP)


def compare_findings(
    old: Sequence[Finding], new: Sequence[Finding], base: LoadedSide, head: LoadedSide
) -> tuple[list[Finding], list[Finding]]:
    """Return the head's findings with `new` and their weight set, and the base's findings that are gone.

    An older fault never blocks, even where the change rewords it, moves it, adds to it or uncovers it.
    """
    pairs, fixed = _paired(old, new, base, head)
    known = {(each.id, each.subject) for each in old if each.id in _COPIED and each.blocks}
    judged = []
    for finding, earlier in zip(new, pairs, strict=True):
        is_dropped = finding.id == ProblemKind.DROPPED_DEFINITION
        is_in_use = is_dropped and not (is_sample(finding.file) or is_shelved(finding.file))
        losers = _no_longer_offer(finding, base, head) if is_in_use else []
        if (
            losers
            and not _is_a_document(finding.file, base, head)
            and not was_in_refused_plugin(finding.file, fixed, base)
        ):
            effect = f"{finding.effect} Before this change, {' and '.join(losers)} did."
            finding = finding._replace(weight=Severity.ERROR, effect=effect)
        elif earlier and finding.id == ProblemKind.OVER_LIMIT and earlier.lost_bytes < finding.lost_bytes:
            message = f"{finding.message} Before this change, {count(earlier.lost_bytes, 'byte')} were lost."
            finding = finding._replace(weight=Severity.WARNING, message=message)
        elif earlier and finding.id in _REFUSALS and earlier.subject != finding.subject:
            effect = f"{finding.effect} Nothing in this file worked before this change either."
            finding = finding._replace(weight=Severity.WARNING, effect=effect)
        elif earlier:
            # Whoever edits such a file may see it load, and should hear again that it is by luck.
            in_vain = finding.id == ProblemKind.LETTER_CASE
            edited = in_vain and base.tree.read(earlier.file) != head.tree.read(finding.file)
            finding = finding._replace(new=edited)
        elif finding.severity is Severity.ERROR and _is_copy(finding, known, base):
            effect = f"{finding.effect} The set-up had it in another file before this change."
            finding = finding._replace(weight=Severity.WARNING, effect=effect)
        elif finding.severity is Severity.ERROR and is_uncovered(finding, fixed, base, head):
            effect = f"{finding.effect} The fault is older than this change, which only brings it to light."
            finding = finding._replace(weight=Severity.WARNING, effect=effect)
        elif finding.severity is Severity.ERROR and is_still_lost(finding, fixed, base, head):
            effect = f"{finding.effect} This entry didn't work before this change either."
            finding = finding._replace(weight=Severity.WARNING, effect=effect)
        judged.append(finding)
    return judged, fixed


def _is_copy(finding: Finding, known: set[tuple[str, str]], base: LoadedSide) -> bool:
    """Teams mirror their files for each client, faults and all."""
    return (finding.id, finding.subject) in known and not base.tree.entry(finding.file)


def _paired(
    old: Sequence[Finding], new: Sequence[Finding], base: LoadedSide, head: LoadedSide
) -> tuple[list[Finding | None], list[Finding]]:
    """For each new finding the old one that it continues, and the old ones left over. Lines play no part."""
    working = {part.path for context in base.contexts for part in _parts(context)}

    def same(finding: Finding) -> Hashable:
        return finding.id, finding.file, finding.subject

    def moved(finding: Finding) -> Hashable:
        """With its file, which only one side then has, or with its text into another file."""
        renamed = (base.tree.entry(finding.file) is None) != (head.tree.entry(finding.file) is None)
        subject = "" if finding.id == ProblemKind.OVER_LIMIT else finding.subject
        return (finding.id, subject) if renamed or finding.id in _IN_TEXT else None

    def still_refused(finding: Finding) -> Hashable:
        return (finding.id, finding.file) if finding.id in _REFUSALS and finding.file not in working else None

    def same_fault(finding: Finding) -> Hashable:
        """The fault outlasts an edit: of an inline command's text, or of a hook's matcher."""
        if finding.id == ProblemKind.INLINE_COMMAND:
            return finding.id, finding.file, finding.message.removeprefix(quoted([finding.subject]))
        return (finding.file, finding.message) if finding.id == ProblemKind.FRAGILE_PATH else None

    pairs: list[Finding | None] = [None] * len(new)
    left = list(old)
    for key in (same, moved, still_refused, same_fault):
        waiting: defaultdict[Hashable, list[Finding]] = defaultdict(list)
        for finding in reversed(left):
            waiting[key(finding)].append(finding)
        for at, finding in enumerate(new):
            if not pairs[at] and (found := key(finding)) and waiting[found]:
                pairs[at] = waiting[found].pop()
        left = [finding for those in waiting.values() for finding in reversed(those)]
    return pairs, left


def _parts(context: LoadedSetup) -> tuple[LoadedHook | Permission | McpServer | Model, ...]:
    return (*context.hooks, *context.permissions, *context.mcp_servers, *filter(None, [context.model]))


def _no_longer_offer(finding: Finding, base: LoadedSide, head: LoadedSide) -> list[str]:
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


def _is_a_document(path: str, base: LoadedSide, head: LoadedSide) -> bool:
    """Whether the set-up reads a file by its path, and the file never described itself to a model."""
    if not path.endswith(".md") or any(
        b"\ndescription:" in (side.tree.read(path) or b"") for side in (base, head)
    ):
        return False
    readers = {each for context in head.contexts for each in context.texts} - {path}
    return any(path.encode(errors="replace") in head.tree.stored(each)[0] for each in readers)


def widenings(changes: Sequence[SetupChange]) -> Iterator[Finding]:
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
