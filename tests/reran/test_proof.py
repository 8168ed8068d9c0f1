import time

from tests.support.reran import configure, settle, source


def an_hour_ahead(clock):
    return lambda *which: clock(*which) + 3600 * 10**9


def test_a_clock_that_was_set_back_proves_nothing(agent, project, monkeypatch):
    configure(skip="always")
    with monkeypatch.context() as before:
        for name in ("time_ns", "clock_gettime_ns"):
            before.setattr(time, name, an_hour_ahead(getattr(time, name)))
        agent.bash("cat NOTES.md")
        assert agent.bash("cat NOTES.md").is_skipped
    project.write("NOTES.md", source(20, "other"))
    settle()
    assert agent.bash("cat NOTES.md").text == source(20, "other").strip()
