"""`rerunner run` drives the real clients, against a stand-in model."""

import pytest

from tests.support.clients import (
    ApiError,
    ClaudeCode,
    Codex,
    Copilot,
    Gemini,
    Shell,
    Tool,
    Usage,
    Write,
    in_order,
)
from tests.support.live_runs import rerunner_run, settings_for, start_change
from tests.support.suites import CONVENTION, stored_records

pytestmark = pytest.mark.live

RULE = ".claude/rules/signing.md"
SIGN = Shell("python3 -c 'print(\"signed\")' > out.txt")
EVERY_CLIENT = pytest.mark.parametrize(
    "client", ["claude", "codex", "gemini", "opencode", "copilot"], indirect=True
)


@pytest.fixture
def client(request):
    return request.getfixturevalue(request.param)


def follows_the_convention(request):
    """Reads a source file, then signs its work only if the convention has reached it."""
    write = SIGN if CONVENTION in request.text else Shell("echo plain > out.txt")
    return in_order(Shell("cat src/app.py"), write)(request)


def test_a_stranded_rule_regresses_blocks_and_is_named(claude, repo):
    rule = f'---\npaths: "src/**"\n---\n# Signing\n{CONVENTION}\n'
    files = {
        "CLAUDE.md": "Be brief.\n",
        RULE: rule,
        ".claude/settings.json": '{"env": {"A": "1"}}',
        "lib/a.py": "",
    }
    start_change(claude, repo, files, {"expect_loaded": [RULE]}, runs=3)
    changed = {"CLAUDE.md": "Be very brief.\n", ".claude/settings.json": '{"env": {"A": "2"}}'}
    repo.commit({**changed, RULE: rule.replace("src/", "lib/")})
    claude.model.fallback = follows_the_convention

    status, task = rerunner_run(claude, "--jobs", "2")

    assert (status, task["verdict"], task["p"]) == (1, "REGRESSED", pytest.approx(0.05))
    assert task["blockers"] == [
        f"Task `sign` expects `{RULE}`, which loaded in every base run and in no head run."
    ]
    assert task["head"]["loaded_from"] == ["observed"]
    assert [(each["piece"], each["section"]) for each in task["cause"]["culprits"]] == [
        (f"`{RULE}`", "the frontmatter")
    ]
    assert [trial["count"]["passed"] for trial in task["cause"]["trials"]] == [3, 0, 0]
    assert task["head"]["cost_usd"] > 0


@EVERY_CLIENT
def test_one_task_runs_through_each_client(client, repo):
    name = {ClaudeCode: "CLAUDE.md", Gemini: "GEMINI.md"}.get(type(client), "AGENTS.md")
    prompt = '- Write "out.txt"; it\'s $HOME-free.\n- Then stop.'
    start_change(client, repo, {name: CONVENTION}, {"expect_loaded": [name], "prompt": prompt})
    repo.git("rm", "-q", name)
    client.model.fallback = follows_the_convention

    status, task = rerunner_run(client)

    base, head = stored_records(repo)
    assert (base["outcome"], head["outcome"], head["check_status"]) == ("passed", "failed", 1), task
    assert (status, name in task["blockers"][0]) == (1, True)
    assert (base["turns"], base["tokens"]["output"], base["denied"]) == (3, 150, [])
    assert base["loaded"]["source"] == ("observed" if isinstance(client, ClaudeCode) else "predicted")
    assert (base["cost_usd"] is None) == isinstance(client, Codex | Copilot | Gemini)
    assert client.package[1] in base["client_version"]
    assert base["diff"].count("diff --git") == 1
    assert prompt in client.model.requests[-1].text


@EVERY_CLIENT
def test_an_api_failure_is_an_error_and_not_a_failed_check(client, repo):
    start_change(client, repo, {})
    client.model.fallback = lambda request: ApiError(400, "no such luck")
    status, task = rerunner_run(client, "--jobs", "2")
    assert (status, task["verdict"]) == (0, "INCONCLUSIVE")
    assert [(each["outcome"], "no such luck" in each["reason"]) for each in stored_records(repo)] == [
        ("error", True)
    ] * 2


@EVERY_CLIENT
@pytest.mark.parametrize("limit", ["turn", "budget"])
def test_a_limit_ends_an_agent_that_would_go_on(client, repo, limit):
    prices = {settings_for(client)[0]["model"]: {"input": 3, "output": 15}}
    settings = {"max_turns": 2} if limit == "turn" else {"max_budget_usd": 0.1, "prices": prices}
    start_change(client, repo, {}, **settings)
    client.model.fallback = lambda request: Usage(
        Shell(f"sleep 0.3; echo {len(request.results)}"), 1000, 4000
    )
    rerunner_run(client, "--jobs", "2")
    records = stored_records(repo)
    assert [(each["outcome"], each["limit"]) for each in records] == [("failed", limit)] * 2
    assert all(each["turns"] < 10 for each in records)


@pytest.mark.parametrize(
    ("client", "files", "settings"),
    [
        ("claude", {}, {"permissions": "project"}),
        ("claude", {".claude/settings.json": '{"permissions": {"deny": ["Bash(python3 *)"]}}'}, {}),
        ("codex", {".codex/rules/a.rules": 'prefix_rule(pattern=["python3"], decision="forbidden")'}, {}),
        (
            "codex_code_mode",
            {".codex/rules/a.rules": 'prefix_rule(pattern=["python3"], decision="prompt")'},
            {},
        ),
        ("gemini", {}, {"permissions": "project"}),
        ("copilot", {}, {"permissions": "project"}),
        ("opencode", {"opencode.json": '{"permission": {"bash": {"python3 *": "deny"}}}'}, {}),
    ],
    indirect=["client"],
)
def test_denied_calls_are_reported_though_the_client_exits_with_0(client, repo, files, settings):
    start_change(client, repo, files, **settings)
    client.model.fallback = in_order(Shell("python3 src/app.py"))
    _, task = rerunner_run(client, "--jobs", "2")
    assert [(each["outcome"], len(each["denied"])) for each in stored_records(repo)] == [("failed", 1)] * 2
    assert any("denied on the head" in note and "python3" in note for note in task["notes"]), task


@pytest.mark.parametrize("client", ["claude", "codex"], indirect=True)
def test_the_projects_own_permissions_hold_because_the_folder_is_trusted(client, repo):
    files = {".claude/settings.json": '{"permissions": {"allow": ["Bash(python3 *)"]}}'}
    start_change(client, repo, files, permissions="project")
    client.model.fallback = in_order(SIGN)
    assert rerunner_run(client, "--jobs", "2")[1]["head"]["passed"] == 1


def test_a_patch_that_codex_may_not_apply_is_a_denial(codex, repo):
    start_change(codex, repo, {".codex/config.toml": 'sandbox_mode = "read-only"'}, permissions="project")
    codex.model.fallback = in_order(Write("out.txt", "signed"))
    rerunner_run(codex, "--jobs", "2")
    assert [record["denied"] for record in stored_records(repo)] == [["patch(out.txt)"]] * 2, (
        codex.model.requests[-1].last
    )


def test_skills_servers_and_linked_files_are_recorded_and_the_users_own_are_not(claude, repo, home):
    skill = ".claude/skills/sign/SKILL.md"
    files = {
        "AGENTS.md": "Be brief.",
        skill: "---\ndescription: Signs files.\n---\nSign it.\n",
        ".mcp.json": '{"mcpServers": {"broken": {"command": "false"}}}',
    }
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    start_change(claude, repo, files)
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/CLAUDE.md").write_text("A private habit.")
    claude.model.fallback = in_order(Tool("Skill", {"skill": "sign"}))

    _, task = rerunner_run(claude, "--jobs", "2")

    record = stored_records(repo)[0]
    assert record["loaded"]["files"] == [skill, "AGENTS.md", "CLAUDE.md"]
    assert ("sign" in record["skills"], record["mcp_servers"]) == (True, {"broken": "failed"})
    assert any("failed to start" in note for note in task["notes"])
    assert not any("A private habit" in request.text for request in claude.model.requests)
