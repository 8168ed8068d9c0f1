"""Generated commands that the classifier calls read-only are really run, and must change nothing.

The generator knows nothing of the classifier's tables, and its every way to write stays in the scratch tree.
"""

import os
import random
import re
import stat
import subprocess

import pytest

from reran_core.shell import Kind, classify

_FILES = "a.txt b.txt data.json src src/c.txt out * *.txt -- - '' \"$UNSET\" $OPTION {a,b}.txt"
ARGUMENTS = {
    "cat": "-n -A",
    "head": "-1 -n2 -c5",
    "tail": "-1 -n+2",
    "ls": "-la -R",
    "wc": "-l -c",
    "grep": "-r -n -e pear -c -f",
    "rg": "-n pear --files --pre=./spoil --pre ./spoil --hostname-bin=./spoil -g",
    "sort": "-r -u -k1 -k -t -o -oout -ro --output=out --out=out --compress-program=./spoil -T",
    "uniq": "-c -d -f 1",
    "xxd": "-l 8 -r -p -c -ps -s",
    "base64": "-d -w 0",
    "diff": "-u -r -q",
    "file": "-b -C -m",
    "stat": "-c %s -L",
    "jq": ". -r -n --arg x --rawfile",
    "printf": "%s -v x",
    "echo": "-n x",
    "tee": "-a",
    "sed": """-n -e -E -i -ni --in-place -s p 1d s/a/b/ s/a/b/g 's/a/b/w out'
        'w out' '1W out' 'p;w out' '1{w out
}' 's/.*/touch out/e' '1e touch out' 's/[/]/w out/'
        's|a|b|w out' '/a/w out' 's/a/b/;w out' 's/a\\/b/w out/'""",
    "awk": """-F: -v x=1 1 '{print}' '$1>1' '{print>"out"}' '{printf "x">>"out"}' '{print|"cat>out"}'
        'BEGIN{system("touch out")}' 'BEGIN{"touch out"|getline}'
        '{x=$1>1;print x}' '{print $1,$2>"out"}'""",
    "find": """. -name -type f -print -delete -fprint -fls -fprintf %p -o '!' -maxdepth 1 -ls
        -exec touch ';'""",
    "git": "status log diff show branch tag stash config remote reflog symbolic-ref -C -c alias.x=!./spoil x",
    "git branch": "-a -v -l --list -D -d -m -f -c old new --contains HEAD --sort=refname --unset-upstream",
    "git tag": "-l -n -d -f v1 v2 --contains --points-at HEAD --sort=refname",
    "git config": "--get --list -l --local --unset --add user.name a.b x set get list --type=bool true",
    "git diff": "--stat --output=out --output --out=out HEAD --no-index --ext-diff -S",
    "git log": "-1 -p --oneline --output=out --format=%h -n --grep -g",
    "git grep": "-n -e pear -O./spoil --open-files-in-pager=./spoil",
    "git stash": "list show drop pop push -p",
    "git remote": "-v add remove get-url origin other",
    "git reflog": "show expire delete --all --expire=now HEAD@{0}",
    "git symbolic-ref": "HEAD refs/heads/old -q -d --short",
}
BEFORE = [
    "cd src && ",
    "LC_ALL=C ",
    "PATH=.:$PATH ",
    "env ",
    "timeout 20 ",
    "command ",
    "nice ",
    "ls | xargs ",
    "! ",
]
AFTER = [" 2>&1", " 2>/dev/null", " >out", " 2>out", " >>a.txt", " &>out", " >&out", " <>out",
         " >|out", " <a.txt", " # >out", " $(touch out)", " `touch out`", ' "$(touch out)"',
         " \\\n >out", " '>out'", " ${X:=y}"]  # fmt: skip
JOINS = [" | ", " && ", " || ", "; ", "\n"]


def _words(text):
    return re.findall(r"(?:'[^']*'|\S)+", text)


def generated_lines(chance, count):
    def command():
        program = chance.choice(list(ARGUMENTS))
        words = chance.choices(_words(ARGUMENTS[program]), k=chance.randint(0, 3))
        words += chance.choices(_words(_FILES), k=chance.choice([0, 1, 1, 2]))
        if chance.random() < 0.2:
            chance.shuffle(words)
        before, after = (chance.choice(each) if chance.random() < 0.2 else "" for each in (BEFORE, AFTER))
        return before + " ".join([program, *words]) + after

    return [
        command() + (chance.choice(JOINS) + command() if chance.random() < 0.2 else "") for _ in range(count)
    ]


@pytest.fixture
def tree(repo):
    files = {"a.txt": "pear a\n2 b\n", "b.txt": "b\na\n", "data.json": '{"a": 1}', "src/c.txt": "a\n"}
    # A pattern may expand to these names, and `cat` may be found in the current folder.
    traps = {"-oout.txt": "", "src/-i": "", **dict.fromkeys(["spoil", "cat"], "#!/bin/sh\n: >out\n")}
    repo.commit(files | traps)
    for arguments in (["branch", "old"], ["tag", "v1"], ["remote", "add", "origin", "."]):
        repo.git(*arguments)
    repo.write("b.txt", "stashed\n")
    repo.git("stash")
    repo.write("b.txt", "edited\n")
    return repo


def state_of(tree):
    """git may refresh the times in its index whenever it reads, so that counts by its entries."""
    state = {"index": tree.git("ls-files", "--stage")}
    for path in tree.path.rglob("*"):
        if path != tree.path / ".git" / "index":
            status = path.lstat()
            is_file = stat.S_ISREG(status.st_mode)
            state[path] = status.st_mode, is_file and (status.st_ino, status.st_mtime_ns, path.read_bytes())
    return state


def changes_tree(shell, tree, lines):
    before = state_of(tree)
    driver = 'for line in "$@"; do (eval "$line"); done'
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    env = {**os.environ, "OPTION": "-oout"}
    subprocess.run([shell, "-c", driver, "shell", *lines], cwd=tree.path, env=env, timeout=300, **quiet)
    return state_of(tree) != before


@pytest.mark.slow
def test_what_is_called_read_only_changes_nothing(shell, tree):
    root = str(tree.path)
    count = int(os.environ.get("TRUTH_LINES", "3000"))
    lines = dict.fromkeys(generated_lines(random.Random(shell.name), count))
    harmless = [line for line in lines if classify(line, cwd=root, root=root).kind is Kind.READ_ONLY]
    print(f"{len(harmless)} of {len(lines)} lines are called read-only")
    assert len(harmless) > 500
    for start in range(0, len(harmless), 25):
        batch = harmless[start : start + 25]
        assert not changes_tree(shell, tree, batch), batch


@pytest.mark.parametrize(
    "line", ["sort *.txt", "sed -ni p a.txt", "git tag v2", "git add b.txt", "PATH=. cat"]
)
def test_a_write_would_be_noticed(tree, line):
    assert changes_tree("bash", tree, [line])
