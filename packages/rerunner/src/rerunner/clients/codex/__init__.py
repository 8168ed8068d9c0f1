"""Codex CLI."""

import json
import re
from functools import partial

from rerunner.clients.codex.driver import Codex
from rerunner.clients.codex.loader import load
from rerunner.clients.codex.plugins import is_published_for
from rerunner.clients.record import ClientSupport
from rerunner.setup.frontmatter import PAIR, Dialect, is_yaml
from rerunner.setup.script_checks import Drift

_MISPLACED = {
    **dict.fromkeys(
        (".codex/config.json", ".codex/config.y*ml", ".codex/settings.json"),
        "Move its settings to .codex/config.toml.",
    ),
    **dict.fromkeys(
        (".codex/mcp.json", ".codex/.mcp.json"), "Move its servers to `[mcp_servers]` in .codex/config.toml."
    ),
    ".codex/hooks/hooks.json": "Move it to .codex/hooks.json.",
    ".codex/agents/*.md": "Write it as .codex/agents/NAME.toml.",
}


def _quote_value(pair: re.Match[str]) -> str:
    key, value = pair[1], pair[2].strip()
    if key == "metadata":
        return pair[0]  # it has to stay a table
    has_colon = re.search(r":\s", value) and not value.startswith(("'", '"', "|", ">"))
    if has_colon or (value.startswith(("[", "{", "@", "`")) and not is_yaml(value)):
        return f"{key}: {json.dumps(value, ensure_ascii=False)}"
    return pair[0]


CLIENT = ClientSupport(
    load=load,
    driver=Codex,
    frontmatter=Dialect(partial(PAIR.sub, _quote_value), skips_byte_order_mark=False, joins_pairs=False),
    drift=Drift("when Codex is started in a subfolder", '"$(git rev-parse --show-toplevel)"'),
    misplaced=_MISPLACED,
    other_signs=(".codexignore",),
    is_published_for=is_published_for,
)
