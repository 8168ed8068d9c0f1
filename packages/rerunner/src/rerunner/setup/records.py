"""What a loader returns. Paths are from the repository root, with `/`; the root folder is ""."""

from enum import StrEnum
from typing import NamedTuple

from reran_core.clients.facts import Client
from reran_core.clients.registry import client_named, find_client
from reran_core.units import estimate_tokens


class Agent(StrEnum):
    """The core's clients for which rerunner has a loader."""

    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    COPILOT = "copilot"
    CURSOR = "cursor"
    GEMINI = "gemini"
    OPENCODE = "opencode"

    @classmethod
    def _missing_(cls, value: object) -> "Agent | None":
        """Aliases and any letter case are accepted, as by every command of the other products."""
        client = find_client(value) if isinstance(value, str) else None
        return next((agent for agent in cls if client and agent == client.name), None)

    @property
    def facts(self) -> Client:
        return client_named(self.value)

    @property
    def product(self) -> str:
        """The client's name in a sentence."""
        return self.facts.title


DEFAULT_AGENT = Agent.CLAUDE_CODE


class When(StrEnum):
    START = "start"
    ON_DEMAND = "on-demand"


class FileKind(StrEnum):
    INSTRUCTIONS = "instructions"
    IMPORT = "import"
    RULE = "rule"


class ListingKind(StrEnum):
    SKILL = "skill"
    COMMAND = "command"
    SUB_AGENT = "sub-agent"


class Shown(StrEnum):
    """How much of a description the model is given."""

    WHOLE = "whole"
    CUT = "cut"
    NAME_ONLY = "name-only"
    HIDDEN = "hidden"


class ProblemKind(StrEnum):
    # Something that the authors meant the agent to have is lost.
    BROKEN_IMPORT = "broken-import"
    MISSING_FILE = "missing-file"
    BROKEN_LINK = "broken-link"
    RULE_FRONTMATTER = "rule-frontmatter"
    OVER_LIMIT = "over-limit"
    INVALID_SETTINGS = "invalid-settings"
    INVALID_MCP = "invalid-mcp"
    INVALID_PLUGIN = "invalid-plugin"
    # Doubtful, but possibly meant or harmless.
    IMPORT_NOT_LOADED = "import-not-loaded"
    IMPORT_CYCLE = "import-cycle"
    OUTSIDE_LINK = "outside-link"
    NOT_EXECUTABLE = "not-executable"
    CRLF_SCRIPT = "crlf-script"
    NOT_TEXT = "not-text"
    FRONTMATTER = "frontmatter"
    DROPPED_DEFINITION = "dropped-definition"
    IGNORED_SETTING = "ignored-setting"
    UNKNOWN_KEY = "unknown-key"
    UNKNOWN_EVENT = "unknown-event"
    IDLE_GUARD = "idle-guard"
    SKILL_SPEC = "skill-spec"
    LETTER_CASE = "letter-case"
    UNKNOWN_NAME = "unknown-name"
    MISPLACED_FILE = "misplaced-file"
    FRAGILE_PATH = "fragile-path"
    INLINE_COMMAND = "inline-command"
    TOO_LARGE = "too-large"


def text_size(text: str) -> int:
    return len(text.encode(errors="replace"))


class ContextFile(NamedTuple):
    """An instruction file, import or rule whose text reaches the model."""

    path: str  # links resolved
    found_as: str  # the name under which the client comes to it
    kind: FileKind
    when: When
    why: str
    text: str  # as loaded: less whatever the client removes or cuts
    imported_by: str | None = None
    folders: tuple[str, ...] = ()  # on demand: touching a file below one of these loads it
    patterns: tuple[str, ...] = ()  # of a scoped rule
    matches: tuple[str, ...] | None = None  # the files that load a scoped rule; None if it isn't scoped
    lost_bytes: int = 0
    cut_line: int | None = None
    matches_ignored: bool = False  # its patterns name files that git ignores, which no tree shows

    @property
    def bytes(self) -> int:
        return text_size(self.text)

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.bytes)


class NotLoaded(NamedTuple):
    """A file that looks like part of the set-up, but that this client leaves out."""

    path: str
    why: str
    lost_bytes: int = 0  # only past a limit


class Listing(NamedTuple):
    """A skill, command or sub-agent: named to the model at `when`, its `text` loaded once it is used."""

    kind: ListingKind
    name: str
    path: str  # links resolved
    when: When
    why: str
    description: str  # as written
    listed: str  # as the model is given it
    shown: Shown
    text: str
    line: int = 1
    tools: tuple[str, ...] | None = None  # all that a sub-agent may use; None if it has every tool

    @property
    def bytes(self) -> int:
        """The size of its entry in the model's list."""
        return 0 if self.shown is Shown.HIDDEN else text_size(self.name + self.listed)

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.bytes)


class Package(NamedTuple):
    """A plugin or a stand-alone skill. It runs in other people's projects, of which nothing is known."""

    root: str
    variable: str = ""  # the one that names its root in a command
    aliases: tuple[str, ...] = ()  # other variables that do
    starts_in_root: bool = False  # its hooks and servers do, and not in the user's project
    is_filled_in: bool = False  # the client itself replaces `${variable}`, so that quotes make no difference


class McpServer(NamedTuple):
    name: str
    path: str
    line: int
    transport: str  # stdio, http, sse, ...
    config: dict[str, object]  # the whole entry; it may hold secrets
    command: tuple[str, ...] = ()  # the program and its arguments
    url: str = ""
    folder: str = ""  # where it starts
    owner: str = ""  # such as "plugin lint" or "sub-agent scout"; empty for the project's own settings
    package: Package | None = None


class LoadedHook(NamedTuple):
    event: str
    matcher: str
    type: str  # command, http, prompt, ...; `plugin` (one to load); `setting` (a command that a setting runs)
    command: str  # a shell line; for the other types the address, prompt, tool or file
    path: str
    line: int
    args: tuple[str, ...] | None = None  # if given, `command` is a program that runs without a shell
    folder: str = ""  # where it starts, and what the client's project variable names
    owner: str = ""  # as for an MCP server
    package: Package | None = None
    condition: str = ""  # a permission rule that a call must fit, besides the matcher
    background: bool = False  # the client doesn't wait for it, so it can refuse nothing


class Permission(NamedTuple):
    # allow, ask, deny; `mode` (rule is "key=value"); `ignore` and `unignore` (a line of an ignore file);
    # or what a sandbox lets through: `directory`, `network` (a host), `unsandboxed` (a command)
    effect: str
    rule: str
    path: str
    line: int
    owner: str = ""  # the skill or sub-agent to which it is confined


class Model(NamedTuple):
    name: str
    path: str
    line: int


class Fix(NamedTuple):
    """A remedy that is certain: in a file, the first `old` from a line on becomes `new`.

    Both are spelled as the file spells them, with its escapes.
    """

    path: str
    line: int = 1
    old: str = ""
    new: str = ""
    executable: bool = False  # the file gets its executable bit instead
    column: int = 1  # where on that line the search starts
    to_lf: bool = False  # each CRLF of the file becomes LF instead


class Problem(NamedTuple):
    """A fault met while loading. Kind, path and subject identify it, wherever its line moves."""

    kind: ProblemKind
    path: str
    line: int
    subject: str
    message: str
    effect: str  # what the agent does as a result
    remedy: str
    column: int | None = None
    lost_bytes: int = 0  # of text that doesn't reach the model
    doubtful: bool = False  # the loss is not proved, so it warns whatever its kind
    fix: Fix | None = None


class LoadedSetup(NamedTuple):
    """Everything that one client, started in `cwd` of a trusted checkout, takes from one tree."""

    agent: Agent
    cwd: str = ""
    files: tuple[ContextFile, ...] = ()  # in the client's order, those at start first
    not_loaded: tuple[NotLoaded, ...] = ()
    listings: tuple[Listing, ...] = ()
    mcp_servers: tuple[McpServer, ...] = ()
    hooks: tuple[LoadedHook, ...] = ()
    permissions: tuple[Permission, ...] = ()
    model: Model | None = None
    problems: tuple[Problem, ...] = ()
    settings_files: tuple[str, ...] = ()  # settings, MCP and hook files that were read, valid or not
    consulted: tuple[str, ...] = ()  # every path read or looked for, present or not, and the links on the way
    deeper: tuple[ContextFile, ...] = ()  # what loads only in a session that starts below `cwd`
    companions: tuple[str, ...] = ()  # a skill's other files, and what hooks, servers and settings name
    enabled_plugins: tuple[str, ...] = ()  # the folders of this tree's plugins that the project enables
    plugins: tuple[str, ...] = ()  # the folders of all its plugins and extensions, sound or not

    @property
    def too_large(self) -> set[str]:
        """The files that are past rerunner's own limits. What the client takes from them is not known."""
        return {problem.path for problem in self.problems if problem.kind is ProblemKind.TOO_LARGE}

    @property
    def texts(self) -> list[str]:
        """Every file that the client, its model or its hooks read."""
        parts: tuple[ContextFile | Listing, ...] = (*self.files, *self.deeper, *self.listings)
        return list(dict.fromkeys([*(part.path for part in parts), *self.settings_files, *self.companions]))

    @property
    def start_tokens(self) -> int:
        parts: tuple[ContextFile | Listing, ...] = (*self.files, *self.listings)
        return sum(part.tokens for part in parts if part.when is When.START)
