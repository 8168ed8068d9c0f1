"""A rule's `paths`: what Claude Code makes of them, and where that is not what was meant."""

import re

from rerunner.git import Tree
from rerunner.setup.definitions import check_block_end
from rerunner.setup.frontmatter import Frontmatter
from rerunner.setup.globs import Gitignore, expand_braces, split_commas
from rerunner.setup.loading import Loading
from rerunner.setup.records import FileKind, ProblemKind

_ALWAYS = "Claude Code loads the rule in every session, not just for the files meant."
_NEVER = "This pattern never loads the rule."
_SCOPE_KEY = re.compile(r"(?i)paths?|globs?|apply_?to")
_SCOPE_LINE = re.compile(r"(?im)^[ \t]*+(?:paths?|globs?)[ \t]*+:")
_MAX_LOOK_AHEAD = 4096


def rule_patterns(
    loading: Loading, path: str, front: Frontmatter, folder: str, kind: FileKind
) -> tuple[str, ...]:
    """The patterns that scope a rule, or none if it always loads. Mistakes in them are reported."""
    written = _texts(front.fields.get("paths"))
    patterns = expand_braces(part for text in written for part in split_commas(text))
    if all(_as_matched(pattern) in ("", "**") for pattern in patterns):
        patterns = []
    if kind is FileKind.RULE:
        if not written and _SCOPE_LINE.search(front.cut_off):
            check_block_end(loading, path, front, ProblemKind.RULE_FRONTMATTER)
        else:
            check_block_end(loading, path, front)
        if not written:
            _check_unscoped(loading, path, front)
        for pattern in patterns:
            _check_pattern(loading, path, front, folder, pattern)
    return tuple(patterns)


def rule_matches(tree: Tree, folder: str, patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(Gitignore(map(_as_matched, patterns), any_case=True).paths(tree, folder))


def _as_matched(pattern: str) -> str:
    return pattern.removesuffix("/**")


def _texts(value: object) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) and value.strip() else []


def _check_unscoped(loading: Loading, path: str, front: Frontmatter) -> None:
    # A rule in a folder's own .claude is kept to that folder anyway, which may be all that it asks for.
    folder = path.rpartition("/.claude/rules/")[0].rpartition("/")[2]
    is_kept_there = bool(folder) and _texts(front.fields.get("globs")) == [f"{folder}/**"]

    def report(
        line: int, message: str, remedy: str, kind: ProblemKind = ProblemKind.RULE_FRONTMATTER
    ) -> None:
        loading.report(kind, path, line, "scope", message, _ALWAYS, remedy, doubtful=is_kept_there)

    if front.error:
        message = f"the frontmatter can't be read: {front.error.problem}"
        if _SCOPE_LINE.search(front.source or ""):
            report(front.error_line, message, 'Put each pattern in quotes, as in `- "**/*.ts"`.')
        else:
            effect, remedy = "Claude Code ignores the frontmatter.", "Correct it, or remove it."
            loading.report(ProblemKind.FRONTMATTER, path, front.error_line, "yaml", message, effect, remedy)
    elif front.source is None:
        opening = front.body[:_MAX_LOOK_AHEAD].lstrip()
        if opening.startswith("---") and _SCOPE_LINE.search(opening[3:].partition("\n---")[0]):
            if front.body.startswith("---"):
                report(1, "the frontmatter is never closed", "Put a line of `---` before and after it.")
            else:
                report(1, "the frontmatter doesn't start the file", "Make `---` the very first characters.")
    elif front.fields.get("paths") not in (None, "", []):
        report(front.line_of("paths"), "`paths` holds no patterns", "Write a list of patterns in quotes.")
    elif not front.is_on("alwaysApply"):
        for key, value in front.fields.items():
            if key == "paths":
                remedy = "List the patterns, or remove the key."
                report(front.line_of(key), "`paths` is empty", remedy, ProblemKind.FRONTMATTER)
            elif _SCOPE_KEY.fullmatch(key) and set(_texts(value)) - {"*", "**", "**/*"}:
                report(front.line_of(key), f"Claude Code doesn't read `{key}`", "Rename the key to `paths`.")


def _check_pattern(loading: Loading, path: str, front: Frontmatter, folder: str, pattern: str) -> None:
    if pattern.startswith("./"):
        problem, remedy = "starts with `./`, which no path does", "Remove the `./`."
    elif "\n" in pattern:
        problem, remedy = (
            "is read as one pattern, line breaks and all",
            "Write a list, with `- ` on each line.",
        )
    elif "[" not in pattern or rule_matches(loading.tree, folder, (pattern,)):
        return
    elif pattern.startswith("[") and "*" in pattern.partition("]")[0]:
        problem, remedy = (
            "is read as one pattern, brackets and all",
            "Put each pattern of the list in quotes.",
        )
    elif pattern.count("[") > pattern.count("]"):
        problem, remedy = "has a `[` that is never closed", "Close it, or remove it."
    elif rule_matches(loading.tree, folder, (re.sub(r"[\[\]]", "?", pattern),)):
        problem, remedy = "has brackets, which stand for one character", "Write `?` for each bracket."
    else:
        return
    source = front.source or ""
    at = source.find(pattern)
    line = source.count("\n", 0, at) + 2 if at >= 0 else front.line_of("paths")
    loading.report(
        ProblemKind.RULE_FRONTMATTER, path, line, pattern, f"`{pattern}` {problem}", _NEVER, remedy
    )
