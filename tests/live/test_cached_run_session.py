"""cached-run with the config that `init` writes, in a real agent's session and beside real packagers."""

import io
import json
import shutil
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from reran_core.dispatch.protocol import CACHED_SUMMARY
from tests.support.clients import Shell, Write, npm_program
from tests.support.clients.wiring import init
from tests.support.repo import BIN, NOT_OUR_SOURCE

pytestmark = pytest.mark.live

# The folder is outside the project, and a sandbox lets commands write to it.
TEST = """
import os, pathlib

def test_schema():
    outside = pathlib.Path(os.environ["TMPDIR"])
    with open(outside / "runs", "a") as runs:
        runs.write("x")
    assert not (outside / "dev.db").exists()
"""
MIGRATE = "import os, pathlib\npathlib.Path(os.environ['TMPDIR'], 'dev.db').touch()\n"
TAIL, GREP = "pytest -q 2>&1 | tail -4", "pytest -q 2>&1 | grep -c -E '^1 (passed|failed)'"


def session_with(request, setting):
    client = request.getfixturevalue(setting.split()[-1])
    if setting == "sandboxed claude":
        if sys.platform == "linux" and not (shutil.which("bwrap") and shutil.which("socat")):
            pytest.skip("the sandbox needs bubblewrap and socat")
        client.configure({"sandbox": {"enabled": True, "failIfUnavailable": True}})
    if "claude" in setting:
        client.allow("Bash", "Write", "Edit(//**)")
        assert client.launch(BIN / "cached-run", "init", "claude-code").returncode == 0
    else:
        init(client, "cached-run")
    return client


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")
@pytest.mark.parametrize("setting", ["claude", "sandboxed claude", "codex"])
def test_a_persons_change_to_a_file_that_no_text_names(request, repo, setting):
    # Codex's sandbox forbids tracing, so there only likely places are watched.
    name = "rates" if setting == "codex" else "away/deep/rates"
    rates = repo.write(f"../{name}", "old rates")
    script = f"#!/bin/sh\ncat $(echo ZZX{name.replace('/', 'X')} | tr ZX ./)\n"
    repo.commit({"check": script, "cached-run.config.json": '{"commands": ["./check"]}'})
    line = "./check 2>&1 | tail -1"

    def change(request):
        rates.write_text("newer rates")

    run = session_with(request, setting).run(Shell(line), repeat := Shell(line), change, last := Shell(line))
    assert CACHED_SUMMARY in run[repeat].text
    assert "newer rates" in run[last].text


@pytest.mark.parametrize("setting", ["claude", "sandboxed claude", "codex"])
def test_the_piped_hit_the_migration_and_the_retry(request, repo, setting):
    files = {"pyproject.toml": "[tool.pytest.ini_options]\n", ".gitignore": "__pycache__\n.pytest_cache\n"}
    repo.commit(files | {"test_schema.py": TEST, "migrate.py": MIGRATE})
    repo.run("cached-run", "init", check=True)
    config = repo.path / "cached-run.config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | NOT_OUR_SOURCE))
    client, is_claude = session_with(request, setting), "claude" in setting
    counts = []

    def count(request):
        counts.append(len(next(Path(client.env["TMPDIR"]).rglob("runs")).read_text()))

    here_document = Shell("cat > /dev/null <<'X'\nnote\nX\npytest -q")
    elsewhere = Write(f"{client.env['TMPDIR']}/settings", "changed")
    run = client.run(
        *(Shell(TAIL), piped := Shell(TAIL), count),
        *(Shell("python migrate.py"), migrated := Shell(TAIL), count),
        *(look := Shell(GREP), count, retry := Shell(TAIL), count),
        *([here_document, count] if is_claude else []),
        *(elsewhere, Shell("pytest -q | tail -1"), count),
    )

    assert counts == [1, 2, 2, 3, *[3] * is_claude, 4]
    assert CACHED_SUMMARY in run[piped].text
    assert "1 passed" in run[piped].text.partition("CACHED_RUN_FORCE=1 before the command\n")[2]
    assert run[look].text.strip().endswith("before the command\n1")
    for fresh in (migrated, retry):
        assert "1 failed" in run[fresh].text
        assert CACHED_SUMMARY not in run[fresh].text


def test_no_test_hits_while_a_command_runs_that_codex_has_stopped_waiting_for(codex, repo):
    files = {"check": '#!/bin/sh\nprintf x >> "$TMPDIR/runs"\n', "migrate": "#!/bin/sh\nexec sleep 600\n"}
    repo.commit(files | {"cached-run.config.json": '{"commands": ["./check"]}'})
    init(codex, "cached-run")
    twice = [Shell("./check"), Shell("./check")]
    run = codex.run(*twice, Shell("./migrate", {"yield_time_ms": 250}), Shell("./check"), Shell("./check"))
    assert [CACHED_SUMMARY in text for text in run.texts] == [False, True, False, False, False]
    assert Path(codex.env["TMPDIR"], "runs").read_text() == "xxx"


@pytest.mark.parametrize(("version", "options"), [("3.6.2", {}), ("2.8.8", {"useTabs": True})])
def test_prettier_is_still_clean_after_init(repo, version, options):
    prettier = npm_program("prettier", version, "prettier")
    scripts = {"lint": "prettier --check ."}
    repo.write("package.json", json.dumps({"scripts": scripts, "devDependencies": {"prettier": version}}))
    repo.commit({".gitignore": "node_modules\n", ".prettierrc": json.dumps(options)})
    if options:
        (repo.path / "node_modules/.bin").mkdir(parents=True)
        (repo.path / "node_modules/.bin/prettier").symlink_to(prettier)
    repo.run(prettier, "--write", ".", check=True)
    repo.run("cached-run", "init", check=True)
    for _ in range(2):
        done = repo.run("cached-run", "run", "--", prettier, "--check", ".")
        assert done.returncode == 0, done
    assert done.stdout.startswith(CACHED_SUMMARY)


def store_logs(repo):
    """In the checkout, and in a worktree below it that git doesn't ignore."""
    repo.run("cached-run", "init", check=True)
    repo.commit()
    repo.git("worktree", "add", "-q", ".claude/worktrees/next")
    for folder in (".", ".claude/worktrees/next"):
        repo.run("cached-run", "run", "pytest", cwd=folder)
        assert list((repo.path / folder / ".cache/cached-run").glob("*.log"))


class ContextKeeper(BaseHTTPRequestHandler):
    """A stand-in for Docker's engine, which keeps the archive that the client sends for a build."""

    def do_HEAD(self):
        self.send_response(200)
        self.end_headers()

    def do_POST(self):
        while size := int(self.rfile.readline(), 16):
            self.server.context += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        self.do_HEAD()


@pytest.mark.skipif(not shutil.which("docker"), reason="it needs Docker's client")
def test_no_log_is_in_a_docker_context(repo, stub):
    stub("pytest", "echo 'the log'; exit 1")
    repo.commit(
        {"pyproject.toml": "[tool.pytest]\n", "Dockerfile": "FROM scratch\nCOPY . /\n", "shop.py": ""}
    )
    store_logs(repo)
    with HTTPServer(("127.0.0.1", 0), ContextKeeper) as engine:
        engine.context = b""
        threading.Thread(target=engine.serve_forever).start()
        try:
            address = f"tcp://127.0.0.1:{engine.server_port}"
            repo.run("docker", "--host", address, "build", ".", env={"DOCKER_BUILDKIT": "0"})
        finally:
            engine.shutdown()
    with tarfile.open(fileobj=io.BytesIO(engine.context)) as packed:
        names = packed.getnames()
    assert {"shop.py", ".claude/worktrees/next/shop.py"} <= set(names)
    assert not [name for name in names if ".cache/" in name]


def test_no_log_is_in_an_sdist_or_an_npm_package(repo, stub, tmp_path):
    stub("pytest", "echo 'the log'; exit 1")
    project = '[project]\nname = "shop"\nversion = "1"\n[tool.pytest]\n'
    manifest = '{"name": "shop", "version": "1.0.0", "files": ["**", ".*/**"]}'
    repo.commit({"pyproject.toml": project, "package.json": manifest, "shop.py": ""})
    store_logs(repo)
    repo.run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path / "out", check=True)
    repo.run("npm", "pack", "--pack-destination", tmp_path / "out", check=True)
    archives = list((tmp_path / "out").iterdir())
    assert len(archives) == 2
    for archive in archives:
        with tarfile.open(archive) as packed:
            names = packed.getnames()
        assert any(name.endswith("shop.py") for name in names)
        assert not [name for name in names if ".cache" in name]
