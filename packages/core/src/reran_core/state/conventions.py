"""Names that tools give to their caches, reports and installed packages. No tracked path is one of these."""

import os
import re
from collections.abc import Collection, Container

_TOOL_CACHES = frozenset(
    b"""
    __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .import_linter_cache .pytype .pyre .tox .nox
    .dmypy.json .eslintcache .stylelintcache .prettiercache .cspellcache .turbo .nx .parcel-cache .swc
    .sass-cache .gradle .phpunit.cache .phpunit.result.cache .php-cs-fixer.cache .zig-cache .ccache
    .rustc_info.json .DS_Store
    """.split()
)
_CACHES_BY_FOLDER = {
    b"node_modules": (b".cache", b".tmp", b".vite", b".vite-temp", b".vitest"),
    b".next": (b"cache",),
    b".angular": (b"cache",),
}
_CARGO_CACHES = (b".fingerprint", b"build", b"deps", b"incremental")
_ENVIRONMENT_FOLDERS = (b".bin", b"bin", b"conda-meta", b"lib", b"lib64", b"site-packages")
# pnpm, Bun, Deno and Yarn keep each package in `node_modules/STORE/NAME/node_modules`.
_PACKAGE_STORES = (b".pnpm", b".bun", b".deno", b".store")
_REPORT = re.compile(
    rb"""(?x) \.coverage(\..+)? | (coverage|cover)([.-].+)?\.(xml|json|lcov|out|txt|html|info) | lcov\.info
    | (cobertura|clover|nosetests|test-results?|test-report|TEST-.+)\.xml | (.+[._-])?junit([._-].+)?\.xml
    | .+\.(lcov|profraw|profdata|coverprofile|sarif|trx) | \.report\.json | tarpaulin-report\.html
    | htmlcov | \.nyc_output | \.vitest-reports | test-results | TestResults | llvm-cov
    | (playwright|blob|allure|mochawesome)-report | allure-results | (surefire|failsafe)-reports"""
)
# Build output may have such names too (`dist/coverage/`), so these are reports only at the top of a package.
_REPORTS_OF_A_PACKAGE = frozenset(b"coverage junit reports test-reports report.xml report.html".split())
MANIFESTS = b"package.json pyproject.toml setup.py setup.cfg Cargo.toml go.mod Gemfile .git".split()
_COLLECTED = re.compile(rb".+\.(go|pyi?|rs|[cm]?tsx?|(spec|test)\.[cm]?jsx?)")
_PROSE = re.compile(rb"(?i).+\.(md|markdown|rst|adoc)|(licen[cs]e|notice|authors|copying|changelog)(\.txt)?")
WORKTREE_FOLDERS = (b"worktrees", b".worktrees")


def is_tool_cache(folder_name: bytes, name: bytes, siblings: Container[bytes]) -> bool:
    return (
        name in _TOOL_CACHES
        or name.endswith(b".tsbuildinfo")
        or name in _CACHES_BY_FOLDER.get(folder_name, ())
        or (name in _CARGO_CACHES and b".cargo-lock" in siblings)
    )


def possible_caches(names: Collection[bytes]) -> list[bytes]:
    """A quick sieve: all names that `is_tool_cache` or `is_installers_note` might take, and a few more."""
    if b".cargo-lock" in names:
        return list(names)
    return [name for name in names if name[0] in b"._" or name.endswith((b"cache", b".tsbuildinfo"))]


def holds_dependencies(folder: bytes, names: Container[bytes]) -> bool:
    return os.path.basename(folder) == b"node_modules" or b"pyvenv.cfg" in names or b"conda-meta" in names


def leads_to_packages(name: bytes) -> bool:
    """Within a dependency folder: whether install markers lie further down this subfolder."""
    return name in _ENVIRONMENT_FOLDERS or name.startswith((b"@", b"python3", b"pypy3"))


def is_install_marker(folder_name: bytes, name: bytes) -> bool:
    """Within a dependency folder: whether an install replaces this subfolder and nothing else writes it."""
    in_node_modules = folder_name == b"node_modules" or folder_name.startswith(b"@")
    return in_node_modules or name.endswith((b".dist-info", b".egg-info"))


def is_installers_note(folder_name: bytes, name: bytes) -> bool:
    """Whether a file among installed packages is one that a package manager may rewrite on any call."""
    return name == b".lock" or (folder_name == b"node_modules" and name.startswith(b"."))


def is_package_store(folder_name: bytes, name: bytes) -> bool:
    return folder_name == b"node_modules" and name in _PACKAGE_STORES


def is_generated_package(folder_name: bytes, name: bytes) -> bool:
    """Whether a folder among installed packages is made from the project's source, as `.prisma` is."""
    is_hidden = name.startswith(b".") and name != b".bin" and name not in _PACKAGE_STORES
    is_generated = name == b"@generated" or (is_hidden and not is_tool_cache(folder_name, name, ()))
    return folder_name == b"node_modules" and is_generated


def is_report(name: bytes, siblings: Container[bytes]) -> bool:
    """Whether a file or folder has the name of coverage data or of test results."""
    if name in _REPORTS_OF_A_PACKAGE:
        return any(manifest in siblings for manifest in MANIFESTS)
    return bool(_REPORT.fullmatch(name))


def is_collected(name: bytes) -> bool:
    """Whether a test runner or a type checker would take up this file, even from a report's folder."""
    return bool(_COLLECTED.fullmatch(name))


def is_prose(name: bytes) -> bool:
    return bool(_PROSE.fullmatch(name))


def is_env_file(name: bytes) -> bool:
    """These are inputs though git ignores them, so an edit during a run must count as one."""
    return name == b".env" or name.startswith(b".env.")
