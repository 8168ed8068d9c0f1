"""Git's part of the key: HEAD, refs, the index and git's settings. It counts only for a check that looks."""

import os

from cached_run.store.folder import CacheFolder, fingerprint
from reran_core.process import inherited_environment
from reran_core.state.gitstate import UNPROVABLE, git_state
from reran_core.state.records import Snapshot
from reran_core.state.roots import git_folders


def git_fingerprint(snapshot: Snapshot, cache: CacheFolder) -> str | None:
    """A hash of git's records for every checkout in the project. None where they can't be vouched for."""
    env = inherited_environment()
    # Git's settings are also looked for beside its program, and a hook finds that in another folder.
    env["PATH"] = os.pathsep.join(each for each in os.get_exec_path(env) if each != env.get("GIT_EXEC_PATH"))
    roots = [root for root, _ in snapshot.checkouts]
    # A hook's variables mostly name what git would find anyway. They would mislead it in a nested checkout.
    if len(roots) == 1 and (folders := git_folders(roots[0])):
        usual = {"GIT_INDEX_FILE": os.path.join(folders[0], "index")}
        if os.getcwd() == roots[0]:
            usual["GIT_DIR"] = folders[0]
        for name, path in usual.items():
            if name in env and os.path.realpath(os.path.join(roots[0], env[name])) == path:
                del env[name]
    states = [git_state(root, env, memo_dir=cache.path) for root in roots or [snapshot.scope.root]]
    # While a stale lock lies there, git refuses to touch the index.
    locks = [os.path.lexists(f"{own}/index.lock") for own, _ in filter(None, map(git_folders, roots))]
    # Git also shows untracked files that the source leaves out, such as a cache that nobody has ignored.
    seen = (states, snapshot.listings, locks)
    return None if any(state.startswith(UNPROVABLE) for state in states) else fingerprint(seen)
