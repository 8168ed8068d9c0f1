import sys
import sysconfig
import venv
from pathlib import Path

import pytest


@pytest.fixture
def python_with(tmp_path):
    """`python_with(name=source)` makes an interpreter with these modules, in an awkwardly named folder."""

    def create(**modules):
        folder = tmp_path / "it's a venv"
        venv.create(folder, symlinks=True)
        site = Path(sysconfig.get_path("purelib", vars={"base": str(folder)}))
        (site / "core.pth").write_text(str(Path(sys.modules["reran_core"].__file__).parents[1]))
        for name, source in modules.items():
            (site / f"{name}.py").write_text(source)
        return folder / "bin" / "python"

    return create
