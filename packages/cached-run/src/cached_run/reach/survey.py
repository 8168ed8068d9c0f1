"""Finding all that a check can reach, from its command, its environment, its tools and the project's text."""

import contextlib
import os
import re
import time
from collections.abc import Iterable
from glob import escape, glob

from cached_run import __version__
from cached_run.check import Check
from cached_run.command import possible_paths
from cached_run.key import State
from cached_run.reach import settings, stores
from cached_run.reach.changes import hash_variable
from cached_run.reach.definition import CheckDefinition
from cached_run.reach.file_pointers import cache_pointers, pointers_in_file
from cached_run.reach.places import Certainty, Places, package_names, with_any_suffix
from cached_run.reach.pointers import Pointer, PointerKind, pointers_in
from cached_run.reach.texts import AMONG_PACKAGES, CODE, SETTINGS, read_small_text
from cached_run.reach.tools import Tools
from cached_run.scripts import pytest_options, read_manifest
from cached_run.scripts.unfolding import depends_only_on_files
from cached_run.store.folder import fingerprint
from reran_core.errors import UserError
from reran_core.state.records import DEPENDENCIES, SOURCE, SURROUNDING, WHOLE, FolderRecord
from reran_core.state.roots import ancestors, is_within

# The settings of agents, editors and CI name places that no check goes to.
_UNREAD_FOLDER = re.compile(
    r"/\.(claude|codex|cursor|gemini|opencode|github|vscode|idea|devcontainer|husky)/"
)
_SEARCH_PATH = re.compile(r".*PATH|PERL5?LIB|RUBYLIB|GEM_HOME|.*INPUTS")
_SEARCHED_BY_NO_CHECK = re.compile(
    r"(GO|MAN|INFO|F|CD|MODULE|NIX_|DEFAULTS_|MANDATORY_|.*EXEC_?|FNM_.*|XDG_.*)?PATH"
)
_OPTIONS = re.compile(
    r".*(OPTS?|OPTIONS|FLAGS|ARGS|CONFIG|CONFIG_FILE|RC|RCFILE|PRELOAD|MAKEFILES|GOWORK|_ENV)"
)
_NAMES_AN_OUTPUT = re.compile(r"(?i)LOG|HIST|TRACE|OUT|STATE|SUMMARY|SESSION|TRANSCRIPT|^CLAUDE")
_NAMES_DATA = re.compile(r"^(?!XDG_).*(ASSET|CERT|CONF|DATA|FIXTURE|MODEL|SCHEMA|TEMPLATE|TZDIR)")
# Of the files that git ignores. A folder that it ignores as a whole mostly holds builds.
_LOCAL_SETTINGS = re.compile(r"(?i)(.*[._-])?(conf|config|env|local|paths|secrets|settings)([._-].*)?")
# But a generator may leave a few short files there that only lead on, to anywhere.
_DEEPEST_IGNORED, _MOST_STUBS, _LARGEST_STUB = 4, 30, 4096
# One outside folder's text may name the next without end, and the command waits meanwhile.
_LONGEST_SEARCH_OUTSIDE_S = 10
_GITS_STATE = ("HEAD", "FETCH_HEAD", "index", "packed-refs", "refs/heads", "refs/tags")
# People set these for all their projects, so only a connection shows that a check goes there.
_NAMES_NO_SERVER_OF_A_CHECK = re.compile(r"(?i)PROXY|^DOCKER_HOST$")
_HIGH_PORT = re.compile(r"(?:^|[:=])(\d{5})\b")
_OPTIONS_VALUE = re.compile(r"""(?<!\S)--?[\w-]{1,60}[= ]["']?([\w./][^\s"';&|]{0,300})""")
_NAMES_A_REPORT = re.compile(r"(?i)(\.log|(report|result|junit|cover)[^/]*)$")
_NAMES_A_DESCRIPTOR = re.compile(r"/dev/(fd/\d+|stdin)|/proc/self/fd/\d+")
_NOT_TRACED = (PointerKind.TIMES, PointerKind.LISTING)

# A stored record can hold no enum, so each pointer is kept with the number of its kind.
_PointerTable = dict[bytes, frozenset[tuple[str, bool, int]]]


class Survey:
    """Raises UserError if the check is sent to a place that can't be followed.

    A traced run shows where it really goes. So for that, no path is guessed from loose names, or taken from
    the code of a place outside.
    """

    def __init__(
        self,
        check: Check,
        state: State,
        definition: CheckDefinition,
        *,
        is_traced: bool,
        may_save: bool = True,
    ) -> None:
        self.check, self.state, self.definition, self.is_traced = check, state, definition, is_traced
        self.env = state.environment.values
        self.places = places = Places(state.snapshot.scope, self.env.get("HOME") or os.path.expanduser("~"))
        self.names = self.names_left_out()
        memo = f"{fingerprint((__version__, places.scope, check.cwd, sorted(self.names)))}.memo"
        self.known: _PointerTable = check.cache.load(memo) or {}
        remembered = set(self.known)
        self.used: _PointerTable = {}
        self.named: set[str] = set()
        self.mentioned: set[str] = set()
        """The large or busy folders that the project's own code mentions, if the check may run that."""

        self.tools = tools = Tools(places, definition, self.env)
        self.runs_code = not depends_only_on_files(definition.steps)
        tools.add_all()
        stores.add_stores(tools)
        if self.runs_code:
            settings.add_libraries_settings(places, self.env, tools.own_names())
        names = tools.own_names() | (settings.libraries(places) - definition.on_path.keys())
        self.prefixes = tuple(re.sub(r"\W", "_", f"{name.upper()}_") for name in names)
        self.follow_variables()
        # So far, such a folder is a tool's store, of which the check's own packages count by themselves.
        places.forget_mentions()
        if self.runs_code:
            settings.add_libraries_data(places, definition.on_path)
        self.follow_command()
        self.follow_project()
        self.follow_onward(tools)
        if self.runs_code:
            self.follow_into_caches()
        places.installed |= self.mentioned
        places.signs.asks_times &= self.runs_code
        if "git" in places.signs.started | definition.tools:
            for top in places.tops:
                for name in _GITS_STATE if os.path.isdir(f"{top}/.git") else ():
                    places.expect(f"{top}/.git/{name}")
        if may_save and self.used.keys() != remembered:
            with contextlib.suppress(OSError):
                check.cache.save(memo, self.used)
        places.data_files -= self.named

    def exempt_variables(self) -> dict[str, str]:
        """The variables that the key leaves out, and that the check may read after all."""
        names = {pointer.word[1:].partition("/")[0] for pointer in self.places.signs.variables}
        exempt = names & self.state.environment.exempt
        return {name: hash_variable(name, self.env, self.check.cache) for name in exempt}

    def names_left_out(self) -> frozenset[str]:
        """For part of a workspace, the first parts of the names and paths that lead to the rest of it."""
        scope, packages = self.places.scope, self.places.packages
        for folder in scope.other_packages:
            packages[os.path.basename(folder)] = folder
            packages |= dict.fromkeys(package_names(str(read_manifest(folder).get("name", ""))), folder)
        packages.pop("", None)
        above = {each for package in scope.packages for each in ancestors(os.path.dirname(package))}
        entries = (name for each in above if is_within(each, scope.root) for name in os.listdir(each))
        return frozenset([*packages, *(name for name in entries if not name.startswith("."))])

    def follow_command(self) -> None:
        command, cwd, places = self.check.command, self.check.cwd, self.places
        for word in possible_paths(command.bare_words if command.is_script else command.words[1:]):
            path = os.path.normpath(
                os.path.join(cwd, os.path.expanduser(word) if command.is_script else word)
            )
            is_stream = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
            if (
                (is_stream or _NAMES_A_DESCRIPTOR.fullmatch(path))
                and path != os.devnull
                and not places.is_covered(path)
            ):
                raise UserError(f"it names {path}, a stream outside the project")
            self.named.add(path)
            places.add(os.path.dirname(path.partition("*")[0]) if "*" in path else path, Certainty.SURE)
        for folder, text in [(cwd, command.text), *self.definition.recipes]:
            self.follow_settings(_OPTIONS_VALUE.findall(text), folder)
        texts = [*self.definition.recipes, *([(cwd, command.text)] if command.is_script else [])]
        for folder, text in texts:
            self.follow(pointers_in(text, is_setting=True, names=self.names), [folder, cwd])
        for file, text in self.definition.shell_scripts.items():
            # A script that asks where it lies counts its paths from there.
            own = os.path.dirname(os.path.realpath(file))
            bases = [own, cwd] if re.search(r"dirname|BASH_SOURCE|\$\{0", text) else [cwd, own]
            self.follow(pointers_in(text, is_setting=True, names=self.names), bases)
        if re.search(r"<&[3-9]|\bread\b[^\n;]{0,40}-u ?[3-9]", self.definition.text):
            raise UserError("it reads a descriptor above 2")

    def follow_settings(self, words: Iterable[str], folder: str) -> None:
        """A file that an option names may hold a tool's settings, whatever it is called."""
        for file in filter(os.path.isfile, (os.path.normpath(os.path.join(folder, word)) for word in words)):
            if not (CODE.fullmatch(file) or self.places.is_excluded(file) or _NAMES_A_REPORT.search(file)):
                # Some tools count its paths from where they run.
                bases = [os.path.dirname(file), folder]
                self.follow(pointers_in(read_small_text(file), is_setting=False), bases)

    def follow_variables(self) -> None:
        for name in self.state.environment.counted:
            try:
                self.follow_variable(name)
            except UserError as error:
                raise UserError(f"in the variable {name}, {error.problem}", remedy=error.remedy) from None

    def follow_variable(self, name: str) -> None:
        value = self.env[name]
        file = os.path.join(self.check.cwd, value)
        if not _NAMES_NO_SERVER_OF_A_CHECK.search(name):
            self.places.signs.ports.update(map(int, _HIGH_PORT.findall(value)))
        # An application or a library puts its own name before those of its variables.
        is_data = _NAMES_DATA.search(name) or name.startswith(self.prefixes)
        if _SEARCH_PATH.fullmatch(name) and not _SEARCHED_BY_NO_CHECK.fullmatch(name):
            # Other variables end in PATH too, and hold a tool's place or a part of an address.
            is_list = re.search(r"[A-Z]PATH$|LIB|INPUTS|(NODE|INCLUDE|CONFIG|PREFIX|GEM)_PATH|GEM_HOME", name)
            for part in filter(None, value.split(os.pathsep)):
                path = os.path.join(self.check.cwd, part.removesuffix("/*"))
                if is_list:
                    self.places.add_importable(path)
                else:
                    self.places.add(path, Certainty.GUESS)
        elif _OPTIONS.fullmatch(name.upper()) and name not in ("VIRTUAL_ENV", "CLAUDE_ENV_FILE"):
            words = {Pointer(value, True)} if os.path.isfile(value) else pointers_in(value, is_setting=True)
            self.follow(words, [self.check.cwd])
            self.follow_settings([value, *_OPTIONS_VALUE.findall(value)], self.check.cwd)
        elif "/" in value and os.path.isfile(file) and not _NAMES_AN_OUTPUT.search(name):
            # A library may read it by a name that the project never spells, as with `CC`.
            self.places.add(file, Certainty.GUESS)
        elif is_data and os.path.isabs(value) and not _NAMES_AN_OUTPUT.search(name):
            self.places.add(value, Certainty.GUESS)
        elif "://" in value and not _NAMES_NO_SERVER_OF_A_CHECK.search(name):
            self.follow(pointers_in(value, is_setting=False), [self.check.cwd])

    def follow_project(self) -> None:
        for record in self.state.snapshot.folders:
            folder = os.fsdecode(record.path)
            self.follow_links(record)
            # Git may track an environment, or have been left to.
            if record.visit.mode == DEPENDENCIES or AMONG_PACKAGES.search(folder, len(self.places.root)):
                self.follow_editable_installs(folder)
                continue
            below = record.path[len(os.fsencode(self.places.root)) :]
            is_kept = bool(record.source) or b"/." in below
            if not (is_kept or below.count(b"/") <= _DEEPEST_IGNORED) or _UNREAD_FOLDER.search(
                f"{folder}/", len(self.places.root)
            ):
                continue
            digest = record.path + record.source + record.surroundings
            if digest not in self.known:
                # People keep settings such as go.work or local_settings.py out of git.
                ignored = (os.fsdecode(path) for path in record.paths(SURROUNDING))
                is_small = len(record.roles) <= _MOST_STUBS
                steering = [file for file in ignored if _may_steer(file, is_kept, is_small)]
                self.known[digest] = self.read([*map(os.fsdecode, record.paths(SOURCE)), *steering], folder)
            self.follow_folder(digest, folder)
        for file, _ in self.state.key.definitions:
            self.follow(pointers_in_file(file), [os.path.dirname(file)])

    def follow_links(self, record: FolderRecord) -> None:
        """The snapshot has what a link leads to, but not what that imports from around its real place."""
        places = self.places
        links = (os.fsdecode(path) for path, _ in record.watched if record.visit.mode != DEPENDENCIES)
        for real in map(os.path.realpath, filter(os.path.islink, links)):
            if CODE.fullmatch(real) or SETTINGS.fullmatch(os.path.basename(real)) or real.endswith(".json"):
                places.add(real, Certainty.LIKELY)
        for visit in record.linked:
            folder = os.fsdecode(visit.path)
            if is_within(folder, places.root):
                continue
            if record.visit.mode == DEPENDENCIES or b"/node_modules/" in record.path + b"/":
                places.add(folder, Certainty.LIKELY)
            elif visit.mode == WHOLE:
                places.tops.append(folder)

    def follow_onward(self, tools: Tools) -> None:
        """Read what was found, and what that leads to, until nothing is new."""
        places, done = self.places, set[object]()
        scans_read, deadline = 0, time.process_time() + _LONGEST_SEARCH_OUTSIDE_S
        is_last = False
        while not is_last:
            starts = len(places.loose_starts)
            if not self.is_traced:
                places.follow_loose()
            spelled_out = places.signs.through_assignments()
            found = (
                places.installed,
                places.tops,
                places.signs.variables,
                places.programs,
                places.signs.started,
            )
            waiting = {each for group in (*found, spelled_out) for each in group} - done
            is_last = not waiting and starts == len(places.loose_starts) and scans_read == len(places.scans)
            done |= waiting
            self.follow(spelled_out & waiting, [self.check.cwd])
            tools.add_started(places.signs.started & waiting)
            for file in places.programs & waiting:
                tools.add_named_program(file)
            for folder in places.installed & waiting:
                self.follow_editable_installs(folder)
            for top in {*places.tops} & waiting:
                tools.add_above(top)
            for pointer in places.signs.variables & waiting:
                name, slash, rest = pointer.word[1:].partition("/")
                value = self.env[name] if name in self.state.environment.counted and name != "PATH" else ""
                if value.startswith(("/", "../", "~/")):
                    paths = {value, *value.split(os.pathsep)}
                    self.follow((Pointer(path + slash + rest) for path in paths), [self.check.cwd])
                elif value.strip():
                    places.signs.started.add(value.split()[0])
            if not scans_read and self.runs_code:
                self.mentioned = set(places.mentioned)
            unread, scans_read = places.scans[scans_read:], len(places.scans)
            for record in (scan.record for scan in unread):
                if time.process_time() > deadline:
                    raise UserError(
                        f"its paths lead on too far, as to {os.fsdecode(record.path)}",
                        remedy="List the places that it doesn't use in `ignorePaths`.",
                    )
                folder, digest = (
                    os.fsdecode(record.path),
                    fingerprint((record.path, record.names, record.stamps)).encode(),
                )
                if not any(
                    is_within(folder, top) for top in (*places.tops, places.root)
                ) or _UNREAD_FOLDER.search(f"{folder}/"):
                    continue
                if digest not in self.known:
                    self.known[digest] = self.read(
                        [f"{folder}/{os.fsdecode(name)}" for name in record.file_names()], folder
                    )
                is_outside = not is_within(folder, places.root)
                self.follow_folder(digest, folder, only_signs=self.is_traced and is_outside)

    def follow_into_caches(self) -> None:
        """A tool's cache doesn't count, but for what the check's own code or scripts name in it."""
        definition, places = self.definition, self.places
        self.follow(cache_pointers(f"{definition.text}\n{definition.shell_text}"), [self.check.cwd])
        # Hypothesis tries the failing examples that any earlier run has saved.
        places.signs.in_caches.add(".hypothesis/examples")
        for path in places.signs.named_in(self.state.snapshot.tool_caches):
            places.expect(path.rstrip("/"))

    def follow_editable_installs(self, folder: str) -> None:
        if not folder.endswith(("site-packages", "dist-packages")):
            return
        self.refuse_shuffling(folder)
        for link in filter(os.path.islink, glob(f"{escape(folder)}/*")):
            if "-packages/" not in (real := os.path.realpath(link)):
                self.places.add(real, Certainty.LIKELY)
        patterns = ("*.pth", "*.egg-link", "*editable*.py", "sitecustomize.py", "usercustomize.py")
        for file in (file for pattern in patterns for file in glob(f"{escape(folder)}/{pattern}")):
            text = read_small_text(file)
            lines = [] if file.endswith(".py") else text.splitlines()
            paths = [line.strip() for line in lines if line.strip() and not line.startswith(("#", "import"))]
            # A finder maps each package to its folder, and a module to its file less the suffix.
            mapped = re.findall(r"""["'](/[^"'\n]+)["']""", text)
            for path in (*paths, *mapped, *(f"{path}.py" for path in mapped)):
                if path in paths or os.path.exists(path):
                    self.places.add_importable(os.path.join(folder, path))

    def refuse_shuffling(self, packages: str) -> None:
        """Installing pytest-randomly is enough to switch it on."""
        definition = self.definition
        if "pytest" in definition.tools and os.path.exists(f"{packages}/pytest_randomly/__init__.py"):
            options = (*pytest_options(definition.folders), self.env.get("PYTEST_ADDOPTS", ""))
            if "no:randomly" not in " ".join([definition.text, definition.shell_text, *options]):
                raise UserError("pytest-randomly is installed, which makes the run depend on chance")

    def read(self, files: list[str], folder: str) -> frozenset[tuple[str, bool, int]]:
        """The pointers in one folder's files, less the many that stay where all counts anyway."""
        scope = self.places.scope
        near = next((each for each in (*scope.packages, *self.places.tops) if is_within(folder, each)), None)
        near = near or ("\0" if scope.packages else scope.root)

        def stays_near(pointer: Pointer) -> bool:
            path = os.path.normpath(os.path.join(folder, pointer.word))
            climbs = pointer.kind is PointerKind.PATH and pointer.word.startswith("..")
            return climbs and is_within(path, near) and bool(with_any_suffix(path))

        is_own = is_within(folder, scope.root)
        found = {pointer for file in files for pointer in pointers_in_file(file, self.names, is_own=is_own)}
        return frozenset(
            (each.word, each.is_setting, int(each.kind)) for each in found if not stays_near(each)
        )

    def follow_folder(self, digest: bytes, folder: str, *, only_signs: bool = False) -> None:
        self.used[digest] = rows = self.known[digest]
        found = (Pointer(word, is_setting, PointerKind(kind)) for word, is_setting, kind in rows)
        if pointers := [each for each in found if not only_signs or each.kind in _NOT_TRACED]:
            # Code often counts a path from where it is run, or from the top of its package.
            tops = (*self.definition.folders, *self.places.tops)
            self.follow(pointers, [folder, self.check.cwd, *(top for top in tops if is_within(folder, top))])

    def follow(self, pointers: Iterable[Pointer], bases: list[str]) -> None:
        for pointer in sorted(pointers):
            self.places.follow(pointer, bases, Certainty.LIKELY if pointer.is_setting else Certainty.GUESS)


def _may_steer(file: str, is_among_source: bool, is_among_few: bool) -> bool:
    name = os.path.basename(file)
    if _LOCAL_SETTINGS.fullmatch(name):
        return True
    if not (SETTINGS.fullmatch(name) or CODE.fullmatch(name) or name.endswith((".yaml", ".yml"))):
        return False
    return is_among_source or (
        is_among_few and os.path.isfile(file) and os.path.getsize(file) <= _LARGEST_STUB
    )
