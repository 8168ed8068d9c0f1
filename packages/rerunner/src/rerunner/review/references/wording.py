"""From a dead reference to its finding, with the edits that mend it where those are certain."""

import posixpath
import re
from collections.abc import Iterator

from rerunner.git import ancestors, is_below, join
from rerunner.review.findings import Finding
from rerunner.review.references.claims import claims, is_example, line_of
from rerunner.review.references.mentions import COMMANDS, FILES, Mention, MentionKind
from rerunner.review.references.records import Fate, Reference, Referrer
from rerunner.review.references.rules import RESTRICTIONS, is_covered
from rerunner.review.references.unresolved import counts_from_its_file
from rerunner.setup.records import Fix
from rerunner.wording import quoted

# What needs no escape in Markdown, YAML, JSON or a shell.
_PLAIN = re.compile(r"[\w./:@+-]+")
# What may mean something in any project: a name with no folder, a part of a tool's own folder, a usual file.
_IN_ANY_PROJECT = re.compile(
    r"(?:\.[^/]+/)?[^/]+|\.github/workflows/[^/]+"
    r"|[^/]+/(?:hooks|index|main|lib|app|conftest|__init__|schema|config|settings)\.\w+"
)
# Whoever named the old one most likely wants its successor, and not what is left of it.
_RETIRED = re.compile(r"(?i)(?<![a-z])(?:archived?|backup|deprecated|legacy|old)(?![a-z])")


def finding(reference: Reference, fate: Fate) -> Finding | None:
    """None for a line that tells of a move, and for a rule whose file is gone or that has a stand-in."""
    referrer, mention = reference.referrer, reference.claim or reference.mention
    meant = fate.went or fate.likely
    spelling = _spelling(reference, mention, fate) if meant else ""
    is_harmless = (
        _is_made_up_for(reference, meant, spelling) if meant else mention.kind in (*FILES, *COMMANDS)
    )
    if mention.rule and is_harmless:
        return None
    has_both = bool(fate.went) and _contrasts(reference, spelling)
    if (reference.is_import and not fate.went) or (has_both and fate.by.startswith("commit")):
        return None
    if fate.went:
        remedy = f"Point it at {_shown(mention, spelling)}."
    elif fate.likely:
        remedy = f"Did you mean {_shown(mention, spelling)}?"
    elif fate.replaces:
        remedy = f"Did you mean {_shown(mention, fate.replaces)}?"
    else:
        remedy = "Name what takes its place, or delete the mention."
    is_certain = fate.went and fate.is_sure and not has_both and not _RETIRED.search(fate.went)
    return Finding(
        id="broken-import" if reference.is_import else "dead-reference",
        file=referrer.path,
        line=mention.line + 1,
        subject=mention.rule or mention.name,
        message=f"{_what(mention)}, which {_why(reference, mention, fate)}.",
        effect=_effect(mention),
        remedy=remedy,
        agents=referrer.agents,
        fixes=tuple(_fixes(reference, fate)) if is_certain else (),
    )


def _contrasts(reference: Reference, spelling: str) -> bool:
    """Whether a line has both the old name and the new, so that it may mean each."""
    in_prose = (each for each in reference.mentions if not each.rule and each.kind is not MentionKind.LINK)
    return any(f"`{spelling}`" in line_of(reference.referrer.text, each) for each in in_prose)


def _what(mention: Mention) -> str:
    who = f"The rule {quoted([mention.rule])}" if mention.rule else "It"
    if mention.kind is MentionKind.LINK:
        return f"{who} links to {quoted([mention.name])}"
    if mention.kind in (MentionKind.PATH, MentionKind.WORD, MentionKind.SYMBOL):
        return f"{who} names {quoted([mention.name])}"
    return f"{who} names the {mention.kind} {_shown(mention, mention.name)}"


def _shown(mention: Mention, name: str) -> str:
    return quoted([f"/{name}" if mention.kind is MentionKind.SLASH else name])


def _why(reference: Reference, mention: Mention, fate: Fate) -> str:
    is_file, skill = reference.mention.kind in FILES, reference.referrer.skill
    if fate.by:
        verb = ("move" if is_file else "rename") if fate.went else "remove"
        ending = "s" if fate.by == "this change" else "d"
        return f"{fate.by} {verb}{ending}" + (f" to {_shown(mention, fate.went)}" if fate.went else "")
    if reference.stray:
        return "leads nowhere from this file's folder"
    if mention.kind is MentionKind.SYMBOL:
        return "the code no longer has"
    if mention.kind is MentionKind.GLOB:
        return "matches no file"
    if mention.kind is MentionKind.SERVER and re.fullmatch(f"plugin_.+_{mention.name}", fate.likely):
        return "has a longer name in its tools, since a plugin defines it"
    if not is_file:
        return "the repository does not define"
    is_own = (
        skill is not None
        and not mention.root
        and reference.mention.name.removeprefix("./").startswith("references/")
    )
    return "the skill does not hold" if is_own else "does not exist"


def _effect(mention: Mention) -> str:
    if mention.rule:
        return "The rule does not apply to what it was written for."
    if mention.declared:
        return "The client finds nothing by that name, unless the user has it."
    return "The agent is sent to something that isn't there."


def _spelling(reference: Reference, mention: Mention, fate: Fate) -> str:
    """How to write a path in the mention's place: from the folder that the mention counts from."""
    meant = fate.went or fate.likely
    if mention.kind not in FILES:
        return meant
    folders = ancestors(posixpath.dirname(reference.referrer.path))[::-1]
    starts = (each for each in folders if posixpath.normpath(join(each, mention.name)) == fate.was)
    start = "" if mention.rule else next(starts, "")
    if mention.kind is MentionKind.LINK and not mention.root and not mention.name.startswith("/"):
        start = (
            folders[0] if reference.is_import or counts_from_its_file(reference.referrer, mention) else start
        )
    elif "$" not in mention.root and not (meant.startswith(f"{start}/") or mention.name.startswith("../")):
        # The repository's root means nothing where a plugin is installed.
        home = reference.referrer.shipped_in
        start = start if home and is_below(meant, home) else ""
    lead = next((each for each in ("/", "./") if mention.name.startswith(each)), "")
    if mention.kind is MentionKind.PATH and not mention.root and start and mention.name.startswith("../"):
        # The text may be used from the folders beside its own too.
        lead, start = "../", posixpath.dirname(start)
    path = posixpath.relpath(f"/{meant}", f"/{start}") + "/" * mention.name.endswith("/")
    return path if path.startswith("../") and lead != "../" else lead + path


def _is_made_up_for(reference: Reference, meant: str, spelling: str) -> bool:
    rules, mention = reference.referrer.rules, reference.mention
    effects = {each.effect for each in rules if each.rule == mention.rule}
    respelt = _respelt(mention.rule, mention, spelling)
    is_beside = any(each.rule == respelt and each.effect in effects for each in rules)
    return is_beside or (mention.kind in FILES and is_covered(meant, mention.rule, rules))


def _respelt(written: str, mention: Mention, spelling: str) -> str:
    name = mention.name
    if mention.kind is not MentionKind.LINK:
        return re.sub(rf"(?<![^\W_]){re.escape(name)}", lambda _: spelling, written, count=1)
    # A link's label changes with its target if the two are the same.
    before, found, after = written.rpartition(name)
    label = re.compile(rf"(?<=[\[`])(?:\./)?{re.escape(name.removeprefix('./'))}(?=[\]`])")
    new_label = label.sub(lambda old: spelling if old[0] == name else spelling.removeprefix("./"), before)
    return new_label + spelling + after if found else written


def _fixes(reference: Reference, fate: Fate) -> Iterator[Fix]:
    referrer = reference.referrer
    for mention in claims(referrer.text, reference.mentions):
        spelling = _spelling(reference, mention, fate)
        old = line_of(referrer.text, mention)[mention.start : mention.end]
        new = _respelt(old, mention, spelling)
        if (
            mention.is_drawn
            or is_example(referrer.text, mention)
            or (mention.kind in FILES and not _can_follow(referrer, mention, fate.went, spelling))
        ):
            continue
        if new != old and _PLAIN.fullmatch(spelling) and (not mention.rule or old == mention.rule):
            if _is_restriction(referrer, mention.rule):
                # The old rule stays, so that nothing which was forbidden becomes allowed.
                old, new = f'{old}"', f'{old}", "{new}"'
            yield Fix(path=referrer.path, line=mention.line + 1, column=mention.start + 1, old=old, new=new)


def _can_follow(referrer: Referrer, mention: Mention, went: str, spelling: str) -> bool:
    """Whether the text means that very file, and the new path leads there for whoever installs the text."""
    is_unanchored = mention.kind is MentionKind.PATH and not (mention.declared or "$" in mention.root)
    if is_unanchored and _IN_ANY_PROJECT.fullmatch(posixpath.normpath(mention.name)):
        return False
    if not (home := referrer.shipped_in):
        return True
    if not is_below(went, home) or (is_unanchored and spelling.startswith("../")):
        return False
    starts = (each for each in ancestors(posixpath.dirname(referrer.path)) if home in ancestors(each))
    return any(posixpath.normpath(join(each, spelling)) == went for each in starts)


def _is_restriction(referrer: Referrer, rule: str) -> bool:
    return any(each.rule == rule and each.effect in RESTRICTIONS for each in referrer.rules)
