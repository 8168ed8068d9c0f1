"""Tools that a launcher such as npx or uvx would fetch, in whatever release is the newest."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from cached_run.reach.definition import CheckDefinition
from cached_run.reach.stores import uvs_tools_folder
from reran_core.state.roots import ancestors

_LAUNCH = re.compile(
    r"""(?x) (?<![\w.-]) (npx | bunx | npm\ exec | (?:npm|bun)\ x | pnpx | (?:pnpm|yarn)\ dlx
    | uvx | uv\ tool\ run | uv\ run | pipx\ run | go\ run) [ \t]+ ([^\n;&|)`]+)"""
)
_NOT_RUN = re.compile(r"""(?m)^[ \t]*#.*|\b(?:echo|printf) +(?:"[^"`$]*"|'[^']*')""")
_PREFER_THE_PROJECTS = ("npx", "bunx", "npm exec", "npm x", "bun x")
_FETCHES_NOTHING = frozenset(["--no", "--no-install", "--offline"])
# The values of these name the package in place of the command's first word.
_PROVIDES = ("--from", "--package", "--spec")
_TAKES_A_VALUE = """
    -c -f -i -p -w --cache --cache-dir --call --default-index --directory --env-file --extra --find-links
    --from --group --index --index-url --loglevel --only-group --package --prefix --project --python
    --registry --spec --with --with-editable --with-requirements --workspace
"""
# A path, a commit or one version. npm and Go take `@1.2` for a range.
_EXACT = r"[./~].*|file:.*|.+[@#][0-9a-f]{40}|.+@v?\d+\.\d+\.\d+[\w.+-]*"
_EXACT_IN_PYTHON = rf"{_EXACT}|[^<>,]+(@|==)\d[\w.!+]*"


def floating_release(
    text: str, definition: CheckDefinition, installed: Collection[str], env: Mapping[str, str]
) -> str | None:
    """The first package in these lines that is neither pinned nor installed."""
    above = (f"{each}/node_modules" for folder in definition.folders for each in ancestors(folder))
    node_modules = {*installed, *above}

    def is_installed(launcher: str, name: str) -> bool:
        if launcher in ("uvx", "uv tool run"):
            return os.path.isdir(f"{uvs_tools_folder(env)}/{name}")
        is_global = "/node_modules/" in os.path.realpath(definition.on_path.get(name, "/"))
        files = (f"{folder}/{each}" for folder in node_modules for each in (name, f".bin/{name}"))
        return launcher in _PREFER_THE_PROJECTS and (is_global or any(map(os.path.exists, files)))

    for launcher, rest in _LAUNCH.findall(_NOT_RUN.sub("", text.replace("\\\n", " "))):
        exact = _EXACT_IN_PYTHON if launcher.startswith(("uv", "pipx")) else _EXACT
        for package in _packages(launcher, re.sub("[\"']", "", rest).split()):
            if not re.fullmatch(exact, package) and not is_installed(launcher, package):
                return package
    return None


def _packages(launcher: str, words: Sequence[str]) -> Iterator[str]:
    options, rest = [], iter(words)
    command = ""
    for word in rest:
        if not word.startswith("-"):
            command = word
            break
        name, equals, value = word.partition("=")
        options.append((name, next(rest, "") if name in _TAKES_A_VALUE.split() and not equals else value))
    if any(name in _FETCHES_NOTHING for name, _ in options):
        return
    is_uv = launcher.startswith("uv")
    yield from (each for name, value in options if name == "--with" for each in value.split(","))
    # The project's lock file settles what these two run.
    if launcher == "uv run" or (launcher == "go run" and "@" not in command):
        return
    provided = [value for name, value in options if name in _PROVIDES or (name == "-p" and not is_uv)]
    yield from filter(None, provided or [command])
