"""Pinned packages from npm and conda-forge, installed once into the checkout's cache."""

import fcntl
import os
import shutil
import subprocess

from tests.support.repo import CHECKOUT

CACHE = CHECKOUT / ".cache" / "clients"

# Taken on import, before a test replaces HOME: npm needs the user's registry settings and cache.
_USER_ENVIRONMENT = dict(os.environ)


def npm_program(package, version, program):
    """The full path of `program` from exactly this version of `package`."""
    folder = CACHE / f"{package.lstrip('@').replace('/', '-')}-{version}"
    flags = ["--no-package-lock", "--no-audit", "--no-fund", "--save-exact"]
    _install_once(folder, ["npm", "install", "--prefix", folder, *flags, f"{package}@{version}"])
    return folder / "node_modules" / ".bin" / program


def conda_program(package, version, program):
    """The full path of `program` from conda-forge's `package`. Needs micromamba."""
    folder = CACHE.resolve() / f"{package}-{version}"
    create = ["micromamba", "create", "--yes", "--prefix", folder / "env", "--channel", "conda-forge"]
    _install_once(folder, [*create, f"{package}={version}"])
    return folder / "env" / "bin" / program


def _install_once(folder, argv):
    finished = folder / "installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if finished.exists():
            return
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        done = subprocess.run(
            argv, cwd=folder, env=_USER_ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{argv[0]} could not install {argv[-1]}:\n{done.stderr}")
        finished.touch()
