import pytest

from tests.support.reran import configure, settle, source, suite


@pytest.fixture
def project(repo):
    configure(helper=False)
    repo.commit({"app.py": source(60), "test_app.py": suite(), ".gitignore": "__pycache__\n.pytest_cache\n"})
    settle()
    return repo
