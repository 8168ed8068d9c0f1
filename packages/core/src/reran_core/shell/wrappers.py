"""The one table of command wrappers: programs such as `timeout` and `uv run` that start another program."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from reran_core.shell.options import Arguments, literal, scan
from reran_core.shell.syntax import Assignment, Word
from reran_core.shell.verdict import UnprovenError


class Wrapper(NamedTuple):
    options: str = ""
    """The options that are known to be harmless, in the notation of `options.scan`."""
    skips: int = 0
    """How many operands come before the command, such as timeout's duration."""
    other_options: str = ""
    """Options that `unwrap` can read past, but that the classifier doesn't trust."""
    is_harmless: bool = True
    """False if it changes the user, the shell or the output, so that the classifier stops at it."""


NPX_OPTIONS = "-yq --yes --no --no-install --quiet --silent --offline --prefer-offline --bun -p= --package="
FOLDER_OPTIONS = "-C --dir --cwd --prefix --directory --cd --chdir"
_UV_OPTIONS = """-qm --quiet --module --frozen --locked --no-sync --offline --isolated --no-project --active
    --dev --no-dev --all-extras --all-groups --all-packages --extra= --group= --with= --with-editable@
    --python= -p= --package= --from= --project@ --directory= --env-file@ --with-requirements@"""

WRAPPERS: dict[str, Wrapper] = {
    "builtin": Wrapper(is_harmless=False),
    "command": Wrapper(),
    "env": Wrapper("-i -uC= --unset= --chdir="),
    "exec": Wrapper(is_harmless=False),
    "gtimeout": Wrapper("-v -ks=", skips=1),
    "nice": Wrapper("-# -n="),
    "noglob": Wrapper(is_harmless=False),
    "nohup": Wrapper(is_harmless=False),
    "stdbuf": Wrapper("-ioe="),
    "sudo": Wrapper("-EHn -u=", is_harmless=False),
    "time": Wrapper("-p"),
    "timeout": Wrapper("-v -ks= --kill-after= --signal= --foreground --preserve-status", skips=1),
    "xargs": Wrapper("-0r -nLd= --null --no-run-if-empty --max-args=", other_options="-t -IP="),
}
"""These look the command up on PATH, as the shell does."""

LAUNCHERS: dict[str, Wrapper] = {
    "bun x": Wrapper(NPX_OPTIONS),
    "bundle exec": Wrapper(),
    "bunx": Wrapper(NPX_OPTIONS),
    "coverage run": Wrapper("-map --branch --append --source="),
    "npx": Wrapper(NPX_OPTIONS),
    "pdm run": Wrapper(),
    "pipenv run": Wrapper(),
    "pipx run": Wrapper("--spec="),
    "poetry run": Wrapper(),
    "uv run": Wrapper(_UV_OPTIONS, other_options="--script"),
    "uvx": Wrapper(_UV_OPTIONS),
}
"""These look the command up in a project's environment or a package index."""


def split_wrapper(name: str, words: Sequence[Word], allowed: str) -> tuple[Arguments, list[Assignment]]:
    """Read the words after a wrapper's name. The operands that are returned are the command it starts."""
    found = scan(words, allowed, ordered=True)
    skips = (WRAPPERS.get(name) or LAUNCHERS[name]).skips
    for word in found.operands[:skips]:
        literal(word)
    del found.operands[:skips]
    env = []
    while name == "env" and found.operands and "=" in found.operands[0].prefix:
        variable, _, value = found.operands.pop(0).text.partition("=")
        env.append(Assignment(variable, Word.of(value)))
    return found, env


def unwrap(argv: Sequence[str]) -> tuple[str, ...]:
    """The command behind any WRAPPERS: `env A=1 timeout 9 pytest -q` gives `pytest -q`.

    The result is empty if that is unclear, because a wrapper has an unknown option or changes folder.
    """
    while argv and (name := argv[0].removeprefix("/usr/bin/").removeprefix("/bin/")) in WRAPPERS:
        row = WRAPPERS[name]
        try:
            found, _ = split_wrapper(name, [*map(Word.of, argv[1:])], f"{row.options} {row.other_options}")
        except UnprovenError:
            return ()
        argv = [] if found.has(FOLDER_OPTIONS) else [word.text for word in found.operands]
        # `xargs -I F` fills in each word that holds F at run time.
        for mark in found.values("-I"):
            argv = [*takewhile(lambda word: mark.text not in word, argv)]  # noqa: B023
    return tuple(argv)
