"""Events in, replies out. Each event is handled in one transaction, or not at all."""

import os

from reran.engine.after import deliver, finish
from reran.engine.before import start
from reran.engine.session import Session
from reran.store.sessions import transaction
from reran_core.clients.events import (
    Delivered,
    Emptied,
    Event,
    Finished,
    Prompted,
    Reply,
    Retained,
    Shared,
    Starting,
)


def handle(session: Session, event: Event) -> Reply | None:
    with transaction(session.db):
        ledger = session.ledger(event.origin)
        reply: Reply | None = None
        match event:
            case Emptied():
                ledger.empty()
            case Prompted():
                ledger.reader.unnamed_prompt = os.urandom(8).hex()
            case Retained(_, call_ids):
                ledger.retain(call_ids)
            case Shared():
                ledger.reader.is_shared = True
                ledger.empty()
            case Starting(origin, call, may_skip):
                reply = start(session, origin, call, ledger, may_skip=may_skip)
            case Finished(origin, call, result):
                reply = finish(session, origin, call, result, ledger)
            case Delivered(origin, call, text):
                deliver(session, origin, call, text, ledger)
        ledger.save()
        return reply
