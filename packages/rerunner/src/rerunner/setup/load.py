"""From a tree to what a client loads from it."""

import posixpath
from importlib import import_module
from types import ModuleType

from reran_core.errors import UserError
from rerunner.git import Entry, Tree
from rerunner.setup.loading import Loading
from rerunner.setup.records import Agent, Context
from rerunner.setup.scripts import check_scripts

# A file or folder of one of these names, at any depth, shows that a client is in use. Most clients can
# read AGENTS.md, but only Codex has nothing else.
_SIGNS = {
    Agent.CLAUDE_CODE: ("CLAUDE.md", "CLAUDE.local.md", ".claude", ".mcp.json"),
    Agent.CODEX: ("AGENTS.md", "AGENTS.override.md", ".codex", ".agents/skills"),
    Agent.CURSOR: (".cursor", ".cursorrules"),
    Agent.GEMINI: ("GEMINI.md", ".gemini"),
    Agent.OPENCODE: ("opencode.json", "opencode.jsonc", ".opencode"),
}


def agents_in(*trees: Tree) -> tuple[Agent, ...]:
    """The agents that any of these trees has files for."""
    return tuple(
        agent
        for agent, names in _SIGNS.items()
        if any(tree.entry(name) for tree in trees for name in names)
        or any(tree.named(name) for tree in trees for name in names)
    )


def load_context(tree: Tree, agent: Agent, cwd: str = "", *, earlier: Context | None = None) -> Context:
    """What the client takes from the tree when it starts in `cwd`, a path from the repository's root.

    `earlier` is what it took before a change: that shows which mentions are imports, whatever they look like.
    """
    start = tree.resolve(posixpath.normpath(cwd))
    if start.entry is not Entry.FOLDER:
        remedy = "Name a folder of the repository that holds a file which git doesn't ignore."
        raise UserError(f"there is no folder {cwd} to start in", remedy=remedy)
    loading = Loading(tree, agent, start.path)
    if earlier:
        loading.once_imported = {file.found_as for file in earlier.files if file.imported_by}
    _loader(agent).load(loading)
    check_scripts(loading)
    return loading.result()


def _loader(agent: Agent) -> ModuleType:
    # Most repositories are set up for one or two clients, and pay for no more.
    return import_module(f"rerunner.clients.{agent.name.lower()}.loader")
