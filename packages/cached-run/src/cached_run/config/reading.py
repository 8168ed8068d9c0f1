"""Reading and validating a config file of any format. Each fault is reported with its place and a remedy."""

import os
import re
import shlex
import subprocess
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec

from cached_run.config.model import DEFAULT_CACHE_DIR, DEFAULT_MAX_SIZE, DEFAULT_TTL, Config, Rule, is_code
from cached_run.patterns import ANY_WORDS, pattern_words
from reran_core.documents import Document, KeyPath, format_path, parse_document
from reran_core.documents.places import did_you_mean
from reran_core.errors import UserError
from reran_core.secrets import mask_command
from reran_core.text import decode_text
from reran_core.units import parse_duration, parse_size
from reran_core.untyped import table_at

T = TypeVar("T")

WORKSPACE = "workspace"

_MOST_ITEMS = 500
_LONGEST_TEXT = 2000
_MOST_ALTERNATIVES = 100
_Text = Annotated[str, msgspec.Meta(max_length=_LONGEST_TEXT)]
_Texts = Annotated[list[_Text], msgspec.Meta(max_length=_MOST_ITEMS)]
_EVALUATOR = os.path.join(os.path.dirname(os.path.abspath(__file__)), "evaluate.mjs")
_PATIENCE_S = 30
_USE_JSON = "or write the config as cached-run.config.json."


class CommandTable(msgspec.Struct, forbid_unknown_fields=True, rename="camel"):
    command: _Text | None = None
    tool: _Text | None = None
    ttl: _Text | float | None = None
    inputs: _Texts | _Text = []
    outputs: _Texts = []
    git: bool | None = None
    cache_failures: bool = True
    cache_with_servers: bool = False
    trace: bool = True
    cwd: _Text = ""


class ConfigTable(msgspec.Struct, forbid_unknown_fields=True, rename="camel"):
    commands: Annotated[list[_Text | CommandTable], msgspec.Meta(max_length=_MOST_ITEMS)] = []
    ttl: _Text | float = DEFAULT_TTL
    cache_dir: _Text = DEFAULT_CACHE_DIR
    max_size: _Text | float = DEFAULT_MAX_SIZE
    binary: _Text = ""
    ignore_env: _Texts = []
    ignore_paths: _Texts = []
    schema: str = msgspec.field(name="$schema", default="")


def read_config(file: str, data: bytes) -> Config | None:
    """The config in this file, or None for a pyproject.toml without our table."""
    if is_code(file):
        try:
            return _Validator(parse_document(_evaluate(file, data), file, "json"), ()).config()
        except UserError as error:
            # Line numbers would be those of the exported value as JSON, which nobody sees.
            raise UserError(error.problem, remedy=error.remedy, file=file) from None
    if file.endswith(".json"):
        return _Validator(parse_document(decode_text(data, file), file, "jsonc"), ()).config()
    document = parse_document(decode_text(data, file), file, "toml")
    tools = document.value.get("tool")
    for name in table_at(tools):
        if name != "cached-run" and re.fullmatch(r"(?i)cached[-_]?run", name):
            raise document.error(("tool", name), f"unknown table `tool.{name}`", "Write [tool.cached-run].")
    if isinstance(tools, dict) and "cached-run" in tools:
        return _Validator(document, ("tool", "cached-run")).config()
    return None


class _Validator:
    def __init__(self, document: Document, base: KeyPath) -> None:
        self.document = document
        self.base = base

    def config(self) -> Config:
        table = self.document.convert(ConfigTable, self.base)
        ttl = self.quantity(parse_duration, table.ttl, "ttl")
        return Config(
            file=self.document.file,
            cache_dir=self.text(table.cache_dir, "cacheDir"),
            max_size=self.quantity(parse_size, table.max_size, "maxSize"),
            binary=table.binary and self.binary(table.binary),
            ignore_env=tuple(self.text(name, "ignoreEnv", at) for at, name in enumerate(table.ignore_env)),
            ignore_paths=tuple(self.ignored(path, at) for at, path in enumerate(table.ignore_paths)),
            rules=tuple(self.rule(entry, ttl, at) for at, entry in enumerate(table.commands)),
        )

    def rule(self, entry: str | CommandTable, ttl: float, at: int) -> Rule:
        here = ("commands", at)
        if isinstance(entry, str):
            return Rule(self.pattern(entry, *here), ttl)
        if (entry.command is None) == (entry.tool is None):
            problem = "has neither `command` nor `tool`" if entry.tool is None else "has `command` and `tool`"
            raise self.error(here, problem, 'Give one, as in {"command": "npm test"} or {"tool": "vitest"}.')
        if isinstance(entry.inputs, str) and entry.inputs.strip().lower() != WORKSPACE:
            raise self.error((*here, "inputs"), "is text", f'Write a list of paths, or "{WORKSPACE}".')
        inputs = [] if isinstance(entry.inputs, str) else entry.inputs
        return Rule(
            pattern=self.tool(entry.tool, *here, "tool")
            if entry.tool is not None
            else self.pattern(entry.command or "", *here, "command"),
            ttl=ttl if entry.ttl is None else self.quantity(parse_duration, entry.ttl, *here, "ttl"),
            inputs=tuple(self.input(path, *here, "inputs", n) for n, path in enumerate(inputs)),
            cache_failures=entry.cache_failures,
            cache_with_servers=entry.cache_with_servers,
            trace=entry.trace,
            is_tool=entry.tool is not None,
            by_workspace=isinstance(entry.inputs, str),
            outputs=tuple(self.output(path, *here, "outputs", n) for n, path in enumerate(entry.outputs)),
            git=entry.git,
            cwd=entry.cwd and self.input(entry.cwd, *here, "cwd"),
        )

    def tool(self, value: str, *path: str | int) -> str:
        name = " ".join(self.text(value, *path).lower().split())
        if not _is_check_tool(name):
            from reran_core.shell.tools import TOOLS

            guess = did_you_mean(name, filter(_is_check_tool, TOOLS))
            lead = (
                f'Did you mean "{guess}"? If not,' if guess else 'Name one such as "vitest" or "go test", or'
            )
            remedy = f'{lead} write {{"command": "{name} **"}}.'
            raise self.error(path, "is no tool for checks that cached-run knows", remedy)
        return name

    def output(self, value: str, *path: str | int) -> str:
        pattern = self.input(value, *path)
        if pattern.startswith(("!", "/", "~")) or not pattern.strip("./*"):
            raise self.error(path, "names no output", "Write a relative path or glob, such as `reports`.")
        return pattern

    def pattern(self, value: str, *path: str | int) -> str:
        pattern = self.text(value, *path)
        if pattern_words(pattern)[0] == ANY_WORDS:
            raise self.error(path, "would match any program", "Start it with a program, as in `pytest **`.")
        # A command with a credential is never cached, and patterns are copied into the cache.
        return mask_command(pattern)

    def binary(self, value: str) -> str:
        try:
            shlex.split(value)
        except ValueError:
            raise self.error(("binary",), "has a quote that is never closed", "Close or escape it.") from None
        return self.text(value, "binary")

    def ignored(self, value: str, at: int) -> str:
        path = os.path.normpath(self.input(value, "ignorePaths", at).removesuffix("/**"))
        if set("*?{") & set(path) or path.startswith("!"):
            raise self.error(
                ("ignorePaths", at),
                "is a pattern",
                "Name one file, or a folder in which no check reads anything. "
                "For git-ignored files that a check writes, its `outputs` takes patterns.",
            )
        # As in a .gitignore, `/dist` may be meant for the project's own.
        is_rooted = os.path.isabs(path) and os.path.lexists(os.path.dirname(self.document.file) + path)
        if not path.strip("./") or (is_rooted and not os.path.lexists(path)):
            raise self.error(("ignorePaths", at), "is no part of the project", "Write a relative path.")
        return path

    def input(self, value: str, *path: str | int) -> str:
        pattern = self.text(value, *path)
        if re.search(r"\\\w", pattern):
            raise self.error(path, "holds a backslash", "Separate folders with `/`.")
        if "{" in pattern and not _expands_modestly(pattern):
            raise self.error(path, f"has over {_MOST_ALTERNATIVES} alternatives", "Use a wildcard instead.")
        return pattern

    def text(self, value: str, *path: str | int) -> str:
        if not value.strip():
            raise self.error(path, "is empty", "Fill it in, or remove it.")
        if found := re.search(
            "[\0-\x08\x0e-\x1f\u00a0\u200b\ufeff\u2018\u2019\u201c\u201d\ud800-\udfff]", value
        ):
            raise self.error(path, f"holds the character U+{ord(found[0]):04X}", "Retype it as plain text.")
        # Paths and arguments are compared with the system's own, which are UTF-8 whatever the locale says.
        return os.fsdecode(value.strip().encode())

    def quantity(self, parse: Callable[[str], T], value: Any, *path: str | int) -> T:
        try:
            return parse(value if isinstance(value, str) else str(value).removesuffix(".0"))
        except ValueError as error:
            problem, _, remedy = str(error).rpartition("; ")
            raise self.error(path, f"is wrong: {problem}", f"{remedy[0].upper()}{remedy[1:]}.") from None

    def error(self, path: KeyPath, problem: str, remedy: str) -> UserError:
        path = (*self.base, *path)
        return self.document.error(path, f"`{format_path(path)}` {problem}", remedy)


def _is_check_tool(name: str) -> bool:
    from reran_core.shell.spellings import identify  # Slow to import.

    runs = (identify([*name.split(), *more]) for more in ((), ("check",), ("test",), ("run",), ("--check",)))
    return any(run and run.is_named(name) and (run.is_check or run.is_build) for run in runs)


def _expands_modestly(pattern: str) -> bool:
    from wcmatch import glob

    try:
        glob.compile(os.fsencode(pattern), flags=glob.BRACE, limit=_MOST_ALTERNATIVES)
    except Exception:  # The library's exception for this is private.
        return False
    return True


@cache
def _evaluate(file: str, content: bytes) -> str:
    """The file's default export, as JSON. One process asks node once for the same content."""
    # The config may print, so the answer is what follows a marker.
    marker = os.urandom(8).hex()
    try:
        done = subprocess.run(
            ["node", "--no-warnings", _EVALUATOR, file, marker],
            cwd=os.path.dirname(file),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE_S,
        )
    except OSError as error:
        problem = f"needs node, which could not start ({error.strerror})"
        raise UserError(problem, remedy=f"Put node on PATH, {_USE_JSON}", file=file) from None
    except subprocess.TimeoutExpired:
        problem = f"node had not evaluated it after {_PATIENCE_S} seconds"
        raise UserError(problem, remedy=f"Remove what it waits for, {_USE_JSON}", file=file) from None
    kind, _, answer = done.stdout.partition(marker)[2].partition(" ")
    if kind == "value":
        return answer
    if kind == "typescript":
        remedy = f"Use node 22.18 or later, add `tsx` to the project, {_USE_JSON}"
        raise UserError(f"node {answer} can't load TypeScript", remedy=remedy, file=file)
    reason = answer or done.stderr.strip()[-500:] or f"node ended with status {done.returncode}"
    raise UserError(f"can't be evaluated: {reason}", remedy=f"Mend it, {_USE_JSON}", file=file)
