"""Layer 1's result: what a change does to the agent's set-up, or what is wrong with one tree's."""

from collections.abc import Sequence
from typing import NamedTuple

from reran_core.errors import UserError
from rerunner.file_names import SUITE_FILE
from rerunner.git import Tree
from rerunner.refs import open_sides
from rerunner.review.changes.compare import Side, changes_between, texts_between, tokens_between
from rerunner.review.changes.records import Change, StartTokens, TextChange
from rerunner.review.changes.tools import model_change
from rerunner.review.checks.findings import Finding
from rerunner.review.checks.gate import Gate, loosenings
from rerunner.review.checks.novelty import mark_older
from rerunner.review.checks.survey import in_order, survey
from rerunner.review.checks.workflows import workflow_loosenings
from rerunner.setup.load import agents_in, load_context
from rerunner.setup.records import Agent


class Review(NamedTuple):
    base: str | None  # a commit; None when one tree is judged whole
    head: str | None  # a commit; None for the working tree
    agents: tuple[Agent, ...]
    findings: tuple[Finding, ...]
    staged: bool = False  # the head is the index's tree
    relevant: bool = True  # the change touches the set-up or the suite, or alters what loads
    loosened: tuple[str, ...] = ()
    fixed: tuple[Finding, ...] = ()
    changes: tuple[Change, ...] = ()
    texts: tuple[TextChange, ...] = ()
    tokens: tuple[StartTokens, ...] = ()

    @property
    def blocked(self) -> bool:
        return any(finding.blocks for finding in self.findings)


def review_change(root: str, base: str | None, head: str | None, agents: Sequence[Agent] = ()) -> Review:
    """`base` and `head` are as for `open_sides`. Without `agents`, those that either side has files for."""
    before, after = open_sides(root, base, head)
    with before, after:
        return review_trees(before, after, agents)


def review_tree(tree: Tree, agents: Sequence[Agent] = ()) -> Review:
    gate = Gate(tree)
    chosen = tuple(dict.fromkeys(agents)) or _agents(gate, tree)
    findings = gate.waive(survey(*_side(tree, chosen)), all_agents=not agents)
    return Review(base=None, head=tree.commit, agents=chosen, findings=tuple(in_order(findings)))


def review_trees(before: Tree, after: Tree, agents: Sequence[Agent] = ()) -> Review:
    gate, old_gate = Gate(after), _lenient_gate(before)
    old_suite = old_gate.suite if old_gate else None
    chosen = tuple(dict.fromkeys(agents)) or _agents(gate, before, after)
    added = after.descend_from(before)
    base = _side(before, chosen)
    head = Side(after, tuple(load_context(after, old.agent, earlier=old) for old in base.contexts))
    old_findings = old_gate.waive(survey(*base), all_agents=not agents) if old_gate else survey(*base)
    findings, fixed = mark_older(
        old_findings,
        gate.waive(survey(*head), all_agents=not agents),
        lambda path: (before.entry(path) is None) != (after.entry(path) is None),
    )
    old_model, model = (suite.model if suite else None for suite in (old_suite, gate.suite))
    changes = [
        *changes_between(base, head, added),
        *model_change(old_model, model, SUITE_FILE),
    ]
    texts = texts_between(base, head)
    loosened = (*loosenings(old_suite, gate.suite), *workflow_loosenings(before, after))
    read = {SUITE_FILE, *(path for context in (*base.contexts, *head.contexts) for path in context.texts)}
    news = changes or texts or loosened or fixed or any(finding.new for finding in findings)
    return Review(
        base=before.commit,
        head=after.commit,
        agents=chosen,
        findings=tuple(in_order(findings)),
        relevant=bool(news) or any(before.read(path) != after.read(path) for path in read),
        loosened=loosened,
        fixed=tuple(fixed),
        changes=tuple(changes),
        texts=tuple(texts),
        tokens=tuple(tokens_between(base, head)),
    )


def _agents(gate: Gate, *trees: Tree) -> tuple[Agent, ...]:
    present = agents_in(*trees)
    tested = gate.suite.agent if gate.suite and gate.suite.tasks else None
    return tuple(agent for agent in Agent if agent in present or agent is tested)


def _side(tree: Tree, agents: Sequence[Agent]) -> Side:
    return Side(tree, tuple(load_context(tree, agent) for agent in agents))


def _lenient_gate(tree: Tree) -> Gate | None:
    """A broken suite on the base must not stop the change that mends it."""
    try:
        return Gate(tree)
    except UserError:
        return None
