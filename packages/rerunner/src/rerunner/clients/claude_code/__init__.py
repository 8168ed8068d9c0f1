"""Claude Code."""

import json
import re

from rerunner.clients.claude_code.driver import ClaudeCode
from rerunner.clients.claude_code.instructions import load_instructions
from rerunner.clients.claude_code.listings import load_listings
from rerunner.clients.claude_code.settings import load_servers, load_settings
from rerunner.clients.record import Client
from rerunner.setup.frontmatter import PAIR, Dialect, is_quoted, is_yaml
from rerunner.setup.loading import Loading
from rerunner.setup.records import FileKind


def load(loading: Loading) -> None:
    settings = load_settings(loading)
    load_servers(loading, settings)
    load_instructions(loading, [glob for config in settings for glob in config.strings("claudeMdExcludes")])
    load_listings(loading, settings)


def _repair_frontmatter(source: str) -> str:
    """Quote the values that hold YAML's marks, and indent with spaces."""

    def quote(pair: re.Match[str]) -> str:
        key, value = pair[1], pair[2].strip()
        if not re.fullmatch(r"[A-Za-z_-]+:\s.*", pair[0]) or is_quoted(value):
            return pair[0]
        if not re.search(r"[{}\[\]*&#!|>%@`]|: ", value) or (value.startswith("[") and is_yaml(value)):
            return pair[0]
        return f"{key}: {json.dumps(value, ensure_ascii=False)}"

    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), PAIR.sub(quote, source))


CLIENT = Client(
    load=load,
    driver=ClaudeCode,
    frontmatter=Dialect(_repair_frontmatter, closes_mid_line=True),
    recommended_sizes=((FileKind.INSTRUCTIONS, "lines", 200), (None, "characters", 40_000)),
)
