"""`stats`, `clean`, and the cache's place and size."""

import json
import marshal
import os
import sys
import time
from types import SimpleNamespace

import pytest

from reran_core.state import sealed


def test_stats_counts_hits_and_net_seconds(project):
    assert json.loads(project.cli("stats", "--json").stdout)["hits"] == 0
    project.program("sleep 0.2")
    saved, waited = [], []
    for _ in range(3):
        began = time.monotonic()
        project.check()
        waited.append(time.monotonic() - began)
        stats = json.loads(project.cli("stats", "--json", cwd="src").stdout)
        saved.append(stats["secondsSaved"])
    seconds = json.loads(project.cli("explain", "--json", "check").stdout)["run"]["seconds"]
    assert (stats["hits"], stats["misses"], stats["commands"][0]["pattern"]) == (2, 1, "check **")
    # Each call is credited with the run's time less its own: the wait, and what tracing added to the run.
    for gain, wait in zip((saved[0], saved[1] - saved[0], saved[2] - saved[1]), waited, strict=True):
        assert seconds / 2 - wait < gain < seconds
    assert saved[0] < 0


def test_statistics_outlast_a_copy_of_the_project(project):
    assert [project.is_hit(), project.is_hit()] == [False, True]
    project.run("cp", "-a", project.path, project.scratch / "copy", check=True)
    assert not project.is_hit(cwd="../copy")
    stats = json.loads(project.cli("stats", "--json", cwd="../copy").stdout)
    assert (stats["hits"], stats["misses"]) == (1, 2)


def test_the_causes_that_a_release_counted_are_kept(project):
    project.check()
    (project.cache / "statistics").unlink()
    (project.cache / "misses").write_bytes(bytes(16) + marshal.dumps({("check **", "age", "too old"): 3}))
    (project.cache / "stats").write_bytes(b"damaged, and longer than a tag")
    assert project.is_hit()
    (reason,) = json.loads(project.cli("stats", "--json").stdout)["missReasons"]
    assert (reason["pattern"], reason["text"], reason["count"]) == ("check **", "too old", 3)
    assert json.loads((project.cache / "statistics").read_text())["version"] == 1


def test_statistics_outlast_an_upgrade_of_python_and_stored_runs_do_not(project, monkeypatch):
    assert [project.is_hit(), project.is_hit()] == [False, True]
    newer = SimpleNamespace(minor=sys.version_info.minor + 1)
    monkeypatch.setattr(sealed, "sys", SimpleNamespace(version_info=newer, modules=sys.modules))
    assert not project.is_hit()
    stats = json.loads(project.cli("stats", "--json").stdout)
    assert (stats["hits"], stats["misses"]) == (1, 2)


def test_clean_takes_only_our_files_and_only_the_old(project):
    project.configure("check **", ttl="30d")
    project.cli("run", "check", "old")
    for file in project.cache.iterdir():
        if file.suffix in (".log", ".entry"):
            os.utime(file, (time.time() - 8 * 86400,) * 2)
    project.check()
    project.write(".cache/cached-run/notes.log", "mine")
    assert "Removed 1 stored run " in project.cli("clean", "--older-than", "7d").stdout
    assert project.is_hit()
    assert "--older-than: '7' is not a duration" in project.cli("clean", "--older-than", "7").stderr
    project.cli("clean", check=True)
    assert [file.name for file in project.cache.glob("*.log")] == ["notes.log"]
    assert not project.is_hit()


def test_the_cache_keeps_to_its_size(project):
    project.configure("check *", maxSize="250kB")
    project.program("head -c $1 /dev/zero")
    for size in range(100_000, 100_005):
        project.cli("run", "check", size)
    assert sum(file.stat().st_size for file in project.cache.glob("*.log")) < 250_000
    assert project.is_hit("check", "100004")
    too_large = project.cli("run", "check", "300000")
    assert len(too_large.stdout) == 300_000
    assert "larger than `maxSize`" in too_large.stderr


def test_the_variable_beats_the_config_and_both_count_from_the_config(project):
    project.configure("check", cacheDir="tmp/runs")
    for env, folder in (({}, "tmp/runs"), ({"CACHED_RUN_CACHE_DIR": "var"}, "var")):
        assert [project.is_hit(cwd="src", env=env) for _ in range(2)] == [False, True]
        assert list((project.path / folder).glob("*.log"))
    assert not (project.path / ".cache").exists()
    assert project.git("status", "--porcelain") == "M cached-run.config.json"


@pytest.mark.parametrize("folder", [".", "src"])
def test_a_folder_in_use_is_never_taken_over(project, folder):
    project.configure("check", cacheDir=folder)
    project.commit()
    assert [project.is_hit(), project.is_hit()] == [False, True]
    project.write("src/new.txt", "")
    assert not project.is_hit()
    assert project.git("status", "--porcelain") == "?? src/new.txt"


def test_a_repositorys_worktrees_count_as_one_project(project):
    def totals(cwd):
        stats = json.loads(project.cli("stats", "--json", cwd=cwd).stdout)
        return stats["hits"], stats["misses"]

    for name in ("early", "late", "unused"):
        project.git("worktree", "add", "-q", f"../{name}")
    # The main checkout has no cache yet, so this one counts in its own.
    assert [project.is_hit(cwd="../early") for _ in range(2)] == [False, True]
    assert totals(".") == (1, 1)
    assert not project.is_hit()
    assert [project.is_hit(cwd="../late") for _ in range(3)] == [False, True, True]
    assert project.is_hit()
    assert {totals(cwd) for cwd in (".", "../early/src", "../late", "../unused")} == {(4, 3)}
    project.git("worktree", "remove", "--force", "../late")
    assert totals(".") == (4, 3)


def test_stats_runs_no_config_code(project):
    project.program("exit 1", name="node")
    (project.path / "cached-run.config.json").rename(project.path / "cached-run.config.mjs")
    assert json.loads(project.cli("stats", "--json", check=True).stdout)["hits"] == 0
    assert project.runs == 0
