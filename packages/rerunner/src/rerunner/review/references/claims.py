"""Whether a text takes what it names to exist. Only English wording is understood."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import takewhile

from rerunner.review.references.mentions import FILES, Mention, MentionKind
from rerunner.setup.markdown import code_lines

_MAX_WEIGHED = 50  # mentions of one name in one file
_OFFERED = (MentionKind.SLASH, MentionKind.SKILL, MentionKind.SUB_AGENT, MentionKind.WORD)
_SPAN = re.compile(r"`[^`]+`")
_FENCE = re.compile(r"[\s>]*(?:```|~~~)+\s*(\w*)")
_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "powershell")
_RUNS = re.compile(r"(?:^\s*(?:\$ )?|\b(?:python3?|node|bash|sh|bun|tsx|ruby|pwsh|source|run) +)[\"']?$")
_SCRIPT = re.compile(r".*\.(?:sh|py|[cm]?[jt]s|rb|ps1)")
_LISTED_ENTRY = re.compile(r" +(?:#|—|-|→) \w")  # what follows a path in a list of a project's parts
_NOT_NEEDED = re.compile(r"\b(?:rm|mv|echo|tee|git (?:log|show|checkout))\b| -o\b|--out")

_BAN = r"never|not|no|don't|avoid|instead of|rather than|stop|without|forbidden|banned|prohibited|unlike"
_HISTORY = (
    r"no longer|any ?more|used to|former(?:ly)?|previously|originally|deprecated|obsolete|retired|superseded"
    r"|(?:was|were|been|is|are|now|got) (?:\w+ )?(?:gone|(?:re)?moved|deleted|renamed|dropped|merged|split)"
    r"|(?:moved|renamed|migrated|extracted|ported) (?:from|to|into|out)|replace[sd]"
    r"|\((?:removed|deleted|legacy|old|planned|future|coming soon)|now lives?"
)
_TO_BE_MADE = r"creat(?:es?|ing)|writes? to|written to|sav(?:e[sd]?|ing)|outputs?|generates?|produces?|mkdir"
_BEFORE = re.compile(
    rf"(?i)\b(?:{_BAN})\b[^,;:—(]*$|❌"
    rf"|\b(?:{_TO_BE_MADE}|remov\w+|delet\w+|old|legacy|was|if|per-repo|per-project)\b(?:\W+\w+){{0,3}}\W*$"
)
# Two negatives that ask for what follows: "don't forget", "never commit without".
_DEMAND = re.compile(
    r"(?i)\b(?:never|not|don't) (?:forget|skip|(?:[\w'-]+ ){1,6}?(?:without|until|unless))\b"
)
_AFTER = re.compile(
    r"(?i)^\W*(?:\w+\W+){0,2}?(?:(?:must|should|may|does|do)(?: not|n't| never)|is (?:forbidden|banned|not)"
    r"|(?:if|when) (?:it|one|there|present|available)|exists?\b|(?:is|will be) (?:created|generated|written))"
    r"|^\W*(?:was|were|had)\b"
    # A verb in the past tense, as in a story of what once went wrong.
    r"|^(?: and x)?(?: \([^()]{1,60}\))? (?!required|needed)\w{2,20}ed "
    r"(?!by|for|in|at|to|on|with|from|above|below)"
)
_NAMING = re.compile(r"(?i)\b(?:like|such as|e\.g|example|naming|named|conventions?)\b")
_ANYWHERE = re.compile(rf"(?i)(?<!\w)(?:{_HISTORY})(?!\w)")
_TITLE = re.compile(
    r"(?i)\b(?:history|change ?log|(?:recent|breaking) changes|deprecated|removed|deleted|legacy"
    r"|obsolete|never|don'ts?|do not|avoid|forbidden|banned|no longer"
    r"|(?:should|must) not|mistakes|prohibited|disallowed|auto-block|violations"
    r"|before (?:vs|and|/)\.? after|\d{4}-\d\d-\d\d)\b"
)
_PAST_COLUMN = re.compile(
    r"(?i)\b(?:old|before|bad|wrong|previous\w*|former\w*|avoid|don't|instead of|was)\b"
)
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?;][*_]* ")
_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_EARLIER_IN_A_LIST = re.compile(r"(?:\bx, )+(?:(?:or|and) )?$")
_MAY_BE_OPTIONAL = re.compile(
    r"if |whe[ntr]| for|optional|exist|present|missing|absent| -[efd] "
)  # a quick sieve
_LOOKED_FOR = re.compile(
    r"(?i)(?:\b(?:if|whether) (?:an?|any|there(?:'s| is| are)(?: an?)?|(?:\w+ ){1,2}ha(?:s|ve)(?: an?)?)"
    r"|\b(?:check|glob|look|search)(?:s|ing)? for(?: an?| x (?:and|or))?"
    r"|\boptional(?:ly)?(?: \w+)?|(?:\[|\btest) -[efd])\W*$"
)
_IF_THERE = re.compile(
    r"(?i)^\W*(?:\w+\W+){0,2}?"
    r"(?:(?:if|when|where) (?:(?:it|one|they) (?:exists?|is \w+)|present|available|any)"
    r"|when created|exists\b|is (?:present|missing|absent)|does(?: not|n't) exist|optional\b)"
    r"|^[^`]{0,50}\bif (?:available|missing|present)\)"
)
_MADE = re.compile(
    rf"(?i)\b(?:{_TO_BE_MADE}|creat\w+|generat\w+|writes?|add|new|stored?|append|emits?|scaffold\w*"
    r"|copy|cp|touch|put|place|record|download\w*)\b(?:\W+\w+){0,7}\W*$|>\s*$"
)
_READ = re.compile(r"(?i)\b(?:read|see|refer|load|consult|follow|run|use)\b")
_SAMPLE = re.compile(
    r"(?i)\b(?:examples?|e\.g|i\.e|ex|samples?|such as|like|for instance|say|suppose|imagine|good|bad"
    r"|wrong|(?:in)?correct|naming|becomes|might|could|would|typically|usually|planned|future|todo|upstream"
    r"|returns(?=\W*:)|external"
    r"|(?:other|another|sibling|separate|their|target|user's) (?:repo|repository|project|plugin))\b"
)
_SAMPLE_TITLE = re.compile(
    r"(?i)\b(?:ex[ae]mples?|samples?|outputs?|deliverables?|planned|future|roadmap|beispiele?|ejemplos?)\b|例|예시"
)
_SAYS_EXAMPLE = re.compile(r"(?i)^\W*Example \w+\W*$|\be\.g\.,?(?: x)?\W*$")
_INSTANCES = re.compile(r"(?i)\b(?:e\.g|like|such as|examples?)\b(?:\W+(?:x|or|and)\b){0,20}\W*$")
_LISTS_CANDIDATES = re.compile(
    r"(?i)\bif\b.{1,80}\b(?:exists?|present|available)\b|\b(?:check|look|search) for\b"
)
_LAYOUT_TO_COME = re.compile(r"(?i)\b(?:target|proposed|recommended|suggested|new|template|before|old)\b")
_ROUTE = re.compile(
    r"\b(?:GET|POST|PUT|DELETE|(?i:routes?|endpoints?|pages?|urls?|paths?|folder|directory))\b"
)
_FROM_ELSEWHERE = re.compile(
    r"(?i)\b(?:installed|bundled|built-in|global|personal|user-level|comments?)\b(?:\W+\w+){0,2}\W*$"
)
_POINTER = re.compile(
    r"(?i)\b(?:see|read|consult|refer to)\b(?: the docs)?:? (?:(?:x|\S+\.md),? (?:and |or )?)*$"
)
_OFFERING = re.compile(r"(?i)skill|agent|command")
_ROSTER = re.compile(r"(?i)\b(?:skills|(?:sub)?agents)\W*$")
_EMPTIES = re.compile(r"(?i)\b(?:delete|git rm|empty|clean ?up)\b")
_DESTINATIONS = re.compile(r"(?i)\b(?:storage|outputs?)\b")  # a folder there is made when it is needed


def claims(text: str, mentions: Sequence[Mention]) -> Iterator[Mention]:
    """Those of one name's mentions that take the thing to exist. None does if any says that it may not."""
    weighed = mentions[:_MAX_WEIGHED]
    is_optional = cache(lambda: any(_is_optional(text, each) for each in weighed if not each.declared))
    return (each for each in weighed if each.declared or (_is_claim(text, each) and not is_optional()))


def is_illustration(text: str, mentions: Sequence[Mention]) -> bool:
    """Whether a name may be made up, or be that of a file yet to come. Without history, that is a doubt."""
    lines, _ = _layout(text)
    for mention in mentions[:_MAX_WEIGHED]:
        if mention.declared:
            return False
        before, after = _sentence(lines, mention)
        heading, lead = _titles(text, mention)
        in_its_span = lines[mention.line][: mention.start].rpartition("`")[2] * is_in_code(text, mention)
        if _SAMPLE.search(f"{lead} {before} {in_its_span}") or after.startswith(", etc"):
            return True
        is_quoted = mention.kind is MentionKind.LINK and before.count('"') % 2 and '"' in after
        if is_quoted or _SAMPLE_TITLE.search(heading):
            return True
        if is_to_be_made(text, mention):
            return True
    return False


def is_example(text: str, mention: Mention) -> bool:
    """Whether the text says outright that it only shows what such a name looks like."""
    words = [*_titles(text, mention), _sentence(_layout(text)[0], mention)[0]]
    return not mention.declared and any(map(_SAYS_EXAMPLE.search, words))


def is_instance(text: str, mention: Mention) -> bool:
    """Whether the words just before a name give it as one of its kind."""
    return bool(_INSTANCES.search(_sentence(_layout(text)[0], mention)[0])) or is_example(text, mention)


def is_to_be_made(text: str, mention: Mention) -> bool:
    words = _sentence(_layout(text)[0], mention)[0], _titles(text, mention)[1]
    return mention.kind in FILES and any(_MADE.search(_READ.split(each)[-1]) for each in words)


def is_refilled(text: str, mentions: Sequence[Mention]) -> bool:
    """Whether the text has a folder's files come and go. git keeps no folder while it is empty."""
    folder = mentions[0].name.rstrip("/")
    return any(f"{folder}/{mark}" in text for mark in "<{") or any(
        is_to_be_made(text, each) or _EMPTIES.search(line_of(text, each)) for each in mentions[:_MAX_WEIGHED]
    )


def is_pointed_at(text: str, mention: Mention) -> bool:
    """Whether the text has the agent open a document by this very path, with no word on where it is."""
    before, after = _sentence(_layout(text)[0], mention)
    is_placed = re.match(r"\W*(?:\w+ )?(?:in|under|from|of|at)\b", after)
    return mention.name.endswith(".md") and bool(_POINTER.search(before)) and not is_placed


def is_loose(text: str, mention: Mention) -> bool:
    """Whether only history can show a path to be dead: a bare word, `/a.md`, or an argument."""
    if mention.kind is not MentionKind.PATH or mention.declared or mention.is_drawn:
        return False
    if "{CLAUDE_" in mention.root and (mention.name.endswith(".md") or _SCRIPT.fullmatch(mention.name)):
        return False
    lines, in_blocks = _layout(text)
    line = lines[mention.line]
    if mention.line not in in_blocks:
        return mention.name.startswith("/") or not ("/" in mention.name or is_in_code(text, mention))
    # With nothing before it, a path may be an entry in a list of files.
    is_command = line[: mention.start].strip() or _language(lines, mention) or mention.root
    return not (is_command and _SCRIPT.fullmatch(mention.name) and _RUNS.search(line[: mention.start]))


def line_of(text: str, mention: Mention) -> str:
    return _layout(text)[0][mention.line]


def is_in_code(text: str, mention: Mention) -> bool:
    lines, in_blocks = _layout(text)
    return mention.line in in_blocks or bool(lines[mention.line].count("`", 0, mention.start) % 2)


def _is_optional(text: str, mention: Mention) -> bool:
    lines, _ = _layout(text)
    if mention.kind in _OFFERED and _FROM_ELSEWHERE.search(_sentence(lines, mention)[0]):
        return True
    if _LISTS_CANDIDATES.search(_titles(text, mention)[1]):
        return True
    if not _MAY_BE_OPTIONAL.search(
        " ".join(lines[max(mention.line - 1, 0) : mention.line + 2])[:20_000].lower()
    ):
        return False
    before, after = _sentence(lines, mention)
    return bool(_LOOKED_FOR.search(before) or _IF_THERE.search(after))


def _is_claim(text: str, mention: Mention) -> bool:
    """It is no ban, history, sample code or file to be made."""
    lines, in_blocks = _layout(text)
    if mention.is_drawn:
        return _is_drawn_as_it_is(text, mention)
    if mention.line in in_blocks:
        return _is_used_in_block(text, mention)
    if mention.kind is MentionKind.TARGET and not is_in_code(text, mention):
        return False  # "make sure"
    before, after = _sentence(lines, mention)
    heading, lead = _titles(text, mention)
    if mention.kind is MentionKind.PATH and "/" not in mention.name and _NAMING.search(before):
        return False
    if mention.kind is MentionKind.SLASH and _ROUTE.search(f"{before[-30:]} {after[:15]}"):
        return False
    if mention.kind is MentionKind.WORD and not _OFFERING.search(f"{heading} {lead} {before} {after}"):
        return False
    is_in_bold = mention.kind is MentionKind.WORD and lines[mention.line].startswith("*", mention.end)
    if is_in_bold and not _ROSTER.search(lead or heading):
        return False
    if mention.name.endswith("/") and _DESTINATIONS.search(heading):
        return False
    if (
        _BEFORE.search(_DEMAND.sub("", _EARLIER_IN_A_LIST.sub("", before)))
        or _AFTER.search(after)
        or _ANYWHERE.search(f"{before} {after}")
    ):
        return False
    return not (_TITLE.search(lead) or _TITLE.search(heading) or _PAST_COLUMN.search(_column(lines, mention)))


def _is_drawn_as_it_is(text: str, mention: Mention) -> bool:
    titles = " ".join(_titles(text, mention))
    return not any(each.search(titles) for each in (_TITLE, _SAMPLE_TITLE, _LAYOUT_TO_COME))


def _column(lines: list[str], mention: Mention) -> str:
    """The title of the table's column that a mention stands in."""
    above = lines[max(mention.line - 200, 0) : mention.line + 1][::-1]
    rows = list(takewhile(lambda line: line.startswith("|"), above))
    titles = rows[-1].split("|") if len(rows) > 1 else []
    return "".join(titles[lines[mention.line].count("|", 0, mention.start) :][:1])


def _language(lines: list[str], mention: Mention) -> str:
    above = lines[max(mention.line - 200, 0) : mention.line][::-1]
    return next((fence[1].lower() for each in above if (fence := _FENCE.match(each))), "")


def _is_used_in_block(text: str, mention: Mention) -> bool:
    """A block of shell commands is how most instructions name a script, or the file to give to a tool."""
    lines, _ = _layout(text)
    line, above = lines[mention.line], lines[max(mention.line - 1, 0) : mention.line]
    if mention.kind in (MentionKind.LINK, MentionKind.WORD) or _language(lines, mention) not in _SHELLS:
        return False
    before = line[: mention.start]
    if mention.kind is MentionKind.SLASH and before.strip() != "/":
        return False
    is_listed = not before and "/" in mention.name and _LISTED_ENTRY.match(line, mention.end)
    if is_listed and not _language(lines, mention):
        return _is_drawn_as_it_is(text, mention)
    if is_loose(text, mention) and (
        "/" not in mention.name
        or not _language(lines, mention)
        or _NOT_NEEDED.search(before)
        or is_illustration(text, [mention])
    ):
        return False
    comments = [line.partition("#")[2], *(each for each in above if each.lstrip().startswith("#"))]
    return "#" not in before and not any(_TITLE.search(each) or "❌" in each for each in comments)


def _titles(text: str, mention: Mention) -> tuple[str, str]:
    """The heading above a mention, and the line with a colon that introduces its list or block."""
    lines, in_blocks = _layout(text)
    above = range(mention.line - 1, max(mention.line - 200, 0) - 1, -1)
    heading = next((lines[at] for at in above if lines[at][:1] == "#" and at not in in_blocks), "")
    prose = (lines[at] for at in above if at not in in_blocks and lines[at].strip())
    lead = ""
    if mention.line in in_blocks:
        lead = next(prose, "")
    elif _ITEM.match(lines[mention.line]):
        lead = next((each for each in prose if not _ITEM.match(each) and not each.startswith(" ")), "")
    return heading, _SPAN.sub("x", lead[-300:]) if lead.rstrip("*_ \r").endswith(":") else ""


@lru_cache(maxsize=16)
def _layout(text: str) -> tuple[list[str], set[int]]:
    lines = text.replace("\r\n", "\n").split("\n")
    return lines, _in_nested_blocks(lines) or _in_blocks(text)


# Parsing is the dearest step of a check, and `fix` checks each file many times.
@lru_cache(maxsize=4096)
def _in_blocks(text: str) -> set[int]:
    return code_lines(re.sub(r"\r(?!\n)", " ", text))


def _in_nested_blocks(lines: list[str]) -> set[int]:
    """The lines of code as they were meant, in a text that puts one fenced block inside another.

    Markdown ends the outer block at the inner one's end, and takes prose for code from there on.
    """
    found, depth, is_nested = set(), 0, False
    for at, line in enumerate(lines):
        if depth:
            found.add(at)
        if ("```" in line or "~~~" in line) and (fence := _FENCE.match(line)):
            is_nested = is_nested or bool(depth and fence[1])
            depth += -1 if depth and not fence[1] else 1
    return found if is_nested and not depth else set()


def _sentence(lines: list[str], mention: Mention) -> tuple[str, str]:
    """The words before and after a mention, without code, and with the lines that they are wrapped over."""
    line = lines[mention.line]
    before, after = line[: mention.start], line[mention.end :]
    if before.count("`") % 2:
        before, after = before.rpartition("`")[0], after.partition("`")[2]
    earlier, later = lines[mention.line - 1] if mention.line else "", "".join(lines[mention.line + 1 :][:1])
    earlier, later = earlier[-1000:], later[:1000]
    if not _ITEM.match(line) and not earlier.startswith(("#", "|")):
        before = f"{earlier} {before}"
    if not _ITEM.match(later) and not later.startswith(("#", "|")):
        after = f"{after} {later}"
    before, after = (_SPAN.sub("x", words).replace("’", "'") for words in (before, after))
    return _SENTENCE_END.split(before)[-1][-300:], _SENTENCE_END.split(f"{after} ")[0][:300]
