"""The checks that a project's own files suggest, and for each that is not safe to cache, the reason.

A script is judged by its name and by the programs that it comes down to. What is not known is left out.
"""

import contextlib
import glob
import os
import re
import shlex
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cached_run.config.services import own_folders, sign_of_a_service
from cached_run.scripts import read_makefile
from cached_run.scripts.unfolding import TASK_GRAPHS, UNREADABLE, is_inert, is_tool, unfold
from cached_run.workspace import read_workspace
from reran_core.documents import read_document
from reran_core.errors import UserError
from reran_core.files import read_text
from reran_core.recipes import MAKEFILES, package_dependencies, package_scripts
from reran_core.shell import Kind, ShellStep, classify
from reran_core.shell.effects import Mode, quoted
from reran_core.shell.places import locate
from reran_core.shell.spellings import identify
from reran_core.untyped import table_at

Item = str | dict[str, str]
"""An item of `commands`, as the config spells it."""


class ProposedCommand(NamedTuple):
    """One check."""

    items: Sequence[Item]
    """Its usual spellings, the commonest first."""
    objection: str = ""
    """Why it is left out."""
    runs_tests: bool = False


_CHECK_WORDS = r"tests?|unit|specs?|lint|check|verify|vet|tsc|types?|type-?check|check-?types"
_CHECK_NAME = rf"(?i)({_CHECK_WORDS}|(fmt|format)[-:_]?check)"
_ACTION_WORDS = r"""(?ix) (?<![a-z])(?<!no-)
    (watch(all)?|fix|write|update|ui|dev|debug|serve|server|deploy|publish|(?<!--)release|push|upload|migrate
    |migrations?|seed(?![=\ ]\d)|up|down|start|stop|restart|setup|teardown|reset|clean|install|init|prepare)
    (?![a-z]|[=\ ]false)"""
_SERVICE_WORDS = r"(?i)(?<![a-z])(e2e|integration|live|db|docker|playwright|cypress)(?![a-z])"
# Checks clear and make their own output folders with these.
_TIDYING = ("mkdir", "rimraf", "rm")
_JS_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
# How each package manager is told to run a script in some packages of a workspace.
_FOR_PACKAGES = {
    "pnpm": ("pnpm --filter * {}", "pnpm --filter * run {}", "pnpm -F * {}", "pnpm -F * run {}"),
    "npm": ("npm -w * run {}",),
    "yarn": ("yarn workspace * {}", "yarn workspace * run {}"),
    "bun": ("bun --filter * {}", "bun run --filter * {}"),
}
_JS_TOOLS = {
    "vitest": "vitest",
    "jest": "jest",
    "mocha": "mocha",
    "typescript": "tsc",
    "eslint": "eslint",
    "oxlint": "oxlint",
    "@biomejs/biome": "biome",
    "prettier": "prettier",
}
_PYTHON_TOOLS = ("pytest", "mypy", "pyright", "ruff", "flake8")
_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini", "requirements-dev.txt")


def propose(root: str, *folders: str) -> list[ProposedCommand]:
    """The checks of `root`, of `folders`, and of the folders just below `root`."""
    found: dict[str, ProposedCommand] = {}
    homes: dict[str, str] = {}
    packages = _packages(root)
    for folder in (root, *folders):
        for each in _in_folder(folder, root, packages):
            # Of two scripts that one pattern would match, the doubtful one decides.
            if (pattern := pattern_of(each.items[0])) not in found or each.objection:
                found[pattern], homes[pattern] = each, os.path.relpath(folder, root)
    for folder in _other_folders(root):
        where = os.path.relpath(folder, root)
        with contextlib.suppress(UserError):  # A test's fixture may be broken on purpose.
            for each in _in_folder(folder, root, packages):
                listed = found.get(pattern := pattern_of(each.items[0]))
                if not listed and "/" not in where:
                    objection = each.objection and f"in {where}, {each.objection}"
                    found[pattern], homes[pattern] = each._replace(objection=objection), where
                elif listed and each.objection and not listed.objection:
                    found[pattern] = listed._replace(items=_only_in(homes[pattern], listed.items))
    service = sign_of_a_service(root)
    return [
        each._replace(objection=f"its tests may use a service: {service}")
        if service and each.runs_tests and not each.objection
        else each
        for each in found.values()
    ]


def _in_folder(folder: str, root: str, packages: Container[str]) -> Iterator[ProposedCommand]:
    readers = {
        "package.json": _from_package_json,
        **dict.fromkeys(_PYTHON_SETTINGS, _from_python_settings),
        "Cargo.toml": lambda file, root: _tools(("cargo test", "cargo check", "cargo clippy")),
        "go.mod": lambda file, root: _tools(("go test", "go vet")),
        **dict.fromkeys(MAKEFILES, _from_makefile),
    }
    for name, read in readers.items():
        file = os.path.join(folder, name)
        # A workspace's packages are judged together, from its top.
        if os.path.isfile(file) and not (name == "package.json" and folder in packages):
            yield from read(file, root)
    # pytest needs no settings.
    if any(glob.iglob("test_*.py", root_dir=folder)):
        yield from _tools(["pytest"])


def _other_folders(root: str) -> list[str]:
    """Nearest first. A pattern matches in any of them, where a script of that name may be no check."""
    return sorted(
        (folder for folder, _ in own_folders(root) if folder != root), key=lambda each: each.count("/")
    )


def _packages(folder: str) -> dict[str, dict[str, Any]]:
    try:
        found = {package.folder: package.manifest for package in read_workspace(folder)[0]}
    except (ValueError, UserError):
        return {}
    return {place: manifest for place, manifest in found.items() if place != folder}


def _only_in(cwd: str, items: Sequence[Item]) -> list[Item]:
    return [{"command": item, "cwd": cwd} if isinstance(item, str) else item for item in items]


def pattern_of(item: Item) -> str:
    """What `Rule.pattern` would hold."""
    return item if isinstance(item, str) else item.get("tool") or item["command"]


def _from_package_json(file: str, root: str) -> Iterator[ProposedCommand]:
    folder = os.path.dirname(file)
    top = table_at(read_document(file, "jsonc", allow_duplicates=True).value)
    declared = str(top.get("packageManager", "")).partition("@")[0]
    locked = (tool for name, tool in _JS_LOCKS.items() if os.path.exists(f"{folder}/{name}"))
    manager = declared if declared in _FOR_PACKAGES else next(locked, "npm")
    packages = _packages(folder)
    scripts = {place: package_scripts(manifest) for place, manifest in {folder: top, **packages}.items()}
    for name in dict.fromkeys(name for each in scripts.values() for name in each):
        verdicts = {}
        for place in (place for place in scripts if name in scripts[place]):
            lines = [scripts[place].get(each, ":") for each in (f"pre{name}", name, f"post{name}")]
            steps = [step for line in lines for step in unfold(line, place, root, list(packages))]
            verdicts[place] = _judge(name, steps, root)
        if not any(_is_candidate(name, verdict) for verdict in verdicts.values()):
            continue
        here = _spellings(manager, name, in_packages=False)
        items = [f"{each} **" for each in _spellings(manager, name, in_packages=verdicts.keys() != {folder})]
        runs_tests = any(verdict.runs_tests for verdict in verdicts.values())
        # A pattern can't tell packages apart, so the script must be a check wherever it exists.
        objector = next((place for place, verdict in verdicts.items() if verdict.objection), None)
        if objector is None:
            yield ProposedCommand(items, "", runs_tests)
            continue
        where = "" if objector == folder else f"in {os.path.relpath(objector, root)}, "
        yield ProposedCommand(items, where + verdicts[objector].objection)
        if where and folder in verdicts:
            yield verdicts[folder]._replace(items=_only_in(os.path.relpath(folder, root), here))
    used = {name for each in (top, *packages.values()) for name in package_dependencies(each)}
    yield from _tools(tool for name, tool in _JS_TOOLS.items() if name in used)


def _spellings(manager: str, name: str, *, in_packages: bool) -> list[str]:
    forms = [f"{manager} run {{}}"]
    # `bun test` is bun's own runner, and npm takes no other script without `run`.
    forms += [f"{manager} {{}}"] if manager in ("pnpm", "yarn") or name == "test" else []
    if in_packages:
        forms += _FOR_PACKAGES[manager]
        forms += ["npm -w * {}"] if (manager, name) == ("npm", "test") else []
        forms += ["pnpm -r {}", "pnpm -r run {}"] if manager == "pnpm" else []
    return [form.format(shlex.quote(name)) for form in forms]


def _from_python_settings(file: str, root: str) -> Iterator[ProposedCommand]:
    text = read_text(file)
    named = r"""(?m)(tool[.:]|["'\[]|^\s*){0}\b"""
    return _tools(tool for tool in _PYTHON_TOOLS if re.search(named.format(tool), text))


def _from_makefile(file: str, root: str) -> Iterator[ProposedCommand]:
    folder = os.path.dirname(file)
    for name in read_makefile(folder).targets:
        if re.fullmatch(r"[A-Za-z][\w:-]*", name):
            steps = unfold(f"make {name}", folder, root)
            if _is_candidate(name, verdict := _judge(name, steps, root)):
                forms = ("make {}", "make -j* {}", "make -j * {}", "make {} -j*")
                yield verdict._replace(items=[form.format(name) for form in forms])


def _tools(names: Iterable[str]) -> Iterator[ProposedCommand]:
    return (ProposedCommand([{"tool": name}], runs_tests=classify(name).runs_tests) for name in names)


def _is_candidate(name: str, verdict: ProposedCommand) -> bool:
    """A script under another name counts if it is nothing but known checks, and no package's own hook."""
    is_named = re.fullmatch(rf"{_CHECK_NAME}([-:_].+)?", name)
    return bool(is_named) or not (verdict.objection or name.startswith(("pre", "post")))


def _judge(name: str, steps: Sequence[ShellStep], root: str) -> ProposedCommand:
    """A proposal without its items."""
    workers = [step for step in steps if not is_inert(step) and step.program not in (*_TIDYING, *TASK_GRAPHS)]
    tools = [step for step in workers if is_tool(step)]
    is_plainly_named = bool(re.fullmatch(rf"{_CHECK_NAME}([-:_]({_CHECK_WORDS}))?", name))
    # The one program behind a script called `test` is the project's test runner, known or not.
    is_own_runner = (
        is_plainly_named and len(workers) == 1 and not tools and workers[0].apparent.row in ("", "node")
    )
    runs_tests = any(step.apparent.runs_tests for step in tools) or (
        is_own_runner and classify(f"make {name}").runs_tests
    )

    def objections() -> Iterator[str]:
        if found := re.search(_ACTION_WORDS, name) or (runs_tests and re.search(_SERVICE_WORDS, name)):
            yield f"its name says {quoted(found[0])}"
        for step in steps:
            if _changes_a_file(step, root, may_tidy=bool(workers)):
                yield f"{quoted(step.program)} changes files"
            if step.in_background:
                yield f"it starts {quoted(step.program)} in the background"
        for step in workers:
            yield from _objections_to(step, is_own_runner)
        if any("no test specified" in " ".join(step.argv) for step in steps):
            yield "it checks nothing"
        has_check = any(step.apparent.is_check and step.apparent.kind is not Kind.BUILD for step in tools)
        if not has_check and not re.match(_CHECK_NAME, name):
            yield "it is no check"

    return ProposedCommand((), next(objections(), ""), runs_tests)


def _objections_to(step: ShellStep, is_own_runner: bool) -> Iterator[str]:
    run, words, program = identify(step.argv), " ".join(step.argv).replace("/dev/", ""), quoted(step.program)
    if step is UNREADABLE:
        yield "it runs shell code that is too involved to follow"
    if step.program.startswith(("docker", "podman")) or "docker" in step.argv:
        yield f"it runs {program}, which starts or stops containers"
    # A script may always ask its tool for a fresh run, but timings and fuzzing are new each time.
    if run and run.mode and (run.mode is not Mode.FRESH or re.search("bench|fuzz", run.reason)):
        yield run.reason
    if not is_tool(step) and (not is_own_runner or re.search(_ACTION_WORDS, words)):
        yield f"it runs {program}, which is not known to be a check"
    is_static = is_tool(step) and not step.apparent.runs_tests
    if not is_static and (found := re.search(_SERVICE_WORDS, words)):
        yield f"its tests may use a service: it names {quoted(found[0])}"


def _changes_a_file(step: ShellStep, root: str, *, may_tidy: bool) -> bool:
    """A check may save its log and clear its output, inside the project."""
    written = [each.target for each in step.redirects if each.operator in (">", ">>", "&>")]
    written = [word for word in written if not word.text.startswith("/dev/")]
    if step.program in _TIDYING:
        written += step.words[1:]
    is_generated = is_inert(step) and bool(written)
    is_outside = any(locate(word, step.folder, root).outside for word in written)
    return is_generated or is_outside or (bool(written) and not may_tidy)
