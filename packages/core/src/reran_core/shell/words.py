"""Reads one shell word from tree-sitter's nodes, and refuses one that a shell might read differently."""

import re
from collections.abc import Callable, Sequence

from tree_sitter import Node

from reran_core.shell.syntax import NotUnderstoodError, Script, Span, Word

_SUBSTITUTIONS = frozenset({"command_substitution", "process_substitution"})
_EXPANSIONS = _SUBSTITUTIONS | {"simple_expansion", "expansion", "arithmetic_expansion"}
_UNQUOTED = frozenset({"word", "number", "brace_expression", "variable_name", "test_operator"})

_PLAIN = re.compile(r"[\w./:@%+,^-][\w./:@%+,^=-]*")
_UNQUOTED_PIECE = re.compile(r"\\.|[^\\*?\[{$]+|.", re.DOTALL)
_ENDS_WORD = re.compile(r"""[ \t\n\r|&;<>()'"`]|\\$""")
_QUOTED_ESCAPE = re.compile(r'\\([$`"\\])|\\\n')
# zsh also expands $=x, $~x, $^x and $+x.
_HIDDEN_EXPANSION = re.compile(r"`|\$[\w({\[@*#?!$=~^+-]|\$\\\n")
_ESCAPED = re.compile(r"\\[^\n]")
_VARIABLE = re.compile(r"\$(?:(\w+|[?$!#@*])|\{(\w+)(?:(?::?-|##?|%%?)[\w./*-]*)?\})", re.ASCII)
_C_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\"}
_BRACE_LIST = re.compile(r",|\.\.")


def read_word(nodes: Sequence[Node], source: str, read_script: Callable[[Node], Script]) -> Word:
    """`nodes` touch each other. `read_script` parses the inside of a substitution."""
    span = Span(nodes[0].start_byte, nodes[-1].end_byte)
    written = source[span.start : span.end]
    if _PLAIN.fullmatch(written):
        return Word(written, span, written)
    reader = _WordReader(source, read_script, span)
    for node in nodes:
        reader.add(node)
    if reader.position != span.end:
        raise NotUnderstoodError("a word has an unclear end")
    return reader.word()


def read_heredoc(body: Node, source: str, read_script: Callable[[Node], Script]) -> Word:
    """The body of a here-document whose delimiter is unquoted."""
    reader = _WordReader(source, read_script, Span(body.start_byte, body.end_byte))
    reader.add_quoted(body, body.start_byte, body.end_byte)
    return reader.word()


class _WordReader:
    def __init__(self, source: str, read_script: Callable[[Node], Script], span: Span) -> None:
        self.source = source
        self.read_script = read_script
        self.span = span
        self.position = span.start
        self.text = ""
        self.prefix: str | None = None
        self.expands = self.globs = self.splits = self.opaque = False
        self.variables: list[str] = []
        self.scripts: list[Script] = []
        written = source[span.start : span.end]
        self.has_brace_list = bool(_BRACE_LIST.search(written, written.find("{") + 1, written.rfind("}") + 1))
        # zsh turns `=name` into that program's path, and bash expands `~` in `name=~`.
        if re.match(r"~|=.", written, re.DOTALL) and written != "==":
            self.expands = True
            self.prefix = "/" if written[0] == "=" else "~"
        elif re.match(r"\w+\+?=(?:.*:)?~", written, re.DOTALL):
            self.expands = True
            self.prefix = written.partition("=")[0] + "="

    def word(self) -> Word:
        prefix = self.text if self.prefix is None else self.prefix
        facts = (self.expands, self.globs, self.splits or self.globs, self.opaque)
        return Word(self.text, self.span, prefix, *facts, tuple(self.variables), tuple(self.scripts))

    def add(self, node: Node) -> None:
        if node.start_byte != self.position:
            raise NotUnderstoodError("a word has a gap in it")
        kind, written = node.type, self.source[node.start_byte : node.end_byte]
        if kind in ("concatenation", "command_name", "variable_assignment"):
            for child in node.children:
                self.add(child)
            return
        if kind == "raw_string":
            self.text += written[1:-1]
        elif kind == "string" and written.startswith('"'):
            self.add_quoted(node, node.start_byte + 1, node.end_byte - 1)
        elif kind == "ansi_c_string":
            self._add_c_string(written[2:-1])
        elif kind in _EXPANSIONS:
            self._add_expansion(node)
            self.splits = self.splits or kind != "process_substitution"
            self.prefix = "" if self.splits else "/dev/fd/"
        elif kind in _UNQUOTED or not node.is_named:
            self._add_unquoted(written)
        else:
            raise NotUnderstoodError(f"it holds a {kind.replace('_', ' ')}")
        self.position = node.end_byte

    def add_quoted(self, node: Node, start: int, end: int) -> None:
        for child in node.children:
            if child.type in _EXPANSIONS:
                # The grammar counts blanks before an expansion as part of it.
                written = self.source[child.start_byte : child.end_byte]
                self._add_quoted_text(self.source[start : child.end_byte - len(written.lstrip())])
                self._add_expansion(child)
                start = child.end_byte
        self._add_quoted_text(self.source[start:end])

    def _add_quoted_text(self, written: str) -> None:
        if _HIDDEN_EXPANSION.search(_ESCAPED.sub(" ", written)):
            raise NotUnderstoodError("a quoted `$` or backquote is unclear")
        # zsh evaluates the subscript in "$name[...]".
        self.opaque = self.opaque or (self.expands and written.startswith("["))
        self.text += _QUOTED_ESCAPE.sub(lambda match: match[1] or "", written)

    def _add_unquoted(self, written: str) -> None:
        for piece in _UNQUOTED_PIECE.findall(written):
            if len(piece) == 2 and piece[0] == "\\":
                self.text += piece[1].replace("\n", "")
                continue
            if _ENDS_WORD.search(piece):
                raise NotUnderstoodError("a word holds an operator or a line break")
            if piece == "$" or (piece == "[" and self.expands):
                self._stop_prefix()
                self.expands = self.opaque = True
            elif piece in ("*", "?", "[") or (piece == "{" and self.has_brace_list):
                self._stop_prefix()
                self.globs = True
            self.text += piece

    def _add_c_string(self, inside: str) -> None:
        if "'" in inside:
            raise NotUnderstoodError("a $'...' string holds a quote")
        if any(letter not in _C_ESCAPES for letter in re.findall(r"\\(.?)", inside, re.DOTALL)):
            self._stop_prefix()
            self.expands = True
        self.text += re.sub(r"\\(.)", lambda match: _C_ESCAPES.get(match[1], match[0]), inside)

    def _add_expansion(self, node: Node) -> None:
        written = self.source[node.start_byte : node.end_byte].lstrip()
        self._stop_prefix()
        self.expands = True
        self.text += written
        if node.type in _SUBSTITUTIONS:
            if written.startswith("`") and re.search(r"[`\\#]", written[1:-1]):
                raise NotUnderstoodError("its backquotes are unclear")
            self.scripts.append(self.read_script(node))
        elif match := _VARIABLE.fullmatch(written):
            self.variables.append(match[1] or match[2])
            if written == "$@":
                self.splits, self.prefix = True, ""
        elif re.search(r"[`\n]|[$<>]\(", written[2:]):
            raise NotUnderstoodError("an expansion holds a command")
        else:
            self.opaque = True

    def _stop_prefix(self) -> None:
        if self.prefix is None:
            self.prefix = self.text
