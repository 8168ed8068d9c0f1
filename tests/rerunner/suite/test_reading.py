import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reran_core.errors import UserError
from rerunner.suite import matcher, parse_suite

SUITE = '''model = "m-1"
max_budget_usd = 2

[[task]]
id = "first"
prompt = """
Add a line.
Then stop.
"""
check = "true"
expect_loaded = ["CLAUDE.md"]

[[waiver]]
id = "hidden-unicode"
reason = "An example of the attack."
'''
TASK = '[[task]]\nid = "a"\nprompt = "p"\ncheck = "c"\n'


def test_defaults():
    suite = parse_suite(SUITE)
    assert (suite.model, suite.runs, suite.agent, suite.max_budget_usd) == ("m-1", 3, "claude-code", 2.0)
    assert suite.tasks[0].expect_loaded == ("CLAUDE.md",)
    assert suite.waivers[0].file is None


def test_a_file_saved_on_windows_means_the_same():
    assert parse_suite("\ufeff" + SUITE.replace("\n", "\r\n")) == parse_suite(SUITE)


def test_accents_match_however_they_are_spelt_and_quoted_text_is_left_alone():
    text = TASK.replace('"a"', '"cafe\u0301"').replace('"c"', "\"grep 'a\xa0b' out\"")
    assert parse_suite(text).tasks[0].check == "grep 'a\xa0b' out"
    assert matcher(["./cafe\u0301/"])("caf\xe9/menu.md")


def test_waivers_alone_are_a_valid_file():
    assert parse_suite('[[waiver]]\nid = "x"\nreason = "y"').tasks == ()


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('model = "m"\nrunz = 3', 2, "Did you mean `runs`"),
        (TASK + 'expect_loded = ["a"]', 5, "Did you mean `expect_loaded`"),
        (TASK + TASK, 6, "duplicate task id"),
        (TASK + TASK.replace('"a"', '"A"'), 6, "duplicate task id"),
        (TASK + 'runs = "3"', 5, "whole number"),
        (TASK + "runs = 0", 5, "out of range"),
        (TASK + "timeout_s = nan", 5, "out of range"),
        (TASK + 'restore = "tests"', 5, "a list"),
        (TASK + 'restore = ["../x"]', 5, "inside the repository"),
        (TASK + "restore = ['tests\\unit']", 5, "`/` between folders"),
        (TASK + 'start = "--all"', 5, "not a commit id"),
        (TASK + 'restore_from = "abcdef0"', 5, "no files to take"),
        (TASK + 'model = "m"', 5, "unknown key"),
        (TASK.replace('"c"', '" "'), 4, "`check` is empty"),
        (TASK.replace('"a"', '"../a"'), 2, "can't be a task id"),
        ('\n[[task]]\nid = "a"\nprompt = "p"', 2, "lacks the key `check`"),
        ('\n[[waiver]]\nid = "a"', 2, "lacks the key `reason`"),
        ('[[waiver]]\nid = "a"\nreason = ""', 3, "`reason` is empty"),
        ('agent = "clawed"', 1, "claude-code"),
        ('env = ["ANTHROPIC_API_KEY"]', 1, "agent_env"),
        ('agent_env = ["GITHUB_TOKEN"]', 1, "code host's credential"),
        ('env = ["CI_JOB_TOKEN"]', 1, "code host's credential"),
        ("max_budget_usd = 2\ntotal_budget_usd = 1", 2, "doesn't cover one run"),
        ('[sandbox]\ncontainer = "docker run image"', 2, "{dir} and {env}"),
        ('[sandbox]\nread = ["tools"]', 2, "not a full path"),
        (TASK.replace('"c"', '"make\xa0test"'), 4, "no-break space"),
        ('setup = "echo \u201chi\u201d"', 1, "quotation mark"),
        ("version = 2", 1, "version"),
        (TASK + 'must_not_run = ["Bash(git push)"]', 5, "words of one command"),
        (TASK + 'must_not_run = ["a && b"]', 5, "words of one command"),
        (TASK + "must_not_run = ['^git\\s+push']", 5, "words of one command"),
        (TASK + 'must_not_run = ["git\xa0push"]', 5, "no-break space"),
        (TASK + 'must_not_run = ["git push \u2013force"]', 5, "en dash"),
        (TASK + 'must_not_use = ["Bash(git push)"]', 5, "`must_not_run`"),
        (TASK + 'expect_answer = ["done ("]', 5, "regular expression"),
        (TASK + 'must_not_change = ["/etc"]', 5, "inside the repository"),
        (TASK + "max_runs = 2", 5, "below the 3 of `runs`"),
        ("max_runs = 51", 1, "out of range"),
        ('[[trigger]]\nskill = "a"', 1, "no prompts"),
        ('[[trigger]]\nskill = "a"\nshould = ["x"]\nshould_not = ["x"]', 4, "listed twice"),
        ('[[trigger]]\nskill = "a"\nshould = ["x"]\n' * 2, 5, "a second trigger"),
    ],
)
def test_a_fault_names_its_line(text, line, words):
    with pytest.raises(UserError) as caught:
        parse_suite(text)
    assert (caught.value.file, caught.value.line) == ("rerunner.toml", line)
    assert words in str(caught.value)


def test_a_value_given_for_a_variable_is_not_repeated():
    with pytest.raises(UserError) as caught:
        parse_suite('agent_env = ["KEY=hunter2"]')
    assert "hunter2" not in str(caught.value)


@given(st.integers(0, len(SUITE)), st.integers(0, 20), st.text(max_size=8))
def test_a_damaged_suite_never_crashes(start, length, insert):
    with contextlib.suppress(UserError):
        assert parse_suite(SUITE[:start] + insert + SUITE[start + length :]).runs >= 1
