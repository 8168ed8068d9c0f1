"""Which logs are kept, for how long, and where they never go."""

import json
import os
import signal
import time

import pytest

from tests.support.credentials import made_up_keys

BLAMES = {
    "the network": [
        "E   ConnectionRefusedError: [Errno 111] Connection refused",
        "Error: getaddrinfo ENOTFOUND api.example.com",
        "dial tcp: lookup db: no such host",
        "requests.exceptions.HTTPError: 503 Server Error: Service Unavailable",
    ],
    "a timeout": [
        "thrown: Exceeded timeout of 5000 ms for a test.",
        "Failed: Timeout (>1.0s) from pytest-timeout.",
        "Error: Timeout of 2000ms exceeded.",
        "panic: test timed out after 30s",
    ],
    "a port": ["Error: listen EADDRINUSE :::3000", "Port 5173 is already in use"],
    "the disk": ["OSError: [Errno 28] No space left on device"],
    "permissions": ["open /srv/go-build/ab: permission denied", "npm error code EACCES"],
    "memory": ["FATAL ERROR: JavaScript heap out of memory", "E   MemoryError"],
    "a lock or a limit": ["sqlite3.OperationalError: database is locked", "sh: 1: ./tool: Text file busy"],
}


def everything_in(cache):
    return b"".join(file.read_bytes() for file in cache.iterdir()).decode(errors="replace")


@pytest.mark.parametrize("blamed", BLAMES)
def test_a_failure_that_blames_the_machine_is_not_stored_even_for_a_type_checker(project, blamed):
    project.configure("mypy *")
    project.program('echo "$1"; exit 1', name="mypy")
    for words in BLAMES[blamed]:
        project.cli("run", "mypy", words)
        assert not list(project.cache.glob("*.log")), words
    assert project.reasons(f"mypy '{words}'") == [
        f"the last run was not stored: it failed, and its log blames {blamed}"
    ]


@pytest.mark.parametrize(
    "said",
    ["Run options: --seed 4711", "Running ExUnit with seed: 47, max_cases: 4", "Randomized with seed 9"],
)
def test_a_run_that_says_it_shuffled_is_stored_only_with_a_fixed_seed(project, said):
    project.configure("check **")
    project.program(f"echo '{said}'")
    for words, runs in (([], 2), (["--seed", "4711"], 3)):
        project.cli("run", "--", "check", *words), project.cli("run", "--", "check", *words)
        assert project.runs == runs


def test_a_pass_and_a_tests_name_blame_nothing(project):
    for script in (
        "echo 'ok: connection refused'",
        "echo 'timeout: 5s; test_port test_timeout FAILED'; exit 1",
    ):
        project.program(script)
        assert [project.is_hit(), project.is_hit()] == [False, True]


def test_no_credential_reaches_any_file_of_the_cache(project):
    key, other = made_up_keys()["npm token"], made_up_keys(1)["npm token"]
    word, value = "plain" + "words", "quiet" + "meadow"
    env = {"SHOP_PASSWORD": value, "INDEX": f"https://{other}@host.example/x", "PYTHONPATH_2": f"/x/{other}"}
    project.configure("check **", f"check --token {key}")
    project.program('eval "$1"; exit 1')
    project.write("key.txt", key)
    project.write(".env", "DB_PASSWORD=marmaladesandwich\n")
    for words in [
        ["cat key.txt"],
        ["cut -d= -f2 .env"],
        ['echo "$SHOP_PASSWORD"'],
        ['echo "$INDEX"'],
        [":", key],
        [":", f"/outside/{value}"],
        [":", "--password", word],
        ['touch "$SHOP_PASSWORD"; rm src/app.txt'],
    ]:
        for _ in range(2):
            before = project.runs
            project.cli("run", "--", "check", *words, env=env)
            if "touch" not in words[0]:
                assert project.runs == before + 1, words
        if "touch" not in words[0]:
            assert not [each for each in (key, other, word, value) if each in everything_in(project.cache)]
    assert value not in (project.cache / "statistics").read_text()
    assert "its log holds a credential" in project.cli("stats").stdout


def test_a_run_that_is_killed_leaves_no_log(project):
    project.program("echo so far; sleep 60")
    with project.start("run", "check") as call:
        assert call.stdout.readline() == "so far\n"
        call.send_signal(signal.SIGKILL)
    assert "so far" not in everything_in(project.cache)


def test_a_log_goes_a_day_after_its_ttl(project):
    project.configure({"command": "check long", "ttl": "7d"}, "check **")
    project.program('echo "log of $1"')

    def logs_after(hours):
        for file in project.cache.iterdir():
            if file.suffix in (".log", ".entry"):
                os.utime(file, (time.time() - hours * 3600,) * 2)
        project.cli("run", "check", "new")
        return {name for name in ("long", "short") if f"log of {name}" in everything_in(project.cache)}

    for name in ("long", "short"):
        project.cli("run", "check", name)
    assert [logs_after(hours) for hours in (23, 25, 8 * 24 + 1)] == [{"long", "short"}, {"long"}, set()]


def test_init_keeps_the_cache_out_of_what_is_shipped_once(project):
    project.write(".gitignore", "out/\r\n.env")
    project.write("MANIFEST.in", "graft .\n")
    project.write("api.Dockerfile.dockerignore", "**/.cache/\n")
    project.write(".containerignore", "*\n!.cache\n")
    assert ".dockerignore lacks" in project.cli("doctor").stdout
    assert "Would add" in project.cli("init", "--dry-run").stdout
    assert not (project.path / ".dockerignore").exists()
    for _ in range(2):
        project.cli("init", check=True)
    expected = {
        ".gitignore": "out/\r\n.env\r\n**/.cache/cached-run\r\n",
        ".dockerignore": "**/.cache/cached-run\n",
        ".containerignore": "*\n!.cache\n**/.cache/cached-run\n",
        "api.Dockerfile.dockerignore": "**/.cache/\n",
        "MANIFEST.in": "graft .\nprune **/.cache/cached-run\n",
    }
    assert {name: (project.path / name).read_bytes().decode() for name in expected} == expected
    assert " lacks " not in project.cli("doctor").stdout


def test_stats_ranks_misses_by_the_time_that_they_lost(project):
    project.configure("check quick", "check slow")
    project.check()
    for name, values in (("quick", "abcd"), ("slow", "ab")):
        for value in values:
            project.cli("run", "check", name, env={"MODE": value})
    statistics = json.loads((project.cache / "statistics").read_text())
    for cause in statistics["causes"]:
        assert cause["seconds"] > 0
        cause["seconds"] = 60 if "slow" in cause["pattern"] else 1
    project.write(".cache/cached-run/statistics", json.dumps(statistics))
    reasons = json.loads(project.cli("stats", "--json").stdout)["missReasons"]
    assert [(each["pattern"], each["count"]) for each in reasons] == [("check slow", 1), ("check quick", 3)]


def test_a_log_too_large_to_search_is_not_stored(project):
    project.program("head -c 50000001 /dev/zero")
    done = project.sh("cached-run run -- check </dev/null | wc -c")
    assert done.stdout.strip() == "50000001"
    assert "too large to search" in project.sh("cached-run explain check </dev/null").stdout
    assert not list(project.cache.glob("*.log"))
