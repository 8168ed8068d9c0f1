"""cached-run's real entry point in a fork of the test's process, which has its modules loaded already."""

import os
import signal
import subprocess
import sys
import tempfile
import traceback
import warnings
from importlib import import_module

from cached_run.__main__ import main
from cached_run.key.variables import inherited_descriptors

# What a call would otherwise import anew in each fork.
_MODULES = """
    cached_run.cli.app cached_run.config.reading cached_run.record cached_run.store.turns cached_run.workspace
    reran_core.shell.git reran_core.shell.languages reran_core.shell.readers reran_core.state.scan
    reran_core.state.inputs cached_run.agents.hook cached_run.agents.rewriting ctypes yaml tomlkit
"""


def run_forked(argv, cwd, env=None, stdin=None, check=False):
    for name in _MODULES.split():
        import_module(name)
    words = [*map(str, argv)]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        if (pid := os.fork()) == 0:
            _call(words, cwd, env or {}, stdin, out, err)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        out.seek(0), err.seek(0)
        done = subprocess.CompletedProcess(words, status, out.read().decode(), err.read().decode())
    assert not (check and status), done
    return done


def _input(text):
    if text is None:
        return os.open(os.devnull, os.O_RDONLY)
    descriptor, name = tempfile.mkstemp()
    os.unlink(name)
    os.pwrite(descriptor, text.encode(), 0)
    return descriptor


def _call(words, cwd, env, stdin, out, err):
    status = 70
    try:
        for number, descriptor in enumerate((_input(stdin), out.fileno(), err.fileno())):
            os.dup2(descriptor, number)
        # pytest holds some, which a call that `subprocess` starts would not get.
        for descriptor, _, _ in inherited_descriptors():
            os.set_inheritable(descriptor, False)
        sys.stdin = os.fdopen(0, encoding="utf-8")
        sys.stdout, sys.stderr = (os.fdopen(number, "w", buffering=1, encoding="utf-8") for number in (1, 2))
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        os.chdir(cwd)
        os.environ.update(env)
        sys.argv = words
        main()
        status = 0
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(status)
