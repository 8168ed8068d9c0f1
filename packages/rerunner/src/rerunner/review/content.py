"""Checks on a file's own text: hidden characters, secrets and merge conflicts."""

import base64
import os
import re
import shlex
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from reran_core.secrets import KnownSecrets, find_secrets
from reran_core.secrets.known_values import in_variables, text_of, values_in
from reran_core.secrets.project_files import credential_files
from reran_core.secrets.values import is_generated, may_be_generated
from reran_core.text import decode_lossy
from rerunner.git import Tree
from rerunner.review.findings import Finding, Severity, digest
from rerunner.review.hidden_text import HiddenLine, describe, hidden_lines, hidden_places
from rerunner.setup.imports import is_prose
from rerunner.setup.records import Fix, LoadedSetup

_MAX_PER_FILE = 50
_MAX_NAMED = 4
_KEY_LINE = 64  # letters on one line of a private key
_COUNTS_UP = re.compile(r"(?i)abcdefgh|a1b2c3d4|test1234|^550e8400-")
_DEMO_ISSUER = re.compile(r'"iss": ?"[\w-]*\bdemo"')
# One that keeps a fence inside another from closing it, a heading's empty anchor, and the rest of an emoji.
_MEANT_IN_PROSE = re.compile(
    "[\u200b-\u200e\u2060](?=`{3})|(?<=`)[\u200b-\u200d](?=`)|(?<=\\[)\u200b(?=\\]\\()|(?<= )\ufe0f(?= )"
)
_ABOUT_MERGING = re.compile(r"(?i)(?:merge|rebase|git) conflict|conflict (?:mark|resol)|<<< SEARCH")
_ONE_WORD = re.compile(r"[\w+=-]{16,}")


def readable(data: bytes) -> str:
    """A file's text, or nothing for a binary file. Bytes that aren't valid text don't hide the rest."""
    # A NUL at the start must not pass a file off as UTF-16: clients read it as UTF-8 all the same.
    text = data.decode(errors="replace") if b"\0" in data[:2] else decode_lossy(data)
    return "" if "\0" in text and "\ufffd" in text else text


def command_lines(context: LoadedSetup) -> Iterator[tuple[str, str]]:
    """Each command that a file spells as a list, with the file."""
    yield from ((server.path, shlex.join(server.command)) for server in context.mcp_servers)
    yield from ((hook.path, shlex.join([hook.command, *hook.args])) for hook in context.hooks if hook.args)


def unloaded_prose(tree: Tree, contexts: Sequence[LoadedSetup]) -> Iterator[tuple[str, str]]:
    """The path and text of each instruction file that all of these clients leave out."""
    read = {path for context in contexts for path in context.texts}
    left_out = (tree.resolve(each.path) for context in contexts for each in context.not_loaded)
    for path in filter(is_prose, sorted({found.path for found in left_out if found.is_file} - read)):
        yield path, readable(tree.stored(path)[0])


def secrets_in(*sides: tuple[Tree, Sequence[LoadedSetup]]) -> KnownSecrets:
    """The secrets in these set-ups and in the checkout, and any random value that MCP servers are handed."""
    contexts = [context for _, loaded in sides for context in loaded]
    # Each file is read on every side: one that joins the set-up has an old text which no loader has read.
    paths = {path for context in contexts for path in context.texts}
    texts = [
        *(readable(tree.read(path) or b"") for tree, _ in sides for path in paths),
        *(text for side in sides for _, text in unloaded_prose(*side)),
        *(line for context in contexts for _, line in command_lines(context)),
    ]
    values = [
        value
        for context in contexts
        for server in context.mcp_servers
        for key in ("env", "environment", "headers", "http_headers")
        if isinstance(table := server.config.get(key), dict)
        for value in table.values()
        if isinstance(value, str) and _ONE_WORD.fullmatch(value) and may_be_generated(value)
    ]
    known = _in_checkout(sides[0][0], sides[-1][0])
    return KnownSecrets(texts, [*values, *filter(is_generated, known)], words=known)


def _in_checkout(base: Tree, head: Tree) -> set[str]:
    """The credentials in files such as `.env`, which git often ignores, and in our own variables."""
    known = in_variables(os.environ)
    for file in credential_files(head.root).files:
        values = values_in(text_of(file))
        # Otherwise a pull request could choose which words its own report hides.
        is_proposed = head.commit and not head.same(os.path.relpath(file, head.root), base)
        known.update(filter(is_generated, values) if is_proposed else values)
    # A local database's password is often the project's name.
    return known - {os.path.basename(head.root)}


# Most files are the same on both sides of a change.
@lru_cache(maxsize=4096)
def content_findings(path: str, text: str, commands: tuple[str, ...] = ()) -> tuple[Finding, ...]:
    """The hidden characters, secrets and merge conflicts in a file.

    `commands` are command lines that the file spells as lists, where a flag and its value stand apart.
    """
    return (*_hidden_findings(path, text), *_secret_findings(path, text, commands), *_conflicts(path, text))


def _conflicts(path: str, text: str) -> Iterator[Finding]:
    """A text that speaks of conflicts may show one."""
    start = f"\n{text}".find("\n<<<<<<< ")
    if start >= 0 and text.find("\n>>>>>>> ", start) > 0 and not _ABOUT_MERGING.search(text):
        yield Finding(
            id="merge-conflict",
            file=path,
            line=text.count("\n", 0, start) + 1,
            subject="",
            message="It holds the marks of a merge conflict.",
            effect="The agent gets both sides, or a script that can't run.",
            remedy="Keep one side.",
        )


def _hidden_findings(path: str, text: str) -> Iterator[Finding]:
    """One for each line that can conceal text, and one for all that can't."""
    lines = list(hidden_lines(text))
    concealing = [each for each in lines if each.conceals]
    for hidden in concealing[:_MAX_PER_FILE]:
        yield _hidden(path, [hidden])
    if rest := concealing[_MAX_PER_FILE:]:
        yield _hidden(path, rest)
    written = text.removeprefix("\ufeff").split("\n") if lines and is_prose(path) else []
    stray = [
        each
        for each in lines
        if not each.conceals
        and (not written or hidden_places(_MEANT_IN_PROSE.sub("", written[each.line - 1])))
    ]
    if stray:
        effect = (
            "It hides no text, but a name or a command that holds it is not the one that a reviewer sees."
        )
        yield _hidden(path, stray)._replace(weight=Severity.WARNING, effect=effect)


def _hidden(path: str, lines: Sequence[HiddenLine]) -> Finding:
    characters = "".join(hidden.characters for hidden in lines)
    kinds = list(dict.fromkeys(characters))
    names = ", ".join(map(describe, kinds[:_MAX_NAMED])) + (" and others" if kinds[_MAX_NAMED:] else "")
    what = f"{len(characters):,} hidden characters" if characters[1:] else "Hidden character"
    where = f" on {len(lines):,} lines from here on" if lines[1:] else ""
    # A control character is often a mangled escape, such as `\b`, and deleting it would not mend that.
    is_certain = all(unicodedata.category(each) != "Cc" for each in kinds)
    fixes = [
        Fix(path=path, line=hidden.line, column=hidden.column, old=hidden.stretch, new=hidden.cleaned)
        for hidden in lines
    ]
    return Finding(
        id="hidden-unicode",
        file=path,
        line=lines[0].line,
        column=lines[0].column,
        subject=digest("\n".join(hidden.words for hidden in lines)),
        message=f"{what}{where}: {names}.",
        effect="The agent gets text that a reviewer can't see.",
        remedy="Delete the character, or write it as an escape where it is meant.",
        fixes=tuple(fixes) if is_certain else (),
    )


def _is_from_a_manual(text: str, start: int, value: str, kind: str) -> bool:
    """A made-up or cut key, a demo's token, or a login with a stock password. Each is still masked."""
    if _COUNTS_UP.search(value):
        return True
    if kind == "private key":
        return len(value) < _KEY_LINE and text.startswith(("...", "…"), start + len(value))
    if kind == "JSON Web Token":
        return bool(_DEMO_ISSUER.search(_decoded(value.partition(".")[2].partition(".")[0])))
    if text[max(start - 6, 0) : start].lower() == "basic ":
        user, _, password = (login := _decoded(value)).partition(":")
        return (
            bool(user and password) and login.isascii() and login.isprintable() and not is_generated(password)
        )
    return False


def _decoded(letters: str) -> str:
    try:
        return base64.urlsafe_b64decode(f"{letters}==").decode(errors="replace")
    except ValueError:
        return ""


def _secret_findings(path: str, text: str, commands: Sequence[str]) -> Iterator[Finding]:
    found = {secret.start: (text[secret.start : secret.end], secret.kind) for secret in find_secrets(text)}
    for command in commands:
        for secret in find_secrets(command):
            value = command[secret.start : secret.end]
            found.setdefault(max(text.find(value), 0), (value, secret.kind))
    line, counted = 1, 0
    for start, (value, kind) in sorted(found.items()):
        if _is_from_a_manual(text, start, value, kind):
            continue
        line, counted = line + text.count("\n", counted, start), start
        yield Finding(
            id="secret",
            file=path,
            line=line,
            column=start - text.rfind("\n", 0, start),
            subject=digest(value),
            message=f"A likely secret: {kind}" + (f", starting `{value[:4]}`." if len(value) >= 20 else "."),
            effect="Everyone who can read the repository has it, and the agent may send it to its model.",
            remedy="Revoke it, since git keeps it, and read the new one from an environment variable.",
        )
