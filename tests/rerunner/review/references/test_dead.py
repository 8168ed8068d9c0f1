"""Instructions that name a path, a package script or a make target which is gone."""

import pytest

from rerunner.review.references import dead
from tests.support.repo import Repo
from tests.support.setups import build, findings_in, rerunner, review_of, skill

SKILL = ".claude/skills/deploy/SKILL.md"
CODE = "".join(f"line {number}\n" for number in range(20))


def messages(findings):
    return [each.message for each in findings if each.id == "dead-reference"]


def scripts(**bodies):
    return {"scripts": bodies}


CLAIMS = [
    "The client is in `src/api/client.py`.",
    "Read src/api/client.py, then go on.",
    "See [the client](src/api/client.py#L3).",
    "See [the client](mdc:src/api/client.py).",
    "See [the client](/src/api/client.py).",
    "[client]: ./src/api/client.py",
    "| `src/api/client.py:12` | The client |",
    "- **`api/client.py`** - Generates requests",
    "Requests go through `client.py`.",
    "Run `python src/api/client.py --help`.",
    "Handlers live in `src/api/`.",
    "See `src/api/*.py`.",
    "Don't forget to update `src/api/client.py`.",
    "Never commit without running `python src/api/client.py`.",
    "Don't guess; read `src/api/client.py`.",
    "Use `src/api/client.py` instead of `requests`.",
]
NO_CLAIMS = [
    "Don't forget that we never import `src/api/client.py`.",
    "The tests must run without `src/api/client.py`.",
    "Never import `src/api/client.py`.",
    "Do **not** bring\nback `src/api/client.py`.",
    "Use `src/main.py` instead of `src/api/client.py`.",
    "`src/api/client.py` must not come back.",
    "`src/api/client.py` was removed in version 2.",
    "Requests used to go through `src/api/client.py`.",
    "## History\n\n- `src/api/client.py` held the client",
    "Avoid these:\n\n- `src/api/client.py`",
    "```python\nopen('src/api/client.py')\n```",
    "Like this:\n\n    cat src/api/client.py\n",
    "Write links as `[client](src/api/client.py)`.",
    "Give such files a name like `client.py`.",
    "Create `src/api/client.py` for it.",
    "Read `src/api/client.py` if it exists.",
    "See https://example.com/src/api/client.py",
    "See `src/*/*.py`, `src/<name>/client.py` and `src/never/was.py`.",
]


def test_only_a_mention_that_takes_a_removed_path_to_exist_is_dead(repo):
    rules = {f".claude/rules/{at}.md": f"Advice.\n\n{text}\n" for at, text in enumerate(CLAIMS + NO_CLAIMS)}
    before = rules | {"src/api/client.py": CODE, "src/main.py": ""}
    review = review_of(repo, before, {"src/api/client.py": None})
    assert sorted(rules[each.file] for each in review.findings) == sorted(list(rules.values())[: len(CLAIMS)])
    assert {(each.id, each.line, each.new, each.blocks) for each in review.findings} == {
        ("dead-reference", 3, True, False)
    }
    assert review.relevant


def test_it_says_where_a_file_a_folder_a_script_and_a_target_went(repo):
    text = "See `src/a.py` and `docs/`.\nRun `pnpm lint`, and make sure of it.\n\n"
    text += "```bash\nmake check\nnpm run e2e\n```\n"
    before = {
        "CLAUDE.md": text,
        "src/a.py": CODE,
        "docs/b.md": "Words.\n",
        "package.json": scripts(lint="eslint .", e2e="playwright test"),
        "Makefile": "check:\n\tpytest\nsure:\n\ttrue\n",
    }
    after = {
        "src/a.py": None,
        "lib/c.py": CODE + "one more\n",
        "docs/b.md": None,
        "manual/b.md": "Words.\n",
        "package.json": scripts(style="eslint ."),
        "Makefile": "test:\n\tpytest\n",
    }
    assert messages(review_of(repo, before, after).findings) == [
        "It names `src/a.py`, which this change moves to `lib/c.py`.",
        "It names `docs/`, which this change moves to `manual`.",
        "It names the package script `lint`, which this change renames to `style`.",
        "It names the make target `check`, which this change renames to `test`.",
        "It names the package script `e2e`, which this change removes.",
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"CLAUDE.md": "See `dist/a.js`.", "dist/a.js": ""}, {"dist/a.js": None, ".gitignore": "dist/\n"}),
        ({"CLAUDE.md": "See `a.md`.", "a.md": "a"}, {"a.md": None, "docs/a.md": "a"}),
        ({"CLAUDE.md": "See `src/a.py`.", "src/a.py": "a"}, {"src/a.py": None, "CLAUDE.md": "See the code."}),
        (
            {"CLAUDE.md": "Run `pnpm vitest`.", "package.json": scripts(vitest="vitest")},
            {"package.json": {"devDependencies": {"vitest": "3"}}},
        ),
        (
            {"CLAUDE.md": "Run `make lint`.", "Makefile": "lint:\n"},
            {"Makefile": "include tools/*.mk\n", "tools/a.mk": "lint:\n"},
        ),
        ({"CLAUDE.md": "Run `npm run a`.", "package.json": scripts(a="x")}, {"package.json": "{"}),
    ],
    ids=["ignored", "a name alone", "mended too", "a dependency", "an included file", "unreadable"],
)
def test_what_still_works_or_may_is_not_dead(repo, before, after):
    assert review_of(repo, before, after).findings == ()


def test_a_skills_paths_count_from_its_own_folder(repo):
    notes = ".claude/skills/deploy/references/notes.md"
    before = {
        SKILL: skill("a") + "Read [the notes](references/notes.md) and [more](references/more.md).\n",
        notes: "a",
    }
    assert messages(findings_in(repo, before)) == [
        "It links to `references/more.md`, which the skill does not hold."
    ]
    assert messages(review_of(repo, {}, {notes: None}).findings) == [
        "It links to `references/notes.md`, which this change removes."
    ]


@pytest.fixture
def stale(repo):
    """An earlier commit left two references dead."""
    text = "See `src/a.py` and `src/example.py`.\nRun `npm run lint`.\n"
    build(repo, {"CLAUDE.md": text, "src/a.py": CODE, "package.json": scripts(lint="eslint")})
    repo.commit()
    build(repo, {"src/a.py": None, "src/b.py": CODE, "package.json": scripts()})
    commit = repo.commit()[:10]
    repo.commit({"other.txt": "later"})
    return [
        f"It names `src/a.py`, which commit {commit} moved to `src/b.py`.",
        f"It names the package script `lint`, which commit {commit} removed.",
    ]


def test_check_finds_older_ones_in_the_history_and_diff_shows_them_fixed(repo, stale):
    assert messages(findings_in(repo, {})) == stale
    assert not review_of(repo, {}, {"other.txt": "again"}).relevant
    review = review_of(repo, {}, {"CLAUDE.md": "See `src/b.py`.\n"})
    assert (messages(review.fixed), review.findings) == (stale, ())


def test_a_newly_written_reference_to_what_is_long_gone_warns(repo, stale):
    assert messages(review_of(repo, {}, {"AGENTS.md": "See `src/a.py`.\n"}).findings) == stale[:1]


def test_a_waiver_of_an_older_one_is_not_called_unused(repo, stale):
    waiver = '[[waiver]]\nid = "dead-reference"\nreason = "Known."\n'
    assert review_of(repo, {}, {"rerunner.toml": waiver}).findings == ()


@pytest.mark.usefixtures("stale")
def test_a_search_of_the_history_that_is_cut_short_is_said_to_be(repo, tmp_path, monkeypatch):
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), tmp_path / "clone")
    assert "history" in rerunner(Repo(tmp_path / "clone"), "check")
    monkeypatch.setattr(dead, "CHECK_TIMEOUT_S", 0)
    assert "history" in rerunner(repo, "check")


def test_a_move_in_the_working_tree_is_followed(repo):
    repo.commit({"CLAUDE.md": "See `src/a.py` and `src/b.py`.\n", "src/a.py": CODE, "src/b.py": "b"})
    repo.git("mv", "src/a.py", "src/c.py")
    build(repo, {"src/b.py": None, "lib/b.py": "b"})
    text = rerunner(repo, "diff")
    assert "moves to `src/c.py`" in text
    assert "moves to `lib/b.py`" in text


def test_a_path_that_moved_deeper_is_stale_only_where_it_was_named_before(repo):
    repo.commit({"CLAUDE.md": "See `src/a.py`.\n", "src/a.py": CODE})
    build(repo, {"src/a.py": None, "web/src/a.py": CODE})
    repo.commit()
    build(repo, {"web/src/a.py": None, "apps/web/src/a.py": CODE})
    repo.commit()
    [finding] = findings_in(repo, {"AGENTS.md": "See `src/a.py`.\n"})
    assert (finding.file, finding.remedy) == ("CLAUDE.md", "Point it at `apps/web/src/a.py`.")


def test_check_sees_a_move_that_is_not_yet_committed(repo):
    repo.commit({"CLAUDE.md": "Orders are in `src/orders.py`.\n", "src/orders.py": CODE, "api/a.txt": ""})
    repo.git("mv", "src/orders.py", "api/")
    [message] = messages(findings_in(repo, {}))
    assert "`api/orders.py`" in message


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("Plans live in `docs/plans/`. Name each `docs/plans/<topic>.md`.", False),
        ("Go through `docs/plans/` and delete the finished ones.", False),
        ("The design is in `docs/plans/`.", True),
    ],
)
def test_a_folder_whose_files_come_and_go_may_be_empty(repo, text, warns):
    files = {"CLAUDE.md": text, "docs/plans/a.md": CODE, "docs/guide.md": "x"}
    assert bool(review_of(repo, files, {"docs/plans/a.md": None}).findings) is warns
    assert bool(findings_in(repo, {})) is warns


def test_check_sees_a_script_that_is_renamed_and_not_yet_committed(repo):
    build(repo, {"CLAUDE.md": "Run `pnpm verify`.", "package.json": scripts(verify="tsc")})
    repo.commit()
    [finding] = findings_in(repo, {"package.json": scripts(types="tsc")})
    assert finding.remedy == "Point it at `types`."


def test_a_plain_list_of_the_projects_parts_names_them(repo):
    files = {
        "CLAUDE.md": "```\nweb/app/  # The site\nweb/api/  # The server\n```\n",
        "web/app/a": "",
        "web/api/b": CODE,
    }
    assert messages(review_of(repo, files, {"web/api/b": None}).findings) == [
        "It names `web/api/`, which this change removes."
    ]
