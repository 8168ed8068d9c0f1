"""What reran asks of each client's settings."""

from reran.invocation import hook_line
from reran_core.clients.facts import Client
from reran_core.install.hooks import Wiring, allow_rules, wiring_for

PRODUCT = "reran"


def wiring_of(client: Client, *, portable: bool) -> Wiring:
    line = hook_line(client.name, portable=portable)
    return wiring_for(client, PRODUCT, client.answering, line)._replace(
        allow=allow_rules(client, "reran show:*")
    )
