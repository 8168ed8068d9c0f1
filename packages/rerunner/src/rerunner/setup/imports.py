"""Following an `@path` import to its file, and saying what is wrong when it leads to none."""

import posixpath
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from rerunner.git import PathFault, Tree, join
from rerunner.setup.loading import Loading
from rerunner.setup.records import ContextFile, FileKind, ProblemKind

PROSE_EXTENSIONS = frozenset({".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst", ".adoc"})
# After a dot these are a file's type, and hardly a domain, a method or part of a library's name.
_FILE_EXTENSIONS = PROSE_EXTENSIONS | {".json", ".yaml", ".yml", ".toml", ".py", ".ts", ".tsx", ".sql"}
_BARE_FILES = frozenset({"README", "CONTRIBUTING", "CHANGELOG", "Makefile", "Dockerfile"})
_USUAL_FOLDERS = frozenset({"src", "lib", "doc", "docs", "test", "tests", "scripts", "packages", "apps"})
_MODULE_SETTINGS = re.compile(
    r"(?:^|/)(?:[jt]sconfig[\w.-]*\.json|package\.json|deno\.jsonc?|\.babelrc|[\w.-]+\.config\.[cm]?[jt]s)$"
)
_AN_EXAMPLE = re.compile(
    r"(?i)\b(?:e\.g|examples?|such as|like|syntax|never|not|don't|avoid)\b[^.;]{0,60}\W*$"
)
TRAILING_MARKS = ".,:;?!)]}"
_SILENT = "{} goes on without it, and tells no one."


class ImportMention(NamedTuple):
    """An `@target` in a text. It is an import only if the target is a file."""

    target: str
    line: int
    in_prose: bool = True  # else the client finds it only by accident


def is_prose(path: str) -> bool:
    return posixpath.splitext(path)[1].lower() in PROSE_EXTENSIONS


def looks_like_path(target: str, *, first_folder_exists: bool) -> bool:
    """Whether `@target`, which names no file, was meant to. Handles, packages and annotations were not."""
    if re.search(r"""[<>{}*$|"'`=@]|\.\.\.|…|path/to/|://""", target) or target.endswith("/"):
        return False
    names = target.split("/")
    extension = posixpath.splitext(target)[1]
    if names[0] in (".", "..") or extension.lower() == ".md" or target in _BARE_FILES:
        return len(names) > 1 or bool(target.strip("."))
    if len(names) > 1 and (first_folder_exists or names[0] in _USUAL_FOLDERS or target.startswith(".")):
        return bool(re.fullmatch(r"\.[a-z][a-z0-9]*", extension))
    # Three names could be a file inside a scoped package.
    return extension in (_FILE_EXTENSIONS if len(names) < 3 else PROSE_EXTENSIONS)


def follow(
    loading: Loading,
    importer: str,
    folder: str,
    mention: ImportMention,
    *,
    trims_marks: bool = False,
    escapes_spaces: bool = False,
) -> tuple[str, str] | None:
    """The name and real path of the file that a mention names, counted from `folder`.

    `trims_marks` is for a client that also tries the name without the punctuation that follows it, and
    `escapes_spaces` for one that reads a backslash and a space as a space in the name.
    """
    trimmed = mention.target.rstrip(TRAILING_MARKS)
    for target in dict.fromkeys([mention.target, trimmed] if trims_marks else [mention.target]):
        name = _locate(loading, folder, target)
        if name and (found := loading.find(name)).is_file:
            return name, found.path
    if mention.in_prose and trimmed and is_prose(importer):
        if rest := _rest_of_name(loading, importer, folder, mention.target):
            whole = mention.target + rest
            message, effect = f"the import of {whole} ends at the space", _SILENT.format(loading.client)
            escaped = whole.replace(" ", "\\ ")
            remedy = f"Write `@{escaped}`." if escapes_spaces else "Give the file a name without a space."
            loading.report(ProblemKind.BROKEN_IMPORT, importer, mention.line, whole, message, effect, remedy)
        else:
            _report_unfollowed(loading, importer, folder, mention._replace(target=trimmed))
    return None


def add_with_imports(
    loading: Loading, top: ContextFile, find_mentions: Callable[[str], Iterable[ImportMention]], max_hops: int
) -> None:
    """Load a file whole, and what it imports, for a client that expands imports in place."""
    nearest: dict[str, int] = {}

    def add(file: ContextFile, chain: tuple[str, ...]) -> None:
        # The client expands a file each time it is imported; only a shorter way to it can bring more.
        if nearest.get(file.found_as, max_hops + 1) <= len(chain):
            return
        nearest[file.found_as], chain = len(chain), (*chain, file.path)
        text = loading.text(file.path)
        loading.add(file._replace(text=text))
        for mention in find_mentions(text):
            found = follow(loading, file.path, posixpath.dirname(file.found_as), mention)
            if found is None:
                continue
            name, path = found
            if path in chain:
                report_cycle(loading, file.path, mention.line, path)
            elif len(chain) > max_hops:
                why, remedy = f"it is more than {max_hops} imports away", "Import it from an earlier file."
                report_not_loaded(loading, file.path, mention.line, path, why, remedy)
            else:
                why, kind = f"{file.path} imports it", FileKind.IMPORT
                add(top._replace(path=path, found_as=name, kind=kind, why=why, imported_by=file.path), chain)

    add(top, ())


def report_not_loaded(loading: Loading, importer: str, line: int, path: str, why: str, remedy: str) -> None:
    loading.leave_out(path, why)
    message, effect = f"{path} is imported, but {why}", f"{loading.client} goes on without it."
    loading.report(ProblemKind.IMPORT_NOT_LOADED, importer, line, path, message, effect, remedy)


def report_cycle(loading: Loading, importer: str, line: int, path: str) -> None:
    message = f"importing {path} leads back to this file"
    effect = f"{loading.client} stops at the repeat."
    loading.report(ProblemKind.IMPORT_CYCLE, importer, line, path, message, effect, "Remove this import.")


def _locate(loading: Loading, folder: str, target: str) -> str | None:
    """The path from the repository's root that a target names, or None if it lies outside."""
    if target.startswith("~/"):
        return None
    root = loading.tree.root.rstrip("/") + "/"
    # As in the clients, `..` is taken out before any link is followed.
    absolute = posixpath.normpath(posixpath.join(root, folder, target)) + "/"
    return absolute[len(root) : -1] if absolute.startswith(root) else None


def _rest_of_name(loading: Loading, importer: str, folder: str, target: str) -> str | None:
    """What follows the target in the text, if the two together name a file: ` notes.md` after `@team`."""
    name = _locate(loading, folder, target)
    rests = (path[len(name) :] for path in loading.tree.starting_with(f"{name} ")) if name else ()
    return next((rest for rest in rests if f"@{target}{rest}" in loading.text(importer)), None)


def _report_unfollowed(loading: Loading, importer: str, folder: str, mention: ImportMention) -> None:
    """Report a mention that loads nothing, if it was meant as an import."""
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
    effect = _SILENT.format(loading.client)
    run_on = re.match(r".+?\.md(?=[^\w./-])", target)
    meant = _locate(loading, folder, run_on[0]) if run_on else name
    if meant and loading.tree.is_file(meant):
        message = f"the mark that follows it is read as part of the import of {meant}"
        remedy = "Put a space or a line break after the file's name."
        kind = ProblemKind.IMPORT_NOT_LOADED if run_on else ProblemKind.BROKEN_IMPORT
        loading.report(kind, importer, line, meant, message, effect, remedy)
        return
    if found.fault is not PathFault.MISSING or loading.has_enough(ProblemKind.BROKEN_IMPORT, importer):
        return
    first = target.partition("/")[0]
    has_folder = loading.tree.is_folder(join(folder, first)) or loading.tree.is_folder(first)
    earlier = loading.earlier.files if loading.earlier else ()
    was_imported = any(file.imported_by and file.found_as == name for file in earlier)
    if not was_imported and (
        not looks_like_path(target, first_folder_exists=has_folder) or _is_module(loading.tree, target)
    ):
        return
    if loading.is_ignored(name):
        loading.leave_out(name, "it is git-ignored, so it loads only where someone has made it")
        return
    message = f"@{target} imports {name}, which does not exist"
    likely = _likely_file(loading, folder, name)
    remedy = likely or "Correct the path, or put it in backticks if it is no import."
    is_known = bool(likely) or loading.tree.is_file(f"{name}.md")
    doubtful = not was_imported and _may_be_no_import(loading.text(importer), mention, is_known=is_known)
    loading.report(
        ProblemKind.BROKEN_IMPORT, importer, line, target, message, effect, remedy, doubtful=doubtful
    )


def _may_be_no_import(text: str, mention: ImportMention, *, is_known: bool) -> bool:
    """Inside a sentence, it may be an example, or name code in some other way."""
    line = "".join(text.split("\n")[mention.line - 1 : mention.line])
    before = line.partition(f"@{mention.target}")[0]
    is_in_sentence = bool(re.search(r"[^\W\d]", before))
    return bool(_AN_EXAMPLE.search(before)) or (
        is_in_sentence and not is_known and not is_prose(mention.target)
    )


def _is_module(tree: Tree, target: str) -> bool:
    """Whether the code imports by such a name: through an alias, or from a package of that scope."""
    scope, slash, _ = target.partition("/")
    if not slash or is_prose(target):
        return False
    named = re.compile(rf"""["'`]@(?:{re.escape(scope)}[/"'`]|\*")""".encode(errors="replace"))
    files = {
        path for word in ("config", "package.json", "deno.json", "babelrc") for path in tree.containing(word)
    }
    return any(named.search(tree.read(path) or b"") for path in files if _MODULE_SETTINGS.search(path))


def _likely_file(loading: Loading, folder: str, name: str) -> str | None:
    base = posixpath.basename(name).lower()
    alike = [
        p for p in loading.tree.containing(base) if posixpath.basename(p).lower() in (base, f"{base}.md")
    ]
    if len(alike) != 1:
        return None
    relative = posixpath.relpath(f"/{alike[0]}", f"/{folder}")
    return f"Did you mean @{relative}? Paths count from the importing file, and letter case counts."
