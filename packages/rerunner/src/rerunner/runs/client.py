"""Finding the agent's program, its version and its key, before any money is spent."""

import contextlib
import hashlib
import os
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from reran_core.errors import UserError
from rerunner.file_names import SUITE_FILE
from rerunner.runs.drivers import driver_for
from rerunner.runs.rig import Rig
from rerunner.suite import Suite

_VERSION_TIMEOUT_S = 300  # a container's image may have to be pulled first


class Client(NamedTuple):
    program: str  # a path, a name in the container, or the suite's own command
    version: str


def local_programs(root: Path, suite: Suite) -> list[Path]:
    """The files outside a run's copy that start the agent. Empty if the client is not installed."""
    if suite.sandbox.container:
        return []
    if not suite.command:
        name = os.path.expanduser(suite.program or driver_for(suite).program)
        found = shutil.which(str(root / name) if "/" in name else name)
        return [Path(os.path.abspath(found))] if found else []
    words: list[str] = []
    with contextlib.suppress(ValueError):
        words = shlex.split(suite.command)
    first = [shutil.which(word) or "" for word in words[:1] if "/" not in word]
    return [Path(word) for word in (*first, *words) if os.path.isabs(word) and os.path.isfile(word)]


def require_key(rig: Rig, model: str | None) -> None:
    suite, given = rig.suite, rig.environment.for_agent(model)
    keys = driver_for(suite).keys_for(model)
    # A cloud provider's or a gateway's credentials come through `agent_env`, under names that we can't know.
    if keys and given.keys().isdisjoint([*keys, *suite.agent_env]):
        remedy = f"Set {' or '.join(keys)}, or list another provider's variables in `agent_env`."
        raise UserError(
            f"{suite.agent.product} has no key, and a run can't use your own login", remedy=remedy
        )


def find_client(rig: Rig, programs: list[Path]) -> Client:
    suite, driver = rig.suite, driver_for(rig.suite)
    if suite.command:
        return Client(suite.command, _content_digest(programs) if programs else "unknown")
    name = suite.program or driver.program
    remedy = f"Install it ({driver.install}), or give its path as `program` in {SUITE_FILE}."
    if not programs and not suite.sandbox.container:
        raise UserError(f"{suite.agent.product} is not installed: `{name}` was not found", remedy=remedy)
    program = str(programs[0]) if programs else name
    with rig.workspace(rig.setups.snapshots.tree_with({})) as workspace:
        argv = [program, "--version"]
        ended = rig.step(workspace, argv, rig.environment.shared, _VERSION_TIMEOUT_S, watch=lambda _: False)
    if ended.status != 0:
        if rig.sandbox.name == "bubblewrap":
            remedy = "If it needs files that the sandbox hides, list them as `read` under [sandbox]."
        said = rig.environment.masked(ended.stderr or ended.stdout).strip()[-500:]
        raise UserError(f"`{program} --version` ended with {ended.status}: {said}", remedy=remedy)
    return Client(program, " ".join(ended.stdout.split())[:200] or _content_digest(programs))


def _content_digest(files: list[Path]) -> str:
    """Stands in for a version, so that an edited agent's old runs are not reused."""
    digest = hashlib.sha256()
    for file in files:
        with contextlib.suppress(OSError), file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:12]
