def test_explain_takes_each_form_and_runs_nothing(project):
    assert "result:  miss" in project.cli("explain", "check a").stdout
    project.cli("run", "check", "a")
    for words in (["check a"], ["--shell", "check a"], ["--", "check", "a"]):
        explained = project.cli("explain", *words).stdout
        assert "matches: yes, `check **` in cached-run.config.json\nresult:  hit\n" in explained
    assert "matches: no" in project.cli("explain", "other").stdout
    assert project.cli("explain").returncode == 2
    assert project.runs == 1


def test_explain_keeps_a_long_list_short_and_odd_names_as_text(project):
    project.check()
    for number in range(30):
        project.write(f"many/{number}", "")
    project.write("\x1b[31m\n", "")
    project.write("café", "")
    explained = project.cli("explain", "check", env={"PYTHONIOENCODING": "ascii"}).stdout
    assert "file added: \\x1b[31m\\n\n  file added: caf\\xe9\n" in explained
    assert "and 14 more" in explained
