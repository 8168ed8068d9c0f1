import re

import pytest
from typer.testing import CliRunner

from cached_run.cli.app import app as cached_run
from reran.cli.app import app as reran
from rerunner.cli.app import build_app


def shown(app, *words, columns=80):
    done = CliRunner().invoke(app, [*words, "--help"], env={"COLUMNS": str(columns)})
    assert done.exit_code == 0, done.output
    return done.output


@pytest.mark.parametrize("app", [reran, cached_run, build_app()], ids=lambda app: app.info.name)
def test_help_shows_no_python_type_and_breaks_no_word(app):
    commands = re.findall(r"(?m)^  ([a-z][\w-]*)  ", shown(app))
    assert len(commands) > 5
    for words in ((), *zip(commands)):
        text = shown(app, *words)
        assert not re.search(r"<(bool|str|int|float|list|path|file)|\{[A-Z-]|\[\[|[<>]=", text), text
        assert max(map(len, text.splitlines())) <= 80
        assert shown(app, *words, columns=45).split() == text.split()


def test_help_names_values_and_choices():
    assert "Usage: reran mcp [OPTIONS] -- SERVER [ARGS]...\n" in shown(reran, "mcp")
    assert "--skip auto|always|never" in shown(reran, "init")
    assert "allow-tests [OPTIONS] [on|off]" in shown(reran, "allow-tests")
    assert "[at least 1500]" in shown(reran, "digest", columns=100)
    assert "[default: 1; 1 to 64]" in shown(build_app(), "run")
