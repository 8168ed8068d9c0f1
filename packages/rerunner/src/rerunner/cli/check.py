import typer

from rerunner.cli.options import Agents, Json, Output, Ref
from rerunner.git import open_tree, repository_root
from rerunner.report.output import Format, print_review
from rerunner.review.result import review_tree


def check(ref: Ref = None, agent: Agents = None, output: Output = Format.TEXT, as_json: Json = False) -> None:
    """Judge one tree's whole set-up.

    Exit status: 0 clean, 1 blocked, 2 could not run.
    """
    with open_tree(repository_root(), ref) as tree:
        review = review_tree(tree, agent or ())
    raise typer.Exit(print_review(review, Format.JSON if as_json else output))
