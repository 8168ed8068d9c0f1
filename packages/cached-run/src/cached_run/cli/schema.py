"""`cached-run schema`."""

from cached_run.config import finding


def schema() -> None:
    """Print the JSON Schema of the config."""
    print(finding.schema().decode(), end="")
