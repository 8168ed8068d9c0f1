"""References to what never existed. Each needs evidence from the tree, since history has none."""

import pytest

from tests.support.setups import findings_in, review_of, skill

SKILL = "skills/deploy/SKILL.md"
PROJECT = {
    "docs/guide.md": "Words.\n",
    "src/orders/api.py": "",
    "scripts/release.sh": "",
    "web/src/e2e/run.py": "",
    "package.json": {"scripts": {"test": "vitest", "build:web": "vite build"}},
    "Makefile": "check:\n\ttrue\n",
    ".gitignore": "docs/generated.md\n",
}
DELETE = "Name what takes its place, or delete the mention."
DEAD = {
    "Read [the guide](docs/gide.md).": "Did you mean `docs/guide.md`?",
    "Read [the guide](doc/guide.md).": "Did you mean `docs/guide.md`?",
    "Read [the guide](./guide.md#start).": "Did you mean `./docs/guide.md`?",
    "Read `docs/Guide.md`.": "Did you mean `docs/guide.md`?",
    "Read docs/guide.txt first.": "Did you mean `docs/guide.md`?",
    "Orders are in `src/order/`.": "Did you mean `src/orders/`?",
    "The API is in `src/api.py`.": "Did you mean `src/orders/api.py`?",
    "Prices are in `src/orders/prices.py`.": DELETE,
    "Read [the policy](POLICY.md).": DELETE,
    "Before you write or add to a page, read `docs/tone.md`.": DELETE,
    "```text\n```sh\nls\n```\n```\nRead [the rules](RULES.md).": DELETE,
    "Run `npm run tset`.": "Did you mean `test`?",
    "Run `npm\u00a0run\u00a0tset`.": "Did you mean `test`?",
    "Run `npm run\u00a0deploy`.": DELETE,
    "Run `pnpm build-web`.": "Did you mean `build:web`?",
    "Run `npm run deploy`.": DELETE,
    "Run `pnpm run format.check`.": DELETE,
    "Read all of `web/*/run.py`.": "Did you mean `web/src/*/run.py`?",
    "Start from `web/e2e/run.py`.": "Did you mean `web/src/e2e/run.py`?",
    "Run `make chekc`.": "Did you mean `check`?",
    "Run `make deploy`.": DELETE,
    "```sh\nbash scripts/relase.sh\n```": "Did you mean `scripts/release.sh`?",
}
HARMLESS = [
    "Read `src/**/*.py`, `docs/*.md`, `docs/*.rst` and NOTES.md.",
    "Keep modules small, e.g. `src/orders/prices.py`.",
    "## Example\n\nSee [the policy](POLICY.md).",
    "Add a file `src/orders/prices.py`. Then test `src/orders/prices.py`.",
    "Tests go in `src/orders/my_feature.py` or `docs/YYYY-MM-DD.md`.",
    "Read `docs/generated.md` and [this](node_modules/a/README.md).",
    "Read `docs/local.md` if it exists. Always follow `docs/local.md`.",
    "Routes are in `app/routes/index.py`, and the `and/or` rule holds.",
    "Run `pnpm tsc`, `pnpm dlx knip` and `bun run main.ts`. We use pnpm workspaces, which make builds quick.",
    "Index it as `table[key](value.x)` or table[key](value.x).",
    "Do not add `src/orders/a.py`, `src/orders/b.py`, or `src/orders/c.py`.",
    "".join(f"- `docs/topic{letter}.md`\n" for letter in "abcdefg"),
]


def dead(findings):
    return [(each.file, each.remedy) for each in findings if each.id == "dead-reference"]


def test_a_slip_or_a_missing_part_of_the_project_warns_and_an_illustration_does_not(repo):
    texts = [*DEAD, *HARMLESS]
    files = {f"{at:02}.md": f"{text}\n" for at, text in enumerate(texts)}
    imports = {"CLAUDE.md": "".join(f"@{name}\n" for name in files)}
    review = review_of(repo, PROJECT, files | imports)
    assert {files[file].strip(): remedy for file, remedy in dead(review.findings)} == DEAD
    assert not review.blocked
    assert dead(findings_in(repo, {})) == dead(review.findings)
    mended = review_of(repo, {}, dict.fromkeys(files, "Nothing.\n"))
    assert len(dead(mended.fixed)) == len(DEAD)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("Read `references/guide.md`.", DELETE),
        ("Read `references/note.md`.", "Did you mean `references/notes.md`?"),
        ("See `assets/chart.json`.", DELETE),
        ("Go on with [the next](../review/SKILL.md).", DELETE),
        (
            "```bash\npython3 ${CLAUDE_PLUGIN_ROOT}/scripts/run.py\n```",
            "Did you mean `skills/deploy/scripts/run.py`?",
        ),
        ("Run `python ${CLAUDE_SKILL_DIR}/scripts/run.py`.", None),
        ("Read `src/main.py`, `docs/gide.md` and [the rules](docs/guide.md). Run `npm run tset`.", None),
    ],
)
def test_a_published_skill_answers_for_its_own_files_only(repo, text, remedy):
    files = {
        ".claude-plugin/plugin.json": {"name": "kit"},
        SKILL: skill("Ships.") + text,
        "skills/deploy/references/notes.md": "Notes.\n",
        "skills/deploy/scripts/run.py": "",
    }
    assert dead(findings_in(repo, PROJECT | files)) == ([(SKILL, remedy)] if remedy else [])


def test_a_skill_about_skills_may_name_imagined_files(repo):
    files = {"skills/skill-writer/SKILL.md": skill("Writes.") + "Keep tables in `references/schema.md`.\n"}
    assert dead(findings_in(repo, files)) == []


def test_a_skill_about_plugins_does_not_mean_what_moved_before_it_came(repo):
    review_of(repo, {"agents/a.txt": "One.\n"}, {"agents/a.txt": None, "p/agents/a.txt": "One.\n"})
    text = skill("Explains.") + "Sub-agents load from `./agents/a.txt`.\n"
    files = {f".claude/skills/{name}/SKILL.md": text for name in ("Plugin Structure", "deploy")}
    assert [file for file, _ in dead(findings_in(repo, files))] == [".claude/skills/deploy/SKILL.md"]


def test_the_clients_that_a_skill_is_written_for_are_no_sub_agents(repo):
    assert findings_in(repo, {SKILL: skill("Ships.", "agents:\n  - claude-code\n  - codex-cli\n")}) == ()


def test_a_link_counts_from_its_own_folder_where_the_client_has_it_so(repo):
    link = "See [the guide](docs/guide.md).\n"
    files = dict.fromkeys(("web/CLAUDE.md", ".claude/commands/go.md"), link)
    files[".cursor/rules/a.mdc"] = f"---\nalwaysApply: true\n---\n{link}"
    files["api/CLAUDE.md"] = link.replace("(", "(../../") + "And `docs/guide.md`, and [this](../../issues).\n"
    assert dead(findings_in(repo, PROJECT | files)) == [
        ("api/CLAUDE.md", "Point it at `../docs/guide.md`."),
        ("web/CLAUDE.md", "Point it at `../docs/guide.md`."),
    ]


def test_a_moved_path_is_dead_although_its_old_place_is_now_ignored(repo):
    before = {"CLAUDE.md": "See `notes/plan.md` and `.env`.\n", "notes/plan.md": "Plan.\n", ".env": "A=1\n"}
    after = {"notes/plan.md": None, "docs/plan.md": "Plan.\n", ".env": None, ".env.example": "A=1\n"}
    review = review_of(repo, before, after | {".gitignore": "notes/\n.env\n"})
    expected = [("CLAUDE.md", "Point it at `docs/plan.md`.")]
    assert (dead(review.findings), dead(findings_in(repo, {}))) == (expected, expected)


@pytest.mark.parametrize(
    "text",
    [
        "Install its packages if a `requirements.txt` exists.",
        "Run `pip install -r requirements.txt` if a `requirements.txt` exists.",
        "If the folder has a `requirements.txt`, use it. Pin all of `requirements.txt`.",
        "Check for `requirements.txt`.",
        "- `requirements.txt` (optional)",
    ],
)
def test_a_file_that_the_text_calls_optional_may_go(repo, text):
    review = review_of(repo, {"CLAUDE.md": text, "requirements.txt": "a\n"}, {"requirements.txt": None})
    assert review.findings == ()


@pytest.mark.parametrize(("folder", "count"), [("skills/deploy/assets/skill-template", 0), ("skills/new", 1)])
def test_a_templates_link_is_left_to_be_filled_in(repo, folder, count):
    inner = skill("Ships.") + "\nRead [the steps](references/steps.md).\n"
    assert len(dead(findings_in(repo, {SKILL: skill("Ships."), f"{folder}/SKILL.md": inner}))) == count


@pytest.mark.parametrize(("name", "count"), [("state", 0), ("limits", 1)])
def test_a_tools_state_file_is_made_when_it_runs(repo, name, count):
    files = {"CLAUDE.md": f"It is in `.ops/run/{name}.json`.\n", ".ops/run/config.json": "{}"}
    assert len(dead(findings_in(repo, files))) == count


@pytest.mark.parametrize(("lead", "count"), [("**Returns:**", 0), ("Then use", 1)])
def test_a_returned_value_is_no_command(repo, lead, count):
    files = {"CLAUDE.md": f"{lead} `/chore`.\n", ".claude/commands/chores.md": "Tidy.\n"}
    assert len(dead(findings_in(repo, files))) == count


@pytest.mark.parametrize(("name", "count"), [("ops::git::Error", 0), ("ops::deploy", 1)])
def test_a_modules_path_is_no_skill(repo, name, count):
    files = {"p/.claude-plugin/plugin.json": {"name": "ops"}, f"p/{SKILL}": skill("Ships.")}
    assert len(dead(findings_in(repo, files | {"CLAUDE.md": f"Use `{name}` for this command.\n"}))) == count


@pytest.mark.parametrize(("more", "is_fixable"), [("", True), (" It differs from `docs/plan.md`.", False)])
def test_a_line_that_has_the_old_name_beside_the_new_is_not_rewritten(repo, more, is_fixable):
    before = {"CLAUDE.md": f"See `notes/plan.md`.{more}\n", "notes/plan.md": "Plan.\n"}
    [finding] = review_of(repo, before, {"notes/plan.md": None, "docs/plan.md": "Plan.\n"}).findings
    assert bool(finding.fixes) == is_fixable


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("The rules are in RULES.md.", 1),
        ("Changes go in `/RULES.md`.", 1),
        ("For more, see README.md and START.md.", 1),
        ("See START.md in the docs.", 0),
        ("Keep START.md short.", 0),
        ("Check all of `old/**/*.py`.", 1),
        ("```sh\nwc -l old/api.py\n```", 1),
        ("```sh\nrm old/api.py\n```", 0),
        ("```sh\nwc -l src/orders/prices.py\n```", 0),
    ],
)
def test_history_is_the_evidence_for_a_loosely_written_path(repo, text, count):
    before = {"CLAUDE.md": f"{text}\n", "RULES.md": "Rules.\n", "START.md": "Start.\n", "old/api.py": "a\n"}
    after = {"RULES.md": None, "START.md": None, "old/api.py": None, "docs/START.md": "Start.\n"}
    found = dead(review_of(repo, PROJECT | before, after).findings)
    assert (len(found), len(dead(findings_in(repo, {})))) == (count, count)


@pytest.mark.parametrize(
    ("verb", "count"), [("Run", 1), ("Run the installed", 0), ("Ask them to comment", 0)]
)
def test_a_name_that_is_said_to_come_from_elsewhere_is_not_the_projects(repo, verb, count):
    files = {"CLAUDE.md": f"{verb} `/deplay`.", f".claude/{SKILL}": skill("Ships.")}
    assert len(dead(findings_in(repo, files))) == count


def test_the_end_of_a_path_is_dead_if_the_text_had_it_when_the_file_went(repo):
    text = "```sh\ncd tools && ./install.sh\n```\n"
    review_of(repo, {"CLAUDE.md": text, "tools/install.sh": "true\n"}, {"tools/install.sh": None})
    assert dead(findings_in(repo, {"web/CLAUDE.md": text})) == [("CLAUDE.md", DELETE)]
    assert dead(review_of(repo, {}, {"CLAUDE.md": "Nothing.\n"}).fixed) == [("CLAUDE.md", DELETE)]


def test_one_of_a_rules_patterns_follows_its_folder(repo):
    before = {".claude/rules/a.md": '---\npaths: ["api/**", "web/**/*.ts"]\n---\nBe brief.\n'}
    before |= {"api/a.py": "a\n", "web/a.ts": "b\n"}
    review = review_of(repo, before, {"web/a.ts": None, "apps/site/a.ts": "b\n"})
    assert dead(review.findings) == [(".claude/rules/a.md", "Point it at `apps/site/`.")]


@pytest.mark.parametrize(("installed", "count"), [("deploy", 0), ("other", 1)])
def test_an_installed_skill_does_not_mean_the_projects_files(repo, installed, count):
    files = {f".claude/{SKILL}": skill("Ships.") + "Read `docs/gide.md`. Run `npm run tset`.\n"}
    files["skills-lock.json"] = {"skills": {installed: {"source": "a/b"}}}
    assert len(dead(findings_in(repo, PROJECT | files))) == 2 * count


def test_a_reworded_line_that_corrects_a_paths_start_mends_it(repo):
    line = "Before you propose anything, look at the screens in {}.\n"
    before = PROJECT | {"CLAUDE.md": line.format("`packages/web/` or nearby")}
    review = review_of(repo, before, {"CLAUDE.md": line.format("`web/`")})
    assert dead(review.fixed) == [("CLAUDE.md", "Did you mean `web/`?")]


def test_a_reworded_line_that_only_shortens_a_path_is_no_finding(repo):
    before = PROJECT | {"CLAUDE.md": "Before you start any work, look at `docs/guide.md` and the rest.\n"}
    after = {"CLAUDE.md": "Before you start any work, look at `guide.md` and the others.\n"}
    assert review_of(repo, before, after).findings == ()


def test_the_end_of_a_pattern_is_no_path(repo):
    files = {f".claude/{SKILL}": skill("Ships.") + "Read `*-deploy/SKILL.md`.\n"}
    assert not dead(findings_in(repo, PROJECT | files))


def test_a_path_that_climbs_to_its_own_folder_still_does_after_a_move(repo):
    before = {".claude/skills/ship/SKILL.md": skill("Ships.") + "Run `../ship/scripts/a.sh`.\n"}
    before[".claude/skills/ship/scripts/a.sh"] = "echo a\n"
    after = dict.fromkeys(before) | {
        path.replace("/ship/", "/deploy/"): text for path, text in before.items()
    }
    assert [remedy for _, remedy in dead(review_of(repo, before, after).findings)] == [
        "Point it at `../deploy/scripts/a.sh`."
    ]
