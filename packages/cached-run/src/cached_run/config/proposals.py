"""The checks that a project's own files suggest. One that fixes, ships, watches or serves is left out."""

import os
import re
from collections.abc import Iterator
from typing import Any

from reran_core.documents import read_document
from reran_core.files import read_text

_CHECK_NAME = re.compile(
    r"(test|tests|unit|lint|check|verify|vet|tsc|types|type-?check|check-?types|(fmt|format)[-:_]?check)([-:_][\w:-]+)?"
)
_NOT_A_CHECK = re.compile(
    r"(?<![a-z])(?<!no-)(watch(all)?|fix|write|update|ui|dev|debug|e2e|integration|live|serve|playwright|cypress"
    r"|deploy|publish|(?<!--)release|push|upload|migrate|seed(?![= ]\d))"
    r"(?![a-z]|[= ]false)|no test specified",
    re.IGNORECASE,
)
_JS_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}
_PYTHON_CHECKS = {
    "pytest": ("pytest **",),
    "mypy": ("mypy **",),
    "pyright": ("pyright **",),
    "ruff": ("ruff check **", "ruff format --check **"),
}


def propose(root: str) -> list[str]:
    readers = {
        "package.json": _from_package_json,
        "pyproject.toml": _from_pyproject,
        "Cargo.toml": lambda _: ("cargo test **", "cargo check **", "cargo clippy **"),
        "go.mod": lambda _: ("go test **", "go vet **"),
        **dict.fromkeys(("GNUmakefile", "Makefile", "makefile"), _from_makefile),
    }
    files = ((os.path.join(root, name), read) for name, read in readers.items())
    return list(dict.fromkeys(found for file, read in files if os.path.isfile(file) for found in read(file)))


def _from_package_json(file: str) -> Iterator[str]:
    package = _table(read_document(file, "jsonc", allow_duplicates=True).value)
    declared = str(package.get("packageManager", "")).partition("@")[0]
    manager = declared if declared in ("npm", *_JS_LOCKS.values()) else _locked_by(file, _JS_LOCKS) or "npm"
    scripts = {name: str(script) for name, script in _table(package.get("scripts")).items()}
    for name in scripts:
        if _is_check(name, scripts):
            yield f"{manager} run {name} **"
            # `bun test` is bun's own runner, and npm takes no other script without `run`.
            if manager in ("pnpm", "yarn") or name == "test":
                yield f"{manager} {name} **"
            if manager == "pnpm" and os.path.exists(
                os.path.join(os.path.dirname(file), "pnpm-workspace.yaml")
            ):
                yield f"pnpm --filter * {name} **"


def _from_pyproject(file: str) -> Iterator[str]:
    text = read_text(file)
    runner = _locked_by(file, _PYTHON_LOCKS)
    for tool, patterns in _PYTHON_CHECKS.items():
        if re.search(rf"""tool\.{tool}\b|["']{tool}\b|^\s*{tool}\s*=""", text, re.MULTILINE):
            starts = ["", *([f"{runner} run "] if runner else [])]
            starts += ["python -m ", "python3 -m "] if tool in ("pytest", "mypy") else []
            yield from (start + pattern for pattern in patterns for start in starts)


def _from_makefile(file: str) -> Iterator[str]:
    text = read_text(file).replace("\r\n", "\n")
    recipes: dict[str, str] = {}
    for targets, rest in re.findall(r"(?m)^([\w -]+)::?(?![:=])(.*(?:\n\t.*)*)", text):
        for name in targets.split():
            recipes[name] = f"{recipes.get(name, '')} {rest}"
    return (f"make {name}" for name in recipes if _is_check(name, recipes))


def _is_check(name: str, scripts: dict[str, str]) -> bool:
    """Whether a script only checks, along with those that it names and those run before and after it."""
    if not _CHECK_NAME.fullmatch(name):
        return False
    waiting, seen = [name], {name}
    while waiting:
        each = waiting.pop()
        script = scripts[each].replace("/dev/", "")
        if _NOT_A_CHECK.search(f"{each} {script}"):
            return False
        named = {*re.findall(r"[\w:./-]+", script), f"pre{each}", f"post{each}"}
        found = (named & scripts.keys()) - seen
        waiting += found
        seen |= found
    return True


def _locked_by(file: str, locks: dict[str, str]) -> str | None:
    folder = os.path.dirname(file)
    return next((tool for name, tool in locks.items() if os.path.exists(os.path.join(folder, name))), None)


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
