"""Has this changed? The one package that answers it.

`take_mark` and `first_change` need no work up front; `take_snapshot` fingerprints content, with a stat cache.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reran_core.state.gitstate import git_state
    from reran_core.state.marks import Mark, first_change, take_mark
    from reran_core.state.roots import project_root
else:
    # Loaded on first use: a cache hit needs none of these.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(name)
        module = {"git_state": "gitstate", "project_root": "roots"}.get(name, "marks")
        return getattr(import_module(f"{__name__}.{module}"), name)


__all__ = ["Mark", "first_change", "git_state", "project_root", "take_mark"]
