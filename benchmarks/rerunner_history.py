"""`rerunner diff` on the set-up commits of real repositories, with every block and warning listed.

    python -m benchmarks.rerunner_history CLONE... [--commits 50] [--skip 0]
    python -m benchmarks.rerunner_history CLONE... --rows history.tsv

A clone may be bare. The second form judges only the commits of a table with the columns `repository`,
`commit`, `expect` and `what`, and shows what agnix makes of each `fixes` row. Nothing in a clone is run.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.measure import print_table, verdict
from benchmarks.rerunner_diff import install_agnix
from reran_core.errors import UserError
from reran_core.git import GitError, git
from rerunner.report.build import build_report
from rerunner.report.escape import one_line
from rerunner.report.markdown import markdown
from rerunner.review.findings import Finding
from rerunner.review.review import Review, review_change

# Chosen without rerunner's loaders, so that a file which they miss still has its commits tried.
_SET_UP = (
    "**/CLAUDE.md", "**/AGENTS.md", "**/GEMINI.md", "**/SKILL.md", "**/.claude/**", "**/.claude-plugin/**",
    "**/.cursor/**", ".cursorrules", ".codex/**", ".agents/**", ".gemini/**", ".opencode/**",
    "opencode.json*", "**/.mcp.json", "**/hooks/hooks.json",
    ".github/copilot-instructions.md", ".github/instructions/**",
    ".github/agents/**", ".github/skills/**", ".github/hooks/**",
)  # fmt: skip
_COLUMNS = (
    "Commits",
    "Crashes",
    "Could not run",
    "Blocked",
    "Blocks",
    "Warnings",
    "Fixed",
    "Wording",
    "Unchanged",
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=50, help="from each, spread evenly over its history")
    parser.add_argument("--skip", type=int, default=0, help="shift the choice, for a fresh sample")
    parser.add_argument("--rows", type=Path)
    options = parser.parse_args()
    if options.rows:
        return _judge_rows(options.clones, options.rows)
    tallies = {_name(clone): _survey(clone, options.commits, options.skip) for clone in options.clones}
    tallies["All"] = sum(tallies.values(), Counter())
    rows = [[name, *(f"{tally[column]:,}" for column in _COLUMNS)] for name, tally in tallies.items()]
    print_table("Set-up commits", ["Repository", *_COLUMNS], rows)
    return int(tallies["All"]["Crashes"] > 0)


def _name(clone: Path) -> str:
    return clone.resolve().parent.name if clone.name in ("repo", ".git") else clone.resolve().name


def _review(clone: Path, commit: str) -> Review:
    return review_change(str(clone), git(clone, "rev-parse", f"{commit}^").decode().strip(), commit)


def _survey(clone: Path, wanted: int, skip: int) -> Counter[str]:
    paths = [f":(glob){pattern}" for pattern in _SET_UP]
    commits = git(clone, "rev-list", "--no-merges", "--min-parents=1", "HEAD", "--", *paths).decode().split()
    tally: Counter[str] = Counter()
    for commit in commits[skip :: max(len(commits) // wanted, 1)][:wanted]:
        tally["Commits"] += 1
        where = f"{_name(clone)} {commit[:10]}"
        try:
            review = _review(clone, commit)
            report = build_report(review)
            markdown(report, 65_535)
        except UserError as error:
            tally["Could not run"] += 1
            print(f"{where} COULD NOT RUN {one_line(str(error))}")
            continue
        except Exception:
            tally["Crashes"] += 1
            print(f"{where} CRASH\n{traceback.format_exc()}")
            continue
        for finding in report.findings:
            tally["Blocks" if finding.blocks else "Warnings"] += 1
            print(f"{where} {'BLOCK' if finding.blocks else 'warning'} {_described(finding)}", flush=True)
        tally.update(Blocked=int(review.blocked), Fixed=len(review.fixed), Wording=int(report.brief))
        if not review.relevant:
            tally["Unchanged"] += 1
            print(f"{where} UNCHANGED")
    return tally


def _described(finding: Finding) -> str:
    return one_line(f"{finding.id} {finding.place} {finding.message}", 400)


def _judge_rows(clones: Sequence[Path], table: Path) -> int:
    results = []
    for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t"):
        commit, expect = row["commit"], row["expect"]
        print(f"\n{row['repository']} {commit} {expect}: {row['what']}")
        if not (clone := next((each for each in clones if _has(each, commit)), None)):
            results.append([row["repository"], commit, expect, "no clone"])
            continue
        review = _review(clone, commit)
        report = build_report(review)
        print(f"  {report.verdict}: {one_line(report.summary)}")
        for label, findings in (
            ("brings", report.findings),
            ("fixes", review.secrets.mask_all(review.fixed)),
        ):
            print("".join(f"  {label} {_described(finding)}\n" for finding in findings), end="")
        if expect == "fixes":
            print("".join(f"  agnix no longer says {line}\n" for line in _agnix_fixes(clone, commit)), end="")
        # Whether a finding is the fault that the row means is for the reader of the lines above to say.
        met = {"fixes": bool(review.fixed), "warns": bool(report.findings), "passes": not report.blocked}
        results.append(
            [row["repository"], commit, expect, verdict(met[expect]) if expect in met else "read it"]
        )
    print_table("Known commits", ["Repository", "Commit", "Expected", "Result"], results)
    return int(any(result[-1] == verdict(False) for result in results))


def _has(clone: Path, commit: str) -> bool:
    try:
        return bool(git(clone, "rev-parse", "--verify", f"{commit}^{{commit}}"))
    except GitError:
        return False


def _agnix_fixes(clone: Path, commit: str) -> list[str]:
    """What agnix says of the commit's files before it, and not after."""
    changed = git(clone, "diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit).decode().split("\0")
    before, after = (_agnix(clone, side) for side in (f"{commit}^", commit))
    return [one_line(" ".join(each), 300) for each in sorted(before - after) if each[1] in changed]


def _agnix(clone: Path, commit: str) -> Counter[tuple[str, str, str]]:
    # A partial clone may lack its largest files.
    objects = (
        git(clone, "rev-list", "--objects", "--missing=print", f"{commit}^{{tree}}").decode().splitlines()
    )
    rows = (row.partition("\t") for row in git(clone, "ls-tree", "-rz", commit).decode().split("\0") if row)
    missing = {line[1:] for line in objects if line.startswith("?")}
    left_out = [f":(exclude,literal){path}" for about, _, path in rows if about.split()[2] in missing]
    archive = git(clone, "archive", commit, "--", ".", *left_out)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-xC", folder], input=archive, check=True)
        done = subprocess.run(
            [install_agnix(), "--format", "json", "."], cwd=folder, capture_output=True, text=True
        )
        found = json.loads(done.stdout.replace(f"{folder}/", ""))["diagnostics"]
    return Counter((each["rule"], each["file"].removeprefix("./"), each["message"]) for each in found)


if __name__ == "__main__":
    sys.exit(main())
