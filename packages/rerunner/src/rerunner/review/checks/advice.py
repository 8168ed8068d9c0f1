"""Warnings about a set-up that loads, but not as well as it could."""

from collections.abc import Iterator

from rerunner.git import Tree
from rerunner.report.document import quoted
from rerunner.review.checks.findings import Finding
from rerunner.setup.records import Agent, Context, FileKind, ListingKind, Shown

# From each client's documentation.
_RECOMMENDED_LINES = {(Agent.CLAUDE_CODE, FileKind.INSTRUCTIONS): 200, (Agent.CURSOR, FileKind.RULE): 500}
_RECOMMENDED_SKILL_LINES = 500
_CLAUDE_CODE_WARNS_AT = 40_000  # characters


def advice(context: Context, tree: Tree) -> Iterator[Finding]:
    for file in context.files:
        if limit := _RECOMMENDED_LINES.get((context.agent, file.kind)):
            yield from _long(file.path, file.text.rstrip().count("\n") + 1, limit, "lines")
        if context.agent is Agent.CLAUDE_CODE:
            yield from _long(file.path, len(file.text), _CLAUDE_CODE_WARNS_AT, "characters")
        if file.matches == ():
            yield Finding(
                id="rule-matches-nothing",
                file=file.path,
                line=_line_of(tree, file.path, file.patterns[0] if file.patterns else ""),
                subject="",
                message=f"No file matches {quoted(file.patterns)}.",
                effect="The rule never loads.",
                remedy="Point its patterns at where the files are now, or delete the rule.",
            )
    for listing in context.listings:
        if listing.kind is ListingKind.SKILL:
            yield from _long(
                listing.path, listing.text.rstrip().count("\n") + 1, _RECOMMENDED_SKILL_LINES, "lines"
            )
        if listing.shown is Shown.CUT:
            yield Finding(
                id="description-cut",
                file=listing.path,
                line=listing.line,
                subject="",
                message=f"Only the first {len(listing.listed):,} characters of the description are listed.",
                effect=f"The model chooses this {listing.kind} without the rest.",
                remedy="Shorten it, and say first when to use it.",
            )


def _long(path: str, size: int, limit: int, unit: str) -> Iterator[Finding]:
    if size > limit:
        yield Finding(
            id="long-file",
            file=path,
            line=1,
            subject=unit,
            message=f"{size:,} {unit}, where at most {limit:,} are recommended.",
            effect="It loads whole, but uses more context and may be followed less closely.",
            remedy="Move what few tasks need into scoped rules, skills or files read on demand.",
        )


def _line_of(tree: Tree, path: str, text: str) -> int:
    data = tree.read(path) or b""
    return data.count(b"\n", 0, max(data.find(text.encode(errors="replace")), 0)) + 1
