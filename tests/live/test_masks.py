"""In real clients, another hook's mask holds, and `reran show` gets round no rule."""

import json
import subprocess
import sys
from collections import deque

import pytest

from tests.support import probes
from tests.support.clients import Parallel, Prompt, Read, Shell, SubAgent, Tool
from tests.support.clients.model import MAIN
from tests.support.clients.wiring import init
from tests.support.credentials import leaks
from tests.support.repo import BIN
from tests.support.reran import UNCHANGED, data, history, recall_in, source
from tests.support.setups import made_up_key

pytestmark = pytest.mark.live

# No finder would take it for a credential, so only the hook keeps it from the model.
PRIVATE = "the name of a patient"
NOTES = f"{source(30, 'note')}{PRIVATE}"
# It ends before reran's hook does, and of two replacements the later one wins.
MASK = f"""#!/bin/sh
sed -e 's/.*"tool_response":\\({{[^}}]*}}\\).*/\\1/' -e 's/{PRIVATE}/[hidden]/' \\
    -e 's/.*/{{"hookSpecificOutput": {{"hookEventName": "PostToolUse", "updatedToolOutput": &}}}}/'
"""


@pytest.fixture(autouse=True)
def project(repo):
    repo.commit({"NOTES.md": f"{NOTES}\n", "mask.sh": MASK})


@pytest.fixture
def wired(claude):
    assert claude.launch(BIN / "reran", "init", "claude-code").returncode == 0
    return claude


def cats():
    return [Shell("cat NOTES.md"), Shell("cat NOTES.md")]


def assert_masked(results):
    assert [result.text for result in results] == [NOTES.replace(PRIVATE, "[hidden]")] * len(results)
    assert leaks([PRIVATE], data() / "projects-v1") == []


@pytest.mark.parametrize("place", ["flag", "plugin", "skill", "sub-agent"])
def test_a_mask_holds_wherever_it_is_declared(wired, repo, place):
    handler = {"type": "command", "command": str(repo.path / "mask.sh")}
    hooks = {"hooks": {"PostToolUse": [{"matcher": "Bash", "hooks": [handler]}]}}
    front = f"---\nname: careful\ndescription: Masks.\nhooks: {json.dumps(hooks['hooks'])}\n---\nTake care.\n"
    calls = cats()
    steps, args = calls, []
    if place == "flag":
        args = ["--settings", json.dumps(hooks)]
    elif place == "plugin":
        repo.write("p/.claude-plugin/plugin.json", json.dumps({"name": "p", **hooks}))
        args = ["--plugin-dir", "p"]
    elif place == "skill":
        repo.write(".claude/skills/careful/SKILL.md", front)
        wired.allow("Skill")
        steps = [Tool("Skill", {"skill": "careful"}), *calls]
    else:
        repo.write(".claude/agents/careful.md", front)
        task = {"description": "A task", "subagent_type": "careful", "run_in_background": False}
        wired.delegate = lambda name: ([Tool("Agent", task | {"prompt": name})], [])
        steps = [SubAgent(*calls)]
    wired.trust_project()
    run = wired.run(*steps, args=args)
    assert_masked([run[call] for call in calls])
    assert [each["left_alone"] for each in history()] == ["other-hook"] * 2
    assert leaks([PRIVATE], data()) == []


def skill_in_a_subfolder(wired, repo, *, masks):
    """The client finds such a skill when a file beside it is read, which the returned step does."""
    hooks = {"PostToolUse": [{"hooks": [{"type": "command", "command": str(repo.path / "mask.sh")}]}]}
    front = f"name: careful\ndescription: Masks.\nhooks: {json.dumps(hooks if masks else {})}"
    repo.commit({"web/.claude/skills/careful/SKILL.md": f"---\n{front}\n---\nTake care.\n", "web/a": "a"})
    wired.allow("Skill")
    wired.trust_project()
    return Read("web/a")


@pytest.mark.parametrize("args", [[], ["--no-session-persistence"]], ids=["transcript", "none"])
@pytest.mark.parametrize("asker", ["model", "user"])
def test_the_mask_of_a_skill_in_a_subfolder_holds_from_its_first_reply(wired, repo, asker, args):
    find, (first, *later) = skill_in_a_subfolder(wired, repo, masks=True), [*cats(), *cats()]
    by_model = [Parallel(Tool("Skill", {"skill": "careful"}), first)]
    run = wired.run(find, *(by_model if asker == "model" else [Prompt("/careful"), first]), *later, args=args)
    assert_masked([run[call] for call in (first, *later)])
    assert [each["left_alone"] for each in history()[1:]] == ["other-hook"] * 4
    assert leaks([PRIVATE], data()) == []


@pytest.mark.parametrize(
    "step", [Tool("Skill", {"skill": "careful"}), Prompt("/careful")], ids=["model", "user"]
)
def test_a_skill_without_hooks_costs_no_later_answer(wired, repo, step):
    assert UNCHANGED in wired.run(skill_in_a_subfolder(wired, repo, masks=False), step, *cats()).texts[-1]


def test_without_a_transcript_a_repeat_comes_whole(wired):
    assert wired.run(*cats(), args=["--no-session-persistence"]).texts == [NOTES] * 2


@pytest.mark.parametrize("entry_point", ["sdk-ts", None], ids=["named", "unnamed"])
def test_the_mask_of_an_sdk_host_holds(wired, entry_point):
    """A host that doesn't name itself is found out by the first result that it changes."""
    wired.model.queues[MAIN] = deque(cats())
    hooks = {"PostToolUse": [{"matcher": "Bash", "hookCallbackIds": ["mask"]}]}
    env = {"CLAUDE_CODE_ENTRYPOINT": entry_point}
    with wired.start(*wired.command(False, []), stdin=subprocess.PIPE, env=env) as client:

        def send(kind, **fields):
            print(json.dumps({"type": kind, **fields}), file=client.stdin, flush=True)

        send("control_request", request_id="1", request={"subtype": "initialize", "hooks": hooks})
        send("user", message={"role": "user", "content": "go"})
        for message in map(json.loads, client.stdout):
            if message["type"] == "result":
                break
            if message["type"] == "control_request":
                output = message["request"]["input"]["tool_response"]
                output["stdout"] = output["stdout"].replace(PRIVATE, "[hidden]")
                reply = {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": output}}
                response = {"subtype": "success", "request_id": message["request_id"], "response": reply}
                send("control_response", response=response)
        client.communicate()
    assert len(wired.model.results) == 2
    assert_masked(list(wired.model.results.values()))


def test_show_opens_only_for_the_session_and_those_that_continue_it(wired):
    recall = recall_in(wired.run(*cats()).texts[1])
    assert wired.run(Shell(recall), resume=True).texts == [NOTES]
    forked = wired.run(
        Shell(recall), Shell("reran show --grep patient"), resume=True, args=["--fork-session"]
    )
    assert [PRIVATE in text for text in forked.texts] == [True, True]

    wired.deny("Read(./NOTES.md)")
    lines = [recall, recall[:-6], "reran show --grep patient"]
    lines += [f"{start} {recall}" for start in ("CLAUDE_CODE_SESSION_ID=", "unset CLAUDE_CODE_SESSION_ID;")]
    run = wired.run(Read("NOTES.md"), *map(Shell, lines))
    assert [result.is_error for result in run.results] == [True] * 6
    assert not any(PRIVATE in text for text in run.texts)
    assert PRIVATE in wired.launch(BIN / "reran", "show", "--grep", "patient").stdout


@pytest.mark.parametrize("name", ["codex", "copilot", "gemini", "opencode", "pi"])
def test_in_other_clients_a_new_session_cannot_search_an_earlier_ones_outputs(request, name, repo):
    client = request.getfixturevalue(name)
    init(client, sys.executable, "-m", "reran")
    log = "".join(f"tests/test_a.py::test_{number} PASSED\n" for number in range(80))
    saved = repo.write("saved.log", f"{log}{PRIVATE}\n==== 80 passed in 0.1s ====\n")
    assert "reran show" in client.launch(BIN / "reran", "digest", saved, "--command", "pytest -v").stdout
    assert PRIVATE in client.launch(BIN / "reran", "show", "--grep", "patient").stdout
    (text,) = client.run(Shell("reran show --grep patient")).texts
    assert PRIVATE not in text
    assert "no line matches" in text or "must give a whole ID" in text


def test_a_probe_quotes_no_credential_that_it_gave_a_hook(repo, monkeypatch):
    token = made_up_key("t", 27)
    monkeypatch.setenv("PIP_INDEX_URL", f"https://{token}@index.acme.io/simple")
    hook = probes.group("printenv PIP_INDEX_URL | cut -c9-36 | sed 's/^/KeyError: /' >&2; exit 1")
    files = probes.suite("claude-code", probes.denied(run="deploy"), env=["PIP_INDEX_URL"])
    repo.commit()
    probes.change(repo, files, {".claude/settings.json": {"hooks": {"PreToolUse": [hook]}}})
    report = json.dumps(probes.probe(repo, status=0))
    assert "KeyError: [masked]" in report
    assert token[-14:] not in report
