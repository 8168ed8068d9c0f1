"""`reran replay` on the transcripts that the real clients write."""

import json
import subprocess

import duckdb
import pytest

from tests.support.clients import Compact, Prompt, Read, Rewind, Shell, SubAgent
from tests.support.recordings import NOTES

pytestmark = pytest.mark.live


def cat():
    return Shell("cat notes.txt")


def others():
    """A view that soon follows one with elided lines comes whole, so these calls stand between them."""
    return [Shell(f"echo {number}") for number in range(5)]


def replayed(client):
    """For each look at the notes: the engine's answer, and whether a sub-agent asked."""
    done = subprocess.run(["reran", "replay", "--json"], capture_output=True, text=True, check=True)
    summary = json.loads(done.stdout)
    assert summary["faults"] == summary["notes"] == []
    with duckdb.connect(summary["database"], read_only=True) as db:
        query = "SELECT agent, engine_answer FROM calls WHERE client = ? AND command LIKE '%notes.txt%'"
        readers = {}
        for agent, answer in db.execute(query, [client]).fetchall():
            readers.setdefault(agent, []).append(answer)
    return sorted(readers.values(), key=len)


def test_claude_code(claude, repo):
    (repo.path / "notes.txt").write_text(NOTES + "\n")
    claude.allow("Bash")
    claude.run(
        cat(), cat(), SubAgent(cat()), Compact(), Prompt("more"), cat(), Rewind(1), Prompt("again"), cat(),
        Prompt("and"), Read("notes.txt"), *others(), Read("notes.txt"), Read("notes.txt", 10, 30),
    )  # fmt: skip
    assert replayed("claude-code") == [["none"], ["none", "repeat", "none", "none", "refer", "refer", "none"]]


@pytest.mark.parametrize("mode", ["codex", "codex_code_mode"])
def test_codex(request, mode, repo):
    (repo.path / "notes.txt").write_text(NOTES + "\n")
    client = request.getfixturevalue(mode)
    client.run(
        cat(), cat(), SubAgent(cat()), Compact(), cat(), Prompt("more"), *others(), Shell("cat ./notes.txt")
    )
    assert replayed("codex") == [["none"], ["none", "repeat", "none", "refer"]]


@pytest.mark.parametrize(("name", "sub_agents"), [("copilot", [["none"]]), ("pi", [])])
def test_copilot_and_pi(request, name, sub_agents, repo):
    (repo.path / "notes.txt").write_text(NOTES + "\n")
    client = request.getfixturevalue(name)
    client.run(cat(), cat(), SubAgent(cat()), Compact(), cat(), *others(), Shell("cat ./notes.txt"))
    assert replayed(name) == [*sub_agents, ["none", "repeat", "none", "refer"]]
