"""What tools and libraries read in the user's own folders: their settings, and what they have downloaded."""

import os
import re
from collections.abc import Collection, Mapping
from glob import escape, glob

from cached_run.reach.places import SYSTEM, Certainty, Places
from cached_run.reach.texts import read_small_text

_SETTINGS_AT_HOME = r"\.[\w-]+(rc|config|\.(cfg|conf|ini|toml|ya?ml))|\.(\w*profile|zshenv)"
_DATA_AT_HOME = (".cache", ".local/share", "Library/Caches")


def add_users_settings(places: Places, env: Mapping[str, str], tools: set[str]) -> None:
    """Each tool's settings, in the places where programs keep them."""
    names = "|".join(sorted(re.escape(name) for name in tools - {"cache", "config", "local", "env"}))
    if not names:
        return
    own = rf"({names})(rc|config)?(\.(toml|ini|cfg|conf|ya?ml|json|[cm]?js))?"
    config = env.get("XDG_CONFIG_HOME") or f"{places.home}/.config"
    library = (f"{places.home}/Library/{name}" for name in ("Application Support", "Preferences"))
    folders = {places.home: rf"\.{own}", "/etc": rf"({names})(rc|\.conf)|uv", config: own}
    folders |= dict.fromkeys(library, own)
    for name in tools:
        for ending in ("HOME", "USER_HOME", "CONFIG_DIR", "CONF_DIR"):
            if moved := env.get(f"{name.upper()}_{ending}", "").rstrip("/"):
                folders[os.path.dirname(moved) + "/."] = re.escape(os.path.basename(moved))
    for folder, pattern in folders.items():
        for file in map(os.path.normpath, places.search(folder, pattern)):
            # A shell's or git's settings name much that no check reads.
            if not SYSTEM.match(file) and not re.search(r"/\.?(git|\w*sh)(rc|config|/)", file):
                places.read_settings(file, Certainty.GUESS)


def add_libraries_settings(places: Places, env: Mapping[str, str], own_names: set[str]) -> None:
    """The project's code and its libraries may read settings at home, by a name that no text spells."""
    places.search(places.home, _SETTINGS_AT_HOME)
    names = own_names | libraries(places)
    add_users_settings(places, env, {name for name in names if not places.is_busy(f"{places.home}/.{name}")})


def add_libraries_data(places: Places, programs: Collection[str]) -> None:
    """What a library has downloaded, as `~/.cache/torch` or `~/nltk_data`."""
    names = libraries(places)
    for name in names.difference(programs):
        for folder in filter(os.path.isdir, (f"{places.home}/{top}/{name}" for top in _DATA_AT_HOME)):
            places.add(folder, Certainty.GUESS)
    for folder in glob(f"{escape(places.home)}/*_data") if names else ():
        places.add(folder, Certainty.GUESS)


def libraries(places: Places) -> set[str]:
    """The first word of each Python package's name."""
    folders = (each for each in places.installed if each.endswith("-packages"))
    names = (name for folder in folders for name in glob("[a-z]*", root_dir=folder) if "-" not in name)
    return {re.split(r"[_.]", name)[0] for name in names}


def add_global_ignore_list(places: Places, env: Mapping[str, str]) -> None:
    """Linters pass over what it lists, even a file that git tracks. An included file may move it."""
    folder = f"{env.get('XDG_CONFIG_HOME') or f'{places.home}/.config'}/git"
    settings = read_small_text(f"{places.home}/.gitconfig") + read_small_text(f"{folder}/config")
    for file in (
        f"{folder}/ignore",
        *re.findall(r'(?i)\b(?:excludesfile|path) *= *"?([^"\r\n]+)', settings),
    ):
        places.sign(os.path.join(places.home, file.strip().removeprefix("~/")))
