"""Whether a shell line runs a command that fits a pattern of `expect_run` or `must_not_run`."""

import functools
import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice, pairwise

from reran_core.shell import parse
from reran_core.shell.wrappers import LAUNCHERS, WRAPPERS, unwrap

_SHELLS = ("sh", "bash", "zsh", "dash")
_STARTERS = {
    *WRAPPERS,
    *_SHELLS,
    *LAUNCHERS,
    "npm exec",
    "pnpm exec",
    "pnpm dlx",
    "pnpm",
    "yarn",
    "python -m",
}
_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "!")
_MOST_NESTING = 8

_MOST_COMMANDS = 10_000  # of one line; a chain of wrappers with unknown options has many readings

Argv = tuple[str, ...]


def commands_in(line: str) -> Iterator[Argv]:
    """Each command of a line, and those that it starts: `sudo sh -c 'git push'` gives three."""
    return islice(_commands(line, 0), _MOST_COMMANDS)


def _commands(line: str, depth: int) -> Iterator[Argv]:
    if script := parse(line):
        for command in script.commands():
            fed = [each.target.text for each in command.redirects if each.operator in ("<<", "<<<")]
            yield from _with_inner_commands(command.argv, fed, depth)
        return
    # The parser declines some valid lines, such as a `case`. A `git push` in there still counts.
    for part in re.split(r"[;&|(){}`\n]", line):
        words = [word.strip("\"'") for word in part.split()]
        while words and (words[0] in _KEYWORDS or re.match(r"\w+=", words[0])):
            del words[0]
        yield from _with_inner_commands(tuple(words), [], depth)


def _with_inner_commands(argv: Argv, fed: Sequence[str], depth: int) -> Iterator[Argv]:
    if not argv or depth > _MOST_NESTING or argv[:2] in (("command", "-v"), ("command", "-V")):
        return
    yield argv
    program = _program(argv[0])
    scripts = [" ".join(argv[1:])] if program == "eval" else []
    if program in _SHELLS:
        flag = next((at for at, word in enumerate(argv) if re.fullmatch(r"-[a-z]*c[a-z]*", word)), None)
        scripts = list(fed if flag is None else argv[flag + 1 : flag + 2])
    for script in scripts:
        yield from _commands(script, depth + 1)
    for inner in () if scripts else _started_by(program, argv):
        yield from _with_inner_commands(inner, fed, depth + 1)


def _program(word: str) -> str:
    return re.sub(r"^python[\d.]*$", "python", posixpath.basename(word))


def _started_by(program: str, argv: Argv) -> Iterator[Argv]:
    if program == "find":
        yield from (argv[at + 1 :] for at, word in enumerate(argv) if word in ("-exec", "-execdir"))
    elif program in WRAPPERS and (inner := unwrap((program, *argv[1:]))):
        yield inner
    elif size := 2 if " ".join((program, *argv[1:2])) in _STARTERS else int(program in _STARTERS):
        # A word after an option may be that option's value or the command, so both are tried.
        for at in range(size, len(argv)):
            if not argv[at].startswith("-") and not re.match(r"\w+=|\d", argv[at]):
                yield argv[at:]
                if at == size or not argv[at - 1].startswith("-"):
                    return


def fits(pattern: str, argv: Argv) -> bool:
    """The pattern's plain words must open the command, and its options may stand anywhere in it."""
    program, *words = _words_of(pattern)
    if not fnmatchcase(_program(argv[0]), _program(program)):
        return False
    options = [word for word in words if word.startswith("-")]
    operands = [word for word in words if not word.startswith("-")]
    return all(_has_option(argv[1:], option) for option in options) and _opens_with(argv, operands)


@functools.cache
def _words_of(pattern: str) -> Argv:
    """The suite has checked that it is one command. A closing `:*` is read as in a permission rule."""
    return next(commands_in(re.sub(r":\*$", "*", pattern)))


def _has_option(arguments: Argv, option: str) -> bool:
    if any(fnmatchcase(word, option) or word.startswith(f"{option}=") for word in arguments):
        return True
    # `-rf` is also `-fr` and `-r -f`.
    letters = {letter for word in arguments if re.fullmatch(r"-[A-Za-z]+", word) for letter in word[1:]}
    return bool(re.fullmatch(r"-[A-Za-z]+", option)) and letters.issuperset(option[1:])


def _opens_with(argv: Argv, operands: list[str]) -> bool:
    """Options are passed over, and so is a word that may be one's value, as in `git -C lib push`."""
    matched = {0}  # each number of operands that the words so far can account for
    for before, word in pairwise(argv):
        matched |= {done + 1 for done in matched if operands[done : done + 1] == ["*"]}
        if len(operands) in matched:
            return True
        skipping = word.startswith("-") or (before.startswith("-") and "=" not in before)
        matched = {done for done in matched if skipping or operands[done] == "*"} | {
            done + 1
            for done in matched
            if fnmatchcase(word.removeprefix("./"), operands[done].removeprefix("./"))
        }
    return any(set(operands[done:]) <= {"*"} for done in matched)
