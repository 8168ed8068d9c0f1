"""Finding the command behind wrappers."""

import pytest

from reran_core.shell.wrappers import unwrap


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("pytest -q", "pytest -q"),
        ("/usr/bin/env A=b nice -n 5 nohup bash -eu m.sh", "bash -eu m.sh"),
        ("timeout -k 1 --signal=INT 2.5m uv run pytest", "uv run pytest"),
        ("xargs -0 -n 1 -I {} ./m.sh {}", "./m.sh"),
        ("xargs -I F sh F.sh", "sh"),
        ("./timeout 5 pytest", "./timeout 5 pytest"),
        ("env -C web ./m.sh", ""),
        ("command -v pytest", ""),
        ("timeout 5", ""),
    ],
)
def test_unwrap(line, command):
    assert unwrap(line.split()) == tuple(command.split())
