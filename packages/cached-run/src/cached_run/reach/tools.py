"""What the programs of a check bring with them: their versions, their packages and the settings above."""

import os
import re
from collections.abc import Mapping

from cached_run.reach.definition import CheckDefinition
from cached_run.reach.places import SYSTEM, Certainty, Places
from cached_run.reach.pointers import paths_in
from cached_run.reach.settings import add_global_ignore_list, add_users_settings
from cached_run.reach.texts import CODE, read_small_text
from reran_core.state.roots import ancestors, is_within

# Where version managers note the version that a shim starts: beside a folder on PATH,
_BESIDE_PROGRAMS = ("version", "global", "default", "current", "settings.toml", "tools/user/platform.json")
# or in a place of their own, which a variable may move.
_MANAGERS_SETTINGS = (
    ("HOME", "", ".tool-versions"),
    ("PYENV_ROOT", ".pyenv", "version"),
    ("RBENV_ROOT", ".rbenv", "version"),
    ("NODENV_ROOT", ".nodenv", "version"),
    ("GOENV_ROOT", ".goenv", "version"),
    ("PROTO_HOME", ".proto", ".prototools"),
    ("RUSTUP_HOME", ".rustup", "settings.toml"),
    ("RUSTUP_HOME", ".rustup", "update-hashes"),
    ("VOLTA_HOME", ".volta", "tools/user/platform.json"),
    ("COREPACK_HOME", ".cache/node/corepack", "lastKnownGood.json"),
    ("MISE_CONFIG_DIR", ".config/mise", "config.toml"),
    ("MISE_GLOBAL_CONFIG_FILE", ".config/mise.toml", ""),
    ("XDG_CONFIG_HOME", ".config", "mise/config.toml"),
    ("XDG_CONFIG_HOME", ".config", "uv/.python-version"),
    ("XDG_CONFIG_HOME", ".config", "go/env"),
    ("HOME", "", "Library/Application Support/go/env"),
)
_SYSTEM_CHOICES = (
    "/etc/alternatives",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/usr/include",
    "/usr/lib",
    "/usr/lib/locale",
    "/usr/lib/locale/locale-archive",
    "/var/db/xcode_select_link",
)
_SYSTEM_PACKAGES = ("/usr/lib/python3/dist-packages", "/var/lib/dpkg/status", "/var/lib/rpm")
_VERSION_FILES = (
    r"\.tool-versions|\.\w+-version|\.?mise(\.local)?\.toml|\.prototools|rust-toolchain.*|\.nvmrc"
)
# What tools look for in each folder above a project.
_SETTINGS_ABOVE = rf"""(?x) {_VERSION_FILES} | package\.json | [tj]sconfig.*\.json | biome\.jsonc? | go\.work
    | [\w.-]+\.config\.\w+ | \.[\w-]+rc(\.\w+)? | \.(editorconfig|flake8|ignore|cargo|env) | conftest\.py
    | __init__\.py
    | \.?(pyproject|Cargo|ruff|uv|rustfmt|clippy|ty|pytest)\.toml | \.?(mypy|pytest|tox)\.ini | setup\.cfg
    | \.(golangci|rubocop|clang)[\w.-]* | pnpm-workspace\.yaml | Directory\..+\.(props|targets) | Gemfile"""
_DECLARES_NAME = re.compile(r"""(?m)^(?: {0,4}"?name"? ?[=:] ?["']|module )(?:\S*/)?([\w.-]+)""")
# A dependency takes part of its manifest from these.
_WORKSPACES_ABOVE = ("Cargo.toml", "go.work")
# The tools that another one starts, or whose settings it reads.
_HELPERS = {
    "bun bunx npx pnpm yarn": "npm",
    "bun": "bunfig",
    "cargo": "clippy rustfmt nextest",
    "flake8": "pycodestyle",
    "golangci-lint": "go golangci",
    "gradlew": "gradle",
    "gradle gradlew mvn mvnw": "m2 maven",
    "bundle rake rspec rubocop": "bundle gem ruby",
    "hatch nox tox pdm poetry pipenv uv uvx": "pip uv pypoetry",
    "pyright basedpyright ty": "python3",
}
_PYTHONS_BEHIND_SHIMS = (
    ".pyenv/versions/*",
    ".asdf/installs/python/*",
    ".local/share/mise/installs/python/*",
)
# Where cpan installs, from the folder of Perl's program: for a Perl of one's own, on Linux, and on macOS.
_PERLS_MODULES = (
    "../lib/site_perl",
    "../lib/perl5/site_perl",
    "../local/share/perl*",
    "../local/lib*/perl5",
    "../local/lib/*-gnu/perl",
    "../../Library/Perl",
)
_COMPILERS = frozenset(["c++", "cc", "clang", "clang++", "g++", "gcc"])
# Compilers look here unasked, and no package manager has a record of what `make install` puts here.
_LOCAL_PREFIX = "/usr/local"


class Tools:
    def __init__(self, places: Places, definition: CheckDefinition, env: Mapping[str, str]) -> None:
        self.places, self.definition, self.env, self.home = places, definition, env, places.home
        self.names = set(definition.tools)
        for tools, helpers in _HELPERS.items():
            if not definition.tools.isdisjoint(tools.split()):
                self.names.update(helpers.split())
        self.on_path = [each.rstrip("/") for each in os.get_exec_path(env) if os.path.isabs(each)]
        self.version_files: list[str] = []
        self.seen: set[str] = set()

    def add_all(self) -> None:
        self.add_above(self.places.root)
        self.add_installs()
        add_users_settings(self.places, self.env, self.names)
        add_global_ignore_list(self.places, self.env)
        helpers = (self.definition.on_path.get(name) for name in self.names & {"go", "python3", "ruby"})
        for file in sorted({*self.definition.started, *filter(None, helpers)}):
            self.add_program(file)

    def add_above(self, top: str) -> None:
        """What tools find by looking upward from the project, or from a dependency."""
        places, is_project = self.places, top == self.places.root
        is_nodes = self.names & {"node", "npm", "tsc"} or os.path.exists(f"{top}/package.json")
        for folder in ancestors(os.path.dirname(top)):
            # The folder may have been seen from another top, which has no use for these.
            if is_nodes and not is_within(folder, places.root):
                places.add(f"{folder}/node_modules", Certainty.LIKELY)
            if folder in self.seen or is_within(folder, places.root):
                continue
            self.seen.add(folder)
            for file in places.search(folder, _SETTINGS_ABOVE):
                name = os.path.relpath(file, folder)
                self.version_files += [file] if re.fullmatch(_VERSION_FILES, name) else []
                # The project's own file hides one of its name. At home lie the settings of every program.
                applies = is_project and folder != self.home and not os.path.exists(f"{top}/{name}")
                if applies or name in _WORKSPACES_ABOVE or name.startswith(".cargo/"):
                    places.read_settings(file, Certainty.GUESS)
            if is_project and "uv" in self.names and not os.path.isdir(f"{top}/.venv"):
                self.add_environment(f"{folder}/.venv")

    def add_installs(self) -> None:
        """What any install or change of version touches. It counts for every check."""
        places, env = self.places, self.env
        for variable, usual, name in _MANAGERS_SETTINGS:
            self.version_files += places.expand(env.get(variable) or f"{self.home}/{usual}", name)
        prefixes = {env.get("VIRTUAL_ENV", ""), env.get("CONDA_PREFIX", ""), f"{self.home}/.local"}
        for folder in self.on_path:
            prefixes.add(top := os.path.dirname(folder))
            self.version_files += (file for name in _BESIDE_PROGRAMS for file in places.expand(top, name))
            if folder.endswith("/shims"):
                # With `python 3.12` or `node latest`, installing a version is choosing it.
                for pattern in ("versions", "installs/*", "*.json", "*.toml", "*.yaml"):
                    places.expand(top, pattern)
                prefixes.update(
                    path for each in _PYTHONS_BEHIND_SHIMS for path in places.expand(self.home, each)
                )
            else:
                # Not the shims: a version manager writes there whenever a shell starts.
                places.sign(folder)
        for prefix in prefixes - {"", "/", "/usr"}:
            places.sign(f"{prefix}/lib/node_modules")
            places.sign(f"{prefix}/etc/npmrc")
            self.package_folders(prefix)
        for path in (*_SYSTEM_CHOICES, *_SYSTEM_PACKAGES):
            places.sign(path)
        places.expand("/usr/lib", "*-gnu")
        self.users_packages()
        for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"):
            if os.path.isabs(env.get(name, "")):
                self.add_environment(env[name])
        # A check may start any program by itself, and people edit their own scripts in place.
        for name, file in self.definition.on_path.items():
            is_own = not SYSTEM.match(file) and "/shims/" not in file and "/node_modules/" not in file
            if is_own and name != "cached-run" and os.access(file, os.X_OK):
                places.sign(file)

    def own_names(self) -> set[str]:
        manifests = "\n".join(map(self.text_of, ("Cargo.toml", "go.mod", "package.json", "pyproject.toml")))
        return {os.path.basename(self.places.root), *_DECLARES_NAME.findall(manifests)}

    def add_program(self, file: str) -> None:
        if file in self.seen:
            return
        self.seen.add(file)
        places, real, (folder, name) = self.places, os.path.realpath(file), os.path.split(file)
        places.sign(file)
        if folder.endswith("/shims"):
            for behind in self.behind_shim(os.path.dirname(folder), name):
                self.add_program(behind)
        elif re.fullmatch(r"(python|pypy)[\d.]*t?", name):
            self.add_environment(os.path.dirname(folder), os.path.dirname(os.path.dirname(real)))
        elif name == "ruby":
            places.installed.update(places.expand(os.path.dirname(real), "../lib/ruby/gems"))
        elif re.fullmatch(r"perl[\d.]*", name):
            found = (places.expand(os.path.dirname(real), each) for each in _PERLS_MODULES)
            places.installed.update(folder for folders in found for folder in folders)
        elif package := re.match(r".*?/node_modules/(?:(?:@[^/]+/)?[^./][^/]*)?", real):
            places.add(package[0], Certainty.SURE)
        elif CODE.fullmatch(real) or is_within(real, places.root):
            places.add(real, Certainty.LIKELY)
        if interpreter := _interpreter(real):
            self.add_program(
                interpreter if "/" in interpreter else self.definition.on_path.get(interpreter, file)
            )

    def add_named_program(self, file: str) -> None:
        """Any file in an environment's `bin`, such as `activate`, stands for that environment."""
        self.add_program(file)
        if os.path.exists(f"{os.path.dirname(folder := os.path.dirname(file))}/pyvenv.cfg"):
            self.add_program(f"{folder}/python")

    def add_started(self, names: set[str]) -> None:
        """Programs that the project's code starts count like those that the command names."""
        if names & _COMPILERS:
            names = names | _COMPILERS
            self.places.installed.update(self.places.expand(_LOCAL_PREFIX, "include"))
            self.places.expand(_LOCAL_PREFIX, "lib/lib*")
        names = (names & self.definition.on_path.keys()) - {"cached-run"}
        add_users_settings(self.places, self.env, names - self.names)
        for file in sorted(self.definition.on_path[name] for name in names):
            self.add_program(file)
            real = os.path.realpath(file)
            if (
                _interpreter(file)
                and not SYSTEM.match(file)
                and not re.search("/(shims|node_modules)/", file + real)
            ):
                self.places.read_settings(real, Certainty.GUESS)
                # A wrapper hands over to the real program.
                for word in paths_in(read_small_text(file)):
                    path = re.sub(r"^(~|\$HOME)/", lambda _: f"{self.home}/", word)
                    if os.path.isabs(path) and os.path.isfile(path) and os.access(path, os.X_OK):
                        self.add_program(path)

    def behind_shim(self, manager: str, name: str) -> list[str]:
        """The programs that a shim may start: those of a chosen version, or in doubt all."""
        patterns = (f"versions/*/bin/{name}", f"installs/*/*/bin/{name}")
        files = [file for pattern in patterns for file in self.places.expand(manager, pattern)]
        own = (f"{folder}/{each}" for folder in self.definition.folders for each in os.listdir(folder))
        choices = [*self.version_files, *(file for file in own if re.search(f"/({_VERSION_FILES})$", file))]
        texts = [
            *map(read_small_text, choices),
            *(value for key, value in self.env.items() if "_VERSION" in key),
        ]
        chosen = tuple(re.findall(r"[\w.-]+", " ".join(texts)))
        return [file for file in files if file.split("/")[-3].startswith(chosen)] or files

    def add_environment(self, prefix: str, base: str = "") -> None:
        """A Python's packages. `base` is where its program really lies."""
        settings = "".join(map(read_small_text, self.places.expand(prefix, "pyvenv.cfg")))
        folders = self.package_folders(prefix)
        shares = re.search(r"(?is)include-system-site-packages *= *true", settings)
        base = os.path.dirname("".join(re.findall(r"(?m)^home *= *(.*)", settings))) or base
        # People edit the standard library too, to find a fault.
        self.places.installed.update(self.places.expand(base, "lib/python3.*") if base else ())
        if base and (shares or not settings):
            folders += (*self.package_folders(base), *self.users_packages())
            if base == "/usr":
                folders += (*self.package_folders("/usr/local"), *self.places.expand(_SYSTEM_PACKAGES[0], ""))
        for folder in map(os.path.realpath, folders):
            # Also within the project, where it may lie in a tool's cache such as `.tox`.
            if not self.places.is_excluded(folder):
                self.places.installed.add(folder)

    def package_folders(self, prefix: str) -> list[str]:
        patterns = (
            "lib/python3*/site-packages",
            "lib/python3*/dist-packages",
            "lib64/python3*/site-packages",
        )
        return [folder for pattern in patterns for folder in self.places.expand(prefix, pattern)]

    def users_packages(self) -> list[str]:
        base = self.env.get("PYTHONUSERBASE") or f"{self.home}/.local"
        on_macos = self.places.expand(self.home, "Library/Python/*/lib/python/site-packages")
        return [*self.package_folders(base), *on_macos, *self.places.expand(base, "lib/python/site-packages")]

    def text_of(self, name: str) -> str:
        return "\n".join(read_small_text(f"{folder}/{name}") for folder in self.definition.folders)


def _interpreter(file: str) -> str:
    try:
        with open(file, "rb") as stream:
            start = os.fsdecode(stream.read(512))
    except OSError:
        return ""
    found = re.match(r"#! ?(?:\S*/env +(?:-\S+ +)*)?(\S+)", start)
    return found[1] if found else ""
