"""Cargo's builds, where checkouts may share them. It takes another checkout's newer build for its own."""

import os
import re
from glob import escape, glob

from cached_run.reach.texts import read_small_text
from cached_run.reach.tools import Tools
from reran_core.state.roots import git_folders
from reran_core.state.timestamps import path_signature

_MOVES_BUILDS = re.compile(r"""(?i)(?:target|build)[-_]dir[ =]+(?:["']([^"'\n]+)|([^"'\s]+))""")


def add_shared_builds(tools: Tools) -> None:
    """Call this after the run, which may build."""
    places = tools.places
    usual = {f"{folder}/target" for folder in tools.definition.folders}
    shared = _moved_targets(tools) | set(filter(os.path.islink, usual))
    # Another worktree may be sent to this one's folder.
    worktrees = [f"{folder}/worktrees" for folder in git_folders(places.root) or ()]
    if any(map(os.path.isdir, worktrees)):
        shared |= usual
    else:
        places.files.update(dict.fromkeys(worktrees, 0))
    crates = re.findall(r'name = "(.+)"\s+version = ".+"(?!\s+source)', tools.text_of("Cargo.lock"))
    # A build lies below its profile, and maybe below its platform.
    patterns = [f"{up}/.fingerprint/{crate}-*/invoked.timestamp" for crate in crates for up in ("*", "*/*")]
    # A test may run a program or an example that another command builds.
    patterns += [f"{up}/examples{back}" for up in ("*", "*/*") for back in ("", "/..")]
    for target in shared:
        stamps = [file for pattern in patterns for file in glob(f"{escape(target)}/{pattern}")]
        places.files.update((file, path_signature(file)) for file in (f"{target}/CACHEDIR.TAG", *stamps))


def _moved_targets(tools: Tools) -> set[str]:
    definition = tools.definition
    own = [f"{folder}/.cargo/config{suffix}" for folder in definition.folders for suffix in ("", ".toml")]
    files = [*own, *(file for file in tools.places.files if re.search(r"/config(\.toml)?$", file))]
    texts = [(os.path.dirname(os.path.dirname(file)), read_small_text(file)) for file in files]
    variables = " ".join(f'{name}="{value}"' for name, value in tools.env.items() if "CARGO" in name)
    texts += ((each, f"{variables} {definition.text} {definition.shell_text}") for each in definition.folders)
    return {os.path.join(base, "".join(each)) for base, text in texts for each in _MOVES_BUILDS.findall(text)}
