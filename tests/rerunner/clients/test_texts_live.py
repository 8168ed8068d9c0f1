"""What the real clients fill in, attach and run as they load a skill."""

import json
import re
from contextlib import closing

import pytest

from rerunner.clients.claude_code.schema import SUCCESSORS
from tests.live.loaders.comparison import Case, markers, predict, skill
from tests.support.clients import ClaudeCode, Copilot, Prompt, Tool
from tests.support.setups import hooks

pytestmark = pytest.mark.live


@pytest.fixture
def claude(repo, home, tmp_path):
    with closing(ClaudeCode(repo.path, home, tmp_path)) as client:
        client.allow("Skill")
        yield client


def test_claude_code_counts_arguments_from_zero_and_imports_from_the_project(claude, repo):
    body = "(x \\$1)\n($0 $1 $1.50 ${1:-a} ${ARGUMENTS:-a} `$ARGUMENTS` awk '{print $1}')"
    files = {
        ".claude/skills/s/SKILL.md": skill("s", body=body + " @a.md @./b.md @${CLAUDE_SKILL_DIR}/c.md @d.md"),
        **{f".claude/skills/s/{name}.md": f"MK_{name}" for name in "abc"},
        "d.md": "MK_d",
    }
    predict(repo, "claude-code", Case(files))
    text = claude.run(Tool("Skill", {"skill": "s", "args": "x y"})).turns[-1].text
    assert re.findall(r"(?m)^\((x .*)\)", text) == [
        "x $1",
        "x y $1.50 ${1:-a} ${ARGUMENTS:-a} `x y` awk '{print $1}'",
    ]
    assert markers(text) == {"MK_s", "MK_c", "MK_d"}


def test_which_inline_commands_claude_code_refuses(claude, repo):
    lost = ["command", "tasks list", "git config user.name", "git remote get-url origin", "git -C . status"]
    lost += ["git symbolic-ref HEAD", "pwd | sed 's|.*/||'", "pwd | awk '{print}'", "ls ~", "echo $STAGE"]
    lost += ["find . -name a -exec cat {} +", "cat /tmp/a", "command -v ls"]
    kept = ["git config --get user.name", "git remote -v", "git stash list", "git worktree list", "date"]
    kept += [
        "pwd | sed 's/a/b/' | sort | uniq",
        "echo $HOME",
        "test -f ~/a",
        "timeout 5 ls",
        "pwd | xargs echo",
    ]
    cases = [("", line) for line in (*lost, *kept)]
    cases += [
        ("Bash(cat *)", "cat ~/a"),
        ("Bash(find *)", "find . -exec cat {} +"),
        ("Bash(tasks *)", "tasks $A"),
    ]
    cases += [("Bash(tasks *)", 'tasks "in $A"'), ("Bash(tasks *)", "tasks list"), ("Bash", "cat ~/a $A")]
    files = {
        f".claude/skills/c{n}/SKILL.md": skill(
            "", f"description: x\nallowed-tools: {json.dumps(rule)}\n", f"!`{line} || true`\n"
        )
        for n, (rule, line) in enumerate(cases)
    }
    reported = {each.path for each in predict(repo, "claude-code", Case(files)).problems}
    # A skill's rules last until the next prompt.
    calls = ((Tool("Skill", {"skill": f"c{n}"}), Prompt("Next.")) for n in range(len(cases)))
    texts = claude.run(*(step for pair in calls for step in pair)).texts
    refused = [case for case, text in zip(cases, texts, strict=True) if "permission check failed" in text]
    assert [case for case, path in zip(cases, files, strict=True) if path in reported] == refused
    assert refused[: len(lost)] == cases[: len(lost)]


def test_a_tool_that_is_gone_brings_no_other(claude, repo):
    front = f"name: a\ndescription: x\ntools: Bash, {', '.join(SUCCESSORS)}\n"
    context = predict(repo, "claude-code", Case({".claude/agents/a.md": skill("", front, "MK_a")}))
    task = {"description": "x", "prompt": "x", "subagent_type": "a", "run_in_background": False}
    [own] = [each for each in claude.run(Tool("Agent", task)).requests if "MK_a" in str(each.body["system"])]
    assert [tool["name"] for tool in own.body["tools"]] == ["Bash"]
    assert len(context.problems) == len(SUCCESSORS)


def test_an_answer_with_no_known_key_reaches_no_model(claude, repo):
    settings = hooks("""echo '{"message": "MK_a"}'""", "SessionStart", "")
    assert predict(repo, "claude-code", Case({".claude/settings.json": settings})).problems
    assert not markers(claude.run().turns[-1].text)


def test_copilot_leaves_claude_codes_syntax_as_it_is(repo, home, tmp_path):
    body = "Now: !`date` in ${CLAUDE_SKILL_DIR}/a"
    context = predict(repo, "copilot", Case({".github/skills/s/SKILL.md": skill("s", body=body)}))
    with closing(Copilot(repo.path, home, tmp_path)) as copilot:
        assert body in copilot.run(Tool("skill", {"skill": "s"})).turns[-1].text
    assert len(context.problems) == len(re.findall("[!$]", body))
