"""Agent set-ups for tests: written from a table, or unpacked from the real ones beside the checkout."""

import contextlib
import io
import json
import os
import random
import string
import subprocess
from typing import NamedTuple
from unittest import mock

import pytest

from rerunner.cli.app import run
from rerunner.clients import load_context
from rerunner.git import open_tree
from rerunner.review.review import review_change, review_tree
from rerunner.setup.records import Agent
from tests.support.repo import CHECKOUT, Repo

REAL = CHECKOUT.parent / "shared" / "setups"


class Link(NamedTuple):
    target: str


def build(repo, files):
    """A value is text, bytes, a Link, a table to write as JSON, or None to delete the file."""
    for name, content in files.items():
        file = repo.path / name
        if file.is_symlink() or not isinstance(content, str | bytes | dict):
            file.unlink(missing_ok=True)
        if isinstance(content, Link):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.symlink_to(content.target)
        elif content is not None:
            repo.write(name, json.dumps(content, indent=2) if isinstance(content, dict) else content)


def real_setup(name, folder):
    """Other people's hooks and servers: for reading only."""
    if not REAL.is_dir():
        pytest.skip("the real set-ups are not beside this checkout")
    subprocess.run(["tar", "xzf", REAL / f"{name}.tar.gz", "-C", folder], check=True)
    repo = Repo.create(folder / name)
    repo.git("add", "--force", ".")
    repo.commit()
    return repo


def run_rerunner(repo, *arguments, cwd=".", env=None):
    """The command, run in this process, which is several times quicker."""
    argv, stdout, stderr = ["rerunner", *map(str, arguments)], io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(repo.path / cwd),
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
        mock.patch.dict(os.environ, env or {}),
        pytest.raises(SystemExit) as ended,
    ):
        run(argv[1:])
    return subprocess.CompletedProcess(argv, ended.value.code, stdout.getvalue(), stderr.getvalue())


def rerunner(repo, *arguments, status=0, **options):
    """Run the command, check its exit status, and return its JSON or its text."""
    done = run_rerunner(repo, *arguments, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return json.loads(done.stdout) if "--json" in arguments else done.stdout + done.stderr


def context_of(repo, files, agent="claude-code", cwd=""):
    build(repo, files)
    with open_tree(repo.path) as tree:
        return load_context(tree, Agent(agent), cwd)


def findings_in(repo, files):
    build(repo, files)
    with open_tree(repo.path) as tree:
        return review_tree(tree).findings


def review_of(repo, before, after):
    """`after` is what the change writes and deletes."""
    build(repo, before)
    base = repo.commit()
    build(repo, after)
    return review_change(str(repo.path), base, repo.commit())


def rule(paths, text="Advice.\n"):
    return f"---\npaths: {paths}\n---\n{text}"


def skill(description, more=""):
    return f"---\nname: deploy\ndescription: {description}\n{more}---\nSteps.\n"


def hooks(command, event="PreToolUse", matcher="Bash"):
    return {"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}}


def made_up_key(prefix, length, alphabet=string.ascii_letters + string.digits):
    """Made at run time, so that no scanner takes this repository for a leak."""
    return prefix + "".join(random.Random(prefix).choices(alphabet, k=length))
