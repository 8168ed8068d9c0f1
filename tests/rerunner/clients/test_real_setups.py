"""Eight public set-ups, all merged and in use."""

import json

import pytest

from tests.support.setups import REAL, real_setup, run_rerunner

TRUE_FAULTS = {
    "23prime__web-app-template": [],
    "2anki__server": [],
    "7nohe__confluence-md": [],
    "PrefectHQ__fastmcp": [],
    "google-gemini__gemini-cli": [],
    "pydantic__pydantic-ai": [("over-limit", "tests/AGENTS.md", 257, 3660)],
    "ryoppippi__ccusage": [],
    "triggerdotdev__trigger.dev": [("hidden-unicode", ".cursor/rules/writing-tasks.mdc", 355, 0)],
}


@pytest.mark.parametrize("name", TRUE_FAULTS)
def test_what_loads_at_start_and_what_is_lost(tmp_path, name):
    repo = real_setup(name, tmp_path)
    observed = json.loads((REAL / "claude-code-loads-at-start.json").read_text())[name]
    for source in ([], ["--ref", "HEAD"]):
        loaded = json.loads(run_rerunner(repo, "context", "--agent", "claude-code", "--json", *source).stdout)
        assert sorted(file["path"] for file in loaded["files"] if file["when"] == "start") == observed

    findings = json.loads(run_rerunner(repo, "check", "--json").stdout)["findings"]
    losses = [each for each in findings if each["blocks"] or each["id"] in ("over-limit", "hidden-unicode")]
    assert [(each["id"], each["file"], each["line"], each["lost_bytes"]) for each in losses] == TRUE_FAULTS[
        name
    ]
    # None of them has a file that is Codex's alone.
    assert not any(each["blocks"] for each in losses if each["id"] == "over-limit")
