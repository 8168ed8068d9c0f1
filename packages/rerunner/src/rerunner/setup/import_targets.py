"""Following one `@path` to its file, and saying what is wrong when it leads to none."""

import posixpath
import re

from rerunner.git import Fault, join
from rerunner.setup.imports import Mention, is_prose, looks_like_path
from rerunner.setup.loading import Loading
from rerunner.setup.records import Agent, ProblemKind

_TRAILING_MARKS = ".,:;?!)]}"


def follow(loading: Loading, importer: str, folder: str, mention: Mention) -> tuple[str, str] | None:
    """The name and real path of the file that a mention names, counted from `folder`."""
    trimmed = mention.target.rstrip(_TRAILING_MARKS)
    trims = loading.agent is Agent.CLAUDE_CODE
    for target in dict.fromkeys([mention.target, trimmed] if trims else [mention.target]):
        name = _locate(loading, folder, target)
        if name and (path := loading.file(name)):
            if target[0].isascii():
                return name, path
            why, remedy = "Claude Code takes no path that starts with this letter", f"Write @./{target}."
            report_not_loaded(loading, importer, mention.line, path, why, remedy)
            return None
    if mention.in_prose and trimmed and is_prose(importer):
        _explain(loading, importer, folder, mention._replace(target=trimmed))
    return None


def report_not_loaded(loading: Loading, importer: str, line: int, path: str, why: str, remedy: str) -> None:
    loading.leave_out(path, why)
    message, effect = f"{path} is imported, but {why}", f"{loading.client} goes on without it."
    loading.report(ProblemKind.IMPORT_NOT_LOADED, importer, line, path, message, effect, remedy)


def report_cycle(loading: Loading, importer: str, line: int, path: str) -> None:
    message = f"importing {path} leads back to this file"
    effect = f"{loading.client} stops at the repeat."
    loading.report(ProblemKind.IMPORT_CYCLE, importer, line, path, message, effect, "Remove this import.")


def _locate(loading: Loading, folder: str, target: str) -> str | None:
    """None for a place outside the repository."""
    if target.startswith("~/"):
        return None
    root = loading.tree.root.rstrip("/") + "/"
    # As in the clients, `..` is taken out before any link is followed.
    absolute = posixpath.normpath(posixpath.join(root, folder, target)) + "/"
    return absolute[len(root) : -1] if absolute.startswith(root) else None


def _explain(loading: Loading, importer: str, folder: str, mention: Mention) -> None:
    target, line = mention.target, mention.line
    name = _locate(loading, folder, target)
    if name is None:
        # `@/components/button` is a bundler's alias.
        if not target.startswith("/") or target.endswith(".md"):
            why, remedy = (
                "it lies outside the repository",
                "Move it into the repository, if all should have it.",
            )
            message = f"@{target} was not followed: {why}"
            effect = f"{loading.client} skips it, or loads what differs from one machine to the next."
            loading.report(ProblemKind.IMPORT_NOT_LOADED, importer, line, target, message, effect, remedy)
        return
    found = loading.tree.resolve(name)
    effect = f"{loading.client} goes on without it, and tells no one."
    run_on = re.match(r".+?\.md(?=[^\w./-])", target)
    meant = _locate(loading, folder, run_on[0]) if run_on else name
    if meant and loading.tree.is_file(meant):
        message = f"the mark that follows it is read as part of the import of {meant}"
        remedy = "Put a space or a line break after the file's name."
        kind = ProblemKind.IMPORT_NOT_LOADED if run_on else ProblemKind.BROKEN_IMPORT
        loading.report(kind, importer, line, meant, message, effect, remedy)
        return
    if found.fault is not Fault.MISSING or loading.has_enough(ProblemKind.BROKEN_IMPORT, importer):
        return
    first = target.partition("/")[0]
    has_folder = loading.tree.is_folder(join(folder, first)) or loading.tree.is_folder(first)
    if name not in loading.once_imported and not looks_like_path(target, first_folder_exists=has_folder):
        return
    if loading.is_ignored(name):
        loading.leave_out(name, "it is git-ignored, so it loads only where someone has made it")
        return
    message = f"@{target} imports {name}, which does not exist"
    remedy = (
        _likely_file(loading, folder, name) or "Correct the path, or put it in backticks if it is no import."
    )
    loading.report(ProblemKind.BROKEN_IMPORT, importer, line, target, message, effect, remedy)


def _likely_file(loading: Loading, folder: str, name: str) -> str | None:
    base = posixpath.basename(name).lower()
    alike = [
        p for p in loading.tree.containing(base) if posixpath.basename(p).lower() in (base, f"{base}.md")
    ]
    if len(alike) != 1:
        return None
    relative = posixpath.relpath(f"/{alike[0]}", f"/{folder}")
    return f"Did you mean @{relative}? Paths count from the importing file, and letter case counts."
