import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reran_core.state import gitstate
from reran_core.state.gitconfig import config_value
from reran_core.state.gitstate import git_state, index_fingerprint
from tests.support.repo import Repo


def state(repo, **options):
    return git_state(str(repo.path), **options)


@pytest.mark.parametrize(("version", "ids"), [("2", "sha1"), ("4", "sha1"), ("2", "sha256"), ("4", "sha256")])
def test_refreshing_the_index_changes_nothing(tmp_path, version, ids):
    repo = Repo(tmp_path)
    repo.git("init", "-q", f"--object-format={ids}")
    repo.commit({"a": "1", "dir/" + "long" * 40: "2", "z": "3"})
    repo.git("update-index", "--index-version", version, "--skip-worktree", "z")
    before, index = state(repo), (repo.path / ".git/index").read_bytes()
    os.utime(repo.path / "a", (1, 1))
    repo.git("status")
    assert (repo.path / ".git/index").read_bytes() != index
    assert state(repo) == before


def test_every_kind_of_change_gives_a_new_state(repo, tmp_path):
    Repo.create(tmp_path / "lib").commit({"v": "1"})
    repo.commit({"a": "1"})
    seen = {state(repo)}
    for script in [
        "touch empty; git add -N empty",
        "git add empty",
        "git update-index --chmod=+x a",
        "git update-index --assume-unchanged a",
        "git commit -qm more",
        "git tag v1",
        "git checkout -qb objects",
        "git config status.showUntrackedFiles no",
        "echo x >> .git/info/exclude",
        "git rev-parse HEAD > .git/MERGE_HEAD",
        "git config --global include.path 'my extra'",
        "git config -f ~/'my extra' core.excludesFile '~/ignored'",
        "echo y > ~/ignored",
        "mkdir -p ~/.config/git; echo z > ~/.config/git/ignore",
        "git -c protocol.file.allow=always submodule add -q ../lib",
        "git -C lib commit -q --allow-empty -m inner",
        "git -C lib rm -q --cached v",
        "git worktree add -q --detach ../other",
    ]:
        repo.run("sh", "-ec", script, check=True)
        assert state(repo) == state(repo)
        assert state(repo) not in seen, script
        seen.add(state(repo))


def test_a_worktree_has_its_own_index(repo, tmp_path):
    repo.commit({"a": "1"})
    repo.git("worktree", "add", "-q", "../other")
    other = Repo(tmp_path / "other")
    before = state(other)
    other.git("rm", "-q", "--cached", "a")
    assert state(other) != before


def test_the_callers_environment_is_used(repo, tmp_path):
    env = {"GIT_CONFIG_GLOBAL": str(tmp_path / "config")}
    before = state(repo, env=env)
    (tmp_path / "config").write_text("[core]\n\tabbrev = 12\n")
    assert state(repo, env=env) != before
    assert state(repo, env={"GIT_DIR": "x"}) != state(repo, env={"GIT_DIR": "x"})


def test_a_new_process_need_not_parse_the_index(repo, tmp_path, monkeypatch):
    repo.commit({"a": "1"})
    time.sleep(0.03)
    before = state(repo, memo_dir=str(tmp_path))
    monkeypatch.setattr(gitstate, "_memo", {})
    monkeypatch.delattr(gitstate, "index_fingerprint")
    assert state(repo, memo_dir=str(tmp_path)) == before


@given(st.sampled_from([2, 3, 4]), st.integers(0, 2**32 - 1), st.binary(max_size=300), st.text())
def test_damaged_input_never_crashes(version, count, body, text):
    assert len(index_fingerprint(b"DIRC" + version.to_bytes(4) + count.to_bytes(4) + body)) == 32
    assert len(config_value(text)) <= len(text)
