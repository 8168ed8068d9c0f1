"""What every loader needs: look-ups that record each path consulted, and a place to gather the result."""

import codecs
from collections import Counter
from collections.abc import Iterator

from reran_core.errors import UserError
from rerunner.git import MAX_FILE_BYTES, Fault, Resolved, Tree, is_below
from rerunner.setup.frontmatter import Dialect, Frontmatter, read_frontmatter
from rerunner.setup.globs import is_ignored
from rerunner.setup.records import (
    Agent,
    Context,
    ContextFile,
    FileKind,
    Hook,
    Listing,
    McpServer,
    Model,
    NotLoaded,
    Permission,
    Problem,
    ProblemKind,
    When,
)

MAX_PROBLEMS = 100  # of one kind in one file


def words(text: str) -> frozenset[str]:
    """A long list of names, written without quotes and commas."""
    return frozenset(text.split())


def folder_name(folder: str) -> str:
    return f"{folder}/" if folder else "the repository's root"


class Loading:
    """One client's load of one tree, in progress. A loader fills it in, and `result` freezes it."""

    def __init__(self, tree: Tree, agent: Agent, cwd: str, dialect: Dialect) -> None:
        self.tree, self.agent, self.cwd, self.dialect = tree, agent, cwd, dialect
        self.client = agent.product
        self.files: dict[str, ContextFile] = {}
        self.not_loaded: dict[str, NotLoaded] = {}
        self.listings: list[Listing] = []
        self.mcp_servers: dict[str, McpServer] = {}
        self.hooks: list[Hook] = []
        self.permissions: list[Permission] = []
        self.model: Model | None = None
        self.problems: dict[tuple[ProblemKind, str, str], Problem] = {}
        self.settings_files: list[str] = []
        self.consulted: set[str] = set()
        self.deeper: list[ContextFile] = []
        self.companions: set[str] = set()
        self.once_imported: set[str] = set()
        self._counts: Counter[tuple[ProblemKind, str]] = Counter()

    def result(self) -> Context:
        used = {*self.files, *(file.found_as for file in self.files.values())}
        used |= {listing.path for listing in self.listings}
        # An import that fails from one file is no fault if the same file loads another way.
        problems = [
            problem
            for problem in self.problems.values()
            if problem.kind is not ProblemKind.IMPORT_NOT_LOADED or problem.subject not in used
        ]
        return Context(
            agent=self.agent,
            cwd=self.cwd,
            files=tuple(sorted(self.files.values(), key=lambda file: file.when is not When.START)),
            not_loaded=tuple(left for path, left in self.not_loaded.items() if path not in used),
            listings=tuple(self.listings),
            mcp_servers=tuple(self.mcp_servers.values()),
            hooks=tuple(self.hooks),
            permissions=tuple(self.permissions),
            model=self.model,
            problems=tuple(problems),
            settings_files=tuple(dict.fromkeys(self.settings_files)),
            consulted=tuple(sorted(self.consulted)),
            deeper=tuple(self.deeper),
            companions=tuple(sorted(self.companions - used)),
        )

    def add(self, file: ContextFile) -> None:
        """A file counts once, at the earliest time that it loads. Blank files are not sent."""
        known = self.files.get(file.path)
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
    ) -> None:
        if (kind, path, subject) not in self.problems and not self.has_enough(kind, path):
            self._counts[kind, path] += 1
            problem = Problem(kind, path, line, subject, message, effect, remedy, column, lost_bytes)
            self.problems[kind, path, subject] = problem

    def report_error(self, kind: ProblemKind, error: UserError, effect: str) -> None:
        path, line, problem = error.file or "", error.line or 1, error.problem
        self.report(kind, path, line, problem, problem, effect, error.remedy, column=error.column)

    def has_enough(self, kind: ProblemKind, path: str) -> bool:
        return self._counts[kind, path] >= MAX_PROBLEMS

    def find(self, name: str) -> Resolved:
        return self._note(name, self.tree.resolve(name))

    def file(self, name: str) -> str | None:
        """The real path of the file with this name."""
        found = self.find(name)
        return found.path if found.is_file else None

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

    def frontmatter(self, text: str) -> Frontmatter:
        return read_frontmatter(text, self.dialect)

    def is_ignored(self, path: str) -> bool:
        return is_ignored(self.tree, path)

    def _note(self, name: str, found: Resolved) -> Resolved:
        self.consulted.update((name, *found.links))
        if found.fault is not Fault.OUTSIDE:
            self.consulted.add(found.path)
        if found.links and found.fault in (Fault.DANGLING, Fault.LOOP, Fault.OUTSIDE):
            self._report_link(found)
        elif found.fault is Fault.SUBMODULE:
            self.leave_out(name, "it is in a submodule, which rerunner does not read")
        return found

    def _report_link(self, found: Resolved) -> None:
        link = found.links[0 if found.fault is Fault.LOOP else -1]
        kind, effect = ProblemKind.BROKEN_LINK, f"{self.client} finds nothing here, and says nothing."
        remedy = "Point the link at something in the repository, or remove it."
        if found.fault is Fault.LOOP:
            message = "the link leads round in a circle"
        elif found.fault is Fault.DANGLING and not self.is_ignored(found.path):
            message = f"the link leads to {found.path}, which does not exist"
        else:
            where = "out of the repository" if found.fault is Fault.OUTSIDE else "to a git-ignored path"
            kind, message = ProblemKind.OUTSIDE_LINK, f"the link leads {where}, and was not followed"
            effect = f"What {self.client} finds here differs from one machine to the next."
        self.leave_out(link, message)
        self.report(kind, link, 1, "link", message, effect, remedy)
