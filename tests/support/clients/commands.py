"""A product's command line in the test's own process, where starting another would prove nothing more."""

import contextlib
import importlib
import io
import subprocess
from unittest import mock

import pytest

from reran_core.console import run_app
from tests.support.repo import BIN


def run_here(repo, product, *words, check=False):
    app = importlib.import_module(f"{product.replace('-', '_')}.cli.app").app
    with (
        contextlib.chdir(repo.path),
        mock.patch("sys.argv", [str(BIN / product), *words]),
        contextlib.redirect_stdout(io.StringIO()) as stdout,
        contextlib.redirect_stderr(io.StringIO()) as stderr,
        pytest.raises(SystemExit) as ended,
    ):
        run_app(app)
    done = subprocess.CompletedProcess(words, ended.value.code or 0, stdout.getvalue(), stderr.getvalue())
    assert not (check and done.returncode), done
    return done
