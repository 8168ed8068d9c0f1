"""The skills, commands, sub-agents, servers and variables that a set-up defines, and once defined."""

import contextlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from reran_core.documents import parse_document
from reran_core.errors import UserError
from reran_core.untyped import table_at
from rerunner.git import PathFault, ancestors, is_below, join
from rerunner.review.changes.records import LoadedSide
from rerunner.review.content import readable
from rerunner.review.references.history import History
from rerunner.review.references.mentions import Mention, MentionKind
from rerunner.review.references.records import Fate
from rerunner.setup.loading import words
from rerunner.setup.records import Listing, McpServer

# What some client, or a plugin by a client's makers, offers by itself.
_BUILT_IN = words(
    """add-dir agent agents ask batch bug build claude claude-api claude-code-guide clear code-review compact
    config context cost debug default diff doctor exit explore export fast feedback fork frontend-design
    general general-purpose goal help hooks ide init insights login logout loop mcp memory model new
    output-style permissions plan plugin plugins pr-comments release-notes reload-plugins reload-skills rename
    research resume review rewind run sandbox schedule security-review settings simplify skill skill-creator
    skills stats status statusline statusline-setup task tasks terminal-setup theme todos tools undo
    update-config usage verify worker worktree"""
)
_DEFINITION = re.compile(
    r"(?P<holder>(?:.*/)?(?:skills?|commands?|agents?|prompts|workflows))/"
    r"(?P<name>[^.]+?)(?:/SKILL\.md|(?:\.agent|\.prompt)?\.(?:md|toml|[jt]s))"
)
_USUAL_FOLDERS = ("skills", "commands", "agents")
_OWN_NAME = re.compile(r"(?m)^name: *[\"']?([\w:-]+)")


class Names:
    """What one side offers by name. People call a skill a command, and so on, so those are not told apart."""

    def __init__(self, side: LoadedSide) -> None:
        self._side = side
        listings = [listing for context in side.contexts for listing in context.listings]
        self.listings: dict[str, Listing] = {
            name: listing for listing in listings for name in _short_forms(listing.name)
        }
        self.prefixes = {listing.name.partition(":")[0] for listing in listings if ":" in listing.name}
        self.servers: dict[str, McpServer] = {
            _in_tool_names(server): server for context in side.contexts for server in context.mcp_servers
        }

    def has(self, mention: Mention) -> bool:
        if mention.kind is MentionKind.SERVER:
            return mention.name in self.servers
        name = mention.name.removeprefix("project:")
        is_title = not mention.declared and name.lower() in self.listings
        return name in self.listings or is_title or name.lower() in _BUILT_IN or self._has_unseen

    def may_have(self, name: str) -> bool:
        """Whether a client that rerunner doesn't know, or one that drops a file, may be meant to have it."""
        prefix, _, last = name.rpartition(":")
        if name in self.prefixes or name in self._in_files:
            return True
        # With a plugin's prefix, it has to be in that plugin.
        return any(is_below(path, self._roots.get(prefix, "")) for path in self._in_files.get(last, ()))

    @cached_property
    def _has_unseen(self) -> bool:
        """A folder of definitions that is a submodule may hold any name."""
        folders = (f".claude/{name}" for name in _USUAL_FOLDERS)
        return any(self._side.tree.resolve(each).fault is PathFault.SUBMODULE for each in folders)

    @cached_property
    def _roots(self) -> dict[str, str]:
        plugins = {root for context in self._side.contexts for root in context.plugins}
        examples = {
            each.name.partition(":")[0]: each.path for each in self.listings.values() if ":" in each.name
        }
        return {
            name: max(plugins.intersection(ancestors(path)), default="") for name, path in examples.items()
        }

    @cached_property
    def _in_files(self) -> dict[str, list[str]]:
        """The files that may define each name, by their path or by their own word."""
        tree, files = self._side.tree, defaultdict(list)
        for word in ("skill", "command", "agent", "prompts", "workflows"):
            for found in filter(None, map(_DEFINITION.fullmatch, tree.containing(word))):
                files[found["name"].rpartition("/")[2]].append(found[0])
        for listing in self.listings.values():
            if own := _OWN_NAME.search(listing.text):
                files[own[1]].append(listing.path)
        return dict(files)

    def lost_to(self, head: "Names") -> set[str]:
        """The names that only one of the two sides has."""
        return (self.listings.keys() ^ head.listings.keys()) | (self.servers.keys() ^ head.servers.keys())

    def fate_in(self, head: "Names", mention: Mention, history: History) -> Fate | None:
        """What a change does to a name that this side has."""
        if mention.kind is MentionKind.SERVER:
            if not (old := self.servers.get(mention.name)):
                return None
            added = (name for name in head.servers if name not in self.servers)
            same = (name for name in added if head.servers[name].config == old.config)
            return Fate("this change", went=next(same, ""))
        listing = self.listings.get(mention.name.removeprefix("project:"))
        if listing is None:
            return None
        arrived = [each for each in head.listings.values() if each.name not in self.listings]
        moved = history.renames(self._side.tree.commit or "HEAD", head._side.tree.commit) if arrived else {}
        for new in arrived:
            is_alike = new.description == listing.description != ""
            if new.path == moved.get(listing.path, listing.path) or is_alike:
                return Fate("this change", went=_called_like(mention.name, listing.name, new.name))
        if mention.kind is MentionKind.WORD and head.may_have(mention.name):
            return None
        # A file that stays and no longer loads has a finding of its own.
        return None if head._side.tree.is_file(listing.path) else Fate("this change")

    def former(self, history: History) -> dict[str, tuple[str, str]]:
        """The path that each removed skill, command and sub-agent had, and the commit that removed it."""
        present = (_DEFINITION.fullmatch(listing.path) for listing in self.listings.values())
        holders = {".claude/skills", *(found["holder"] for found in present if found)}
        # A folder goes with its last file.
        holders |= {join(posixpath.dirname(each), name) for each in holders for name in _USUAL_FOLDERS}
        found: dict[str, tuple[str, str]] = {}
        for path, commit in history.removed_files(holders):
            parts = _DEFINITION.fullmatch(path)
            is_skills_part = "skill" in posixpath.basename(parts["holder"]) if parts else False
            if parts and parts["holder"] in holders and (path.endswith("/SKILL.md") or not is_skills_part):
                for name in _short_forms(parts["name"].replace("/", ":")):
                    found.setdefault(name, (path, commit))
        return found

    def name_of(self, path: str, like: str) -> str:
        """What the definition in a file is called, with a prefix if `like` has one."""
        name = next((each.name for each in self.listings.values() if each.path == path), "")
        return name if ":" in like else name.rpartition(":")[2]


def variables(side: LoadedSide, files: set[str]) -> dict[str, object]:
    """What the `env` tables of these settings files set."""
    found: dict[str, object] = {}
    for path in files:
        with contextlib.suppress(UserError):
            text = readable(side.tree.read(path) or b"")
            found |= table_at(parse_document(text, path, "jsonc", allow_duplicates=True).value, "env")
    return found


def _short_forms(name: str) -> Iterator[str]:
    """`kit:git:push` is also called `git:push`, `kit:push` and `push`."""
    parts = name.split(":")
    yield from (":".join(parts[at:]) for at in range(len(parts)))
    if len(parts) > 2:
        yield f"{parts[0]}:{parts[-1]}"


def _called_like(written: str, old: str, new: str) -> str:
    """The new name, as short as the old one was written."""
    return new if written == old else ":".join(new.split(":")[-written.count(":") - 1 :])


def _in_tool_names(server: McpServer) -> str:
    """The `SERVER` of `mcp__SERVER__TOOL`."""
    name = f"{server.owner} {server.name}" if server.owner.startswith("plugin ") else server.name
    return re.sub(r"[^\w-]", "_", name)
