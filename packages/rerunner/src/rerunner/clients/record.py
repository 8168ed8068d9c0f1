"""What rerunner needs of a client. Each client's package fills in one of these as its `CLIENT`.

Its names and folders are in the core's record, `Agent.facts`.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from rerunner.clients.driver import Driver
from rerunner.git import Tree
from rerunner.setup.frontmatter import Dialect
from rerunner.setup.loading import Loading
from rerunner.setup.records import FileKind
from rerunner.setup.script_checks import Drift


class ClientSupport(NamedTuple):
    load: Callable[[Loading], None]
    driver: type[Driver]
    frontmatter: Dialect = Dialect()
    fills_in_variables: bool = False  # in a hook's command, itself, so that quotes make no difference
    drift: Drift | None = None  # None if its hooks always start in the project's folder
    # Where people put files that it never reads, each with the remedy.
    misplaced: Mapping[str, str] = {}
    other_signs: tuple[str, ...] = ()  # files at the root that are meant for it, besides the core's signs
    is_published_for: Callable[[Tree], bool] = lambda _: False  # the tree offers it plugins or skills
    # Its makers' advice: a kind of file (None for any), "lines" or "characters", and at most how many.
    recommended_sizes: tuple[tuple[FileKind | None, str, int], ...] = ()
