"""From a review to the sections of its report, in the order that a reviewer needs them."""

from collections.abc import Iterator, Sequence

from rerunner import __version__
from rerunner.git.refs import EMPTY_TREES
from rerunner.report.document import Block, Bullets, Item, Report, Section, Table, Verbatim
from rerunner.review.changes.records import Change, StartTokens
from rerunner.review.findings import Finding, Severity
from rerunner.review.review import Review
from rerunner.setup.records import Agent
from rerunner.wording import count, quoted

_KINDS = {"instructions": "", "mcp-server": "MCP server"}


def build_report(review: Review, sections: Sequence[Section] = (), blockers: Sequence[str] = ()) -> Report:
    """The report of a review, with its secrets masked. Regression runs add `sections` and `blockers`."""
    open_findings = [finding for finding in review.findings if finding.waiver is None]
    blocking = [finding for finding in open_findings if finding.blocks]
    warnings = [finding for finding in open_findings if finding.new and not finding.blocks]
    older = [finding for finding in open_findings if not finding.new]
    waived = [finding for finding in review.findings if finding.waiver is not None]
    texts = [
        Verbatim(f"{quoted([text.path])} (+{text.added} -{text.removed})", text.diff, diff=True)
        for text in review.texts
    ]
    parts = [
        Section("This change loosens its own gate", _bullets([Item(line) for line in review.loosened])),
        Section("Blocking", _bullets([*map(_finding, blocking), *map(Item, blockers)])),
        *sections,
        Section("What the agent sees differently", tuple(_differences(review))),
        Section(f"Changed text ({count(len(texts), 'file')})", tuple(texts), folded=True),
        Section(f"Warnings ({len(warnings):,})", _bullets([*map(_finding, warnings)]), folded=True),
        Section(f"Older findings, which don't block ({len(older):,})", _briefly(older), folded=True),
        Section(f"Waived ({len(waived):,})", _briefly(waived), folded=True),
        Section(f"Fixed ({len(review.fixed):,})", _briefly(review.fixed), folded=True),
    ]
    tally = [
        count(len(blocking), "blocking finding") if blocking else "",
        count(len(warnings), "warning") if warnings else "",
        _scope(review, bool(review.findings)),
        count(len(older), "older finding") if older else "",
        f"{len(waived):,} waived" if waived else "",
    ]
    sentences = [
        "it loosens its own gate" if review.loosened else "",
        *(blocker.rstrip(".") for blocker in blockers[:1]),
        f"{count(len(blockers) - 1, 'more reason')} below" if blockers[1:] else "",
        ", ".join(filter(None, tally)),
    ]
    report = Report(
        blocked=bool(blocking or blockers),
        summary=" ".join(f"{each[0].upper()}{each[1:]}." for each in sentences if each),
        sections=tuple(section for section in parts if section.blocks),
        footer=_footer(review),
        findings=(*blocking, *warnings),
        relevant=review.relevant or bool(sections or blockers),
    )
    return review.secrets.mask_all(report)


def _scope(review: Review, found: bool) -> str:
    if review.base is None:
        return "" if found else "no findings" if review.agents else "no agent's set-up found"
    if not review.relevant:
        return "the agent's set-up is unchanged"
    changed = {change.path for change in review.changes} | {text.path for text in review.texts}
    if changed:
        return f"set-up changes in {count(len(changed), 'file')}"
    # A script that loses or regains its executable bit has the same text, and another effect.
    if review.fixed:
        return f"{count(len(review.fixed), 'finding')} fixed"
    if any(tokens.base != tokens.head for tokens in review.tokens):
        return "only line ends change"
    return "" if any(finding.new for finding in review.findings) else "the agent loads the same"


def _footer(review: Review) -> str:
    head = "the staged files" if review.staged else review.head or "the working tree"
    what = f"compared {_short(head)} with {_short(review.base)}" if review.base else f"checked {_short(head)}"
    agents = f" for {_products(review.agents)}" if review.agents else ""
    return f"rerunner {__version__} {what}{agents}."


def _short(side: str) -> str:
    if side in EMPTY_TREES:
        return "an empty repository"
    return side[:10] if side.isalnum() else side


def _products(agents: Sequence[Agent]) -> str:
    return ", ".join(agent.product for agent in agents)


def _bullets(items: Sequence[Item]) -> tuple[Block, ...]:
    return (Bullets(tuple(items)),) if items else ()


def _headline(finding: Finding) -> str:
    return f"{quoted([finding.place])} `{finding.id}`: {finding.message}"


def _finding(finding: Finding) -> Item:
    return Item(_headline(finding), (f"Effect: {finding.effect}", f"Remedy: {finding.remedy}"))


def _briefly(findings: Sequence[Finding]) -> tuple[Block, ...]:
    def item(finding: Finding) -> Item:
        weight = "Error" if finding.severity is Severity.ERROR else "Warning"
        return Item(
            f"{weight} {_headline(finding)}", (f"Reason: {finding.waiver}",) if finding.waiver else ()
        )

    return _bullets([item(finding) for finding in findings])


def _differences(review: Review) -> Iterator[Block]:
    def item(change: Change) -> Item:
        subject = f"{_KINDS.get(change.kind, change.kind)} {quoted([change.name])}".lstrip()
        lead = f"Widened: {subject}" if change.widens else subject[:1].upper() + subject[1:]
        agents = f" ({_products(change.agents)})" if change.agents and change.agents != review.agents else ""
        return Item(f"{lead}{agents}: {change.detail}")

    yield from _bullets([item(change) for change in sorted(review.changes, key=lambda each: not each.widens)])
    if rows := tuple(_tokens(tokens) for tokens in review.tokens if tokens.base != tokens.head):
        yield Table(("Tokens at start (estimated)", "Base", "Head", "Change"), rows)


def _tokens(tokens: StartTokens) -> tuple[str, ...]:
    return tokens.agent.product, f"{tokens.base:,}", f"{tokens.head:,}", f"{tokens.head - tokens.base:+,}"
