"""Every place besides its settings files from which Claude Code takes hooks.

What can't be read counts as a hook that may do anything.
"""

import mmap
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from reran_core.clients.claude_code import CLIENT
from reran_core.clients.claude_code.organisation import may_have_unsaved_settings
from reran_core.clients.events import Environment
from reran_core.clients.other_hooks import plugin_hooks
from reran_core.clients.processes import client_words, flag_values
from reran_core.clients.settings_files import ClientSettings, existing, read_settings
from reran_core.clients.transcripts import mapped
from reran_core.untyped import decoded, members_at, strings_at, tables_at, text_at

_MANIFEST = ".claude-plugin/plugin.json"
_DEEPEST_FOLDER = 4
# Any other entry point is a program that runs Claude Code through its SDK, and may give it hooks.
_OWN_ENTRY_POINTS = ("cli", "sdk-cli")
# Each call looks, and its caller remembers what was found, so the end of a transcript is enough.
_RECENT_BYTES = 512 * 1024
_REPLY = re.compile(rb'"type": ?"assistant"')
_SKILL_IN_USE = re.compile(rb'"Base directory for this skill: ((?:[^"\\\n]|\\[^n]){1,4096})')
_ADDED_FOLDER = re.compile(rb'<command-name>/add-dir</command-name>[^"]{0,200}<command-args>([^<"]{0,4096})')


def enabled_plugins(settings: Iterable[ClientSettings]) -> list[str]:
    switches = {}
    for source in settings:
        for table in tables_at(source.values, "enabledPlugins"):
            switches.update(table)
    return [name for name, is_on in switches.items() if is_on]


def of_plugins(settings: Iterable[ClientSettings], env: Environment) -> Iterator[ClientSettings]:
    """The hooks of the enabled plugins, as they were installed and as their marketplaces list them."""
    plugins = env.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or os.path.join(CLIENT.user_folder(env), "plugins")
    for full_name in enabled_plugins(settings):
        name, _, market_name = full_name.partition("@")
        installs = tables_at(_values(f"{plugins}/installed_plugins.json"), "plugins", full_name)
        folders = [text_at(install, "installPath") for install in installs]
        market = text_at(_values(f"{plugins}/known_marketplaces.json"), market_name, "installLocation")
        listing = f"{market}/.claude-plugin/marketplace.json"
        for entry in tables_at(market and _values(listing), "plugins"):
            if entry.get("name") == name:
                yield ClientSettings(listing, entry)
                folders += [os.path.join(market, source) for source in strings_at(entry, "source")]
        for folder in filter(None, folders):
            yield from _of_plugin(folder)


def of_definitions(folders: Iterable[str]) -> Iterator[ClientSettings]:
    """The front matter of the skills, sub-agents and commands in folders such as `.claude`."""
    for folder in dict.fromkeys(folders):
        if os.path.isdir(folder):
            yield from _front_matter_in(folder)
            # A plugin that lies among the skills needs no installing.
            yield from _of_plugins_in(f"{folder}/skills")


def of_session(start: str, transcript: str, env: Environment) -> Iterator[ClientSettings]:
    """What only one session has: its host, its flags, and skills that it has found on its way."""
    if (entry_point := env.get("CLAUDE_CODE_ENTRYPOINT") or "cli") not in _OWN_ENTRY_POINTS:
        yield ClientSettings(f"the SDK host {entry_point}", None)
    elif may_have_unsaved_settings(env):
        yield ClientSettings("your organisation's settings for `claude -p`", None)
    words = client_words(env, "CLAUDE_PID")
    if words is None:
        yield ClientSettings("Claude Code's command line", None)
    else:
        yield from _of_flags(words, start, env)
    with mapped(transcript) as data:
        yield from _skills_in(data, max(len(data) - _RECENT_BYTES, 0))


def of_added_folders(start: str, transcript: str) -> Iterator[ClientSettings]:
    """The sub-agents that `/add-dir` has brought in. A folder picked in a dialog has no name here."""
    with mapped(transcript) as data:
        names = {str(decoded(b'"%s"' % spelled) or "").strip() for spelled in _ADDED_FOLDER.findall(data)}
    for name in sorted(names):
        if name:
            yield from of_definitions([os.path.join(start, os.path.expanduser(name), ".claude")])
        else:
            yield ClientSettings("a folder from /add-dir", None)


def of_loaded(transcript: str, cause: str) -> list[ClientSettings] | None:
    """The skills that a call or a prompt has loaded. None until the model's next reply is written."""
    with mapped(transcript) as data:
        start = re.search(rb'"(?:tool_use_id|promptId)": ?"%s"' % re.escape(cause.encode()), data)
        return _skills_in(data, start.end()) if start and _REPLY.search(data, start.end()) else None


def _of_flags(words: Sequence[str], start: str, env: Environment) -> Iterator[ClientSettings]:
    if flag_values(words, "--sdk-url") or "stdio" in flag_values(words, "--permission-prompt-tool"):
        yield ClientSettings("the SDK host", None)
    for _ in flag_values(words, "--plugin-url"):
        yield ClientSettings("--plugin-url", None)
    for flag in ("--settings", "--managed-settings"):
        settings = [_given(flag, value, start) for value in flag_values(words, flag)]
        yield from (*settings, *of_plugins(settings, env))
    for value in flag_values(words, "--agents"):
        agents = _given("--agents", value, start)
        yield agents
        yield from (ClientSettings(agents.file, each) for each in tables_at(members_at(agents.values)))
    named = flag_values(words, "--plugin-dir", "--plugin-dir-no-mcp")
    for name in filter(None, [*named, *env.get("CLAUDE_CODE_PLUGIN_DIRS", "").split(os.pathsep)]):
        folder = os.path.join(start, os.path.expanduser(name))
        if not os.path.isdir(folder):
            yield ClientSettings(folder, None)
        yield from (*_of_plugin(folder), *_of_plugins_in(folder))
    # `--add-dir` takes any number of folders, so every word may be one.
    if added := flag_values(words, "--add-dir"):
        yield from of_definitions(os.path.join(start, word, ".claude") for word in (*added, *words))


def _given(flag: str, value: str, start: str) -> ClientSettings:
    """The value of a flag that takes JSON, or the name of a file of it."""
    if not value.lstrip().startswith("{"):
        file = os.path.join(start, value)
        return read_settings(file) or ClientSettings(file, None)
    return ClientSettings(flag, decoded(value))


def _of_plugin(folder: str) -> Iterator[ClientSettings]:
    yield from plugin_hooks(folder, _MANIFEST)
    yield from _front_matter_in(folder)


def _of_plugins_in(parent: str) -> Iterator[ClientSettings]:
    for entry in _entries(parent):
        if os.path.exists(f"{entry.path}/{_MANIFEST}"):
            yield from _of_plugin(entry.path)


def _front_matter_in(folder: str) -> list[ClientSettings]:
    skills = [f"{entry.path}/SKILL.md" for entry in _entries(f"{folder}/skills")]
    return existing([*skills, *_markdown_in(f"{folder}/agents"), *_markdown_in(f"{folder}/commands")])


def _markdown_in(folder: str, depth: int = 0) -> Iterator[str]:
    for entry in _entries(folder):
        if entry.name.endswith(".md"):
            yield entry.path
        elif depth < _DEEPEST_FOLDER:
            yield from _markdown_in(entry.path, depth + 1)


def _skills_in(transcript: mmap.mmap | bytes, start: int) -> list[ClientSettings]:
    """The front matter of each skill that was loaded past this place. Its folder may lie anywhere."""
    folders = (decoded(b'"%s"' % spelled) for spelled in _SKILL_IN_USE.findall(transcript, start))
    return existing(f"{folder}/SKILL.md" for folder in folders if folder)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except (OSError, ValueError):
        return []


def _values(file: str) -> object:
    source = read_settings(file)
    return source and source.values
