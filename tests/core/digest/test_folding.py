"""What is shortened without a grammar, and what never is."""

import json
import subprocess

import pytest

from reran_core.digest import render, shorten
from tests.support.logs import LOGS, Recorded, omissions


def short(output, command="./job.sh", **options):
    found = shorten(output, command=command, **options)
    if found is None:
        return output
    omissions(found, output)
    return render(found, 0) + "\n"


def requests(count=200):
    return [f"10:{n // 60:02}:{n % 60:02} GET /items/{n} gave 200 in {20 + n % 9}ms\n" for n in range(count)]


def test_a_run_keeps_its_first_line_its_last_and_each_line_that_differs_otherwise():
    lines = requests()
    lines[100] = "switching to the replica\n"
    marker = "[+{} lines elided by reran] like the lines above but for numbers\n"
    assert short("".join(lines)) == "".join(
        [lines[0], marker.format(98), *lines[99:102], marker.format(97), lines[-1]]
    )


@pytest.mark.parametrize(("usual", "odd"), [("gave 200", "gave 503"), ("in 25ms", "in 9025ms")])
def test_a_line_with_an_odd_number_stays(usual, odd):
    lines = requests()
    lines[77] = lines[77].replace(usual, odd)
    text = short("".join(lines))
    assert odd in lines[77]
    assert lines[77] in text
    assert text.count("\n") == 5


def test_a_short_table_of_results_stays_and_a_short_count_does_not():
    table = "".join(f"size {n} gives {n * n}\n" for n in range(40))
    assert short(table) == table
    assert short("".join(f"copying part {n} of 40\n" for n in range(40))).count("\n") == 3


def test_a_round_of_several_lines_is_folded_too():
    text = short("".join(f"Fetching page {n}\n  parsed {n * 3} rows\n\n" for n in range(1, 99)))
    assert text.startswith("Fetching page 1\n  parsed 3 rows\n\n[+288 lines elided")
    assert text.endswith("Fetching page 98\n  parsed 294 rows\n\n")


@pytest.mark.parametrize("line", ["ERROR: row {} was rejected\n", "src/shop.py:{}: line too long here\n"])
def test_errors_and_places_that_differ_in_their_numbers_all_stay(line):
    output = "".join(line.format(n) for n in range(50))
    assert short(output) == output


def test_a_warning_that_differs_only_in_its_time_is_folded():
    assert short("".join(f"10:00:{n:02} WARNING: retrying the upload\n" for n in range(50))).count("\n") == 3


@pytest.mark.parametrize("line", ["{0},{0},0.{0}\n", "tests/test_a.py::test_{}\n"])
def test_rows_of_numbers_and_lists_of_names_stay(line):
    output = "".join(line.format(n) for n in range(200))
    assert short(output) == output


@pytest.mark.parametrize(
    "command",
    [
        "cat server.log", "tail -n 500 server.log", "sed -n 1,200p x", "grep GET x", "make && cat x", "nl x",
        "git show HEAD:x", "curl -s example.org/x", "ssh box cat x", "docker exec app sh -c 'cat x'",
        "find . | xargs cat", "for f in *; do cat $f; done", 'echo "$(cat x)"', 'x=$(cat f); echo "$x"',
        "python3 -c \"print(open('x').read())\"", "python3 - <<E\nprint(open('x').read())\nE",
        "./job.sh | grep GET", "psql -c 'table logs'", "ls -l", "unzip -p a.zip x", "case x in", "",
    ],
)  # fmt: skip
def test_a_files_content_and_chosen_data_are_never_folded(command):
    output = "".join(requests()) + "x" * 5000 + "\n"
    assert short(output, command) == output


@pytest.mark.parametrize(
    "command",
    ["cd app && ./job.sh 2>&1 | tail -300", "cat > a.py <<E\nx\nE\npython3 a.py", "docker logs app"],
)
def test_a_programs_log_is_folded(command):
    assert short("".join(requests()), command).count("\n") == 3


def test_chatter_beside_a_known_log_is_folded_too():
    text = Recorded("make", "".join(requests()) + LOGS["pytest-pass"].output, 0).text()
    assert text.startswith("pytest: 40 passed")
    assert text.count("GET /items") == 2


@pytest.mark.parametrize(
    ("frames", "innermost", "outer"),
    [
        ("".join(f"    at step{n} (/app/src/steps.js:{n}:9)\n" for n in range(1, 9)), "step1 ", "step5 "),
        ("".join(f'  File "/app/s.py", line {n}, in {c}\n    {c}_on()\n' for n, c in enumerate("abcdefg")),
         "g_on()", "c_on()"),
    ],
    ids=["javascript", "python"],
)  # fmt: skip
def test_a_stack_trace_that_comes_again_keeps_its_message_and_innermost_frame(frames, innermost, outer):
    text = short(f"Error: first\n{frames}Error: second\n{frames}done\n")
    assert (text.count("Error: "), text.count(innermost), text.count(outer)) == (2, 2, 1)


def test_a_very_long_line_of_a_log_keeps_its_ends_and_its_error():
    text = short(f"start\nbundle {'a' * 9000} error: no such module {'b' * 9000} end\ndone\n")
    assert len(text) < 1500
    assert all(each in text for each in ("bundle a", "error: no such module", "b end"))


def test_a_programs_json_stays_whole():
    output = f"start\n{json.dumps(list(range(3000)))}\ndone\n"
    assert short(output) == output


HIT = f"dist/app.js:1:{'var a=1;' * 2000}function parseOrder(x){'var b=2;' * 2000}\n"


@pytest.mark.parametrize(
    "command",
    [
        "grep -rn parseOrder .", "grep -rn 'nothing\\|parseOrder(' .", "rg -n -g '*.js' -C 2 'parse\\w+\\(x'",
        "grep -rniE -e 'parse(order|line)' . | head -20", "git grep -nF 'Order(x)'",
        "sed -n 1,9p a; rg -n parseOrder",
    ],
)  # fmt: skip
def test_a_very_long_hit_is_cut_around_its_match(command):
    text = short(f"src/a.js:3:parseOrder(x)\n{HIT}", command)
    assert text.startswith("src/a.js:3:parseOrder(x)\ndist/app.js:1:var a=1;")
    assert "function parseOrder(x)var b=2;" in text
    assert len(text) < 700


def test_a_search_tools_hit_is_cut_too():
    assert "function parseOrder(x)" in short(HIT, "", searched="parse[A-Z]")[:500]


@pytest.mark.parametrize(
    "command",
    [
        "grep -rn '' .",
        "grep -rnv other .",
        "rg -o 'var.*'",
        "rg absent",
        "rg -P '(?<=n )parse'",
        "rg x | jq .",
    ],
)
def test_a_hit_whose_match_is_not_known_stays(command):
    assert short(HIT, command) == HIT


def test_a_pattern_that_backtracks_cannot_hang_the_cut():
    assert len(short(f"a.txt:1:{'a' * 50_000}!ab\n", "rg '(a+)+b'")) < 600


@pytest.fixture(scope="module")
def diff(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    many = "".join(f"entry {number} of a long and tedious file\n" for number in range(100))
    files = {"package-lock.json": many, "go.sum": "one line\n", "app.min.js": many, "shop.py": many}
    for name, text in {**files, "api.go": f"// Code generated by protoc. DO NOT EDIT.\n{many}"}.items():
        (folder / name).write_text(text)
    script = "git init -q && git add . && git diff --cached --no-color --no-ext-diff"
    return subprocess.run(script, shell=True, cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    "command", ["git diff --cached", "git show HEAD | head -900", "gh pr diff 3", "git diff ."]
)
def test_lock_files_and_generated_files_in_a_diff_are_counted(diff, command):
    text = short(diff, command)
    assert "+++ b/package-lock.json\n[+101 lines elided by reran] of a lock file\n" in text
    assert text.count("of a generated file") == 2
    assert text.count("entry 50 ") == 1
    assert "+one line" in text


@pytest.mark.parametrize("named", ["package-lock.json", "-- web/package-lock.json", "'*.json'"])
def test_a_file_that_the_command_names_stays(diff, named):
    assert "of a lock file" not in short(diff, f"git diff {named}")
    assert "of a generated file" in short(diff, f"git diff {named}")


@pytest.mark.parametrize("command", ["cat change.patch", "git diff; cat a.diff", "git diff | grep -v index"])
def test_a_saved_or_filtered_diff_stays(diff, command):
    assert short(diff, command) == diff
