"""Whatever is done to a repository and around it, a hit of cached-run equals a fresh run.

For a long walk: python -m tests.support.random_walk --steps 20000
"""

import argparse
import json
import os
import random
import shlex
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from reran_core.dispatch.protocol import CACHED_SUMMARY
from tests.support.cached_session import CachedSession
from tests.support.checked_project import CheckedProject
from tests.support.repo import BIN, Repo

STEPS_IN_A_REPOSITORY = 250

# Prints all that can be seen of some paths: names, kinds, modes, contents and link targets.
_SHOW = r"""show() {
  skip="( -name .git -o -name .cache -o -name coverage -o -name .claude ) -prune -o"
  { find "$@" $skip -print
    find "$@" $skip -type f -perm -100 -print -o -type l -exec readlink {} +
    find -L "$@" $skip -type f -exec grep -H '' {} +
  } 2>&1 | LC_ALL=C sort
}
"""
SITE = ".venv/lib/python3.12/site-packages"
# cached-run doesn't read these, so it has to learn from the project and the run what a check looks at.
CHECKS = {
    "content": 'show .; echo "$MODE" >&2; ! grep -qs 1 a',
    # `find` may go by times, so only this one hits under a trace after a file was saved again.
    "read": "cat a b .env README.md src/* lib/* packages/*/f 2>&1",
    "head": "git rev-parse HEAD; git branch --show-current; git -C lib rev-parse HEAD",
    "refs": "git for-each-ref; git describe --tags --always",
    "index": "git ls-files --stage; git diff --cached --name-status",
    "tags": "ls .git/refs/tags" if sys.platform == "linux" else "git tag",
    "cover": 'mkdir -p coverage; show src > "${EXPECTED:-coverage/total}"',
    "gate": "cat coverage/total",
    "package": "show . ../base ../../a ../../src; if grep -qs other package.json; then show ../other; fi",
    "installed": "show node_modules .venv",
    "outside": f"show $(cut -d'\"' -f2 Cargo.toml) $(cat {SITE}/rates.pth) ~/.checkrc",
    "computed": "show ../far/a ../far/deep 2>&1; test -e ../far/flag",
    "service": "cat ../server/database; ! grep -q 1 ../server/database",
}
_ARGUMENTS = {"gate": [] if sys.platform == "linux" else ["coverage/total"]}
_HOOK = """#!/bin/sh
cd "$(cat ../folder)"; scratch={scratch}
cached-run run --replay -- check $(cat "$scratch/words") > "$scratch/cached" 2> "$scratch/cached-errors"
echo $? > "$scratch/cached-status"
check $(cat "$scratch/words") > "$scratch/fresh" 2> "$scratch/fresh-errors"
echo $? > "$scratch/fresh-status"
test -e "$scratch/commits"
"""
NAMES = [
    *("a", "b", "src/a", "src/c d", "out/built", "out/deep/x", ".env", "lib/v", "lib/new", "../outside/f"),
    *("README.md", "packages/app/f", "packages/base/f", "packages/base/out/built", "packages/other/f"),
]
FILE_CHANGES = {
    "edit": 'mkdir -p "$(dirname {0})"; echo {2}{2} >> {0}',
    "same-size rewrite": "test -f {0} && touch -r {0} ../time && echo {2} > {0} && touch -r ../time {0}",
    "write": 'mkdir -p "$(dirname {0})"; echo {2} > {0}',
    "touch": "touch -c {0}",
    "delete": "rm -f {0}",
    "rename": "mv {0} {1}",
    "swap": "test -f {0} -a -f {1} && mv {0} ../swap && mv {1} {0} && mv ../swap {1}",
    "mode": "test -f {0} && if [ -x {0} ]; then chmod -x {0}; else chmod +x {0}; fi",
    "symbolic link": 'ln -sfn "$PWD"/{1} {0}',
    "link to a folder": "ln -sfn ../outside elsewhere",
    "hard link": "ln -f {0} {1}",
    "folder": "rmdir empty || mkdir empty",
    "clean": "rm -rf out",
    "ignore": "echo /{0} >> .gitignore",
    "unignore": "cp ../ignored .gitignore",
    "another report": "mkdir -p coverage; echo {2} > coverage/total",
    "lost report": "rm -rf coverage",
    "dependency": "cp ../manifest{2} packages/app/package.json",
    "worktree": "git worktree add -qf --detach .claude/worktrees/w; echo {2} > .claude/worktrees/w/a",
}
GIT_CHANGES = {
    "stage": "git add -f {0}",
    "unstage": "git reset -q",
    "commit": "git add -A; git commit -qnm next",
    "branch": "git checkout -qB branch{2}",
    "checkout": "git checkout -q branch{2} || git checkout -q HEAD~1",
    "restore": "git checkout -q .",
    "stash": "git stash -q || true; [ {2} = 1 ] || git stash pop -q",
    "tag": "git tag v{2} || git tag -d v{2}",
    "fetch": "git update-ref refs/remotes/origin/b{2} HEAD",
    "pack": "git pack-refs --all",
    "submodule commit": "git -C lib add -A; git -C lib commit -q --allow-empty -m next",
    "submodule update": "git submodule -q update",
}
INSTALLED = [
    "node_modules/lib/index.js",
    "node_modules/lib/dist/a.js",
    f"{SITE}/six.py",
    f"{SITE}/lib/a/b.py",
]
INSTALLS = {
    "another project's install": "rm ../linked || ln node_modules/stored/a.js ../linked",
    "edit through the store": "echo {2} >> ../store/a.js",
    "removal": 'rm -r "$(dirname {0})"/*/',
}
OUTSIDE = [
    "../rates0/a",
    "../rates0/src/b",
    "../rates1/a",
    "../rates2/a",
    "../editable0/a",
    "../editable1/src/a",
]
OUTSIDE_CHANGES = {
    "another dependency": "echo 'path = \"../rates{2}\"' > Cargo.toml",
    "another editable install": f'echo "$(dirname "$PWD")/editable{{2}}" > {SITE}/rates.pth',
    "the tool's settings": "echo {2} > ~/.checkrc",
    "no settings": "rm -f ~/.checkrc",
}
# Nothing points to these, so only a trace shows that they count.
COMPUTED = ["../far/a", "../far/flag", "../far/deep/b", "../far/deep/er/c", "../far/unread"]
# Only an agent changes the database, and no file of the project points to it.
MIGRATIONS = ["migrate {2}", "echo {2} > ../server/database", "cd .. && echo {2} | tee server/database"]
_OF_ANY_FILE = [each for each in FILE_CHANGES.values() if "{0}" in each and ".gitignore" not in each]


class Area(NamedTuple):
    changes: list[str]
    names: list[str]


PROJECT = Area([*FILE_CHANGES.values(), *GIT_CHANGES.values()], NAMES)
# What lies nearest to each check. The others have the project.
AREAS = {
    "installed": Area([*_OF_ANY_FILE, *INSTALLS.values()], INSTALLED),
    "outside": Area([*_OF_ANY_FILE, *OUTSIDE_CHANGES.values()], OUTSIDE),
    "computed": Area([*_OF_ANY_FILE, 'rm -r "$(dirname {0})"/*/'], COMPUTED),
    "service": Area([*MIGRATIONS, "git status", "cat {0}", "git add -A"], NAMES),
}


def walk(project, seed, steps, checks=None, *, trace=sys.platform == "linux"):
    """Returns the hits of each check, or raises at the first that differs from a fresh run."""
    checks = checks or [name for name in CHECKS if trace or name != "computed"]
    _prepare(project, trace)
    chance, history, hits, mode, name = random.Random(seed), [], Counter(), "0", checks[0]
    agents = [CachedSession(project, route) for route in ("functions", "rewrite")]
    agent = agents[0]
    for _ in range(steps):
        # Mostly the same check again, so that few changes lie between a stored run and its hit.
        name = chance.choice(checks) if chance.random() < 0.2 else name
        agent, migration = chance.choice(agents) if chance.random() < 0.2 else agent, ""
        for _ in range(chance.choice([0, 1, 1, 1, 2])):
            area = AREAS.get(name if chance.random() < 0.9 else chance.choice(checks), PROJECT)
            change = chance.choice(area.changes)
            line = change.format(*map(shlex.quote, chance.sample(area.names, 2)), chance.randrange(3))
            history.append(line)
            if change == MIGRATIONS[0] and name == "service" and not migration and chance.random() < 0.5:
                migration = f"{line}; "
            elif change in MIGRATIONS or chance.random() < 0.1:
                agent.run(line)
            else:
                project.run("sh", "-c", line)
        mode = chance.choice([mode] * 19 + ["0", "1"])
        words, cwd = [name, *_ARGUMENTS.get(name, ())], "packages/app" if name == "package" else "."
        if migration or (name in AREAS and chance.random() < (0.6 if name == "service" else 0.1)):
            caller, results = "by an agent", _by_agent(project, agent, migration, name, chance)
        elif name != "cover" and chance.random() < 0.08:
            caller, results = "in a hook", _in_hook(project, words, cwd, {"MODE": mode}, chance)
        else:
            caller, results = "", _in_shell(project, words, cwd, {"MODE": mode})
        history.append(f"{migration}check {name} {caller}")
        if results:
            hits.update(filter(None, [name, caller]))
            assert results[0] == results[1], f"a false hit, seed {seed}, after: {history[-8:]}\n{results}"
    return hits


def _in_shell(project, words, cwd, env):
    """For a hit, what it gave and what a fresh run gives."""
    if not (project.path / cwd).is_dir():
        return None
    before = project.runs
    cached = project.cli("run", "--replay", "--", "check", *words, cwd=cwd, env=env)
    if project.runs > before:
        return None
    fresh = project.run("check", *words, cwd=cwd, env={**env, "EXPECTED": str(project.scratch / "expected")})
    results = [[done.returncode, done.stdout, done.stderr] for done in (cached, fresh)]
    if words[0] == "cover":
        for result, file in zip(
            results, (project.path / "coverage/total", project.scratch / "expected"), strict=True
        ):
            result.append(file.exists() and file.read_text())
    return results


def _by_agent(project, agent, migration, name, chance):
    """Through a pipe, which gets the original bytes."""
    before = project.runs
    _, seen = agent.run(f"{migration}check {name} 2>&1 | tail -{chance.choice([998, 999])}")
    if project.runs > before:
        return None
    notice, _, output = seen.partition("\n")
    assert notice.startswith(CACHED_SUMMARY), f"a silent hit: {seen}"
    return [output, project.sh(f"check {name} 2>&1").stdout]


def _in_hook(project, words, cwd, env, chance):
    project.write("../words", " ".join(words))
    project.write("../folder", cwd)
    (project.scratch / "commits").unlink(missing_ok=True)
    if chance.random() < 0.5:
        project.write("../commits", "")
    before = project.runs
    project.run("git", "commit", "-qm", "next", "--allow-empty", *chance.choice([[], ["-a"]]), env=env)
    if project.runs != before + 1:
        return None
    parts = ("-status", "", "-errors")
    return [[(project.scratch / f"{run}{part}").read_text() for part in parts] for run in ("cached", "fresh")]


def _prepare(project, trace):
    lib = Repo.create(project.scratch / "library")
    lib.commit({"v": "0\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(lib.path), "lib")
    rules = ({"command": "check package", "inputs": "workspace"}, {"command": "check **"})
    project.configure(*(rule | {"trace": trace} for rule in rules), ttl="1h")
    # No path is spelled out here, so cached-run can't follow it.
    project.program('stubs=$(dirname "$0"); . "${stubs%stubs}checks/$1"')
    project.write("../stubs/migrate", "#!/bin/sh\necho $1 > ../server/database\n")
    for name, script in CHECKS.items():
        project.write(f"../checks/{name}", f"{_SHOW}{script}\n")
    for number, needs in enumerate((["base"], ["base"], ["base", "other"])):
        project.write(f"../manifest{number}", json.dumps({"dependencies": dict.fromkeys(needs, "*")}))
    ignored = "out/\n.env\ncoverage/\n.claude/worktrees/\nnode_modules/\n.venv/\n"
    files = {"../ignored": ignored, ".gitignore": ignored, "package.json": '{"workspaces": ["packages/*"]}'}
    files |= {f"packages/{name}/package.json": "{}" for name in ("base", "other")}
    files["packages/app/package.json"] = (project.scratch / "manifest0").read_text()
    files |= {"Cargo.toml": 'path = "../rates0"\n', f"{SITE}/rates.pth": f"{project.scratch}/editable0\n"}
    files |= dict.fromkeys(
        [*INSTALLED, *OUTSIDE, *COMPUTED, ".venv/pyvenv.cfg", "../server/database", "../store/a.js"], "0\n"
    )
    # `git checkout HEAD~1` must not lead to a commit without the config.
    project.git("checkout", "-q", "--orphan", "start")
    project.commit(files | dict.fromkeys(NAMES, "0\n"))
    project.sh("mkdir node_modules/stored; ln ../store/a.js node_modules/stored", check=True)
    project.write(".git/hooks/pre-commit", _HOOK.format(scratch=shlex.quote(str(project.scratch))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1000, help="of the first repository")
    options = parser.parse_args()
    path, hits = os.environ["PATH"], Counter()
    for done in range(0, options.steps, STEPS_IN_A_REPOSITORY):
        steps = min(STEPS_IN_A_REPOSITORY, options.steps - done)
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder).resolve()
            (scratch / "stubs").mkdir()
            (scratch / "home").mkdir()
            (scratch / "home/.gitconfig").write_text("[user]\nname = Walk\nemail = walk@example.com\n")
            os.environ.clear()
            os.environ.update(HOME=f"{scratch}/home", PATH=f"{scratch}/stubs:{BIN}:{path}", LANG="C.UTF-8")
            os.environ.update(GIT_CONFIG_NOSYSTEM="1", PYTHONDONTWRITEBYTECODE="1")
            project = CheckedProject(Repo.create(scratch / "project").path, scratch)
            seed = options.seed + done // STEPS_IN_A_REPOSITORY
            # Every fourth repository goes untraced, as on macOS.
            hits += walk(project, seed, steps, trace=sys.platform == "linux" and bool(seed % 4))
        total = sum(hits[name] for name in CHECKS)
        print(f"{done + steps:,} steps, {total:,} hits, none false: {dict(sorted(hits.items()))}", flush=True)


if __name__ == "__main__":
    main()
