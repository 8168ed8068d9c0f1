"""What stands behind a command: package scripts, make recipes, shell scripts and the tools' settings."""

import json
import os
import re
from collections.abc import Collection, Iterable, Sequence
from glob import escape, glob
from typing import Any

from cached_run.command import CommandWords, bare_words, from_argv, possible_paths
from reran_core.errors import UserError
from reran_core.files import read_bytes
from reran_core.recipes import MAKEFILES, Makefile, package_scripts, parse_makefile, reached
from reran_core.shell.names import SHELLS
from reran_core.state.roots import ancestors, is_within

_SHELL_SHEBANG = rf"#!.*\b(?:{'|'.join(SHELLS)})\b"
LARGEST_SCRIPT = 256 * 1024
_RUNNERS = frozenset(["bun", "gmake", "lerna", "make", "node", "npm", "nx", "pnpm", "turbo", "yarn"])
# With one of these, scripts run in other packages than the current one.
_REACHES_PACKAGES = r"""(?x) -[rFw] | -ws | -F.+ | --?iwr | workspaces? | turbo | nx | lerna
    | --(recursive|filter|workspaces?|include-workspace-root)(=.*)?"""
# The folder in `$DIR/x`, `${0%/*}/x` or `"$(dirname "$0")"/x`.
_COMPUTED_FOLDER = r'(\$\w+|[)}])"?/'
_CODE_SUFFIXES = (".sh", ".bash", ".py", ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".rb", ".pl", ".awk")
_RUNNERS_SETTINGS = {
    "jest": "jest.config.*",
    "phpunit": "phpunit.xml*",
    "rspec": ".rspec spec/spec_helper.rb",
    "vitest": "vite.config.* vitest.config.*",
}
_SHUFFLES = r"""(?mx) ^[^#/\n]{0,200} ( \b(shuffle|randomize)"?:\ *(true|\{) | --order[ =]rand
    | config\.order\ *=\ *:rand | executionOrder="[\w,]*random )"""
_NAMED_SETTINGS = r".*(\.(cfg|ini|toml)|/[^/]*config[^/]*\.\w+)"
_DEFINITIONS = r"""(?ix) package(-lock)?\.json | .*\.lockb? | pnpm-.*\.yaml | (turbo|nx|deno|biome)\.jsonc?
    | (gnu)?makefile | .*\.mk | \.?justfile | taskfile.*\.ya?ml | \.?mise.*\.toml | rakefile | gemfile
    | pyproject\.toml | setup\.(py|cfg) | \.?(tox|pytest|mypy|ruff|uv|hatch)\.(ini|toml) | noxfile\.py
    | requirements.*\.txt | cargo\.toml | rust-toolchain.* | go\.(mod|sum|work) | \.golangci\..* | \.flake8
    | [tj]sconfig.*\.json | .*\.(config|workspace)\.\w+ | \.\w+rc(\.\w+)? | \.[\w-]+-versions? | \.\w*ignore
    | pom\.xml | .*\.gradle(\.kts)? | composer\.json | phpunit\.xml.* | cmakelists\.txt | conftest\.py
    | project\.json"""


def read_manifest(folder: str) -> dict[str, Any]:
    """A folder's package.json. Raises ValueError if it is there and is no JSON object."""
    file = os.path.join(folder, "package.json")
    if not os.path.lexists(file):
        return {}
    try:
        manifest = json.loads(read_bytes(file))
    except (UserError, RecursionError) as error:
        raise ValueError(error) from None
    if not isinstance(manifest, dict):
        raise ValueError(f"{file} holds no object")
    return manifest


def read_makefile(folder: str) -> Makefile:
    return parse_makefile("\n".join(map(_small_text, _makefiles(folder))))


def script_folders(command: CommandWords, cwd: str, root: str, packages: Iterable[str]) -> list[str]:
    """The folders whose scripts and settings the command may use, and all above them in the project."""
    starts = [cwd, *filter(os.path.isdir, _named_paths(command.bare_words, cwd))]
    if reaches_packages(command.bare_words):
        starts += packages
    return sorted({folder for start in starts for folder in ancestors(start) if is_within(folder, root)})


def reaches_packages(words: Sequence[str]) -> bool:
    """Whether these words start a package manager or task runner on other packages of a workspace."""
    managers = {"bun", "lerna", "npm", "npx", "nx", "pnpm", "turbo", "yarn"}
    return not managers.isdisjoint(words) and any(re.fullmatch(_REACHES_PACKAGES, word) for word in words)


def run_scripts(command: CommandWords, folders: Iterable[str]) -> list[tuple[str, str]]:
    """The package scripts and make recipes that the command may run, each after its folder."""
    words = command.bare_words
    if _RUNNERS.isdisjoint(map(os.path.basename, words)):
        return []
    found = []
    for folder in folders:
        try:
            scripts = package_scripts(read_manifest(folder))
        except ValueError:
            scripts = {}
        makefile = read_makefile(folder)
        recipes = makefile.targets
        # `npm t` runs `test`, and a bare `make` the first target.
        implied = ["test"] if "t" in words else []
        if recipes.keys().isdisjoint(words) and {"make", "gmake"} & {*words}:
            implied += [name for name in recipes if not name.startswith(".") and "%" not in name][:1]
        for name, text in (*recipes.items(), *makefile.variables.items()):
            scripts[name] = f"{scripts.get(name, '')} {text}"
        found += [(folder, text) for text in reached([*words, *implied], scripts).values()]
    return found


def shell_scripts(files: Iterable[str]) -> list[str]:
    """The text of those among these files that a shell runs."""
    texts = ((file, _small_text(file)) for file in files)
    return [text for file, text in texts if file.endswith(".sh") or re.match(_SHELL_SHEBANG, text)]


def named_paths(command: CommandWords, cwd: str, scripts: Iterable[tuple[str, str]]) -> set[str]:
    """Every path that the command or one of its scripts may name, whether it exists or not."""
    named = _named_paths(command.bare_words, cwd)
    return named.union(*(_named_paths(bare_words(text), folder) for folder, text in scripts))


def follow_shell_scripts(
    command: CommandWords, cwd: str, root: str, folders: Sequence[str]
) -> tuple[list[str], set[str]]:
    """The text of the project's shell scripts behind a command, at any depth, and the paths they may name."""
    texts: list[str] = []
    paths: set[str] = set()
    seen: set[str] = set()
    run = run_scripts(command, folders)
    waiting = [(cwd, path) for path in _named_paths(command.bare_words, cwd)]
    waiting += ((folder, path) for folder, text in run for path in _named_paths(bare_words(text), folder))
    while waiting:
        folder, file = waiting.pop()
        is_own = is_within(file, root) and "/node_modules/" not in file.removeprefix(root)
        if file in seen or not is_own or not os.path.isfile(file):
            continue
        seen.add(file)
        for script in shell_scripts([file]):
            text = re.sub(_COMPUTED_FOLDER, " ./", re.sub(r"(?m)^\s*#.*", "", script))
            words = bare_words(text)
            run = run_scripts(from_argv(words), folders)
            named = named_paths(from_argv(words), folder, run)
            # A script often works from its own folder, or from one above it.
            for above in (each for each in ancestors(os.path.dirname(file)) if is_within(each, root)):
                named.update(filter(os.path.isfile, _named_paths(words, above)))
            texts += (text, *(each for _, each in run))
            paths |= named
            waiting += ((folder, path) for path in named)
    return texts, paths


def defining_files(command: CommandWords, cwd: str, root: str, packages: Iterable[str]) -> set[str]:
    """The project's manifests, lock files and tool settings that apply to a command, and files it names."""
    folders = script_folders(command, cwd, root, packages)
    files = named_paths(command, cwd, run_scripts(command, folders))
    # Only code counts here, since a shell script also names the logs that it writes.
    _, called = follow_shell_scripts(command, cwd, root, folders)
    files.update(file for file in called if file.endswith(_CODE_SUFFIXES) or os.access(file, os.X_OK))
    for folder in folders:
        files.update(f"{folder}/{name}" for name in os.listdir(folder) if re.fullmatch(_DEFINITIONS, name))
        files.update(_makefiles(folder))
    return {file for file in files if is_within(file, root) and os.path.isfile(file)}


def pytest_options(places: Collection[str]) -> list[str]:
    """The `addopts` of pytest's settings in these folders, and of the settings files among them."""
    names = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
    texts = map(_small_text, _settings_files(names, places))
    return [
        found for text in texts for found in re.findall(r"(?m)^\s*addopts\s*[=:](.*(?:\n[ \t\"'].*)*)", text)
    ]


def shuffling_settings(text: str, places: Collection[str]) -> str | None:
    """A settings file that makes a test runner which `text` names choose its order by chance."""
    names = [name for tool, files in _RUNNERS_SETTINGS.items() if tool in text for name in files.split()]
    files = _settings_files(names, places) if names else ()
    return next((file for file in files if re.search(_SHUFFLES, _small_text(file))), None)


def _settings_files(names: Collection[str], places: Collection[str]) -> list[str]:
    """Those with one of these names in the folders, and the places that are settings files themselves."""
    folders = filter(os.path.isdir, places)
    found = (file for folder in folders for name in names for file in glob(f"{escape(folder)}/{name}"))
    return sorted({*found, *filter(re.compile(_NAMED_SETTINGS).fullmatch, places)})


def _makefiles(folder: str) -> list[str]:
    """The names that a folder's Makefile may have, and the files that it includes."""
    files = [os.path.join(folder, name) for name in MAKEFILES]
    patterns = [pattern for file in files for pattern in parse_makefile(_small_text(file)).includes]
    included = (name for pattern in patterns for name in sorted(glob(pattern, root_dir=folder)))
    return [*files, *(os.path.normpath(os.path.join(folder, name)) for name in included)]


def _named_paths(words: Sequence[str], folder: str) -> set[str]:
    return {os.path.normpath(os.path.join(folder, part)) for part in possible_paths(words)}


def _small_text(file: str) -> str:
    try:
        return os.fsdecode(read_bytes(file, LARGEST_SCRIPT)).replace("\0", "")
    except UserError:
        return ""
