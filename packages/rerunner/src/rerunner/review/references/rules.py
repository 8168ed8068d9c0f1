"""What permission rules, hooks' matchers and frontmatter name. The client looks these up itself."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache

from rerunner.review.references.mentions import EVERY_LINE, Mention, MentionKind, mentions_in
from rerunner.setup.frontmatter import split_block
from rerunner.setup.globs import Gitignore
from rerunner.setup.records import LoadedSetup, Permission

RESTRICTIONS = ("deny", "ask")
_RULES = ("allow", *RESTRICTIONS)
# With two slashes or a tilde, a pattern lies outside the project.
_PATH_RULE = re.compile(r"(?i)(edit|read|write)\((?!//|~)(?:\./)?(.+)\)")
_FROM_A_WILDCARD = re.compile(r"[^/]*[*?\[{].*")
# A rule for such a folder is ready for its next file.
_CLIENTS_FOLDER = re.compile(r"\.\w+/(?:agents|commands|hooks|rules|skills)/")
_NAMING_KEYS = re.compile(r"(?m)^(?P<key>skills|agents?|(?:allowed-|disallowed)?[tT]ools):.*(?:\n[ -].*)*")
_LISTED = re.compile(r"""(?:: |- |, ?|\[)[ "']*([A-Za-z][\w:-]*)(?=["']? *(?:[,\]\r\n#]|$))""")


def rules_by_file(context: LoadedSetup) -> Iterator[tuple[str, int, str]]:
    """The file, line and text of each rule and matcher in a settings file."""
    rules = [(each.path, each.line, each.rule) for each in context.permissions if each.effect in _RULES]
    for hook in context.hooks:
        rules += [(hook.path, 1, each) for each in (hook.matcher, hook.condition) if each]
    return (each for each in rules if each[0] in context.settings_files)


def mentions_in_rule(text: str, line: int, rule: str) -> Iterator[Mention]:
    """What a rule names, with its place in the file. A pattern names the folder that it starts in."""
    if about_files := _PATH_RULE.fullmatch(rule):
        name = _FROM_A_WILDCARD.sub("", about_files[2]).removeprefix("/")
        named = [Mention(MentionKind.PATH, name, 0, 0, 0)] if name.strip("./") else []
    else:
        named = list(mentions_in(f"`{rule}`", EVERY_LINE))
    named = [each for each in named if each.kind is not MentionKind.WORD]
    if not named:
        return
    at = text.find(rule, _line_starts(text)[line - 1])
    # A rule that is written with escapes is not found, and only its line is known.
    number = bisect_right(_line_starts(text), at) - 1 if at >= 0 else line - 1
    start = max(at - _line_starts(text)[number], 0)
    for mention in named:
        yield mention._replace(line=number, start=start, end=start + len(rule), declared=True, rule=rule)


@lru_cache(maxsize=4)
def _line_starts(text: str) -> list[int]:
    return [0, *(line_end.end() for line_end in re.finditer("\n", text))]


def mentions_in_frontmatter(text: str) -> Iterator[Mention]:
    """The skills that a sub-agent starts with, the sub-agents that it may call, and its tools' servers."""
    block = split_block(text)
    for entry in _NAMING_KEYS.finditer(block[0] if block else ""):
        first = entry.string.count("\n", 0, entry.start()) + 1
        kind = MentionKind.SKILL if entry["key"] == "skills" else MentionKind.SUB_AGENT
        for number, line in enumerate(entry[0].split("\n"), first):
            if entry["key"].endswith("ools"):
                named = [each for each in mentions_in(line, EVERY_LINE) if each.kind is MentionKind.SERVER]
            else:
                named = [Mention(kind, each[1], 0, *each.span(1)) for each in _LISTED.finditer(line)]
            yield from (each._replace(line=number, declared=True) for each in named)


def mentions_in_scope(text: str, patterns: Iterable[str]) -> Iterator[Mention]:
    """The file, or the folder, at which each of a rule's patterns starts."""
    for pattern in patterns:
        name = _FROM_A_WILDCARD.sub("", pattern)
        if (
            "/" in name.strip("./") + "/" * name.endswith("/")
            and name[:1] not in "!/"
            and not _CLIENTS_FOLDER.fullmatch(name)
            and (at := text.find(pattern)) >= 0
        ):
            line = bisect_right(_line_starts(text), at) - 1
            start = at - _line_starts(text)[line]
            yield Mention(MentionKind.PATH, name, line, start, start + len(name), declared=True)


def covered_files(rule: str) -> Gitignore | None:
    """The project's files that a rule is about, if it is about files."""
    return Gitignore([found[2]]) if (found := _PATH_RULE.fullmatch(rule)) else None


def is_covered(path: str, rule: str, rules: Iterable[Permission]) -> bool:
    """Whether a path is under a rule that does what this one does."""
    rules = list(rules)
    effects = {each.effect for each in rules if each.rule == rule}
    effects |= {"deny"} if "ask" in effects else set()
    tool = rule.partition("(")[0]
    alike = (each.rule for each in rules if each.effect in effects and each.rule.partition("(")[0] == tool)
    return any(each == tool or ((files := covered_files(each)) and files.matches(path)) for each in alike)
