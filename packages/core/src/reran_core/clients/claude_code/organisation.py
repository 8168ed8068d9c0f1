"""Whether a session may be under settings that an organisation's server pushes and that no file holds.

`claude -p` and SDK sessions apply pushed settings unsaved if they hold what a user must approve, as any hook
is. Such a fetch leaves no trace, so it counts as made unless it can be ruled out.
"""

import os
import re

from reran_core.clients.claude_code import CLIENT
from reran_core.clients.facts import Environment, in_home
from reran_core.clients.processes import client_environment
from reran_core.clients.settings_files import read_settings
from reran_core.untyped import text_at

_PERSONAL_PLANS = ("claude_pro", "claude_max")
_ADDRESS = "ANTHROPIC_BASE_URL"
_PROVIDERS = tuple(
    f"CLAUDE_CODE_USE_{name}" for name in ("ANTHROPIC_AWS", "BEDROCK", "FOUNDRY", "MANTLE", "VERTEX")
)
# An organisation's own gateway pushes settings too, whatever the provider behind it.
_GATEWAY = "CLAUDE_CODE_USE_GATEWAY"
# Each of these takes the place of the account that is signed in.
_OTHER_IDENTITY = r"(?:ANTHROPIC|CLAUDE_CODE)_\w*(?:API_KEY|AUTH_TOKEN|IDENTITY_TOKEN|PROFILE)"


def may_have_unsaved_settings(env: Environment) -> bool:
    if (env.get("CLAUDE_CODE_ENTRYPOINT") or "cli") == "cli":
        return False
    account = read_settings(os.path.join(in_home(env, "", "CLAUDE_CONFIG_DIR"), ".claude.json"))
    plan = text_at(account and account.values, "oauthAccount", "organizationType")
    # A hook's variables won't do: pushed settings can set the address, and the client can withhold a key.
    started_with = client_environment(env, "CLAUDE_PID")
    if started_with is None or env.get(_GATEWAY) or plan not in ("", *_PERSONAL_PLANS):
        return True
    own = read_settings(CLIENT.settings_file(None, env))
    configured = {name: text_at(own and own.values, "env", name) for name in (_ADDRESS, *_PROVIDERS)}
    if _goes_elsewhere(env) and (_goes_elsewhere(started_with) or _goes_elsewhere(configured)):
        return False
    variables = (*started_with.items(), *env.items())
    return not plan or any(value and re.match(_OTHER_IDENTITY, name) for name, value in variables)


def _goes_elsewhere(env: Environment) -> bool:
    """With another address or provider, Claude Code fetches no settings."""
    address = env.get(_ADDRESS, "").strip().lower()
    is_other_address = bool(address) and "anthropic.com" not in address
    return is_other_address or any(env.get(name, "").lower() in ("1", "true") for name in _PROVIDERS)
