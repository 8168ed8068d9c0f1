"""Following pointers to the files and folders that the project's snapshot doesn't cover."""

import os
import re
import sys
from collections.abc import Iterable
from enum import IntEnum
from functools import cache
from glob import escape, glob
from pathlib import Path

from cached_run.command import bare_words, possible_paths
from cached_run.reach import trees
from cached_run.reach.bounds import FOR_ALL_PROJECTS, SHARED_IN_HOME, Bounds, temporary_folder
from cached_run.reach.changes import search_settings
from cached_run.reach.file_pointers import pointers_in_file
from cached_run.reach.pointers import Pointer, PointerKind, is_upward, paths_in
from cached_run.reach.signs import Signs
from cached_run.reach.texts import CODE, SETTINGS, read_small_text
from cached_run.store.reach import SettingsSearch
from reran_core.errors import UserError
from reran_core.state.conventions import is_report
from reran_core.state.records import Scope
from reran_core.state.roots import ancestors, is_within
from reran_core.state.timestamps import path_signature

# In all folders outside together, less their installed packages.
_MOST_FILES = 50_000
# A hidden or top folder that is only mentioned, and is larger than this, counts as installed packages do.
_MOST_FILES_ON_A_GUESS = 1000
# Below the busy folders at home, where an application keeps its downloads and its state.
_KEPT_BY_A_PROGRAM = re.compile(r"/(\.cache|\.local/state|Library/(Caches|Application Support))/[^/]+")
_REMEDY = "List that in the command's `inputs` if it reads it, or else in `ignorePaths`."

_NO_FILES = re.compile(r"/(dev(?!/shm/)|proc|sys|run(?!/secrets)|(private/)?var/(run|log|lock))(/|$)")
# What a package manager keeps there counts through its own records.
SYSTEM = re.compile(
    r"""(?x) /(usr(?!(/local)?/src/) | (private/)?etc | s?bin | lib\w* | boot | snap | nix
    | var/(lib|cache|db) | System | Library | Applications | opt/homebrew | home/linuxbrew)(/|$)"""
)
# No package manager has a record of what people and programs put there.
_UNPACKAGED = re.compile(r"(/private)?(/etc|/var/lib|/(usr/local|opt/homebrew)/(etc|share|var))/")
# macOS asks the user before it lets a program list these.
_PERSONAL = ("Desktop", "Documents", "Downloads", "Movies", "Music", "Pictures")
_WARNED_OF = re.compile(r"""(?<=")[^"\n]{1,300}\.py(?=")|(?<!\S)[^\s"]{1,300}\.py\b""")
_IMPORTED = ("js", "ts", "tsx", "jsx", "mjs", "mts", "cjs", "d.ts", "json", "py", "rb")
_MANIFESTS = (
    ".git",
    "package.json",
    "pyproject.toml",
    "setup.py",
    "Cargo.toml",
    "go.mod",
    "Gemfile",
    "pom.xml",
)


class Certainty(IntEnum):
    GUESS = 0
    """Code, or the user's own settings, mention the path."""
    LIKELY = 1
    """The project's settings or scripts name it."""
    SURE = 2
    """The check is sent there. If that can't be followed, it is not cached."""


class Places(Bounds):
    """All that has been found so far."""

    def __init__(self, scope: Scope, home: str) -> None:
        super().__init__(scope, home)
        self.files: dict[str, int] = {}
        self.data_files: set[str] = set()
        """Those among the files that may as well be something that the check writes."""
        self.links: dict[str, str] = {}
        self.searches: list[SettingsSearch] = []
        self.installed: set[str] = set()
        """Folders whose files count, but are scanned later and not read."""
        self.mentioned: set[str] = set()
        """Large or busy folders that count in the same way, but only where the project's code runs."""
        self.loose: set[tuple[str, tuple[str, ...]]] = set()
        """The names that code joins to a folder which it has worked out, each with its bases."""
        self.loose_starts: set[str] = set()
        """What such a folder may be, by the code of any file."""
        self.signs = Signs()
        self.scans: list[trees.FolderScan] = []
        self.programs: set[str] = set()
        """The files in a `bin` folder, each of which may bring an environment with it."""
        self.tops: list[str] = []
        self.packages: dict[str, str] = {}
        """The names of the workspace packages that the snapshot leaves out, with their folders."""
        self.excluded = frozenset(map(os.fsencode, scope.excluded))
        self.scanned: set[bytes] = set()
        self._seen: set[tuple[str, Certainty]] = set()
        self._files_left = _MOST_FILES
        self.own_folders = cache(self._own_folders)
        self._names_in = cache(lambda folder: {*os.listdir(folder)} if os.access(folder, os.R_OK) else set())

    def _own_folders(self, path: str) -> list[str]:
        """A place outside and the folders above it, but for those that hold everything or the project."""
        return [each for each in ancestors(path) if not self.is_shared(each) and not self.is_above(each)]

    def sign(self, path: str) -> None:
        """Count a file by its stat signature, and a folder by its own alone."""
        if path not in self.files and not is_within(path, self.root) and not self.is_excluded(path):
            self.files[path] = path_signature(path)

    def sign_mentioned(self, log: str, cwd: str) -> None:
        """A failure often names the file that it lacked or choked on, however the check came by that path."""
        for word in _WARNED_OF.findall(log) if re.search(r"\wWarning|SyntaxError", log) else ():
            # Python warns of a module only while it has no bytecode.
            self.expect(os.path.normpath(os.path.join(cwd, word, "../__pycache__")))
        for word in paths_in(log):
            path = os.path.normpath(os.path.join(cwd, os.path.expanduser(word.rstrip("."))))
            is_busy = _NO_FILES.match(path) or self.is_shared(path) or self.is_above(path)
            if word.startswith(("/", "../", "~/")) and not is_busy:
                self.sign(path)

    def expand(self, folder: str, pattern: str) -> list[str]:
        """What a glob matches. The folders on the way are signed, so that a new match is a change."""
        fixed, wildcard, _ = pattern.partition("*")
        if not wildcard:
            self.sign(path := os.path.normpath(os.path.join(folder, pattern)))
            return [path] if os.path.exists(path) else []
        self.sign(parent := os.path.normpath(os.path.join(folder, os.path.dirname(fixed))))
        name, _, rest = pattern.removeprefix(os.path.dirname(fixed)).lstrip("/").partition("/")
        return [path for each in glob(f"{escape(parent)}/{name}") for path in self.expand(each, rest)]

    def search(self, folder: str, pattern: str) -> tuple[str, ...]:
        self.searches.append(found := search_settings(folder, pattern))
        for file in found.files:
            self.sign(file)
        return found.files

    def follow(self, pointer: Pointer, bases: list[str], certainty: Certainty) -> None:
        word, kind = pointer.word.replace("$HOME/", "~/", 1), pointer.kind
        if kind is PointerKind.PATH and not word.startswith("$"):
            self.follow_path(word, bases, certainty)
        elif kind is PointerKind.LOOKED_FOR:
            for path in glob(word, root_dir=self.root) if "*" in word else [word]:
                if "*" not in word or is_report(os.fsencode(path.partition("/")[0]), [b".git"]):
                    self.expect(f"{self.root}/{path}")
        elif kind is PointerKind.LOOSE_NAME:
            self.loose.add((word, tuple(bases)))
        elif kind is PointerKind.LOOSE_FOLDER:
            beside = os.path.dirname(self.root)
            starts = {"~": [self.home], "..": [beside, os.path.dirname(beside)], "tmp": [temporary_folder()]}
            self.loose_starts.update(starts[word])
        else:
            self.signs.note(pointer)

    def follow_path(self, word: str, bases: list[str], certainty: Certainty) -> None:
        """A relative word counts from the first base; from the others only if it leads nowhere from there."""
        if word.startswith(("/", "~/")):
            path = self.home + word[1:] if word[0] == "~" else word
            if certainty or os.path.isdir("/" + path.split("/")[1]) or path.count("/") == 1:
                for each in with_any_suffix(path) or [path]:
                    self.add(each, certainty)
        elif is_upward(word):
            self.add(os.path.join(bases[0], word), Certainty.SURE)
        else:
            parts = word.split("/")
            for name in {word, parts[0], "/".join(parts[:2])} & self.packages.keys():
                self.add(self.packages[name], Certainty.SURE)
            first, *others = (os.path.normpath(os.path.join(base, word)) for base in bases)
            found = with_any_suffix(first) or [path for each in others for path in with_any_suffix(each)]
            for path in found or [first, *others]:
                self.add(path, Certainty.LIKELY)
            if not found and word.startswith("../") and not is_within(first, self.root):
                # An import leaves out the file's ending, but not a folder that may yet come.
                self.expect(min((each for each in ancestors(first) if not os.path.lexists(each)), key=len))

    def follow_loose(self) -> None:
        """Most such names are of the project's own files, or of what a test makes."""
        beside = os.path.dirname(self.root)
        for name, bases in sorted(self.loose):
            # A dependency may count from any folder of the repository that holds it.
            for folder in () if is_within(bases[0], self.root) else self.own_folders(bases[0]):
                if name.partition("/")[0] in self._names_in(folder):
                    self.add(os.path.join(folder, name), Certainty.GUESS)
        for folder in sorted(self.loose_starts):
            # Elsewhere a name such as `src` or `lib` is too usual to be meant, if the project has it too.
            is_meant = folder == beside and folder not in ("/", self.home)
            for name, bases in sorted(self.loose):
                first = name.partition("/")[0]
                if first not in self._names_in(folder):
                    self.expect(os.path.join(folder, first))
                elif is_meant or not any(os.path.exists(f"{base}/{name}") for base in (*bases, self.root)):
                    self.add(os.path.join(folder, name), Certainty.GUESS)

    def expect(self, path: str) -> None:
        """Count a file that the check may as well write, or a path at which nothing is yet."""
        if path not in self.files and not self.is_excluded(path):
            self.files[path] = path_signature(path)
            self.data_files.add(path)

    def forget_mentions(self) -> None:
        self.mentioned.clear()
        self._seen.clear()

    def add(self, path: str, certainty: Certainty) -> None:
        """Raises UserError for a place that counts and can't be followed."""
        path = os.path.normpath(path)
        if path.endswith(".sock") and not is_within(path, self.root):
            self.expect(path)
        if (path, certainty) in self._seen or self.is_excluded(path) or _NO_FILES.match(path):
            return
        self._seen.add((path, certainty))
        real = path if "\0" in path else os.path.realpath(path)
        if real != path and not is_within(path, self.root):
            self.links[path] = real
        if os.path.dirname(path).endswith("/bin") and not SYSTEM.match(path) and os.path.isfile(real):
            self.programs.add(path)
        if self.is_covered(real) or _NO_FILES.match(real):
            return
        if package := next((each for each in self.scope.other_packages if is_within(real, each)), None):
            self.add_tree(package, Certainty.SURE)
        elif certainty < Certainty.SURE and is_within(real, self.home) and self.is_busy(real):
            own = _KEPT_BY_A_PROGRAM.match(real.removeprefix(self.home))
            if not own or FOR_ALL_PROJECTS.fullmatch(real) or _is_cache(self.home + own[0]):
                return
            if os.path.isdir(real):
                self.mentioned.add(real)
            else:
                self.expect(path)
        elif not os.path.exists(real):
            if os.path.isfile(file := os.path.dirname(path)):
                # In `read(join(top, "a"), "utf8")`, the next argument looks like a part of the path.
                self.add(file, certainty)
            # Most absolute paths that lead nowhere are parts of an address.
            if "\0" not in path and os.path.exists("/" + path.split("/")[1]):
                self.expect(path)
        elif os.path.isdir(real):
            self.add_folder(real, certainty)
        elif os.path.isfile(real):
            self.files.setdefault(path, path_signature(path))
            self.add_file(path, certainty)
        elif Path(real).is_socket():
            self.expect(path)

    def add_importable(self, path: str) -> None:
        """Count code that is imported from outside, and its project, whose other files it may read."""
        self.add(path, Certainty.SURE)
        real = os.path.realpath(path)
        if is_within(real, self.root) or SYSTEM.match(real) or re.search("/node_modules|-packages", real):
            return
        if project := next(filter(_is_project, self.own_folders(real)), None):
            self.add(project, Certainty.LIKELY)

    def add_file(self, file: str, certainty: Certainty) -> None:
        folder, name = os.path.split(file)
        if SYSTEM.match(file) or is_within(file, self.root):
            return
        if SETTINGS.fullmatch(name) or name.endswith((".json", ".yaml", ".yml")):
            self.read_settings(file, certainty)
        if CODE.fullmatch(name):
            # What it imports lies around it.
            if not certainty or name.endswith("sh"):
                self.add(folder, Certainty.GUESS)
            elif nearby := self.own_folders(folder):
                self.add(next(filter(_is_project, nearby), folder), certainty)
            self.read_settings(file, Certainty.GUESS)
            if self.is_shared(folder) or self.is_above(folder):
                # Such a folder doesn't count as a whole, so any word may be a module that lies there.
                words = set(re.findall(r"\w+", read_small_text(file)))
                for other in (each for each in self._names_in(folder) if each.partition(".")[0] in words):
                    self.add(f"{folder}/{other}", Certainty.GUESS)
        elif not SETTINGS.fullmatch(name) and not os.access(file, os.X_OK):
            self.data_files.add(file)
            if name.endswith((".db", ".duckdb", ".sqlite", ".sqlite3")):
                # While a program has the database open, its newest rows lie there.
                self.expect(f"{file}.wal" if name.endswith(".duckdb") else f"{file}-wal")

    def read_settings(self, file: str, certainty: Certainty) -> None:
        """Follow a lone file, in which a plain word may be a path too: `extends = "base.toml"`."""
        folder, text = os.path.dirname(file), read_small_text(file)
        # Cargo counts paths from above its `.cargo`.
        bases = [folder, os.path.dirname(folder)] if os.path.basename(folder).startswith(".") else [folder]
        for pointer in pointers_in_file(file):
            self.follow(pointer, bases, certainty if pointer.is_setting else Certainty.GUESS)
        named = re.findall(
            r"""(?i)(?:path|use|extends?|import|from)["']?[ =:(]{1,4}["']?([\w.][\w./-]*)""", text
        )
        spelled = (
            word for word in possible_paths(bare_words(text)) if re.match(r"\./\w|\w[\w/-]*\.\w", word)
        )
        for word in {*named, *spelled}:
            for path in (each for base in bases for each in with_any_suffix(os.path.join(base, word))):
                if not self.is_above(os.path.normpath(path)):
                    self.add(path, max(certainty, Certainty.LIKELY))

    def add_folder(self, folder: str, certainty: Certainty) -> None:
        name = os.path.basename(folder)
        if SYSTEM.match(folder) and certainty < Certainty.SURE:
            self.mentioned.update([folder] if _UNPACKAGED.match(folder) else [])
            return
        if SYSTEM.match(folder) and folder.count("/") <= 3:
            self.sign(folder)
        elif self.is_shared(folder):
            if certainty is Certainty.SURE:
                raise UserError(
                    f"it names {folder}, which is too wide a place outside the project", remedy=_REMEDY
                )
            if folder.removeprefix(f"{self.home}/") in SHARED_IN_HOME:
                self.loose_starts.add(folder)
        elif "node_modules" in folder.split("/") or name.endswith(("site-packages", "dist-packages")):
            self.installed.add(folder)
        elif certainty is Certainty.SURE or is_within(folder, self.root):
            self.add_tree(folder, certainty)
        elif self.is_above(folder) or _is_cache(folder):
            return
        elif "cache" in name.lower():
            self.mentioned.add(folder)
        else:
            is_tools = folder.startswith(f"{self.home}/.") or ("/." in folder and not certainty)
            # Short words such as `/app` or `~/src` are often only examples, or parts of an address.
            is_short = os.path.dirname(folder) in ("/", self.home)
            if not is_tools and (certainty or not is_short or _is_project(folder)):
                self.add_tree(folder, Certainty.LIKELY)
            elif sys.platform != "darwin" or folder.removeprefix(f"{self.home}/") not in _PERSONAL:
                self.add_tree(folder, Certainty.GUESS)

    def add_tree(self, top: str, certainty: Certainty) -> None:
        installed: set[str] = set()

        def enters(path: bytes, _: bytes) -> bool:
            folder = os.fsdecode(path)
            if self.is_covered(folder) or self.is_shared(folder) or folder == self.root:
                return False
            if path.endswith((b"/node_modules", b"/site-packages")):
                installed.add(folder)
                return False
            # Cargo marks its builds as a cache, but a check may run one.
            is_cache = _is_cache(folder) and not os.path.exists(f"{folder}/.rustc_info.json")
            return not is_cache and not os.path.exists(f"{folder}/pyvenv.cfg")

        scans, seen = [], set(self.scanned)
        files_left = self._files_left if certainty else min(self._files_left, _MOST_FILES_ON_A_GUESS)
        for scan in trees.walk(os.fsencode(top), seen, self.excluded, enters):
            scans.append(scan)
            files_left -= len(scan.record.link_counts) + 1
            if files_left < 0 and not certainty:
                (self.mentioned if FOR_ALL_PROJECTS.fullmatch(top) else self.installed).add(top)
                return
            if files_left < 0:
                many = f"more than {_MOST_FILES:,} files outside the project"
                raise UserError(f"it points to {top}, and so to {many}", remedy=_REMEDY)
        self._files_left -= sum(len(scan.record.link_counts) + 1 for scan in scans)
        self.scanned = seen
        self.scans += scans
        self.installed |= installed
        if scans and certainty and not is_within(top, self.root):
            self.tops.append(top)


def with_any_suffix(path: str) -> list[str]:
    """The path if it exists; else the files that an import of it could mean."""
    if os.path.lexists(path):
        return [path]
    if not os.path.isdir(os.path.dirname(path)):
        return []
    stem = re.sub(r"\.[cm]?js$", "", path)
    return [file for suffix in _IMPORTED if os.path.isfile(file := f"{stem}.{suffix}")]


def package_names(name: str) -> Iterable[str]:
    """A package's name, and the short one by which ESLint, Babel or Jest would load it."""
    kind = r"(eslint|babel|jest|stylelint)-(config|plugin|preset|environment)"
    return {name, re.sub(rf"/{kind}$|\b{kind}-", "", name)}


def _is_project(folder: str) -> bool:
    return any(os.path.lexists(f"{folder}/{name}") for name in _MANIFESTS)


def _is_cache(folder: str) -> bool:
    return os.path.exists(f"{folder}/CACHEDIR.TAG")
