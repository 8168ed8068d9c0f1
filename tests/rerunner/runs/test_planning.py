def test_a_run_keeps_the_identity_under_which_the_first_release_stored_it(project, monkeypatch):
    monkeypatch.setenv("MODE", "x")
    monkeypatch.setenv("MY_API_KEY", "dummy")
    task = {"id": "a", "prompt": "p", "check": "true", "restore": ["CLAUDE.md"]}
    project.suite(
        task, command=": agent", model="m", runs=1, env=["MODE"], agent_env=["MY_API_KEY"], setup="true"
    )
    project.branch({"CLAUDE.md": "Be brief.\n"})
    project.run()
    assert {each["id"] for each in project.records()} == {
        "84713c0897a87148a5a4910d",
        "88460b17d4373802183a12d7",
    }
