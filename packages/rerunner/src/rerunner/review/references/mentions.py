"""What a Markdown text names: files, package scripts, make targets, skills, sub-agents and servers."""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

MAX_MENTIONS = 5000  # in one file
PROGRAMS = ("npm ", "yarn ", "bun ", "make ")
_NAME_SIGNS = ("/", "`", "kill", "gent", "Task(", "mcp__", "- **", "Use ")
EVERY_LINE = ("]", ".md", *_NAME_SIGNS, *PROGRAMS)  # no mention is without one of these
MAX_LINE = 5000  # characters; a longer line is data


class MentionKind(StrEnum):
    LINK = "link"
    PATH = "path"
    GLOB = "pattern"
    SCRIPT = "package script"
    TARGET = "make target"
    SLASH = "command"
    SKILL = "skill"
    SUB_AGENT = "sub-agent"
    WORD = "name"  # in backticks or heading a list's item, with nothing that says of what
    SERVER = "MCP server"
    VARIABLE = "variable"
    SYMBOL = "name in the code"


FILES = (MentionKind.LINK, MentionKind.PATH)
COMMANDS = (MentionKind.SCRIPT, MentionKind.TARGET)


class Mention(NamedTuple):
    kind: MentionKind
    name: str
    line: int  # from 0
    start: int  # in the line
    end: int
    elsewhere: bool = False  # a command that runs in another folder or package
    root: str = ""  # what stands before a path, such as a variable for the plugin's folder
    declared: bool = False  # the client itself looks the name up, so the words around it don't matter
    rule: str = ""  # the permission rule or hook's matcher that holds it
    is_drawn: bool = False  # an entry in a drawing of folders, which its line names only by its end


_ADDRESS = r"\b[a-z]{2,10}://\S+"
_LINK = r"\[[^\[\]]{0,300}\]\(<?(?P<link>(?:[^()<>\s]|\([^()\s]*\)){1,400})>?(?: \"[^\"]*\")?\)"
_DEFINITION = r"^ {0,3}\[[^\]^]+\]: +(?P<definition>\S*[./]\S+)"
_WORD = r"(?<![\w./@$~{}\[\]*<>:\\+-])(?P<word>[\w./@$~{}\[\]*<>:\\+-]*[./][\w./@$~{}\[\]*<>:\\+-]*)"
_NAMED = re.compile("|".join([_DEFINITION, _LINK, _ADDRESS, _WORD]))
# What clients put in place of a plugin's, a skill's or the project's folder.
_ROOT = re.compile(r"^(?:mdc:|#?file:|@(?!\$)|@?\$\{?\w*(?:ROOT|DIR|workspaceFolder)\}?/|\{baseDir\}/)")
_PLACE = re.compile(r"(?::\d+(?:[-:]\d+)?|::?\w+)$")  # a line or a name inside the file
_PATH = re.compile(r"[\w./@()\[\]+ -]+")
_FILE_NAME = re.compile(r"[\w.-]*\w\w\.[A-Za-z]\w{0,7}|\.[A-Za-z][\w.-]+")
_GLOB = re.compile(r"(?P<folder>(?:[\w.-]+/)+)[\w./-]*\*[\w./*-]*")
_OPTIONS = r"(?: +(?:(?:--filter|-F|-C|--dir|--cwd|--prefix|-w|--workspace|workspace|-f|-j) +\S+|-\S+))*"
_COMMAND = re.compile(
    rf"(?<![\w./-])(?:(?:npm{_OPTIONS} +(?:run(?:-script)? +|(?=(?:test|start)\b))"
    rf"|(?:pnpm|yarn|bun){_OPTIONS} +(?:run +)?)(?P<script>\w[\w:.-]*)"
    rf"|make{_OPTIONS} +(?P<target>\w[\w./-]*))(?![\w:./=*<{{-])"
)
_ELSEWHERE = re.compile(r"\bcd |--(?:filter|dir|cwd|prefix|workspace|recursive)| -[CFfrw]\b|\bworkspace ")
# In Korean, a particle follows a name with no space.
_NAME = r"(?a:[A-Za-z][\w-]{0,80}+(?>(?::{1,2}\w[\w-]{0,80}+){0,3}))"
# Each group is named after its kind.
_BY_NAME = re.compile(
    rf"(?<![^\s`(\"*])/(?P<SLASH>{_NAME})(?![/=<{{\[]|\.\w|:[^\s*]|\*[^*])"
    r"|\bmcp__(?P<SERVER>(?:(?!__)[\w-]){1,100})"
    rf"|(?:\bsubagent_type[\"'`]?\s*[:=]\s*[\"'`]?|(?<!\w)@agent-)(?P<SUB_AGENT>{_NAME})(?![<{{\[$])"
    rf"|\b(?P<tool>Skill|Agent|Task)\((?:skill[:=] ?)?[\"']?(?P<called>{_NAME})(?=[\"')]|:?\*| \*)"
    rf"|(?:\b[Tt]he |(?<=[`*]))(?P<named>{_NAME})[`*]* (?P<noun>skill|(?:sub-?)?agent)\b"
    rf"|\bUse (?=[a-z][\w-]*+:[a-z])(?P<SKILL>{_NAME})(?![<{{\[$/=])"
    r"|(?<![^\s*])(?P<prefixed>[a-z][a-z\d-]{1,80}:[a-z\d]{1,40}-[a-z\d-]{1,80})(?![\w:/=<{-]|\.\w)"
    rf"|(?:`[@$]?(?=[a-z\d]+[-:][\w:-]*+`)|(?<=- \*\*)(?=[a-z][a-z\d-]*+\*\*))(?P<WORD>{_NAME})(?=[`*])"
)


# Most files are the same on both sides of a change.
@lru_cache(maxsize=4096)
def mentions_in(text: str, holding: tuple[str, ...]) -> tuple[Mention, ...]:
    """Whatever could name something, on lines that hold one of some words."""
    found: list[Mention] = []
    for number, line in _lines_holding(text.replace("\N{NO-BREAK SPACE}", " "), holding):
        if len(line) <= MAX_LINE and len(found) < MAX_MENTIONS:
            if "/" in line or "]" in line or ".md" in line or ("`" in line and "." in line):
                found += _paths(line, number)
            if any(map(line.__contains__, PROGRAMS)):
                found += _commands(line, number)
            if any(map(line.__contains__, _NAME_SIGNS)) and not line.startswith("```"):
                found += _names(line, number)
    return tuple(found)


def _lines_holding(text: str, words: tuple[str, ...]) -> Iterator[tuple[int, str]]:
    number, end = 0, 0
    for found in _up_to_line_end(words).finditer(text) if words else ():
        number += text.count("\n", end, found.start())
        end = found.end()
        yield number, text[text.rfind("\n", 0, found.start()) + 1 : end]


@lru_cache(maxsize=256)
def _up_to_line_end(words: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(f"(?:{'|'.join(re.escape(word.partition(chr(10))[0]) for word in words)}).*")


def _paths(line: str, number: int) -> Iterator[Mention]:
    for match in _NAMED.finditer(line):
        if target := match["link"] or match["definition"]:
            kind, name = MentionKind.LINK, unquote(re.split(r"[#?]", _ROOT.sub("", target))[0])
            # Inside backticks, a link is a sample of Markdown. After a word, it is a call: `a[i](b)`.
            if line.count("`", 0, match.start()) % 2 or line[: match.start()][-1:].isalnum():
                continue
        elif word := (match["word"] or "").strip("*").rstrip(".:"):
            kind, name = MentionKind.PATH, _PLACE.sub("", _ROOT.sub("", word))
            if word.startswith("@") and not _FILE_NAME.fullmatch(name.rpartition("/")[2]):
                continue  # a package or a handle
            if word.startswith("-") and match["word"].startswith("*"):
                continue  # the end of a pattern
            in_code = line.count("`", 0, match.start()) % 2
            if in_code and (glob := _GLOB.fullmatch(match["word"])) and glob["folder"].strip("./"):
                yield Mention(MentionKind.GLOB, glob[0], number, *match.span())
                name = glob["folder"]
            is_file = _FILE_NAME.fullmatch(name.rpartition("/")[2])
            # Outside backticks, `and/or` and `Node.js` are words.
            is_marked = in_code or match["word"].startswith("**") or match["word"].endswith("/")
            if not (is_file and (in_code or name.endswith(".md"))) and not (
                "/" in name and (is_file or is_marked)
            ):
                continue
        else:
            continue
        if _PATH.fullmatch(name) and name.strip("./"):
            root = _ROOT.match(target or word)
            yield Mention(kind, name, number, *match.span(), root=root[0] if root else "")


def _commands(line: str, number: int) -> Iterator[Mention]:
    for match in _COMMAND.finditer(line):
        kind = MentionKind.SCRIPT if match["script"] else MentionKind.TARGET
        name = (match["script"] or match["target"]).rstrip(".:")
        yield Mention(kind, name, number, *match.span(), bool(_ELSEWHERE.search(line)))


def _names(line: str, number: int) -> Iterator[Mention]:
    for match in _BY_NAME.finditer(line):
        if noun := match["tool"] or match["noun"]:
            group = "called" if match["tool"] else "named"
            if match["noun"] and line.count("`", 0, match.start("noun")) % 2:
                continue  # a command line, such as `kit agent list`
            kind = MentionKind.SKILL if noun.lower() == "skill" else MentionKind.SUB_AGENT
        else:
            group = match.lastgroup or ""
            kind = MentionKind.WORD if group == "prefixed" else MentionKind[group]
        yield Mention(kind, match[group], number, *match.span(group))
