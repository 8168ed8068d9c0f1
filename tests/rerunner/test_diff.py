"""What a change is said to do to the agent."""

import pytest

from rerunner.report.build import build_report
from tests.support.setups import Link, hooks, review_of, rule, skill

SETTINGS = ".claude/settings.json"
RULE = ".claude/rules/r.md"
SKILL = ".claude/skills/deploy/SKILL.md"
WAIVER = '[[waiver]]\nid = "broken-import"\nfile = "CLAUDE.md"\nreason = "Made at build time."\n'
TASK = '[[task]]\nid = "a"\nprompt = "p"\ncheck = "make test"\n'


def permissions(**lists):
    return {SETTINGS: {"permissions": lists}}


def server(*args, **more):
    return {".mcp.json": {"mcpServers": {"db": {"command": "db", "args": args, **more}}}}


def told(review):
    return [f"{'widens ' * each.widens}{each.kind} {each.name}: {each.detail}" for each in review.changes]


CHANGES = {
    "a moved folder strands a rule": (
        {RULE: rule("src/api/**"), "src/api/a.py": "a"},
        {"src/api/a.py": None, "services/api/a.py": "a"},
        f"rule {RULE}: never loads now: no file matches `src/api/**` (it matched 1 file)",
    ),
    "a file moves out of a rule": (
        {RULE: rule("src/**"), "src/a.py": "a", "src/b.py": "b"},
        {"src/a.py": None, "lib/a.py": "a"},
        f"rule {RULE}: no longer matches 1 moved file, such as `lib/a.py`",
    ),
    "a rule loses its scope": (
        {RULE: rule("src/**"), "src/a.py": ""},
        {RULE: rule("\n  - **/*.py")},
        f"rule {RULE}: now loads always, at start instead of on demand",
    ),
    "an import goes": (
        {"CLAUDE.md": "x @a.md\n", "a.md": "a"},
        {"CLAUDE.md": "x `@a.md`\n"},
        "import a.md: stops loading: `CLAUDE.md` no longer imports it",
    ),
    "an exclusion": (
        {RULE: "x"},
        {SETTINGS: {"claudeMdExcludes": ["**/r.md"]}},
        f"rule {RULE}: stops loading: `claudeMdExcludes` names it",
    ),
    "a description": (
        {SKILL: skill("a")},
        {SKILL: skill("b")},
        "skill deploy: description was `a`, is now `b`",
    ),
    "a hidden skill": (
        {SKILL: skill("a")},
        {SKILL: skill("a", "disable-model-invocation: true\n")},
        "skill deploy: now hidden from the model",
    ),
    "a new server": ({}, server("-v"), "widens mcp-server db: added: `db -v` (stdio)"),
    "a server's variables": (server(), server(env={"MODE": "rw"}), "mcp-server db: changed `env.MODE`"),
    "a wider hook": (
        {SETTINGS: hooks("lint")},
        {SETTINGS: hooks("lint", matcher="Bash|Edit")},
        "widens hook PreToolUse: `lint` was for `Bash`, is now for `Bash|Edit`",
    ),
    "a guard goes": ({SETTINGS: hooks("guard")}, {SETTINGS: {}}, "widens hook PreToolUse: removed"),
    "a guard sees less": (
        {SETTINGS: hooks("guard", matcher="Bash|Edit")},
        {SETTINGS: hooks("guard")},
        "widens hook PreToolUse: `guard` was for `Bash|Edit`, is now for `Bash`",
    ),
    "another client's guard goes": (
        {".gemini/settings.json": hooks("guard", "BeforeTool")},
        {".gemini/settings.json": {}},
        "widens hook BeforeTool: removed",
    ),
    "a hook that guards nothing goes": ({SETTINGS: hooks("a", "Stop")}, {SETTINGS: {}}, "hook Stop: removed"),
    "all hooks are switched off": (
        {},
        {SETTINGS: {"disableAllHooks": True}},
        "widens permission disableAllHooks=true",
    ),
    "Gemini's hooks are switched off": (
        {},
        {".gemini/settings.json": {"hooksConfig": {"enabled": False}}},
        "widens permission hooksConfig.enabled=false",
    ),
    "a root file uses up the limit": (
        {"AGENTS.md": "a", "svc/AGENTS.md": "b"},
        {"AGENTS.md": "a" * 32_768},
        "instructions svc/AGENTS.md: stops loading: the files above it use up Codex's limit of 32,768 bytes",
    ),
    "a deeper file is emptied": (
        {"AGENTS.md": "a", "svc/AGENTS.md": "b"},
        {"svc/AGENTS.md": ""},
        "instructions svc/AGENTS.md: stops loading: it is empty",
    ),
    "a wider rule": (
        permissions(allow=["Bash(git diff:*)"]),
        permissions(allow=["Bash(git:*)"]),
        "widens permission Bash(git:*): replaces `Bash(git diff:*)` in `allow`",
    ),
    "a narrower rule": (
        permissions(allow=["Bash"]),
        permissions(allow=["Bash(ls)"]),
        "permission Bash(ls): replaces `Bash` in `allow`",
    ),
    "a comma that drops a deny rule": (
        permissions(deny=["Read(.env)"]),
        {SETTINGS: '{"permissions": {"deny": ["Read(.env)"]},}'},
        "widens permission Read(.env): removed from `deny`",
    ),
    "a looser mode": (
        permissions(defaultMode="plan"),
        permissions(defaultMode="bypassPermissions"),
        "widens permission defaultMode=bypassPermissions",
    ),
    "no more sandbox": (
        {SETTINGS: {"sandbox": {"enabled": True}}},
        {SETTINGS: {}},
        "widens permission sandbox.enabled=true: removed",
    ),
    "the model": ({SETTINGS: {"model": "a"}}, {SETTINGS: {"model": "b"}}, "model b: was `a`, is now `b`"),
    "the suite's model": ({}, {"rerunner.toml": 'model = "b"'}, "model b: was not set, is now `b`"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_told(repo, name):
    before, after, expected = CHANGES[name]
    review = review_of(repo, before, after)
    assert [line[: len(expected)] for line in told(review)] == [expected]
    assert review.relevant


def test_a_new_claude_md_switches_agents_md_off(repo):
    review = review_of(repo, {"AGENTS.md": "word " * 80}, {"CLAUDE.md": "Hi.\n"})
    [stopped] = [each for each in review.changes if each.action == "removed"]
    assert (stopped.path, stopped.agents) == ("AGENTS.md", ("claude-code",))
    assert "CLAUDE.md turns AGENTS.md off" in stopped.detail
    assert [(each.agent, each.base, each.head) for each in review.tokens] == [
        ("claude-code", 100, 1),
        ("codex", 100, 100),
    ]


def test_a_root_file_pushes_a_deeper_one_past_the_limit_of_codex(repo):
    def kibibytes(count):
        return ("x" * 63 + "\n") * 16 * count

    review = review_of(
        repo, {"AGENTS.md": kibibytes(20), "svc/AGENTS.md": kibibytes(5)}, {"AGENTS.md": kibibytes(30)}
    )
    [finding] = review.findings
    assert (finding.blocks, finding.file, finding.line, finding.lost_bytes) == (
        True,
        "svc/AGENTS.md",
        33,
        3072,
    )
    assert told(review) == ["instructions svc/AGENTS.md: cut at line 33: 3,072 bytes past the limit are lost"]


@pytest.mark.parametrize(("size", "blocked"), [(41_000, True), (39_000, False)])
def test_an_old_loss_blocks_only_if_it_grows(repo, size, blocked):
    assert review_of(repo, {"AGENTS.md": "x" * 40_000}, {"AGENTS.md": "x" * size}).blocked is blocked


def test_changed_text_is_what_the_agent_gets(repo):
    before = {"CLAUDE.md": "<!-- one -->\n@a.md\n", "a.md": "Use tabs.\n"}
    review = review_of(repo, before, {"CLAUDE.md": "<!-- two -->\n@a.md\n", "a.md": "Use spaces.\n"})
    assert [(each.path, each.diff) for each in review.texts] == [("a.md", "-Use tabs.\n+Use spaces.")]


@pytest.mark.parametrize("path", ["tools/guard.sh", ".claude/skills/deploy/steps.md"])
def test_hook_scripts_and_a_skills_other_files_count(repo, path):
    review = review_of(
        repo, {SETTINGS: hooks("sh tools/guard.sh"), SKILL: skill("a"), path: "a\n"}, {path: "b\n"}
    )
    assert [each.path for each in review.texts] == [path]


def test_a_deleted_import_or_script_blocks_though_no_set_up_file_changed(repo):
    before = {"CLAUDE.md": "@a.md\n", SETTINGS: hooks("sh b.sh"), "a.md": "a", "b.sh": "b"}
    review = review_of(repo, before, {"a.md": None, "b.sh": None})
    assert {each.id for each in review.findings if each.blocks} == {"broken-import", "missing-file"}


@pytest.mark.parametrize("importer", ["CLAUDE.md", "GEMINI.md"])
@pytest.mark.parametrize("target", ["docs/guide", "NOTES", "ops/run.sh"])
def test_the_base_shows_that_a_mention_was_an_import(repo, importer, target):
    review = review_of(repo, {importer: f"See @{target} or ask @maria\n", target: "a"}, {target: None})
    assert [(each.id, each.subject, each.blocks) for each in review.findings] == [
        ("broken-import", target, True)
    ]


def test_an_import_may_go_together_with_its_file(repo):
    before = {"CLAUDE.md": "See @docs/guide\n", "docs/guide": "a"}
    assert review_of(repo, before, {"CLAUDE.md": "See `@docs/guide`\n", "docs/guide": None}).findings == ()


def test_a_link_in_place_of_a_copy_changes_no_text(repo):
    review = review_of(repo, {"AGENTS.md": "a\n", "CLAUDE.md": "a\n"}, {"CLAUDE.md": Link("AGENTS.md")})
    assert review.relevant
    assert all(each.base == each.head for each in review.tokens)


def test_a_change_to_code_alone_is_not_relevant(repo):
    before = {"CLAUDE.md": "@gone.md\n", RULE: rule("src/**"), "src/a.py": ""}
    review = review_of(repo, before, {"src/b.py": "", "README.md": "x"})
    assert (review.relevant, review.blocked, len(review.findings)) == (False, False, 1)


def test_older_findings_stay_older_when_lines_and_files_move(repo):
    before = {"CLAUDE.md": "@gone.md @mended.md\n", RULE: "a\u200bb\n"}
    after = {"CLAUDE.md": "\n\n@gone.md @new.md\n", RULE: None, ".claude/rules/s.md": "x\na\u200bb\n"}
    review = review_of(repo, before, after)
    assert [each.subject for each in review.findings if each.new] == ["new.md"]
    assert [each.subject for each in review.fixed] == ["mended.md"]
    assert len(review.findings) == 3


def test_a_new_waiver_lifts_the_block_and_is_shown_first(repo):
    review = review_of(repo, {"CLAUDE.md": "a\n"}, {"CLAUDE.md": "@gone.md\n", "rerunner.toml": WAIVER})
    report = build_report(review)
    assert not report.blocked
    assert report.summary.startswith("It loosens its own gate")
    assert "Made at build time." in report.sections[0].blocks[0].items[0].text


def test_a_waiver_covers_only_its_file(repo):
    assert review_of(repo, {"rerunner.toml": WAIVER}, {"a/CLAUDE.md": "@gone.md\n"}).blocked


@pytest.mark.parametrize(
    ("after", "words"),
    [
        ({"rerunner.toml": None}, "Task `a` is dropped"),
        ({"rerunner.toml": TASK}, "drops `CLAUDE.md` from `expect_loaded`"),
        (
            {"rerunner.toml": TASK.replace("make test", "true") + 'expect_loaded = ["CLAUDE.md"]'},
            "another `check`",
        ),
        ({".github/workflows/rerunner.yml": "run: rerunner ci || true\n"}, "a line that runs rerunner"),
        ({".github/workflows/rerunner.yml": "run: rerunner ci\ncontinue-on-error: true\n"}, "lets it fail"),
    ],
)
def test_other_loosenings_are_shown(repo, after, words):
    before = {
        "rerunner.toml": TASK + 'expect_loaded = ["CLAUDE.md"]',
        ".github/workflows/rerunner.yml": "run: rerunner ci\n",
    }
    assert [words in line for line in review_of(repo, before, after).loosened] == [True]


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("\n  pull_request:", "\n  workflow_dispatch:", "no longer runs on `pull_request`"),
        ("[pull_request, merge_group]", "pull_request", "no longer runs on `merge_group`"),
        ("push", "workflow_dispatch", "no longer runs on `push`"),
        ("pull_request", "\n  pull_request:\n    types: [closed]", "with `types`"),
        ("pull_request", "{pull_request: {types: opened}}", "with `types`"),
        ("pull_request", "{pull_request: {branches: [never]}}", "with `branches`"),
        ("pull_request", "{pull_request: {branches-ignore: [main]}}", "with `branches-ignore`"),
        ("{pull_request: {paths: [a, b]}}", "{pull_request: {paths: [a]}}", "with `paths`"),
        ("pull_request", "[pull_request", "no longer valid YAML"),
        ("pull_request", "[pull_request, push]", None),
        ("[pull_request, push]", "pull_request", None),
        ("pull_request", "{pull_request: {types: [opened, synchronize, reopened, labeled]}}", None),
        ("{pull_request: {branches: [a]}}", "{pull_request: {branches: [a, b]}}", None),
        ("{pull_request: {branches: [a]}}", "pull_request", None),
    ],
)
def test_a_workflow_that_starts_less_often_loosens_the_gate(repo, before, after, words):
    sides = ({".github/workflows/ci.yml": f"on: {events}\nrun: rerunner ci\n"} for events in (before, after))
    assert [words in line for line in review_of(repo, *sides).loosened] == ([True] if words else [])


def test_a_headline_keeps_its_sentences_apart(repo):
    review = review_of(repo, {"rerunner.toml": TASK}, {"rerunner.toml": ""})
    assert build_report(review, blockers=["Task `a` failed.", "Task `b` failed."]).summary == (
        "It loosens its own gate. Task `a` failed. 1 more reason below. The agent loads the same."
    )


def test_a_change_may_mend_a_broken_suite(repo):
    assert not review_of(repo, {"rerunner.toml": "runs = "}, {"rerunner.toml": "runs = 3"}).blocked


def test_a_second_malformed_rule_is_new(repo):
    before, after = (
        {".claude/settings.json": {"permissions": {"deny": rules}}}
        for rules in (["Read(a"], ["Read(a", "Bash(rm"])
    )
    [new] = [each for each in review_of(repo, before, after).findings if each.new]
    assert new.message == "The `deny` rule `Bash(rm` is malformed."


def test_a_change_of_line_ends_alone_is_named(repo):
    review = review_of(repo, {"CLAUDE.md": "a\n" * 20}, {"CLAUDE.md": b"a\r\n" * 20})
    assert build_report(review).summary == "Only line ends change."
