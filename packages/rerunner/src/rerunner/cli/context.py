import os
from typing import Annotated

import typer

from reran_core.errors import UserError
from rerunner.cli.options import Agents, Json, Ref
from rerunner.git import Tree, open_tree, repository_root
from rerunner.report.escape import json_text
from rerunner.report.inventory import inventory, inventory_data
from rerunner.report.terminal import print_sections
from rerunner.setup.load import agents_in, load_context

Cwd = Annotated[str, typer.Option("--cwd", metavar="DIR", help="The folder where the agent starts.")]


def context(agent: Agents = None, ref: Ref = None, cwd: Cwd = ".", as_json: Json = False) -> None:
    """List what the agent loads: when, why, and at what size."""
    root = repository_root(cwd if os.path.isabs(cwd) and os.path.isdir(cwd) else ".")
    with open_tree(root, ref, ignored=True) as tree:
        folder = _start_folder(tree, cwd)
        contexts = [load_context(tree, each, folder) for each in dict.fromkeys(agent or agents_in(tree))]
    if as_json:
        print(json_text(inventory_data(contexts, tree.commit, folder)))
    else:
        print_sections(inventory(contexts))


def _start_folder(tree: Tree, cwd: str) -> str:
    folder = os.path.relpath(os.path.realpath(cwd), os.path.realpath(tree.root))
    if folder.split("/")[0] == "..":
        raise UserError(f"{cwd} is outside this repository", remedy="Name one of its folders with --cwd.")
    return "" if folder == "." else folder
