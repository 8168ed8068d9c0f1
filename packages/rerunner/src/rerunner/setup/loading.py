"""What every loader needs: look-ups that record each path consulted, and a place to gather the result."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from reran_core.errors import UserError
from rerunner.git import MAX_FILE_BYTES, PathFault, Resolved, Tree, is_below
from rerunner.setup.frontmatter import Dialect, Frontmatter, read_frontmatter
from rerunner.setup.globs import is_ignored, names_ignored_files
from rerunner.setup.records import (
    Agent,
    ContextFile,
    FileKind,
    Fix,
    Listing,
    ListingKind,
    LoadedHook,
    LoadedSetup,
    McpServer,
    Model,
    NotLoaded,
    Permission,
    Problem,
    ProblemKind,
    When,
)

MAX_PROBLEMS = 100  # of one kind in one file
# The tools that read these fetch a project's skills after it is cloned.
_SKILL_INSTALLERS = ("agents.toml", "skills-lock.json")
# What can't be said of a file that rerunner has not read.
_ABOUT_FRONTMATTER = (
    ProblemKind.DROPPED_DEFINITION,
    ProblemKind.FRONTMATTER,
    ProblemKind.RULE_FRONTMATTER,
    ProblemKind.SKILL_SPEC,
)


def words(text: str) -> frozenset[str]:
    """A long list of names, written without quotes and commas."""
    return frozenset(text.split())


def folder_name(folder: str) -> str:
    return f"{folder}/" if folder else "the repository's root"


def _mistaken_target(target: bytes) -> tuple[str, str] | None:
    """What is wrong, and the remedy, where a link was edited as if it were a file."""
    is_json = target.lstrip().startswith((b"{", b"[")) and target.rstrip().endswith((b"}", b"]"))
    if is_json or b"\n" in target.strip():
        what = "a whole JSON document" if is_json else "several lines of text"
        return (
            f"the link's target is {what}, and no path",
            "Replace the link with a file that holds that text.",
        )
    if target.endswith((b"\n", b"\r")):
        return "the link's target ends in a line break", "Make the link again with `ln -sfn`, without it."
    return None


class Loading:
    """One client's load of one tree, in progress. A loader fills it in, and `result` freezes it."""

    def __init__(self, tree: Tree, agent: Agent, cwd: str, dialect: Dialect) -> None:
        self.tree, self.agent, self.cwd, self.dialect = tree, agent, cwd, dialect
        self.client = agent.product
        self.files: dict[str, ContextFile] = {}
        self.not_loaded: dict[str, NotLoaded] = {}
        self.listings: list[Listing] = []
        self.listed_names: set[tuple[ListingKind, str]] = set()
        self.mcp_servers: dict[str, McpServer] = {}
        self.hooks: list[LoadedHook] = []
        self.permissions: list[Permission] = []
        self.model: Model | None = None
        self.problems: dict[tuple[ProblemKind, str, str], Problem] = {}
        self.settings_files: list[str] = []
        self.consulted: set[str] = set()
        self.deeper: list[ContextFile] = []
        self.companions: set[str] = set()
        self.enabled_plugins: set[str] = set()
        self.plugins: set[str] = set()
        self.earlier: LoadedSetup | None = None  # what the client took before the change
        self._missing: set[str] = set()
        self._too_large: set[str] = set()
        self._is_muted = False
        self._counts: Counter[tuple[ProblemKind, str]] = Counter()

    def result(self) -> LoadedSetup:
        used = {*self.files, *(file.found_as for file in self.files.values())}
        used |= {listing.path for listing in self.listings}
        self._report_letter_case(used)
        # A file that fails to load in one way is no fault if it loads in another.
        problems = [
            problem
            for problem in self.problems.values()
            if not (problem.kind is ProblemKind.IMPORT_NOT_LOADED and problem.subject in used)
            and not (problem.kind is ProblemKind.DROPPED_DEFINITION and problem.path in used)
            and not (problem.kind in _ABOUT_FRONTMATTER and problem.path in self._too_large)
        ]
        used_or_unknown = used | self._too_large
        return LoadedSetup(
            agent=self.agent,
            cwd=self.cwd,
            files=tuple(sorted(self.files.values(), key=lambda file: file.when is not When.START)),
            not_loaded=tuple(left for path, left in self.not_loaded.items() if path not in used_or_unknown),
            listings=tuple(self.listings),
            mcp_servers=tuple(self.mcp_servers.values()),
            hooks=tuple(self.hooks),
            permissions=tuple(self.permissions),
            model=self.model,
            problems=tuple(problems),
            settings_files=tuple(dict.fromkeys(self.settings_files)),
            consulted=tuple(sorted(self.consulted)),
            deeper=tuple(self.deeper),
            companions=tuple(sorted((self.companions | self._too_large) - used)),
            enabled_plugins=tuple(sorted(self.enabled_plugins)),
            plugins=tuple(sorted(self.plugins)),
        )

    def add(self, file: ContextFile) -> None:
        """A file counts once, at the earliest time that it loads. Blank files are not sent."""
        known = self.files.get(file.path)
        if file.matches == ():
            file = file._replace(matches_ignored=names_ignored_files(self.tree, file.patterns))
        if not file.text.strip():
            self.leave_out(file.found_as, "it is empty")
        elif known is None or (known.when is When.ON_DEMAND and file.when is When.START):
            self.files.pop(file.path, None)
            self.files[file.path] = file
        elif known.when is When.ON_DEMAND:
            folders = tuple(dict.fromkeys(known.folders + file.folders))
            kept = file if file.patterns and not known.patterns else known
            self.files[file.path] = kept._replace(folders=folders)

    def add_instructions(self, name: str, why: str, when: When = When.START, folder: str = "") -> None:
        """Load a file as it is, if there is one."""
        if path := self.file(name):
            self.add(
                ContextFile(path, name, FileKind.INSTRUCTIONS, when, why, self.text(path), folders=(folder,))
            )

    def leave_out(self, path: str, why: str, lost_bytes: int = 0) -> None:
        self.not_loaded.setdefault(path, NotLoaded(path=path, why=why, lost_bytes=lost_bytes))

    def leave_out_present(self, names: list[str], why: str) -> None:
        for name in names:
            if self.tree.is_file(name):
                self.leave_out(name, why)

    def report(
        self,
        kind: ProblemKind,
        path: str,
        line: int,
        subject: str,
        message: str,
        effect: str,
        remedy: str,
        *,
        column: int | None = None,
        lost_bytes: int = 0,
        doubtful: bool = False,
        fix: Fix | None = None,
    ) -> None:
        if (kind, path, subject) not in self.problems and not self.has_enough(kind, path):
            self._counts[kind, path] += 1
            self.problems[kind, path, subject] = Problem(
                kind, path, line, subject, message, effect, remedy, column, lost_bytes, doubtful, fix
            )

    def report_error(
        self,
        kind: ProblemKind,
        error: UserError,
        effect: str,
        about: str = "",
        *,
        doubtful: bool = False,
        fix: Fix | None = None,
    ) -> None:
        """`about` names the list's entry that is at fault, which then stays the same fault if it moves."""
        path, line, problem = error.file or "", error.line or 1, error.problem
        subject = about + re.sub(r"\[\d+\]", "", problem) if about else problem
        self.report(
            kind,
            path,
            line,
            subject,
            problem,
            effect,
            error.remedy,
            column=error.column,
            doubtful=doubtful,
            fix=fix,
        )

    def report_too_large(self, path: str, why: str) -> None:
        """For a file past rerunner's own limits, which are not the client's."""
        self._too_large.add(path)
        effect = f"{self.client} may well load it, and what it holds has not been checked."
        message, remedy = f"too large to check: {why}", "Make it smaller, or review it by hand."
        self.report(ProblemKind.TOO_LARGE, path, 1, "size", message, effect, remedy)

    @contextmanager
    def muted(self, is_muted: bool = True) -> Iterator[None]:
        """Load without reporting: for files that this client reads, but that are written for another."""
        was_muted, self._is_muted = self._is_muted, self._is_muted or is_muted
        try:
            yield
        finally:
            self._is_muted = was_muted

    def has_enough(self, kind: ProblemKind, path: str) -> bool:
        return self._is_muted or self._counts[kind, path] >= MAX_PROBLEMS

    def find(self, name: str) -> Resolved:
        return self._note(name, self.tree.resolve(name))

    def file(self, name: str) -> str | None:
        """The real path of a file that the client looks for by its name, if there is one."""
        found = self.find(name)
        if found.fault is PathFault.MISSING:
            self._missing.add(name)
        return found.path if found.is_file else None

    def is_missing(self, name: str) -> bool:
        """Whether a path surely leads nowhere: it isn't one that a build, an install or a user supplies."""
        is_installed = not {"node_modules", ".venv", "venv", ".git"}.isdisjoint(name.split("/"))
        return self.find(name).fault is PathFault.MISSING and not is_installed and not self.is_ignored(name)

    def add_companions(self, name: str) -> None:
        """Take a file, or all the files below a folder, as part of the set-up."""
        found = self.find(name)
        self.companions.update([found.path] if found.is_file else (path for _, path in self.walk(name)))

    def walk(self, folder: str, max_depth: int = 64) -> Iterator[tuple[str, str]]:
        """The name and real path of each file below a folder."""
        self.find(folder)
        for name, found in self.tree.walk(folder, max_depth):
            if self._note(name, found).is_file:
                yield name, found.path

    def folders_with(self, *names: str) -> list[str]:
        """The folders below the start folder that hold one of these names, parents first."""
        folders = {path[: -len(name)].rstrip("/") for name in names for path in self.tree.named(name)}
        return sorted(folder for folder in folders if is_below(folder, self.cwd))

    def size(self, path: str) -> int:
        return self.tree.stored(path)[1]

    def text(self, path: str) -> str:
        """A file's text as every client reads it: UTF-8, with anything else replaced and reported."""
        data, size = self.tree.stored(path)
        if size > MAX_FILE_BYTES:
            message = f"the file has {size:,} bytes, and only its first {MAX_FILE_BYTES:,} were read"
            effect = f"{self.client} is given more than a model's context holds."
            self.report(ProblemKind.OVER_LIMIT, path, 1, "size", message, effect, "Make it smaller.")
            return data.decode(errors="replace")
        try:
            text, fault = data.decode(), data.find(b"\0")
        except UnicodeDecodeError as error:
            text, fault = data.decode(errors="replace"), error.start
        if fault >= 0:
            message = f"byte 0x{data[fault]:02x} is not UTF-8 text"
            if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                message = "the file is saved as UTF-16"
            line = data.count(b"\n", 0, fault) + 1
            effect = f"{self.client} reads it as UTF-8, so the model gets garbled text."
            self.report(ProblemKind.NOT_TEXT, path, line, "encoding", message, effect, "Save it as UTF-8.")
        elif text.startswith("---\r") and "\n" not in text:
            message, effect = (
                "its lines end in a carriage return alone",
                f"{self.client} sees no frontmatter.",
            )
            self.report(ProblemKind.FRONTMATTER, path, 1, "line ends", message, effect, "Save it with LF.")
        return text

    def frontmatter(self, path: str, text: str) -> Frontmatter:
        front = read_frontmatter(text, self.dialect)
        if front.error and front.error.past_limit:
            self.report_too_large(path, front.error.problem.replace("it ", "its frontmatter ", 1))
        return front

    def is_ignored(self, path: str) -> bool:
        return is_ignored(self.tree, path)

    def _report_letter_case(self, used: set[str]) -> None:
        for name in sorted(self._missing):
            for path in self.tree.in_any_case(name):
                if used.isdisjoint((path, self.tree.resolve(path).path)) and path not in self.not_loaded:
                    message = f"the name differs from {name} in letter case"
                    effect = (
                        f"{self.client} loads it on macOS and Windows, and not on Linux, where most CI runs."
                    )
                    remedy, size = f"Run `git mv {path} {name}`.", self.size(self.tree.resolve(path).path)
                    self.leave_out(path, message)
                    self.report(
                        ProblemKind.LETTER_CASE, path, 1, name, message, effect, remedy, lost_bytes=size
                    )

    def _note(self, name: str, found: Resolved) -> Resolved:
        self.consulted.update((name, *found.links))
        if found.fault is not PathFault.OUTSIDE:
            self.consulted.add(found.path)
        if found.links and found.fault in (PathFault.DANGLING, PathFault.LOOP, PathFault.OUTSIDE):
            self._report_link(found)
        elif found.fault is PathFault.SUBMODULE:
            self.leave_out(name, "it is in a submodule, which rerunner does not read")
        return found

    def _report_link(self, found: Resolved) -> None:
        link = found.links[0 if found.fault is PathFault.LOOP else -1]
        kind, effect = ProblemKind.BROKEN_LINK, f"{self.client} finds nothing here, and says nothing."
        remedy = "Point the link at something in the repository, or remove it."
        if found.fault is PathFault.LOOP:
            message = "the link leads round in a circle"
        elif mistake := _mistaken_target(self.tree.stored(link)[0]):
            message, remedy = mistake
        elif found.fault is PathFault.DANGLING and not self.is_ignored(found.path):
            message = f"the link leads to {found.path}, which does not exist"
        else:
            where = "out of the repository" if found.fault is PathFault.OUTSIDE else "to a git-ignored path"
            kind, message = ProblemKind.OUTSIDE_LINK, f"the link leads {where}, and was not followed"
            effect = f"What {self.client} finds here differs from one machine to the next."
        self.leave_out(link, message)
        is_installed = found.path.endswith("skills") and any(map(self.tree.is_file, _SKILL_INSTALLERS))
        self.report(kind, link, 1, "link", message, effect, remedy, doubtful=is_installed)
