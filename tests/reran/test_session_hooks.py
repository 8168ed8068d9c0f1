"""Beside hooks that only one session has, reran stands aside and says so."""

import json

import pytest

from tests.support.credentials import leaks
from tests.support.played_client import Seen, tool_use
from tests.support.reran import UNCHANGED, data, run_reran, source

FAILURE = "for n in $(seq 60); do echo tests/test_a.py::test_$n PASSED; done; echo '1 failed in 1s'; exit 1"


@pytest.mark.parametrize(
    ("entry_point", "source"),
    [("sdk-py", "the SDK host sdk-py"), ("sdk-cli", "your organisation's settings")],
)
def test_where_hooks_cannot_be_read_nothing_changes_until_it_is_accepted(
    project, new_session, entry_point, source
):
    run_reran(project, "reran", "init", "claude-code", check=True)
    agent = new_session()
    agent.env |= {"CLAUDE_CODE_ENTRYPOINT": entry_point, "ANTHROPIC_API_KEY": "dummy"}
    assert agent.bash("cat NOTES.md") == agent.bash("cat NOTES.md")
    assert leaks(["note_20"], data()) == []
    assert json.loads(run_reran(project, "reran", "gain", "--json").stdout)["left_to_other_hooks"] == 2
    assert source in run_reran(project, "reran", "doctor").stdout
    run_reran(project, "reran", "accept-hooks", check=True)
    agent.bash("cat NOTES.md")
    assert UNCHANGED in agent.bash("cat NOTES.md").text


def test_the_shell_functions_learn_of_such_a_hook_from_ours(new_session, stub):
    stub("pytest", FAILURE)
    agent = new_session()
    hook = agent.hook
    assert agent.bash("pytest").text.count("PASSED") < 60
    agent.hook = lambda payload, env: hook(payload, {**env, "CLAUDE_CODE_ENTRYPOINT": "sdk-py"})
    assert agent.bash("pytest").text.count("PASSED") == 60


def test_a_result_that_arrives_changed_gives_an_unseen_hook_away(new_session):
    agent, other, notes = new_session(), new_session(), source(20, "note").strip()
    use = tool_use("Bash", command="cat NOTES.md")
    agent.send("PostToolUse", **use, tool_response={"stdout": notes})
    agent.deliver(use, Seen(notes.replace("note_20", "[hidden]")))
    assert agent.bash("cat NOTES.md").text == agent.bash("cat NOTES.md").text == notes
    other.bash("cat NOTES.md")
    assert UNCHANGED in other.bash("cat NOTES.md").text


def test_a_skill_counts_as_a_hook_until_the_transcript_says_what_it_is(project, agent):
    run_reran(project, "reran", "init", "claude-code", check=True)
    use = tool_use("Skill", skill="careful")
    agent.send("PreToolUse", **use)
    assert agent.bash("cat NOTES.md") == agent.bash("cat NOTES.md")
    assert leaks(["note_20"], data()) == []
    assert "the skill careful" in run_reran(project, "reran", "doctor").stdout
    result = {"type": "tool_result", "tool_use_id": use["tool_use_id"]}
    agent.transcribe("", {"type": "user", "message": {"content": [result]}})
    agent.bash("cat NOTES.md")
    assert UNCHANGED in agent.bash("cat NOTES.md").text
    assert "the skill careful" not in run_reran(project, "reran", "doctor").stdout
