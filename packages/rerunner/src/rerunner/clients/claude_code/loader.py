"""Claude Code."""

from rerunner.clients.claude_code.instructions import load_instructions
from rerunner.clients.claude_code.listings import load_listings
from rerunner.clients.claude_code.settings import load_servers, load_settings
from rerunner.setup.loading import Loading


def load(loading: Loading) -> None:
    settings = load_settings(loading)
    load_servers(loading, settings)
    load_instructions(loading, [glob for config in settings for glob in config.strings("claudeMdExcludes")])
    load_listings(loading, settings)
