import pytest

from tests.support.suites import make_project


@pytest.fixture
def project(tmp_path, monkeypatch, capfd):
    return make_project(tmp_path, monkeypatch, capfd)
