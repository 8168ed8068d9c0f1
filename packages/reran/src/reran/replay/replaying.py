"""Replays sessions. Each call is played twice: with every answer open, and as its client allows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cache, partial
from itertools import chain, groupby
from typing import NamedTuple

from msgspec.structs import replace

from reran.config import Settings
from reran.engine import policy
from reran.engine.answers import size_of
from reran.replay.player import Outcome, Player
from reran.replay.workers import map_in_order
from reran.store.home import fingerprint
from reran_core.clients.events import Abilities, Adapter, Call
from reran_core.clients.registry import ADAPTER_NAMES, adapter_for
from reran_core.clients.transcripts import Happened, Reader, Step, Used
from reran_core.shell import CHECK_PROGRAMS, parse
from reran_core.shell.syntax import Command

_BARE = Adapter(
    name="replay",
    abilities=Abilities(skips=False, replaces=True, keeps_directory=True),
    read_events=lambda payload, env: [],
    write_reply=lambda payload, reply: {},
)
# A recording says itself when context was lost.
_UNLIMITED = replace(_BARE, still_held=lambda origin, openings: set(openings))


class Played(NamedTuple):
    reader: Reader
    turn: int
    call: Call
    output_id: str
    output_bytes: int
    engine: Outcome
    """As if a hook could replace any result."""
    client: Outcome


def replay_steps(steps: Iterable[Step], settings: Settings, workers: int = 1) -> Iterator[Played]:
    """The shell, read and search calls among the steps."""
    sessions = (list(session) for _, session in groupby(steps, lambda step: step.reader[:2]))
    # A forked session's transcript starts with a copy of its parent's.
    counted: set[int] = set()
    for played in chain.from_iterable(map_in_order(partial(_replay_session, settings), sessions, workers)):
        if (identity := hash((played.call, played.output_id))) not in counted:
            counted.add(identity)
            yield played


def _replay_session(settings: Settings, steps: Sequence[Step]) -> list[Played]:
    calls, turn = [], 0
    with ExitStack() as stack:
        adapter = _limited(steps[0].reader.client)
        unlimited = stack.enter_context(closing(Player(_UNLIMITED, settings)))
        limited = stack.enter_context(closing(Player(adapter, settings))) if adapter else None
        for step in steps:
            if isinstance(step, Happened):
                for player in filter(None, (unlimited, limited)):
                    player.note(step)
                continue
            turn += 1
            engine = unlimited.play(_without_limits(step))
            client = limited.play(_within_limits(step, adapter)) if limited and adapter else Outcome()
            if step.call.tool not in ("edit", "other"):
                calls.append(_played(step, turn, engine, client))
    return calls


def _played(step: Used, turn: int, engine: Outcome, client: Outcome) -> Played:
    output = step.result.output
    return Played(step.reader, turn, step.call, fingerprint(output), size_of(output), engine, client)


@cache
def _limited(client: str) -> Adapter | None:
    """The client's abilities with no transcript behind them. None if no hook can replace its output."""
    if client not in ADAPTER_NAMES or not (real := adapter_for(client)).abilities.replaces:
        return None
    remembers_past_prompts = real.still_held is not _BARE.still_held
    return replace(_UNLIMITED if remembers_past_prompts else _BARE, abilities=real.abilities)


def _without_limits(step: Used) -> Used:
    return step._replace(result=replace(step.result, change="replace", longest_reply=None))


def _within_limits(step: Used, adapter: Adapter) -> Used:
    """A failure that no hook can replace is still digested if a shell function stands before its program."""
    is_failure = step.call.tool == "shell" and step.result.exit_status and step.result.change == "none"
    if is_failure and adapter.abilities.shell_functions and _is_wrapped(step):
        return _without_limits(step)
    return step


def _is_wrapped(step: Used) -> bool:
    verdict, script = policy.judge(step.call.command, step.cwd, step.cwd), parse(step.call.command)
    if script is None or not (verdict.has_check or verdict.has_build):
        return False
    stages = [stage for pipeline in script.pipelines for stage in pipeline.stages]
    return len(stages) == len(script.pipelines) and all(
        isinstance(stage, Command) and stage.words and stage.argv[0] in ("cd", *CHECK_PROGRAMS)
        for stage in stages
    )
