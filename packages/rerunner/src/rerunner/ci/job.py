"""The review that a CI job is there for."""

from rerunner.ci.events import CiEvent
from rerunner.ci.history import fetch_history
from rerunner.git import open_tree
from rerunner.refs import find_base
from rerunner.review.result import Review, review_change, review_tree


def review_job(root: str, event: CiEvent) -> Review:
    """An event with nothing to compare with, such as a schedule, has its whole tree judged."""
    fetch_history(root, event)
    if event.base is None:
        with open_tree(root, event.head) as tree:
            return review_tree(tree)
    return review_change(root, find_base(root, event.base, event.head), event.head)
