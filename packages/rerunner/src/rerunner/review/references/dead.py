"""Which references are dead, and where their targets went.

A name that leads nowhere proves little: it may be an example, or a file of the project that a skill is used
in. So it takes evidence: that it led somewhere in the change's base (`change`), that it did in git's history
(`past`), a sign in the tree itself (`unknown`), or that it takes the place of one that does (`edits`).
The names of functions and types have evidence of their own (`symbols`).
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from rerunner.git import Tree
from rerunner.git.refs import is_shallow
from rerunner.review.changes.records import Action, LoadedSide, Reach, SetupChange
from rerunner.review.findings import Finding
from rerunner.review.references.change import Removals
from rerunner.review.references.claims import is_loose, is_to_be_made
from rerunner.review.references.edits import edited_fate
from rerunner.review.references.history import History
from rerunner.review.references.mentions import MentionKind
from rerunner.review.references.names import Names
from rerunner.review.references.past import past_fates
from rerunner.review.references.records import Fate, Reference
from rerunner.review.references.symbols import dead_symbols, symbols_in_change
from rerunner.review.references.unknown import unknown_fate
from rerunner.review.references.unresolved import ReferenceKey, References, unresolved
from rerunner.review.references.wording import finding
from rerunner.wording import quoted

_MAX_PER_FILE = 50
_MAX_JUDGED = 500  # of one file's references, against the tree
# How long one question to git may take. `diff` runs on every commit, so it waits less.
CHECK_TIMEOUT_S, _DIFF_TIMEOUT_S = 60, 10
_GAVE_UP = "git's history took too long to search, so older dead references may have been missed."
_SHALLOW = "This clone is shallow, so dead references that are older than its history were not found."


class DeadReferences(NamedTuple):
    found: list[Finding]
    fixed: list[Finding]
    gap: str  # why some may have been missed
    lost_guards: tuple[SetupChange, ...] = ()


def dead_in_tree(
    side: LoadedSide, committed: LoadedSide | None, history: History | None = None
) -> DeadReferences:
    """`committed` is the commit under a working tree, whose own moves the history does not yet hold.

    A `history` that has served for an earlier state of the same tree remembers git's answers.
    """
    history, names = history or History(side.tree, CHECK_TIMEOUT_S), Names(side)
    references = unresolved(side, names)
    found = _findings(_judged(side.tree, names, references.values(), references, history))
    found += _findings(dead_symbols(side, history))
    if committed:
        latest = dead_in_change(committed, side).found
        told = {(each.file, each.subject) for each in latest}
        found = [*latest, *(each for each in found if (each.file, each.subject) not in told)]
    gap = _GAVE_UP if history.gave_up else _SHALLOW if history.searched and is_shallow(side.tree.root) else ""
    return DeadReferences(found, [], gap)


def dead_in_change(base: LoadedSide, head: LoadedSide) -> DeadReferences:
    """The references that a change leaves dead or writes dead, and those that it mends.

    Others are left to `check`, so that most changes need no search of the history.
    """
    history = History(base.tree, _DIFF_TIMEOUT_S)
    change = Removals(base, head, history)
    old = unresolved(base, change.old_names, change.words_for)
    new = unresolved(head, change.new_names, change.words_for)
    broken = {key: fate for key, reference in new.items() if (fate := change.fate(reference))}
    written = [new[key] for key in _only_in(new, old, head.tree, base.tree) if key not in broken]
    mended = [old[key] for key in _only_in(old, new, base.tree, head.tree)]
    found = _findings(
        [
            *((new[key], fate) for key, fate in broken.items()),
            *change.unset_variables(),
            *_judged(head.tree, change.new_names, _claimed(written), new, history, base.tree, are_new=True),
        ]
    )
    fixed = _findings(_judged(base.tree, change.old_names, _claimed(mended), old, history, head.tree))
    undefined, unnamed = symbols_in_change(base, head, history)
    found, fixed = found + _findings(undefined), fixed + _findings(unnamed)
    lost_guards = []
    for agent, rule, path, went in change.unguarded():
        detail = f"no longer covers {quoted([path])}, which moves to {quoted([went])}"
        lost_guards.append(
            SetupChange(
                "permission", Action.CHANGED, rule.rule, rule.path, detail, Reach.BROAD, rule.line, (agent,)
            )
        )
        if all((each.file, each.subject) != (rule.path, rule.rule) for each in found):
            found.append(_unguarded(lost_guards[-1]))
    return DeadReferences(found, fixed, _GAVE_UP * history.gave_up, tuple(lost_guards))


def with_dead(findings: Iterable[Finding], dead: Iterable[Finding]) -> list[Finding]:
    """Both kinds together. A broken import stays the loader's finding, and learns where its file went."""
    dead = list(dead)
    moved = {(each.id, each.file, each.subject): each for each in dead if each.id != "dead-reference"}
    joined = []
    for each in findings:
        found = moved.get((each.id, each.file, each.subject))
        joined.append(each._replace(remedy=found.remedy, fixes=found.fixes) if found else each)
    return joined + [each for each in dead if each.id == "dead-reference"]


def _unguarded(change: SetupChange) -> Finding:
    """For a pattern that still leads somewhere."""
    return Finding(
        id="dead-reference",
        file=change.path,
        line=change.line,
        subject=change.name,
        message=f"The rule {quoted([change.name])} {change.detail}.",
        effect="The rule does not apply to what it was written for.",
        remedy="Add a rule for the new place.",
        agents=change.agents,
    )


def _claimed(references: Iterable[Reference]) -> list[Reference]:
    """The others need no search of the history."""
    return [reference for reference in references if reference.claim]


def _only_in(ours: References, theirs: References, own: Tree, other: Tree) -> list[ReferenceKey]:
    """The keys that only our side has. A renamed file takes its references along."""
    carried = {key[1:] for key in theirs if not own.is_file(key[0])}
    return [key for key in ours if key not in theirs and (other.is_file(key[0]) or key[1:] not in carried)]


def _judged(
    tree: Tree,
    names: Names,
    references: Iterable[Reference],
    among: References,
    history: History,
    other_side: Tree | None = None,
    *,
    are_new: bool = False,
) -> Iterator[tuple[Reference, Fate]]:
    """`among` are all the references of the same files that lead nowhere."""
    by_file: defaultdict[str, list[Reference]] = defaultdict(list)
    by_name: defaultdict[str, list[Reference]] = defaultdict(list)
    for reference in among.values():
        by_file[reference.referrer.path].append(reference)
        by_name[reference.mention.name].append(reference)
    for reference, has_past, fate in past_fates(tree, names, list(references), history, are_new=are_new):
        others = by_file[reference.referrer.path]
        if not has_past and len(others) <= _MAX_JUDGED:
            firm = [each for each in reference.mentions if not is_loose(reference.referrer.text, each)]
            if 0 < len(firm) < len(reference.mentions):
                reference = replace(reference, mentions=firm)
            fate = unknown_fate(tree, names, reference, others) if firm else None
            if fate and _is_made_elsewhere(reference, by_name[reference.mention.name]):
                continue
        if not fate and other_side:
            fate = edited_fate(tree, reference, names, other_side)
        if fate:
            yield reference, fate


def _is_made_elsewhere(reference: Reference, namesakes: list[Reference]) -> bool:
    """One of a project's skills reads what another writes."""
    if reference.mention.kind is not MentionKind.PATH or reference.referrer.is_published:
        return False
    makers = (each for each in namesakes[:_MAX_PER_FILE] if each.referrer.offered_as)
    return any(is_to_be_made(each.referrer.text, each.mention) for each in makers)


def _findings(judged: Iterable[tuple[Reference, Fate]]) -> list[Finding]:
    by_file: defaultdict[str, list[Finding]] = defaultdict(list)
    for reference, fate in judged:
        if reference.claim and (found := finding(reference, fate)):
            by_file[found.file].append(found)
    return [each for those in by_file.values() for each in those[:_MAX_PER_FILE]]
