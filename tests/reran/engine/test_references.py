"""What a reference says, and which lines it may stand for."""

import re

import pytest

from tests.support.reran import ELIDED, UNCHANGED, recall_in, run_reran, source

CHATTER = [f"[{part}] Error: the {part} refused on purpose, so the fallback is used" for part in
           ("parser", "cache", "queue", "mailer", "index", "router", "store")]  # fmt: skip


def markers(text):
    return [line for line in text.split("\n") if ELIDED in line]


def shown_by(project, marker):
    return run_reran(project, *marker.rpartition(" · ")[2].split(), check=True).stdout.splitlines()


def test_every_reference_names_its_command(agent, project):
    agent.bash("cat app.py")
    project.write("app.py", source(300).replace("value_100 ", "one ").replace("value_200 ", "two "))
    found = markers(agent.bash("head -300 app.py").text)
    assert len(found) == 3
    assert all(marker.endswith("same as in turn 1 · cat app.py") for marker in found)


def test_a_marker_with_line_numbers_gives_the_command_for_just_those_lines(agent, project):
    agent.read("app.py", 135, 21)
    marker = markers(agent.read("app.py", 70, 86).note)[0]
    assert " lines 135-155 same as " in marker
    assert shown_by(project, marker) == [f"{n}\t{source(n).splitlines()[-1]}" for n in range(135, 156)]


@pytest.mark.parametrize("tool", ["Read", "shell"])
def test_a_view_is_no_patchwork_of_several_results(agent, tool):
    for first in (1, 101, 201):
        agent.read("app.py", first, 100 + (first == 201))
    seen = agent.read("app.py") if tool == "Read" else agent.bash("cat -n app.py")
    found = markers(seen.text + "\n" + seen.note)
    assert 1 <= len(found) <= 2
    assert seen.text.count("value_") >= 100


def test_a_numbered_view_of_plain_text_keeps_a_number_every_so_often(agent, project):
    agent.bash("cat app.py")
    text = agent.bash("nl -ba app.py | sed -n 101,200p").text
    assert re.findall(r"(\d+)\tvalue_", text) == ["101", "142", "183", "200"]
    assert "lines 102-141 same but for the numbers as in turn 1 · cat app.py · " in markers(text)[0]
    assert shown_by(project, markers(text)[1])[0].startswith("   143\tvalue_143 ")


@pytest.mark.parametrize(("files", "name"), [("app.py", ""), ("app.py NOTES.md", "app.py ")])
def test_search_hits_that_the_reader_has_keep_only_their_numbers(agent, project, files, name):
    agent.read("app.py", 1, 100)
    text = agent.bash(f"grep -n '_[0-9]*0 ' {files}").text
    numbers = ", ".join(map(str, range(10, 101, 10)))
    assert markers(text)[0].startswith(
        f"[+10 {ELIDED} {name}lines {numbers} same as in turn 1 · Read app.py · "
    )
    assert "110:value_110 " in text
    assert len(shown_by(project, markers(text)[0])) == 10


def test_a_hit_that_has_moved_or_changed_stays(agent, project):
    agent.read("app.py")
    project.write("app.py", "import os\n" + source(300))
    assert ELIDED not in agent.bash("grep -n '_[0-9]*0 ' app.py").text


@pytest.mark.parametrize(("line", "is_referred"), [("make test", True), ("make test || true", False)])
def test_a_passing_log_refers_to_its_last_run_even_for_errors_that_it_logs(
    new_session, stub, project, line, is_referred
):
    project.write(".reran.toml", "shell_functions = false")
    agent = new_session()
    for result in ("first", "second"):
        stub("make", "cat <<'END'\n" + "\n".join([*CHATTER, f"the {result} result"]) + "\nEND")
        text = agent.bash(line).text
    assert "the second result" in text
    assert markers(text) == [f"[+5 {ELIDED} same as in turn 1 · {line}"] * is_referred


def test_any_programs_similar_lines_are_folded_and_its_repeat_is_unchanged(agent, stub):
    stub(
        "importer", 'for i in $(seq 200); do echo "imported row $i of 200"; done; echo "skipped: the header"'
    )
    text = agent.bash("importer").text
    assert text.startswith("imported row 1 of 200\n")
    assert "imported row 200 of 200\nskipped: the header" in text
    assert len(text) < 300
    assert agent.bash(recall_in(text)).text.count("\n") == 200
    assert UNCHANGED in agent.bash("importer").text
    assert "whole output" not in agent.bash("importer again").text
