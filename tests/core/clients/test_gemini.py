import json
import os

import pytest

from reran.hook import respond
from reran_core.clients.registry import rewriter_for, sample_call


@pytest.fixture
def log(project):
    return project.run("pytest", "-v").stdout.strip()


def answer(project, command, content, shown=""):
    payload = sample_call("gemini", str(project.path), "", command).after
    payload["tool_response"] = {
        "llmContent": f"<untrusted_context>\n{content}\n</untrusted_context>",
        "returnDisplay": shown,
    }
    return json.loads(respond("gemini", json.dumps(payload).encode(), os.environ) or "{}").get("reason")


@pytest.mark.parametrize(
    ("trailer", "headline"), [("", "pytest: 60 passed"), ("\nExit Code: 3", "FAILED (exit 3)")]
)
def test_the_status_line_sets_the_headline_inside_the_clients_frame(project, log, trailer, headline):
    reason = answer(project, "pytest -v", f"Output: {log}{trailer}\nProcess Group PGID: 9", log)
    assert reason.startswith(f"<untrusted_context>\n{headline}")
    assert reason.endswith("</untrusted_context>")


@pytest.mark.parametrize(
    "content",
    [
        "Output: {}\nSignal: 9\nProcess Group PGID: 9",
        "Output: {}\nBackground PIDs: 10, 11\nProcess Group PGID: 9",
        "Output: {}\nA Future Line: 1",
        "Command was cancelled by user. Below is the output:\n{}\nProcess Group PGID: 9",
    ],
)
def test_a_run_that_did_not_plainly_finish_is_left_alone(project, log, content):
    assert answer(project, "pytest -v", content.format(log)) is None


@pytest.mark.parametrize("shown", ["Exit Code: 4", [[{"text": "Exit "}, {"text": "Code: 4"}]]])
def test_a_status_line_that_the_command_printed_proves_nothing(project, log, shown):
    assert answer(project, "pytest -v", f"Output: {log}\nExit Code: 4\nProcess Group PGID: 9", shown) is None


def test_a_search_is_not_regrouped_into_an_error(project):
    hits = project.run("grep", "-Hn", "value", "app.py").stdout
    assert answer(project, "grep -Hn value app.py", f"Output: {hits}\nProcess Group PGID: 9") is None


@pytest.mark.parametrize(
    ("name", "text", "is_ruled"),
    [
        ("settings.json", '{"tools": {"allowed": ["run_shell_command(git)", "read_file"]}} // mine', False),
        ("settings.json", '{"tools": {"allowed": ["run_shell_command(npm test)"]}}', True),
        ("settings.json", "{broken", True),
        ("policies/a.toml", '[[rule]]\ncommandPrefix = ["npm publish"]', False),
        ("policies/a.toml", '[[rule]]\ncommandPrefix = "npm"', True),
        ("policies/a.toml", '[[rule]]\ncommandRegex = "n.m"', True),
        ("policies/a.toml", '[[rule]]\ntoolName = "write_file"\nargsPattern = "env"', False),
    ],
)
def test_which_rules_stop_a_rewrite(project, name, text, is_ruled):
    project.write(f".gemini/{name}", text)
    payload, rewriter = (
        sample_call("gemini", str(project.path), "", "npm test").before,
        rewriter_for("gemini"),
    )
    assert rewriter.is_ruled(payload, rewriter.read(payload, os.environ), os.environ) is is_ruled
