"""`make soak`. It ends at the first false answer, with the seed that repeats the session."""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from benchmarks.measure import print_table
from tests.oracle import runs
from tests.oracle.faults import FAULTS

KINDS = ("steps", "faults", "whole", "regrouped", "skip", "repeat", "refer", "digest", "fold")


def fault_apart(name, seed, steps):
    """In a process of its own, and with mounts of its own where the fault needs them. None: not possible."""
    if FAULTS[name].needs_mounts and not runs.can_mount():
        return None
    options = ["--fault", name, "--seed", str(seed), "--fault-steps", str(steps)]
    argv = [*runs.IN_OWN_MOUNTS * FAULTS[name].needs_mounts, sys.executable, "-m", __package__, *options]
    return Counter(json.loads(subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout))


def main():
    parser = argparse.ArgumentParser(prog="make soak ARGS=", description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--fault-steps", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fault", choices=FAULTS, help="Only this one; prints JSON.")
    options = parser.parse_args()
    os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Soak", f"GIT_{role}_EMAIL": "soak@example.com"}
    if options.fault:
        print(json.dumps(runs.under_fault(options.fault, options.seed, options.fault_steps)))
        return

    rows = {"no fault": Counter()}
    with ProcessPoolExecutor() as workers:
        seeds = range(options.seed, options.seed + options.steps // runs.SESSION_STEPS)
        try:
            for counts in workers.map(runs.plain, seeds):
                rows["no fault"] += counts
                print(f"\r{rows['no fault']['steps']:,} steps", end="", file=sys.stderr)
        finally:
            workers.shutdown(cancel_futures=True)
    if options.fault_steps:
        rows |= {name: fault_apart(name, options.seed, options.fault_steps) for name in FAULTS}
        rows["16 sessions at once"] = runs.at_once(16, options.seed, options.fault_steps // 8)
    table = [
        [name, *(f"{counts[kind]:,}" if counts else "not run" for kind in KINDS)]
        for name, counts in rows.items()
    ]
    forms = [[form, f"{count:,}"] for form, count in rows["no fault"].most_common() if form not in KINDS]
    print_table("Kinds of marker and note, each checked", ["Kind", "Answers"], forms)
    print_table("No false answer, blocked call, hang or lost history", ["Run", *KINDS], table)


if __name__ == "__main__":
    main()
