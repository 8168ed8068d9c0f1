"""Made-up credentials of every form go through all three products, which must write none of them down."""

import json
import os
import shlex
from contextlib import closing

import duckdb
import pytest

from reran.api import Context
from reran.hook import respond
from reran_core.secrets import masking
from tests.support.checked_project import CheckedProject
from tests.support.code_hosts import GitHub
from tests.support.credentials import HEX, leaks, made_up_keys, made_up_private_key
from tests.support.played_client import PlayedClient
from tests.support.recordings import claude_call, write_lines
from tests.support.repo import Repo
from tests.support.reran import data, in_process, run_reran, source
from tests.support.setups import made_up_key
from tests.support.suites import make_project

SEED = 22
NAMED = [
    "DB_PASSWORD=VALUE",
    '{"client_secret": "VALUE"}',
    "curl -H 'Authorization: Bearer VALUE' host",
    "mysql -uroot -pVALUE",
    "Cookie: session=VALUE",
    "<password>VALUE</password>",
    "https://VALUE@git.acme.io/shop.git",
    "postgres://shop:VALUE@db.acme.io/shop",
    "https://api.acme.io/v1?token=VALUE",
]


def value(name):
    return made_up_key(f"{SEED}{name}", 28)


# Passwords that are plain words, each beside another sign.
WORDS = {
    "DB_PASSWORD=VALUE": "monkey",
    "password: VALUE": "sunflower",
    '{"client_secret": "VALUE"}': "marmalade",
    "mysql -uroot -pVALUE": "bluebell",
    "STRIPE_KEY=VALUE": "snowdrop",
    "passphrase: VALUE": "correct horse battery staple",
    "SMTP_PASSWORD=VALUE": "my dog has fleas",
}
PRIVATE_KEY = made_up_private_key(SEED)
# Each text, with a part of its credential that must be found nowhere.
PLANTED = {
    **{form.replace("VALUE", word): word for form, word in WORDS.items()},
    **{key: key[-16:-2] for key in made_up_keys(SEED).values()},
    **{form.replace("VALUE", value(number)): value(number)[-14:] for number, form in enumerate(NAMED)},
    PRIVATE_KEY: PRIVATE_KEY.split("\n")[2],
}
# Only its variable's name, or its place in an address or in `.env`, gives each of these away.
IN_VARIABLE, IN_ADDRESS, IN_FILE = value("variable"), value("address"), value("file")
TELLING = [*PLANTED.values(), IN_VARIABLE[-14:], IN_ADDRESS[-14:], IN_FILE[-14:]]
# And only its place in another folder's `.env`, or its being an argument, gives each of these away.
IN_FOLDER, ARGUMENT = "daffodil", made_up_key(f"{SEED}a", 29, HEX)
TELLING += [IN_FOLDER, ARGUMENT[-14:]]
PASSES = "".join(f"tests/test_a.py::test_{number} PASSED [ 50%]\n" for number in range(60))


def log(text):
    return f"{PASSES}{text}\n==== 60 passed in 0.2s ====\n"


def plant(repo):
    repo.write("services/api/.env", f"DB_PASSWORD={IN_FOLDER}\n")
    repo.write("services/.gitignore", ".env\n")
    names = [f"logs/{number}.txt" for number in range(len(PLANTED) + 2)]
    for name, text in zip(names, [f"got {IN_FOLDER}", *PLANTED, f"got {IN_VARIABLE}"], strict=True):
        repo.write(name, log(text))
    return names


def through_reran(folder, stub):
    repo = Repo.create(folder / "project")
    names = plant(repo)
    repo.write(".env", f"{source(20)}SHOP={IN_FILE}\n")
    stub("pytest", 'cat "$1"; exit 1')
    agent = PlayedClient(in_process, repo.path, os.environ, folder / "client").start()
    for name in [*names, ".env"]:
        agent.bash(f"cat {name}")
        agent.read(name)
        call = Context(repo.path).call("pytest -v")
        call.delivered(call.shorten((repo.path / name).read_text(), 0))
        run_reran(repo, "reran", "digest", name, "--command", "pytest -v", check=True)
    for text in (*PLANTED, ARGUMENT, IN_FOLDER):
        agent.bash(f": {shlex.quote(text)}")
    # These routes start a Python of their own, so a few forms stand for all.
    for name in (names[0], names[-2], names[-1]):
        assert agent.bash(f"pytest {name}").text.count("PASSED") == 60
        assert repo.run("reran", "run", "--force", "--", "pytest", name).stdout.count("PASSED") == 60
    relayed = relayed_line(repo, folder, f"API_TOKEN={IN_ADDRESS} pytest {names[0]}")
    assert repo.run("bash", "-c", relayed).stdout.count("PASSED") == 60

    calls = [claude_call(str(number), log(text)) for number, text in enumerate(PLANTED)]
    for (use, _), text in zip(calls, PLANTED, strict=True):
        use["message"]["content"][0]["input"]["command"] = f"echo {shlex.quote(text)}"
    recording = write_lines(folder / "session.jsonl", [line for call in calls for line in call])
    run_reran(repo, "reran", "replay", str(recording), check=True)
    with duckdb.connect(data() / "replay-v1.duckdb", read_only=True) as db:
        (data() / "replayed").write_text(str(db.sql("FROM calls").fetchall()))
    (data() / "exported").write_text(run_reran(repo, "reran", "gain", "--json", "--sql", "FROM calls").stdout)
    return leaks(TELLING, data(), folder / "tmp")


def relayed_line(repo, folder, command):
    """The line that Codex would run in its code mode."""
    policy = {"turn_id": "t", "approval_policy": "never", "sandbox_policy": {"type": "workspace-write"}}
    script = f"text(await tools.exec_command({json.dumps({'cmd': command})}))"
    call = {"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": script}
    lines = [{"type": "turn_context", "payload": policy}, {"type": "response_item", "payload": call}]
    transcript = folder / "rollout.jsonl"
    transcript.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
    payload = {"session_id": "s", "turn_id": "t", "cwd": str(repo.path), "transcript_path": str(transcript)}
    payload |= {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_use_id": "exec-1"}
    (folder / "tmp").mkdir()
    env = {**os.environ, "TMPDIR": str(folder / "tmp")}
    reply = respond("codex", json.dumps(payload | {"tool_input": {"command": command}}).encode(), env)
    assert leaks(TELLING, folder / "tmp") == [] or not is_masking()
    return json.loads(reply)["hookSpecificOutput"]["updatedInput"]["command"]


def through_cached_run(folder):
    project = CheckedProject(Repo.create(folder / "project").path, folder.parent)
    project.configure("check **")
    project.program('[ -f "$1" ] && cat "$1"; exit 0')
    names = plant(project)
    project.commit({"plain.txt": log("nothing")})
    for argument in (*names, "plain.txt", *list(PLANTED)[-3:-1], f"--token={IN_ADDRESS}", ARGUMENT):
        # Any change to the machine's programs during a run keeps it from being stored.
        for _ in range(2):
            project.cli("run", "--", "check", argument, check=True)
    assert project.is_hit("check", "plain.txt")
    (project.cache / "exported").write_text(project.cli("stats", "--json", check=True).stdout)
    return leaks(TELLING, project.cache)


def through_rerunner(folder, monkeypatch, capfd):
    project = make_project(folder, monkeypatch, capfd)
    plant(project.repo)
    # The check prints each value with nothing beside it, and so does the agent into its change.
    bare = 'echo "got $SHOP_TOKEN"; echo "got $PIP_INDEX_URL" | sed "s,https://,,;s,@.*,,"; cat logs/*'
    project.suite(
        {"check": f"{{ {bare}; }} | grep -v -i passed; grep -q Sign CLAUDE.md"},
        command=f"{{ {bare}; }} | grep -v -i passed | tee out.txt",
        env=["PIP_INDEX_URL", "SHOP_TOKEN"],
        runs=1,
    )
    base = project.branch()
    printed = []
    with closing(GitHub()) as host:

        def push(instructions):
            head = project.repo.commit({"CLAUDE.md": instructions})
            for name, text in host.job(project.outbox, base, head).items():
                monkeypatch.setenv(name, text)

        def publish(*words):
            done = project.rerunner(*words)
            assert done.status != 2, done.stderr
            printed.extend([done.stdout, done.stderr, *host.ours])

        push("Be brief.")
        publish("run", "--junit", project.outbox / "junit.xml")
        publish("report")
        assert "| `sign` | 1/1 | 0/1 |" in host.ours[0]
        assert "got " in host.ours[0]
        push("\n".join([f"Log in with {IN_FOLDER}.", *PLANTED]))
        publish("ci")
        assert "A likely secret" in host.ours[0]
        publish("diff", "--base", base, "--format", "sarif")
    (project.outbox / "printed").write_text("\n".join(printed))
    return leaks(TELLING, project.outbox, project.repo.path / ".git" / "rerunner")


def is_masking():
    return masking.mask(PRIVATE_KEY) != PRIVATE_KEY


@pytest.fixture
def masking_off(monkeypatch):
    def forget():
        masking._scan_command.cache_clear()
        masking._scan_file.cache_clear()

    def turn_off():
        forget()
        rules = ("formatted_keys", "in_addresses", "in_commands", "credentials", "typed_credentials")
        for rule in (*rules, "long_words", "typed_random_words"):
            monkeypatch.setattr(masking, rule, lambda *texts: [])

    yield turn_off
    forget()


@pytest.mark.slow
@pytest.mark.parametrize("is_on", [True, False], ids=["as shipped", "with masking turned off"])
def test_no_credential_is_in_anything_that_a_product_wrote(
    is_on, masking_off, tmp_path, stub, monkeypatch, capfd
):
    monkeypatch.setenv("SHOP_TOKEN", IN_VARIABLE)
    monkeypatch.setenv("PIP_INDEX_URL", f"https://{IN_ADDRESS}@index.acme.io/simple")
    if not is_on:
        masking_off()
    found = {
        "reran": through_reran(tmp_path / "reran", stub),
        "cached-run": through_cached_run(tmp_path.resolve() / "cached-run"),
        "rerunner": through_rerunner(tmp_path / "rerunner", monkeypatch, capfd),
    }
    if is_on:
        assert found == {product: [] for product in found}
    else:
        for product, leaked in found.items():
            assert {secret for secret, _ in leaked} >= set(PLANTED.values()), product
