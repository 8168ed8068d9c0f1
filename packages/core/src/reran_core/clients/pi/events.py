"""The messages of our pi extension (extension.js) in, and the replies to it out."""

from functools import partial

from reran_core.clients import plugins
from reran_core.clients.events import Adapter, Environment, Event, Payload
from reran_core.clients.pi import CLIENT
from reran_core.clients.pi.settings import obstacles, other_extensions


def read_events(payload: Payload, env: Environment) -> list[Event]:
    if (message := plugins.message_in(CLIENT.name, payload)) is None:
        return []
    # The saved file has not passed through other extensions, which may mask secrets.
    if message.saved and other_extensions("tool_result", message.directory, env, message.extensions):
        message.saved = ""
    return plugins.events_of(CLIENT.name, message, numbers_reads=False)


ADAPTER = Adapter(
    name=CLIENT.name,
    abilities=CLIENT.abilities,
    sample=partial(plugins.sample, CLIENT.name),
    read_events=read_events,
    write_reply=plugins.write_reply,
    obstacles=obstacles,
    visible_bytes=plugins.visible_bytes,
)
