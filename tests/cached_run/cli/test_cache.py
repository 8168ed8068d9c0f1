"""`stats`, `clean`, and the cache's place and size."""

import json
import os
import sys
import time
from types import SimpleNamespace

import pytest

from reran_core.state import sealed


def test_stats_counts_hits_and_net_seconds(project):
    assert json.loads(project.cli("stats", "--json").stdout)["hits"] == 0
    project.program("sleep 0.2")
    for _ in range(3):
        project.check()
    seconds = json.loads(project.cli("explain", "--json", "check").stdout)["run"]["seconds"]
    stats = json.loads(project.cli("stats", "--json", cwd="src").stdout)
    assert (stats["hits"], stats["misses"], stats["commands"][0]["pattern"]) == (2, 1, "check **")
    assert 0 != stats["secondsSaved"] < 2 * seconds


def test_statistics_outlast_an_upgrade_of_python_and_stored_runs_do_not(project, monkeypatch):
    assert [project.is_hit(), project.is_hit()] == [False, True]
    newer = SimpleNamespace(minor=sys.version_info.minor + 1)
    monkeypatch.setattr(sealed, "sys", SimpleNamespace(version_info=newer))
    assert not project.is_hit()
    stats = json.loads(project.cli("stats", "--json").stdout)
    assert (stats["hits"], stats["misses"]) == (1, 2)


def test_clean_takes_only_our_files_and_only_the_old(project):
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
