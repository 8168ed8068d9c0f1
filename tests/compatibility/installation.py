"""One installed version of the three commands, with a home and a project, used only from outside.

A release's files name the paths of the machine that wrote them. They are stored with `{root}` in their
place, and the links `venv` and `checkout` under a new root lead them to the version under test.
"""

import hashlib
import json
import os
import subprocess
import sys

PYTEST_LOG = "".join(f"test_a.py::test_{n} PASSED [{n:3}%]\n" for n in range(60))
PYTEST_LOG = f"=== test session starts ===\ncollected 60 items\n\n{PYTEST_LOG}\n=== 60 passed in 1.00s ===\n"
STATS_TAG_SIZE = 16


class Installation:
    def __init__(self, root, venv, checkout):
        self.root, self.venv, self.checkout = root.resolve(), venv, checkout
        self.home, self.project = self.root / "home", self.root / "project"
        self.data = self.home / ".local/share/reran"
        (self.root / "venv").symlink_to(venv)
        (self.root / "checkout").symlink_to(checkout)
        self.write({"home/.config/reran/config.toml": 'helper = false\nskip = "always"\n'})
        self.write({"stubs/pytest": f"#!/bin/sh\necho >> {self.root}/runs\ncat <<'END'\n{PYTEST_LOG}END\n"})
        self.write({"project/.gitignore": ".cache\n"})
        self.run("git", "init", "-qb", "main")

    @property
    def env(self):
        who = {"NAME": "Test", "EMAIL": "test@example.com", "DATE": "2026-01-01T00:00:00Z"}
        return {
            "HOME": str(self.home),
            "XDG_DATA_HOME": str(self.data.parent),
            "PATH": os.pathsep.join([str(self.root / "stubs"), str(self.venv / "bin"), os.defpath]),
            "LANG": "C.UTF-8",
            "COLUMNS": "200",
            "GIT_CONFIG_NOSYSTEM": "1",
            **{f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()},
        }

    @property
    def real_runs(self):
        """How often the stand-in for pytest has really run."""
        return (self.root / "runs").stat().st_size

    def run(self, *argv, stdin="", env=None, statuses=(0,)):
        options = {"cwd": self.project, "env": self.env | (env or {}), "input": stdin, "timeout": 180}
        done = subprocess.run([*map(str, argv)], capture_output=True, text=True, **options)
        assert done.returncode in statuses, done
        return done.stdout

    def json(self, *argv):
        """Exit status 1 is a verdict of rerunner's, and no fault."""
        return json.loads(self.run(*argv, statuses=(0, 1)))

    def commit(self, files, message="change"):
        self.write({f"project/{name}": text for name, text in files.items()})
        self.run("git", "add", "-A")
        self.run("git", "commit", "-qm", message)

    def write(self, files):
        for name, text in files.items():
            file = self.root / name.replace("{project}", self._project_folder)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text.replace("{root}", str(self.root)))
            if text.startswith("#!"):
                file.chmod(0o755)

    def read(self, *patterns):
        """The files that match, in the form that `write` takes."""
        files = sorted(file for pattern in patterns for file in self.root.glob(pattern) if file.is_file())
        names = [
            str(file.relative_to(self.root)).replace(self._project_folder, "{project}") for file in files
        ]
        return {name: self.portable(file.read_text()) for name, file in zip(names, files, strict=True)}

    def portable(self, value):
        text = json.dumps(value).replace(str(self.venv), "{root}/venv")
        return json.loads(
            text.replace(str(self.checkout), "{root}/checkout").replace(str(self.root), "{root}")
        )

    @property
    def _project_folder(self):
        """reran files originals under a hash of the project's path."""
        return hashlib.sha256(str(self.project).encode()).hexdigest()[:32]


def sealed_stats(salt_file, body):
    """cached-run's statistics as release fe45ed8 seals them. The seal depends on the salt file's inode."""

    def fingerprint(value, key):
        return hashlib.blake2b(ascii(value).encode(), digest_size=12, key=key).hexdigest().encode()

    status = salt_file.stat()
    secret = fingerprint(1, fingerprint((status.st_ino, status.st_mtime_ns), salt_file.read_bytes()))
    person = "v1 py{}.{}".format(*sys.version_info).encode()
    return hashlib.blake2b(body, digest_size=STATS_TAG_SIZE, key=secret, person=person).digest() + body


def keys_of(value, path=""):
    """Every key of a JSON value, as a path with the type of its value. A null says nothing of the type."""
    if isinstance(value, dict):
        return {path} | {key for name, item in value.items() for key in keys_of(item, f"{path}.{name}")}
    if isinstance(value, list):
        return {path} | {key for item in value for key in keys_of(item, f"{path}[]")}
    kind = {bool: "boolean", int: "number", float: "number", str: "string"}.get(type(value))
    return {path, f"{path}: {kind}"} if kind else {path}
