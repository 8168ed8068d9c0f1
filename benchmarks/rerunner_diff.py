"""`rerunner diff` beside the linter agnix on eight real set-ups, on 80,000 files, and on 1,000 skills."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from benchmarks import trees
from benchmarks.measure import BIN, command, interleave, milliseconds, peak_memory, print_table, verdict
from reran_core.git import git
from reran_core.units import format_size

AGNIX = "agnix==0.59.3"
SETUPS = Path(__file__).resolve().parents[2] / "shared" / "setups"
ROUNDS = 15
MOST_TIMES_AGNIX = 4
MOST_SECONDS = 3
MOST_BYTES = 300_000_000

_DIFF = [str(BIN / "rerunner"), "diff"]
_SUITE = '[[task]]\nid = "a"\nprompt = "Write a.txt."\ncheck = "test -s a.txt"\n'
_STEP = """
## Step {number}

Look at what the project already does before you change it, and keep to the style that you find there.
The settings of this step are in `config/{name}.json`. Ask the user when two of them disagree.

```bash
git log --oneline -{number}
npm test
```
"""


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        # An installed package has its bytecode; a development environment may be told to write none.
        env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        env["PYTHONPYCACHEPREFIX"] = f"{scratch}/bytecode"
        met = [
            _beside_agnix(Path(scratch), env),
            _at_scale(Path(scratch), env),
            _marketplace(Path(scratch), env),
        ]
    return 0 if all(met) else 1


def _beside_agnix(scratch: Path, env: Mapping[str, str]) -> bool:
    if not SETUPS.is_dir():
        print("The real set-ups are not beside this checkout, so agnix is not timed.")
        return True
    agnix = install_agnix()
    rows, totals = [], [0.0, 0.0, 0.0]
    for archive in sorted(SETUPS.glob("*.tar.gz")):
        project = _changed_setup(archive, scratch)
        with_suite = _changed_setup(archive, scratch / "with-suite", _SUITE)
        work = {
            "ours": command(_DIFF, cwd=project, env=env, expect=b"+One more line."),
            "agnix": _lint(agnix, project),
            "with a suite": command(_DIFF, cwd=with_suite, env=env, expect=b"+One more line."),
        }
        medians = [timing.median for timing in interleave(work, rounds=ROUNDS).values()]
        totals = [total + median for total, median in zip(totals, medians, strict=True)]
        rows.append(_row(project.name.replace("__", "/"), *medians))
    header = ["Set-up", "rerunner diff", "agnix", "Ratio", "With a rerunner.toml", "Ratio"]
    print_table(f"Median of {ROUNDS} runs", header, [*rows, _row("All eight", *totals)])
    met = totals[0] <= MOST_TIMES_AGNIX * totals[1]
    print(f"\nAll eight as published, in at most {MOST_TIMES_AGNIX}× agnix's time: {verdict(met)}")
    return met


def _row(name: str, ours: float, agnix: float, with_suite: float) -> list[str]:
    published = [milliseconds(ours), milliseconds(agnix), f"{ours / agnix:.2f}×"]
    return [name, *published, milliseconds(with_suite), f"{with_suite / agnix:.2f}×"]


def install_agnix() -> Path:
    folder = trees.CACHE / AGNIX.replace("==", "-")
    if not (folder / "bin" / "agnix").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", AGNIX], check=True)
    return folder / "bin" / "agnix"


def _lint(agnix: Path, project: Path) -> Callable[[], None]:
    def run() -> None:
        done = subprocess.run([agnix, "."], cwd=project, stdin=subprocess.DEVNULL, capture_output=True)
        # It exits with 1 when it has findings.
        if done.returncode not in (0, 1) or not done.stdout:
            raise RuntimeError(f"agnix failed in {project}: {done.stderr[-2000:]!r}")

    return run


def _changed_setup(archive: Path, scratch: Path, suite: str = "") -> Path:
    scratch.mkdir(exist_ok=True)
    command(["tar", "xzf", archive], cwd=scratch)()
    project = scratch / archive.name.removesuffix(".tar.gz")
    if suite:
        (project / "rerunner.toml").write_text(suite)
    git(project, "init", "-q", "-b", "main")
    git(project, "add", "--force", ".")
    trees.commit_all(project)
    # Longer instructions would push pydantic-ai further past Codex's limit, and block.
    skills = sorted(path for path in project.glob(".*/skills/*/SKILL.md"))
    with open(next(iter(skills), project / "CLAUDE.md"), "a") as file:
        file.write("\nOne more line.\n")
    return project


def _at_scale(scratch: Path, env: Mapping[str, str]) -> bool:
    project = scratch / "large"
    git(scratch, "clone", "-q", "--shared", str(trees.repository(trees.LARGE)), str(project))
    folders = sorted(path.relative_to(project) for path in project.glob("src/*/*") if path.is_dir())
    patterns = [
        "**/*.js",
        "src/**",
        "**/module1*.js",
        "*.{js,ts}",
        *(f"{folder}/**" for folder in folders[:16]),
    ]
    files = {
        f"{folder}/{name}": "Keep it simple.\n" for folder in folders for name in ("CLAUDE.md", "AGENTS.md")
    }
    files |= {
        f".claude/rules/{n}.md": f'---\npaths: "{each}"\n---\nAdvice.\n' for n, each in enumerate(patterns)
    }
    files |= {
        f".cursor/rules/{n}.mdc": f"---\nglobs: {each}\n---\nAdvice.\n" for n, each in enumerate(patterns[:5])
    }
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    trees.commit_all(project)
    git(project, "mv", str(folders[1]), "src/moved")
    trees.commit_all(project)

    rows, met = [], True
    for name, head in (("Working tree", []), ("Two commits", ["--head", "HEAD"])):
        argv = [*_DIFF, "--base", "HEAD~1", *head]
        work = command(argv, cwd=project, env=env, expect=b"never loads now")
        seconds = interleave({name: work}, rounds=5)[name].median
        memory = peak_memory(argv, cwd=project, env=env)
        within = seconds < MOST_SECONDS and memory < MOST_BYTES
        rows.append([name, f"{seconds:.2f} s", format_size(memory), verdict(within)])
        met = met and within
    title = f"{trees.LARGE:,} files, {len(files)} of them rules and instructions; a folder is moved"
    print_table(title, ["Head", "Median", "Peak memory", f"Under {MOST_SECONDS} s and 300 MB"], rows)
    return met


def _marketplace(scratch: Path, env: Mapping[str, str]) -> bool:
    """Fifty plugins of twenty skills. Each skill has about 4 KB of text and a page of reference."""
    project, plugins = scratch / "marketplace", [f"plugin-{number}" for number in range(50)]
    entries = [{"name": name, "source": f"./plugins/{name}"} for name in plugins]
    files = {
        ".claude-plugin/marketplace.json": json.dumps(
            {"name": "all", "owner": {"name": "A"}, "plugins": entries}
        )
    }
    for plugin in plugins:
        files[f"plugins/{plugin}/.claude-plugin/plugin.json"] = json.dumps({"name": plugin})
        for name in (f"{plugin}-skill-{number}" for number in range(20)):
            folder = f"plugins/{plugin}/skills/{name}"
            steps = "".join(_STEP.format(name=name, number=number) for number in range(12))
            front = f"---\nname: {name}\ndescription: Use it to do the work of {name}.\n---\n"
            files[f"{folder}/SKILL.md"] = f"{front}Read [the notes](references/notes.md) first.\n{steps}"
            files[f"{folder}/references/notes.md"] = f"Notes on {name}.\n" * 20
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    git(project, "init", "-q", "-b", "main")
    trees.commit_all(project)
    (project / folder / "references/notes.md").unlink()

    rows, met = [], True
    for name, argv, expect in (("diff", _DIFF, b"dead-reference"), ("check", [_DIFF[0], "check"], b"PASSED")):
        seconds = interleave({name: command(argv, cwd=project, env=env, expect=expect)}, rounds=5)[
            name
        ].median
        memory = peak_memory(argv, cwd=project, env=env)
        within = seconds < MOST_SECONDS and memory < MOST_BYTES
        rows.append([name, f"{seconds:.2f} s", format_size(memory), verdict(within)])
        met = met and within
    print_table(
        "A marketplace of 1,000 skills",
        ["Command", "Median", "Peak memory", f"Under {MOST_SECONDS} s and 300 MB"],
        rows,
    )
    return met


if __name__ == "__main__":
    sys.exit(main())
