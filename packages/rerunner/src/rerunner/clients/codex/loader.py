"""Codex CLI, in a trusted project."""

from rerunner.clients.codex.command_rules import add_command_rules
from rerunner.clients.codex.hooks import add_hooks_file
from rerunner.clients.codex.plugins import load_plugins
from rerunner.clients.codex.settings import STOPS, read_settings
from rerunner.clients.codex.skills import add_skills
from rerunner.git import ancestors, is_below, join
from rerunner.setup.definitions import SKILL_FILE, DefinitionOrigin, add_listing
from rerunner.setup.ignore_files import check_idle_ignore_file
from rerunner.setup.loading import Loading, folder_name
from rerunner.setup.records import ContextFile, FileKind, ListingKind, ProblemKind, When
from rerunner.setup.settings import SettingsFile

DEFAULT_LIMIT = 32 * 1024

_NAMES = ("AGENTS.override.md", "AGENTS.md")
_NO_SUB_AGENT = "Codex does not offer this sub-agent."


def load(loading: Loading) -> None:
    limit, names = DEFAULT_LIMIT, list(_NAMES)
    for folder in ancestors(loading.cwd):
        own, roles = join(folder, ".codex"), set()
        if config := read_settings(loading, folder):
            _add_named_files(config, own)
            roles = _add_roles(config, own)
            limit = limit if (set_to := config.get("project_doc_max_bytes")) is None else set_to
            if config.get("project_doc_fallback_filenames") is not None:
                names = [*_NAMES, *config.strings("project_doc_fallback_filenames")]
        add_hooks_file(loading, f"{own}/hooks.json")
        for skills in (join(folder, ".codex/skills"), join(folder, ".agents/skills")):
            add_skills(loading, skills, DefinitionOrigin(f"it is in {skills}"))
        _add_sub_agents(loading, f"{own}/agents", roles)
        add_command_rules(loading, f"{own}/rules")
    _load_instructions(loading, names, limit)
    load_plugins(loading)
    remedy = "Keep such files out of the checkout, or deny them in a permission profile."
    check_idle_ignore_file(loading, join(loading.cwd, ".codexignore"), remedy)


def _load_instructions(loading: Loading, names: list[str], limit: int) -> None:
    used: dict[str, int] = {}  # by a session that starts in each folder
    above = ancestors(loading.cwd)
    for folder in (*above, *loading.folders_with(*names)):
        before = next((used[parent] for parent in reversed(ancestors(folder)) if parent in used), 0)
        used[folder] = before
        present = [(name, path) for name in names if (path := loading.file(join(folder, name)))]
        if not present:
            continue
        name, path = join(folder, present[0][0]), present[0][1]
        for other, _ in present[1:]:
            loading.leave_out(join(folder, other), f"{name} takes its place")
        # Nobody starts a session in a tool's hidden folder, or in a skill's.
        is_skill = loading.tree.is_file(join(folder, SKILL_FILE))
        with loading.muted(folder not in above and (is_skill or "/." in f"/{folder}")):
            file = _within_limit(loading, name, path, folder, limit - before, limit)
        used[folder] += file.bytes if file.text.strip() else 0
        if file.lost_bytes and not file.text.strip():
            why = f"the files above it use up Codex's limit of {limit:,} bytes"
            loading.leave_out(name, why, file.lost_bytes)
        elif folder in above or not file.text.strip():
            loading.add(file)
        else:
            loading.leave_out(name, f"it loads only when Codex starts in or below {folder_name(folder)}")
            loading.deeper.append(file)
    loading.leave_out_present([join(folder, "CLAUDE.md") for folder in above], "Codex doesn't read CLAUDE.md")


def _within_limit(loading: Loading, name: str, path: str, folder: str, room: int, limit: int) -> ContextFile:
    text, (data, size), room = loading.text(path), loading.tree.stored(path), max(room, 0)
    lost, cut_line = size - room if data[room:].strip() else 0, None
    if lost:
        text, cut_line = data[:room].decode(errors="replace"), data.count(b"\n", 0, room) + 1
        shared = f", of which the files above it take {limit - room:,}" if room < limit else ""
        loading.report(
            ProblemKind.OVER_LIMIT,
            path,
            cut_line,
            name,
            f"{lost:,} bytes are past Codex's limit of {limit:,}{shared}{_growth(loading, path, folder)}",
            f"Started in {folder_name(folder)}, Codex silently drops the text from this line on.",
            "Shorten this file or one above it, or raise `project_doc_max_bytes` in .codex/config.toml.",
            lost_bytes=lost,
            doubtful=not _has_own_files(loading, folder),
        )
    at_start = folder in ancestors(loading.cwd)
    return ContextFile(
        path=path,
        found_as=name,
        kind=FileKind.INSTRUCTIONS,
        when=When.START if at_start else When.ON_DEMAND,
        why=f"it is in {folder_name(folder)}" if at_start else f"when Codex starts in {folder_name(folder)}",
        text=text,
        folders=(folder,),
        lost_bytes=lost,
        cut_line=cut_line,
    )


def _has_own_files(loading: Loading, folder: str) -> bool:
    """Whether Codex is set up for work in a folder. Many clients read AGENTS.md, so that is no sign."""
    paths = (path for each in ancestors(folder) for path in loading.tree.under(join(each, ".codex")))
    has_override = any(loading.tree.is_file(join(each, _NAMES[0])) for each in ancestors(folder))
    return has_override or any(not path.endswith(".md") or path.endswith(SKILL_FILE) for path in paths)


def _growth(loading: Loading, path: str, folder: str) -> str:
    """Words on the files above this one that the change has made larger."""
    earlier = (*loading.earlier.files, *loading.earlier.deeper) if loading.earlier else ()
    sizes = {file.path: file.bytes + file.lost_bytes for file in earlier}
    above = [file for file in (*loading.files.values(), *loading.deeper) if is_below(folder, file.folders[0])]
    growth = {file.path: file.bytes + file.lost_bytes - sizes.get(file.path, 0) for file in above}
    grown = (f"; {name} grew by {size:,}" for name, size in growth.items() if size > 0 and name != path)
    return "".join(grown) if loading.earlier else ""


def _add_named_files(config: SettingsFile, folder: str) -> None:
    """`folder` holds the settings file, and its paths count from there."""
    loading = config.loading
    if name := config.named_path(("model_instructions_file",), folder, STOPS):
        loading.add_instructions(name, "`model_instructions_file` puts it in place of Codex's own prompt")
    for key in ("experimental_compact_prompt_file", "model_catalog_json"):
        config.add_named((key,), folder, STOPS)


def _add_roles(config: SettingsFile, folder: str) -> set[str]:
    """Add the sub-agents that `[agents.NAME]` declares, and return the files that they name."""
    loading, files = config.loading, set()
    for role in config.table("agents"):
        at, file = ("agents", role), None
        if config.text(*at, "config_file"):
            name = config.named_path((*at, "config_file"), folder, _NO_SUB_AGENT)
            file = (
                SettingsFile.read(loading, name, _NO_SUB_AGENT, ProblemKind.DROPPED_DEFINITION)
                if name
                else None
            )
            files.add(name or "")
            if file is None:
                continue
        if description := config.text(*at, "description") or (file and file.text("description")):
            listing = (file or config).listing(ListingKind.SUB_AGENT, role, f"{config.path} declares it")
            add_listing(
                loading,
                listing._replace(
                    description=description, listed=description, text=listing.text if file else description
                ),
            )
        elif config.table(*at):
            problem = f"the role `{role}` has no `description`"
            config.complain(ProblemKind.DROPPED_DEFINITION, at, problem, _NO_SUB_AGENT, "Add one.")
    return files


def _add_sub_agents(loading: Loading, folder: str, declared: set[str]) -> None:
    kind = ProblemKind.DROPPED_DEFINITION
    shape = {"name!": str, "description!": str, "developer_instructions!": str}
    for name, _ in loading.walk(folder):
        is_own = name.endswith(".toml") and name not in declared
        config = SettingsFile.read(loading, name, _NO_SUB_AGENT, kind) if is_own else None
        if config and not config.report(kind, config.type_errors(shape), _NO_SUB_AGENT):
            loading.listings.append(
                config.listing(ListingKind.SUB_AGENT, config.text("name"), f"it is in {folder}")
            )
