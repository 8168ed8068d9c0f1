"""Guards that parse and do nothing: the findings that several clients share."""

from collections.abc import Callable, Mapping

from reran_core.documents import KeyPath
from rerunner.setup.records import ProblemKind
from rerunner.setup.settings import SettingsFile
from rerunner.wording import quoted


def plain(name: str) -> str:
    """A name without what people get wrong in it: letter case, `-` and `_`."""
    return name.lower().replace("-", "").replace("_", "")


def report_idle(config: SettingsFile, at: KeyPath, problem: str, effect: str, remedy: str) -> None:
    if not config.loading.has_enough(ProblemKind.IDLE_GUARD, config.path):
        error = config.document.error(at, problem, remedy)
        config.report(ProblemKind.IDLE_GUARD, [error], effect)


def check_matched_names(
    config: SettingsFile, at: KeyPath, names: list[str], respell: Callable[[str], str | None]
) -> None:
    """Report each name in a hook's matcher that has a working spelling, unless that stands beside it."""
    for name in names:
        if (working := respell(name)) and working not in names:
            effect = f"{config.loading.client} never runs the hook for it."
            report_idle(
                config,
                at,
                f"the matcher {quoted([name])} matches nothing",
                effect,
                f"Write {quoted([working])}.",
            )


def check_ignored_keys(front: SettingsFile, meant: Mapping[str, str]) -> None:
    """Report frontmatter keys that look like a restriction, but that the client doesn't read.

    `meant` gives the working key for each `plain` spelling.
    """
    for key, value in front.table().items():
        working = meant.get(plain(key))
        if value and working and working not in front.table():
            effect = f"{front.loading.client} offers the {front.owner} as if this key weren't there."
            report_idle(
                front, (key,), f"the key {quoted([key])} is ignored here", effect, f"Use `{working}`."
            )
