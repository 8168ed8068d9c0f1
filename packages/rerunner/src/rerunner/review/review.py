"""A review: what a change does to the agent's set-up, or what is wrong with one tree's."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from reran_core.errors import UserError
from reran_core.secrets import NO_SECRETS, KnownSecrets
from rerunner.clients import CLIENTS, agents_in, load_context
from rerunner.file_names import SUITE_FILE
from rerunner.git import CommitTree, Tree, open_tree
from rerunner.git.refs import empty_tree, find_base
from rerunner.review.blocking import compare_findings, widenings
from rerunner.review.changes.compare import changes_between, tokens_between
from rerunner.review.changes.records import LoadedSide, SetupChange, StartTokens, TextChange
from rerunner.review.changes.text import texts_between
from rerunner.review.changes.tools import model_change
from rerunner.review.checks import check_setup, in_order
from rerunner.review.content import secrets_in
from rerunner.review.coverage import Unchecked, unchecked_changes
from rerunner.review.findings import CHECKS, Finding
from rerunner.review.gate import Gate, loosenings
from rerunner.review.references import commands
from rerunner.review.references.dead import dead_in_change, dead_in_tree, with_dead
from rerunner.review.workflows import workflow_loosenings
from rerunner.setup.records import Agent, When


class Review(NamedTuple):
    base: str | None  # a commit; None when one tree is judged whole
    head: str | None  # a commit; None for the working tree
    agents: tuple[Agent, ...]
    findings: tuple[Finding, ...]
    staged: bool = False  # the head is the index's tree
    relevant: bool = True  # the change touches the set-up or the suite, or alters what loads
    loosened: tuple[str, ...] = ()
    fixed: tuple[Finding, ...] = ()
    changes: tuple[SetupChange, ...] = ()
    texts: tuple[TextChange, ...] = ()
    tokens: tuple[StartTokens, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    gap: str = ""  # a sentence on what else could not be looked at
    secrets: KnownSecrets = NO_SECRETS  # of both sides, for every output to mask
    excluded: tuple[str, ...] = ()  # the patterns of `exclude`
    hides_changes: bool = False  # the change touches set-up that they leave out

    @property
    def blocked(self) -> bool:
        return any(finding.blocks for finding in self.findings)


def review_change(root: str, base: str | None, head: str | None, agents: Sequence[Agent] = ()) -> Review:
    """Review the change from one commit to another, for `agents` or else for all that have files here.

    `base` is None before the first commit, and `head` is None for the working tree.
    """
    with ThreadPoolExecutor() as pool:
        opening = pool.submit(CommitTree, root, base or empty_tree(root)), pool.submit(open_tree, root, head)
    with opening[0].result() as before, opening[1].result() as after:
        if head is None:
            before.read_through(after)
        return _review_trees(before, after, agents)


def review_tree(tree: Tree, agents: Sequence[Agent] = ()) -> Review:
    """Review one tree's whole set-up. Every finding counts as new."""
    gate = Gate(tree)
    chosen = agents_for(gate, agents, tree)
    with committed_tree(tree) as committed:
        last = load_side(committed, chosen) if committed and _may_have_lost(tree, committed) else None
        side = _load_after(last, tree) if last else load_side(tree, chosen)
        dead = dead_in_tree(side, last)
        findings = gate.judge(with_dead(check_setup(*side), dead.found), not_run=CHECKS if agents else ())
    return Review(
        base=None,
        head=tree.commit,
        agents=tuple(context.agent for context in side.contexts),
        findings=tuple(in_order(gate.weigh(findings))),
        secrets=secrets_in(side),
        gap=dead.gap,
        excluded=gate.excluded,
    )


def _may_have_lost(tree: Tree, committed: Tree) -> bool:
    """Whether a file, a package script or a make target may have gone since the last commit."""
    return not all(map(tree.entry, tree.differing_from(committed))) or commands.differ(committed, tree)


def _review_trees(before: Tree, after: Tree, agents: Sequence[Agent]) -> Review:
    gate, old_gate = Gate(after), _lenient_gate(before)
    old_suite = old_gate.suite if old_gate else None
    added = after.descend_from(before)
    chosen = agents_for(gate, agents, before, after)
    base = load_side(before, chosen)
    head = _load_after(base, after)
    old_model, model = (suite.model if suite else None for suite in (old_suite, gate.suite))
    dead = dead_in_change(base, head)
    every_change = [
        *changes_between(base, head, added),
        *dead.lost_guards,
        *model_change(old_model, model, SUITE_FILE),
    ]
    is_left_out = _left_out(gate, base, head)
    changes = [change for change in every_change if not is_left_out(change.path)]
    old_findings = [
        each for each in with_dead(check_setup(*base), dead.fixed) if not gate.excludes(each.file)
    ]
    findings = with_dead(check_setup(*head), dead.found)
    findings += widenings(changes) if "widened" in gate.raised else ()
    not_run = CHECKS if agents else ("dead-reference", "widened")
    findings, fixed = compare_findings(
        old_gate.waive(old_findings, not_run=not_run) if old_gate else old_findings,
        gate.judge(findings, not_run=not_run),
        base,
        head,
    )
    every_unchecked = unchecked_changes(base, head)
    unchecked = [file for file in every_unchecked if not is_left_out(file.path)]
    secrets = secrets_in(base, head)
    texts = [text for text in texts_between(base, head, secrets) if not is_left_out(text.path)]
    loosened = (*loosenings(old_suite, gate.suite), *workflow_loosenings(before, after))
    read = {SUITE_FILE, *(path for context in (*base.contexts, *head.contexts) for path in context.texts)}
    edited = {path for path in read if _state(before, path) != _state(after, path)}
    touched = edited | {each.path for each in every_change} | {each.path for each in every_unchecked}
    news = texts or loosened or fixed or any(finding.new for finding in findings)
    return Review(
        base=before.commit,
        head=after.commit,
        agents=chosen,
        findings=tuple(in_order(gate.weigh(findings))),
        relevant=bool(news) or not all(map(is_left_out, touched)),
        loosened=loosened,
        fixed=tuple(in_order(fixed)),
        changes=tuple(changes),
        texts=tuple(texts),
        tokens=tuple(tokens_between(base, head)),
        unchecked=tuple(unchecked),
        secrets=secrets,
        gap=dead.gap,
        excluded=gate.excluded,
        hides_changes=any(map(is_left_out, touched)),
    )


def _state(tree: Tree, path: str) -> tuple[object, bytes | None]:
    """Whether a file is executable, and what it holds."""
    return tree.resolve(path).entry, tree.read(path)


def agents_for(gate: Gate, named: Sequence[Agent], *trees: Tree) -> tuple[Agent, ...]:
    """Those that the user names, or else those that have files here or that the suite tests."""
    if named:
        return tuple(dict.fromkeys(named))
    present = agents_in(*trees)
    tested = gate.suite.agent if gate.suite and (gate.suite.tasks or gate.suite.triggers) else None
    return tuple(
        agent
        for agent in Agent
        if agent is tested or (agent in present and not _is_all_excluded(gate, agent, trees))
    )


def _is_all_excluded(gate: Gate, agent: Agent, trees: Sequence[Tree]) -> bool:
    """A client's files among the fixtures are no sign that the team uses that client."""
    if not gate.excluded:
        return False
    signs = [path for tree in trees for sign in agent.facts.signs for path in tree.named(sign)]
    is_published_for = any(map(CLIENTS[agent].is_published_for, trees))
    return bool(signs) and all(map(gate.excludes, signs)) and not is_published_for


def load_side(tree: Tree, agents: Sequence[Agent]) -> LoadedSide:
    return LoadedSide(tree, tuple(load_context(tree, agent) for agent in agents))


def _load_after(base: LoadedSide, tree: Tree) -> LoadedSide:
    """Load a later tree for the same agents, reusing what has not changed since `base`."""
    return LoadedSide(tree, tuple(load_context(tree, old.agent, earlier=old) for old in base.contexts))


def committed_tree(tree: Tree) -> AbstractContextManager[Tree | None]:
    """The commit under a working tree, if it has one."""
    commit = None if tree.commit else find_base(tree.root, "HEAD", None)
    return open_tree(tree.root, commit) if commit else nullcontext()


def _left_out(gate: Gate, *sides: LoadedSide) -> Callable[[str], bool]:
    """Whether a change to a file goes unreported. What every session reads is shown, wherever it lies."""
    files = (file for side in sides for context in side.contexts for file in context.files)
    always_read = {file.path for file in files if file.when is When.START}
    return lambda path: gate.excludes(path) and path not in always_read


def _lenient_gate(tree: Tree) -> Gate | None:
    """A broken suite on the base must not stop the change that mends it."""
    try:
        return Gate(tree)
    except UserError:
        return None
