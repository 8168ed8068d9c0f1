import os
import time

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reran_core.state import marks
from reran_core.state.marks import Mark, first_change, take_mark
from reran_core.state.roots import project_root
from reran_core.state.timestamps import (
    SECOND,
    is_local,
    is_racy,
    parse_bsd_mounts,
    parse_linux_mounts,
    read_mounts,
)
from tests.support.repo import Repo


@pytest.fixture
def tree(repo, tmp_path):
    if not is_local(str(repo.path), read_mounts()):
        pytest.skip("the temporary folder is not on a local file system")
    for name in ("v1", "v2"):
        (tmp_path / "outside" / name).mkdir(parents=True)
        (tmp_path / "outside" / name / "data").write_text(name)
    (tmp_path / "outside/current").symlink_to("v1")
    links = {"linked": "../outside/current", "dangling": "../outside/later", "loop": "loop", "self": "."}
    for name, target in {**links, "null": os.devnull}.items():
        (repo.path / name).symlink_to(target)
    repo.commit({"src/a.py": "one", ".gitignore": "out/\n", "out/built": "x"})
    os.mkfifo(repo.path / "pipe")
    return repo


def settled_mark(repo):
    time.sleep(0.03)
    return take_mark(str(repo.path))


def change(repo, mark):
    return first_change(str(repo.path), mark, budget_s=60)


def test_reading_and_git_status_change_nothing(tree):
    mark = msgspec.json.decode(msgspec.json.encode(settled_mark(tree)), type=Mark)
    tree.git("status")
    tree.run("cat", "src/a.py", "linked/data")
    assert change(tree, mark) is None


@pytest.mark.parametrize(
    "script",
    [
        "touch -r src/a.py .git/time; printf two > src/a.py; touch -r .git/time src/a.py",
        "rm src/a.py",
        "mv src/a.py src/b.py",
        "chmod +x src/a.py",
        "printf y > out/built",
        "mkdir src/new; rmdir src/new",
        "printf v3 > ../outside/v1/data",
        "ln -sfn v2 ../outside/current",
        "mv ../outside/v1 ../outside/old; mv ../outside/v2 ../outside/v1",
        "touch ../outside/later",
        "cp -a ../project ../copy; mv ../project ../old; mv ../copy ../project",
    ],
)
def test_any_change_is_found(tree, script):
    mark = settled_mark(tree)
    tree.run("sh", "-ec", script, check=True)
    assert change(tree, mark)


def test_a_write_straight_after_the_mark_is_found_and_named(tree):
    for _ in range(10):
        mark = settled_mark(tree)
        (tree.path / "src/a.py").write_text("one")
        assert change(tree, mark) == "src/a.py"


def test_a_nested_repository_counts_with_its_records(tree):
    nested = Repo.create(tree.path / "nested")
    mark = settled_mark(tree)
    nested.commit()
    assert change(tree, mark).startswith("nested/.git")


def test_doubt_counts_as_change(tree, monkeypatch):
    mark = settled_mark(tree)
    assert "time allowed" in first_change(str(tree.path), mark, budget_s=0)
    assert "clock" in change(tree, mark._replace(clock_offset_ns=mark.clock_offset_ns + SECOND))
    assert "restarted" in change(tree, mark._replace(place="another boot"))
    monkeypatch.setattr(marks, "is_local", lambda path, mounts: False)
    assert "file system" in change(tree, mark)


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any folder")
def test_an_unreadable_folder_counts_as_change(tree):
    (tree.path / "out").chmod(0o300)
    assert "could not be examined" in change(tree, settled_mark(tree))


@pytest.mark.parametrize("drift_ms", [40, -40])
def test_a_slewed_clock_is_allowed_for_by_the_time_that_has_passed(tree, monkeypatch, drift_ms):
    wall = time.time_ns
    time.sleep(0.05)
    mark = settled_mark(tree)
    slewed = mark._replace(clock_offset_ns=mark.clock_offset_ns - drift_ms * 10**6)
    monkeypatch.setattr(time, "time_ns", lambda: mark.time_ns + SECOND)
    monkeypatch.setattr(marks, "_clock_offset", lambda: mark.clock_offset_ns)
    assert change(tree, slewed) == "the clock was changed"
    monkeypatch.setattr(time, "time_ns", lambda: wall() + 100 * SECOND)
    assert change(tree, slewed) is None
    # A write just after the mark, stamped by a clock that had fallen behind.
    written = tree.write("late", "").stat().st_ctime_ns
    assert change(tree, slewed._replace(time_ns=written + max(-drift_ms - 10, 0) * 10**6)) is not None


def test_whole_second_timestamps_are_doubted_for_longer():
    assert is_racy(100 * SECOND, 101 * SECOND + 5)
    assert not is_racy(100 * SECOND + 1, 100 * SECOND + 2)
    assert not is_racy(100 * SECOND, 102 * SECOND)


def test_mount_tables():
    linux = parse_linux_mounts("/dev/a / ext4 rw 0 0\nhost:/x /mnt/my\\040share nfs4 rw 0 0\n")
    bsd = parse_bsd_mounts("/dev/disk3 on / (apfs, local)\n//host/x on /mnt/my share (smbfs)\n")
    for mounts in (linux, bsd):
        assert is_local("/mnt/my", mounts)
        assert not is_local("/mnt/my share/project", mounts)
    assert not is_local("/anywhere", {})


@given(st.text())
def test_any_mount_table_parses(text):
    assert isinstance(parse_linux_mounts(text) | parse_bsd_mounts(text), dict)


def test_project_root(repo, tmp_path, home):
    assert project_root(str(repo.write("a/b/package.json", "{}").parent)) == str(repo.path)
    plain = Repo(tmp_path.resolve() / "plain")
    plain.write("package.json", "{}")
    assert project_root(str(plain.write("packages/a/package.json", "{}").parent)) == str(plain.path)
    (home / "package.json").write_text("{}")
    (home / "notes").mkdir()
    assert project_root(str(home / "notes")) == str(home / "notes")


def test_an_empty_git_folder_is_no_checkout(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "app").mkdir()
    assert project_root(str(tmp_path / "app")) == str(tmp_path.resolve() / "app")
