import json
import re

import pytest


def test_after_an_undo_the_rebuilt_output_is_named_and_not_the_source(project):
    project.write("out/other", "")
    project.program("cat src/app.txt > out/app.txt")
    for content in ("one\n", "two\n"):
        project.write("src/app.txt", content)
        project.check()
    project.write("src/app.txt", "one\n")
    assert project.reasons() == ["git-ignored file changed: out/app.txt"]


@pytest.mark.parametrize(
    ("script", "between", "named", "setting"),
    [
        ("true", "export REQUEST=$RANDOM$RANDOM", "variable changed: REQUEST", "the same value"),
        ("date +%N > result.txt", "true", "result.txt changed while it ran", ".gitignore"),
        ("true", "exec < src/app.txt", "stdin may bring data", "</dev/null"),
    ],
)
def test_stats_gives_the_commonest_reason_with_its_cure(project, script, between, named, setting):
    project.program(script)
    project.sh(f"for n in 1 2 3; do {between}; cached-run run -- check; done", check=True)
    first = json.loads(project.cli("stats", "--json").stdout)["missReasons"][0]
    assert (first["pattern"], first["count"] >= 2) == ("check **", True)
    assert named in first["text"]
    assert setting in first["cure"]
    assert f"{first['text']}\n{'':17}To hit: {first['cure']}" in project.cli("stats").stdout


def test_no_advice_hides_anything_from_the_cache(project):
    project.program("git rev-parse HEAD")
    changes = "git commit -qm next --allow-empty; export N=$((n / 3)); [ $n = 4 ] && touch out/log"
    project.sh(f"mkdir out; for n in 1 2 3 4; do {changes}; cached-run run -- check; done", check=True)
    report = project.cli("stats").stdout
    assert all(reason in report for reason in ("looks at git", "variable changed: N", "out/log"))
    assert not [
        key
        for key in ("ignore", "`inputs`", '"git"', "`ttl`", "`outputs`")
        if key in report.replace("git-ignored", "")
    ]


def test_a_folder_that_comes_or_goes_with_source_is_an_edit_and_gets_no_advice_to_ignore_it(project):
    project.check()
    project.write("lib/billing/tax.py", "rate = 1\n")
    assert project.reasons() == ["file added: lib/billing/tax.py"]
    assert "ignorePaths" not in project.cli("explain", "check").stdout
    project.check()
    assert "ignorePaths" not in project.cli("stats").stdout
    project.sh("mv lib/billing lib/prices; mkdir empty", check=True)
    assert project.reasons() == [
        "file removed: lib/billing/tax.py",
        "file added: lib/prices/tax.py",
        "folder added: empty/",
    ]


def test_the_cure_for_a_tracked_file_that_the_check_writes_outlasts_a_commit(project):
    project.program("echo $$ > last-run.txt")
    project.commit({"last-run.txt": ""})
    project.write(".gitignore", "last-run.txt\n")
    assert [project.is_hit(), project.is_hit()] == [False, False]
    assert "`git rm --cached`" in project.cli("explain", "check").stdout
    project.sh("git rm --cached last-run.txt && git add -A && git commit -m next", check=True)
    assert [project.is_hit(), project.is_hit()] == [False, True]


def test_a_miss_after_an_edit_is_called_right_and_a_file_left_out_by_hand_hides_no_later_package(project):
    project.check()
    project.write("NOTES.md", "one")
    project.check(env={"ALSO": "changed"})
    report = project.cli("stats").stdout
    assert "These misses were right" in report
    assert not [words for words in ("To hit", "lost", "ALSO") if words in report]
    project.configure({"command": "check", "inputs": ["!NOTES.md"]})
    assert project.reasons() == ["the config changed"]
    project.write("billing/tax.py", "rate = 1\n")
    project.check()
    project.write("NOTES.md", "two")
    assert project.is_hit()
    project.write("billing/tax.py", "rate = 2\n")
    assert not project.is_hit()


def test_stats_counts_each_miss_under_its_own_file(project):
    project.commit(dict.fromkeys("abcde", ""))
    project.check()
    for number, name in enumerate("aaaabbbccde"):
        project.write(name, str(number))
        project.check()
    rows = re.findall(r"(\d+)  check \*\*: (.*)", project.cli("stats").stdout)
    assert rows == [
        ("4", "file changed: a"),
        ("3", "file changed: b"),
        ("2", "file changed: c"),
        ("2", "others of this kind"),
    ]
    (reason,) = json.loads(project.cli("stats", "--json").stdout)["missReasons"]
    assert (reason["count"], reason["text"]) == (11, "file changed: a")


@pytest.mark.parametrize(("report", "ignored"), [("out/j.xml", []), ("../j.xml", ["../j.xml"])])
def test_each_cure_for_an_untraced_report_outside_the_project_leads_to_a_hit(project, report, ignored):
    project.configure(rule := {"command": "check **", "trace": False})
    project.program('mkdir -p out; echo $$ > "$1"')
    assert [project.is_hit("check", "../j.xml") for _ in range(2)] == [False, False]
    advice = project.cli("explain", "check ../j.xml").stdout
    assert "move it to a git-ignored path in the project" in advice
    project.configure(rule, ignorePaths=ignored)
    assert [project.is_hit("check", report) for _ in range(3)][::2] == [False, True]


def test_the_cure_for_a_log_folder_that_two_checks_share_leads_to_hits(project):
    project.program("mkdir -p out; echo x > out/$$.log")
    project.configure({"command": "check **", "outputs": ["out"]})
    assert [project.is_hit("check", word) for word in "aba"] == [False, False, False]
    assert "a report file of its own" in project.cli("explain", "check b").stdout
    project.configure({"command": "check **", "outputs": ["out"]}, ignorePaths=["out"])
    assert [project.is_hit("check", word) for word in "abab"] == [False, False, True, True]


def test_a_check_that_is_not_listed_leads_from_stats_to_explain(project):
    assert 'cached-run explain "LINE"' in project.cli("stats").stdout
    assert "matches: no" in project.cli("explain", "timeout 60 check").stdout
    project.configure("timeout * check")
    assert [project.is_hit("timeout", "60", "check") for _ in range(2)] == [False, True]


def test_an_argument_that_varies_leads_from_stats_to_its_cure(project):
    assert [project.is_hit("check", f"out/report-{number}.xml") for number in range(2)] == [False, False]
    assert 'cached-run explain "LINE"' in project.cli("stats").stdout
    assert "an argument that varies" in project.cli("explain", "check out/report-2.xml").stdout
