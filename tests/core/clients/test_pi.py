"""pi's other extensions, which may guard commands or mask their output."""

import json
import os

import pytest

from reran_core.clients.pi.settings import obstacles, other_extensions
from reran_core.clients.registry import adapter_for, sample_call
from tests.support.clients.commands import run_here

GUARD = 'export default (pi) => pi.on("tool_call", check)'


@pytest.mark.parametrize(
    ("settings", "file"),
    [
        ({}, "extensions/guard.ts"),
        ({}, "extensions/guard/src/index.js"),
        ({"extensions": ["builtin:codemode", "mine/guard.js"]}, "mine/guard.js"),
        ({"packages": ["npm:@acme/guard@1.2.0"]}, "npm/node_modules/@acme/guard/index.js"),
        ({"packages": [{"source": "git:example.com/a/guard@v1"}]}, "git/example.com/a/guard/index.ts"),
    ],
)
def test_an_extension_counts_if_it_names_the_event_or_cannot_be_found(repo, settings, file):
    def found(event):
        return len(other_extensions(event, str(repo.path), os.environ))

    repo.write(".pi/settings.json", json.dumps(settings))
    repo.write(".pi/extensions/reran.js", GUARD)
    assert found("tool_result") == bool(settings)
    repo.write(f".pi/{file}", GUARD)
    assert (found("tool_call"), found("tool_result")) == (1, 0)


def test_a_saved_output_is_not_read_behind_the_back_of_an_extension_that_may_mask(repo):
    cut = {"truncated": True, "saved": str(repo.write("saved.log", "secret\nend"))}
    payload = sample_call("pi", str(repo.path), "1", "make", "end").after | cut

    def output(**fields):
        return adapter_for("pi").read_events(payload | fields, os.environ)[-1].result.output

    repo.write("mask.js", 'pi.on("tool_result", mask)')
    assert (output(), output(extensions=["mask.js"])) == ("secret\nend", "end")


def test_the_nearest_decision_about_trust_counts(repo, home):
    (home / ".pi/agent").mkdir(parents=True)
    for decisions, is_trusted in (
        ({}, False),
        ({"/": True}, True),
        ({"/": True, str(repo.path): False}, False),
    ):
        (home / ".pi/agent/trust.json").write_text(json.dumps(decisions))
        assert (obstacles("reran", str(repo.path), os.environ) == []) == is_trusted


def test_cached_runs_doctor_fails_beside_a_guard_and_says_what_to_do(project):
    run_here(project, "cached-run", "init", "pi", check=True)
    guard = project.write(".pi/extensions/guard.js", GUARD)
    done = run_here(project, "cached-run", "doctor")
    assert (done.returncode, str(guard) in done.stdout, "AGENTS.md" in done.stdout) == (1, True, True)
