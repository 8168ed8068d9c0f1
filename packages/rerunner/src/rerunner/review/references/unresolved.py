"""The names in a set-up that lead nowhere in its tree."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

from rerunner.git import PathFault, Tree, ancestors, is_below, join
from rerunner.review.changes.records import LoadedSide
from rerunner.review.content import readable
from rerunner.review.references import commands
from rerunner.review.references.diagrams import drawn_mentions
from rerunner.review.references.mentions import (
    COMMANDS,
    EVERY_LINE,
    FILES,
    MAX_MENTIONS,
    Mention,
    MentionKind,
    mentions_in,
)
from rerunner.review.references.names import Names
from rerunner.review.references.records import Reference, Referrer
from rerunner.review.references.rules import (
    mentions_in_frontmatter,
    mentions_in_rule,
    mentions_in_scope,
    rules_by_file,
)
from rerunner.review.samples import is_shelved
from rerunner.setup.definitions import SKILL_FILE
from rerunner.setup.globs import glob_paths
from rerunner.setup.imports import is_prose
from rerunner.setup.records import Agent, ListingKind, Problem, ProblemKind, When

ReferenceKey = tuple[str, str, str]  # the file, the sort of thing, and its name
References = dict[ReferenceKey, Reference]
WordsFor = Callable[[str], tuple[str, ...]]

# A tool's hidden files, backups and records of the past.
_NOTES = re.compile(
    r"(?i)/\.|/(?:changelog|generation|history|sources)\.md$|[._-](?:backup|bak|old|orig)(?:[._-]\d[\d-]*)?\.md$"
)
_SKILLS_LOCK = "skills-lock.json"  # where `npx skills` lists what it has installed
_SORTS = dict.fromkeys(FILES, "file") | dict.fromkeys(
    (MentionKind.SLASH, MentionKind.SKILL, MentionKind.SUB_AGENT, MentionKind.WORD), "definition"
)


def unresolved(side: LoadedSide, names: Names, words_for: WordsFor = lambda _: EVERY_LINE) -> References:
    """Every reference that leads nowhere. Only lines that hold one of their file's words are read."""
    found: References = {}
    problems = (problem for context in side.contexts for problem in context.problems)
    reported = {
        (each.path, each.subject): each for each in problems if each.kind is ProblemKind.BROKEN_IMPORT
    }
    for referrer, mentions in (*_in_prose(side, words_for), *_in_settings(side, words_for)):
        # All that decides where a mention leads. Most names stand in a file several times.
        looked_up: dict[tuple[MentionKind, str, str, bool], Reference | None] = {}
        for mention in mentions:
            form = mention.kind, mention.name, mention.root, mention.elsewhere
            if form not in looked_up:
                looked_up[form] = _unresolved(side.tree, names, referrer, mention)
            reference = looked_up[form]
            if reference and not any(
                (referrer.path, each) in reported for each in (mention.name, *reference.places)
            ):
                key = referrer.path, _SORTS.get(mention.kind, mention.kind), mention.rule or mention.name
                found.setdefault(key, reference).mentions.append(mention)
    for (file, name), problem in reported.items():
        if words_for(file) and (broken := _broken_import(side.tree, problem)).mentions:
            found[file, "import", name] = broken
    return found


def _broken_import(tree: Tree, problem: Problem) -> Reference:
    """The loader has found it. As a reference, it can be followed to where its file is now."""
    referrer, name = Referrer(problem.path, readable(tree.read(problem.path) or b""), ()), problem.subject
    mentions = [
        Mention(MentionKind.LINK, name, number, *found.span(1), declared=True)
        for number, line in enumerate(referrer.text.split("\n"))
        for found in re.finditer(rf"(?<!\S)@({re.escape(name)})(?![\w/-]|\.\w)", line)
    ]
    places = _places(referrer, mentions[0]) if mentions else []
    stray = next(filter(tree.is_file, places[1:]), "")
    return Reference(referrer, mentions if places else [], places[:1], stray, is_import=True)


def referrers(side: LoadedSide, is_wanted: Callable[[str], object]) -> Iterator[Referrer]:
    """The wanted ones among the texts that a model is given or sent to."""
    readers: defaultdict[str, list[Agent]] = defaultdict(list)
    offered: dict[str, ListingKind] = {}
    for context in side.contexts:
        own = dict.fromkeys(filter(is_prose, context.companions), ListingKind.SKILL)
        own |= {listing.path: listing.kind for listing in context.listings}
        offered |= own
        files = (*context.files, *context.deeper)
        for path in {*own, *(file.path for file in files if is_prose(file.path) or not file.imported_by)}:
            readers[path].append(context.agent)
    lock = readable(side.tree.read(_SKILLS_LOCK) or b"")
    in_use = {file.path for context in side.contexts for file in context.files if file.when is When.START}
    plugins = {root for context in side.contexts for root in context.plugins}
    for file in sorted(filter(is_wanted, readers)):
        above = ancestors(posixpath.dirname(file))[::-1]
        plugin = next(filter(plugins.__contains__, above), None)
        folders = above if offered.get(file) is ListingKind.SKILL else []
        skill = next((each for each in folders if side.tree.is_file(join(each, SKILL_FILE))), None)
        if skill is not None and _NOTES.search(file[len(skill) :]):
            continue  # the skill sends nobody there
        if is_shelved(file) and file not in in_use:
            continue
        is_installed = bool(skill) and f'"{posixpath.basename(skill or "")}":' in lock
        text = readable(side.tree.stored(file)[0])
        yield Referrer(file, text, tuple(readers[file]), offered.get(file), skill, (), plugin, is_installed)


def _in_prose(side: LoadedSide, words_for: WordsFor) -> Iterator[tuple[Referrer, list[Mention]]]:
    # A rule that matches nothing at all has a finding of its own.
    scopes = {file.path: file.patterns for context in side.contexts for file in context.files if file.matches}
    for referrer in referrers(side, words_for):
        file, text, skill = referrer.path, referrer.text, referrer.skill
        is_definition = referrer.offered_as and (skill is None or file == join(skill, SKILL_FILE))
        declared = mentions_in_frontmatter(text) if is_definition else iter(())
        if skill is not None:
            # A skill's `agents` are the clients that it is written for.
            declared = (each for each in declared if each.kind is not MentionKind.SUB_AGENT)
        scoped, drawn = mentions_in_scope(text, scopes.get(file, ())), drawn_mentions(side.tree, file, text)
        yield referrer, [*declared, *scoped, *mentions_in(text, words_for(file)), *drawn]


def _in_settings(side: LoadedSide, words_for: WordsFor) -> Iterator[tuple[Referrer, list[Mention]]]:
    for context in side.contexts:
        # A plugin's rules are about the projects of its users.
        published = {hook.path for hook in context.hooks if hook.package}
        texts: dict[str, str] = {}
        for file, line, rule in islice(rules_by_file(context), MAX_MENTIONS):
            if file not in published and any(word in f"`{rule}`" for word in words_for(file)):
                if file not in texts:
                    texts[file] = readable(side.tree.stored(file)[0])
                referrer = Referrer(file, texts[file], (context.agent,), rules=context.permissions)
                yield referrer, list(mentions_in_rule(referrer.text, line, rule))


def leads_somewhere(tree: Tree, names: Names, referrer: Referrer, mention: Mention) -> bool:
    """Unlike `_unresolved`, this gives no benefit of the doubt."""
    if mention.kind in FILES:
        is_there = any(tree.resolve(each).entry for each in _places(referrer, mention))
        return is_there and not _unresolved(tree, names, referrer, mention)
    return mention.kind not in (*COMMANDS, MentionKind.GLOB) and names.has(mention)


def _unresolved(tree: Tree, names: Names, referrer: Referrer, mention: Mention) -> Reference | None:
    """None if the thing is there, or may well be in another project. The caller adds the mentions."""
    if mention.kind in COMMANDS:
        files = [] if referrer.is_published else commands.manifests(tree, mention, referrer.path)
        is_dead = files and not commands.is_defined(tree, mention, files)
        return Reference(referrer, [], files) if is_dead else None
    if mention.kind is MentionKind.GLOB:
        places = [] if referrer.is_published else _places(referrer, mention)
        return Reference(referrer, [], places) if places and not glob_paths(tree, "", places) else None
    if mention.kind not in FILES:
        return None if names.has(mention) else Reference(referrer, [], [])
    if mention.name.startswith("/") and mention.kind is MentionKind.PATH and not mention.name.endswith(".md"):
        return None  # a route, a slash command or a system's path
    is_about_others = "SKILL_DIR" in mention.root or (
        "PLUGIN_ROOT" in mention.root and referrer.plugin is None
    )
    if (is_about_others and referrer.offered_as is None) or mention.name.endswith("settings.local.json"):
        return None
    places = _places(referrer, mention)
    present = next((each for each in places if tree.resolve(each).fault is not PathFault.MISSING), None)
    if counts_from_its_file(referrer, mention) and not mention.name.startswith("/"):
        own = posixpath.normpath(join(posixpath.dirname(referrer.path), mention.name))
        # With one `../` too many, a link leaves the repository.
        meant = present or re.sub(r"^(?:\.\./)+", "", own)
        if meant != own and tree.is_file(meant) and (present or "/" in meant):
            return Reference(referrer, [], [own], stray=meant)
    if present is not None:
        return None
    if referrer.is_published and mention.kind is MentionKind.PATH and "$" not in mention.root:
        nearby = places if "/" in mention.name else places[:1]
        top = referrer.path.partition("/")[0] if referrer.skill != "" else ""
        places = [place for place in nearby if is_below(place, top)]
    return Reference(referrer, [], places) if places else None


def _places(referrer: Referrer, mention: Mention) -> list[str]:
    """Where a path may lead: from its file's folder, or from any above."""
    folders = ancestors(posixpath.dirname(referrer.path))[::-1]
    if mention.name.startswith("/") or mention.rule:
        folders = [""]
    elif "PLUGIN_ROOT" in mention.root and referrer.plugin is not None:
        folders = [referrer.plugin]
    elif "{CLAUDE_SKILL_DIR}" in mention.root and referrer.skill is not None:
        folders = [referrer.skill]
    places = [posixpath.normpath(join(folder, mention.name.lstrip("/"))) for folder in folders]
    return [place for place in places if not place.startswith("../")]


def counts_from_its_file(referrer: Referrer, mention: Mention) -> bool:
    """Whether a link has to. Cursor's count from the root, and the model is not told where a command lies."""
    is_pasted = referrer.offered_as in (ListingKind.COMMAND, ListingKind.SUB_AGENT)
    if mention.kind is not MentionKind.LINK or mention.root:
        return False
    return mention.name.startswith("../") or not (is_pasted or referrer.path.endswith(".mdc"))
