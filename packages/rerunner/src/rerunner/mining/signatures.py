"""The signatures that a change's tests call. No agent could guess a new one, so the prompt gives them."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_MOST_SIGNATURES = 12
_LONGEST_SIGNATURE = 600
_DEFINITION = re.compile(
    r"(?m)^[ \t]*(?:(?:export|default|pub(?:\(\w+\))?|async|public|static)\s+){0,4}"
    r"(def|class|func|function|fn|struct|enum|trait|interface|type|const)\s+(?:\([^()]*\)\s*)?([A-Za-z_]\w*)"
)
_TYPE_KINDS = ("struct", "enum", "interface", "type")


class Signature(NamedTuple):
    name: str
    path: str
    text: str  # on one line, without the body
    is_new: bool = False  # the change adds or alters it


def called_signatures(before: Mapping[str, str], after: Mapping[str, str], tests: str) -> list[Signature]:
    """Those of the changed source files that `tests` name, and the new types in them. New ones come first."""
    old = {each.text for path, source in before.items() for each in _signatures(path, source)}
    defined = [
        each._replace(is_new=each.text not in old)
        for path, source in after.items()
        for each in _signatures(path, source)
    ]
    words, calls = set(re.findall(r"\w+", tests)), set(re.findall(r"(\w+)\s*\(", tests))
    called = [each for each in defined if each.name in (words if each.is_new else calls)]
    named = {word for each in called for word in re.findall(r"\w+", each.text)}
    types = [each for each in defined if each.is_new and each.name in named and each not in called]
    return sorted(dict.fromkeys([*called, *types]), key=lambda each: not each.is_new)[:_MOST_SIGNATURES]


def _signatures(path: str, source: str) -> Iterator[Signature]:
    found = _of_python(source) if path.endswith(".py") else _by_braces(source)
    for name, text in found:
        yield Signature(name, path, " ".join(text.split())[:_LONGEST_SIGNATURE])


def _of_python(source: str) -> list[tuple[str, str]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_of_statements(ast.parse(source).body, ""))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _of_statements(body: list[ast.stmt], owner: str) -> Iterator[tuple[str, str]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            bases = ", ".join(map(ast.unparse, node.bases))
            yield node.name, f"class {node.name}({bases})".removesuffix("()")
            yield from _of_statements(node.body, node.name)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            opening = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
            returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
            name = f"{owner}.{node.name}" if owner else node.name
            yield (
                owner if node.name == "__init__" else node.name,
                f"{opening} {name}({ast.unparse(node.args)}){returns}",
            )
        elif isinstance(node, ast.Assign) and not owner and isinstance(target := node.targets[0], ast.Name):
            yield target.id, target.id


def _by_braces(source: str) -> Iterator[tuple[str, str]]:
    """In a language with braces, a function's signature ends where its body opens. A type is given whole."""
    code = re.sub(r"(?s)/\*.*?(?:\*/|\Z)|(?<![:\\])//[^\n]*", "", source)
    for found in _DEFINITION.finditer(code):
        kind, text, depth = found[1], code[found.start() : found.end() + _LONGEST_SIGNATURE], 0
        if kind == "const" and found[0][0].isspace():
            continue  # a local variable
        for mark in re.finditer(r"=>|=(?!\s*(?:async\s*)?[(<])|[][(){};\n]", text):
            is_end = mark[0] in (";", "\n") or (kind not in _TYPE_KINDS and mark[0] in ("{", "=>", "="))
            if depth == 0 and is_end:
                text = text[: mark.start()]
                break
            depth += (mark[0] in "([{") - (mark[0] in ")]}")
        yield found[2], re.sub(r"\(\s+", "(", re.sub(r",?\s+\)", ")", text))
