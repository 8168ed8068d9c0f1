"""Settings files: reading one as its client does, and the parts that several clients share."""

import codecs
import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, NamedTuple, Self

from msgspec import Meta

from reran_core.documents import (
    MAX_DEPTH,
    Document,
    KeyPath,
    Syntax,
    did_you_mean,
    format_path,
    parse_document,
)
from reran_core.errors import UserError
from reran_core.files import MAX_CONFIG_BYTES
from reran_core.text import decode_lossy
from reran_core.untyped import table_at, value_at
from rerunner.setup.fixes import moved_to, new_value
from rerunner.setup.loading import Loading
from rerunner.setup.records import (
    Fix,
    Listing,
    ListingKind,
    LoadedHook,
    McpServer,
    Model,
    Package,
    Permission,
    ProblemKind,
    Shown,
    When,
)
from rerunner.setup.spelling import respelled
from rerunner.wording import quoted

# Dotted keys and the msgspec types that a client wants there. A key that ends in `!` must be present.
Shape = Mapping[str, Any]
Table = dict[str, Any]
Strings = list[str]
StringTable = dict[str, str]
Filled = Annotated[str, Meta(min_length=1)]

_STRINGS_AND_COMMENTS = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"|//[^\n]*|/\*.*?\*/', re.DOTALL)
_PAST_OUR_LIMITS = (f"larger than {MAX_CONFIG_BYTES:,} bytes", f"nested deeper than {MAX_DEPTH} levels")
_ODD_SPACE = re.compile(r"[^\S\x00-\x7f]")


class Leniency(NamedTuple):
    """What a client accepts in one settings file beyond plain JSON or TOML in UTF-8."""

    comments: bool = False
    trailing_commas: bool = False
    byte_order_mark: bool = True
    utf_16: bool = False  # little-endian, with a byte order mark
    empty: bool = False


PLAIN = Leniency()


def parse_settings(path: str, data: bytes, accepts: Leniency) -> Document:
    """Parse a settings file, or raise a UserError for whatever the client would refuse."""
    if len(data) > MAX_CONFIG_BYTES:
        raise UserError(_PAST_OUR_LIMITS[0], remedy="Make it smaller.", file=path)
    is_utf_8 = json.detect_encoding(data).startswith("utf-8")
    if not is_utf_8 and not (accepts.utf_16 and data.startswith(codecs.BOM_UTF16_LE)):
        raise UserError("the file is saved as UTF-16", remedy="Save it as UTF-8.", file=path)
    if data.startswith(codecs.BOM_UTF8) and not accepts.byte_order_mark:
        raise UserError("the file starts with a byte order mark", remedy="Save it without one.", file=path)
    text = decode_lossy(data)
    if accepts.empty and not text.strip():
        text = "{}"
    syntax: Syntax = "toml" if path.endswith(".toml") else "jsonc" if accepts.comments else "json"
    document = parse_document(text, path, syntax, allow_duplicates=True)
    if accepts.comments and not accepts.trailing_commas:
        blanked = _STRINGS_AND_COMMENTS.sub(
            lambda m: m[0] if m[0][0] == '"' else re.sub(".", " ", m[0]), text
        )
        parse_document(blanked, path, "json", allow_duplicates=True)
    document.convert(Table)
    return document


class SettingsFile:
    """One parsed settings file, or a definition's frontmatter.

    Its accessors return an empty value where the file has one of another type.
    """

    def __init__(
        self, loading: Loading, document: Document, owner: str = "", package: Package | None = None
    ) -> None:
        """`owner` and `package` go to each hook, server and permission that is added from it."""
        self.loading, self.document, self.path = loading, document, document.file
        self.owner, self.package = owner, package

    def owned_by(self, owner: str, package: Package | None = None) -> Self:
        return type(self)(self.loading, self.document, owner, package)

    @classmethod
    def read(
        cls,
        loading: Loading,
        name: str,
        effect: str,
        kind: ProblemKind = ProblemKind.INVALID_SETTINGS,
        accepts: Leniency = PLAIN,
    ) -> Self | None:
        """The parsed file, or None if it is absent or invalid. An invalid one is reported with `effect`."""
        path = loading.file(name)
        if path is None:
            return None
        loading.settings_files.append(path)
        if loading.tree.stored(path)[0].startswith(b"\0GITCRYPT"):
            message, effect = "git-crypt has encrypted it", "What it holds has not been checked."
            loading.report(ProblemKind.NOT_TEXT, path, 1, "encoding", message, effect, "Review it by hand.")
            return None
        try:
            parsed = parse_settings(name, loading.tree.stored(path)[0], accepts)
        except UserError as error:
            error.file = path
            if error.problem in _PAST_OUR_LIMITS:
                loading.report_too_large(path, f"it is {error.problem}")
            else:
                loading.report_error(kind, error, effect)
                loading.leave_out(path, error.problem)
            return None
        parsed.file = path
        config = cls(loading, parsed)
        for at, line in config.document.duplicate_keys():
            key = format_path(at)
            message, effect = f"`{key}` is set twice", f"{loading.client} uses only the last."
            loading.report(ProblemKind.IGNORED_SETTING, path, line, key, message, effect, "Merge the two.")
        return config

    def get(self, *at: str | int) -> Any:
        return value_at(self.document.value, *at)

    def text(self, *at: str | int) -> str:
        return value if isinstance(value := self.get(*at), str) else ""

    def table(self, *at: str | int) -> Table:
        return table_at(self.get(*at))

    def items(self, *at: str | int) -> list[KeyPath]:
        """The path of each item of a list."""
        value = self.get(*at)
        return [(*at, index) for index in range(len(value) if isinstance(value, list) else 0)]

    def strings(self, *at: str | int) -> list[str]:
        return [text for item in self.items(*at) if (text := self.text(*item))]

    def type_error(self, at: KeyPath, kind: Any) -> UserError | None:
        value = self.get(*at)
        if isinstance(value, float) and value.is_integer() and self.document.syntax != "toml":
            value_at(self.document.value, *at[:-1])[at[-1]] = int(value)  # JavaScript can't tell 30.0 from 30
        try:
            self.document.convert(kind, at)
        except UserError as error:
            return error
        return None

    def type_errors(self, shape: Shape, at: KeyPath = ()) -> list[UserError]:
        """How the table at a path differs from a shape."""
        if not isinstance(self.get(*at), dict):
            return [error for error in [self.type_error(at, Table)] if error]
        errors = []
        for dotted, kind in shape.items():
            *parents, key = dotted.removesuffix("!").split(".")
            parent = (*at, *parents)
            if key in self.table(*parent):
                errors.append(self.type_error((*parent, key), kind))
            elif dotted.endswith("!") and isinstance(self.get(*parent), dict):
                where = f"`{format_path(parent)}`" if parent else "the top level"
                errors.append(self.document.error(parent, f"{where} lacks the key `{key}`", "Add it."))
        return [error for error in errors if error]

    def report(
        self,
        kind: ProblemKind,
        errors: list[UserError],
        effect: str,
        about: str = "",
        *,
        doubtful: bool = False,
    ) -> bool:
        """Report each error, and return whether there was any."""
        for error in errors:
            self.loading.report_error(kind, error, effect, about, doubtful=doubtful)
        return bool(errors)

    def complain(
        self,
        kind: ProblemKind,
        at: KeyPath,
        problem: str,
        effect: str,
        remedy: str,
        *,
        doubtful: bool = False,
        fix: Fix | None = None,
    ) -> None:
        if not self.loading.has_enough(kind, self.path):
            error = self.document.error(at, problem, remedy)
            self.loading.report_error(kind, error, effect, doubtful=doubtful, fix=fix)

    def renaming(self, at: KeyPath, key: str | None) -> Fix | None:
        """The fix that gives the key at a path another name, unless that is taken."""
        if not key or key in self.table(*at[:-1]):
            return None
        line, column = self.document.place_of(at)
        return Fix(self.path, line, str(at[-1]), key, column=column)

    def check_keys(
        self, at: KeyPath, known: Collection[str], kind: ProblemKind = ProblemKind.UNKNOWN_KEY
    ) -> None:
        noun = "hook event" if kind is ProblemKind.UNKNOWN_EVENT else "key"
        effect = f"{self.loading.client} ignores it, unless a newer version knows it."
        for key in self.table(*at):
            is_comment = key.startswith(("_", "//", "$comment"))  # JSON has no other way to write one
            if key not in known and not is_comment and not self.loading.has_enough(kind, self.path):
                sure = respelled(key, known)
                guess = sure or did_you_mean(key, known)
                remedy = f"Did you mean `{guess}`?" if guess else "Check the spelling."
                problem, fix = f"unknown {noun} `{format_path((*at, key))}`", self.renaming((*at, key), sure)
                self.complain(kind, (*at, key), problem, effect, remedy, fix=fix)

    def check_misspellings(self, at: KeyPath, known: Collection[str], but: Collection[str] = ()) -> None:
        """For a client with too many keys to list: only a key that is nearly one of these is reported."""
        effect = f"{self.loading.client} ignores it, unless a newer version knows it."
        for key in self.table(*at):
            meant = None if key in known or key in but else respelled(key, known)
            if meant and meant not in self.table(*at):
                problem, fix = f"unknown key `{format_path((*at, key))}`", self.renaming((*at, key), meant)
                self.complain(
                    ProblemKind.UNKNOWN_KEY, (*at, key), problem, effect, f"Did you mean `{meant}`?", fix=fix
                )

    def listing(self, kind: ListingKind, name: str, why: str, shown: Shown = Shown.WHOLE) -> Listing:
        """This file as the definition of a command or sub-agent."""
        when, description = When.ON_DEMAND if shown is Shown.HIDDEN else When.START, self.text("description")
        listed = description if shown is Shown.WHOLE else ""
        return Listing(kind, name, self.path, when, why, description, listed, shown, self.document.text)

    def hook_groups(self, events: Collection[str], at: KeyPath = ("hooks",)) -> Iterator[KeyPath]:
        """The path of each `EVENT[n]` in the table at a path, for the events that the client knows."""
        for event in self.table(*at):
            if event in events:
                yield from self.items(*at, event)

    def add_hook(
        self, event: str | int, at: KeyPath, matcher: str, condition: str = "", *, background: bool = False
    ) -> None:
        hook = self.table(*at)
        key = next((key for key in ("command", "url", "prompt", "tool") if self.text(*at, key)), "command")
        self.loading.hooks.append(
            LoadedHook(
                event=str(event),
                matcher=matcher,
                type=self.text(*at, "type") or "command",
                command=self.text(*at, key),
                args=tuple(self.strings(*at, "args")) if "args" in hook else None,
                path=self.path,
                line=self.document.line_of((*at, key)),
                folder=self.loading.cwd,
                owner=self.owner,
                package=self.package,
                condition=condition,
                background=background,
            )
        )

    def add_command(self, *at: str) -> None:
        """Add the shell line, or the program and its arguments, that a setting runs."""
        words = self.strings(*at)
        if command := self.text(*at) or "".join(words[:1]):
            setting, line = ".".join(at).removesuffix(".command"), self.document.line_of(at)
            arguments = tuple(words[1:]) if words else None
            hook = LoadedHook(
                setting,
                "",
                "setting",
                command,
                self.path,
                line,
                arguments,
                self.loading.cwd,
                self.owner,
                self.package,
            )
            self.loading.hooks.append(hook)

    def named_path(
        self, at: KeyPath, folder: str, effect: str, written: str | None = None, *, doubtful: bool = False
    ) -> str | None:
        """The path that a setting names from a folder, if the tree has it. Its absence is reported.

        `written` is the path as the setting has it, where that is not its whole value.
        """
        written = self.text(*at) if written is None else written
        if not written or re.search(r"^[/~]|^\w+:|[$\0]", written):
            return None
        name = posixpath.normpath(posixpath.join(folder, written))
        name = "" if name == "." else name
        if self.loading.is_missing(name) and not self.loading.has_enough(ProblemKind.MISSING_FILE, self.path):
            message, remedy = (
                f"`{format_path(at)}` names {name}, which does not exist",
                "Commit it, or correct the path.",
            )
            line, fix = self.document.line_of(at), None
            if written == self.text(*at) and (moved := moved_to(self.loading.tree, name, folder)):
                moved = f"./{moved}" if written.startswith("./") else moved
                remedy, fix = (
                    f"Did you mean `{moved}`?",
                    new_value(self.loading.tree, self.path, line, written, moved),
                )
            self.loading.report(
                ProblemKind.MISSING_FILE,
                self.path,
                line,
                name,
                message,
                effect,
                remedy,
                doubtful=doubtful,
                fix=fix,
            )
        return None if self.loading.find(name).fault else name

    def add_named(self, at: KeyPath, folder: str, effect: str, written: str | None = None) -> None:
        """Take the file or folder that a setting names as part of the set-up. See `named_path`."""
        if name := self.named_path(at, folder, effect, written):
            self.loading.add_companions(name)

    def add_server(self, at: KeyPath, remote_transport: str = "http") -> None:
        """Add the MCP server at a path. It replaces an earlier one of the same name."""
        program = [self.text(*at, "command")] if self.text(*at, "command") else self.strings(*at, "command")
        name = str(at[-1])
        self.loading.mcp_servers[f"{self.owner} {name}".lstrip()] = McpServer(
            name=name,
            path=self.path,
            line=self.document.line_of(at),
            transport="stdio" if program else remote_transport,
            command=(*program, *self.strings(*at, "args")),
            url="" if program else self.text(*at, "httpUrl") or self.text(*at, "url"),
            folder=self.loading.cwd,
            config=json.loads(json.dumps(self.table(*at), default=str)),  # TOML has dates
            owner=self.owner,
            package=self.package,
        )

    def check_unexpanded(self, at: KeyPath, remedy: str) -> None:
        """For a table of a server's variables or headers, in a client that doesn't expand `${NAME}`."""
        for key in self.table(*at):
            if found := re.search(r"\$\{(?:env:)?([A-Z_][A-Z0-9_]{0,99})\}", self.text(*at, key)):
                problem = f"{self.loading.client} doesn't expand `{found[0]}`"
                effect, how = "The server is given this very text.", remedy.replace("NAME", found[1])
                self.complain(ProblemKind.UNKNOWN_NAME, (*at, key), problem, effect, how)

    def add_permission(self, effect: str, rule: str, at: KeyPath) -> None:
        """A restriction that no call can meet is reported in place of being added."""
        if space := _ODD_SPACE.search(rule):
            shown = _ODD_SPACE.sub(lambda found: f"<U+{ord(found[0]):04X}>", rule)
            problem = f"the `{effect}` rule {quoted([shown])} holds a character that only looks like a space"
            lost = f"It matches nothing that is typed without U+{ord(space[0]):04X}."
            self.complain(ProblemKind.IDLE_GUARD, at, problem, lost, "Type a plain space.")
        if not space or effect not in ("ask", "deny"):
            line = self.document.line_of(at)
            self.loading.permissions.append(Permission(effect, rule, self.path, line, self.owner))

    def add_permissions(self, effect: str, *at: str) -> None:
        for item in self.items(*at):
            if rule := self.text(*item):
                self.add_permission(effect, rule, item)

    def add_mode(self, *at: str) -> None:
        """Add a setting that bears on permissions. It replaces the value from an earlier file."""
        if (value := self.get(*at)) is not None:
            prefix = f"{at[-1] if at[0] == 'permissions' else '.'.join(at)}="
            kept = [
                p
                for p in self.loading.permissions
                if p.effect != "mode" or p.owner or not p.rule.startswith(prefix)
            ]
            self.loading.permissions = kept
            shown = value if isinstance(value, str) else json.dumps(value, default=str)
            self.add_permission("mode", prefix + shown, at)

    def set_model(self, *at: str) -> None:
        if name := self.text(*at):
            self.loading.model = Model(name=name, path=self.path, line=self.document.line_of(at))
