"""A hit beside Turborepo's, what packages, watching and tracing cost, and the memory for a 1 GB log."""

import argparse
import contextlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import trees
from benchmarks.against_release import CHECKOUT, RELEASE, install, released_packages
from benchmarks.measure import BIN, command, interleave, milliseconds, peak_memory, print_table, verdict
from cached_run.refusals import LARGEST_SEARCHED_LOG
from reran_core.git import git
from reran_core.units import format_size

TURBO_VERSION = "2.11.14"
ROUNDS = {trees.SMALL: 30, trees.LARGE: 7}
INSTALLED_FILES = 40_000
TEST_FILES, FILE_CALLS = 100, 100_000
MOST_FOR_WATCHING = 0.02
MOST_MEMORY = 100 * 10**6

_PROJECT = {
    "package.json": {
        "name": "tree",
        "packageManager": "npm@10.0.0",
        "scripts": {"check": "echo checked"},
    },
    "package-lock.json": {"name": "tree", "lockfileVersion": 3, "packages": {"": {"name": "tree"}}},
    "turbo.json": {"tasks": {"check": {}}},
    "cached-run.config.json": {"commands": ["npm run check"], "ttl": "1h"},
}
_LINE = "PASS src/part1/module17.test.js > adds two numbers (3 ms)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only-installed", action="store_true")
    only_installed = parser.parse_args().only_installed
    with tempfile.TemporaryDirectory() as scratch:
        # An installed program has its bytecode; a checkout only if Python may write it.
        env = {
            "PATH": os.environ["PATH"],
            "HOME": scratch,
            "LANG": "C.UTF-8",
            "PYTHONPYCACHEPREFIX": f"{scratch}/bytecode",
        }
        env |= {
            "TURBO_TELEMETRY_DISABLED": "1",
            "TURBO_NO_UPDATE_NOTIFIER": "1",
            "npm_config_update_notifier": "0",
        }
        _time_installed(Path(scratch), env)
        if not only_installed:
            _time_hits(Path(scratch), env)
            _time_watching(Path(scratch), env)
            _time_tracing(Path(scratch), env)
            _measure_memory(Path(scratch), env)


def _time_installed(scratch: Path, env: dict[str, str]) -> None:
    """Each version has a cache of its own in one project, whose check takes a second."""
    versions = {"old": released_packages(scratch), "new": CHECKOUT / "packages"}
    with _project(trees.SMALL, scratch) as tree:
        (tree / "cached-run.config.json").write_text(json.dumps({"commands": ["sleep *"], "ttl": "1h"}))
        _install_packages(tree / "node_modules")
        # The files grow old enough for the stat cache.
        time.sleep(3)
        # Asked for names alone, `find` would look at no file.
        work = {
            "find": command(["find", "node_modules", "-newer", "package.json", "-mtime", "+1"], cwd=tree),
            "names": command(["find", "node_modules"], cwd=tree),
            "bare": command(["sleep", "1"], cwd=tree),
        }
        for name, packages in versions.items():
            run: list[str | Path] = [install(scratch / name, packages), "-m", "cached_run", "run"]
            own = {**env, "CACHED_RUN_CACHE_DIR": str(scratch / f"{name}-cache")}
            work[f"{name} miss"] = command([*run, "--force", "sleep", "1"], cwd=tree, env=own)
            work[f"{name} miss"]()
            work[f"{name} hit"] = command(
                [*run, "sleep", "1"], cwd=tree, env=own, expect=b"cached-run: cached"
            )
        took = {name: timing.median for name, timing in interleave(work, rounds=11).items()}
        quick = command([*run, "sleep", "0"], cwd=tree, env=own)
        just_runs = quick() == quick() == b""
    limits = {
        "A hit": (took["old hit"], took["new hit"], took["old hit"] + 2 * took["find"]),
        "What a miss adds": tuple(took[f"{name} miss"] - took["bare"] for name in ("old", "new", "old")),
    }
    rows = [[name, *map(milliseconds, each), verdict(each[1] <= each[2])] for name, each in limits.items()]
    print_table(
        f"With {INSTALLED_FILES:,} installed files, median", ["Work", RELEASE, "Now", "At most", ""], rows
    )
    print(f"\n`find` takes {milliseconds(took['find'])}, and {milliseconds(took['names'])} for names alone.")
    print(f"A check that is quicker than the scan just runs: {verdict(just_runs)}")


def _install_packages(modules: Path) -> None:
    """The shape of a real `node_modules`: eight files to a folder, and eighty to a package."""
    for number in range(INSTALLED_FILES):
        folder = modules / f"package{number // 80}" / ("" if number % 80 < 8 else f"part{number // 8 % 10}")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"module{number % 8}.js").touch()


def _time_hits(scratch: Path, env: dict[str, str]) -> None:
    modules = trees.npm_tool("turbo", TURBO_VERSION)
    binary = next(file for file in modules.glob("**/bin/turbo") if file.parents[1].name != "turbo")
    calls: dict[str, tuple[list[str | Path], bytes]] = {
        "cached-run": ([BIN / "cached-run", "run", "--", "npm", "run", "check"], b"cached-run: cached"),
        "turbo": ([modules / ".bin" / "turbo", "run", "check"], b"cache hit"),
        "binary": ([binary, "run", "check"], b"cache hit"),
    }
    rows = []
    for files, rounds in ROUNDS.items():
        with _project(files, scratch) as tree:
            for argv, _ in calls.values():
                command(argv, cwd=tree, env=env)()
            work = {name: command(argv, cwd=tree, env=env, expect=hit) for name, (argv, hit) in calls.items()}
            ours, turbo, bare = (timing.median for timing in interleave(work, rounds=rounds).values())
        rows.append(
            [
                f"{files:,}",
                *map(milliseconds, (ours, bare)),
                f"{ours / bare:.2f}",
                milliseconds(turbo),
                f"{ours / turbo:.2f}",
            ]
        )
    header = ["Files", "cached-run", "turbo's binary", "Ratio", "turbo from npm", "Ratio"]
    print_table(f"A cache hit, median; Turborepo {TURBO_VERSION}", header, rows)


def _time_watching(scratch: Path, env: dict[str, str]) -> None:
    """A miss with and without watching for a look at git, and the bare check."""
    check = ["sh", "-c", "cat src/*.js >/dev/null; sleep 5"]
    with _project(trees.SMALL, scratch) as tree:
        rules = [{"command": "sh -c * unwatched", "git": False}, "sh -c *"]
        (tree / "cached-run.config.json").write_text(json.dumps({"commands": rules}))
        run: list[str | Path] = [BIN / "cached-run", "run", "--force", "--", *check]
        lines: dict[str, Sequence[str | Path]] = {
            "bare": check,
            "unwatched": [*run, "unwatched"],
            "watched": run,
        }
        work = {name: command(argv, cwd=tree, env=env) for name, argv in lines.items()}
        bare, unwatched, watched = (timing.median for timing in interleave(work, rounds=5).values())
    share = (watched - unwatched) / bare
    outcome = f"{share:.1%} (under {MOST_FOR_WATCHING:.0%}: {verdict(share < MOST_FOR_WATCHING)})"
    rows = [
        ["Watching", milliseconds(watched - unwatched), outcome],
        ["All of cached-run", milliseconds(watched - bare), f"{watched / bare - 1:.1%}"],
    ]
    print_table(
        f"What a miss adds to a five-second check, {trees.SMALL:,} files", ["Part", "Time", "Share"], rows
    )


def _time_tracing(scratch: Path, env: dict[str, str]) -> None:
    """Misses with and without the tracer: of small tests, and of a check that only asks after files."""
    project = scratch / "traced"
    project.mkdir()
    for number in range(TEST_FILES):
        tests = (f"def test_{each}():\n    assert sum(range(100_000))\n" for each in range(10))
        (project / f"test_{number}.py").write_text("".join(tests))
    (project / "ask.py").write_text(f"import os\nfor _ in range({FILE_CALLS}):\n    os.stat('/usr')\n")
    checks = {
        f"pytest, {TEST_FILES * 10:,} small tests": [str(BIN / "pytest"), "-q"],
        f"{FILE_CALLS:,} calls of `stat`": [str(BIN / "python"), "ask.py"],
    }
    rules = [{"command": "env TRACE=0 **", "trace": False}, "env TRACE=1 **"]
    (project / "cached-run.config.json").write_text(json.dumps({"commands": rules}))
    run = [str(BIN / "cached-run"), "run", "--force", "env"]
    rows = []
    for name, check in checks.items():
        work = {each: command([*run, f"TRACE={each}", *check], cwd=project, env=env) for each in "01"}
        without, traced = (timing.median for timing in interleave(work, rounds=5).values())
        rows.append([name, milliseconds(without), milliseconds(traced), f"{traced / without:.2f}"])
    print_table("What tracing costs a miss, median", ["Check", "Untraced", "Traced", "Ratio"], rows)


@contextlib.contextmanager
def _project(files: int, scratch: Path) -> Iterator[Path]:
    """A clone, since both tools write to the project. Turborepo is quickest on a clean, settled checkout."""
    tree = scratch / "tree"
    git(scratch, "clone", "-q", "--shared", str(trees.repository(files)), str(tree))
    try:
        for name, content in _PROJECT.items():
            (tree / name).write_text(json.dumps(content))
        trees.commit_all(tree)
        command(
            ["sh", "-c", "sleep 1.1; git update-index -q --really-refresh --force-write-index"], cwd=tree
        )()
        yield tree
    finally:
        shutil.rmtree(tree)


def _measure_memory(scratch: Path, env: dict[str, str]) -> None:
    project = scratch / "noisy"
    project.mkdir()
    (project / "cached-run.config.json").write_text(json.dumps({"commands": ["sh noise.sh *"]}))
    (project / "noise.sh").write_text(f"yes '{_LINE}' | head -c $1\n")
    run, largest = [str(BIN / "cached-run"), "run"], ["sh", "noise.sh", str(LARGEST_SEARCHED_LOG)]
    peaks = {"1 GB, not stored": peak_memory([*run, "sh", "noise.sh", str(10**9)], cwd=project, env=env)}
    peaks["The largest that is stored, miss"] = peak_memory([*run, *largest], cwd=project, env=env)
    command([BIN / "cached-run", "explain", *largest], cwd=project, env=env, expect=b"result:  hit")()
    peaks["The same, hit"] = peak_memory([*run, *largest], cwd=project, env=env)
    peaks["The same, replay"] = peak_memory([*run, "--replay", *largest], cwd=project, env=env)
    peaks["2 MB, the largest that is digested"] = peak_memory(
        [*run, "sh", "noise.sh", str(2**21)], cwd=project, env=env
    )
    rows = [[name, format_size(peak), verdict(peak < MOST_MEMORY)] for name, peak in peaks.items()]
    print_table("Peak memory of cached-run", ["Log", "Memory", f"Under {format_size(MOST_MEMORY)}"], rows)


if __name__ == "__main__":
    main()
