"""The messages of our OpenCode plugin (plugin.js) in, and the replies to it out."""

from functools import partial

from reran_core.clients import plugins
from reran_core.clients.events import Adapter, Environment, Event, Payload
from reran_core.clients.opencode import CLIENT


def read_events(payload: Payload, env: Environment) -> list[Event]:
    message = plugins.message_in(CLIENT.name, payload)
    return plugins.events_of(CLIENT.name, message, numbers_reads=True) if message else []


ADAPTER = Adapter(
    name=CLIENT.name,
    abilities=CLIENT.abilities,
    sample=partial(plugins.sample, CLIENT.name),
    read_events=read_events,
    write_reply=plugins.write_reply,
    visible_bytes=plugins.visible_bytes,
)
