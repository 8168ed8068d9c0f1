"""The references to what some earlier commit removed."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache

from rerunner.git import Tree, is_below
from rerunner.review.content import readable
from rerunner.review.references import commands
from rerunner.review.references.change import destination, named_by_its_end, path_fate
from rerunner.review.references.claims import is_example, is_illustration, is_to_be_made, line_of
from rerunner.review.references.history import History
from rerunner.review.references.mentions import COMMANDS, FILES, MentionKind
from rerunner.review.references.names import Names
from rerunner.review.references.records import Fate, Reference

_MAX_MOVES = 3
_MAX_COMMAND_SEARCHES = 40  # each is a search of the history


def past_fates(
    tree: Tree, names: Names, references: Sequence[Reference], history: History, *, are_new: bool
) -> Iterator[tuple[Reference, bool, Fate | None]]:
    """Each reference, whether the thing once existed, and its fate if the reference is dead for that.

    The end of a path counts only if the text had it when its file went, and so not for those that `are_new`.
    """
    files = [each for each in references if each.mention.kind in FILES and not each.stray]
    removals = history.removals({place for each in files for place in each.places})
    former = cache(lambda: names.former(history))
    by_name = cache(history.removals_by_name)
    searches = 0
    for reference in references:
        mention, fate = reference.mention, None
        if mention.kind in FILES:
            if not reference.stray and (path := next(filter(removals.get, reference.places), None)):
                if reference.claim:
                    yield reference, True, _removed_path(tree, reference, path, removals[path], history)
                continue
            if not are_new and not reference.stray and reference.claim and "." in mention.name[1:]:
                removed_files = by_name().get(mention.name.rpartition("/")[2], {})
                fate = _removed_elsewhere(tree, reference, removed_files, history)
        elif not reference.claim:
            continue
        elif mention.kind in COMMANDS:
            searches += 1
            fate = _removed_command(tree, reference, history) if searches <= _MAX_COMMAND_SEARCHES else None
        elif _may_be_own(names, reference) and (removed := former().get(mention.name.rpartition(":")[2])):
            went, is_sure = _followed(tree, *removed, history)
            is_meant = _is_that_one(reference, *removed, history) and not names.may_have(mention.name)
            if is_meant and not is_illustration(reference.referrer.text, [mention]):
                fate = Fate(_named(removed[1]), went=names.name_of(went, mention.name), is_sure=is_sure)
        yield reference, fate is not None, fate


def _named(commit: str) -> str:
    return f"commit {commit[:10]}"


def _may_be_own(names: Names, reference: Reference) -> bool:
    """Not a server's name, another plugin's, or a plain word as in "the test agent"."""
    mention = reference.claim or reference.mention
    prefix, colon, _ = mention.name.partition(":")
    if mention.kind in (MentionKind.SERVER, MentionKind.GLOB) or (
        colon and prefix not in (*names.prefixes, "project")
    ):
        return False
    before = line_of(reference.referrer.text, mention)[: mention.start]
    return mention.declared or "-" in mention.name or not before.endswith("he ")


def _is_that_one(reference: Reference, path: str, commit: str, history: History) -> bool:
    """Whether a name is the removed definition's, and not a namesake's in another part of the repository."""
    referrer, name = reference.referrer, reference.mention.name
    if ":" in name or reference.mention.declared:
        return True
    own = posixpath.dirname(re.sub(r"(?:^|/)\.[^/]+/.*", "/", referrer.path))
    if referrer.offered_as is None and not is_below(path, own) and not path.startswith("."):
        return False
    is_near = reference.mention.kind is MentionKind.SLASH and is_below(path, referrer.shipped_in)
    is_distinct = "-" in name and any(each.kind is not MentionKind.WORD for each in reference.mentions)
    return is_distinct or is_near or _had_it(reference, commit, history)


def _had_it(reference: Reference, commit: str, history: History) -> bool:
    """Whether the text held the name just before this commit."""
    return reference.mention.name.rstrip("/") in readable(history.read(f"{commit}^", reference.referrer.path))


def _removed_path(tree: Tree, reference: Reference, path: str, commit: str, history: History) -> Fate | None:
    mention, name = reference.mention, reference.mention.name.rstrip("/")
    is_a_word = mention.kind is MentionKind.PATH and "/" not in name and not mention.declared
    if is_a_word and reference.referrer.is_published and is_to_be_made(reference.referrer.text, mention):
        return None
    if all(is_example(reference.referrer.text, each) for each in reference.mentions):
        return None
    went, is_sure = _followed(tree, path, commit, history)
    # Written after a move to `web/src/a.ts`, `src/a.ts` is short for the new path, and not stale.
    may_be_short = mention.kind is MentionKind.PATH and not mention.rule and went.endswith(f"/{name}")
    may_be_imagined = mention.kind is MentionKind.PATH and reference.referrer.teaches
    is_any_folder = is_a_word and mention.name.endswith("/") and not mention.is_drawn
    if (may_be_short or may_be_imagined or is_any_folder) and not _had_it(reference, commit, history):
        return None
    return path_fate(tree, reference, Fate(_named(commit), path, went, is_sure))


def _removed_elsewhere(
    tree: Tree, reference: Reference, removed: dict[str, str], history: History
) -> Fate | None:
    """For a path that counts from some other folder, as after `cd`."""
    referrer = reference.referrer
    if not (path := named_by_its_end(tree, reference, removed)) or referrer.teaches or reference.mention.rule:
        return None
    if (
        not _had_it(reference, removed[path], history)
        or referrer.path.endswith("README.md")
        or is_illustration(referrer.text, reference.mentions)
    ):
        return None
    went, _ = _followed(tree, path, removed[path], history)
    return path_fate(tree, reference, Fate(_named(removed[path]), path, went, is_sure=False))


def _followed(tree: Tree, path: str, commit: str, history: History) -> tuple[str, bool]:
    """Where a path that this commit removed is now, after a few moves at most, and whether that is sure."""
    is_sure = True
    for _ in range(_MAX_MOVES):
        renames = history.renames(f"{commit}^", commit)
        went, is_whole = destination(path, renames)
        is_sure = is_sure and is_whole
        if not went or tree.resolve(went).entry:
            # A folder may still be there when its files have moved on.
            files = [new for old, new in renames.items() if is_below(old, path)]
            return went, is_sure and 2 * sum(map(tree.is_file, files)) >= len(files)
        if not (later := history.removals({went})):
            break
        path, commit = went, later[went]
    return "", False


def _removed_command(tree: Tree, reference: Reference, history: History) -> Fate | None:
    mention = reference.mention
    # Another package may have taken it over since.
    anywhere = commands.manifests(tree, mention._replace(elsewhere=True), reference.referrer.path)
    files = [path for path in reference.places if tree.is_file(path)]
    if not files or commands.is_defined(tree, mention, anywhere):
        return None
    spelling = f'"{mention.name}":' if mention.kind is MentionKind.SCRIPT else f"{mention.name}:"
    for commit in history.edits(spelling, files):
        for file in files:
            before = history.read(f"{commit}^", file)
            if mention.name in commands.definitions(mention.kind, before):
                return Fate(
                    _named(commit), went=commands.new_name(mention, before, tree.read(file) or b"") or ""
                )
    return None
