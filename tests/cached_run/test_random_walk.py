"""Whatever is done to a repository, a hit equals a fresh run. SOAK_STEPS makes the walk longer."""

import os
import random
import shlex

import pytest

from tests.support.repo import Repo

# It prints all that it can see: names, kinds, modes, contents, link targets, a variable, and git's view.
OBSERVER = r"""
find . \( -name .git -o -name .cache \) -prune -o -print | LC_ALL=C sort | while IFS= read -r path; do
  [ -L "$path" ] && printf 'link to %s ' "$(readlink "$path")"
  [ -x "$path" ] && printf 'executable '
  printf '%s: ' "$path"
  if [ -f "$path" ]; then cat "$path"; elif [ -d "$path" ]; then ls "$path"; fi
  echo
done
echo "$MODE" >&2
git rev-parse HEAD; git branch --show-current; git ls-files --stage; git -C lib rev-parse HEAD
! grep -qs 1 a
"""
NAMES = ["a", "b", "src/a", "src/c d", "out/built", "out/deep/x", ".env", "lib/v", "lib/new", "../outside/f"]
CHANGES = {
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
    "unignore": "echo out/ > .gitignore",
    "stage": "git add -f {0}",
    "commit": "git add -A; git commit -qm next",
    "branch": "git checkout -qB branch{2}",
    "checkout": "git checkout -q branch{2} || git checkout -q HEAD~1",
    "restore": "git checkout -q .",
    "stash": "git stash -q || true; [ {2} = 1 ] || git stash pop -q",
    "submodule commit": "git -C lib add -A; git -C lib commit -q --allow-empty -m next",
    "submodule update": "git submodule -q update",
}
SEEDS = (1, 2, 3)


def walk(project, seed, steps, env=None):
    """Returns the number of hits, or raises at the first that differs from a fresh run."""
    lib = Repo.create(project.scratch / "library")
    lib.commit({"v": "0\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(lib.path), "lib")
    project.configure("check", ttl="1h")
    project.program(OBSERVER)
    project.commit(dict.fromkeys(NAMES, "0\n"))
    chance, history, hits, mode = random.Random(seed), [], 0, "0"
    for _ in range(steps):
        for kind in chance.choices(list(CHANGES), k=chance.choice([0, 1, 1, 1, 2])):
            history.append(
                CHANGES[kind].format(*map(shlex.quote, chance.sample(NAMES, 2)), chance.randrange(3))
            )
            project.sh(history[-1])
        mode = chance.choice([mode] * 9 + ["0", "1"])
        before = project.runs
        cached = project.check("--replay", env={"MODE": mode, **(env or {})})
        if project.runs == before:
            hits += 1
            fresh = project.run("check", env={"MODE": mode})
            differs = [(done.returncode, done.stdout, done.stderr) for done in (cached, fresh)]
            assert differs[0] == differs[1], f"a false hit after: {history[-5:]}"
    return hits


@pytest.mark.timeout(0)
@pytest.mark.parametrize("seed", SEEDS)
def test_no_hit_differs_from_a_fresh_run(project, seed):
    steps = int(os.environ.get("SOAK_STEPS", 120)) // len(SEEDS)
    hits = walk(project, seed, steps)
    print(f"seed {seed}: {steps} steps, {hits} hits")
    assert steps // 10 < hits < steps


def test_the_walk_catches_a_key_that_is_broken_on_purpose(project):
    sabotage = Repo(project.scratch / "sabotage")
    sabotage.write(
        "sitecustomize.py",
        "from reran_core.state import scan\nscan._hash_content = lambda path, mode: bytes(16)\n",
    )
    with pytest.raises(AssertionError, match="a false hit"):
        walk(project, SEEDS[0], 200, env={"PYTHONPATH": str(sabotage.path)})
