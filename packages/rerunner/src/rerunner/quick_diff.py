"""`rerunner diff` itself. It runs on every commit, so its usual forms don't wait for typer's import."""

from typing import TYPE_CHECKING, NamedTuple

from reran_core.errors import UserError
from rerunner.background import in_background
from rerunner.git import Tree, open_tree, repository_root
from rerunner.refs import find_base, open_base, staged_tree

if TYPE_CHECKING:
    from rerunner.setup.records import Agent


class DiffOptions(NamedTuple):
    base: str | None = None
    head: str | None = None
    staged: bool = False
    agents: "tuple[Agent, ...]" = ()
    output: str = "text"


def plain_options(arguments: list[str]) -> DiffOptions | None:
    """None for anything that is left to typer."""
    options, words = DiffOptions(), iter(arguments)
    for word in words:
        if word == "--json":
            options = options._replace(output="json")
        elif word == "--staged":
            options = options._replace(staged=True)
        elif word in ("--base", "--head") and (ref := next(words, None)):
            options = options._replace(base=ref) if word == "--base" else options._replace(head=ref)
        else:
            return None
    return options


def print_diff(options: DiffOptions) -> int:
    """Returns the exit status."""
    if options.staged and options.head:
        raise UserError("--staged and --head both name the head", remedy="Give one of the two.")
    opening = in_background(lambda: _open(options))
    # These imports take as long as git does.
    from rerunner.report.output import Format, print_review
    from rerunner.review.result import review_trees

    before, after = opening()
    with before, after:
        review = review_trees(before, after, options.agents)
    return print_review(review._replace(staged=options.staged), Format(options.output))


def _open(options: DiffOptions) -> tuple[Tree, Tree]:
    root = repository_root()
    after = in_background(lambda: open_tree(root, staged_tree(root) if options.staged else options.head))
    base = find_base(root, options.base or ("HEAD" if options.staged else None), options.head)
    return open_base(root, base), after()
