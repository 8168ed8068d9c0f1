"""The parser's trees, its limits, and its agreement with real shells."""

import os
import random
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reran_core.shell import Kind, classify, classify_argv, parse
from reran_core.shell.parser import MAX_LENGTH, MAX_NESTING


def argvs(line):
    return [list(command.argv) for command in parse(line).commands()]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("""a 'b c' "d\\"e" f\\ g h''"i" '' """, [["a", "b c", 'd"e', "f g", "hi", ""]]),
        ("a $'x\\ty' \"\\n\" 'é 漢'", [["a", "x\ty", "\\n", "é 漢"]]),
        ("a \\\n  b # c; d", [["a", "b"]]),
        ("A=1 a B=2", [["a", "B=2"]]),
        ("a 2>/dev/null b >&2 c", [["a", "b", "c"]]),
        ("a && b | c || d; e & f\ng", [[name] for name in "abcdefg"]),
        ("a | b\nc | d | e\nf > x && g", [[name] for name in "abcdefg"]),
        ("(a; { b; }) | c", [["a"], ["b"], ["c"]]),
        ('a "x $(b 1)" <(c) `d`', [["a", "x $(b 1)", "<(c)", "`d`"], ["b", "1"], ["c"], ["d"]]),
        ("X=$(a) b > $(c)", [["b"], ["a"], ["c"]]),
        ("if a; then b; elif c; then d; else e; fi", [[name] for name in "abcde"]),
        ("for x in $(a); do b; done; while c; do d; done", [["b"], ["a"], ["c"], ["d"]]),
        ("a <<'E' | b && c\n$(no)\nE\nd", [["a"], ["b"], ["c"], ["d"]]),
        ("a <<E\nx $(b)\nE", [["a"], ["b"]]),
        ("export A=1 B", [["export", "A=1", "B"]]),
        ("[ ! -f x ]", [["[", "!", "-f", "x", "]"]]),
        ("# nothing", []),
    ],
)
def test_a_line_splits_into_its_simple_commands(line, expected):
    assert argvs(line) == expected


def test_spans_count_characters_and_a_redirect_belongs_to_its_own_command():
    line = "cd é && CI=1 pytest -k '漢 字' 2>&1 | tail -5 # done"
    first, second = parse(line).pipelines
    check, tail = second.stages
    assert (first.then, second.pipes, first.stages[0].redirects) == ("&&", ("|",), ())
    assert line[slice(*check.span)] == "CI=1 pytest -k '漢 字' 2>&1"
    assert [line[slice(*word.span)] for word in check.words] == ["pytest", "-k", "'漢 字'"]
    assert [(name, value.text) for name, value in check.env] == [("CI", "1")]
    assert [redirect.merges_stderr for redirect in check.redirects] == [True]
    assert line[slice(*tail.span)] == "tail -5"


@pytest.mark.parametrize("word", ["$x", '"$x"', "~", "~/a", "*.py", "a?", "[ab]", "{a,b}", "=ls", "$'\\x41'"])
def test_a_word_that_the_shell_changes_is_not_literal(word):
    assert not next(parse(f"a {word}").commands()).words[1].is_literal


@pytest.mark.parametrize("word", ["'$x'", '"a$"', "\\*", '"*"', "a~1", "{}", "@{u}..HEAD", "'{a,b}'"])
def test_a_word_that_the_shell_keeps_is_literal(word):
    assert next(parse(f"a {word}").commands()).words[1].is_literal


UNCLEAR = [
    "a 'b", "a &&", "a |", "a )", "a\\\nb", "a b\rc", "a\0", "a `b` `c`", "a\n\\b c", "a 12>/dev/null",
    "a *(e:'b':)", "f() { a; }", "case a in b) c;; esac", "((x = 1))", "a ${x:-$(b)}", 'a "$=x"',
    "a <<E\n`b`\nE", "a;; b",
]  # fmt: skip


@pytest.mark.parametrize("line", UNCLEAR)
def test_what_is_not_understood_has_no_tree_and_is_a_write(line):
    verdict = classify(line, cwd="/p", root="/p")
    assert parse(line) is None
    assert (verdict.kind, verdict.may_write) == (Kind.WRITE, True)
    assert "not understood" in verdict.reason


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("cat " + "a" * MAX_LENGTH, "longer than 16,384"),
        ("( " * (MAX_NESTING + 1) + "ls" + " )" * (MAX_NESTING + 1), "nested more than 16"),
        ("echo " + "$(echo " * 1500 + ")" * 1500, "nested more than 16"),
        ("nice " * 2000 + "ls", "nested more than 16"),
        ("cat <<E " * 500, "more than 16 here-documents"),
        ("ls" + " | cat" * 1001, "more than 1,000 `|`"),
    ],
    ids=["length", "groups", "substitutions", "runners", "here-documents", "pipes"],
)
def test_limits_are_named(line, reason):
    verdict = classify(line, cwd="/p", root="/p")
    assert verdict.kind is Kind.WRITE
    assert reason in verdict.reason


@pytest.mark.parametrize("noise", [")", ",)["])
def test_a_long_run_of_errors_is_given_up_on(noise):
    assert "too tangled" in classify("cat" + noise * 5000, cwd="/p", root="/p").reason


def test_a_long_list_is_not_nesting():
    assert classify(" && ".join(["ls"] * 2000), cwd="/p", root="/p").kind is Kind.READ_ONLY


SYNTAX = [
    *"'\"\\$`(){}[]<>|&;#!=~*?,-\n\t\r ", " ", " ", " ", "\\\n", "&&", "||", "$(", "${", "<<", "<<<",
    "$'", "..", "2>&1", "a", "b", "1", "é", "\U00031840", "'a b'", '"a b"', "\\ ", "A=", "==", "=~",
]  # fmt: skip
NAMES = (
    "cat sed git npm run uv env cd find -m -- -e -C python timeout xargs for in do done if then fi bash -c"
)
pieces = st.lists(st.sampled_from(SYNTAX + [f"{name} " for name in NAMES.split()]), max_size=14)


@given(st.one_of(st.text(st.characters(exclude_categories=())), pieces.map("".join)))
def test_any_text_gets_a_verdict_with_a_reason(line):
    verdict = classify(line, cwd="/p", root="/p")
    assert verdict.reason
    assert parse(line) is not None or verdict.kind is Kind.WRITE


@given(st.lists(st.one_of(st.sampled_from(NAMES.split()), st.text(max_size=4)), max_size=6))
def test_any_arguments_get_a_verdict_with_a_reason(argv):
    assert classify_argv(argv, cwd="/p", root="/p").reason


def plain_calls(line):
    """The arguments of each call, if the parser sees only unconditional calls of `p` with literal words."""
    script = parse(line)
    if script is None or any(p.then not in (";", "&&") or p.pipes or p.negated for p in script.pipelines):
        return None
    commands = list(script.commands())
    plain = all(
        command.argv[:1] == ("p",)
        and all(word.is_literal for word in command.words)
        and all(redirect.merges_stderr for redirect in command.redirects)
        and not command.env
        for command in commands
    )
    flat = [pipeline.stages[0] for pipeline in script.pipelines] == commands
    return [list(command.argv[1:]) for command in commands] if plain and flat else None


def calls_in_shell(shell, lines, folder):
    """For each line, the arguments that `p` really got; None if the shell refused the line."""
    driver = """
        p() { for word in "$@"; do printf '%s\\1' "$word"; done; printf '\\2'; }
        for line in "$@"; do eval "$line" || printf '\\4'; printf '\\3'; done"""
    argv = [shell, "-c", driver, "shell", *lines]
    env = {"PATH": str(folder), "HOME": str(folder), "LC_ALL": "C"}
    done = subprocess.run(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    return [
        None if "\4" in output else [call.split("\1")[:-1] for call in output.split("\2")[:-1]]
        for output in os.fsdecode(done.stdout).split("\3")[:-1]
    ]


def generated_lines(seed, count):
    chance = random.Random(seed)
    choices = [*SYNTAX, "\np ", "; p ", " && p "]
    return ["p " + "".join(chance.choices(choices, k=chance.randint(1, 7))) for _ in range(count)]


def test_literal_words_are_what_a_real_shell_passes(shell, tmp_path):
    expected = {line: calls for line in generated_lines(1, 14_000) if (calls := plain_calls(line))}
    real = dict(zip(expected, calls_in_shell(shell, expected, tmp_path), strict=True))
    ran = {line: calls for line, calls in real.items() if calls is not None}
    assert len(ran) > 1000
    assert {line: calls for line, calls in ran.items() if calls != expected[line]} == {}
    assert list(tmp_path.iterdir()) == []
