"""The packages that tools keep in places of their own, such as cargo's registry or Poetry's environments."""

import os
import re
from collections.abc import Mapping
from glob import escape, glob

from cached_run.reach.texts import read_small_text
from cached_run.reach.tools import Tools

# Where a tool keeps installed packages, below the home folder.
_STORES = {
    "m2": (".m2/repository",),
    "node": (".node_modules", ".node_libraries"),
    "gem": (".gem", ".local/share/gem", "/var/lib/gems"),
}
_ENVIRONMENT_COLLECTIONS = {
    "poetry": (".cache/pypoetry/virtualenvs", "Library/Caches/pypoetry/virtualenvs"),
    "pipenv": (".local/share/virtualenvs",),
    "hatch": (".local/share/hatch/env/virtual", "Library/Application Support/hatch/env/virtual"),
}
_UV_FETCHES = re.compile(r"\buv .*(tool run|--with|--isolated|--script)")


def add_stores(tools: Tools) -> None:
    """Packages that a tool keeps in one place for all projects."""
    places, env = tools.places, tools.env
    uses_node = "npm" in tools.names or os.path.exists(f"{places.root}/package.json")
    for name in {*tools.names, *(["node"] if uses_node else [])}:
        places.installed.update(
            path for each in _STORES.get(name, ()) for path in places.expand(tools.home, each)
        )
        for collection in _ENVIRONMENT_COLLECTIONS.get(name, ()):
            for environment in _own_among(tools, places.expand(tools.home, f"{collection}/*")):
                # Hatch has two more levels: the project's place, and the environment's name.
                for prefix in places.expand(environment, "*/*") if name == "hatch" else [environment]:
                    tools.add_environment(prefix)
    if "npx" in tools.names:
        cache = env.get("npm_config_cache") or f"{tools.home}/.npm"
        places.expand(cache, "_npx/*/package-lock.json")
        places.installed.update(_with_its_program(tools, places.expand(cache, "_npx/*/node_modules"), ".bin"))
    if "uvx" in tools.names or _UV_FETCHES.search(f"{tools.definition.text}\n{tools.definition.shell_text}"):
        _add_uvs_tools(tools)
    if "uv" in tools.names:
        places.sign(env.get("UV_PYTHON_INSTALL_DIR") or f"{tools.home}/.local/share/uv/python")
    if "cargo" in tools.names:
        rustup = env.get("RUSTUP_HOME") or f"{tools.home}/.rustup"
        places.expand(rustup, "toolchains/*/lib/rustlib/components")
        cargo = env.get("CARGO_HOME") or f"{tools.home}/.cargo"
        for commit in re.findall(r'source = "git\+.*#(\w{7})', tools.text_of("Cargo.lock")):
            places.installed.update(places.expand(cargo, f"git/checkouts/*/{commit}"))
        registries = places.expand(cargo, "registry/src/*")
        crates = re.findall(r'name = "(.+)"\s+version = "(.+)"\s+source', tools.text_of("Cargo.lock"))
        places.installed.update(f"{each}/{name}-{version}" for each in registries for name, version in crates)
    if "go" in tools.names:
        modules = env.get("GOMODCACHE") or f"{env.get('GOPATH', f'{tools.home}/go').split(':')[0]}/pkg/mod"
        needed = re.findall(r"(?m)^(\S+) (v[^\s/]+) h1:", tools.text_of("go.sum"))
        # Go spells a capital letter as `!` and the small one.
        names = (re.sub("[A-Z]", r"!\g<0>", f"{name}@{version}").lower() for name, version in needed)
        places.installed.update(f"{modules}/{name}" for name in names)


def go_test_cache_paths(tools: Tools) -> list[str]:
    """What `go clean` changes. Until then, Go may answer for a test without running it."""
    if "go" not in tools.names:
        return []
    env, home = tools.env, tools.home
    tops = (env.get("XDG_CACHE_HOME") or f"{home}/.cache", f"{home}/Library/Caches")
    settings = read_small_text(
        env.get("GOENV") or f"{env.get('XDG_CONFIG_HOME') or f'{home}/.config'}/go/env"
    )
    moved = [env.get("GOCACHE", ""), *re.findall(r"(?m)^GOCACHE=(.*)", settings)]
    folders = filter(os.path.isabs, (*moved, *(f"{top}/go-build" for top in tops)))
    return [path for folder in folders for path in (folder, f"{folder}/testexpire.txt")]


def _add_uvs_tools(tools: Tools) -> None:
    """uvx takes an installed tool, or else keeps an environment for each version that it has resolved."""
    places, env, home, definition = tools.places, tools.env, tools.home, tools.definition
    users = read_small_text(f"{env.get('XDG_CONFIG_HOME') or f'{home}/.config'}/uv/uv.toml")
    settings = "\n".join([definition.text, users, *map(tools.text_of, ("uv.toml", "pyproject.toml"))])
    moved = re.findall(r"""(?:cache-dir|UV_CACHE_DIR)[ =]+["']?([^"'\s]+)""", settings)
    usual = env.get("UV_CACHE_DIR") or f"{env.get('XDG_CACHE_HOME') or f'{home}/.cache'}/uv"
    environments = places.expand(uvs_tools_folder(env), "*")
    for cache in (os.path.join(places.root, os.path.expanduser(each)) for each in (usual, *moved)):
        environments += places.expand(cache, "environments-v*/*/*")
        # What uv last heard from the index decides which version is the newest.
        for name in _program_names(tools):
            places.expand(cache, f"simple-v*/pypi/{name}.rkyv")
    for prefix in _with_its_program(tools, environments, "bin"):
        tools.add_environment(prefix)


def _with_its_program(tools: Tools, environments: list[str], programs: str) -> list[str]:
    """Those in which a word of the check names a program."""
    names = _program_names(tools)
    return [top for top in environments if any(os.path.lexists(f"{top}/{programs}/{x}") for x in names)]


def _program_names(tools: Tools) -> set[str]:
    """The words of the check, less a version as in `ruff@0.5`."""
    return set(
        re.findall(r"(?<![\w./@-])[a-z][\w-]*", f"{tools.definition.text} {tools.definition.shell_text}")
    )


def own_environments(tools: Tools) -> list[str]:
    """The packages that tox and nox keep in the project. Any run may install some of them anew."""
    tops = (
        f"{folder}/.{name}" for folder in tools.definition.folders for name in tools.names & {"nox", "tox"}
    )
    return [folder for top in tops for folder in glob(f"{escape(top)}/*/lib/python3*/site-packages")]


def _own_among(tools: Tools, environments: list[str]) -> list[str]:
    """Those that are named after the project, or in doubt all."""
    declared = re.findall(r"""(?m)^name *= *["'](.+)["']""", tools.text_of("pyproject.toml"))
    names = tuple(map(_plain, [*declared, *map(os.path.basename, tools.definition.folders)]))
    return [each for each in environments if _plain(os.path.basename(each)).startswith(names)] or environments


def uvs_tools_folder(env: Mapping[str, str]) -> str:
    data = env.get("XDG_DATA_HOME") or f"{env.get('HOME') or os.path.expanduser('~')}/.local/share"
    return env.get("UV_TOOL_DIR") or f"{data}/uv/tools"


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
