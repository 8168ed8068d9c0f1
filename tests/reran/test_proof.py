import mmap
import os
import sys
import time
from types import SimpleNamespace

import msgspec
import pytest

from reran import proof
from reran_core.clients.claude_code import events
from tests.support.played_client import tool_use
from tests.support.reran import UNCHANGED, configure, settle, source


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


@pytest.mark.parametrize("line", ["tsc --noEmit --listFiles", "npx tsc --noEmit"])
def test_a_type_check_runs_again_since_it_may_import_from_outside(agent, stub, tmp_path, line):
    configure(skip="always")
    (library := tmp_path / "library.ts").write_text(source(20))
    for name in ("tsc", "npx"):
        stub(name, f"cat {library}")
    assert not agent.bash(line).is_error
    library.unlink()
    assert agent.bash(line).text.startswith("Exit code 1")


@pytest.mark.parametrize("is_still_mapped", [True, False])
@pytest.mark.parametrize("line", ["cat NOTES.md", "grep -rh 'te_.*some' . --exclude-dir .git"])
def test_a_write_through_a_memory_map_is_not_skipped_over(agent, new_session, project, line, is_still_mapped):
    if sys.platform != "linux" and line.startswith("grep"):
        pytest.skip("only Linux lists what is mapped")
    configure(skip="always")
    with (project.path / "NOTES.md").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        # Only the first write to a page sets the file's times.
        mapped[:2] = b"no"
        settle()
        assert "note_1 " in agent.bash(line).text
        mapped[:2] = b"vo"
        if not is_still_mapped:
            mapped.close()
        assert "vote_1 " in agent.bash(line).text
    settle()
    later = new_session()
    assert [later.bash(line).is_skipped for _ in range(2)] == [False, True]


@pytest.mark.parametrize("unseen", ["macOS", "another user"])
@pytest.mark.parametrize(
    ("line", "is_skipped"),
    [("grep -rh 'te_.*some' . --exclude-dir .git", False), ("cat NOTES.md", True), ("ls many | sort", True)],
)
def test_where_memory_maps_cannot_be_seen_times_prove_no_content(
    agent, project, monkeypatch, unseen, line, is_skipped
):
    configure(skip="always")
    project.commit({f"many/a_file_with_a_long_name_{number}": "" for number in range(30)})
    settle()
    if unseen == "macOS":
        monkeypatch.setattr(proof, "SEES_MAPPINGS", False)
    else:
        monkeypatch.setattr(proof, "os", SimpleNamespace(**vars(os) | {"getuid": lambda: os.getuid() + 1}))
    assert [agent.bash(line).is_skipped for _ in range(2)] == [False, is_skipped]


@pytest.mark.parametrize("replaces", [True, False])
def test_a_quick_read_pays_for_no_scan(agent, project, monkeypatch, replaces):
    abilities = events.ADAPTER.abilities._replace(replaces=replaces)
    monkeypatch.setattr(events, "ADAPTER", msgspec.structs.replace(events.ADAPTER, abilities=abilities))
    scans = []
    for name in ("first_change", "mapped_for_writing", "git_state", "take_snapshot"):
        monkeypatch.setattr(proof, name, lambda *_, name=name, **__: scans.append(name))

    def quick_read():
        use = tool_use("Bash", command="cat NOTES.md")
        skipped = agent.send("PreToolUse", **use).get("permissionDecisionReason")
        return skipped or agent.finish(use, *agent.execute("cat NOTES.md"), duration_ms=5).text

    quick_read()
    assert UNCHANGED in quick_read()
    project.write("NOTES.md", source(20, "other"))
    assert quick_read() == source(20, "other").strip()
    assert scans == []
