"""Everything that is wrong with one tree's set-up."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rerunner.git import Tree
from rerunner.review.checks.advice import advice
from rerunner.review.checks.content import command_lines, content_findings, readable
from rerunner.review.checks.findings import Finding, Severity
from rerunner.review.checks.secrets import remember_secrets
from rerunner.setup.imports import is_prose
from rerunner.setup.records import Context, Problem

_CONTROLS = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f]")


def survey(tree: Tree, contexts: Sequence[Context]) -> list[Finding]:
    """Each finding once, with every agent that it concerns. Errors come first."""
    merged: dict[tuple[str, str, str, int], Finding] = {}
    for context in contexts:
        for finding in (*map(_finding, context.problems), *advice(context, tree), *_content(tree, context)):
            key = (finding.id, finding.file, finding.subject, finding.line)
            known = merged.get(key, finding)
            merged[key] = known._replace(agents=tuple(dict.fromkeys([*known.agents, context.agent])))
    return in_order([*merged.values(), *_unread(tree, contexts)])


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (each.severity is not Severity.ERROR, each.file, each.line))


def _finding(problem: Problem) -> Finding:
    message, first_word = problem.message, problem.message.partition(" ")[0]
    # A message may start with a path, whose letter case must stay.
    if first_word in ("the", "this", "it", "its", "a", "an", "unknown", "expected", "byte", "importing"):
        message = message[0].upper() + message[1:]
    return Finding(
        id=problem.kind.value,
        file=problem.path,
        line=problem.line,
        column=problem.column,
        subject=problem.subject,
        message=f"{message.rstrip('.')}.",
        effect=problem.effect,
        remedy=problem.remedy or "Correct it.",
        lost_bytes=problem.lost_bytes,
    )


def _unread(tree: Tree, contexts: Sequence[Context]) -> Iterator[Finding]:
    """A secret is out, and hidden text lies in wait, even in a file that no client loads today."""
    read = {path for context in contexts for path in context.texts}
    left_out = (tree.resolve(each.path) for context in contexts for each in context.not_loaded)
    for path in sorted({found.path for found in left_out if found.is_file} - read):
        if is_prose(path):
            text = readable(tree.stored(path)[0])
            remember_secrets([text])
            yield from content_findings(path, text)


def _content(tree: Tree, context: Context) -> Iterator[Finding]:
    commands = list(command_lines(context))
    for path in context.texts:
        text = readable(tree.stored(path)[0])
        if not is_prose(path) and path in context.companions:
            # Scripts and their sample data have honest uses for escape characters.
            text = _CONTROLS.sub(" ", text)
        yield from content_findings(path, text, tuple(line for file, line in commands if file == path))
