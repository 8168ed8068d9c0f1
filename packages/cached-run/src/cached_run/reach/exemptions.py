"""Reports, other worktrees and the times of files count, unless a check can be shown not to look at them."""

import os
import re
from collections.abc import Iterable, Iterator

from cached_run.reach.definition import CheckDefinition
from cached_run.reach.texts import read_small_text
from cached_run.store.reach import Exemptions
from reran_core.recipes import MAKEFILES
from reran_core.state.records import DEPENDENCIES, Snapshot
from reran_core.state.roots import ancestors, is_within

# These take only files of their own language or with a test's name, and those count even among reports.
_SKIP_REPORTS = {"cargo", "go", "gofmt", "jest", "mypy", "pyright", "pytest", "ruff", "tsc", "vitest"}
# These don't go down into a folder whose name starts with a dot.
_SKIP_HIDDEN_FOLDERS = {"cargo", "go", "mypy", "pyright", "pytest", "tsc"}
# These compile files of any kind into a program, if its code asks for them by a pattern.
_EMBED_FILES = {"cargo", "go"}
# With one of these settings, the two tables prove nothing.
_WIDENS_THE_SEARCH = re.compile(r"allowJs|checkJs|norecursedirs|doctest[-_]glob|testRegex|testMatch")
_SETTINGS = re.compile(
    r"tsconfig.*\.json|(jest\.config\..*)|package\.json|pyproject\.toml|(pytest|tox)\.ini|setup\.cfg"
)
# These only start other programs, or look at no folder.
_PASS_ON = "bun bunx cd echo env false make nice npm npx pnpm poetry test time timeout true uv uvx yarn"
# What these do depends on no file's time, unless code that they run asks for one.
_IGNORES_TIMES = re.compile(
    r"""(?x) (python|pypy)[\d.]*t? | node(js)? | bun | deno | (ba|da|z)?sh | uvx? | pnpm | esbuild | tsgo
    | go(fmt|langci-lint)? | asm | compile | cover | link | vet
    | biome | oxlint | ruff | rustfmt | shellcheck | staticcheck | ldconfig(\.real)?
    | [gm]?awk | basename | cat | cmp | cut | diff | dirname | echo | env | expr | false | getconf | grep
    | head | mkdir | nice | nproc | printf | readlink | realpath | rm | sed | seq | sleep | sort | tail | tee
    | timeout | tr | true | uname | uniq | wc | xargs"""
)
_GO_BY_TIMES = frozenset(["cargo", "cpio", "meson", "ninja", "rake", "rsync", "scons", "tar", "zip"])
_MAKES = frozenset(["gmake", "make"])
# ruff and `eslint --cache` keep a file's verdict until its time moves, even if another file has changed it.
# `tsc -b` passes over a project whose files are all older than its last build.
_CACHES_BY_TIMES = re.compile(r"\bruff\b(?! format)|\s--cache(?!\S)|\bts(c|go) (-b|--build)\b")
_COMPARES_TIMES = re.compile(r"\s-(nt|ot|newer\w*|mtime|mmin)\s|\bstat\s|st_mtime|getmtime|\.mtime")
_MAKES_RULE = re.compile(r"(?m)^([^\s#=:][^=:\n]*)::?(?![:=])([^#;\n]*)")


def known_to_skip(definition: CheckDefinition, *, code_lists_folders: bool) -> Exemptions:
    """What holds for the check's programs, whatever a run is seen to do."""
    tools = definition.named_tools.difference(_PASS_ON.split())
    if not re.search(r"\bpython[\d.]* (?!-m )", definition.text):
        tools = {name for name in tools if not re.fullmatch(r"python[\d.]*", name)}
    if not tools or not tools <= _SKIP_REPORTS or (code_lists_folders and tools & _EMBED_FILES):
        return Exemptions()
    files = (f"{folder}/{name}" for folder in definition.folders for name in os.listdir(folder))
    settings = [read_small_text(file) for file in files if _SETTINGS.fullmatch(os.path.basename(file))]
    if any(map(_WIDENS_THE_SEARCH.search, (definition.text, *settings))):
        return Exemptions()
    return Exemptions(skips_reports=True, skips_hidden_folders=tools <= _SKIP_HIDDEN_FOLDERS)


def likely_parents(snapshot: Snapshot) -> Iterator[str]:
    """The folders in which a report or a worktree is likely to appear: the top ones, and each package's."""
    root = snapshot.scope.root
    for record in snapshot.folders:
        is_package = any(name in record.names for name in (b"package.json\0", b"pyproject.toml\0"))
        is_near_top = record.path.count(b"/") <= root.count("/") + 1 or record.path in snapshot.hollow
        if (is_package or is_near_top) and record.visit.mode != DEPENDENCIES:
            yield from (each for each in ancestors(os.fsdecode(record.path)) if is_within(each, root))


def goes_by_times(definition: CheckDefinition, named_in_code: set[str], seen: Iterable[str]) -> bool:
    """Whether the check may ask which of two files is newer, or a program that it starts may.

    `seen` are the programs that a trace shows. Any `make` may, but for the check's own, whose rules are read.
    """
    if named_in_code & (_GO_BY_TIMES | _MAKES):
        return True
    if not all(map(_IGNORES_TIMES.fullmatch, {*map(os.path.basename, seen)} - (definition.tools & _MAKES))):
        return True
    named = (path for path in definition.paths if path.endswith((".py", ".js", ".mjs", ".ts")))
    text = "\n".join([definition.text, definition.shell_text, *map(read_small_text, named)])
    if definition.tools & _GO_BY_TIMES or _COMPARES_TIMES.search(text):
        return True
    if _CACHES_BY_TIMES.search(f"{definition.text}\n{definition.shell_text}"):
        return True
    if definition.tools.isdisjoint(_MAKES):
        return False
    if re.search(r"make\b[^\n;&|]{0,200}\s(-[a-zA-Z]*q|--question|-C|-f)|\$[({]MAKE", text):
        return True
    words = set(text.split())
    for folder in definition.folders:
        makefile = "\n".join(read_small_text(f"{folder}/{name}") for name in MAKEFILES)
        rules = [(targets.split(), needs.split()) for targets, needs in _MAKES_RULE.findall(makefile)]
        rules = [rule for rule in rules if rule[0] != [".PHONY"]]
        reached = [needs for targets, needs in rules if words.intersection(targets)]
        for need in (need for needs in reached or [needs for _, needs in rules] for need in needs):
            if re.search(r"[./%$]", need) or os.path.isfile(f"{folder}/{need}"):
                return True
        if re.search(r"(?m)^-?include\s", makefile):
            return True
    return False
