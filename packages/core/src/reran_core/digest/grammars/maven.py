"""Maven."""

import re
from collections import Counter

from reran_core.digest.log import Log, Report, any_of

_TRANSFER = re.compile(r"(?:\[INFO\] )?Download(?:ing|ed) from [\w.-]+: \S+(?: \(.+\))?")
_VERDICT = re.compile(r"\[INFO\] BUILD (SUCCESS|FAILURE)")
_TOTALS = re.compile(
    r"\[[A-Z]+\] Tests run: (\d{1,9}), Failures: (\d{1,9}), Errors: (\d{1,9}), Skipped: (\d{1,9})"
)
_NOISE = any_of(
    r"\[INFO\](?: -+| Scanning for projects\.\.\.| Finished at: \S+| Copying \d+ resources?.*)?",
    r"\[INFO\] (?:skip non existing resourceDirectory|Nothing to compile|Compiling \d+ source) .+",
    r"\[INFO\] Tests run: \d+, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: .+",
)
_HEADING = re.compile(r"\[INFO\] (?:--- .+ ---|Running [\w.$]+)")


def read_maven(log: Log) -> list[Report]:
    verdicts = log.names(_VERDICT)
    if not log.drop(_TRANSFER) and not verdicts:
        return []
    counts: Counter[str] = Counter()
    for totals in log.find(_TOTALS).values():
        run, failures, errors, skipped = map(int, totals.groups())
        counts.update(passed=run - failures - errors - skipped, failed=failures + errors, skipped=skipped)
    log.drop(_NOISE)
    log.drop_headings(_HEADING)
    broken = verdicts.count("FAILURE")
    note = "build failed" if broken else "build finished" if verdicts else "no final summary"
    return [Report("maven", counts, note=note, errors=max(counts["failed"], broken))]
