"""One package for each client: its loader says what it loads from a tree, and its driver runs it.

To add a client, give it a name in `setup.records.Agent`, and a package of that name with a `CLIENT`.
"""

import posixpath
from importlib import import_module

from reran_core.errors import UserError
from rerunner.clients.record import ClientSupport
from rerunner.git import EntryType, Tree
from rerunner.setup.foreign_syntax import check_foreign_syntax
from rerunner.setup.loading import Loading
from rerunner.setup.misplaced import check_misplaced
from rerunner.setup.modules import check_modules
from rerunner.setup.records import Agent, LoadedSetup
from rerunner.setup.script_checks import check_scripts
from rerunner.setup.variables import check_variables

CLIENTS: dict[Agent, ClientSupport] = {
    agent: import_module(f"{__name__}.{agent.name.lower()}").CLIENT for agent in Agent
}


def agents_in(*trees: Tree) -> tuple[Agent, ...]:
    """The agents that any of these trees has files for."""
    return tuple(agent for agent in Agent if any(_is_used(agent, tree) for tree in trees))


def _is_used(agent: Agent, tree: Tree) -> bool:
    signs = agent.facts.signs
    has_sign = any(tree.entry(name) or tree.named(name) or tree.in_any_case(name) for name in signs)
    return (
        has_sign or any(map(tree.entry, CLIENTS[agent].other_signs)) or CLIENTS[agent].is_published_for(tree)
    )


def load_context(
    tree: Tree, agent: Agent, cwd: str = "", *, earlier: LoadedSetup | None = None
) -> LoadedSetup:
    """What the client takes from the tree when it starts in `cwd`, a path from the repository's root.

    `earlier` is what it took before a change: that shows which mentions are imports, whatever they look like.
    """
    start = tree.resolve(posixpath.normpath(cwd))
    if start.entry is not EntryType.FOLDER:
        remedy = "Name a folder of the repository that holds a file which git doesn't ignore."
        raise UserError(f"there is no folder {cwd} to start in", remedy=remedy)
    client = CLIENTS[agent]
    loading = Loading(tree, agent, start.path, client.frontmatter)
    loading.earlier = earlier
    client.load(loading)
    check_scripts(loading, client.fills_in_variables, client.drift)
    check_variables(loading)
    check_modules(loading)
    check_foreign_syntax(loading)
    check_misplaced(loading, client.misplaced)
    return loading.result()
