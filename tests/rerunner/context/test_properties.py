"""Our parsers on arbitrary text: no crash, the same answers as git, and time in proportion to size."""

import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rerunner.git import open_tree
from rerunner.report.build import build_report
from rerunner.report.markdown import markdown
from rerunner.review.review import review_tree
from rerunner.secrets import find_secrets, mask
from rerunner.setup.frontmatter import read_frontmatter
from rerunner.setup.globs import Gitignore, expand_braces, path_matcher, split_commas
from rerunner.setup.imports import looks_like_path, may_import, read_as_claude_code, read_as_gemini
from rerunner.setup.records import Agent
from tests.support.repo import CHECKOUT
from tests.support.setups import build, made_up_key

reuses_repo = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])


def made_of(*pieces, most=20):
    return st.lists(st.sampled_from(pieces) | st.characters(codec="utf-8"), max_size=most).map("".join)


prose = made_of(
    *"@`#*_[]()<>\\ \n\r\t\0/.~|-", "@a.md", "@../", "@/", "```", "<!--", "-->", "\n\n", "- ", "    "
)
yaml = made_of(
    *":-[]{}*&!|>'\"#,?% \n\t", "paths: ", "name: ", "description: ", "globs: ", "\n  - ", "&a ", "*a", "---"
)
globs = made_of(*"*?[]{},!^-/\\ab.", "**", "**/", "/**")
KEYS = """hooks PreToolUse Stop BeforeTool stop type command args matcher mcpServers mcp url
permission permissions allow defaultMode model instructions plugin context
fileName skills paths enabled claudeMdExcludes skillOverrides skillListingMaxDescChars local"""
words = st.sampled_from([*KEYS.split(), "", " ", ".", "..", "/", "./a.sh", "**", "a\0b"])
values = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
)
SETTINGS_FILES = [
    ".claude/settings.json", ".mcp.json", ".codex/hooks.json", ".gemini/settings.json", "opencode.json",
    ".cursor/mcp.json", ".cursor/hooks.json", ".cursor/cli.json",
]  # fmt: skip
MARKDOWN_FILES = [
    "CLAUDE.md", "GEMINI.md", ".claude/rules/r.md", ".cursor/rules/r.mdc", ".claude/skills/s/SKILL.md",
    ".agents/skills/s/SKILL.md", ".claude/agents/a.md", ".gemini/agents/a.md", ".opencode/agents/a.md",
]  # fmt: skip


def judged(repo, files):
    build(repo, files)
    with open_tree(repo.path) as tree:
        review = review_tree(tree, list(Agent))
    assert ("BLOCKED" in markdown(build_report(review)).splitlines()[0]) == review.blocked
    return review.findings


@given(prose)
def test_a_mention_is_placed_on_a_line_of_the_text(text):
    lines = text.count("\n") + text.count("\r") + 1
    for mention in (*read_as_claude_code(text).mentions, *read_as_gemini(text)):
        assert mention.target
        assert 1 <= mention.line <= lines


@given(
    st.lists(st.sampled_from(["@a.md", "é @b.md", "> *@a.md*", "x", "", "<!-- c --> @b.md\n"]), max_size=8)
)
def test_each_mention_has_its_own_line(blocks):
    text = "\r\n".join(blocks)
    expected = [number for number, line in enumerate(text.splitlines(), 1) if "@" in line]
    assert [mention.line for mention in read_as_claude_code(text).mentions] == expected


@pytest.mark.parametrize(
    ("before", "imports"),
    [("", False), ("- ", True), ("- a\n\n- ", True), ("- a\n\n  ", True), ("- a\n  - b\n\n  ", False)],
)
def test_a_code_span_imports_only_in_a_list_item(before, imports):
    mentions = read_as_claude_code(f"{before}`see @a.md here`").mentions
    assert [(each.target, each.in_prose) for each in mentions] == [("a.md", False)] * imports


@settings(max_examples=500)
@given(made_of(*"@@@ *_`#/.\\[]\n", "app", "pkg", "src", "a.md", "a.js", "README"))
def test_the_parser_is_skipped_only_where_no_mention_matters(text):
    if not may_import(text, ["app"]):
        for mention in read_as_claude_code(text).mentions:
            target = mention.target.rstrip(".,:;?!)]}")
            assert target.partition("/")[0] not in ("app", "~", "")
            assert not looks_like_path(target, first_folder_exists=False)


@given(yaml, prose, st.sampled_from(Agent))
def test_frontmatter_never_adds_to_the_body(source, body, agent):
    text = f"---\n{source}\n---\n{body}"
    front = read_frontmatter(text, agent)
    assert text.endswith(front.body)
    assert not (front.error and front.fields)


@given(globs, globs)
def test_any_text_is_a_pattern(pattern, path):
    patterns = expand_braces(split_commas(pattern))
    assert len(patterns) <= 1000 + pattern.count(",") + 1
    assert path_matcher(patterns)(path) in (True, False)
    assert Gitignore(patterns).matches(path) in (True, False)


names = st.sampled_from(["a", "b", "ab", "a.ts", "b.py"])
steps = names | st.sampled_from(["*", "**", "*.ts", "a*", "?", "[ab]", "[!a]*", "*b*"])
lines = st.tuples(
    st.sampled_from(["", "", "/", "!"]),
    st.lists(steps, min_size=1, max_size=4).map("/".join),
    st.sampled_from(["", "/"]),
).map("".join)


@reuses_repo
@given(
    st.lists(lines, min_size=1, max_size=3),
    st.lists(st.lists(names, min_size=1, max_size=4).map("/".join), min_size=8),
)
def test_gitignore_patterns_mean_what_they_mean_to_git(repo, patterns, paths):
    repo.write(".gitignore", "\n".join(patterns) + "\n")
    ignored = repo.run("git", "check-ignore", "--stdin", stdin="\n".join(paths)).stdout.split()
    assert [path for path in paths if Gitignore(patterns).matches(path)] == ignored


@reuses_repo
@given(yaml, globs, prose)
def test_any_markdown_gives_findings_and_no_crash(repo, source, pattern, body):
    for front in (source, f"paths: {pattern}\nglobs: {pattern}\nname: a\ndescription: b"):
        findings = judged(repo, dict.fromkeys(MARKDOWN_FILES, f"---\n{front}\n---\n{body}"))
        assert all(finding.file in MARKDOWN_FILES and finding.line >= 1 for finding in findings)


@reuses_repo
@given(st.dictionaries(words, values, max_size=4), values)
def test_any_settings_give_findings_and_no_crash(repo, table, value):
    entries = {event: [{"hooks": [value]}, value] for event in ("Stop", "BeforeTool", "stop")}
    placed = {"hooks": entries, "mcpServers": {"s": value}, "mcp": {"s": value}}
    named = {"instructions": value, "skills": {"paths": value}, "context": {"fileName": value}}
    for content in (table, placed, named):
        assert all(
            each.file in SETTINGS_FILES for each in judged(repo, dict.fromkeys(SETTINGS_FILES, content))
        )


@given(
    prose, st.sampled_from([*" \n\"'=(", "é ", "\\n"]), prose, st.sampled_from([("ghp_", 36), ("AIza", 35)])
)
def test_a_key_is_found_and_masked_wherever_it_stands(before, mark, after, form):
    key = made_up_key(*form)
    text = f"{before}{mark}{key} {after}"
    assert find_secrets(text)
    assert key[4:] not in mask(text)
    assert mask(text).count("\n") == text.count("\n")


GROWTH = """
import resource, sys
from tests.support.slow_inputs import work
resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
work(sys.argv[1], 100_000)
"""


@pytest.mark.parametrize("parser", ["imports", "frontmatter", "globs", "content"])
def test_inputs_made_to_be_slow_end(parser):
    """Processor time, which a busy machine doesn't stretch. Quadratic work would far pass the limit."""
    assert subprocess.run([sys.executable, "-c", GROWTH, parser], cwd=CHECKOUT).returncode == 0
