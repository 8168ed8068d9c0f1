"""What cached-run asks of each client's settings, and what `cached-run init CLIENT` does."""

import os
import shlex
from enum import StrEnum

from cached_run.agents.rewriting import this_program, wrapper
from cached_run.command import find_program
from cached_run.config.model import Config
from cached_run.patterns import pattern_words
from reran_core.clients.facts import Client
from reran_core.errors import UserError
from reran_core.install.changes import plan_install
from reran_core.install.commands import carry_out
from reran_core.install.hooks import Wiring, allow_rules, wiring_for
from reran_core.state.roots import project_root

PRODUCT = "cached-run"


class Route(StrEnum):
    FUNCTIONS = "functions"
    REWRITE = "rewrite"


def wiring_of(client: Client, route: Route | None, *, portable: bool) -> Wiring:
    """The hooks of a route; by default, shell functions where the client has them.

    No allow rule comes with them, since one for the wrapper would approve whatever stands behind it.
    """
    if route is Route.FUNCTIONS and not client.functions:
        raise UserError(f"{client.title} has no place for shell functions", remedy="Leave out --route.")
    needs = client.rewriting if route is Route.REWRITE else client.functions or client.rewriting
    program = this_program()
    line = f"if [ -x {shlex.quote(program[0])} ]; then exec {shlex.join(program)} hook {client.name}; fi"
    return wiring_for(client, PRODUCT, needs, None if portable else line)


def wire(client: Client, route: Route | None, config: Config | None, *, project: bool, dry_run: bool) -> None:
    root = project_root(os.getcwd()) if project else None
    change = plan_install(client, wiring_of(client, route, portable=project), root, os.environ)
    carry_out(client, change, dry_run, done=f"added {PRODUCT} to", needless=f"{PRODUCT} is already in")
    if route is Route.REWRITE and (rules := allow_rules(client, *_wrapped_checks(config))):
        print(
            f"{client.title} will ask about each wrapped command. These allow rules cover just your checks:"
        )
        print(*(f"  {rule}" for rule in rules), sep="\n")
        print("Never allow `cached-run run` as a whole: it runs any command that follows it.")
    if project and not find_program(PRODUCT):
        print(f"Warning: a project's hooks look for `{PRODUCT}` on PATH, and do nothing until it is there.")
    if not config:
        print("Only projects with a config are cached. In each, `cached-run init` writes one.")
    if not dry_run:
        if client.after_install:
            print(client.after_install)
        print("Caching starts with the next session. `cached-run doctor` tests the wiring.")


def _wrapped_checks(config: Config | None) -> list[str]:
    """Patterns for the wrapped form of each configured command, and no other."""
    starts = (wrapper(config, replay=False), wrapper(config, replay=True))
    patterns = [
        f"{rule.pattern} **" if rule.is_tool else rule.pattern
        for rule in (config.rules if config else ())
        if "*" not in pattern_words(rule.pattern)[0]
    ]
    return [f"{start} {pattern.replace('**', '*')}" for pattern in patterns for start in starts]
