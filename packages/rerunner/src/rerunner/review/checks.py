"""Everything that is wrong with one tree's set-up: the loaders' problems, advice, hidden text and secrets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from rerunner.clients import CLIENTS
from rerunner.git import Tree, is_below
from rerunner.review.content import command_lines, content_findings, readable, unloaded_prose
from rerunner.review.findings import CHECKS, Finding, Severity
from rerunner.review.hidden_text import hidden_places
from rerunner.review.samples import is_fixture, is_sample, is_shelved, within_skill
from rerunner.setup.imports import is_prose
from rerunner.setup.markdown import code_lines
from rerunner.setup.records import ListingKind, LoadedSetup, Problem, ProblemKind, Shown, When
from rerunner.setup.scripts import in_authors_checkout
from rerunner.setup.skill_packs import INSTALLED_ALONE, is_published
from rerunner.wording import quoted

_RECOMMENDED_SKILL_LINES = 500  # by the Agent Skills specification
_TESTS = re.compile(
    r"/_*(?:tests?|evals?|(?:test[-_]?)?fixtures?|test[-_]?data|snapshots|goldens?|mocks|corpus|payloads)_*/"
    r"|/test_[^/]*\.py$|[._](?:test|spec)\.\w+$"
)
# What a skill copies from other people's manuals, or hands out to be filled in.
_MANUALS = re.compile(r"(?i)/(?:references?|resources|docs?|examples?|samples?|templates?|assets)/")
# These have the look of a secret, but are of no maker's format: a manual's samples look the same.
_BY_LOOKS = re.compile(
    r"A likely secret: (?:credential|JSON Web Token|password in|session cookie|Artifactory)"
)
_SAYS_SAMPLE = re.compile(r"(?i)\b(?:example|sample|e\.g|bad|wrong|vulnerable|fake|dummy)\b")
_IN_A_PICTURES_ADDRESS = re.compile(r"""(?:!\[[^\]]{0,200}\]\(|\bsrc(?:set)?=["'])https://[^\s)"']*$""")
_CONTROLS = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f]")


def check_setup(tree: Tree, contexts: Sequence[LoadedSetup]) -> list[Finding]:
    """Each finding once, with every agent that it concerns. Errors come first."""
    merged: dict[tuple[str, str, str, int], Finding] = {}
    for context in contexts:
        for finding in (*_problems(context), *_advice(context, tree), *_content(tree, context)):
            key = (finding.id, finding.file, finding.subject, finding.line)
            known = merged.get(key, finding)
            merged[key] = known._replace(agents=tuple(dict.fromkeys([*known.agents, context.agent])))
    # A secret is out, and hidden text lies in wait, even in a file that no client loads today.
    unloaded = (content_findings(path, text) for path, text in unloaded_prose(tree, contexts))
    return in_order(
        [*merged.values(), *(_unloaded(finding) for findings in unloaded for finding in findings)]
    )


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (each.severity is not Severity.ERROR, each.file, each.line))


def _unloaded(finding: Finding) -> Finding:
    """No model reads the file, so only a key in a maker's own format is a sure loss."""
    is_sure = finding.id == "secret" and not _BY_LOOKS.match(finding.message) and not is_fixture(finding.file)
    return finding if is_sure else finding._replace(weight=Severity.WARNING)


def _problems(context: LoadedSetup) -> Iterator[Finding]:
    """A fault only warns in a sample, in a rule shared with another client, or if the file loads anyway."""
    at_start = _at_start(context)
    linked = {file.path for file in context.files if file.path != file.found_as}
    in_use = {
        *at_start,
        *context.settings_files,
        *(each.path for each in context.listings if each.why != INSTALLED_ALONE),
    }
    # Among samples, only a marketplace or a setting brings a plugin in.
    listed = [root for root in context.plugins if not is_published(root)]
    for problem in context.problems:
        path = problem.path
        is_harmless = (
            (problem.kind is ProblemKind.BROKEN_IMPORT and problem.subject in at_start - {path})
            or (
                problem.kind is ProblemKind.RULE_FRONTMATTER and problem.subject == "scope" and path in linked
            )
            or (path not in at_start and is_sample(path) and not any(is_below(path, each) for each in listed))
        )
        finding = _finding(problem._replace(doubtful=True) if is_harmless else problem)
        # What is kept on a shelf is not meant to load.
        if CHECKS[finding.id].severity is Severity.ERROR or path in in_use or not is_shelved(path):
            yield finding


def _at_start(context: LoadedSetup) -> set[str]:
    return {name for file in context.files if file.when is When.START for name in (file.path, file.found_as)}


def _finding(problem: Problem) -> Finding:
    message, first_word = problem.message, problem.message.partition(" ")[0]
    # A message may start with a path, whose letter case must stay.
    if first_word.isalpha() and first_word != problem.subject.rpartition("/")[2]:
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
        weight=Severity.WARNING if problem.doubtful else None,
        fixes=(problem.fix,) if problem.fix else (),
    )


def _content(tree: Tree, context: LoadedSetup) -> Iterator[Finding]:
    commands = list(command_lines(context))
    companions, at_start = set(context.companions), _at_start(context)
    offered = companions | {listing.path for listing in context.listings}
    for path in context.texts:
        text = readable(tree.stored(path)[0])
        is_script = not is_prose(path) and path in companions
        if is_script:
            # Scripts and their sample data have honest uses for escape characters.
            text = _CONTROLS.sub(" ", text)
        if not (
            findings := content_findings(path, text, tuple(line for file, line in commands if file == path))
        ):
            continue
        # A skill's own tests are full of made-up keys and tricks, which look just like real ones.
        is_test = _TESTS.search(within_skill(path)) and path in companions
        is_test = is_test or (is_fixture(path) and path not in at_start)
        is_manual = (is_sample(path) and path not in at_start) or (
            path in companions and _MANUALS.search(within_skill(path))
        )
        for finding in findings:
            if is_test and path in companions and finding.severity is Severity.WARNING:
                continue
            if finding.id != "secret":
                weight = None if _disarms(finding, text, context) else finding.weight
                # Code or a test may need the very character that it holds.
                fixes = () if is_script or is_test else finding.fixes
                yield finding._replace(weight=Severity.WARNING if is_test else weight, fixes=fixes)
                continue
            before = _lines(text)[finding.line - 1][: finding.column][-500:]
            is_shown = path in offered and is_prose(path) and _is_in_code(text, finding.line, before)
            if _BY_LOOKS.match(finding.message):
                if (is_manual and is_shown) or _IN_A_PICTURES_ADDRESS.search(before):
                    continue
                # Only a setting proves that such a value is used as a credential.
                is_sure = path in context.settings_files and not is_manual
            else:
                is_sure = not is_shown and not (is_prose(path) and _SAYS_SAMPLE.search(before))
            yield finding._replace(weight=None if is_sure and not is_test else Severity.WARNING)


@lru_cache(maxsize=1)
def _lines(text: str) -> list[str]:
    return text.removeprefix("\ufeff").split("\n")


@lru_cache(maxsize=1)
def _code_lines(text: str) -> set[int]:
    return code_lines(text)


def _is_in_code(text: str, line: int, before: str) -> bool:
    return line - 1 in _code_lines(text) or bool(before.count("`") % 2)


def _disarms(finding: Finding, text: str, context: LoadedSetup) -> bool:
    """Whether a hidden character stands in a restriction or a matcher, which then meets no call."""
    rules = [(each.path, each.rule) for each in context.permissions if each.effect in ("ask", "deny")]
    rules += [(hook.path, each) for hook in context.hooks for each in (hook.matcher, hook.condition)]
    return any(path == finding.file and rule in text and hidden_places(rule) for path, rule in rules)


def _advice(context: LoadedSetup, tree: Tree) -> Iterator[Finding]:
    """Warnings about what loads, but not as well as it could."""
    for file in context.files:
        sizes = {"lines": file.text.rstrip().count("\n") + 1, "characters": len(file.text)}
        for kind, unit, limit in CLIENTS[context.agent].recommended_sizes:
            if kind in (None, file.kind):
                yield from _long(file.path, sizes[unit], limit, unit)
        if ".local." not in file.path and (at_home := in_authors_checkout(tree, file.text)):
            yield Finding(
                id="fragile-path",
                file=file.path,
                line=_line_of(tree, file.path, at_home[0]),
                subject="machine",
                message=f"{at_home[0]} is a path on one person's machine.",
                effect="The model is given a path that leads nowhere.",
                remedy="Write it from the project.",
            )
        # Rules among a person's dotfiles are for that person's other projects.
        if file.matches == () and not file.matches_ignored and "/dotfiles/." not in f"/{file.path}":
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
