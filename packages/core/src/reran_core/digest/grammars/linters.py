"""Type checkers, linters and formatters: tsc, ESLint, Biome, Ruff, mypy, golangci-lint and Prettier."""

import re

from reran_core.digest.log import Log, Report, any_of

_TSC_ERROR = re.compile(r"(?:\S[^:]*?(?:\(\d+,\d+\): |:\d+:\d+ - ))?error TS\d+: .+")


def read_tsc(log: Log) -> list[Report]:
    """TypeScript's compiler. All that it prints matters, so this only counts."""
    errors = log.where(_TSC_ERROR)
    # The pattern also matches under a task's label, and that stream must not count them again.
    log.protect_at(errors)
    return [Report("tsc", {"error(s)": len(errors)}, errors=len(errors))] if errors else []


_ESLINT_TOTALS = re.compile(r"✖ \d+ problems? \((\d{1,12}) errors?, (\d{1,12}) warnings?\)")


def read_eslint(log: Log) -> list[Report]:
    """ESLint's default format. All that it prints matters, so this only counts."""
    return [
        Report("eslint", {"error(s)": int(totals[1]), "warning(s)": int(totals[2])}, errors=int(totals[1]))
        for totals in log.find(_ESLINT_TOTALS).values()
    ]


_BIOME_CHECKED = re.compile(
    r"Checked (\d{1,12}) files? in \S+\. (?:No fixes applied|Fixed (\d{1,12}) files?)\."
)
_BIOME_FOUND = re.compile(r"Found (\d{1,12}) (error|warning)s?\.")


def read_biome(log: Log) -> list[Report]:
    """Biome. All that it prints matters, so this only counts."""
    reports = []
    for position, checked in log.find(_BIOME_CHECKED).items():
        counts = {
            f"{found[2]}(s)": int(found[1]) for found in log.after(position, 2).find(_BIOME_FOUND).values()
        }
        counts |= {"file(s) checked": int(checked[1]), "fixed": int(checked[2] or 0)}
        reports.append(Report("biome", counts, errors=counts.get("error(s)", 0)))
    return reports


_RUFF_VERDICT = any_of(
    "All checks passed!", r"Found (\d{1,12}) errors?(?:\.| \((\d{1,12}) fixed, (\d{1,12}) remaining\)\.)"
)
_RUFF_DIAGNOSTIC = any_of(r".+\.(?:pyi?|ipynb):\d+:\d+: [A-Z]+\d+ .+", r" *--> .+\.(?:pyi?|ipynb):\d+:\d+")


def read_ruff(log: Log) -> list[Report]:
    """ruff check. All that it prints matters, so this only counts."""
    reports = []
    for run, verdict in log.runs(None, _RUFF_VERDICT):
        if not verdict:
            continue
        found, fixed, remaining = verdict.groups()
        if not found:
            reports.append(Report("ruff", note="all checks passed", guessed=True))
        elif fixed or run.shows(_RUFF_DIAGNOSTIC):
            errors = int(remaining or found)
            reports.append(Report("ruff", {"error(s)": errors, "fixed": int(fixed or 0)}, errors=errors))
    return reports


_MYPY_VERDICT = any_of(
    r"Success: (no issues) found( in \d+ source files?)",
    r"Found (\d{1,12}) errors? in \d+ files? "
    r"\((?:checked \d+ source files?|(errors prevented) further checking)\)",
)


def read_mypy(log: Log) -> list[Report]:
    """mypy. All that it prints matters, so this only counts."""
    reports = []
    for verdict in log.find(_MYPY_VERDICT).values():
        clean, scope, errors, stopped = verdict.groups()
        if clean:
            reports.append(Report("mypy", note=clean + scope))
        else:
            note = "stopped early" if stopped else ""
            reports.append(Report("mypy", {"error(s)": int(errors)}, note=note, errors=int(errors)))
    return reports


_GOLANGCI_VERDICT = re.compile(r"(0) issues\.|([1-9]\d{0,11}) issues:")
_GOLANGCI_LINTER = re.compile(r"\* \w+: \d+")


def read_golangci(log: Log) -> list[Report]:
    """golangci-lint. All that it prints matters, so this only counts."""
    reports = []
    for position, verdict in log.find(_GOLANGCI_VERDICT).items():
        if verdict[1]:
            reports.append(Report("golangci-lint", note="no issues", guessed=True))
        elif log.after(position, 1).shows(_GOLANGCI_LINTER):
            reports.append(Report("golangci-lint", {"issue(s)": int(verdict[2])}, errors=int(verdict[2])))
    return reports


_PRETTIER_UNCHANGED = re.compile(r"\S.* \d+ms \(unchanged\)")


def read_prettier(log: Log) -> list[Report]:
    """prettier --write. The files that it changed stay."""
    unchanged = log.drop(_PRETTIER_UNCHANGED)
    return [Report("prettier", {"file(s) unchanged": unchanged})] if unchanged else []
