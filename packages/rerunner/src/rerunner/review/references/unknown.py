"""References to what is not known ever to have existed.

Most of these are harmless: examples, files to be made, or parts of the project where a skill will be used. So
each needs evidence of its own, such as a near spelling, or a place that only this repository can fill.
"""

import re
from collections.abc import Sequence

from rerunner.git import Tree, is_below
from rerunner.review.references import commands
from rerunner.review.references.claims import is_example, is_illustration, is_in_code, line_of
from rerunner.review.references.mentions import COMMANDS, EVERY_LINE, FILES, MentionKind, mentions_in
from rerunner.review.references.names import Names
from rerunner.review.references.records import Fate, Reference, Referrer
from rerunner.review.references.spelling import near_spelling
from rerunner.review.references.unknown_files import file_fate, glob_fate, has_namesake
from rerunner.review.samples import is_sample
from rerunner.setup.definitions import SKILL_FILE
from rerunner.setup.records import ListingKind

_PLACEHOLDER = re.compile(
    r"(?i:(?<![a-z])(?:foo|bar|baz|xyz|x{3,}|my|your|some|example|sample|placeholder|(?:file)?name|slug)(?![a-z]))"
    r"|\b(?:[Mm]y|[Yy]our|some|Example|Foo)[A-Z]|Name\b|YYYY|XXX|NN|[-_]ID\b|[a-z_-][NX]\b"
    r"|[/_](?:thing|file)\.|path/to|\.\.\.|[\[\]]|[-_]$"
)
_CALLS = re.compile(r"""(?:subagent_type["'`]?\s*[:=]\s*["'`]?|\b(?:[Rr]un|[Ii]nvoke) `/)$""")
_NEEDS_OTHERS = re.compile(r"(?i)plugin install|\b(?:if|when) (?:\S+ ){0,3}(?:installed|available)\b")
_ABOUT_AN_API = re.compile(r"\b(?:GET|POST) /|\bREST\b|[Ee]ndpoint")  # its `/health` is a route
_TITLE_TO_FILL_IN = re.compile(r"# [^\n\[{<]{0,80}[\[{<][^\n(]{1,80}\n")
_SAMPLE_FILE = re.compile(
    r"(?i)(?:^|/)(?:adrs?|assets|fixtures|tests?|evals?)/|template|example|sample|changelog|backup"
)


def unknown_fate(tree: Tree, names: Names, reference: Reference, others: Sequence[Reference]) -> Fate | None:
    """`others` are the references of the same file that lead nowhere."""
    referrer, mention = reference.referrer, reference.mention
    if is_made_up(reference):
        return None
    is_weak = not mention.declared and mention.kind not in (MentionKind.LINK, MentionKind.GLOB)
    if is_weak and referrer.teaches and not has_namesake(tree, referrer.skill or "", mention.name):
        return None
    if mention.kind in FILES:
        fate = file_fate(tree, reference, others)
    elif mention.kind is MentionKind.GLOB:
        fate = glob_fate(tree, reference)
    elif mention.kind in COMMANDS:
        fate = _command_fate(tree, reference)
    else:
        fate = _name_fate(names, reference)
    if reference.stray and not is_example(referrer.text, mention):
        return fate  # it names a real file, which nobody has made up
    return None if fate is None or is_illustration(referrer.text, reference.mentions) else fate


def is_made_up(reference: Reference) -> bool:
    mention = reference.mention
    return not mention.declared and (
        _is_sample_file(reference.referrer) or bool(_PLACEHOLDER.search(mention.name))
    )


def _is_sample_file(referrer: Referrer) -> bool:
    if referrer.skill is not None and _TITLE_TO_FILL_IN.match(referrer.text):
        return True
    if referrer.skill is None:
        if referrer.offered_as is ListingKind.SKILL and referrer.plugin is not None:
            return bool(_SAMPLE_FILE.search(referrer.path.removeprefix(referrer.plugin)))
        # Of a skill's kind, it is named by some hook or setting, for who knows what.
        return referrer.offered_as is ListingKind.SKILL or is_sample(referrer.path)
    own = referrer.path.removeprefix(f"{referrer.skill}/")
    return bool(_SAMPLE_FILE.search(own)) or is_sample(referrer.path)


def _command_fate(tree: Tree, reference: Reference) -> Fate | None:
    referrer, mention = reference.referrer, reference.claim or reference.mention
    files = [data for path in reference.places if (data := tree.read(path))]
    anywhere = commands.manifests(tree, mention._replace(elsewhere=True), referrer.path)
    is_file = re.search(r"\.\w{1,4}$", mention.name)  # `bun run main.ts`
    if not files or is_file or commands.is_defined(tree, mention, anywhere):
        return None
    known = {name: body for data in files for name, body in commands.definitions(mention.kind, data).items()}
    likely = near_spelling(mention.name, known)
    says_run = "run" in line_of(referrer.text, mention)[mention.start : mention.end].split()[:-1]
    if mention.kind is MentionKind.TARGET:
        is_sure = commands.lists_every_target(files)
    else:
        # `pnpm tsc` may run a dependency's program.
        is_sure = says_run or ":" in mention.name
    is_own = referrer.offered_as is None and not mention.elsewhere and not mention.rule
    is_dead = likely or (is_sure and is_own)
    is_command = mention.rule or says_run or is_in_code(referrer.text, mention)
    return Fate(likely=likely) if is_dead and is_command else None


def _name_fate(names: Names, reference: Reference) -> Fate | None:
    """A name that the repository lacks may be each user's own, so it takes a sign that it is not."""
    referrer, mention = reference.referrer, reference.claim or reference.mention
    if mention.kind is MentionKind.SERVER:
        plugins_own = (
            name
            for name, server in names.servers.items()
            if server.name == mention.name and server.package and mention.declared
            if is_below(referrer.path, server.package.root) and name not in referrer.text
        )
        likely = next(plugins_own, "") or near_spelling(mention.name, names.servers)
        return Fate(likely=likely) if likely and likely not in referrer.text else None
    name = mention.name.removeprefix("project:")
    if f"\nname: {name}\n" in referrer.text:
        return None  # the text shows it as a sample
    prefix, colon, _ = name.partition(":")
    if colon and (likely := _with_own_prefix(names, reference, name)):
        return Fate(likely=likely)
    if (colon and prefix not in names.prefixes) or (names.may_have(name) and "::" not in name):
        return None
    if "::" in name and not names.listings.keys() & {name.rpartition(":")[2], name.replace("::", ":")}:
        return None  # a module's path, in a language such as Rust
    is_marked = mention.declared or is_in_code(referrer.text, mention) or "-" in name or colon
    if not is_marked or (mention.kind is MentionKind.WORD and not colon):
        return None
    if mention.kind is MentionKind.SLASH and name.isalpha() and _ABOUT_AN_API.search(referrer.text):
        return None
    alike = [each for each in names.listings if (":" in each) == bool(colon)]
    likely = near_spelling(name, alike) or _with_other_words(name, alike)
    is_own = colon or (mention.declared and not mention.rule)
    is_dead = likely or is_own or _is_called(reference) or _is_among_own(names, reference)
    return Fate(likely=likely) if is_dead else None


def _is_called(reference: Reference) -> bool:
    """Whether a published text has the agent call it. Its users have only what is published with it."""
    referrer, mention = reference.referrer, reference.claim or reference.mention
    before = line_of(referrer.text, mention)[: mention.start]
    is_definition = referrer.skill is None or referrer.path.endswith(SKILL_FILE)
    if not (referrer.is_published and is_definition and "-" in mention.name and _CALLS.search(before)):
        return False
    return not _NEEDS_OTHERS.search(referrer.text)


def _with_own_prefix(names: Names, reference: Reference, name: str) -> str:
    """`ops-kit:go` for `ops:go`, or for `web:go` where the repository's plugin `web` has no `go`."""
    prefix, _, rest = name.partition(":")
    listing, referrer = names.listings.get(rest), reference.referrer
    if not listing or ":" not in listing.name or f"name: {name}" in listing.text:
        return ""
    own = listing.name.partition(":")[0]
    is_beside = referrer.plugin is not None and is_below(listing.path, referrer.plugin)
    is_alike = is_beside and (prefix in (rest, *own.split("-")) or f"-{own}-" in f"-{prefix}-")
    has_moved = prefix in names.prefixes and "-" in rest and not names.may_have(name)
    return listing.name if own != prefix and (is_alike or has_moved) else ""


def _with_other_words(name: str, known: Sequence[str]) -> str:
    """`build-fix` for `build-and-fix`."""
    parts = name.split("-")
    shorter = {"-".join(parts[:at] + parts[at + 1 :]) for at in range(1, len(parts) - 1)}
    return next((each for each in known if each in shorter), "")


def _is_among_own(names: Names, reference: Reference) -> bool:
    """Whether the lines around it name two or more of the repository's own in the same way."""
    mention = reference.claim or reference.mention
    near = (
        each
        for each in mentions_in(reference.referrer.text, EVERY_LINE)
        if each.kind is mention.kind and abs(each.line - mention.line) <= 2
    )
    return "-" in mention.name and len({each.name for each in near} & names.listings.keys()) >= 2
