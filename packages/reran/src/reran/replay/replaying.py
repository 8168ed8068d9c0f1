"""Steps in, one row for each call out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple

from reran.config import Settings
from reran.engine.answers import size_of
from reran.replay import clients
from reran.replay.playing import Outcome, Player
from reran.replay.steps import Happened, Reader, Step, Used
from reran.replay.workers import map_in_order
from reran.store.home import fingerprint
from reran_core.clients.events import Call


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
        adapter = clients.limited(steps[0].reader.client)
        unlimited = stack.enter_context(closing(Player(clients.UNLIMITED, settings)))
        limited = stack.enter_context(closing(Player(adapter, settings))) if adapter else None
        for step in steps:
            if isinstance(step, Happened):
                for player in filter(None, (unlimited, limited)):
                    player.note(step)
                continue
            turn += 1
            engine = unlimited.play(clients.without_limits(step))
            client = limited.play(clients.within_limits(step)) if limited else Outcome()
            if step.call.tool not in ("edit", "other"):
                calls.append(_played(step, turn, engine, client))
    return calls


def _played(step: Used, turn: int, engine: Outcome, client: Outcome) -> Played:
    output = step.result.output
    return Played(step.reader, turn, step.call, fingerprint(output), size_of(output), engine, client)
