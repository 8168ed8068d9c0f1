"""`rerunner run` with a real client and its stand-in model."""

import json

import tomlkit

from tests.support.clients import ClaudeCode, Codex, Copilot, Gemini, OpenCode
from tests.support.repo import BIN
from tests.support.suites import TASK


def settings_for(client):
    """The suite's keys and the job's variables that lead this client to the stand-in."""
    match client:
        case ClaudeCode():
            return {"agent": "claude-code", "model": "sonnet"}, {}
        case Codex():
            env = {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{client.stand_in.url}/v1"}
            return {"agent": "codex", "model": client.model_name}, env
        case Gemini():
            return {"agent": "gemini", "model": "gemini-2.5-pro"}, {}
        case Copilot():
            return {"agent": "copilot", "model": "scripted"}, {}
        case OpenCode():
            settings = {"agent": "opencode", "model": "stand-in/scripted", "env": ["npm_config_offline"]}
            return settings, {"OPENCODE_CONFIG_CONTENT": client.settings_file.read_text()}


def start_change(client, repo, files, task=None, **settings):
    own = {"program": str(client.executable), "runs": 1, "retries": 0, "timeout_s": 300}
    table = {key: value for key, value in (TASK | (task or {})).items() if value is not None}
    suite = settings_for(client)[0] | own | {"task": [table]} | settings
    repo.commit({"rerunner.toml": tomlkit.dumps(suite), "src/app.py": "print('hello')\n", **files})
    repo.git("checkout", "-q", "-b", "change")


def run_data(client, *args):
    done = client.launch(BIN / "rerunner", "run", "--json", *args, env=settings_for(client)[1], timeout=580)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def rerunner_run(client, *args):
    """The exit status, and the first task's result."""
    status, data = run_data(client, *args)
    return status, data["tasks"][0]
