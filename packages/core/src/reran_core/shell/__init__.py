"""Parse a command line, and say what running it would do."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reran_core.shell.classifier import classify, classify_argv
    from reran_core.shell.parser import parse
    from reran_core.shell.verdict import Kind, Verdict
else:
    # Loaded on first use, so that a caller who wants only CHECK_PROGRAMS pays for no parser.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(name)
        module = {"Kind": "verdict", "Verdict": "verdict", "parse": "parser"}.get(name, "classifier")
        return getattr(import_module(f"{__name__}.{module}"), name)


# The programs that may start a check or a build, and so are worth a shell function.
CHECK_PROGRAMS: tuple[str, ...] = (
    "biome", "bun", "bunx", "cargo", "deno", "dotnet", "eslint", "flake8", "go", "golangci-lint", "gradle",
    "hatch", "jest", "just", "make", "mise", "mocha", "mvn", "mypy", "nox", "node", "npm", "npx", "nx",
    "oxlint", "pdm", "pip", "pip3", "pipenv", "pnpm", "poetry", "pylint", "pyright", "pytest", "python",
    "python3", "rspec", "ruff", "task", "tox", "tsc", "tsgo", "turbo", "uv", "uvx", "vitest", "yarn",
)  # fmt: skip

__all__ = ["CHECK_PROGRAMS", "Kind", "Verdict", "classify", "classify_argv", "parse"]
